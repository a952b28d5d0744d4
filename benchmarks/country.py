"""Import Malta, tiled to the size of a country, and then use and change the bundles that hold it.

    python benchmarks/country.py import WORK MALTA.osm.pbf BUNDLE 4 40 400
    python benchmarks/country.py use WORK

The numbers are megabytes of PBF; 4 is Malta itself. Each import is a process of its own, on a copy of BUNDLE, and the
copies stay in WORK, which needs 10 GB. `use` compares them with the smallest.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from geosdk import Bundle, GeoReasoner
from processes import cost_of
from tiling import shift_of, write_tiled

ROUNDS = 3
# Valletta, Sliema, Mosta and Victoria, before they are moved.
POSITIONS = [(35.8978, 14.5125), (35.9122, 14.5042), (35.9097, 14.4261), (36.0443, 14.2397)]
QUESTIONS = [
    "Where is the nearest pharmacy?",
    "How many restaurants are within 500 m?",
    "Is there a cafe open now?",
    "nearest atm",
    "What street is this?",
    "Which town am I in?",
    "How far is the nearest bus stop?",
    "pizza near me",
    "Where is the nearest Lidl?",
    "How far is Fort Saint Elmo?",
    "What is the capital of this country?",
    "What is the largest city in this country?",
]
ONE_TRIPLE = "<http://dbpedia.org/resource/Helsinki> <http://dbpedia.org/ontology/populationTotal> 684018 .\n"


def disk_of(folder: Path) -> int:
    """A file with several names counts once."""
    sizes = {}
    for root, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                status = Path(root, name).stat()
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def import_all(work: Path, extract: Path, bundle: Path, sizes: list[str]) -> None:
    work.mkdir(exist_ok=True)
    for size in sizes:
        tiles = write_tiled(extract, tiled := work / "country.osm.pbf", float(size))
        copy, megabytes = shutil.copytree(bundle, work / f"{size}.bundle"), tiled.stat().st_size / 1e6
        used, done = [disk_of(copy)], threading.Event()

        def watch(copy: Path = copy, used: list[int] = used, done: threading.Event = done) -> None:
            while not done.wait(1):
                used.append(disk_of(copy))

        threading.Thread(target=watch, daemon=True).start()
        cost = cost_of("-m", "geosdk.cli", "kb", "add-osm", tiled, "--bundle", copy)
        done.set()
        tiled.unlink()
        added = next(snapshot for snapshot in Bundle(copy).snapshots() if snapshot.name == "country")
        print(
            f"{megabytes:.0f} MB, {tiles} tiles, {added.entities:,} entities, {added.quads:,} quads: {cost}; "
            f"{cost.cpu_s / megabytes:.2f} s of CPU a MB; disk {(max(used) - used[0]) / 1e6:,.0f} MB at most, "
            f"{(disk_of(copy) - used[0]) / 1e6:,.0f} MB kept",
            flush=True,
        )


def ask(bundle: str) -> list[float]:
    """CPU milliseconds: to open and answer the first question, and of each of the others."""
    north, east = shift_of(0)
    times = [time.process_time()]
    with GeoReasoner(bundle, threads=1) as geo:
        for lat, lon in POSITIONS:
            for question in QUESTIONS:
                geo.ask(question, at=(lat + north, lon + east), when="2027-01-15T12:00")
                times.append(time.process_time())
    return (np.diff(times) * 1000).tolist()


def cpu_seconds(call, *arguments: object) -> float:
    started = time.process_time()
    call(*arguments)
    return time.process_time() - started


def use_all(work: Path) -> None:
    bundles = sorted(work.glob("*.bundle"), key=lambda path: float(path.stem))
    turns = [[sys.executable, __file__, "ask", bundle] for _ in range(ROUNDS) for bundle in bundles]
    times = np.array([json.loads(subprocess.check_output(turn)) for turn in turns]).reshape(ROUNDS, len(bundles), -1)
    (triple := work / "one.ttl").write_text(ONE_TRIPLE)
    typical = np.median(times, axis=0)
    for path, (first, *others) in zip(bundles, typical, strict=True):
        bundle = Bundle(path)
        changes = [
            (cpu_seconds(bundle.add_rdf, triple), cpu_seconds(bundle.remove_snapshot, "one")) for _ in range(ROUNDS)
        ]
        ratio = np.median(others) / np.median(typical[0, 1:])
        adding, removing = np.median(changes, axis=0)
        copy = Bundle(shutil.copytree(path, work / "copy", copy_function=os.link))
        print(
            f"{path.stem} MB: first answer {first:.0f} ms; then median {np.median(others):.0f} ms "
            f"({ratio:.2f} times the smallest's), slowest {max(others):.0f} ms; "
            f"one triple added in {adding:.2f} s and removed in {removing:.2f} s; "
            f"the extract removed in {cpu_seconds(copy.remove_snapshot, 'country'):.2f} s"
        )
        shutil.rmtree(copy.path)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["import", work, extract, bundle, *sizes]:
            import_all(Path(work), Path(extract), Path(bundle), sizes)
        case ["use", work]:
            use_all(Path(work))
        case ["ask", bundle]:
            print(json.dumps(ask(bundle)))
        case _:
            sys.exit(__doc__)
