"""Zones by polygon, the meaning of ``when``, and the sun."""

import json
import pickle
from datetime import UTC, date, datetime, time, timedelta

import pytest
import tzfpy

from geosdk.batch import run_batch
from geosdk.knowledge.daylight import daylight
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.zones import zone_at, zone_named
from geosdk.reason.operators import clocks, sun
from geosdk.reason.operators.relations import follow
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.values import DeadEndError, Period, Things
from geosdk.reason.vocabulary import RELATIONS

NEW_YORK, LONDON = Position(40.7128, -74.006), Position(51.5074, -0.1278)
TROMSO, REYKJAVIK = Position(69.6492, 18.9553), Position(64.1466, -21.9426)
NOW = Period((7,), is_now=True, name="now")
MIDSUMMER, MIDWINTER = Period((6,), day=21), Period((12,), day=21)
TIME_HERE = "What time is it here?"


def here(knowledge, position, moment="2027-07-15T12:00Z"):
    hop = Hop(Setting(knowledge, datetime.fromisoformat(moment), Position(*position)))
    return hop, hop.setting.here


def country(knowledge, code):
    return Things((knowledge.countries_by_code[code],))


@pytest.mark.parametrize(
    ("position", "key"),
    [
        ((35.8756, -110.6404), "America/Phoenix"),  # Hopi land, within the Navajo Nation
        ((-31.9539, 141.4539), "Australia/Broken_Hill"),
        ((41.5934, -87.3464), "America/Chicago"),  # Gary, Indiana
        ((65.8355, 24.1368), "Europe/Stockholm"),  # Haparanda
        ((21.0285, 105.8542), "Asia/Bangkok"),  # Hanoi
        ((30, -45), "Etc/GMT+3"),
        ((-40, 179), "Etc/GMT-12"),
        ((-40, -179), "Etc/GMT+12"),
    ],
)
def test_zone_is_that_of_the_polygon(knowledge, position, key):
    assert zone_at(knowledge, Position(*position)).key == key


@pytest.mark.parametrize("position", [(90, 0), (-90, 0), (0, 180), (0, -180), (-90, -180), (0, 7.5)])
def test_there_is_a_zone_at_the_edges_of_the_map(knowledge, position):
    assert zone_at(knowledge, Position(*position)).key in tzfpy.timezonenames()


def test_zone_changes_where_the_country_does(knowledge):
    """Along the Torne, whose bends the zones' polygons cut by up to 100 m."""
    zones = {"SE": "Europe/Stockholm", "FI": "Europe/Helsinki"}
    for north in range(30):
        for east in range(60):
            position = Position(65.83 + north / 1000, 24.12 + east / 1500)
            assert zone_at(knowledge, position).key == zones[knowledge.borders.side_of(position).code]


def test_every_zone_of_the_polygons_has_rules_and_can_be_pickled():
    zones = [zone_named(key) for key in tzfpy.timezonenames()]
    assert pickle.loads(pickle.dumps(zones)) == zones


def test_every_known_case_of_a_wrong_time_is_right(geo, shared):
    cases = map(json.loads, (shared / "cases" / "cases.jsonl").read_text(encoding="utf-8").splitlines())
    cases = [case for case in cases if case["kind"] == "wrong-time"]
    asked = [{name: case["input"][name] for name in ("question", "at", "when")} for case in cases]
    assert cases
    assert [answer.values for answer in geo.ask_many(asked)] == [[case["expected"][:5]] for case in cases]


@pytest.mark.parametrize(
    ("position", "key"), [((36.135, -111.24), "America/Denver"), ((30, -45), "Etc/GMT+3")], ids=["Tuba City", "at sea"]
)
def test_time_zone_as_a_relation_is_that_of_the_polygon_too(knowledge, position, key):
    assert [zone.name for zone in follow(*here(knowledge, position), RELATIONS["time_zone"]).members] == [key]


@pytest.mark.parametrize(
    ("region", "says"),
    [
        ("Texas", "07:00 on 15 July in Austin, the capital of Texas (UTC-5)"),
        ("Oregon", "05:00 on 15 July in Salem, the capital of Oregon (UTC-7)"),
        ("Utah", "06:00 on 15 July in Utah (UTC-6)"),
        ("Kosovo", "14:00 on 15 July in Kosovo (UTC+2)"),
    ],
)
def test_region_is_said_to_have_one_clock_only_if_all_of_it_keeps_that(geo, region, says):
    assert says in geo.ask(f"What time is it in {region}?", when="2027-07-15T12:00Z").text


def test_both_clocks_are_named_where_two_are_kept(knowledge):
    kashgar = clocks.local_time(*here(knowledge, (39.47, 75.99)))
    assert kashgar.words == ("18:00",)
    assert "UTC+8 (Asia/Shanghai) is also in use" in kashgar.says


@pytest.mark.parametrize(
    ("when", "shown"),
    [
        (datetime(2027, 7, 15, 9, 30), "09:30"),
        ("2027-07-15T09:30", "09:30"),
        (date(2027, 7, 15), "12:00"),
        (datetime(2027, 7, 15, 9, 30, tzinfo=UTC), "05:30"),
        ("2027-07-15T09:30+02:00", "03:30"),
    ],
)
def test_when_with_no_zone_is_local_time_at_the_position(geo, when, shown):
    assert geo.ask(TIME_HERE, at=NEW_YORK, when=when).values == [shown]


