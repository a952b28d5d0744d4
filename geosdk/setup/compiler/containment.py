"""Saying which town, state and country a newcomer is in, as the world snapshot does of everything."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import shapely

from geosdk.knowledge.borders import Borders
from geosdk.knowledge.gazetteer import TOWN_CLASSES, Gazetteer, Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.index_file import shapes_in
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
# An extract's objects are placed by the cell, of about 1 km, unless another country is within reach of that.
CELL_DEGREES, CELL_REACH_KM = 0.01, 0.9
BLOCK = 10_000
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


def by_outline(
    index: Index, known: Gazetteer, borders: Borders | None, by_code: Mapping[str, Thing], kind: str
) -> Iterator[tuple[str, Facts]]:
    """Place a snapshot's own entities that have a position and no country, and update its index.

    ``known`` has that index and the earlier ones, and ``by_code`` the countries by ISO code.
    """
    unplaced = (
        "FROM entity WHERE id > ? AND lat IS NOT NULL AND countries = '' AND iri NOT IN (SELECT iri FROM revised)"
    )
    (bounds,) = index.file.rows(f"SELECT min(lon), min(lat), max(lon), max(lat) {unplaced}", [0])
    if bounds[0] is None:
        return
    spatial = SpatialIndex(known)
    countries, states, towns = (
        _Outlines(known, bounds, classes)
        for classes in (COUNTRY_CLASSES, ["dbo:AdministrativeRegion"], ["gs:Municipality"])
    )
    coded = {country.iri for country in by_code.values()}

    @lru_cache(CACHED)
    def inland_code(row: int, column: int) -> str | None:
        assert borders
        side = borders.side_of(Position(row * CELL_DEGREES, column * CELL_DEGREES), CELL_REACH_KM)
        return None if side.across else side.code

    def country_at(lat: float, lon: float, outlined: Thing | None) -> Thing | None:
        if borders is None or (outlined and (outlined.is_a(SURVEYED) or outlined.iri not in coded)):
            return outlined
        if kind != "dbpedia":
            code = inland_code(round(lat / CELL_DEGREES), round(lon / CELL_DEGREES)) if outlined else None
            return by_code.get(code or borders.side_of(Position(lat, lon)).code or "")
        side = borders.side_of(Position(lat, lon), DBPEDIA_ERROR_KM)
        return None if side.across else by_code.get(side.code or "")

    town = lru_cache(CACHED)(lambda municipality: town_of(known, spatial, municipality))
    sql, last = f"SELECT id, iri, lat, lon, classes, state {unplaced} ORDER BY id LIMIT {BLOCK}", 0
    while rows := index.file.rows(sql, [last]):
        last, placed = rows[-1][0], []
        points = np.array([(lon, lat) for _, _, lat, lon, *_ in rows])
        around = zip(countries.around(points), states.around(points), towns.around(points), strict=True)
        for (number, iri, lat, lon, classes, stated), (in_countries, in_states, in_towns) in zip(
            rows, around, strict=True
        ):
            country = country_at(lat, lon, _holder(in_countries))
            state = _holder(in_states, country) if country and expand(SURVEYED) not in classes else None
            municipality = _holder(in_towns) if _LARGER_THAN_A_TOWN.isdisjoint(classes.split()) else None
            levels = {COUNTRY: country, STATE: state, CITY: municipality and town(municipality)}
            facts = {level: [f"<{it.iri}>"] for level, it in levels.items() if it and it.iri != iri}
            if country and COUNTRY in facts:
                placed.append((number, classes, country.iri, stated or (state.iri if state else None)))
            yield f"<{iri}>", facts
        index.place(placed)


class _Near(NamedTuple):
    """An outline near a point. It ``holds`` the point if it is surveyed and the point is inside."""

    thing: Thing
    is_surveyed: bool
    holds: bool


class _Outlines:
    def __init__(self, known: Gazetteer, bounds: tuple[float, ...], classes: Sequence[str]) -> None:
        sql = (
            "SELECT entity.iri, wkb FROM extent CROSS JOIN piece ON piece.id = extent.piece "
            "CROSS JOIN entity ON entity.id = piece.entity WHERE class_low <= ?1 AND class_high >= ?1 "
            "AND east >= ? - 1 AND north >= ? - 1 AND west <= ? + 1 AND south <= ? + 1 AND wkb IS NOT NULL"
        )
        rows = [row for name in classes for row in known.rows_of_class(name, sql, bounds)]
        self._things = known.things(iri for iri, _ in rows)
        self._is_surveyed = [thing.is_a(SURVEYED) for thing in self._things]
        self._pieces = shapes_in([wkb for _, wkb in rows])
        self._tree = shapely.STRtree(self._pieces)

    def around(self, points: Any) -> list[list[_Near]]:
        """For each point, of longitude and latitude, the outlines that ``_holder`` needs to know of."""
        found: list[list[_Near]] = [[] for _ in points]
        reach = shapely.box(*(points - ROUGH_DEGREES).T, *(points + ROUGH_DEGREES).T)
        places, pieces = self._tree.query(reach)
        shapely.prepare(self._pieces[np.unique(pieces)])
        is_inside = shapely.intersects_xy(self._pieces[pieces], points[places])
        # A surveyed outline that a point is only near matters just where a rough one would else be sure.
        is_rough = ~np.array(self._is_surveyed, bool)[pieces]
        doubtful = ~is_inside & np.isin(places, places[is_rough])
        is_near = is_inside.copy()
        is_near[doubtful] = shapely.dwithin(
            self._pieces[pieces[doubtful]], shapely.points(points[places[doubtful]]), ROUGH_DEGREES
        )
        for place, piece, inside in zip(
            *(column[is_near].tolist() for column in (places, pieces, is_inside)), strict=True
        ):
            is_surveyed = self._is_surveyed[piece]
            found[place].append(_Near(self._things[piece], is_surveyed, is_surveyed and inside))
        return found


def _holder(outlines: list[_Near], country: Thing | None = None) -> Thing | None:
    """The surveyed outline that holds a point; else the only outline, of that country, that is anywhere near."""
    near = [outline for outline in outlines if country is None or country.iri in outline.thing.countries]
    for outline in near:
        if outline.holds:
            return outline.thing
    return near[0].thing if len({outline.thing.iri for outline in near}) == 1 and not near[0].is_surveyed else None


def _holders(facts: Facts) -> list[str]:
    return [value for link, values in facts.items() if link in _CONTAINMENT for value in values if value[0] == "<"]


def _united(reached: list[Levels]) -> Levels:
    if len(reached) == 1:
        return reached[0]
    countries, states, cities = zip(_NOWHERE, *reached, strict=True)
    return _NONE.union(*countries), _NONE.union(*states), _NONE.union(*cities)
