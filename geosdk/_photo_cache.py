"""The photos of ``locate_many`` and ``ask_many``: held until a worker is free, and looked at once."""

import hashlib
import io
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from PIL import ExifTags, Image

from geosdk.errors import InputError
from geosdk.locate.locator import Views
from geosdk.photos.decode import MAX_PIXELS, read_photo
from geosdk.photos.sources import open_bytes, rereadable, views_of
from geosdk.results import Location

Result = TypeVar("Result")

ASK_ARGUMENTS = ("question", "photo", "at", "when", "after", "allow_llm_answers")
# A location takes about 10 kB.
REMEMBERED_RESULTS = 1000


@dataclass(frozen=True)
class HeldPhoto:
    """A photo that can wait for a worker: its giver may close the file, or draw the next frame over the array.

    ``key`` is equal for the same photo.
    """

    views: Views
    key: Hashable


def held_row(row: object) -> tuple[Any, HeldPhoto | Location | None, Any, Any]:
    """A row's question, photo, position and moment."""
    if not isinstance(row, Mapping):
        raise InputError(f'A {type(row).__name__} is not a row; give a mapping such as {{"question": "Where?"}}.')
    if unknown := [key for key in row if key not in ASK_ARGUMENTS]:
        raise InputError(f"A row has no argument {unknown[0]!r}; use {', '.join(ASK_ARGUMENTS)}.")
    photo = row.get("photo")
    held = photo if photo is None or isinstance(photo, Location) else hold(photo)
    return row.get("question"), held, row.get("at"), row.get("when")


def hold(photo: Any) -> HeldPhoto:
    views, keys = zip(*map(_hold_view, views_of(photo)), strict=True)
    return HeldPhoto(list(views), keys)


def _hold_view(view: Any) -> tuple[Any, Hashable]:
    view = rereadable(view)
    if isinstance(view, str | os.PathLike):
        try:
            status = Path(view).stat()
        except (OSError, ValueError):  # reading it will say why
            return view, os.fspath(view)
        return view, (os.path.realpath(view), status.st_mtime_ns, status.st_size)
    if isinstance(view, bytes | bytearray | memoryview | io.BytesIO):
        with open_bytes(view) as stream:
            content = stream.read()
        return view if isinstance(view, io.BytesIO) else content, hashlib.sha256(content).digest()
    if isinstance(view, np.ndarray) and not view.dtype.hasobject and view.size <= 4 * MAX_PIXELS:
        return view.copy(), (hashlib.sha256(view.tobytes()).digest(), view.shape, view.dtype.str)
    if isinstance(view, Image.Image):
        picture, image = read_photo(view), view.copy()
        for directory in (ExifTags.IFD.GPSInfo, ExifTags.IFD.Exif):  # a TIFF's tags do not go with its copy
            with suppress(Exception):  # damaged metadata fails in any way
                image.getexif().get_ifd(directory).update(view.getexif().get_ifd(directory))
        digest = hashlib.sha256(picture.image.tobytes()).digest()
        return image, (digest, picture.image.size, picture.fix, picture.taken_at)
    return view, object()


class ResultCache:
    """The latest results by key. Threads that want the same one wait for the first to work it out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()

    def recall(self, key: Hashable, work: Callable[[], Result]) -> Result:
        with self._lock:
            working, found = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > REMEMBERED_RESULTS:
                self._slots.popitem(last=False)
        with working:
            if not found:
                found.append(work())
        return cast(Result, found[0])
