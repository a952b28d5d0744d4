"""Fitting the weights of signs, snippets and reference photos, on scenes that were held out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.locate.belief import Belief
from geosdk.locate.estimate import CITY_KM
from geosdk.locate.evidence import hint_likelihoods, log_lift
from geosdk.locate.fusion import FUSION_FILE, Fusion, snippet_supports
from geosdk.locate.observation import Observation
from geosdk.locate.scene.photo_index import COPY_FROM, MIN_LIKENESS, NEIGHBOURS, neighbour_features
from geosdk.locate.scene.scoring import SceneModel, SceneScores
from geosdk.locate.signs.countries import HINT_KINDS
from geosdk.setup.encoders import BASE
from geosdk_exporters.locator.calibrate import AT_LANDMARK_KM, fit_logistic
from geosdk_exporters.locator.fit_scene import STRAY
from geosdk_exporters.locator.samples import Samples

RELIABILITIES = np.linspace(0.02, 0.96, 48)
KNOWLEDGE_WEIGHTS = np.linspace(0, 12, 25)
# As if every kind of hint had been true twice and false once. Few photos show a phone number.
TRUE_BEFORE, FALSE_BEFORE = 2, 1
# An embedding is of length 1, so its weights must be let grow larger than those of other features.
LETTERED_RIDGE = 0.02
COPY_LIKENESSES = (0.75, 0.8, 0.85)
MIN_PAIRS = 10


@dataclass(frozen=True)
class TrainingExample:
    """One thing that a photo teaches about one weight.

    For a logistic model, ``values`` are its features; else they are the log-likelihood at each setting on its grid.
    """

    topic: str
    fold: int
    values: Sequence[float] | NDArray[np.floating]
    outcome: bool = False


def sign_lessons(seen: Observation, scene_scores: SceneScores, truth: Position, fold: int) -> Iterator[TrainingExample]:
    for toponym in seen.toponyms:
        reach_km = CITY_KM + 1.5 * (toponym.away_km or 0)
        is_there = any(it.position and distance_km(it.position, truth) <= reach_km for it in toponym.things)
        yield TrainingExample("name", fold, toponym.shares(scene_scores.belief, scene_scores.prior)[1], is_there)


def hint_lessons(seen: Observation, scene_scores: SceneScores, country: str, fold: int) -> Iterator[TrainingExample]:
    belief, prior = scene_scores.belief, scene_scores.prior
    for hint in seen.hints:
        grid = [hint_likelihoods(hint, reliability, prior) for reliability in RELIABILITIES]
        yield TrainingExample(hint.kind, fold, _log_chance(belief, np.array(grid), country))
    if supports := [likelihoods for _, likelihoods in snippet_supports(seen.retrieved, 1.0, scene_scores)]:
        yield TrainingExample(
            "knowledge", fold, _log_chance(belief, np.outer(KNOWLEDGE_WEIGHTS, sum(supports)), country)
        )


def neighbour_lessons(
    index: int, scene_scores: SceneScores, samples: Samples, scene: SceneModel
) -> Iterator[TrainingExample]:
    """With all the other fitting photos as the user's index."""
    probe, fold = scene.probe(samples.vectors[index]), int(samples.folds[index])
    cosines, truth = samples.vectors @ probe.vector, samples.position(index)
    for other in np.argsort(-cosines)[: NEIGHBOURS + 1].tolist():
        if other != index and (likeness := probe.likeness(float(cosines[other]))) >= MIN_LIKENESS:
            there = samples.position(other)
            features = neighbour_features(
                likeness, log_lift(there, scene_scores.belief, scene_scores.prior), scene_scores.road
            )
            yield TrainingExample("near", fold, features, distance_km(there, truth) <= CITY_KM)
            yield TrainingExample("same", fold, features, distance_km(there, truth) <= AT_LANDMARK_KM)


def fit_fusion(lessons: Sequence[TrainingExample], without_fold: int | None = None) -> Fusion:
    by_topic: dict[str, list[TrainingExample]] = defaultdict(list)
    for lesson in lessons:
        if lesson.fold != without_fold:
            by_topic[lesson.topic].append(lesson)

    def values(topic: str) -> NDArray[np.float64]:
        return np.array([it.values for it in by_topic[topic]], float)

    def best(topic: str, grid: NDArray[np.floating], before: NDArray[np.floating]) -> float:
        return round(float(grid[np.argmax(before + values(topic).sum(axis=0))]), 2)

    before = TRUE_BEFORE * np.log(RELIABILITIES) + FALSE_BEFORE * np.log(1 - RELIABILITIES)
    models = {
        topic: fit_logistic(values(topic), [it.outcome for it in by_topic[topic]], 1.0, **more)
        for topic, more in (("name", {}), ("near", {}), ("same", {}), ("lettered", {"ridge": LETTERED_RIDGE}))
        if by_topic[topic]
    }
    reliabilities = {kind: best(kind, RELIABILITIES, before) for kind in HINT_KINDS}
    knowledge = best("knowledge", KNOWLEDGE_WEIGHTS, np.zeros(len(KNOWLEDGE_WEIGHTS)))
    fitted = {"reliabilities": reliabilities, "knowledge": knowledge, "copy_from": _copy_from(by_topic["near"])}
    # A small set may hold no legible name, or no two photos alike.
    return shipped_fusion().model_copy(update=fitted | models)


def _copy_from(pairs: Sequence[TrainingExample]) -> float:
    """The least likeness from which three in four pairs of photos, roads apart, were taken in one town."""
    for likeness in COPY_LIKENESSES:
        outcomes = [pair.outcome for pair in pairs if pair.values[0] > likeness and pair.values[-1] ** 2 < 0.5]
        if len(outcomes) >= MIN_PAIRS and np.mean(outcomes) >= 0.75:
            return likeness
    return COPY_FROM


def shipped_fusion() -> Fusion:
    return Fusion.model_validate_json((BASE.fitted / "prototypes" / FUSION_FILE).read_bytes())


def _log_chance(belief: Belief, likelihoods: NDArray[np.floating], country: str) -> NDArray[np.float64]:
    """Of the true country, after each row of likelihoods. They are the same all over a country."""
    codes, index = belief.places.by_country
    first = np.unique(index, return_index=True)[1]
    weights = np.bincount(index, belief.probabilities) * np.exp(likelihoods[:, first])
    return np.asarray(np.log(weights @ (np.array(codes) == country) / weights.sum(axis=1) + STRAY))
