"""Reading a set of labelled photos from a ``labels.csv``, as people save it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from geosdk._csv import Row, is_blank, read_table, to_path
from geosdk.errors import InputError
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.position_columns import POSITION_HEADINGS, position_in_row
from geosdk.results import Place

LABELS_FILE = "labels.csv"
HEADINGS = {
    "file": ("file", "filename", "photo", "image", "path", "img_id"),
    **{key: names for key, names in POSITION_HEADINGS.items() if key != "at"},
    "country": ("country", "country_code"),
    "name": ("name",),
    "group": ("group",),
    "spot": ("spot",),
    "state": ("state",),
    "city": ("city",),
    "street": ("street",),
    "reference": ("reference", "explanation"),
}


@dataclass(frozen=True)
class LabelledPhoto:
    """``file`` is as the table gives it. ``fault`` says why the row cannot be used.

    Photos that share a ``spot`` are views of one place. ``names`` are the levels that the table words itself, and
    ``reference`` is an explanation to compare with.
    """

    file: str
    path: Path
    position: Position | None
    country: str | None
    name: str
    group: str
    fault: str | None = None
    spot: str = ""
    names: Place = field(default_factory=Place)
    reference: str = ""

    @property
    def has_label(self) -> bool:
        return bool(self.position or self.country or self.names != Place() or self.reference)


def read_photo_set(data: str | os.PathLike[str]) -> list[LabelledPhoto]:
    """Read a CSV file, or the ``labels.csv`` of a folder. Photos are found relative to it."""
    path = Path(data) / LABELS_FILE if Path(data).is_dir() else Path(data)
    photos = [
        _photo(row, path.parent) for row in read_table(path, HEADINGS, ["file", "lat", "lon"], ["file", "country"])
    ]
    if not photos:
        raise InputError(f"{path} lists no photos; add a row for each, with its file, lat and lon.")
    return photos


def _photo(row: Row, folder: Path) -> LabelledPhoto:
    position, fault = None, row.fault
    if not fault:
        try:
            position = position_in_row(row.cells)
        except InputError as error:
            fault = str(error)
    country = row["country"].upper() if len(row["country"]) == 2 and row["country"].isalpha() else None
    path = to_path(row["file"], folder)
    levels = {level: _name(row[level]) for level in ("state", "city", "street")}
    names = Place(country=None if country else _name(row["country"]), **levels)
    group = row["group"] or row["file"]
    return LabelledPhoto(
        row["file"], path, position, country, row["name"], group, fault, row["spot"], names, row["reference"]
    )


def _name(cell: str) -> str | None:
    return None if is_blank(cell) or cell.strip("?").lower() in ("", "unknown") else cell
