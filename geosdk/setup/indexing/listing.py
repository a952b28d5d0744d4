"""What a folder or a CSV offers to an index, before any photo is opened."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from geosdk._csv import Row, read_table, to_path
from geosdk.errors import InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.names import name_key
from geosdk.knowledge.position_columns import POSITION_HEADINGS, position_in_row
from geosdk.knowledge.terms import expand
from geosdk.photos.sources import PHOTO_SUFFIXES
from geosdk.setup.indexing.report import Skipped
from geosdk.storage.indexes import Entry

HEADINGS = {
    "file": ("file", "photo", "image", "path", "source file", "file name", "file path", "image path", "photo path"),
    **POSITION_HEADINGS,
    "name": ("name", "title", "place"),
    "description": ("description", "caption"),
    "keywords": ("keywords", "keyword", "tags"),
    "entity": ("entity", "iri"),
    "snippet": ("snippet",),
    "countries": ("countries", "country", "country code"),
}
_LIST_MARKS = re.compile(r"[|;,\n]")
_IRI = re.compile(r'[a-z][a-z0-9+.-]*:[^\s<>"{}|\\^`]+')


@dataclass(frozen=True)
class Offer:
    """An entry that still lacks its digest, and its position if that is to come from the photo."""

    path: Path
    entry: Entry
    line: int | None = None


@dataclass
class Listing:
    source: str
    offers: list[Offer] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def existing(source: str | os.PathLike[str]) -> Path:
    path = os.path.expanduser(source)  # noqa: PTH111  (pathlib raises on an unknown ~user)
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"{path!r} does not exist; give a folder of photos, or a CSV that lists them.")
    return Path(os.path.abspath(path))  # noqa: PTH100  (a linked CSV lists the photos beside the link)


def list_source(path: Path, knowledge: KnowledgeBase) -> Listing:
    listing = _list_folder(path) if path.is_dir() else _list_table(path, knowledge)
    if not listing.offers and not listing.skipped:
        raise InputError(f"{path} has no photos; give a folder of JPEG, PNG, WebP or HEIC files, or a CSV of them.")
    return listing


def _list_folder(folder: Path) -> Listing:
    """The photos at any depth. Hidden files, such as a Mac's ``._`` companions, and NAS thumbnails are passed over."""
    listing = Listing(str(folder))

    def skip(error: OSError) -> None:
        inside = os.path.relpath(error.filename, folder)
        reason = f"The folder {inside} cannot be read ({error.strerror}); check its permissions."
        listing.skipped.append(Skipped(input=inside, reason=reason))

    for parent, folders, files in os.walk(folder, onerror=skip):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "@eaDir")))
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
            if path.suffix.lower() in PHOTO_SUFFIXES:
                listing.offers.append(Offer(path, Entry(listing.source, path.relative_to(folder).as_posix())))
    return listing


def _list_table(path: Path, knowledge: KnowledgeBase) -> Listing:
    if path.suffix.lower() in PHOTO_SUFFIXES:
        raise InputError(f"{path} is one photo; give its folder, or a CSV that lists it.")
    listing = Listing(str(path))
    for row in read_table(path, HEADINGS, ("file",)):
        try:
            entries = list(_entries(row, listing.source, knowledge))
        except InputError as error:
            listing.skipped.append(Skipped(input=row["file"], line=row.line, reason=str(error)))
        else:
            listing.offers += [Offer(to_path(row["file"], path.parent), entry, row.line) for entry in entries]
    return listing


def _entries(row: Row, source: str, knowledge: KnowledgeBase) -> Iterator[Entry]:
    """A row with a snippet is a reference photo too only if it states a position."""
    if row.fault or not row["file"]:
        raise InputError(row.fault or "The row names no photo; fill in its file.")
    position = position_in_row(row.cells)
    if row["snippet"]:
        yield Entry(source, row["file"], snippet=row["snippet"], countries=_countries(row["countries"], knowledge))
    if position or not row["snippet"]:
        if row["entity"] and not _IRI.fullmatch(row["entity"]):
            raise InputError(f"{row['entity']!r} is not an IRI; write it as dbr:Eiffel_Tower, or leave it empty.")
        lat, lon = position or (None, None)
        yield Entry(
            source, row["file"], lat=lat, lon=lon, name=row["name"] or None, description=row["description"] or None,
            keywords=_items(row["keywords"]), entity=expand(row["entity"]) or None,
        )  # fmt: skip


def _countries(cell: str, knowledge: KnowledgeBase) -> tuple[str, ...]:
    codes = knowledge.country_codes
    found: list[str] = []
    for item in _items(cell):
        named = [codes[it.thing.iri] for it in knowledge.gazetteer.named([name_key(item)]) if it.thing.iri in codes]
        if set(item.upper().split()) <= set(codes.values()):
            found += item.upper().split()
        elif len(set(named)) == 1:
            found.append(named[0])
        else:
            raise InputError(f"{item!r} is not one known country; give ISO codes, such as PT ES.")
    if not found:
        raise InputError("The snippet speaks for no country; add a countries column with ISO codes, such as PT ES.")
    return tuple(dict.fromkeys(found))


def _items(cell: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, _LIST_MARKS.split(cell)))))
