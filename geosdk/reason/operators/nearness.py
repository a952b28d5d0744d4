"""Steps about distance. The spatial index picks the candidates, and SPARQL measures them."""

import math
from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from geosdk.knowledge.coverage import WHOLE_WORLD, Coverage
from geosdk.knowledge.gazetteer import TOWN_CLASSES, Thing
from geosdk.knowledge.geodesy import compass_point, distance_km, distances_km, map_bearing
from geosdk.knowledge.names import name_key
from geosdk.knowledge.reverse import by_border, town_radius_km
from geosdk.knowledge.spatial import Nearby, gap, rough_gaps
from geosdk.reason.answer.wording import amount, called, listed, ordinal, with_article
from geosdk.reason.operators import candidates, venues
from geosdk.reason.operators.holders import TOWN_KM, country_of
from geosdk.reason.operators.logic import in_unit
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, one, some
from geosdk.reason.program.values import HERE, DeadEndError, Numbers, Things
from geosdk.reason.vocabulary import KINDS, Kind
from geosdk.reason.vocabulary.catalogue import kind_of
from geosdk.reason.vocabulary.tag_rules import predicate_of

# "Nearby" is this many times a class's reach: 500 m for a café, 80 km for a lake.
NEARBY_REACHES = 10
NEARBY_LIMIT_KM = 100.0
# A feature this many times its reach away is still in sight, and probably the one that is meant.
IN_SIGHT_REACHES = 3
# Only the well-known national parks are held, so beyond this a lesser one is probably nearer.
DAY_TRIP_KM = 50.0
# The nearest one that I know of may not be the nearest.
UNCOVERED_TRUST = 0.75
# A circle that crosses the edge of an extract is searched if this much of it is inside, and the answer says so.
MIN_MAPPED = 0.7
# An answer about a distance holds while "here" moves by less than this share of it.
DISTANCE_SLACK = 0.2
LARGEST_VILLAGE = 5000
# From this distance, the road may be much longer than the straight line.
LONG_WAY_KM = 2.0
# Beyond this, the way on a map and the shortest way differ.
FARTHEST_BEARING_KM = 2000.0
FINALISTS = 5
WIDEST_NEARBY_KM = 5.0
# In central Europe a wider circle holds ten thousand small towns, so it is searched for cities.
WIDEST_SMALL_TOWNS_KM = 200.0
RIGHT_THERE_KM = 0.001
_VAST = ("dbo:Country", "dbo:AdministrativeRegion", "dbo:River")


def scale_of(kind: Kind) -> float:
    """How exactly a position must be known to find such a thing: a town will do for a lake, not for a café."""
    return kind.reach_km if kind.reach_km and kind.reach_km < 1 else TOWN_KM


def measure(hop: Hop, things: Sequence[Thing], origin: Thing, kind: Kind | None = None) -> dict[str, Nearby]:
    """The distance from a place to each of some things, by IRI. The tags that ``kind`` tests are fetched with it."""
    start = shape_of(hop, origin)
    hop.origin = called(origin)
    point = hop.position(origin, scale_km=None)
    tested = [predicate_of(key) for key in candidates.keys_tested(kind)] if kind else []
    gaps = {thing: gap(start, shape_of(hop, thing)) for thing in things}
    rough = {thing.iri: Nearby(thing, distance_km(*ends), *ends) for thing, ends in gaps.items()}
    reached = {iri: near if origin.has_shape else by_border(hop.knowledge, near) for iri, near in rough.items()}
    borders_km = {iri: near.distance_km for iri, near in reached.items() if near is not rough[iri]}
    shown = things[: queries.LONGEST_SET]
    hop.fetch(queries.distances(shown, point if origin.iri == HERE else origin, tested, borders_km))
    return reached


def nearest(hop: Hop, kind: Kind, place: Things) -> Things:
    return _nearest(hop, kind, place)


def nearest_toward(hop: Hop, kind: Kind, way: str, place: Things) -> Things:
    return _nearest(hop, kind, place, way=way)


def nth_nearest(hop: Hop, kind: Kind, place: Things, rank: Numbers) -> Things:
    return _nearest(hop, kind, place, rank=int(rank.numbers[0]))


