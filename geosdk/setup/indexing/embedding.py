"""From an offer to a finished entry and its vector. No photo is embedded twice."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from geosdk.errors import PhotoError
from geosdk.locate.scene.encoder import ImageEncoder, checked_graph
from geosdk.photos.decode import read_photo
from geosdk.photos.sources import open_bytes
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
        for entry, vector in held:
            self.vectors[entry.digest] = vector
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
        # os.path, as pathlib raises on a name that is too long. A pipe would be waited on for ever.
        if os.path.exists(offer.path) and not os.path.isfile(offer.path):  # noqa: PTH110, PTH113
            raise PhotoError(f"{offer.path} is not a plain file; give a photo.")
        with open_bytes(offer.path) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        entry, picture = replace(offer.entry, digest=digest), None
        if entry.kind == "places" and entry.lat is None:
            fix = self._fixes.get(digest) or (picture := read_photo(offer.path)).fix
            if fix is None:
                raise PhotoError(f"{offer.path} has no position in its EXIF; give its lat and lon in a CSV.")
            entry = replace(entry, lat=fix.lat, lon=fix.lon, from_exif=True)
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
