import pytest

from geosdk.reason.linking.mentions import masked
from geosdk.reason.linking.spans import find_spans
from geosdk.reason.linking.units import asked_unit, convert


@pytest.mark.parametrize(
    ("text", "number", "unit"),
    [
        ("within 50km", 50, "km"),
        ("above 2,500 metres", 2500, "m"),
        ("over 1.5 million people", 1.5e6, None),
        ("within a mile", 1, "miles"),
        ("half a million", 5e5, None),
        ("below -5 °C", -5, "°C"),
        ("100 square miles", 100, "sq mi"),
        ("before 500 BC", -500, None),
        ("more than one neighbour", 1, None),
        ("the third longest", 3, None),
        ("the twenty-first largest", 21, None),
        ("within twenty-five km", 25, "km"),
        ("Seventy Five Miles", 75, "miles"),
        ("a hundred and fifty metres", 150, "m"),
        ("two million five hundred thousand people", 2.5e6, None),
        ("one point five million", 1.5e6, None),
        ("a million and a half", 1.5e6, None),
        ("million-plus cities", 1e6, None),
        ("a mile and a half", 1.5, "miles"),
        ("two and a half hours", 2.5, "hours"),
        ("an hour and a half", 1.5, "hours"),
        ("within an hour", 1, "hours"),
        ("half an hour", 0.5, "hours"),
        ("half a mile", 0.5, "miles"),
        ("a half-mile walk", 0.5, "miles"),
        ("a quarter of a mile", 0.25, "miles"),
        ("three quarters of a mile", 0.75, "miles"),
        ("1/2 mile", 0.5, "miles"),
        ("1 1/2 miles", 1.5, "miles"),
        ("2½ km", 2.5, "km"),
        ("within .5 mi", 0.5, "miles"),
        ("a couple of km", 2, "km"),
        ("a ten-minute walk", 10, "minutes"),
        ("two dozen islands", 24, None),
        ("within 5k", 5, "km"),
        ("more than 10k from here", 10, "km"),
        ("over 50k people", 5e4, None),
        ("over 5m people", 5e6, None),
        ("within 500m", 500, "m"),
        ("three hundred feet", 300, "ft"),
        ("200 yds", 200, "yards"),
        ("1,234.5 km", 1234.5, "km"),
        ("minus ten degrees", -10, "°C"),
        ("my 110 V dryer", 110, "V"),
        ("220v", 220, "V"),
        ("a 120-volt kettle", 120, "V"),
        ("230VAC", 230, "V"),
    ],
)
def test_number_is_read_with_its_unit(text, number, unit):
    (mention,) = find_spans(text)
    assert (mention.value.numbers, mention.value.unit) == ((number,), unit)


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("May I swim in May?", "May I swim in @ month ?"),
        ("Is 14 July a holiday?", "Is @ month a holiday?"),
        ("Which one does it fall in?", "Which one does it fall in?"),
        ("Is it wet in the fall of 1999?", "Is it wet in the @ season of @ year ?"),
        ("hundreds of ones at o'clock", "hundreds of ones at o'clock"),
        ("wait a second, a second-hand shop", "wait a second, a @ kind"),
        ("the old quarter, a year ago", "the old quarter, a year ago"),
        ("is 50 km an hour fast", "is @ distance an hour fast"),
        ("between ten and twenty km", "between @ number and @ distance"),
        ("does 220v work", "does @ voltage work"),
        ("write to me@home about K2", "write to me home about K2"),
    ],
)
def test_policy_sees_constants_by_their_type(text, seen):
    assert masked(text, find_spans(text)) == seen


@pytest.mark.parametrize(
    ("question", "unit", "asked"),
    [
        ("How many miles is it?", "km", "miles"),
        ("How hot is it in Fahrenheit?", "°C", "°F"),
        ("How far is it on foot?", "km", "km"),
        ("We drove 300 miles. How far is Lima?", "km", "km"),
        ("How big is it in miles?", "km²", "km²"),
    ],
)
def test_answer_takes_a_unit_only_when_it_is_asked_for(question, unit, asked):
    assert asked_unit(question, unit) == asked


def test_temperature_difference_converts_without_the_offset():
    assert (convert(10, "°C", "°F"), convert(10, "°C", "°F", difference=True)) == pytest.approx((50, 18))


@pytest.mark.parametrize(
    ("question", "seen"),
    [("the FİFTH largest", "the FİFTH largest"), ("in May 0", "in @ month @ number"), ("9" * 400, "9" * 400)],
    ids=["Turkish capital", "day 0", "too large"],
)
def test_what_only_looks_like_a_constant_is_not_one(question, seen):
    assert masked(question, find_spans(question)) == seen


@pytest.mark.parametrize("text", ["100-240V", "100 to 240 volts", "100V/240V"])
def test_range_of_voltages_is_one_mention(text):
    (mention,) = find_spans(f"my charger says {text}")
    assert (mention.value.earliest, mention.value.numbers, mention.value.unit) == (100, (240,), "V")
