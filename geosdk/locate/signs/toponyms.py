"""The names of towns, landmarks and streets on signs, and how far each can be believed."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import NameMatch, Thing
from geosdk.knowledge.names import name_key
from geosdk.knowledge.reverse import COUNTRY_CLASSES, is_sight, surroundings, town_radius_km
from geosdk.locate.belief import Belief
from geosdk.locate.calibration import Logistic
from geosdk.locate.evidence import CountryEvidence, PointEvidence, log_lift
from geosdk.locate.signs.countries import MIN_LETTERS, hint_of, is_latin, phrases, sign_clue, sign_tables
from geosdk.locate.signs.ocr import Lettering

MAX_NAMESAKES = 8
# The largest towns lend their names to shops and shirts all over the world. Prominence is log10 of people.
FAMOUS_FROM = 5.5
# "Lyon 45", "Lyon 45 km": a sign on the way there. It says little of a town that is farther than this.
DISTANCE = re.compile(r"(?:^|\s)(\d{1,3})(?: ?(?:km|mi|miles))?$|^(\d{1,3}) ?(?:km|mi|miles)\b")
SIGNPOST_KM = (30.0, 150.0)
# The sign of a town stands at its edge.
MIN_TOWN_KM = 5.0
SIGHT_KM = 1.0
STREET_KM = 0.5
# A bundle holds the streets of a few towns, and other towns have streets of the same names.
STREET_ODDS = 0.25


@dataclass(frozen=True)
class Toponym:
    """A name on a sign, with the places that bear it. ``away_km`` is the distance that a signpost gives."""

    sign: Lettering
    key: str
    things: tuple[Thing, ...]
    countries: tuple[str, ...]
    is_whole: bool
    is_everyday: bool
    away_km: float | None

    def shares(self, belief: Belief, prior: Belief) -> tuple[list[float], list[float]]:
        """How it divides among its namesakes, and the features by which it is believed."""
        fame = [10 ** (thing.prominence / 2) for thing in self.things]
        lifts = [math.exp(log_lift(thing.position, belief, prior)) for thing in self.things if thing.position]
        weights = [a * b for a, b in zip(fame, lifts, strict=True)]
        lift = math.log(sum(weights) / sum(fame))
        famous = max(self.things[0].prominence - FAMOUS_FROM, 0)
        is_name_plate = self.is_whole and self.sign.on_plate and not self.is_everyday
        features = [lift, famous * min(lift, 0), famous, self.is_whole, is_name_plate, self.is_everyday]
        return [weight / sum(weights) for weight in weights], [*map(float, features), float(len(self.key) <= 4)]

    def leads(self, belief: Belief, prior: Belief, is_there: Logistic) -> Iterator[PointEvidence]:
        shares, features = self.shares(belief, prior)
        for thing, country, share in zip(self.things, self.countries, shares, strict=True):
            assert thing.position
            odds, street = share * is_there.odds(features), thing.name if thing.is_a("gs:Street") else None
            if street:
                odds, spread_km, says = odds * STREET_ODDS, STREET_KM, f"names the street {street}"
            elif self.away_km:
                spread_km, says = max(self.away_km, SIGNPOST_KM[0]), f"points to {thing.name}"
            else:
                spread_km = max(town_radius_km(thing) / 2, MIN_TOWN_KM) if thing.is_a("dbo:City") else SIGHT_KM
                says = f"names {thing.name}"
            clue = sign_clue(self.sign, says).model_copy(update={"weight": 1.0})
            yield PointEvidence(thing.position, spread_km, country, odds, self.key, clue, street)


@dataclass(frozen=True)
class Names:
    """``lines`` hold a name, true or borrowed: the encoder reads too, so they are hidden from it."""

    toponyms: list[Toponym]
    regions: list[CountryEvidence]
    lines: list[Lettering]


def read_names(letterings: Sequence[Lettering], knowledge: KnowledgeBase) -> Names:
    tables, toponyms, regions, lines = sign_tables(), dict[str, Toponym](), list[CountryEvidence](), list[Lettering]()
    for sign in (lettering for lettering in letterings if is_latin(lettering.text)):
        rest, away_km = _without_distance(sign)
        for key, matches in _names_in(rest, knowledge):
            is_everyday = key in tables.everyday
            if not is_everyday and sign not in lines:
                lines.append(sign)
            others = set(f" {rest} ".replace(f" {key} ", " ").split())
            things = _spots(matches)
            is_street = bool(things) and things[0].is_a("gs:Street")
            # A street's plate often carries its name in a second language, with that word for "street".
            around = others if is_street else others | set(name_key(sign.beside).split())
            if sign.is_overlay or around & tables.borrowers:
                continue
            is_whole = all(word in tables.greetings or word.isdigit() for word in others)
            first = matches[0].thing
            if first.is_a(*COUNTRY_CLASSES, "dbo:AdministrativeRegion") and not _has_own_town(first, things):
                if not is_everyday:
                    codes = filter(None, map(knowledge.country_codes.get, (first.iri, *first.countries)))
                    regions.append(hint_of("region", codes, sign, f"names {first.name}"))
            elif things and (is_street or (away_km or 0) <= SIGNPOST_KM[1]):
                countries = tuple(_country_code(thing, knowledge) for thing in things)
                toponym = Toponym(sign, key, things, countries, is_whole, is_everyday, away_km)
                toponyms.setdefault(key, replace(toponym, away_km=None) if is_street else toponym)
    return Names(list(toponyms.values()), regions[:1], lines)


def _without_distance(sign: Lettering) -> tuple[str, float | None]:
    key = name_key(sign.text)
    if found := DISTANCE.search(key):
        return DISTANCE.sub("", key).strip(), float(found[1] or found[2])
    found = DISTANCE.fullmatch(name_key(sign.beside))
    return key, float(found[1] or found[2]) if found else None


def _names_in(key: str, knowledge: KnowledgeBase) -> Iterator[tuple[str, list[NameMatch]]]:
    """The longest names first, and none inside another: "New York" is not York."""
    runs = [phrase for phrase in phrases(key) if len(phrase) >= MIN_LETTERS and not phrase.isdigit()]
    named = [
        match
        for match in knowledge.gazetteer.named(runs)
        if match.kind in ("label", "alias")
        and match.thing.is_a("dbo:City", "gs:Landmark", "gs:Street", "dbo:AdministrativeRegion", *COUNTRY_CLASSES)
    ]
    left = f" {key} "
    for phrase in runs:
        if f" {phrase} " in left and (matches := [match for match in named if match.key == phrase]):
            left = left.replace(f" {phrase} ", " | ")
            yield phrase, matches


def _spots(matches: Sequence[NameMatch]) -> tuple[Thing, ...]:
    things = (match.thing for match in matches if match.thing.position)
    spots = [
        thing
        for thing in things
        if thing.is_a("dbo:City", "gs:Street") or (thing.is_a("gs:Landmark") and is_sight(thing))
    ]
    return tuple(spots[:MAX_NAMESAKES])


def _has_own_town(region: Thing, things: Sequence[Thing]) -> bool:
    """A province named after its capital: the sign then means the town."""
    return any(thing.is_a("dbo:City") and thing.state == region.iri for thing in things)


def _country_code(thing: Thing, knowledge: KnowledgeBase) -> str:
    assert thing.position
    around = None if thing.countries else surroundings(knowledge, thing.position).country
    return knowledge.country_codes.get(around.iri if around else next(iter(thing.countries), ""), "")
