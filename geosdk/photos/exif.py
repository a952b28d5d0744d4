"""The GPS fix and the time that a camera wrote into a photo's EXIF."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from PIL import ExifTags, Image

from geosdk.photos.metadata import VOID_MEASUREMENT, Fix, Metadata, to_degrees, unless_estimated, valid_fix

GPS, TAG = ExifTags.GPS, ExifTags.Base
# The plain DateTime tag is left out: it is when the file was last edited.
_TIME_TAGS = (
    (TAG.DateTimeOriginal, TAG.SubsecTimeOriginal, TAG.OffsetTimeOriginal),
    (TAG.DateTimeDigitized, TAG.SubsecTimeDigitized, TAG.OffsetTimeDigitized),
)
_CAMERA_TAGS = (TAG.Make, TAG.Model, TAG.BodySerialNumber)
_TIME = re.compile(r"(\d{4})[:/-](\d\d)[:/-](\d\d)[ T](\d\d:\d\d(?::\d\d)?)")


def read_exif(image: Image.Image) -> Metadata:
    """What is missing, damaged or not to be trusted is ``None``."""
    fix, taken_at, camera = None, None, ""
    with suppress(Exception):  # damaged metadata fails in any way, and must not cost the pixels
        fix = _fix(image.getexif().get_ifd(ExifTags.IFD.GPSInfo))
    with suppress(Exception):
        tags = {**image.getexif(), **image.getexif().get_ifd(ExifTags.IFD.Exif)}
        taken_at, camera = _taken_at(tags), " ".join(_text(tags.get(tag)) for tag in _CAMERA_TAGS).strip()
    return Metadata(fix, taken_at, camera)


def _fix(tags: dict[int, Any]) -> Fix | None:
    if _letter(tags.get(GPS.GPSStatus)) == VOID_MEASUREMENT:
        return None
    lat, lon = _parts(tags[GPS.GPSLatitude]), _parts(tags[GPS.GPSLongitude])
    north_south, east_west = _letter(tags.get(GPS.GPSLatitudeRef)), _letter(tags.get(GPS.GPSLongitudeRef))
    # A minus shows that the writer signs its angles. Without one, an angle with no hemisphere could be in either.
    unstated = ("",) if min(lat + lon) < 0 else ()
    if north_south not in ("N", "S", *unstated) or east_west not in ("E", "W", *unstated):
        return None
    degrees = to_degrees(lat, north_south == "S"), to_degrees(lon, east_west == "W")
    fix = unless_estimated(
        valid_fix(*degrees, tags.get(GPS.GPSHPositioningError)), _text(tags.get(GPS.GPSProcessingMethod))
    )
    return fix and replace(fix, at=_satellite_time(tags))


def _satellite_time(tags: dict[int, Any]) -> datetime | None:
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        hours, minutes, seconds = _parts(tags[GPS.GPSTimeStamp])
        day = datetime.strptime(_text(tags[GPS.GPSDateStamp]), "%Y:%m:%d").replace(tzinfo=UTC)
        return day + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return None


def _parts(angle: Any) -> list[float]:
    """Some cameras write a part that is zero, or that they do not use, as 0/0. All parts so written are no angle."""
    parts = angle if isinstance(angle, tuple) else (angle,)
    if all(getattr(part, "denominator", 1) == 0 for part in parts):
        return [math.nan]
    return [_number(part) for part in parts]


def _number(part: Any) -> float:
    if not hasattr(part, "denominator"):
        return float(part)
    if part.denominator == 0:
        return math.nan if part.numerator else 0.0
    # A negative number in an unsigned field wraps round.
    is_wrapped = part.numerator >= 2**31 and float(part) > 360
    return float((part.numerator - 2**32 * is_wrapped) / part.denominator)


def _taken_at(tags: dict[int, Any]) -> datetime | None:
    for time_tag, fraction_tag, offset_tag in _TIME_TAGS:
        if match := _TIME.match(_text(tags.get(time_tag))):
            fraction, offset = _text(tags.get(fraction_tag)), _text(tags.get(offset_tag))
            fraction = f".{fraction}" if fraction.isdecimal() and match[4].count(":") == 2 else ""
            offset = offset if re.fullmatch(r"[+-][01]\d:[0-5]\d|Z", offset) else ""
            with suppress(ValueError):  # a clock that was never set gives 0000:00:00
                return datetime.fromisoformat(f"{match[1]}-{match[2]}-{match[3]}T{match[4]}{fraction}{offset}")
    return None


def _text(value: Any) -> str:
    return (value.decode("ascii", "replace") if isinstance(value, bytes) else str(value or "")).strip("\0 ")


def _letter(value: Any) -> str:
    return _text(value).upper()[:1]
