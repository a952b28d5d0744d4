"""A trip, from its sightings to a belief about each photo that has a time and no fix."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.geodesy import EARTH_RADIUS_KM, Position, unit_vectors
from geosdk.locate.belief import NO_STATE, PINNED, Belief, Places
from geosdk.locate.trip.anchors import Anchor, Pace, Pin, nearest, pin_beside, pin_between
from geosdk.locate.trip.captures import Capture, captures_of
from geosdk.locate.trip.cells import CELL_KM, MIN_SPREAD_KM, Cells
from geosdk.locate.trip.chain import Chain, Pooled
from geosdk.locate.trip.clocks import APART_S, DAY_S, timeline_of
from geosdk.locate.trip.motion import HOUR_S, LONG_GAP_HOURS, Fitted
from geosdk.locate.trip.sighting import Sighting
from geosdk.locate.trip.track import Track

log = logging.getLogger("geosdk.trip")

# The photo that a result leans on is sought among so many on either side.
NEIGHBOURS = 60
# Of a gap up to this long, each minute is as likely to be spent on the way. Longer ones hold most of the moving.
STEADY_S = 600.0
MIN_PIN_MASS = 0.005
_SAME_CELL = math.cos(CELL_KM / EARTH_RADIUS_KM)


@dataclass(frozen=True, slots=True)
class _Outcome:
    """One photo under one setting of the clocks. It is at ``rank`` among the ``others`` of its chain."""

    pooled: Pooled
    pins: tuple[tuple[Pin, float], ...]
    others: NDArray[np.intp]
    rank: int


@dataclass(frozen=True)
class Outlook:
    """What the trip says of one photo. ``belief`` may add up to less than one: the rest is far away.

    ``pins`` are by index into its places. ``leans_on`` is the photo that says most for the ``best`` one, if that is no
    pin, with the seconds from it to this one. ``votes`` are the highest and the mean confidence that the photos around,
    each by itself, have in that country. ``clock_s`` is what was added to the photo's stated time.
    """

    belief: Belief
    best: int
    agreement: float
    told: float
    clock_s: float
    clock_chance: float
    pins: dict[int, Pin] = field(default_factory=dict)
    leans_on: tuple[Capture, float] | None = None
    votes: tuple[float, float] = (0.0, 0.0)


class Trip:
    """``cells`` are asked for only if some photo needs them. ``country_at`` gives a position's ISO code."""

    def __init__(
        self,
        sightings: Sequence[Sighting],
        tracks: Sequence[Track],
        cells: Callable[[], Cells],
        fitted: Fitted,
        country_at: Callable[[Position], str | None],
    ) -> None:
        self.sightings, self.tracks, self.fitted = sightings, tracks, fitted
        self._cells, self._country_at = cells, lru_cache(4096)(country_at)
        self._captures = captures_of(sightings, cells, fitted.overlap)
        self._index = {capture.number: index for index, capture in enumerate(self._captures)}
        self._timeline = timeline_of(self._captures, tracks, sightings, cells)
        self._pace = Pace(self._timeline.anchors, fitted)
        self._outcomes: list[dict[int, _Outcome]] = []
        self.knows_utc = bool(len(self._timeline.anchors)) or any(capture.has_zone for capture in self._captures)
        self._warn_of_idle_tracks()

    @property
    def steps(self) -> int:
        """How many ``pool`` goes through."""
        return len(self._timeline.times) * sum(not capture.is_fix for capture in self._captures)

    def pool(self) -> Iterator[int]:
        """Read every chain, under each setting of the clocks, and yield how many photos each had."""
        timeline, anchors = self._timeline, self._timeline.anchors
        loose = np.array([index for index, capture in enumerate(self._captures) if not capture.is_fix], np.intp)
        for times, weights in zip(timeline.times, timeline.weights, strict=True) if len(loose) else ():
            outcomes: dict[int, _Outcome] = {}
            self._outcomes.append(outcomes)
            order = loose[np.argsort(times[loose], kind="stable")]
            slots = np.searchsorted(anchors.times, times[order], "right")
            breaks = np.flatnonzero((np.diff(slots) > 0) | (np.diff(times[order]) > LONG_GAP_HOURS * HOUR_S)) + 1
            for members, (slot, *_) in zip(np.split(order, breaks), np.split(slots, breaks), strict=True):
                if weights[members].any():
                    ends = anchors.near(slot - 1, times[members[0]]), anchors.near(slot, times[members[-1]])
                    outcomes.update(
                        zip(members.tolist(), self._read_chain(members, times[members], *ends), strict=True)
                    )
                yield len(members)

    def moment(self, number: int) -> float | None:
        """When a sighting's photo was most likely taken, in seconds, on a clock that all of the trip shares."""
        if (index := self._index.get(number)) is None:
            return None
        return math.remainder(self._timeline.times[0, index], APART_S)

    def outlook(self, number: int) -> Outlook | None:
        """``None`` for a photo with a fix, or with no time."""
        if (index := self._index.get(number)) is None or self._captures[index].is_fix:
            return None
        weights = self._timeline.weights[:, index].tolist()
        tried = [(weight, outcomes[index]) for weight, outcomes in zip(weights, self._outcomes, strict=True) if weight]
        indices, which = np.unique(np.concatenate([one.pooled.indices for _, one in tried]), return_inverse=True)
        masses = np.bincount(which, np.concatenate([weight * one.pooled.masses for weight, one in tried]))
        pins = [
            (pin, code, weight * mass * share)
            for weight, outcome in tried
            for pin, mass in outcome.pins
            if weight * mass >= MIN_PIN_MASS
            for code, share in self._countries(pin)
        ]
        places = (
            self._cells()
            .with_regions.take(indices.astype(np.intp))
            .joined(_places_of([(pin, code) for pin, code, _ in pins]))
        )
        belief = Belief(places, np.concatenate([masses, [mass for _, _, mass in pins]]))
        best = belief.best_place(places.countries == next(iter(belief.by_country())))
        by_place = {place: pin for place, (pin, _, _) in enumerate(pins, len(indices))}
        capture, times = self._captures[index], self._timeline.times[0]
        outlook = Outlook(
            belief, best, sum(weight * one.pooled.agreement for weight, one in tried),
            sum(weight * one.pooled.told for weight, one in tried), times[index] - capture.stated, weights[0], by_place,
        )  # fmt: skip
        return outlook if best in by_place else self._leaning(outlook, int(indices[best]), index, tried[0][1])

    def _read_chain(
        self, members: NDArray[np.intp], times: NDArray[np.float64], before: Anchor | None, after: Anchor | None
    ) -> Iterator[_Outcome]:
        chain, fitted = Chain(self._cells(), self.fitted, before, after), self.fitted
        pace, moments = self._pace.at(times[len(times) // 2]), times.tolist()
        shares = _progress(times, before, after) if before and after else []
        pooling = chain.pool([self._captures[index] for index in members], moments, self.sightings)
        for rank, (pooled, time) in enumerate(zip(pooling, moments, strict=True)):
            slack_s = float(self._timeline.slack_s[members[rank]])
            if before and after and chain.is_joined:
                pins = [(pin_between(before, after, time, shares[rank], fitted, pace, slack_s), pooled.before)]
            else:
                ends = ((before, pooled.before), (after, pooled.after))
                pins = [(pin_beside(end, time, fitted, pace, slack_s), mass) for end, mass in ends if end]
            yield _Outcome(pooled, tuple(pins), members, rank)

    def _countries(self, pin: Pin) -> list[tuple[str, float]]:
        """Between two countries, the border may have been crossed at any moment. At sea there is none."""
        first, last = pin.anchors[0], pin.anchors[-1]
        if (start := self._country_at(first.position)) == (end := self._country_at(last.position)):
            return [(start or "", 1.0)]
        along = (pin.time - first.time) / max(last.time - first.time, 1)
        return [(start or "", 1 - along), (end or "", along)]

    def _leaning(self, outlook: Outlook, cell: int, index: int, outcome: _Outcome) -> Outlook:
        """Find the neighbour that says most for the best cell. A photo that points into it gives its position."""
        times, own, places = self._timeline.times[0], self._captures[index], outlook.belief.places
        country = places.countries[outlook.best]

        around = outcome.others[max(outcome.rank - NEIGHBOURS, 0) : outcome.rank + NEIGHBOURS + 1].tolist()
        showing = {other: capture for other in around if (capture := self._captures[other]).weight}
        stayed = {other: 1 - self.fitted.moved(float(abs(times[other] - times[index])) / HOUR_S) for other in showing}
        votes = {other: stayed[other] * it.confidence * (it.country == country) for other, it in showing.items()}

        def support(other: int) -> float:
            for_town = showing[other].mass * (showing[other].cell == cell)
            return float(votes[other] + stayed[other] * (2 * for_town + 1e-3))

        if neighbours := [other for other in showing if other != index]:
            leaned_on = max(neighbours, key=support)
            mean = sum(votes[other] * stayed[other] ** 2 for other in showing) / sum(x**2 for x in stayed.values())
            leans_on = showing[leaned_on], times[index] - times[leaned_on]
            outlook = replace(outlook, leans_on=leans_on, votes=(max(votes.values()), mean))
        for capture, seconds in ((own, 0.0), *filter(None, [outlook.leans_on])):
            if capture.cell == cell and capture.position and capture.country == country:
                points, spread_km = places.points.copy(), places.spread_km.copy()
                if (point := unit_vectors(*capture.position)) @ points[outlook.best] < _SAME_CELL:
                    continue
                near_km = math.hypot(capture.radius_km, self.fitted.walked_km(abs(seconds) / HOUR_S))
                points[outlook.best] = point
                spread_km[outlook.best] = near_km if capture.radius_km < MIN_SPREAD_KM else spread_km[outlook.best]
                moved = replace(places, points=points, spread_km=spread_km)
                return replace(outlook, belief=replace(outlook.belief, places=moved))
        return outlook

    def _warn_of_idle_tracks(self) -> None:
        stated = np.array([capture.stated for capture in self._captures])
        for track in self.tracks:
            times = track.points[:, 0]
            if not len(stated) or np.abs(stated[nearest(stated, times)] - times).min() > DAY_S:
                log.warning("No photo was taken within a day of the track %s; check the camera's date.", track.name)


def _progress(times: NDArray[np.float64], before: Anchor, after: Anchor) -> list[float]:
    """How far along the way from one anchor to the next each photo is."""
    gaps = np.diff([before.time, *times, after.time]) + 1e-3
    moving = gaps * np.maximum(gaps / STEADY_S, 1)
    return list((np.cumsum(moving) / moving.sum()).tolist())


def _places_of(pins: Sequence[tuple[Pin, str]]) -> Places:
    count = len(pins)
    points = unit_vectors(*np.array([pin.position for pin, _ in pins]).reshape(-1, 2).T)
    spread_km, countries = np.array([pin.spread_km for pin, _ in pins]), np.array([code for _, code in pins], str)
    return Places(points, spread_km, countries, np.full(count, NO_STATE), PINNED - np.arange(count))
