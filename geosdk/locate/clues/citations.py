"""Which clues moved the result, and by how much."""

import numpy as np
from numpy.typing import NDArray

from geosdk.locate.belief import PINNED, Belief
from geosdk.locate.estimate import CITY_KM
from geosdk.locate.evidence import PointEvidence
from geosdk.locate.fusion import Weighed
from geosdk.results import VisualClue

# A clue is cited if the result's odds would be this share lower without it.
MIN_WEIGHT = 0.15
MAX_SUPPORTS = 3
MAX_LEADS = 3


def pins_of(weighed: Weighed, belief: Belief) -> list[tuple[int, PointEvidence]]:
    """The leads that ``belief``, the final one, still holds, with their indices in it."""
    rows = belief.places.prototypes
    return [(int(index), weighed.leads[PINNED - rows[index]]) for index in np.flatnonzero(rows <= PINNED)]


def cited(weighed: Weighed, belief: Belief, best: int) -> list[VisualClue]:
    """The leads to the best place's country, with their probabilities, then what raised that country."""
    country, pins = belief.places.countries[best], pins_of(weighed, belief)
    leads: dict[tuple[str, str], VisualClue] = {}
    for index, lead in sorted(pins, key=lambda pin: -pin[1].odds):
        if lead.country == country:
            near = belief.km_from(index) <= max(CITY_KM, lead.spread_km)
            agreed = sum(belief.probabilities[other] for other, _ in pins if near[other])
            # Reference photos of one place share its vote, and their words are believed as far as they agree.
            voices = [it for other, it in pins if near[other] and it.source == lead.source]
            majority = sum(voice.odds for voice in voices if voice.clue.label == lead.clue.label) / sum(
                voice.odds for voice in voices
            )
            weight = agreed * majority * lead.clue.weight
            leads.setdefault((lead.clue.kind, lead.clue.label), _weighted(lead.clue, weight))
    others = [clue for clue in supports_of(weighed, country) if clue.box or clue.kind == "vlm"]
    others = [clue for clue in others if (clue.kind, clue.label) not in leads]
    return _best(list(leads.values()), MAX_LEADS) + others[:MAX_SUPPORTS]


def supports_of(weighed: Weighed, country: str) -> list[VisualClue]:
    """What raised this country enough to be cited, best first. A snippet has no box until its thing is found."""
    before = weighed.unpinned
    inside = before.places.countries == country
    supports: dict[tuple[str, str], VisualClue] = {}
    for clue, likelihoods in weighed.supports if inside.any() else ():
        without = before.updated(-likelihoods)
        weighted = _weighted(clue, 1 - _odds(without.probabilities[inside]) / _odds(before.probabilities[inside]))
        held = supports.setdefault((clue.kind, clue.label), weighted)
        if weighted.weight > held.weight:
            supports[clue.kind, clue.label] = weighted
    return _best(list(supports.values()), len(supports))


def _odds(probabilities: NDArray[np.float64]) -> float:
    mass = float(np.clip(probabilities.sum(), 1e-9, 1 - 1e-9))
    return mass / (1 - mass)


def _weighted(clue: VisualClue, weight: float) -> VisualClue:
    return clue.model_copy(update={"weight": round(float(weight), 3)})


def _best(clues: list[VisualClue], count: int) -> list[VisualClue]:
    return sorted((clue for clue in clues if clue.weight >= MIN_WEIGHT), key=lambda clue: -clue.weight)[:count]
