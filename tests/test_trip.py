import json
import logging
import random
from datetime import datetime, timedelta

import pytest
from trip_samples import BEIJING, BELEM, KYOTO, LISBON, PORTO, SYDNEY, TOKYO, gpx, km_from, picture, shot

from geosdk import Failure, InputError, Location
from geosdk.batch import run_batch
from geosdk.knowledge.geodesy import Position
from geosdk.locate.locator import Locator
from geosdk.locate.trip import chain
from geosdk.locate.trip.motion import shipped
from geosdk.locate.trip.outlook import Trip
from geosdk.locate.trip.result import location_of
from geosdk.locate.trip.sighting import Sighting
from geosdk.locate.trip.track import read_tracks

DAY = "2026-05-04T"


@pytest.fixture(scope="module")
def place(geo, knowledge):
    """Locates a trip of (time, a fix or a kind of picture, camera), looking at each picture only once."""
    engine = geo._engine
    seen = {kind: engine.locator().look(picture(kind), None, True, "fast") for kind in ("palace", "lake", "ticket")}

    def sighting(number, time, what, camera=""):
        is_fix = isinstance(what, Position)
        location, belief = (engine.locator().given(what), None) if is_fix else seen[what]
        taken_at = time and datetime.fromisoformat(time if "T" in time else DAY + time)
        packed = engine.cells().pack(belief) if belief and location.status != "no_place" else b""
        location = location.model_copy(update={"taken_at": taken_at})
        return Sighting(name=f"{number}.jpg", location=location, camera=camera, belief=packed)

    def locate(*photos, track=None):
        sightings = [sighting(number, *photo) for number, photo in enumerate(photos)]
        trip = Trip(
            sightings, read_tracks(track), engine.cells, shipped(), lambda at: geo.reverse(*at).country_code or ""
        )
        sum(trip.pool())
        return [location_of(trip, number, knowledge) for number in range(len(photos))]

    locate.alone = {kind: location for kind, (location, _) in seen.items()}
    return locate


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_photos_come_back_in_the_order_given_with_a_failure_in_its_place(geo, tmp_path):
    photos = [
        shot(tmp_path / "dinner.jpg", DAY + "12:10"),
        written(tmp_path / "broken.jpg", "no photo"),
        shot(tmp_path / "undated.jpg"),
        shot(tmp_path / "phone.jpg", DAY + "12:00", LISBON),
    ]
    dinner, broken, undated, phone = geo.locate_trip(iter(photos), effort="fast")
    assert (dinner.status, dinner.source, dinner.place.city) == ("located", "trip", "Lisbon")
    assert "10 min after the fix of phone.jpg" in dinner.explanation
    assert str(tmp_path) not in dinner.explanation
    assert dinner.taken_at == datetime(2026, 5, 4, 12, 10)
    assert Location.model_validate_json(dinner.model_dump_json()) == dinner
    assert isinstance(broken, Failure)
    assert "broken.jpg" in broken.message
    assert (undated.status, undated.source, phone) == ("no_place", "pixels", geo.locate(photos[3]))
    assert geo.ask("What is the capital of this country?", dinner).values == ["Lisbon"]


def test_no_photos_give_no_results_and_one_path_is_refused(geo):
    assert geo.locate_trip([]) == []
    with pytest.raises(InputError, match="one input, not many"):
        geo.locate_trip("holiday")


def test_radius_grows_with_the_gap_until_the_chain_breaks(place):
    times = ("09:01", "09:20", "11:00", "20:00", "2026-05-07T09:00")
    *near, late = (place(("09:00", LISBON), (time, "ticket"))[1] for time in times)
    radii = [location.radius_km for location in near]
    assert radii == sorted(set(radii))
    assert radii[0] < 1
    assert near[0].confidence > near[-1].confidence
    assert near[-1].place.city is None
    assert (late.status, late.source) == ("no_place", "pixels")


def test_photo_between_two_fixes_lies_between_them(place):
    middle = place(("10:00", LISBON), ("10:30", "lake"), ("11:00", BELEM))[1]
    assert km_from(middle, LISBON) == pytest.approx(km_from(middle, BELEM), abs=0.1)
    assert km_from(middle, LISBON) < 3.2
    assert "30 min after the fix of 0.jpg and 30 min before the fix of 2.jpg" in middle.explanation


