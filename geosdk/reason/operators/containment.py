"""Steps about what a place lies in or at."""

from collections.abc import Sequence
from dataclasses import replace

from geosdk.knowledge.gazetteer import COUNTY, TOWN_CLASSES, Thing
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.names import name_key
from geosdk.knowledge.spatial import Nearby, gap
from geosdk.knowledge.terms import OSM, expand
from geosdk.locate.calibration import MIN_SHOWN
from geosdk.reason.answer.wording import amount, called, names_of, with_article
from geosdk.reason.operators import candidates, nearness, routes
from geosdk.reason.operators.holders import STATE_KM, TOWN_KM, around, is_spot
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, one, some, sure_levels
from geosdk.reason.program.values import HERE, POSITION, DeadEndError, Things, Truth
from geosdk.reason.vocabulary import KINDS, Kind

# A photo of a landmark can be taken from this far off.
SIGHT_KM = 40.0
# Below this, what the photo seems to show is no more than a look-alike.
MIN_RESEMBLANCE = 0.3
# A known position this near to what the photo seems to show confirms it.
CONFIRMING_KM = 3.0
IN_SIGHT_TRUST = 0.8
UNBOUNDED_REACH_KM = 15.0
ISLET_KM = 0.5
# Being ten times better known is worth this much of the root of a reach.
FAME_WEIGHT = 0.3
# Australia and the five countries that are larger.
VAST_SQUARE_DEGREES = 600
# A town says which county a spot is in up to this far away, unless one up to twice as far says otherwise.
COUNTY_TOWN_KM = 8.0
RIVAL_TOWN_RATIO = 2
OUTING_KM = 50.0
RIVER_LENGTH_KM = 1000.0
SHORT_WALK_KM = 0.6
# The streams of a city on a great river mostly run underground.
GREAT_WATER_KM = 1.5
WATERSIDE_KM = 0.05
_SMALL_WATERS = {"lake": ("dbo:BodyOfWater",), "river": ("dbo:Stream", "dbo:Canal")}
_LEVELS = {"country": None, "state": STATE_KM, "city": TOWN_KM}
_PLURAL_NAMES = ("Mountains", "Islands", "Hills", "Alps", "Andes", "Pyrenees", "Himalayas", "Highlands", "Falls")
_FEATURES_ON = ("river", "sea", "ocean", "range")


