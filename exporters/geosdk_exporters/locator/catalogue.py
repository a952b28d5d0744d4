"""Choosing the entities of the snapshot that get a prototype, and wording their prompts."""

import math
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import EARTH_RADIUS_KM, Position, unit_vectors
from geosdk.knowledge.reverse import COUNTRY_CLASSES

PROMPTS = tomllib.loads((Path(__file__).parent / "prompts.toml").read_text(encoding="utf-8"))
# The encoder has read of few towns and states beyond these, and each one adds 0.8 kB to the package.
TOWNS = 2800
STATES = 1200
# A town this near a more photographed one is its suburb.
SUBURB_KM = 18.0
SIGHTS_KM = 20.0
AIRPORTS_KM = 50.0
# Stand-ins where the snapshot has no figure.
FEW_VISITORS_MILLIONS = 0.05
FEW_PEOPLE = 5000.0
LITTLE_AREA_M2 = 1e8


@dataclass(frozen=True)
class Entry:
    """A prototype to be. A backdrop's ``thing`` has a name and no IRI."""

    kind: str
    thing: Thing
    prompts: tuple[str, ...]


class Popularity:
    """What the snapshot says of how much a place is photographed. All figures are log10."""

    def __init__(self, knowledge: KnowledgeBase) -> None:
        self.fame = {iri: float(value) for iri, value in values_of(knowledge, "gs:fame").items()}
        self._visitors = values_of(knowledge, "gs:visitors")
        self._areas = values_of(knowledge, "dbo:areaTotal")
        self._people = {country.iri: country.population for country in things_of(knowledge, *COUNTRY_CLASSES)}
        famous = [thing for thing in knowledge.gazetteer.things(self.fame) if thing.position]
        self._points = unit_vectors(*np.array([thing.position for thing in famous]).T)
        fame = np.array([self.fame[thing.iri] for thing in famous])
        is_airport = np.array([thing.is_a("dbo:Airport") for thing in famous])
        self._airports, self._sights = fame**3 * is_airport, fame**2 * ~is_airport

    def visitors(self, country: str) -> float:
        return math.log10(float(self._visitors.get(country, 0)) + FEW_VISITORS_MILLIONS)

    def people(self, country: str) -> float:
        return math.log10((self._people.get(country) or 0) + FEW_PEOPLE)

    def area(self, country: str) -> float:
        return math.log10(float(self._areas.get(country, 0)) + LITTLE_AREA_M2)

    def sights(self, position: Position) -> float:
        return math.log10(1 + self._sights[_within(self._points, position, SIGHTS_KM)].sum())

    def airports(self, position: Position) -> float:
        return math.log10(1 + self._airports[_within(self._points, position, AIRPORTS_KM)].sum())

    def of_town(self, town: Thing) -> float:
        """Its size, lifted by its sights and airports and by its country's visitors a head."""
        assert town.position
        country = town.countries[0]
        pull = 0.4 * (self.visitors(country) - self.people(country))
        size = math.log10((town.population or 0) + FEW_PEOPLE)
        return size + pull + self.sights(town.position) + 0.5 * self.airports(town.position)


def things_of(knowledge: KnowledgeBase, *classes: str) -> list[Thing]:
    rows = knowledge.store.select(f"SELECT ?s {{ VALUES ?class {{ {' '.join(classes)} }} ?s a ?class }}")
    return [thing for thing in knowledge.gazetteer.things(sorted({row["s"] for row in rows})) if thing.name]


def catalogue(knowledge: KnowledgeBase, renown: Popularity) -> list[Entry]:
    def placed(*classes: str) -> list[Thing]:
        return [thing for thing in things_of(knowledge, *classes) if thing.position]

    landmarks = placed("gs:Landmark")
    towns = [town for town in placed("dbo:City") if town.countries and not town.is_a("gs:CityDistrict")]
    capitals = {row["o"] for row in knowledge.store.select("SELECT ?o { ?s gs:countryCode ?c; dbo:capital ?o }")}
    chosen = {
        "country": placed(*COUNTRY_CLASSES),
        "state": _states(placed("dbo:AdministrativeRegion"), towns, landmarks, renown),
        "town": _towns([town for town in towns if not town.is_a("gs:Landmark")], capitals, renown),
        "landmark": landmarks,
        "festival": things_of(knowledge, "dbo:Festival"),
        "dish": things_of(knowledge, "dbo:Food"),
    }
    looks, cities = values_of(knowledge, "gs:look"), values_of(knowledge, "dbo:city")
    entries = []
    for kind, things in chosen.items():
        for thing in things:
            where = _where(knowledge, thing, cities.get(thing.iri))
            words = {"name": thing.name, "where": where, "look": looks.get(thing.iri, "")}
            prompts = tuple(template.format(**words).rstrip(", ") for template in PROMPTS["templates"][kind])
            entries.append(Entry(kind, thing, prompts))
    return [*_backdrops(), *entries]


def _backdrops() -> Iterator[Entry]:
    for kind, names in PROMPTS["backdrops"].items():
        for name in names:
            yield Entry(kind, Thing("", name), (name if kind == "graphic" else f"a photo of {name}",))


def _towns(towns: Iterable[Thing], capitals: set[str], renown: Popularity) -> list[Thing]:
    chosen: list[Thing] = []
    points = np.empty((0, 3))
    for town in sorted(towns, key=lambda town: (town.iri not in capitals, -renown.of_town(town), town.iri)):
        assert town.position
        if town.iri in capitals or not _within(points, town.position, SUBURB_KM).any():
            chosen.append(town)
            points = np.vstack([points, unit_vectors(*town.position)])
        if len(chosen) == TOWNS:
            break
    return chosen


def _states(states: list[Thing], towns: list[Thing], landmarks: list[Thing], renown: Popularity) -> list[Thing]:
    """Those with the most towns and sights."""
    worth: dict[str | None, float] = defaultdict(float)
    for town in towns:
        worth[town.state] += 1
    for landmark in landmarks:
        worth[landmark.state] += 3 * renown.fame.get(landmark.iri, 1)
    known = [state for state in states if state.countries]
    known.sort(key=lambda s: -math.log10(worth[s.iri] + 0.5) - 0.25 * renown.visitors(s.countries[0]))
    return known[:STATES]


def _where(knowledge: KnowledgeBase, thing: Thing, city: str | None) -> str:
    """A landmark is named with its town. People name the state too in the countries with the largest ones."""
    country = thing.countries[0] if thing.countries else None
    names_state = knowledge.country_codes.get(country or "") in ("US", "CA", "AU")
    parents = [city or (thing.state if names_state else None), country]
    names = [parent.name for parent in knowledge.gazetteer.things(filter(None, parents))]
    return ", ".join(dict.fromkeys(name for name in names if name and name != thing.name))


def _within(points: NDArray[np.float64], centre: Position, radius_km: float) -> NDArray[np.bool_]:
    return points @ unit_vectors(*centre) >= math.cos(radius_km / EARTH_RADIUS_KM)


def values_of(knowledge: KnowledgeBase, predicate: str) -> dict[str, str]:
    rows = knowledge.store.select(f"SELECT ?s ?o {{ ?s {predicate} ?o }} ORDER BY ?s ?o")
    return {row["s"]: row["o"] for row in rows}
