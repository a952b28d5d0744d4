import io
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geosdk import Answer, Candidate, GeoReasoner, InputError, Location, PhotoError
from geosdk.reason.context import Context, to_moment
from geosdk.reason.program.syntax import STOP, mention_symbol
from geosdk.reason.program.values import Sort
from geosdk.reason.search import Tree
from geosdk_exporters.policy.examples import flatten
from geosdk_exporters.policy.templates import parse

EXAMPLE = Path(__file__).parent.parent / "examples" / "summer-palace.jpg"
LISBON, SYDNEY = (38.7223, -9.1393), (-33.86, 151.21)
NEIGHBOUR = "Which neighbour of this country has the most people?"


def guessed(geo, *candidates, radius_km=400):
    found = [Candidate(lat=lat, lon=lon, place=geo.reverse(lat, lon), probability=p) for lat, lon, p in candidates]
    best = found[0]
    return Location(
        status="uncertain", source="pixels", lat=best.lat, lon=best.lon, radius_km=radius_km, place={},
        confidence=best.probability, candidates=found, explanation="",
    )  # fmt: skip


def test_example_photo_leads_to_india_with_its_steps(geo):
    answer = geo.ask(NEIGHBOUR, EXAMPLE)
    assert (answer.values, answer.location.source, answer.location.place.country) == (["India"], "pixels", "China")
    assert [len(step.facts) > 0 for step in answer.steps] == [True] * 3
    assert 0.5 < answer.confidence <= answer.location.confidence + 1e-3
    assert Answer.model_validate_json(answer.model_dump_json()) == answer


@pytest.mark.parametrize(
    ("question", "at", "values"),
    [
        ("What money should I bring?", LISBON, ["euro"]),
        ("Do they drive on the left here?", SYDNEY, [True]),
        ("Is Alaska bigger than California?", None, [True]),
        ("How many countries border Brazil?", None, [10]),
        ("What is the second largest country in South America?", None, ["Argentina"]),
        ("What is the capital of the largest country that borders this one?", LISBON, ["Madrid"]),
        ("Which sea does the Sava end up in?", None, ["Black Sea"]),
        ("What is the cold tomato soup called here?", (37.39, -5.99), ["Gazpacho"]),
        ("Which is the closest airport?", "33.86 S, 151.21 E", ["Sydney Airport"]),
    ],
)
def test_question_is_answered(geo, question, at, values):
    assert geo.ask(question, at=at).values == values


@pytest.mark.parametrize(
    ("question", "at", "reason"),
    [
        ("What is the currency here?", None, "no_location"),
        ("Will it rain tomorrow?", LISBON, "needs_live_data"),
        ("Where is the nearest pharmacy?", LISBON, "not_covered"),
        ("What is the capital of Zorblaxia?", None, "not_covered"),
        ("Who wrote War and Peace?", None, "not_understood"),
        ("SELECT * WHERE { ?s ?p ?o }", LISBON, "not_understood"),
    ],
)
def test_question_is_declined_with_its_reason(geo, question, at, reason):
    answer = geo.ask(question, at=at)
    assert (answer.status, answer.reason, answer.values) == ("unknown", reason, [])


@pytest.mark.parametrize("question", [NEIGHBOUR, "How far is the nearest river?", "What time is it in Tokyo?"])
def test_running_a_steps_query_gives_its_facts_again(geo, question):
    steps = geo.ask(question, at=LISBON).steps
    assert steps
    for step in steps:
        facts = [fact.model_dump(include={"subject", "predicate", "object", "source"}) for fact in step.facts]
        assert [{name: str(term) for name, term in row.asdict().items()} for row in geo.sparql(step.sparql)] == facts


def test_rank_keeps_the_winners_fact_and_shows_the_others(geo):
    facts = geo.ask("Which neighbour of Germany has the most people?").steps[-1].facts
    assert [fact.subject.rpartition("/")[2] for fact in facts if fact.kept] == ["France"]
    assert len(facts) == 9


def test_facts_that_do_not_bear_on_the_question_are_not_relevant(geo):
    asker = geo._engine.asker()
    question, setting, mentions = asker.read("What is the capital of Peru?", Context(None, to_moment(None)))
    (link,) = Tree(asker.policy, asker.verifier).search(question, mentions, setting)[0].links
    stray = asker.verifier.scored("Why do bees dance?", replace(link, question="Why do bees dance?"), 1.0)
    assert (link.is_relevant, stray.is_relevant) == (True, False)


BY_PEOPLE, BY_AREA = "rank(follow(@0, borders), population, least)", "rank(follow(@0, borders), area, least)"


def correctness(geo, program):
    calls = (*flatten(parse(program), {"@0": mention_symbol(Sort.THINGS, 0)}), STOP)
    return geo._engine.asker().verifier.correctness("Which neighbour of @ country has the fewest people?", calls)


