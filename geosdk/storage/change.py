"""Changing a bundle atomically.

A part is written once, into a new folder, and counts only when the manifest that names it has been
renamed into place. A kill at any moment leaves the old bundle and a stray folder, which the next change removes.
"""

import os
import re
import secrets
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from geosdk.errors import BundleError
from geosdk.storage.manifest import (
    MANIFEST,
    SPARE_MANIFEST,
    DamagedBundleError,
    FileRecord,
    Manifest,
    MissingBundleError,
    PartRecord,
    faults_in,
    read_manifest,
    sha256_of,
)
from geosdk.storage.pins import remove_unless_pinned
from geosdk.storage.reader import Part

LOCK = ".geosdk.lock"
_PART_FOLDER = re.compile(r"[\w.-]+\.part-[0-9a-f]{8}")


class Change:
    """The parts that one writer adds or removes. Readers see none of it before ``commit``."""

    def __init__(self, root: Path, manifest: Manifest) -> None:
        self.root = root
        self.manifest = manifest
        self._committed = manifest.model_copy(deep=True)

    def holds(self, name: str, recipe: str) -> bool:
        """Whether the part is there, whole, and made from this recipe."""
        record = self.manifest.parts.get(name)
        return bool(record and record.recipe == recipe and not faults_in(self.root, record, check_hash=True))

    def part(self, name: str) -> Part:
        return Part(self.root, self.manifest.parts[name])

    def new_folder(self, name: str) -> Path:
        """An empty folder, which is removed when the change ends unless it has become a part."""
        folder = self.root / f"{name}.part-{secrets.token_hex(4)}"
        folder.mkdir()
        return folder

    @contextmanager
    def write(
        self, name: str, *, recipe: str, source: str, licence: str, known: Mapping[str, FileRecord] | None = None
    ) -> Iterator[Path]:
        """Yield an empty folder, whose files become the part ``name``.

        Files that are in ``known`` by the end came from another part, and keep their records without being read.
        """
        folder = self.new_folder(name)
        yield folder
        files = {}
        for path in sorted(folder.rglob("*")):
            _flush(path)
            if path.is_file():
                file = path.relative_to(folder).as_posix()
                files[file] = (known or {}).get(file) or FileRecord(size=path.stat().st_size, sha256=sha256_of(path))
        _flush(folder)
        self.manifest.parts[name] = PartRecord(
            folder=folder.name, recipe=recipe, source=source, licence=licence, files=files
        )

    def commit(self) -> None:
        content = self.manifest.sealed()
        paths = [self.root / name for name in (MANIFEST, SPARE_MANIFEST)]
        drafts = {it.with_name(f"{it.name}.new"): it for it in paths if not it.is_file() or it.read_bytes() != content}
        for draft in drafts:  # both first, so that a full disk changes neither
            draft.write_bytes(content)
            _flush(draft)
        for draft, path in drafts.items():
            draft.replace(path)
            self._committed = self.manifest.model_copy(deep=True)
        _flush(self.root)

    def sweep(self) -> None:
        """Remove the folders that the committed manifest does not name and no reader holds."""
        named = {record.folder for record in self._committed.parts.values()}
        for folder in self.root.iterdir():
            if folder.name not in named and _PART_FOLDER.fullmatch(folder.name):
                remove_unless_pinned(folder)


@contextmanager
def change(root: Path, *, repair: bool = False) -> Iterator[Change]:
    """Lock the bundle, and commit if the block ends well. With ``repair``, it needs no sound manifest."""
    try:
        if repair:
            _claim(root)
        else:
            read_manifest(root)
        with _locked(root):
            pending = Change(root, _manifest_to_repair(root) if repair else read_manifest(root))
            if not repair:
                pending.sweep()  # a killed import may have left the disk full
            try:
                yield pending
                pending.commit()
            finally:
                pending.sweep()
    except (OSError, sqlite3.OperationalError) as error:
        raise BundleError(
            f"The bundle {root} cannot be written ({getattr(error, 'strerror', None) or error}); "
            "free some space, or choose another folder with --bundle."
        ) from error


def _claim(root: Path) -> None:
    """Make the folder, but never move into one that holds someone's other files."""
    root.mkdir(parents=True, exist_ok=True)
    names = [path.name for path in root.iterdir()]
    ours = any(name == LOCK or _PART_FOLDER.fullmatch(name) for name in names)
    if not ours and any(not name.startswith(".") and name != "lost+found" for name in names):
        raise BundleError(f"{root} holds other files and no bundle; choose a new or empty folder.")


@contextmanager
def _locked(root: Path) -> Iterator[None]:
    lock = FileLock(root / LOCK)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        print(f"Waiting for another process that is changing {root}", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _manifest_to_repair(root: Path) -> Manifest:
    for name in (MANIFEST, SPARE_MANIFEST):
        with suppress(DamagedBundleError, MissingBundleError):
            return read_manifest(root, name)
    if (root / MANIFEST).exists():
        print(f"{root} has no sound manifest, and is made anew; add your snapshots and indexes again", file=sys.stderr)
    return Manifest()


def _flush(path: Path) -> None:
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
