"""The landmarks, dishes and festivals that a photo shows."""

import math
from dataclasses import dataclass

import numpy as np

from geosdk.knowledge.gazetteer import Gazetteer
from geosdk.locate.belief import NO_PROTOTYPE, Belief
from geosdk.locate.calibration import Logistic, logit
from geosdk.locate.observation import Observation
from geosdk.locate.scene.prototypes import BACKDROP_KINDS, Content
from geosdk.locate.scene.scoring import SceneScores
from geosdk.results import VisualClue

MAX_OF_A_KIND = 3
MIN_WEIGHT = 0.05
# The world has many more dishes and festivals than the bundle lists, and an unlisted one is taken for its
# nearest listed look-alike.
LISTED_SHARE = 0.85
# Landmarks this near each other are one sight, as a tower, its cathedral and their square are.
SAME_SIGHT_KM = 2.0
TOWN_KM = 25.0
# Margins, in the encoder's own scale, say no more beyond this.
MAX_MARGIN = 10.0
RIVAL_LEEWAY = 1.0


@dataclass(frozen=True)
class LandmarkMatch:
    """``index`` is into the belief's places. ``ratios`` has the runners-up too, by prototype row, against its 1."""

    index: int
    ratios: dict[int, float]
    features: list[float]

    @property
    def resembles(self) -> bool:
        """Whether the view fits it better than any plain description, and about as well as any landmark elsewhere."""
        _, over_landmarks, over_plain, *_ = self.features
        return over_plain > 0 and over_landmarks > -RIVAL_LEEWAY


def match_landmark(view: Content, scene_scores: SceneScores, belief: Belief) -> LandmarkMatch | None:
    """The likeliest landmark that ``belief`` allows, and what says whether the view shows it.

    In a small area the only landmark holds most of the belief, whatever the photo shows. So most features are of the
    view against the whole world, and the last says how much of the world the area left.
    """
    prototypes, rows, world = view.prototypes, belief.places.prototypes, scene_scores.belief
    indices = np.flatnonzero(np.isin(rows, prototypes.rows("landmark")))
    if not len(indices):
        return None
    likelihoods = belief.probabilities[indices] * view.shares[rows[indices]]
    order = np.argsort(-likelihoods, kind="stable")[:MAX_OF_A_KIND]
    index, best = int(indices[order[0]]), max(likelihoods[order[0]], np.finfo(float).tiny)
    row, point = rows[index], belief.places.points[index]
    km, cosines = world.places.km_from(point), prototypes.scale * view.cosines
    is_landmark = np.isin(world.places.prototypes, prototypes.rows("landmark"))
    rivals = (world.places.prototypes[is_landmark & (km > SAME_SIGHT_KM)], prototypes.rows(*BACKDROP_KINDS))
    margins = [cosines[row] - cosines[others].max(initial=-np.inf) for others in rivals]
    allowed = scene_scores.prior.probabilities[np.isin(world.places.prototypes, rows)].sum()
    # The land that an area adds has a point at its centre, which would count for any landmark there.
    known = np.where(rows == NO_PROTOTYPE, 0, belief.probabilities)
    features = [
        logit(known[belief.places.km_from(point) <= SAME_SIGHT_KM].sum() / max(known.sum(), np.finfo(float).tiny)),
        *np.clip(margins, -MAX_MARGIN, MAX_MARGIN).tolist(),
        logit(world.probabilities[km <= TOWN_KM].sum()),
        prototypes.scale * float(scene_scores.matches[row]),
        float(cosines[row]),
        math.log(belief.places.spread_km[index]),
        -math.log(max(allowed, 1e-6)),
    ]
    return LandmarkMatch(index, {int(rows[indices[at]]): float(likelihoods[at] / best) for at in order}, features)


def subjects_of(
    seen: Observation, scene_scores: SceneScores, belief: Belief, is_shown: Logistic, gazetteer: Gazetteer
) -> list[VisualClue]:
    """Best first, each from the view that shows it best. Entities that the snapshot has lost are left out."""
    prototypes = seen.contents[0].prototypes
    found: dict[int, tuple[float, int]] = {}
    for number, view in zip((view.number for view in seen.views), seen.contents, strict=True):
        weights: dict[int, float] = {}
        if match := match_landmark(view, scene_scores, belief):
            chance = is_shown(match.features)
            # The likeliest has the chance that the sight is shown, and the others share what is left.
            weights = {row: chance * ratio * (1 - chance) / 2 for row, ratio in match.ratios.items()}
            weights[next(iter(match.ratios))] = chance
        for kind in ("dish", "festival"):
            weights |= {row: LISTED_SHARE * view.shares[row] for row in view.best(kind, count=MAX_OF_A_KIND)}
        for row, weight in weights.items():
            if weight >= MIN_WEIGHT and (row not in found or weight > found[row][0]):
                found[row] = float(weight), number
    things = gazetteer.things(prototypes.iris[row] for row in found)
    clues = [
        VisualClue(
            kind=str(prototypes.kinds[row]), label=thing.name, view=view, weight=round(weight, 3), entity=thing.iri
        )
        for (row, (weight, view)), thing in zip(found.items(), things, strict=True)
        if thing.name
    ]
    return sorted(clues, key=lambda clue: -clue.weight)
