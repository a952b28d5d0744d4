"""Steps about distance. The spatial index picks the candidates, and SPARQL measures them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import compass_point, distance_km, distances_km, map_bearing
from geosdk.knowledge.reverse import town_radius_km
from geosdk.knowledge.spatial import Nearby, gap, rough_gaps
from geosdk.reason.answer.wording import amount, called, listed
from geosdk.reason.operators.holders import TOWN_KM, country_of
from geosdk.reason.operators.logic import in_unit
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, one, some
from geosdk.reason.program.values import HERE, DeadEndError, Numbers, Things
from geosdk.reason.vocabulary import Kind

# "Nearby" is this many times a class's reach: 500 m for a café, 80 km for a lake.
NEARBY_REACHES = 10
NEARBY_LIMIT_KM = 100.0
# A feature this many times its reach away is still in sight, and probably the one that is meant.
IN_SIGHT_REACHES = 3
# The nearest one that I know of may not be the nearest.
UNCOVERED_TRUST = 0.75
# A circle that crosses the edge of an extract is searched if this much of it is inside, and the answer says so.
MIN_MAPPED = 0.7
# An answer about a distance holds while "here" moves by less than this share of it.
DISTANCE_SLACK = 0.2
FINALISTS = 5


def scale_of(kind: Kind) -> float:
    """How exactly a position must be known to find such a thing: a town will do for a lake, not for a café."""
    return kind.reach_km if kind.reach_km and kind.reach_km < 1 else TOWN_KM


def measure(hop: Hop, things: Sequence[Thing], origin: Thing) -> dict[str, Nearby]:
    """The distance from a place to each of some things, by IRI."""
    start = shape_of(hop, origin)
    hop.origin = called(origin)
    point = hop.position(origin, scale_km=None)
    hop.fetch(queries.distances(things[: queries.LONGEST_SET], point if origin.iri == HERE else origin))
    gaps = {thing: gap(start, shape_of(hop, thing)) for thing in things}
    return {thing.iri: Nearby(thing, distance_km(*ends), *ends) for thing, ends in gaps.items()}


def nearest(hop: Hop, kind: Kind, place: Things) -> Things:
    origin = one(place)
    position = hop.position(origin, scale_km=scale_of(kind))
    claims = hop.knowledge.sources.covering(kind.full_iri, position)
    claim = next((claim for claim in claims if claim.whole), None)
    own = country_of(hop, origin) if kind.name == "country" else None

    def is_other(thing: Thing) -> bool:
        return thing not in (origin, own)

    if origin.has_shape and not origin.is_a("dbo:City") and claim:
        return _nearest_to_area(hop, kind, origin)
    limit = {} if claim else {"limit_km": IN_SIGHT_REACHES * (kind.reach_km or 0)}
    near = hop.knowledge.spatial.nearest(position, kind.iri, accept=is_other, **limit)
    if near is None:
        raise DeadEndError("not_covered", _uncovered(kind, place))
    measure(hop, [near.thing], origin)
    # A nearer one may lie just beyond the edge of what the source covers.
    is_sure = claim is not None and claim.share_of(position, near.distance_km) == 1
    which = f"of the {claim.note}, the nearest" if claim and kind.vague else f"the nearest {kind.label}"
    says = f"{which} to {place.name}{'' if is_sure else ' that I know of'} is {_placed(near)}"
    trust = 1.0 if is_sure else UNCOVERED_TRUST
    return Things((near.thing,), reached={near.thing.iri: near}, name=called(near.thing), says=says, trust=trust)


def within(hop: Hop, kind: Kind, place: Things, radius: Numbers) -> Things:
    return _within(hop, kind, place, in_unit(radius, "km"))


def around(hop: Hop, kind: Kind, place: Things) -> Things:
    origin = one(place)
    radius_km = min(NEARBY_REACHES * (kind.reach_km or NEARBY_LIMIT_KM), NEARBY_LIMIT_KM)
    return _within(hop, kind, place, max(radius_km, town_radius_km(origin) if origin.is_a("dbo:City") else 0))


def on(hop: Hop, kind: Kind, area: Thing) -> tuple[Thing, ...]:
    """The things of a class that touch an area's outline or lie within it."""
    shape, centre = shape_of(hop, area), hop.position(area, scale_km=None)
    corners = shapely.get_coordinates(shape)
    radius_km = float(distances_km(centre, corners[:, 1], corners[:, 0]).max())
    pieces = shapely.STRtree(shapely.get_parts(shape))
    found = [
        near.thing
        for near in hop.knowledge.spatial.within(centre, radius_km, kind.iri)
        if near.thing != area and pieces.query(shapely.get_parts(shape_of(hop, near.thing)), "intersects").size
    ]
    measure(hop, found[: queries.LONGEST_SET], area)
    return tuple(found)


def closest(hop: Hop, things: Things, place: Things, order: str) -> Things:
    origin = one(place)
    others = [thing for thing in some(things) if thing != origin]
    is_sure = things.whole or (things.main and order == "most")
    if not others or not (is_sure or (things.reached and order == "most")):
        raise DeadEndError("not_covered", f"I do not hold all of {things.name}")
    hop.position(origin, scale_km=TOWN_KM)
    reached = measure(hop, _finalists(hop, others, origin, farthest=order != "most"), origin)
    near = (min if order == "most" else max)(reached.values(), key=lambda near: near.distance_km)
    hop.keep(row for row in hop.rows if row.subject == near.thing.iri)
    extreme = "nearest to" if order == "most" else "farthest from"
    says = f"of {things.name}, the {extreme} {place.name}{'' if is_sure else ' that I know of'} is {_placed(near)}"
    trust = 1.0 if is_sure else UNCOVERED_TRUST
    return Things((near.thing,), reached={near.thing.iri: near}, name=called(near.thing), says=says, trust=trust)