def test_fixes_on_either_side_of_180_degrees_are_neighbours(place):
    west, east = Position(-16.80, 179.98), Position(-16.80, -179.98)
    assert km_from(place(("10:00", west), ("10:10", "ticket"), ("10:20", east))[1], west) < 3


def test_flight_parts_the_photos_at_the_long_gap(place):
    _, before, after, _ = place(
        ("08:00+09:00", TOKYO), ("08:30+09:00", "ticket"), ("21:30+10:00", "ticket"), ("22:00+10:00", SYDNEY)
    )
    assert (before.place.country, after.place.country) == ("Japan", "Australia")


def test_photo_midway_through_a_flight_is_not_located(place):
    assert place(("08:00+09:00", TOKYO), ("14:00+09:00", "ticket"), ("21:00+10:00", SYDNEY))[1].status == "uncertain"


def test_one_sure_photo_places_its_neighbours(place):
    lake, palace, ticket = place(("13:00", "lake"), ("13:20", "palace"), ("13:50", "ticket"))
    assert [(it.source, it.place.country) for it in (lake, ticket)] == [("trip", "China")] * 2
    assert "1.jpg" in ticket.explanation
    assert palace.place.country == "China"


def test_burst_of_one_view_is_no_surer_than_the_view(place):
    burst = place(*((f"13:00:{second:02}", "lake") for second in range(30)))
    assert {location.status for location in burst} == {place.alone["lake"].status} == {"uncertain"}
    assert max(location.confidence for location in burst) < place.alone["lake"].confidence + 0.1


@pytest.mark.parametrize("fix", [Position(31.23, 121.47), LISBON])
def test_wide_bound_leaves_a_sure_photo_as_sure(place, fix):
    palace, alone = place(("2026-05-03T18:00", fix), ("14:00", "palace"))[1], place.alone["palace"]
    assert palace.place.country == "China"
    assert palace.confidence >= alone.confidence
    assert palace.place.landmark == alone.place.landmark


def test_tight_bound_narrows_a_sure_photo(place):
    palace = place(("13:58", BEIJING), ("14:00", "palace"))[1]
    assert palace.source == "trip"
    assert palace.radius_km < 1
    assert palace.confidence >= place.alone["palace"].confidence


def test_photo_that_clearly_disagrees_is_not_put_at_the_fix(place):
    assert place(("13:00", LISBON), ("13:40", "palace"))[1].place.country == "China"


def test_poster_between_two_fixes_of_its_own_camera_is_where_they_are(place):
    poster = place(("13:00", LISBON, "phone"), ("13:05", "palace", "phone"), ("13:10", LISBON, "phone"))[1]
    assert poster.place.city == "Lisbon"
    assert "would be taken for China" in poster.explanation


def test_camera_on_home_time_is_set_by_the_phone_beside_it(place):
    """It is eight hours behind, and is used whenever the phone is."""
    photos, start = [], datetime(2026, 5, 4)
    for hours, at in ((9, TOKYO), (10.7, TOKYO), (15, KYOTO), (18.4, KYOTO), (32.5, KYOTO), (37.2, TOKYO), (43, TOKYO)):
        time = start + timedelta(hours=hours)
        photos += [(f"{time.isoformat()}+09:00", at, "phone")]
        photos += [((time - timedelta(hours=8, minutes=-2)).isoformat(), "ticket", "camera")]
    results = place(*photos)
    assert all(km_from(it, at) < 5 for it, (_, at, _) in zip(results[1::2], photos[::2], strict=True))
    assert "UTC+01:00" in results[1].explanation


def test_clock_that_cannot_be_worked_out_widens_the_radius(place):
    fixes = [("07:00+09:00", TOKYO, "phone"), ("12:00+09:00", TOKYO, "phone"), ("16:00+09:00", KYOTO, "phone")]
    known, unknown = (
        place(*fixes, photo)[-1] for photo in (("11:00+09:00", "ticket", "phone"), ("11:00", "ticket", "x"))
    )
    assert known.radius_km < 25 < unknown.radius_km
    assert (known.place.city is None, unknown.place.city is None) == (False, True)
    assert "clock" in unknown.explanation


