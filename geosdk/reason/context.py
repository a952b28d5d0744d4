"""What a question is asked in: a place, a moment and perhaps a photo."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, tzinfo
from typing import Literal, cast, get_args

from geosdk.errors import InputError
from geosdk.results import Location, Topic, VisualClue

# What can be switched off to measure its worth, after GeoVQA's table 3.
Ablation = Literal[
    "pruning", "correctness", "tree", "iteration", "model-written", "accounting", "splitting", "passages", "wording"
]
# Ten times the length of a chatty question.
LONGEST_QUESTION = 2000
UNIT_SYSTEMS = ("metric", "imperial")
SPOKEN_UNITS = ContextVar("units", default="metric")
_METRIC_UNIT = re.compile(
    r"(?<![a-z])(?:(?:kilo|milli)?met(?:er|re)s?|kms?|mm|metric|celsius|centigrade)\b|(?:\d ?|° ?|\bin )[mc]\b", re.I
)


@dataclass(frozen=True)
class Context:
    """``look`` gives the landmarks, dishes and festivals in the photo, and is called only if they are asked about."""

    location: Location | None
    when: datetime
    look: Callable[[], list[VisualClue]] = list
    without: frozenset[Ablation] = frozenset()
    allow_llm_answers: bool = False
    topic: Topic | None = None
    has_photo: bool = False


def check_question(question: str) -> str:
    if not isinstance(question, str) or not question.strip():
        raise InputError('The question is empty or not text; ask something like "What is the capital of Peru?"')
    if len(question) > LONGEST_QUESTION:
        raise InputError(f"The question has {len(question):,} characters; shorten it to {LONGEST_QUESTION:,}.")
    return " ".join(question.encode(errors="replace").decode().split())


def check_units(units: object) -> str:
    if not isinstance(units, str) or units not in UNIT_SYSTEMS:
        raise InputError(f"units={units!r} is not known; give {' or '.join(map(repr, UNIT_SYSTEMS))}.")
    return units


@contextmanager
def spoken_in(units: str) -> Iterator[None]:
    """Word every amount in "metric" or "imperial" units, in this thread."""
    token = SPOKEN_UNITS.set(units)
    try:
        yield
    finally:
        SPOKEN_UNITS.reset(token)


def units_for(question: str, units: str) -> str:
    """A question that names a metric unit is answered in it."""
    return "metric" if _METRIC_UNIT.search(question) else units


def to_ablations(names: Iterable[str]) -> frozenset[Ablation]:
    wanted = frozenset(names)
    if unknown := wanted - set(get_args(Ablation)):
        raise InputError(f"Nothing is called {min(unknown)!r}; switch off any of {', '.join(get_args(Ablation))}.")
    return cast(frozenset[Ablation], wanted)


def to_moment(when: datetime | date | str | None, zone: tzinfo | None = None) -> datetime:
    """The moment on the clocks of ``zone``, which is that of the position. With none, a time with no zone is UTC."""
    moment = check_when(when)
    if moment.tzinfo is None:
        return moment.replace(tzinfo=zone or UTC)
    return moment.astimezone(zone) if zone else moment


def check_when(when: datetime | date | str | None) -> datetime:
    """A bare date is its noon. Like a time with no zone, it is local to a position that is not known yet."""
    if when is None:
        return datetime.now(UTC)
    if isinstance(when, str):
        try:
            when = date.fromisoformat(when) if len(when) <= len("2027-07-14") else datetime.fromisoformat(when)
        except ValueError:
            raise InputError(f"{when!r} is not a date; write it as 2027-07-14 or 2027-07-14T09:30+02:00.") from None
    if isinstance(when, date) and not MINYEAR < when.year < MAXYEAR - 1:  # "next July" must still be a date
        raise InputError(f"when={when} is too far from now; give a year from {MINYEAR + 1} to {MAXYEAR - 2}.")
    if isinstance(when, datetime):
        return when
    if isinstance(when, date):
        return datetime.combine(when, time(12))
    raise InputError(f"when={when!r} is not a date; give a date, a datetime or ISO 8601 text.")