def _nearest(hop: Hop, kind: Kind, place: Things, *, way: str = "", rank: int = 1) -> Things:
    origin = one(place)
    position = hop.position(origin, scale_km=scale_of(kind))
    claim = next((claim for claim in candidates.claims_at(hop.knowledge, kind, position) if claim.whole), None)
    own = country_of(hop, origin) if kind.name == "country" else None
    is_plain = rank == 1 and not (way or kind.conditions or hop.setting.excluded)
    if origin.has_shape and not origin.is_a("dbo:City") and claim and is_plain:
        return _nearest_to_area(hop, kind, origin, candidates.extent_km(claim, position))
    if origin.has_shape and origin.is_a(*_VAST) and not (is_plain or origin.is_a("dbo:City")):
        raise DeadEndError("not_covered", f"I cannot search along the whole of {place.name}")
    skipped: set[str] = set()

    def is_wanted(near: Nearby) -> bool:
        if near.thing.iri in hop.setting.excluded:
            skipped.add(near.thing.iri)
            return False
        lies_all_around = kind.name in ("desert", "range")  # for someone who is in it
        is_that_way = not way or (way in _way_to(near) if near.distance_km > 0 else lies_all_around)
        # A hamlet that is held for its sight is no city, but it may be the nearest town.
        is_in_class = claim is None or bool(searched.unites) or claim.describes(near.thing)
        if kind.name == "village" and near.thing.is_a("dbo:City") and (near.thing.population or 0) > LARGEST_VILLAGE:
            return False
        return is_that_way and is_in_class and near.thing not in (origin, own)

    in_sight_km = DAY_TRIP_KM if kind.name == "national_park" else IN_SIGHT_REACHES * (kind.reach_km or 0)
    # An extract has most of its beaches and stadiums too, though it does not claim them all.
    mapped = claim or next(iter(hop.knowledge.sources.covering(KINDS["cafe"].full_iri, position)), None)
    limit_km = max(in_sight_km, candidates.extent_km(mapped, position) if mapped else 0)
    searched = replace(kind, unites=["dbo:Settlement"]) if kind.name == "village" else kind
    found = candidates.nearest(hop.knowledge, searched, position, count=rank, limit_km=limit_km, accept=is_wanted)
    if len(found.members) < rank:
        other = "other " if skipped else f"{ordinal(rank)} " if found.members else ""
        where = f"{way} of" if way else f"within {amount(found.radius_km, 'km')} of"
        none = f"the map has no {other}{kind.label} {where} {origin_name(place)}{_untagged(found.unknown)}"
        if likely := next((near for near in found.unknown if _may_do(kind, near.thing)), None):
            none += f". The nearest that may do is {_placed(likely, place, kind)}"
        if candidates.may_be_misread(hop.knowledge, kind, position, found.radius_km):
            none = _misread(kind, f"{where} {origin_name(place)}")
        if claim is None and (mapped or kind.name == "national_park"):
            none = none.replace("the map has no", "I know of no", 1)
        elif claim is None:
            none = _uncovered(kind, place)
        raise DeadEndError("not_covered", none)
    near = by_border(hop.knowledge, found.members[-1])
    measure(hop, [near.thing], origin, kind)
    # A nearer one may lie just beyond the edge of what the source covers.
    is_sure = claim is not None and claim.share_of(position, near.distance_km) == 1
    which = f"the {'next ' * bool(skipped)}{f'{ordinal(rank)} ' * (rank > 1)}nearest"
    note = _note(kind, claim) if claim and claim.describes(near.thing) else None
    label, that, clause = kind.label.partition(" that ")
    which = f"of the {note}, {which}" if note else f"{which} {label}"
    is_mapped = claim is not None and (not claim.source.area.covers(WHOLE_WORLD) or (kind.vague and not note))
    which += f" to the {way}" * bool(way) + (" on the map" * is_mapped if is_sure else " that I know of")
    says = f"{which}{that}{clause} is {_placed(near, place, kind)}{_details(hop, kind, near.thing)}"
    if found.unknown:
        says += f". {'A nearer one' if len(found.unknown) == 1 else 'Nearer ones'} may do too, but the map does not say"
    trust = 1.0 if is_sure else UNCOVERED_TRUST
    name = called(near.thing) if near.thing.name else f"the {kind.label}"
    return Things((near.thing,), reached={near.thing.iri: near}, name=name, says=says, trust=trust)


