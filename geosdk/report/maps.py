"""A map of a result: its candidates, its radius and the things in its answer, over the snapshot's own shapes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import shapely

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.coverage import WHOLE_WORLD
from geosdk.knowledge.geodesy import Position
from geosdk.report.basemap import Basemap, basemap, has_streets, joined, rough_land
from geosdk.report.entries import Tally
from geosdk.report.frames import HEIGHT, WIDTH, WORLD, Frame, disc, frame_around, path_of
from geosdk.report.labels import Label, placed
from geosdk.results import Entity, Location

# The closest views: 600 m across where there are streets, else 110 km around a position and 1,100 km around a name.
CLOSEST_KM_PER_PX = 0.0011
TOWN_KM_PER_PX = 0.2
COUNTRY_KM_PER_PX = 2.0
# A less likely candidate is not worth zooming out for. The inset shows it.
FRAMED_PROBABILITY = 0.15
MAX_ENTITIES = 26
SPOT_PX = 7
PIN_PX = 12
SCALE_PX = 110
STREET_KM = 0.012
# The scale, the inset and the credit lie over the map.
_FURNITURE = [shapely.box(0, HEIGHT - 40, 130, HEIGHT), shapely.box(WIDTH - 220, HEIGHT - 22, WIDTH, HEIGHT)]
_INSET = shapely.box(WIDTH - 165, 0, WIDTH, 88)


class Pin(NamedTuple):
    """``mark`` is the number or letter by which the list under the map knows it."""

    style: str
    mark: str
    name: str
    x: float
    y: float
    radius: float = 0


@dataclass
class Map:
    frame: Frame
    base: Basemap
    overlays: list[tuple[str, str]] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    inset: "Map | None" = None

    @property
    def lane_px(self) -> float:
        return round(min(8, max(0.6, STREET_KM / self.frame.km_per_px)), 1)

    @property
    def scale(self) -> tuple[float, float]:
        """A round distance in km, and its length in pixels."""
        most_km = self.frame.km_per_px * SCALE_PX
        power = 10 ** math.floor(math.log10(most_km))
        km = max(step * power for step in (1, 2, 5) if step * power <= most_km)
        return km, round(km / self.frame.km_per_px, 1)


def letter(index: int) -> str:
    return ascii_uppercase[index % len(ascii_uppercase)]


def result_map(knowledge: KnowledgeBase, location: Location | None, entities: Sequence[Entity]) -> Map | None:
    """``None`` if the result has no position in it."""
    marks, framed, ring = _place_marks(location)
    shapes = []
    for index, entity in enumerate(entities[:MAX_ENTITIES]):
        if entity.lat is not None and entity.lon is not None:
            marks.append(("entity", letter(index), entity.name or "", Position(entity.lat, entity.lon)))
            framed.append(shapely.Point(entity.lon, entity.lat))
            if entity.distance_km and location is None:  # it was measured from a named place, which lies this far off
                framed.append(disc(marks[-1][-1], entity.distance_km))
            if (thing := knowledge.gazetteer.thing(entity.iri)).has_shape:
                shapes.append(knowledge.spatial.shape(thing))
                # Of a thing that was measured to, only the near side matters.
                framed += [_mainland(shapes[-1])] * (entity.distance_km is None)
    if not marks:
        return None
    drawn = _framed(knowledge, shapely.get_coordinates(framed), TOWN_KM_PER_PX if location else COUNTRY_KM_PER_PX)
    outlines = [joined(shape, drawn.frame) for shape in shapes]
    drawn.overlays = [("area" if outline.area else "course", path_of([outline])) for outline in outlines]
    drawn.overlays += [("radius", path_of([drawn.frame.drawn(ring)]))] if ring else []
    drawn.pins = _pins(drawn.frame, marks)
    if drawn.frame.centre and not drawn.base.has_streets:
        drawn.inset = _inset(knowledge, marks)
    return _labelled(drawn)


def tally_map(knowledge: KnowledgeBase, tally: Tally) -> Map | None:
    spots = {"uncertain": tally.uncertain.cells.values(), "located": tally.located.cells.values()}
    if not (points := [position[::-1] for cells in spots.values() for position, _ in cells]):
        return None
    drawn = _framed(knowledge, np.array(points), TOWN_KM_PER_PX)
    for style, cells in spots.items():
        gathered: dict[tuple[float, float], tuple[tuple[float, float], int]] = {}
        for position, count in sorted(cells, key=lambda cell: -cell[1]):
            if point := drawn.frame.point(position):
                first, earlier = gathered.get(key := (point[0] // SPOT_PX, point[1] // SPOT_PX), (point, 0))
                gathered[key] = first, earlier + count
        for point, count in gathered.values():
            radius = round(3.2 + 0.6 * math.log2(count), 1)
            drawn.pins.append(Pin(f"spot {style}", "", f"{count:,} {style}", *point, radius))
    return _labelled(drawn)


Mark = tuple[str, str, str, Position]


def _place_marks(location: Location | None) -> tuple[list[Mark], list[Any], Any]:
    """Its pins, the geometries that the frame must hold, and its radius as an area."""
    if location is None or location.lat is None or location.lon is None:
        return [], [], None
    here = Position(location.lat, location.lon)
    ring = disc(here, location.radius_km) if location.radius_km else None
    framed = [shapely.Point(here[::-1]), ring]
    if location.source != "pixels":
        return [("here", "", str(location.place), here)], framed, ring
    marks = [
        ("candidate" if number > 1 else "candidate best", str(number), str(it.place), Position(it.lat, it.lon))
        for number, it in enumerate(location.candidates, 1)
    ]
    framed += [
        shapely.Point(candidate.lon, candidate.lat)
        for candidate in location.candidates
        if candidate.probability >= FRAMED_PROBABILITY
    ]
    return marks[::-1], framed, ring


def _mainland(shape: Any) -> Any:
    """Without its far, small islands: France is framed without Réunion."""
    parts = shapely.get_parts(shapely.union_all(shapely.get_parts(shape)))
    return shapely.geometrycollections(parts[shapely.area(parts) >= shapely.area(parts).max() / 5])


def _framed(knowledge: KnowledgeBase, lon_lat: Any, least_km_per_px: float) -> Map:
    frame = frame_around(lon_lat, CLOSEST_KM_PER_PX)
    if not has_streets(knowledge, frame):
        frame = Frame(frame.centre, max(frame.km_per_px, least_km_per_px))
    return Map(frame, basemap(knowledge, frame) if frame.centre else knowledge.recall(_world))


def _world(knowledge: KnowledgeBase) -> Basemap:
    drawn = basemap(knowledge, WORLD)
    drawn.layers.insert(0, _ocean())
    return drawn


def _ocean() -> tuple[str, str]:
    return "ocean", path_of([WORLD.drawn(WHOLE_WORLD).simplify(0.2)])


def _pins(frame: Frame, marks: Sequence[Mark]) -> list[Pin]:
    return [Pin(style, mark, name, *point) for style, mark, name, position in marks if (point := frame.point(position))]


def _inset(knowledge: KnowledgeBase, marks: Sequence[Mark]) -> Map:
    land = Basemap([_ocean(), ("rough", knowledge.recall(rough_land))])
    return Map(WORLD, land, pins=_pins(WORLD, marks))


def _labelled(drawn: Map) -> Map:
    named = [Label(pin.name, pin.x, pin.y, "entity") for pin in drawn.pins if pin.style == "entity" and pin.name]
    taken = [shapely.Point(pin.x, pin.y).buffer(pin.radius or PIN_PX - 1, 2) for pin in drawn.pins]
    taken += [*_FURNITURE, *[_INSET] * bool(drawn.inset)]
    drawn.labels = placed([*named, *drawn.base.labels], taken, shapely.box(0, 0, WIDTH, drawn.frame.height))
    return drawn
