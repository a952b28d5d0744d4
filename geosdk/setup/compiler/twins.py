"""Finding the entities that the bundle already has: by IRI, by links, then by name and position."""

import math
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from geosdk.knowledge.gazetteer import Gazetteer, Thing
from geosdk.knowledge.geodesy import Position, closest_point, distance_km
from geosdk.knowledge.names import name_key
from geosdk.knowledge.reverse import COUNTRY_CLASSES
from geosdk.knowledge.spatial import SpatialIndex
from geosdk.knowledge.terms import DBR, OSM, expand
from geosdk.setup.compiler.held import HeldThings
from geosdk.setup.compiler.index import iris_in
from geosdk.setup.compiler.rules import Sort, reach_km, sorts_of
from geosdk_snapshots.dbpedia.ontology import FORMER, FORMER_PLACE
from geosdk_snapshots.statements import (
    ALIAS,
    COUNTRY,
    GEOMETRY,
    LABEL,
    LAT,
    REDIRECTED_FROM,
    SAME_AS,
    TYPE,
    WIKIDATA,
    Facts,
    lexical,
)  # fmt: skip

SCHEMA = """
CREATE TABLE link (target TEXT, subject TEXT, PRIMARY KEY (target, subject)) WITHOUT ROWID;
CREATE TABLE subject (iri TEXT PRIMARY KEY) WITHOUT ROWID;
"""
# A link is better evidence than a name, so positions may be this much further apart.
LINK_SLACK = 10
# Under one IRI, further apart than this, are two things: one source has guessed its title wrongly.
CLASH_KM = 150.0
# One id of the map's, further apart than this, is two things: a tool has numbered one file's objects anew.
RENUMBERED_KM = 10.0
# A town's district is not the state of the same name, though it lies within it.
AREA_RATIO = 4.0
_FORMER = {it[1:-1] for it in (*FORMER.values(), FORMER_PLACE)}
_WATERWAYS = frozenset(map(expand, ("dbo:River", "dbo:Stream", "dbo:Canal")))
_STRETCHES = _WATERWAYS | {expand("gs:Street")}
_OUTLINED = frozenset(map(expand, ("dbo:AdministrativeRegion", "dbo:Lake")))
# A large sight's own position may be this far from its edge.
SIGHT_KM = 1.0
BY_LINK, BY_NAME, BY_OWN_WORDS, BY_SITE = range(4)


class Claim(NamedTuple):
    """Of several claims on one entity, the least holds."""

    evidence: int
    gap_km: float
    subject: str
    geometry: str | None


@dataclass(frozen=True)
class _Newcomer:
    facts: Facts
    classes: frozenset[str]
    position: Position | None


class _Sight(NamedTuple):
    subject: str
    sort: Sort
    own_words: set[frozenset[str]]
    position: Position
    geometry: str | None


