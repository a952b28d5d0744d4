"""The bearers of a name that are never meant by it, which the ranker need not weigh."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace

from geosdk.knowledge.gazetteer import NameMatch, Thing
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import expand
from geosdk.reason.linking.approximate import is_close
from geosdk.reason.linking.kind_words import Role, lexicon
from geosdk.reason.linking.ordinary_words import MIN_ANYWHERE
from geosdk.reason.linking.ranker import IN_TOWN_KM, REGIONS, Clues, Group, group_of, is_about_region, lies_in
from geosdk.reason.linking.words import DATA, Slot, word_set

# So many countries have a holiday of such a name that it means the one at hand.
SHARED_HOLIDAY = 20
# A shop further off than this is a namesake of one that no extract holds.
MAX_SHOP_KM = 60.0
# Within this of the user or of another place in the question, the lesser bearer of a famous name may be meant.
AT_HAND_KM = 150.0
# A city is meant before its state unless the state is this much more prominent, as Brandenburg is.
MAX_STATE_LEAD = 0.65
WORLD_FAMOUS = 6.0
# How far from a sight its road and its own shops are.
APPROACH_KM = 3.0
GROUNDS_KM = 0.3
BEST_KNOWN: dict[str, list[float]] = tomllib.loads((DATA / "best-known.toml").read_text(encoding="utf-8"))
# Their states are better known in English than the towns that share their names.
_WITH_KNOWN_STATES = {expand(f"dbr:{name}") for name in ("United_States", "Canada", "Australia")}
_OF_AREAS = word_set("state states province provinces region regions prefecture area big large size bigger larger")
_OF_MONEY = word_set("""
    currency currencies money cash coin coins note notes use uses used using pay paying accept accepts accepted take
    takes taken spend exchange rate worth change tender""")
_OF_EVERY_TOWN = word_set("""
    old new main central national royal city town market square hall museum gallery palace castle cathedral church
    bridge park garden gardens botanical botanic station railway library theatre opera house harbour port clock tower
    parliament art history natural of walls fort mosque stadium zoo""")
_OF_RIVERS = word_set("river rivers long longer length flow flows mouth source tributary empty empties")
# These take the name of what they are beside, or lead to.
_WAYSIDE = (
    "gs:BusStop", "gs:TramStop", "gs:CarPark", "gs:BicycleRental", "gs:TaxiRank", "gs:RailwaySubwayEntrance",
    "gs:TourismInformationBoard", "gs:TourismInformationGuidepost", "gs:TourismInformationMap", "gs:PostBox",
)  # fmt: skip
_SIGHTS = (
    "gs:Attraction", "dbo:Museum", "gs:Gallery", "dbo:Castle", "gs:Palace", "dbo:Fort", "dbo:Beach", "dbo:Cave",
    "dbo:Park", "dbo:Garden", "dbo:Square", "dbo:Church", "dbo:Bridge", "dbo:Waterfall", "dbo:Theatre",
    "gs:Ruins", "gs:HistoricCityGate", "dbo:Tower",
)  # fmt: skip
_WAYS = ("gs:Street", "gs:Path")
_BUSINESSES = (
    "gs:Shop",
    "dbo:Restaurant",
    "gs:FastFood",
    "gs:Cafe",
    "gs:Bar",
    "dbo:Bank",
    "gs:FuelStation",
    "gs:Pharmacy",
)
_AREAS = (Group.TOWN, Group.DISTRICT, Group.COUNTY, Group.STATE, Group.COUNTRY)


def plausible(matches: Sequence[NameMatch], clues: Clues, *, is_qualified: bool = False) -> tuple[NameMatch, ...]:
    matches = _of_these_countries(matches, clues)
    anchors = [clues.here.position, *(thing.position for thing in (*clues.others, clues.here.earlier) if thing)]
    if clues.here.position and not is_qualified:
        matches = [match for match in matches if not _is_distant_shop(match.thing, anchors)]
        matches = _sights_at_hand(matches, clues, anchors)
        matches = [match for match in matches if not _is_every_towns(match, clues, anchors)]
    if not is_qualified:
        matches = _best_known(matches, clues, anchors)
    matches = [match for match in matches if not _gives_way(match, matches, clues)]
    areas = [match.thing for match in matches if group_of(match.thing) in _AREAS and match.kind != "demonym"]
    matches = [match for match in matches if not _is_named_after(match, areas)]
    for lesser in (_WAYSIDE, _WAYS):
        better = [match.thing for match in matches if not match.thing.is_a(*lesser) and not _is_area(match.thing)]
        matches = [
            match
            for match in matches
            if not (match.thing.is_a(*lesser) and (lesser is _WAYSIDE or match.kind == "part"))
            or not _is_beside(match.thing, better)
        ]
    sights = [match.thing for match in matches if match.kind in ("label", "alias") and match.thing.is_a(*_SIGHTS)]
    matches = [match for match in matches if not _serves(match.thing, sights)]
    typed = set(name_key(clues.written).split())
    whole = [match for match in matches if match.kind == "part" and _lacks_only_kind(match, typed)]
    return tuple(match for match in matches if match.kind != "part" or not whole or match in whole)


def is_seat_of(city: Thing, state: Thing) -> bool:
    """Whether a city is what people mean by the name that it shares with its state."""
    is_inside = city.is_a("dbo:City") and city.state == state.iri and _WITH_KNOWN_STATES.isdisjoint(state.countries)
    return is_inside and city.prominence >= state.prominence - MAX_STATE_LEAD


def _gives_way(match: NameMatch, namesakes: Sequence[NameMatch], clues: Clues) -> bool:
    """A currency to a town, a river to an island and a state to its city, unless the question speaks for them."""
    thing, has_article = match.thing, clues.before[-1:] in (["the"], ["a"])
    if thing.is_a("dbo:Currency"):
        is_money = has_article or not clues.said.isdisjoint(_OF_MONEY) or not clues.written[-1:].isalpha()
        least = 0 if clues.slot >= Slot.LIKELY else MIN_ANYWHERE
        return not is_money and any(_is_area(other.thing) and other.thing.prominence >= least for other in namesakes)
    if thing.is_a("dbo:River"):
        is_river = has_article or not clues.said.isdisjoint(_OF_RIVERS)
        return not is_river and any(other.thing.is_a("dbo:Island") for other in namesakes)
    if group_of(thing) is not Group.STATE or match.kind == "demonym" or is_about_region(clues):
        return False
    is_compared = any(group_of(other) is Group.STATE or other.state == thing.iri for other in clues.others)
    if is_compared or not clues.said.isdisjoint(_OF_AREAS) or clues.before[-1:] == ["in"]:
        return False
    others = [other.thing for other in namesakes]
    return any(is_seat_of(other, thing) for other in others) and not any(it.is_a("dbo:Island") for it in others)


def _best_known(matches: Sequence[NameMatch], clues: Clues, anchors: Sequence[Position | None]) -> list[NameMatch]:
    """With no other at hand, Chelsea is in London, and Montmartre is no parish of Saskatchewan."""
    if (famous := BEST_KNOWN.get(name_key(clues.written))) is None:
        return list(matches)

    def may_be_meant(thing: Thing) -> bool:
        if any(lies_in(thing, other) for other in clues.others):
            return True
        reaches = [(Position(*famous), IN_TOWN_KM), *((anchor, AT_HAND_KM) for anchor in anchors if anchor)]
        return any(thing.position and distance_km(centre, thing.position) <= km for centre, km in reaches)

    return [match for match in matches if group_of(match.thing) is Group.NO_PLACE or may_be_meant(match.thing)]


def _of_these_countries(matches: Sequence[NameMatch], clues: Clues) -> list[NameMatch]:
    """Half the world has an Independence Day, so the best-known one is not meant abroad."""
    countries = {thing.iri for thing in clues.others} | {clues.here.country}
    is_shared = sum(match.thing.is_a("dbo:Holiday") for match in matches) >= SHARED_HOLIDAY and countries != {None}
    national = ("dbo:Holiday", "dbo:Festival") if is_shared else ("dbo:Holiday",)
    countries |= {country for thing in clues.others for country in thing.countries}
    kept = [match for match in matches if not match.thing.is_a(*national) or countries & {*match.thing.countries}]
    return [_as_kept_there(match, clues) for match in kept]


def _as_kept_there(match: NameMatch, clues: Clues) -> NameMatch:
    """Easter has another date in Greece, and Thanksgiving in Canada."""
    if not match.thing.is_a("dbo:Festival") or clues.said.isdisjoint(("when", "whens", "date")):
        return match
    named = [(other.iri,) if other.is_a("dbo:Country") else other.countries for other in clues.others]
    return replace(match, thing=replace(match.thing, countries=named[0])) if named and len(named[0]) == 1 else match


def _is_distant_shop(thing: Thing, anchors: Sequence[Position | None]) -> bool:
    if group_of(thing) is not Group.LOCAL or not thing.position or not thing.is_a(*_BUSINESSES):
        return False
    return all(distance_km(anchor, thing.position) > MAX_SHOP_KM for anchor in anchors if anchor)


def _sights_at_hand(matches: Sequence[NameMatch], clues: Clues, anchors: Sequence[Position | None]) -> list[NameMatch]:
    """In Malta, the Blue Lagoon is not Iceland's. A part of a name close by outweighs only another part."""
    close = [match for match in matches if match.thing.is_a(*_SIGHTS) and is_close(match.thing, clues.here.position)]
    is_exact = any(match.kind in ("label", "alias") for match in close)

    def is_outdone(match: NameMatch) -> bool:
        thing = match.thing
        if group_of(thing) is not Group.SIGHT or not thing.position or any(lies_in(thing, it) for it in clues.others):
            return False
        is_far = all(distance_km(anchor, thing.position) > AT_HAND_KM for anchor in anchors if anchor)
        return is_far and (is_exact or match.kind == "part")

    return [match for match in matches if not (close and is_outdone(match))]


