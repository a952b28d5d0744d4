import runpy
import socket
import time
from pathlib import Path

import pytest
import rdflib
import shapely
from kb_samples import small_world

from geosdk import GeoReasoner, GeoSDKError, QueryError
from geosdk.knowledge.terms import DBR

RUNAWAY = "SELECT (COUNT(*) AS ?n) { " + " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(7)) + " }"
EQUATORIAL_DEGREE_M = 111_319.5


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        bundle = small_world(tmp_path_factory.mktemp("sparql"), patch)
    with GeoReasoner(bundle) as geo:
        yield geo


def value(geo, expression):
    ((result,),) = geo.sparql(f"SELECT ({expression} AS ?v) {{}}")
    return result


@pytest.mark.parametrize(
    ("a", "b", "metres"),
    [
        ("POINT(0 0)", "POINT(1 0)", EQUATORIAL_DEGREE_M),
        ("POINT(179.5 0)", "POINT(-179.5 0)", EQUATORIAL_DEGREE_M),
        ("POINT(0 0)", "POINT(0 90)", 10_001_965.7),
        ("POINT(0 0)", "LINESTRING(1 -30,1 30)", EQUATORIAL_DEGREE_M),
        ("POINT(0 0)", "LINESTRING(0.001 -0.1,0.001 0.1)", EQUATORIAL_DEGREE_M / 1000),
        ("POLYGON((-1 -1,0 0,-1 1,-1 -1))", "POLYGON((1 -5,2 -5,2 5,1 5,1 -5))", EQUATORIAL_DEGREE_M),
        ("POINT(1 1)", "POLYGON((0 0,3 0,3 3,0 3,0 0))", 0),
        ("LINESTRING(0 0,2 2)", "LINESTRING(0 2,2 0)", 0),
        ("<http://www.opengis.net/def/crs/EPSG/0/4326> POINT(0 100)", "POINT(101 0)", EQUATORIAL_DEGREE_M),
    ],
)
def test_distance_is_geodesic_between_any_geometries(small, a, b, metres):
    assert value(small, f'geof:distance("{a}", "{b}", uom:metre)').value == pytest.approx(metres, abs=0.2)


@pytest.mark.parametrize("centre", ["POINT(24.9 60.2)", "POINT(179.999 -17)", "LINESTRING(9 47,9.1 47.1)"])
def test_buffer_is_in_metres(small, centre):
    grown = shapely.from_wkt(str(value(small, f'geof:buffer("{centre}", 500, uom:metre)')))
    for lon, lat in [it for it in shapely.get_coordinates(grown) if abs(it[0]) < 180][::5]:
        metres = value(small, f'geof:distance("{centre}", "POINT({lon} {lat})", uom:metre)').value
        assert metres == pytest.approx(500, abs=3)


def test_entity_stands_for_its_geometry(small):
    result = small.sparql("SELECT ?c { ?c a dbo:Country FILTER(geof:sfContains(?c, dbr:Paris)) }")
    assert [str(row.c) for row in result] == [f"{DBR}France"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("INSERT DATA { dbr:A dbo:b 1 }", "read-only"),
        ("delete where { ?s ?p ?o }", "read-only"),
        ("SELECT ?s { ?s", "not valid SPARQL"),
        (" ", "empty"),
        ("ASK { ?s a gs:None FILTER(geof:sfContain(?s, ?s)) }", "did you mean geof:sfContains"),
        ("ASK { FILTER(<http://example.org/near>(1, 2)) }", "example.org/near"),
        ("ASK { ?a geo:sfWithin dbr:France }", "FILTER"),
        ('ASK { FILTER(geof:distance("POINT(0 0)", "POINT(1 1)", uom:furlong) > 0) }', "uom:metre"),
        ('ASK { FILTER(geof:distance("POINT(0 0)", "POINT(1 1)") > 0) }', "takes 3"),
        ('ASK { FILTER(geof:sfWithin("POINT(0", "POINT(1 1)")) }', "not WKT"),
        ('ASK { FILTER(geof:sfWithin("POINT(24 160)", "POINT(1 1)")) }', "longitude first"),
        ('SELECT (geof:buffer("POINT(0 89.9)", 50000, uom:metre) AS ?b) {}', "pole"),
    ],
)
def test_what_cannot_be_answered_is_an_error_not_zero_rows(small, query, message):
    with pytest.raises(QueryError, match=message):
        small.sparql(query)


