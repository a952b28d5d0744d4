"""The stages in order, each run only while it could still change the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from geosdk.knowledge.base import KnowledgeBase
from geosdk.locate.belief import Belief
from geosdk.locate.calibration import CALIBRATION_FILE, Calibration
from geosdk.locate.clues.citations import MAX_SUPPORTS, supports_of
from geosdk.locate.clues.snippets import LOOK_VECTORS_FILE, LOOKS_FILE, GeoKnowledge
from geosdk.locate.effort import Stages, Stopwatch
from geosdk.locate.estimate import Estimate, estimate
from geosdk.locate.evidence import VlmPrediction
from geosdk.locate.fusion import FUSION_FILE, Fusion, SceneScorer, Weighed, weigh
from geosdk.locate.models import BundledModels
from geosdk.locate.observation import Observation, Observer
from geosdk.locate.scene.photo_index import References
from geosdk.locate.scene.prototypes import ENTITIES_FILE, Prototypes
from geosdk.locate.scene.scoring import CLOSER_FILE, GLANCE_FILE, SCENE_FILE, Regions, SceneModel
from geosdk.locate.scene.stamps import VECTORS_FILE, stray_file
from geosdk.locate.views import View
from geosdk.locate.vlm import Vlm
from geosdk.results import Place
from geosdk.storage.manifest import damaged
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.onnx.session import Compute

# A level is named only from this probability, which makes about 9 in 10 right on everyday photos.
MIN_LOCATED_CONFIDENCE = 0.75
NO_PLACE_FROM = 0.5
# The share that the scene keeps under `no_place`: enough to rank the candidates, too little to assert one.
NO_PLACE_TRUST = 0.3
# Run OCR even on a confident photo from this chance that a place name is visible: the encoder may have read it.
# About 1 ordinary photo in 20 reaches it.
MIN_NAME_CHANCE_FOR_OCR = 0.03


@dataclass(frozen=True)
class Judgement:
    seen: Observation
    weighed: Weighed
    belief: Belief
    best: Estimate
    confidence: float
    shows_place: bool


@dataclass(frozen=True)
class Pipeline:
    observer: Observer
    scene_scorer: SceneScorer
    fusion: Fusion
    calibration: Calibration
    vlm: Vlm | None = None

    @classmethod
    def load(cls, bundle: OpenBundle, knowledge: KnowledgeBase, compute: Compute) -> Self:
        fitted = bundle.part("prototypes")
        for name in (VECTORS_FILE, ENTITIES_FILE, SCENE_FILE, LOOKS_FILE, LOOK_VECTORS_FILE, GLANCE_FILE, CLOSER_FILE):
            fitted.file(name)
        models = BundledModels(bundle, compute)
        if stray := stray_file(fitted.folder, bundle.part("encoder").record.source):
            raise damaged(bundle.root, f"{fitted.record.folder}/{stray.name} was made for another encoder")
        prototypes, scene = Prototypes.load(fitted.folder), SceneModel.load(fitted.folder)
        snippets = GeoKnowledge.load(fitted.folder)
        return cls(
            Observer(models, knowledge, prototypes, scene, snippets, References(bundle)),
            SceneScorer(scene, Regions.load(fitted.file(GLANCE_FILE)), Regions.load(fitted.file(CLOSER_FILE))),
            Fusion.model_validate_json(fitted.file(FUSION_FILE).read_bytes()),
            Calibration.model_validate_json(fitted.file(CALIBRATION_FILE).read_bytes()),
            Vlm.of(bundle.part("vlm"), knowledge, compute) if "vlm" in bundle.manifest.parts else None,
        )

    def run(
        self, views: Sequence[View], plan: Stages, watch: Stopwatch, confine: Callable[[Belief], Belief] | None = None
    ) -> Judgement:
        def is_open() -> bool:
            return not plan.adaptive or judgement.confidence < MIN_LOCATED_CONFIDENCE

        with watch.time("scene"):
            seen = self.observer.scene(views, fast=plan.fast)
            chances = [self.calibration.no_place(content.no_place_features()) for content in seen.contents]
            telling = [index for index, chance in enumerate(chances) if chance < NO_PLACE_FROM]
            if (seen := self.observer.copies(seen, telling)).copies:
                return self.judge(seen, confine)
            if not telling:
                return self.judge(seen, confine, shows_place=False)
            seen = replace(seen, views=[views[i] for i in telling], contents=[seen.contents[i] for i in telling])
            judgement = self.judge(self.observer.neighbours(seen), confine)
        if "signs" in plan.steps and (is_open() or self._is_lettered(seen)):
            with watch.time("signs"):
                judgement = self.judge(self.observer.signs(judgement.seen), confine)
        elif self._is_lettered(seen):
            with watch.time("signs"):  # only to paint the names over
                judgement = self.judge(replace(self.observer.signs(judgement.seen), hints=(), toponyms=()), confine)
        if "clues" in plan.steps and is_open():
            with watch.time("clues"):
                seen = self.observer.clues(judgement.seen, tiles=self.fusion.tiles, detect="detector" in plan.steps)
                judgement = self.judge(self.observer.knowledge(seen) if "knowledge" in plan.steps else seen, confine)
        if "vlm" in plan.steps and self.vlm and (not plan.adaptive or self._could_settle(judgement, self.vlm, confine)):
            with watch.time("vlm"):
                judgement = self.judge(replace(judgement.seen, opinion=self.vlm.opinion(judgement.seen)), confine)
        if judgement.seen.retrieved:
            with watch.time("clues"):
                judgement = self._grounded(judgement, plan)
        return judgement

    def judge(
        self, seen: Observation, confine: Callable[[Belief], Belief] | None = None, *, shows_place: bool = True
    ) -> Judgement:
        scene_scores = self.scene_scorer.score(seen)
        weighed = weigh(seen, scene_scores, self.fusion)
        # A pet or a page can match a place's words well, and says nothing of where it is.
        belief = weighed.belief if shows_place else scene_scores.prior.mixed(scene_scores.belief, NO_PLACE_TRUST)
        belief = confine(belief) if confine else belief
        best = estimate(belief, scene_scores)
        return Judgement(seen, weighed, belief, best, best.country.probability(self.calibration.country), shows_place)

    def _grounded(self, judged: Judgement, plan: Stages) -> Judgement:
        """Look for the things of the snippets that could be cited. No belief changes."""
        supports = supports_of(judged.weighed, judged.belief.places.countries[judged.best.index])
        snippets = [clue.snippet for clue in supports if not clue.box][:MAX_SUPPORTS]
        seen = self.observer.ground(judged.seen, snippets, patches="patches" in plan.steps)
        return replace(judged, seen=seen, weighed=weigh(seen, judged.weighed.scene_scores, self.fusion))

    def _could_settle(self, judged: Judgement, vlm: Vlm, confine: Callable[[Belief], Belief] | None) -> bool:
        """Whether the country is in doubt, and would be sure if the model voted for it: it takes seconds to ask."""
        if judged.confidence >= MIN_LOCATED_CONFIDENCE:
            return False
        agreeing = VlmPrediction(Place(country_code=next(iter(judged.belief.by_country()))), "", None, vlm.vote)
        return self.judge(replace(judged.seen, opinion=agreeing), confine).confidence >= MIN_LOCATED_CONFIDENCE

    def _is_lettered(self, seen: Observation) -> bool:
        return any(
            self.fusion.lettered(content.vector.tolist()) >= MIN_NAME_CHANCE_FOR_OCR for content in seen.contents
        )
