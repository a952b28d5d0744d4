"""Writing the SQLite index: entities, their names and other IRIs, and the pieces of their geometries."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import shapely

from geosdk.knowledge.borders import BORDERS_FILE, Borders
from geosdk.knowledge.gazetteer import INDEX_FILE, SCHEMA, Gazetteer
from geosdk.knowledge.geodesy import SEGMENT_DEGREES
from geosdk.knowledge.wkt import read_wkt
from geosdk.setup.compiler import naming
from geosdk_snapshots.scratch import UNJOURNALLED
from geosdk_snapshots.statements import COUNTRY, LABEL, SAME_AS, STATE, TYPE, Facts, lexical, position_in

# Shapes are cut into pieces, so that a look-up near a border parses a few hundred points, not all of Russia.
PIECE_POINTS = 400
# A piece has one R*Tree entry a class, numbered from its own id times this, so that they can be found again.
CLASSES_A_PIECE = 256


class Index(Gazetteer):
    """The gazetteer while it is being written."""

    def __init__(self, folder: Path) -> None:
        self._root, self._lock = folder, threading.Lock()
        self.borders = Borders(folder / BORDERS_FILE) if (folder / BORDERS_FILE).exists() else None
        is_new = not (folder / INDEX_FILE).exists()
        self.database = self._database = sqlite3.connect(folder / INDEX_FILE)
        self.database.executescript(UNJOURNALLED + SCHEMA * is_new)
        self._class_ids: dict[str, int] = dict(self.rows("SELECT iri, id FROM class"))

    def close(self) -> None:
        super().close()
        if self.borders:
            self.borders.close()

    def number_of(self, iri: str) -> int | None:
        """The row of the entity that has this IRI, as its own or as another."""
        sql = "SELECT id FROM entity WHERE iri = ?1 UNION ALL SELECT entity FROM alias WHERE iri = ?1"
        row = self.database.execute(sql, [iri]).fetchone()
        return row[0] if row else None

    def mention(self, subject: str, facts: Facts) -> None:
        """What DBpedia only points to, such as an architect, can be worded but is not found by name."""
        columns = "iri, name, classes, prominence, countries, has_shape"
        sql = f"INSERT INTO entity ({columns}) VALUES (?, ?, '', 0, '', 0)"
        self.database.execute(sql, (subject[1:-1], lexical(facts[LABEL][0])))

    def iri_of(self, number: int) -> str:
        return str(self.rows("SELECT iri FROM entity WHERE id = ?", [number])[0][0])

    def add(self, subject: str, facts: Facts, drawings: Sequence[str], kind: str) -> None:
        """``drawings`` are its WKT literals, and ``kind`` is its snapshot's."""
        classes, shape = iris_in(facts.get(TYPE, ())), shape_of(facts, drawings)
        row = (subject[1:-1], naming.prominence(facts, classes, kind), *_columns(facts, classes, shape))
        number = self.database.execute(
            "INSERT INTO entity "
            "(iri, prominence, name, classes, population, countries, state, lat, lon, has_shape) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            row,
        ).lastrowid
        assert number is not None
        self._name(number, facts, classes)
        self._draw(number, classes, shape)

    def revise(self, number: int, facts: Facts, drawings: Sequence[str] | None, kind: str) -> None:
        """Bring an entity up to date with all its facts. Without ``drawings``, it stays where it is."""
        classes = iris_in(facts.get(TYPE, ()))
        shape = None if drawings is None else shape_of(facts, drawings)
        *described, lat, lon, has_shape = _columns(facts, classes, shape)
        self.database.execute(
            "UPDATE entity SET name = ?, classes = ?, population = ?, countries = ?, state = ?, "
            "prominence = max(prominence, ?) WHERE id = ?",
            (*described, min(naming.prominence(facts, classes, kind), naming.ORDINARY), number),
        )
        if classes or kind != "dbpedia":
            self._name(number, facts, classes)
        if drawings is not None:
            sql = "UPDATE entity SET lat = ?, lon = ?, has_shape = ? WHERE id = ?"
            self.database.execute(sql, (lat, lon, has_shape, number))
            self._erase(number)
            self._draw(number, classes, shape)

    def _name(self, number: int, facts: Facts, classes: Sequence[str]) -> None:
        names = [(key, number, kind) for key, kind in naming.keys_of(facts, classes) if key]
        self.database.executemany("INSERT OR IGNORE INTO name VALUES (?, ?, ?)", names)
        if SAME_AS in facts:
            aliases = [(iri, number) for iri in iris_in(facts[SAME_AS])]
            self.database.executemany("INSERT OR IGNORE INTO alias VALUES (?, ?)", aliases)

    def _draw(self, number: int, classes: Sequence[str], shape: Any) -> None:
        if shape is None:
            return
        pieces: list[tuple[Any, ...]]
        if isinstance(shape, tuple):
            lat, lon = shape
            pieces = [(lat, lon, None, (lon, lat, lon, lat))]
        else:
            pieces = [(None, None, it.wkb, it.bounds) for it in _cut(shapely.segmentize(shape, SEGMENT_DEGREES))]
        slots = [self._class_id(name) for name in classes[:CLASSES_A_PIECE]]
        for *columns, (west, south, east, north) in pieces:
            piece = self.database.execute("INSERT INTO piece VALUES (NULL, ?, ?, ?, ?)", (number, *columns))
            first = (piece.lastrowid or 0) * CLASSES_A_PIECE
            # A class is a slab, not a plane: the R*Tree splits by volume, and a flat box has none.
            extents = [
                (first + offset, west, east, south, north, slot - 0.25, slot + 0.25, piece.lastrowid)
                for offset, slot in enumerate(slots)
            ]
            self.database.executemany("INSERT INTO extent VALUES (?, ?, ?, ?, ?, ?, ?, ?)", extents)

    def _erase(self, number: int) -> None:
        for (piece,) in self.rows("SELECT id FROM piece WHERE entity = ?", [number]):
            extent = piece * CLASSES_A_PIECE
            while self.database.execute("DELETE FROM extent WHERE id = ?", [extent]).rowcount:
                extent += 1
        self.database.execute("DELETE FROM piece WHERE entity = ?", [number])

    def _class_id(self, iri: str) -> int:
        if iri not in self._class_ids:
            self._class_ids[iri] = len(self._class_ids)
            self.database.execute("INSERT INTO class VALUES (?, ?)", (self._class_ids[iri], iri))
        return self._class_ids[iri]


