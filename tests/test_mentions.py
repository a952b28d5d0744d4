import pytest

from geosdk.reason.linking.mentions import find_constants, masked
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
    ],
)
def test_number_is_read_with_its_unit(text, number, unit):
    (mention,) = find_constants(text)
    assert (mention.value.numbers, mention.value.unit) == ((number,), unit)


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("May I swim in May?", "May I swim in @ month ?"),
        ("Is 14 July a holiday?", "Is @ month a holiday?"),
        ("Which one does it fall in?", "Which one does it fall in?"),
        ("Is it wet in the fall of 1999?", "Is it wet in the @ season of @ year ?"),
        ("write to me@home about K2", "write to me home about K2"),
    ],
)
def test_policy_sees_constants_by_their_type(text, seen):
    assert masked(text, find_constants(text)) == seen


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
    assert masked(question, find_constants(question)) == seen
