"""Distances and bearings on the sphere. Shapely geometries are lon-lat; everything else here is lat-lon."""

import math
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_KM = 6371.0088
HALF_GLOBE_KM = math.pi * EARTH_RADIUS_KM
# A segment this short is the same line on the map and on the sphere, to within about 30 m.
SEGMENT_DEGREES = 0.5
# Within this, a flat map picks the same nearest points as the globe, and much faster.
LOCAL_KM = 20.0
COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


class Position(NamedTuple):
    lat: float
    lon: float

    @property
    def wkt(self) -> str:
        return f"POINT({self.lon:.6f} {self.lat:.6f})"

    def __str__(self) -> str:
        return f"{abs(self.lat):.4f}° {'NS'[self.lat < 0]}, {abs(self.lon):.4f}° {'EW'[self.lon < 0]}"


class Box(NamedTuple):
    west: float
    south: float
    east: float
    north: float


def unit_vectors(lat: ArrayLike, lon: ArrayLike) -> NDArray[np.float64]:
    phi, lam = np.radians(np.asarray(lat, float)), np.radians(np.asarray(lon, float))
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def position_of(vector: NDArray[np.float64]) -> Position:
    x, y, z = vector
    return Position(math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(y, x)))


def distances_km(origin: Position, lat: ArrayLike, lon: ArrayLike) -> NDArray[np.float64]:
    """Great-circle distances from one position to many."""
    chord = np.linalg.norm(unit_vectors(lat, lon) - unit_vectors(*origin), axis=-1)
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / 2, 1)))


def distance_km(a: Position, b: Position) -> float:
    lat_a, lat_b = math.radians(a.lat), math.radians(b.lat)
    across = math.cos(lat_a) * math.cos(lat_b) * math.sin(math.radians(b.lon - a.lon) / 2) ** 2
    return 2 * EARTH_RADIUS_KM * math.asin(min(1, math.sqrt(math.sin((lat_b - lat_a) / 2) ** 2 + across)))


def bearing(origin: Position, target: Position) -> float:
    """The course to set out on, in degrees clockwise from north."""
    lat_a, lat_b, turn = (math.radians(origin.lat), math.radians(target.lat), math.radians(target.lon - origin.lon))
    northward = math.cos(lat_a) * math.sin(lat_b) - math.sin(lat_a) * math.cos(lat_b) * math.cos(turn)
    return (math.degrees(math.atan2(math.sin(turn) * math.cos(lat_b), northward)) + 360) % 360


def map_bearing(origin: Position, target: Position) -> float:
    """The direction as it looks on a map: Tokyo is west of Seattle, though the course starts north-west."""
    eastward = ((target.lon - origin.lon + 180) % 360 - 180) * math.cos(math.radians((origin.lat + target.lat) / 2))
    return math.degrees(math.atan2(eastward, target.lat - origin.lat)) % 360


def map_bearings(origin: Position, lat: NDArray[np.float64], lon: NDArray[np.float64]) -> NDArray[np.float64]:
    """``map_bearing`` from one position to many."""
    eastward = ((lon - origin.lon + 180) % 360 - 180) * np.cos(np.radians((origin.lat + lat) / 2))
    return np.asarray(np.degrees(np.arctan2(eastward, lat - origin.lat)) % 360)


def compass_point(degrees: float) -> str:
    return COMPASS[round(degrees / 45) % 8]


def boxes_around(centre: Position, radius_km: float) -> list[Box]:
    """Boxes that hold the whole circle: two where it crosses 180°, a full band where it holds a pole."""
    angle = max(radius_km, 0) / EARTH_RADIUS_KM
    south, north = centre.lat - math.degrees(angle), centre.lat + math.degrees(angle)
    if south <= -90 or north >= 90:
        return [Box(-180, max(south, -90), 180, min(north, 90))]
    spread = math.degrees(math.asin(min(1, math.sin(angle) / math.cos(math.radians(centre.lat)))))
    west, east = centre.lon - spread, centre.lon + spread
    boxes = [Box(max(west, -180), south, min(east, 180), north)]
    if west <= -180:
        boxes.append(Box(west + 360, south, 180, north))
    if east >= 180:
        boxes.append(Box(-180, south, east - 360, north))
    return boxes


def closest_point(origin: Position, shape: Any) -> Position:
    """The point of a geometry nearest to ``origin``: itself, if it lies inside. Segments must be short."""
    if shapely.intersects_xy(shape, origin.lon, origin.lat):
        return origin
    parts = shapely.get_parts(shape)
    is_area = shapely.get_dimensions(parts) == 2
    lines = np.concatenate([shapely.get_rings(parts[is_area]), parts[~is_area]])
    coordinates, line = shapely.get_coordinates(lines, return_index=True)
    starts, target = unit_vectors(coordinates[:, 1], coordinates[:, 0]), unit_vectors(*origin)
    along = (np.roll(starts, -1, axis=0) - starts) * (np.append(line[1:], -1) == line)[:, None]
    share = ((target - starts) * along).sum(axis=1) / np.maximum((along**2).sum(axis=1), 1e-30)
    feet = starts + along * np.clip(share, 0, 1)[:, None]
    feet /= np.linalg.norm(feet, axis=1, keepdims=True)
    return position_of(feet[np.argmin(((feet - target) ** 2).sum(axis=1))])


def closest_points(origin: Position, shapes: Any, within_km: float) -> list[Position]:
    """``closest_point`` of each geometry. It is exact only for those that come within ``within_km``."""
    if within_km > LOCAL_KM or abs(origin.lat) > 80 or abs(origin.lon) > 178:
        return [closest_point(origin, shape) for shape in shapes]
    squeeze = math.cos(math.radians(origin.lat))
    points = shapely.get_coordinates(shapes)
    points[:, 0] *= squeeze
    flat = shapely.set_coordinates(np.array(shapes, object), points)
    lines = shapely.shortest_line(flat, shapely.points(origin.lon * squeeze, origin.lat))
    ends = shapely.get_coordinates(lines).reshape(-1, 4).tolist()
    return [origin if end[:2] == end[2:] else Position(end[1], end[0] / squeeze) for end in ends]
