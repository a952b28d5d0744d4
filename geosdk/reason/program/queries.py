"""The SPARQL templates (GeoVQA, figure 8). Each gives rows of subject, predicate, object and source.

Only IRIs from the snapshots and numbers are put into a query, never the words of a question.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from geosdk.knowledge.coverage import BORDERS
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.terms import PREFIXES, SMALL_TOWN, SMALL_TOWN_SOURCE, expand, shorten
from geosdk.reason.program.values import Things

DISTANCE = "gs:distanceInMetres"
# A larger set is bound by its pattern, and shows only this many of its facts.
LONGEST_SET = 60


def term(iri: str) -> str:
    short = shorten(expand(iri))
    return short if re.fullmatch(r"[a-z]+:[A-Za-z]\w*", short, re.ASCII) else f"<{expand(iri)}>"


def one_of(variable: str, iris: Iterable[str]) -> str:
    return f"VALUES ?{variable} {{ {' '.join(map(term, iris))} }}"


def members(things: Things) -> str:
    """Bind a set to ``?subject``."""
    if things.pattern and len(things.members) > LONGEST_SET:
        return f"{{ SELECT DISTINCT ?subject WHERE {{ {things.pattern} }} }}"
    return one_of("subject", (thing.iri for thing in things.meant))


def select(*lines: str, order: str = "?subject ?predicate ?object", limit: int | None = None) -> str:
    body = "\n".join(f"  {line}" for line in lines if line)
    query = f"SELECT DISTINCT ?subject ?predicate ?object ?source WHERE {{\n{body}\n}} ORDER BY {order} ?source"
    query += f" LIMIT {limit}" if limit else ""
    used = [f"PREFIX {name}: <{iri}>\n" for name, iri in PREFIXES.items() if re.search(rf"[ (^]{name}:", query)]
    return "".join(used) + query


def facts(subjects: str, predicates: Sequence[str], condition: str = "", *, limit: int | None = None) -> str:
    """The values of some subjects' properties, perhaps only those that meet a condition."""
    return select(stated(subjects, predicates), condition, limit=limit)


def stated(subjects: str, predicates: Sequence[str]) -> str:
    """The pattern of ``facts``. LATERAL makes the store look each subject up instead of scanning a predicate."""
    return f"{subjects} {one_of('predicate', predicates)}\n  {_sourced(subjects, '?predicate ?object')}"


def ranked(subjects: str, predicates: Sequence[str], *, descending: bool, limit: int) -> str:
    order = f"{'DESC' if descending else 'ASC'}(?object) ?subject"
    return select(stated(subjects, predicates), "FILTER(isNumeric(?object))", order=order, limit=limit)


def distances(
    things: Sequence[Thing],
    origin: Thing | Position,
    predicates: Sequence[str] = (),
    borders_km: Mapping[str, float] | None = None,
) -> str:
    """Metres from ``origin`` to each of the things, which the spatial index has picked out, and these facts of them.

    ``borders_km`` has the distances to countries that the borders gave, by IRI. They are stated, not measured again.
    """
    start = f'"{origin.wkt}"^^geo:wktLiteral' if isinstance(origin, Position) else term(origin.iri)
    outlined = [thing for thing in things if thing.iri not in (borders_km or ())]
    rows = " ".join(f"({term(thing.iri)} {'geo:hasGeometry' if thing.has_shape else 'wgs:lat'})" for thing in outlined)
    lines = [
        f"VALUES (?subject ?located) {{ {rows} }}",
        _sourced(rows, "?located ?where"),
        f"BIND({DISTANCE} AS ?predicate)",
        f"BIND(geof:distance(?subject, {start}, uom:metre) AS ?object)",
    ]
    if borders_km:
        rows = " ".join(f"({term(iri)} {DISTANCE} {km * 1000:.1f}e0 <{BORDERS.iri}>)" for iri, km in borders_km.items())
        values = f"VALUES (?subject ?predicate ?object ?source) {{ {rows} }}"
        lines = ["{", *lines, "} UNION {", values, "}"] if outlined else [values]
    if predicates:
        lines = ["{", *lines, "} UNION {", stated(one_of("subject", (thing.iri for thing in things)), predicates), "}"]
    return select(*lines, order="?object ?subject")


def _sourced(subjects: str, fact: str) -> str:
    """Look up a fact of each subject with its graph. Small towns' are in none, and take a second look-up."""
    if SMALL_TOWN not in subjects and "gs:SmallTown" not in subjects:
        return f"LATERAL {{ GRAPH ?source {{ ?subject {fact} }} }}"
    found = f"?subject {fact} OPTIONAL {{ GRAPH ?graph {{ ?subject {fact} }} }}"
    return f"LATERAL {{ {found} BIND(COALESCE(?graph, <{SMALL_TOWN_SOURCE}>) AS ?source) }}"
