"""Whose data a page shows."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from geosdk._display import LANGUAGE_MODEL
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.coverage import Source
from geosdk.knowledge.terms import SOURCE
from geosdk.report.basemap import OSM_SOURCE
from geosdk.report.maps import Map
from geosdk.results import Answer, Location

# Every place is named from these, and every map but a street map is drawn from them.
GEOGRAPHY = (f"{SOURCE}natural-earth", f"{SOURCE}geonames")


@dataclass
class Credits:
    """OpenStreetMap is kept apart, as its licence prescribes the wording."""

    knowledge: KnowledgeBase | None
    iris: set[str] = field(default_factory=set)
    has_osm: bool = False

    def add_result(self, result: Location | Answer) -> None:
        location = result.location if isinstance(result, Answer) else result
        if location:
            self._add(GEOGRAPHY)
            self.has_osm |= bool(location.place.street) or any(
                candidate.place.street for candidate in location.candidates
            )
        if isinstance(result, Answer):
            self._add(fact.source for step in result.steps for fact in step.facts)
            self._add(fact.source for branch in result.branches for step in branch.steps for fact in step.facts)
            self.has_osm |= "OpenStreetMap" in result.text  # a row of a CSV file has no facts

    def add_map(self, drawn: Map | None) -> None:
        if drawn:
            self._add(GEOGRAPHY)
            self.has_osm |= drawn.base.has_osm

    def source(self, iri: str) -> Source:
        """Without the snapshots, as for a bare result in a notebook, a source is known by its IRI alone."""
        if self.knowledge and (known := self.knowledge.sources[iri]).label != iri:
            return known
        name = "OpenStreetMap" if iri.startswith(OSM_SOURCE) else iri.removeprefix(SOURCE)
        return Source(iri, name, model_written=name in ("model-written", "guidebook"))

    def sources(self) -> list[Source]:
        others = (self.source(iri) for iri in self.iris if iri != LANGUAGE_MODEL and not iri.startswith(OSM_SOURCE))
        return sorted(others, key=lambda source: (source.label.casefold(), source.iri))

    def _add(self, iris: Iterable[str]) -> None:
        self.iris.update(iris)
        self.has_osm |= any(iri.startswith(OSM_SOURCE) for iri in self.iris)
