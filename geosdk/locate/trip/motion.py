"""How people move between photos, and how far a trip's evidence is to be believed. None of it names an encoder."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from geosdk.locate.calibration import Logistic

FITTED_FILE = Path(__file__).with_name("fitted.json")
HOUR_S = 3600.0
# A photo says nothing of one that was taken more than a day later.
LONG_GAP_HOURS = 24.0
# Even a long gap is often only a night in the same town.
MOST_MOVED = 0.7
# Most moves fall in a pause between photos. This is the chance, in an hour, of one that does not.
DRIFT_PER_HOUR = 0.02
# The distance covered within a town grows as this power of the time.
WALK_POWER = 0.6
# The chance of being farther off than a distance falls as this power of it.
TAIL_POWER = 1.5
HELD_SHARE = 0.8


class Scale(BaseModel):
    """``country`` and ``town`` calibrate their masses, and ``share`` of a belief holds the truth 8 times in 10."""

    model_config = ConfigDict(frozen=True)

    country: Logistic
    town: Logistic
    share: float


class Fitted(BaseModel):
    """Written by ``benchmarks/trips.py --fit``.

    Each of n photos that are close in time counts as n to the power of minus ``overlap``, as their errors are alike.
    After ``pause_hours`` without a photo, a move to another town is half as likely as it gets. ``walk_km`` holds 8 in
    10 of those who stay in a town, after an hour. A belief is read by one scale if it is ``bound`` by a fix, and by
    another if it is only ``pooled``.
    """

    model_config = ConfigDict(frozen=True)

    overlap: float
    pause_hours: float
    walk_km: float
    bound: Scale
    pooled: Scale

    def moved(self, hours: float) -> float:
        """The chance of having left a town between two photos."""
        odds = (hours / self.pause_hours) ** 2 + DRIFT_PER_HOUR * hours
        return MOST_MOVED * odds / (1 + odds)

    def walked_km(self, hours: float) -> float:
        return float(self.walk_km * hours**WALK_POWER)


@cache
def shipped() -> Fitted:
    return Fitted.model_validate_json(FITTED_FILE.read_bytes())


def held_within(
    radii_km: NDArray[np.float64], away_km: NDArray[np.float64], spread_km: NDArray[np.float64]
) -> NDArray[np.float64]:
    """A row for each radius: the part of each place that it holds. A place's spread holds 8 in 10 of it."""
    room = (np.maximum(np.square(radii_km)[:, None] - np.square(away_km), 0) / np.square(spread_km)) ** (TAIL_POWER / 2)
    return np.asarray(room / (room + (1 - HELD_SHARE) / HELD_SHARE))