def _is_every_towns(match: NameMatch, clues: Clues, anchors: Sequence[Position | None]) -> bool:
    """Whether a far-off sight has a name that any town may use: "the market square" is not the one in Lviv."""
    thing = match.thing
    if not _OF_EVERY_TOWN.issuperset(match.key.split()) or group_of(thing) not in (Group.SIGHT, Group.LOCAL):
        return False
    is_world_famous = thing.prominence >= WORLD_FAMOUS and clues.before[-1:] != ["the"]
    if is_world_famous or not thing.position or any(lies_in(thing, other) for other in clues.others):
        return False
    return all(distance_km(anchor, thing.position) > MAX_SHOP_KM for anchor in anchors if anchor)


def _is_named_after(match: NameMatch, areas: Sequence[Thing]) -> bool:
    """Oakham's station, its bus stop and its parish are all called "Oakham", which means the town."""
    thing = match.thing
    if group_of(thing) is not Group.LOCAL:
        return False
    return _is_beside(thing, areas) or any(lies_in(thing, area) for area in areas if group_of(area) in REGIONS)


def _serves(thing: Thing, sights: Sequence[Thing]) -> bool:
    """Whether it is the road to a sight of its name, or that sight's ticket office or café."""
    if thing.position is None or thing.is_a(*_SIGHTS) or not thing.is_a(*_WAYS, *_BUSINESSES):
        return False
    reach_km = APPROACH_KM if thing.is_a(*_WAYS) else GROUNDS_KM
    return any(sight.position and distance_km(thing.position, sight.position) <= reach_km for sight in sights)


def _is_area(thing: Thing) -> bool:
    return group_of(thing) in _AREAS


def _is_beside(thing: Thing, others: Sequence[Thing]) -> bool:
    return any(
        thing.position and other.position and distance_km(thing.position, other.position) <= IN_TOWN_KM / 2
        for other in others
    )


def _lacks_only_kind(match: NameMatch, typed: set[str]) -> bool:
    """Whether what was typed is all of its name but the word of its kind: "cordina" for Café Cordina."""
    senses = lexicon().get("".join(word for word in match.key.split() if word not in typed), {})
    return not senses.keys().isdisjoint((Role.KIND, Role.DOUBTFUL_KIND, Role.WORLD_CLASS))