def iris_in(terms: Sequence[str]) -> list[str]:
    return sorted([term[1:-1] for term in terms if term[0] == "<"]) if terms else []


def shape_of(facts: Facts, drawings: Sequence[str]) -> Any:
    """Its lines and areas; with none, its position, as a pair; with none, ``None``."""
    position = position_in(facts)
    if not drawings:
        return position
    read = [read_wkt(lexical(drawing)) for drawing in drawings if not (position and drawing.startswith('"POINT'))]
    shapes = [it for it in read if not it.is_empty]
    if drawn := [shape for shape in shapes if not isinstance(shape, shapely.Point)]:
        return drawn[0] if len(drawn) == 1 else shapely.union_all(drawn)
    return position or ((shapes[0].y, shapes[0].x) if shapes else None)


def _columns(facts: Facts, classes: Sequence[str], shape: Any) -> tuple[Any, ...]:
    has_shape = shape is not None and not isinstance(shape, tuple)
    position = shape
    if has_shape:
        position = position_in(facts) or shape.representative_point().coords[0][1::-1]
    return (
        naming.name_of(facts), " ".join(classes), naming.largest(facts, naming.POPULATION),
        " ".join(iris_in(facts.get(COUNTRY, ()))), min(iris_in(facts.get(STATE, ())), default=None),
        *(position or (None, None)), has_shape,
    )  # fmt: skip


def _cut(shape: Any) -> Iterator[Any]:
    """Halve a geometry until each piece is small."""
    west, south, east, north = shape.bounds
    if shapely.get_num_coordinates(shape) <= PIECE_POINTS or max(east - west, north - south) < 1e-4:
        yield shape
        return
    if east - west > north - south:
        middle = (west + east) / 2
        halves = [(west - 1, south - 1, middle, north + 1), (middle, south - 1, east + 1, north + 1)]
    else:
        middle = (south + north) / 2
        halves = [(west - 1, south - 1, east + 1, middle), (west - 1, middle, east + 1, north + 1)]
    for half in halves:
        part = shapely.intersection(shape, shapely.box(*half))
        if not part.is_empty:
            yield from _cut(shapely.segmentize(part, SEGMENT_DEGREES) if part.length else part)
