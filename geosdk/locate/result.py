"""From the pipeline's judgement to a ``Location``: which levels of the place are sure enough to name, and why."""

import math
from collections.abc import Sequence

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.reverse import place_of, surroundings
from geosdk.locate import explanation
from geosdk.locate.area import Area
from geosdk.locate.belief import Belief
from geosdk.locate.calibration import MIN_SHOWN, Calibration
from geosdk.locate.clues.citations import cited, pins_of
from geosdk.locate.clues.subjects import subjects_of
from geosdk.locate.estimate import CITY_KM, shortlist
from geosdk.locate.pipeline import MIN_LOCATED_CONFIDENCE, Judgement
from geosdk.locate.scene.prototypes import Prototypes
from geosdk.results import Candidate, Location, Place, VisualClue

# However sharp the match, the camera stands some way from what it sees.
MIN_RADIUS_KM = 1.0


class LocationBuilder:
    def __init__(self, knowledge: KnowledgeBase, prototypes: Prototypes, calibration: Calibration) -> None:
        self._knowledge, self._prototypes, self._calibration = knowledge, prototypes, calibration

    def build(self, judged: Judgement, area: Area | None) -> Location:
        belief, best, confidence, seen = judged.belief, judged.best.index, judged.confidence, judged.seen
        candidates, scene_scores = candidates_of(self._knowledge, belief, best, confidence), judged.weighed.scene_scores
        subjects = subjects_of(seen, scene_scores, belief, self._calibration.shown, self._knowledge.gazetteer)
        if not judged.shows_place:
            return Location(
                status="no_place", source="pixels", lat=None, lon=None, radius_km=None, place=Place(),
                confidence=floored(confidence), candidates=candidates, clues=subjects,
                explanation=explanation.explain(Place(), explanation.of_no_place(seen.contents[0])),
            )  # fmt: skip
        first, evidence = candidates[0], cited(judged.weighed, belief, best)
        clues = sorted(subjects + evidence, key=lambda clue: -clue.weight)
        if seen.opinion and not any(clue.kind == "vlm" for clue in clues):
            clues.append(seen.opinion.clue)
        is_located = confidence >= MIN_LOCATED_CONFIDENCE
        place = self._sure_levels(first.place, judged, clues) if is_located else Place()
        text = explanation.explain(
            place,
            explanation.of_area(area),
            *map(explanation.of_clue, evidence),
            explanation.of_scene(scene_scores, belief, best, first.place.country, self._prototypes, alone=not evidence),
            explanation.of_portable(scene_scores),
            "" if is_located else explanation.of_doubt(candidates),
        )
        return Location(
            status="located" if is_located else "uncertain", source="pixels", lat=first.lat, lon=first.lon,
            radius_km=self._radius_km(belief, best, area), place=place, confidence=floored(confidence),
            candidates=candidates, clues=clues, explanation=text,
        )  # fmt: skip

    def _sure_levels(self, place: Place, judged: Judgement, clues: Sequence[VisualClue]) -> Place:
        belief, best = judged.belief, judged.best
        has_state = best.state.probability(self._calibration.state) >= MIN_LOCATED_CONFIDENCE
        has_city = best.city.probability(self._calibration.city) >= MIN_LOCATED_CONFIDENCE
        in_city = belief.km_from(best.index) <= CITY_KM
        here = {self._prototypes.iris[row] for row in belief.places.prototypes[in_city] if row >= 0}
        pins = [(belief.probabilities[i], lead) for i, lead in pins_of(judged.weighed, belief) if in_city[i]]
        named = {lead.landmark for _, lead in pins}
        sure = (clue for clue in clues if clue.weight >= MIN_SHOWN)
        sights = [it.label for it in sure if (it.kind == "landmark" and it.entity in here) or it.label in named]
        streets = {lead.street: sum(mass for mass, it in pins if it.street == lead.street) for _, lead in pins}
        return Place(
            country=place.country,
            country_code=place.country_code,
            state=place.state if has_state or has_city else None,
            city=place.city if has_city else None,
            street=next(
                (street for street, mass in streets.items() if street and mass >= MIN_LOCATED_CONFIDENCE), None
            ),
            landmark=sights[0] if sights else None,
            sea=None if place.country else place.sea,
        )

    def _radius_km(self, belief: Belief, best: int, area: Area | None) -> float:
        radius_km = max(belief.radius_km(best, self._calibration.radius_share), MIN_RADIUS_KM)
        return float(f"{min(radius_km, 2 * area.radius_km if area else math.inf):.2g}")


def candidates_of(knowledge: KnowledgeBase, belief: Belief, best: int, confidence: float) -> list[Candidate]:
    candidates = []
    for index, probability in shortlist(belief, best, confidence):
        lat, lon = (round(degrees, 4) for degrees in belief.places.position(index))
        place = place_of(knowledge, surroundings(knowledge, Position(lat, lon)))
        candidates.append(Candidate(lat=lat, lon=lon, place=place, probability=floored(probability)))
    return candidates


def floored(probability: float) -> float:
    """Rounded down, so that a sum of them stays within 1."""
    return math.floor(probability * 10_000) / 10_000
