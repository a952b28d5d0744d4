"""What the snapshots hold inside a frame: shapes to draw and names to write."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Box, Position, boxes_around
from geosdk.knowledge.index_file import shapes_in
from geosdk.knowledge.reverse import COUNTRY_CLASSES
from geosdk.knowledge.terms import OSM, SOURCE
from geosdk.report.frames import KM_PER_DEGREE, WORLD, Frame, path_of
from geosdk.report.labels import Label

# At most 14 km across, a map shows streets. Natural Earth's coasts are a kilometre out, so it then shows none.
STREET_KM_PER_PX = 0.025
# Holds a map of a large town to about 300 kB. The largest shapes of a layer are kept.
MAX_PIECES = 4000
MAX_NAMES = 150
MIN_PX = 1.0
OSM_SOURCE = f"{SOURCE}osm:"
_IN_BOX = """
SELECT entity.iri, entity.name, entity.lat, entity.lon, {wkb} FROM extent
CROSS JOIN piece ON piece.id = extent.piece CROSS JOIN entity ON entity.id = piece.entity
WHERE class_low <= ?1 AND class_high >= ?1 AND east >= ? AND north >= ? AND west <= ? AND south <= ? AND {wanted}
ORDER BY {order} DESC, piece.id LIMIT ?
"""
_SHAPES = _IN_BOX.format(wkb="wkb", wanted="east - west + north - south >= ?", order="east - west + north - south")
_NAMES = _IN_BOX.format(wkb="NULL", wanted="entity.name IS NOT NULL", order="prominence")


class Layer(NamedTuple):
    """``style`` is its class in the style sheet. It is left off a map coarser than ``most_km_per_px``."""

    style: str
    classes: tuple[str, ...]
    most_km_per_px: float = math.inf


REGION_LAYERS = (
    Layer("land", COUNTRY_CLASSES),
    Layer("state", ("dbo:AdministrativeRegion",), 1.5),
    Layer("river", ("dbo:River",), 6),
    Layer("lake", ("dbo:Lake",), 30),
)
STREET_LAYERS = (
    Layer("park", ("dbo:Park", "dbo:Garden", "gs:Playground")),
    Layer("lake", ("dbo:Lake",)),
    Layer("river", ("dbo:River", "dbo:Stream", "dbo:Canal")),
    Layer("square", ("dbo:Square",)),
    Layer("building", ("dbo:Building", "dbo:ReligiousBuilding", "dbo:ShoppingMall", "dbo:Museum"), 0.01),
    Layer("rail", ("dbo:RailwayLine",)),
    Layer("path", ("gs:Path",), 0.006),
    Layer("street", ("gs:Street",)),
)
STREET_SIGHTS = ("dbo:RailwayStation", "dbo:Square", "dbo:Park", "dbo:ReligiousBuilding", "gs:Neighbourhood")


@dataclass
class Basemap:
    """``layers`` are styles with their path data, bottom first. ``labels`` are in order of importance."""

    layers: list[tuple[str, str]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    has_streets: bool = False
    has_osm: bool = False


def has_streets(knowledge: KnowledgeBase, frame: Frame) -> bool:
    return frame.km_per_px <= STREET_KM_PER_PX and any(_rows(knowledge, frame, ["gs:Street"], _SHAPES, 0, 1))


def basemap(knowledge: KnowledgeBase, frame: Frame) -> Basemap:
    drawn = Basemap(has_streets=has_streets(knowledge, frame))
    if drawn.has_streets:
        extracts = [it.area for it in knowledge.sources.all() if it.area is not None and it.iri.startswith(OSM_SOURCE)]
        drawn.layers.append(("extract", path_of([frame.drawn(area) for area in extracts])))
    for layer in STREET_LAYERS if drawn.has_streets else REGION_LAYERS:
        if frame.km_per_px <= layer.most_km_per_px:
            shapes = list(_shapes(knowledge, frame, layer.classes, only=OSM if drawn.has_streets else ""))
            drawn.layers.append((layer.style, path_of([shape for *_, shape in shapes])))
            drawn.has_osm |= any(iri.startswith(OSM) for iri, *_ in shapes)
            if layer.style == "land" and frame.centre:
                drawn.labels += _country_labels(shapes)
            elif layer.style == "street":
                drawn.labels += _street_labels(shapes)
    if frame.centre:
        style, classes = ("sight", STREET_SIGHTS) if drawn.has_streets else ("town", ("dbo:City",))
        for iri, name, lat, lon, _ in _rows(knowledge, frame, classes, _NAMES, MAX_NAMES):
            if point := frame.point(Position(lat, lon)):
                drawn.labels.append(Label(name, *point, style))
                drawn.has_osm |= iri.startswith(OSM)
    drawn.layers = [layer for layer in drawn.layers if layer[1]]
    return drawn


def rough_land(knowledge: KnowledgeBase) -> str:
    """The world's land for an inset, where borders would not show."""
    pieces = shapes_in([row[-1] for row in _rows(knowledge, WORLD, COUNTRY_CLASSES, _SHAPES, 2, MAX_PIECES)])
    parts = shapely.get_parts(shapely.simplify(pieces, 0.6, preserve_topology=False))
    land = shapely.union_all(shapely.buffer(parts[shapely.area(parts) > 0.5], 0.7, quad_segs=1)).buffer(-0.5, 1)
    return path_of([WORLD.drawn(land.simplify(0.7))])


