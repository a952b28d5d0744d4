import io
import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from geosdk import Bundle, BundleError, Failure, GeoReasoner, InputError
from geosdk._parallel import AHEAD_PER_WORKER
from geosdk._photo_cache import REMEMBERED_RESULTS, ResultCache
from geosdk.locate.locator import Locator

EXAMPLE = Path(__file__).parent.parent / "examples" / "summer-palace.jpg"
WHEN = "2027-07-14"


@pytest.fixture(scope="module")
def fast(bundle_path):
    with GeoReasoner(bundle_path, threads=2, effort="fast") as reasoner:
        yield reasoner


@pytest.fixture(scope="module")
def frames():
    pixels = np.asarray(Image.open(EXAMPLE))
    return [pixels[:300, left : left + 300].copy() for left in (0, 150, 300)]


def test_result_is_the_same_alone_and_among_batch_mates(fast, bundle_path, frames):
    photos = [EXAMPLE, *frames, frames[:2]]
    with GeoReasoner(bundle_path, threads=2, effort="fast") as other:
        assert list(other.locate_many(photos)) == [fast.locate(photo) for photo in photos]


@pytest.mark.parametrize("bad", [EXAMPLE.read_bytes()[:5000], "absent.jpg", "\udcff.jpg", "a\0", None, [], np.ones(3)])
def test_bad_photo_is_a_failure_in_its_place(fast, bad):
    first, failure, last = fast.locate_many([EXAMPLE, bad, EXAMPLE])
    assert first == last == fast.locate(EXAMPLE)
    assert Failure.model_validate_json(failure.model_dump_json()).error == "PhotoError"


def test_source_may_close_its_files_and_reuse_its_buffer(fast, frames):
    def photos():
        buffer = np.empty_like(frames[0])
        for frame in frames:
            buffer[:] = frame
            yield buffer
        with EXAMPLE.open("rb") as file:
            yield file
        with Image.open(EXAMPLE) as image:
            yield image
        image.close()

    assert list(fast.locate_many(photos())) == [fast.locate(photo) for photo in (*frames, EXAMPLE, EXAMPLE)]


@pytest.mark.parametrize("form", ["JPEG", "TIFF"])
def test_open_image_keeps_its_fix(fast, form):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (33.0, 51.0, 36.0), 3: "E", 4: (151.0, 12.0, 36.0)}
    Image.open(EXAMPLE).save(file, form, exif=exif.tobytes())
    (location,) = fast.locate_many([Image.open(file)])
    assert (location.source, location.place.city) == ("exif", "Sydney")


def test_endless_source_is_drawn_from_only_as_needed(fast):
    drawn = itertools.count()
    results = fast.locate_many(EXAMPLE for _ in drawn)
    assert next(drawn) == 0
    assert next(results) == fast.locate(EXAMPLE)
    assert next(drawn) <= 1 + 2 * AHEAD_PER_WORKER


def test_results_before_a_sources_error_are_given(fast):
    def photos():
        yield EXAMPLE
        raise KeyError("camera")

    results = fast.locate_many(photos())
    assert next(results).candidates
    with pytest.raises(KeyError):
        next(results)


@pytest.mark.parametrize(("photos", "options"), [("a.jpg", {}), ([], {"effort": "x"}), ([], {"within_km": 5})])
def test_wrong_call_raises_at_once(fast, photos, options):
    with pytest.raises(InputError):
        fast.locate_many(photos, **options)


def test_fault_of_the_bundle_is_raised_not_repeated_for_each_photo(tmp_path):
    with GeoReasoner(Bundle(tmp_path / "bundle").create_empty()) as geo, pytest.raises(BundleError):
        list(geo.locate_many([EXAMPLE]))


def test_rows_are_answered_as_ask_answers_them(fast):
    rows = [
        {"question": "What is the capital of Peru?"},
        {"question": "Which country is this?", "at": "33.86 S, 151.21 E"},
        {"question": "Which country is this?", "photo": EXAMPLE},
        {"question": "Which country is this?", "photo": fast.locate(EXAMPLE)},
        {"question": "What is this building?", "photo": EXAMPLE, "at": (39.999, 116.27)},
    ]
    rows = [row | {"when": WHEN} for row in rows]
    assert list(fast.ask_many(rows)) == [fast.ask(**row) for row in rows]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Where?", "not a row"),
        ({"photo": EXAMPLE}, "question is empty"),
        ({"question": "Where?", "phot": EXAMPLE}, "no argument 'phot'"),
        ({"question": "Where?", "at": (151, -33)}, "swap"),
        ({"question": "Where?", "at": (1, 2), "photo": io.BytesIO(b"text")}, "not an image"),
    ],
)
def test_bad_row_is_a_failure(fast, row, cause):
    (failure,) = fast.ask_many([row])
    assert cause in failure.message


def test_many_questions_on_one_photo_look_at_it_once(fast, monkeypatch, tmp_path):
    looks, locate = [], Locator.locate
    monkeypatch.setattr(Locator, "locate", lambda *given, **options: looks.append(1) or locate(*given, **options))
    other = shutil.copy(EXAMPLE, tmp_path)
    questions = ["Which country is this?", "What is this building?", "What currency do they use here?"]
    photos = [EXAMPLE, str(EXAMPLE), other]
    answers = list(fast.ask_many({"question": text, "photo": photo} for text in questions for photo in photos))
    assert [answer.location.source for answer in answers] == ["pixels"] * 9
    assert len(looks) == 2


def test_memory_forgets_the_oldest_result():
    memory = ResultCache()
    for key in range(REMEMBERED_RESULTS + 1):
        memory.recall(key, lambda: "first")
    assert [memory.recall(key, lambda: "second") for key in (1, 0)] == ["first", "second"]
