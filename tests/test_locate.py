import io
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont

from geosdk import GeoReasoner
from geosdk.errors import BundleError, InputError, PhotoError
from geosdk.evaluate.photo_sets import read_photo_set
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.locate.locator import Locator
from geosdk.results import Place
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.onnx.session import Compute

EXAMPLE = Path(__file__).parent.parent / "examples" / "summer-palace.jpg"
BLANK = Image.new("RGB", (640, 480), "white")


@pytest.fixture(scope="module")
def locator(bundle_path, knowledge):
    return Locator(OpenBundle(bundle_path), knowledge, Compute())


def tagged(lat, lon):
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[ExifTags.IFD.GPSInfo] = {1: "NS"[lat < 0], 2: (abs(lat), 0, 0), 3: "EW"[lon < 0], 4: (abs(lon), 0, 0)}
    Image.open(EXAMPLE).save(buffer, "JPEG", exif=exif, quality=95)
    return buffer.getvalue()


def page():
    image = Image.new("RGB", (600, 800), "white")
    for top in range(40, 760, 24):
        text = "Your booking in Rome, Italy is confirmed. Check in after 3 pm."
        ImageDraw.Draw(image).text((40, top), text, "black", ImageFont.load_default(17))
    return image


def assert_coherent(location):
    shares = [candidate.probability for candidate in location.candidates]
    assert 1 <= len(shares) <= 8
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) <= 1 + 1e-9
    assert len({(c.lat, c.lon) for c in location.candidates}) == len(shares)
    best = location.candidates[0].place.country_code
    at_home = sum(c.probability for c in location.candidates if c.place.country_code == best)
    assert at_home == pytest.approx(location.confidence, abs=1e-3)
    assert (location.status == "located") == (location.place != Place())


def test_example_is_located_in_china_from_its_pixels(geo):
    location = geo.locate(EXAMPLE)
    assert (location.status, location.source, location.place.country) == ("located", "pixels", "China")
    assert location.explanation.startswith("PLACE {China, ")
    assert set(location.stages) == {"exif", "scene"}
    assert location == geo.locate(EXAMPLE.read_bytes())
    assert_coherent(location)


def test_gps_fix_beats_the_pixels_unless_turned_off(geo):
    photo = tagged(60.17, 24.94)
    location = geo.locate(photo)
    assert (location.source, location.place.city, list(location.stages)) == ("exif", "Helsinki", ["exif"])
    assert geo.locate([BLANK, photo]) == location
    assert geo.locate(photo, use_exif=False).place.country == "China"


def test_gps_fix_of_zero_zero_leaves_it_to_the_pixels(geo):
    assert geo.locate(tagged(0, 0)).source == "pixels"


def test_cut_off_photo_is_refused_even_with_a_fix(geo):
    with pytest.raises(PhotoError, match="cut off"):
        geo.locate(tagged(60.17, 24.94)[:20_000])


def test_gps_fix_never_loads_the_encoder(bundle_path, tmp_path):
    (tmp_path / "fix.jpg").write_bytes(tagged(60.17, 24.94))
    script = (
        "import sys, geosdk; geosdk.GeoReasoner(sys.argv[1]).locate(sys.argv[2]);"
        "assert 'onnxruntime' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, bundle_path, tmp_path / "fix.jpg"], check=True)


@pytest.mark.parametrize(
    "image",
    [BLANK, Image.new("RGB", (1, 1)), page(), np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)],
    ids=["white", "one pixel", "page", "noise"],
)
def test_image_of_no_place_has_no_position_but_has_a_candidate(geo, image):
    location = geo.locate(image)
    assert (location.status, location.lat, location.lon, location.radius_km) == ("no_place", None, None, None)
    assert location.confidence < 0.5
    assert_coherent(location)


def test_repeated_or_blank_view_adds_no_confidence(geo):
    alone = geo.locate(EXAMPLE).confidence
    assert geo.locate([EXAMPLE] * 3).confidence == pytest.approx(alone, abs=1e-3)
    assert geo.locate([BLANK, EXAMPLE]).confidence == pytest.approx(alone, abs=1e-3)