def within(hop: Hop, kind: Kind, place: Things, radius: Numbers) -> Things:
    return _within(hop, kind, place, in_unit(radius, "km"))


def around(hop: Hop, kind: Kind, place: Things) -> Things:
    origin = one(place)
    radius_km = min(NEARBY_REACHES * (kind.reach_km or NEARBY_LIMIT_KM), NEARBY_LIMIT_KM)
    if KINDS["city"].holds(origin):
        return _within(hop, kind, place, max(radius_km, town_radius_km(origin) if origin.is_a(*TOWN_CLASSES) else 0))
    if scale_of(kind) < 1:
        # Where there is none within a short walk, "near me" reaches as far as the nearest.
        position, limit_km = hop.position(origin, scale_km=None), max(radius_km, WIDEST_NEARBY_KM)
        first = candidates.nearest(hop.knowledge, kind, position, limit_km=limit_km).members
        if first and first[0].distance_km > radius_km:
            radius_km = math.ceil(first[0].distance_km)
    return _within(hop, kind, place, radius_km)


def on(hop: Hop, kind: Kind, area: Thing) -> tuple[Thing, ...]:
    """The things of a class that touch an area's outline or lie within it."""
    shape, centre = shape_of(hop, area), hop.position(area, scale_km=None)
    corners = shapely.get_coordinates(shape)
    radius_km = float(distances_km(centre, corners[:, 1], corners[:, 0]).max())
    pieces = shapely.STRtree(shapely.get_parts(shape))
    found = [
        near.thing
        for near in hop.knowledge.spatial.within(centre, radius_km, *kind.searched)
        if near.thing != area and pieces.query(shapely.get_parts(shape_of(hop, near.thing)), "intersects").size
    ]
    candidates.claims_at(hop.knowledge, kind, centre)
    found = meeting(hop, kind, found, f"in {called(area)}")
    measure(hop, found[: queries.LONGEST_SET], area, kind)
    return tuple(found)


def meeting(hop: Hop, kind: Kind, things: Sequence[Thing], where: str) -> list[Thing]:
    """Those that meet the kind's conditions. That none does is not known while some are untagged."""
    verdicts = candidates.verdicts(hop.knowledge, kind, things)
    if None in verdicts and True not in verdicts:
        unknown = [thing for thing, verdict in zip(things, verdicts, strict=True) if verdict is None]
        raise DeadEndError("not_covered", f"the map has no {kind.label} {where}{_untagged(unknown)}")
    return [thing for thing, verdict in zip(things, verdicts, strict=True) if verdict]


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
    extreme = "nearest" if order == "most" else "farthest"
    says = f"of {things.name}, the {extreme}{'' if is_sure else ' that I know of'} is {_placed(near, place)}"
    trust = 1.0 if is_sure else UNCOVERED_TRUST
    return Things((near.thing,), reached={near.thing.iri: near}, name=called(near.thing), says=says, trust=trust)


def distance(hop: Hop, start: Things, end: Things) -> Numbers:
    start, end = (end, start) if some(end)[0].iri == HERE else (start, end)
    origin, target = venues.place_meant(hop, start), venues.place_meant(hop, end)
    if origin == target or target.is_a("dbo:Continent") or origin.is_a("dbo:Continent"):
        raise DeadEndError("not_understood", f"I cannot measure from {start.name} to {end.name}")
    reached = measure(hop, [target], origin)
    gap_km = reached[target.iri].distance_km
    hop.position(origin, scale_km=max(gap_km * DISTANCE_SLACK, TOWN_KM))
    says = _distance_sentence(reached[target.iri], origin, start, end)
    return Numbers((gap_km,), "km", (target,), reached=reached, name=f"the distance to {called(target)}", says=says)


