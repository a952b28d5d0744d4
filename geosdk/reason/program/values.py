"""What steps take and give."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntFlag, auto

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.names import name_key
from geosdk.knowledge.spatial import Nearby
from geosdk.results import Reason

HERE = "urn:geosdk:here"
WORLD = "urn:geosdk:world"
EVERY = 10**9
MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip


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
    largest are still sure to be there. ``pattern`` is SPARQL that binds the members to ``?subject``.
    """

    members: tuple[Thing, ...]
    meanings: bool = False
    whole: bool = True
    main: bool = True
    leaders: int = EVERY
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
    """Text values. ``months`` are those in which dates fall, for a question that asks for the month."""

    words: tuple[str, ...]
    months: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()

    @property
    def keys(self) -> set[str]:
        return {name_key(word).replace(" ", "") for word in self.words + self.months + self.synonyms}


@dataclass(frozen=True)
class Truth(Result):
    truth: bool

    @property
    def keys(self) -> set[str]:
        return {"yes" if self.truth else "no"}


@dataclass(frozen=True)
class Period(Result):
    """Months by number, as they fall north of the equator; a season falls six months later south of it."""

    months: tuple[int, ...]
    is_season: bool = False
    day: int | None = None

    def months_at(self, lat: float) -> tuple[int, ...]:
        return tuple((month + 5) % 12 + 1 for month in self.months) if self.is_season and lat < 0 else self.months

    @property
    def keys(self) -> set[str]:
        return {name_key(self.name)}


@dataclass(frozen=True)
class Pair(Result):
    """The answers to two things that were asked at once."""

    parts: tuple[Result, ...]


SEASONS = {"winter": (12, 1, 2), "spring": (3, 4, 5), "summer": (6, 7, 8), "autumn": (9, 10, 11)}
