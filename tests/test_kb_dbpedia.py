import bz2
import gzip

import pytest
from kb_samples import dump, rows, small_world, turtle

from geosdk import Bundle, InputError
from geosdk_snapshots.dbpedia.staging import Staging


@pytest.fixture
def empty(tmp_path):
    return Bundle(tmp_path / "empty").create_empty()


@pytest.fixture
def world(tmp_path, monkeypatch):
    return small_world(tmp_path, monkeypatch)


def test_keeps_places_and_names_what_they_point_to(empty, tmp_path):
    types = dump(tmp_path / "types.ttl", "dbr:Mill a dbo:Building . dbr:Ann a dbo:Architect . dbr:Up a dbo:Film .")
    facts = dump(
        tmp_path / "facts.ttl",
        """dbr:Mill dbo:architect dbr:Ann ; dbo:abstract "A mill."@en, "Un moulin."@fr ;
        dbo:thumbnail ex:m.jpg .
        dbr:Ann rdfs:label "Ann Lee"@en ; dbo:birthYear 1900 . dbr:Up rdfs:label "Up"@en .""",
    )
    packed = tmp_path / "facts.ttl.bz2"
    packed.write_bytes(bz2.compress(facts.read_bytes()))
    assert empty.add_dbpedia(types, packed).classes == {"dbo:Building": 1}
    assert rows(empty, "SELECT ?p ?o { dbr:Ann ?p ?o }") == [("rdfs:label", "Ann Lee")]
    assert rows(empty, "SELECT ?p { dbr:Up ?p ?o }") == []
    assert rows(empty, "SELECT ?o { dbr:Mill dbo:abstract|dbo:thumbnail ?o }") == [
        "A mill.",
        "http://example.org/m.jpg",
    ]


def test_three_forms_of_coordinates_agree_and_contradictions_are_dropped(empty, tmp_path):
    body = """dbr:A wgs:lat 10.5 ; wgs:long 20.5 . dbr:B <http://www.georss.org/georss/point> "10.5 20.5" .
        dbr:C wgs:geometry "POINT(20.5 10.5)"^^<http://www.openlinksw.com/schemas/virtrdf#Geometry> .
        dbr:D wgs:lat 10.5, 50.0 ; wgs:long 20.5 . dbr:E wgs:lat 100.0 ; wgs:long 20.5 ."""
    empty.add_dbpedia(turtle(tmp_path / "places.ttl", body))
    found = rows(empty, "SELECT ?s ?w { ?s geo:hasGeometry/geo:asWKT ?w }")
    assert found == [(f"dbr:{name}", "POINT(20.5 10.5)") for name in "ABC"]


def test_quantities_are_in_metres_and_single(empty, tmp_path):
    body = """dbr:A a dbo:Island ; <http://dbpedia.org/ontology/PopulatedPlace/areaTotal>
        "2.5"^^<http://dbpedia.org/datatype/squareKilometre> ; dbo:elevation 100.0, 100.0 ;
        dbo:length 9.0, 900.0 ;
        dbo:height 29000.0 ; dbo:yearOfConstruction "1862-01-01T00:00:00+02:00"^^xsd:gYear ."""
    snapshot = empty.add_dbpedia(dump(tmp_path / "a.ttl", body))
    assert rows(empty, "SELECT ?p ?o { dbr:A ?p ?o FILTER(isNumeric(?o)) }") == [
        ("dbo:areaTotal", "2500000"), ("dbo:elevation", "100"), ("gs:yearBuilt", "1862"),
    ]  # fmt: skip
    assert snapshot.skipped == {"impossible or contradictory values": 2}


