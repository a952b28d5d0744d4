"""The locator's places, gathered into cells of about a town and regions of about a day's drive."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.geodesy import EARTH_RADIUS_KM
from geosdk.locate.belief import NO_STATE, Belief, Places

Masses = NDArray[np.float32]

CELL_KM = 20.0
REGION_KM = 300.0
# However small a cell's first place is, the cell stands for the town around it.
MIN_SPREAD_KM = 6.0
# What a photo says of a point is what it says of the places within about this distance.
BLUR_KM = 30.0
# A belief is kept as one byte a cell: its logarithm, in steps of this size.
LOG_STEP = 0.1
# In less time than this, nobody leaves a region.
MIN_JOURNEY_HOURS = 0.5
# A usual journey by land covers this much in an hour of the gap between two photos, and seldom over a day's drive.
LAND_KMH = 40.0
LAND_KM = (100.0, 400.0)
FLIGHT_KMH = 900.0
MIN_FLIGHT_HOURS = 2.0
FLIGHT_SHARE = 0.3
# Of two regions equally far away, the one abroad is this much less likely to be the next.
ABROAD = 0.2


class Cells:
    """``places`` are sorted by ``region``. ``share`` is each cell's part of its region's prior."""

    def __init__(self, prior: Belief) -> None:
        every = prior.places
        # A state's middle stands for the whole state, so it joins no town.
        kinds = np.char.add(every.countries, np.where(every.spread_km > CELL_KM, "+", ""))
        firsts, of_place = np.unique(_gather(every, prior.probabilities, kinds, CELL_KM), return_inverse=True)
        cells, masses = every.take(firsts), np.bincount(of_place, prior.probabilities).astype(float)
        centres, region = np.unique(_gather(cells, masses, cells.countries, REGION_KM), return_inverse=True)
        order = np.argsort(region, kind="stable")
        self.places = replace(cells.take(order), spread_km=np.maximum(cells.spread_km[order], MIN_SPREAD_KM))
        self.region, self.prior = region[order], masses[order].astype(np.float32)
        self.regions = replace(
            cells.take(centres), spread_km=np.full(len(centres), REGION_KM), states=np.full(len(centres), NO_STATE)
        )
        self.with_regions = self.places.joined(self.regions)
        self._of_place, self._sizes = np.argsort(order)[of_place], np.bincount(region)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self.region_prior = self.by_region(self.prior)
        self.share = self.prior / self.by_cell(self.region_prior)
        self._points = self.places.points.astype(np.float32)
        self._blur = np.square(np.hypot(self.places.spread_km, BLUR_KM) / EARTH_RADIUS_KM).astype(np.float32)
        self._journeys = cache(self._journeys_within)

    def pack(self, belief: Belief) -> bytes:
        """A sign's or a reference photo's own spot, which follows the locator's places, goes to the nearest cell."""
        spots = belief.places.points[len(self._of_place) :]
        cells = np.concatenate([self._of_place, (spots @ self.places.points.T).argmax(axis=1)])
        masses = np.maximum(np.bincount(cells, belief.probabilities), 1e-30)
        return bytes(np.round(-np.log(masses) / LOG_STEP).clip(0, 255).astype(np.uint8))

    def lift(self, packed: bytes) -> Masses:
        """How much likelier a packed belief makes each cell than the prior does."""
        masses = np.exp(np.frombuffer(packed, np.uint8) * np.float32(-LOG_STEP))
        return np.asarray(masses / (masses.sum() * self.prior))

    def by_region(self, by_cell: Masses) -> Masses:
        return np.add.reduceat(by_cell, self._starts)

    def by_cell(self, by_region: Masses) -> Masses:
        return np.repeat(by_region, self._sizes)

    def around(self, point: NDArray[np.float64]) -> Masses:
        """The cells that speak for a point, as weights that add up to one."""
        chords2 = np.maximum(2 - 2 * (self._points @ point.astype(np.float32)), 0)
        weights = self.prior * self._blur / np.square(self._blur + chords2)
        return np.asarray(weights / weights.sum())

    def region_of(self, points: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.asarray((points @ self.regions.points.T).argmax(axis=-1))

    def journeys(self, hours: float) -> Masses | None:
        """For someone who moves on in this time, a row for each region: where to. ``None`` means to stay in it."""
        return None if hours < MIN_JOURNEY_HOURS else self._journeys(2.0 ** min(round(math.log2(hours)), 4))

    def _journeys_within(self, hours: float) -> Masses:
        points = self.regions.points.astype(np.float32)
        km = np.arccos((points @ points.T).clip(-1, 1)) * np.float32(EARTH_RADIUS_KM)
        country = self.regions.by_country[1]
        pull = self.region_prior * np.where(country[:, None] == country, np.float32(1), np.float32(ABROAD))
        by_land = pull / np.square(1 + np.square(km / min(LAND_KM[0] + LAND_KMH * hours, LAND_KM[1])))
        by_land /= by_land.sum(axis=1, keepdims=True)
        if hours < MIN_FLIGHT_HOURS:
            return np.asarray(by_land)
        by_air = pull * (km <= FLIGHT_KMH * hours) / (1 + km / FLIGHT_KMH)
        return np.asarray((1 - FLIGHT_SHARE) * by_land + FLIGHT_SHARE * by_air / by_air.sum(axis=1, keepdims=True))


def _gather(places: Places, masses: NDArray[np.floating], kinds: NDArray[np.str_], km: float) -> NDArray[np.intp]:
    """For each place, the weightiest of its kind that took it in. Each takes those within ``km`` that are free."""
    first = np.empty(len(masses), np.intp)
    order, kind_of = np.argsort(-masses, kind="stable"), np.unique(kinds, return_inverse=True)[1]
    for kind in range(kind_of.max() + 1):
        members = order[kind_of[order] == kind]
        near = places.points[members] @ places.points[members].T >= math.cos(km / EARTH_RADIUS_KM)
        free = np.ones(len(members), bool)
        for number, member in enumerate(members):
            if free[number]:
                taken = near[number] & free
                first[members[taken]] = member
                free ^= taken
    return first