def test_phones_in_two_countries_on_one_day_are_kept_apart(place):
    photos = [(f"{hour}:00+00:00", LISBON, "hers") for hour in (10, 11, 12)]
    photos += [(f"{hour}:30+00:00", TOKYO, "his") for hour in (10, 11)]
    hers, his = place(*photos, ("10:29+00:00", "ticket", "hers"), ("11:01+00:00", "ticket", "his"))[-2:]
    assert (hers.place.country, his.place.country) == ("Portugal", "Japan")


def test_order_given_changes_nothing(place):
    photos = [("09:00", LISBON), ("09:30", "lake"), ("12:00", "ticket"), ("16:00", PORTO), ("16:05", "ticket")]
    order = random.Random(1).sample(range(5), 5)
    straight, mixed = place(*photos), place(*(photos[index] for index in order))
    assert [(it.lat, it.radius_km) for it in mixed] == [(straight[i].lat, straight[i].radius_km) for i in order]


def test_chain_that_is_read_in_blocks_still_reaches_its_fix(place, monkeypatch):
    monkeypatch.setattr(chain, "BLOCK", 4)
    monkeypatch.setattr(chain, "MARGIN", 1)
    results = place(("10:00", LISBON), *((f"10:{minute:02}", "ticket") for minute in range(1, 15)))
    assert {location.place.city for location in results} == {"Lisbon"}


@pytest.mark.parametrize("time", ["0001-01-01T00:00", "9999-12-31T23:59+14:00"])
def test_clock_that_was_never_set_costs_nothing(place, time):
    results = place(("10:00+01:00", LISBON, "phone"), (time, PORTO, "old"), (time, "ticket", "older"))
    assert results[0].place.city == "Lisbon"


def test_track_places_a_photo_by_its_zone_or_by_local_time(place, tmp_path):
    track = written(tmp_path / "tram.gpx", gpx(LISBON, BELEM, DAY + "10:00+01:00", 60))
    zoned = place(("10:45:30+01:00", "ticket"), track=track)[0]
    assert km_from(zoned, BELEM) == pytest.approx(6.07 * 14.5 / 60, abs=0.05)
    assert zoned.radius_km < 0.5
    assert "tram.gpx" in zoned.explanation
    assert km_from(place(("10:45:30", "ticket"), track=track)[0], Position(zoned.lat, zoned.lon)) < 0.01


def test_satellites_set_the_clock_of_a_camera_with_no_zone(geo, tmp_path):
    """The camera shows 04:00 at 09:00 UTC."""
    fix = shot(tmp_path / "a.jpg", DAY + "04:00", LISBON, camera="x", gps={7: (9, 0, 0), 29: "2026:05:04"})
    track = written(tmp_path / "tram.gpx", gpx(LISBON, BELEM, DAY + "09:00+00:00", 60))
    later = geo.locate_trip([fix, shot(tmp_path / "b.jpg", DAY + "05:00", camera="x")], track, effort="fast")[1]
    assert km_from(later, BELEM) < 0.1


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
        lambda text: text.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        lambda text: ("\r\n" + text.replace("\n", "\r\n")).encode("utf-8-sig"),
        lambda text: text.replace("1.1", "1.0").replace("1/1", "1/0").replace("Z<", ".000<").encode(),
    ],
)
def test_track_is_read_however_it_was_saved(tmp_path, save):
    text = gpx(LISBON, BELEM, DAY + "10:00+01:00", 3)
    (tmp_path / "saved.gpx").write_bytes(save(text))
    saved, clean = read_tracks([tmp_path / "saved.gpx", written(tmp_path / "clean.gpx", text)])
    assert saved.points.tolist() == clean.points.tolist()


@pytest.mark.parametrize("cut", [slice(0), slice(200), slice(0, None, 2), None])
def test_broken_track_is_named_before_any_work(geo, tmp_path, cut):
    text = gpx(LISBON, BELEM, DAY + "10:00+01:00", 3)
    track = written(tmp_path / "bad.gpx", text[cut] if cut else text.replace("time>", "name>"))
    with pytest.raises(InputError, match=r"bad\.gpx"):
        geo.locate_trip(map(pytest.fail, ["looked"]), track)


