"""From the globe to a map's pixels. A frame is centred on what it shows, so 180° and the poles are ordinary places."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyproj
import shapely
import shapely.affinity
from numpy.typing import NDArray

from geosdk.knowledge.coverage import WHOLE_WORLD
from geosdk.knowledge.geodesy import EARTH_RADIUS_KM, HALF_GLOBE_KM, Position, position_of, unit_vectors

WIDTH, HEIGHT = 560, 420
WORLD_HEIGHT = 280
# A phone shows only the middle square, and a pin needs room for its label.
FIT_PX = 340
# Equal Earth's equator, with a margin.
WORLD_KM = 35_000
# Coarser than this, the corners of a centred map are too bent to know.
MAX_KM_PER_PX = 27
KM_PER_DEGREE = HALF_GLOBE_KM / 180
DETAIL_PX = 0.45
BLEED_PX = 6


@dataclass(frozen=True)
class Frame:
    """Lambert's equal-area view of ``centre``; with none, the Equal Earth map of the world."""

    centre: Position | None
    km_per_px: float

    @property
    def height(self) -> int:
        return HEIGHT if self.centre else WORLD_HEIGHT

    @cached_property
    def reach_km(self) -> float:
        """From the centre to a corner."""
        corner_km = (math.hypot(WIDTH, HEIGHT) / 2 + BLEED_PX) * self.km_per_px
        return 2 * EARTH_RADIUS_KM * math.asin(min(1, corner_km / (2 * EARTH_RADIUS_KM)))

    @cached_property
    def area(self) -> Any:
        return disc(self.centre, self.reach_km) if self.centre else WHOLE_WORLD

    def pixels(self, lon_lat: NDArray[np.float64]) -> NDArray[np.float64]:
        east, north = self._projection(*np.transpose(lon_lat))
        return np.column_stack([WIDTH / 2 + east / self.km_per_px, self.height / 2 - north / self.km_per_px])

    def point(self, position: Position) -> tuple[float, float] | None:
        """``None`` outside the frame."""
        x, y = self.pixels(np.array([position[::-1]], float))[0].round(1).tolist()
        return (x, y) if 0 <= x <= WIDTH and 0 <= y <= self.height else None

    def position(self, x: float, y: float) -> Position:
        lon, lat = self._projection((x - WIDTH / 2) * self.km_per_px, (self.height / 2 - y) * self.km_per_px, True)
        return Position(lat, lon)

    def drawn(self, shape: Any) -> Any:
        """A lon-lat geometry in pixels, with no more detail than shows."""
        degrees_per_px = self.km_per_px / KM_PER_DEGREE
        shape = shapely.simplify(shape, DETAIL_PX * degrees_per_px, preserve_topology=False)
        if not self.area.covers(shape):
            shape = shapely.intersection(shapely.make_valid(shape), self.area)
        if shape.is_empty:
            return shape
        west, _, east, _ = shape.bounds
        # A parallel is straight in degrees, and curved here.
        flat = shapely.transform(shapely.segmentize(shape, 2), self.pixels)
        if self.centre and max(-west, east) > 179.99 and flat.area:
            flat = _sewn(flat)
        return shapely.clip_by_rect(flat, -BLEED_PX, -BLEED_PX, WIDTH + BLEED_PX, self.height + BLEED_PX)

    @cached_property
    def _projection(self) -> Any:
        return _centred_on(self.centre) if self.centre else _equal_earth()


WORLD = Frame(None, WORLD_KM / WIDTH)


def frame_around(lon_lat: NDArray[np.float64], least_km_per_px: float) -> Frame:
    """The closest view that holds all the points."""
    centre = position_of(unit_vectors(lon_lat[:, 1], lon_lat[:, 0]).mean(axis=0))
    for is_last in (False, False, True):  # the middle of their extent is not their mean, and moves with the view
        frame = Frame(centre, 1.0)
        points = frame.pixels(lon_lat)
        km_per_px = float(np.abs(points - (WIDTH / 2, HEIGHT / 2)).max() * 2 / FIT_PX)
        if not km_per_px <= MAX_KM_PER_PX * (1 if is_last else 2):
            return WORLD
        if not is_last:
            centre = frame.position(*(points.min(axis=0) + points.max(axis=0)) / 2)
    return Frame(centre, max(km_per_px, least_km_per_px)) if math.isfinite(centre.lat) else WORLD


def disc(centre: Position, radius_km: float) -> Any:
    """All within a distance, in lon-lat: cut in two at 180°, and as wide as the world where it holds a pole."""
    angle, middle = min(radius_km / EARTH_RADIUS_KM, math.pi), math.radians(centre.lat)
    south, north = max(middle - angle, -math.pi / 2), min(middle + angle, math.pi / 2)
    # Where it passes over a pole, its far rim bends sharply.
    rims = [it for it in (-math.pi - middle + angle, math.pi - middle - angle) if south < it < north]
    stops = sorted([south, north, *rims])
    share = (1 - np.cos(np.linspace(0, math.pi, 90))) / 2
    lat = np.unique([low + (high - low) * share for low, high in pairwise(stops)])
    haversine = (math.sin(angle / 2) ** 2 - np.sin((lat - middle) / 2) ** 2) / (np.cos(lat) * math.cos(middle))
    spread, lat = np.degrees(2 * np.arcsin(np.sqrt(haversine.clip(0, 1)))), np.degrees(lat)
    whole = shapely.Polygon(np.column_stack([centre.lon + np.r_[spread, -spread[::-1]], np.r_[lat, lat[::-1]]]))
    copies = [shapely.affinity.translate(whole.buffer(0), turn) for turn in (-360, 0, 360)]
    return shapely.intersection(shapely.union_all(copies, grid_size=1e-9), WHOLE_WORLD)


def path_of(shapes: Sequence[Any]) -> str:
    """SVG path data for geometries in pixels, in tenths and relative steps to keep it short."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    sizes = shapely.get_dimensions(parts)
    lines = [(ring, "z") for ring in shapely.get_rings(parts[sizes == 2])] + [(part, "") for part in parts[sizes == 1]]
    words = []
    for line, end in lines:
        steps = np.diff((shapely.get_coordinates(line) * 10).round(), axis=0, prepend=0) / 10
        if len(steps) > 1:
            first, *rest = (f"{x:g} {y:g}" for x, y in steps.tolist())
            words.append(f"M{first}l{' '.join(rest)}{end}")
    return "".join(words).replace(" -", "-")


def _sewn(flat: Any) -> Any:
    """Close the cut along 180°, which would be drawn as a border."""
    return shapely.buffer(shapely.make_valid(flat), 0.1, join_style="mitre")


def _centred_on(centre: Position) -> Any:
    return pyproj.Proj(proj="laea", lat_0=centre.lat, lon_0=centre.lon, R=EARTH_RADIUS_KM)


@cache
def _equal_earth() -> Any:
    return pyproj.Proj(proj="eqearth", R=EARTH_RADIUS_KM)
