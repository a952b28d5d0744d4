"""How much of an answer survives doubt about where the photo was taken."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from geosdk.knowledge.geodesy import Position
from geosdk.reason.answer.compose import values_of
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.program.execute import run_program
from geosdk.reason.program.values import DeadEndError
from geosdk.reason.search import Leaf
from geosdk.results import Location, Value

# Numbers this close are the same answer to a traveller.
SAME_NUMBER = 0.1
# A town or a landmark that the locator stands behind is known to about this.
NAMED_PLACE_KM = 10.0
# The chance of being within a distance grows about as this power of it, on photos of all kinds.
ERROR_GROWTH = 0.35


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
