"""One snapshot's SQLite index: its entities, their names and other IRIs, and the pieces of their geometries."""

import json
import sqlite3
import threading
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from geosdk.knowledge.terms import DBR, OSM, RESOURCE, SMALL_TOWN
from geosdk.storage.manifest import damaged

# In a `short_iri`, a control character stands for one of these. Look an entity up by `short_iri = short(?)`.
_PREFIXES = (SMALL_TOWN, RESOURCE, DBR, OSM)
_WHEN = " ".join(f"WHEN {code} THEN '{prefix}' || substr(short_iri, 2)" for code, prefix in enumerate(_PREFIXES, 1))
# A `profile` is what many entities have in common. A piece is part of an entity's geometry; one with no `wkb` is its
# position. The R*Tree's third axis is the class. An entity of an earlier snapshot that this one adds to is held here
# whole, and `revised` names the row that it replaces.
SCHEMA = f"""
CREATE TABLE record (
    id INTEGER PRIMARY KEY, short_iri TEXT NOT NULL UNIQUE, name TEXT, lat REAL, lon REAL, profile INTEGER NOT NULL,
    prominence REAL NOT NULL, population REAL, has_shape INTEGER NOT NULL
);
CREATE TABLE profile (id INTEGER PRIMARY KEY, classes TEXT NOT NULL, countries TEXT NOT NULL, state TEXT);
CREATE VIEW entity AS
    SELECT record.id AS id, short_iri, CASE unicode(short_iri) {_WHEN} ELSE short_iri END AS iri,
        name, lat, lon, classes, prominence, population, countries, state, has_shape
    FROM record CROSS JOIN profile ON profile.id = record.profile;
CREATE TABLE revised (iri TEXT PRIMARY KEY, snapshot TEXT NOT NULL, entity INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE name (
    key TEXT NOT NULL, entity INTEGER NOT NULL, kind TEXT NOT NULL, PRIMARY KEY (key, entity)
) WITHOUT ROWID;
CREATE TABLE alias (iri TEXT PRIMARY KEY, entity INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE class (id INTEGER PRIMARY KEY, iri TEXT NOT NULL UNIQUE);
CREATE TABLE piece (id INTEGER PRIMARY KEY, entity INTEGER NOT NULL, wkb BLOB);
CREATE INDEX piece_of_entity ON piece (entity) WHERE wkb IS NOT NULL;
CREATE VIRTUAL TABLE extent USING rtree (id, west, east, south, north, class_low, class_high, +piece);
"""
# A temporary view comes before the stored one of its name.
_HIDING = """
CREATE TEMP TABLE hidden (id INTEGER PRIMARY KEY);
CREATE TEMP VIEW entity AS SELECT * FROM main.entity WHERE id NOT IN hidden;
"""
# The world's outlines have four decimals.
_STEPS_PER_DEGREE = 10_000
_ZLIB = b"\x78"


def index_name(position: int) -> str:
    """The file of the snapshot that is merged at this position, from 0."""
    return f"index-{position + 1}.sqlite" if position else "index.sqlite"


def short(iri: str) -> str:
    for code, prefix in enumerate(_PREFIXES, 1):
        if iri.startswith(prefix):
            return chr(code) + iri[len(prefix) :]
    return iri


class IndexFile:
    """Safe to share between threads. Pass ``database`` if the file is still being written.

    With no ``snapshot`` it is the one index that geosdk 0.1.0 wrote, whose IRIs are whole.
    """

    def __init__(
        self, root: Path, path: Path, snapshot: str | None, database: sqlite3.Connection | None = None
    ) -> None:
        self.snapshot = snapshot
        self._root, self._name, self._lock, self._is_hiding = root, path.name, threading.Lock(), False
        try:
            self._database = database or sqlite3.connect(
                f"{path.as_uri()}?immutable=1", uri=True, check_same_thread=False, isolation_level=None
            )
        except sqlite3.DatabaseError as error:
            raise damaged(root, f"{self._name} does not open ({error})") from error
        self._database.create_function("short", 1, short if snapshot else str, deterministic=True)
        if not database:
            self.rows("PRAGMA temp_store = MEMORY")  # a device may have nowhere to write
        if not snapshot:
            self.rows("CREATE TEMP VIEW entity AS SELECT *, iri AS short_iri FROM main.entity")

    def close(self) -> None:
        self._database.close()

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(sql, parameters).fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise damaged(self._root, f"{self._name} cannot be read ({error})") from error

    @cached_property
    def class_ids(self) -> dict[str, int]:
        return dict(self.rows("SELECT iri, id FROM class"))

    def hide(self, entities: Sequence[int]) -> None:
        """Leave these rows out of ``entity``, as a later snapshot has revised them."""
        if not self._is_hiding:
            for statement in _HIDING.strip().splitlines():
                self.rows(statement)
            self._is_hiding = True
        self.rows("INSERT OR IGNORE INTO hidden SELECT value FROM json_each(?)", [json.dumps(entities)])


def packed(piece: Any) -> bytes:
    """A piece in a fifth of its WKB's size, without loss.

    Coordinates of four decimals are kept as steps from the one before, and are zeros in the WKB that follows them.
    """
    points = shapely.get_coordinates(piece)
    whole = np.rint(points * _STEPS_PER_DEGREE).astype("<i4")
    steps = np.diff(whole, axis=0, prepend=np.zeros((1, 2), "<i4"))
    is_whole = whole / _STEPS_PER_DEGREE == points
    rest = shapely.to_wkb(shapely.transform(piece, lambda _: np.where(is_whole, 0, points)))
    positive = ((steps << 1) ^ (steps >> 31)).astype("<u4")
    planes = positive.reshape(-1).view(np.uint8).reshape(-1, 4).T
    return zlib.compress(len(points).to_bytes(4, "little") + planes.tobytes() + rest)


def shapes_in(pieces: Sequence[bytes]) -> Any:
    """The geometries of some pieces, each of which is WKB or ``packed``."""
    plain, places, wholes = list(pieces), [], []
    for place, piece in enumerate(pieces):
        if piece.startswith(_ZLIB):
            body = zlib.decompress(piece)
            end = 4 + 8 * int.from_bytes(body[:4], "little")
            positive = np.frombuffer(body[4:end], np.uint8).reshape(4, -1).T.copy().view("<i4").reshape(-1, 2)
            wholes.append(((positive >> 1) ^ -(positive & 1)).cumsum(axis=0))
            places.append(place)
            plain[place] = body[end:]
    shapes = shapely.from_wkb(np.array(plain, object))
    if places:
        rest = shapely.get_coordinates(shapes[places])
        points = np.where(rest == 0, np.concatenate(wholes) / _STEPS_PER_DEGREE, rest)
        shapes[places] = shapely.set_coordinates(shapes[places], points)
    return shapes
