"""Each snapshot is compiled into files of its own, so that a change costs about what that snapshot does."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import shapely
from kb_samples import Map, dump, rows, small_world, turtle

from geosdk import Bundle, BundleError, GeoReasoner
from geosdk.knowledge.index_file import packed, shapes_in
from geosdk.setup import estimates, snapshots
from geosdk.setup.compiler import build, loader, tables
from geosdk.storage.change import change

QUADS = "SELECT ?s ?p ?o ?g { GRAPH ?g { ?s ?p ?o } }"
ENTITIES = "SELECT iri, name, lat, lon, classes, prominence, population, countries, state, has_shape FROM entity"
NAMES = "SELECT key, kind, iri FROM name JOIN entity ON entity.id = name.entity"


@pytest.fixture
def world(tmp_path, monkeypatch):
    return small_world(tmp_path, monkeypatch)


@pytest.fixture
def compiled(monkeypatch):
    """The names of the snapshots that have been compiled."""
    names, real = [], build.Build._compile
    monkeypatch.setattr(build.Build, "_compile", lambda self, it, to: (names.append(it.name), real(self, it, to))[1])
    return names


def town(path, lon, first_id, name, *, outlined=False):
    drawn = Map()
    drawn.nodes += [""] * first_id
    drawn.node((lon, 47.0), amenity="cafe", name=name)
    if outlined:
        drawn.area(lon - 0.01, 46.99, lon + 0.01, 47.01, boundary="administrative", admin_level="8", name="Ville")
    return drawn.write(path)


def contents(bundle):
    with GeoReasoner(bundle) as geo:
        gazetteer = geo._engine.knowledge().gazetteer
        return rows(bundle, QUADS), *(sorted(gazetteer.rows(sql), key=str) for sql in (ENTITIES, NAMES))


def compiled_afresh(bundle):
    with change(bundle.path) as pending:
        del pending.manifest.parts["knowledge"]
    return contents(bundle.setup())


def test_change_compiles_only_what_it_can_bear_on_and_equals_a_fresh_compilation(world, tmp_path, compiled):
    def compiled_by(call, *arguments, **options):
        compiled.clear()
        call(*arguments, **options)
        return list(compiled)

    world.add_osm(town(tmp_path / "west.osm", 1.0, 0, "West", outlined=True))
    world.add_osm(town(tmp_path / "within.osm", 1.001, 100, "Within"))
    assert compiled_by(world.add_osm, town(tmp_path / "east.osm", 5.0, 200, "East")) == ["east"]
    assert compiled_by(world.add_rdf, turtle(tmp_path / "mine.ttl", 'dbr:Seine rdfs:label "Sequana" .')) == ["mine"]
    assert rows(world, "SELECT ?name { ?s dbo:city/rdfs:label 'Ville' ; rdfs:label ?name }") == ["West", "Within"]
    assert compiled_by(world.add_osm, town(tmp_path / "new.osm", 1.0, 0, "Newer"), name="west") == [
        "west",
        "within",
        "mine",
    ]
    assert rows(world, "SELECT ?s { ?s dbo:city ?city }") == []
    assert compiled_by(world.remove_snapshot, "within") == ["mine"]
    assert (contents(world), world.faults()) == (compiled_afresh(world), [])
    assert compiled_by(world.remove_snapshot, "mine") == []
    assert rows(world, "SELECT ?name { dbr:Seine rdfs:label ?name }") == ["Seine"]


def test_map_that_shares_an_id_with_a_far_one_is_compiled_again_when_that_goes(world, tmp_path):
    world.add_osm(town(tmp_path / "west.osm", 1.0, 0, "West"))
    world.add_rdf(turtle(tmp_path / "mine.ttl", "<https://www.openstreetmap.org/node/1> gs:phone '12' ."))
    world.add_osm(town(tmp_path / "east.osm", 5.0, 0, "East"))
    world.add_osm(town(tmp_path / "other.osm", 3.0, 50, "Other"), name="west")
    assert contents(world) == compiled_afresh(world)


def test_revised_entity_is_found_once_and_keeps_its_shape(world, tmp_path):
    world.add_rdf(turtle(tmp_path / "one.ttl", 'dbr:France skos:altLabel "Gaul" .'))
    world.add_rdf(turtle(tmp_path / "two.ttl", "dbr:France dbo:populationTotal 7 ."))
    with GeoReasoner(world) as geo:
        matches = geo._engine.knowledge().gazetteer.named(["france", "gaul"])
        assert [(it.key, it.thing.population) for it in matches] == [("france", 7), ("gaul", 7)]
        assert geo.reverse(45.0, 1.0).country == "France"


def test_removed_snapshot_leaves_no_file_and_the_others_are_not_written_again(world, tmp_path):
    def large_files():
        return {
            path.stat().st_ino for path in world.path.glob("knowledge*/**/*.s[sq][tl]*") if "000009" not in path.name
        }

    before = large_files()
    world.add_rdf(turtle(tmp_path / "mine.ttl", "dbr:Paris dbo:populationTotal 7 ."))
    assert large_files() > before
    world.remove_snapshot("mine")
    assert large_files() == before


def test_removal_writes_no_large_file(world, tmp_path):
    resource = pytest.importorskip("resource")
    world.add_dbpedia(dump(tmp_path / "lakes.ttl", "".join(f"dbr:L{n} a dbo:Lake .\n" for n in range(3000))))
    world.add_rdf(turtle(tmp_path / "mine.ttl", "dbr:Paris dbo:populationTotal 7 ."))
    assert max(path.stat().st_size for path in world.path.glob("knowledge*/*.sqlite")) > 150_000
    subprocess.run(
        [sys.executable, "-m", "geosdk.cli", "kb", "remove", "mine", "--bundle", world.path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        check=True,
    )
    assert ([it.name for it in world.snapshots()], world.faults()) == (["world", "lakes"], [])


def test_many_batches_and_a_file_system_without_links_give_the_same(world, tmp_path, monkeypatch):
    def no_link(*_):
        raise PermissionError

    body = "".join(f"ex:l{n} a dbo:Lake ; rdfs:label 'Lake {n}' .\n" for n in range(12))
    world.add_rdf(turtle(tmp_path / "mine.ttl", f"{body} ex:l1 owl:sameAs ex:l2 . dbr:Paris dbo:populationTotal 7 ."))
    whole = contents(world)
    world.remove_snapshot("mine")
    monkeypatch.setattr(loader, "BATCH_BYTES", 1500)
    monkeypatch.setattr(tables, "KEYS_A_FILE", 10)
    monkeypatch.setattr(tables, "MIN_FREED_BYTES", 0)
    monkeypatch.setattr(os, "link", no_link)
    world.add_rdf(tmp_path / "mine.ttl")
    world.add_rdf(turtle(tmp_path / "more.ttl", "ex:inn a dbo:Hotel ."))
    world.remove_snapshot("more")
    assert (contents(world), world.faults()) == (whole, [])


def test_set_up_compiles_only_the_damaged_snapshot_and_an_import_names_the_damage(world, tmp_path, compiled):
    world.add_osm(town(tmp_path / "west.osm", 1.0, 0, "West"))
    (index,) = world.path.glob("knowledge*/index-2.sqlite")
    index.write_bytes(index.read_bytes().replace(b"West", b"Best"))
    with pytest.raises(BundleError, match=r"index-2\.sqlite does not match.*geosdk setup"):
        world.add_rdf(turtle(tmp_path / "mine.ttl", "ex:inn a dbo:Hotel ."))
    compiled.clear()
    assert (world.setup().faults(), compiled) == ([], ["west"])


@pytest.mark.parametrize(
    ("free", "refusal"), [(100, "Importing lakes needs at least"), (20_000, "Compiling lakes needs")]
)
def test_import_that_would_not_fit_is_refused_and_a_removal_is_not(world, tmp_path, monkeypatch, free, refusal):
    world.add_rdf(turtle(tmp_path / "mine.ttl", "ex:inn a dbo:Hotel ."))
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    with pytest.raises(BundleError, match=f"{refusal}.*Free some space"):
        world.add_rdf(turtle(tmp_path / "lakes.ttl", "".join(f"ex:l{n} a dbo:Lake .\n" for n in range(200))))
    world.remove_snapshot("mine")
    assert ([it.name for it in world.snapshots()], world.faults()) == (["world"], [])


def test_long_import_says_what_it_will_take(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=9e9))
    with (path := tmp_path / "country.osm.pbf").open("wb") as file:
        file.truncate(400_000_000)
    estimates.check_import(tmp_path, "country", "osm", [path])
    said = capsys.readouterr().err
    assert said.startswith("Importing country should take")
    assert said.endswith("GB of disk; 9.0 GB is free.\n")


def test_packed_pieces_come_back_exactly():
    pieces = shapely.from_wkt(
        [
            "POLYGON ((-179.9999 -89.5, 0 0, 12.123456789 1e-9, -179.9999 -89.5), (1 1, 2 2, 1.5 3.25, 1 1))",
            "GEOMETRYCOLLECTION (POINT (180 90), LINESTRING (0.00005 0, -180 7.0001))",
        ]
    )
    blobs = [packed(pieces[0]), pieces[1].wkb, packed(pieces[1])]
    assert [shape.wkb for shape in shapes_in(blobs)] == [pieces[0].wkb, pieces[1].wkb, pieces[1].wkb]


def test_climate_grids_can_be_removed_for_good_with_nothing_compiled(bundle_path, tmp_path, compiled):
    bundle = Bundle(shutil.copytree(bundle_path, tmp_path / "bundle", copy_function=tables.share))
    question, facts = "How warm is Lisbon in July?", "SELECT ?s { ?s gs:monthlyRain|gs:relief ?o } LIMIT 1"
    with GeoReasoner(bundle) as geo:
        assert "ITU" in geo.ask(question).text
        assert bundle.remove_snapshot("itu-climate").size_bytes > 10_000_000
    with change(bundle.path) as pending:
        snapshots.add_shipped(pending)
    assert (compiled, rows(bundle, facts), list(bundle.path.glob("*itu*"))) == ([], [], [])
    with GeoReasoner(bundle) as geo:
        assert geo.ask(question).reason == "not_covered"
        assert geo.ask("What is the population of Lisbon?").values


def test_query_for_the_worlds_towns_passes_over_a_large_extract_unless_that_has_some_of_the_kind(world, tmp_path):
    drawn = Map((1.0, 46.0, 2.0, 47.0))
    for lon, lat in ((1.01, 46.01), (1.01, 46.99), (1.99, 46.01), (1.99, 46.99)):
        drawn.node((lon, lat), tourism="museum", name=f"Museum {lon} {lat}")
    world.add_osm(drawn.write(tmp_path / "region.osm"))
    with GeoReasoner(world) as geo:
        placing = geo._engine.knowledge().graphs_placing
        assert placing(["dbo:City"]) == ["urn:geosdk:source:atlas", "urn:geosdk:source:notes"]
        assert placing(["dbo:Museum"]) == placing(["dbo:City", "gs:SmallTown"]) == []
