"""How likely each meaning of a name is: a conditional logit, fitted by ``geosdk train ranker``."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from itertools import pairwise
from urllib.parse import unquote

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import NameMatch, Thing
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import expand
from geosdk.reason.linking.words import DATA, Slot, english_words, word_set
from geosdk.reason.vocabulary import Kind

WEIGHTS_FILE = DATA / "ranker.json"
Features = dict[str, float]

# The prominence of a shop or a street, and that of a town of 100,000.
STREET_LEVEL = 1.0
MIDDLING = 5.0
IN_TOWN_KM = 30.0
# Firms and people have names this short too.
SHORT_NAME = 5
_ISLES = {expand(f"dbr:{name}") for name in ("United_Kingdom", "Republic_of_Ireland", "Ireland")}
_ENGLISH_SPEAKING = _ISLES | {expand(f"dbr:{name}") for name in ("United_States", "Canada", "Australia", "New_Zealand")}
_ARTICLE = re.compile(r"http://dbpedia\.org/resource/(.+)")


class Group(StrEnum):
    """The sorts of thing that a name is shared between."""

    COUNTRY = "country"
    STATE = "state"
    COUNTY = "county"
    TOWN = "town"
    DISTRICT = "district"
    NATURE = "nature"
    AIRPORT = "airport"
    SIGHT = "sight"
    LOCAL = "local"
    NO_PLACE = "no_place"


_CLASSES = {
    Group.COUNTRY: "dbo:Country dbo:Territory dbo:Continent gs:WorldRegion",
    Group.STATE: "dbo:AdministrativeRegion",
    Group.COUNTY: "dbo:County",
    Group.TOWN: "dbo:City gs:SmallTown dbo:Settlement gs:Municipality",
    Group.DISTRICT: "gs:CityDistrict gs:Neighbourhood gs:Subdivision gs:SurveyedArea",
    Group.NATURE: "dbo:River dbo:Lake dbo:Sea dbo:MountainRange dbo:Desert dbo:Island dbo:Mountain gs:NaturalRegion",
    Group.AIRPORT: "dbo:Airport",
    Group.NO_PLACE: "dbo:Currency dbo:Language dbo:Food dbo:Holiday gs:Script gs:PlugType gs:Climate gs:TimeZone",
}
REGIONS = (Group.COUNTRY, Group.STATE, Group.COUNTY)
# Words of a question that suit a class.
_CUES = {
    "dbo:River": word_set("long longer length flow flows mouth source tributary empty empties run runs start begin"),
    "dbo:Mountain": word_set("high higher tall taller height climb summit erupt erupted eruption"),
    "dbo:Lake": word_set("deep deeper depth"),
    "dbo:Sea": word_set("deep deeper depth"),
    "dbo:Festival": word_set("when celebrated held"),
}
_OF_REGIONS = word_set("capital border borders bordering governor counties cities towns states coast flag statehood")
_IN_REGIONS = word_set("city town mountain peak point river lake lakes rivers mountains park parks county capital")
_OF_VENUES = word_set("open opens opening close closes closed hours phone website address wifi wheelchair serve menu")
_OF_TOWNS = word_set("population people inhabitants weather climate temperature rain capital county state sunset")
# These are asked about a place abroad, and not about the next village.
_OF_ABROAD = word_set("time timezone currency money language speak plug plugs voltage continent country visa")
_LEVELS = {"country": (Group.COUNTRY,), "state": REGIONS[:2], "province": REGIONS[:2], "county": REGIONS}
_TOWNS_OF_SIGHTS = """SELECT ?town {{ GRAPH <{graph}> {{
  {{ SELECT ?sight {{ ?sight gs:fame [] }} }} {{ SELECT ?sight {{ ?sight a gs:Landmark }} }}
  {{ SELECT ?sight ?town {{ ?sight dbo:city ?town }} }} }} }}"""


@dataclass(frozen=True)
class Whereabouts:
    """``earlier`` is the place that the conversation is about."""

    position: Position | None = None
    country: str | None = None
    earlier: Thing | None = None


@dataclass(frozen=True)
class Clues:
    """All that bears on what one name means.

    ``before`` and ``said`` are the words ahead of it and of the whole question. ``others`` are the likeliest meanings
    of the other names, ``peers`` those of them that it is compared with, and ``beside`` the kinds named next to it
    or said of it. ``sights`` is what ``famous_sights`` gives.
    """

    written: str
    here: Whereabouts
    before: list[str] = field(default_factory=list)
    said: frozenset[str] = frozenset()
    others: Sequence[Thing] = ()
    peers: Sequence[Thing] = ()
    beside: Sequence[Kind] = ()
    slot: Slot = Slot.CERTAIN
    sights: Mapping[str, int] = field(default_factory=dict)


@cache
def shipped_weights() -> Mapping[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))["weights"]
    return weights


def famous_sights(knowledge: KnowledgeBase) -> dict[str, int]:
    """How many each town has, by its IRI.

    It joins three scans of each graph that rates fame. A look-up for each sight would fill the store's cache.
    """
    select = knowledge.store.select
    graphs = select("SELECT DISTINCT ?graph { GRAPH ?graph { [] gs:fame [] } }")
    return Counter(row["town"] for graph in graphs for row in select(_TOWNS_OF_SIGHTS.format(**graph)))


def ranked(matches: Sequence[NameMatch], clues: Clues, *, is_sure: bool = False) -> list[tuple[NameMatch, float]]:
    """Each thing once, likeliest first. Unless one of them ``is_sure`` to be meant, the shares sum to less than 1."""
    scores: dict[str, tuple[NameMatch, float]] = {}
    towns = cities_among(matches)
    for match in matches:
        score = _score(features(match, clues, towns))
        if match.thing.iri not in scores or score > scores[match.thing.iri][1]:
            scores[match.thing.iri] = match, score
    total = sum(math.exp(score) for _, score in scores.values()) + (
        0 if is_sure else math.exp(_score(unknown_features(clues, len(scores))))
    )
    return [(match, math.exp(score) / total) for match, score in sorted(scores.values(), key=lambda pair: -pair[1])]


def cities_among(matches: Sequence[NameMatch]) -> list[Thing]:
    return [match.thing for match in matches if match.thing.is_a("dbo:City")]


def unknown_features(clues: Clues, bearers: int) -> Features:
    """Those of the choice that stands for a person, a firm, or a place that the snapshots lack."""
    return {
        "unknown": 1.0,
        "unknown_word": name_key(clues.written) in english_words(),
        "unknown_short": len(clues.written) <= SHORT_NAME,
        "unknown_widespread": math.log(max(bearers, 1)),
        "unknown_in_slot": clues.slot >= Slot.POSSIBLE,
        "unknown_asked_for": clues.slot >= Slot.LIKELY,
    }


def features(match: NameMatch, clues: Clues, cities: Sequence[Thing]) -> Features:
    """``cities`` are those that bear the same name."""
    thing, group = match.thing, group_of(match.thing)
    article = _ARTICLE.fullmatch(thing.iri)
    found = {
        "prominence": thing.prominence - MIDDLING,
        f"is_{group}": 1.0,
        "is_island": thing.is_a("dbo:Island"),
        f"by_{match.kind}": 1.0,
        "spelt_alike": (thing.name or "").casefold() == clues.written.casefold(),
        "has_article": bool(article),
        # Wikipedia gives the bare title to the best-known bearer: "Venice", but "Venice, Florida".
        "has_title": bool(article and name_key(unquote(article[1])) == match.key),
        # Venice is known for more than its 50,000 people.
        "sights": math.log1p(clues.sights.get(thing.iri, 0) + (group is Group.TOWN and thing.is_a("gs:Landmark"))),
        "is_hub": thing.is_a("gs:MajorAirport"),
        "named_after_city": group is Group.STATE and any(city.state == thing.iri for city in cities),
        # A restaurant is called Memphis after the city.
        "local_beside_city": group is Group.LOCAL and any(city.prominence >= MIDDLING for city in cities),
        "is_capital": thing.is_a("dbo:Capital"),
        # Kent and Devon are known as a "Washington County" is not.
        "is_shire": group is Group.COUNTY and not _ISLES.isdisjoint(thing.countries),
        "speaks_english": not _ENGLISH_SPEAKING.isdisjoint(thing.countries),
    }
    return found | _nearness(thing, group, clues) | _company(match, group, clues) | _wording(match, group, clues)


def group_of(thing: Thing) -> Group:
    group = _group(thing.classes)
    if group is Group.SIGHT and thing.prominence <= STREET_LEVEL:
        return Group.LOCAL
    return group


def lies_in(thing: Thing, region: Thing) -> bool:
    """By what the index says of the two, which is nothing of counties and islands."""
    if group_of(region) is Group.TOWN and region.position and thing.position:
        is_part = not thing.is_a("dbo:City") and group_of(thing) not in REGIONS and thing != region
        is_part &= thing.prominence < region.prominence or group_of(thing) is not Group.TOWN
        return is_part and distance_km(region.position, thing.position) <= IN_TOWN_KM
    return region.iri in (*thing.countries, thing.state)


@cache
def _group(classes: frozenset[str]) -> Group:
    groups = (group for group, names in _CLASSES.items() if not classes.isdisjoint(map(expand, names.split())))
    return next(groups, Group.SIGHT)


def _score(found: Features) -> float:
    weights = shipped_weights()
    return sum(weights.get(name, 0.0) * value for name, value in found.items())


def _closeness(thing: Thing, position: Position | None, scale_km: float) -> float:
    """1 at the position, and falling to a third at ``scale_km``."""
    return math.exp(-distance_km(position, thing.position) / scale_km) if position and thing.position else 0.0


def _nearness(thing: Thing, group: Group, clues: Clues) -> Features:
    position, earlier = clues.here.position, clues.here.earlier
    found: Features = {"in_own_country": clues.here.country in (*thing.countries, thing.iri)}
    found["local_unplaced"] = group is Group.LOCAL and position is None
    if position and thing.position:
        in_reach = _closeness(thing, position, 200)
        found |= {
            "in_town": _closeness(thing, position, 25),
            "in_reach": in_reach,
            "near_in_own_country": _closeness(thing, position, 50) * (clues.here.country in thing.countries),
            "on_continent": _closeness(thing, position, 1500),
            "near_but_asked_of_abroad": in_reach * (group in (Group.TOWN, Group.DISTRICT) and _is_about_abroad(clues)),
        }
        if group is Group.LOCAL:
            found["local_but_far"] = 1 - _closeness(thing, position, 50)
    if earlier:
        found |= {
            "is_earlier": thing.iri == earlier.iri,
            "like_earlier": _is_peer(thing, earlier),
            "near_earlier": _closeness(thing, earlier.position, 300) * (group_of(earlier) is not Group.COUNTRY),
            "in_earlier_country": _share_country(thing, earlier),
        }
    return found


def _company(match: NameMatch, group: Group, clues: Clues) -> Features:
    thing, spots = match.thing, [other for other in clues.others if group_of(other) not in REGIONS]
    is_inside = match.kind != "demonym" and any(lies_in(thing, other) for other in clues.others)
    return {
        "inside_other": is_inside,
        "holds_other": group in REGIONS and any(lies_in(other, thing) for other in clues.others),
        "near_other": max((_closeness(thing, other.position, 300) for other in spots), default=0.0),
        "in_others_country": any(_share_country(thing, other) for other in clues.others),
        "like_peer": any(_is_peer(thing, peer) for peer in clues.peers),
    }


def _wording(match: NameMatch, group: Group, clues: Clues) -> Features:
    thing, before = match.thing, [word for word in clues.before if word != "the"]
    asked = [_LEVELS[word] for lead, word in pairwise(before) if lead in ("what", "which") and word in _LEVELS]
    is_contained = before[-1:] == ["is"] and clues.said.isdisjoint(("than", "of"))
    return {
        "kind_beside": match.kind != "demonym" and any(kind.holds(thing) for kind in clues.beside),
        "kind_suits": any(thing.is_a(name) and not clues.said.isdisjoint(cues) for name, cues in _CUES.items()),
        "region_suits": group in REGIONS[:2] and is_about_region(clues) and not clues.beside,
        "state_is_spoken_of": group is Group.STATE and not clues.said.isdisjoint(("state", "states", "counties")),
        "venue_suits": group in (Group.LOCAL, Group.SIGHT) and not clues.said.isdisjoint(_OF_VENUES),
        "local_is_measured": group is Group.LOCAL and not clues.said.isdisjoint(_OF_TOWNS | _OF_ABROAD - {"time"}),
        "lacks_article": clues.before[-1:] != ["the"] and match.kind != "label" and thing.is_a("dbo:River", "dbo:Sea"),
        "takes_article": clues.before[-1:] == ["the"] and (group is Group.SIGHT or thing.is_a("dbo:River", "dbo:Sea")),
        # "What country is Georgia in?"
        "too_large": is_contained and any(group in groups for groups in asked),
    }


def is_about_region(clues: Clues) -> bool:
    before = [word for word in clues.before if word != "the"]
    is_container = before[-1:] in (["in"], ["of"]) and not _IN_REGIONS.isdisjoint(before[-3:])
    return is_container or not clues.said.isdisjoint(_OF_REGIONS)


def _is_about_abroad(clues: Clues) -> bool:
    return not clues.said.isdisjoint(_OF_ABROAD) and clues.said.isdisjoint(("does", "sunset", "sunrise", "get", "take"))


def _share_country(thing: Thing, other: Thing) -> bool:
    return not {*thing.countries, thing.iri}.isdisjoint((*other.countries, other.iri))


def _is_peer(thing: Thing, peer: Thing) -> bool:
    if (group := group_of(peer)) is Group.NATURE:
        return any(thing.is_a(name) and peer.is_a(name) for name in _CLASSES[group].split())
    return group_of(thing) is group and (group is not Group.STATE or thing.countries == peer.countries)
