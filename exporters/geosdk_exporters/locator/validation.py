"""The cross-validated figures of a training run."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from geosdk.evaluate.locate import DISTANCES_KM
from geosdk.locate.calibration import MIN_SHOWN, Calibration
from geosdk.locate.effort import ABLATION
from geosdk.locate.pipeline import MIN_LOCATED_CONFIDENCE, MIN_NAME_CHANCE_FOR_OCR, NO_PLACE_FROM
from geosdk.locate.scene.prototypes import Content, Prototypes
from geosdk_exporters.locator.calibrate import HINTS_KM, IN_SIGHT_KM, Trial
from geosdk_exporters.locator.embeddings import Vectors
from geosdk_exporters.locator.held_out import HeldOut
from geosdk_exporters.locator.samples import FOLDS, Samples

Figures = dict[str, dict[str, float]]
Outcome = tuple[str, dict[str, float]]


def photo_outcomes(held: Sequence[HeldOut], samples: Samples, calibrations: Sequence[Calibration]) -> Iterator[Outcome]:
    """Each set at the default effort, then after each stage, then by continent."""
    for index, photo in enumerate(held):
        calibration, name = calibrations[samples.folds[index]], str(samples.sets[index])
        no_place = calibration.no_place(photo.trials["scene"].no_place_features) >= NO_PLACE_FROM
        is_placed = not math.isnan(photo.trials["scene"].error_km)
        stage = "scene" if no_place or not samples.studied[index] else _last_stage(photo, calibration)
        trial = photo.trials[stage]
        confidence = trial.estimate.country.probability(calibration.country)
        is_located = confidence >= MIN_LOCATED_CONFIDENCE and not no_place
        outcome = _accuracy(trial) | {"mean confidence": confidence, "no_place": no_place, "located": is_located}
        outcome |= {"signs read": stage != "scene", "clues sought": stage == "+knowledge"}
        if is_located:
            outcome["country when located"] = trial.country_right
            if is_placed and trial.estimate.city.probability(calibration.city) >= MIN_LOCATED_CONFIDENCE:
                outcome["within 25 km when a city is named"] = trial.error_km <= 25
        if is_placed and not no_place:
            outcome["radius holds"] = trial.share_to_truth <= calibration.radius_share
        yield name, outcome
        stages = {stage: photo.trials[stage].country_right for stage in ABLATION if stage in photo.trials}
        for its_set in (name, "all sets") if samples.studied[index] else ():
            yield f"{its_set}, country by stage", stages | {"auto": trial.country_right}
        before = {f"{key}, prototypes alone": value for key, value in _accuracy(photo.trials["prototypes"]).items()}
        wide = {key: value for key, value in (before | _accuracy(trial)).items() if "country" in key or "750" in key}
        yield f"{name}, {samples.continents[index]}", wide


def landmark_outcomes(
    held: Sequence[HeldOut], samples: Samples, calibrations: Sequence[Calibration]
) -> Iterator[Outcome]:
    for index in np.flatnonzero(samples.studied).tolist():
        for radius_km in HINTS_KM:
            trial, outcome = held[index].landmarks.get(radius_km), {"named": 0.0}
            if trial and calibrations[samples.folds[index]].shown(trial.features) >= MIN_SHOWN:
                outcome = {
                    "named": 1,
                    "over 3 km off": trial.error_km > IN_SIGHT_KM,
                    "outside": not trial.is_there,
                }
            hint = f"within {radius_km:g} km" if radius_km else "anywhere"
            yield f"{samples.sets[index]}, landmarks {hint}", outcome


def placeless_outcomes(
    placeless: dict[str, Vectors], prototypes: Prototypes, calibrations: Sequence[Calibration]
) -> Iterator[Outcome]:
    for name, vectors in placeless.items():
        for index, vector in enumerate(vectors):
            probability = calibrations[index % FOLDS].no_place(Content(vector, prototypes).no_place_features())
            yield name, {"no_place": probability >= NO_PLACE_FROM}


def summarise(outcomes: Sequence[Outcome]) -> Figures:
    """By heading: n, then percentages."""
    rows: dict[str, list[dict[str, float]]] = defaultdict(list)
    for name, outcome in outcomes:
        rows[name].append(outcome)
    return {name: _summary(its) for name, its in sorted(rows.items())}


def _last_stage(photo: HeldOut, calibration: Calibration) -> str:
    """Where ``Cascade.run`` stops under ``auto``."""
    sure = {
        name: it.estimate.country.probability(calibration.country) >= MIN_LOCATED_CONFIDENCE
        for name, it in photo.trials.items()
    }
    if sure["scene"] and photo.lettered < MIN_NAME_CHANCE_FOR_OCR:
        return "scene"
    return "+signs" if sure["+signs"] else "+knowledge"


def _accuracy(trial: Trial) -> dict[str, float]:
    within = {f"within {km} km": trial.error_km <= km for km in DISTANCES_KM if not math.isnan(trial.error_km)}
    return {**within, "country": trial.country_right}


def _summary(rows: list[dict[str, float]]) -> dict[str, float]:
    keys = dict.fromkeys(key for row in rows for key in row)
    means = {key: np.mean([row[key] for row in rows if key in row]) for key in keys}
    return {"n": len(rows)} | {key: round(100 * float(mean), 1) for key, mean in means.items()}
