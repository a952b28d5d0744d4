"""Which sidecars are a photo's, and changing one so that no crash or rival can cost what it held."""

import hashlib
import os
import shutil
import stat
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from geosdk.photos.formats import RAW_SUFFIXES
from geosdk.photos.sidecars import MAX_SIDECAR_BYTES, is_another_moment
from geosdk.photos.sources import PHOTO_SUFFIXES
from geosdk.photos.xmp import read_xmp
from geosdk.tag.packet import EMPTY, BrokenPacketError, Packet

# Hidden from the libraries, and named after the sidecar, so that the next run takes over what a killed one left.
DRAFTS = ".geosdk-*.draft"
# With those that are known by their content elsewhere.
_RAW_SUFFIXES = RAW_SUFFIXES | {".cr3", ".crw", ".mrw", ".orf", ".raf", ".rw2", ".x3f"}


class SidecarError(Exception):
    """It names a sidecar, and says why it was left as it is."""


@dataclass(frozen=True)
class Sidecar:
    """``packet`` is as it was read, and is ``EMPTY`` if the file does not exist yet."""

    path: Path
    packet: Packet
    exists: bool

    @classmethod
    def read(cls, path: Path) -> Self:
        if not os.path.lexists(path):
            return cls(path, Packet(EMPTY), exists=False)
        try:
            if not path.is_file():
                raise BrokenPacketError("it is not a file")
            if path.stat().st_size > MAX_SIDECAR_BYTES:
                raise BrokenPacketError(f"it is over the limit of {MAX_SIDECAR_BYTES:,} bytes")
            return cls(path, Packet(path.read_bytes()), exists=True)
        except (OSError, BrokenPacketError) as error:
            cause = getattr(error, "strerror", None) or error
            raise SidecarError(f"{path.name} cannot be read ({cause}); mend it or move it away.") from None

    def check_writable(self) -> None:
        if self.path.is_symlink():
            raise SidecarError(f"{self.path.name} is a link; put a copy in its place to have it changed.")
        if self.exists and not (self.path.stat().st_mode & stat.S_IWUSR and os.access(self.path, os.W_OK)):
            raise SidecarError(f"{self.path.name} is read-only; check its permissions.")
        if not os.access(self.path.parent, os.W_OK):
            raise SidecarError(f"{self.path.name} cannot be written; check its folder's permissions.")

    def replace(self, packet: Packet) -> None:
        """The file is the old one or the new one at every moment. One that geosdk made goes once it is empty."""
        draft = self.path.with_name(DRAFTS.replace("*", hashlib.sha256(os.fsencode(self.path.name)).hexdigest()[:16]))
        try:
            draft.unlink(missing_ok=True)
            if packet.content != EMPTY:
                self._write(draft, packet.content)
            if (self.path.read_bytes() if os.path.lexists(self.path) else None) != self._content:
                raise SidecarError(f"{self.path.name} was changed by another program just now; run this again.")
            if packet.content == EMPTY:
                self.path.unlink()
            else:
                draft.replace(self.path)
        except OSError as error:
            raise SidecarError(f"{self.path.name} cannot be written ({error.strerror or error}).") from None
        finally:
            with suppress(OSError):
                draft.unlink()

    @property
    def _content(self) -> bytes | None:
        return self.packet.content if self.exists else None

    def _write(self, draft: Path, content: bytes) -> None:
        """It takes the old file's permissions, owner and extended attributes, or its folder's owner."""
        with draft.open("xb") as file:
            like = (self.path if self.exists else self.path.parent).stat()
            with suppress(OSError, AttributeError):  # only root may, and Windows has no owners of this kind
                os.chown(draft, like.st_uid, like.st_gid)
            if self.exists:
                with suppress(OSError):  # some shares and memory cards keep none
                    shutil.copystat(self.path, draft)
            # Writing comes last, as the libraries notice a change by its time.
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


class Siblings:
    """The files of one folder, by name in any case."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(folder.iterdir()):
            self._by_name[_folded(path.name)].append(path.name)
            if path.suffix.lower() in PHOTO_SUFFIXES | _RAW_SUFFIXES:
                self._by_stem[_folded(path.stem)].append(path)

    def sidecars(self, photo: Path, taken_at: datetime | None, *, short_names: bool) -> list[Sidecar]:
        """Those that it has, or else a new one. A raw file of its name is the same shot, and gets one for Lightroom.

        ``photo.jpg.xmp`` is never made beside a ``photo.xmp``, which Immich would then no longer read.
        """
        namesakes = [path for path in self._by_stem[_folded(photo.stem)] if path.name != photo.name]
        raws = [path for path in namesakes if path.suffix.lower() in _RAW_SUFFIXES and path.stem == photo.stem]
        is_shared = len(namesakes) > len(raws)
        own, short = self._sidecar(photo.name), self._sidecar(photo.stem)
        is_anothers = short.exists and is_another_moment(taken_at, read_xmp(short.packet.content).taken_at)
        if is_shared and short.exists and not own.exists and not is_anothers:
            raise SidecarError(f"{short.path.name} may be another photo's, of the same name; rename one of them.")
        if is_shared or is_anothers:
            return [own]
        found = [own] if own.exists or not (short.exists or short_names) else []
        found += [short] if short.exists or raws or (short_names and not own.exists) else []
        return found + [sidecar for raw in raws if (sidecar := self._sidecar(raw.name)).exists]

    def _sidecar(self, base: str) -> Sidecar:
        names = self._by_name.get(_folded(f"{base}.xmp"), [])
        exact = [name for name in names if name[: -len(".xmp")] == base]
        # Where case counts, IMG.JPG.xmp may be another photo's than img.jpg.
        is_only = len(self._by_name.get(_folded(base), [])) <= 1
        return Sidecar.read(self._folder / (exact[-1] if exact else names[0] if names and is_only else f"{base}.xmp"))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
