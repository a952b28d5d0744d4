"""Fit and measure `locate_trip` on made-up trips, each photographer held out from the fit that is scored on them.

python benchmarks/trips.py ../shared/data/photos build/trips.seen [--fit]
python benchmarks/trips.py ../shared/data/photos --speed

The second argument keeps what the locator saw, at effort `fast`. `--fit` also writes the fit on all photographers to
geosdk/locate/trip/fitted.json. `--speed` gives ratios of CPU time and of peak memory, on one thread.
"""

import argparse
import itertools
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from geosdk import GeoReasoner, Location
from geosdk._trip import open_journal
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.reverse import country_code_at
from geosdk.locate.calibration import Logistic
from geosdk.locate.estimate import CITY_KM
from geosdk.locate.trip.motion import FITTED_FILE, HELD_SHARE, Fitted, Scale
from geosdk.locate.trip.outlook import Trip
from geosdk.locate.trip.result import RADII_KM, Reading, is_told, location_of, read
from geosdk.locate.trip.sighting import Sighting
from made_up_trips import FIX_EVERY, Labelled, Stop, read_stops, staged, trips_of

# Each row: how its photos are staged, and the fewest photos that a stop must have to be in it.
ROWS = {
    "a fix on every fourth photo": ("fixes", 4),
    "  on a random quarter": ("scattered", 4),
    "  with the shorter stops too": ("fixes", 1),
    "no fix": ("none", 4),
    "  with the shorter stops too ": ("none", 1),
    "wrong clocks": ("clocks", 4),
    "  with the shorter stops too  ": ("clocks", 1),
}
WITH_FIXES, WITHOUT, WITH_CLOCKS = (("fixes", 4), ("scattered", 1)), (("none", 4), ("none", 1)), (("clocks", 4),)
# Few photos have exact labels, so their trips are made up several times. The measurement has the seeds from 1 up.
FOR_RADIUS = tuple(("fixes", 4, -seed) for seed in range(4))
OVERLAPS = (0.4, 0.6, 0.8)
PAUSES_HOURS = (2.0, 4.0)
WALKS_KM = (2.0, 3.0, 4.5)
PLAIN = Logistic(weights=(1,), bias=0)
RAW = Scale(country=PLAIN, town=PLAIN, share=HELD_SHARE)
UNFITTED = Fitted(overlap=0.6, pause_hours=4, walk_km=3, bound=RAW, pooled=RAW)
SPEED_PHOTOS = 40


@dataclass(frozen=True)
class Sample:
    """One photo, as the fit sees it. On disputed land, ``in_country`` goes by the label or by geosdk's borders."""

    photo: Labelled
    reading: Reading
    in_country: bool

    @property
    def km(self) -> float:
        return distance_km(self.photo.position, self.reading.position)