def at(hop: Hop, kind: Kind, place: Things) -> Things:
    """The thing of a class that a place is in, is at, or shows."""
    kind = KINDS[kind.like] if kind.like else kind
    if kind.conditions and kind.holds(one(place)) and not nearness.meeting(hop, kind, some(place), f"at {place.name}"):
        raise DeadEndError("not_covered", f"the map has no {kind.label} at {place.name}")
    for thing in place.members if place.meanings else ():
        if kind.holds(thing) and thing.prominence >= place.members[0].prominence - 1 and not kind.link:
            return Things((thing,), name=called(thing), says=f"{called(thing)} is {with_article(kind.label)}")
    subjects = some(place)
    if all(kind.holds(thing) for thing in subjects):
        name = names_of(subjects) if place.meanings else place.name  # "Danes" stands for Denmark
        says = place.says or f"{name} is {with_article(kind.label)}"
        return replace(place, members=subjects, meanings=False, says=says)
    if subjects[0].iri == HERE and (shown := _shown(hop, kind)):
        return shown
    if subjects[0].iri == HERE and not hop.setting.exact and (kind.sight or kind.name == "landmark"):
        if kind.sight:
            return at(hop, KINDS["landmark"], place)
        # The landmark nearest to a guessed position is seldom the one in the photo.
        raise DeadEndError("unsure", "I do not recognise a landmark in this photo")
    if kind.name == "festival" and is_spot(subjects[0]) and (held := festivals_at(hop, kind, place)):
        return held
    if kind.link and (linked := _linked(hop, kind, subjects)):
        return linked
    thing = one(place)
    if kind.national and kind.name not in _LEVELS:
        raise DeadEndError("unsure", f"I cannot tell which {kind.label} this is; a clear photo of it would help")
    if not is_spot(thing) or (kind.name not in _LEVELS and kind.reach_km is None):
        raise DeadEndError("not_covered", f"I cannot tell which {kind.label} goes with {place.name}")
    position = hop.position(thing, scale_km=_LEVELS.get(kind.name, nearness.scale_of(kind)))
    found = getattr(around(hop, thing), kind.name) if kind.name in _LEVELS else _feature_at(hop, kind, position)
    if kind.name == "street" and thing.iri.startswith(OSM):
        found = _street_of_address(hop, thing, position) or found
    if small := _small_water(hop, kind, position, found):
        found = small
    # A wide river is drawn as a line down its middle, and an estuary not at all, but its town is linked to it.
    town = around(hop, thing).city if found is None and kind.name == "river" else None
    if town and (linked := _linked(hop, kind, (town,))):
        return linked
    if found is None and kind.sight and thing.iri == HERE:
        return at(hop, KINDS["landmark"], place)
    if found is None:
        says = f"{place.name} is not in or at any {kind.label} that I know"
        is_sure = bool(kind.link) and bool(hop.knowledge.sources.covering(kind.full_iri, position))
        return Things((), whole=is_sure, main=is_sure, name=f"the {kind.label} at {place.name}", says=says)
    reached = nearness.measure(hop, [found], thing)
    gap_km = 0 if kind.name in _LEVELS else reached[found.iri].distance_km
    where = "in" if kind.name in _LEVELS or (gap_km == 0 and found.has_shape) else "at"
    is_on = kind.name in ("island", "street", "river") or (kind.name in ("sea", "ocean") and thing.iri != HERE)
    where = "on" if is_on else where
    is_there = gap_km <= _reach_km(kind, found)
    is_seen = kind.name in ("mountain", "volcano") or (kind.name == "lake" and found.has_shape)
    is_beside = is_there and gap_km <= (WATERSIDE_KM if small else SHORT_WALK_KM if is_seen else gap_km)
    says = f"{place.name} is {where if is_beside else amount(gap_km, 'km') + ' from'} {called(found)}"
    return Things((found,), reached=reached, name=called(found), says=says, trust=1.0 if is_there else IN_SIGHT_TRUST)


def _reach_km(kind: Kind, thing: Thing) -> float:
    """A lake or an island that is held only as a point has its shore some way from it."""
    is_unbounded = not thing.has_shape and kind.name in ("island", "lake", "desert", "range")
    return max(kind.reach_km or 0, UNBOUNDED_REACH_KM * is_unbounded)


def _street_of_address(hop: Hop, thing: Thing, position: Position) -> Thing | None:
    """A shop on a corner is often nearer to another street than to its own."""
    if not (name := candidates.tags_of(hop.knowledge, [thing], ["addr:street"])[thing.iri].get("addr:street")):
        return None
    nearby = hop.knowledge.spatial.within(position, SHORT_WALK_KM, KINDS["street"].iri)
    return next((near.thing for near in nearby if name_key(near.thing.name or "") == name_key(name)), None)


def _small_water(hop: Hop, kind: Kind, position: Position, great: Thing | None) -> Thing | None:
    """A pond or a stream a short walk away, unless the ``great`` lake or river is close too."""
    if kind.name not in _SMALL_WATERS or kind.conditions:
        return None
    spatial = hop.knowledge.spatial
    if great and any(near.thing == great for near in spatial.within(position, GREAT_WATER_KM, kind.iri)):
        return None
    near = spatial.nearest(
        position, kind.iri, *_SMALL_WATERS[kind.name], limit_km=SHORT_WALK_KM, accept=lambda it: it.iri.startswith(OSM)
    )
    return near.thing if near else None


def _feature_at(hop: Hop, kind: Kind, position: Position) -> Thing | None:
    """The one that a person there would mean: near, and well known, as the Sahara is beside one of its ergs."""
    searched = replace(kind, unites=["dbo:Sea"]) if kind.name == "ocean" else kind
    candidates.claims_at(hop.knowledge, kind, position)
    widest_km = nearness.IN_SIGHT_REACHES * _reach_km(kind, Thing(""))
    scores = {}
    for near in candidates.within(hop.knowledge, searched, position, widest_km).members:
        reaches = near.distance_km / _reach_km(kind, near.thing)
        if kind.name == "island" and near.distance_km > ISLET_KM and _is_islet(hop, near.thing):
            continue
        if reaches <= (1 if kind.name == "island" else nearness.IN_SIGHT_REACHES):
            scores[near.thing] = FAME_WEIGHT * near.thing.prominence - reaches**0.5
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or kind.holds(best):
        return best
    wholes = hop.knowledge.store.select(f"SELECT ?whole WHERE {{ <{best.iri}> dbo:isPartOf+ ?whole }}")
    return next((whole for whole in hop.things(row["whole"] for row in wholes) if kind.holds(whole)), best)


