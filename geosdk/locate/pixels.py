"""Locating from pixels: running the cascade, and saying what of its result can be stood behind."""

import math
from collections.abc import Sequence
from functools import partial

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.reverse import place_of, surroundings
from geosdk.locate import explanation
from geosdk.locate.area import Area, confine
from geosdk.locate.belief import Belief
from geosdk.locate.calibration import CALIBRATION_FILE, Calibration
from geosdk.locate.candidates import shortlist
from geosdk.locate.cascade import STAND_BEHIND, Cascade, Judgement
from geosdk.locate.citations import cited, pins_of
from geosdk.locate.estimate import CITY_KM
from geosdk.locate.fusion import FUSION_FILE, Fusion, Sight
from geosdk.locate.geoknowledge import LOOK_VECTORS_FILE, LOOKS_FILE, GeoKnowledge
from geosdk.locate.observation import Observer
from geosdk.locate.plans import Plan, Stopwatch
from geosdk.locate.prototypes import ENTITIES_FILE, VECTORS_FILE, Prototypes
from geosdk.locate.references import References
from geosdk.locate.regions import CLOSER_FILE, GLANCE_FILE, Regions
from geosdk.locate.scene import SCENE_FILE, SceneModel
from geosdk.locate.senses import BundledSenses
from geosdk.locate.subjects import subjects_of
from geosdk.locate.views import cut_views
from geosdk.locate.vlm import Vlm
from geosdk.photos.decode import Picture
from geosdk.results import Candidate, Location, Place, VisualClue
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.onnx.session import Compute

# However sharp the match, the camera stands some way from what it sees.
LEAST_RADIUS_KM = 1.0


class PixelLocator:
    def __init__(self, bundle: OpenBundle, knowledge: KnowledgeBase, compute: Compute) -> None:
        fitted = bundle.part("prototypes")
        for name in (VECTORS_FILE, ENTITIES_FILE, SCENE_FILE, LOOKS_FILE, LOOK_VECTORS_FILE):
            fitted.file(name)
        self._knowledge, self._prototypes = knowledge, Prototypes.load(fitted.folder)
        self._calibration = Calibration.model_validate_json(fitted.file(CALIBRATION_FILE).read_bytes())
        scene, looks = SceneModel.load(fitted.folder), GeoKnowledge.load(fitted.folder)
        self.cascade = Cascade(
            Observer(BundledSenses(bundle, compute), knowledge, self._prototypes, scene, looks, References(bundle)),
            Sight(scene, Regions.load(fitted.file(GLANCE_FILE)), Regions.load(fitted.file(CLOSER_FILE))),
            Fusion.model_validate_json(fitted.file(FUSION_FILE).read_bytes()),
            self._calibration,
            Vlm.of(bundle.part("vlm"), knowledge, compute) if "vlm" in bundle.manifest.parts else None,
        )

    def locate(self, pictures: Sequence[Picture], area: Area | None, plan: Plan, watch: Stopwatch) -> Location:
        with watch.time("scene"):
            views = cut_views(pictures)
        within = partial(confine, area=area, knowledge=self._knowledge) if area else None
        judged = self.cascade.run(views, plan, watch, within)
        with watch.time("scene"):
            return self._location(judged, area)

    def _location(self, judged: Judgement, area: Area | None) -> Location:
        belief, best, confidence, seen = judged.belief, judged.best.index, judged.confidence, judged.seen
        candidates = [self._candidate(belief, *entry) for entry in shortlist(belief, best, confidence)]
        subjects = subjects_of(seen, belief, self._calibration.landmark, self._knowledge.gazetteer)
        if not judged.shows_place:
            return Location(
                status="no_place", source="pixels", lat=None, lon=None, radius_km=None, place=Place(),
                confidence=_floored(confidence), candidates=candidates, clues=subjects,
                explanation=explanation.explain(Place(), explanation.of_no_place(seen.contents[0])),
            )  # fmt: skip
        first, sighting, evidence = candidates[0], judged.weighed.sighting, cited(judged.weighed, belief, best)
        clues = sorted(subjects + evidence, key=lambda clue: -clue.weight)
        if seen.opinion and not any(clue.kind == "vlm" for clue in clues):
            clues.append(seen.opinion.clue)
        is_located = confidence >= STAND_BEHIND
        place = self._stood_behind(first.place, judged, clues) if is_located else Place()
        # The heading of an uncertain result names no country to refer back to.
        country = "the country" if place.country else first.place.country or "the likeliest place"
        text = explanation.explain(
            place,
            explanation.of_area(area),
            *(explanation.of_clue(clue, country) for clue in evidence),
            explanation.of_scene(sighting, belief, best, first.place.country, self._prototypes, alone=not evidence),
            explanation.of_portable(sighting),
            "" if is_located else explanation.of_doubt(candidates),
        )
        return Location(
            status="located" if is_located else "uncertain", source="pixels", lat=first.lat, lon=first.lon,
            radius_km=self._radius_km(belief, best, area), place=place, confidence=_floored(confidence),
            candidates=candidates, clues=clues, explanation=text,
        )  # fmt: skip

    def _candidate(self, belief: Belief, index: int, probability: float) -> Candidate:
        lat, lon = (round(degrees, 4) for degrees in belief.places.position(index))
        place = place_of(self._knowledge, surroundings(self._knowledge, Position(lat, lon)))
        return Candidate(lat=lat, lon=lon, place=place, probability=_floored(probability))

    def _stood_behind(self, place: Place, judged: Judgement, clues: Sequence[VisualClue]) -> Place:
        belief, best = judged.belief, judged.best
        has_state = best.state.probability(self._calibration.state) >= STAND_BEHIND
        has_city = best.city.probability(self._calibration.city) >= STAND_BEHIND
        in_city = belief.km_from(best.index) <= CITY_KM
        here = {self._prototypes.iris[row] for row in belief.places.prototypes[in_city] if row >= 0}
        pins = [(belief.probabilities[i], lead) for i, lead in pins_of(judged.weighed, belief) if in_city[i]]
        named = {lead.landmark for _, lead in pins}
        sure = (clue for clue in clues if clue.weight >= STAND_BEHIND)
        sights = [it.label for it in sure if (it.kind == "landmark" and it.entity in here) or it.label in named]
        streets = {lead.street: sum(mass for mass, it in pins if it.street == lead.street) for _, lead in pins}
        return Place(
            country=place.country,
            country_code=place.country_code,
            state=place.state if has_state or has_city else None,
            city=place.city if has_city else None,
            street=next((street for street, mass in streets.items() if street and mass >= STAND_BEHIND), None),
            landmark=sights[0] if sights else None,
            sea=None if place.country else place.sea,
        )

    def _radius_km(self, belief: Belief, best: int, area: Area | None) -> float:
        radius_km = max(belief.radius_km(best, self._calibration.radius_share), LEAST_RADIUS_KM)
        return float(f"{min(radius_km, 2 * area.radius_km if area else math.inf):.2g}")


def _floored(probability: float) -> float:
    """Rounded down, so that a sum of them stays within 1."""
    return math.floor(probability * 10_000) / 10_000
