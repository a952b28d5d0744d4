"""What can be said of a set that is held only in part: its leaders, and its size where a source states that."""

from dataclasses import dataclass

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.terms import expand
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop
from geosdk.reason.program.values import EVERY, WORLD, Things
from geosdk.reason.vocabulary import RELATIONS, Kind, Relation

# How many of the largest are sure to be held when a source has only the largest, by the size of the region.
LEADERS = {"world": 10, "continent": 3, "world_region": 1, "country": 1, "sea": 1, "ocean": 1}
SIZES = ("size", "area", "population", "length", "depth")
# Classes that are led by something other than their size.
_LED_BY = {"dbo:University": ("founded", "least")}
_TALLIES = """
SELECT * WHERE {
  ?node gs:tallyClass ?class
  OPTIONAL { ?node gs:tallyRegion ?region }
  OPTIONAL { ?node gs:leadersHeld ?leaders }
  OPTIONAL { ?node gs:tallyTotal ?total }
}"""


@dataclass(frozen=True)
class Tally:
    """Of a class in a region: how many of its leaders are held, and how many it has in all."""

    node: str = ""
    leaders: int = 0
    total: int | None = None


def tally_of(knowledge: KnowledgeBase, kind: Kind, region: Thing) -> Tally:
    return Tally() if kind.conditions else knowledge.recall(_tallies).get((kind.full_iri, region.iri), Tally())


def cite(hop: Hop, tally: Tally) -> None:
    hop.fetch(queries.facts(queries.one_of("subject", [tally.node]), ["gs:tallyTotal"]))


def leads(things: Things, relation: Relation, order: str) -> bool:
    """Whether the set's leaders are the first in this order."""
    first = things.members[0]
    if first.is_a("dbo:City") and not first.is_a("dbo:Country") and relation.name == "area":
        return False  # towns are held by their population, and a thinly settled one may have the most land
    if things.leaders < EVERY and any(first.is_a(name) for name in _LED_BY):
        return (relation.name, order) == _leading_order(first)
    return order == "most" and relation.name in (*SIZES, _leading_order(first)[0])


def leaders_among(hop: Hop, things: Things, kept: set[str]) -> int:
    """How many leaders a part of the set has. Every region's foremost is held, so what is left has at least one."""
    if things.leaders in (0, EVERY) or not things.members:
        return things.leaders
    name, order = _leading_order(things.members[0])
    predicates, bound = RELATIONS[name].predicates, queries.members(things)
    rows = hop.fetch(queries.ranked(bound, predicates, descending=order == "most", limit=things.leaders))
    return max(sum(row.subject in kept for row in rows), int(things.members[0].is_a("dbo:Mountain")))


def _leading_order(thing: Thing) -> tuple[str, str]:
    size = RELATIONS["height" if thing.is_a("dbo:Mountain") else "size"].of(thing)
    return next((order for name, order in _LED_BY.items() if thing.is_a(name)), (size.name, "most"))


def _tallies(knowledge: KnowledgeBase) -> dict[tuple[str, str], Tally]:
    return {
        (expand(row["class"]), row.get("region", WORLD)): Tally(
            row["node"], int(row.get("leaders", 0)), int(row["total"]) if "total" in row else None
        )
        for row in knowledge.store.select(_TALLIES)
    }