class Bench:
    def __init__(self, geo: GeoReasoner, stops: dict[str, list[Stop]], cache_file: Path | None) -> None:
        self.engine, self.stops = geo._engine, stops
        self.country_at = cache(partial(country_code_at, self.engine.knowledge()))
        by_size = sorted(self.stops, key=lambda name: (-sum(map(len, self.stops[name])), name))
        self.halves = [[name for rank, name in enumerate(by_size) if (rank % 4 in (1, 2)) == half] for half in (0, 1)]
        with open_journal(cache_file) as journal:
            paths = [photo.path for own in stops.values() for stop in own for photo in stop]
            for path in paths:
                journal.recall(path.name) if journal.holds(path.name) else journal.add(self._look(path))
            self.seen = dict(zip(paths, journal, strict=True))

    def _look(self, path: Path) -> Sighting:
        location, belief = self.engine.locator().look(path, None, False, "fast")
        packed = self.engine.cells().pack(belief) if location.status != "no_place" else b""
        return Sighting(key=path.name, name=path.name, location=location, belief=packed)

    def photos(
        self, names: Sequence[str], kind: str, least: int, fitted: Fitted, seed: int
    ) -> Iterator[tuple[Labelled, Trip, int]]:
        """Those with no fix."""
        for name in names:
            chance = random.Random(f"{name} {seed}")
            stops: list[Stop] = [stop for stop in self.stops[name] if len(stop) >= least]
            for visits in list(trips_of(stops, chance)):
                sightings = staged(visits, self.seen, kind, chance)
                trip = Trip(sightings, [], self.engine.cells, fitted, self.country_at)
                sum(trip.pool())
                for number, (photo, _) in enumerate(visits):
                    if sightings[number].location.is_estimate:
                        yield photo, trip, number

    @cache  # noqa: B019
    def samples(self, fitted: Fitted, kind: str, least: int, seed: int = 0) -> list[Sample]:
        return [
            Sample(
                photo, found := read(outlook), found.country_code in (photo.country, self.country_at(photo.position))
            )
            for photo, trip, number in self.photos(list(self.stops), kind, least, fitted, seed)
            if (outlook := trip.outlook(number)) and is_told(trip.sightings[number].location, outlook)
        ]

    def fit(self, names: Sequence[str]) -> Fitted:
        def own(fitted: Fitted, stagings: Sequence[tuple]) -> list[Sample]:
            samples = (sample for staging in stagings for sample in self.samples(fitted, *staging))
            return [sample for sample in samples if sample.photo.photographer in names]

        def best(field: str, values: Sequence[float], loss: Callable, stagings: Sequence) -> dict[str, float]:
            return {field: min(values, key=lambda it: loss(own(UNFITTED.model_copy(update={field: it}), stagings)))}

        fitted = UNFITTED.model_copy(
            update=best("overlap", OVERLAPS, _miss, WITHOUT)
            | best("pause_hours", PAUSES_HOURS, _miss, WITH_FIXES)
            | best("walk_km", WALKS_KM, _radius_loss, WITH_FIXES)
        )
        samples = own(fitted, WITH_FIXES + WITHOUT + WITH_CLOCKS)
        bound, pooled = ([one for one in samples if one.reading.is_bound == is_bound] for is_bound in (True, False))
        # Photos that are all labelled with their town's middle would make any radius hold.
        exact = [sample for sample in own(fitted, FOR_RADIUS) if sample.reading.is_bound and sample.photo.exact]
        return fitted.model_copy(
            update={"bound": _scale(bound, _share(exact)), "pooled": _scale(pooled, _share(pooled))}
        )


def _scale(samples: Sequence[Sample], share: float) -> Scale:
    readings = [sample.reading for sample in samples]
    in_country = [sample.in_country for sample in samples]
    return Scale(
        country=_logistic([reading.features(reading.country) for reading in readings], in_country),
        town=_logistic([it.features(it.town) for it in readings], [sample.km <= CITY_KM for sample in samples]),
        share=share,
    )


def _miss(samples: Sequence[Sample]) -> float:
    """The mean logarithm of the error, which rewards every scale alike."""
    return float(np.mean([np.log(CITY_KM + sample.km) for sample in samples]))


def _radius_loss(samples: Sequence[Sample]) -> float:
    """The quantile loss of the radius, in logarithms."""
    bound = [sample for sample in samples if sample.reading.is_bound and sample.photo.exact]
    over = np.log([(sample.km + 0.05) / (sample.reading.radius_km(UNFITTED) + 0.05) for sample in bound])
    return float(np.maximum(HELD_SHARE * over, (HELD_SHARE - 1) * over).mean())


def _share(samples: Sequence[Sample]) -> float:
    """The share of the belief that lies nearer than the truth, for 8 in 10."""
    nearer = [np.interp(sample.km, RADII_KM, sample.reading.held) for sample in samples]
    return round(float(np.quantile(nearer, HELD_SHARE)), 3)


def _logistic(features: Sequence[Sequence[float]], labels: Sequence[bool]) -> Logistic:
    """By Newton's method, drawn a little towards leaving the mass as it is."""
    rows = np.column_stack([features, np.ones(len(labels))])
    weights, plain = np.zeros(rows.shape[1]), np.eye(rows.shape[1])[0]
    for _ in range(30):
        chances = 1 / (1 + np.exp(-rows @ weights))
        slope = rows.T @ (chances - labels) + weights - plain
        weights -= np.linalg.solve((rows.T * chances * (1 - chances)) @ rows + np.eye(len(plain)), slope)
    *rounded, bias = weights.round(4).tolist()
    return Logistic(weights=tuple(rounded), bias=bias)


