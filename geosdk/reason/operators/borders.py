"""Steps about how far a border is."""

from geosdk.knowledge.borders import BORDER_ERROR_KM, Borders, Crossing
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position, bearing, compass_point
from geosdk.knowledge.reverse import OUTLINE_ERROR_KM
from geosdk.knowledge.spatial import Nearby
from geosdk.reason.answer.wording import called
from geosdk.reason.operators.holders import TOWN_KM, around, country_of, is_spot
from geosdk.reason.operators.nearness import DISTANCE_SLACK, measure
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, one
from geosdk.reason.program.values import HERE, DeadEndError, Numbers, Things


def border_distance(hop: Hop, place: Things) -> Numbers:
    """To the nearest land border of the country that a place is in, in a straight line."""
    spot, position = _spot(hop, place)
    own = country_of(hop, spot) or around(hop, spot).country
    if own is None:
        raise DeadEndError("not_covered", f"{place.name} is in no country; name the country whose border you mean")
    if (crossing := _crossing(hop, position, own)) is None:
        raise DeadEndError("not_covered", f"{called(own)} has no land border")
    other = hop.knowledge.countries_by_code[crossing.code]
    near = _reached(hop, spot, position, other, crossing)
    return _distance(hop, spot, near, f"the nearest land border, with {called(other)},")


def border_with(hop: Hop, place: Things, country: Things) -> Numbers:
    """To a country's land border; or, from a country that it does not adjoin, to its coast if that is nearer."""
    spot, position = _spot(hop, place)
    target = next((thing for thing in country.members if thing.iri in hop.knowledge.country_codes), None)
    target = target if target and country.meanings else one(country)
    found_in = around(hop, spot)
    own = country_of(hop, spot) or found_in.country
    if target == own:
        return border_distance(hop, place)
    if not target.has_shape:
        raise DeadEndError("not_covered", f"I do not hold the outline of {called(target)}")
    outline = measure(hop, [target], spot)[target.iri]
    if target.iri not in hop.knowledge.country_codes:
        if outline.distance_km == 0 or target == found_in.state:
            raise DeadEndError("not_covered", f"{place.name} is in {called(target)}, and I measure national borders")
        return _distance(hop, spot, outline, f"the edge of {called(target)}")
    codes, crossing = hop.knowledge.country_codes, _crossing(hop, position, target)
    adjoins = own is not None and codes.get(own.iri) in _borders(hop).neighbours(codes[target.iri])
    if crossing is None or (not adjoins and outline.distance_km + OUTLINE_ERROR_KM < crossing.distance_km):
        apart = f", which has no land border with {called(own)}," if own else ""
        return _distance(hop, spot, outline, f"the coast of {called(target)}{apart}")
    near = _reached(hop, spot, position, target, crossing)
    return _distance(hop, spot, near, f"the border of {called(target)}")


def _spot(hop: Hop, place: Things) -> tuple[Thing, Position]:
    spot = one(place)
    if not is_spot(spot):
        raise DeadEndError("unsure", f"that varies across {called(spot)}; name a town")
    return spot, hop.position(spot, scale_km=None)


def _borders(hop: Hop) -> Borders:
    if hop.knowledge.borders is None:
        raise DeadEndError("not_covered", "this bundle has no borders; `geosdk setup` adds them")
    return hop.knowledge.borders


def _crossing(hop: Hop, position: Position, country: Thing) -> Crossing | None:
    if (code := hop.knowledge.country_codes.get(country.iri)) is None:
        raise DeadEndError("not_covered", f"I do not hold the borders of {called(country)}")
    return _borders(hop).nearest_crossing(position, code)


def _reached(hop: Hop, spot: Thing, position: Position, country: Thing, crossing: Crossing) -> Nearby:
    """The way to a crossing into a country, which becomes the step's evidence."""
    hop.origin = called(spot)
    hop.fetch(queries.distances([country], position, borders_km={country.iri: crossing.distance_km}))
    return Nearby(country, crossing.distance_km, position, crossing.point)


def _distance(hop: Hop, spot: Thing, near: Nearby, what: str) -> Numbers:
    hop.position(spot, scale_km=max(near.distance_km * DISTANCE_SLACK, TOWN_KM))
    origin = "you" if spot.iri == HERE else called(spot)
    if near.distance_km <= BORDER_ERROR_KM:
        says = f"{what} is within {BORDER_ERROR_KM * 1000:.0f} m of {origin}"
    else:
        says = f"{what} is {{0}} {compass_point(bearing(near.origin, near.point))} of {origin} in a straight line"
    name, reached = f"the distance to {what.removesuffix(',')}", {near.thing.iri: near}
    return Numbers((near.distance_km,), "km", (near.thing,), reached=reached, name=name, says=says)
