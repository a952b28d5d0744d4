"""The compiled snapshots of a bundle, opened together."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

from geosdk.knowledge.borders import BORDERS_FILE, Borders
from geosdk.knowledge.coverage import Sources
from geosdk.knowledge.functions import spatial_functions
from geosdk.knowledge.gazetteer import COUNTY, TOWN_CLASSES, Gazetteer, Thing
from geosdk.knowledge.names import name_key
from geosdk.knowledge.spatial import SpatialIndex
from geosdk.knowledge.store import Store
from geosdk.knowledge.terms import SOURCE, expand
from geosdk.storage.reader import Part

REMEMBERED_SETS = 64
# The candidates of all photos are drawn from a few thousand places.
REMEMBERED = 2048
# About 200 km². A smaller extract is quickly scanned.
LARGE_EXTRACT_DEGREES2 = 0.02
_IN_NO_GRAPH = {expand("gs:SmallTown"), expand("gs:CityDistrict")}
_COUNTRY_CODES = "SELECT ?country ?code WHERE { ?country gs:countryCode ?code }"


class KnowledgeBase:
    def __init__(self, part: Part) -> None:
        self.gazetteer = Gazetteer.open(part)
        self.spatial = SpatialIndex(self.gazetteer)
        # They come with the world snapshot. Without them, countries are found by the outlines in the snapshots.
        self.borders = Borders(part.file(BORDERS_FILE)) if BORDERS_FILE in part.record.files else None
        self.store = Store(part, spatial_functions(self.gazetteer, self.spatial))
        # The towns of a large country take a while to gather, and many questions start from them.
        self.members = lru_cache(REMEMBERED_SETS)(partial(_members, self.store, self.gazetteer))
        self.recall: Callable[..., Any] = lru_cache(REMEMBERED)(lambda find, *given: find(self, *given))

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.store.select)

    @cached_property
    def cities(self) -> tuple[Thing, ...]:
        """Every ``dbo:City``, the most prominent first. The index gives so many faster than the store."""
        return self.gazetteer.cities()

    @cached_property
    def country_codes(self) -> dict[str, str]:
        """ISO alpha-2 codes by IRI."""
        return {row["country"]: row["code"] for row in self.store.select(_COUNTRY_CODES)}

    @cached_property
    def countries_by_code(self) -> dict[str, Thing]:
        return countries_by_code(self.store.select, self.gazetteer)

    @cached_property
    def abbreviations(self) -> dict[str, tuple[Thing, ...]]:
        """What a short form such as "tx" or "deu" may stand for, by name key: states, then countries, then counties.

        They are kept out of the gazetteer's names, as many are also words: "in", "or", "me".
        """
        rows = self.store.select("SELECT ?place ?form WHERE { ?place gs:abbreviation ?form }")
        places = self.gazetteer.things(row["place"] for row in rows)
        found: dict[str, tuple[Thing, ...]] = {}
        for place, row in sorted(zip(places, rows, strict=True), key=lambda pair: _as_qualifier(pair[0])):
            key = name_key(row["form"])
            found[key] = (*found.get(key, ()), place)
        return found

    def counties_of(self, things: Iterable[Thing]) -> dict[str, str]:
        """The IRI of each town's county, by the town's IRI. Other things, and towns with none, are left out."""
        towns = " ".join(f"<{thing.iri}>" for thing in things if thing.is_a(*TOWN_CLASSES, "gs:CityDistrict"))
        query = f"SELECT ?town ?county WHERE {{ VALUES ?town {{ {towns} }} LATERAL {{ ?town dbo:county ?county }} }}"
        rows = self.store.select(query) if towns else []
        counties = {
            county.iri for county in self.gazetteer.things(row["county"] for row in rows) if county.is_a(COUNTY)
        }
        return {row["town"]: row["county"] for row in rows if row["county"] in counties}

    def graphs_placing(self, classes: Sequence[str]) -> list[str]:
        """The graphs that say where the members of these classes are, if that spares a query a large extract.

        An extract gives a country and a town to its own entities only, and it may have millions.
        """
        sources, iris = self.sources.all(), set(map(expand, classes))
        areas = {it.iri: it.area for it in sources if it.iri.startswith(f"{SOURCE}osm:") and it.area is not None}
        large = [iri for iri, area in areas.items() if area.area > LARGE_EXTRACT_DEGREES2]
        patterns = (f"GRAPH <{graph}> {{ ?member a <{iri}> }}" for graph in large for iri in iris)
        if (
            not large
            or iris & _IN_NO_GRAPH
            or any(self.store.select(f"SELECT * {{ {it} }} LIMIT 1") for it in patterns)
        ):
            return []
        return [source.iri for source in sources if source.iri not in large]

    def close(self) -> None:
        self.gazetteer.close()
        if self.borders:
            self.borders.close()


def countries_by_code(select: Callable[[str], list[dict[str, str]]], gazetteer: Gazetteer) -> dict[str, Thing]:
    """Where a later snapshot gives a code to a second entity, such as a former state, the more prominent has it."""
    codes = {row["country"]: row["code"] for row in select(_COUNTRY_CODES)}
    ranked = sorted(gazetteer.things(codes), key=lambda country: (country.has_shape, country.prominence))
    return {codes[country.iri]: country for country in ranked}


def _as_qualifier(place: Thing) -> tuple[bool, bool, float, str]:
    return not place.is_a("dbo:AdministrativeRegion"), place.is_a(COUNTY), -place.prominence, place.iri


def _members(store: Store, gazetteer: Gazetteer, pattern: str) -> tuple[Thing, ...]:
    """What a SPARQL pattern binds to ``?subject``, the most prominent first."""
    found = store.select(f"SELECT DISTINCT ?subject WHERE {{ {pattern} }}")
    return tuple(sorted(gazetteer.things(row["subject"] for row in found), key=lambda it: (-it.prominence, it.iri)))
