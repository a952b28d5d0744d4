"""The words of a question: which are English, which are capitalised by choice, and where a name is expected."""

import lzma
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

from geosdk.knowledge.gazetteer import NameMatch
from geosdk.knowledge.names import name_key
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.program.values import Sort
from geosdk.reason.vocabulary import KINDS

DATA = Path(__file__).parent / "data"
DICTIONARY_FILE = DATA / "english-words.txt.xz"
CLASS_WORDS = {name_key(label): kind for kind in KINDS.values() for pair in kind.labels for label in pair}
_TOKEN = re.compile(r"(?:[^\W\d_]\.){2,}|['’]s\b|\w+(?:['’](?!s\b)\w+)*")
_INITIAL = re.compile(r"\b(St|Mt|Ft|[A-Z])\.$")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A dictionary capitalises these or lacks them, and they are no places.
_ALSO_ENGLISH = """
    monday tuesday wednesday thursday friday saturday sunday january february april june july september october november
    december wifi internet app apps atm atms gps sim esim usb wc tv email thx pls plz asap lol tho idk btw thru"""
DETERMINERS = word_set("a an any some my your our their this that these those no every each")
GRAMMAR_WORDS = DETERMINERS | word_set("""
    the is are was were be do does did has have can could will would should may i im we you they it its me us there
    what whats where wheres which when who why how far of in on at to from for with by near and or but if than about
    not so please find show get go see visit need want tell reach""")
_BEFORE_A_KIND = word_set("a an any some another nearest closest nearby best many")
# "The population of X" is said only of a place.
_OF_A_PLACE = word_set("population pop elevation altitude latitude longitude coordinates climate capital inhabitants")
_OF_MOST_PLACES = word_set("""
    size area height north south east west northeast northwest southeast southwest weather zone timezone time location
    center centre town city village county state province island km kms miles mile kilometres kilometers map people
    currency language languages hours address number website depth length source mouth top outside out code""")
_OF_A_VENUE = word_set("opening hours address phone number website")
_SAID_OF_A_VENUE = word_set("open close closed shut still have serve do sell take accept allow offer")
_BEFORE_IS = word_set("""
    where far big high large old tall long deep away direction way close country state county continent zone timezone
    province region city town""")
_BEFORE_TO = word_set("""
    far it get distance way close closest closer nearest nearer next here trip fly flying flight drive driving walk go
    going travel traveling travelling heading km miles directions route me us been train trains bus buses ferry flights
    airport town city station beach""")
_PREPOSITIONS = word_set("in near from around at outside between visit visiting than about via toward towards")
_AFTER_A_NAME = word_set("""
    in from and or is are located situated open closed close now right today tonight tomorrow have has on at near by
    than s still please pls during this next use speak like away""")


class Slot(IntEnum):
    """How surely the words before a stretch say that it is a name."""

    NONE = 0
    POSSIBLE = 1  # "in X"
    LIKELY = 2  # "where is X"
    CERTAIN = 3  # "population of X"


@dataclass(frozen=True)
class Token:
    """``capitalised`` only where that is a choice: not at a sentence's start, nor in a question of capitals."""

    start: int
    end: int
    key: str
    capitalised: bool
    shouted: bool

    def is_strange(self, ordinary: frozenset[str]) -> bool:
        return self.key not in english_words() and self.key not in ordinary and self.key.isalpha()


@dataclass(frozen=True)
class Span:
    """Tokens ``first`` up to ``last``, with all that bears the name; nothing does if the name is unknown.

    ``name`` is the name as it was written, where the span also holds a qualifier; ``qualifier`` is the last of those.
    """

    first: int
    last: int
    matches: tuple[NameMatch, ...] = ()
    name: str = ""
    qualifier: str = ""

    @property
    def indices(self) -> range:
        return range(self.first, self.last + 1)


@cache
def english_words() -> frozenset[str]:
    """The words that a dictionary spells in lower case: "bath" and "turkey", but not "paris"."""
    return word_set(lzma.decompress(DICTIONARY_FILE.read_bytes()).decode() + _ALSO_ENGLISH)


@dataclass(frozen=True)
class English:
    """The dictionary's words and the ``ordinary`` ones of questions, without a second copy of them."""

    ordinary: frozenset[str]

    def __contains__(self, word: str) -> bool:
        return word in self.ordinary or word in english_words()


