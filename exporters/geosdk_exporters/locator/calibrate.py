"""Fitting the calibration, on beliefs about photos that the scene model was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geosdk.locate.belief import NO_STATE, Belief
from geosdk.locate.calibration import Calibration, Logistic
from geosdk.locate.estimate import CITY_KM, Estimate, estimate
from geosdk.locate.scene.prototypes import Content, Prototypes
from geosdk.locate.scene.scoring import SceneScores, landmark_features
from geosdk_exporters.locator.embeddings import Vectors
from geosdk_exporters.locator.samples import Samples

GRAPHICS_SET = "generated graphics"
RADIUS_COVERAGE = 0.8
RIDGE = 0.5
NEWTON_STEPS = 25
SETTLED = 1e-4
MIN_UNLED = 0.9
# No set says which landmark a photo shows. It is taken to show one that it was taken at, or the nearest one
# if that is still in sight.
AT_LANDMARK_KM = 1.0
IN_SIGHT_KM = 15.0
# The weight of all the no-place examples against all the photos with a position. Those include some pets
# and objects too, so a smaller share would let such photos through.
NO_PLACE_SHARE = 0.5


@dataclass(frozen=True)
class Trial:
    """A held-out photo: what was believed, and what was true."""

    estimate: Estimate
    error_km: float
    country_right: bool
    state_right: bool
    share_to_truth: float
    landmarks: list[tuple[list[float], bool]]
    no_place_features: list[float]


def run_trial(belief: Belief, scene_scores: SceneScores, view: Content, samples: Samples, index: int) -> Trial:
    places, state = belief.places, samples.states[index]
    best, km = estimate(belief, scene_scores), places.km_from(samples.points[index])
    is_landmark = np.isin(places.prototypes, view.prototypes.rows("landmark"))
    reach_km = max(AT_LANDMARK_KM, min(km[is_landmark].min(), IN_SIGHT_KM))
    shown = places.prototypes[km <= np.maximum(reach_km, 2 * places.spread_km)]
    return Trial(
        best,
        float(km[best.index]),
        bool(places.countries[best.index] == samples.countries[index]),
        bool(state != NO_STATE and places.states[best.index] == state),
        _share_within(belief, best.index, km[best.index]),
        [(features, row in shown) for row, features in landmark_features(view, belief).items()],
        view.no_place_features(),
    )


def calibrate(
    trials: Sequence[Trial], weights: NDArray[np.float64], placeless: dict[str, Vectors], prototypes: Prototypes
) -> Calibration:
    landmarks = [(*pair, weight) for t, weight in zip(trials, weights, strict=True) for pair in t.landmarks]
    shares = np.array([trial.share_to_truth for trial in trials])
    order = np.argsort(shares)
    covered = np.searchsorted(np.cumsum(weights[order]), RADIUS_COVERAGE * weights.sum())
    graphics = placeless[GRAPHICS_SET]
    things = np.concatenate([vectors for name, vectors in placeless.items() if name != GRAPHICS_SET])

    def against_places(vectors: Vectors, features_read: slice) -> Logistic:
        features = [trial.no_place_features for trial in trials]
        features += [Content(vector, prototypes).no_place_features() for vector in vectors]
        return fit_logistic(
            np.array(features)[:, features_read],
            [False] * len(trials) + [True] * len(vectors),
            [*weights, *[NO_PLACE_SHARE * weights.sum() / len(vectors)] * len(vectors)],
        )

    # A lead has its own probability, and would be credited to the scene here.
    unled = weights * [trial.estimate.country.rest >= MIN_UNLED for trial in trials]
    levels = [(t.estimate.country.features, t.estimate.state.features, t.estimate.city.features) for t in trials]
    countries, states, cities = zip(*levels, strict=True)
    return Calibration(
        country=fit_logistic(countries, [trial.country_right for trial in trials], unled),
        state=fit_logistic(states, [trial.state_right for trial in trials], unled),
        city=fit_logistic(cities, [trial.error_km <= CITY_KM for trial in trials], unled),
        landmark=fit_logistic(*zip(*landmarks, strict=True)),
        thing=against_places(things, slice(None)),
        graphic=against_places(graphics, slice(-2)),
        radius_share=round(float(shares[order[covered]]), 4),
    )


def fit_logistic(features: ArrayLike, outcomes: ArrayLike, weights: ArrayLike, *, ridge: float = RIDGE) -> Logistic:
    """Weighted logistic regression, by Newton's method."""
    y, weight = np.asarray(outcomes, float), np.asarray(weights, float)
    x = np.column_stack([np.asarray(features, float), np.ones(len(y))])
    penalty = np.diag([ridge] * (x.shape[1] - 1) + [1e-6])
    theta = np.zeros(x.shape[1])
    for _ in range(NEWTON_STEPS):
        p = (1 + np.tanh(x @ theta / 2)) / 2
        curvature = (x.T * (weight * p * (1 - p))) @ x + penalty
        step = np.linalg.solve(curvature, x.T @ (weight * (p - y)) + penalty @ theta)
        theta -= step
        if np.abs(step).max() < SETTLED:
            break
    *slopes, bias = theta.round(4).tolist()
    return Logistic(weights=tuple(slopes), bias=bias)


def _share_within(belief: Belief, index: int, radius_km: float) -> float:
    return float(belief.probabilities[belief.km_from(index) < radius_km].sum())
