"""Finding the spans of a question that are names, with or without capitals, and spelt well or badly."""

import math
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from rapidfuzz import process
from rapidfuzz.distance import OSA

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.coordinates import find_positions
from geosdk.knowledge.gazetteer import NameMatch, Thing
from geosdk.knowledge.names import name_key
from geosdk.reason.linking.approximate import MIN_FOR_TYPOS, SHORTEST_TYPO, ApproximateNames, having_words
from geosdk.reason.linking.kind_names import with_kind_names, with_kind_word
from geosdk.reason.linking.kind_words import Role, lexicon, nearly, phrase_key
from geosdk.reason.linking.languages import looks_foreign
from geosdk.reason.linking.longer_names import with_longer_names, without_digraphs
from geosdk.reason.linking.ordinary_words import (
    COMMON_NOUNS,
    MIN_ANYWHERE,
    MIN_AS_FAMOUS,
    MIN_AS_PHRASE,
    MIN_AS_WORD,
    NameFilter,
    salience_of,
)
from geosdk.reason.linking.qualifiers import Bearers, Qualifiers
from geosdk.reason.linking.ranker import Group, Whereabouts, group_of
from geosdk.reason.linking.units import unit_at
from geosdk.reason.linking.unknown_names import unknown_joined, unknown_names, with_affix, with_head
from geosdk.reason.linking.words import (
    CLASS_WORDS,
    DATA,
    GRAMMAR_WORDS,
    English,
    Sentence,
    Slot,
    Span,
    Token,
    english_words,
)

LONGEST_NAME_WORDS = 8
# These are meant only when the question has one of their cues: "continental" is seldom a climate.
CUES = {"gs:Climate": {"climate"}, "dbo:Airport": {"airport", "flight", "fly", "flying", "land", "code"}}
# Each look for a typo or a part of a name takes milliseconds, and a long text can hold hundreds of strange words.
MAX_GUESSES = 3
# Only the first words of a name this short stand for all of it.
LONGEST_SHORTENED_WORDS = 3
_BREAK = re.compile(r"[?!;]|\w{4}\. ")
NICKNAMES: dict[str, str] = tomllib.loads((DATA / "nicknames.toml").read_text(encoding="utf-8"))


