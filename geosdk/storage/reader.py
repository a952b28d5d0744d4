"""Reading a bundle. Nothing here writes to it, or touches the network."""

import os
import re
import weakref
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from geosdk.errors import BundleError, InputError
from geosdk.storage.checked import checking, was_checked
from geosdk.storage.manifest import PartRecord, damaged, fault_in, faults_in, lacking, read_manifest
from geosdk.storage.pins import pin
from geosdk_runtime.user_cache import user_cache

# Hashing the index and the borders would double the time to a first answer, so a file larger than this is hashed
# only once after each copy or change.
HASHED_UP_TO_BYTES = 16_000_000


def default_root() -> Path:
    return user_cache("bundle")


def resolve_root(path: str | os.PathLike[str] | None) -> Path:
    """The folder that was given, else ``GEOSDK_BUNDLE``, else the default one."""
    root = Path(path or os.environ.get("GEOSDK_BUNDLE") or default_root()).expanduser().absolute()
    if re.search("[\\ud800-\\udfff]", str(root)):  # the native libraries take only UTF-8
        raise BundleError(f"The path {str(root)!r} is not valid Unicode; rename the bundle's folder.")
    return root


@dataclass(frozen=True)
class Part:
    """One part of an open bundle."""

    root: Path
    record: PartRecord

    @property
    def folder(self) -> Path:
        return self.root / self.record.folder

    def file(self, name: str, *, always_hash: bool = False) -> Path:
        """Return a file's path once it is checked. Pass ``always_hash`` if its reader can crash on damage."""
        if name not in self.record.files:
            raise damaged(self.root, f"the manifest lists no {self.record.folder}/{name}")
        path, record = self.folder / name, self.record.files[name]
        if always_hash or record.size <= HASHED_UP_TO_BYTES:
            self._check_file(name)
        elif not was_checked(path, record.sha256):
            with checking(path, record.sha256):
                self._check_file(name)
        return path

    def check(self) -> None:
        """Raise if any of its files does not match its hash."""
        if faults := faults_in(self.root, self.record, check_hash=True):
            raise damaged(self.root, faults[0])

    def blaming(self) -> AbstractContextManager[None]:
        """Report a library's error in the block as the part's damage, if it has any."""
        return _blaming([self])

    def _check_file(self, name: str) -> None:
        if fault := fault_in(self.root, self.record, name, check_hash=True):
            raise damaged(self.root, fault)


class OpenBundle:
    """A bundle as it was when opened; a later change to the folder does not disturb it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        pins = ExitStack()
        self.close = weakref.finalize(self, pins.close)
        self.manifest = read_manifest(root)
        while True:
            for record in self.manifest.parts.values():
                pin(root / record.folder, pins)
            # A change may have landed between reading the manifest and pinning its parts.
            if (latest := read_manifest(root)) == self.manifest:
                break
            self.manifest = latest
        for record in self.manifest.parts.values():
            if faults := faults_in(root, record, check_hash=False):
                self.close()
                raise damaged(root, faults[0])

    def part(self, name: str) -> Part:
        if name not in self.manifest.parts:
            raise lacking(self.root, self.manifest, name)
        return Part(self.root, self.manifest.parts[name])

    def blaming(self) -> AbstractContextManager[None]:
        """As ``Part.blaming``, for work that reads any of the parts."""
        return _blaming(map(self.part, self.manifest.parts))


@contextmanager
def _blaming(parts: Iterable[Part]) -> Iterator[None]:
    try:
        yield
    except (BundleError, InputError):
        raise
    except Exception:  # damaged data fails in any way, and far from where it was read
        for part in parts:
            part.check()
        raise
