"""Compiling snapshots into a folder. Each has files of its own there, which are kept for as long as they are right."""

import lzma
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from geosdk.knowledge.borders import BORDERS_FILE, Borders, deflated
from geosdk.knowledge.gazetteer import LAYERS, Gazetteer
from geosdk.knowledge.index_file import IndexFile, index_name
from geosdk.knowledge.store import STORE_FOLDER
from geosdk.setup.compiler import tables
from geosdk.setup.compiler.index import Index
from geosdk.setup.compiler.layer import WORLD, Compiled, Layer
from geosdk.setup.compiler.loader import Loader
from geosdk.setup.compiler.merge import SCHEMA, Merge
from geosdk.storage.manifest import FileRecord, PartRecord, fault_in
from geosdk.storage.reader import Part
from geosdk_snapshots.scratch import UNJOURNALLED, scratch

# Raise this when the compiled form changes, so that `geosdk setup` compiles again.
COMPILER_VERSION = 4
# About 10 km: more than any two of the map's objects are apart that are one thing, or one in the other.
MARGIN_DEGREES = 0.1
_IN_BOX = """
SELECT 1 FROM extent WHERE east >= ?1 - ?5 AND north >= ?2 - ?5 AND west <= ?3 + ?5 AND south <= ?4 + ?5 LIMIT 1"""


class Held:
    """The compiled snapshots that a bundle has. With ``check_hash``, a file is whole only if it has its hash."""

    def __init__(self, part: Part | None, *, check_hash: bool) -> None:
        self.part = part
        self.layers = _layers_in(part.record if part else None)
        files = part.record.files if part else {}
        self.faulty = {name for name in files if part and fault_in(part.root, part.record, name, check_hash=check_hash)}

    def files_of(self, position: int) -> list[str]:
        assert self.part
        return _files_of(self.part.record, self.layers[position], position)

    def position_of(self, layer: Layer) -> int | None:
        """Where it has this snapshot, as it is now and undamaged."""
        for position, held in enumerate(self.layers):
            if (held.name, held.recipe) == (layer.name, layer.recipe):
                return position if self.faulty.isdisjoint(self.files_of(position)) else None
        return None


