"""From what the trip says of a photo to a ``Location``, or back to the photo's own if that is the better one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import EARTH_RADIUS_KM, HALF_GLOBE_KM, Position, distance_km
from geosdk.knowledge.reverse import LANDMARK_KM, STREET_KM
from geosdk.locate import explanation
from geosdk.locate.belief import NO_STATE, PINNED
from geosdk.locate.calibration import logit
from geosdk.locate.estimate import CITY_KM
from geosdk.locate.pipeline import MIN_LOCATED_CONFIDENCE
from geosdk.locate.result import MIN_RADIUS_KM, candidates_of, floored
from geosdk.locate.trip.anchors import Anchor, Pin, hem_in
from geosdk.locate.trip.clocks import APART_S
from geosdk.locate.trip.motion import HOUR_S, Fitted, Scale, held_within
from geosdk.locate.trip.outlook import Outlook, Trip
from geosdk.results import Location, Place

RADII_KM = np.geomspace(0.02, HALF_GLOBE_KM, 160)
# Neighbours that move the prior less than this say nothing. A photo of no place waits for more.
MIN_TOLD = 0.15
MIN_TOLD_OF_NO_PLACE = 0.5
# A photo this sure of its country yields only to a trip that is sure too; a landmark, only to fixes this sure.
SURE = 0.9
SURE_CLOCK = 0.8
CITED_PIN = 0.1
# Hardly one photo in a hundred makes its true place less likely than this, so below it the two clearly disagree.
MIN_AGREEMENT = 0.15


@dataclass(frozen=True)
class Reading:
    """The raw masses of an outlook around its best place. ``bound`` is the mass that stayed with an anchor."""

    position: Position
    country_code: str
    bound: float
    country: float
    state: float
    town: float
    held: NDArray[np.float64]
    votes: tuple[float, float]

    @property
    def is_bound(self) -> bool:
        return self.bound >= 0.5

    def features(self, mass: float) -> list[float]:
        """Many vague photos agree on a wrong country more often than one sure photo does."""
        return [logit(mass)] if self.is_bound else [logit(mass), *self.votes]

    def scale(self, fitted: Fitted) -> Scale:
        return fitted.bound if self.is_bound else fitted.pooled

    def chances(self, fitted: Fitted) -> tuple[float, float, float]:
        """Of the country, the state and the town."""
        scale = self.scale(fitted)
        levels = ((scale.country, self.country), (scale.town, self.state), (scale.town, self.town))
        # However well they agree, photos make nothing surer than their pooled belief does.
        country, state, town = (min(level(self.features(mass)), 1 if self.is_bound else mass) for level, mass in levels)
        return country, state, town

    def radius_km(self, fitted: Fitted) -> float:
        km = RADII_KM[min(int(np.searchsorted(self.held, self.scale(fitted).share)), len(RADII_KM) - 1)]
        return float(f"{km if self.is_bound else max(km, MIN_RADIUS_KM):.2g}")


def read(outlook: Outlook) -> Reading:
    places, masses, best = outlook.belief.places, outlook.belief.probabilities, outlook.best
    held = held_within(np.append(RADII_KM, CITY_KM), places.km_from(places.points[best]), places.spread_km)
    in_country, in_state = places.countries == places.countries[best], places.states == places.states[best]
    in_town = held[-1] * in_country
    far_away = (1 - masses.sum()) * (1 - np.cos(RADII_KM / EARTH_RADIUS_KM)) / 2
    return Reading(
        places.position(best), str(places.countries[best]), float(masses[places.prototypes <= PINNED].sum()),
        float(masses[in_country].sum()), float(np.maximum(in_town, in_state & (places.states != NO_STATE)) @ masses),
        float(in_town @ masses), held[:-1] @ masses + far_away, outlook.votes,
    )  # fmt: skip


def is_told(alone: Location, outlook: Outlook) -> bool:
    """Whether the other photos say anything of this one."""
    least = MIN_TOLD_OF_NO_PLACE if alone.status == "no_place" else MIN_TOLD
    return outlook.told >= least and bool(outlook.pins or outlook.leans_on)


def _keeps_its_own(alone: Location, reading: Reading, fitted: Fitted) -> bool:
    """A wide bound never makes a sure photo less sure."""
    if alone.status != "located" or alone.radius_km is None:
        return False
    confidence, _, town = reading.chances(fitted)
    is_tighter = reading.radius_km(fitted) < alone.radius_km
    if alone.place.landmark or alone.place.city:
        if _is_at(alone, reading.position):
            return not is_tighter
        return min(town, reading.bound) < SURE if alone.place.landmark else town < MIN_LOCATED_CONFIDENCE
    if reading.country_code == alone.place.country_code:
        return not is_tighter and confidence <= alone.confidence
    return alone.confidence >= SURE and confidence < MIN_LOCATED_CONFIDENCE


def location_of(trip: Trip, number: int, knowledge: KnowledgeBase) -> Location:
    sighting, outlook = trip.sightings[number], trip.outlook(number)
    location = sighting.location
    if outlook and is_told(location, outlook):
        location = _with_trip(location, sighting.camera, outlook, trip, knowledge)
    return location.model_copy(update={"explanation": location.explanation + sighting.remark})


def _with_trip(alone: Location, camera: str, outlook: Outlook, trip: Trip, knowledge: KnowledgeBase) -> Location:
    reading, fitted = read(outlook), trip.fitted
    agrees = reading.country_code == (alone.candidates[0].place.country_code if alone.candidates else None)
    is_hemmed_in = outlook.best in outlook.pins and hem_in(outlook.pins[outlook.best].anchors, camera, trip.sightings)
    is_stray = outlook.agreement < MIN_AGREEMENT and not is_hemmed_in
    keeps_its_own = _keeps_its_own(alone, reading, fitted) and (agrees or not is_hemmed_in)
    if (is_stray and (alone.status == "located" or agrees)) or keeps_its_own:
        apart = " It disagrees with the photos around it, so it is located alone."
        return alone.model_copy(update={"explanation": alone.explanation + apart * (is_stray or not agrees)})
    is_at_own = alone.status == "located" and _is_at(alone, reading.position)
    own = alone.place if is_at_own else Place()
    confidence = reading.chances(fitted)[0]
    if agrees and alone.status == "located":
        confidence = max(confidence, alone.confidence)
    candidates = candidates_of(knowledge, outlook.belief, outlook.best, confidence)
    first, radius_km, is_located = candidates[0], reading.radius_km(fitted), confidence >= MIN_LOCATED_CONFIDENCE
    if own.landmark and radius_km > MIN_RADIUS_KM:
        # The trip confirms the town, and in it the landmark is the better position.
        first = candidates[0] = alone.candidates[0].model_copy(update={"probability": first.probability})
    place = _sure_levels(first.place, own, reading, radius_km, fitted) if is_located else Place()
    text = explanation.explain(
        place,
        _of_neighbours(trip, outlook),
        _of_clock(outlook, is_relative=bool(alone.taken_at and alone.taken_at.tzinfo) or not trip.knows_utc),
        _of_own(alone, agrees),
        "" if is_located else explanation.of_doubt(candidates),
    )
    # A landmark that the trip rules out is not what the photo shows.
    clues = [clue for clue in alone.clues if clue.kind != "landmark" or _is_at(alone, reading.position)]
    return Location(
        status="located" if is_located else "uncertain", source="trip", lat=first.lat, lon=first.lon,
        radius_km=radius_km, place=place, confidence=floored(confidence), candidates=candidates, clues=clues,
        explanation=text, stages=alone.stages, taken_at=alone.taken_at,
    )  # fmt: skip


def _is_at(alone: Location, position: Position) -> bool:
    return alone.lat is not None and distance_km(Position(alone.lat, alone.lon or 0), position) <= CITY_KM


def _sure_levels(here: Place, own: Place, reading: Reading, radius_km: float, fitted: Fitted) -> Place:
    """``here`` is what lies at the best position, and ``own`` what the photo was sure of by itself."""
    _, has_state, has_city = (chance >= MIN_LOCATED_CONFIDENCE for chance in reading.chances(fitted))
    return Place(
        country=here.country,
        country_code=here.country_code,
        state=here.state if has_state or has_city or own.state else None,
        city=(here.city if has_city else None) or own.city,
        street=(here.street if radius_km <= STREET_KM else None) or own.street,
        landmark=own.landmark or (here.landmark if radius_km <= LANDMARK_KM else None),
        sea=None if here.country else here.sea,
        across_border=here.across_border,
    )


def _of_neighbours(trip: Trip, outlook: Outlook) -> str:
    masses, pins = outlook.belief.probabilities, outlook.pins
    leading = outlook.best if outlook.best in pins else max(pins, key=masses.__getitem__, default=None)
    is_cited = leading is not None and (outlook.leans_on is None or masses[leading] >= CITED_PIN)
    bound = _of_pin(trip, pins[leading]) if leading is not None and is_cited else ""
    if outlook.leans_on is None:
        return bound
    capture, seconds = outlook.leans_on
    other = trip.sightings[capture.number]
    place = other.location.place
    shows = f", which shows {place.landmark}" if place.landmark else ""
    when = f"{_span(seconds)} {'earlier' if seconds >= 0 else 'later'}"
    return (
        f"It is pooled with the photos around it, and leans most on {other.name}{shows}, taken {when}. {bound}".strip()
    )


def _of_pin(trip: Trip, pin: Pin) -> str:
    first, last = pin.anchors[0], pin.anchors[-1]
    if first.is_track and first.source == last.source and first.time < last.time:
        off = _span(min(pin.time - first.time, last.time - pin.time))
        return f"It was taken on the track {trip.tracks[-1 - first.source].name}, {off} from its nearest point."

    def since(anchor: Anchor) -> str:
        name = trip.tracks[-1 - anchor.source].name if anchor.is_track else trip.sightings[anchor.source].name
        what = "a point of the track" if anchor.is_track else "the fix of"
        return f"{_span(pin.time - anchor.time)} {'after' if pin.time >= anchor.time else 'before'} {what} {name}"

    return f"It was taken {' and '.join(map(since, pin.anchors))}."


def _of_clock(outlook: Outlook, *, is_relative: bool) -> str:
    minutes, setting = round(-outlook.clock_s / 60), ""
    if minutes and is_relative:
        setting = f"{_span(outlook.clock_s)} {'fast' if minutes > 0 else 'slow'}"
    elif minutes:
        setting = f"at UTC{'+-'[minutes < 0]}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    if not setting or abs(outlook.clock_s) > APART_S / 2:
        return "The radius allows for the camera's clock being wrong." * (outlook.clock_chance < SURE_CLOCK)
    doubt = ", and the radius allows for other offsets" * (outlook.clock_chance < SURE_CLOCK)
    return f"The camera's clock is taken to be {setting}{doubt}."


def _of_own(alone: Location, agrees: bool) -> str:
    if alone.status == "no_place":
        return "The photo itself shows no recognisable place."
    if alone.status == "uncertain":
        return ""
    return f"By itself it {'points to' if agrees else 'would be taken for'} {alone.place}."


def _span(seconds: float) -> str:
    minutes = round(abs(seconds) / 60)
    if abs(seconds) < 60:
        return f"{abs(seconds):.0f} s"
    if abs(seconds) >= 10 * HOUR_S:
        return f"{minutes / 60:.0f} h"
    return " ".join(f"{count} {unit}" for count, unit in zip(divmod(minutes, 60), ("h", "min"), strict=True) if count)
