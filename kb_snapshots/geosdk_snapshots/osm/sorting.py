"""Rewriting a file as libosmium needs it: in order, each object once, with positive ids and none deleted."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import count, groupby
from pathlib import Path
from typing import Any

import osmium

from ..scratch import UNJOURNALLED
from .documents import TYPES, LonLat, Mention, Vertex

# An editor gives negative ids to what is not uploaded yet. They move up here, far above any real id.
DRAWN_IDS = 1 << 50
# Above those, the ids for positions that come without one.
_UNNUMBERED_IDS = 1 << 51
_NODE, _WAY, _RELATION = range(3)
_SCHEMA = "CREATE TABLE mention (type INTEGER, id INTEGER, version INTEGER, fields BLOB)"
# What another object says of its parts yields to what they say themselves.
_HEARSAY = -1


def file_id(number: int) -> int:
    """The id that an object of the sorted file had in the original."""
    return DRAWN_IDS - number if number >= DRAWN_IDS else number


def write_sorted(mentions: Iterable[Mention], path: Path) -> dict[tuple[str, int], LonLat]:
    """Write a PBF file. It has no room for the centres of ways and relations, so they are returned."""
    centres = {}
    spool = path.with_suffix(".sqlite")
    with closing(sqlite3.connect(spool)) as database:
        database.executescript(UNJOURNALLED + _SCHEMA)
        database.executemany("INSERT INTO mention VALUES (?, ?, ?, ?)", _rows(mentions))
        rows = database.execute("SELECT * FROM mention ORDER BY type, id, version, rowid")
        try:
            with osmium.SimpleWriter(osmium.io.File(str(path), "pbf,add_metadata=false")) as writer:
                for (kind, number), group in groupby(rows, lambda row: row[:2]):
                    is_deleted, tags, position, parts = _latest(list(group))
                    if is_deleted:
                        continue
                    if kind == _NODE:
                        writer.add_node(osmium.osm.mutable.Node(id=number, location=position, tags=tags))
                    elif kind == _WAY:
                        writer.add_way(osmium.osm.mutable.Way(id=number, nodes=parts, tags=tags))
                    else:
                        writer.add_relation(osmium.osm.mutable.Relation(id=number, members=parts, tags=tags))
                    if position and kind != _NODE:
                        centres[TYPES[kind], number] = position
        except RuntimeError as error:  # how libosmium reports a full disk
            raise OSError(str(error)) from error
    spool.unlink()
    return centres


def _rows(mentions: Iterable[Mention]) -> Iterator[tuple[int, int, int, bytes]]:
    unnumbered = count(_UNNUMBERED_IDS)

    def row(kind: int, number: int, version: int, *fields: Any) -> tuple[int, int, int, bytes]:
        return kind, number, version, marshal.dumps(fields)

    def numbered(vertices: Iterable[Vertex]) -> list[tuple[int, LonLat | None]]:
        return [(next(unnumbered) if ref is None else _positive(ref), position) for ref, position in vertices]

    for mention in mentions:
        parts: list[Any] = []
        nodes = []
        if mention.vertices:
            nodes = numbered(mention.vertices)
            parts = [ref for ref, _ in nodes]
        for member in mention.members:
            parts.append((member.type[:1], _positive(member.ref), member.role))
            if outline := numbered(member.vertices):
                nodes += outline
                yield row(_WAY, _positive(member.ref), _HEARSAY, False, (), None, [ref for ref, _ in outline])
        for ref, position in nodes:
            if position:
                yield row(_NODE, ref, _HEARSAY, False, (), position, [])
        fields = (mention.is_deleted, mention.tags, mention.position, parts)
        yield row(TYPES.index(mention.type), _positive(mention.id), mention.version, *fields)


def _latest(rows: list[Any]) -> list[Any]:
    """The last version's fields. Overpass repeats an object, once with its tags and once bare, so gaps are filled."""
    newest = rows[-1][2]
    *earlier, fields = (marshal.loads(row[3]) for row in rows if row[2] == newest or row[2] <= 0)
    for other in reversed(earlier):
        fields = [value or filler for value, filler in zip(fields, other, strict=True)]
    return list(fields)


def _positive(number: int) -> int:
    if abs(number) >= DRAWN_IDS:
        raise ValueError(f"{number} is too large for an id")
    return DRAWN_IDS - number if number < 0 else number
