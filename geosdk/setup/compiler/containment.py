"""Saying which town, state and country a newcomer is in, as the world snapshot does of everything."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

import shapely

from geosdk.knowledge.gazetteer import TOWN_CLASSES, Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.reverse import COUNTRY_CLASSES, REGION_CLASSES, SURVEYED, town_of
from geosdk.knowledge.spatial import SpatialIndex
from geosdk.knowledge.terms import expand
from geosdk.setup.compiler.held import CACHED
from geosdk.setup.compiler.index import Index
from geosdk_snapshots.dbpedia.importer import DEEPEST_NESTING
from geosdk_snapshots.dbpedia.ontology import CONTAINMENT
from geosdk_snapshots.statements import CITY, COUNTRY, STATE, Facts

SCHEMA = "CREATE TABLE holders (iri TEXT PRIMARY KEY, holders TEXT) WITHOUT ROWID;"
# About 2 km. An outline drawn at 1:10 million says nothing sure of a point nearer to it than this.
ROUGH_DEGREES = 0.02
# DBpedia's positions are often whole minutes of arc, or the summit of a mountain that two countries share.
DBPEDIA_ERROR_KM = 1.0
_LARGER_THAN_A_TOWN = frozenset(
    map(expand, (*REGION_CLASSES, SURVEYED, "dbo:City", "dbo:Settlement", "dbo:Stream", "dbo:RailwayLine"))
)
Levels = tuple[frozenset[str], frozenset[str], frozenset[str]]
_NONE: frozenset[str] = frozenset()
_NOWHERE = (_NONE, _NONE, _NONE)
_CONTAINMENT = frozenset(CONTAINMENT)


class Chains:
    """Follows DBpedia's dbo:isPartOf, dbo:location and the like up to the places that the bundle knows."""

    def __init__(self, scratch: sqlite3.Connection, thing: Callable[[str], Thing]) -> None:
        self._scratch, self._thing = scratch, thing
        self._above = lru_cache(CACHED)(self._levels_of)

    def note(self, subject: str, facts: Facts) -> None:
        if holders := _holders(facts):
            self._scratch.execute("INSERT INTO holders VALUES (?, ?)", (subject, " ".join(holders)))

    def implied(self, facts: Facts) -> Facts:
        """The levels that the facts imply. A chain that leaves the stated country is a mistake."""
        if not (reached := [self._above(holder, DEEPEST_NESTING) for holder in _holders(facts)]):
            return {}
        if stated := {it for it in facts.get(COUNTRY, ()) if self._thing(it).is_a(*COUNTRY_CLASSES)}:
            reached = [levels for levels in reached if levels[0] <= stated]
        found = zip((COUNTRY, STATE, CITY), _united(reached), strict=True)
        return {predicate: sorted(level) for predicate, level in found if level}

    def _levels_of(self, iri: str, depth: int) -> Levels:
        thing = self._thing(iri)
        if thing.classes:
            itself = frozenset({f"<{thing.iri}>"})
            countries = frozenset(f"<{country}>" for country in thing.countries)
            if thing.is_a(*COUNTRY_CLASSES):
                return itself, _NONE, _NONE
            if thing.is_a(*TOWN_CLASSES):
                return countries, frozenset({f"<{thing.state}>"}) if thing.state else _NONE, itself
            if thing.is_a("dbo:AdministrativeRegion"):
                return countries, itself, _NONE
        row = self._scratch.execute("SELECT holders FROM holders WHERE iri = ?", [iri]).fetchone()
        if thing.has_shape or row is None or depth == 0:
            return _NOWHERE
        # What is in the Alps is not in each country that the Alps are in; and a county is not in its seat.
        country, state, _ = _united([self._above(holder, depth - 1) for holder in row[0].split()])
        return (country, state if len(state) == 1 else _NONE, _NONE) if len(country) == 1 else _NOWHERE


