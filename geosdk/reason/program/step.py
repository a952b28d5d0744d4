"""What an operator works with: the graph, the place and the moment, and a record of what it fetched."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cached_property
from typing import NamedTuple

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.reverse import Surroundings, surroundings
from geosdk.reason.context import to_moment
from geosdk.reason.program.values import HERE, DeadEndError, Description, Things
from geosdk.results import Place, VisualClue


class Row(NamedTuple):
    subject: str
    predicate: str
    object: str
    source: str


@dataclass
class Setting:
    """One reading of "here" and "now". For a position from pixels, ``guessed`` has the levels that are sure.

    ``zone`` gives the position's, if ``when`` is to be read on its clocks. It is asked only by a step that needs the
    time, as the zones' outlines take 34 MB. ``clock_moment`` is when clocks are read, if the question names a month.
    """

    knowledge: KnowledgeBase
    when: datetime
    position: Position | None = None
    guessed: Place | None = None
    look: Callable[[], list[VisualClue]] = list
    zone: Callable[[], tzinfo | None] = lambda: None
    clock_moment: datetime | None = None
    excluded: frozenset[str] = frozenset()  # what was already offered, when the question is "another one"
    description: Description = field(default_factory=Description)
    fetched: dict[str, list[Row]] = field(default_factory=dict)

    @cached_property
    def moment(self) -> datetime:
        return to_moment(self.when, self.zone())

    @cached_property
    def around(self) -> Surroundings:
        return surroundings(self.knowledge, self.require_position())

    @cached_property
    def seen(self) -> list[VisualClue]:
        return self.look()

    @property
    def exact(self) -> bool:
        return self.guessed is None

    @property
    def clock(self) -> datetime:
        return self.clock_moment or self.moment

    @property
    def here(self) -> Things:
        return Things((Thing(HERE, "this place", self.position),), name="this place")

    def require_position(self) -> Position:
        if self.position is None:
            raise DeadEndError("no_location", "I do not know where you are: give a photo of the place, or a position")
        return self.position


@dataclass
class Hop:
    """The record of one step. ``scale_km`` is how far "here" could move before the result might change."""

    setting: Setting
    sparql: str | None = None
    rows: list[Row] = field(default_factory=list)
    used: set[Row] = field(default_factory=set)
    origin: str = "this place"
    from_photo: bool = False
    scale_km: float | None = None

    @property
    def knowledge(self) -> KnowledgeBase:
        return self.setting.knowledge

    def fetch(self, sparql: str) -> list[Row]:
        """Run a query. The last one that a step runs is its evidence."""
        if sparql not in self.setting.fetched:
            found = self.knowledge.store.select(sparql)
            self.setting.fetched[sparql] = [Row(**row) for row in found if len(row) == len(Row._fields)]
        self.sparql, self.rows = sparql, self.setting.fetched[sparql]
        self.used = set(self.rows)
        return self.rows

    def keep(self, rows: Iterable[Row]) -> None:
        """Name the fetched rows that the result rests on, when that is not all of them."""
        self.used = set(rows)

    def things(self, iris: Iterable[str]) -> tuple[Thing, ...]:
        return tuple(self.knowledge.gazetteer.things(dict.fromkeys(iris)))

    def position(self, thing: Thing, *, scale_km: float | None) -> Position:
        """Where a thing is. For "here", ``scale_km`` records how exactly the step needs to know that."""
        if thing.iri == HERE:
            if scale_km is not None:
                self.scale_km = min(scale_km, self.scale_km or scale_km)
            return self.setting.require_position()
        if thing.position is None:
            raise DeadEndError("not_covered", f"I do not know where {thing.name or 'that'} is")
        return thing.position


def sure_levels(hop: Hop) -> list[Thing]:
    """What "here" is in, smallest first. Of a guess, only what the locator stands behind, or else its country."""
    around, guessed = hop.setting.around, hop.setting.guessed
    names = ["landmark", "city", "state", "country", "sea"]
    if guessed is not None:
        names = [name for name in names if getattr(guessed, name) or name == "country"]
    if not (levels := [level for name in names if (level := getattr(around, name))]):
        raise DeadEndError("not_covered", "that position is in no country or sea that I know")
    return levels


def some(things: Things) -> tuple[Thing, ...]:
    """The members of a set that a step cannot do without."""
    if not things.members:
        raise DeadEndError("not_covered", things.says or f"I know nothing of {things.name}")
    return things.meant


def one(things: Things) -> Thing:
    first, *others = some(things)
    if others:
        raise DeadEndError("unsure", f"{things.says}, and I cannot tell which one you mean")
    return first
