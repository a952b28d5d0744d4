import json
import signal
import subprocess
import sys
import time

import pytest
from kb_samples import Map, dump, rows, small_world, turtle

from geosdk import BundleError, GeoReasoner, GeoSDKError, InputError
from geosdk.storage.change import change

POPULATION = "SELECT ?n ?g { GRAPH ?g { dbr:Paris dbo:populationTotal ?n } }"


@pytest.fixture
def world(tmp_path, monkeypatch):
    return small_world(tmp_path, monkeypatch)


def state(bundle):
    return sorted(bundle.path.iterdir()), (bundle.path / "manifest.json").read_bytes()


def command(bundle, *arguments):
    return [sys.executable, "-m", "geosdk.cli", *map(str, arguments), "--bundle", str(bundle.path)]


def many_lakes(path):
    return dump(path, "".join(f"dbr:L{n} a dbo:Lake ; wgs:lat 1.{n} ; wgs:long 2.{n} .\n" for n in range(4000)))


@pytest.mark.parametrize(
    "body",
    [
        "dbr:Paris dbo:populationTotal 7 .",
        "ex:p owl:sameAs dbr:Paris ; dbo:populationTotal 7 .",
        "dbr:Paris owl:sameAs ex:p . ex:p dbo:populationTotal 7 .",
        'ex:p a dbo:City ; rdfs:label "Paris" ; wgs:lat 48.86 ; wgs:long 2.34 ; dbo:populationTotal 7 .',
    ],
    ids=["iri", "link", "link back", "name and position"],
)
def test_own_fact_overrules_until_it_is_removed(world, tmp_path, body):
    world.add_rdf(turtle(tmp_path / "mine.ttl", body))
    assert rows(world, POPULATION) == [("7", "urn:geosdk:source:rdf:mine")]
    assert len(rows(world, "SELECT ?s { ?s a dbo:City }")) == 2
    assert world.remove_snapshot("mine").status == "removed"
    assert rows(world, POPULATION) == [("2100000", "urn:geosdk:source:atlas")]


def test_namesake_far_away_is_another_thing(world, tmp_path):
    body = 'ex:p a dbo:City ; rdfs:label "Paris" ; wgs:lat 33.66 ; wgs:long -95.55 ; dbo:populationTotal 7 .'
    world.add_rdf(turtle(tmp_path / "mine.ttl", body))
    assert rows(world, POPULATION) == [("2100000", "urn:geosdk:source:atlas")]


def test_map_and_dbpedia_meet_by_wikipedia_tag_in_either_order(world, tmp_path):
    drawn = Map()
    drawn.node((3.0, 47.0), tourism="museum", name="Musée du Sel", wikipedia="en:Salt Museum")
    world.add_dbpedia(dump(tmp_path / "d.ttl", "dbr:Salt_Museum a dbo:Museum ; dbo:floorCount 2 ."))
    world.add_osm(drawn.write(tmp_path / "m.osm"))
    assert rows(world, "SELECT ?n ?f { ?s a dbo:Museum ; rdfs:label ?n ; dbo:floorCount ?f }") == [
        ("Musée du Sel", "2")
    ]
    assert len(rows(world, "SELECT ?s { ?s a dbo:Museum }")) == 2


def test_same_file_twice_changes_nothing_and_a_newer_one_replaces_it(world, tmp_path):
    path = turtle(tmp_path / "mine.ttl", "dbr:Paris dbo:populationTotal 7 .")
    world.add_rdf(path)
    before = state(world)
    assert world.add_rdf(path, name="other").status == "unchanged"
    assert state(world) == before
    assert world.add_rdf(turtle(path, "dbr:Paris dbo:populationTotal 8 .")).status == "replaced"
    assert [number for number, _ in rows(world, POPULATION)] == ["8"]


