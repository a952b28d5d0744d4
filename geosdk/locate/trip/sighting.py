"""What is known of a photo by itself, and the journal that keeps it, so that a long trip need not fit in memory."""

import os
import time
from collections.abc import Sequence
from datetime import datetime
from typing import IO, overload

from pydantic import BaseModel, ConfigDict, ValidationError

from geosdk.results import Location

# Every sighting reaches the system at once; a power cut costs at most this much work.
SYNC_EVERY_S = 10


class Sighting(BaseModel):
    """``belief`` is packed by ``Cells``, and is empty unless the photo has a time, has no fix and shows a place.

    ``key`` changes with the photo's files, ``name`` is what an explanation calls it, and ``fixed_at`` is the
    satellites' time of its fix. ``remark`` ends its explanation.
    """

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    key: str = ""
    name: str
    location: Location
    camera: str = ""
    fixed_at: datetime | None = None
    belief: bytes = b""
    remark: str = ""


class Journal(Sequence[Sighting]):
    """This run's sightings, in a file of one a line that may hold an earlier run's. A torn line is dropped."""

    def __init__(self, file: IO[bytes], *, is_kept: bool = False) -> None:
        self._file, self.is_kept, self._synced_at = file, is_kept, time.monotonic()
        self._earlier: dict[str, int] = {}
        self._offsets: list[int] = []
        end = file.seek(0)
        for line in file:
            if not line.endswith(b"\n"):
                break
            try:
                self._earlier[Sighting.model_validate_json(line).key] = end
            except ValidationError:
                break
            end += len(line)
        file.truncate(end)

    def holds(self, key: str) -> bool:
        return bool(key) and key in self._earlier

    def recall(self, key: str) -> None:
        """Add an earlier run's sighting to this one's."""
        self._offsets.append(self._earlier[key])

    def add(self, sighting: Sighting) -> None:
        self._offsets.append(self._file.seek(0, os.SEEK_END))
        self._file.write(sighting.model_dump_json().encode() + b"\n")
        self._file.flush()
        if self.is_kept and time.monotonic() - self._synced_at > SYNC_EVERY_S:
            os.fsync(self._file.fileno())
            self._synced_at = time.monotonic()

    def __len__(self) -> int:
        return len(self._offsets)

    @overload
    def __getitem__(self, index: int) -> Sighting: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sighting]: ...
    def __getitem__(self, index: int | slice) -> Sighting | list[Sighting]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        self._file.seek(self._offsets[index])
        return Sighting.model_validate_json(self._file.readline())