def distance(hop: Hop, start: Things, end: Things) -> Numbers:
    origin, target = (one(end), one(start)) if one(end).iri == HERE else (one(start), one(end))
    if origin == target or target.is_a("dbo:Continent") or origin.is_a("dbo:Continent"):
        raise DeadEndError("not_understood", f"I cannot measure from {start.name} to {end.name}")
    reached = measure(hop, [target], origin)
    gap_km = reached[target.iri].distance_km
    hop.position(origin, scale_km=max(gap_km * DISTANCE_SLACK, TOWN_KM))
    says = f"{called(target)} is {{0}} from {called(origin)} in a straight line"
    return Numbers((gap_km,), "km", (target,), reached=reached, name=f"the distance to {called(target)}", says=says)


def _within(hop: Hop, kind: Kind, place: Things, radius_km: float) -> Things:
    origin = one(place)
    position = hop.position(origin, scale_km=max(radius_km * DISTANCE_SLACK, scale_of(kind)))
    if origin.has_shape and radius_km > 0 and origin.is_a("dbo:Country", "dbo:AdministrativeRegion", "dbo:River"):
        raise DeadEndError("not_covered", f"I cannot search along the whole of {place.name}")
    claims = hop.knowledge.sources.covering(kind.full_iri, position)
    mapped = max((claim.share_of(position, radius_km) for claim in claims if claim.whole), default=0.0)
    main = mapped >= MIN_MAPPED
    own = country_of(hop, origin) if kind.name == "country" else None
    found = [
        near for near in hop.knowledge.spatial.within(position, radius_km, kind.iri) if near.thing not in (origin, own)
    ]
    if not found and not main:
        raise DeadEndError("not_covered", _uncovered(kind, place))
    measure(hop, [near.thing for near in found[: queries.LONGEST_SET]], origin)
    what = claims[0].note if main and kind.vague else kind.plural
    name = f"the {what} within {amount(radius_km, 'km')} of {place.name}"
    name += " as far as the map goes" if main and mapped < 1 else ""
    each = listed(f"{called(near.thing)} ({amount(near.distance_km, 'km')})" for near in found)
    return Things(
        tuple(near.thing for near in found),
        whole=main and (not kind.vague or kind.name.endswith("airport")),
        main=main,
        leaders=len(found) * main,
        trust=mapped if main else 1.0,
        reached={near.thing.iri: near for near in found},
        name=name,
        says=f"{name} {'are' if main else 'include'} {each}" if found else name.replace("the ", "there are no ", 1),
    )


def _nearest_to_area(hop: Hop, kind: Kind, area: Thing) -> Things:
    """From an outline, the nearest to its middle is only a candidate: measure all that could beat it."""
    centre, corners = hop.position(area, scale_km=None), shapely.get_coordinates(shape_of(hop, area))
    spatial = hop.knowledge.spatial
    first = spatial.nearest(centre, kind.iri, accept=lambda thing: thing != area)
    radius_km = float(distances_km(centre, corners[:, 1], corners[:, 0]).max()) + (first.distance_km if first else 0)
    others = [near.thing for near in spatial.within(centre, radius_km, kind.iri) if near.thing != area]
    ranked = sorted(measure(hop, _finalists(hop, others, area), area).values(), key=lambda near: near.distance_km)
    if not ranked or (len(ranked) > 1 and ranked[1].distance_km == 0):
        raise DeadEndError("unsure", f"no single {kind.label} is nearest to {called(area)}")
    near = ranked[0]
    hop.keep(row for row in hop.rows if row.subject == near.thing.iri)
    says = f"the nearest {kind.label} to {called(area)} is {_placed(near)}"
    return Things((near.thing,), reached={near.thing.iri: near}, name=called(near.thing), says=says)


def _finalists(hop: Hop, things: Sequence[Thing], origin: Thing, *, farthest: bool = False) -> list[Thing]:
    """The few that a rough distance puts first: measuring between two long outlines takes a tenth of a second."""
    gaps = rough_gaps(shape_of(hop, origin), [shape_of(hop, thing) for thing in things]) if things else np.empty(0)
    return [things[index] for index in np.argsort(-gaps if farthest else gaps, kind="stable")[:FINALISTS]]


def shape_of(hop: Hop, thing: Thing) -> Any:
    if thing.has_shape:
        return hop.knowledge.spatial.shape(thing)
    position = hop.position(thing, scale_km=None)
    return shapely.Point(position.lon, position.lat)


def _placed(near: Nearby) -> str:
    if near.distance_km < 0.001:
        return f"{called(near.thing)}, right there"
    way = compass_point(map_bearing(near.origin, near.point))
    return f"{called(near.thing)}, {amount(near.distance_km, 'km')} to the {way}"


def _uncovered(kind: Kind, place: Things) -> str:
    return f"no snapshot holds all the {kind.plural} around {place.name}; an OpenStreetMap extract of it may"
