"""Reading a set of labelled questions, and judging an answer against its label."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from geosdk._csv import open_text
from geosdk.errors import InputError
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.names import name_key
from geosdk.reason.linking.units import convert, convertible, unit_at
from geosdk.results import Answer

Verdict = Literal["right", "wrong", "declined"]
MAX_VALUES = 3
RELATIVE_TOLERANCE = 0.1
SAME_PLACE_KM = 0.04
DAY_MINUTES = 24 * 60


class Question(BaseModel):
    """One line of a JSON Lines file. ``answers`` are the accepted forms of the one right answer."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    question: str
    answers: list[str]
    id: str | None = None
    answer_type: str | None = None
    kind: str = "all"
    answer_set: list[list[str] | str] | None = None
    tolerance: float | None = None
    unit: str | None = None
    at: tuple[float, float] | None = None
    photo: str | None = None
    when: str | None = None
    reference: str | None = None
    near: tuple[float, float] | None = None
    conversation: str | None = None

    @property
    def answerable(self) -> bool:
        return self.answer_type != "unknown" and bool(self.answers or self.answer_set or self.near)


def read_questions(path: Path) -> list[Question]:
    with open_text(path) as file:
        lines = list(file)
    questions = []
    for number, line in enumerate(lines, 1):
        try:
            questions += [Question.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip()
            raise InputError(
                f'{path}, line {number}: {cause}; each line is an object with "question" and "answers".'
            ) from error
    if not questions:
        raise InputError(f"{path} holds no questions; give one JSON object a line.")
    return questions


def judge(question: Question, answer: Answer) -> Verdict:
    """Right: the first of at most three values is accepted, or the values are the whole set, or the number is close."""
    if answer.status != "answered":
        return "declined"
    return "right" if question.answerable and answer.values and _is_right(question, answer) else "wrong"


def _is_right(question: Question, answer: Answer) -> bool:
    first = answer.values[0]
    if question.answer_type == "place" and question.near:
        found = answer.entities[0] if answer.entities else None
        if found is None or found.lat is None or found.lon is None:
            return False
        return distance_km(Position(found.lat, found.lon), Position(*question.near)) <= SAME_PLACE_KM
    if question.answer_type == "text":
        return any(re.search(rf"(?<!\w){re.escape(gold)}(?!\w)", answer.text, re.I) for gold in question.answers)
    if question.answer_type == "time":
        return any(_minutes_apart(str(first), gold) <= (question.tolerance or 0) for gold in question.answers)
    if question.answer_set:
        members = [_keys([member] if isinstance(member, str) else member) for member in question.answer_set]
        given = _keys([str(value) for value in answer.values])
        return all(member & given for member in members) and given <= set().union(*members)
    if len(answer.values) > MAX_VALUES:
        return False
    if isinstance(first, bool):
        return bool(_keys(question.answers) & ({"yes", "true"} if first else {"no", "false"}))
    if isinstance(first, str):
        return name_key(first) in _keys(question.answers)
    return any(_is_close(question, first, answer.unit, gold) for gold in question.answers)


def _is_close(question: Question, number: float, unit: str | None, gold: str) -> bool:
    match = re.fullmatch(r"\D{0,12}?([-+]?\d[\d,]*(?:\.\d+)?) ?(million|billion)? ?(.*)", gold.strip())
    if match is None:
        return False
    wanted = float(match[1].replace(",", "")) * {"million": 1e6, "billion": 1e9}.get(match[2], 1)
    named = unit_at(question.unit or match[3], 0)
    if named and convertible(unit, named[0]):
        number = convert(number, unit, named[0])
    is_exact = unit == "year" or (unit is None and abs(wanted) < 1000)  # a count, not a population
    tolerance = question.tolerance
    if tolerance is None:
        tolerance = 0 if is_exact else RELATIVE_TOLERANCE * abs(wanted)
    return abs(number - wanted) <= tolerance + 1e-9


def _minutes_apart(first: str, second: str) -> float:
    clocks = [re.fullmatch(r"(\d\d?):(\d\d)", text) for text in (first, second)]
    minutes = [60 * int(clock[1]) + int(clock[2]) for clock in clocks if clock]
    if len(minutes) < 2:
        return math.inf
    gap = (minutes[0] - minutes[1]) % DAY_MINUTES
    return min(gap, DAY_MINUTES - gap)


def _keys(names: Sequence[str]) -> set[str]:
    return {name_key(name) for name in names}
