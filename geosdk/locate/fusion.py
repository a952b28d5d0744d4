"""Weighing all the evidence into one belief."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from geosdk.locate.belief import Belief
from geosdk.locate.calibration import Logistic
from geosdk.locate.evidence import MIN_ODDS, PointEvidence, hint_likelihoods, pinned
from geosdk.locate.observation import Observation, Retrieved
from geosdk.locate.scene.photo_index import COPY_FROM, copy_vote, votes
from geosdk.locate.scene.scoring import Regions, SceneModel, SceneScores, score_scene
from geosdk.results import VisualClue

FUSION_FILE = "fusion.json"
# Every crop has three nearest snippets. Below this cosine they are only the nearest.
SNIPPET_FROM = 0.06
SNIPPET_RELIABILITY = 0.5
# Not fitted: no set has a user's own snippets. It is that of a perfect likeness, and falls with its square.
OWN_SNIPPET_RELIABILITY = 0.8
Support = tuple[VisualClue, NDArray[np.floating]]


class Fusion(BaseModel):
    """Written by ``geosdk train locator``.

    ``reliabilities`` are by kind of hint, and ``knowledge`` weighs the snippets. The logistic models say whether
    the photo was taken at a ``name`` on a sign, ``near`` a reference photo or at the ``same`` spot, and, from a
    view's embedding alone, whether it is ``lettered`` with a place's name. ``tiles`` is whether they were fitted on.
    From the likeness ``copy_from``, a reference photo is taken for another take of the same shot.
    """

    model_config = ConfigDict(frozen=True)

    reliabilities: dict[str, float]
    knowledge: float
    name: Logistic
    near: Logistic
    same: Logistic
    lettered: Logistic
    tiles: bool = True
    copy_from: float = COPY_FROM


@dataclass(frozen=True)
class SceneScorer:
    """The scene model with its two adapters: for the whole views at a ``glance``, and with their tiles."""

    scene: SceneModel
    glance: Regions
    closer: Regions

    def score(self, seen: Observation) -> SceneScores:
        tiles = [crop.vector for crop in seen.crops if crop.is_tile]
        return score_scene(self.scene, self.closer if tiles else self.glance, seen.contents, tiles)


@dataclass(frozen=True)
class Weighed:
    """``supports`` are the clues, each with what it added to the log-belief by place, before the ``leads``."""

    scene_scores: SceneScores
    unpinned: Belief
    supports: Sequence[Support]
    leads: Sequence[PointEvidence]

    @property
    def belief(self) -> Belief:
        return pinned(self.unpinned, self.leads)


def weigh(seen: Observation, scene_scores: SceneScores, fusion: Fusion) -> Weighed:
    belief, prior = scene_scores.belief, scene_scores.prior
    supports: list[Support] = [
        (hint.clue, hint_likelihoods(hint, fusion.reliabilities[hint.kind], prior)) for hint in seen.hints
    ]
    supports += snippet_supports(seen.retrieved, fusion.knowledge, scene_scores)
    if seen.opinion:
        supports.append((seen.opinion.clue, (1 - scene_scores.portable) * seen.opinion.log_likelihoods(prior)))
    if supports:
        belief = belief.updated(np.sum([likelihoods for _, likelihoods in supports], axis=0))
    leads = [lead for toponym in seen.toponyms for lead in toponym.leads(belief, prior, fusion.name)]
    leads += votes(seen.neighbours, belief, scene_scores, fusion.near, fusion.same, fusion.copy_from)
    leads += map(copy_vote, seen.copies)
    return Weighed(scene_scores, belief, supports, [lead for lead in leads if lead.odds >= MIN_ODDS])


def snippet_supports(retrieved: Sequence[Retrieved], weight: float, scene_scores: SceneScores) -> Iterator[Support]:
    views = max(len({it.hint.clue.view for it in retrieved}), 1)
    for it in retrieved:
        if it.hint.kind == "own snippet":
            yield it.hint.clue, hint_likelihoods(it.hint, OWN_SNIPPET_RELIABILITY * it.match**2, scene_scores.prior)
        elif it.match > SNIPPET_FROM:
            strength = weight * (it.match - SNIPPET_FROM) * (1 - scene_scores.portable) / views
            yield it.hint.clue, strength * hint_likelihoods(it.hint, SNIPPET_RELIABILITY, scene_scores.prior)
