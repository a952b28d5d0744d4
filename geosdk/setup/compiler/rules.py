"""Which classes and values of an imported snapshot are let in, by ``rules.toml``."""

import tomllib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import shapely

from geosdk.knowledge.coverage import WHOLE_WORLD, Coverage
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import DBO, DBP, expand
from geosdk_snapshots.statements import Facts, term

_TABLE = tomllib.loads(Path(__file__).with_name("rules.toml").read_text(encoding="utf-8"))
_FAMILIES: list[tuple[float, frozenset[str]]] = [
    (family["km"], frozenset(map(expand, family["classes"].split()))) for family in _TABLE["families"].values()
]
_STAND_INS = {term(name): term(other) for name, other in _TABLE["stand_ins"].items()}
_GUARDED = {term(name): classes.split() for name, classes in _TABLE["guarded"].items()}
# These say too little to make two things alike.
_VAGUE = frozenset(map(expand, ("dbo:Place", "dbo:PopulatedPlace", "gs:Shop", "gs:SurveyedArea", "geo:Feature")))
_UNSPECIFIED_KM = 2.0
_ANY_PLACE = term("dbo:Place")


@cache
def reach_km(first: frozenset[str], second: frozenset[str]) -> float | None:
    """How far apart two things of these classes can be and yet be one; ``None`` if they cannot be one."""
    reaches = [km for km, family in _FAMILIES if first & family and second & family]
    if first & second - _VAGUE:
        reaches.append(_TABLE["site_km"])
    if first <= _VAGUE or second <= _VAGUE:
        reaches += [min(km, _UNSPECIFIED_KM) for km, family in _FAMILIES if family & (first | second)]
    return max(reaches, default=None)


@dataclass(frozen=True)
class Sort:
    """A sort of sight, such as castles."""

    classes: frozenset[str]
    km: float
    beside_km: float
    words: frozenset[str]
    stands_alone: bool

    def own_words(self, name: str) -> frozenset[str]:
        """What tells this one from the others of its sort."""
        return frozenset(name_key(name).split()) - self.words - _SMALL_WORDS


_SMALL_WORDS = frozenset(_TABLE["sorts"]["small_words"].split())
_SORTS = [
    Sort(
        frozenset(map(expand, row["classes"].split())),
        row["km"],
        row["beside_km"],
        frozenset(row["words"].split()),
        row.get("stands_alone", False),
    )
    for row in _TABLE["sorts"].values()
    if isinstance(row, dict)
]
_ANY_BUILDING = frozenset(
    map(expand, ("dbo:ArchitecturalStructure", "dbo:Building", "dbo:HistoricBuilding", "dbo:HistoricPlace"))
)


def sorts_of(classes: frozenset[str], label: str) -> list[Sort]:
    """By its classes. DBpedia calls many a castle just a building, and then its name says more."""
    sorts = [sort for sort in _SORTS if sort.classes & classes]
    if sorts or classes.isdisjoint(_ANY_BUILDING) or not classes <= _ANY_BUILDING | _VAGUE:
        return sorts
    words = name_key(label).split()
    return [sort for sort in _SORTS if sort.words.intersection(words[-1:])]


class Admission:
    """Keeps the classes that a source holds in full as that source gave them, so that counts stay true."""

    def __init__(self, claims: Sequence[Coverage], kind: str) -> None:
        worldwide = [claim for claim in claims if claim.source.area.covers(WHOLE_WORLD)]
        self._guards_values = kind == "dbpedia" and bool(worldwide)
        # A surveyed peak may join the few that are held; DBpedia's, often unplaced and mismeasured, may not.
        self._closed = {
            term(claim.class_iri) for claim in worldwide if kind == "dbpedia" or (kind == "osm" and claim.whole)
        }
        self._closed_in: dict[str, list[Any]] = {}
        for claim in claims if kind == "dbpedia" else ():
            shapely.prepare(claim.source.area)
            self._closed_in.setdefault(term(claim.class_iri), []).append(claim.source.area)

    def classes(self, stated: Sequence[str], position: Position | None, *, is_twin: bool) -> list[str]:
        """A twin gains only classes that are open; a newcomer gets a stand-in for each that is not."""
        admitted = [name for name in stated if not self._is_closed(name, position)]
        if not is_twin:
            admitted += [_STAND_INS[name] for name in stated if name not in admitted and name in _STAND_INS]
        return list(dict.fromkeys(admitted)) or ([_ANY_PLACE] if stated and not is_twin else [])

    def values(self, facts: Facts, thing: Callable[[str], Thing], *, of_world: bool) -> Facts:
        """Move aside the values that an answer would misread."""
        if not self._guards_values:
            return facts
        for predicate in _GUARDED.keys() & facts.keys():
            stated = facts.pop(predicate)
            fitting = [] if of_world else [it for it in stated if thing(it).is_a(*_GUARDED[predicate])]
            if fitting:
                facts[predicate] = fitting
            if others := [it for it in stated if it not in fitting]:
                facts[set_aside(predicate)] = others
        return facts

    def speaks_for(self, classes: Collection[str]) -> bool:
        """Whether an entity of these classes is one of the world snapshot's."""
        return any(f"<{name}>" in self._closed for name in classes)

    def _is_closed(self, name: str, position: Position | None) -> bool:
        return name in self._closed or (
            position is not None
            and any(shapely.intersects_xy(it, position.lon, position.lat) for it in self._closed_in.get(name, ()))
        )


def set_aside(predicate: str) -> str:
    return predicate.replace(DBO, DBP)