class Twins:
    """``note`` every subject of a snapshot, then ``settle``."""

    def __init__(self, earlier: Gazetteer, held: HeldThings, scratch: sqlite3.Connection, kind: str) -> None:
        self._earlier, self._scratch, self._kind = earlier, scratch, kind
        self._spatial = SpatialIndex(earlier)
        self._known, self._is_first = held.get, not earlier.files
        self._certain: dict[str, str] = {}
        self._claims: dict[str, list[Claim]] = {}
        self._sights: list[_Sight] = []
        self.clashes: set[str] = set()
        self.renumbered: set[str] = set()

    def note(self, subject: str, facts: Facts, position: Position | None) -> None:
        links = iris_in(facts[SAME_AS]) if SAME_AS in facts else []
        if self._kind == "rdf":
            self._scratch.execute("INSERT INTO subject VALUES (?)", [subject])
        if links and self._kind != "osm":
            # Several of DBpedia's articles often link to one map object, but never to one Wikidata item.
            trusted = [link for link in links if self._kind == "rdf" or link.startswith(WIKIDATA) or "dbpedia" in link]
            if trusted:
                rows = [(f"<{it}>", subject) for it in trusted]
                self._scratch.executemany("INSERT OR IGNORE INTO link VALUES (?, ?)", rows)
        if self._is_first:
            return
        if TYPE not in facts and LAT not in facts and not links:
            if known := self._known(subject[1:-1]):
                self._certain[subject] = f"<{known.iri}>"
            return
        new = _Newcomer(facts, frozenset(iris_in(facts.get(TYPE, ()))), position)
        if known := self._known(subject[1:-1]):
            self._by_iri(subject, new, known)
        elif self._kind == "rdf" and (linked := next(filter(None, map(self._known, links)), None)):
            self._certain[subject] = f"<{linked.iri}>"
        elif (
            new.classes
            and new.classes.isdisjoint(_FORMER)
            and (new.position or links or COUNTRY in facts or REDIRECTED_FROM in facts)
        ):
            self._by_likeness(subject, new, links + iris_in(facts.get(REDIRECTED_FROM, ())))

    def settle(self, shape_at: Callable[[str], Any]) -> dict[str, str]:
        """The entity that each twin is. ``shape_at`` gives the shape of a geometry node."""
        for sight in self._sights:
            self._by_sort(sight, shape_at)
        twins, taken = self._certain, set(self._certain.values())
        for target, claims in sorted(self._claims.items()):
            thing = self._earlier.thing(target[1:-1])
            fitting = [it for it in sorted(claims) if self._fits_outline(thing, it, shape_at)]
            if self._kind == "osm" and thing.classes & _STRETCHES:
                twins |= {claim.subject: target for claim in fitting}
            elif fitting and target not in taken:
                twins[fitting[0].subject] = target
        for group in self._linked_groups():
            held = [twins[it] for it in group if it in twins]
            head = held[0] if held else min(group, key=lambda it: (not it.startswith(f"<{DBR}"), it))
            twins |= {it: head for it in group if it not in twins and it != head}
        return twins

    def _by_iri(self, subject: str, new: _Newcomer, known: Thing) -> None:
        if (
            self._kind == "osm"
            and new.classes.isdisjoint(_WATERWAYS)
            and (self._gap_km(new, known) or 0) > RENUMBERED_KM
        ):
            self.renumbered.add(subject)
            return
        if self._kind == "dbpedia" and not known.iri.startswith(OSM):
            countries = self._countries(new)
            is_abroad = bool(countries and known.countries) and countries.isdisjoint(known.countries)
            is_far = not known.has_shape and (self._gap_km(new, known) or 0) > CLASH_KM
            if is_far or (is_abroad and not known.has_shape):
                self.clashes.add(subject)
                return
        if self._kind == "dbpedia" and known.iri.startswith(OSM) and new.classes:
            # The map's wikipedia tag may be a chain's, on one of its branches.
            self._by_likeness(subject, new, [known.iri])
        else:
            self._certain[subject] = f"<{known.iri}>"

    def _by_likeness(self, subject: str, new: _Newcomer, links: list[str]) -> None:
        geometry = next(iter(new.facts.get(GEOMETRY, ())), None)
        for evidence, found in ((BY_LINK, filter(None, map(self._known, links))), (BY_NAME, self._namesakes(new))):
            near = []
            for thing in found:
                reach = reach_km(new.classes, thing.classes)
                # One extract's objects are not another's, unless their ids say so.
                if reach is None or (self._kind == "osm" and thing.iri.startswith(OSM)):
                    continue
                gap_km = self._gap_km(new, thing)
                if gap_km is None and (evidence == BY_LINK or new.position is None):
                    near.append((math.inf, thing.iri))
                elif gap_km is not None and gap_km <= reach * (LINK_SLACK if evidence == BY_LINK else 1):
                    near.append((gap_km, thing.iri))
            if near and (len(set(near)) == 1 or min(near)[0] < math.inf):
                gap_km, iri = min(near)
                self._claims.setdefault(f"<{iri}>", []).append(Claim(evidence, gap_km, subject, geometry))
                return
        if new.position and self._kind != "rdf":
            names = list(map(lexical, (*new.facts.get(LABEL, ()), *new.facts.get(ALIAS, ()))))
            for sort in sorts_of(new.classes, _untitled(names[0]) if names else ""):
                own_words = {sort.own_words(_untitled(name)) for name in names} - {frozenset()}
                self._sights.append(_Sight(subject, sort, own_words, new.position, geometry))

    def _by_sort(self, sight: _Sight, shape_at: Callable[[str], Any]) -> None:
        """The known sight of its sort that has the same name in other words, else the one that lies at its outline."""
        outline = shape_at(sight.geometry) if self._kind == "osm" and sight.geometry else None
        found = []
        for near in self._spatial.within(sight.position, SIGHT_KM, *sight.sort.classes):
            thing = near.thing
            if self._kind == "osm" and thing.iri.startswith(OSM):
                continue
            there = sight.position if outline is None or outline.is_empty else closest_point(near.point, outline)
            gap_km = distance_km(near.point, there)
            if gap_km <= sight.sort.km and sight.sort.own_words(thing.name or "") in sight.own_words:
                found.append((Claim(BY_OWN_WORDS, gap_km, sight.subject, None), thing.iri))
            # Museums and chapels stand wall to wall, so there a mere point beside another says nothing.
            elif outline is not None and gap_km <= sight.sort.beside_km and (outline.area or sight.sort.stands_alone):
                found.append((Claim(BY_SITE, gap_km, sight.subject, None), thing.iri))
        if found:
            claim, iri = min(found)
            self._claims.setdefault(f"<{iri}>", []).append(claim)

    def _namesakes(self, new: _Newcomer) -> Iterator[Thing]:
        """With no position to go by, the country must be the same and the title unqualified."""
        names = list(map(lexical, (*new.facts.get(LABEL, ()), *new.facts.get(ALIAS, ()))))
        if not names or not (new.position or COUNTRY in new.facts):
            return
        title = names[0]
        if not new.position and "(" in title:
            return
        keys = {name_key(name) for name in (names if new.position or "," not in title else names[:1])}
        # One extract's objects are not another's, whatever their names.
        sql = (
            "SELECT iri FROM name CROSS JOIN entity ON id = entity WHERE key = ?1 AND kind != 'demonym' "
            "AND (?2 IS NULL OR has_shape AND iri NOT LIKE ?3 OR abs(lat - ?2) < 1) AND NOT (?4 AND iri LIKE ?3)"
        )
        given = [new.position.lat if new.position else None, f"{OSM}%", self._kind == "osm"]
        if not (iris := {iri: None for key in sorted(keys) for (iri,) in self._earlier.rows(sql, [key, *given])}):
            return
        things = self._earlier.things(iris)
        if new.position:
            yield from things
        else:
            countries = self._countries(new)
            # A thing with a title of its own would have been met under that.
            yield from (thing for thing in things if not thing.iri.startswith(DBR) and countries & set(thing.countries))

    def _countries(self, new: _Newcomer) -> set[str]:
        things = filter(None, map(self._known, iris_in(new.facts.get(COUNTRY, ()))))
        return {thing.iri for thing in things if thing.is_a(*COUNTRY_CLASSES)}

    def _gap_km(self, new: _Newcomer, thing: Thing) -> float | None:
        if new.position is None or thing.position is None:
            return None
        there = closest_point(new.position, self._spatial.shape(thing)) if thing.has_shape else thing.position
        return distance_km(new.position, there)

    def _fits_outline(self, thing: Thing, claim: Claim, shape_at: Callable[[str], Any]) -> bool:
        if not (thing.has_shape and thing.classes & _OUTLINED and claim.geometry):
            return True
        new, held = shape_at(claim.geometry).area, self._spatial.shape(thing).area
        return bool(new == 0 or held / AREA_RATIO <= new <= held * AREA_RATIO)

    def _linked_groups(self) -> list[list[str]]:
        """The snapshot's own subjects that link to one another, or to the same thing."""
        pairs = self._scratch.execute(
            "SELECT a.subject, b.subject FROM link a JOIN link b "
            "ON a.target = b.target AND a.subject < b.subject "
            "UNION SELECT subject, target FROM link "
            "WHERE target IN (SELECT iri FROM subject) OR target GLOB ?",
            [f"<{DBR}*" if self._kind == "dbpedia" else ""],
        )
        groups: dict[str, set[str]] = {}
        for first, second in pairs:
            group = groups.setdefault(first, {first})
            if (other := groups.get(second, {second})) is not group:
                group |= other
                groups |= dict.fromkeys(other, group)
        return sorted(sorted(group) for group in {id(it): it for it in groups.values()}.values())


def _untitled(name: str) -> str:
    """Without what Wikipedia adds to tell articles apart: "Moor Castle (Sintra)", "Moor Castle, Sintra"."""
    return name.partition(" (")[0].partition(",")[0]
