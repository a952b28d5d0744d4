"""Names that are not given exactly: with a slip of the finger, or by some of their words."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from geosdk.knowledge.gazetteer import Gazetteer, NameMatch, Thing
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.reason.linking.ranker import IN_TOWN_KM, Group, group_of

# The prominence that a name needs to be guessed from a typo, and from a part of it at any distance.
MIN_FOR_TYPOS = 5.2
MIN_FOR_PARTS = 4.9
# A shorter word is one slip away from too many others.
SHORTEST_TYPO = 5
SHORTEST_LOCAL_TYPO = 6
TWO_SLIPS_FROM = 9
SHORTEST_PART = 4
# Words that are in more names than this tell none of them apart.
MAX_NAMES_WITH_WORDS = 200
# The names around a position are read once for each cell of this size, as far out as IN_TOWN_KM from its edge.
CELL_DEGREES = 0.2
AROUND_DEGREES = 0.4


class _Keys:
    """Name keys in order, to be searched by their words."""

    def __init__(self, keys: list[str]) -> None:
        self._keys, self._text = keys, "".join(f" {key} \n" for key in keys)

    def having(self, words: Sequence[str]) -> list[str]:
        text, wanted = self._text, Counter(words)
        hits = (hit.start() for hit in re.finditer(re.escape(f" {max(words, key=len)} "), text))
        keys = (text[text.rfind("\n", 0, at) + 1 : text.index("\n", at)].strip() for at in hits)
        return [key for key in keys if len(words) == 1 or wanted <= Counter(key.split())]

    def starting(self, letter: str) -> list[str]:
        return self._keys[bisect_left(self._keys, letter) : bisect_left(self._keys, letter + "~")]


class ApproximateNames:
    def __init__(self, gazetteer: Gazetteer) -> None:
        self._gazetteer = gazetteer
        self._well_known = lru_cache(maxsize=64)(self._well_known_keys)
        self._in_cell = lru_cache(maxsize=16)(self._keys_in_cell)

    def misspelt(self, key: str, position: Position | None) -> tuple[NameMatch, ...]:
        """The bearers of a well-known name that is a slip or two away, or else of one close by that is a slip away."""
        if len(key) < SHORTEST_TYPO:
            return ()
        known = self._well_known(key[0])
        # A space may be left out, as in "sanfrancisco", but a stray word is no slip.
        near = process.extract(key, known, scorer=OSA.distance, score_cutoff=1 + (len(key) >= TWO_SLIPS_FROM))
        meant = [name for name, slips, _ in near if 0 <= name.count(" ") - key.count(" ") <= (slips == 1)]
        matches = self._gazetteer.named(meant[:1])
        if not matches and position and len(key) >= SHORTEST_LOCAL_TYPO:
            near = process.extract(key, self._around(position).starting(key[0]), scorer=OSA.distance, score_cutoff=1)
            matches = [
                match for match in self._gazetteer.named(name for name, *_ in near) if is_close(match.thing, position)
            ]
        return tuple(match if match.kind == "demonym" else replace(match, kind="misspelt") for match in matches)

    def by_part(self, words: Sequence[str], position: Position | None) -> tuple[NameMatch, ...]:
        """The shops and sights close by, and the famous sights and airports, with these words in their name."""
        if len("".join(words)) < SHORTEST_PART:
            return ()
        keys = {*self._famous.having(words), *(self._around(position).having(words) if position else ())}
        return tuple(
            replace(match, kind="part") if len(match.key.split()) > len(words) else match
            for match in self._gazetteer.named(keys if len(keys) <= MAX_NAMES_WITH_WORDS else ())
            if _is_known_by_part(match.thing, position)
        )

    @cached_property
    def _famous(self) -> _Keys:
        return _Keys(self._gazetteer.keys_of_sights(MIN_FOR_PARTS))

    def _around(self, position: Position) -> _Keys:
        return self._in_cell(Position(*(round(degrees / CELL_DEGREES) * CELL_DEGREES for degrees in position)))

    def _keys_in_cell(self, centre: Position) -> _Keys:
        return _Keys(self._gazetteer.keys_around(centre, AROUND_DEGREES))

    def _well_known_keys(self, letter: str) -> list[str]:
        return list(dict.fromkeys(self._gazetteer.keys_starting(letter, least_prominence=MIN_FOR_TYPOS)))


def _is_known_by_part(thing: Thing, position: Position | None) -> bool:
    is_sight = group_of(thing) in (Group.LOCAL, Group.SIGHT) and thing.position is not None
    return thing.is_a("gs:MajorAirport") or (
        is_sight and (thing.prominence >= MIN_FOR_PARTS or is_close(thing, position))
    )


def is_close(thing: Thing, position: Position | None) -> bool:
    return bool(position and thing.position and distance_km(position, thing.position) <= IN_TOWN_KM)


def having_words(matches: Sequence[NameMatch], words: Sequence[str]) -> tuple[NameMatch, ...]:
    return tuple(match for match in matches if set(words) <= set(match.key.split()))
