"""Kinds of place that the catalogue's words miss: misspelt ones, the chains of an extract, and near synonyms."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.names import name_key
from geosdk.reason.linking.kind_words import Role, Word, kind_phrases, lexicon, phrase_key, words_of
from geosdk.reason.linking.kinds import Phrase, chain_spans, kinds_in, sought_spans
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.linking.words import GRAMMAR_WORDS, english_words
from geosdk.reason.vocabulary.catalogue import EVERYDAY, kind_of
from geosdk.reason.vocabulary.conditions import DISHES, TABLE, listed_words

# A shorter word is one slip away from too many others.
MIN_TYPO_LETTERS = 5
MIN_TWO_SLIP_LETTERS = 8
# MiniLM's cosine between a phrase and one of the catalogue, and its lead over the next kind. Just below these,
# a boat dock is a ferry dock.
MIN_SIMILARITY = 0.84
MIN_LEAD = 0.1
# Imported names stay at or below this prominence, so anything above it is a place of the world.
MAX_CHAIN_PROMINENCE = 4.0
MAX_OUTLETS_READ = 50
# Fewer places of one name may be a coincidence.
MIN_OUTLETS = 3
# Some chain is called each of these, which say something else when they stand alone.
_NO_CHAINS = {
    "next",
    "more",
    "other",
    "another",
    "today",
    "now",
    "time",
    "help",
    "hello",
    "yes",
    "ok",
    "thanks",
    "total",
}
# "The subway" is the metro, and "a Subway" sells sandwiches.
_ALSO_KINDS = {"subway": "eatery@Subway"}
_GENERIC = {"shop", "shops", "place", "places", "one", "ones", "a", "the", "of", "and", "to", "my"}
_OUTLETS = "SELECT ?outlet ?brand { ?outlet gs:brand ?brand } ORDER BY ?outlet"


class KindFinder:
    """``is_word`` knows common English, and ``embed`` gives a unit vector for each text."""

    def __init__(
        self,
        knowledge: KnowledgeBase,
        is_word: Callable[[str], bool],
        embed: Callable[[Sequence[str]], NDArray[np.float32]],
    ) -> None:
        self._knowledge, self._is_word, self._embed = knowledge, is_word, embed

    def mentions(self, text: str) -> list[Mention]:
        """All that ``find_kinds`` finds, and the guesses."""
        words = words_of(text)
        found = kinds_in(words)
        for index, word in enumerate(words):
            is_named = word.start and text[word.start : word.end].istitle() and word.key in _ALSO_KINDS
            if is_named and any((mention.start, mention.end) == (word.start, word.end) for mention in found):
                return kinds_in(words, [Phrase(index, index + 1, {Role.BRAND: _ALSO_KINDS[word.key]})])
        # A capital within a sentence makes a name of a strange word.
        mended = [
            word
            if _is_inside(word, found) or (word.start and text[word.start : word.end].istitle())
            else self._respelt(word)
            for word in words
        ]
        if mended != words:
            words, found = mended, kinds_in(mended)
        for first, stop in sought_spans([word.key for word in words]):
            span = words[first:stop]
            if any(mention.start <= span[0].start and span[-1].end <= mention.end for mention in found):
                break
            written = text[span[0].start : span[-1].end]
            if phrase_key(written) in lexicon() or _GENERIC.issuperset(word.key for word in span):
                break
            if span[-1].key == "atm":  # few of a bank's machines have that in their name
                continue
            if chain := self._chain(written, span):
                return kinds_in(words, [Phrase(first, stop, {Role.BRAND: chain})])
            if synonym := self._synonym(written, span):
                return kinds_in(words, [Phrase(first, stop, {Role.KIND: synonym})])
        for first, stop, is_one_of_many in chain_spans([word.key for word in words]):
            span = words[first:stop]
            written = text[span[0].start : span[-1].end]
            if all(_is_inside(word, found) for word in span) and name_key(written) not in _ALSO_KINDS:
                break
            if chain := self._known_chain(written, span, is_one_of_many=is_one_of_many):
                return kinds_in(words, [Phrase(first, stop, {Role.BRAND: chain})])
        return found

    def _known_chain(self, written: str, span: Sequence[Word], *, is_one_of_many: bool) -> str | None:
        """A chain that an extract has, where other words could stand too: "is there a boots", "what about shell"."""
        senses, key = lexicon().get(phrase_key(written), {}), name_key(written)
        brand = senses.get(Role.DOUBTFUL_BRAND) or _ALSO_KINDS.get(key)
        if (senses and not brand) or GRAMMAR_WORDS.issuperset(key.split()) or key in _NO_CHAINS:
            return None
        matches = self._knowledge.gazetteer.named([key])
        if not is_one_of_many and any(match.thing.prominence > MAX_CHAIN_PROMINENCE for match in matches):
            return None
        outlets = sum(_is_business(match.thing) for match in matches)
        if brand and (outlets or key in self._outlets or (is_one_of_many and not self._is_english(key))):
            return brand
        is_held = key in self._outlets or outlets >= MIN_OUTLETS
        return self._chain(written, span) if is_held or (is_one_of_many and self._brand_like(key)) else None

    def _respelt(self, word: Word) -> Word:
        key = word.key
        if len(key) < MIN_TYPO_LETTERS or not key.isalpha() or self._is_english(key) or key in _spellings():
            return word
        slips = 1 + (len(key) >= MIN_TWO_SLIP_LETTERS)
        sounded = _sounding_with(_sounded(key)[0])
        near = process.extractOne(_sounded(key), list(sounded), scorer=OSA.distance, score_cutoff=slips)
        if not near or key in lexicon() or self._knowledge.gazetteer.named([key]):
            return word
        return word if near[1] > 1 and len(near[0]) < MIN_TWO_SLIP_LETTERS else word._replace(key=sounded[near[0]])

    def _is_english(self, key: str) -> bool:
        return key in english_words() or any(
            self._is_word(key.removesuffix(ending)) for ending in ("", "s", "ed", "ing", "ly")
        )

    def _chain(self, written: str, span: Sequence[Word]) -> str | None:
        """The name of the kind of the places that an extract has under this brand or name."""
        gazetteer, key = self._knowledge.gazetteer, name_key(written)
        is_held = key in self._outlets or any(_is_business(match.thing) for match in gazetteer.named([key]))
        if not is_held and (brand := self._brand_like(key)):
            return lexicon().get(phrase_key(brand), {}).get(Role.BRAND) or self._chain(brand, span)
        outlets = gazetteer.things(self._outlets.get(key, ()))
        if not outlets:
            is_english = all(self._is_english(word.key) for word in span)
            # "Alko Keskusta" is an Alko, but a café called Big Mama is no branch of "big".
            longer = [] if is_english else gazetteer.keys_starting(f"{key} ", least_prominence=0)
            matches = gazetteer.named([key, *longer[:MAX_OUTLETS_READ]])
            if any(match.key == key and match.thing.prominence > MAX_CHAIN_PROMINENCE for match in matches):
                return None
            outlets = [match.thing for match in matches if _is_business(match.thing)]
            if len(outlets) < (2 if is_english and len(span) == 1 else 1):
                return None
        sellers = sorted({"shop" if outlet.is_a("gs:Shop") else _kind_name(outlet) for outlet in outlets} - {""})
        starts = (" ".join((outlet.name or "").split()[:count]) for outlet in outlets for count in (1, 2, 3, None))
        spelt = next((start for start in starts if name_key(start) == key), written)
        return f"{'|'.join(sellers)}@{spelt.replace('+', ' ')}" if sellers else None

    def _brand_like(self, key: str) -> str | None:
        """The brand of an extract that is a slip away, or that has these words and those of its kind."""
        if any(match.thing.prominence > MAX_CHAIN_PROMINENCE for match in self._knowledge.gazetteer.named([key])):
            return None
        if (brand := self._brands_by_own_words.get(_own_words(key))) and brand != key:
            return brand
        is_slip = len(key) > MIN_TYPO_LETTERS and not all(map(self._is_english, key.split()))
        near = is_slip and process.extractOne(key, list(self._outlets), scorer=OSA.distance, score_cutoff=1)
        return near[0] if near else None

    @cached_property
    def _brands_by_own_words(self) -> dict[str, str]:
        known = (entry.partition("=")[0] for row in EVERYDAY["brands"].values() for entry in listed_words(row))
        own = {_own_words(brand): brand for brand in (*self._outlets, *map(name_key, known))}
        return {words: brand for words, brand in own.items() if len(words) > 3 and words not in english_words()}

    @cached_property
    def _outlets(self) -> dict[str, list[str]]:
        """Some outlets of each brand that the extracts have, by its name key."""
        outlets: dict[str, list[str]] = defaultdict(list)
        for row in self._knowledge.store.select(_OUTLETS):
            for brand in row["brand"].split(";"):
                if len(known := outlets[name_key(brand)]) < MAX_OUTLETS_READ:
                    known.append(row["outlet"])
        return dict(outlets)

    def _synonym(self, written: str, span: Sequence[Word]) -> str | None:
        """The kind whose phrase means the same. Only those that share a word with it are compared."""
        keys = {word.key for word in span}
        rivals = {phrase: name for key in sorted(keys - _GENERIC) for phrase, name in _phrases_with().get(key, ())}
        if len(span) < 2 or not rivals:
            return None
        asked, *vectors = self._embed([written, *rivals])
        (similarity, best), *others = sorted(zip(np.array(vectors) @ asked, rivals, strict=True), reverse=True)
        runner_up = next((other for other, phrase in others if rivals[phrase] != rivals[best]), 0)
        # A children's hospital is close to a hospital, but the word that is dropped matters.
        drops_a_word = {word.key for word in words_of(best)} < keys
        is_sure = similarity >= MIN_SIMILARITY and similarity - runner_up >= MIN_LEAD and not drops_a_word
        return rivals[best] if is_sure else None


def _is_inside(word: Word, mentions: Sequence[Mention]) -> bool:
    return any(mention.overlaps(word.start, word.end) for mention in mentions)


def _own_words(key: str) -> str:
    """A name without the words of its kind: "nero" of "caffe nero"."""
    return " ".join(word for word in key.split() if Role.KIND not in lexicon().get(phrase_key(word), {}))


def _kind_name(thing: Thing) -> str:
    return kind.name if (kind := kind_of(thing)) else ""


def _is_business(thing: Thing) -> bool:
    """Streets, stops and car parks are named after what they are beside."""
    name = _kind_name(thing)
    is_namesake = name in ("bus_stop", "tram_stop", "parking", "bicycle_rental") or name.endswith("station")
    return bool(name) and name not in EVERYDAY["of_the_world"].split() and (name == "fuel_station" or not is_namesake)


def _sounded(key: str) -> str:
    return key.replace("ph", "f")


@cache
def _sounding_with(letter: str) -> dict[str, str]:
    return {_sounded(spelling): spelling for spelling in _spellings() if _sounded(spelling)[0] == letter}


@cache
def _phrases_with() -> dict[str, list[tuple[str, str]]]:
    """The catalogue's phrases, each with its kind's name, by the words in them."""
    phrases = defaultdict(list)
    for role, name, phrase in kind_phrases():
        for word in words_of(phrase) if role == Role.KIND and "|" not in phrase else ():
            phrases[word.key].append((phrase, name))
    return dict(phrases)


@cache
def _spellings() -> list[str]:
    """The words that a typo is mended to."""
    phrases = [phrase for role, _, phrase in kind_phrases() if role in (Role.KIND, Role.DOUBTFUL_KIND, Role.NEED)]
    phrases += [phrase for row in TABLE["conditions"].values() for phrase in listed_words(row.get("words", ""))]
    phrases += [phrase for _, words in DISHES.values() for phrase in words]
    phrases += [name for row in EVERYDAY["brands"].values() for name in listed_words(row.replace("=", ","))]
    return sorted({word.key for phrase in phrases for word in words_of(phrase) if len(word.key) >= MIN_TYPO_LETTERS})