def _distance_sentence(near: Nearby, origin: Thing, start: Things, end: Things) -> str:
    """The step that chose the place may have said how far it is, and then its sentence serves."""
    said, is_long = whereabouts(near, start), near.distance_km >= LONG_WAY_KM
    if near.distance_km < RIGHT_THERE_KM and origin.iri == HERE and venues.is_venue(near.thing):
        return end.says if said in end.says else f"{venues.venue_name(near.thing)} is {said}"
    if near.distance_km == 0 and origin.iri == HERE and near.thing.is_a("dbo:Country", "dbo:AdministrativeRegion"):
        return f"you are in {called(near.thing)}"
    where = f"{{0}} {_way_to(near)} of {origin_name(start)}" if near.distance_km >= RIGHT_THERE_KM else ""
    if where and said in end.says and near.thing.iri in end.reached:
        return end.says.replace(said, where) + " in a straight line" * (is_long and end.says.endswith(said))
    if not where or origin.iri != HERE or near.distance_km > FARTHEST_BEARING_KM:
        where = f"{{0}} from {'you' if origin.iri == HERE else called(origin)}"
    return f"{venues.venue_name(near.thing)} is {where}{' in a straight line' * is_long}"


def _within(hop: Hop, kind: Kind, place: Things, radius_km: float) -> Things:
    origin = one(place)
    position = hop.position(origin, scale_km=max(radius_km * DISTANCE_SLACK, scale_of(kind)))
    if origin.has_shape and radius_km > 0 and origin.is_a(*_VAST):
        raise DeadEndError("not_covered", f"I cannot search along the whole of {place.name}")
    if kind.like and radius_km > WIDEST_SMALL_TOWNS_KM:
        if not kind.unites:
            raise DeadEndError("not_covered", f"there are too many {kind.plural} within {amount(radius_km, 'km')}")
        kind = KINDS[kind.like]
    claims = candidates.claims_at(hop.knowledge, kind, position)
    mapped = max((claim.share_of(position, radius_km) for claim in claims if claim.whole), default=0.0)
    main = mapped >= MIN_MAPPED
    own = country_of(hop, origin) if kind.name == "country" else None
    searched = candidates.within(hop.knowledge, kind, position, radius_km)
    found = [by_border(hop.knowledge, near) for near in searched.members if near.thing not in (origin, own)]
    found = [near for near in found if near.distance_km <= radius_km]
    found = [near for near in found if not main or claims[0].describes(near.thing)]
    where = f"within {amount(radius_km, 'km')} of {origin_name(place)}"
    if not found and not main:
        raise DeadEndError("not_covered", _uncovered(kind, place))
    if not found and candidates.may_be_misread(hop.knowledge, kind, position, radius_km):
        raise DeadEndError("not_covered", _misread(kind, where))
    if not found and searched.unknown:
        raise DeadEndError("not_covered", f"the map has no {kind.label} {where}{_untagged(searched.unknown)}")
    measure(hop, [near.thing for near in found[: queries.LONGEST_SET]], origin, kind)
    name = f"the {(main and _note(kind, claims[0])) or kind.plural} {where}"
    says = _list_sentence(kind, found, name, is_whole=main)
    if main and mapped < 1:
        name, says = f"{name} as far as the map goes", f"as far as the map goes, {says}"
    if others := len(searched.unknown):
        says += f", leaving out {others:,} for which the map does not say"
    name += " (leaving out those for which the map does not say)" if searched.unknown else ""
    return Things(
        tuple(near.thing for near in found),
        whole=main and (not kind.vague or kind.name.endswith("airport")),
        main=main,
        leaders=len(found) * main,
        trust=mapped if main else 1.0,
        reached={near.thing.iri: near for near in found},
        name=name,
        says=says,
    )


def _list_sentence(kind: Kind, found: Sequence[Nearby], name: str, *, is_whole: bool) -> str:
    if not found:
        return name.replace("the ", "there are no ", 1)
    names = [_named(near.thing, kind) for near in found]
    each = listed(
        f"{own or near.thing.name or 'one with no name'} ({course(near)})" if any(names) else course(near)
        for own, near in zip(names, found, strict=True)
    )
    if not is_whole:
        return f"{name} include {each if any(names) else f'those {each}'}"
    if len(found) == 1 and name.startswith(f"the {kind.plural} "):
        return f"the only {kind.label}{name.removeprefix(f'the {kind.plural}')} is {each}"
    return f"{name} are {each}"


def _note(kind: Kind, claim: Coverage) -> str | None:
    """What a vague class is taken to be: "towns of 15,000 people or more". No source draws a line round villages."""
    return claim.note if kind.vague and (kind.unites or not kind.like) else None