def by_outline(index: Index, first: int, by_code: Mapping[str, Thing], kind: str) -> Iterator[tuple[str, Facts]]:
    """Place the entities from row ``first`` on that have a position and no country, and update the index.

    ``by_code`` has the countries by ISO code, and ``kind`` is the snapshot's.
    """
    unplaced = "FROM entity WHERE id >= ? AND lat IS NOT NULL AND countries = ''"
    (bounds,) = index.rows(f"SELECT min(lon), min(lat), max(lon), max(lat) {unplaced}", [first])
    if bounds[0] is None:
        return
    spatial = SpatialIndex(index)
    countries, states, towns = (
        _Outlines(index, bounds, classes)
        for classes in (COUNTRY_CLASSES, ["dbo:AdministrativeRegion"], ["gs:Municipality"])
    )
    coded = {country.iri for country in by_code.values()}

    def country_at(point: shapely.Point) -> Thing | None:
        outlined = countries.holding(point)
        if index.borders is None or (outlined and (outlined.is_a(SURVEYED) or outlined.iri not in coded)):
            return outlined
        if kind != "dbpedia":
            return by_code.get(index.borders.side_of(Position(point.y, point.x)).code or "")
        side = index.borders.side_of(Position(point.y, point.x), DBPEDIA_ERROR_KM)
        return None if side.across else by_code.get(side.code or "")

    town = lru_cache(CACHED)(lambda municipality: town_of(index, spatial, municipality))
    sql = f"SELECT id, iri, lat, lon, classes {unplaced} ORDER BY id LIMIT {CACHED}"
    while rows := index.rows(sql, [first]):
        first = rows[-1][0] + 1
        for number, iri, lat, lon, classes in rows:
            point, is_small = shapely.Point(lon, lat), _LARGER_THAN_A_TOWN.isdisjoint(classes.split())
            country = country_at(point)
            state = states.holding(point, country) if country and expand(SURVEYED) not in classes else None
            municipality = towns.holding(point) if is_small else None
            levels = {COUNTRY: country, STATE: state, CITY: municipality and town(municipality)}
            facts = {level: [f"<{it.iri}>"] for level, it in levels.items() if it and it.iri != iri}
            if country and COUNTRY in facts:
                update = "UPDATE entity SET countries = ?, state = coalesce(state, ?) WHERE id = ?"
                index.database.execute(update, (country.iri, state and state.iri, number))
            yield f"<{iri}>", facts


class _Outlines:
    def __init__(self, index: Index, bounds: tuple[float, ...], classes: Sequence[str]) -> None:
        sql = (
            "SELECT entity.iri, wkb FROM class CROSS JOIN extent CROSS JOIN piece ON piece.id = extent.piece "
            "CROSS JOIN entity ON entity.id = piece.entity WHERE class.iri = ? AND class_low <= class.id "
            "AND class_high >= class.id AND east >= ? - 1 AND north >= ? - 1 "
            "AND west <= ? + 1 AND south <= ? + 1 AND wkb IS NOT NULL"
        )
        rows = [row for name in classes for row in index.rows(sql, [expand(name), *bounds])]
        self._things = index.things(iri for iri, _ in rows)
        self._is_surveyed = [thing.is_a(SURVEYED) for thing in self._things]
        self._pieces = shapely.from_wkb([wkb for _, wkb in rows]) if rows else []
        self._tree = shapely.STRtree(self._pieces)

    def holding(self, point: shapely.Point, country: Thing | None = None) -> Thing | None:
        """The surveyed outline that holds the point; else the only outline, of that country, that is anywhere near."""
        near: list[int] = self._tree.query(point, "dwithin", ROUGH_DEGREES).tolist()
        near = [piece for piece in near if country is None or country.iri in self._things[piece].countries]
        for piece in near:
            if self._is_surveyed[piece] and self._pieces[piece].intersects(point):
                return self._things[piece]
        is_sure = len({self._things[piece].iri for piece in near}) == 1 and not self._is_surveyed[near[0]]
        return self._things[near[0]] if is_sure else None


def _holders(facts: Facts) -> list[str]:
    return [value for link, values in facts.items() if link in _CONTAINMENT for value in values if value[0] == "<"]


def _united(reached: list[Levels]) -> Levels:
    if len(reached) == 1:
        return reached[0]
    countries, states, cities = zip(_NOWHERE, *reached, strict=True)
    return _NONE.union(*countries), _NONE.union(*states), _NONE.union(*cities)
