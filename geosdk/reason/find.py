"""``find``: the places that bear a name, by the gazetteer and the ranker alone. No model is loaded."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from geosdk.errors import InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import NameMatch, Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.names import name_key
from geosdk.knowledge.reverse import surroundings
from geosdk.reason.answer.entities import entities_of
from geosdk.reason.linking.approximate import ApproximateNames
from geosdk.reason.linking.kind_names import is_of_kind, kind_called
from geosdk.reason.linking.longer_names import with_longer_names, without_digraphs
from geosdk.reason.linking.names import NICKNAMES
from geosdk.reason.linking.namesakes import plausible
from geosdk.reason.linking.qualifiers import MAX_QUALIFIER_WORDS, Qualifiers, can_qualify
from geosdk.reason.linking.ranker import REGIONS, Clues, Group, Whereabouts, famous_sights, group_of, ranked
from geosdk.reason.linking.words import CLASS_WORDS, english_words
from geosdk.reason.nearby import check_limit
from geosdk.reason.program.step import Setting
from geosdk.results import Entity

# The longest name in the world snapshot, with its county, state and country, is half of this.
LONGEST_NAME = 300
MAX_NAME_WORDS = 16
MAX_QUALIFIERS = 3
LookUp = Callable[[Sequence[str], Position | None], Sequence[NameMatch]]


class PlaceFinder:
    def __init__(self, knowledge: KnowledgeBase) -> None:
        self._knowledge, self._sights = knowledge, famous_sights(knowledge)
        self._qualifiers, self._approximate = Qualifiers(knowledge), ApproximateNames(knowledge.gazetteer)

    def entities(self, name: Any, near: Position | None, limit: Any) -> list[Entity]:
        """The arguments are those of ``GeoReasoner.find``, as the caller gave them."""
        count = check_limit(limit)
        things = self.places(_checked(name), near)[:count]
        entities = entities_of(Setting(self._knowledge, datetime.now(UTC), near), things)
        counties = self._knowledge.counties_of(things)
        return [
            entity.model_copy(update={"address": entity.address or self._region(thing, counties.get(thing.iri))})
            for entity, thing in zip(entities, things, strict=True)
        ]

    def places(self, name: str, near: Position | None) -> list[Thing]:
        """Likeliest first. A qualifier must fit. A part of a name, or a typo, counts only where no name is exact."""
        words = name_key(name).split()
        if not words or len(words) > MAX_NAME_WORDS:
            return []
        exact = self._qualified(words, self._exact, near) or self._of_kind(words, near)
        # A shop close by is meant before a village abroad that is called just as a part of its name is.
        is_settled = any(
            match.thing.is_a("dbo:City") or group_of(match.thing) in (*REGIONS, Group.LOCAL) for match in exact
        )
        matches = exact if exact and (is_settled or not near) else exact + self._qualified(words, self._by_part, near)
        matches = matches or self._qualified(words, self._misspelt, near)
        country = surroundings(self._knowledge, near).country if near and len(matches) > 1 else None
        here = Whereabouts(near, country.iri if country else None)
        clues = Clues(name.partition(",")[0].strip(), here, sights=self._sights)
        likely = {match.thing.iri for match in plausible(matches, clues)}
        return sorted((match.thing for match, _ in ranked(matches, clues)), key=lambda thing: thing.iri not in likely)

    def _qualified(self, words: Sequence[str], look_up: LookUp, near: Position | None) -> list[NameMatch]:
        """The whole as a name, and each start of it that lies in all the regions that follow."""
        found: list[NameMatch] = []
        for end in range(len(words), 0, -1):
            for regions in self._regions(words[end:], MAX_QUALIFIERS):
                matches: Sequence[NameMatch] = [match for match in look_up(words[:end], near) if _is_place(match)]
                for areas in regions:
                    matches = self._qualifiers.fitting(matches, areas)
                found += matches
        return found

    def _exact(self, words: Sequence[str], _near: Position | None = None) -> list[NameMatch]:
        key, named = " ".join(words), self._knowledge.gazetteer.named
        coded = [NameMatch(key, "abbreviation", region) for region in self._knowledge.abbreviations.get(key, ())]
        matches = named({key, NICKNAMES.get(key, key)})
        if words[-1] not in english_words():
            matches = with_longer_names(self._knowledge.gazetteer, key, matches or named([without_digraphs(key)]))
        return matches + coded

    def _of_kind(self, words: Sequence[str], near: Position | None) -> list[NameMatch]:
        """A name with its kind beside it: "Washington state", "the Ateneum museum", "the city of Quebec"."""
        after = [(words[-count:], words[:-count]) for count in (2, 1)]
        for said, rest in (*after, (words[:1], words[1 + (words[1:2] == ["of"]) :])):
            if rest and (kind := CLASS_WORDS.get(" ".join(said)) or kind_called(" ".join(said))):
                named = self._qualified(rest, self._exact, near) or self._by_part(rest, near)
                if matches := [match for match in named if is_of_kind(kind, match.thing)]:
                    return matches
        return []

    def _by_part(self, words: Sequence[str], near: Position | None) -> Sequence[NameMatch]:
        is_telling = len(words) > 1 or (words[0] not in CLASS_WORDS and (words[0] not in english_words() or near))
        return self._approximate.by_part(words, near) if is_telling else ()

    def _misspelt(self, words: Sequence[str], near: Position | None) -> Sequence[NameMatch]:
        return self._approximate.misspelt(" ".join(words), near)

    def _regions(self, words: Sequence[str], most: int) -> list[list[list[Thing]]]:
        """Ways to read the words as a row of qualifiers, with all that each qualifier may mean."""
        if not words or not most:
            return [] if words else [[]]
        is_joint = words[0] in ("in", "the") and len(words) > 1 and words[1] != words[0]
        readings = self._regions(words[1:], most)[:1] if is_joint else []
        for end in range(min(len(words), MAX_QUALIFIER_WORDS), 0, -1):
            areas = [match.thing for match in self._exact(words[:end]) if match.kind != "demonym"]
            if (areas := list(filter(can_qualify, areas))) and (rest := self._regions(words[end:], most - 1)):
                return [*readings, *([areas, *others] for others in rest)]
        return readings

    def _region(self, thing: Thing, county: str | None) -> str | None:
        """What tells a place with no street address from its namesakes: "Cumberland County, Maine, United States"."""
        iris = [iri for iri in (county, thing.state, *thing.countries) if iri and iri != thing.iri]
        regions = self._knowledge.gazetteer.things(iris if len(thing.countries) == 1 else ())
        return ", ".join(dict.fromkeys(region.name for region in regions if region.name)) or None


def _checked(name: Any) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f'The name {name!r:.80} is empty or not text; give one such as "Cordoba, Argentina".')
    if len(name) > LONGEST_NAME:
        raise InputError(f"The name has {len(name):,} characters; shorten it to {LONGEST_NAME}.")
    return name.encode(errors="replace").decode()


def _is_place(match: NameMatch) -> bool:
    group = group_of(match.thing)
    return match.kind != "demonym" and group is not Group.NO_PLACE and bool(match.thing.position or group in REGIONS)
