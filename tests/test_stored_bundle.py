"""Every release must open the bundles that earlier ones made, wherever they are put."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from bundle_samples import FORMAT_1, stored_copy
from kb_samples import Map, dump, rows, small_world, turtle

from geosdk import Bundle, BundleError, GeoReasoner
from geosdk.locate.scene.photo_index import References

SNAPSHOTS = [("world", "world"), ("lyon", "osm"), ("mine", "rdf")]
AFTER_SET_UP = [("world", "world"), ("itu-climate", "world"), ("guidebook", "world"), ("lyon", "osm"), ("mine", "rdf")]
PEOPLE_OF_PARIS = "SELECT ?people WHERE { dbr:Paris dbo:populationTotal ?people }"


def test_format_1_is_whole_and_lists_its_parts():
    bundle = Bundle(FORMAT_1)
    assert bundle.faults() == []
    assert [(it.name, it.kind) for it in bundle.snapshots()] == SNAPSHOTS
    assert [(it.name, it.places, it.snippets) for it in bundle.indexes()] == [("trip", 12, 1)]


def test_format_1_answers_from_its_knowledge():
    with GeoReasoner(FORMAT_1) as geo:
        place = geo.reverse(48.85, 2.35)
        near = "SELECT ?n { ?s a dbo:Restaurant ; rdfs:label ?n FILTER(geof:distance(?s, dbr:Paris, uom:metre) < 500) }"
        assert [str(name) for (name,) in geo.sparql(near)] == ["Café Zoë"]
    assert (place.country_code, place.city) == ("FR", "Paris")


def test_format_1_index_is_searched(tmp_path):
    bundle = stored_copy(tmp_path / "旅 #1 100%?")
    references, vectors = References(bundle.open()), np.eye(16, dtype=np.float32)
    (place,), (snippet,) = references.places(vectors[3], 1), references.snippets(vectors[12], 1)
    assert (place.name, place.position, place.similarity) == ("Stop 3", (43.0, 2.5), 1.0)
    assert (snippet.snippet, snippet.countries) == ("Street names are on blue plates.", ("FR",))


def test_format_1_can_be_added_to_and_compiled_again(tmp_path):
    bundle = stored_copy(tmp_path / "bundle")
    assert rows(bundle, PEOPLE_OF_PARIS) == ["2000001"]
    bundle.add_rdf(turtle(tmp_path / "more.ttl", 'ex:inn a dbo:Hotel ; rdfs:label "Inn" .'))
    bundle.remove_snapshot("mine")
    assert rows(bundle, PEOPLE_OF_PARIS) == ["2100000"]
    assert rows(bundle, "SELECT ?name WHERE { ?inn a dbo:Hotel ; rdfs:label ?name }") == ["Inn"]
    assert (bundle.faults(), len(bundle.indexes())) == ([], 1)


def test_set_up_keeps_the_extract_the_own_facts_and_the_index_of_format_1(tmp_path, monkeypatch):
    small_world(tmp_path, monkeypatch)
    bundle = stored_copy(tmp_path / "stored").setup()
    assert (bundle.faults(), [(kb.name, kb.kind) for kb in bundle.snapshots()]) == ([], AFTER_SET_UP)
    assert rows(bundle, PEOPLE_OF_PARIS) == ["2000001"]
    pharmacy = "SELECT ?name ?hours { ?s a gs:Pharmacy ; rdfs:label ?name ; gs:openingHours ?hours }"
    assert rows(bundle, pharmacy) == [("Pharmacie du Pont", "Mo-Sa 09:00-19:00")]
    assert [(index.name, index.places, index.snippets) for index in bundle.indexes()] == [("trip", 12, 1)]


def bound_by_permissions():
    """A prefix for a command. Root may write anywhere until it gives up its capabilities."""
    if os.geteuid() != 0:
        return []
    prefix = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    if not shutil.which("setpriv") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("root ignores permissions, and setpriv cannot drop its capabilities here")
    return prefix


@pytest.mark.skipif(sys.platform == "win32", reason="sets POSIX permissions")
def test_moved_read_only_bundle_answers_and_refuses_a_change(tmp_path):
    script = """
import sys, numpy
from geosdk import Bundle, BundleError, GeoReasoner
from geosdk.locate.scene.photo_index import References
bundle = Bundle(sys.argv[1])
with GeoReasoner(bundle) as geo:
    print(geo.reverse(48.85, 2.35).city, geo.sparql("ASK { dbr:Seine a dbo:River }").askAnswer, bundle.faults())
print(References(bundle.open()).places(numpy.eye(16)[3], 1)[0].name)
try:
    bundle.remove_index("trip")
except BundleError as error:
    print(error)
"""
    prefix = bound_by_permissions()
    root = stored_copy(tmp_path / "bundle").path.rename(tmp_path / "clé #1 100%?")
    for path in (root, *root.rglob("*")):
        path.chmod(0o555 if path.is_dir() else 0o444)
    try:
        printed = subprocess.check_output([*prefix, sys.executable, "-c", script, root], text=True).splitlines()
    finally:
        for path in (root, *root.rglob("*")):
            path.chmod(0o755)
    assert printed[:2] == ["Paris True []", "Stop 3"]
    assert "cannot be written (Permission denied)" in printed[2]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_file_whose_name_is_not_unicode_is_imported_but_such_a_bundle_is_refused(tmp_path):
    bundle, stem = stored_copy(tmp_path / "bundle"), tmp_path / "caf\udce9"
    (town := Map()).node((2.35, 48.85), amenity="cafe", name="Chez Jo")
    added = [
        bundle.add_rdf(turtle(stem.with_suffix(".TTL"), "ex:inn a dbo:Hotel .")),
        bundle.add_dbpedia(dump(stem.with_suffix(".nt"), "dbr:Mere a dbo:Lake .")),
        bundle.add_osm(town.write(stem.with_suffix(".osm"))),
    ]
    assert [it.source for it in added] == [rf"caf\udce9.{ending}" for ending in ("TTL", "nt", "osm")]
    with pytest.raises(BundleError, match="rename"):
        GeoReasoner(bundle.path.rename(stem))
