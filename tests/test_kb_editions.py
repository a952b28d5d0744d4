"""A newer edition of a thing replaces it. Another thing in a file of the same name never does."""

import gzip
import shutil

import pytest
from bundle_samples import stored_copy
from kb_samples import Map, dump, rows, turtle
from typer.testing import CliRunner

from geosdk import Bundle
from geosdk.cli import app

NAMES = "SELECT ?n { ?s wgs:lat ?lat ; rdfs:label ?n }"


@pytest.fixture
def bundle(tmp_path):
    return Bundle(tmp_path / "bundle").create_empty()


@pytest.fixture
def file(tmp_path):
    def make(name):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        return path

    return make


def town(path, west, names, *, width=0.01, amenity="cafe", first_id=1):
    """A box with a post box in each corner, and places along its middle."""
    drawn = Map((west, 47, west + width, 47.01))
    for _ in range(1, first_id):
        drawn.node((west, 47))
    for corner in [(west + share * width, lat) for share in (0.01, 0.99) for lat in (47.0001, 47.0099)]:
        drawn.node(corner, amenity="post_box")
    for number, name in enumerate(names, 1):
        drawn.node((west + width * number / (len(names) + 1), 47.005), amenity=amenity, name=name)
    return drawn.write(path)


def outcome(snapshot):
    return snapshot.name, snapshot.status


@pytest.mark.parametrize("second", ["moscow/map.osm", "monaco/map.osm"], ids=["another folder", "the same path"])
def test_map_of_another_place_is_added_and_each_is_replaced_by_its_own_edition(bundle, file, second, capsys):
    bundle.add_osm(town(file("monaco/map.osm"), 7, ["Port"]))
    assert outcome(bundle.add_osm(town(file(second), 37, ["Kremlin"]))) == ("map-2", "added")
    assert "Keeping map," in capsys.readouterr().err
    assert rows(bundle, NAMES) == ["Kremlin", "Port"]
    assert outcome(bundle.add_osm(town(file("new/map.osm"), 37, ["Arbat"]))) == ("map-2", "replaced")
    assert outcome(bundle.add_osm(town(file("new/map.osm"), 7, ["Rock"], first_id=50))) == ("map", "replaced")
    assert rows(
        bundle, "SELECT ?n ?g { GRAPH ?g { ?s a gs:Cafe ; rdfs:label ?n ; geo:hasGeometry/geo:asWKT ?w } }"
    ) == [
        ("Arbat", "urn:geosdk:source:osm:map-2"),
        ("Rock", "urn:geosdk:source:osm:map"),
    ]


@pytest.mark.parametrize(("west", "width"), [(7.01, 0.01), (7.003, 0.01), (7, 0.005)], ids=["next", "overlap", "part"])
def test_map_that_leaves_out_some_of_the_ground_is_no_edition(bundle, file, west, width):
    bundle.add_osm(town(file("map.osm"), 7, "ABCDEFGH"))
    assert bundle.add_osm(town(file("map.osm"), west, "XY", width=width, first_id=50)).status == "added"


def test_query_for_other_things_in_the_same_place_is_no_edition(bundle, file):
    for number, amenity in enumerate(("pharmacy", "hospital")):
        path = town(file("export.osm"), 7, [amenity] * 3, amenity=amenity, first_id=50 * number)
        path.write_text(path.read_text().replace("<osm ", '<osm generator="Overpass API" '))
        assert bundle.add_osm(path).status == "added"


def test_real_extracts_of_one_name_are_both_kept(bundle, file, shared):
    for folder, name in (("monaco", "monaco"), ("moscow", "moscow-centre")):
        path = shutil.copyfile(shared / "knowledge" / "osm" / f"{name}.osm.pbf", file(f"{folder}/map.osm.pbf"))
        assert bundle.add_osm(path).status == "added"
    assert [snapshot.name for snapshot in bundle.snapshots()] == ["map", "map-2"]


def lakes(path, names):
    body = (
        f'dbr:{name} a dbo:Lake ; rdfs:label "{name}"@en ; wgs:lat {ord(name) - 60} ; wgs:long 2 .' for name in names
    )
    return dump(path, "\n".join(body))


def test_dbpedia_release_replaces_the_last_and_a_dump_of_other_places_does_not(bundle, file):
    bundle.add_dbpedia(lakes(file("2021/places.ttl"), "ABCD"))
    assert outcome(bundle.add_dbpedia(lakes(file("2022/places.ttl"), "ABCE"))) == ("places", "replaced")
    assert outcome(bundle.add_dbpedia(lakes(file("2022/places.ttl"), "AXYZ"))) == ("places-2", "added")
    assert rows(bundle, NAMES) == list("ABCEXYZ")


