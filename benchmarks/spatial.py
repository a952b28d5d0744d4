"""Time nearest-X and within-radius on an extract, against rdflib's scan and at ten times the features.

    python benchmarks/spatial.py EXTRACT.osm.pbf [--times 10] [--bundle DIR]

The index gives the features with their distances; the reasoner then runs its SPARQL template on them,
as evidence. Both are timed, in CPU time. With --bundle the extract is added to a copy of that bundle,
else to an empty one.
"""

import argparse
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import osmium
import rdflib
import shapely
from rdflib.plugins.sparql.operators import register_custom_function

import geosdk
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.measures import distance_m
from geosdk.knowledge.spatial import Nearby
from geosdk.knowledge.terms import GEOF, PREFIXES
from geosdk.reason.program import queries

CLASSES = ("gs:Pharmacy", "dbo:Restaurant", "gs:BusStop", "gs:Shop", "gs:CarPark", "gs:Street")
RADIUS_KM = 0.5
QUERIES, SCANNED_QUERIES, OPENINGS = 600, 60, 31
ID_STEP = 10**11
SCAN = """
SELECT ?s ?metres WHERE {{
  ?s a {kind} ; geo:hasGeometry ?geometry . ?geometry geo:asWKT ?wkt .
  BIND(geof:distance(?wkt, "{wkt}"^^geo:wktLiteral, uom:metre) AS ?metres) {condition}
}} ORDER BY ?metres {limit}"""
Case = tuple[str, Position]


def tile(extract: Path, out: Path, times: int) -> None:
    """Copies of the extract side by side, eastwards, with new ids."""
    with osmium.SimpleWriter(out) as writer:
        for kind in (osmium.osm.NODE, osmium.osm.WAY, osmium.osm.RELATION):
            for copy in range(times):
                shift = copy * ID_STEP
                for item in osmium.FileProcessor(extract, kind):
                    if item.is_node():
                        moved = {"location": (item.lon + 0.25 * copy, item.lat)}
                    elif item.is_way():
                        moved = {"nodes": [node.ref + shift for node in item.nodes]}
                    else:
                        moved = {"members": [(it.type, it.ref + shift, it.role) for it in item.members]}
                    writer.add(item.replace(id=item.id + shift, **moved))


def looked_up(knowledge: KnowledgeBase, task: str, kind: str, at: Position) -> list[Nearby]:
    spatial = knowledge.spatial
    return [spatial.nearest(at, kind)] if task == "nearest" else spatial.within(at, RADIUS_KM, kind)


def indexed(knowledge: KnowledgeBase, task: str, kind: str, at: Position) -> list[float]:
    found = looked_up(knowledge, task, kind, at)
    rows = knowledge.store.select(queries.distances([near.thing for near in found], at))
    return [float(row["object"]) for row in rows]


def scanned(graph: rdflib.Graph, task: str, kind: str, at: Position) -> list[float]:
    is_nearest = task == "nearest"
    condition = "" if is_nearest else f"FILTER(?metres <= {RADIUS_KM * 1000})"
    query = SCAN.format(kind=kind, wkt=at.wkt, condition=condition, limit="LIMIT 1" * is_nearest)
    return [float(row.metres) for row in graph.query(query, initNs=PREFIXES)]


def median_ms(run: Callable[..., Any], cases: Sequence[tuple[Any, ...]]) -> float:
    costs = []
    for case in cases:
        started = time.process_time()
        run(*case)
        costs.append(time.process_time() - started)
    return statistics.median(costs) * 1000


def cases_in(knowledge: KnowledgeBase) -> list[Case]:
    """Each class in turn, from positions near bus stops: where people are."""
    rows = knowledge.store.select(
        'SELECT ?s { GRAPH ?g { ?s a gs:BusStop } FILTER(STRENDS(STR(?g), ":timed")) } ORDER BY ?s'
    )
    stops, chance = knowledge.gazetteer.things(row["s"] for row in rows), random.Random(0)
    spots = (chance.choice(stops).position for _ in range(QUERIES))
    return [
        (CLASSES[n % len(CLASSES)], Position(*(round(it + chance.uniform(-0.002, 0.002), 6) for it in spot)))
        for n, spot in enumerate(spots)
    ]


def plain_rdflib(bundle: geosdk.Bundle) -> rdflib.Graph:
    """The extract's triples in rdflib's memory store, with the same distance function."""
    graph = rdflib.Graph()
    with geosdk.GeoReasoner(bundle) as geo:
        query = "CONSTRUCT { ?s ?p ?o } WHERE { GRAPH <urn:geosdk:source:osm:timed> { ?s ?p ?o } }"
        graph += geo.sparql(query, max_rows=10**7).graph
    register_custom_function(
        rdflib.URIRef(f"{GEOF}distance"),
        lambda a, b, unit: rdflib.Literal(distance_m(shapely.from_wkt(str(a)), shapely.from_wkt(str(b)))),
    )
    return graph


def made(folder: Path, extract: Path, base: Path | None) -> tuple[geosdk.Bundle, KnowledgeBase]:
    bundle = geosdk.Bundle(shutil.copytree(base, folder)) if base else geosdk.Bundle(folder).create_empty()
    snapshot = bundle.add_osm(extract, name="timed")
    print(f"{extract.name}: {snapshot.entities:,} features")
    return bundle, KnowledgeBase(bundle.open().part("knowledge"))


def open_and_reverse(bundle: geosdk.Bundle, at: Position) -> None:
    with geosdk.GeoReasoner(bundle) as geo:
        geo.reverse(*at)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extract", type=Path)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--bundle", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        tile(options.extract, work / "tiled.osm.pbf", options.times)
        small_bundle, small = made(work / "small", options.extract, options.bundle)
        large_bundle, large = made(work / "large", work / "tiled.osm.pbf", options.bundle)
        graph, cases = plain_rdflib(small_bundle), cases_in(small)
        for task in ("nearest", "within"):
            few = cases[:SCANNED_QUERIES]
            for case in few:
                ours, theirs = indexed(small, task, *case), scanned(graph, task, *case)
                # The index works on the sphere, so a feature at the very edge of the radius may differ.
                assert all(abs(a - b) < 1 + b / 200 for a, b in zip(ours, theirs, strict=False)), case
                assert all(abs(it - RADIUS_KM * 1000) < 3 for it in ours[len(theirs) :] + theirs[len(ours) :]), case
            scan = median_ms(scanned, [(graph, task, *case) for case in cases[:SCANNED_QUERIES]])
            print(f"{task}, scanned in rdflib: {scan:.1f} ms")
            for how, run in (("from the index", looked_up), ("with its SPARQL evidence", indexed)):
                once = median_ms(run, [(small, task, *case) for case in cases])
                many = median_ms(run, [(large, task, *case) for case in cases_in(large)])
                print(f"{task}, {how}: {once:.2f} ms, {scan / once:.0f} times as fast; tiled {many:.2f} ms")
        for name, bundle in (("extract", small_bundle), ("tiled", large_bundle)):
            cost = median_ms(open_and_reverse, [(bundle, cases[0][1])] * OPENINGS)
            print(f"open, reverse and close, {name}: {cost:.1f} ms")


if __name__ == "__main__":
    main()