def test_when_with_no_zone_and_no_position_is_utc(geo):
    assert geo.ask("What time is it in Tokyo?", when="2027-07-15T09:30").values == ["18:30"]
    assert geo.ask("What time is it in Tokyo?", at=NEW_YORK, when="2027-07-15T09:30").values == ["22:30"]


def test_when_of_a_batch_is_local_to_each_row(bundle_path, tmp_path):
    rows = [json.dumps({"question": TIME_HERE, "at": position}) for position in (NEW_YORK, LONDON)]
    (tmp_path / "in.jsonl").write_text("\n".join(rows))
    run_batch(tmp_path / "in.jsonl", tmp_path / "out.jsonl", when="2027-07-15T09:30", bundle=bundle_path, threads=1)
    assert [json.loads(line)["values"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == [["09:30"]] * 2


def test_date_is_that_of_the_place(knowledge):
    hop, place = here(knowledge, NEW_YORK, "2027-07-15T02:00Z")
    assert clocks.local_date(hop, place).words == ("Wednesday 14 July 2027",)
    assert clocks.local_date(hop, country(knowledge, "JP")).words == ("Thursday 15 July 2027",)


def test_time_here_is_turned_into_the_time_there(knowledge):
    hop, place = here(knowledge, NEW_YORK)
    result = clocks.time_in(hop, place, Period((), clock=time(21)), country(knowledge, "NP"))
    assert result.words == ("06:45",)
    assert result.says.startswith("it is 06:45 on 16 July in Nepal when it is 21:00 on 15 July")
    with pytest.raises(DeadEndError, match="no time of day"):
        clocks.time_in(hop, place, Period((7,), name="July"), country(knowledge, "NP"))


@pytest.mark.parametrize(
    ("position", "event", "period", "expected"),
    [
        (LONDON, "sunrise", MIDSUMMER, "04:43"),
        (LONDON, "sunset", MIDSUMMER, "21:21"),
        (LONDON, "dusk", MIDWINTER, "16:34"),
        (LONDON, "dawn", MIDWINTER, "07:23"),
        (NEW_YORK, "sunset", MIDWINTER, "16:32"),
        (REYKJAVIK, "sunset", MIDSUMMER, "00:04"),
        ((-33.87, 151.21), "sunrise", MIDWINTER, "05:41"),
    ],
)
def test_sun_keeps_the_almanacs_times(knowledge, position, event, period, expected):
    (found,) = sun.sun(*here(knowledge, position), event, period).words
    assert abs(datetime.strptime(found, "%H:%M") - datetime.strptime(expected, "%H:%M")) <= timedelta(minutes=1)


@pytest.mark.parametrize("position", [(1.87, -157.43), (-13.83, -171.76), (52.9, 173.2), (39.47, 75.99)])
def test_day_is_the_local_one_where_the_clock_is_far_from_the_sun(knowledge, position):
    day = date(2027, 3, 20)
    light = daylight(Position(*position), day, zone_at(knowledge, Position(*position)))
    assert light.start.date() == light.end.date() == day


@pytest.mark.parametrize(
    ("position", "event", "period", "says"),
    [
        (TROMSO, "sunset", MIDSUMMER, "midnight sun; the next sunset is on 26 July"),
        (TROMSO, "sunrise", MIDWINTER, "polar night, with twilight from 09:3"),
        (REYKJAVIK, "dusk", MIDSUMMER, "it stays light all night"),
        ((78.22, 15.65), "dawn", MIDWINTER, "it stays dark all day"),
        ((-90, 0), "sunrise", MIDSUMMER, "polar night"),
    ],
)
def test_polar_day_or_night_has_no_time(knowledge, position, event, period, says):
    result = sun.sun(*here(knowledge, position), event, period)
    assert result.words == (f"no {event}",)
    assert says in result.says


def test_sunrise_that_has_passed_is_followed_by_tomorrows(knowledge):
    hop, place = here(knowledge, LONDON)
    assert "tomorrow the sun rises at 05:0" in sun.sun(hop, place, "sunrise", NOW).says
    assert "tomorrow" not in sun.sun(hop, place, "sunset", NOW).says


def test_country_has_the_sun_of_its_capital_and_a_month_that_of_its_middle(knowledge):
    hop, _ = here(knowledge, LONDON)
    result = sun.sun(hop, country(knowledge, "JP"), "sunset", Period((3,), name="March"))
    assert "in Tokyo, the capital of Japan, on 15 March" in result.says


@pytest.mark.parametrize(
    ("position", "period", "hours"), [(LONDON, MIDSUMMER, 16.64), (TROMSO, MIDSUMMER, 24), (TROMSO, MIDWINTER, 0)]
)
def test_day_length(knowledge, position, period, hours):
    assert sun.day_length(*here(knowledge, position), period).numbers[0] == pytest.approx(hours, abs=0.02)


@pytest.mark.parametrize(
    ("position", "period", "is_dark"),
    [
        (LONDON, NOW, False),
        (LONDON, Period((), clock=time(21, 30)), False),
        (LONDON, Period((), clock=time(23)), True),
        (TROMSO, Period((), clock=time(1)), False),
        (TROMSO, MIDWINTER, True),
    ],
)
def test_dark_is_past_civil_twilight(knowledge, position, period, is_dark):
    assert sun.is_dark(*here(knowledge, position), period).truth is is_dark