def test_redirects_are_followed_and_loops_end(empty, tmp_path):
    body = """dbr:Mill a dbo:Building ; dbo:location dbr:Old, dbr:Loop . dbr:New a dbo:Village .
        dbr:Old dbo:wikiPageRedirects dbr:Middle ; rdfs:label "Old"@en .
        dbr:Middle dbo:wikiPageRedirects dbr:New .
        dbr:Loop dbo:wikiPageRedirects dbr:Pool . dbr:Pool dbo:wikiPageRedirects dbr:Loop ."""
    empty.add_dbpedia(dump(tmp_path / "a.ttl", body))
    assert rows(empty, "SELECT ?o { dbr:Mill dbo:location ?o }") == ["dbr:Loop", "dbr:New"]
    assert rows(empty, "SELECT ?o { dbr:Old ?p ?o }") == []


def test_illegal_iris_and_bad_bytes_are_counted(empty, tmp_path):
    path = dump(tmp_path / "a.ttl", "dbr:A a dbo:Lake . dbr:B a dbo:Lake .")
    line = path.read_bytes().splitlines(keepends=True)[0]
    path.write_bytes(line.replace(b"/A>", b"/\xff>") + line.replace(b"/A>", b'/a"b>') + path.read_bytes())
    snapshot = empty.add_dbpedia(path)
    assert snapshot.entities == 2
    assert snapshot.skipped == {"triples with invalid UTF-8": 1, "triples with an illegal IRI or bad syntax": 1}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-20],
        lambda data: gzip.compress(data)[:-30],
        lambda data: bz2.compress(data)[:-30],
        lambda data: b"@prefix d: <http://dbpedia.org/resource/> .\n" + data + b"d:A d:b d:C ;\n d:e",
        lambda data: b"<html>\n<body>Not found</body>\n</html>\n",
        lambda data: bytes(range(256)) * 40,
        lambda data: b"",
    ],
    ids=["plain", "gz", "bz2", "turtle", "html", "binary", "empty"],
)
def test_cut_off_or_foreign_file_changes_nothing(empty, tmp_path, spoil):
    path = dump(tmp_path / "a.ttl", "dbr:A a dbo:Lake . dbr:B a dbo:Lake .")
    path.write_bytes(spoil(path.read_bytes()))
    before = sorted(empty.path.iterdir()), (empty.path / "manifest.json").read_bytes()
    with pytest.raises(InputError, match=r"a\.ttl"):
        empty.add_dbpedia(path)
    assert (sorted(empty.path.iterdir()), (empty.path / "manifest.json").read_bytes()) == before


PLACES = """
dbr:France a dbo:Country ; dbo:populationTotal 66000000 ; dbo:dissolutionYear 1958 .
dbr:Prussia a dbo:Country ; dbo:dissolutionYear 1947 . dbr:Sealand a dbo:Country .
dbr:Lyon a dbo:City ; dbo:country dbr:France ; dbo:elevation 173.0 ; dbo:populationTotal 490000 .
<http://dbpedia.org/resource/Lyon,_Vosges> a dbo:City ; dbo:country dbr:France ; dbo:elevation 900.0 .
dbr:Quarter a dbo:Village ; dbo:isPartOf dbr:Lyon ; dbo:timeZone dbr:Central_European_Time .
dbr:Mill a dbo:Museum ; dbo:location dbr:Quarter . dbr:Fort a dbo:Castle ; dbo:country dbr:Prussia .
dbr:Seine a dbo:River ; dbo:length 776.0 . dbr:Hill a dbo:Mountain ; wgs:lat 40.0 ; wgs:long 3.0 .
"""