def _figures(results: Sequence[tuple[Labelled, Location]]) -> str:
    def percent(flags: Sequence[bool]) -> str:
        return f"{100 * np.mean(flags):8.1f}" if len(flags) else f"{'':8}"

    def km(photo: Labelled, location: Location) -> float:
        return np.inf if location.lat is None else distance_km(photo.position, Position(location.lat, location.lon))

    def is_right(photo: Labelled, location: Location) -> bool:
        return location.candidates[0].place.country_code == photo.country

    placed = [(photo, location) for photo, location in results if location.radius_km]
    located = [pair for pair in results if pair[1].status == "located"]
    columns = (
        [km(*pair) <= CITY_KM for pair in results],
        [is_right(*pair) for pair in results],
        [km(photo, location) <= location.radius_km for photo, location in placed],
        [km(photo, location) <= location.radius_km for photo, location in placed if photo.exact],
        [location.status == "located" for _, location in results],
        [is_right(*pair) for pair in located],
        [km(*pair) <= CITY_KM for pair in located if pair[1].place.city],
    )
    stated = f"{100 * np.mean([location.confidence for _, location in located]):8.1f}"
    return f"{len(results):7}{''.join(map(percent, columns))}{stated}{np.median([it.radius_km for _, it in placed]):8g}"


def measure(bench: Bench, seeds: int) -> None:
    fits = [bench.fit(names) for names in reversed(bench.halves)]
    headings = ("25 km", "country", "radius", "(exact)", "located", "rightly", "town", "stated", "median")
    print(f"{'':32} photos{''.join(f'{heading:>8}' for heading in headings)}")
    for title, (kind, least) in ROWS.items():
        together, alone = [], []
        for (names, fitted), seed in itertools.product(zip(bench.halves, fits, strict=True), range(1, 1 + seeds)):
            for photo, trip, number in bench.photos(names, kind, least, fitted, seed):
                together.append((photo, location_of(trip, number, bench.engine.knowledge())))
                alone.append((photo, trip.sightings[number].location))
        print(f"{title:32}{_figures(together)}", flush=True)
        if kind == "none":
            print(f"{'    each photo alone':32}{_figures(alone)}", flush=True)


def _write_trip(folder: Path, into: Path, count: int) -> list[Path]:
    """Real files, ten minutes apart, with a fix on every fourth."""
    photos = [photo for stops in read_stops(folder).values() for stop in stops if len(stop) >= 4 for photo in stop]
    for number, photo in enumerate(photos[:count]):
        exif, moment = Image.Exif(), datetime(2024, 5, 1) + timedelta(minutes=10 * number)
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{moment:%Y:%m:%d %H:%M:%S}"
        if number % FIX_EVERY == 0:
            lat, lon = photo.position
            exif[ExifTags.IFD.GPSInfo] = {1: "NS"[lat < 0], 2: (abs(lat), 0, 0), 3: "EW"[lon < 0], 4: (abs(lon), 0, 0)}
        Image.open(photo.path).convert("RGB").save(into / f"{number:05}.jpg", exif=exif, quality=90)
    return sorted(into.glob("*.jpg"))


def _cost(call: str, files: Sequence[Path]) -> tuple[float, int]:
    """Of a process of its own: the CPU time once the models are loaded, and the peak memory."""
    done = subprocess.run([sys.executable, __file__, call, *files], capture_output=True, check=True)
    seconds, peak = done.stdout.split()
    return float(seconds), int(peak)


def _child(call: str, files: Sequence[str]) -> None:
    with GeoReasoner(threads=1, effort="fast") as geo:
        geo.locate(files[1])
        start = time.process_time()
        assert len(list(getattr(geo, call)(files))) == len(files)
        print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def speed(folder: Path, count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = _write_trip(folder, Path(scratch), 10 * count)
        few, alone, trip = files[:count], "locate_many", "locate_trip"
        (alone_s, _), (few_s, few_peak), (all_s, all_peak) = _cost(alone, few), _cost(trip, few), _cost(trip, files)
    print(f"A trip of {count} against its photos alone: {few_s / alone_s:.2f} times the CPU time")
    print(f"Ten times the photos: {all_s / few_s:.1f} times the CPU time, {all_peak / few_peak:.2f} times the memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("cache", type=Path, nargs="?", default=Path("trips.seen"))
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--seeds", type=int, default=2, help="how many times the trips are made up")
    parser.add_argument("--speed", type=int, nargs="?", const=SPEED_PHOTOS, metavar="PHOTOS")
    given = parser.parse_args()
    if given.speed:
        return speed(given.photos, given.speed)
    with GeoReasoner(threads=1) as geo, geo._turn(1):
        bench = Bench(geo, read_stops(given.photos), given.cache)
        if given.fit:
            FITTED_FILE.write_text(bench.fit(list(bench.stops)).model_dump_json(indent=1) + "\n", encoding="utf-8")
        measure(bench, given.seeds)
    return None


if __name__ == "__main__":
    _child(sys.argv[1], sys.argv[2:]) if sys.argv[1:2] in (["locate_trip"], ["locate_many"]) else main()
