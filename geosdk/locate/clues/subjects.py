"""The landmarks, dishes and festivals that a photo shows."""

from geosdk.knowledge.gazetteer import Gazetteer
from geosdk.locate.belief import Belief
from geosdk.locate.calibration import Logistic
from geosdk.locate.observation import Observation
from geosdk.locate.scene.scoring import landmark_features
from geosdk.results import VisualClue

MAX_OF_A_KIND = 3
MIN_WEIGHT = 0.05
# The world has many more dishes and festivals than the bundle lists, and an unlisted one is taken for its
# nearest listed look-alike.
LISTED_SHARE = 0.85
# In a small area the only landmark holds most of the belief, whatever the photo shows. So its weight may be
# at most this many times its share of the view itself.
MAX_LIFT = 100


def subjects_of(seen: Observation, belief: Belief, is_landmark: Logistic, gazetteer: Gazetteer) -> list[VisualClue]:
    """Best first, each from the view that shows it best. Entities that the snapshot has lost are left out."""
    prototypes = seen.contents[0].prototypes
    found: dict[int, tuple[float, int]] = {}
    for number, view in zip((view.number for view in seen.views), seen.contents, strict=True):
        weights = {
            row: min(is_landmark(features), MAX_LIFT * view.shares[row])
            for row, features in landmark_features(view, belief).items()
        }
        total = max(sum(weights.values()), 1)
        weights = {row: weight / total for row, weight in weights.items()}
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
