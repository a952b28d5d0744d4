"""The SQLite index beside the store: every entity, by IRI and by name."""

import json
import math
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import expand
from geosdk.storage.manifest import damaged
from geosdk.storage.reader import Part

# Towns under 15,000 people have a class of their own, which counts, ranks and the reading of signs leave out.
TOWN_CLASSES = ("dbo:City", "gs:SmallTown")
COUNTY = "dbo:County"
INDEX_FILE = "index.sqlite"
# A piece is part of an entity's geometry, or its point. The R*Tree's third axis is the class.
SCHEMA = """
CREATE TABLE entity (
    id INTEGER PRIMARY KEY, iri TEXT NOT NULL UNIQUE, name TEXT, lat REAL, lon REAL, classes TEXT NOT NULL,
    prominence REAL NOT NULL, population REAL, countries TEXT NOT NULL, state TEXT, has_shape INTEGER NOT NULL
);
CREATE TABLE name (
    key TEXT NOT NULL, entity INTEGER NOT NULL, kind TEXT NOT NULL, PRIMARY KEY (key, entity)
) WITHOUT ROWID;
CREATE TABLE alias (iri TEXT PRIMARY KEY, entity INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE class (id INTEGER PRIMARY KEY, iri TEXT NOT NULL UNIQUE);
CREATE TABLE piece (id INTEGER PRIMARY KEY, entity INTEGER NOT NULL, lat REAL, lon REAL, wkb BLOB);
CREATE INDEX piece_of_entity ON piece (entity);
CREATE VIRTUAL TABLE extent USING rtree (id, west, east, south, north, class_low, class_high, +piece);
"""
_COLUMNS = "iri, name, lat, lon, classes, prominence, population, countries, state, has_shape"


@dataclass(frozen=True)
class Thing:
    """An entity of the graph. ``prominence`` is on the scale of log10 of a town's population."""

    iri: str
    name: str | None = None
    position: Position | None = None
    classes: frozenset[str] = frozenset()
    prominence: float = 0.0
    population: float | None = None
    countries: tuple[str, ...] = ()
    state: str | None = None
    has_shape: bool = False
    # Where it is, for sentences, when its name alone would leave the reader in doubt: "Portland, Oregon".
    shown_region: str | None = field(default=None, compare=False)

    def is_a(self, *classes: str) -> bool:
        """Whether it is of any of these classes, given as IRIs or prefixed names."""
        return not self.classes.isdisjoint(map(expand, classes))


@dataclass(frozen=True)
class NameMatch:
    """``kind`` is ``label``, ``alias``, ``short`` (without its "River" or "Mount") or ``demonym``.

    The linker adds ``abbreviation``, ``part`` (some words of the name) and ``misspelt``.
    """

    key: str
    kind: str
    thing: Thing


class Gazetteer:
    """Safe to share between threads."""

    def __init__(self, part: Part) -> None:
        self._root = part.root
        self._lock = threading.Lock()
        address = part.file(INDEX_FILE).as_uri()
        try:
            self._database = sqlite3.connect(f"{address}?immutable=1", uri=True, check_same_thread=False)
        except sqlite3.DatabaseError as error:
            raise damaged(self._root, f"{INDEX_FILE} does not open ({error})") from error

    def close(self) -> None:
        self._database.close()

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(sql, parameters).fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise damaged(self._root, f"{INDEX_FILE} cannot be read ({error})") from error

    def thing(self, iri: str) -> Thing:
        rows = self.rows(f"SELECT {_COLUMNS} FROM entity WHERE iri = ?", [iri])
        return _thing(rows[0]) if rows else Thing(iri)

    def things(self, iris: Iterable[str]) -> list[Thing]:
        """The entities in order; an IRI that nothing describes gives a bare ``Thing``."""
        if not (wanted := list(iris)):
            return []
        sql = f"SELECT {_COLUMNS} FROM entity WHERE iri IN (SELECT value FROM json_each(?))"
        found = {row[0]: _thing(row) for row in self.rows(sql, [json.dumps(wanted)])}
        return [found.get(iri) or Thing(iri) for iri in wanted]

    def of_class(self, name: str) -> tuple[Thing, ...]:
        """Every entity of a class, the most prominent first. It reads the whole table, so it suits a large class."""
        sql = f"SELECT {_COLUMNS} FROM entity WHERE instr(' ' || classes || ' ', ?) ORDER BY prominence DESC, iri"
        return tuple(map(_thing, self.rows(sql, [f" {expand(name)} "])))

    def named(self, keys: Iterable[str]) -> list[NameMatch]:
        """Every entity that bears one of these name keys, the most prominent first."""
        sql = (
            f"SELECT key, kind, {_COLUMNS} FROM name JOIN entity ON entity.id = name.entity "
            "WHERE key IN (SELECT value FROM json_each(?)) ORDER BY prominence DESC, iri"
        )
        return [NameMatch(row[0], row[1], _thing(row[2:])) for row in self.rows(sql, [json.dumps(list(keys))])]

    def keys_around(self, centre: Position, degrees: float) -> list[str]:
        """The name keys of all within so many degrees of latitude, and as far east and west, in order."""
        narrowing = math.cos(math.radians(centre.lat))
        return self._keys_where("abs(lat - ?1) <= ?3 AND abs(lon - ?2) * ?4 <= ?3", [*centre, degrees, narrowing])

    def keys_of_sights(self, least_prominence: float) -> list[str]:
        """The name keys of the prominent landmarks and of the major airports, in order."""
        classes = map(expand, ("gs:Landmark", "gs:MajorAirport"))
        return self._keys_where(
            "(prominence >= ? AND instr(classes, ?)) OR instr(classes, ?)", [least_prominence, *classes]
        )

    def _keys_where(self, condition: str, parameters: Sequence[Any]) -> list[str]:
        sql = f"SELECT DISTINCT key FROM name WHERE entity IN (SELECT id FROM entity WHERE {condition}) ORDER BY key"
        return [key for (key,) in self.rows(sql, parameters)]

    def share_a_name(self, first: Thing, second: Thing) -> bool:
        """Whether either is also known by the other's label."""
        sql = "SELECT 1 FROM name WHERE key = ? AND entity = (SELECT id FROM entity WHERE iri = ?)"
        return any(self.rows(sql, [name_key(a.name or ""), b.iri]) for a, b in ((first, second), (second, first)))

    def keys_starting(self, prefix: str, *, least_prominence: float) -> list[str]:
        sql = (
            "SELECT key FROM name JOIN entity ON entity.id = name.entity "
            "WHERE key >= ? AND key < ? AND prominence >= ? ORDER BY prominence DESC, key"
        )
        return [key for (key,) in self.rows(sql, [prefix, prefix + "~", least_prominence])]


@lru_cache(1024)
def _classes(names: str) -> frozenset[str]:
    """Shared, as a set takes more memory than all the rest of a thing."""
    return frozenset(names.split())


def _thing(row: Sequence[Any]) -> Thing:
    iri, name, lat, lon, classes, prominence, population, countries, state, has_shape = row
    position = None if lat is None else Position(lat, lon)
    return Thing(
        iri, name, position, _classes(classes), prominence, population,
        tuple(countries.split()), state, bool(has_shape),
    )  # fmt: skip
