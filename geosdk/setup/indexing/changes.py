"""The indexes of a bundle: adding to, listing and removing them."""

import difflib
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from pydantic import ValidationError
from tqdm import tqdm

from geosdk.errors import BundleError, InputError, PhotoError
from geosdk.knowledge.names import name_key
from geosdk.photos.sources import printable, renamed
from geosdk.setup.indexing.embedding import Embedder
from geosdk.setup.indexing.identity import is_same_photo, label_of, without_paths
from geosdk.setup.indexing.listing import Listing
from geosdk.setup.indexing.report import PhotoIndex, Skipped
from geosdk.setup.recipe import OWN
from geosdk.storage.change import Change
from geosdk.storage.indexes import (
    INDEX_FORMAT,
    KINDS,
    Entry,
    Kind,
    Shelf,
    encoder_of,
    index_names,
    open_shelves,
    write_shelf,
)
from geosdk.storage.manifest import INDEX_PREFIX, MANIFEST, Manifest
from geosdk_runtime.onnx.session import Compute
from geosdk_runtime.vectors import Vectors

LONGEST_NAME = 60
LICENCE = "those of the photos and their texts"
Key = tuple[str, str | None]


def checked_name(name: str | None, stem: str) -> str:
    """The name that was chosen, else one made from ``stem``."""
    if name is None:
        return "-".join(re.findall("[a-z0-9]+", name_key(stem)))[:LONGEST_NAME] or "photos"
    if not re.fullmatch("[a-z0-9][a-z0-9-]*", name) or len(name) > LONGEST_NAME:
        raise InputError(f"{name!r} cannot name an index; use up to {LONGEST_NAME} small letters, digits and hyphens.")
    return name


def listed(manifest: Manifest) -> list[PhotoIndex]:
    return [_described(manifest, name) for name in index_names(manifest)]


def add(change: Change, name: str, listing: Listing, compute: Compute, *, prune: bool = False) -> PhotoIndex:
    """Bring the listing into the index, and commit. ``prune`` drops what its source once listed and no longer does."""
    encoder, shelves = encoder_of(change.root, change.manifest), _held_shelves(change, name)
    held = _with_vectors(shelves)
    with closing(Embedder(change.part("encoder"), compute, held, _draft(change, name))) as embedder:
        new, skipped = _finished(listing, embedder)
    old = {_key(entry): without_paths(entry) for entry, _ in held}
    read: dict[str, list[Entry]] = {}
    for entry in new.values():
        read.setdefault(entry.file, []).append(entry)
    listed_files = [offer.entry.file for offer in listing.offers] + [row.input for row in listing.skipped]
    unread, source = set(map(label_of, listed_files)) - read.keys(), label_of(listing.source)
    stale = {key: entry for key, entry in old.items() if entry.source == source and key not in new}
    # A file that was edited replaces its earlier self. Another photo under its name does not.
    edited = {
        key
        for key, entry in stale.items()
        if any(is_same_photo(entry, later, embedder.vectors) for later in read.get(entry.file, ()))
    }
    # One that was skipped stays as it was.
    pruned = {key for key, entry in stale.items() if prune and key not in edited and entry.file not in unread}
    entries = {key: entry for key, entry in old.items() if key not in edited and key not in pruned} | new
    if entries != {_key(entry): entry for entry, _ in held}:
        _write(change, name, list(entries.values()), embedder.vectors, shelves)
        change.commit()
    _draft(change, name).unlink(missing_ok=True)
    known_files = {(old[key].file, old[key].kind) for key in edited}
    fresh = [it for key, it in new.items() if old.get(key) != it]
    added = sum(_key(it) not in old and (it.file, it.kind) not in known_files for it in fresh)
    status = "empty" if not entries else "unchanged" if entries == old else "updated" if old else "added"
    index = _described(change.manifest, name) if entries else PhotoIndex(name=name, encoder=encoder)
    counts = {"added": added, "changed": len(fresh) - added, "pruned": len(pruned), "embedded": embedder.embedded}
    return index.model_copy(update={"status": status, "skipped": skipped, **counts})