@pytest.mark.parametrize(
    "query",
    [
        "LOAD <{url}>",
        "SELECT * {{ SERVICE <{url}> {{ ?s ?p ?o }} }}",
        "SELECT * {{ service silent<{url}>{{ ?s ?p ?o }} }}",
        "PREFIX : <{url}> SELECT * {{ SERVICE:x {{ ?s ?p ?o }} }}",
    ],
)
def test_no_query_reaches_the_network(small, query):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with pytest.raises(QueryError, match="refused"):
            small.sparql(query.format(url=f"http://127.0.0.1:{server.getsockname()[1]}/"), timeout_s=3)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_keywords_in_names_and_text_are_harmless(small):
    query = 'ASK { BIND("DROP the SERVICE" AS ?service) OPTIONAL { ?load dbo:service ?add } } # INSERT'
    assert small.sparql(query).askAnswer


def test_runaway_query_is_stopped_and_the_next_one_runs(small):
    small.sparql("ASK {}")
    worker, started = small._engine.endpoint()._worker, time.monotonic()
    with pytest.raises(QueryError, match=r"stopped after 0\.3 s"):
        small.sparql(RUNAWAY, timeout_s=0.3)
    assert time.monotonic() - started < 3
    assert worker.poll() is not None
    assert small.sparql("ASK { dbr:Paris a dbo:City }").askAnswer


def test_row_limit_fails_rather_than_cutting_short(small):
    assert len(small.sparql("SELECT ?s { ?s a dbo:Country }", max_rows=2)) == 2
    with pytest.raises(QueryError, match="over 1,000 rows"):
        small.sparql(RUNAWAY.replace("(COUNT(*) AS ?n)", "*"), max_rows=1000)


def test_from_chooses_a_source(small):
    result = small.sparql("CONSTRUCT { ?s a ?c } FROM <urn:geosdk:source:notes> { ?s a ?c ; gs:fame ?f }")
    assert len(result.graph) == 2
    assert not small.sparql("ASK FROM <urn:geosdk:source:notes> { dbr:Paris ?p ?o }").askAnswer


def test_graph_is_a_read_only_rdflib_graph(small):
    graph, paris = small.graph, rdflib.URIRef(f"{DBR}Paris")
    assert isinstance(graph, rdflib.Graph)
    assert graph.value(paris, rdflib.RDFS.label) == rdflib.Literal("Paris", "en")
    assert len(graph) == len(set(graph)) > 50
    query = "SELECT ?s ?km { ?s a dbo:City BIND(geof:distance(?s, dbr:Louvre, uom:kilometre) AS ?km) }"
    (row,) = graph.query(query, initBindings={"s": paris})
    assert row.km.value == pytest.approx(1.56, abs=0.01)
    triple = (paris, rdflib.RDFS.label, rdflib.Literal("x"))
    for change in (lambda: graph.add(triple), lambda: graph.remove(triple), lambda: graph.update("CLEAR ALL")):
        with pytest.raises(QueryError, match="read-only"):
            change()


def test_compliance_on_wkt_fails_only_the_disputed_answers(shared, tmp_path):
    benchmark = runpy.run_path(str(Path(__file__).parent.parent / "benchmarks" / "compliance.py"))
    scored = list(benchmark["outcomes"](shared / "geosparql-compliance", tmp_path))
    asked = [it for it in scored if it.group in ("vocabulary", "functions on WKT")]
    assert len(asked) == 77
    assert [it.id for it in asked if not it.passed] == ["r19-1-1", "r19-2-1", "r19-8-1"]


@pytest.mark.parametrize("limits", [{"timeout_s": None}, {"timeout_s": "5"}, {"timeout_s": 1e9}, {"max_rows": 10**30}])
def test_limit_that_is_none_is_refused(small, limits):
    with pytest.raises(GeoSDKError, match="not limits"):
        small.sparql("ASK {}", **limits)
