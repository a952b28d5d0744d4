"""The fixes and track points in order of time, and what the two around a photo say of where it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.geodesy import EARTH_RADIUS_KM, Position, distance_km, position_of, unit_vectors
from geosdk.locate.estimate import CITY_KM
from geosdk.locate.trip.captures import Capture
from geosdk.locate.trip.motion import HELD_SHARE, HOUR_S, LONG_GAP_HOURS, Fitted
from geosdk.locate.trip.sighting import Sighting
from geosdk.locate.trip.track import Track

# A logger's error in the open, with the steps taken while two clocks differ by seconds.
TRACK_ERROR_KM = 0.03
# Two anchors in different towns are taken for one ride, if so close in time and no faster: a train, then a plane.
RIDES = ((2.0, 200.0), (0.25, 1100.0))
# Roads bend and people pause. Halfway between two anchors, that is this share of the distance between them.
DETOUR = 0.4
# The trip's own pace is judged from this many fixes either way, against this many that would have the usual one.
PACE_FIXES = 12
USUAL_FIXES = 4
MAX_PACE = 10.0


class Anchor(NamedTuple):
    """``source`` is the number of a photo's sighting, or for a track, minus one less its number."""

    time: float
    position: Position
    error_km: float
    source: int

    @property
    def is_track(self) -> bool:
        return self.source < 0


class Pin(NamedTuple):
    """Where a photo is if it stayed with its ``anchors``. ``spread_km`` then holds it 8 times in 10."""

    position: Position
    spread_km: float
    anchors: tuple[Anchor, ...]
    time: float


@dataclass(frozen=True)
class Anchors:
    """``rows`` are sorted, and have a time, a latitude, a longitude, an error and a source."""

    rows: NDArray[np.float64]

    @classmethod
    def of(cls, fixes: Sequence[tuple[float, Capture]], tracks: Sequence[Track] = ()) -> Self:
        parts = [np.array([(time, *(fix.position or ()), fix.radius_km, fix.number) for time, fix in fixes])]
        for number, track in enumerate(tracks):
            parts.append(
                np.column_stack([track.points, np.tile([TRACK_ERROR_KM, -1 - number], (len(track.points), 1))])
            )
        rows = np.concatenate([part.reshape(-1, 5) for part in parts])
        return cls(rows[np.argsort(rows[:, 0], kind="stable")])

    @cached_property
    def times(self) -> NDArray[np.float64]:
        return self.rows[:, 0].copy()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Anchor:
        time, lat, lon, error_km, source = self.rows[index].tolist()
        return Anchor(time, Position(lat, lon), error_km, int(source))

    def near(self, index: int, time: float) -> Anchor | None:
        """``None`` if there is no such anchor, or if a long gap parts it from ``time``."""
        is_near = 0 <= index < len(self) and abs(self.times[index] - time) <= LONG_GAP_HOURS * HOUR_S
        return self[index] if is_near else None


def nearest(times: NDArray[np.float64], wanted: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each wanted time, the index of the nearest of these sorted ones."""
    after = np.searchsorted(times, wanted).clip(0, len(times) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(np.abs(times[before] - wanted) <= np.abs(times[after] - wanted), before, after)


def are_joined(before: Anchor, after: Anchor) -> bool:
    """Whether they are of one stay or one ride, so that a photo between them is likely on the way."""
    km, hours = distance_km(before.position, after.position), (after.time - before.time) / HOUR_S
    return km <= CITY_KM or any(hours <= most_hours and km <= kmh * hours for most_hours, kmh in RIDES)


def hem_in(anchors: Sequence[Anchor | None], camera: str, sightings: Sequence[Sighting]) -> bool:
    """Whether they are two fixes of a photo's own camera. No clock can be wrong, so a far sight in it is a poster."""
    cameras = [sightings[anchor.source].camera for anchor in anchors if anchor and not anchor.is_track]
    return bool(camera) and cameras == [camera, camera]


def pin_beside(anchor: Anchor, time: float, fitted: Fitted, pace: float, slack_s: float) -> Pin:
    walked_km = pace * fitted.walked_km((abs(time - anchor.time) + slack_s) / HOUR_S)
    return Pin(anchor.position, math.hypot(max(anchor.error_km, TRACK_ERROR_KM), walked_km), (anchor,), time)


def pin_between(
    before: Anchor, after: Anchor, time: float, share: float, fitted: Fitted, pace: float = 1, slack_s: float = 0
) -> Pin:
    """The photo is ``share`` of the way along. ``slack_s`` is how far its time may be off."""
    since, until = time - before.time, after.time - time
    gap = max(since + until, 1)
    km, along = distance_km(before.position, after.position), since / gap
    start, end = unit_vectors(*before.position), unit_vectors(*after.position)
    angle = max(km / EARTH_RADIUS_KM, 1e-9)
    position = position_of(math.sin((1 - share) * angle) * start + math.sin(share * angle) * end)
    spread_km = math.hypot(
        max((1 - share) * before.error_km + share * after.error_km, TRACK_ERROR_KM),
        pace * fitted.walked_km((since * until / gap + slack_s) / HOUR_S),
        DETOUR * km * 2 * math.sqrt(along * (1 - along)),
        km * slack_s / gap if before.is_track and after.is_track else 0,
    )
    return Pin(position, spread_km, (before, after), time)


class Pace:
    """How far this trip's photos lie from where their neighbours put them, against the usual trip's.

    Each fix is estimated from the two around it, so a drive widens the radius and a museum narrows it.
    """

    def __init__(self, anchors: Anchors, fitted: Fitted) -> None:
        fixes = [anchors[int(index)] for index in np.flatnonzero(anchors.rows[:, 4] >= 0)]
        misses = []
        for before, fix, after in zip(fixes, fixes[1:], fixes[2:], strict=False):
            gap = after.time - before.time
            if 0 < gap <= LONG_GAP_HOURS * HOUR_S and are_joined(before, after):
                pin = pin_between(before, after, fix.time, (fix.time - before.time) / gap, fitted)
                misses.append((fix.time, distance_km(pin.position, fix.position) / pin.spread_km))
        self._times, ratios = np.array(misses).reshape(-1, 2).T.copy()
        self._logs = np.log(ratios.clip(1 / MAX_PACE, MAX_PACE))

    def at(self, time: float) -> float:
        middle = int(np.searchsorted(self._times, time))
        logs = np.sort(self._logs[max(middle - PACE_FIXES, 0) : middle + PACE_FIXES])
        if not (count := len(logs)):
            return 1.0
        return math.exp(logs[min(int(HELD_SHARE * count), count - 1)] * count / (count + USUAL_FIXES))
