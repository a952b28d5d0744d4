"""What lies at, near or nearest to a position, through the R*Tree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geosdk.knowledge.gazetteer import Gazetteer, Thing
from geosdk.knowledge.geodesy import (
    HALF_GLOBE_KM,
    Position,
    boxes_around,
    closest_point,
    closest_points,
    distance_km,
    unit_vectors,
)
from geosdk.knowledge.index_file import shapes_in

FIRST_RADIUS_KM = 0.25
RADIUS_GROWTH = 3
# Alternating projection between two shapes settles in two or three rounds.
GAP_ROUNDS = 4
ROUGH_PAIRS = 5_000_000
GAP_SAMPLES = 400
_PIECES = """
SELECT entity.iri, entity.lat, entity.lon, piece.wkb FROM extent
CROSS JOIN piece ON piece.id = extent.piece CROSS JOIN entity ON entity.id = piece.entity
WHERE class_low <= ?1 AND class_high >= ?1 AND east >= ? AND north >= ? AND west <= ? AND south <= ?
"""
_PIECES_OF = """
SELECT wkb FROM piece WHERE entity = (SELECT id FROM entity WHERE short_iri = short(?)) AND wkb IS NOT NULL"""


@dataclass(frozen=True)
class Nearby:
    """An entity with its distance from ``origin``, and the point of it that is that near."""

    thing: Thing
    distance_km: float
    origin: Position
    point: Position


class SpatialIndex:
    def __init__(self, gazetteer: Gazetteer) -> None:
        self._gazetteer = gazetteer

    def within(self, origin: Position, radius_km: float, *classes: str) -> list[Nearby]:
        """The entities of these classes within the radius, nearest first. An area around ``origin`` is at 0."""
        best: dict[str, tuple[float, Position, Position]] = {}
        pieces = list(self._pieces(origin, radius_km, classes))
        drawn = [wkb for *_, wkb in pieces if wkb]
        closest = iter(closest_points(origin, shapes_in(drawn), radius_km) if drawn else ())
        for iri, lat, lon, wkb in pieces:
            point = next(closest) if wkb else Position(lat, lon)
            distance = distance_km(origin, point)
            if distance <= radius_km and (iri not in best or distance < best[iri][0]):
                best[iri] = distance, origin, point
        found = [Nearby(thing, *best[thing.iri]) for thing in self._gazetteer.things(best)]
        return sorted(found, key=lambda near: (near.distance_km, -near.thing.prominence, near.thing.iri))

    def nearest(
        self,
        origin: Position,
        *classes: str,
        limit_km: float = HALF_GLOBE_KM,
        accept: Callable[[Thing], bool] = lambda thing: True,
    ) -> Nearby | None:
        radius_km = FIRST_RADIUS_KM
        while True:
            radius_km = min(radius_km, limit_km)
            for near in self.within(origin, radius_km, *classes):
                if accept(near.thing):
                    return near
            if radius_km >= limit_km:
                return None
            radius_km *= RADIUS_GROWTH

    def shape(self, thing: Thing) -> Any:
        """An entity's geometry, as the collection of its pieces; its point if it has none; else ``None``."""
        if not thing.has_shape:
            return thing.position and shapely.points(thing.position.lon, thing.position.lat)
        pieces = shapes_in([wkb for (wkb,) in self._gazetteer.rows(_PIECES_OF, [thing.iri])])
        return shapely.geometrycollections(shapely.get_parts(pieces))

    def _pieces(self, origin: Position, radius_km: float, classes: Sequence[str]) -> Iterator[Any]:
        boxes = boxes_around(origin, radius_km)
        for name in classes:
            for box in boxes:
                yield from self._gazetteer.rows_of_class(name, _PIECES, box)


def gap(a: Any, b: Any) -> tuple[Position, Position]:
    """The points at which two geometries come closest."""
    if isinstance(a, shapely.Point):
        return Position(a.y, a.x), closest_point(Position(a.y, a.x), b)
    if isinstance(b, shapely.Point):
        return closest_point(Position(b.y, b.x), a), Position(b.y, b.x)
    parts_a, parts_b = shapely.get_parts(a), shapely.get_parts(b)
    touching = shapely.STRtree(parts_b).query(parts_a, predicate="intersects")
    if touching.size:
        lon, lat = shapely.shortest_line(parts_a[touching[0, 0]], parts_b[touching[1, 0]]).coords[0]
        return Position(lat, lon), Position(lat, lon)
    points_a, points_b = shapely.get_coordinates(a), shapely.get_coordinates(b)
    sample = points_b[:: max(1, len(points_b) // GAP_SAMPLES)]
    sample_a = points_a[:: max(1, len(points_a) // (GAP_SAMPLES * 10))]
    nearness = unit_vectors(sample[:, 1], sample[:, 0]) @ unit_vectors(sample_a[:, 1], sample_a[:, 0]).T
    lon, lat = sample[np.argmax(nearness.max(axis=1))]
    on_b = Position(lat, lon)
    for _ in range(GAP_ROUNDS):
        on_a = closest_point(on_b, a)
        on_b = closest_point(on_a, b)
    return on_a, on_b


def rough_gaps(origin: Any, shapes: Sequence[Any]) -> NDArray[np.float64]:
    """Figures that order shapes by their distance from ``origin``, taken between samples of their corners."""
    corners, owners = shapely.get_coordinates(shapes, return_index=True)
    own = shapely.get_coordinates(origin)
    own = own[:: max(1, len(own) // GAP_SAMPLES)]
    # Against one point every corner can be afforded. Otherwise each shape keeps its first and a share of the rest.
    stride = max(1, len(corners) * len(own) // ROUGH_PAIRS)
    kept = (np.arange(len(corners)) - np.searchsorted(owners, owners)) % stride == 0
    nearness = unit_vectors(corners[kept, 1], corners[kept, 0]) @ unit_vectors(own[:, 1], own[:, 0]).T
    gaps = np.full(len(shapes), np.inf)
    np.minimum.at(gaps, owners[kept], 1 - nearness.max(axis=1))
    parts, owners = shapely.get_parts(shapes, return_index=True)
    gaps[owners[shapely.STRtree(parts).query(shapely.get_parts(origin), "intersects")[1]]] = -1
    return gaps
