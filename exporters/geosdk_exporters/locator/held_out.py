"""Trying every fitting photo on models that were fitted without its group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from geosdk.knowledge.base import KnowledgeBase
from geosdk.locate.fusion import Fusion, SceneScorer, weigh
from geosdk.locate.observation import Observation, Observer
from geosdk.locate.scene.prototypes import Prototypes
from geosdk.locate.scene.scoring import Regions, SceneModel, SceneScores, query_of
from geosdk_exporters.locator.calibrate import LandmarkTrial, Trial, run_trial, try_landmarks
from geosdk_exporters.locator.drawn import Drawn
from geosdk_exporters.locator.fit_fusion import TrainingExample, hint_lessons, neighbour_lessons, sign_lessons
from geosdk_exporters.locator.fit_regions import fit_regions, map_regions
from geosdk_exporters.locator.places import Atlas
from geosdk_exporters.locator.recorded import view_of
from geosdk_exporters.locator.samples import Samples


@dataclass(frozen=True)
class Recording:
    """A photo after each stage."""

    scene: Observation
    signs: Observation
    knowledge: Observation


@dataclass(frozen=True)
class HeldOut:
    """A photo's trials by stage. ``prototypes`` is the scene without what was learned of regions."""

    trials: dict[str, Trial]
    lettered: float
    landmarks: dict[float | None, LandmarkTrial]


def observe(observer: Observer, samples: Samples) -> list[Recording]:
    found = []
    for index, path in enumerate(tqdm(samples.paths, "Reading signs and clues", unit=" photos", disable=None)):
        scene = signs = closer = observer.scene([view := view_of(path.read_bytes())])
        if samples.studied[index]:
            signs = observer.signs(scene)
            closer = observer.knowledge(observer.clues(signs, tiles=bool(samples.tiles[index].vectors)))
        found.append(Recording(scene, signs, closer))
        view.image.close()  # only its pixels are freed
    return found


def fit_sight(atlas: Atlas, scene: SceneModel, prototypes: Prototypes, samples: Samples) -> SceneScorer:
    regions, pairs = map_regions(atlas, scene, prototypes), zip(samples.vectors, samples.tiles, strict=True)
    closer = np.stack([query_of(scene, [view], tiles.vectors) for view, tiles in pairs])
    glance = fit_regions(regions, scene, prototypes, samples, scene.adapted(samples.vectors))
    has_tiles = any(tiles.vectors for tiles in samples.tiles)
    return SceneScorer(scene, glance, fit_regions(regions, scene, prototypes, samples, closer) if has_tiles else glance)


def sight_all(
    sights: Sequence[SceneScorer], stages: Sequence[Recording], samples: Samples
) -> list[dict[str, SceneScores]]:
    """``sights`` are by the fold that they left out."""
    found = []
    for seen, fold in zip(stages, samples.folds, strict=True):
        scorer = sights[fold]
        scene = scorer.score(seen.scene)
        signs = scorer.score(seen.signs) if seen.signs.hidden else scene
        unlearned = replace(scorer, glance=_nothing_learned(scorer.glance)).score(seen.scene)
        clues = scorer.score(seen.knowledge) if seen.knowledge.crops else signs
        found.append({"prototypes": unlearned, "scene": scene, "signs": signs, "clues": clues})
    return found


def lessons_of(
    sightings: Sequence[dict[str, SceneScores]], stages: Sequence[Recording], samples: Samples, scene: SceneModel
) -> list[TrainingExample]:
    """``samples`` are the studied ones, which come first."""
    lessons: list[TrainingExample] = []
    for index, (sighted, seen, _) in enumerate(zip(sightings, stages, samples.paths, strict=False)):
        fold = int(samples.folds[index])
        lessons += hint_lessons(seen.knowledge, sighted["clues"], samples.countries[index], fold)
        lessons += sign_lessons(seen.signs, sighted["signs"], samples.position(index), fold)
        lessons += neighbour_lessons(index, sighted["scene"], samples, scene)
        lessons.append(TrainingExample("lettered", fold, samples.vectors[index], bool(seen.signs.hidden)))
    return lessons


def drawn_lessons(
    drawn: Sequence[Drawn], observer: Observer, sights: Sequence[SceneScorer], samples: Samples
) -> list[TrainingExample]:
    lessons: list[TrainingExample] = []
    for it in tqdm(drawn, "Reading drawn signs", unit=" photos", disable=None):
        fold, scene = int(samples.folds[it.index]), observer.scene([view_of(it.content)])
        seen = observer.signs(scene)
        lessons += sign_lessons(seen, sights[fold].score(seen), samples.position(it.index), fold)
        lessons.append(TrainingExample("lettered", fold, scene.contents[0].vector, True))
    return lessons


def try_all(
    sightings: Sequence[dict[str, SceneScores]],
    stages: Sequence[Recording],
    fusions: Sequence[Fusion],
    samples: Samples,
    knowledge: KnowledgeBase,
) -> list[HeldOut]:
    found = []
    for index, (sighted, seen) in enumerate(zip(sightings, stages, strict=True)):
        fusion = fusions[samples.folds[index]]
        steps = {
            "prototypes": (seen.scene, sighted["prototypes"]),
            "scene": (seen.scene, sighted["scene"]),
            "+signs": (seen.signs, sighted["signs"]),
            "+clues": (replace(seen.knowledge, retrieved=()), sighted["clues"]),
            "+knowledge": (seen.knowledge, sighted["clues"]),
        }
        if not (seen.signs.hints or seen.signs.toponyms or seen.signs.hidden):
            del steps["+signs"]
        if not samples.studied[index]:
            del steps["+clues"], steps["+knowledge"]
        trials = {
            name: run_trial(weigh(it, scene_scores, fusion).belief, scene_scores, it.contents[0], samples, index)
            for name, (it, scene_scores) in steps.items()
        }
        trials = dict.fromkeys(("+signs", "+clues", "+knowledge"), trials["scene"]) | trials
        landmarks = {}
        if samples.studied[index]:
            landmarks = try_landmarks(sighted["signs"], seen.signs.contents[0], samples.position(index), knowledge)
        found.append(HeldOut(trials, fusion.lettered(samples.vectors[index].tolist()), landmarks))
    return found


def _nothing_learned(regions: Regions) -> Regions:
    return replace(regions, basis=0 * regions.basis, road_prior=0 * regions.road_prior, trust=np.array([1, 0], "f"))
