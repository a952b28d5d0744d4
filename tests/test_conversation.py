"""Questions that follow on from an earlier answer."""

import json
import subprocess
import sys

import pytest

from geosdk import Answer, InputError

STATION, LISBON = (60.1706, 24.9414), (38.7223, -9.1393)
WHEN = "2027-01-15T12:00:00Z"


def talk(geo, *questions, at=None):
    answers = [None]
    for question in questions:
        answers.append(geo.ask(question, at=at, when=WHEN, after=answers[-1]))
    return answers[1:]


@pytest.mark.parametrize(
    ("questions", "values"),
    [
        (["How many people live in Accra?", "what money do they use there"], ["Ghanaian cedi"]),
        (["What is the capital of Peru?", "which country is it in"], ["Peru"]),
        (["What is the capital of Peru?", "and Chile?"], ["Santiago"]),
        (["What is the capital of Peru?", "and Chile?", "what about Kenya"], ["Nairobi"]),
        (["What season is it in Sydney in January?", "what about in July"], ["winter"]),
        (["Where is the Eiffel Tower?", "when was it built"], [1889]),
        (["What is the currency of Japan?", "do they drive on the left there"], [True]),
        (["What is the capital of Peru?", "n chile", "wb kenya"], ["Nairobi"]),
        (["Which country is Porto in?", "what is its population"], [pytest.approx(250_000, rel=0.15)]),
        (["Where is Kyoto?", "What is the currency here?"], ["euro"]),
    ],
)
def test_question_is_read_with_the_one_before(geo, questions, values):
    assert talk(geo, *questions, at=LISBON)[-1].values == values


def test_another_one_is_the_next_nearest_each_time(geo):
    found = [answer.entities[0] for answer in talk(geo, "nearest pharmacy", "any others?", "another one", at=STATION)]
    assert len({entity.iri for entity in found}) == 3
    assert found == sorted(found, key=lambda entity: entity.distance_km)


def test_it_is_the_place_that_was_offered(geo):
    offered, far = talk(geo, "nearest museum", "how far is it", at=STATION)
    assert far.values == [pytest.approx(offered.entities[0].distance_km, abs=0.002)]


def test_answer_can_be_asked_for_in_another_unit(geo):
    km, miles = talk(geo, "How far is Madrid?", "in miles?", at=LISBON)
    assert (miles.values, miles.unit) == ([pytest.approx(km.values[0] / 1.609, abs=1)], "miles")


@pytest.mark.parametrize("question", ["how far is it", "when does it close", "whats their phone number", "any others?"])
def test_pronoun_with_no_earlier_answer_is_declined(geo, question):
    assert geo.ask(question, at=STATION).status == "unknown"


def test_there_is_not_where_the_user_stands(geo):
    question = "what money do they use there"
    assert geo.ask(question, at=LISBON).status == "unknown"
    assert geo.ask(question, "examples/summer-palace.jpg", at=LISBON).values == ["euro"]


def test_what_the_locals_use_needs_no_place(geo):
    assert "Type F" in geo.ask("what plugs do they use", at=LISBON).values


def test_another_cuisine_replaces_the_last(geo):
    answer = talk(geo, "nearest mexican restaurant", "or thai", at=STATION)[-1]
    assert answer.entities == geo.ask("nearest thai restaurant", at=STATION, when=WHEN).entities != []


def test_earlier_answer_may_have_been_through_json_and_keeps_its_place(geo):
    first = geo.ask("What is the capital of this country?", at=LISBON)
    stored = Answer.model_validate_json(first.model_dump_json())
    assert geo.ask("which countries border this one?", after=stored).values == ["Spain"]


@pytest.mark.parametrize("after", ["Lisbon", {"text": "Lisbon"}, 0])
def test_after_that_is_no_answer_is_refused(geo, after):
    with pytest.raises(InputError, match="after"):
        geo.ask("and there?", after=after)


def test_chat_keeps_the_conversation_until_it_is_told_to_quit(bundle_path):
    command = [sys.executable, "-m", "geosdk.cli", "chat", "--json", "--bundle", bundle_path]
    typed = f"What is the capital of Peru?\n\n{'why ' * 600}\nand Chile?\nquit\nand Kenya?\n"
    ran = subprocess.run(command, input=typed, capture_output=True, text=True, check=True)
    assert [json.loads(line)["values"] for line in ran.stdout.splitlines()] == [["Lima"], ["Santiago"]]
    assert "shorten it" in ran.stderr