def joined(pieces: Any, frame: Frame) -> Any:
    """An entity's pieces as one shape in pixels, without the cuts between them or islands too small to see."""
    parts = shapely.get_parts(pieces)
    west, south, east, north = shapely.bounds(parts).T
    parts = parts[(east - west + north - south >= _least_degrees(frame)) & shapely.intersects(frame.area, parts)]
    return frame.drawn(parts[0] if len(parts) == 1 else shapely.union_all(parts))


def _shapes(
    knowledge: KnowledgeBase, frame: Frame, classes: Sequence[str], only: str
) -> Iterator[tuple[str, str | None, Any]]:
    pieces: dict[tuple[str, str | None], dict[bytes, None]] = defaultdict(dict)
    # A small piece may be the corner of a large shape.
    for iri, name, _, _, wkb in _rows(knowledge, frame, classes, _SHAPES, _least_degrees(frame) / 4, MAX_PIECES):
        if wkb and iri.startswith(only):
            pieces[iri, name][wkb] = None
    for (iri, name), held in pieces.items():
        if not (shape := joined(shapes_in(list(held)), frame)).is_empty:
            yield iri, name, shape


def _rows(knowledge: KnowledgeBase, frame: Frame, classes: Sequence[str], sql: str, *rest: float) -> Iterator[Any]:
    boxes = boxes_around(frame.centre, frame.reach_km) if frame.centre else [Box(-180, -90, 180, 90)]
    for name in classes:
        for box in boxes:
            yield from knowledge.gazetteer.rows_of_class(name, sql, [*box, *rest])


def _least_degrees(frame: Frame) -> float:
    return MIN_PX * frame.km_per_px / KM_PER_DEGREE


def _country_labels(shapes: Sequence[tuple[str, str | None, Any]]) -> Iterator[Label]:
    for _, name, shape in sorted(shapes, key=lambda it: -it[2].area):
        if name and shape.area > 150 * len(name):
            largest = max(shapely.get_parts(shape), key=lambda part: part.area)
            x, y = shapely.maximum_inscribed_circle(largest, 3).coords[0]
            yield Label(name, round(x), round(y), "country")


def _street_labels(shapes: Sequence[tuple[str, str | None, Any]]) -> Iterator[Label]:
    """Each name lies along its street's longest straight stretch."""
    for _, name, shape in sorted(shapes, key=lambda it: -it[2].length)[:MAX_NAMES]:
        lines = shapely.get_parts(shapely.line_merge(shape).simplify(3))
        stretches = [it for line in lines for it in pairwise(line.coords)]
        if name and stretches:
            start, end = np.array(max(stretches, key=lambda it: math.dist(*it)))
            (x, y), (across, down) = (start + end) / 2, end - start
            label = Label(
                name, round(x), round(y), "road", round((math.degrees(math.atan2(down, across)) + 90) % 180 - 90)
            )
            if math.hypot(across, down) > label.width:
                yield label
