"""Positions as people type them."""

import math
import re
from collections.abc import Mapping, Sequence, Set

from geosdk._csv import to_number
from geosdk.errors import InputError
from geosdk.knowledge.geodesy import Position

_MARKS = str.maketrans({"−": "-", "–": "-", "′": "'", "’": "'", "″": '"', "”": '"', "º": "°", "˚": "°"})
# Programs print 0.00005 as 5e-05.
_NUMBER = r"\d(?:\.\d+)?E-\d\d+(?![\d.°])|\d+(?:\.\d*)?|\.\d+"
_ANGLE = rf"""([+-]?)({_NUMBER})\s*(?:°\s*(?:({_NUMBER})\s*'\s*(?:({_NUMBER})\s*(?:"|''))?)?)?"""
_GAP = r"\s*[,;/\s]\s*"
_LETTERS_AFTER = re.compile(rf"{_ANGLE}\s*([NSEW])(?:{_GAP})?{_ANGLE}\s*([NSEW])")
_LETTERS_BEFORE = re.compile(rf"([NSEW])\s*{_ANGLE}(?:{_GAP})?([NSEW])\s*{_ANGLE}")
_SIGNED = re.compile(rf"{_ANGLE}{_GAP}{_ANGLE}")
_DECIMAL_COMMAS = re.compile(r"[^,.]*\d,\d+[^,.\d]*(?:[;\s]|,\s)[^,.]*\d,\d+[^,.]*")
_LONGEST_TEXT = 100


def to_position(value: str | Sequence[float]) -> Position:
    """Read ``(lat, lon)``, or text such as ``-33.86,151.21``, ``33.86 S, 151.21 E`` or ``48°51'30"N 2°17'40"E``."""
    if isinstance(value, str):
        return _checked(*_parse(value))
    try:
        lat, lon = map(float, () if isinstance(value, bytes | Mapping | Set) else value)
    except (OverflowError, TypeError, ValueError):
        raise InputError(f"{repr(value)[:_LONGEST_TEXT]} is not a position; give (lat, lon) in degrees.") from None
    return _checked(lat, lon)


def position_in_cells(lat: str, lon: str) -> Position:
    """Read two cells of a table: numbers, or angles with minutes or a hemisphere's letter."""
    if not (lat and lon):
        raise InputError(f"{lat or lon!r} is half a position; give both lat and lon, or neither.")
    try:
        numbers = to_number(lat, "lat"), to_number(lon, "lon")
    except InputError:
        return to_position(f"{lat}; {lon}")
    return _checked(*numbers)


def _checked(lat: float, lon: float) -> Position:
    if not (math.isfinite(lat) and math.isfinite(lon)):
        raise InputError(f"{lat}, {lon} is not a position; give two finite numbers, latitude first.")
    if abs(lat) > 90:
        swap = f"did you swap them? Try {lon:g},{lat:g}" if abs(lon) <= 90 and abs(lat) <= 180 else "give LAT,LON."
        raise InputError(f"Latitude {lat:g} is not between -90 and 90; {swap}")
    if abs(lon) > 180:
        raise InputError(f"Longitude {lon:g} is not between -180 and 180; write west as a negative number.")
    return Position(lat, lon)


def _parse(text: str) -> tuple[float, float]:
    unreadable = InputError(
        f"{text[:_LONGEST_TEXT]!r} is not a position; write it as 48.858,2.294 or 48°51'30\"N 2°17'40\"E."
    )
    if len(text) > _LONGEST_TEXT:
        raise unreadable
    plain = text.translate(_MARKS).upper().strip().removeprefix("GEO:").strip("()[] ")
    plain = re.sub(r"\s*DEG\b", "°", plain)  # as ExifTool writes it
    if _DECIMAL_COMMAS.fullmatch(plain):
        plain = re.sub(r"(?<=\d),(?=\d)", ".", plain)
    if match := _LETTERS_AFTER.fullmatch(plain):
        found = [(match[5], match.group(1, 2, 3, 4)), (match[10], match.group(6, 7, 8, 9))]
    elif match := _LETTERS_BEFORE.fullmatch(plain):
        found = [(match[1], match.group(2, 3, 4, 5)), (match[6], match.group(7, 8, 9, 10))]
    elif match := _SIGNED.fullmatch(plain):
        found = [("N", match.group(1, 2, 3, 4)), ("E", match.group(5, 6, 7, 8))]
    else:
        raise unreadable
    angles = {}
    for letter, (sign, degrees, minutes, seconds) in found:
        if max(float(minutes or 0), float(seconds or 0)) >= 60:
            raise unreadable
        size = float(degrees) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
        angles[letter in "NS"] = -size if sign == "-" or letter in "SW" else size
    if len(angles) != 2:
        raise unreadable
    return angles[True], angles[False]
