"""A flipped byte is named, and gives a ``BundleError`` or does no harm. tests/slow does the same to the models."""

import json
import os
import random
import shutil
import time
from contextlib import closing

import numpy as np
import pytest
from bundle_samples import FORMAT_1, flipped, stored_copy, strays
from hypothesis import given, settings
from hypothesis import strategies as st
from kb_samples import small_world, turtle

from geosdk import BundleError, GeoReasoner
from geosdk.knowledge.sparql_worker import Engine, Request
from geosdk.locate.scene.photo_index import References
from geosdk.storage import checked
from geosdk.storage.change import change
from geosdk.storage.indexes import Shelf
from geosdk.storage.manifest import (
    MANIFEST,
    SPARE_MANIFEST,
    FileRecord,
    Manifest,
    PartRecord,
    _checksum,
    faults_of,
    read_manifest,
    sha256_of,
)

FILES = sorted(it.relative_to(FORMAT_1).as_posix() for it in FORMAT_1.glob("*/**/*") if it.is_file())
EVERYTHING = Request("SELECT * { ?s ?p ?o }", 60, 1000, {}, {})
USES = [
    lambda geo: geo.reverse(48.85, 2.35),
    lambda geo: (len(geo.graph), set(geo.graph)),
    lambda geo: set(Engine(geo._engine.bundle.part("knowledge")).run(EVERYTHING).rows),
    lambda geo: References(geo._engine.bundle).places(np.arange(16) / 36, 12),
    lambda geo: References(geo._engine.bundle).snippets(np.arange(16) / 36, 1),
]


def outcomes(bundle):
    """What each use gives, or its error."""
    with GeoReasoner(bundle) as geo:
        for use in USES:
            try:
                yield use(geo)
            except BundleError as error:
                yield error


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return stored_copy(tmp_path_factory.mktemp("damage") / "bundle")


@pytest.fixture(scope="module")
def sound(copy):
    return list(outcomes(copy))


@pytest.mark.parametrize("name", [name for name in FILES if (FORMAT_1 / name).stat().st_size])
def test_flipped_byte_is_named_and_never_changes_a_result(copy, sound, name):
    path = copy.path / name
    size = path.stat().st_size
    for offset in (0, random.Random(name).randrange(size), size - 1):
        with flipped(path, offset):
            assert copy.faults() == [f"{name} does not match its hash"]
            for outcome, right in zip(outcomes(copy), sound, strict=True):
                assert name in str(outcome) if isinstance(outcome, BundleError) else outcome == right


@pytest.fixture
def hashed(monkeypatch, tmp_path):
    """Makes every file a large one, and lists those that are read through."""
    names = []
    monkeypatch.setattr("geosdk.storage.reader.HASHED_UP_TO_BYTES", 0)
    monkeypatch.setattr(checked, "user_cache", lambda name: tmp_path / "cache" / name)
    monkeypatch.setattr(checked, "_notes_of_process", {})
    monkeypatch.setattr("geosdk.storage.manifest.sha256_of", lambda path: (names.append(path.name), sha256_of(path))[1])
    return names


def country_of_paris(bundle):
    time.sleep(2 * checked.FINE_TICK_NS / 1e9)
    with GeoReasoner(bundle) as geo:
        return geo.reverse(48.85, 2.35).country