@pytest.mark.parametrize(
    ("near", "within_km", "country"),
    [
        ((35.0, 135.8), 200, "Japan"),
        ((-25.0, 125.0), 2, "Australia"),
        ((-16.8, 180.0), 150, "Fiji"),
        ((-40.0, -130.0), 50, None),
        ((90.0, 0.0), 10, None),
    ],
)
def test_near_keeps_every_candidate_in_the_circle(geo, near, within_km, country):
    location = geo.locate(EXAMPLE, near=near, within_km=within_km)
    assert location.place.country == country
    assert all(distance_km(Position(*near), Position(c.lat, c.lon)) <= within_km + 0.1 for c in location.candidates)
    assert location.radius_km <= 2 * within_km


def test_near_narrows_the_example_to_its_town(geo):
    assert geo.locate(EXAMPLE, near=(39.9, 116.4), within_km=60).place.state == "Beijing"


@pytest.mark.parametrize(
    "options",
    [{"within_km": 5}, {"effort": "max"}, *({"near": (1, 2), "within_km": km} for km in (0, -1, np.nan, "5"))],
)
def test_bad_option_is_refused(geo, options):
    with pytest.raises(InputError):
        geo.locate(EXAMPLE, **options)


def test_threads_get_the_same_result(bundle_path):
    with GeoReasoner(bundle_path) as geo, ThreadPoolExecutor(3) as pool:
        geo.reverse(0, 0)
        assert len(set(pool.map(geo.locate, [EXAMPLE] * 3))) == 1


def test_given_position_is_certain(locator):
    location = locator.given(Position(37.78674, -122.39222))
    assert (location.source, location.confidence, location.place.city) == ("given", 1, "San Francisco")


def test_subjects_of_a_photo_are_those_of_its_location(locator):
    clues = locator.subjects(EXAMPLE)
    assert clues == locator.subjects(locator.locate(EXAMPLE))
    assert clues[0].kind == "landmark"


def test_known_position_rules_out_far_landmarks(locator):
    assert locator.subjects(EXAMPLE, at=Position(39.99, 116.27))[0].label == "Summer Palace"
    assert not locator.subjects(tagged(-25.0, 125.0))


def test_only_landmark_of_an_area_is_not_taken_for_the_subject(locator):
    assert not locator.subjects(EXAMPLE, at=Position(-25.34, 131.04))  # beside Uluru


@pytest.mark.parametrize("question", ["What landmark is this?", "What is this building?", "Which palace is this?"])
def test_landmark_is_named_if_it_is_shown_and_not_for_being_nearest_to_a_guess(geo, question):
    near = {"near": (39.9975, 116.2689), "within_km": 2}
    assert geo.ask(question, geo.locate(EXAMPLE, **near)).values == ["Summer Palace"]
    water = Image.open(EXAMPLE).crop((440, 230, 640, 330))
    assert not geo.ask(question, geo.locate(water, **near)).values


def test_prototype_whose_entity_has_left_the_snapshot_gives_no_clue(locator, knowledge, monkeypatch):
    gone, things = {clue.entity for clue in locator.subjects(EXAMPLE)}, knowledge.gazetteer.things
    monkeypatch.setattr(
        knowledge.gazetteer, "things", lambda iris: [Thing(t.iri) if t.iri in gone else t for t in things(iris)]
    )
    location = locator.locate(EXAMPLE)
    assert (location.clues, location.place.country) == ([], "China")


def test_damaged_prototypes_are_reported(bundle_path, tmp_path):
    copy = shutil.copytree(bundle_path, tmp_path / "bundle")
    path = OpenBundle(copy).part("prototypes").folder / "vectors.safetensors"
    path.write_bytes(bytes(path.stat().st_size))
    with GeoReasoner(copy) as geo, pytest.raises(BundleError, match="geosdk setup"):
        geo.locate(EXAMPLE)


def test_dish_is_named_but_does_not_locate_the_photo(geo, shared):
    locations = [geo.locate(photo.path) for photo in read_photo_set(shared / "photos" / "dishes")[:12]]
    assert not any(location.status == "located" for location in locations)
    assert sum(any(clue.kind == "dish" for clue in location.clues) for location in locations) >= 10


def test_results_on_everyday_photos_are_coherent(geo, shared):
    for photo in read_photo_set(shared / "photos" / "flickr-dev")[:20]:
        assert_coherent(geo.locate(photo.path))
