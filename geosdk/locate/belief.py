"""A distribution over the globe. Every kind of evidence reweights one, and the result is read from it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.geodesy import EARTH_RADIUS_KM, Position, position_of

# The distances at which a guess is commonly scored: a town, a region, a country, a continent.
SCALES_KM = (25.0, 200.0, 750.0, 2500.0)
# The best point is sought among this many of the likeliest places, against this many.
CONTENDERS = 60
TOP_K_PLACES = 1500
NO_PROTOTYPE = -1
NO_STATE = -1
# In place of a prototype: this, less its number, marks the place of a lead from a sign or a reference photo.
PINNED = -2


@dataclass(frozen=True)
class Places:
    """Where a photo may be put: unit vectors, each standing for the land within ``spread_km`` of it."""

    points: NDArray[np.float64]
    spread_km: NDArray[np.float64]
    countries: NDArray[np.str_]
    states: NDArray[np.int64]
    prototypes: NDArray[np.int64]

    @cached_property
    def by_country(self) -> tuple[list[str], NDArray[np.intp]]:
        """The distinct ISO codes, and each place's index among them."""
        codes, index = np.unique(self.countries, return_inverse=True)
        return codes.tolist(), index

    def position(self, index: int) -> Position:
        return position_of(self.points[index])

    def km_from(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Great-circle distances from a unit vector, or from each of several, to every place."""
        return np.asarray(EARTH_RADIUS_KM * np.arccos(np.clip(points @ self.points.T, -1, 1)))

    def take(self, indices: NDArray[np.intp]) -> Self:
        return type(self)(*(getattr(self, field.name)[indices] for field in fields(self)))

    def joined(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))


@dataclass(frozen=True)
class Belief:
    places: Places
    probabilities: NDArray[np.float64]

    def updated(self, log_likelihoods: NDArray[np.floating]) -> Self:
        """Multiply in one piece of evidence."""
        weights = self.probabilities * np.exp(np.asarray(log_likelihoods, float) - log_likelihoods.max())
        return replace(self, probabilities=weights / weights.sum())

    def mixed(self, other: Self, share: float) -> Self:
        """Give a share to another belief over the same places."""
        return replace(self, probabilities=(1 - share) * self.probabilities + share * other.probabilities)

    def by_country(self) -> dict[str, float]:
        """The mass of each ISO code, the likeliest first."""
        codes, index = self.places.by_country
        mass = np.bincount(index, self.probabilities)
        return {codes[i]: float(mass[i]) for i in np.argsort(-mass, kind="stable")}

    def best_place(self, allowed: NDArray[np.bool_], among: int = CONTENDERS) -> int:
        """The allowed place of greatest expected score, which may lie between several likelier ones."""
        order, witnesses = self._order, self._order[:TOP_K_PLACES]
        contenders = order[allowed[order]][:among]
        # Single precision is several times faster, and from chords it is as good at 1 km as at 1,000.
        half_chord2 = (0.5 - 0.5 * self.places.points[contenders] @ self.places.points[witnesses].T).astype(np.float32)
        km2 = np.square(np.arcsin(np.sqrt(half_chord2.clip(0, 1))) * (2 * EARTH_RADIUS_KM))
        km4 = np.square(km2 + np.square(self.places.spread_km[witnesses], dtype=np.float32))
        score = sum(scale**4 / (km4 + scale**4) for scale in (1.0, *SCALES_KM))  # closeness, at each scale
        return int(contenders[np.argmax(score @ self.probabilities[witnesses].astype(np.float32))])

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        return np.argsort(-self.probabilities, kind="stable")

    def km_from(self, index: int) -> NDArray[np.float64]:
        """How far from one place the photo is, if it was taken at each of the places."""
        return np.hypot(self.places.km_from(self.places.points[index]), self.places.spread_km)

    def radius_km(self, index: int, share: float) -> float:
        """The radius around a place that holds this share of the belief."""
        km = self.km_from(index)
        order = np.argsort(km)
        reached = np.searchsorted(np.cumsum(self.probabilities[order]), share)
        return float(km[order[min(int(reached), len(km) - 1)]])


def closeness(km: NDArray[np.float64], scale_km: float) -> NDArray[np.float64]:
    """A smooth "within ``scale_km``"."""
    return np.asarray(1 / (1 + np.square(np.square(km / scale_km))))
