"""``units="imperial"`` changes the sentence, and nothing else."""

import pytest

from geosdk import GeoReasoner, InputError
from geosdk.reason.answer.wording import amount, statement
from geosdk.reason.context import spoken_in, units_for
from geosdk.reason.program.values import Numbers


@pytest.mark.parametrize(
    ("number", "unit", "said"),
    [
        (0.063, "km", "207 ft"),
        (0.8, "km", "0.5 miles"),
        (1.6, "km", "1 mile"),
        (5570, "km", "3,461 miles"),
        (8849, "m", "29,032 ft"),
        (-5, "°C", "23 °F"),
        (80, "mm", "3.1 inches"),
        (1000, "km²", "386 sq mi"),
        (100, "per km²", "259 per sq mi"),
        (230, "V", "230 V"),
    ],
)
def test_amounts_are_worded_in_imperial_units(number, unit, said):
    with spoken_in("imperial"):
        assert amount(number, unit) == said


def test_a_difference_of_temperatures_has_no_offset():
    with spoken_in("imperial"):
        assert statement(Numbers((10,), "°C", is_difference=True, says="{0}")) == "18 °F"


@pytest.mark.parametrize(
    ("question", "units"),
    [("how far in km", "metric"), ("cafes within 500m", "metric"), ("I'm cold. Is it 9 am?", "imperial")],
)
def test_a_question_that_names_a_metric_unit_keeps_it(question, units):
    assert units_for(question, "imperial") == units


def test_only_the_sentence_changes(geo, bundle_path):
    question = "How far is Paris from Rome?"
    with GeoReasoner(bundle_path, units="imperial") as other:
        imperial, metric = other.ask(question), geo.ask(question)
    assert " miles " in imperial.text
    assert " km " in metric.text
    assert imperial.model_dump(exclude={"text", "steps", "branches"}) == metric.model_dump(
        exclude={"text", "steps", "branches"}
    )


@pytest.mark.parametrize("units", ["miles", "", None, ["imperial"]])
def test_other_units_are_refused_before_a_bundle_is_made(units, tmp_path):
    with pytest.raises(InputError, match="'metric' or 'imperial'"):
        GeoReasoner(tmp_path, units=units)
