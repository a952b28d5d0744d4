"""Borders good to tens of metres, read a few pieces at a time from their own SQLite file."""

import sqlite3
import threading
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from geosdk.knowledge.geodesy import HALF_GLOBE_KM, LOCAL_KM, Position, boxes_around, closest_points, distance_km

BORDERS_FILE = "borders.sqlite"
# A piece with no `rings` fills its extent. `other` is the country across a line.
SCHEMA = """
CREATE TABLE piece (id INTEGER PRIMARY KEY, layer INTEGER NOT NULL, code TEXT, other TEXT, rings BLOB);
CREATE VIRTUAL TABLE extent USING rtree (id, west, east, south, north);
CREATE INDEX line_of_pair ON piece (code, other) WHERE other IS NOT NULL;
"""
# Coordinates are whole numbers of steps, each about 4 m.
STEPS_PER_DEGREE = 25_000
# The 15 m by which the lines were simplified, and the error of OpenStreetMap's tracing and of a phone's fix.
BORDER_ERROR_KM = 0.05
# Islets are drawn at 100 m and then simplified.
ISLET_ERROR_KM = 0.3
FIRST_RADIUS_KM = 5.0
RADIUS_GROWTH = 3
# Positions come in clusters: a traveller's fixes, or the objects of an extract.
REMEMBERED_PIECES = 128
# Any other piece begins with its number of rings.
_DEFLATED = b"\0\0"
_PIECES = """
SELECT layer, code, other, rings FROM extent CROSS JOIN piece USING (id)
WHERE east >= ? AND north >= ? AND west <= ? AND south <= ? AND layer BETWEEN ? AND ?
"""


class Layer(IntEnum):
    TERRITORY = 0  # a country's land and territorial waters
    MARGIN = 1  # where a border is only roughly known, so that the land may be this country's
    ISLET = 2  # land that the world snapshot's coastline lacks
    LINE = 3  # a border on land


@dataclass(frozen=True)
class Side:
    """Whose a position is, by ISO code. ``across`` is another country within the error of the border."""

    code: str | None = None
    across: str | None = None


@dataclass(frozen=True)
class Crossing:
    """The point of a land border that is nearest to a position, and the country beyond it."""

    code: str
    point: Position
    distance_km: float


