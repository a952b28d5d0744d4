"""Writing one snapshot's quads as table files, in bounded memory."""

import io
import shutil
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyoxigraph as ox

from geosdk.knowledge.store import Row, select
from geosdk.setup.compiler import tables
from geosdk_snapshots.statements import Facts

# Oxigraph's bulk loader holds a whole batch in memory, at about five times its text.
BATCH_BYTES = 48_000_000

HeldQuads = dict[str, list[ox.Quad]]


class Loader:
    """Loads each full batch on a second thread, while the next is being written.

    ``earlier`` is the store of the snapshots that come before this one, and ``work`` an empty folder.
    """

    def __init__(self, earlier: Path, work: Path) -> None:
        self._work, self._loaded = work, work / "loaded"
        self._stores = [ox.Store.read_only(str(earlier))]
        self._batch = io.BytesIO()
        self._removed: set[ox.Quad] = set()
        self._thread = ThreadPoolExecutor(1)
        self._loading: Future[None] | None = None

    def add(self, lines: Iterable[str]) -> None:
        self._batch.write("".join(lines).encode())
        if self._batch.tell() > BATCH_BYTES:
            self._send()

    def remove(self, quad: ox.Quad) -> None:
        """It must be an earlier snapshot's, and is back once this one is removed."""
        self._removed.add(quad)

    def flush(self) -> None:
        self._send()
        self._wait()
        if self._loaded.exists():
            self._stores[1:] = [ox.Store.read_only(str(self._loaded))]

    def select(self, query: str) -> list[Row]:
        """Of the earlier snapshots."""
        return select(self._stores[0], query)

    def held(self, subject: str) -> HeldQuads:
        """What is said of a subject, by predicate: by the earlier snapshots, and by this one as of the last flush."""
        held: HeldQuads = {}
        for store in self._stores:
            for quad in store.quads_for_pattern(ox.NamedNode(subject[1:-1]), None, None):
                if quad not in self._removed:
                    held.setdefault(str(quad.predicate), []).append(quad)
        return held

    def finish(self) -> tables.Tables:
        self._send()
        self._wait()
        self.close()
        if not self._loaded.exists():
            tables.create(self._loaded)
        removed = self._work / "removed" if self._removed else None
        if removed:
            _load("".join(f"{quad} .\n" for quad in self._removed).encode(), removed)
        return tables.pack(self._loaded, removed, self._work)

    def close(self) -> None:
        self._thread.shutdown()
        self._stores.clear()

    def _send(self) -> None:
        self._wait()
        if batch := self._batch.getvalue():
            self._batch = io.BytesIO()
            self._loading = self._thread.submit(self._load_batch, batch)

    def _load_batch(self, batch: bytes) -> None:
        if not self._loaded.exists():
            _load(batch, self._loaded)
            return
        _load(batch, store := self._work / "batch")
        tables.add(self._loaded, [tables.tables_of(store)])
        shutil.rmtree(store)

    def _wait(self) -> None:
        loading, self._loading = self._loading, None
        if loading:
            loading.result()


def facts_in(held: HeldQuads) -> Facts:
    return {predicate: [str(quad.object) for quad in quads] for predicate, quads in held.items()}


def _load(lines: bytes, store: Path) -> None:
    # The importers have checked every IRI.
    ox.Store(store).bulk_load(lines, ox.RdfFormat.N_QUADS, lenient=True)
