"""Whether words that something bears as its name are meant so: "nice weather", but "weather in nice"."""

import math
from collections.abc import Callable

from geosdk.knowledge.gazetteer import NameMatch, Thing
from geosdk.knowledge.geodesy import distance_km
from geosdk.knowledge.names import name_key
from geosdk.reason.linking.qualifiers import Bearers, Qualifiers
from geosdk.reason.linking.ranker import REGIONS, Group, Whereabouts, group_of
from geosdk.reason.linking.words import (
    CLASS_WORDS,
    DETERMINERS,
    GRAMMAR_WORDS,
    English,
    Sentence,
    Slot,
    Span,
    english_words,
    word_set,
)
from geosdk.reason.program.values import Sort

# These are written in lower case even by those who capitalise names.
COMMON_NOUNS = ("dbo:Currency", "gs:Script", "gs:PlugType", "gs:Climate", "dbo:Food", "dbo:Language")
# Salience is prominence, where a point is a factor of ten in population, with these added.
KIND_PENALTY = {"alias": 0.3, "short": 1.0, "demonym": 0.5}
CLOSE_BY_BONUS = 2.5
SAME_COUNTRY_BONUS = 0.8
CLOSE_BY_KM = 100.0
# The salience that a name needs: anywhere in a question, as a capitalised everyday word, as any English word in lower
# case, as a phrase of everyday words, as an everyday word that lacks its "Sea" or "River", and to outweigh the
# policy's list of everyday words.
MIN_ANYWHERE = 4.17
MIN_AS_CAPITALISED = 4.6
MIN_AS_WORD = 5.0
MIN_AS_PHRASE = 5.5
MIN_AS_SHORT = 7.5
MIN_AS_FAMOUS = 8.0
_SELDOM_MONEY = word_set(
    "all bob cad colon cop cup dram gel gold kip mad mark mop pen real rub sol sos top try won yer"
)
_SELDOM_LANGUAGES = word_set("afar fang")
_BEFORE_A_DAY = word_set("is s on for until till whens it about") | {""}
_TOPICS = word_set("weather climate temperature rainfall sunset sunrise timezone population elevation sights airport")
_SAID_OF_TOPICS = word_set("nice normal best superior mobile")
_NO_NAMES = word_set("""
    here there home it this that me you them town where now today all most best general central eastern western northern
    southern anything everything anywhere downtown uptown midtown more less over under about around only""")


