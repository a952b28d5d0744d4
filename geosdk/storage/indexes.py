"""An index of the user's photos as a part of the bundle. No pixels are kept.

It has up to two shelves, ``places`` and ``snippets``. Each is a folder with the vectors and, row for row, the entries.
"""

import json
import sqlite3
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from geosdk.errors import BundleError
from geosdk.storage.manifest import INDEX_PREFIX, Manifest, lacking
from geosdk.storage.reader import Part
from geosdk_runtime.vectors import GRAPH_FILE, Vectors, VectorStore

INDEX_FORMAT = 1
ENTRIES_FILE = "entries.sqlite"
Kind = Literal["places", "snippets"]
KINDS: tuple[Kind, ...] = ("places", "snippets")


@dataclass(frozen=True)
class Entry:
    """What is known of one photo. ``source`` listed it as ``file``, and ``digest`` is the SHA-256 of its bytes.

    ``moment`` is a checksum of its time of capture, which an edited copy keeps and another photo does not.
    """

    source: str
    file: str
    digest: str = ""
    lat: float | None = None
    lon: float | None = None
    from_exif: bool = False
    name: str | None = None
    description: str | None = None
    keywords: tuple[str, ...] = ()
    entity: str | None = None
    snippet: str | None = None
    countries: tuple[str, ...] = ()
    moment: str | None = None

    @property
    def kind(self) -> Kind:
        return "snippets" if self.snippet else "places"


class Shelf:
    """Safe to share between threads."""

    def __init__(self, part: Part, kind: Kind) -> None:
        for name in part.record.files:
            if name.startswith(f"{kind}/") and not name.endswith(ENTRIES_FILE):
                part.file(name, always_hash=name.endswith(GRAPH_FILE))
        self._part = part
        with part.blaming():
            self.store = VectorStore(part.folder / kind)
        address = part.file(f"{kind}/{ENTRIES_FILE}").as_uri()
        self._database = sqlite3.connect(f"{address}?immutable=1", uri=True, check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._lock = threading.Lock()

    def entries(self) -> list[Entry]:
        with self._part.blaming():
            return self._select("ORDER BY id")

    def nearest(self, vector: Vectors, count: int) -> list[tuple[float, Entry]]:
        with self._part.blaming():
            return [(cosine, self._select("WHERE id = ?", row)[0]) for row, cosine in self.store.search(vector, count)]

    def _select(self, clause: str, *parameters: int) -> list[Entry]:
        with self._lock:
            rows = self._database.execute(f"SELECT fields FROM entry {clause}", parameters).fetchall()
        return [_entry(json.loads(fields)) for (fields,) in rows]


def index_names(manifest: Manifest) -> list[str]:
    return sorted(part.removeprefix(INDEX_PREFIX) for part in manifest.parts if part.startswith(INDEX_PREFIX))


def open_shelves(root: Path, manifest: Manifest, name: str) -> dict[Kind, Shelf]:
    """The shelves that are not empty. An index of a later format, or by another encoder, is refused."""
    record = manifest.parts[INDEX_PREFIX + name]
    if (version := record.about.get("format")) != INDEX_FORMAT:
        raise BundleError(
            f"The index {name!r} has format {version}, and this geosdk reads {INDEX_FORMAT}; "
            f"upgrade geosdk, or run `geosdk index remove {name}`."
        )
    if (built_with := record.about.get("encoder")) != (encoder := encoder_of(root, manifest)):
        raise BundleError(
            f"The index {name!r} was built with the encoder {built_with}, and the bundle has {encoder}; "
            f"run `geosdk index remove {name}`, and add its photos again."
        )
    return {kind: Shelf(Part(root, record), kind) for kind in KINDS if record.about.get(kind)}


def encoder_of(root: Path, manifest: Manifest) -> str:
    """The model and its revision. The same weights, quantised anew by an upgrade, give vectors that still compare."""
    if "encoder" not in manifest.parts:
        raise lacking(root, manifest, "encoder")
    return manifest.parts["encoder"].source


def write_shelf(
    folder: Path,
    entries: Sequence[Entry],
    vectors: Sequence[Vectors],
    earlier: Shelf | None = None,
    linked: Callable[[int], object] = int,
) -> None:
    VectorStore.write(folder, vectors, earlier=earlier.store if earlier else None, linked=linked)
    fields = ({key: it for key, it in vars(entry).items() if it not in (None, ())} for entry in entries)
    with closing(sqlite3.connect(folder / ENTRIES_FILE)) as database, database:
        database.execute("CREATE TABLE entry (id INTEGER PRIMARY KEY, fields TEXT NOT NULL)")
        database.executemany("INSERT INTO entry VALUES (?, ?)", enumerate(map(json.dumps, fields)))


def _entry(fields: dict[str, Any]) -> Entry:
    fields |= {key: tuple(fields.get(key, ())) for key in ("keywords", "countries")}
    return Entry(**fields)
