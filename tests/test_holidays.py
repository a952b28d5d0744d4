"""Public holidays by state and town, in any year."""

from datetime import UTC, date, datetime

import pytest

from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.holidays import holidays_in
from geosdk.knowledge.names import name_key
from geosdk.reason.operators import calendar, relations
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.values import DeadEndError, Period, Things
from geosdk.reason.vocabulary import RELATIONS

LONDON, EDINBURGH = Position(51.5074, -0.1278), Position(55.953, -3.188)
MUNICH, BERLIN, AUGSBURG = Position(48.137, 11.575), Position(52.52, 13.405), Position(48.368, 10.898)
MILAN, STRASBOURG, PARIS = Position(45.464, 9.19), Position(48.583, 7.745), Position(48.857, 2.352)
MELBOURNE, PERTH, BOGOTA = Position(-37.81, 144.96), Position(-31.95, 115.86), Position(4.61, -74.08)
NUREMBERG = Position(49.45, 11.08)
NOW = Period((), is_now=True)


def hop_on(knowledge, day, position=None):
    return Hop(Setting(knowledge, datetime.fromisoformat(f"{day}T12:00").replace(tzinfo=UTC), position))


def named(knowledge, name, country=None):
    things = (match.thing for match in knowledge.gazetteer.named([name_key(name)]))
    return Things((next(t for t in things if not country or t.countries[0].endswith(country)),), name=name)


def holidays_at(hop, place=None):
    return relations.follow(hop, place or hop.setting.here, RELATIONS["holiday"])


@pytest.mark.parametrize(
    ("position", "day", "expected"),
    [
        (LONDON, "2026-08-31", True),
        (EDINBURGH, "2026-08-31", False),
        (LONDON, "2027-12-28", True),
        (LONDON, "2022-06-03", True),
        (MUNICH, "2044-01-06", True),
        (BERLIN, "2044-01-06", False),
        (AUGSBURG, "2028-08-08", True),
        (MUNICH, "2028-08-08", False),
        (MUNICH, "2028-08-15", True),
        (MILAN, "2027-12-07", True),
        (STRASBOURG, "2028-12-26", True),
        (PARIS, "2028-12-26", False),
        (BOGOTA, "2027-01-06", False),
        (BOGOTA, "2027-01-11", True),
    ],
)
def test_whether_today_is_a_holiday_follows_the_state_or_town(geo, knowledge, position, day, expected):
    hop = hop_on(knowledge, day, position)
    assert calendar.is_holiday(hop, hop.setting.here, NOW).truth is expected
    assert hop.rows
    assert [tuple(map(str, row)) for row in geo.sparql(hop.sparql)] == [tuple(row) for row in hop.rows]


def test_holiday_of_some_states_is_not_nationwide_and_names_them(knowledge):
    hop, epiphany = hop_on(knowledge, "2027-01-01"), Period((1,), day=6, name="6 January")
    nationwide = calendar.is_holiday(hop, named(knowledge, "Germany"), epiphany)
    assert not nationwide.truth
    assert "Epiphany in Bavaria" in nationwide.says
    assert calendar.is_holiday(hop, named(knowledge, "Bavaria"), epiphany).truth
    assert "Bavaria" in calendar.during(hop, holidays_at(hop, named(knowledge, "Germany")), epiphany).says


def test_holiday_that_nearly_all_keep_is_the_countrys_with_its_exception(knowledge):
    hop = hop_on(knowledge, "2028-08-10")
    says = calendar.upcoming(hop, holidays_at(hop, named(knowledge, "United Kingdom"))).says
    assert "28 August (except in Scotland)" in says


@pytest.mark.parametrize(("position", "day"), [(MELBOURNE, "8 March"), (PERTH, "1 March")])
def test_named_holiday_falls_on_the_day_of_the_askers_state(knowledge, position, day):
    hop = hop_on(knowledge, "2027-01-01", position)
    assert calendar.when(hop, named(knowledge, "Labor Day", "Australia")).words == (day,)


def test_named_holiday_whose_day_differs_by_state_has_no_one_date(knowledge):
    with pytest.raises(DeadEndError, match="depends on the region"):
        calendar.when(hop_on(knowledge, "2027-01-01"), named(knowledge, "Labor Day", "Australia"))


def test_day_off_is_told_apart_from_its_holiday(knowledge):
    found = calendar.when(hop_on(knowledge, "2027-07-01", LONDON), named(knowledge, "Christmas Day", "United_Kingdom"))
    assert found.words == ("25 December",)
    assert "27 December off" in found.says


def test_easter_is_found_when_it_is_over_a_year_away(knowledge):
    found = calendar.when(hop_on(knowledge, "2027-03-30", BERLIN), named(knowledge, "Easter Monday", "Germany"))
    assert found.words == ("17 April",)


@pytest.mark.parametrize(("period", "day"), [(Period((4,)), "14 April"), (Period((4,), year=2041), "19 April")])
def test_month_is_the_one_under_way_unless_a_year_is_given(knowledge, period, day):
    hop = hop_on(knowledge, "2028-04-25", BERLIN)
    assert f"Good Friday ({day})" in calendar.during(hop, holidays_at(hop), period).says


@pytest.mark.parametrize(
    ("country", "day"), [("India", "2041-10-25"), ("Nepal", "2060-10-04"), ("France", "2150-07-14")]
)
def test_year_that_the_library_lacks_is_unknown_and_not_a_no(knowledge, country, day):
    with pytest.raises(DeadEndError, match=f"in {day[:4]}"):
        calendar.is_holiday(hop_on(knowledge, day), named(knowledge, country), NOW)


def test_day_beside_a_feast_that_follows_the_moon_is_not_a_sure_no(knowledge):
    feast = next(day for day in holidays_in("TN", None, 2030) if day.name == "Prophet's Birthday")
    eve = date.fromordinal(feast.date.toordinal() - 1)
    with pytest.raises(DeadEndError, match="follows the moon"):
        calendar.is_holiday(hop_on(knowledge, eve), named(knowledge, "Tunisia"), NOW)


def test_feast_of_most_municipalities_is_not_a_no_where_they_differ(knowledge):
    hop = hop_on(knowledge, "2028-08-15", NUREMBERG)
    with pytest.raises(DeadEndError, match="Assumption Day only in mostly Catholic"):
        calendar.is_holiday(hop, hop.setting.here, NOW)
    assert "15 August (in mostly Catholic municipalities)" in calendar.upcoming(hop, holidays_at(hop)).says


@pytest.mark.parametrize(
    ("name", "position", "day"),
    [("Easter", LONDON, "28 March"), ("Chinese New Year", None, "6 February"), ("Oktoberfest", None, "September")],
)
def test_a_festival_that_is_a_holiday_has_its_next_date(knowledge, name, position, day):
    bearers = (match.thing for match in knowledge.gazetteer.named([name_key(name)]))
    festival = Things((next(thing for thing in bearers if thing.is_a("dbo:Festival")),))
    assert calendar.when(hop_on(knowledge, "2027-01-10", position), festival).words[0] == day
