"""The relations and classes that questions can speak of, read from the files beside this one."""

import re
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.terms import expand
from geosdk.reason.vocabulary.conditions import Condition


@dataclass(frozen=True, eq=False)
class Relation:
    """A row of ``relations.toml``, which explains the fields."""

    name: str
    labels: list[str]
    predicates: list[str]
    range: str
    unit: str | None = None
    scale: float = 1.0
    vague: bool = False
    merge: bool = False
    inherit: list[str] = field(default_factory=list)
    here_only: bool = False
    otherwise: list[str] = field(default_factory=list)
    between: list[str] = field(default_factory=list)
    by_class: dict[str, str] = field(default_factory=dict)
    complete: list[str] = field(default_factory=list)
    says: str | None = None
    denies: str | None = None
    those: str | None = None
    is_list: bool = False
    notes: list[str] = field(default_factory=list)
    context: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.labels[0]

    def of(self, thing: Thing) -> "Relation":
        """What the relation means for this thing: the size of a town is its population."""
        meanings = (other for kind, other in self.by_class.items() if KINDS[kind].holds(thing))
        return next((RELATIONS[name] for name in meanings), self)


@dataclass(frozen=True, eq=False)
class Kind:
    """A row of ``classes.toml``, which explains the fields, or a kind of the catalogue.

    ``unites`` are further classes that are searched with it, and its members must meet all its ``conditions``.
    """

    name: str
    iri: str
    labels: list[list[str]]
    reach_km: float | None = None
    also: list[str] = field(default_factory=list)
    like: str | None = None
    without: str | None = None
    link: str | None = None
    vague: bool = False
    sight: bool = False
    national: bool = False
    unites: list[str] = field(default_factory=list)
    conditions: tuple[Condition, ...] = ()

    @property
    def label(self) -> str:
        return self.labels[0][0]

    @property
    def plural(self) -> str:
        return self.labels[0][1]

    @property
    def full_iri(self) -> str:
        return expand(self.iri)

    @property
    def iris(self) -> list[str]:
        return [*self.searched, *self.also]

    @property
    def searched(self) -> list[str]:
        return [self.iri, *self.unites]

    def holds(self, thing: Thing) -> bool:
        """Whether the thing is of its classes. Its conditions need the thing's tags, and are not tested."""
        return thing.is_a(*self.iris)

    def narrowed(self, condition: Condition) -> "Kind":
        """Those of this kind that meet a condition."""
        singular, plural = (condition.narrows.format(label) for label in self.labels[0])
        if "{}" not in condition.narrows:  # it has a word of its own
            plural += "s"
        if condition.is_open_ended:
            singular, plural = singular.replace(" to eat", ""), plural.replace(" to eat", "")
        for verb, plural_verb in (("has", "have"), ("is", "are"), ("does", "do"), ("serves", "serve")):
            plural = plural.replace(f"that {verb} ", f"that {plural_verb} ")
        labels = [[re.sub(r"( with .*) with ", r"\1 and ", label) for label in (singular, plural)]]
        name, conditions = f"{self.name}+{condition.name}", (*self.conditions, condition)
        return replace(self, name=name, labels=labels, conditions=conditions)


def _rows(file: str) -> dict[str, dict[str, Any]]:
    return tomllib.loads((Path(__file__).parent / file).read_text(encoding="utf-8"))


RELATIONS = {name: Relation(name, **row) for name, row in _rows("relations.toml").items()}
KINDS = {name: Kind(name, **row) for name, row in _rows("classes.toml").items()}
