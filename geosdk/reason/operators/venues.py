"""Shops, sights and other places that one walks into: which one is meant, its address and its contacts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import distance_km
from geosdk.knowledge.names import name_key
from geosdk.knowledge.reverse import is_sight
from geosdk.knowledge.terms import OSM, expand
from geosdk.reason.answer.wording import called, listed
from geosdk.reason.operators import candidates
from geosdk.reason.operators.holders import around
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, one, some, sure_levels
from geosdk.reason.program.values import HERE, DeadEndError, Things, Words
from geosdk.reason.vocabulary import KINDS, Relation
from geosdk.reason.vocabulary.catalogue import kind_of
from geosdk.reason.vocabulary.tag_rules import Tags, predicate_of

# "address" is no tag of the map: a snapshot of one's own may state a whole address as gs:address.
ADDRESS_KEYS = ("address", "addr:housename", "addr:housenumber", "addr:street", "addr:postcode", "addr:city")
CONTACTS = {"address": "address", "phone": "phone number", "website": "website"}
# An airport's reach. What is larger is a region, and not a place to walk into.
WIDEST_VENUE_KM = 4.0
NAMESAKE_KM = 0.5
_OTHER_VENUES = ("gs:Attraction", "dbo:Building", "dbo:BodyOfWater", "gs:Path")
_STOPS = ("bus_stop", "tram_stop", "parking", "bicycle_rental", "taxi_rank")
# Countries that write the house number before the street, and those that write the postcode after the town.
_NUMBER_FIRST = frozenset(
    "AU BD CA DZ FR GB GG GH GI HK IE IM IN JE JM KE KH LK LU MA MC MT MY NG NZ PH PK SG TH TN US VN ZA".split()  # noqa: SIM905
)
_POSTCODE_LAST = _NUMBER_FIRST - {"DZ", "FR", "LU", "MA", "MC", "MY", "TN"}


def is_venue(thing: Thing) -> bool:
    kind = kind_of(thing) if thing.position and is_sight(thing) else None
    if kind is None:
        return thing.iri.startswith(OSM) and bool(thing.position) and thing.is_a(*_OTHER_VENUES)
    return (kind.reach_km or WIDEST_VENUE_KM + 1) <= WIDEST_VENUE_KM


def venue_meant(hop: Hop, place: Things) -> Thing:
    """Of a chain's shops or of a list, the nearest to the user. "Here" is the sight that the user is at."""
    first = some(place)[0]
    if first.iri == HERE:
        hop.position(first, scale_km=KINDS["landmark"].reach_km)
        if (landmark := hop.setting.around.landmark) is None:
            raise DeadEndError("unsure", "I cannot tell which place you mean; give its name")
        return landmark
    if place.meanings and (named_after := _named_after(first, place.members)):
        first, place = named_after, replace(place, members=(named_after, *place.members))
    branches = [thing for thing in dict.fromkeys(place.members) if not place.meanings or _is_branch(thing, first)]
    if len(branches) < 2 or not all(map(is_venue, branches)):
        return one(place)
    if all(thing.iri in place.reached for thing in branches):
        return min(branches, key=lambda thing: place.reached[thing.iri].distance_km)
    if hop.setting.position is None:
        raise DeadEndError("no_location", f"{place.name} may be any of several places; say where you are")
    here = hop.position(one(hop.setting.here), scale_km=1)
    return min(branches, key=lambda thing: distance_km(here, thing.position or here))


def place_meant(hop: Hop, place: Things) -> Thing:
    return venue_meant(hop, place) if is_venue(some(place)[0]) else one(place)


def _named_after(stop: Thing, meanings: Sequence[Thing]) -> Thing | None:
    """The shop or the street that a stop or a car park beside it is named after."""
    if stop.position is None or not _is_stop(stop):
        return None
    for other in meanings:
        is_beside = other.position and distance_km(stop.position, other.position) <= NAMESAKE_KM
        if is_beside and is_venue(other) and not _is_stop(other):
            return other
    return None


def _is_stop(thing: Thing) -> bool:
    return (kind := kind_of(thing)) is not None and kind.name in _STOPS


def _is_branch(thing: Thing, first: Thing) -> bool:
    is_namesake = name_key(thing.name or "") == name_key(first.name or "") and kind_of(thing) is kind_of(first)
    return is_namesake and thing.iri.startswith(OSM) and first.iri.startswith(OSM)


