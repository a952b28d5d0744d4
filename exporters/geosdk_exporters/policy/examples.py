"""A masked question with its program, as the policy learns it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from geosdk.reason.operators import OPERATORS
from geosdk.reason.program.syntax import (
    MAX_STEPS,
    Call,
    Symbol,
    fixed_symbols,
    labelled_symbols,
    result_symbol,
)
from geosdk.reason.program.values import Sort
from geosdk_exporters.policy.templates import Tree

_SYMBOLS: dict[str, list[Symbol]] = defaultdict(list)
for _symbol in (*fixed_symbols(), *labelled_symbols()):
    _SYMBOLS[_symbol.name].append(_symbol)


class IllTypedError(ValueError):
    """A program does not fit the operator table, or is too long for the policy."""


@dataclass(frozen=True)
class Example:
    """``meaning`` are the indices of the words that the tagger should mark, where that is known."""

    text: str
    mention_sorts: tuple[Sort, ...]
    program: tuple[Call, ...]
    meaning: frozenset[int] | None = None


def flatten(tree: Tree, mentions: dict[str, Symbol]) -> tuple[Call, ...]:
    """The steps of a program, innermost first; a step that stands twice is run once."""
    calls: list[Call] = []

    def symbol_of(part: Tree, accepted: Sort) -> Symbol:
        if isinstance(part, str):
            options: Sequence[Symbol] = [mentions[part]] if part in mentions else _SYMBOLS.get(part, [])
        else:
            operator = OPERATORS.get(str(part[0]))
            if operator is None or len(operator.takes) != len(part) - 1:
                raise IllTypedError(f"{part} is no step of the operator table")
            head = symbol_of(part[0], Sort.OPERATOR | Sort.DECLINE)
            call = Call((head, *map(symbol_of, part[1:], operator.takes)))
            if len(set(call.symbols)) < len(call.symbols):
                raise IllTypedError(f"{call} takes the same argument twice")
            if call not in calls:
                calls.append(call)
            options = [result_symbol(call.gives, calls.index(call))]
        for symbol in options:
            if symbol.sort & accepted:
                return symbol
        raise IllTypedError(f"{part} is not one of {accepted!r}")

    symbol_of(tree, ~Sort(0))
    if not 0 < len(calls) <= MAX_STEPS:
        raise IllTypedError(f"a program has 1 to {MAX_STEPS} steps")
    return tuple(calls)
