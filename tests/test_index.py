import io
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from index_samples import encoder_of, jpeg, lend_encoder, places
from kb_samples import small_world
from PIL import ExifTags, Image, ImageEnhance

from geosdk import Bundle, BundleError, InputError
from geosdk.locate.scene.encoder import ImageEncoder
from geosdk.locate.scene.photo_index import References
from geosdk.photos.decode import read_photo
from geosdk.setup.indexing import listing
from geosdk.storage.change import change

TOWER, LAKE, TREES = (40.0, 116.25), (-33.5, -70.5), (48.5, 2.25)


@pytest.fixture(scope="module")
def encoder(bundle_path):
    return encoder_of(bundle_path)


@pytest.fixture(scope="module")
def template(tmp_path_factory, bundle_path):
    with pytest.MonkeyPatch.context() as patch:
        return lend_encoder(small_world(tmp_path_factory.mktemp("template"), patch), bundle_path)


@pytest.fixture
def bundle(template, tmp_path, encoder, monkeypatch):
    """It shares one real encoder, which remembers the photos that it has seen."""
    monkeypatch.setattr("geosdk.setup.indexing.embedding.ImageEncoder", lambda *_: encoder)
    shutil.copytree(template.path, tmp_path / "bundle", copy_function=os.link, ignore=shutil.ignore_patterns(".*"))
    return Bundle(tmp_path / "bundle")


@pytest.fixture
def trip(tmp_path):
    folder = tmp_path / "My Trip"
    (folder / "day 2").mkdir(parents=True)
    (folder / "tower.jpg").write_bytes(jpeg(0, TOWER))
    (folder / "day 2" / "lake.JPG").write_bytes(jpeg(1, LAKE))
    return folder


def table(folder, text):
    (folder / "list.csv").write_text(text, encoding="utf-8")
    return folder / "list.csv"


