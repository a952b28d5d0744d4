"""No word that matters is dropped, so that no other question is answered than was asked."""

import pytest

from geosdk import GeoReasoner

STATION, LISBON = (60.1706, 24.9414), (38.7223, -9.1393)
WHEN = "2027-01-15T12:00:00Z"


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("nearest hotel with comfy beds", "comfy beds"),
        ("Where is the nearest cafe that my aunt would like?", "aunt"),
        ("What was the population of Lisbon in 1750?", "1750"),
        ("where is utah caverns located", "caverns"),
        ("what time is it in Brindlewick Falls, Ohio", "Brindlewick"),
        ("My wife is vegan, where is the nearest place she can eat?", "vegan"),
        ("need a new jacket, shop?", "jacket"),
        ("nearest pharmacy north-east of here", "north-east"),
    ],
)
def test_words_that_no_step_takes_are_named(geo, question, words):
    answer = geo.ask(question, at=STATION)
    assert (answer.status, answer.values) == ("unknown", [])
    assert words in answer.text


def test_without_the_accounting_the_simpler_question_is_answered(bundle_path):
    with GeoReasoner(bundle_path, without=["accounting"]) as geo:
        assert geo.ask("nearest hotel with comfy beds", at=STATION).status == "answered"


@pytest.mark.parametrize(
    "question", ["hey sorry to bother you, what's the capital of Peru? thanks", "um capital of peru pls"]
)
def test_small_talk_is_free(geo, question):
    assert geo.ask(question).values == ["Lima"]


@pytest.mark.parametrize(
    ("hurried", "tidy"),
    [
        ("any pharmacy near us?", "Is there a pharmacy near me?"),
        ("My son is ill, where's the nearest pharmacy?", "Where is the nearest pharmacy?"),
        ("I use a wheelchair, nearest cafe?", "Where is the nearest wheelchair accessible cafe?"),
        ("is stockmann open at 7.30 tonight", "Is Stockmann open at 19:30?"),
        ("time in oslo rn", "What time is it in Oslo?"),
        ("stockmann closing time sun", "When does Stockmann close on Sunday?"),
        ("nearest mexcian restaurant", "Where is the nearest Mexican restaurant?"),
        ("nearest burger knig", "Where is the nearest Burger King?"),
    ],
)
def test_shorthand_and_slips_mean_what_the_tidy_question_does(geo, hurried, tidy):
    assert geo.ask(hurried, at=STATION, when=WHEN).values == geo.ask(tidy, at=STATION, when=WHEN).values != []


def test_direction_is_kept(geo):
    (found,) = geo.ask("nearest pharmacy south of here", at=STATION).entities
    assert 135 <= found.bearing <= 225


@pytest.mark.parametrize("question", ["what region is reno nevada in", "is lublin airport a major airport"])
def test_restating_the_question_or_naming_another_place_is_no_answer(geo, question):
    assert not any(isinstance(value, str) for value in geo.ask(question).values)


def test_question_about_an_airport_is_not_about_the_next_one(geo):
    assert geo.ask("what is the airport code for tampa international airport").values in ([], ["TPA"])


def test_kind_that_is_not_known_is_not_guessed(geo):
    assert geo.ask("kids want zorblies wheres the nearest", at=STATION).status == "unknown"


def test_population_is_no_answer_to_an_area(geo):
    answer = geo.ask("what is the largest city in spain by area")
    assert (answer.status, "area" in answer.text) == ("unknown", True)


def test_islet_of_a_city_does_not_hold_the_sights_around_it(geo):
    assert "Alcatraz Island" not in geo.ask("Which island is Coit Tower on?").values
    assert geo.ask("Which island is this?", at=(37.8267, -122.423)).values == ["Alcatraz Island"]


def test_country_is_no_answer_to_a_county(geo):
    answer = geo.ask("What county is Timbuktu in?")
    assert "Mali" not in answer.values


@pytest.mark.parametrize(
    ("question", "truth"),
    [
        ("Does Brazil border more than ten countries?", False),
        ("Does Brazil border at least ten countries?", True),
        ("Does Brazil border at most ten countries?", True),
        ("Is Madrid about 520 km from here?", True),
        ("Is Madrid about 200 km from here?", False),
        ("Will my 120 volt kettle work here?", False),
        ("Will a 100-240V charger work here?", True),
    ],
)
def test_stated_figure_and_its_bound_are_used(geo, question, truth):
    assert geo.ask(question, at=LISBON).values == [truth]


def test_stated_clock_time_is_used(geo):
    assert geo.ask("When it's 9 am in Lisbon, what time is it in Nairobi?", when=WHEN).values == ["12:00"]


def test_one_of_two_offered_directions_is_given(geo):
    assert geo.ask("Is Madrid north or south of here?", at=LISBON).values == ["north"]


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Do I need a visa for Vietnam?", "visas"),
        ("which jabs do i need for kenya", "vaccines"),
        ("Is it safe to walk here at night?", "travel advice"),
        ("Wo ist die nächste Apotheke?", "German"),
    ],
)
def test_what_is_declined_is_named(geo, question, words):
    answer = geo.ask(question, at=LISBON)
    assert (answer.status, words in answer.text) == ("unknown", True)
