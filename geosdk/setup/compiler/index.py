"""Writing one snapshot's SQLite index."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from geosdk.knowledge.gazetteer import Gazetteer
from geosdk.knowledge.geodesy import SEGMENT_DEGREES, Position
from geosdk.knowledge.index_file import SCHEMA, IndexFile, packed, shapes_in
from geosdk.knowledge.names import name_key
from geosdk.knowledge.wkt import read_wkt
from geosdk.setup.compiler import naming
from geosdk_snapshots.scratch import UNJOURNALLED
from geosdk_snapshots.statements import COUNTRY, SAME_AS, STATE, TYPE, Facts, lexical, position_in

# Shapes are cut into pieces, so that a look-up near a border parses a few hundred points, not all of Russia.
PIECE_POINTS = 400
# A piece has one R*Tree entry a class, and no more than this.
CLASSES_A_PIECE = 256
# Entities are written this many at a time, which lets GEOS and SQLite each do theirs in one call.
BLOCK = 1000
# With these, a question reads no more of a country's index than of a town's. The world's is scanned, to stay small.
_SHORTCUTS = """
CREATE INDEX name_of_entity ON name (entity);
CREATE INDEX by_position ON record (lat, lon);
CREATE INDEX by_prominence ON record (prominence);
"""
_USUAL = ('"LINESTRING', '"POLYGON', '"MULTILINESTRING', '"MULTIPOLYGON')
_HELD = "SELECT id, name, lat, lon, prominence, has_shape FROM entity WHERE short_iri = short(?)"


class _Entity(NamedTuple):
    """It lies at ``position``, if it has one, and is drawn by ``drawings`` or else has the stored ``pieces``."""

    number: int
    iri: str
    facts: Facts
    classes: list[str]
    prominence: float
    position: Position | None
    drawings: Sequence[str] = ()
    pieces: Sequence[bytes] = ()
    is_named: bool = True


class Index:
    """``earlier`` are the indexes of the snapshots before this one, and ``kind`` is this one's."""

    def __init__(self, path: Path, snapshot: str, kind: str, earlier: Gazetteer) -> None:
        self._kind, self._earlier = kind, earlier
        self.database = sqlite3.connect(path)
        self.database.executescript(UNJOURNALLED + SCHEMA)
        self.file = IndexFile(path.parent.parent, path, snapshot, self.database)
        self._waiting: list[_Entity] = []
        self._entities = self._pieces = 0
        self._class_ids: dict[str, int] = {}
        self._profiles: dict[tuple[str, str, str | None], int] = {}

    def close(self) -> None:
        self.database.close()

    def mention(self, subject: str, facts: Facts) -> None:
        """What DBpedia only points to, such as an architect, can be worded but is not found by name."""
        self._queue(_Entity(self._entities + 1, subject[1:-1], facts, [], 0, None, is_named=False))

    def add(self, subject: str, facts: Facts, drawings: Sequence[str]) -> None:
        """``drawings`` are its WKT literals."""
        classes = iris_in(facts.get(TYPE, ()))
        prominence = naming.prominence(facts, classes, self._kind)
        self._queue(
            _Entity(self._entities + 1, subject[1:-1], facts, classes, prominence, position_in(facts), drawings)
        )

    def revise(self, subject: str, facts: Facts, drawings: Sequence[str] | None) -> bool:
        """Write an entity anew with all its facts, if it is held as of the last flush, and say whether it is.

        Without ``drawings``, it stays where it is.
        """
        iri, files = subject[1:-1], (self.file, *self._earlier.files)
        if not (found := next(((file, row) for file in files for row in file.rows(_HELD, [iri])), None)):
            return False
        file, (number, name, lat, lon, prominence, has_shape) = found
        classes = iris_in(facts.get(TYPE, ()))
        prominence = max(prominence, min(naming.prominence(facts, classes, self._kind), naming.ORDINARY))
        was_named = file.rows("SELECT 1 FROM name WHERE key = ? AND entity = ?", [name_key(name or ""), number])
        is_named = bool(classes or was_named or self._kind != "dbpedia")
        entity = _Entity(self._entities + 1, iri, facts, classes, prominence, position_in(facts), is_named=is_named)
        if drawings is not None:
            entity = entity._replace(drawings=drawings)
        else:
            rows = (
                file.rows("SELECT wkb FROM piece WHERE entity = ? AND wkb IS NOT NULL", [number]) if has_shape else []
            )
            entity = entity._replace(position=None if lat is None else Position(lat, lon), pieces=[w for (w,) in rows])
        if file is self.file:
            # Its old names and pieces lead nowhere now.
            self.database.execute("DELETE FROM record WHERE id = ?", [number])
            aliases = [(alias, number) for alias in iris_in(facts.get(SAME_AS, ()))]
            self.database.executemany("DELETE FROM alias WHERE iri = ? AND entity = ?", aliases)
        else:
            self.database.execute("INSERT INTO revised VALUES (?, ?, ?)", (iri, file.snapshot, number))
        self._queue(entity)
        return True

    def place(self, placed: Sequence[tuple[int, str, str, str | None]]) -> None:
        """Give entities a country and a state: their rows, with their classes and those two."""
        rows = [(self._profile(classes, country, state), number) for number, classes, country, state in placed]
        self.database.executemany("UPDATE record SET profile = ? WHERE id = ?", rows)

    def flush(self) -> None:
        entities, self._waiting = self._waiting, []
        shapes = _shapes_of(entities)
        records, names, aliases, pieces, extents = [], [], [], [], []
        for entity, shape, drawn in zip(entities, shapes, self._pieces_of(entities, shapes), strict=True):
            number, iri, facts, classes, prominence, position, *_ = entity
            if position is None and shape is not None:
                position = Position(
                    *(shape if isinstance(shape, tuple) else shape.representative_point().coords[0][1::-1])
                )
            lat, lon = position or (None, None)
            countries, states = (iris_in(facts.get(level, ())) for level in (COUNTRY, STATE))
            profile = self._profile(" ".join(classes), " ".join(countries), min(states, default=None))
            population = naming.largest(facts, naming.POPULATION)
            records.append((number, iri, naming.name_of(facts), lat, lon, profile, prominence, population, bool(drawn)))
            if entity.is_named:
                names += [(key, number, kind) for key, kind in naming.keys_of(facts, classes) if key]
                aliases += [(alias, number) for alias in iris_in(facts.get(SAME_AS, ()))]
            slots = [self._class_id(name) for name in classes[:CLASSES_A_PIECE]]
            point: list[Any] = [(None, (lon, lat, lon, lat))] if position else []
            for wkb, (west, south, east, north) in drawn or point:
                self._pieces += 1
                pieces.append((self._pieces, number, wkb))
                # A class is a slab, not a plane: the R*Tree splits by volume, and a flat box has none.
                extents += [(west, east, south, north, slot - 0.25, slot + 0.25, self._pieces) for slot in slots]
        self.database.executemany("INSERT INTO record VALUES (?, short(?), ?, ?, ?, ?, ?, ?, ?)", records)
        self.database.executemany("INSERT OR IGNORE INTO name VALUES (?, ?, ?)", names)
        self.database.executemany("INSERT OR IGNORE INTO alias VALUES (?, ?)", aliases)
        self.database.executemany("INSERT INTO piece VALUES (?, ?, ?)", pieces)
        self.database.executemany("INSERT INTO extent VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", extents)

    def finish(self) -> None:
        self.flush()
        self.database.commit()
        self.database.executescript("PRAGMA temp_store = MEMORY; VACUUM;" if self._kind == "world" else _SHORTCUTS)

    def _queue(self, entity: _Entity) -> None:
        self._entities += 1
        self._waiting.append(entity)
        if len(self._waiting) >= BLOCK:
            self.flush()

    def _pieces_of(self, entities: Sequence[_Entity], shapes: Sequence[Any]) -> list[list[tuple[bytes, Any]]]:
        """For each entity, the pieces of its lines and areas, with their bounds."""
        found: list[list[tuple[bytes, Any]]] = [[] for _ in entities]
        owners = [place for place, shape in enumerate(shapes) if shape is not None and not isinstance(shape, tuple)]
        whole = shapely.segmentize(np.array([shapes[place] for place in owners], object), SEGMENT_DEGREES)
        is_large = (shapely.get_num_coordinates(whole) > PIECE_POINTS).tolist()
        cut = [list(_cut(shape)) if large else [shape] for shape, large in zip(whole, is_large, strict=True)]
        parts = np.array([part for parts in cut for part in parts], object)
        blobs = map(packed, parts) if self._kind == "world" else shapely.to_wkb(parts)
        stored = zip(blobs, shapely.bounds(parts).tolist(), strict=True)
        for place, own in zip(owners, cut, strict=True):
            found[place] = [next(stored) for _ in own]
        for place, entity in enumerate(entities):
            if entity.pieces:
                found[place] = list(zip(entity.pieces, shapely.bounds(shapes_in(entity.pieces)).tolist(), strict=True))
        return found

    def _profile(self, classes: str, countries: str, state: str | None) -> int:
        if (profile := (classes, countries, state)) not in self._profiles:
            self._profiles[profile] = len(self._profiles)
            self.database.execute("INSERT INTO profile VALUES (?, ?, ?, ?)", (self._profiles[profile], *profile))
        return self._profiles[profile]

    def _class_id(self, iri: str) -> int:
        if iri not in self._class_ids:
            self._class_ids[iri] = len(self._class_ids)
            self.database.execute("INSERT INTO class VALUES (?, ?)", (self._class_ids[iri], iri))
        return self._class_ids[iri]