class NameFilter:
    """``ordinary`` are everyday words of questions; ``is_word`` knows common English, names included."""

    def __init__(self, qualifiers: Qualifiers, ordinary: frozenset[str], is_word: Callable[[str], bool]) -> None:
        self._qualifiers, self._ordinary, self._is_word = qualifiers, ordinary, is_word
        self._english = English(ordinary)

    def is_name(self, sentence: Sentence, span: Span, bearers: Bearers, salience: Callable[[NameMatch], float]) -> bool:
        """Whether the words are meant as a name. The more ordinary they look, the better known a bearer must be."""
        key = name_key(sentence.written(span.first, span.last))
        if len(key) < 2 or key == "capital":  # several regions are called so
            return False
        if key in CLASS_WORDS:
            return self._is_qualified_town(sentence, span, bearers)
        if any(index in sentence.readings for index in span.indices):
            if any(salience(match) == math.inf for match in span.matches):
                return any(sentence.is_kind(index) or index not in sentence.readings for index in span.indices)
            if all(index in sentence.readings for index in span.indices):
                return self._outweighs_reading(sentence, span, bearers)
            if _is_description(sentence, span):
                return False
        if self._is_possessive(sentence, span):
            return False
        if any(self._is_plain(sentence, span, match, salience(match)) for match in span.matches):
            return True
        words, slot = sentence.tokens[span.first : span.last + 1], sentence.slot(span.first, span.last)
        places = [match for match in span.matches if match.thing.position or group_of(match.thing) is Group.COUNTY]
        is_everyday = all(word.key in self._ordinary for word in words)
        is_english = all(word.key in self._english for word in words)
        if not places or key in _NO_NAMES or sentence.key(span.first - 1) in DETERMINERS:
            return False
        for qualifier in self._qualifiers.after(sentence, span.last, bearers):
            is_set_off = qualifier.joint in (",", "(") and len(key) > 3 and (words[0].capitalised or span.first == 0)
            is_set_off |= qualifier.is_binding and (span.first == 0 or span.first < span.last)
            is_expected = slot >= Slot.LIKELY if qualifier.joint == "in" else slot or is_set_off or not is_everyday
            regions = [region for region in qualifier.regions if not is_everyday or group_of(region) is not Group.TOWN]
            # Somewhere in a large country is a village called almost anything: "the continental US".
            if is_english and slot < Slot.LIKELY and places[0].thing.prominence < MIN_ANYWHERE:
                regions = [region for region in regions if group_of(region) is not Group.COUNTRY]
            if is_expected and self._qualifiers.fitting([one for one in places if one.kind != "short"], regions):
                return True
        if any(_is_venue_at_hand(sentence, span, match, salience(match)) for match in places):
            return True
        if any(_is_town_with_topic(sentence, span, match) for match in places):
            return True
        if is_english and not sentence.may_end_name(span.last):
            return False
        return any(self._is_expected(sentence, span, match, salience(match)) for match in places)

    def _is_possessive(self, sentence: Sentence, span: Span) -> bool:
        """Whether it is "my son", and not Mỹ Sơn. A shop close by may be called so."""
        words = sentence.tokens[span.first : span.last + 1]
        if words[0].key not in DETERMINERS or words[-1].capitalised or sentence.key(span.first - 1) in ("of", "in"):
            return False
        is_typed_plainly = sentence.written(span.first, span.last).isascii()
        is_venue = any(group_of(match.thing) is Group.LOCAL for match in span.matches)
        return is_typed_plainly and not is_venue and all(word.key in self._ordinary for word in words)

    def _outweighs_reading(self, sentence: Sentence, span: Span, bearers: Bearers) -> bool:
        """Whether the words of a kind of place or of a time are a name here: "the population of Spa", "spring tx"."""
        reading, word = sentence.readings[span.first], sentence.tokens[span.last]
        places = [match for match in span.matches if match.kind != "short" and match.thing.position]
        places = [match for match in places if group_of(match.thing) is not Group.LOCAL]
        if not places or reading.sort & Sort.NUMBER or sentence.is_sought(span.first):
            return False
        slot = sentence.slot(span.first, span.last) if sentence.may_end_name(span.last) else Slot.NONE
        is_kind, has_article = sentence.is_kind(span.first), sentence.key(span.first - 1) == "the"
        if is_kind and "@" in reading.value.name:  # a brand
            return slot == Slot.CERTAIN or (slot == Slot.LIKELY and places[0].thing.prominence >= MIN_AS_CAPITALISED)
        if slot == Slot.CERTAIN and not has_article and (is_kind or "population" in sentence.said):
            return True
        if is_kind and word.capitalised and not word.shouted:
            is_sight = span.first < span.last and group_of(places[0].thing) is not Group.TOWN
            if is_sight or (slot and not has_article and sentence.may_end_name(span.last)):
                return True
        return self._is_qualified_town(sentence, span, bearers)

    def _is_qualified_town(self, sentence: Sentence, span: Span, bearers: Bearers) -> bool:
        """Whether a region follows that has a town of this name: "temple tx", "where is bar montenegro"."""
        towns = [match for match in span.matches if group_of(match.thing) is Group.TOWN]
        slot, is_time = (
            sentence.slot(span.first, span.last),
            span.first in sentence.readings and not sentence.is_kind(span.first),
        )
        if sentence.key(span.first - 1) == "the" or sentence.is_sought(span.first):
            return False
        return bool(slot or is_time or sentence.tokens[span.last].capitalised) and any(
            qualifier.joint != "in"
            and (qualifier.is_binding or qualifier.joint == ",")
            and self._qualifiers.fitting(towns, [area for area in qualifier.regions if _is_area(area, slot)])
            for qualifier in self._qualifiers.after(sentence, span.last, bearers)
        )

    def _is_plain(self, sentence: Sentence, span: Span, match: NameMatch, salience: float) -> bool:
        """Whether the words mean this thing wherever they stand."""
        if salience == math.inf or match.kind == "abbreviation":
            return True
        words, thing = sentence.tokens[span.first : span.last + 1], match.thing
        everyday, single = all(word.key in self._ordinary for word in words), len(words) == 1
        is_english, is_minor = all(word.key in self._english for word in words), thing.prominence < MIN_ANYWHERE
        if single and salience >= MIN_AS_FAMOUS and match.key not in english_words() and match.kind != "short":
            return True
        if salience < 0 or (everyday and match.kind == "short"):
            return salience >= MIN_AS_SHORT
        if single and words[0].shouted:  # an abbreviation: "UK" is one of a country, "SIM" is no town
            return (match.kind != "label" and not (is_minor and is_english)) or len(match.key) > 4
        if words[-1].capitalised or (words[0].capitalised and len(words) > 2):
            return not (everyday and single) or (salience >= MIN_AS_CAPITALISED and not is_minor)
        if words[0].capitalised and group_of(thing) is Group.TOWN and words[-1].key in CLASS_WORDS:
            return match.key.endswith(" city")  # "a Spanish town" is not Spanish Town
        if thing.is_a(*COMMON_NOUNS):
            return _is_common_noun_meant(sentence, span, match, is_everyday=everyday and single)
        if everyday and single:
            return match.key == "us" and _is_the_us(sentence, span.first)
        if everyday and thing.is_a("dbo:Holiday") and words[-1].key.endswith(("day", "eve")):
            return sentence.key(span.first - 1) in _BEFORE_A_DAY
        if everyday:
            return words[0].capitalised or (
                salience >= MIN_AS_PHRASE and not is_minor and not thing.is_a("dbo:Holiday")
            )
        if single and (is_english or len(match.key) <= 3):
            is_counted = sentence.key(span.first - 1) in DETERMINERS and group_of(thing) is Group.TOWN
            return (salience >= MIN_AS_WORD and not is_minor and not is_counted) or thing.is_a("dbo:Holiday")
        if single and is_minor and thing.position:  # "boba" is likelier a drink than a village
            is_near = _is_near(match, salience)
            is_alone = span.first == 0 or sentence.key(span.first - 1) in ("and", "or")
            return is_near or (is_alone and not self._is_word(match.key))
        if is_english and is_minor and group_of(thing) is Group.LOCAL:
            return _is_near(match, salience) and not sentence.is_sought(span.first)
        return not (is_english and is_minor and group_of(thing) in (Group.TOWN, Group.DISTRICT, Group.COUNTY))

    def _is_expected(self, sentence: Sentence, span: Span, match: NameMatch, salience: float) -> bool:
        """Whether the words before them make a name of these: "the population of hope", "how far is bath"."""
        words, slot = sentence.tokens[span.first : span.last + 1], sentence.slot(span.first, span.last)
        prominence, is_single = match.thing.prominence, span.first == span.last
        if not all(word.key in self._english for word in words):
            return slot > Slot.NONE and (len(match.key) > 3 or slot >= Slot.LIKELY)
        if match.kind == "short" and is_single:
            return False
        has_article = sentence.key(span.first - 1) == "the"
        if has_article and group_of(match.thing) in (Group.TOWN, Group.DISTRICT):
            return False
        if slot == Slot.CERTAIN or (slot == Slot.LIKELY and words[0].capitalised):
            return True
        is_near = _is_near(match, salience)
        if all(word.key in self._ordinary for word in words):
            is_known = (salience if prominence >= MIN_ANYWHERE else prominence) >= MIN_AS_WORD - 0.5 * (not is_single)
            if slot == Slot.LIKELY:
                is_bare = not (has_article and is_single)
                is_known |= is_bare and prominence >= MIN_AS_CAPITALISED and sentence.ends_clause(span.last)
                return is_known or (is_near and is_bare and group_of(match.thing) is not Group.TOWN)
            return (
                is_known
                and slot == Slot.POSSIBLE
                and sentence.key(span.first - 1) in ("in", "to", "from", "near", "visit")
            )
        if span.first == 0 and prominence >= MIN_ANYWHERE:
            return True
        if slot == Slot.LIKELY:
            return is_near or not is_single or group_of(match.thing) is not Group.LOCAL
        return (
            slot == Slot.POSSIBLE and (is_near or prominence >= MIN_ANYWHERE) and sentence.key(span.first - 1) != "is"
        )