def test_track_of_another_day_and_a_broken_sidecar_are_named(geo, tmp_path, caplog):
    photo = shot(tmp_path / "a.jpg", DAY + "10:00", LISBON)
    written(tmp_path / "a.jpg.xmp", "<x:xmpmeta")
    track = written(tmp_path / "old.gpx", gpx(LISBON, BELEM, "2020-01-01T10:00+00:00", 3))
    with caplog.at_level(logging.WARNING, "geosdk.trip"):
        (location,) = geo.locate_trip([photo], track)
    assert "a.jpg.xmp cannot be read" in location.explanation
    assert ["a.jpg.xmp" in caplog.text, "old.gpx" in caplog.text] == [True, True]


@pytest.fixture
def folder(tmp_path):
    shot(tmp_path / "in" / "a.jpg", DAY + "16:10")
    shot(tmp_path / "in" / "b.jpg", DAY + "09:10")
    written(tmp_path / "in" / "c.jpg", "no photo")
    shot(tmp_path / "in" / "phone" / "d.jpg", DAY + "16:00", PORTO)
    shot(tmp_path / "in" / "phone" / "e.jpg", DAY + "09:00", LISBON)
    return tmp_path / "in"


def test_batch_that_is_stopped_while_looking_goes_on_and_draws_the_trip(folder, bundle_path, monkeypatch):
    out, look, looked = folder.parent / "out.jsonl", Locator.look, []

    def counted(locator, *arguments):
        looked.append(arguments)
        if len(looked) == 3:
            raise KeyboardInterrupt
        return look(locator, *arguments)

    monkeypatch.setattr(Locator, "look", counted)
    options = {"bundle": bundle_path, "effort": "fast", "threads": 1}
    with pytest.raises(KeyboardInterrupt):
        run_batch(folder, out, trip=True, **options)
    with (folder.parent / "out.jsonl.seen").open("ab") as journal:
        journal.write(b'{"key": "torn')
    with pytest.raises(InputError, match="was begun with --trip"):
        run_batch(folder, out, **options)
    summary = run_batch(folder, out, trip=True, report=folder.parent / "trip.html", **options)
    rows = [json.loads(line) for line in out.read_text(encoding="utf-8").splitlines()]
    assert (summary.resumed, summary.statuses) == (2, {"located": 4, "error": 1})
    assert [(row["source"], row["place"]["city"]) for row in rows[:2]] == [("trip", "Porto"), ("trip", "Lisbon")]
    assert "phone/d.jpg" in rows[0]["explanation"]
    assert str(folder) not in out.read_text(encoding="utf-8")
    assert sorted(path.name for path in folder.parent.iterdir()) == ["in", "out.jsonl", "trip.html"]
    page = (folder.parent / "trip.html").read_text(encoding="utf-8")
    stops = page.partition('class="list stops"')[2]
    assert stops.index("Lisbon") < stops.index("Porto")
    assert [page.count(f'"pin waypoint {kind}"') for kind in ("fix", "estimate")] == [2, 2]
    assert '<path class="route" d="M' in page


def test_manifest_gives_a_trip_its_positions_and_questions(folder, bundle_path):
    manifest = written(
        folder / "trip.csv",
        "photo,lat,lon,question\nphone/e.jpg,35.68,139.77,\nb.jpg,,,What is the capital of this country?\n"
        "b.jpg,,,\n,,,What is the capital of Peru?\n",
    )
    run_batch(manifest, folder / "out.jsonl", trip=True, bundle=bundle_path, effort="fast")
    given, asked, placed, other = map(json.loads, (folder / "out.jsonl").read_text(encoding="utf-8").splitlines())
    assert (given["source"], placed["source"], placed["place"]["country"]) == ("given", "trip", "Japan")
    assert (asked["values"], other["values"]) == (["Tokyo"], ["Lima"])


def test_trip_is_not_sent_to_ray(folder):
    with pytest.raises(InputError, match="one machine"):
        run_batch(folder, folder / "out.csv", trip=True, ray="local")
