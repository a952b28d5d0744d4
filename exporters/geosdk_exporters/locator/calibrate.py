"""Fitting the calibration, on beliefs about photos that the scene model was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.locate.area import Area, confine
from geosdk.locate.belief import NO_STATE, Belief
from geosdk.locate.calibration import Calibration, Logistic
from geosdk.locate.clues.subjects import match_landmark
from geosdk.locate.estimate import CITY_KM, Estimate, estimate
from geosdk.locate.scene.prototypes import Content, Prototypes
from geosdk.locate.scene.scoring import SceneScores
from geosdk_exporters.locator.embeddings import Vectors
from geosdk_exporters.locator.samples import Samples

GRAPHICS_SET = "generated graphics"
RADIUS_COVERAGE = 0.8
RIDGE = 0.5
NEWTON_STEPS = 25
SETTLED = 1e-4
MIN_UNLED = 0.9
AT_LANDMARK_KM = 1.0
# No set says which landmark a photo shows. It is taken to show one that it resembles, and was taken inside of or
# this near to.
IN_SIGHT_KM = 3.0
# Each photo is tried with no hint, and with a correct `near` of these radii.
HINTS_KM = (None, 100.0, 20.0)
# The weight of all the no-place examples against all the photos with a position. Those include some pets
# and objects too, so a smaller share would let such photos through.
NO_PLACE_SHARE = 0.5


@dataclass(frozen=True)
class Trial:
    """A held-out photo: what was believed, and what was true. With only a country, ``error_km`` is NaN."""

    estimate: Estimate
    error_km: float
    country_right: bool
    state_right: bool
    share_to_truth: float
    no_place_features: list[float]


@dataclass(frozen=True)
class LandmarkTrial:
    """The likeliest landmark of a held-out photo."""

    features: list[float]
    error_km: float
    is_there: bool
    is_shown: bool


def run_trial(belief: Belief, scene_scores: SceneScores, view: Content, samples: Samples, index: int) -> Trial:
    places, state = belief.places, samples.states[index]
    best, km = estimate(belief, scene_scores), places.km_from(samples.points[index])
    return Trial(
        best,
        float(km[best.index]),
        bool(places.countries[best.index] == samples.countries[index]),
        bool(state != NO_STATE and places.states[best.index] == state),
        _share_within(belief, best.index, km[best.index]),
        view.no_place_features(),
    )


def try_landmarks(
    scene_scores: SceneScores, view: Content, truth: Position, knowledge: KnowledgeBase
) -> dict[float | None, LandmarkTrial]:
    """By the radius of the hint, if that leaves any landmark."""
    trials = {}
    for radius_km in HINTS_KM:
        belief = confine(scene_scores.belief, Area(truth, radius_km), knowledge) if radius_km else scene_scores.belief
        if match := match_landmark(view, scene_scores, belief):
            km = distance_km(belief.places.position(match.index), truth)
            is_there = bool(km <= max(IN_SIGHT_KM, belief.places.spread_km[match.index]))
            trials[radius_km] = LandmarkTrial(match.features, km, is_there, is_there and match.resembles)
    return trials


def calibrate(
    trials: Sequence[Trial],
    weights: NDArray[np.float64],
    studied: NDArray[np.bool_],
    landmarks: Sequence[tuple[LandmarkTrial, float]],
    placeless: dict[str, Vectors],
    prototypes: Prototypes,
) -> Calibration:
    """``weights`` and ``studied`` are by trial, and each of the ``landmarks`` has its weight."""
    placed = ~np.isnan([trial.error_km for trial in trials])
    shares = np.array([trial.share_to_truth for trial in trials])
    order = np.argsort(shares)
    covered = np.searchsorted(np.cumsum((weights * placed)[order]), RADIUS_COVERAGE * weights[placed].sum())
    graphics = placeless[GRAPHICS_SET]
    things = np.concatenate([vectors for name, vectors in placeless.items() if name != GRAPHICS_SET])

    def against_places(vectors: Vectors, features_read: slice) -> Logistic:
        features = [trial.no_place_features for trial in trials]
        features += [Content(vector, prototypes).no_place_features() for vector in vectors]
        return fit_logistic(
            np.array(features)[:, features_read],
            [False] * len(trials) + [True] * len(vectors),
            [*(weights * studied), *[NO_PLACE_SHARE * weights[studied].sum() / len(vectors)] * len(vectors)],
        )

    # A lead has its own probability, and would be credited to the scene here.
    unled = weights * [trial.estimate.country.rest >= MIN_UNLED for trial in trials]
    levels = [(t.estimate.country.features, t.estimate.state.features, t.estimate.city.features) for t in trials]
    countries, states, cities = zip(*levels, strict=True)
    return Calibration(
        country=fit_logistic(countries, [trial.country_right for trial in trials], unled),
        state=fit_logistic(states, [trial.state_right for trial in trials], unled * placed),
        city=fit_logistic(cities, [trial.error_km <= CITY_KM for trial in trials], unled * placed),
        shown=fit_logistic(*zip(*((it.features, it.is_shown, weight) for it, weight in landmarks), strict=True)),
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