def _is_islet(hop: Hop, island: Thing) -> bool:
    """An island with no outline that belongs to a city, most of which is not on it."""
    query = f"SELECT ?city WHERE {{ <{island.iri}> dbo:city ?city . ?city a dbo:City }}"
    return not island.has_shape and bool(hop.knowledge.store.select(query))


def whereis(hop: Hop, place: Things) -> Things:
    """The smallest named area that a place is in; the sentence gives the larger ones too.

    A shop or a sight close to the user is placed by its distance and its street instead.
    """
    if close := routes.close_by(hop, place):
        return close
    thing, county = one(place), tuple[Thing, ...]()
    # The sentence goes on to give the region.
    subject = called(replace(thing, shown_region=None)) if thing.shown_region else place.name
    subject += " are" if subject.startswith("the ") and subject.endswith(_PLURAL_NAMES) else " is"
    if thing.iri == HERE:
        levels = sure_levels(hop)
        nearness.measure(hop, levels, thing)
        smallest = next((level for level in levels if KINDS["city"].holds(level)), levels[0])
    elif thing.iri.startswith(POSITION):
        found = around(hop, thing)
        if not (levels := [level for level in (found.city, found.state, found.country or found.sea) if level]):
            raise DeadEndError("not_covered", f"{place.name} is in no country or sea that I know")
        nearness.measure(hop, levels, thing)
        smallest = levels[0]
    else:
        links = [KINDS[name].link or "" for name in ("county", "city", "state", "country", "continent")]
        rows = hop.fetch(queries.facts(queries.one_of("subject", [thing.iri]), links))
        counties, *groups = [hop.things(row.object for row in rows if row.predicate == expand(link)) for link in links]
        # Whoever names a town's state knows it already.
        county = counties[:1] if thing.shown_region and thing.is_a(*TOWN_CLASSES) else ()
        groups = [group for group in groups[:3] if group] or groups[3:]
        single = [group[0] for group in groups if len(group) == 1]
        if not single:
            if not groups[-1]:
                raise DeadEndError("not_covered", f"I do not know where {place.name} is")
            says = f"{subject} in {names_of(groups[-1])}{_way_from_here(hop, thing)}"
            return Things(groups[-1], name=names_of(groups[-1]), says=says)
        # A town is usually placed by its country, and a sight by its town or, in a vast country, its state.
        is_vast = hop.knowledge.spatial.shape(single[-1]).area > VAST_SQUARE_DEGREES if single[-1].has_shape else False
        is_local = single[0].is_a(*TOWN_CLASSES) or (is_vast and not thing.is_a("dbo:City")) or thing.is_a(COUNTY)
        levels, smallest = single, single[0] if is_local else single[-1]
    shown = [level for level in (*county, *levels) if not hop.knowledge.gazetteer.share_a_name(level, thing)] or levels
    names = ", ".join(dict.fromkeys([called(shown[0]), *(level.name or "" for level in shown[1:])]))
    preposition = "at" if levels[0].is_a("gs:Landmark") and not levels[0].is_a("dbo:City") else "in"
    members = (smallest, *(level for level in levels[levels.index(smallest) + 1 :]))
    says = f"{subject} {preposition} {names}{_way_from_here(hop, thing)}"
    return Things(members, meanings=True, name=called(smallest), says=says)


def _way_from_here(hop: Hop, thing: Thing) -> str:
    """How far and which way a district, a sight or a river is, for someone who could go there now."""
    here = hop.setting.position
    if here is None or not hop.setting.exact or thing.iri == HERE or thing.position is None:
        return ""
    town, is_river = hop.setting.around.city, thing.is_a("dbo:River")
    if (town and town.iri == thing.iri) or not (is_river or is_spot(thing)):
        return ""
    if distance_km(here, thing.position) > (RIVER_LENGTH_KM if is_river else 2 * OUTING_KM):
        return ""
    ends = gap(nearness.shape_of(hop, one(hop.setting.here)), nearness.shape_of(hop, thing))
    near = Nearby(thing, distance_km(*ends), *ends)
    return f", {nearness.course(near)} of you" if nearness.RIGHT_THERE_KM <= near.distance_km <= OUTING_KM else ""


