"""The time zone at a position, by polygon."""

import math
import re
from collections import defaultdict
from functools import cache
from importlib import resources
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import shapely
import tzfpy

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import EARTH_RADIUS_KM, Position

# tzfpy's polygons are simplified by up to 111 m, and the borders by a tenth of that.
ZONE_ERROR_KM = 0.15
PROBES = 12
# A region is sampled on a grid with this many points a side, and no nearer its rough outline than this.
GRID_POINTS = 30
OUTLINE_MARGIN_DEGREES = 0.05
# Kept by railways and offices where the people keep another time, so the other is named first.
NATIONWIDE = "Asia/Shanghai"
# Countries that the database gives no zone.
_UNLISTED = {"Europe/Belgrade": "XK"}
_KEY = re.compile(r"[\w+-]+(/[\w+-]+)*")
_DATABASE = resources.files("tzdata") / "zoneinfo"


class _PackagedZone(ZoneInfo):
    def __reduce__(self) -> tuple[Any, ...]:
        return zone_named, (self.key,)


@cache
def zone_named(key: str) -> ZoneInfo:
    """A zone with the rules of the tzdata package. ``ZoneInfo(key)`` prefers the system's, which may be years old."""
    if not _KEY.fullmatch(key):
        raise ValueError(f"{key!r} is not the name of a time zone")
    with _DATABASE.joinpath(*key.split("/")).open("rb") as file:
        return _PackagedZone.from_file(file, key=key)


def zone_at(knowledge: KnowledgeBase, position: Position) -> ZoneInfo:
    """The zone whose clock is kept at a position. On the high seas it is the nautical one, such as Etc/GMT-8."""
    return zones_at(position, knowledge.borders.side_of(position).code if knowledge.borders else None)[0]


def zones_at(position: Position, country_code: str | None) -> list[ZoneInfo]:
    """The zones in use at a position, the likeliest first. Beside a border, the country settles which side's."""
    keys = tzfpy.get_tzs(position.lon, position.lat)
    own = _zones_by_country().get(country_code or "", set())
    if not keys or (own and own.isdisjoint(keys)):
        nearby = [key for probe in _ring_around(position) for key in tzfpy.get_tzs(probe.lon, probe.lat)]
        keys = [key for key in nearby if key in own][:1] or keys or nearby[:1] or [_nautical(position)]
    return [zone_named(key) for key in sorted(keys, key=lambda key: (key not in own, key == NATIONWIDE))]


def zones_over(outline: Any) -> list[ZoneInfo]:
    """The zones that cover more than about a five-hundredth of a region."""
    west, south, east, north = outline.bounds
    grid = np.stack(np.meshgrid(np.linspace(west, east, GRID_POINTS), np.linspace(south, north, GRID_POINTS)), -1)
    crosses = grid.reshape(-1, 1, 2) + np.multiply([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)], OUTLINE_MARGIN_DEGREES)
    covered = shapely.STRtree(shapely.points(crosses).ravel()).query(shapely.get_parts(outline), "covers")[1]
    is_inside = np.isin(np.arange(crosses.size // 2), covered).reshape(len(crosses), -1)
    keys = {key for lon, lat in crosses[is_inside.all(axis=1), 0].tolist() for key in tzfpy.get_tzs(lon, lat)}
    return [zone_named(key) for key in sorted(keys) if not key.startswith("Etc/")]


def _nautical(position: Position) -> str:
    """The sign of these names is POSIX's: Etc/GMT-8 is eight hours ahead."""
    return f"Etc/GMT{-round(position.lon / 15):+d}"


def _ring_around(centre: Position) -> list[Position]:
    reach = math.degrees(ZONE_ERROR_KM / EARTH_RADIUS_KM)
    turns = [math.tau * probe / PROBES for probe in range(PROBES)]
    stretch = 1 / max(math.cos(math.radians(centre.lat)), 0.01)
    return [
        Position(centre.lat + reach * math.cos(turn), (centre.lon + reach * stretch * math.sin(turn) + 180) % 360 - 180)
        for turn in turns
    ]


@cache
def _zones_by_country() -> dict[str, set[str]]:
    """zone.tab has each country's own zones, and zone1970.tab those that it shares, as Vietnam does Bangkok's."""
    zones = defaultdict(set, {code: {key} for key, code in _UNLISTED.items()})
    for table in ("zone.tab", "zone1970.tab"):
        for line in (_DATABASE / table).read_text(encoding="utf-8").splitlines():
            if not line.startswith("#"):
                codes, _, key = line.split("\t")[:3]
                for code in codes.split(","):
                    zones[code].add(key)
    return dict(zones)
