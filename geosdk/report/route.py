"""A trip's photos in order of time, and the stops that they make."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.results import Location

Kind = Literal["fix", "estimate", "uncertain"]
MAX_STOPS = 40


class Waypoint(NamedTuple):
    """``moment`` is in seconds, where the cameras' clocks have been set alike. ``taken_at`` is as the photo has it."""

    moment: float | None
    taken_at: datetime | None
    position: Position
    kind: Kind
    where: str

    @classmethod
    def of(cls, location: Location, position: Position, moment: float | None) -> "Waypoint":
        kind: Kind = "fix" if not location.is_estimate else "estimate" if location.status == "located" else "uncertain"
        place = location.place
        where = ", ".join(dict.fromkeys(filter(None, (place.city or place.state, place.country or place.sea))))
        return cls(moment, location.taken_at, position, kind, sys.intern(where))


@dataclass
class Stop:
    """Photos that follow each other and lie close together. ``position`` is the first one's."""

    position: Position
    since: datetime | None
    kinds: Counter[Kind] = field(default_factory=Counter)
    names: Counter[str] = field(default_factory=Counter)

    @property
    def name(self) -> str:
        """The commonest of the fullest names."""
        return max(self.names, key=lambda name: ("," in name, self.names[name])) or str(self.position)


def on_route(waypoints: Sequence[Waypoint]) -> list[Waypoint]:
    """The located ones in order. Where some state a zone, an estimate on a clock that is unknown is left out."""
    zone = next((point.taken_at.tzinfo for point in waypoints if point.taken_at and point.taken_at.tzinfo), None)

    def moment(point: Waypoint) -> float | None:
        if point.moment is not None or (time := point.taken_at) is None:
            return point.moment
        is_known = time.tzinfo or point.kind == "fix" or not zone
        return time.replace(tzinfo=time.tzinfo or zone or UTC).timestamp() if is_known else None

    timed = [(time, point) for point in waypoints if point.kind != "uncertain" and (time := moment(point)) is not None]
    return [point for _, point in sorted(timed, key=lambda entry: entry[0])]


def stops_of(route: Sequence[Waypoint], apart_km: float) -> list[Stop]:
    """At least ``apart_km`` from one to the next, and farther if there would be too many to list."""
    while True:
        stops: list[Stop] = []
        for point in route:
            if not stops or distance_km(stops[-1].position, point.position) > apart_km:
                stops.append(Stop(point.position, point.taken_at))
            stops[-1].kinds[point.kind] += 1
            stops[-1].names[point.where] += 1
        if len(stops) <= MAX_STOPS:
            return stops
        apart_km *= math.sqrt(2)