def venue_name(thing: Thing) -> str:
    kind = None if thing.name else kind_of(thing)
    return f"the {kind.label}" if kind else called(thing)


def fetch_tags(hop: Hop, thing: Thing, keys: tuple[str, ...]) -> dict[str, str]:
    """A thing's tags of these keys, which become the step's evidence."""
    by_predicate = {expand(predicate_of(key)): key for key in keys}
    rows = hop.fetch(queries.facts(queries.one_of("subject", [thing.iri]), list(by_predicate)))
    return {by_predicate[row.predicate]: row.object for row in rows}


def address_of(thing: Thing, tags: Tags, country_codes: Mapping[str, str]) -> str | None:
    """One line, in the order of the thing's country. A postcode or a town alone is no address."""
    whole, house, number, street, postcode, town = (tags.get(key, "").strip() for key in ADDRESS_KEYS)
    if whole or not street:
        return whole or None
    code = country_codes.get(thing.countries[0]) if thing.countries else None
    lines = (
        [house] if house != thing.name else [],
        [number, street] if code in _NUMBER_FIRST else [street, number],
        [town, postcode] if code in _POSTCODE_LAST else [postcode, town],
    )
    return ", ".join(filter(None, (" ".join(filter(None, line)) for line in lines)))


def has_contact(place: Things, relation: Relation) -> bool:
    """Whether ``contact`` is the way to follow this relation. A town's website is a fact like any other."""
    first = some(place)[0]
    return relation.name in CONTACTS and (is_venue(first) or (first.iri == HERE and relation.name == "address"))


def contact(hop: Hop, place: Things, relation: Relation) -> Words:
    """The address, the phone numbers or the websites of a venue."""
    if some(place)[0].iri == HERE:
        return _address_here(hop)
    thing, label = venue_meant(hop, place), CONTACTS[relation.name]
    if relation.name == "address":
        stated = address_of(thing, fetch_tags(hop, thing, ADDRESS_KEYS), hop.knowledge.country_codes)
        values = [stated] if stated else []
    else:
        stated = fetch_tags(hop, thing, (relation.name,)).get(relation.name, "")
        values = [value.strip() for value in stated.split(";") if value.strip()]
    if not values:
        raise _missing(hop, thing, relation)
    says = f"the {label} of {venue_name(thing)} is {listed(values, 'or')}"
    return about(Words(tuple(values), name=listed(values), says=says), thing, place)


def about(words: Words, thing: Thing, place: Things) -> Words:
    """Make a thing the answer's entity."""
    return replace(words, subjects=(thing,), reached=place.reached)


def street_of(hop: Hop, thing: Thing) -> str:
    """ "on" the street of its address, else "by" the nearest one, else "in" its town; or nothing."""
    if street := candidates.tags_of(hop.knowledge, [thing], ["addr:street"])[thing.iri].get("addr:street"):
        return f"on {street}"
    found = around(hop, thing)
    if found.street and not thing.is_a("gs:Street"):
        return f"by {called(found.street)}"
    return f"in {called(found.city)}" if found.city else ""


def _missing(hop: Hop, thing: Thing, relation: Relation) -> DeadEndError:
    message = f"the map gives no {CONTACTS[relation.name]} for {venue_name(thing)}"
    if thing.iri.startswith(OSM) and thing.position:
        # Imports that lack this key also passed over "contact:phone", "addr:place" and the like.
        candidates.require_keys(hop.knowledge, thing.position, {"addr:city"})
    where = street_of(hop, thing) if relation.name == "address" else ""
    return DeadEndError("not_covered", f"{message}, which is {where}" if where else message)


def _address_here(hop: Hop) -> Words:
    here = one(hop.setting.here)
    position = hop.position(here, scale_km=KINDS["street"].reach_km)
    if not hop.setting.exact or (street := hop.setting.around.street) is None:
        raise DeadEndError("not_covered", "no street on the map is at your position")
    hop.fetch(queries.distances([street], position))
    towns = [level for level in sure_levels(hop) if not level.is_a("gs:Landmark") or level.is_a("dbo:City")]
    line = ", ".join(called(level) for level in (street, *towns[:1]))
    return Words((line,), name=line, says=f"you are on {line}; I do not know the house number", subjects=(street,))
