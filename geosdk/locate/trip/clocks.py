"""Putting the clocks of several cameras on one time line.

A clock that has fixes is known. Any other may show local time, the zone that it states, or anything else. Each offset
is weighed by whether the photos then look like the places of the fixes, are taken when the other camera is in use, and
fall in waking hours. The offsets that stay plausible are all tried, which widens the radius.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.geodesy import EARTH_RADIUS_KM, Position, unit_vectors
from geosdk.knowledge.zones import zones_at
from geosdk.locate.estimate import CITY_KM
from geosdk.locate.trip.anchors import Anchors, nearest
from geosdk.locate.trip.captures import ZONE_STEP_S, Capture
from geosdk.locate.trip.cells import Cells
from geosdk.locate.trip.motion import HOUR_S, LONG_GAP_HOURS
from geosdk.locate.trip.sighting import Sighting
from geosdk.locate.trip.track import Track

Seconds = NDArray[np.float64]

DAY_S = 24 * HOUR_S
# Adding a multiple of this parts some photos from all the others, and keeps their own gaps.
APART_S = 1e12
# A clock may have been set after a pause this long, or in so many days of use.
RUN_GAP_S = 3 * DAY_S
LONGEST_RUN_S = 10 * DAY_S
OFFSETS_S = np.arange(-14 * HOUR_S, 14 * HOUR_S + 1, ZONE_STEP_S)
# Most zones are whole hours apart.
OFFSET_SHARES = np.where(OFFSETS_S % HOUR_S, 0.1, 1.0)
# The best offset is tried, and this many that stand for all the others, unless those are less likely than this.
OTHER_OFFSETS = 4
MIN_DOUBT = 0.04
# A clock that is set by hand runs minutes off. One that knows its zone is often set by a phone.
DRIFT_S = 180.0
STATED_DRIFT_S = 15.0
# Half of a camera's outings are within about this time of the other's photos, which by chance a tenth would be.
TOGETHER_S = 1200.0
TOGETHER_SHARE = 0.5
MIN_CHANCE_TOGETHER = 0.1
OUTING_S = 1800
NIGHT_HOURS = (1, 6)
NIGHT_ODDS = 0.3
# A photo this long from a fix is as likely as not to be in another region. Any photo may be.
REGION_HOURS = 8.0
MAX_SAME_REGION = 0.9
# Two cameras are not carried together if their fixes, this close in time, are mostly too far apart for this speed.
COMPARED_S = 3 * HOUR_S
COMPARED_KMH = 300.0
NIGHT_S = 8 * HOUR_S


class Prior(NamedTuple):
    """The chances that a clock is ``as_stated``, shows ``local`` time, is an hour off that, has some ``other``
    offset, or has nothing to do with the other photos."""

    as_stated: float
    local: float
    summer_time: float
    other: float
    unrelated: float


NO_ZONE = Prior(0.0, 0.45, 0.05, 0.43, 0.07)
WITH_ZONE = Prior(0.96, 0.01, 0.005, 0.015, 0.01)
# Photos that name no camera, beside fixes that name none and state their times alike.
LIKELY_SAME = Prior(0.97, 0.0, 0.0, 0.02, 0.01)


@dataclass(frozen=True)
class Timeline:
    """``times`` has a column for each capture, and a row for each way to set the clocks, the likeliest first.

    ``weights`` are each capture's chances of those rows. ``slack_s`` is how far its time may be off even then.
    """

    times: Seconds
    weights: NDArray[np.float64]
    slack_s: Seconds
    anchors: Anchors


@dataclass(frozen=True)
class _Known:
    """The moments whose clock is settled, and the zones that tell local time where there is no anchor."""

    times: Seconds
    zones: Seconds
    anchors: Anchors

    def zones_at(self, times: Seconds) -> Seconds:
        zones = self.zones[nearest(self.times, times)]
        for index in np.flatnonzero(np.isnan(zones)):
            anchor = self.anchors[int(nearest(self.anchors.times, times[index : index + 1])[0])]
            zones[index] = _zone(anchor.position, anchor.time)
        return zones


def timeline_of(
    captures: Sequence[Capture], tracks: Sequence[Track], sightings: Sequence[Sighting], cells: Callable[[], Cells]
) -> Timeline:
    wall, stated = np.array([(capture.wall, capture.stated) for capture in captures]).reshape(-1, 2).T
    by_camera = defaultdict(list)
    for index, capture in enumerate(captures):
        by_camera[capture.camera].append(index)
    is_fix = np.array([capture.is_fix for capture in captures], bool)
    has_zone = np.array([capture.has_zone for capture in captures], bool)
    cameras = sorted(map(np.array, by_camera.values()), key=lambda own: -is_fix[own].sum())
    # One clock needs no setting. Without a zone it keeps its own gaps, whether or not it follows local time.
    is_one_clock = len(cameras) == 1 and not tracks and has_zone.all() == has_zone.any()
    times = (wall if is_one_clock and not has_zone.any() else stated).copy()
    open_runs = [] if is_one_clock else [run for own in cameras for run in _set_by_own_fixes(own, captures, times)]
    is_known = np.ones(len(captures), bool)
    for run, _ in open_runs:
        is_known[run] = False
    _part_travellers([own[is_known[own]] for own in cameras], captures, times, tracks)

    anchors = Anchors.of([(times[index], captures[index]) for index in np.flatnonzero(is_fix).tolist()], tracks)
    settled = np.concatenate([anchors.times, times[is_known & ~is_fix]])
    known = _Known(np.sort(settled), np.full(len(settled), np.nan), anchors)
    rows, weights = np.tile(times, (1 + OTHER_OFFSETS, 1)), np.zeros((1 + OTHER_OFFSETS, len(captures)))
    weights[0], slack_s = 1, np.zeros(len(captures))
    for lane, (run, prior) in enumerate(sorted(open_runs, key=lambda run: (not has_zone[run[0][0]], -len(run[0]))), 1):
        if not len(known.times) or np.abs(known.times[nearest(known.times, times[run])] - times[run]).min() > 2 * DAY_S:
            # With nothing to set it by, it is the clock that the others are set by.
            at = np.searchsorted(known.times, times[run])
            zones = np.insert(known.zones, at, wall[run] - times[run])
            known = _Known(np.insert(known.times, at, times[run]), zones, anchors)
            continue
        own_captures = [captures[index] for index in run]
        tried, chances = _offsets(times[run], wall[run], prior, known)
        chances *= _fit(tried, own_captures, known, sightings, cells)
        tried, chances = np.vstack([tried, times[run] - lane * APART_S]), np.append(chances, prior.unrelated)
        chosen, shares = _representatives(chances / chances.sum())
        rows[:, run], weights[:, run] = tried[chosen], shares[:, None]
        slack_s[run] = STATED_DRIFT_S if prior.as_stated and chosen[0] == 0 else DRIFT_S
    used = weights.any(axis=1)
    return Timeline(rows[used], weights[used], slack_s, anchors)


def _set_by_own_fixes(
    own: NDArray[np.intp], captures: Sequence[Capture], times: Seconds
) -> Iterator[tuple[NDArray[np.intp], Prior]]:
    """Set one camera's ``times`` from the zones of its fixes, and yield the runs of photos that this leaves open."""
    is_fix = np.array([captures[index].is_fix for index in own])
    has_zone = np.array([captures[index].has_zone for index in own])
    wall, fixes = np.array([captures[index].wall for index in own]), np.flatnonzero(is_fix)
    fixes, is_beside_fix, is_alike = fixes[np.argsort(wall[fixes])], np.zeros(len(own), bool), np.ones(len(own), bool)
    if len(fixes):
        beside = fixes[nearest(wall[fixes], wall)]
        is_beside_fix, is_alike = np.abs(wall[beside] - wall) <= RUN_GAP_S, has_zone[beside] == has_zone
        for index in np.flatnonzero(is_beside_fix & ~has_zone):
            fix = captures[own[beside[index]]]
            times[own[index]] = wall[index] - (_zone(fix.position, fix.wall) if fix.zone is None else fix.zone)
    is_open = ~is_fix & ~(is_beside_fix & bool(captures[own[0]].camera))
    is_same = is_beside_fix & is_alike
    for members, prior in ((is_same, LIKELY_SAME), (~is_same & has_zone, WITH_ZONE), (~is_same & ~has_zone, NO_ZONE)):
        for run in _runs(own[is_open & members], times, RUN_GAP_S):
            yield run, prior


