"""From the tables in ``data/``, which its README explains, to facts. Rows name things by their Wikipedia titles."""

import csv
from collections.abc import Iterator
from pathlib import Path

from geosdk.knowledge.terms import SOURCE

from ..dbpedia.ontology import resource
from ..statements import Facts, term, text, typed, write_snapshot
from . import records

DATA = Path(__file__).parent / "data"
GRAPH = f"<{SOURCE}guidebook>"
LABEL = "model-written guidebook"
LICENCE = "Apache-2.0"
# Raise this when the same tables give other facts, so that `geosdk setup` writes the snapshot again.
VERSION = 1
KM_PER_HOUR = {"km/h": 1.0, "mph": 1.609344}
_TRUTHS = {"yes": True, "no": False}
_TIPS = {"yes": True, "optional": False, "no": False}
_CARDS = {
    "yes": (True, ""),
    "mostly": (True, "carry some cash for small places"),
    "partly": (False, "larger hotels, shops and restaurants do take them"),
    "no": (False, ""),
}
_YES_OR_NO = {"tap_water": "gs:tapWater", "vignette": "gs:vignette", "schengen": "gs:schengen"}
_ROADS = {"town": "gs:townSpeedLimit", "rural": "gs:ruralSpeedLimit", "motorway": "gs:motorwaySpeedLimit"}
_THING_COLUMNS = {
    "description": "gs:summary",
    "architect": "gs:architect",
    "style": "gs:style",
    "ingredients": "gs:ingredients",
    "celebrates": "gs:celebrates",
}

Row = dict[str, str]
Statement = tuple[str, str]
"""A predicate's prefixed name, and its object."""


def tables() -> list[Path]:
    return sorted(DATA.rglob("*.csv"))


def write(path: Path) -> None:
    with write_snapshot(path, GRAPH) as writer:
        for subject, stated in sorted(facts().items()):
            writer.add(subject, stated)
        writer.describe(LABEL, LICENCE, stated={term("gs:modelWritten"): [_truth(True)]})


def facts() -> dict[str, Facts]:
    """By subject. A tall building that is also a landmark has two rows; the first to state a property stands."""
    found: dict[str, Facts] = {}
    for table in tables():
        for line, row in rows(table):
            try:
                described = _described(table, row)
            except (KeyError, ValueError) as error:
                raise ValueError(f"{table}, line {line}: {error} is not what README.md there allows.") from error
            for subject, stated in described.items():
                found[subject] = stated | found.get(subject, {})
    return {subject: stated for subject, stated in found.items() if stated}


def rows(table: Path) -> Iterator[tuple[int, Row]]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        for row in reader:
            if None in row or None in row.values():
                raise ValueError(f"{table}, line {reader.line_num}: the cells do not match the header.")
            yield reader.line_num, {column: cell.strip() for column, cell in row.items()}


def _described(table: Path, row: Row) -> dict[str, Facts]:
    if table.parent.name == "records":
        triples = list(records.triples(table.stem, row))
    else:
        subject, statements = _read(table.stem, row)
        triples = [(subject, *statement) for statement in statements]
    described: dict[str, Facts] = {}
    for subject, predicate, value in triples:
        described.setdefault(subject, {}).setdefault(term(predicate), []).append(value)
    return described


def _read(table: str, row: Row) -> tuple[str, list[Statement]]:
    if table == "countries":
        return resource(row["title"]), [*_customs(row), *_money(row), *_speed_limits(row)]
    if table == "phrases":
        return resource(row["country"] or f"{row['language']} language"), list(_phrase(row))
    return resource(row["title"]), [(name, _list(row[it])) for it, name in _THING_COLUMNS.items() if row.get(it)]


def _customs(row: Row) -> Iterator[Statement]:
    if row["tip"]:
        yield "gs:tipExpected", _truth(_TIPS[row["tip"]])
        yield "gs:tipping", text(row["tip_amount"] or {"no": "not customary"}[row["tip"]])
    for column, predicate in _YES_OR_NO.items():
        value, note = _with_note(row[column])
        yield from _noted(predicate, [_truth(_TRUTHS[value])] if value else [], note)
    religions, note = _with_note(row["religions"])
    yield from _noted("gs:religion", [_list(religions)] if religions else [], note)
    for volts in _items(row["voltages"]):
        yield "gs:localVoltage", typed(int(volts), "xsd:integer")


def _money(row: Row) -> Iterator[Statement]:
    cards, note = _with_note(row["cards"])
    if cards:
        are_taken, usual_note = _CARDS[cards]
        yield from _noted("gs:cardsTaken", [_truth(are_taken)], note or usual_note)
    currencies, note = _with_note(row["other_currencies"])
    if currencies == "none":
        yield "gs:onlyOwnCurrency", _truth(True)
    else:
        yield from _noted("gs:otherCurrency", list(map(resource, _items(currencies))), note)


def _speed_limits(row: Row) -> Iterator[Statement]:
    """In km/h, so that countries can be ranked. A range gives both its ends, and no limit is infinity."""
    for column, predicate in _ROADS.items():
        cell, note = _with_note(row[column])
        ends = filter(None, cell.split("-"))
        limits = ["INF" if end == "none" else round(int(end) * KM_PER_HOUR[row["speed_unit"]], 3) for end in ends]
        yield from _noted(predicate, [typed(limit, "xsd:double") for limit in limits], note)
    if row["speed_note"]:
        yield "gs:speedLimitNote", text(row["speed_note"])


def _phrase(row: Row) -> Iterator[Statement]:
    predicate = "gs:phrase" + row["phrase"].title().replace("_", "")
    yield from _noted(predicate, [text(row["text"])], row["note"])
    if row["romanised"]:
        yield f"{predicate}Romanised", text(row["romanised"])


def _noted(predicate: str, values: list[str], note: str) -> Iterator[Statement]:
    yield from ((predicate, value) for value in values)
    if values and note:
        yield f"{predicate}Note", text(note)


def _with_note(cell: str) -> tuple[str, str]:
    value, _, note = cell.partition(";")
    return value.strip(), note.strip()


def _items(cell: str) -> list[str]:
    return [item.strip() for item in cell.split("|") if item.strip()]


def _list(cell: str) -> str:
    """One literal, with semicolons as in OpenStreetMap's tags: several would lose their order."""
    return text("; ".join(_items(cell)))


def _truth(value: bool) -> str:
    return typed(str(value).lower(), "xsd:boolean")