def iris_in(terms: Sequence[str]) -> list[str]:
    return sorted([term[1:-1] for term in terms if term[0] == "<"]) if terms else []


def shape_of(position: Position | None, drawings: Sequence[str]) -> Any:
    """Its lines and areas; with none, its position, as a pair; with none, ``None``."""
    read = [read_wkt(lexical(drawing)) for drawing in drawings if not (position and drawing.startswith('"POINT'))]
    shapes = [it for it in read if not it.is_empty]
    if drawn := [shape for shape in shapes if not isinstance(shape, shapely.Point)]:
        return drawn[0] if len(drawn) == 1 else shapely.union_all(drawn)
    return position or ((shapes[0].y, shapes[0].x) if shapes else None)


def _shapes_of(entities: Sequence[_Entity]) -> list[Any]:
    """``shape_of`` each. The usual one, of a single sound line or polygon, is read together with the others."""
    usual = {
        place: lexical(entity.drawings[0])
        for place, entity in enumerate(entities)
        if len(entity.drawings) == 1
        and entity.drawings[0].startswith(_USUAL)
        and "EMPTY" not in entity.drawings[0].upper()
    }
    with np.errstate(all="ignore"):
        read = shapely.from_wkt(np.array(list(usual.values()), object), on_invalid="ignore")
    # The importers have checked that each is on the globe.
    sound = {place: shape for place, shape, ok in zip(usual, read, shapely.is_valid(read), strict=True) if ok}
    return [
        sound[place] if place in sound else shape_of(entity.position, entity.drawings)
        for place, entity in enumerate(entities)
    ]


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
