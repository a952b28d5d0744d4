"""Opening hours are read as their mapper meant them, and what they leave open is unknown."""

from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geosdk.knowledge.opening_hours import CLOSED, OPEN, UNKNOWN, Almanac, read_hours

# Monday is the 12th.
DAYS = {name: 12 + number for number, name in enumerate(("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"))}


class Feast(Almanac):
    """Wednesday is a holiday, and the sun is up from 05:00 to 21:30."""

    def is_holiday(self, day):
        return day == date(2027, 7, 14)

    def sun_minute(self, day, event):
        return {"sunrise": 300, "sunset": 1290}.get(event)


def state(text, when, almanac=None):
    day, clock = when.split()
    moment = datetime(2027, 7, DAYS[day], *map(int, clock.split(":")))
    return read_hours(text).state_at(moment, almanac or Feast())


@pytest.mark.parametrize(
    ("text", "when", "expected"),
    [
        ("Mo-Fr 09:00-18:00", "Mo 09:00", OPEN),
        ("Mo-Fr 09:00-18:00", "Mo 18:00", CLOSED),
        ("Mo-Fr 09:00-18:00", "Sa 12:00", CLOSED),
        ("Tu, Fr 10:00-18:00", "Tu 03:00", CLOSED),
        ("Tu, Fr 10:00-18:00", "Tu 11:00", OPEN),
        ("Mo-Sa 08:00-20:00; Su, PH off", "Su 11:00", CLOSED),
        ("Fr 20:00-03:00; Sa 20:00-04:00", "Sa 02:00", OPEN),
        ("Mo-Sa 20:00-03:00; Su off", "Su 02:00", OPEN),
        ("Mo-Sa 20:00-03:00; Su off", "Mo 02:00", CLOSED),
        ("Mo-Th 17:00-01:00, Fr,Sa 17:00-03:00", "Su 02:30", OPEN),
        ("Mo-Su 08:00-20:00; Su 10:00-14:00", "Su 15:00", CLOSED),
        ("Mo-Su 08:00-20:00, Su 10:00-14:00", "Su 15:00", UNKNOWN),
        ("Mo-Fr 08:00-12:00, Tu 15:00-18:00", "Tu 09:00", OPEN),
        ("Mo-Fr 08:00-12:00; Tu 15:00-18:00", "Tu 09:00", UNKNOWN),
        ("Mo-Fr 08:00-12:00; Mo-Fr 15:00-18:00", "Tu 09:00", OPEN),
        ("Mo-Fr 08:00-12:00; 15:00-18:00", "Tu 09:00", OPEN),
        ("Mo-Fr 08:00-12:00; 15:00-18:00", "Su 16:00", CLOSED),
        ("Mo-Su 08:00-20:00; 12:00-13:00 off", "Tu 12:30", CLOSED),
        ("19:00+", "Tu 19:30", OPEN),
        ("19:00+", "Tu 23:00", UNKNOWN),
        ("19:00+", "Tu 12:00", CLOSED),
        ("10:00-22:00+", "Tu 22:30", UNKNOWN),
        ("Mo-Fr", "Tu 03:00", UNKNOWN),
        ("Mo-Fr", "Su 12:00", CLOSED),
        ("Su off", "Mo 12:00", UNKNOWN),
        ('"ring the bell; or call"', "Mo 12:00", UNKNOWN),
        ('Mo 10:00-12:00 "by appointment"', "Mo 11:00", UNKNOWN),
        ('Mo 10:00-12:00 open "side door"', "Mo 11:00", OPEN),
        ('Mo 10:00-12:00 || "by appointment"', "Tu 11:00", UNKNOWN),
        ("24/7", "Su 03:00", OPEN),
        ("24/7; PH off", "We 12:00", CLOSED),
        ("24/7; PH off", "Th 12:00", OPEN),
        ("Mo-Fr 08:00-20:00; Sa,PH 10:00-14:00", "We 15:00", CLOSED),
        ("08:00-20:00; PH -1 day 08:00-12:00", "Tu 15:00", CLOSED),
        ("08:00-20:00; PH Mo-Tu off", "We 15:00", OPEN),
        ("08:00-20:00; PH We-Fr off", "We 15:00", CLOSED),
        ("08:00-20:00; PH We-Fr off", "Th 15:00", OPEN),
        ("08:00-20:00; SH 08:00-12:00", "Tu 15:00", UNKNOWN),
        ("08:00-20:00; SH 08:00-12:00", "Tu 09:00", OPEN),
        ("sunrise-sunset", "Tu 21:00", OPEN),
        ("08:00-(sunset-01:00)", "Tu 21:00", CLOSED),
        ("22:00-sunset", "Tu 23:00", CLOSED),
        ("sunset-sunrise", "Tu 03:00", OPEN),
        ("08:00-dusk", "Tu 12:00", UNKNOWN),
        ("Nov-Mar: 10:00-16:00; Apr-Oct: 09:00-19:00", "Tu 18:00", OPEN),
        ("Jun 15 - Sep 15: Mo-Fr 09:00-13:00", "Tu 10:00", OPEN),
        ("Su[3] 09:00-12:00", "Su 10:00", OPEN),
        ("Su[-1] 09:00-12:00", "Su 10:00", CLOSED),
        ("2019 Apr-Oct 09:00-19:00", "Tu 12:00", UNKNOWN),
        ("MON\u2013FRI:  9.30 \u2013 17.00; Sat & Sun Closed", "Fr 16:00", OPEN),
        ("Monday to Friday 9am-5:30pm", "Fr 17:15", OPEN),
    ],
)
def test_hours_mean_what_the_mapper_meant(text, when, expected):
    assert state(text, when) == expected


def test_what_hangs_on_holidays_that_are_not_known_is_unknown():
    class Nowhere(Almanac):
        def is_holiday(self, day):
            return None

    assert state("08:00-20:00; PH 08:00-12:00", "Tu 15:00", Nowhere()) == UNKNOWN
    assert state("08:00-20:00; PH 08:00-12:00", "Tu 09:00", Nowhere()) == OPEN


@pytest.mark.parametrize("text", ["", "ask next door", "Mo-Fr 09:00", "5:00-11:00pm", "+33 1 23 45", "Mo " * 999])
def test_what_is_no_schedule_is_not_read(text):
    assert read_hours(text) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mo-Fr 00:00-24:00; Sa,Su 0:00-24:00", True),
        ("06:00-06:00", True),
        ("Mo-Sa 00:00-24:00", False),
        ("Mo-Su", None),
    ],
)
def test_day_and_night_is_known_however_it_is_written(text, expected):
    assert read_hours(text).is_always_open() is expected


PIECES = [
    "Mo",
    "Su",
    "PH",
    "SH",
    "Jul",
    "easter",
    "2027",
    "08:00",
    "24:00",
    "47:00",
    "sunset",
    "(sunrise-09:00)",
    "off",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, *"-,; +", "24/7", '"a"', "||", "09:00-02:00", " +1 day"]), max_size=7))
def test_any_text_is_read_or_refused(pieces):
    text = "".join(pieces)
    assert read_hours(text) is None or state(text, "We 12:00") in (OPEN, CLOSED, UNKNOWN)
