"""The little that is kept in memory of each photo that has a time, and how much its pixels count."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.geodesy import Position
from geosdk.locate.trip.cells import Cells
from geosdk.locate.trip.motion import HOUR_S
from geosdk.locate.trip.sighting import Sighting

# Beliefs that correlate this well are of one subject: a burst, or an edited copy.
SAME_SUBJECT = 0.9
SUBJECTS_COMPARED = 4
# The photos within this time either way share their mistakes.
CROWD_HOURS = 4.0
# Satellites' time is that of the fix, which may be minutes old. Zones differ by quarters of an hour.
ZONE_STEP_S = 900


@dataclass(slots=True)
class Capture:
    """``number`` is its sighting's. ``wall`` is the camera's clock in seconds since 1970, and ``zone`` how far that
    is ahead of UTC, where the photo states it (``has_zone``) or the satellites show it.

    A photo that shows a place has its likeliest ``cell`` and that cell's ``mass``. ``weight`` is how much it counts
    for its neighbours, and ``own_weight`` what is left for itself once its twins have spoken.
    """

    number: int
    wall: float
    zone: float | None
    has_zone: bool
    camera: str
    position: Position | None
    radius_km: float
    is_fix: bool
    country: str
    confidence: float
    cell: int = -1
    mass: float = 0.0
    weight: float = 0.0
    own_weight: float = 1.0

    @property
    def stated(self) -> float:
        """Its time, taking a clock with no zone for UTC."""
        return self.wall - (self.zone or 0)


def captures_of(sightings: Sequence[Sighting], cells: Callable[[], Cells], overlap: float) -> list[Capture]:
    """Those that have a time, in the order of their stated times. Ties go by name, not by the order given."""
    named = [
        (capture, sighting.name, bool(sighting.belief))
        for number, sighting in enumerate(sightings)
        if (capture := _capture(number, sighting))
    ]
    named.sort(key=lambda entry: (entry[0].stated, entry[1]))
    if showing := [capture for capture, _, shows_place in named if shows_place]:
        _weigh(showing, sightings, cells(), overlap)
    return [capture for capture, _, _ in named]


def _capture(number: int, sighting: Sighting) -> Capture | None:
    location = sighting.location
    if (moment := location.taken_at) is None:
        return None
    wall, offset = moment.replace(tzinfo=UTC).timestamp(), moment.utcoffset()
    zone = None if offset is None else offset.total_seconds()
    if zone is None and sighting.fixed_at and abs(ahead := wall - sighting.fixed_at.timestamp()) <= 15 * HOUR_S:
        zone = round(ahead / ZONE_STEP_S) * ZONE_STEP_S
    position = None if location.lat is None or location.lon is None else Position(location.lat, location.lon)
    country = (location.candidates[0].place.country_code or "") if location.candidates else ""
    return Capture(
        number, wall, zone, offset is not None, sighting.camera, position, location.radius_km or 0,
        not location.is_estimate, country, location.confidence,
    )  # fmt: skip


def _weigh(showing: Sequence[Capture], sightings: Sequence[Sighting], cells: Cells, overlap: float) -> None:
    """Twins share one voice, and a crowd of vague photos less than one each. A sure landmark keeps its own."""
    subjects: list[list[Capture]] = []
    recent: deque[tuple[NDArray[np.float32], list[Capture]]] = deque(maxlen=SUBJECTS_COMPARED)
    for capture in showing:
        lift = cells.lift(sightings[capture.number].belief)
        capture.cell = int(np.argmax(lift * cells.prior))
        capture.mass = float(lift[capture.cell] * cells.prior[capture.cell])
        pattern = np.log(lift)
        pattern -= pattern.mean()
        pattern /= np.linalg.norm(pattern) + 1e-9
        for other, twins in recent:
            if capture.stated - twins[0].stated <= CROWD_HOURS * HOUR_S and pattern @ other >= SAME_SUBJECT:
                twins.append(capture)
                break
        else:
            subjects.append([capture])
            recent.append((pattern, subjects[-1]))
    times, reach = np.array([twins[0].stated for twins in subjects]), CROWD_HOURS * HOUR_S
    crowds = np.searchsorted(times, times + reach, "right") - np.searchsorted(times, times - reach)
    for twins, crowd in zip(subjects, crowds.tolist(), strict=True):
        for capture in twins:
            capture.weight = max(crowd**-overlap, capture.mass) / len(twins)
            capture.own_weight = 1 - capture.weight * (len(twins) - 1)