def test_setup_keeps_what_was_added_and_what_was_removed(world, tmp_path):
    with change(world.path) as pending:
        pending.manifest.declined.remove("helsinki")
    world.setup().add_rdf(turtle(tmp_path / "mine.ttl", "dbr:Paris dbo:populationTotal 7 ."))
    with GeoReasoner(world) as geo:
        assert geo.reverse(60.17035, 24.9412).street == "Kaivokatu"
    world.remove_snapshot("helsinki")
    assert [snapshot.name for snapshot in world.setup().snapshots()] == ["world", "mine"]


def test_open_reader_goes_on_seeing_the_bundle_as_it_was(world, tmp_path):
    with GeoReasoner(world) as geo:
        world.add_rdf(turtle(tmp_path / "mine.ttl", "dbr:Paris dbo:populationTotal 7 ."))
        world.remove_snapshot("mine")
        world.add_rdf(tmp_path / "mine.ttl")
        assert [row.n.value for row in geo.sparql(POPULATION)] == [2100000]


@pytest.mark.parametrize("stage", ["snapshot-lakes*/scratch*", "knowledge*/scratch*"])
def test_kill_leaves_the_bundle_as_it_was(world, tmp_path, stage):
    path, manifest = many_lakes(tmp_path / "lakes.ttl"), state(world)[1]
    with subprocess.Popen(command(world, "kb", "add-dbpedia", path)) as process:
        while process.poll() is None and not any(world.path.glob(stage)):
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert state(world)[1] == manifest
    assert world.faults() == []
    assert world.add_dbpedia(path).entities == 4000
    assert len(list(world.path.glob("*.part-*"))) == 3


@pytest.mark.parametrize("most_bytes", [20_000, 600_000])
def test_full_disk_leaves_the_bundle_as_it_was(world, tmp_path, most_bytes):
    resource = pytest.importorskip("resource")
    before = state(world)
    done = subprocess.run(
        command(world, "kb", "add-dbpedia", many_lakes(tmp_path / "lakes.ttl")),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "free some space" in done.stderr
    assert state(world) == before
    assert world.faults() == []


def test_damaged_snapshot_is_named_and_can_be_removed(world, tmp_path):
    world.add_rdf(turtle(tmp_path / "mine.ttl", "dbr:Paris dbo:populationTotal 7 ."))
    next(world.path.glob("snapshot-mine*/*")).write_bytes(b"x")
    with pytest.raises(BundleError, match="kb remove mine"):
        world.setup()
    world.remove_snapshot("mine")
    assert world.faults() == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("ex:a ex:b", "not valid Turtle"),
        ("ex:a wgs:lat 151 ; wgs:long 3 .", "no valid position"),
        ('ex:a geo:asWKT "POINT(1"^^geo:wktLiteral .', "bad geometry"),
        ("", "no triples"),
    ],
)
def test_faulty_rdf_is_explained(world, tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        world.add_rdf(turtle(tmp_path / "mine.ttl", body))


@pytest.mark.parametrize(("name", "message"), [("wrld", "did you mean 'world'"), ("world", "cannot be removed")])
def test_removal_is_explained(world, name, message):
    with pytest.raises(InputError, match=message):
        world.remove_snapshot(name)


def test_commands_print_only_results(world, tmp_path):
    def run(*arguments):
        return subprocess.run(command(world, *arguments), capture_output=True, text=True, check=True).stdout

    path = turtle(tmp_path / "mine.ttl", '[] a gs:Cafe ; rdfs:label "Tea, too" .')
    assert json.loads(run("kb", "add-rdf", path, "--json"))["classes"] == {"gs:Cafe": 1}
    assert [line.split()[0] for line in run("kb", "list").splitlines()] == ["name", "world", "mine"]
    query = "SELECT ?name ?none { ?s a gs:Cafe ; rdfs:label ?name }"
    assert run("sparql", query, "--format", "csv") == 'name,none\n"Tea, too",\n'
    assert json.loads(run("sparql", query, "--json"))["results"]["bindings"] == [
        {"name": {"type": "literal", "value": "Tea, too"}}
    ]


def test_missing_importer_names_the_install_command_of_a_checkout(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "osmium", None)
    with pytest.raises(GeoSDKError, match=r'needs osmium; run `pip install "\.\[kb\]"`'):
        world.add_osm(__file__)
