"""Writing the Oxigraph store in bounded memory, and keeping it small.

Oxigraph compresses the files that it loads in bulk. Once an index has three of them, a background thread merges them
into one that is not compressed, and twice their size. No option changes that, but closing the store stops the thread.
So the world's files are set aside before the small snapshots are merged, and what those changed is then written to
them in one go, just before closing.
"""

import io
import shutil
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
# A smaller store has little to gain from being set aside.
MIN_ASIDE_BYTES = 10_000_000
# The changes since then are held in memory, up to this much text.
MAX_CHANGES_BYTES = 20_000_000

HeldPhoto = dict[str, list[ox.Quad]]


class Loader:
    """Loads each full batch on a second thread, while the next is being written."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / STORE_FOLDER
        self.store = ox.Store(self._folder)
        self._batch = io.BytesIO()
        self._thread = ThreadPoolExecutor(1)
        self._loading: Future[None] | None = None
        self._aside = folder / f"{STORE_FOLDER}.aside"
        self._changes: bytearray | None = None

    def add(self, lines: Iterable[str]) -> None:
        self._batch.write("".join(lines).encode())
        if self._batch.tell() > BATCH_BYTES:
            self.send()

    def remove(self, quad: ox.Quad) -> None:
        self.store.remove(quad)
        self._note(f"{quad} .\n".encode())

    def set_aside(self) -> None:
        """Keep the store's files as they are now. They are links, where the file system has them."""
        self.flush()
        if sum(path.stat().st_size for path in self._folder.iterdir()) >= MIN_ASIDE_BYTES:
            self.store.backup(self._aside)
            self._changes = bytearray()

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
        """Close the loader straight after this."""
        self.flush()
        if self._changes is not None:
            self._go_back_to_aside(bytes(self._changes))
        self.store.flush()
        if len(list(self._folder.glob("*.sst"))) > MAX_BATCHES * _FILES_A_BATCH:
            self.store.optimize()

    def close(self) -> None:
        self._thread.shutdown()
        vars(self).pop("store", None)  # closes it, so that its files are final before they are hashed
        for log in self._folder.glob("LOG*"):
            log.unlink()

    def send(self) -> None:
        self._wait()
        if batch := self._batch.getvalue():
            self._batch = io.BytesIO()
            self._note(batch)
            # The importers have checked every IRI.
            self._loading = self._thread.submit(self.store.bulk_load, batch, ox.RdfFormat.N_QUADS, lenient=True)

    def _note(self, lines: bytes) -> None:
        if self._changes is None:
            return
        # A blank node gets a new name on each loading, so its lines could not be found again.
        if len(self._changes) + len(lines) > MAX_CHANGES_BYTES or b"_:" in lines:
            self._changes = None
            shutil.rmtree(self._aside)
        else:
            self._changes += lines

    def _go_back_to_aside(self, changes: bytes) -> None:
        is_held = {quad: quad in self.store for quad in ox.parse(changes, ox.RdfFormat.N_QUADS, lenient=True)}
        self._thread.shutdown()  # it must let go of the store too
        del self.store
        shutil.rmtree(self._folder)
        self.store = ox.Store(self._aside.rename(self._folder))
        for quad in (quad for quad, held in is_held.items() if not held):
            self.store.remove(quad)
        self.store.bulk_extend(quad for quad, held in is_held.items() if held)

    def _wait(self) -> None:
        loading, self._loading = self._loading, None
        if loading:
            loading.result()


def facts_in(held: HeldPhoto) -> Facts:
    return {predicate: [str(quad.object) for quad in quads] for predicate, quads in held.items()}