FACTS = "ex:a dbo:height 1 ; dbo:width 1 . ex:b dbo:height 1 . ex:c dbo:height 1 ."


@pytest.mark.parametrize(
    ("second", "body", "status"),
    [
        ("a/facts.ttl", "ex:a dbo:length 2 .", "replaced"),
        ("a/facts.ttl", "ex:x dbo:height 2 .", "added"),
        ("b/facts.ttl", FACTS.replace("1", "2") + " ex:d dbo:height 2 .", "replaced"),
        ("b/facts.ttl", "ex:a dbo:height 2 ; dbo:width 2 . ex:b dbo:height 2 .", "added"),
        ("b/facts.ttl", FACTS.replace("height", "depth"), "added"),
    ],
    ids=["cut down in place", "overwritten", "moved and grown", "elsewhere, lacking a fact", "elsewhere, other facts"],
)
def test_own_facts_are_replaced_only_by_their_edition(bundle, file, second, body, status):
    bundle.add_rdf(turtle(file("a/facts.ttl"), FACTS))
    assert bundle.add_rdf(turtle(file(second), body)).status == status


def test_blank_nodes_and_the_source_follow_a_snapshot_to_its_free_name(bundle, file):
    for name in ("Tea", "Cake"):
        body = f'_:x a gs:Cafe ; rdfs:label "{name}" . <urn:geosdk:source:rdf:mine> rdfs:comment "{name}" .'
        bundle.add_rdf(turtle(file(f"{name}/mine.ttl"), body))
    assert rows(bundle, "SELECT ?n ?g { GRAPH ?g { ?s a gs:Cafe ; rdfs:label ?n . ?g rdfs:comment ?n } }") == [
        ("Cake", "urn:geosdk:source:rdf:mine-2"),
        ("Tea", "urn:geosdk:source:rdf:mine"),
    ]


def test_chosen_name_replaces_whatever_bears_it(bundle, file):
    bundle.add_osm(town(file("map.osm"), 7, ["Port"]))
    assert bundle.add_osm(town(file("map.osm"), 37, ["Kremlin"]), name="map").status == "replaced"


def test_snapshots_that_were_stored_earlier_are_told_apart_too(tmp_path, file):
    bundle = stored_copy(tmp_path / "stored")
    sources = {snapshot.name: snapshot.source for snapshot in bundle.snapshots()}
    assert outcome(bundle.add_osm(town(file(sources["lyon"]), 37, ["Kremlin"]))) == ("lyon-2", "added")
    assert outcome(bundle.add_rdf(turtle(file(f"b/{sources['mine']}"), FACTS))) == ("mine-2", "added")
    (stored,) = bundle.path.glob("snapshot-mine.part-*/*")
    triples = "".join(
        line.rpartition(" <")[0] + " .\n" for line in gzip.decompress(stored.read_bytes()).decode().splitlines()
    )
    edition = turtle(file(sources["mine"]), triples.replace("2000001", "2000002"))
    assert outcome(bundle.add_rdf(edition)) == ("mine", "replaced")


def test_damaged_snapshot_is_repaired_by_importing_it_again(bundle, file):
    bundle.add_rdf(turtle(file("facts.ttl"), FACTS))
    next(bundle.path.glob("snapshot-facts*/*")).write_bytes(b"x")
    assert outcome(bundle.add_rdf(file("facts.ttl"))) == ("facts", "replaced")
    assert bundle.faults() == []


def test_bundle_holds_no_folder_name_of_what_was_imported(bundle, file, tmp_path):
    bundle.add_osm(town(file("private-folder/map.osm"), 7, ["Port"]))
    bundle.add_dbpedia(lakes(file("private-folder/places.ttl"), "A"))
    bundle.add_rdf(turtle(file("private-folder/facts.ttl"), FACTS))
    for path in filter(lambda path: path.is_file(), bundle.path.rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert (b"private-folder" in content, tmp_path.name.encode() in content) == (False, False), path


def test_fact_about_a_known_place_is_reported_as_kept(bundle, file):
    path = turtle(file("mine.ttl"), "dbr:Helsinki dbo:populationTotal 684018 .")
    done = CliRunner().invoke(app, ["kb", "add-rdf", str(path), "--bundle", str(bundle.path)])
    assert (done.exit_code, done.stdout, done.stderr) == (0, "Added mine: 4 quads.\n", "")
