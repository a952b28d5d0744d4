"""The order of the fits: each is made on what the ones before it say of photos that they did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from geosdk.knowledge.base import KnowledgeBase
from geosdk.locate.calibration import CALIBRATION_FILE, Calibration
from geosdk.locate.clues.snippets import GeoKnowledge
from geosdk.locate.fusion import FUSION_FILE, SceneScorer
from geosdk.locate.models import VisionModels
from geosdk.locate.observation import Observer
from geosdk.locate.pipeline import Pipeline
from geosdk.locate.scene.prototypes import Prototypes
from geosdk.locate.scene.scoring import CLOSER_FILE, GLANCE_FILE
from geosdk_exporters.locator import held_out, scenarios, validation
from geosdk_exporters.locator.calibrate import calibrate
from geosdk_exporters.locator.drawn import Drawn
from geosdk_exporters.locator.embeddings import Vectors
from geosdk_exporters.locator.fit_fusion import fit_fusion
from geosdk_exporters.locator.fit_scene import Settings, fit_scene
from geosdk_exporters.locator.places import Atlas
from geosdk_exporters.locator.samples import FOLDS, NEVER_HELD_OUT, Samples

# The cascade may stop at either, so one calibration serves both.
CALIBRATED_STAGES = ("scene", "+knowledge")


@dataclass(frozen=True)
class Material:
    knowledge: KnowledgeBase
    models: VisionModels
    prototypes: Prototypes
    atlas: Atlas
    samples: Samples
    placeless: dict[str, Vectors]
    drawn: Sequence[Drawn]


def fit_all(folder: Path, material: Material, seed: int) -> validation.Figures:
    """Write the models fitted on everything, and return the figures of those fitted without each fold."""
    everything, folds = material.samples, range(FOLDS)
    scorer = _fit_sight(material, everything, seed)
    sights = [_fit_sight(material, everything.take(everything.folds != fold), seed) for fold in folds]
    samples, studied = everything.take(everything.folds != NEVER_HELD_OUT), everything.take(everything.studied)

    looks = GeoKnowledge.load(folder)
    observing = partial(Observer, material.models, material.knowledge, material.prototypes, scorer.scene, looks)
    observer = observing()
    stages = held_out.observe(observer, samples)
    sightings = held_out.sight_all(sights, stages, samples)
    lessons = held_out.lessons_of(sightings, stages, studied, scorer.scene)
    lessons += held_out.drawn_lessons(material.drawn, observer, sights, studied)
    tiles = {"tiles": scorer.closer is not scorer.glance}
    *fusions, fusion = (fit_fusion(lessons, fold).model_copy(update=tiles) for fold in (*folds, None))

    held = held_out.try_all(sightings, stages, fusions, samples, material.knowledge)
    calibrations = [_calibrate(material, samples, held, without_fold=fold) for fold in folds]

    scorer.scene.save(folder)
    scorer.glance.save(folder / GLANCE_FILE)
    scorer.closer.save(folder / CLOSER_FILE)
    (folder / FUSION_FILE).write_text(fusion.model_dump_json() + "\n", encoding="utf-8")
    (folder / CALIBRATION_FILE).write_text(
        _calibrate(material, samples, held).model_dump_json(indent=1) + "\n", encoding="utf-8"
    )

    cascades = [Pipeline(observer, *models) for models in zip(sights, fusions, calibrations, strict=True)]
    return validation.summarise([
        *validation.photo_outcomes(held, samples, calibrations),
        *validation.landmark_outcomes(held, samples, calibrations),
        *validation.placeless_outcomes(material.placeless, material.prototypes, calibrations),
        *scenarios.view_outcomes(cascades, observing(scenarios.FirstViews(studied)), studied),
        *scenarios.drawn_outcomes(cascades, material.drawn, studied),
    ])  # fmt: skip


def _fit_sight(material: Material, samples: Samples, seed: int) -> SceneScorer:
    scene = fit_scene(material.atlas, material.prototypes, samples.take(samples.studied), Settings(), seed)
    return held_out.fit_sight(material.atlas, scene, material.prototypes, samples)


def _calibrate(
    material: Material, samples: Samples, held: Sequence[held_out.HeldOut], without_fold: int = -1
) -> Calibration:
    kept, stages = np.flatnonzero(samples.folds != without_fold).tolist(), len(CALIBRATED_STAGES)
    trials = [held[index].trials[stage] for index in kept for stage in CALIBRATED_STAGES]
    weights, studied = samples.weights[kept].repeat(stages) / stages, samples.studied[kept].repeat(stages)
    landmarks = [(trial, samples.weights[index]) for index in kept for trial in held[index].landmarks.values()]
    placeless = {name: its[np.arange(len(its)) % FOLDS != without_fold] for name, its in material.placeless.items()}
    return calibrate(trials, weights, studied, landmarks, placeless, material.prototypes)
