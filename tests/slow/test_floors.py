"""The accuracy that the default bundle must keep. A change that improves a figure raises its floor."""

import shutil
from pathlib import Path

import pytest

from geosdk import Bundle, GeoReasoner
from geosdk.evaluate.ask import evaluate_ask
from geosdk.evaluate.locate import evaluate_locate
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.locate.trip.motion import shipped
from geosdk.locate.trip.result import location_of

# Percentages, each a question or a few photos short of what was measured. "wrong" is a ceiling.
FLOORS = {
    "im2gps": {"25 km": 32.5, "200 km": 45, "750 km": 65, "country": 64, "located": 41, "located rightly": 92},
    "street-osv5m": {"country": 36.5},
    "street-dev": {"25 km": 17, "750 km": 56.5, "country": 71, "located": 40, "located rightly": 97},
    "trips": {"25 km with fixes": 93, "country with none": 75, "located rightly with wrong clocks": 96},
    "travel-dev": {"right": 94, "wrong": 1},
    "travel-dev from photos": {"right": 50, "wrong": 5.5},
    "travel-dev from photos, aim": {"wrong": 4.5},
    "nearby-dev": {"right": 96, "wrong": 2},
    "trips-dev": {"right": 91.5, "wrong": 2},
    "mintaka-dev": {"right": 47.5, "wrong": 8.5},
    "own questions": {"right": 97.5, "wrong": 2},
}
# Model-written and model-labelled, and never trained on.
OWN_QUESTIONS = Path(__file__).with_name("questions.jsonl")
NEARBY_EXTRACTS = ("liechtenstein", "london-centre", "monaco", "moscow-centre")


def assert_floors(name, figures):
    missed = {
        figure: floor
        for figure, floor in FLOORS[name].items()
        if (figures[figure] > floor if figure == "wrong" else figures[figure] < floor)
    }
    print(name, figures)
    assert not missed, f"{name} measures {figures}, which misses {missed}"


def asked(geo, questions, photos=None):
    total = evaluate_ask(geo, questions, photos=photos, when="2027-01-15", sentences=False).total
    return {"right": round(100 * total.right_share, 1), "wrong": round(100 * total.wrong_share, 1)}


# The locator is fitted on street-dev, so that floor catches a fault but says nothing of new streets.
@pytest.mark.parametrize(("name", "limit"), [("im2gps", None), ("street-osv5m", None), ("street-dev", 150)])
def test_photos_are_located(geo, shared, name, limit):
    report = evaluate_locate(geo, shared / "photos" / name, limit=limit)
    rates = {f"{km} km": rate for km, rate in report.within_km.items()} | {
        "country": report.accuracy["country"],
        "located": report.statuses["located"],
        "located rightly": report.accuracy_when_named["country"],
    }
    assert not report.skipped
    assert_floors(name, {figure: rate.percent or 0 for figure, rate in rates.items()})


# A few stops of those that trips are fitted on, so this too only catches a fault.
def test_trips_are_located(geo, knowledge, shared, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from made_up_trips import read_stops
    from trips import Bench

    long_stops = {
        name: [it[:5] for it in own if len(it) >= 5][:2] for name, own in read_stops(shared / "photos").items()
    }
    bench = Bench(geo, dict(sorted(long_stops.items(), key=lambda entry: -len(entry[1]))[:10]), None)

    def placed(kind):
        photos = bench.photos(list(bench.stops), kind, 1, shipped(), seed=1)
        return [(photo, location_of(trip, number, knowledge)) for photo, trip, number in photos]

    shares = {
        "25 km with fixes": [
            distance_km(photo.position, Position(it.lat, it.lon)) <= 25 for photo, it in placed("fixes")
        ],
        "country with none": [it.candidates[0].place.country_code == photo.country for photo, it in placed("none")],
        "located rightly with wrong clocks": [
            it.place.country_code == photo.country for photo, it in placed("clocks") if it.status == "located"
        ],
    }
    assert_floors("trips", {name: round(100 * sum(flags) / len(flags), 1) for name, flags in shares.items()})


def test_own_questions_are_answered(geo):
    assert_floors("own questions", asked(geo, OWN_QUESTIONS))


@pytest.mark.parametrize("name", ["travel-dev", "mintaka-dev"])
def test_questions_are_answered(geo, shared, name):
    assert_floors(name, asked(geo, shared / "questions" / f"{name}.jsonl"))


@pytest.fixture(scope="module")
def from_photos(geo, shared):
    return asked(geo, shared / "questions" / "travel-dev.jsonl", shared / "photos" / "travel")


def test_questions_are_answered_from_a_photo(from_photos):
    assert_floors("travel-dev from photos", from_photos)


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="A look-alike country is believed too often.")
def test_few_answers_from_a_photo_are_wrong(from_photos):
    assert_floors("travel-dev from photos, aim", from_photos)


@pytest.fixture
def with_extracts(bundle_path, shared, tmp_path):
    bundle = Bundle(shutil.copytree(bundle_path, tmp_path / "bundle"))
    for name in NEARBY_EXTRACTS:
        bundle.add_osm(shared / "knowledge" / "osm" / f"{name}.osm.pbf")
    with GeoReasoner(bundle) as geo:
        yield geo
    shutil.rmtree(bundle.path)


def test_questions_on_what_is_nearby_are_answered(with_extracts, shared):
    for name in ("nearby-dev", "trips-dev"):
        assert_floors(name, asked(with_extracts, shared / "questions" / f"{name}.jsonl"))
