"""Remembering that a large file matched its hash, so that it is read through once after each copy or change.

The notes lie in the user's cache: a bundle may be read-only, and a note that was copied with it would prove nothing.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from geosdk_runtime.user_cache import user_cache

# A second change within one tick of the file system's clock leaves no trace. FAT's tick is 2 s.
FINE_TICK_NS, COARSE_TICK_NS = 20_000_000, 2_000_000_000
# For a device whose cache cannot be written.
_notes_of_process: dict[Path, str] = {}


def was_checked(path: Path, sha256: str) -> bool:
    """Whether the file had this hash, and has not been written or replaced since."""
    try:
        state = _state(path.stat(), sha256)
        return _notes_of_process.get(path) == state or _note_of(path).read_bytes() == state.encode()
    except OSError:
        return False


@contextmanager
def checking(path: Path, sha256: str) -> Iterator[None]:
    """Note that the file has this hash, unless the block raises."""
    started_ns, status = time.time_ns(), None
    with suppress(OSError):
        status = path.stat()
    yield
    if status is None:
        return
    tick_ns = FINE_TICK_NS if status.st_ctime_ns % 10_000_000 else COARSE_TICK_NS
    # A device with no clock of its own may start in the past, long before its files were written.
    if abs(started_ns - status.st_ctime_ns) > tick_ns:
        _notes_of_process[path] = state = _state(status, sha256)
        with suppress(OSError):
            (note := _note_of(path)).parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(state.encode())


def _state(status: os.stat_result, sha256: str) -> str:
    """A copy may keep the time of modification, but no tool keeps the time of change."""
    return f"{sha256} {status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"


def _note_of(path: Path) -> Path:
    return user_cache("checked") / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
