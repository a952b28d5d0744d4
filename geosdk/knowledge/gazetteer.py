"""The SQLite indexes beside the store, read as one: every entity, by IRI and by name."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.index_file import IndexFile, index_name
from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import expand
from geosdk.storage.reader import Part

# Towns under 15,000 people have a class of their own, which counts, ranks and the reading of signs leave out.
TOWN_CLASSES = ("dbo:City", "gs:SmallTown")
COUNTY = "dbo:County"
# The prominence of an extract's shops and streets, which are nearly all of it. Any other place has more.
STREET_LEVEL = 1.0
# In the record of the knowledge part: the compiled snapshots, in order.
LAYERS = "layers"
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
    """Safe to share between threads. ``files`` are in the order of merging."""

    def __init__(self, files: Sequence[IndexFile]) -> None:
        self.files = files
        by_snapshot = {file.snapshot: file for file in files}
        for file in files[1:]:
            for snapshot, rows in file.rows("SELECT snapshot, json_group_array(entity) FROM revised GROUP BY snapshot"):
                by_snapshot[snapshot].hide(json.loads(rows))

    @classmethod
    def open(cls, part: Part) -> Self:
        # geosdk 0.1.0 wrote one index of all the snapshots.
        layers: Any = part.record.about.get(LAYERS, [{"name": None}])
        return cls([IndexFile(part.root, part.file(index_name(n)), layer["name"]) for n, layer in enumerate(layers)])

    def close(self) -> None:
        for file in self.files:
            file.close()

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """A query's rows from each snapshot's index in turn. An entity is in one only; order and limits are by file."""
        return [row for file in self.files for row in file.rows(sql, parameters)]

    def rows_of_class(self, name: str, sql: str, parameters: Sequence[Any]) -> list[Any]:
        """As ``rows``, with the class's place on the R*Tree's third axis as the first parameter."""
        iri = expand(name)
        return [
            row
            for file in self.files
            if iri in file.class_ids
            for row in file.rows(sql, [file.class_ids[iri], *parameters])
        ]

    def thing(self, iri: str) -> Thing:
        for file in self.files:
            if rows := file.rows(f"SELECT {_COLUMNS} FROM entity WHERE short_iri = short(?)", [iri]):
                return _thing(rows[0])
        return Thing(iri)

    def things(self, iris: Iterable[str]) -> list[Thing]:
        """The entities in order; an IRI that nothing describes gives a bare ``Thing``."""
        wanted = list(iris)
        found: dict[str, Thing] = {}
        sql = f"SELECT {_COLUMNS} FROM entity WHERE short_iri IN (SELECT short(value) FROM json_each(?))"
        for file in self.files:
            if missing := [iri for iri in wanted if iri not in found]:
                found |= {row[0]: _thing(row) for row in file.rows(sql, [json.dumps(missing)])}
        return [found.get(iri) or Thing(iri) for iri in wanted]

    def cities(self) -> tuple[Thing, ...]:
        """Every ``dbo:City``, the most prominent first."""
        sql = f"SELECT {_COLUMNS} FROM entity WHERE prominence > ? AND instr(' ' || classes || ' ', ?)"
        return tuple(sorted(map(_thing, self.rows(sql, [STREET_LEVEL, f" {expand('dbo:City')} "])), key=_rank))

    def named(self, keys: Iterable[str]) -> list[NameMatch]:
        """Every entity that bears one of these name keys, the most prominent first."""
        sql = (
            f"SELECT key, kind, {_COLUMNS} FROM name CROSS JOIN entity ON entity.id = name.entity "
            "WHERE key IN (SELECT value FROM json_each(?))"
        )
        matches = [NameMatch(row[0], row[1], _thing(row[2:])) for row in self.rows(sql, [json.dumps(list(keys))])]
        return sorted(matches, key=lambda match: _rank(match.thing))

    def keys_around(self, centre: Position, degrees: float) -> list[str]:
        """The name keys of all within so many degrees of latitude, and as far east and west, in order."""
        narrowing = math.cos(math.radians(centre.lat))
        near = "lat BETWEEN ?1 - ?3 AND ?1 + ?3 AND abs(lon - ?2) * ?4 <= ?3"
        return self._keys_where(near, [*centre, degrees, narrowing])

    def keys_of_sights(self, least_prominence: float) -> list[str]:
        """The name keys of the prominent landmarks and of the major airports, in order."""
        classes = map(expand, ("gs:Landmark", "gs:MajorAirport"))
        sights = "prominence > ? AND ((prominence >= ? AND instr(classes, ?)) OR instr(classes, ?))"
        return self._keys_where(sights, [STREET_LEVEL, least_prominence, *classes])

    def _keys_where(self, condition: str, parameters: Sequence[Any]) -> list[str]:
        sql = f"SELECT key FROM name WHERE entity IN (SELECT id FROM entity WHERE {condition})"
        return sorted({key for (key,) in self.rows(sql, parameters)})

    def share_a_name(self, first: Thing, second: Thing) -> bool:
        """Whether either is also known by the other's label."""
        sql = "SELECT 1 FROM name WHERE key = ? AND entity = (SELECT id FROM entity WHERE short_iri = short(?))"
        return any(self.rows(sql, [name_key(a.name or ""), b.iri]) for a, b in ((first, second), (second, first)))

    def keys_starting(self, prefix: str, *, least_prominence: float) -> list[str]:
        """Those of the most prominent entities first."""
        sql = (
            "SELECT -prominence, key FROM name CROSS JOIN entity ON entity.id = name.entity "
            "WHERE key >= ?1 AND key < ?2 AND prominence >= ?3"
        )
        if len(prefix) == 1:  # a country has far more names with one initial than prominent places
            sql += " AND +name.entity IN (SELECT id FROM entity WHERE prominence >= ?3)"
        return [key for _, key in sorted(self.rows(sql, [prefix, prefix + "~", least_prominence]))]


def _rank(thing: Thing) -> tuple[float, str]:
    return -thing.prominence, thing.iri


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
