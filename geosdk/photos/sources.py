"""The forms in which a photo may be given, and opening them as bytes."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import IO, Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from geosdk.errors import PhotoError

Photo: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image | NDArray[Any]

# Above a 150-megapixel TIFF of 16 bits a colour. A stream is held in memory whole.
MAX_BYTES = 1_000_000_000
# A walk round one place. More is a folder that was meant to be located photo by photo.
MAX_VIEWS = 100
PHOTO_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".mpo", ".png"}
    | {".ppm", ".tif", ".tiff", ".webp"}
)
# Longer text is no path. It may be a photo in base64, which must not end up in a log.
LONGEST_PATH = 4096
_CHUNK_BYTES = 1 << 20


def views_of(photo: Photo | Sequence[Photo]) -> list[Photo]:
    """One photo, or several views of one place, as a list."""
    is_several = isinstance(photo, Sequence) and not isinstance(photo, str | bytes | bytearray | memoryview)
    views = cast(Sequence[Photo], photo) if is_several else [cast(Photo, photo)]
    if not views:
        raise PhotoError("The list of photos is empty; give at least one.")
    if len(views) > MAX_VIEWS:
        raise PhotoError(
            f"{len(views):,} views of one place are over the limit of {MAX_VIEWS}; give fewer, "
            "or locate each with `locate_many` or `geosdk batch`."
        )
    return list(views)


def rereadable(photo: Photo) -> Photo:
    """The photo in a form that can be read twice, which a stream or the path of a pipe cannot."""
    if not (hasattr(photo, "read") or _is_special_file(photo)):
        return photo
    with open_bytes(photo) as stream:
        copy = io.BytesIO(stream.read(size_of(stream)))
    copy.name = name_of(photo)
    return copy


def name_of(photo: object) -> str:
    """What an error message calls the photo."""
    if isinstance(photo, str | os.PathLike):
        name = printable(os.fsdecode(photo)) or "The path ''"
        return name if len(name) <= LONGEST_PATH else f"The text {name[:24]}… of {len(name):,} characters"
    if isinstance(given := getattr(photo, "filename", None) or getattr(photo, "name", None), str):
        return printable(given)
    return "The array" if isinstance(photo, np.ndarray) else "The photo"


def renamed(message: str, names: Mapping[Any, str]) -> str:
    """The message with each photo's path replaced by its name in ``names``, so that it shows no more of the disk."""
    shown = {name_of(path): name_of(name) for path, name in names.items()}
    for path in sorted(shown, key=len, reverse=True):
        message = message.replace(path, shown[path])
    return message


def is_full_path(text: str) -> bool:
    """On any system."""
    return text.startswith(("/", "\\")) or PureWindowsPath(text).is_absolute()


def printable(text: str) -> str:
    """A file's name need not be valid Unicode, and JSON must be."""
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def open_bytes(photo: object) -> Iterator[IO[bytes]]:
    """Yield the photo's bytes as a seekable stream. A caller's file is left open, and where it was."""
    if isinstance(photo, str | os.PathLike):
        with _open_path(photo) as file:
            stream = file if file.seekable() else _read_all(file)
            _check_size(size_of(stream), photo)
            yield stream
    elif isinstance(photo, bytes | bytearray | memoryview):
        _check_size(memoryview(photo).nbytes, photo)
        yield io.BytesIO(bytes(photo))
    elif hasattr(photo, "read"):
        yield _read_all(photo)
    else:
        raise PhotoError(
            f"A value of type {type(photo).__name__} is not a photo; "
            "give a path, bytes, a binary file, a PIL image or an RGB array."
        )


def size_of(stream: IO[bytes]) -> int:
    """The stream is left at its start."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return size


def memory_error(name: str) -> PhotoError:
    return PhotoError(f"{name} needs more memory than is free; close other programs, or save a smaller copy as JPEG.")


def _is_special_file(photo: object) -> bool:
    # os.path, as pathlib raises on a name that is too long.
    return isinstance(photo, str | os.PathLike) and os.path.exists(photo) and not os.path.isfile(photo)  # noqa: PTH110, PTH113


def _open_path(path: str | os.PathLike[str]) -> IO[bytes]:
    name = name_of(path)
    if name.startswith(("http://", "https://")):
        raise PhotoError(f"{name} is a web address, and geosdk works offline; download it and give the file.")
    if len(os.fspath(path)) > LONGEST_PATH:
        raise PhotoError(f"{name} is no path; if it is a photo in base64, decode it and give the bytes.")
    try:
        if Path(path).expanduser().is_dir():
            raise PhotoError(f"{name} is a folder, not a photo; give one of the files in it, or run `geosdk batch`.")
        return Path(path).expanduser().open("rb")
    except PhotoError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise PhotoError(f"{name} does not exist; check the path.") from None
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PhotoError(f"{name} cannot be read ({cause}); check the path and its permissions.") from error


def _read_all(file: Any) -> IO[bytes]:
    """Read from the start, as Pillow does: a buffer that was just written to stands at its end."""
    advice = "give an open file in binary mode ('rb')."
    if isinstance(file, io.TextIOBase):
        raise PhotoError(f"{name_of(file)} is open as text; {advice}")
    content, position = io.BytesIO(), None
    # Tried, not asked: a tar or gzip stream over a pipe says that it can seek, or raises when asked.
    with suppress(AttributeError, OSError, ValueError):
        if position := file.tell():
            file.seek(0)
    try:
        if isinstance(file, io.BufferedReader) and isinstance(file.raw, io.FileIO):
            _check_size(os.fstat(file.fileno()).st_size, file)
        for chunk in _chunks(file):
            content.write(chunk)
            _check_size(content.tell(), file)
    except PhotoError:
        raise
    except MemoryError as error:
        raise memory_error(name_of(file)) from error
    except Exception as error:  # each kind of stream has errors of its own
        raise PhotoError(f"{name_of(file)} cannot be read ({error}); {advice}") from error
    finally:
        with suppress(Exception):
            file.seek(position)
    content.seek(0)
    return content


def _chunks(file: Any) -> Iterator[bytes]:
    try:
        chunk = file.read(_CHUNK_BYTES)
    except TypeError:  # a reader that takes no size
        yield file.read()
        return
    while len(chunk):
        yield chunk
        chunk = file.read(_CHUNK_BYTES)


def _check_size(size: int, photo: object) -> None:
    if size > MAX_BYTES:
        raise PhotoError(f"{name_of(photo)} is over the limit of {MAX_BYTES:,} bytes; save a smaller copy as JPEG.")
