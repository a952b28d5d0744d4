"""Wording the guidebook's relations, whose answers draw on more than their own values."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.terms import DBR, expand
from geosdk.reason.answer.wording import amount, called, listed, names_of, statement
from geosdk.reason.linking.units import convert
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, Row
from geosdk.reason.program.values import Numbers, Result, Things, Words
from geosdk.reason.vocabulary import RELATIONS, Relation

NO_TIP = "not customary"
_ROADS = {
    "speed_limit_town": "in towns",
    "speed_limit_rural": "on country roads",
    "speed_limit_motorway": "on motorways",
}
_ROLE = re.compile(r"(.+) \((patron|founder)\)")


@dataclass(frozen=True)
class Entry:
    """What the graph has on one holder for a relation: its own predicates, its notes and its context."""

    hop: Hop
    holder: Thing
    relation: Relation
    rows: Sequence[Row]

    @property
    def name(self) -> str:
        return called(self.holder)

    def values(self, *predicates: str) -> list[str]:
        """Those of the first predicate that has any."""
        groups = ([row.object for row in self.rows if row.predicate == expand(name)] for name in predicates)
        return next(filter(None, groups), [])

    def noted(self, says: str) -> str:
        return "; ".join([says, *(note for name in self.relation.notes for note in self.values(name))])


def reworded(hop: Hop, found: Sequence[tuple[Thing, Relation, list[Row]]], plain: Result) -> Result:
    """``plain`` is the result as any relation would give it."""
    entries = _entries(hop, found)
    if (wording := _WORDINGS.get(entries[0].relation.name)) is None:
        return replace(plain, says=entries[0].noted(plain.says)) if len(entries) == 1 else plain
    results = [wording(entry, plain) for entry in entries]
    if len(results) == 1:
        return results[0]
    says = "; ".join(map(statement, results))
    if isinstance(plain, Things):
        members = (thing for result in results if isinstance(result, Things) for thing in result.members)
        return replace(plain, members=tuple(dict.fromkeys(members)), says=says)
    if isinstance(plain, Words):
        words = (word for result in results if isinstance(result, Words) for word in result.words)
        return replace(plain, words=tuple(dict.fromkeys(words)), says=says)
    return replace(plain, says=says)


def items_of(hop: Hop, values: Sequence[str]) -> list[str]:
    """The items of lists written with semicolons. DBpedia has links in their place, which give their names."""
    items = []
    for value, thing in zip(values, hop.knowledge.gazetteer.things(values), strict=True):
        is_link = thing.name or value.startswith(DBR)
        items += [called(thing).rpartition("/")[2]] if is_link else value.split(";")
    return list(dict.fromkeys(filter(None, map(str.strip, items))))


def credited(name: str, makers: Sequence[str]) -> str:
    """Who made a landmark, with those who only paid for it or founded it set apart."""
    roles: dict[str, list[str]] = {}
    for maker in makers:
        match = _ROLE.fullmatch(maker)
        roles.setdefault(match[2] if match else "", []).append(match[1] if match else maker)
    verbs = {"": "is the work of", "patron": "was built for", "founder": "was founded by"}
    return f"{name} " + ", and ".join(f"{verb} {listed(roles[role])}" for role, verb in verbs.items() if role in roles)


def as_summarised(thing: Thing, summaries: Sequence[str]) -> str:
    """Its name, with the article that its description gives it: no rule tells the Louvre from Big Ben."""
    has_article = any(summary.startswith(f"The {thing.name}") for summary in summaries)
    return f"the {thing.name}" if has_article else called(thing)


def _entries(hop: Hop, found: Sequence[tuple[Thing, Relation, list[Row]]]) -> list[Entry]:
    relation = found[0][1]
    holders = queries.one_of("subject", dict.fromkeys(holder.iri for holder, _, _ in found))
    rows = hop.fetch(queries.facts(holders, [*relation.predicates, *relation.notes, *relation.context]))
    entries = {}
    for holder, _, stated in found:
        # A note qualifies its own source's value, and not one that the user has put in its place.
        sources = {row.source for row in stated}
        beside = [
            row
            for row in rows
            if row.subject == holder.iri
            and (row.source in sources or row.predicate not in map(expand, [*relation.notes, *relation.predicates]))
        ]
        entries[holder] = Entry(hop, holder, relation, beside)
    unsaid = expand("gs:summary")
    hop.keep(row for entry in entries.values() for row in entry.rows if row.predicate != unsaid)
    return list(entries.values())


def _tipping(entry: Entry, plain: Result) -> Result:
    if len({row.source for row in entry.rows}) > 1 or len(entry.rows) != 2:
        return plain
    (usual,) = entry.values("gs:tipping")
    if entry.values("gs:tipExpected") == ["true"]:
        says = f"tipping is customary in {entry.name}: {usual}"
    elif usual == NO_TIP:
        says = f"tipping isn't customary in {entry.name}"
    else:
        says = f"tipping isn't expected in {entry.name}, but you can {usual}"
    return replace(plain, says=says)


def _other_currencies(entry: Entry, plain: Result) -> Result:
    own, others = (entry.hop.things(entry.values(name)) for name in ("dbo:currency", "gs:otherCurrency"))
    if others:
        says = f"besides {names_of(own) or 'their own money'}, people in {entry.name} widely take {names_of(others)}"
    else:
        says = f"no foreign money is widely taken in {entry.name}, so pay with {names_of(own) or 'its own'}"
    return Things(others or own, of=(entry.holder,), name=names_of(others or own), says=entry.noted(says))


def _limits(entry: Entry, road: str) -> tuple[list[float], str]:
    """The limit, or the ends of its range, in the unit of the country's signs."""
    unit = "mph" if entry.values("gs:speedUnit") == ["mph"] else "km/h"
    limits = sorted(convert(float(limit), "km/h", unit) for limit in entry.values(*RELATIONS[road].predicates))
    return [limit if math.isinf(limit) else round(limit) for limit in limits], unit