def inside(hop: Hop, place: Things, region: Things) -> Truth:
    """Whether a place is in a region or passes through it."""
    thing, target = one(place), one(region)
    kind = next((other for other in KINDS.values() if other.link and other.holds(target)), None)
    own = next((other for other in KINDS.values() if other.name in _FEATURES_ON and other.holds(thing)), None)
    if own and target.is_a("dbo:City"):
        kind, place, region, thing, target = own, region, place, target, thing
    if kind and not (kind.holds(thing) and thing != target):
        found = at(hop, kind, place)
        is_linked = kind.name in (*_LEVELS, "county", "continent", "world_region") or (
            found.members and not found.reached
        )
        if is_linked and (found.keys & region.keys or (found.main and kind.name not in _FEATURES_ON)):
            is_in = bool(found.keys & region.keys)
            counted = f"{place.name} is {'' if is_in else 'not '}counted as part of {called(target)}"
            return Truth(is_in, says=counted if kind.name == "world_region" else found.says)
    reach_km = next((other.reach_km for other in KINDS.values() if other.reach_km and other.holds(target)), None)
    if not target.has_shape and (reach_km is None or thing.iri != HERE):
        raise DeadEndError("not_covered", f"I do not hold the outline of {called(target)}")
    gap_km = nearness.measure(hop, [target], thing)[target.iri].distance_km
    if kind and kind.holds(thing) and gap_km == 0:
        raise DeadEndError("unsure", f"{called(thing)} touches {called(target)}")
    is_in = gap_km <= (reach_km or 0)
    return Truth(is_in, says=f"{called(thing)} is {'' if is_in else 'not '}in or at {called(target)}")


def _shown(hop: Hop, kind: Kind) -> Things | None:
    """What the photo shows, if it is of this class and could be seen from here."""
    setting = hop.setting
    if kind.link or kind.conditions or kind.name == "street":
        return None
    for clue in setting.seen:
        if clue.entity and clue.weight >= (MIN_SHOWN if clue.kind == "landmark" else MIN_RESEMBLANCE):
            (thing,) = hop.things([clue.entity])
            here = setting.position if setting.exact else None
            gap_km = distance_km(here, thing.position) if here and thing.position else None
            if kind.holds(thing) and (gap_km is None or gap_km <= SIGHT_KM):
                hop.fetch(queries.facts(queries.one_of("subject", [thing.iri]), ["rdfs:label"]))
                hop.from_photo = True
                confirmed = gap_km is not None and gap_km <= CONFIRMING_KM
                says = f"the photo shows {called(thing)}"
                return Things((thing,), name=called(thing), says=says, trust=1.0 if confirmed else clue.weight)
    return None


def festivals_at(hop: Hop, kind: Kind, place: Things) -> Things | None:
    """The festivals of a town itself, which come before those of its country."""
    thing = one(place)
    if thing.iri == HERE and hop.setting.position is None:
        return None
    found = hop.knowledge.spatial.within(hop.position(thing, scale_km=TOWN_KM), TOWN_KM, kind.iri)
    if not found:
        return None
    members, name = tuple(near.thing for near in found), f"the well-known {kind.plural} at {place.name}"
    nearness.measure(hop, members, thing)
    return Things(members, whole=False, main=False, name=name, says=f"{name} include {names_of(members)}")


def _city_in_same_country(hop: Hop, spot: Thing, countries: Sequence[str]) -> Thing:
    """The nearest city in one of ``countries``, or else the first of them."""
    town = hop.knowledge.spatial.nearest(
        hop.position(spot, scale_km=None),
        "dbo:City",
        limit_km=1000,
        accept=lambda town: any(country in town.countries for country in countries),
    )
    return town.thing if town else next(iter(hop.things(countries)), spot)


