"""Programs: typed steps over symbols, mentions and earlier results, and which symbol may come next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from geosdk.reason.operators import OPERATORS, Trait
from geosdk.reason.program.values import SEASONS, Sort
from geosdk.reason.vocabulary import KINDS, RELATIONS

MAX_STEPS = 9
MAX_MENTIONS = 8
RELATION_SORTS = {
    "things": Sort.THINGS_RELATION,
    "number": Sort.NUMBER_RELATION,
    "text": Sort.TEXT_RELATION,
    "truth": Sort.TRUTH_RELATION,
}
_RANGES = {sort: Sort[name.upper()] for name, sort in RELATION_SORTS.items()}
_KEYWORDS = {
    Sort.STOP: ("stop",),
    Sort.THINGS: ("here", "world"),
    Sort.NUMBER: ("zero",),
    Sort.MONTH: ("now", "all_year"),
    Sort.ORDER: ("most", "least"),
    Sort.COMPARISON: ("more", "less", "same", "at_least", "at_most", "about"),
    Sort.DESCRIPTION: ("described",),
    Sort.DIRECTION: ("north", "south", "east", "west"),
    Sort.WORD: ("left", "right", "northern", "southern", *SEASONS, "mph", "kmh", "yes", "no"),
    Sort.FEELING: ("hot", "warm", "cold", "freezing", "rainy", "dry"),
    Sort.MEASURE: ("temperature", "rain"),
    Sort.SUN_EVENT: ("sunrise", "sunset", "dawn", "dusk"),
    Sort.PHRASE: (
        "hello", "goodbye", "please", "thanks", "yes_word", "no_word", "sorry", "help", "how_much", "toilet",
        "speak_english", "cheers", "bill",
    ),
    Sort.REASON: ("live", "other", "visas", "health", "safety", "routes", "prices"),
}  # fmt: skip


class Symbol(NamedTuple):
    """A word of the language (``index`` is ``None``), or the mention or earlier result with that index."""

    sort: Sort
    name: str
    index: int | None = None  # type: ignore[assignment]

    def __str__(self) -> str:
        return self.name if self.index is None else f"{self.name}{self.index + 1}"


def mention_symbol(sort: Sort, index: int) -> Symbol:
    return Symbol(sort, "@", index)


def result_symbol(sort: Sort, index: int) -> Symbol:
    return Symbol(sort, "#", index)


def fixed_symbols() -> list[Symbol]:
    """Operators and keywords: the policy learns a vector for each."""
    operators = [Symbol(Sort.DECLINE if name == "decline" else Sort.OPERATOR, name) for name in OPERATORS]
    return [*(Symbol(sort, name) for sort, names in _KEYWORDS.items() for name in names), *operators]


def labelled_symbols() -> dict[Symbol, str]:
    """Relations and classes: the policy reads their labels, so the files can grow without retraining."""
    relations = {Symbol(RELATION_SORTS[it.range], it.name): ", ".join(it.labels) for it in RELATIONS.values()}
    kinds = {Symbol(Sort.CLASS, it.name): "a " + ", ".join(pair[0] for pair in it.labels) for it in KINDS.values()}
    return relations | kinds


@dataclass(frozen=True)
class Call:
    """One step: an operator and its arguments, or ``stop``."""

    symbols: tuple[Symbol, ...]

    @property
    def name(self) -> str:
        return self.symbols[0].name

    @property
    def arguments(self) -> tuple[Symbol, ...]:
        return self.symbols[1:]

    @property
    def traits(self) -> Trait:
        return OPERATORS[self.name].traits

    @property
    def gives(self) -> Sort:
        return OPERATORS[self.name].gives or _RANGES[self.arguments[1].sort]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.arguments))})"


def expected(program: Sequence[Call], begun: Sequence[Symbol]) -> Sort | None:
    """The sorts that may come next in a step that has ``begun``; ``None`` once it is whole."""
    if begun:
        takes = () if begun[0].sort == Sort.STOP else OPERATORS[begun[0].name].takes
        return takes[len(begun) - 1] if len(begun) <= len(takes) else None
    if not program:
        return Sort.OPERATOR | Sort.DECLINE
    used = {symbol.index for call in program for symbol in call.arguments if symbol.name == "#"}
    may_stop = Sort.STOP if len(used) == len(program) - 1 and program[-1].gives != Sort.CLASS else Sort(0)
    return may_stop | (Sort.OPERATOR if len(program) < MAX_STEPS else Sort(0))


STOP = Call((Symbol(Sort.STOP, "stop"),))
