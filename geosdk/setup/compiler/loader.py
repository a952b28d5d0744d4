"""Writing the Oxigraph store in bounded memory."""

import io
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyoxigraph as ox

from geosdk.knowledge.store import STORE_FOLDER
from geosdk_snapshots.statements import Facts

# Oxigraph's bulk loader holds a whole batch in memory, at about five times its text. Smaller batches
# cost more time, as the store compacts its files after every few.
BATCH_BYTES = 96_000_000
# A look-up reads one file of each batch, so past this many they are merged, which rewrites the store.
MAX_BATCHES = 16
_FILES_A_BATCH = 7

HeldPhoto = dict[str, list[ox.Quad]]


class Loader:
    """Loads each full batch on a second thread, while the next is being written."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / STORE_FOLDER
        self.store = ox.Store(self._folder)
        self._batch = io.BytesIO()
        self._thread = ThreadPoolExecutor(1)
        self._loading: Future[None] | None = None

    def add(self, lines: Iterable[str]) -> None:
        self._batch.write("".join(lines).encode())
        if self._batch.tell() > BATCH_BYTES:
            self.send()

    def flush(self) -> None:
        self.send()
        self._wait()

    def held(self, subject: str) -> HeldPhoto:
        """What the store says of a subject, by predicate, as of the last flush."""
        held: HeldPhoto = {}
        for quad in self.store.quads_for_pattern(ox.NamedNode(subject[1:-1]), None, None):
            held.setdefault(str(quad.predicate), []).append(quad)
        return held

    def finish(self) -> None:
        self.flush()
        self.store.flush()
        if len(list(self._folder.glob("*.sst"))) > MAX_BATCHES * _FILES_A_BATCH:
            self.store.optimize()

    def close(self) -> None:
        self._thread.shutdown()
        del self.store  # closes it, so that its files are final before they are hashed
        for log in self._folder.glob("LOG*"):
            log.unlink()

    def send(self) -> None:
        self._wait()
        if batch := self._batch.getvalue():
            self._batch = io.BytesIO()
            # The importers have checked every IRI.
            self._loading = self._thread.submit(self.store.bulk_load, batch, ox.RdfFormat.N_QUADS, lenient=True)

    def _wait(self) -> None:
        loading, self._loading = self._loading, None
        if loading:
            loading.result()


def facts_in(held: HeldPhoto) -> Facts:
    return {predicate: [str(quad.object) for quad in quads] for predicate, quads in held.items()}