class NameSpotter:
    """``ordinary`` are everyday words of questions; ``is_word`` knows common English, names included."""

    def __init__(self, knowledge: KnowledgeBase, ordinary: frozenset[str], is_word: Callable[[str], bool]) -> None:
        self.knowledge = knowledge
        self._gazetteer = knowledge.gazetteer
        self._ordinary = ordinary
        self._english = English(ordinary)
        self._spellings = sorted(ordinary)
        self._is_word = is_word
        self._qualifiers = Qualifiers(knowledge)
        self._filter = NameFilter(self._qualifiers, ordinary, is_word)
        self._approximate = ApproximateNames(knowledge.gazetteer)

    def respelt(self, question: str) -> str:
        """Mend typos in everyday words, which the policy would see as nonsense."""
        sentence = Sentence(question)
        if looks_foreign(sentence):
            return question
        for index, token in reversed(list(enumerate(sentence.tokens))):
            if self._lacks_apostrophe(sentence, index):
                question = f"{question[: token.end - 1]}'{question[token.end - 1 :]}"
                continue
            if self._is_strange(token) and (word := self._respelt_in_phrase(sentence, index)):
                question = question[: token.start] + word + question[token.end :]
                continue
            if not self._may_be_typo(token) or token.capitalised or len(token.key) < SHORTEST_TYPO:
                continue
            pairs = (sentence.keys[max(index - 1, 0) : index + 1], sentence.keys[index : index + 2], [token.key])
            if any(phrase_key(" ".join(words)) in lexicon() for words in pairs):  # a brand: "crowne plaza"
                continue
            near = process.extractOne(token.key, self._spellings, scorer=OSA.distance, score_cutoff=1)
            slot = sentence.slot(index, index)
            if near and near[0] in CLASS_WORDS and token.key[1:] == near[0]:  # "kmarket"
                continue
            if not near or token.key.startswith(near[0]) or (slot >= Slot.LIKELY and sentence.may_end_name(index)):
                continue
            ends = range(index, min(index + 3, len(sentence.tokens)))
            phrases = {name_key(sentence.written(max(index - back, 0), last)) for back in range(3) for last in ends}
            is_placed = slot or sentence.ends_clause(index) or sentence.key(index + 1) not in self._english
            is_name = any(
                is_placed or match.key != token.key or match.thing.prominence >= MIN_ANYWHERE
                for match in self._gazetteer.named(phrases)
            )
            if not is_name and not any(link.start <= token.start < link.end for link in find_positions(sentence.text)):
                question = question[: token.start] + near[0] + question[token.end :]
        return question

    def spans(self, sentence: Sentence, here: Whereabouts, is_term: Callable[[Thing], bool]) -> list[Span]:
        """The names, in order. A term of an imported vocabulary is always meant."""

        def salience(match: NameMatch) -> float:
            return math.inf if is_term(match.thing) else salience_of(match, here)

        bearers, spans = self._bearers(sentence, salience), list[Span]()
        taken: set[int] = set()
        for first, last in sorted(bearers, key=lambda ends: ends[0] - ends[1]):
            span = Span(first, last, tuple(bearers[first, last]))
            is_free = taken.isdisjoint(span.indices) and not self._qualifiers.splits(span, bearers)
            if is_free and self._filter.is_name(sentence, span, bearers, salience):
                spans.append(span)
                taken.update(span.indices)
        spans = with_kind_names(sentence, spans, self._approximate, here.position)
        spans = self._with_guesses(sentence, spans, here)
        spans = [with_affix(sentence, span, spans) if span.matches else span for span in spans]
        spans = [with_kind_word(sentence, span, spans) for span in spans]
        spans = self._qualifiers.joined(sentence, spans, bearers)
        spans += unknown_names(sentence, spans, self._ordinary)
        spans = unknown_joined(sentence, sorted(spans, key=lambda span: span.first))
        spans = [with_head(sentence, span, spans) for span in spans]
        return [span if span.matches else with_kind_word(sentence, span, spans) for span in spans]

    def _lacks_apostrophe(self, sentence: Sentence, index: int) -> bool:
        """As in "frances capital" and "new zealands flag", but not "wales population"."""
        word, following = sentence.key(index), sentence.key(index + 1)
        if len(word) < SHORTEST_TYPO or not word.endswith("s") or not sentence.written(index, index).isalpha():
            return False
        if word in self._ordinary or following not in self._english or following in GRAMMAR_WORDS:
            return False
        keys = {name_key(sentence.written(max(index - back, 0), index)) for back in range(3)}
        matches = self._gazetteer.named(keys | {key[:-1] for key in keys})
        least = MIN_AS_FAMOUS if word in self._english else MIN_AS_PHRASE
        is_owner = any(
            match.key not in keys and match.kind != "demonym" and match.thing.prominence >= least
            for match in matches
            if group_of(match.thing) in (Group.COUNTRY, Group.STATE, Group.TOWN)
        )
        return is_owner and not any(
            match.kind == "demonym" or (match.key in keys and match.thing.prominence >= MIN_ANYWHERE)
            for match in matches
        )

    def _respelt_in_phrase(self, sentence: Sentence, index: int) -> str | None:
        """The word that makes a chain's name with the one before it, or a cuisine before a kind of place."""
        key, before, after = (sentence.key(index + step) for step in (0, -1, 1))
        if key in lexicon() or phrase_key(before + key) in lexicon() or self._gazetteer.named([f"{before} {key}"]):
            return None
        if len(key) >= SHORTEST_TYPO and Role.KIND in lexicon().get(after, ()):
            is_name = bool(self._gazetteer.named([key, f"{key} {after}"]))
            return None if is_name else nearly(key, Role.CUISINE)
        chain = len(before) >= SHORTEST_TYPO and len(key) > 2 and nearly(before + key, Role.BRAND)
        return chain.removeprefix(before) if chain and chain.startswith(before) else None

    def _may_be_typo(self, token: Token) -> bool:
        return self._is_strange(token) and not self._is_word(token.key)

    def _is_strange(self, token: Token) -> bool:
        return token.is_strange(self._ordinary)

    def _has_strange_end(self, key: str) -> bool:
        return key.rpartition(" ")[2] not in self._english

    def _bearers(self, sentence: Sentence, salience: Callable[[NameMatch], float]) -> Bearers:
        """What bears each stretch of words as its name, the most prominent first."""
        keys = {}
        for first, token in enumerate(sentence.tokens):
            for last in range(first, min(first + LONGEST_NAME_WORDS, len(sentence.tokens))):
                text = sentence.written(first, last)
                if _BREAK.search(text) or token.key in ("the", "s", "of"):
                    break
                if not _is_accident(sentence, first, last):
                    key = name_key(text)
                    keys[first, last] = (
                        key,
                        NICKNAMES.get(key) or NICKNAMES.get(singular := key.removesuffix("s"), singular),
                    )
        by_key = defaultdict(list)
        forms = {form for forms in keys.values() for form in forms}
        forms |= {form for key, _ in keys.values() for form in (without_digraphs(key), key.replace(" ", "", 1))}
        for match in self._gazetteer.named(forms):
            by_key[match.key].append(match)
        bearers = {}
        for (first, last), (key, singular) in keys.items():
            matches = by_key[key]
            if last - first < LONGEST_SHORTENED_WORDS and self._has_strange_end(key):
                respelt = [match for match in by_key[without_digraphs(key)] if match.thing.is_a("dbo:City")]
                if not any(match.thing.prominence >= MIN_ANYWHERE for match in matches):
                    matches = [*matches, *(match for match in respelt if _has_accents(match) and match not in matches)]
                matches = with_longer_names(self._gazetteer, key, matches)
            if not matches and last == first + 1 and sentence.slot(first, last) >= Slot.LIKELY:  # "the black friar"
                joined = by_key[key.replace(" ", "", 1)]
                matches = [match for match in joined if salience(match) > match.thing.prominence + 1]
            if sentence.key(last) == "s":  # "Peru's" is not the town of Perus
                owners = by_key[keys.get((first, last - 1), ("",))[0]]
                matches = [one for one in matches if not owners or one.thing.prominence >= owners[0].thing.prominence]
            elif key in NICKNAMES:
                matches = matches + [
                    replace(match, kind="alias") if match.kind == "label" else match for match in by_key[singular]
                ]
            elif key != singular:
                matches = matches + [match for match in by_key[singular] if _has_plural(match, salience(match))]
            matches = [match for match in _without_far_fetched(matches) if _has_cue(sentence, first, match, matches)]
            if matches := matches + self._abbreviated(sentence, first, last, key):
                bearers[first, last] = sorted(matches, key=lambda match: -match.thing.prominence)
        return bearers

    def _abbreviated(self, sentence: Sentence, first: int, last: int, key: str) -> list[NameMatch]:
        """A state or a country by its code alone: "the capital of tx", "plugs in NZ"."""
        token = sentence.tokens[first]
        if first != last or not (regions := self.knowledge.abbreviations.get(key)):
            return []
        if (
            (key in english_words() and not token.shouted and key not in ("pa", "ma", "mo"))
            or key in ("ok", "id", "hi")
            or unit_at(key, 0)
        ):
            return []
        if sentence.key(first - 1 - (sentence.key(first - 1) == "the")) not in ("in", "of", "to", "from", "is", "does"):
            return []
        return [
            NameMatch(key, "abbreviation", region)
            for region in regions
            if self._qualifiers.is_well_known_state(region) or (key == "nz" and group_of(region) is Group.COUNTRY)
        ]

    def _with_guesses(self, sentence: Sentence, spans: list[Span], here: Whereabouts) -> list[Span]:
        """Add the names that are misspelt or given in part. A part of a name close by rivals a far-off village."""
        doubtful = [
            span
            for span in spans
            if here.position
            and span.first == span.last
            and all(salience_of(match, here) < min(MIN_AS_WORD, match.thing.prominence + 1) for match in span.matches)
            and all(match.thing.position for match in span.matches)
        ]
        sure = set(sentence.readings) | {index for span in spans if span not in doubtful for index in span.indices}
        strange = [
            index
            for index, token in enumerate(sentence.tokens)
            if index not in sure
            and token.key not in self._ordinary
            and (self._is_strange(token) or token.capitalised or (here.position and sentence.is_asked_about(index)))
        ]
        for index in strange[-MAX_GUESSES:]:
            if index in sure:
                continue
            exact = next((span for span in doubtful if span.first == index), None)
            known = set(sentence.readings) | {at for span in spans if not _is_slight(span) for at in span.indices}
            typo = None if exact else self._misspelt(sentence, index, known, here)
            part = self._by_part(sentence, index, sure, here) if not typo or here.position else None
            if part and (typo or exact):
                part = replace(
                    part, matches=tuple(m for m in part.matches if salience_of(m, here) > m.thing.prominence + 1)
                )
            guess = part if part and part.matches else typo
            if guess:
                rivals = tuple(m for other in (exact, typo) if other and other != guess for m in other.matches)
                guess = replace(guess, matches=guess.matches + rivals * (guess.first == guess.last))
                spans = [span for span in spans if span.first not in guess.indices] + [guess]
                sure.update(guess.indices)
        return sorted(spans, key=lambda span: span.first)

    def _misspelt(self, sentence: Sentence, index: int, taken: set[int], here: Whereabouts) -> Span | None:
        """A well-known name a slip or two away from this word, alone or with a neighbour."""
        for first, last in ((index - 1, index), (index, index + 1), (index, index)):
            is_free = first >= 0 and last < len(sentence.tokens) and not taken & {first, last}
            key = " ".join(sentence.keys[first : last + 1])
            position = here.position if is_free and sentence.slot(first, last) else None
            if (
                is_free
                and self._may_be_typo(sentence.tokens[index])
                and (matches := self._approximate.misspelt(key, position))
            ):
                return Span(first, last, matches)
        return None

    def _by_part(self, sentence: Sentence, index: int, taken: set[int], here: Whereabouts) -> Span | None:
        """A shop or a sight that has this word in its name, with the words around it that are in the name too."""
        matches, first, last = self._approximate.by_part([sentence.key(index)], here.position), index, index
        matches = tuple(match for match in matches if match.kind == "part")
        if sentence.key(index) in self._english or self._is_word(sentence.key(index)):
            matches = tuple(match for match in matches if salience_of(match, here) > match.thing.prominence + 1)
        for step in (-1, 1):
            beside = index + step
            while 0 <= beside < len(sentence.tokens) and beside not in taken and len(sentence.key(beside)) > 2:
                if sentence.key(beside) == "the" or not (narrower := having_words(matches, [sentence.key(beside)])):
                    if self._is_strange(sentence.tokens[beside]) or sentence.tokens[beside].capitalised:
                        matches = _of_kind(matches, sentence.key(beside))  # "Fazer Zzyzx" is not Fazer's café
                    break
                matches, first, last, beside = narrower, min(first, beside), max(last, beside), beside + step
        is_meant = sentence.slot(first, last) or first < last or sentence.tokens[index].capitalised or first == 0
        return (
            Span(first, last, matches) if matches and (is_meant or _of_kind(matches, sentence.key(last + 1))) else None
        )