class Build:
    """Writes ``folder``, by way of ``work``. ``prepare`` is called before a snapshot is compiled, and may refuse it.

    ``shared`` is filled with the records of the files that are taken over as they are.
    """

    def __init__(
        self,
        folder: Path,
        work: Path,
        held: Held,
        borders: Path | None,
        prepare: Callable[[Layer], None],
        shared: dict[str, FileRecord],
    ) -> None:
        self._folder, self._held, self._borders, self._prepare = folder, held, borders, prepare
        self._store, self._work = folder / STORE_FOLDER, work
        self._done: list[Compiled] = []
        self._waiting: list[Compiled] = []
        self._unchecked: list[str] = []
        self._shared = shared

    def run(self, layers: Sequence[Layer]) -> list[Compiled]:
        tables.create(self._store)
        kept: set[int] = set()
        fresh: list[tuple[Compiled, Path]] = []
        for layer in layers:
            position = self._held.position_of(layer)
            if position is not None:
                gone = [self._held_index(earlier) for earlier in range(position) if earlier not in kept]
                if not any(self._bears_on(*other, *self._held_index(position)) for other in (*gone, *fresh)):
                    self._keep(position)
                    kept.add(position)
                    continue
            self._prepare(layer)
            self._link_tables()
            index = self._folder / index_name(len(self._done))
            self._done.append(self._compile(layer, index))
            fresh.append((self._done[-1], index))
        self._link_tables()
        return self._done

    def _held_index(self, position: int) -> tuple[Compiled, Path]:
        assert self._held.part
        return self._held.layers[position], self._held.part.folder / index_name(position)

    def _bears_on(self, earlier: Compiled, earlier_index: Path, layer: Compiled, index: Path) -> bool:
        """Whether the coming or going of an earlier snapshot may change how this one is merged."""
        if layer.kind == "world" or earlier.name == WORLD:
            return layer.kind != "world"
        if earlier_index.parent != self._folder and earlier_index.name in self._held.faulty:
            return True
        with ExitStack() as opened:
            first = opened.enter_context(closing(IndexFile(self._folder.parent, earlier_index, earlier.name)))
            second = opened.enter_context(closing(IndexFile(self._folder.parent, index, layer.name)))
            # No place is matched with the climate's cells, or lies in one.
            can_match = earlier.kind != "world" or first.rows("SELECT 1 FROM name LIMIT 1")
            # DBpedia and the user's facts match by name and by link at any distance, and a map does not.
            if can_match and (layer.kind != "osm" or (layer.box and first.rows(_IN_BOX, [*layer.box, MARGIN_DEGREES]))):
                return True
            smaller, larger = sorted(
                (first, second), key=lambda file: file.rows("SELECT max(id) FROM record")[0][0] or 0
            )
            return any(larger.rows("SELECT 1 FROM record WHERE short_iri = ?", [iri]) for iri in _short_iris(smaller))

    def _keep(self, position: int) -> None:
        assert self._held.part
        layer, index = self._held.layers[position].model_copy(), index_name(position)
        for name in self._held.files_of(position):
            if not name.startswith(f"{STORE_FOLDER}/"):
                new_name = index_name(len(self._done)) if name == index else name
                tables.share(self._held.part.folder / name, self._folder / new_name)
                self._shared[new_name] = self._held.part.record.files[name]
                self._unchecked.append(name)
        self._done.append(layer)
        self._waiting.append(layer)

    def _link_tables(self) -> None:
        """Those of the snapshots that were kept, all at one opening of the store."""
        layers, part, self._waiting = self._waiting, self._held.part, []
        if not (layers and part):
            return
        held = (
            {family: [part.folder / name for name in names] for family, names in it.tables.items()} for it in layers
        )
        for layer, added in zip(layers, tables.add(self._store, held), strict=True):
            names = _names(added)
            for family, old_names in layer.tables.items():
                self._shared |= {new: part.record.files[old] for new, old in zip(names[family], old_names, strict=True)}
            layer.tables = names

    def _compile(self, layer: Layer, index_path: Path) -> Compiled:
        while self._held.part and self._unchecked:  # SQLite would read damage as data
            self._held.part.file(self._unchecked.pop())
        (work := self._work / layer.name).mkdir()
        if layer.name == WORLD and self._borders:
            _unpack_borders(self._borders, self._folder / BORDERS_FILE)
        with closing(Loader(self._store, work)) as loader:
            box = self._merge(layer, loader, index_path)
            (added,) = tables.add(self._store, [loader.finish()])
        shutil.rmtree(work)
        return Compiled(name=layer.name, kind=layer.kind, recipe=layer.recipe, tables=_names(added), box=box)

    def _merge(self, layer: Layer, loader: Loader, index_path: Path) -> Any:
        root, borders = self._folder.parent, self._folder / BORDERS_FILE
        files = [IndexFile(root, self._folder / index_name(n), done.name) for n, done in enumerate(self._done)]
        with ExitStack() as opened:
            earlier = opened.enter_context(closing(Gazetteer(files)))
            index = opened.enter_context(closing(Index(index_path, layer.name, layer.kind, earlier)))
            merge = Merge(layer, loader, index, earlier, opened.enter_context(scratch(self._folder, SCHEMA)))
            if layer.kind == "world":
                merge.lay()
            else:
                merge.merge(opened.enter_context(closing(Borders(borders))) if borders.exists() else None)
            index.finish()
        return merge.box


def sizes_by_snapshot(record: PartRecord | None) -> dict[str, int]:
    """The bytes that each has in the knowledge part."""
    return {
        layer.name: sum(record.files[name].size for name in _files_of(record, layer, position))
        for position, layer in enumerate(_layers_in(record))
        if record
    }


def _layers_in(record: PartRecord | None) -> list[Compiled]:
    """None, if another release compiled it in a form that this one does not know."""
    try:
        return TypeAdapter(list[Compiled]).validate_python(record.about.get(LAYERS, []) if record else [])
    except ValidationError:
        return []


def _files_of(record: PartRecord, layer: Compiled, position: int) -> list[str]:
    borders = [BORDERS_FILE] if layer.name == WORLD and BORDERS_FILE in record.files else []
    return [index_name(position), *borders, *(name for names in layer.tables.values() for name in names)]


def _unpack_borders(source: Path, path: Path) -> None:
    with lzma.open(source) as packed, path.open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)
    with closing(sqlite3.connect(path)) as database:
        database.create_function("deflated", 1, deflated)
        update = "UPDATE piece SET rings = deflated(rings) WHERE rings IS NOT NULL;"
        database.executescript(f"{UNJOURNALLED} PRAGMA temp_store = MEMORY; {update} VACUUM;")


def _short_iris(index: IndexFile) -> Iterable[str]:
    last = 0
    while rows := index.rows("SELECT id, short_iri FROM record WHERE id > ? ORDER BY id LIMIT 10000", [last]):
        last = rows[-1][0]
        yield from (iri for _, iri in rows)


def _names(added: tables.Tables) -> dict[str, list[str]]:
    return {family: [f"{STORE_FOLDER}/{path.name}" for path in paths] for family, paths in added.items()}
