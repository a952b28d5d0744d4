"""Steps about what lies which way."""

from dataclasses import replace
from itertools import compress

import numpy as np
import shapely

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position, compass_point, distance_km, map_bearing, map_bearings
from geosdk.reason.answer.wording import amount, called, names_of
from geosdk.reason.operators.holders import STATE_KM, TOWN_KM, country_of, is_spot
from geosdk.reason.operators.nearness import DISTANCE_SLACK, measure, shape_of
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, one
from geosdk.reason.program.values import HERE, DeadEndError, Things, Truth, Words
from geosdk.reason.vocabulary import KINDS

BEARINGS = {"north": 0, "east": 90, "south": 180, "west": 270}
SECTOR_DEGREES = 45
# Heading north means keeping within this many degrees of it.
HEADING = 20
# A stretch of border counts less the further it turns from the direction, and not at all beyond this.
WIDEST_TURN = 70
RIVAL_SHARE = 0.6
# Within these degrees of a right angle, one region is level with another.
LEVEL_TURN = 5
BORDER_CELL_DEGREES = 0.1


def direction(hop: Hop, start: Things, end: Things) -> Words:
    origin, target = one(start), one(end)
    here, there = _ends(hop, origin, target)
    point = compass_point(map_bearing(here, there))
    where = f"{amount(distance_km(here, there), 'km')} {point} of {'you' if origin.iri == HERE else called(origin)}"
    says = end.says if where in end.says else f"{called(target)} lies {where}"
    return Words((point,), name=point, says=says)


def side(hop: Hop, start: Things, way: str, end: Things) -> Words:
    """``way`` or its opposite, for "north or south?"."""
    claim = lies(hop, end, way, start)
    point = way if claim.truth else compass_point(BEARINGS[way] + 180)
    return Words((point,), name=point, says=claim.says)


def lies(hop: Hop, place: Things, way: str, reference: Things) -> Truth:
    thing, origin = one(place), one(reference)
    here, there = _ends(hop, origin, thing)
    degrees = map_bearing(here, there)
    truth, says = (
        _turn(degrees, BEARINGS[way]) < 90,
        f"{called(thing)} lies {compass_point(degrees)} of {called(origin)}",
    )
    half = way if truth else compass_point(BEARINGS[way] + 180)
    if half in compass_point(degrees):
        return Truth(truth, says=says)
    # Two countries side by side overlap in latitude, so their middles do not settle which is further north.
    if not (is_spot(thing) or is_spot(origin)) and abs(_turn(degrees, BEARINGS[way]) - 90) < LEVEL_TURN:
        raise DeadEndError("unsure", f"{says}, and neither is clearly further {way}")
    return Truth(truth, says=f"{says}, and a little to the {half}")


def toward(hop: Hop, things: Things, way: str, reference: Things) -> Things:
    """The members in a direction. A neighbour lies where its border does, however far its middle is."""
    origin = one(reference)
    name = f"those of {things.name} to the {way}"
    if not things.members:
        return replace(things, name=name)
    if origin.iri == HERE and all(KINDS["country"].holds(thing) for thing in things.meant):
        origin = country_of(hop, origin) or origin
        if hop.setting.exact and (ahead := _ahead(hop, things, origin, way)):
            return ahead
    centre = hop.position(origin, scale_km=STATE_KM)
    borders = {thing: _border(hop, origin, thing) for thing in things.meant} if len(things.meant) < 20 else {}
    if any(borders.values()):
        facing = {
            thing: sum(max(0, 1 - _turn(map_bearing(centre, cell), BEARINGS[way]) / WIDEST_TURN) for cell in border)
            for thing, border in borders.items()
        }
        kept = [thing for thing, share in facing.items() if share > RIVAL_SHARE * max(facing.values())]
        kept.sort(key=lambda thing: -facing[thing])
    else:
        others = [thing for thing in things.meant if thing.iri != origin.iri]
        lat, lon = np.array([hop.position(thing, scale_km=None) for thing in others], float).reshape(-1, 2).T
        turns = np.abs((map_bearings(centre, lat, lon) - BEARINGS[way] + 180) % 360 - 180)
        kept = list(compress(others, turns <= (SECTOR_DEGREES if borders else 90)))
    hop.fetch(queries.facts(queries.one_of("subject", (it.iri for it in kept[:20])), ["wgs:lat", "wgs:long"]))
    says = (
        f"of {things.name}, {names_of(kept)} {'lies' if len(kept) == 1 else 'lie'} to the {way}"
        if kept
        else f"none of {things.name} lies to the {way}"
    )
    name = called(kept[0]) if len(kept) == 1 else name
    return replace(things, members=tuple(kept), meanings=False, pattern=None, name=name, says=says)


def _ahead(hop: Hop, countries: Things, own: Thing, way: str) -> Things | None:
    """The neighbour whose border is met first by heading that way from here."""
    position, met = hop.setting.require_position(), {}
    for country in countries.meant:
        cells = [it for it in _border(hop, own, country) if _turn(map_bearing(position, it), BEARINGS[way]) <= HEADING]
        if cells:
            met[country] = min(distance_km(position, cell) for cell in cells)
    if not met:
        return None
    first = min(met, key=met.__getitem__)
    measure(hop, [first], hop.setting.here.members[0])
    says = f"heading {way} from this place, the first of {countries.name} is {called(first)}"
    return Things((first,), name=called(first), says=says)


def _ends(hop: Hop, origin: Thing, target: Thing) -> tuple[Position, Position]:
    """The points between which a direction is taken: from a spot, a coast or a border is met at its nearest."""
    here, there = hop.position(origin, scale_km=None), hop.position(target, scale_km=None)
    if target.iri == HERE:
        measure(hop, [origin], target)
    elif (near := measure(hop, [target], origin)[target.iri]).distance_km > 0 and not origin.has_shape:
        there = near.point
    gap_km = distance_km(here, there)
    if origin == target or gap_km == 0:
        raise DeadEndError("not_understood", f"{called(origin)} and {called(target)} are in the same place")
    for thing in (origin, target):
        hop.position(thing, scale_km=max(gap_km * DISTANCE_SLACK, TOWN_KM))
    return here, there


def _border(hop: Hop, first: Thing, second: Thing) -> list[Position]:
    """The border that two areas share, as the grid cells that it passes through."""
    if not (first.has_shape and second.has_shape):
        return []
    cells = []
    for thing in (first, second):
        points = shapely.get_coordinates(shapely.segmentize(shape_of(hop, thing), BORDER_CELL_DEGREES))
        cells.append(np.unique(np.round((points[:, 0] + 1j * points[:, 1]) / BORDER_CELL_DEGREES)))
    return [Position(cell.imag, cell.real) for cell in np.intersect1d(cells[0], cells[1]) * BORDER_CELL_DEGREES]


def _turn(degrees: float, other: float) -> float:
    return abs((degrees - other + 180) % 360 - 180)
