"""The senses of a training run: every embedding and every reading is kept on disk, by the photo's content."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import cached_property
from pathlib import Path

import numpy as np

from geosdk.locate.scene.encoder import ImageEncoder
from geosdk.locate.signs.ocr import Lettering, Line, Ocr, letterings
from geosdk.locate.views import WHOLE, Shot, View
from geosdk.photos.decode import read_photo
from geosdk.results import Box
from geosdk_exporters.locator.embeddings import Vectors, open_cache
from geosdk_runtime.onnx.session import Compute


def view_of(content: bytes) -> View:
    """A photo's file as one view, whatever its shape."""
    return View(Shot(read_photo(content).image, None, content))


class RecordedSenses:
    """For views made by ``view_of``. ``vectors_file`` must be this encoder's own."""

    def __init__(self, encoder: ImageEncoder, compute: Compute, vectors_file: Path) -> None:
        self._encoder, self._compute = encoder, compute
        self._vectors, self._lines = open_cache(vectors_file), open_cache(vectors_file.with_name("lines.sqlite"))

    def close(self) -> None:
        self._vectors.close()
        self._lines.close()

    def embed(self, view: View, box: Box = WHOLE, hidden: Sequence[Box] = (), *, fast: bool = False) -> Vectors:
        def run() -> bytes:
            return self._encoder.embed(view.crop(box, hidden), fast=fast).tobytes()

        return np.frombuffer(_kept(self._vectors, view, repr((box, tuple(hidden), fast)), run), np.float32)

    def read(self, view: View) -> list[Lettering]:
        def run() -> bytes:
            return json.dumps([astuple(line) for line in self._reader.read(view.detail)]).encode()

        rows = json.loads(_kept(self._lines, view, "", run))
        return letterings(view, [Line(text, score, tuple(box), slant) for text, score, box, slant in rows])

    def patches(self, view: View, hidden: Sequence[Box] = ()) -> Vectors | None:
        return None

    def detect(self, view: View) -> list[Box]:
        """Nothing is fitted to a detector's boxes, so any detector can be put in its place."""
        return []

    @cached_property
    def _reader(self) -> Ocr:
        return Ocr(self._compute)


def _kept(database: sqlite3.Connection, view: View, part: str, run: Callable[[], bytes]) -> bytes:
    assert isinstance(view.shot.source, bytes)
    key = hashlib.sha256(view.shot.source + part.encode()).digest()
    if row := database.execute("SELECT value FROM vector WHERE key = ?", [key]).fetchone():
        return bytes(row[0])
    value = run()
    with database:
        database.execute("INSERT OR REPLACE INTO vector VALUES (?, ?)", [key, value])
    return value