@pytest.mark.parametrize(
    "near_miss",
    [
        "rank(follow(@0, borders), population, most)",
        "follow(@0, borders)",
        pytest.param(
            BY_AREA,
            marks=pytest.mark.xfail(strict=True, raises=AssertionError, reason="It hardly tells area from population."),
        ),
    ],
)
def test_verifier_accepts_the_right_chain_and_rejects_its_near_misses(geo, near_miss):
    assert correctness(geo, near_miss) < 0.5 < correctness(geo, BY_PEOPLE)


def test_verifier_prefers_the_measure_that_was_asked_for(geo):
    assert correctness(geo, BY_AREA) < correctness(geo, BY_PEOPLE)


@pytest.mark.parametrize(
    ("part", "question"),
    [("iteration", "Which neighbour of Peru is largest?"), ("model-written", "How tall is the Eiffel Tower?")],
)
def test_part_that_is_switched_off_is_missed(geo, bundle_path, part, question):
    with GeoReasoner(bundle_path, without=[part]) as ablated:
        assert (geo.ask(question).status, ablated.ask(question).status) == ("answered", "unknown")


@pytest.mark.parametrize("question", ["When does the Eiffel Tower close?", "What time does the Louvre open?"])
def test_year_is_no_answer_to_a_time_of_day(geo, question):
    built = geo.ask("When was the Eiffel Tower built?")
    assert (built.values, geo.ask(question).status) == ([1889], "unknown")


def test_description_gives_the_main_facts(geo):
    answer = geo.ask("Tell me about this country.", at=LISBON)
    assert (answer.values, "Its capital is Lisbon" in answer.text) == (["Portugal"], True)


def test_answer_says_when_it_rests_on_model_written_data(geo):
    assert "model-written" in geo.ask("How tall is the Eiffel Tower?").text
    assert "model-written" not in geo.ask("What is the currency of Peru?").text


def test_distance_comes_in_the_unit_asked_for_with_a_way_to_get_there(geo):
    answer = geo.ask("How many miles is it from here to Madrid?", at=LISBON)
    assert (answer.values, answer.unit) == ([pytest.approx(312, abs=3)], "miles")
    (madrid,) = answer.entities
    assert (madrid.distance_km, madrid.bearing) == pytest.approx((502, 66), abs=4)


def test_when_settles_seasons_and_daylight_saving(geo):
    seasons = [
        geo.ask("What season is it here now?", at=SYDNEY, when=when).values for when in ("2027-01-10", "2027-07-10")
    ]
    assert seasons == [["summer"], ["winter"]]
    assert geo.ask("What is the UTC offset here in July?", at=LISBON, when="2027-01-10").values == [1]


def test_two_things_asked_at_once_get_a_part_each(geo):
    answer = geo.ask("What are the capital and the currency of Peru?")
    assert ([part.values for part in answer.parts], answer.values) == ([["Lima"], ["Peruvian sol"]], ["Peruvian sol"])


def test_given_position_overrules_the_photo(geo):
    answer = geo.ask("Which country is this?", EXAMPLE, at=LISBON)
    assert (answer.values, answer.location.source) == (["Portugal"], "given")


def test_doubt_about_the_place_matters_only_where_the_answer_differs(geo):
    austria_or_germany = guessed(geo, (47.8, 13.05, 0.47), (48.14, 11.58, 0.45))
    assert geo.ask("What is the currency here?", austria_or_germany).values == ["euro"]
    assert geo.ask("What is the capital of this country?", austria_or_germany).reason == "unsure"


def test_knowing_only_the_country_does_not_give_the_nearest_airport(geo):
    assert geo.ask("What is the nearest airport?", guessed(geo, (40, 116, 0.95), radius_km=1500)).reason == "unsure"


@pytest.mark.parametrize("question", ["", " \n", None, "why " * 3000])
def test_question_that_cannot_be_asked_is_an_input_error(geo, question):
    with pytest.raises(InputError, match="question"):
        geo.ask(question)


def test_bad_photo_or_date_is_refused_even_when_it_is_not_needed(geo):
    with pytest.raises(PhotoError):
        geo.ask(NEIGHBOUR, io.BytesIO(b"no photo"), at=LISBON)
    with pytest.raises(InputError, match="not a date"):
        geo.ask(NEIGHBOUR, at=LISBON, when="soonish")


WORDS = re.split(" ", 'is the of how far nearest largest Peru Nile Georgia 3 km May not or here " } @ ? ß 東京 İ ²')


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=14), st.sampled_from([None, LISBON, (0, 0), (-90, 0)]))
def test_any_jumble_of_words_gets_an_answer_or_a_reason(geo, words, at):
    answer = geo.ask(" ".join(words), at=at)
    assert bool(answer.values) == (answer.status == "answered") == (answer.reason is None)


def test_threads_get_the_same_answers(geo):
    def ask(question):
        return geo.ask(question, at=LISBON, when="2027-01-10")

    questions = [NEIGHBOUR, "How far is Madrid?"] * 3
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(ask, questions)) == list(map(ask, questions))