def drop_full_paths(change: Change) -> None:
    """Write again each index that holds full paths, as those of release 0.1.0 do. One that does not open is left."""
    for name in index_names(change.manifest):
        with suppress(BundleError):
            shelves = open_shelves(change.root, change.manifest, name)
            held = _with_vectors(shelves)
            if any(entry != without_paths(entry) for entry, _ in held):
                change.part(INDEX_PREFIX + name).check()
                vectors = {entry.digest: vector for entry, vector in held}
                _write(change, name, [without_paths(entry) for entry, _ in held], vectors, shelves)


def remove(change: Change, name: str) -> PhotoIndex:
    if name not in (names := index_names(change.manifest)):
        hint = "".join(f"did you mean {it!r}? " for it in difflib.get_close_matches(name, names, 1))
        raise InputError(f"The bundle {change.root} has no index {name!r}; {hint}`geosdk index list` shows them.")
    index = _described(change.manifest, name)
    del change.manifest.parts[INDEX_PREFIX + name]
    _draft(change, name).unlink(missing_ok=True)
    return index.model_copy(update={"status": "removed"})


def _held_shelves(change: Change, name: str) -> dict[Kind, Shelf]:
    if INDEX_PREFIX + name not in change.manifest.parts:
        return {}
    # Damage that was copied into the new part would be hashed as if it were sound.
    change.part(INDEX_PREFIX + name).check()
    return open_shelves(change.root, change.manifest, name)


def _with_vectors(shelves: dict[Kind, Shelf]) -> list[tuple[Entry, Vectors]]:
    return [pair for shelf in shelves.values() for pair in zip(shelf.entries(), shelf.store.vectors, strict=True)]


def _finished(listing: Listing, embedder: Embedder) -> tuple[dict[Key, Entry], tuple[Skipped, ...]]:
    entries: dict[Key, Entry] = {}
    skipped = list(listing.skipped)
    for offer in tqdm(listing.offers, "Indexing", unit=" photos", mininterval=1, disable=not listing.offers):
        try:
            entry = embedder.finish(offer)
            if (first := entries.setdefault(_key(entry), entry)) is not entry:
                raise PhotoError(
                    f"{offer.entry.file} is the same photo as {first.file}, which came first; list it once."
                )
        except PhotoError as error:
            reason = renamed(str(error), {offer.path: offer.entry.file})
            skipped.append(Skipped(input=offer.entry.file, line=offer.line, reason=reason))
    kept = {key: without_paths(entry) for key, entry in entries.items()}
    return kept, tuple(sorted(dict.fromkeys(skipped), key=lambda row: row.line or 0))


def _write(
    change: Change, name: str, entries: Sequence[Entry], vectors: dict[str, Vectors], shelves: dict[Kind, Shelf]
) -> None:
    if not entries:
        del change.manifest.parts[INDEX_PREFIX + name]
        return
    by_kind = {kind: [entry for entry in entries if entry.kind == kind] for kind in KINDS}
    source = ", ".join(dict.fromkeys(printable(Path(entry.source).name) for entry in entries))
    with change.write(INDEX_PREFIX + name, recipe=f"{OWN}index", source=source, licence=LICENCE) as folder:
        for kind, shelved in by_kind.items():
            if shelved:
                with tqdm(desc="Linking", total=len(shelved), unit=" photos", mininterval=1, delay=2) as bar:
                    rows = [vectors[entry.digest] for entry in shelved]
                    write_shelf(folder / kind, shelved, rows, shelves.get(kind), bar.update)
    change.manifest.parts[INDEX_PREFIX + name].about = {
        "format": INDEX_FORMAT,
        "encoder": encoder_of(change.root, change.manifest),
        **{kind: len(shelved) for kind, shelved in by_kind.items()},
    }


def _described(manifest: Manifest, name: str) -> PhotoIndex:
    record = manifest.parts[INDEX_PREFIX + name]
    size = sum(file.size for file in record.files.values())
    try:
        return PhotoIndex.model_validate({"encoder": "not stated"} | record.about | {"name": name, "size_bytes": size})
    except ValidationError as error:
        raise BundleError(f"{MANIFEST} describes the index {name!r} wrongly; copy the bundle again.") from error


def _key(entry: Entry) -> Key:
    """A photo has one place, and any number of snippets."""
    return entry.digest, entry.snippet


def _draft(change: Change, name: str) -> Path:
    return change.root / f".{INDEX_PREFIX}{name}.draft"