def _towns_of_county(hop: Hop, spot: Thing) -> tuple[Thing, ...]:
    """Counties have no outlines, so a spot is in that of the nearest town, if those about as near agree."""
    if spot.is_a(*TOWN_CLASSES, "gs:CityDistrict"):
        return (spot,)
    position = hop.position(spot, scale_km=TOWN_KM)
    nearby = hop.knowledge.spatial.within(position, RIVAL_TOWN_RATIO * COUNTY_TOWN_KM, *TOWN_CLASSES, "gs:CityDistrict")
    if not nearby or nearby[0].distance_km > COUNTY_TOWN_KM:
        return ()
    rivals = [near.thing for near in nearby if near.distance_km <= RIVAL_TOWN_RATIO * nearby[0].distance_km]
    counties = hop.things(hop.knowledge.counties_of(rivals).values())
    if len(counties) > 1:
        raise DeadEndError("unsure", f"I hold no county lines, and the towns around are in {names_of(counties)}")
    return (rivals[0],)


def _linked(hop: Hop, kind: Kind, subjects: tuple[Thing, ...]) -> Things | None:
    """Follow the class's link. A bare position has none, so its nearest town or its country stands in."""
    name, holders = names_of(subjects), subjects
    if kind.name == "county" and len(subjects) == 1 and is_spot(subjects[0]):
        holders = _towns_of_county(hop, subjects[0])
        is_here = subjects[0].iri == HERE
        name = f"the nearest town, {names_of(holders)}," if is_here else names_of(holders)
    elif kind.name == "continent" and len(subjects) == 1 and subjects[0].is_a("gs:SmallTown", "gs:CityDistrict"):
        holders = (_city_in_same_country(hop, subjects[0], subjects[0].countries),)
    elif kind.name == "world_region" and len(subjects) == 1 and is_spot(subjects[0]):
        found_in = around(hop, subjects[0])
        hop.position(subjects[0], scale_km=None)
        holders = tuple(filter(None, (found_in.state, found_in.country))) or subjects
    elif subjects[0].iri == HERE:
        if kind.name != "continent" or (country := hop.setting.around.country) is None:
            return None
        holders = (_city_in_same_country(hop, subjects[0], [country.iri]),)
    links = ["gs:origin", kind.link or ""] if kind.name == "country" else [kind.link or ""]
    rows = hop.fetch(queries.facts(queries.one_of("subject", (thing.iri for thing in holders)), links))
    rows = sorted(rows, key=lambda row: row.predicate != expand("gs:origin"))
    found = tuple(thing for thing in hop.things(row.object for row in rows) if kind.holds(thing))
    if not found and len(subjects) == 1:
        return _linked_otherwise(hop, kind, subjects[0])
    if not found:
        return None
    if len(found) > 1 and len(subjects) == 1 and kind.name in ("country", "state") and subjects[0].position:
        middle = getattr(around(hop, subjects[0]), kind.name)
        found = tuple(sorted(found, key=lambda thing: thing != middle))
    verb = "is from" if holders[0].is_a("dbo:Food") else "is on" if kind.name in _FEATURES_ON[:3] else "is in"
    label = called(found[0]) if len(found) == 1 else f"the {kind.plural} of {name}"
    return Things(found, name=label, says=f"{name} {verb} {names_of(found)}")


def _linked_otherwise(hop: Hop, kind: Kind, thing: Thing) -> Things | None:
    """A sea goes with the countries or states on its coast, and an inland sea with the continents of those."""
    if not thing.is_a("dbo:Sea"):
        return None
    if kind.name == "continent" and len(thing.countries) > 1:
        found = _linked(hop, kind, hop.things(thing.countries))
        return found and replace(found, says=f"the countries on {called(thing)} are in {names_of(found.members)}")
    if kind.name not in ("country", "state"):
        return None
    coastal = hop.knowledge.members(f"?subject gs:coastOn <{thing.iri}> ; a {kind.iri}")
    if not coastal:
        return None
    shown = queries.one_of("subject", (each.iri for each in coastal[: queries.LONGEST_SET]))
    hop.fetch(queries.facts(shown, ["gs:coastOn"], f"FILTER(?object = <{thing.iri}>)"))
    name = f"the {kind.plural} on {called(thing)}"
    return Things(coastal, name=name, says=f"{name} {'are' if len(coastal) > 1 else 'is only'} {names_of(coastal)}")
