"""The times of ``nearby`` and ``find`` against that of ``ask``, taken in turn in one run.

python benchmarks/app_calls.py EXTRACT [BUNDLE]

The extract is imported into a copy of the bundle. Each round stands at another of its shops, picked with a seed.
"""

import random
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from geosdk import Bundle, GeoReasoner

ROUNDS = 120
# Models and word lists load in these, which are not counted.
WARM_UP_ROUNDS = 12
KINDS = ("pharmacy", "restaurant", "cafe", "supermarket", "bus stop", "hotel", "toilet", "bakery", "bank", "bar")
QUESTIONS = (
    "Where is the nearest {kind}?",
    "How far is the nearest {kind}?",
    "What currency do they use here?",
    "How far is {name}?",
    "Which town is this?",
    "Is there a {kind} within 500 m?",
    "What is the capital of Peru?",
)
TOWNS = ("Valletta", "cordoba, argentina", "springfield", "Lake Geneva")
WHEN = "2027-07-15T19:00"
SHOPS = """SELECT ?name ?lat ?lon {{
  GRAPH <urn:geosdk:source:osm:{snapshot}> {{ ?shop gs:sells [] ; rdfs:label ?name ; wgs:lat ?lat ; wgs:long ?lon }}
}} ORDER BY ?shop ?name"""


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def timings(geo: GeoReasoner, snapshot: str) -> dict[str, list[float]]:
    shops = [(str(name), (float(lat), float(lon))) for name, lat, lon in geo.sparql(SHOPS.format(snapshot=snapshot))]
    picked, taken = random.Random(0).choices(shops, k=WARM_UP_ROUNDS + ROUNDS), defaultdict(list)
    for (name, at), kind, question, town in zip(picked, cycle(KINDS), cycle(QUESTIONS), cycle(TOWNS)):
        taken["nearby"].append(milliseconds(partial(geo.nearby, kind, at)))
        taken["nearby, open_at"].append(milliseconds(partial(geo.nearby, kind, at, open_at=WHEN)))
        taken["nearby, with a condition"].append(milliseconds(partial(geo.nearby, f"wheelchair {kind}", at)))
        taken["find, a shop"].append(milliseconds(partial(geo.find, name, near=at)))
        taken["find, a place of the world"].append(milliseconds(partial(geo.find, town)))
        taken["ask"].append(milliseconds(partial(geo.ask, question.format(kind=kind, name=name), at=at, when=WHEN)))
    return {call: times[WARM_UP_ROUNDS:] for call, times in taken.items()}


def main(extract: str, bundle: str | None = None) -> None:
    with TemporaryDirectory() as folder:
        copy = Bundle(shutil.copytree(Bundle(bundle).path, Path(folder) / "bundle"))
        snapshot = copy.add_osm(extract).name
        with GeoReasoner(copy) as geo:
            taken = timings(geo, snapshot)
    for call, times in taken.items():
        median, slow = np.percentile(times, [50, 95])
        share = median / np.median(taken["ask"])
        print(f"{call}: median {median:.1f} ms, 95th percentile {slow:.1f} ms, {share:.2f} of ask (n = {len(times)})")


if __name__ == "__main__":
    main(*sys.argv[1:])
