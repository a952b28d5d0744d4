"""The position in a row of a table, for batches, indexes and labelled sets alike."""

from collections.abc import Mapping
from typing import Any

from geosdk._csv import heading_key, is_blank, to_number
from geosdk.errors import InputError
from geosdk.knowledge.coordinates import to_position
from geosdk.knowledge.geodesy import Position


def _with_exiftool(*names: str) -> tuple[str, ...]:
    """ExifTool's -G puts a tag's group before its name. Its composite tags have their sign."""
    return (*names, *(f"{group} {names[-1]}" for group in ("composite", "exif", "gps", "xmp")))


POSITION_HEADINGS = {
    "at": _with_exiftool("at", "position", "coordinates", "lat lon", "lat lng", "gps", "gps position"),
    "lat": _with_exiftool("lat", "latitude", "gps latitude"),
    "lon": _with_exiftool("lon", "lng", "long", "longitude", "gps longitude"),
    "lat_ref": _with_exiftool("lat ref", "latitude ref", "gps latitude ref"),
    "lon_ref": _with_exiftool("lon ref", "lng ref", "longitude ref", "gps longitude ref"),
}


def position_in_row(cells: Mapping[str, Any]) -> Position | None:
    """``cells`` has any of the keys of ``POSITION_HEADINGS``. Blank cells are no position, and nor is 0,0.

    That is what a receiver writes when it has no fix, and a spreadsheet when it has no value.
    """
    given = {key: cells[key] for key in POSITION_HEADINGS if not is_blank(cells.get(key))}
    if isinstance(at := given.get("at"), Mapping):
        names = {heading_key(name): value for name, value in at.items()}
        given = {
            key: names[name]
            for key in ("lat", "lon")
            for name in map(heading_key, POSITION_HEADINGS[key])
            if name in names
        } or {"at": str(at)}
    if "at" in given and not given.keys() >= {"lat", "lon"}:
        position = to_position(given["at"])
    elif "lat" in given or "lon" in given:
        position = position_in_cells(str(given.get("lat", "")), str(given.get("lon", "")))
    else:
        return None
    lat = _in_hemisphere(position.lat, given.get("lat_ref"), "north", "south")
    lon = _in_hemisphere(position.lon, given.get("lon_ref"), "east", "west")
    return None if (lat, lon) == (0, 0) else Position(lat, lon)


def position_in_cells(lat: str, lon: str) -> Position:
    """Read two cells of a table: numbers, or angles with minutes or a hemisphere's letter."""
    if not (lat and lon):
        missing = "longitude" if lat else "latitude"
        raise InputError(f"{lat or lon!r} is half a position, with no {missing}; give both lat and lon, or neither.")
    try:
        numbers = to_number(lat, "lat"), to_number(lon, "lon")
    except InputError:
        return to_position(f"{lat}; {lon}")
    return to_position(numbers)


def _in_hemisphere(degrees: float, reference: Any, positive: str, negative: str) -> float:
    """ExifTool can write angles without a sign, and their hemispheres in columns of their own."""
    word = str(reference or positive).strip().lower()
    if negative.startswith(word):
        return -abs(degrees)
    if positive.startswith(word) or degrees == 0:
        return degrees
    raise InputError(f"{reference!r} is not a hemisphere; write {positive} or {negative}, or their first letters.")
