"""Where and when a photo was taken, as its EXIF, its XMP or a sidecar states it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

# A receiver's status while it has no signal.
VOID_MEASUREMENT = "V"


@dataclass(frozen=True)
class Fix:
    """``error_km`` is the receiver's own estimate, where it gave one. ``exif`` is any fix inside the file."""

    lat: float
    lon: float
    error_km: float | None = None
    source: Literal["exif", "sidecar"] = "exif"


@dataclass(frozen=True)
class Metadata:
    """``taken_at`` has a zone only if one was stated. Without one it is the time on the camera's clock."""

    fix: Fix | None = None
    taken_at: datetime | None = None

    @property
    def is_complete(self) -> bool:
        return bool(self.fix and self.taken_at)

    def filled_from(self, other: "Metadata") -> "Metadata":
        return Metadata(self.fix or other.fix, self.taken_at or other.taken_at)


def valid_fix(lat: float, lon: float, error_m: Any = None) -> Fix | None:
    """``None`` if it is nowhere on Earth, or is 0,0, which a receiver writes when it has no signal."""
    if not (abs(lat) <= 90 and abs(lon) <= 180) or (lat, lon) == (0, 0):
        return None
    try:
        return Fix(lat, lon, float(error_m) / 1000 if 0 < float(error_m) < math.inf else None)
    except (TypeError, ValueError):
        return Fix(lat, lon)


def to_degrees(parts: Sequence[float], is_negative: bool) -> float:
    """From degrees, minutes and seconds. A minus on any part is the sign of the whole angle, and is never doubled."""
    if not 1 <= len(parts) <= 3:
        return math.nan
    size = sum(abs(part) / 60.0**rank for rank, part in enumerate(parts))
    return -size if is_negative or min(parts) < 0 else size
