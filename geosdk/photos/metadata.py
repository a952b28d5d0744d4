"""Where and when a photo was taken, as its EXIF, its XMP or a sidecar states it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

# A receiver's status while it has no signal.
VOID_MEASUREMENT = "V"
# How `geosdk tag` marks a position. The mark repeats it, so that a pin which someone has moved since is a fix.
ESTIMATE_WORDS = "geosdk estimate"
_ESTIMATE = re.compile(rf"{ESTIMATE_WORDS} (-?\d+\.\d+) (-?\d+\.\d+)")
# About 5 m: programs round a position when they save it again.
SAME_DEGREES = 5e-5


@dataclass(frozen=True)
class Fix:
    """``error_km`` is the receiver's own estimate, where it gave one. ``exif`` is any fix inside the file.

    ``at`` is the satellites' time, if it was kept.
    """

    lat: float
    lon: float
    error_km: float | None = None
    source: Literal["exif", "sidecar"] = "exif"
    at: datetime | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Metadata:
    """``taken_at`` has a zone only if one was stated. Without one it is the time on the camera's clock.

    ``camera`` tells one clock from another: it is the make, the model and any serial number. ``marks`` name the
    positions that geosdk has estimated for the photo.
    """

    fix: Fix | None = None
    taken_at: datetime | None = None
    camera: str = field(default="", compare=False)
    marks: str = field(default="", compare=False)

    @property
    def is_complete(self) -> bool:
        return bool(self.fix and self.taken_at)

    def filled_from(self, other: "Metadata") -> "Metadata":
        """A library may have copied an estimate from one to the other without its mark."""
        marks = f"{self.marks} {other.marks}".strip()
        fix = next((fix for fix in (self.fix, other.fix) if fix and not is_estimated(fix, marks)), None)
        return Metadata(fix, self.taken_at or other.taken_at, self.camera or other.camera, marks)


def valid_fix(lat: float, lon: float, error_m: Any = None) -> Fix | None:
    """``None`` if it is nowhere on Earth, or is 0,0, which a receiver writes when it has no signal."""
    if not (abs(lat) <= 90 and abs(lon) <= 180) or (lat, lon) == (0, 0):
        return None
    try:
        return Fix(lat, lon, float(error_m) / 1000 if 0 < float(error_m) < math.inf else None)
    except (TypeError, ValueError):
        return Fix(lat, lon)


def estimate_mark(lat: float, lon: float) -> str:
    return f"{ESTIMATE_WORDS} {lat:.5f} {lon:.5f}"


def is_estimated(fix: Fix, marks: str) -> bool:
    marked = _ESTIMATE.findall(marks)
    return any(max(abs(fix.lat - float(lat)), abs(fix.lon - float(lon))) <= SAME_DEGREES for lat, lon in marked)


def unless_estimated(fix: Fix | None, marks: str) -> Fix | None:
    """``None`` if the ``marks`` beside it say that it is an estimate. A moved one loses the estimate's error."""
    if fix is None or ESTIMATE_WORDS not in marks:
        return fix
    return None if is_estimated(fix, marks) else Fix(fix.lat, fix.lon)


def to_degrees(parts: Sequence[float], is_negative: bool) -> float:
    """From degrees, minutes and seconds. A minus on any part is the sign of the whole angle, and is never doubled."""
    if not 1 <= len(parts) <= 3:
        return math.nan
    size = sum(abs(part) / 60.0**rank for rank, part in enumerate(parts))
    return -size if is_negative or min(parts) < 0 else size