def _is_slight(span: Span) -> bool:
    """A word that may well be half of a misspelt name, as "san" is in "san fransisco"."""
    return span.first == span.last and span.matches[0].thing.prominence < MIN_FOR_TYPOS


def _has_accents(match: NameMatch) -> bool:
    return not (match.thing.name or "").isascii()


def _has_plural(match: NameMatch, salience: float) -> bool:
    is_noun = match.thing.is_a(*COMMON_NOUNS) and not match.thing.is_a("gs:PlugType")  # "what type is"
    return match.kind == "demonym" or is_noun or salience == math.inf


def _is_accident(sentence: Sentence, first: int, last: int) -> bool:
    """Words that only happen to make a name: "the city of London", "is Belfast south of Derry", "the state's flag"."""
    is_city_of = sentence.keys[first : first + 2] == ["city", "of"] and not sentence.tokens[first].capitalised
    is_bearing = sentence.key(last) in ("north", "south", "east", "west") and sentence.key(last + 1) == "of"
    is_asked = sentence.key(first) == "county" and sentence.key(first - 1) in ("what", "which")
    return is_city_of or is_bearing or is_asked or (sentence.key(last) == "s" and sentence.key(last - 1) == "state")


def _without_far_fetched(matches: Sequence[NameMatch]) -> list[NameMatch]:
    """A bare "Indian" is no ocean, and the state of Washington is not the District of Columbia."""
    if any(match.thing.is_a("dbo:Language") for match in matches):  # "Thai" is among Thailand's own names
        matches = [
            replace(match, kind="demonym") if match.kind == "alias" and match.thing.is_a("dbo:Country") else match
            for match in matches
        ]
    is_people = any(match.kind == "demonym" for match in matches)
    states = [match.thing for match in matches if match.kind == "label" and group_of(match.thing) is Group.STATE]

    def is_far_fetched(match: NameMatch) -> bool:
        is_other_state = match.kind == "alias" and group_of(match.thing) is Group.STATE
        is_outdone = is_other_state and any(state.countries == match.thing.countries for state in states)
        return is_outdone or (is_people and match.kind == "short")

    return [match for match in matches if not is_far_fetched(match)]


def _has_cue(sentence: Sentence, first: int, match: NameMatch, namesakes: Sequence[NameMatch]) -> bool:
    if match.kind == "short" and (match.thing.name or "").endswith((" County", " Parish")):
        return not sentence.said.isdisjoint(("county", "counties", "parish"))
    is_hub = match.thing.is_a("gs:MajorAirport") and match.key not in english_words()
    is_hub &= len(match.key) > 4 or sentence.tokens[first].shouted or sentence.slot(first, first) >= Slot.LIKELY
    if is_hub and all(other.thing.prominence < MIN_ANYWHERE for other in namesakes):  # "Heathrow", "LHR"
        return True
    lacks_cue = any(match.thing.is_a(name) and sentence.said.isdisjoint(cues) for name, cues in CUES.items())
    return not lacks_cue or (match.kind == "label" and sentence.tokens[first].capitalised)


def _of_kind(matches: Sequence[NameMatch], word: str) -> tuple[NameMatch, ...]:
    kind = CLASS_WORDS.get(word)
    return tuple(match for match in matches if kind and kind.holds(match.thing))
