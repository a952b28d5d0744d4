"""Steps about the equator, the tropics and the hemispheres."""

import numpy as np

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import EARTH_RADIUS_KM
from geosdk.reason.answer.wording import called
from geosdk.reason.operators.nearness import measure, shape_of
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, one
from geosdk.reason.program.values import HERE, DeadEndError, Numbers, Things, Truth, Words

TROPIC_DEGREES = 23.436


def tropical(hop: Hop, place: Things) -> Truth:
    south, north = _latitudes(hop, one(place))
    is_in = south <= TROPIC_DEGREES and north >= -TROPIC_DEGREES
    partly = "partly " if is_in and max(-south, north) > TROPIC_DEGREES else ""
    return Truth(is_in, says=f"{place.name} is {partly}{'between' if is_in else 'outside'} the tropics")


def from_equator(hop: Hop, place: Things) -> Numbers:
    thing = one(place)
    south, north = _latitudes(hop, thing)
    gap_km = float(np.radians(max(south, -north, 0)) * EARTH_RADIUS_KM)
    says = f"{place.name} is {{0}} from the equator"
    return Numbers((gap_km,), "km", (thing,), name=f"the distance of {place.name} from the equator", says=says)


def hemisphere(hop: Hop, place: Things) -> Words:
    thing = one(place)
    south, north = _latitudes(hop, thing)
    halves = [half for half, is_in in (("Northern", north > 0), ("Southern", south < 0)) if is_in]
    side = "Eastern" if hop.position(thing, scale_km=None).lon >= 0 else "Western"
    says = f"{place.name} is in the {' and the '.join(halves)} Hemisphere"
    words = tuple(f"{half} Hemisphere" for half in halves)
    return Words(words, synonyms=(*halves, side), name=words[0] if words else "the equator", says=says)


def _latitudes(hop: Hop, thing: Thing) -> tuple[float, float]:
    """The southern and northern limits of a place."""
    if thing.is_a("dbo:Continent"):
        raise DeadEndError("not_covered", f"I do not hold the outline of {called(thing)}")
    lat = hop.position(thing, scale_km=1000).lat
    if thing.iri == HERE:
        country = hop.setting.around.country or hop.setting.around.sea
        measure(hop, [country] if country else [], thing)
        return lat, lat
    hop.fetch(queries.facts(queries.one_of("subject", [thing.iri]), ["wgs:lat"]))
    _, south, _, north = shape_of(hop, thing).bounds
    return south, north
