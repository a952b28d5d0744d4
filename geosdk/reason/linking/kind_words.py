"""The phrases that name a kind of place, a need, a brand or a condition, by the form in which they are compared."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA

from geosdk.reason.vocabulary import KINDS
from geosdk.reason.vocabulary.catalogue import CATALOGUE, EVERYDAY, PLACES, indexed_brands, plural_of
from geosdk.reason.vocabulary.conditions import CUISINES, DISHES, EMBASSIES, FAITHS, TABLE, listed_words

_WORD = re.compile(r"[^\W_]+(?:['\u2019`][^\W_]+)?|&")
_BRITISH = {
    "store": "shop", "center": "centre", "theater": "theatre", "parlor": "parlour", "jewelry": "jewellery",
    "license": "licence", "harbor": "harbour", "caffe": "cafe",
}  # fmt: skip
_AMERICAN = re.compile(f"({'|'.join(_BRITISH)})(?=s?$)")


class Role(Enum):
    """What a phrase can be. ``everyday.toml`` and ``conditions.toml`` say when each counts."""

    ORDINARY = auto()
    WORLD_CLASS = auto()
    KIND = auto()
    DOUBTFUL_KIND = auto()
    NEED = auto()
    GOODS = auto()
    BRAND = auto()
    DOUBTFUL_BRAND = auto()
    CONDITION = auto()
    CONDITION_BESIDE = auto()
    DISH = auto()
    CUISINE = auto()
    FAITH = auto()
    EMBASSY = auto()


class Word(NamedTuple):
    key: str
    start: int
    end: int
    is_hyphenated: bool  # to the word before it


Senses = dict[Role, str]


def words_of(text: str) -> list[Word]:
    return [Word(_key(match[0]), *match.span(), text.endswith("-", 0, match.start())) for match in _WORD.finditer(text)]


def phrase_key(phrase: str) -> str:
    """With no spaces, so that "book shop", "bookshop" and "book-store" are one."""
    return "".join(map(_key, _WORD.findall(phrase)))


@lru_cache(1 << 16)
def _key(word: str) -> str:
    key = (word if word.isascii() else anyascii(word)).lower().replace("&", "and").replace("'", "").replace("`", "")
    return _AMERICAN.sub(lambda match: _BRITISH[match[1]], key)


@cache
def lexicon() -> dict[str, Senses]:
    """For each phrase, the name of the kind or condition that it has in each role."""
    senses: dict[str, Senses] = {}
    claimed: set[str] = set()
    table = cache(lambda *items: dict(items))  # most phrases share theirs with their other forms

    def add(key: str, role: Role, name: str) -> None:
        senses[key] = table(*(senses.get(key, {}) | {role: name}).items())

    for role, name, phrase in kind_phrases():
        # The first source of a phrase decides what kind it is.
        for key in _forms(phrase) if role == Role.GOODS else ():
            add(key, role, name)
        for key in _forms(phrase) - claimed if role != Role.GOODS else ():
            claimed.add(key)
            add(key, role, name)
    for role, name, phrase in _conditions():
        for key in _forms(phrase) if role not in (Role.CUISINE, Role.EMBASSY) else [phrase_key(phrase)]:
            add(key, role, senses.get(key, {}).get(role, name))
    brands = [(role, name, phrase_key(phrase)) for role, name, phrase in _brands()]
    for ending in ("", "s"):
        for role, name, key in brands:
            if key + ending not in senses or (not ending and role == Role.BRAND):
                add(key + ending, role, name)
    return senses


def nearly(key: str, role: Role) -> str | None:
    """The phrase of that role that is one slip of the finger away."""
    near = process.extractOne(key, _phrases_of(role), scorer=OSA.distance, score_cutoff=1)
    return near[0] if near else None


@cache
def _phrases_of(role: Role) -> list[str]:
    return [key for key, senses in lexicon().items() if role in senses]


def _forms(phrase: str) -> set[str]:
    keys = map("".join, product(*(map(phrase_key, word.split("|")) for word in phrase.split())))
    return {form for key in keys for form in (key, plural_of(key), f"{key}s")}


def kind_phrases() -> Iterator[tuple[Role, str, str]]:
    yield from ((Role.ORDINARY, "", phrase) for phrase in listed_words(EVERYDAY["ordinary"]))
    tables = {Role.KIND: "words", Role.DOUBTFUL_KIND: "doubtful", Role.NEED: "needs", Role.GOODS: "goods"}
    for role, table in tables.items():
        for name, row in EVERYDAY[table].items():
            yield from ((role, name, phrase) for phrase in listed_words(row))
    of_the_world = EVERYDAY["of_the_world"].split()
    for name in (*KINDS, *EVERYDAY["kinds"]):
        role = Role.WORLD_CLASS if name in of_the_world else Role.KIND
        if name != "hotspot":
            yield from ((role, name, label) for pair in CATALOGUE[name].labels for label in pair)
    for place in PLACES:
        for phrase in place["words"].split("; "):
            yield Role.KIND if " " in phrase else Role.DOUBTFUL_KIND, place["kind"], phrase


def _conditions() -> Iterator[tuple[Role, str, str]]:
    for name, row in TABLE["conditions"].items():
        for role, field in ((Role.CONDITION, "words"), (Role.CONDITION_BESIDE, "beside")):
            yield from ((role, name, phrase) for phrase in listed_words(row.get(field, "")))
    for role, table in ((Role.DISH, DISHES), (Role.CUISINE, CUISINES), (Role.FAITH, FAITHS), (Role.EMBASSY, EMBASSIES)):
        yield from ((role, name, phrase) for name, (_, phrases) in table.items() for phrase in phrases)


def _brands() -> Iterable[tuple[Role, str, str]]:
    for role, table in ((Role.BRAND, "brands"), (Role.DOUBTFUL_BRAND, "doubtful_brands")):
        for seller, row in EVERYDAY[table].items():
            for spellings in (entry.split("=") for entry in listed_words(row)):
                yield from ((role, f"{seller}@{spellings[0]}", spelling) for spelling in spellings)
    yield from ((Role.DOUBTFUL_BRAND, name, brand) for brand, name in indexed_brands().items())