def _speed_limit(entry: Entry, plain: Result) -> Result:
    limits, unit = _limits(entry, entry.relation.name)
    where = f"{_ROADS[entry.relation.name]} in {entry.name}"
    figures = " to ".join(f"{{{index}}}" for index in range(len(limits)))
    says = f"there is no general limit {where}" if math.isinf(limits[0]) else f"the limit {where} is {figures}"
    return Numbers(tuple(limits), unit, (entry.holder,), name=f"the limit {where}", says=entry.noted(says))


def _speed_limits(entry: Entry, plain: Result) -> Result:
    figures, unlimited = {}, []
    for road, where in _ROADS.items():
        limits, unit = _limits(entry, road)
        if limits and math.isinf(limits[0]):
            unlimited.append(where)
        elif limits:
            figures[where] = " to ".join([*map(str, limits[:-1]), amount(limits[-1], unit)])
    each = listed(f"{figure} {where}" for where, figure in figures.items())
    clauses = [f"the limit in {entry.name} is {each}"] * bool(figures)
    clauses += [f"there is no general limit {listed(unlimited, 'or')}"] * bool(unlimited)
    says = f"unless signs say otherwise, {', and '.join(clauses)}"
    words = (*figures.values(), *(amount(math.inf, None) for _ in unlimited))
    return Words(words, name=listed(words), says=entry.noted(says))


def _architect(entry: Entry, plain: Result) -> Result:
    makers = items_of(entry.hop, entry.values(*entry.relation.predicates))
    names = tuple(re.sub(r" \(.*\)$", "", maker) for maker in makers)
    says = credited(as_summarised(entry.holder, entry.values("gs:summary")), makers)
    return Words(names, name=listed(names), says=says)


_WORDINGS: dict[str, Callable[[Entry, Result], Result]] = {
    "tipping": _tipping,
    "tip_expected": _tipping,
    "other_currencies": _other_currencies,
    "speed_limit": _speed_limits,
    **dict.fromkeys(_ROADS, _speed_limit),
    "architect": _architect,
}