def test_large_file_is_checked_once_and_again_after_a_copy_or_a_change(tmp_path, hashed):
    bundle = stored_copy(tmp_path / "bundle")
    for _ in range(2):
        assert (country_of_paris(bundle), hashed.count("index.sqlite")) == ("France", 1)
        checked._notes_of_process.clear()
    moved = shutil.copytree(bundle.path, tmp_path / "copy")
    assert (country_of_paris(moved), hashed.count("index.sqlite")) == ("France", 2)
    (index,) = bundle.path.glob("knowledge*/index.sqlite")
    before = index.stat()
    index.write_bytes(index.read_bytes().replace(b"France", b"Grance"))
    os.utime(index, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        with pytest.raises(BundleError, match=r"index\.sqlite does not match"):
            country_of_paris(bundle)


def test_large_file_is_checked_once_a_process_where_no_note_can_be_written(tmp_path, hashed):
    (tmp_path / "cache").write_text("no folder")
    bundle = stored_copy(tmp_path / "bundle")
    assert ([country_of_paris(bundle) for _ in range(2)], hashed.count("index.sqlite")) == (["France"] * 2, 1)


@pytest.mark.parametrize(("name", "text"), [("places/vectors.npy", b"16)"), ("places/entries.sqlite", b"Stop 3")])
def test_large_index_of_photos_is_named_before_it_is_read(copy, hashed, name, text):
    (path,) = copy.path.glob(f"index-*/{name}")
    with flipped(path, path.read_bytes().index(text), 1), pytest.raises(BundleError, match=f"{name} does not match"):
        Shelf(copy.open().part("index-trip"), "places")


def test_foreign_error_is_blamed_on_the_bundle_only_if_it_is_damaged(copy):
    with closing(copy.open()) as opened:
        with pytest.raises(KeyError), opened.blaming():
            raise KeyError
        index = opened.part("knowledge").folder / "index.sqlite"
        with flipped(index), pytest.raises(BundleError, match=r"index\.sqlite"), opened.blaming():
            raise KeyError


def test_any_flipped_byte_of_a_manifest_is_named(tmp_path):
    with change(tmp_path, repair=True) as pending:
        with pending.write("notes", recipe="1", source="Zoë", licence="none") as folder:
            (folder / "notes.txt").write_text("mine")
        pending.manifest.parts["notes"].about = {"count": 12}
        pending.manifest.declined.append("helsinki")
    for offset in range((tmp_path / MANIFEST).stat().st_size):
        for bits in (1, 0xFF):
            with flipped(tmp_path / MANIFEST, offset, bits), pytest.raises(BundleError, match=r"manifest\.json"):
                read_manifest(tmp_path)
    for name in (MANIFEST, SPARE_MANIFEST):
        with flipped(tmp_path / name):
            assert faults_of(tmp_path) == [f"{name} is not a valid manifest"]
    assert faults_of(tmp_path) == []


@pytest.mark.parametrize("harm", [lambda text: text.replace("not stated", "not slated"), lambda text: text[:-9], None])
def test_set_up_repairs_the_manifest_and_keeps_what_the_user_added(tmp_path, monkeypatch, harm):
    bundle = small_world(tmp_path, monkeypatch)
    bundle.add_rdf(turtle(tmp_path / "mine.ttl", "dbr:Paris dbo:populationTotal 7 ."))
    text = (path := bundle.path / MANIFEST).read_text()
    path.write_text(harm(text)) if harm else path.unlink()
    with pytest.raises(BundleError, match="geosdk setup"):
        GeoReasoner(bundle)
    assert [it.name for it in bundle.setup().snapshots()] == ["world", "mine"]
    assert (path.read_text(), bundle.faults(), strays(bundle)) == (text, [], set())


@pytest.mark.parametrize(
    ("text", "harmed"),
    [
        ('"kind": "rdf"', '"kind": "rdg"'),
        ('"places": 12', '"places": []'),
        ('"README.txt"', '"../manifest.json"'),
        ('"README.txt"', '"/README.txt"'),
        ('"README.txt"', '"README\\u0000"'),
    ],
)
def test_invalid_manifest_with_a_right_checksum_is_a_bundle_error(tmp_path, text, harmed):
    bundle = stored_copy(tmp_path / "bundle")
    fields = json.loads((FORMAT_1 / MANIFEST).read_text().replace(text, harmed))
    del fields["checksum"]
    (bundle.path / MANIFEST).write_text(json.dumps(fields | {"checksum": _checksum(fields)}))
    with pytest.raises(BundleError, match=r"manifest\.json"):
        bundle.snapshots() + bundle.indexes()


def test_manifest_without_a_checksum_is_refused(tmp_path):
    (tmp_path / MANIFEST).write_text(Manifest().model_dump_json())
    with pytest.raises(BundleError, match=r"manifest\.json is not a valid manifest.*geosdk setup"):
        read_manifest(tmp_path)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)
files = st.dictionaries(st.sampled_from(["a", ".b", "store/000009.sst", "é c.onnx"]), st.builds(FileRecord), max_size=2)
about = st.dictionaries(st.text(), values, max_size=2)
records = st.builds(PartRecord, folder=st.just("notes.part-0"), files=files, about=about)


@settings(max_examples=25)
@given(st.builds(Manifest, parts=st.dictionaries(st.text(), records, max_size=2), declined=st.lists(st.text())))
def test_manifest_reads_back_whatever_its_layout(tmp_path_factory, manifest):
    root, content = tmp_path_factory.getbasetemp(), manifest.sealed()
    for form in (content, content.replace(b"\n", b"\r\n"), json.dumps(json.loads(content)).encode()):
        (root / MANIFEST).write_bytes(form)
        assert read_manifest(root) == manifest
