"""Whatever IRIs a snapshot holds, a built query is valid by itself and means them."""

import pyoxigraph as ox
from hypothesis import given
from hypothesis import strategies as st

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.terms import DBO, DBR, GEOF, GS, OSM, WGS
from geosdk.knowledge.wkt import read_wkt
from geosdk.reason.program import queries

SOURCE = ox.NamedNode("urn:geosdk:source:test")
# What a prefixed name cannot hold, and what looks like syntax.
endings = st.lists(st.sampled_from([*"aZ9_-.,:;/()'!&*=?é東", "%22", "dbo:", "SERVICE"]), max_size=5).map("".join)
iris = st.builds(str.__add__, st.sampled_from([DBR, DBO, GS, OSM, "http://example.org/a#"]), endings)


def store_of(facts):
    store = ox.Store()
    store.extend(ox.Quad(ox.NamedNode(s), ox.NamedNode(p), ox.Literal(value), SOURCE) for s, p, value in facts)
    return store


@given(st.lists(iris, min_size=2, max_size=5, unique=True), st.lists(iris, min_size=2, max_size=3, unique=True))
def test_facts_are_those_of_the_subjects_and_predicates_asked_for(subjects, predicates):
    store = store_of((s, p, 1) for s in subjects for p in predicates)
    found = store.query(queries.facts(queries.one_of("subject", subjects[1:]), predicates[1:]))
    wanted = [(s, p, "1", SOURCE.value) for s in subjects[1:] for p in predicates[1:]]
    assert [tuple(term.value for term in row) for row in found] == sorted(wanted)


@given(st.dictionaries(iris, st.integers(-9, 9) | st.just("tall"), max_size=6), st.booleans(), st.integers(1, 4))
def test_ranking_agrees_with_sorting_the_numbers(heights, descending, limit):
    store = store_of((iri, f"{DBO}height", height) for iri, height in heights.items())
    query = queries.ranked(queries.one_of("subject", heights), ["dbo:height"], descending=descending, limit=limit)
    ranks = sorted((-it if descending else it, iri) for iri, it in heights.items() if it != "tall")
    assert [row["subject"].value for row in store.query(query)] == [iri for _, iri in ranks[:limit]]


@given(iris, st.floats(-90, 90), st.floats(-180, 180))
def test_distance_is_asked_from_the_position_with_longitude_first(iri, lat, lon):
    def miss(subject, origin, unit):
        point = read_wkt(origin.value)
        return ox.Literal(abs(point.y - lat) + abs(point.x - lon))

    query = queries.distances([Thing(iri)], Position(lat, lon))
    (row,) = store_of([(iri, f"{WGS}lat", 1)]).query(query, custom_functions={ox.NamedNode(f"{GEOF}distance"): miss})
    assert row["subject"].value == iri
    assert float(row["object"].value) < 2e-6