class Borders:
    """Safe to share between threads."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False)

    def close(self) -> None:
        self._database.close()

    def side_of(self, position: Position, error_km: float = BORDER_ERROR_KM) -> Side:
        """Neighbours are simplified apart, so a point in a sliver between them goes to the nearer."""
        pieces = self._pieces(position, error_km, Layer.TERRITORY, Layer.MARGIN)
        if len({row[:2] for row in pieces}) == 1 and pieces[0][0] == Layer.TERRITORY and _holds(pieces, position):
            return Side(pieces[0][1])
        reached = sorted(
            (layer, distance, code)
            for (layer, code, _, _), distance in zip(pieces, _distances_km(position, pieces), strict=True)
            if distance <= error_km
        )
        if not reached or reached[0][0] != Layer.TERRITORY:
            return Side()
        codes = list(dict.fromkeys(code for _, _, code in reached))
        return Side(*codes[:2])

    def is_on_islet(self, position: Position) -> bool:
        pieces = self._pieces(position, ISLET_ERROR_KM, Layer.ISLET, Layer.ISLET)
        return any(distance <= ISLET_ERROR_KM for distance in _distances_km(position, pieces))

    def neighbours(self, code: str) -> set[str]:
        """The countries that this one meets on land."""
        pairs = self._rows("SELECT DISTINCT code, other FROM piece WHERE other IS NOT NULL", ())
        return {first if second == code else second for first, second in pairs if code in (first, second)}

    def nearest_crossing(self, position: Position, code: str, limit_km: float = HALF_GLOBE_KM) -> Crossing | None:
        """The nearest point of a country's land borders."""
        beyond = {(min(code, other), max(code, other)): other for other in self.neighbours(code)}
        radius_km = 0.0
        while beyond and radius_km < limit_km:
            radius_km = min(max(radius_km * RADIUS_GROWTH, FIRST_RADIUS_KM), limit_km)
            lines = [row for row in self._pieces(position, radius_km, Layer.LINE, Layer.LINE) if row[1:3] in beyond]
            shapes = [shapely.linestrings(unpack(rings)[0]) for *_, rings in lines]
            points = closest_points(position, shapes, radius_km) if lines else []
            crossings = [
                Crossing(beyond[line[1:3]], point, distance_km(position, point))
                for line, point in zip(lines, points, strict=True)
            ]
            nearest = min(crossings, key=lambda crossing: crossing.distance_km, default=None)
            if nearest and nearest.distance_km <= radius_km:
                return nearest
        return None

    def _pieces(self, position: Position, radius_km: float, first: Layer, last: Layer) -> list[Any]:
        return [row for box in boxes_around(position, radius_km) for row in self._rows(_PIECES, [*box, first, last])]

    def _rows(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        with self._lock:
            return self._database.execute(sql, parameters).fetchall()


def pack(rings: Sequence[Any]) -> bytes:
    """A line, or a polygon's shell and holes: each one's length and first point, then each point's step from the last.

    The steps are made positive, and their low bytes stored together, which is what lets xz compress them.
    """
    points = [np.rint(np.multiply(ring, STEPS_PER_DEGREE)).astype(np.int64) for ring in rings]
    head = np.array([len(points), *(number for ring in points for number in (len(ring), *ring[0]))], "<i4")
    steps = np.concatenate([np.diff(ring, axis=0, prepend=ring[:1]) for ring in points]).ravel()
    if np.abs(steps).max() > np.iinfo(np.int16).max:
        raise ValueError("A segment is too long to pack; segmentize the rings first.")
    positive = ((steps << 1) ^ (steps >> 63)).astype("<u2")
    return b"".join([head.tobytes(), positive.view(np.uint8).reshape(-1, 2).T.tobytes()])


def deflated(packed: bytes) -> bytes:
    """What ``pack`` gave, in the fewer bytes that a bundle keeps. The package's file is smaller for lacking this."""
    return min(packed, _DEFLATED + zlib.compress(packed, wbits=-zlib.MAX_WBITS), key=len)


def unpack(packed: bytes) -> list[Any]:
    if packed.startswith(_DEFLATED):
        packed = zlib.decompress(packed[len(_DEFLATED) :], -zlib.MAX_WBITS)
    head = np.frombuffer(packed, "<i4", 3 * int.from_bytes(packed[:4], "little"), offset=4).reshape(-1, 3)
    low, high = np.frombuffer(packed, np.uint8, offset=4 + head.nbytes).reshape(2, -1, 2).astype(np.int32)
    steps, rings = (high << 7 | low >> 1) ^ -(low & 1), []
    for length, *start in head.tolist():
        rings.append((steps[:length].cumsum(axis=0) + start) / STEPS_PER_DEGREE)
        steps = steps[length:]
    return rings


@lru_cache(REMEMBERED_PIECES)
def _polygon(packed: bytes) -> Any:
    shell, *holes = unpack(packed)
    return shapely.Polygon(shell, holes)


def _holds(pieces: Sequence[Any], position: Position) -> bool:
    point = shapely.points(position.lon, position.lat)
    return any(not rings or _polygon(rings).intersects(point) for *_, rings in pieces)


def _distances_km(position: Position, pieces: Sequence[Any]) -> list[float]:
    polygons = [_polygon(rings) for *_, rings in pieces if rings]
    closest = iter(closest_points(position, polygons, LOCAL_KM) if polygons else ())
    return [distance_km(position, next(closest)) if rings else 0.0 for *_, rings in pieces]