def salience_of(match: NameMatch, here: Whereabouts) -> float:
    thing = match.thing
    score = thing.prominence - KIND_PENALTY.get(match.kind, 0.0)
    if here.position and thing.position and distance_km(here.position, thing.position) <= CLOSE_BY_KM:
        return score + CLOSE_BY_BONUS
    return score + SAME_COUNTRY_BONUS * (here.country in thing.countries)


def _is_common_noun_meant(sentence: Sentence, span: Span, match: NameMatch, *, is_everyday: bool) -> bool:
    """Of a currency, a language, a dish and the like, which have no capital to tell by."""
    before = sentence.key(span.first - 1)
    if match.thing.is_a("dbo:Currency"):
        is_price = span.first - 1 in sentence.readings and sentence.readings[span.first - 1].sort == Sort.NUMBER
        return match.key not in _SELDOM_MONEY and not (is_everyday and is_price)
    if match.thing.is_a("dbo:Food"):
        return not is_everyday or (len(match.key) > 3 and (before == "are" or sentence.slot(span.first, span.last) > 0))
    if match.thing.is_a("dbo:Language"):
        return len(match.key) > 3 and match.key not in _SELDOM_LANGUAGES and before not in ("my", "bad", "poor", "nail")
    return len(match.key) > 3 and not is_everyday


