"""What each source holds in full. Absence is evidence only there."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import shapely
import shapely.affinity

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position, boxes_around
from geosdk.knowledge.store import Row
from geosdk.knowledge.terms import SOURCE
from geosdk.knowledge.wkt import read_wkt

WHOLE_WORLD = shapely.box(-180, -90, 180, 90)
_SOURCES = """
SELECT ?source ?label ?licence ?model_written ?area ?day WHERE {
  ?source a gs:Source ; rdfs:label ?label .
  OPTIONAL { ?source dct:license ?licence }
  OPTIONAL { ?source gs:modelWritten ?model_written }
  OPTIONAL { ?source gs:coversArea ?area }
  OPTIONAL { ?source dct:date ?day }
}"""
# Each pattern is scanned by itself. A look-up for each claim would fill the store's cache.
_COVERAGE = """
SELECT ?source ?class ?extent ?note ?people WHERE {
  { SELECT ?source ?coverage { ?source gs:coverage ?coverage } }
  { SELECT ?coverage ?class { ?coverage gs:class ?class } }
  { SELECT ?coverage ?extent { ?coverage gs:extent ?extent } }
  { SELECT ?coverage ?note { ?coverage rdfs:comment ?note } }
  OPTIONAL { SELECT ?coverage ?people { ?coverage gs:leastPopulation ?people } }
} ORDER BY ?extent ?source"""


@dataclass(frozen=True)
class Source:
    """A named graph. ``area`` is a lon-lat geometry, or ``None`` if it covers no place in full.

    ``day`` is the date of its facts as ISO 8601, if it states one.
    """

    iri: str
    label: str
    licence: str = ""
    model_written: bool = False
    area: Any = field(default=None, compare=False)  # hashing a country's outline would copy it
    day: str = ""

    @cached_property
    def outer_corners(self) -> Any:
        """The corners of its area that can be the farthest from a position. A country's outline has far more."""
        return shapely.get_coordinates(shapely.convex_hull(shapely.get_parts(self.area)))


# A file beside the graph, so no snapshot describes it.
BORDERS = Source(f"{SOURCE}borders", "OpenStreetMap's borders", "ODbL 1.0, © OpenStreetMap contributors")


@dataclass(frozen=True)
class Coverage:
    """A source's claim on a class: all its members that ``note`` describes, or only the largest."""

    source: Source
    class_iri: str
    whole: bool
    note: str
    min_population: float = 0

    def describes(self, thing: Thing) -> bool:
        """Whether ``note`` is true of a member: a capital or a town with a sight is held however small it is."""
        return (thing.population or 0) >= self.min_population

    def share_of(self, centre: Position, radius_km: float) -> float:
        """How much of a circle lies in the source's area."""
        area = self.source.area
        if area.covers(WHOLE_WORLD):
            return 1.0
        box = boxes_around(centre, max(radius_km, 1e-3))[0]
        disc = shapely.affinity.scale(
            shapely.Point(centre.lon, centre.lat).buffer(0.5), box.east - box.west, box.north - box.south
        )
        return 1.0 if area.covers(disc) else float(area.intersection(disc).area / disc.area)


class Sources:
    def __init__(self, select: Callable[[str], list[Row]]) -> None:
        self._by_iri = {
            row["source"]: Source(
                row["source"],
                row["label"],
                row.get("licence", ""),
                row.get("model_written") == "true",
                read_wkt(row["area"]) if "area" in row else None,
                row.get("day", ""),
            )
            for row in select(_SOURCES)
        }
        self.claims = [
            Coverage(
                self[row["source"]], row["class"], row["extent"] == "all", row["note"], float(row.get("people", 0))
            )
            for row in select(_COVERAGE)
            if self[row["source"]].area is not None
        ]

    def __getitem__(self, iri: str) -> Source:
        return self._by_iri.get(iri) or (BORDERS if iri == BORDERS.iri else Source(iri, iri))

    def all(self) -> list[Source]:
        return sorted(self._by_iri.values(), key=lambda source: source.iri)

    def covering(self, class_iri: str, where: Position | Any) -> list[Coverage]:
        """The claims on a class whose area holds all of a position or geometry, whole ones first."""
        shape = shapely.Point(where.lon, where.lat) if isinstance(where, Position) else where
        return [
            claim
            for claim in self.claims
            if claim.class_iri == class_iri and shapely.covers(claim.source.area, shapely.get_parts(shape)).all()
        ]
