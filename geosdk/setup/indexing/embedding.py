"""From an offer to a finished entry and its vector. No photo is embedded twice."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np

from geosdk.errors import PhotoError
from geosdk.locate.scene.encoder import ImageEncoder, checked_graph
from geosdk.photos.decode import read_photo
from geosdk.photos.sources import name_of, open_bytes
from geosdk.setup.indexing.listing import Offer
from geosdk.storage.indexes import Entry
from geosdk.storage.reader import Part
from geosdk_runtime.onnx.session import Compute
from geosdk_runtime.vectors import Vectors


class Embedder:
    """``held`` is what the index has. New vectors go into the file ``draft`` at once, for a run that is cut short."""

    def __init__(self, encoder: Part, compute: Compute, held: Iterable[tuple[Entry, Vectors]], draft: Path) -> None:
        self._part, self._compute = encoder, compute
        self.embedded = 0
        self.vectors: dict[str, Vectors] = {}
        self._fixes: dict[str, Entry] = {}
        self._moments: dict[str, str | None] = {}
        for entry, vector in held:
            self.vectors[entry.digest], self._moments[entry.digest] = vector, entry.moment
            if entry.from_exif:
                self._fixes[entry.digest] = entry
        try:
            self._draft = self._resume(draft)
        except sqlite3.DatabaseError:  # a damaged draft costs only time
            draft.unlink(missing_ok=True)
            self._draft = self._resume(draft)

    def close(self) -> None:
        self._draft.close()

    def finish(self, offer: Offer) -> Entry:
        """Raise ``PhotoError`` if the photo cannot be read, or needs a position and has none."""
        name = name_of(offer.path)
        # os.path, as pathlib raises on a name that is too long. A pipe would be waited on for ever.
        if os.path.exists(offer.path) and not os.path.isfile(offer.path):  # noqa: PTH110, PTH113
            raise PhotoError(f"{name} is not a plain file; give a photo.")
        with open_bytes(offer.path) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        picture = None
        if digest not in self._moments:
            picture = read_photo(offer.path)
            self._moments[digest] = _checksum(picture.taken_at) if picture.taken_at else None
        entry = replace(offer.entry, digest=digest, moment=self._moments[digest])
        if entry.kind == "places" and entry.lat is None:
            if held := self._fixes.get(digest):
                entry = replace(entry, lat=held.lat, lon=held.lon, from_exif=True)
            elif fix := (picture := picture or read_photo(offer.path)).fix:
                # A sidecar can change while the photo does not, so its position is read again each time.
                entry = replace(entry, lat=fix.lat, lon=fix.lon, from_exif=fix.source == "exif")
            else:
                raise PhotoError(f"{name} has no position in it or in a sidecar; give its lat and lon in a CSV.")
        if digest not in self.vectors:
            self.vectors[digest] = vector = self._encoder.embed((picture or read_photo(offer.path)).image)
            self.embedded += 1
            with self._draft:
                self._draft.execute(
                    "INSERT INTO vector VALUES (?, ?, ?)", (self._part.record.source, digest, vector.tobytes())
                )
        return entry

    @cached_property
    def _encoder(self) -> ImageEncoder:
        return ImageEncoder(checked_graph(self._part), self._compute)

    def _resume(self, draft: Path) -> sqlite3.Connection:
        database = sqlite3.connect(draft)
        try:
            database.execute("CREATE TABLE IF NOT EXISTS vector (encoder TEXT, digest TEXT, value BLOB)")
            rows = database.execute("SELECT digest, value FROM vector WHERE encoder = ?", [self._part.record.source])
            self.vectors = {digest: np.frombuffer(value, np.float32) for digest, value in rows} | self.vectors
        except BaseException:
            database.close()
            raise
        return database


def _checksum(taken_at: datetime) -> str:
    """To the second and without its zone, as editors drop the fraction and add an offset."""
    return hashlib.sha256(f"{taken_at:%Y%m%d%H%M%S}".encode()).hexdigest()[:8]
