"""The chance that an answer is right: that the wording, the names and the photo's place were each read rightly."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from geosdk.knowledge.geodesy import Position
from geosdk.locate.calibration import MIN_PROBABILITY, Logistic, logit
from geosdk.reason.answer.compose import values_of
from geosdk.reason.linking.mentions import MARK, Mention
from geosdk.reason.program.execute import run_program
from geosdk.reason.program.values import DeadEndError
from geosdk.reason.search import Leaf
from geosdk.results import Location, Value

CONFIDENCE_FILE = "confidence.json"
# For a policy that was trained with no labelled questions to fit on: its own probability, less the verifier's doubt.
UNFITTED = Logistic(weights=(1.0, 0.3, 1.0, 0.0), bias=-0.5)
# A less likely meaning of a name is not worth running the program again for.
MIN_RIVAL = 0.05
# Numbers this close are the same answer to a traveller.
SAME_NUMBER = 0.1
# A town or a landmark that the locator stands behind is known to about this.
NAMED_PLACE_KM = 10.0
# The chance of being within a distance grows about as this power of it, on photos of all kinds.
ERROR_GROWTH = 0.35


def features_of(pool: Sequence[Leaf]) -> list[float]:
    """The policy's, the verifier's and the tagger's support for a reading, and its brevity. More of each is better."""
    leaf, probability = pool[0], sum(other.probability for other in pool)
    return [
        logit(probability),
        logit(sum(other.probability * other.correctness for other in pool) / probability),
        math.log(max(1 - leaf.doubt, MIN_PROBABILITY)),
        1 - len(leaf.program),
    ]


def trust_of(leaf: Leaf) -> float:
    return math.prod(link.result.trust for link in leaf.links)


def name_confidence(question: str, leaf: Leaf, mentions: Sequence[Mention]) -> float:
    """The chance that the names mean something that gives this answer. Most Springfields pay in dollars."""
    setting, values = leaf.links[0].hop.setting, values_of(leaf.links[-1].result, question)
    chance = 1.0
    for index in {symbol.index or 0 for call in leaf.program for symbol in call.arguments if symbol.name == MARK}:
        agreeing = mentions[index].probability
        for other in mentions[index].others:
            if other.probability < MIN_RIVAL:
                agreeing += other.probability
                continue
            try:
                result = run_program(leaf.program, [*mentions[:index], other, *mentions[index + 1 :]], setting)[
                    -1
                ].result
                agreeing += other.probability * _agree(values, values_of(result, question))
            except DeadEndError:  # nobody asks the length of a town, but it may be only that the fact is missing
                agreeing += other.probability / 2
        chance *= min(agreeing, 1.0)
    return max(chance, MIN_PROBABILITY)


def place_confidence(question: str, leaf: Leaf, mentions: Sequence[Mention], location: Location | None) -> float:
    """The chance that the true place gives the same answer: the euro is sure whether this is Austria or Germany."""
    if location is None or not location.is_estimate or not any(link.needs_position for link in leaf.links):
        return 1.0
    setting, values = leaf.links[0].hop.setting, values_of(leaf.links[-1].result, question)
    best, *others = location.candidates
    agreeing = best.probability
    for candidate in others:
        elsewhere = replace(setting, position=Position(candidate.lat, candidate.lon))
        with suppress(DeadEndError):
            result = run_program(leaf.program, mentions, elsewhere)[-1].result
            agreeing += candidate.probability * _agree(values, values_of(result, question))
    scale_km = min((link.hop.scale_km for link in leaf.links if link.hop.scale_km), default=None)
    spread_km = location.radius_km or 0
    if location.place.city or location.place.landmark:
        spread_km = min(spread_km, NAMED_PLACE_KM)
    precise_enough = (scale_km / spread_km) ** ERROR_GROWTH if scale_km and scale_km < spread_km else 1.0
    return float(min(agreeing, 1.0) * precise_enough)


def _agree(values: Sequence[Value], others: Sequence[Value]) -> bool:
    first, other = values[0], others[0]
    if type(first) in (int, float) and type(other) in (int, float) and len(values) == len(others) == 1:
        is_count = isinstance(first, int) and abs(first) < 30
        return abs(float(first) - float(other)) <= (0 if is_count else SAME_NUMBER * abs(float(first)))
    return set(values) == set(others)
