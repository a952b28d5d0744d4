"""The indexes of a bundle: adding to, listing and removing them."""

import difflib
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pydantic import ValidationError
from tqdm import tqdm

from geosdk.errors import BundleError, InputError, PhotoError
from geosdk.knowledge.names import name_key
from geosdk.photos.sources import printable
from geosdk.setup.indexing.embedding import Embedder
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
    held = [pair for shelf in shelves.values() for pair in zip(shelf.entries(), shelf.store.vectors, strict=True)]
    with closing(Embedder(change.part("encoder"), compute, held, _draft(change, name))) as embedder:
        new, skipped = _finished(listing, embedder)
    old = {_key(entry): entry for entry, _ in held}
    # A file that was edited replaces its earlier self. One that was skipped stays as it was.
    read = {entry.file for entry in new.values()}
    named = {offer.entry.file for offer in listing.offers} | {it.input for it in listing.skipped}
    stale = {key: it for key, it in old.items() if it.source == listing.source and key not in new}
    edited = {key for key, it in stale.items() if it.file in read}
    pruned = {key for key, it in stale.items() if prune and it.file not in named}
    entries = {key: it for key, it in old.items() if key not in edited and key not in pruned} | new
    if entries != old:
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


def _finished(listing: Listing, embedder: Embedder) -> tuple[dict[Key, Entry], tuple[Skipped, ...]]:
    entries: dict[Key, Entry] = {}
    skipped = list(listing.skipped)
    for offer in tqdm(listing.offers, "Indexing", unit=" photos", mininterval=1, disable=not listing.offers):
        try:
            entry = embedder.finish(offer)
            if (first := entries.setdefault(_key(entry), entry)) is not entry:
                raise PhotoError(f"{offer.path} is the same photo as {first.file}, which came first; list it once.")
        except PhotoError as error:
            skipped.append(Skipped(input=offer.entry.file, line=offer.line, reason=str(error)))
    return entries, tuple(sorted(dict.fromkeys(skipped), key=lambda it: it.line or 0))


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