class Sentence:
    """A question as tokens. A stretch of it is given by its ``first`` and ``last`` token.

    ``readings`` are the mentions that were found with no gazetteer, by the tokens that they cover.
    """

    def __init__(self, text: str, mentions: Sequence[Mention] = ()) -> None:
        self.text = text
        self.tokens = _tokens(text)
        self.keys = [token.key for token in self.tokens]
        self.said = frozenset(self.keys)
        self.readings = {
            index: mention
            for mention in mentions
            for index, token in enumerate(self.tokens)
            if mention.overlaps(token.start, token.end)
        }

    def is_kind(self, index: int) -> bool:
        return index in self.readings and self.readings[index].sort == Sort.CLASS

    def is_sought(self, first: int) -> bool:
        """Whether what starts here is any one of its kind: "the nearest X", "a good X"."""
        first -= self.key(first - 1) in ("good", "nice", "cheap", "open", "decent")
        return self.key(first - 1) in _BEFORE_A_KIND

    def key(self, index: int) -> str:
        return self.keys[index] if 0 <= index < len(self.keys) else ""

    def written(self, first: int, last: int) -> str:
        return self.text[self.tokens[first].start : self.tokens[last].end]

    def gap_after(self, index: int) -> str:
        """The punctuation between a token and the next."""
        end = self.tokens[index + 1].start if index + 1 < len(self.tokens) else len(self.text)
        return self.text[self.tokens[index].end : end].strip()

    def ends_clause(self, index: int) -> bool:
        return index == len(self.tokens) - 1 or self.gap_after(index)[:1] in tuple(",.?!;:)")

    def may_end_name(self, index: int) -> bool:
        """False where the next word would make an adjective or a verb of this one: "in nice weather"."""
        is_route = self.key(index + 1) == "to" and not self.said.isdisjoint(("from", "far", "distance"))
        return self.ends_clause(index) or is_route or self.key(index + 1) in _AFTER_A_NAME

    def is_asked_about(self, index: int) -> bool:
        """Whether a token is in a short stretch that stands where a name is likely."""
        stretches = ((index, index), (index - 1, index), (index, index + 1))
        return any(
            self.slot(first, last) >= Slot.LIKELY and self.may_end_name(last)
            for first, last in stretches
            if first >= 0 and last < len(self.tokens) and GRAMMAR_WORDS.isdisjoint(self.keys[first : last + 1])
        )

    def is_venue(self, first: int, last: int) -> bool:
        """Whether a stretch stands where a shop does: "is X open", "X opening hours", "phone number for X"."""
        first -= self.key(first - 1) == "the"
        word, lead, following = self.key(first - 1), self.key(first - 2), self.key(last + 1)
        if word in ("is", "does"):
            is_condition = last + 1 in self.readings and self.readings[last + 1].sort == Sort.CONDITION
            return is_condition or following in _SAID_OF_A_VENUE
        if word in ("for", "of"):
            return lead in _OF_A_VENUE and self.may_end_name(last)
        return first == 0 and following in _OF_A_VENUE

    def slot(self, first: int, last: int) -> Slot:
        first -= self.key(first - 1) == "the"
        word, lead = self.key(first - 1), self.key(first - 2)
        if word == "for" and lead in _OF_A_VENUE:
            return Slot.POSSIBLE
        if word == "of":
            return Slot.CERTAIN if lead in _OF_A_PLACE else Slot.POSSIBLE if lead in _OF_MOST_PLACES else Slot.NONE
        if word == "county" and lead in ("what", "which") and self.key(first) not in GRAMMAR_WORDS:
            return Slot.LIKELY
        if word == "wheres" or (word in ("is", "s") and lead in _BEFORE_IS) or (lead, word) == ("far", "to"):
            return Slot.LIKELY
        if (self.key(first - 3), lead, word) in (("is", "it", "in"), ("people", "live", "in"), ("is", "it", "to")):
            return Slot.LIKELY if not self.said.isdisjoint(("time", "far", "people")) else Slot.POSSIBLE
        if word in ("is", "does") and self.key(last + 1) in ("open", "close", "closed", "still"):
            return Slot.LIKELY
        if first == 0 and self.key(last + 1) in _OF_A_PLACE:
            return Slot.LIKELY
        is_subject = word in ("is", "does") or (first == 0 and self.key(last + 1) in (*_OF_MOST_PLACES, "to", "s"))
        is_subject |= word in _BEFORE_IS and self.key(last + 1) == "is"  # "which time zone X is in"
        is_goal = word == "to" and (lead in _BEFORE_TO or "from" in self.keys[:first] or "distance" in self.said)
        is_second = word in ("and", "or") and not self.said.isdisjoint(("between", "which"))
        is_named = word in _PREPOSITIONS or word in _OF_A_PLACE or word in ("called", "named", "weather", "distance")
        return Slot.POSSIBLE if is_named or is_subject or is_goal or is_second else Slot.NONE


def _tokens(text: str) -> list[Token]:
    found = list(_TOKEN.finditer(text))
    is_cased = len(found) <= 2 or any(match[0][0].islower() for match in found)
    tokens = []
    for match in found:
        word, before = match[0], text[: match.start()].rstrip(' "“(')
        opens = not before or (before[-1] in ".?!:" and not _INITIAL.search(before[-4:]))
        shouted = is_cased and word.isupper() and len(word) > 1
        is_chosen = is_cased and word[0].isupper() and not opens and word[:2] not in ("I", "I'", "I’")
        tokens.append(Token(*match.span(), name_key(word), shouted or is_chosen, shouted))
    return tokens
