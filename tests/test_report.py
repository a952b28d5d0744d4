import base64
import io
import random
import re
import tracemalloc

import numpy as np
import pytest
import result_samples as samples
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from geosdk import Answer, Entry, Failure, InputError, Location, PhotoError, Place
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.report.basemap import basemap
from geosdk.report.frames import HEIGHT, WIDTH, Frame, disc, frame_around
from geosdk.report.maps import result_map

POSITIONS = st.builds(Position, st.floats(-90, 90), st.floats(-180, 180))


def words_of(page):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.S).split())


def rings_of(path):
    rings = [np.array(re.findall(r"-?[\d.]+", ring), float) for ring in path.split("M")[1:]]
    return [shapely.Polygon(ring.reshape(-1, 2).cumsum(axis=0)) for ring in rings]


def test_answer_shows_its_steps_queries_streets_and_credit(geo):
    answer = geo.ask("Where is the nearest pharmacy?", at=(60.17, 24.94))
    words = words_of(geo.report(answer).html)
    expected = [answer.question, answer.values[0], answer.steps[0].question, "SELECT", "Kaivokatu"]
    assert [it for it in [*expected, "© OpenStreetMap contributors"] if it not in words] == []


def test_openstreetmap_is_credited_only_where_it_is_used(geo):
    words = words_of(geo.report(geo.ask("What is the capital of Peru?")).html)
    assert ("OpenStreetMap" in words, "GeoNames (CC BY 4.0)" in words) == (False, True)


def test_pruned_branch_and_what_models_alone_say_are_marked(geo):
    words = words_of(geo.report(samples.answer()).html)
    expected = [
        "pruned another branch, 20% likely",
        "Dropped: Here",
        "Guessed: Here unverified",
        "language model&#39;s vote",
    ]
    assert [it for it in expected if it not in words] == []


def test_photo_is_upright_and_loses_its_metadata(geo):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Secret camera"})
    Image.new("RGB", (3000, 1500)).save(photo := io.BytesIO(), "JPEG", exif=exif, comment="Secret note")
    (encoded,) = re.findall(r'base64,([^"]+)', geo.report(samples.location(), photo).html)
    content = base64.b64decode(encoded)
    assert (Image.open(io.BytesIO(content)).size, b"Secret" in content) == ((500, 1000), False)


def test_callers_image_is_not_changed(geo):
    geo.report(samples.location(), photo := Image.new("RGB", (1200, 900)))
    assert photo.size == (1200, 900)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (samples.answer(), "Dropped: Here"),
        (samples.location(), "Here town"),
        (Answer(status="unknown", text="I don't know.", reason="needs_live_data"), "it needs live data"),
        (
            Location(
                status="no_place", source="pixels", lat=None, lon=None, radius_km=None, place=Place(), confidence=0,
                candidates=[], explanation="A cat.",
            ),
            "No place can be told",
        ),
    ],
)  # fmt: skip
def test_bare_result_and_its_report_show_in_a_notebook(geo, result, expected):
    for fragment in (result._repr_html_(), geo.report(result)._repr_html_()):
        assert (expected in words_of(fragment), "<html" in fragment) == (True, False)


@pytest.mark.parametrize(
    ("centre", "land", "sea"),
    [
        (Position(66.5, 180), [(67.5, 179), (67.5, -179)], [(62, -179), (70.3, 176)]),
        (Position(-90, 0), [(-90, 0), (-87, 180), (-86, 30)], []),
        (Position(90, 0), [(82, -40)], [(90, 0), (85, 180)]),
    ],
)
def test_land_is_whole_across_180_degrees_and_at_the_poles(geo, centre, land, sea):
    frame = Frame(centre, 5.0)
    rings = rings_of(dict(basemap(geo._engine.knowledge(), frame).layers)["land"])
    # A point must lie well inside one ring: a cut along 180° would pass through it.
    is_land = [any(ring.buffer(-1).contains(shapely.Point(frame.point(it))) for ring in rings) for it in land + sea]
    assert is_land == [True] * len(land) + [False] * len(sea)


@pytest.mark.parametrize("position", [(-16.8, 179.99), (-89.5, 20), (0, 0)])
def test_radius_is_one_circle_to_scale_around_its_pin(geo, position):
    drawn = result_map(geo._engine.knowledge(), samples.location(*position, radius_km=200), [])
    (ring,), (pin,) = rings_of(dict(drawn.overlays)["radius"]), drawn.pins
    assert ring.exterior.distance(shapely.Point(pin.x, pin.y)) == pytest.approx(200 / drawn.frame.km_per_px, rel=0.02)
    assert ring.area == pytest.approx(np.pi * (200 / drawn.frame.km_per_px) ** 2, rel=0.02)


@given(POSITIONS, st.floats(0.01, 25_000), POSITIONS)
def test_disc_holds_what_is_within_its_radius(centre, radius_km, other):
    gap_km = distance_km(centre, other)
    if abs(gap_km - radius_km) > radius_km / 50:
        assert disc(centre, radius_km).intersects(shapely.Point(other[::-1])) == (gap_km < radius_km)


@given(st.lists(POSITIONS, min_size=1, max_size=4))
def test_frame_holds_its_points_even_when_a_phone_crops_it(positions):
    frame = frame_around(np.array([it[::-1] for it in positions]), 0.001)
    half = (HEIGHT if frame.centre else WIDTH) / 2
    assert all(abs(frame.point(it)[0] - WIDTH / 2) < half for it in positions)


def test_ten_thousand_rows_make_a_small_page_in_flat_memory(geo):
    chance, held = random.Random(1), []

    def rows():
        for row in range(10_000):
            if row in (8000, 9999):
                held.append(tracemalloc.get_traced_memory()[0])
                (tracemalloc.start if row == 8000 else tracemalloc.stop)()
            position = {"lat": chance.uniform(-60, 70), "lon": chance.uniform(-180, 180)} if row > 20 else {}
            yield failure if row % 10 == 0 else located.model_copy(update=position)

    located, failure = samples.location(), Failure(input="a.jpg", error="PhotoError", message="It is empty.")
    page = geo.report(rows()).html
    expected = ["10,000 results", "9,000 located", "1,000 failed", "It is empty.", "The first 100 of 9,000"]
    assert [it for it in expected if it not in words_of(page)] == []
    assert (len(page) < 1_500_000, held[1] < 600_000) == (True, True)


def test_photo_that_has_gone_costs_only_its_own_picture(geo):
    assert "gone.jpg does not exist" in geo.report([Entry(samples.location(), "gone.jpg")]).html
    with pytest.raises(PhotoError, match="does not exist"):
        geo.report(samples.location(), "gone.jpg")


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["a.jpg"], "not a result"), ([None], "not a result"), ([[], "a.jpg"], "Entry")]
)
def test_what_is_no_result_is_refused(geo, arguments, cause):
    with pytest.raises(InputError, match=cause):
        geo.report(*arguments)


def test_file_that_cannot_be_written_is_named(geo, tmp_path):
    with pytest.raises(InputError, match="absent"):
        geo.report([]).save(tmp_path / "absent" / "out.html")
