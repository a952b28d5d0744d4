"""Where a thing is, for someone who wants to go there. There is no routing: the host's navigation takes the entity."""

from geosdk.knowledge.spatial import Nearby
from geosdk.reason.operators import nearness, venues
from geosdk.reason.operators.holders import TOWN_KM, is_spot
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, one, some
from geosdk.reason.program.values import HERE, WORLD, DeadEndError, Things, Words

# Up to here, "where is it" asks which way and how far. Beyond, it asks in which town.
CLOSE_KM = 10.0
# Five decimals are a metre, and two are enough for the middle of a town or a region.
VENUE_DECIMALS = 5
AREA_DECIMALS = 2
# Coordinates are worth giving only if "here" is known this well.
COORDINATES_KM = 1.0


def route(hop: Hop, start: Things, end: Things) -> Things:
    origin, target = venues.place_meant(hop, start), venues.place_meant(hop, end)
    if target.iri == HERE:
        raise DeadEndError("not_understood", f"I have no routes; ask which way {start.name} is from you")
    if origin == target or WORLD in (origin.iri, target.iri) or target.is_a("dbo:Continent"):
        raise DeadEndError("not_understood", f"I cannot measure from {start.name} to {end.name}")
    near = nearness.measure(hop, [target], origin)[target.iri]
    hop.position(origin, scale_km=near.distance_km * nearness.DISTANCE_SLACK if venues.is_venue(target) else TOWN_KM)
    says = _located(hop, near, start)
    if near.distance_km >= nearness.RIGHT_THERE_KM:
        says += ". That is the straight line and not a route; a navigation app can give one"
    return Things((target,), reached={target.iri: near}, name=venues.venue_name(target), says=says)


def close_by(hop: Hop, place: Things) -> Things | None:
    """A venue near the user, placed by distance, direction and street. ``None`` for any other thing."""
    setting, first = hop.setting, some(place)[0]
    # The sight that the user is at, or that a photo shows, is asked about for its town.
    is_sought = place.meanings or not first.is_a("gs:Landmark")
    if setting.position is None or not (setting.exact and is_sought and venues.is_venue(first)):
        return None
    thing = venues.venue_meant(hop, place)
    near = nearness.measure(hop, [thing], one(setting.here))[thing.iri]
    if near.distance_km > CLOSE_KM:
        return None
    says = _located(hop, near, setting.here)
    return Things((thing,), reached={thing.iri: near}, name=venues.venue_name(thing), says=says)


def coordinates(hop: Hop, place: Things) -> Words:
    """Latitude, then longitude, in decimal degrees."""
    thing = venues.place_meant(hop, place)
    position = hop.position(thing, scale_km=COORDINATES_KM)
    is_exact = hop.setting.exact if thing.iri == HERE else venues.is_venue(thing) or not thing.classes
    decimals = VENUE_DECIMALS if is_exact else AREA_DECIMALS
    lat, lon = (f"{round(degrees, decimals) + 0.0:.{decimals}f}".rstrip("0").removesuffix(".") for degrees in position)
    if thing.iri == HERE:
        subject = "you are" if is_exact else "this place is"
    else:
        hop.fetch(queries.facts(queries.one_of("subject", [thing.iri]), ["wgs:lat", "wgs:long"]))
        subject = f"{'' if is_spot(thing) else 'the middle of '}{venues.venue_name(thing)} is"
    says = f"{subject} at {'' if is_exact else 'about '}{lat}, {lon} (latitude and longitude)"
    return venues.about(Words((f"{lat}, {lon}",), name=f"{lat}, {lon}", says=says), thing, place)


def _located(hop: Hop, near: Nearby, start: Things) -> str:
    """ "Stockmann is 400 m east of you, on Aleksanterinkatu"."""
    is_close_venue = near.distance_km <= CLOSE_KM and venues.is_venue(near.thing)
    street = venues.street_of(hop, near.thing) if is_close_venue else ""
    return f"{venues.venue_name(near.thing)} is {nearness.whereabouts(near, start)}{f', {street}' if street else ''}"
