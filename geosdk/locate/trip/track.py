"""A GPX track: where its carrier was, and when."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from typing import Any, TypeAlias

import gpxpy
import numpy as np
from numpy.typing import NDArray

from geosdk._csv import open_text
from geosdk.errors import InputError
from geosdk.photos.metadata import valid_fix
from geosdk.photos.sources import printable

TrackFiles: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

# A week at a point a second. The parser takes about 20 times as much memory.
MAX_TRACK_BYTES = 100_000_000
_OTHER_FORMATS = (".fit", ".geojson", ".gz", ".json", ".kml", ".kmz", ".nmea", ".tcx", ".zip")


@dataclass(frozen=True)
class Track:
    """``points`` has a row for each: seconds since 1970 in UTC, latitude and longitude."""

    name: str
    points: NDArray[np.float64]


def read_tracks(files: TrackFiles | None) -> list[Track]:
    given: list[Any] = [] if files is None else list(files) if isinstance(files, list | tuple) else [files]
    if not all(isinstance(file, str | os.PathLike) for file in given):
        raise InputError("The track is not a path; give the path of a GPX file, or a list of them.")
    return [_read(Path(file).expanduser()) for file in given]


def _read(path: Path) -> Track:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path} is not a GPX file; export or unpack the track as GPX.")
    if os.path.isfile(path) and path.stat().st_size > MAX_TRACK_BYTES:  # noqa: PTH113  (pathlib may raise)
        raise InputError(f"{path} is over the limit of {MAX_TRACK_BYTES:,} bytes; split it, and give each part.")
    with open_text(path) as file:
        try:
            document = gpxpy.parse(file.read().strip("\ufeff\0\x1a \r\n\t"))
        except Exception as error:  # a bad number or a missing attribute fails in any way
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"{path} cannot be read as GPX ({cause}); export the track again.") from error
    # Routes and waypoints are plans, and their times say when they were drawn.
    recorded = [point for track in document.tracks for segment in track.segments for point in segment.points]
    rows = [
        (point.time.replace(tzinfo=point.time.tzinfo or UTC).timestamp(), point.latitude, point.longitude)
        for point in recorded
        if point.time and point.type_of_gpx_fix != "none" and valid_fix(point.latitude, point.longitude)
    ]
    if not rows:
        raise InputError(
            f"{path} has no track point with a position and a time such as 2026-05-01T09:30:00Z; "
            "export the recorded track as GPX, not a planned route."
        )
    return Track(printable(path.name), np.array(rows))
