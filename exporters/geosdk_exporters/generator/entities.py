"""Drawing the entities, positions and imported terms of a bundle, whichever snapshot they came from."""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.names import name_key
from geosdk.reason.linking.entities import MASKS
from geosdk.reason.program.syntax import RELATION_SORTS
from geosdk.reason.program.values import DeadEndError, Sort
from geosdk.reason.vocabulary import Kind, Relation
from geosdk.reason.vocabulary.imported import ImportedTerms

# The kinds of thing that someone can stand at. A "landmark" is any other thing with a position.
SPOTS = {"city": 0.45, "landmark": 0.4, "mountain": 0.05, "airport": 0.04, "lake": 0.03, "island": 0.03}
# How often a name is of the country that the question is asked in; unrelated names seldom have an answer.
SAME_COUNTRY_SHARE = 0.6
# Half of the draws fall in the most prominent eighth of a class.
PROMINENCE_POWER = 3
MAX_TRIES = 5
MAX_SUBJECTS = 2000
_ENTITIES = "SELECT -prominence, iri, classes, countries, lat IS NOT NULL FROM entity WHERE name IS NOT NULL"
_DEMONYMS = "SELECT ?country ?name WHERE { ?country a dbo:Country ; dbo:demonym ?name } ORDER BY ?name"


@dataclass(frozen=True)
class Term:
    """A relation or a class that only a user's snapshot has, and things that it is stated of."""

    meaning: Relation | Kind
    subjects: Sequence[Thing]


class Entities:
    def __init__(self, knowledge: KnowledgeBase, chance: random.Random) -> None:
        self._gazetteer = knowledge.gazetteer
        self._random = chance
        self._masks: dict[frozenset[str], str | None] = {}
        self.terms: dict[Sort, list[Term]] = {}
        # IRIs, the most prominent first, by mask and country (``None`` for anywhere), then by their classes.
        self._pools: dict[tuple[str, str | None], dict[str, list[str]]] = defaultdict(dict)
        imported = ImportedTerms(knowledge.store)
        for _, iri, classes, countries, is_placed in sorted(self._gazetteer.rows(_ENTITIES)):
            if mask := self._mask(frozenset(classes.split()), is_placed=is_placed):
                for country in (None, *([iri] if mask == "country" else countries.split())):
                    self._pools[mask, country].setdefault(classes, []).append(iri)
            elif _may_be_term(classes) and (meaning := imported.meaning(self._gazetteer.thing(iri))):
                sort = Sort.CLASS if isinstance(meaning, Kind) else RELATION_SORTS[meaning.range]
                self.terms.setdefault(sort, []).append(Term(meaning, _subjects(knowledge, iri, sort)))
        self._demonyms: dict[str, list[str]] = defaultdict(list)
        for row in knowledge.store.select(_DEMONYMS):
            self._demonyms[row["country"]].append(row["name"])

    def term(self, sort: Sort) -> Term:
        if sort not in self.terms:
            raise DeadEndError("not_covered", "the bundle has no imported term of that sort")
        return self._random.choice(self.terms[sort])

    def spot(self, favoured: Sequence[Thing]) -> Thing:
        """A thing to ask from."""
        if favoured:
            return self._random.choice(favoured)
        return self._draw(self._random.choices(list(SPOTS), list(SPOTS.values()))[0], None)

    def named(self, mask: str, spot: Thing, favoured: Sequence[Thing], taken: Collection[str]) -> tuple[Thing, str]:
        """A thing and a name that means it first, so that a reader could tell which one is asked about."""
        is_demonym = mask == "nationality"
        mask = "country" if is_demonym else mask
        fitting = [it for it in favoured if self._mask(it.classes, is_placed=bool(it.position)) == mask]
        for _ in range(MAX_TRIES):
            is_local = spot.countries and self._random.random() < SAME_COUNTRY_SHARE
            country = spot.countries[0] if is_local else None
            thing = self._random.choice(fitting) if fitting else self._draw(mask, country)
            text = self._random.choice(self._demonyms[thing.iri] or [""]) if is_demonym else thing.name or ""
            bearers = [
                match.thing.iri
                for match in self._gazetteer.named([name_key(text)])
                if (match.kind == "demonym") == is_demonym
            ]
            if bearers[:1] == [thing.iri] and thing.iri not in taken:
                return thing, text
        raise DeadEndError("not_covered", f"no {mask} with a name of its own was drawn")

    def _mask(self, classes: frozenset[str], *, is_placed: bool) -> str | None:
        if classes not in self._masks:
            sample = Thing("", classes=classes)
            self._masks[classes] = next((mask for name, mask in MASKS.items() if sample.is_a(name)), None)
        return self._masks[classes] or ("landmark" if is_placed else None)

    def _draw(self, mask: str, country: str | None) -> Thing:
        """Rare classes get more than their share, so that a small snapshot shows beside the world's."""
        pools = list((self._pools.get((mask, country)) or self._pools[mask, None]).values())
        if not pools:
            raise DeadEndError("not_covered", f"the bundle has no {mask}")
        (iris,) = self._random.choices(pools, [len(pool) ** 0.5 for pool in pools])
        return self._gazetteer.thing(iris[int(len(iris) * self._random.random() ** PROMINENCE_POWER)])


def _may_be_term(classes: str) -> bool:
    """It spares a query for each person or book of a large snapshot."""
    return not classes or any(name.endswith(("Property", "#Class")) for name in classes.split())


def _subjects(knowledge: KnowledgeBase, iri: str, sort: Sort) -> list[Thing]:
    pattern = f"a <{iri}>" if sort == Sort.CLASS else f"<{iri}> []"
    query = f"SELECT DISTINCT ?it {{ ?it {pattern} FILTER isIRI(?it) }} ORDER BY ?it LIMIT {MAX_SUBJECTS}"
    return knowledge.gazetteer.things(row["it"] for row in knowledge.store.select(query))
