"""A map of a result: its candidates, its radius and the things in its answer, over the snapshot's own shapes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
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
from geosdk.report.route import Stop, Waypoint, on_route, stops_of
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
STOP_PX = 22
MAX_ROUTE_POINTS = 3000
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
    stops: list[Stop] = field(default_factory=list)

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


def trip_map(knowledge: KnowledgeBase, waypoints: Sequence[Waypoint]) -> Map:
    """The route in order of time, with its stops numbered. A wild guess is not worth zooming out for."""
    framed = [point for point in waypoints if point.kind != "uncertain"] or waypoints
    drawn = _framed(knowledge, np.array([point.position[::-1] for point in framed]), TOWN_KM_PER_PX / 10)
    frame, route = drawn.frame, on_route(waypoints)
    drawn.overlays = [("route", _route_path(frame, route))]
    pixels = frame.pixels(np.array([point.position[::-1] for point in waypoints])).round(1).tolist()
    for kind, least_px in (("uncertain", 2.5), ("estimate", 5.0), ("fix", 2.6)):
        gathered: dict[tuple[float, float], tuple[float, float, int]] = {}
        for point, (x, y) in zip(waypoints, pixels, strict=True):
            if point.kind == kind and 0 <= x <= WIDTH and 0 <= y <= frame.height:
                first_x, first_y, count = gathered.get(key := (x // SPOT_PX, y // SPOT_PX), (x, y, 0))
                gathered[key] = first_x, first_y, count + 1
        for x, y, count in gathered.values():
            radius = round(least_px + 0.3 * math.log2(count), 1)
            drawn.pins.append(Pin(f"waypoint {kind}", "", f"{kind}: {count:,}", x, y, radius))
    drawn.stops = stops_of(route, STOP_PX * frame.km_per_px)
    # A place that is visited again has all its numbers in one label.
    visits: dict[tuple[float, float], list[int]] = {}
    for number, stop in enumerate(drawn.stops, 1):
        if spot := frame.point(stop.position):
            first = next((seen for seen in visits if math.dist(seen, spot) < STOP_PX), spot)
            visits.setdefault(first, []).append(number)
    return _labelled(drawn, [Label(", ".join(map(str, numbers)), *spot, "stop") for spot, numbers in visits.items()])


def _route_path(frame: Frame, route: Sequence[Waypoint]) -> str:
    """On the map of the world, a leg across 180° is left out."""
    if len(route) < 2:
        return ""
    lon_lat = np.array([position[::-1] for position, _ in groupby(point.position for point in route)])
    lon_lat = lon_lat[np.unique(np.linspace(0, len(lon_lat) - 1, MAX_ROUTE_POINTS).round().astype(int))]
    cuts = [] if frame.centre else (np.flatnonzero(np.abs(np.diff(lon_lat[:, 0])) > 180) + 1).tolist()
    legs = [shapely.linestrings(leg).simplify(0.5) for leg in np.split(frame.pixels(lon_lat), cuts) if len(leg) > 1]
    return path_of(legs) if legs else ""


Mark = tuple[str, str, str, Position]


def _place_marks(location: Location | None) -> tuple[list[Mark], list[Any], Any]:
    """Its pins, the geometries that the frame must hold, and its radius as an area."""
    if location is None or location.lat is None or location.lon is None:
        return [], [], None
    here = Position(location.lat, location.lon)
    ring = disc(here, location.radius_km) if location.radius_km else None
    framed = [shapely.Point(here[::-1]), ring]
    if not location.is_estimate:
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


def _labelled(drawn: Map, numbers: Sequence[Label] = ()) -> Map:
    named = [Label(pin.name, pin.x, pin.y, "entity") for pin in drawn.pins if pin.style == "entity" and pin.name]
    taken = [shapely.Point(pin.x, pin.y).buffer(pin.radius or PIN_PX - 1, 2) for pin in drawn.pins]
    taken += [*_FURNITURE, *[_INSET] * bool(drawn.inset)]
    page = shapely.box(0, 0, WIDTH, drawn.frame.height)
    # A stop's number is needed even where it must cover a dot.
    shown = placed(numbers, taken, page)
    crowded = [label for label in numbers if label.name not in {done.name for done in shown}]
    shown += placed(crowded, [label.outline for label in shown], page)
    drawn.labels = shown + placed([*named, *drawn.base.labels], taken + [label.outline for label in shown], page)
    return drawn