def _nearest_to_area(hop: Hop, kind: Kind, area: Thing, limit_km: float) -> Things:
    """From an outline, the nearest to its middle is only a candidate: measure all that could beat it."""
    centre, corners = hop.position(area, scale_km=None), shapely.get_coordinates(shape_of(hop, area))
    spatial = hop.knowledge.spatial
    first = spatial.nearest(centre, *kind.searched, limit_km=limit_km, accept=lambda thing: thing != area)
    radius_km = float(distances_km(centre, corners[:, 1], corners[:, 0]).max()) + (first.distance_km if first else 0)
    if kind.like and radius_km > WIDEST_SMALL_TOWNS_KM:
        raise DeadEndError("unsure", f"no single {kind.label} is nearest to {called(area)}")
    others = [near.thing for near in spatial.within(centre, radius_km, *kind.searched) if near.thing != area]
    ranked = sorted(measure(hop, _finalists(hop, others, area), area).values(), key=lambda near: near.distance_km)
    if (
        venues.is_venue(area) and first and ranked and ranked[0].distance_km == 0
    ):  # any café in a department store will do
        ranked = [near for near in ranked if near.thing == first.thing and near.distance_km == 0] or ranked[:1]
    if not ranked or (len(ranked) > 1 and ranked[1].distance_km == 0):
        raise DeadEndError("unsure", f"no single {kind.label} is nearest to {called(area)}")
    near = ranked[0]
    hop.keep(row for row in hop.rows if row.subject == near.thing.iri)
    says = f"the nearest {kind.label} is {_placed(near, Things((area,), name=called(area)), kind)}"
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


def origin_name(place: Things) -> str:
    return "you" if some(place)[0].iri == HERE else place.name


def course(near: Nearby) -> str:
    """How far and which way: "63 m south-west"."""
    return f"{amount(near.distance_km, 'km')} {_way_to(near)}" if near.distance_km >= RIGHT_THERE_KM else "right there"


def _way_to(near: Nearby) -> str:
    return compass_point(map_bearing(near.origin, near.point))


def _named(thing: Thing, kind: Kind | None) -> str | None:
    """What to call a thing beside its kind, if that leaves anything to say."""
    if kind and candidates.is_host(kind, thing) and (host := kind_of(thing)):
        return f"at {called(thing) if thing.name else with_article(host.label)}"
    if kind and thing.name is None:
        own = kind_of(thing) if kind.unites and "@" not in kind.name else None
        return with_article(own.label) if own else None
    return None if kind and (thing.name or "").casefold() == kind.label.casefold() else called(thing)


def whereabouts(near: Nearby, place: Things) -> str:
    """As seen from a place: "63 m south-west of you"."""
    is_here = some(place)[0].iri == HERE
    if near.distance_km >= RIGHT_THERE_KM:
        return f"{course(near)} of {'you' if is_here else place.name}"
    return "right where you are" if is_here else f"right at {place.name}"


def _placed(near: Nearby, place: Things, kind: Kind | None = None) -> str:
    where = whereabouts(near, place)
    return f"{name}, {where}" if (name := _named(near.thing, kind)) else where


def _details(hop: Hop, kind: Kind, thing: Thing) -> str:
    """What the kind's conditions add about one that meets them."""
    if not (details := [condition.detail for condition in kind.conditions if condition.detail]):
        return ""
    tags = candidates.tags_of(hop.knowledge, [thing], candidates.keys_tested(kind))[thing.iri]
    return "".join(f". {said}" for detail in details if (said := detail(thing, tags)))


def _untagged(unknown: Sized) -> str:
    return f", but for {'one' if len(unknown) == 1 else 'some'} it does not say" if len(unknown) else ""


def _may_do(kind: Kind, thing: Thing) -> bool:
    """Any untagged café may have wifi, but only its name suggests that a restaurant serves noodles."""
    words = [condition.name.replace("_", " ") for condition in kind.conditions if condition.is_open_ended]
    return all(word in name_key(thing.name or "") for word in words)


def _misread(kind: Kind, where: str) -> str:
    return f"I find no {kind.label} {where}, but the map may have it under its name in the local script"


def _uncovered(kind: Kind, place: Things) -> str:
    return f"no snapshot holds all the {kind.plural} around {origin_name(place)}; an OpenStreetMap extract of it may"
