"""Reading a belief: its best place, the raw support for each level of it, and a few distinct candidates."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geosdk.locate.belief import NO_STATE, PINNED, Belief
from geosdk.locate.calibration import Logistic, logit
from geosdk.locate.scene.scoring import SceneScores

# The usual meaning of "the right city" in photo location.
CITY_KM = 25.0
MAX_CANDIDATES = 8
MAX_IN_BEST_COUNTRY = 3
# Two candidates in one country lie at least this far apart.
APART_KM = 100.0
MIN_PROBABILITY = 0.01
# A runner-up country's place is sought among fewer, as there are up to seven such searches.
CONTENDERS_ABROAD = 12


@dataclass(frozen=True)
class Level:
    """Leads are calibrated already: ``pinned`` is theirs for this level. The ``features`` speak for the ``rest``."""

    features: list[float]
    pinned: float
    rest: float

    def probability(self, calibration: Logistic) -> float:
        return self.pinned + self.rest * calibration(self.features)


@dataclass(frozen=True)
class Estimate:
    """``index`` is into the belief's places."""

    index: int
    country: Level
    state: Level
    city: Level


def estimate(belief: Belief, scene_scores: SceneScores) -> Estimate:
    """The likeliest country, and in it the place of greatest expected score."""
    places, mass = belief.places, belief.probabilities
    in_country = places.countries == next(iter(belief.by_country()))
    index = belief.best_place(in_country)
    is_pin = places.prototypes <= PINNED
    in_city = in_country & (belief.km_from(index) <= CITY_KM)
    in_state = ((places.states == places.states[index]) & (places.states != NO_STATE)) | (in_city & is_pin)
    rest = float(mass[~is_pin].sum())

    def level(inside: NDArray[np.bool_]) -> Level:
        support = logit(float(mass[inside & ~is_pin].sum()) / max(rest, 1e-12))
        return Level([support, math.sqrt(scene_scores.road)], float(mass[inside & is_pin].sum()), rest)

    return Estimate(index, level(in_country), level(in_state), level(in_city))


def shortlist(belief: Belief, best: int, confidence: float) -> list[tuple[int, float]]:
    """Places by index, with probabilities that add up, within a country, to that country's.

    ``best`` comes first. Its country has ``confidence``, and the others share the rest as the belief does.
    """
    countries = belief.places.countries
    mass = belief.by_country()
    rest = max(1 - mass.pop(str(countries[best])), 1e-9)
    scaled = {code: min(share * (1 - confidence) / rest, confidence) for code, share in mass.items()}
    codes = [code for code in scaled if scaled[code] >= MIN_PROBABILITY][: MAX_CANDIDATES - 1]
    abroad = [(belief.best_place(countries == code, CONTENDERS_ABROAD), scaled[code]) for code in codes]
    seats = _seats(belief, best, min(MAX_IN_BEST_COUNTRY, MAX_CANDIDATES - len(abroad)))
    while True:
        first, *others = _divided(belief, seats, confidence)
        is_best_first = all(share <= first[1] for _, share in others + abroad)
        if is_best_first and all(share >= MIN_PROBABILITY for _, share in others):
            return [first, *sorted(others + abroad, key=lambda candidate: -candidate[1])]
        seats.pop()


def _seats(belief: Belief, best: int, count: int) -> list[int]:
    """``best``, then the likeliest places of its country that are apart from those before."""
    seats, free = [best], belief.places.countries == belief.places.countries[best]
    while len(seats) < count:
        free &= belief.places.km_from(belief.places.points[seats[-1]]) > APART_KM
        if not free.any():
            break
        seats.append(int(np.flatnonzero(free)[np.argmax(belief.probabilities[free])]))
    return seats


def _divided(belief: Belief, seats: list[int], total: float) -> list[tuple[int, float]]:
    """Each place of the seats' country gives its share to the seat nearest to it."""
    places = belief.places
    domestic = places.countries == places.countries[seats[0]]
    nearest = places.km_from(places.points[seats]).argmin(axis=0)
    shares = np.bincount(nearest[domestic], belief.probabilities[domestic], len(seats))
    return [(seat, total * float(share / shares.sum())) for seat, share in zip(seats, shares, strict=True)]
