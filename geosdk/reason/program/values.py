"""What steps take and give."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from enum import IntFlag, auto

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.names import name_key
from geosdk.knowledge.spatial import Nearby
from geosdk.results import Reason

HERE = "urn:geosdk:here"
# The start of the IRI of a position that a question states.
POSITION = "urn:geosdk:position:"
WORLD = "urn:geosdk:world"
EVERY = 10**9
MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EARLIEST_PLAIN_HOUR = 7
# "At 9", asked at ten past, is not tomorrow.
JUST_PAST = timedelta(minutes=30)
LEAP_YEARS_APART = 8


class Sort(IntFlag):
    """The types of the step language. An argument accepts a union of them."""

    THINGS = auto()
    NUMBER = auto()
    TEXT = auto()
    TRUTH = auto()
    MONTH = auto()
    ORDINAL = auto()
    PAIR = auto()
    CLASS = auto()
    THINGS_RELATION = auto()
    NUMBER_RELATION = auto()
    TEXT_RELATION = auto()
    TRUTH_RELATION = auto()
    ORDER = auto()
    COMPARISON = auto()
    DIRECTION = auto()
    WORD = auto()
    FEELING = auto()
    MEASURE = auto()
    REASON = auto()
    OPERATOR = auto()
    DECLINE = auto()
    STOP = auto()
    CONDITION = auto()
    SUN_EVENT = auto()
    PHRASE = auto()
    DESCRIPTION = auto()


class DeadEndError(Exception):
    """A step cannot go on. The message is what the user is told if no other chain answers."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason: Reason = reason
        self.asked = ""  # the sub-question of the step that failed


@dataclass(frozen=True, kw_only=True)
class Result:
    """``name`` refers to it in a later sentence; ``says`` states it; ``trust`` is below 1 for a borderline call."""

    name: str = ""
    says: str = ""
    trust: float = 1.0

    @property
    def keys(self) -> set[str]:
        """The forms in which it can equal another result."""
        return set()


@dataclass(frozen=True)
class Things(Result):
    """A set of entities or, if ``meanings``, what one name may mean, the likeliest first.

    ``whole`` says that no member is missing, ``main`` that none that matters is; failing both, the ``leaders``
    largest are still sure to be there, and a source may state their ``total``. ``pattern`` is SPARQL that binds
    the members to ``?subject``.
    """

    members: tuple[Thing, ...]
    meanings: bool = False
    whole: bool = True
    main: bool = True
    leaders: int = EVERY
    total: int | None = None
    pattern: str | None = None
    region: Thing | None = None
    of: tuple[Thing, ...] = ()  # whose relation they are the values of
    written: str = ""  # a name as the question has it
    reached: Mapping[str, Nearby] = field(default_factory=dict)

    @property
    def meant(self) -> tuple[Thing, ...]:
        return self.members[:1] if self.meanings else self.members

    @property
    def keys(self) -> set[str]:
        return {member.iri for member in self.members}


@dataclass(frozen=True)
class Numbers(Result):
    """One number for each of ``subjects``, or a constant with none. ``says`` has ``{0}``... in their places."""

    numbers: tuple[float, ...]
    unit: str | None = None
    subjects: tuple[Thing, ...] = ()
    is_difference: bool = False
    earliest: float | None = None  # the start of a range that ends at the one number
    reached: Mapping[str, Nearby] = field(default_factory=dict)

    @property
    def keys(self) -> set[str]:
        return {f"{number:g}" for number in self.numbers}


@dataclass(frozen=True)
class Words(Result):
    """Text values. ``months`` are those in which dates fall, for a question that asks for the month.

    ``subjects`` are the things that they are about, if the answer should hand those over.
    """

    words: tuple[str, ...]
    months: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()
    subjects: tuple[Thing, ...] = ()
    reached: Mapping[str, Nearby] = field(default_factory=dict)

    @property
    def keys(self) -> set[str]:
        return {name_key(word).replace(" ", "") for word in self.words + self.months + self.synonyms}


@dataclass(frozen=True)
class Truth(Result):
    truth: bool
    subjects: tuple[Thing, ...] = ()
    reached: Mapping[str, Nearby] = field(default_factory=dict)

    @property
    def keys(self) -> set[str]:
        return {"yes" if self.truth else "no"}


@dataclass(frozen=True)
class Period(Result):
    """A time as a question gives it: months, a date, a weekday, a day counted from today, a clock time or a delay.

    Months are by number, as they fall north of the equator; a season falls six months later south of it. Monday is
    weekday 0. A vague hour has no "am" or "pm". A part of a day, such as "tonight", ``lasts`` from its clock time.
    """

    months: tuple[int, ...]
    is_season: bool = False
    day: int | None = None
    year: int | None = None
    weekday: int | None = None
    days_ahead: int | None = None
    clock: time | None = None
    is_vague_hour: bool = False
    delay: timedelta | None = None
    is_now: bool = False
    lasts: timedelta | None = None

    @property
    def has_clock(self) -> bool:
        """Whether a time of day is meant, and not a whole day."""
        return self.is_now or self.clock is not None or self.delay is not None

    @property
    def names_day(self) -> bool:
        return self.day is not None or self.weekday is not None or self.days_ahead is not None

    def moment(self, now: datetime) -> datetime | None:
        """The next such time in ``now``'s zone, at ``now``'s time of day if it names none. A bare month has none."""
        if self.is_now or self.delay is not None:
            return (now.astimezone(UTC) + (self.delay or timedelta())).astimezone(now.tzinfo)
        if not (self.names_day or self.clock):
            return None
        day = self._date(now.date())
        if self.clock is None:
            return datetime.combine(day, now.timetz())
        start = datetime.combine(day, self.clock, now.tzinfo)
        if self.names_day:
            # Nobody who says "Sunday at 3" means the night, and a day's midnight is at its end.
            is_afternoon = self.is_vague_hour and self.clock.hour < EARLIEST_PLAIN_HOUR
            return start + timedelta(hours=12 * is_afternoon + 24 * (self.clock == time(0)))
        step = timedelta(hours=12 if self.is_vague_hour else 24)
        return next(start + step * turn for turn in range(-1, 3) if start + step * turn >= now - JUST_PAST)

    def _date(self, today: date) -> date:
        if self.day is None:
            first = today + timedelta(self.days_ahead or 0)
            return first if self.weekday is None else first + timedelta((self.weekday - first.weekday()) % 7)
        for year in [self.year] if self.year else range(today.year, today.year + LEAP_YEARS_APART + 1):
            with suppress(ValueError):
                if (found := date(year, self.months[0], self.day)) >= today or self.year:
                    return found
        raise DeadEndError("not_understood", f"there is no {self.name}")

    def months_at(self, lat: float) -> tuple[int, ...]:
        return tuple((month + 5) % 12 + 1 for month in self.months) if self.is_season and lat < 0 else self.months

    @property
    def keys(self) -> set[str]:
        return {name_key(self.name)}


@dataclass(frozen=True)
class Description(Result):
    """The words that describe a thing without naming it. ``likeness`` gives each text's cosine to them."""

    text: str = ""
    likeness: Callable[[Sequence[str]], Sequence[float]] = lambda texts: [0.0] * len(texts)


@dataclass(frozen=True)
class Pair(Result):
    """The answers to two things that were asked at once."""

    parts: tuple[Result, ...]


SEASONS = {"winter": (12, 1, 2), "spring": (3, 4, 5), "summer": (6, 7, 8), "autumn": (9, 10, 11)}