def test_dbpedia_fills_gaps_but_never_joins_a_class_held_in_full(world, tmp_path):
    world.add_dbpedia(dump(tmp_path / "a.ttl", PLACES))
    assert rows(world, "SELECT ?s { ?s a dbo:Country }") == ["dbr:France", "dbr:Spain"]
    assert rows(world, "SELECT ?c { dbr:France a ?c }") == ["dbo:Country"]
    assert rows(world, "SELECT ?s { VALUES ?c { dbo:City dbo:Mountain } ?s a ?c }") == [
        "dbr:Paris",
        "http://example.org/lyon",
    ]
    assert rows(world, "SELECT ?o { dbr:France dbo:populationTotal ?o }") == ["68000000"]
    lyon = "SELECT ?o ?g { ?s owl:sameAs dbr:Lyon GRAPH ?g { ?s dbo:elevation|dbo:populationTotal ?o } }"
    assert rows(world, lyon) == [("173", "urn:geosdk:source:dbpedia:a"), ("520000", "urn:geosdk:source:atlas")]
    assert rows(world, "SELECT ?o { dbr:Seine dbo:length ?o }") == []
    assert rows(world, "SELECT ?s ?o { ?s dbo:timeZone ?o }") == []
    countries = rows(world, "SELECT ?s ?o { VALUES ?s { dbr:Mill dbr:Fort dbr:Hill } ?s dbo:country ?o }")
    assert countries == [("dbr:Hill", "dbr:Spain"), ("dbr:Mill", "dbr:France")]


@pytest.mark.parametrize(
    ("cut", "kept"), [({"countries": ["fr"]}, 5), ({"countries": ["Spain"]}, 1), ({"box": (39, 2, 41, 4)}, 1)]
)
def test_cut_keeps_only_its_places(world, tmp_path, cut, kept):
    assert world.add_dbpedia(dump(tmp_path / "a.ttl", PLACES), **cut).entities == kept


@pytest.mark.parametrize(
    ("cut", "message"), [({"countries": ["Frence"]}, "did you mean France"), ({"box": (5, 0, 1, 1)}, "not a box")]
)
def test_bad_cut_is_explained(world, tmp_path, cut, message):
    with pytest.raises(InputError, match=message):
        world.add_dbpedia(dump(tmp_path / "a.ttl", PLACES), **cut)


def test_real_samples_import(empty, shared):
    folder = shared / "knowledge" / "dbpedia-samples"
    snapshot = empty.add_dbpedia(*folder.glob("*.gz"), *folder.glob("faulty*"))
    assert snapshot.skipped["triples with invalid UTF-8"] == 2
    assert rows(empty, "SELECT (ROUND(?lat * 10) AS ?n) { dbr:Berlin wgs:lat ?lat }") == ["525"]


def test_cut_stages_only_its_own_places_and_keeps_their_links_and_names(world, tmp_path, monkeypatch):
    body = """dbr:Mill a dbo:Museum ; dbo:location dbr:Gaul ; dbo:architect dbr:Ann ; dbo:abstract "A mill."@en .
        dbr:Gaul dbo:wikiPageRedirects dbr:France . dbr:Old_Mill dbo:wikiPageRedirects dbr:Mill ;
        owl:sameAs <http://www.wikidata.org/entity/Q7> . dbr:Ann dbo:abstract "Far off."@en .
        dbr:Prado a dbo:Museum ; dbo:country dbr:Spain ; dbo:abstract "Far off."@en ."""
    labels = dump(tmp_path / "labels.ttl", 'dbr:Ann rdfs:label "Ann Lee"@en . dbr:Prado rdfs:label "Far off."@en .')
    staged, real = [], Staging._move_redirected

    def note(self):
        staged.extend(lines for (lines,) in self._database.execute("SELECT lines FROM statements"))
        real(self)

    monkeypatch.setattr(Staging, "_move_redirected", note)
    snapshot = world.add_dbpedia(dump(tmp_path / "a.ttl", body), labels, countries=["France"])
    assert (snapshot.entities, snapshot.skipped) == (1, {"resources outside the cut": 1})
    assert ("A mill." in "".join(staged), "Far off." in "".join(staged)) == (True, False)
    assert rows(world, "SELECT ?name ?link { dbr:Mill dbo:architect/rdfs:label ?name ; owl:sameAs ?link }") == [
        ("Ann Lee", "http://www.wikidata.org/entity/Q7")
    ]
