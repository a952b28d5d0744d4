"""Trips made of labelled photos: one photographer's real places, in a made-up order and at made-up times.

A stop is a photographer's photos within 25 km of one of them. A trip goes from each stop to the nearest that is left,
by land or by air. Within a stop, a gap is a pause and the way to the next photo; evenings end in a night's sleep.
"""

import csv
import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from geosdk import Candidate, Location, Place
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.zones import zones_at
from geosdk.locate.locator import FIX_RADIUS_KM
from geosdk.locate.trip.sighting import Sighting

SETS = ("flickr-dev", "journeys")
STOP_KM = 25.0
# So that a few long stays do not make the figure.
MOST_AT_A_STOP = 12
STOPS_A_TRIP = 8
FIX_EVERY = 4
FLY_FROM_KM = 600.0
BEDTIME_HOUR = 21
# A camera beside a phone shows local time, home time, the wrong hour, or a date that was never set.
CLOCKS = ("local", "home", "home", "wrong", "unset")
HOMES_HOURS = (-8, -5, 0, 1, 10)
FORWARDED_SHARE = 0.03


@dataclass(frozen=True)
class Labelled:
    """A label that is not ``exact`` is the middle of a town."""

    path: Path
    photographer: str
    position: Position
    country: str
    exact: bool


Stop = list[Labelled]
Visit = tuple[Labelled, datetime]


def read_stops(folder: Path) -> dict[str, list[Stop]]:
    """By photographer. The photos of the check set ``signs`` are left out."""
    checked = {row["source"] for row in _rows(folder / "signs")}
    stops: dict[str, list[Stop]] = defaultdict(list)
    for name in SETS:
        for row in _rows(folder / name):
            if row["lat"] and row.get("source") not in checked:
                position = Position(float(row["lat"]), float(row["lon"]))
                is_exact = row.get("precision") != "town"
                photo = Labelled(folder / name / row["file"], row["group"], position, row["country"], is_exact)
                own = stops[photo.photographer]
                if stop := next((stop for stop in own if distance_km(stop[0].position, position) <= STOP_KM), None):
                    stop += [photo] * (len(stop) < MOST_AT_A_STOP)
                else:
                    own.append([photo])
    return stops


def trips_of(stops: Sequence[Stop], chance: random.Random) -> Iterator[list[Visit]]:
    route = _route(stops, lambda stop: stop[0].position, chance)
    for start in range(0, len(route), STOPS_A_TRIP):
        visits: list[Visit] = []
        time = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=chance.uniform(0, 360))
        for stop in route[start : start + STOPS_A_TRIP]:
            zone, kmh = zones_at(stop[0].position, stop[0].country)[0], chance.choice((4, 4, 12, 25))
            for photo in _route(stop, lambda photo: photo.position, chance):
                km = distance_km(visits[-1][0].position, photo.position) if visits else 0
                if visits and visits[-1][0] in stop:
                    hours = chance.lognormvariate(math.log(0.2), 1.2) + km / max(kmh, km)
                else:
                    hours = chance.lognormvariate(math.log(3), 1.2) + (3 + km / 750 if km > FLY_FROM_KM else km / 60)
                time += timedelta(hours=hours)
                if (awake := (time.astimezone(zone).hour - 7) % 24) >= BEDTIME_HOUR - 7:
                    time += timedelta(hours=24 - awake + chance.uniform(0, 4))
                visits.append((photo, time.astimezone(timezone(time.astimezone(zone).utcoffset() or timedelta()))))
        yield visits


def staged(visits: Sequence[Visit], seen: dict[Path, Sighting], kind: str, chance: random.Random) -> list[Sighting]:
    """``fixes`` has a fix on every fourth photo, ``scattered`` on a random quarter, and ``none`` on none.

    Under ``clocks`` the fixes are a phone's, the rest are a camera's with no zone, and a few have another's time.
    """
    first, clock = chance.randrange(FIX_EVERY), chance.choice(CLOCKS)
    home = timezone(timedelta(hours=chance.choice(HOMES_HOURS)))
    error = {"wrong": timedelta(hours=chance.uniform(-12, 12)), "unset": timedelta(days=-8000)}.get(clock, timedelta())
    error += timedelta(minutes=chance.gauss(0, 3))
    sightings = []
    for number, (photo, time) in enumerate(visits):
        location, camera = seen[photo.path].location, "phone"
        is_fix = chance.random() < 1 / FIX_EVERY if kind == "scattered" else number % FIX_EVERY == first
        if is_fix and kind != "none":
            location = _fixed(photo)
        elif kind == "clocks":
            time = chance.choice(visits)[1] + timedelta(minutes=1) if chance.random() < FORWARDED_SHARE else time
            time, camera = (time if clock == "local" else time.astimezone(home)).replace(tzinfo=None) + error, "camera"
        belief = seen[photo.path].belief if location.is_estimate else b""
        location = location.model_copy(update={"taken_at": time})
        sightings.append(Sighting(name=photo.path.name, location=location, camera=camera, belief=belief))
    return sightings


def _fixed(photo: Labelled) -> Location:
    (lat, lon), place = photo.position, Place(country_code=photo.country)
    return Location(
        status="located", source="exif", lat=lat, lon=lon, radius_km=FIX_RADIUS_KM, place=place, confidence=1,
        candidates=[Candidate(lat=lat, lon=lon, place=place, probability=1)], explanation="",
    )  # fmt: skip


def _route(items: Sequence, position: Callable, chance: random.Random) -> list:
    left = list(items)
    route = [left.pop(chance.randrange(len(left)))] if left else []
    while left:
        route.append(min(left, key=lambda item: distance_km(position(route[-1]), position(item))))
        left.remove(route[-1])
    return route


def _rows(folder: Path) -> list[dict[str, str]]:
    with (folder / "labels.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