def _runs(indices: NDArray[np.intp], times: Seconds, gap_s: float) -> Iterator[NDArray[np.intp]]:
    indices = indices[np.argsort(times[indices], kind="stable")]
    for run in np.split(indices, np.flatnonzero(np.diff(times[indices]) > gap_s) + 1) if len(indices) else ():
        yield from np.split(run, np.flatnonzero(np.diff((times[run] - times[run[0]]) // LONGEST_RUN_S)) + 1)


def _part_travellers(
    cameras: Sequence[NDArray[np.intp]], captures: Sequence[Capture], times: Seconds, tracks: Sequence[Track]
) -> None:
    """A family's library has phones that were in different towns on one day. Such a day is kept apart."""
    fixes: list[tuple[float, Capture]] = []
    for lane, own in enumerate(cameras, 1):
        others = Anchors.of(fixes, tracks) if len(own) else None
        for day in _runs(own, times, NIGHT_S) if others else ():
            fixed = [index for index in day if captures[index].is_fix]
            if others and fixed and _disagree(Anchors.of([(times[index], captures[index]) for index in fixed]), others):
                times[day] += lane * APART_S
        fixes += [(times[index], captures[index]) for index in own if captures[index].is_fix]


def _disagree(own: Anchors, others: Anchors) -> bool:
    beside = others.rows[nearest(others.times, own.times)]
    gaps = np.abs(beside[:, 0] - own.times)
    cosines = (unit_vectors(*own.rows[:, 1:3].T) * unit_vectors(*beside[:, 1:3].T)).sum(axis=1)
    too_far = EARTH_RADIUS_KM * np.arccos(cosines.clip(-1, 1)) > CITY_KM + COMPARED_KMH * gaps / HOUR_S
    return bool(2 * too_far[gaps <= COMPARED_S].sum() > (gaps <= COMPARED_S).sum())


def _offsets(stated: Seconds, wall: Seconds, prior: Prior, known: _Known) -> tuple[Seconds, NDArray[np.float64]]:
    """A row of times for each offset, and its prior chance. Offsets that give the same times are one."""
    local = wall - known.zones_at(wall - known.zones_at(stated))
    tried = np.vstack([stated, local, local - HOUR_S, local + HOUR_S, wall - OFFSETS_S[:, None]])
    shares = prior.other * OFFSET_SHARES / OFFSET_SHARES.sum()
    chances = np.array([prior.as_stated, prior.local, prior.summer_time / 2, prior.summer_time / 2, *shares])
    first: dict[bytes, int] = {}
    same_as = [first.setdefault(np.round(row - wall).tobytes(), number) for number, row in enumerate(tried)]
    return tried, np.bincount(same_as, chances, len(tried)).astype(float)


def _fit(
    tried: Seconds,
    captures: Sequence[Capture],
    known: _Known,
    sightings: Sequence[Sighting],
    cells: Callable[[], Cells],
) -> NDArray[np.float64]:
    """How much likelier the photos are at each row of times than at times unrelated to the known ones."""
    outings = tried[:, np.unique(tried[0] // OUTING_S, return_index=True)[1]]
    together = np.exp(-np.abs(known.times[nearest(known.times, outings)] - outings) / TOGETHER_S)
    by_chance = np.maximum(together.mean(axis=0), MIN_CHANCE_TOGETHER)
    logs = np.log(1 - TOGETHER_SHARE + TOGETHER_SHARE * together / by_chance).sum(axis=1)
    # Days that were spent apart are no sign of a wrong clock, so only the differences between offsets count.
    logs -= min(logs.max(), 0)
    hours = (outings + known.zones_at(outings[1])) % DAY_S / HOUR_S
    at_night = ((hours >= NIGHT_HOURS[0]) & (hours < NIGHT_HOURS[1])).sum(axis=1)
    logs += np.log(NIGHT_ODDS) * np.sqrt(at_night)
    anchors = known.anchors
    for times, capture in zip(tried.T, captures, strict=True) if len(anchors) else ():
        if capture.weight:
            beside = nearest(anchors.times, times)
            gap_hours = np.abs(anchors.times[beside] - times) / HOUR_S
            same = MAX_SAME_REGION / (1 + (gap_hours / REGION_HOURS) ** 2) * (gap_hours <= LONG_GAP_HOURS)
            grid, (distinct, index) = cells(), np.unique(beside, return_inverse=True)
            lift = grid.by_region(grid.lift(sightings[capture.number].belief) * grid.prior) / grid.region_prior
            regions = grid.region_of(unit_vectors(*anchors.rows[distinct, 1:3].T))
            logs += capture.weight * np.log(1 - same + same * lift[regions[index]])
    return np.asarray(np.exp(logs - max(logs.max() - 200, 0)))


def _representatives(chances: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The likeliest, and a few that divide the rest of the chance evenly. One that is not needed has no share."""
    best = int(np.argmax(chances))
    chosen, shares = np.full(1 + OTHER_OFFSETS, best), np.zeros(1 + OTHER_OFFSETS)
    shares[0] = 1
    if (doubt := 1 - chances[best]) >= MIN_DOUBT:
        rest = np.cumsum(np.where(np.arange(len(chances)) == best, 0, chances))
        picks = np.searchsorted(rest, rest[-1] * (np.arange(OTHER_OFFSETS) + 0.5) / OTHER_OFFSETS)
        others, counts = np.unique(picks, return_counts=True)
        chosen[1 : 1 + len(others)] = others
        shares[: 1 + len(others)] = 1 - doubt, *(doubt * counts / OTHER_OFFSETS)
    return chosen, shares


def _zone(position: Position | None, time: float) -> float:
    """Seconds ahead of UTC. A clock that was never set may show any year."""
    hour = int(min(max(time, DAY_S), 1e10) // HOUR_S)
    return _zone_in_hour(Position(round(position.lat, 2), round(position.lon, 2)), hour) if position else 0


@lru_cache(1024)
def _zone_in_hour(position: Position, hour: int) -> float:
    offset = datetime.fromtimestamp(hour * HOUR_S, UTC).astimezone(zones_at(position, None)[0]).utcoffset()
    return offset.total_seconds() if offset else 0