def run(bundle, *arguments):
    command = [sys.executable, "-m", "geosdk.cli", "index", *map(str, arguments), "--bundle", str(bundle.path)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_bundle_without_an_index_has_no_references(bundle, encoder):
    assert not References(bundle.open())
    assert places(bundle, encoder, jpeg(0)) == bundle.indexes() == []


def test_another_photo_of_a_place_finds_its_reference_at_the_plain_cosine(bundle, trip, encoder):
    index = bundle.add_index(trip)
    assert (index.name, index.status, index.places, index.added) == ("my-trip", "added", 2, 2)
    query = jpeg(1, shift=20)
    first, second = places(bundle, encoder, query)
    assert (first.position, second.position, first.index) == (LAKE, TOWER, "my-trip")
    lake, other = (encoder.embed(read_photo(it).image) for it in (jpeg(1), query))
    assert first.similarity == pytest.approx(lake @ other, abs=1e-5)


def test_unusable_photos_are_listed_and_other_files_are_passed_over(bundle, trip):
    files = {"indoors.jpg": jpeg(2), "half.jpg": jpeg(2, TREES)[:900], "x-copy.jpg": jpeg(0, TOWER)}
    for name, content in (files | {"._tower.jpg": b"mac", "notes.txt": b"words"}).items():
        (trip / name).write_bytes(content)
    index = bundle.add_index(trip)
    reasons = {it.input: it.reason for it in index.skipped}
    assert (index.places, index.embedded, reasons.keys()) == (2, 2, files.keys())
    assert "no position" in reasons["indoors.jpg"]
    assert "cut off" in reasons["half.jpg"]
    assert "same photo as tower.jpg" in reasons["x-copy.jpg"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_name_that_is_not_unicode_is_indexed_or_listed(bundle, trip):
    (trip / os.fsdecode(b"caf\xe9.jpg")).write_bytes(jpeg(2, TREES))
    (trip / os.fsdecode(b"th\xe9.jpg")).write_bytes(jpeg(3))
    report = json.loads(bundle.add_index(trip).model_dump_json())
    assert (report["places"], len(report["skipped"]), bundle.add_index(trip).status) == (3, 1, "unchanged")


def test_adding_again_embeds_only_what_is_new(bundle, trip):
    bundle.add_index(trip)
    manifest = (bundle.path / "manifest.json").read_bytes()
    again = bundle.add_index(trip)
    assert (again.status, again.embedded, (bundle.path / "manifest.json").read_bytes()) == ("unchanged", 0, manifest)
    (trip / "trees.jpg").write_bytes(jpeg(2, TREES))
    (trip / "tower.jpg").rename(trip / "renamed.jpg")
    grown = bundle.add_index(trip)
    assert (grown.status, grown.places, grown.added, grown.embedded) == ("updated", 3, 1, 1)


def test_corrected_position_replaces_the_wrong_one(bundle, trip, encoder):
    bundle.add_index(trip)
    (trip / "tower.jpg").write_bytes(jpeg(0, TREES))
    index = bundle.add_index(trip)
    assert (index.added, index.changed) == (0, 1)
    assert [it.position for it in places(bundle, encoder, jpeg(0))] == [TREES, LAKE]


def edited(content, taken_at=None, change=lambda image: image):
    image = Image.open(io.BytesIO(content))
    if taken_at:
        image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken_at
    change(image).save(copy := io.BytesIO(), "JPEG", exif=image.getexif(), quality=95)
    return copy.getvalue()


def brighter(image):
    return ImageEnhance.Brightness(image).enhance(1.2)


MORNING, NOON = "2026:05:01 09:00:00", "2026:05:01 12:00:00"


@pytest.mark.parametrize(
    ("first", "second", "is_edition"),
    [
        (jpeg(0, TOWER), jpeg(2, TREES), False),
        (jpeg(0, TOWER), jpeg(2, TOWER), False),
        (jpeg(0, TOWER), jpeg(0, TREES, shift=20), False),
        (edited(jpeg(0, TOWER), MORNING), edited(jpeg(0, TOWER, shift=20), NOON), False),
        (edited(jpeg(0, TOWER), MORNING), edited(jpeg(2, TREES), MORNING), False),
        (jpeg(0, TOWER), edited(jpeg(0, TOWER), change=brighter), True),
        (edited(jpeg(0, TOWER), MORNING), edited(jpeg(0, TREES), MORNING, lambda image: image.convert("L")), True),
        (edited(jpeg(0, TOWER), MORNING), edited(jpeg(0, TOWER), NOON), True),
    ],
    ids=["other", "same spot", "lookalike", "later", "unset clock", "retouched", "grey and moved", "clock mended"],
)
def test_reused_name_replaces_only_an_edition_of_the_same_photo(bundle, tmp_path, first, second, is_edition):
    (card := tmp_path / "card").mkdir()
    for content in (first, second):
        (card / "IMG_0001.JPG").write_bytes(content)
        index = bundle.add_index(card)
    assert (index.places, index.added, index.changed) == ((1, 0, 1) if is_edition else (2, 1, 0))
    assert bundle.add_index(card).status == "unchanged"
    assert bundle.add_index(card, prune=True).places == 1


def test_changed_sidecar_moves_its_photo(bundle, trip, encoder):
    (trip / "trees.jpg").write_bytes(jpeg(2))
    for lat, lon in (TREES, (1.5, 2.5)):
        (trip / "trees.jpg.json").write_text(json.dumps({"geoData": {"latitude": lat, "longitude": lon}}))
        assert bundle.add_index(trip).places == 3
        assert places(bundle, encoder, jpeg(2))[0].position == (lat, lon)


def test_zeros_in_a_row_leave_the_photo_its_own_fix(bundle, trip, encoder):
    bundle.add_index(table(trip, "file,lat,lon\ntower.jpg,0,0"))
    assert places(bundle, encoder, jpeg(0))[0].position == TOWER


def shows(bundle, folder):
    files = [*bundle.path.glob("*.json"), *bundle.path.glob("index-*/*/*")]
    return any(folder.name.encode() in file.read_bytes() for file in files)


def test_neither_an_index_nor_its_report_shows_the_folders_above_its_source(bundle, trip, tmp_path):
    (trip / "indoors.jpg").write_bytes(jpeg(2))
    (trip / "half.jpg").write_bytes(jpeg(2)[:900])
    reports = [bundle.add_index(trip), bundle.add_index(table(trip, "file,name\ngone.jpg\na,b,c\ntower.jpg"))]
    assert [len(report.skipped) for report in reports] == [2, 2]
    assert tmp_path.name not in "".join(report.model_dump_json() for report in reports)
    assert bundle.add_index(table(trip, f"file\n{trip / 'tower.jpg'}"), name="full").places == 1
    assert not shows(bundle, tmp_path)


@pytest.mark.parametrize("upgrade", ["setup", "add"])
def test_index_that_holds_full_paths_loses_them_and_still_knows_its_source(
    bundle, trip, tmp_path, encoder, monkeypatch, upgrade
):
    with monkeypatch.context() as patch:
        patch.setattr("geosdk.setup.indexing.changes.without_paths", lambda entry: entry)
        bundle.add_index(trip)
    before = places(bundle, encoder, jpeg(0))
    assert shows(bundle, tmp_path)
    monkeypatch.setattr("geosdk.setup.parts.model_recipes", lambda _: [])
    monkeypatch.setattr("geosdk.setup.snapshots.SHIPPED", {})
    bundle.setup() if upgrade == "setup" else bundle.add_index(trip)
    assert (shows(bundle, tmp_path), places(bundle, encoder, jpeg(0))) == (False, before)
    (trip / "tower.jpg").unlink()
    assert bundle.add_index(trip, prune=True).pruned == 1


def test_deleted_photo_stays_until_its_own_source_is_pruned(bundle, trip, tmp_path, encoder):
    (tmp_path / "trees.jpg").write_bytes(jpeg(2, TREES))
    bundle.add_index(table(tmp_path, "file\ntrees.jpg"), name="my-trip")
    bundle.add_index(trip)
    (trip / "tower.jpg").unlink()
    assert bundle.add_index(trip).places == 3
    assert bundle.add_index(trip, prune=True).pruned == 1
    assert {it.position for it in places(bundle, encoder, jpeg(0))} == {LAKE, TREES}


def test_rows_give_words_and_overrule_exif_and_bad_ones_are_listed(bundle, trip, encoder):
    rows = """Photo;Latitude;Longitude;Title;Description;Tags;Entity
        tower.jpg;48,5;2,25;Tour;A tall tower;tower, red|tower;dbr:Louvre
        day 2\\lake.JPG
        tower.jpg;151,2;-33,8
        absent.jpg;1;2
        tower.jpg;48,5;
        tower.jpg;north;2
        tower.jpg;0;0
        ;1;2
        tower.jpg;1;2;;;;the Louvre"""
    index = bundle.add_index(table(trip, rows))
    causes = ["swap", "does not exist", "no longitude", "not a position", "same photo", "names no photo", "not an IRI"]
    assert [(it.line, cause in it.reason) for it, cause in zip(index.skipped, causes, strict=True)] == [
        (line, True) for line in range(4, 11)
    ]
    tower, lake = places(bundle, encoder, jpeg(0))
    assert (tower.position, tower.name, tower.description) == (TREES, "Tour", "A tall tower")
    assert (tower.keywords, tower.entity) == (("tower", "red"), "http://dbpedia.org/resource/Louvre")
    assert (lake.position, lake.name, lake.keywords, lake.entity) == (LAKE, None, (), None)


@pytest.mark.parametrize(
    "rows",
    [
        'file,position\na.jpg,"-33.5, -70.5"',
        "file,lat,lng\na.jpg,33.5 S,70.5 W",
        "file;lat;lon\na.jpg;33,5 S;70,5 W",
        "SourceFile;GPSLatitude;GPSLongitude\na.jpg;33 deg 30' 0.00'' S;70 deg 30' 0.00'' W",
        "SourceFile,GPSLatitudeRef,GPSLatitude,GPSLongitudeRef,GPSLongitude\na.jpg,South,33.5,West,70.5",
    ],
)
def test_position_is_read_as_it_was_written(rows, tmp_path):
    (offer,) = listing.list_source(table(tmp_path, rows), None).offers
    assert (offer.entry.lat, offer.entry.lon) == LAKE


def test_snippets_are_found_by_their_image_and_are_not_places(bundle, trip, encoder):
    rows = """file,snippet,countries,lat,lon
        tower.jpg,Tiered roofs.,fr ES
        tower.jpg,Red walls.,Spain
        day 2/lake.JPG,Boats.,France|es,1,2
        tower.jpg,Nowhere.,
        tower.jpg,Myth.,Atlantis"""
    index = bundle.add_index(table(trip, rows))
    assert (index.snippets, index.places, index.embedded, [it.line for it in index.skipped]) == (3, 1, 2, [5, 6])
    found = References(bundle.open()).snippets(encoder.embed(read_photo(jpeg(0, shift=20)).image), 2)
    assert {(it.snippet, it.countries) for it in found} == {("Tiered roofs.", ("FR", "ES")), ("Red walls.", ("ES",))}


def test_photo_in_two_indexes_has_one_vote(bundle, trip, encoder):
    bundle.add_index(trip, name="a")
    bundle.add_index(table(trip, "file,name\ntower.jpg,Tower"), name="b")
    assert [(it.index, it.name) for it in places(bundle, encoder, jpeg(0))] == [("b", "Tower"), ("a", None)]


def test_interrupted_add_changes_nothing_and_is_resumed(bundle, trip, encoder, monkeypatch):
    def once(image):
        patch.setattr(encoder, "embed", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        return ImageEncoder.embed(encoder, image)

    with monkeypatch.context() as patch:
        patch.setattr(encoder, "embed", once)
        with pytest.raises(KeyboardInterrupt):
            bundle.add_index(trip)
    assert bundle.indexes() == []
    index = bundle.add_index(trip)
    assert (index.places, index.embedded, list(bundle.path.glob("*.draft"))) == (2, 1, [])
    assert places(bundle, encoder, jpeg(0))[0].similarity == pytest.approx(1, abs=1e-5)


def test_open_references_outlive_removal_and_serve_many_threads(bundle, trip, encoder):
    bundle.add_index(trip)
    opened, vector = bundle.open(), encoder.embed(read_photo(jpeg(0)).image)
    references = References(opened)
    assert bundle.remove_index("my-trip").status == "removed"
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: references.places(vector, 1)[0].position, range(200))) == {TOWER}
    assert not References(bundle.open())


def test_setup_keeps_indexes(bundle, trip, monkeypatch):
    monkeypatch.setattr("geosdk.setup.parts.model_recipes", lambda _: [])
    monkeypatch.setattr("geosdk.setup.snapshots.SHIPPED", {})
    bundle.add_index(trip)
    assert ([it.places for it in bundle.setup().indexes()], bundle.faults()) == ([2], [])


@pytest.mark.parametrize(
    ("about", "message"),
    [({"encoder": "openai/clip"}, r"'my-trip'.*openai/clip.*google/siglip"), ({"format": 2}, "'my-trip' has format 2")],
)
def test_index_by_another_encoder_or_release_is_refused_but_can_be_removed(bundle, trip, about, message):
    bundle.add_index(trip)
    with change(bundle.path) as pending:
        pending.manifest.parts["index-my-trip"].about |= about
    with pytest.raises(BundleError, match=message):
        References(bundle.open())
    with pytest.raises(BundleError, match=message):
        bundle.add_index(trip)
    bundle.remove_index("my-trip")
    assert bundle.add_index(trip).embedded == 2


@pytest.mark.parametrize("keeps_size", [True, False])
def test_damaged_index_says_how_to_replace_it(bundle, trip, keeps_size):
    bundle.add_index(trip)
    (path,) = bundle.path.glob("index-*/places/vectors.npy")
    path.write_bytes(path.read_bytes()[:-4] + b"torn" * keeps_size)
    with pytest.raises(BundleError, match="geosdk index remove my-trip"):
        References(bundle.open())
    bundle.remove_index("my-trip")
    assert bundle.faults() == []


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("absent", None, "does not exist"),
        ("tower.jpg", None, "one photo"),
        ("empty", None, "has no photos"),
        (".", "../x", "cannot name"),
    ],
)
def test_wrong_source_or_name_is_explained(bundle, trip, source, name, message):
    (trip / "empty").mkdir()
    with pytest.raises(InputError, match=message):
        bundle.add_index(trip / source, name=name)


def test_commands_add_list_and_remove(bundle, trip):
    (trip / "indoors.jpg").write_bytes(jpeg(2))
    added = run(bundle, "add", trip)
    assert added.stdout.startswith("Skipped indoors.jpg: ")
    assert "2 added, 1 skipped" in added.stdout
    assert "Indexing" in added.stderr
    nothing = run(bundle, "add", table(trip, "file\nindoors.jpg"), "--json")
    assert (nothing.returncode, json.loads(nothing.stdout)["status"]) == (1, "empty")
    assert json.loads(run(bundle, "list", "--json").stdout)["places"] == 2
    assert "did you mean 'my-trip'" in run(bundle, "remove", "mytrip").stderr
    assert run(bundle, "remove", "my-trip").stdout == "Removed my-trip.\n"
    assert not list(bundle.path.glob("index-*"))