def _is_venue_at_hand(sentence: Sentence, span: Span, match: NameMatch, salience: float) -> bool:
    """Whether ordinary words mean a place close by that is called so: "is the harp open", "to pizza planet"."""
    if group_of(match.thing) is not Group.LOCAL or not _is_near(match, salience):
        return False
    before = sentence.key(span.first - 1)
    if span.first < span.last:
        is_goal = before in ("to", "from", "near") and sentence.slot(span.first, span.last) > Slot.NONE
        return sentence.is_venue(span.first, span.last) or (is_goal and sentence.may_end_name(span.last))
    has_its_article = before != "the" or (match.thing.name or "").startswith("The ")
    return has_its_article and match.key not in GRAMMAR_WORDS and sentence.is_venue(span.first, span.last)


def _is_town_with_topic(sentence: Sentence, span: Span, match: NameMatch) -> bool:
    """Whether a question of few words is a town and what is asked of it: "split weather", "sunset bath"."""
    if match.kind != "label" or not match.thing.is_a("dbo:City") or match.thing.prominence < MIN_AS_CAPITALISED:
        return False
    following = sentence.key(span.last + 1)
    if span.first == 1 and sentence.key(0) == "is":  # "is bath far from london"
        return following in ("in", "far", "near", "on") and match.key not in GRAMMAR_WORDS
    if span.first == 0 and following == "to":
        return not sentence.said.isdisjoint(("distance", "far", "km", "miles"))
    if span.first == 0:
        return following in _TOPICS and match.key not in _SAID_OF_TOPICS
    return (
        span.first == 1
        and sentence.key(0) in _TOPICS
        and match.key not in GRAMMAR_WORDS
        and (sentence.may_end_name(span.last) or span.last + 1 in sentence.readings)
    )


def _is_near(match: NameMatch, salience: float) -> bool:
    return salience > match.thing.prominence + SAME_COUNTRY_BONUS


def _is_area(region: Thing, slot: Slot) -> bool:
    """Whether it makes a town of an ordinary word: "spring tx" and "where is bar montenegro", but not "bar paris"."""
    return group_of(region) is Group.STATE or (group_of(region) in REGIONS and slot >= Slot.LIKELY)


def _is_description(sentence: Sentence, span: Span) -> bool:
    """Whether words that hold a kind of place ask for any of that kind, though one is called so: "a sunny cafe"."""
    is_cased = sentence.tokens[span.last].capitalised or sentence.tokens[span.first].capitalised
    is_kind = any(map(sentence.is_kind, span.indices))
    return (
        is_kind and not is_cased and sentence.is_sought(span.first) and group_of(span.matches[0].thing) is Group.LOCAL
    )


def _is_the_us(sentence: Sentence, index: int) -> bool:
    """As in "the us", "rivers in us" and "largest us state", but not "tell us states that border Ohio"."""
    before = sentence.key(index - 1)
    is_attribute = sentence.key(index + 1) in (*CLASS_WORDS, "border", "dollars", "capital", "population")
    is_object = before in ("tell", "give", "show", "find", "get", "take", "let", "near", "to", "for")
    return before in ("the", "in") or (is_attribute and not is_object) or sentence.slot(index, index) == Slot.CERTAIN
