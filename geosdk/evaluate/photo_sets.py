"""Reading a set of labelled photos from a ``labels.csv``, as people save it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from geosdk._csv import Row, read_table, to_path
from geosdk.errors import InputError
from geosdk.knowledge.coordinates import position_in_cells
from geosdk.knowledge.geodesy import Position
from geosdk.results import Place

LABELS_FILE = "labels.csv"
HEADINGS = {
    "file": ("file", "filename", "photo", "image", "path", "img_id"),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "lng", "long", "longitude"),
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
    if not fault and (row["lat"] or row["lon"]):
        try:
            position = position_in_cells(row["lat"], row["lon"])
        except InputError as error:
            fault = str(error)
    country = row["country"].upper() if len(row["country"]) == 2 else None
    path = to_path(row["file"], folder)
    levels = {level: row[level] or None for level in ("state", "city", "street")}
    names = Place(country=None if country else row["country"] or None, **levels)
    group = row["group"] or row["file"]
    return LabelledPhoto(
        row["file"], path, position, country, row["name"], group, fault, row["spot"], names, row["reference"]
    )
