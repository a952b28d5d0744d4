"""Pooling the photos between two anchors: a hidden Markov chain over the cells, read forwards and backwards.

Its states are the cells, and two more: still at the anchor before, and already at the anchor after. Between two photos
the traveller stays, or moves on as far as the time allows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.geodesy import unit_vectors
from geosdk.locate.trip.anchors import Anchor, are_joined, hem_in
from geosdk.locate.trip.captures import Capture
from geosdk.locate.trip.cells import Cells, Masses
from geosdk.locate.trip.motion import HOUR_S, LONG_GAP_HOURS, Fitted
from geosdk.locate.trip.sighting import Sighting

BEFORE, AFTER = -2, -1
# An anchor's town has this share of the moves into its region.
ANCHOR_SHARE = 0.2
# The chance, between any two photos, of a jump that no journey explains: a clock was set, or is another's.
JUMP = 3e-4
# The chance that one photo is not of the trip: it was forwarded, or its time is wrong.
STRAY = 0.005
# The same, of a photo that two fixes hem in.
OWN_STRAY = 0.0005
# No neighbour rules a place out: it may be a poster, or only look like somewhere else.
MIN_LIFT = 0.05
# So many photos are read at once, with so many more on either side, so that memory does not grow with the trip.
BLOCK = 256
MARGIN = 64
KEPT_CELLS = 32
KEPT_REGIONS = 32


@dataclass(frozen=True, slots=True)
class Pooled:
    """A photo's belief, given its neighbours. ``indices`` are into the cells with their regions: the likeliest cells,
    and the regions that hold most of the rest. ``before`` and ``after`` are the chances of being with each anchor.

    ``told`` is how far its neighbours moved the prior, from 0 to 1. ``agreement`` is how much likelier its own pixels
    are where they put it than anywhere.
    """

    indices: NDArray[np.int32]
    masses: Masses
    before: float
    after: float
    agreement: float
    told: float


class Chain:
    """If the two anchors are joined they are one state, the one ``before``."""

    def __init__(self, cells: Cells, fitted: Fitted, before: Anchor | None, after: Anchor | None) -> None:
        self._cells, self._fitted, self._before, self._after = cells, fitted, before, after
        self.is_joined = bool(before and after and are_joined(before, after))
        self._end = BEFORE if self.is_joined else AFTER
        points = [unit_vectors(*anchor.position) if anchor else np.zeros(3) for anchor in (before, after)]
        self._regions = cells.region_of(np.array(points))
        self._around = np.stack([cells.around(point) for point in points])
        if self.is_joined:
            self._around[BEFORE] = self._around.mean(axis=0)
        self._entry = np.zeros(2, np.float32)
        self._entry[self._end] = ANCHOR_SHARE if after else 0
        self._prior = self._spread(cells.region_prior)

    def pool(
        self, captures: Sequence[Capture], times: Sequence[float], sightings: Sequence[Sighting]
    ) -> Iterator[Pooled]:
        for start in range(0, len(captures), BLOCK):
            first, stop = max(start - MARGIN, 0), start + BLOCK + MARGIN
            pooled = self._pool(captures[first:stop], times[first:stop], sightings)
            yield from pooled[start - first : start - first + BLOCK]

    def _pool(self, captures: Sequence[Capture], times: Sequence[float], sightings: Sequence[Sighting]) -> list[Pooled]:
        lifts = [self._lift(sightings[capture.number].belief) for capture in captures]
        voices = [
            (lift + MIN_LIFT) ** np.float32(capture.weight) for lift, capture in zip(lifts, captures, strict=True)
        ]
        state, time = (self._at(BEFORE), self._before.time) if self._before else (self._prior, times[0])
        forwards = []
        for voice, next_time in zip(voices, times, strict=True):
            forwards.append(self._forwards(state, (next_time - time) / HOUR_S))
            state, time = _scaled(forwards[-1] * voice), next_time
        state, time = (self._at(self._end), self._after.time) if self._after else (np.ones_like(state), times[-1])
        pooled, around = [], (self._before, self._after) if self.is_joined else ()
        for index in reversed(range(len(captures))):
            state = self._backwards(state, (time - times[index]) / HOUR_S)
            stray = OWN_STRAY if hem_in(around, sightings[captures[index].number].camera, sightings) else STRAY
            pooled.append(self._read(_scaled(forwards.pop() * state), lifts.pop(), captures[index], stray))
            state, time = _scaled(state * voices.pop()), times[index]
        return pooled[::-1]

    def _lift(self, belief: bytes) -> Masses:
        if not belief:
            return np.ones_like(self._prior)
        lift = self._cells.lift(belief)
        return np.concatenate([lift, self._around @ lift])

    def _at(self, anchor: int) -> Masses:
        state = np.zeros_like(self._prior)
        state[anchor] = 1
        return state

    def _spread(self, by_region: Masses) -> Masses:
        cells = self._cells
        return np.concatenate([cells.by_cell(by_region) * cells.share, by_region[self._regions] * self._entry])

    def _chances(self, hours: float) -> tuple[float, float, float]:
        """Of staying, of a journey, and of a jump."""
        if hours > LONG_GAP_HOURS:
            return 0, 0, 1
        moved = self._fitted.moved(hours)
        return 1 - moved - JUMP, moved, JUMP

    def _forwards(self, state: Masses, hours: float) -> Masses:
        (stay, move, jump), cells = self._chances(hours), self._cells
        origins = cells.by_region(state[:BEFORE])
        np.add.at(origins, self._regions, state[BEFORE:])
        journeys = cells.journeys(hours)
        arrivals = origins if journeys is None else origins @ journeys
        return stay * state + self._spread(move * arrivals + jump * cells.region_prior)

    def _backwards(self, state: Masses, hours: float) -> Masses:
        (stay, move, jump), cells = self._chances(hours), self._cells
        arrivals = cells.by_region(state[:BEFORE] * cells.share)
        np.add.at(arrivals, self._regions, state[BEFORE:] * self._entry)
        journeys = cells.journeys(hours)
        origins = move * (arrivals if journeys is None else journeys @ arrivals) + jump * (
            cells.region_prior @ arrivals
        )
        return np.asarray(stay * state + np.concatenate([cells.by_cell(origins), origins[self._regions]]))

    def _read(self, expected: Masses, lift: Masses, capture: Capture, stray: float) -> Pooled:
        """``expected`` is what the other photos say, and ``lift`` what this one does."""
        cells = self._cells
        agreement = float(expected @ lift)
        stray /= stray + (1 - stray) * agreement
        belief = (1 - stray) * _scaled(expected * lift ** np.float32(capture.own_weight))
        belief[:BEFORE] += stray * lift[:BEFORE] * cells.prior
        top = np.argpartition(-belief[:BEFORE], KEPT_CELLS)[:KEPT_CELLS]
        masses, belief[top] = belief[top], 0
        rest = cells.by_region(belief[:BEFORE])
        regions = np.argpartition(-rest, KEPT_REGIONS)[:KEPT_REGIONS]
        indices = np.concatenate([top, len(cells.prior) + regions]).astype(np.int32)
        told = 1 - float(np.minimum(expected[:BEFORE], cells.prior).sum())
        before, after = belief[BEFORE:].tolist()
        return Pooled(indices, np.concatenate([masses, rest[regions]]), before, after, agreement, told)


def _scaled(masses: Masses) -> Masses:
    return np.asarray(masses / masses.sum())
