"""Rows for the terminal, and query results in each format."""

import csv
import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from geosdk._display import harmless
from geosdk.knowledge.terms import shorten

if TYPE_CHECKING:
    from rdflib.query import Result

# A geometry can run to megabytes; CSV and JSON give it whole.
MAX_CELL_WIDTH = 80


def aligned(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, *([_fitted(cell) for cell in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(headings))]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def print_result(result: "Result", form: str) -> None:
    """JSON is the W3C's results format, on one line. A CONSTRUCT's triples are rows of three."""
    from rdflib import URIRef
    from rdflib.plugins.sparql.results.jsonresults import termToJSON

    if result.type == "ASK":
        truth = bool(result.askAnswer)
        print(json.dumps({"head": {}, "boolean": truth} if form == "json" else truth))
        return
    names = [str(name) for name in result.vars] if result.vars is not None else ["subject", "predicate", "object"]
    rows: list[Any] = (
        sorted(result.graph or ())
        if result.vars is None
        else [[row.get(name) for name in result.vars] for row in result.bindings]
    )
    if form == "json":
        bindings = [
            {name: termToJSON(None, term) for name, term in zip(names, row, strict=True) if term is not None}  # type: ignore[arg-type]
            for row in rows
        ]
        print(json.dumps({"head": {"vars": names}, "results": {"bindings": bindings}}, ensure_ascii=False))
    elif form == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows([names, *rows])
    else:
        cells = [
            [shorten(str(term)) if isinstance(term, URIRef) else "" if term is None else str(term) for term in row]
            for row in rows
        ]
        print(aligned(names, cells))


def _fitted(cell: str) -> str:
    line = harmless(" ".join(cell.split()))
    return line if len(line) <= MAX_CELL_WIDTH else f"{line[: MAX_CELL_WIDTH - 1]}…"
