"""Any number of results, boiled down to what one page can show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from geosdk.knowledge.geodesy import Position
from geosdk.photos.decode import Photo
from geosdk.report.route import Waypoint
from geosdk.results import Answer, Failure, Location

# A result in full takes about 150 kB, and a listed one 3 kB. The output file has the rest.
ROWS_IN_FULL = 12
ROWS_LISTED = 100
FAILURES_LISTED = 100
MAX_SPOTS = 2000
# So many positions are kept before any row has shown that the results are of a trip.
MAX_EARLY_WAYPOINTS = 5000
# About 10 m. It doubles whenever there are too many spots.
FIRST_CELL_DEGREES = 1e-4


@dataclass(frozen=True)
class Entry:
    """One result among many, with the photo that it came from and what to call it.

    ``moment`` orders the photos of a trip whose cameras' clocks differ. Without it, ``taken_at`` does.
    """

    result: Location | Answer | Failure
    photo: Photo | Sequence[Photo] | None = None
    name: str = ""
    moment: float | None = None

    @property
    def location(self) -> Location | None:
        if isinstance(self.result, Answer):
            return self.result.location
        return self.result if isinstance(self.result, Location) else None


@dataclass
class Spots:
    """Positions, counted by grid cell. A cell is drawn at the first position that fell in it."""

    cells: dict[tuple[int, int], tuple[Position, int]] = field(default_factory=dict)
    cell_degrees: float = FIRST_CELL_DEGREES

    def add(self, position: Position) -> None:
        self._count(position, 1)
        while len(self.cells) > MAX_SPOTS:
            finer, self.cells, self.cell_degrees = self.cells, {}, self.cell_degrees * 2
            for spot in finer.values():
                self._count(*spot)

    def _count(self, position: Position, count: int) -> None:
        key = int(position.lat // self.cell_degrees), int(position.lon // self.cell_degrees)
        first, earlier = self.cells.get(key, (position, 0))
        self.cells[key] = first, earlier + count


@dataclass
class Tally:
    """``listed`` and ``failures`` hold the first of each with their row numbers; the counts are of all."""

    statuses: Counter[str] = field(default_factory=Counter)
    countries: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    located: Spots = field(default_factory=Spots)
    uncertain: Spots = field(default_factory=Spots)
    listed: list[tuple[int, Entry]] = field(default_factory=list)
    failures: list[tuple[int, Entry]] = field(default_factory=list)
    waypoints: list[Waypoint] = field(default_factory=list)
    is_trip: bool = False

    def add(self, entry: Entry) -> None:
        self.statuses[entry.result.status] += 1
        row = self.statuses.total(), entry
        if isinstance(entry.result, Failure):
            self.errors[entry.result.error] += 1
            self.failures += [row] * (len(self.failures) < FAILURES_LISTED)
            return
        self.listed += [row] * (len(self.listed) < ROWS_LISTED)
        if (location := entry.location) and location.lat is not None and location.lon is not None:
            is_located = location.status == "located"
            self.is_trip |= location.source == "trip" or entry.moment is not None
            if self.is_trip or len(self.waypoints) < MAX_EARLY_WAYPOINTS:
                self.waypoints.append(Waypoint.of(location, Position(location.lat, location.lon), entry.moment))
            (self.located if is_located else self.uncertain).add(Position(location.lat, location.lon))
            if is_located and location.place.country:
                self.countries[location.place.country] += 1
