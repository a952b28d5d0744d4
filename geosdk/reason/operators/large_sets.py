"""Reading a relation of thousands of things, such as all the world's towns.

The store takes seconds to look up so many subjects. The index or one scan of the predicate picks out the members
that matter, and the step then fetches only their facts as its evidence.
"""

from collections.abc import Callable, Sequence

from geosdk.knowledge.gazetteer import Thing
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop
from geosdk.reason.program.values import Things
from geosdk.reason.vocabulary import Relation

LARGE_SET = 2000
# The share of a set that has a relation is judged from about this many members, which gives it to within 3 points.
SAMPLED = 400
_INDEXED: dict[tuple[str, ...], Callable[[Thing], float | None]] = {
    ("dbo:populationTotal",): lambda thing: thing.population,
    ("wgs:lat",): lambda thing: thing.position.lat if thing.position else None,
    ("wgs:long",): lambda thing: thing.position.lon if thing.position else None,
}


def is_large(things: Things) -> bool:
    return len(things.meant) > LARGE_SET


def is_indexed(relation: Relation) -> bool:
    return tuple(relation.predicates) in _INDEXED


def figures(hop: Hop, things: Things, relation: Relation) -> list[tuple[float, str]]:
    """Each figure that a member has, in the store's unit, with the member's IRI."""
    if read := _INDEXED.get(tuple(relation.predicates)):
        return [(figure, thing.iri) for thing in things.meant if (figure := read(thing)) is not None]
    rows = _scan(hop, things, relation, "?subject ?object", "FILTER(isNumeric(?object))")
    return [(float(row["object"]), row["subject"]) for row in rows]


def passing(hop: Hop, things: Things, relation: Relation, condition: str) -> set[str]:
    """The IRIs of the members with a value that meets a condition on ``?object``."""
    return {row["subject"] for row in _scan(hop, things, relation, "?subject", condition)}


def known_share(hop: Hop, things: Things, relation: Relation) -> float:
    """The share of the members that have the relation at all."""
    sample = things.meant[:: max(1, len(things.meant) // SAMPLED)]
    query = f"SELECT DISTINCT ?subject WHERE {{ {_looked_up(sample, relation)} }}"
    return len(hop.knowledge.store.select(query)) / len(sample)


def _scan(hop: Hop, things: Things, relation: Relation, selected: str, condition: str) -> list[dict[str, str]]:
    if any(thing.is_a("gs:SmallTown") for thing in things.meant):
        # Their facts are in no named graph, and a scan of all of them would take longer.
        pattern = _looked_up(things.meant, relation)
    else:
        each = (f"{{ GRAPH ?source {{ ?subject {queries.term(name)} ?object }} }}" for name in relation.predicates)
        pattern = " UNION ".join(each)
    members = things.keys
    rows = hop.knowledge.store.select(f"SELECT {selected} WHERE {{ {pattern} {condition} }}")
    return [row for row in rows if row["subject"] in members]


def _looked_up(things: Sequence[Thing], relation: Relation) -> str:
    subjects = " ".join(f"<{thing.iri}>" for thing in things)
    predicates = queries.one_of("predicate", relation.predicates)
    return f"VALUES ?subject {{ {subjects} }} {predicates} LATERAL {{ ?subject ?predicate ?object }}"
