"""Setting the largest cities of different countries side by side.

Shanghai's limits take in farmland, and Tokyo's stop well short of its suburbs, so the people within them do not say
which is larger. Atlases go by the urban area, which is held for every city that had ten million people in 2018.
"""

from collections.abc import Sequence
from dataclasses import replace

from geosdk.knowledge.gazetteer import Thing
from geosdk.reason.answer.wording import called, statement
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, Row
from geosdk.reason.program.values import WORLD, Numbers, Things

MEASURE = "population in its urban area in 2018"
# Urban areas overrule city limits between two cities only when one is this many times as large as the other.
CLEAR_RATIO = 1.15
_PREDICATES = ["gs:urbanPopulation"]


def ranked(hop: Hop, towns: Things, count: int) -> list[Row]:
    """The largest urban areas among the towns of the world or of a continent; nothing unless there are ``count``."""
    region = towns.region
    if region is None or not (region.iri == WORLD or region.is_a("dbo:Continent")):
        return []
    if all(town.is_a("dbo:Capital") for town in towns.members):
        return []
    held = {row["subject"] for row in hop.knowledge.store.select("SELECT ?subject { ?subject gs:urbanPopulation ?n }")}
    if len(members := sorted(held & towns.keys)) < count:
        return []
    return hop.fetch(queries.ranked(queries.one_of("subject", members), _PREDICATES, descending=True, limit=count))


def comparable(hop: Hop, first: Numbers, second: Numbers) -> tuple[Numbers, Numbers]:
    """Two populations as they are or, where urban areas clearly reverse their order, those of the urban areas."""
    towns = [_town_of(numbers) for numbers in (first, second)]
    if towns[0] is None or towns[1] is None or towns[0].countries == towns[1].countries:
        return first, second
    query = queries.facts(queries.one_of("subject", (town.iri for town in towns if town)), _PREDICATES)
    people = {row["subject"]: float(row["object"]) for row in hop.knowledge.store.select(query)}
    if len(people) < 2 or max(people.values()) < CLEAR_RATIO * min(people.values()):
        return first, second
    a, b = people[towns[0].iri], people[towns[1].iri]
    if (a > b) == (first.numbers[0] > second.numbers[0]):
        return first, second
    hop.fetch(query)
    return _urban(first, a), _urban(second, b)


def _town_of(numbers: Numbers) -> Thing | None:
    """The town whose population the number is."""
    subjects: Sequence[Thing] = numbers.subjects
    is_population = len(subjects) == 1 and numbers.unit is None and numbers.numbers == (subjects[0].population,)
    return subjects[0] if is_population and subjects[0].is_a("dbo:City") else None


def _urban(numbers: Numbers, people: float) -> Numbers:
    within = statement(replace(numbers, says="{0} within its limits"))
    says = f"{called(numbers.subjects[0])} had {{0}} people in its urban area in 2018, and has {within}"
    return replace(numbers, numbers=(people,), says=says)
