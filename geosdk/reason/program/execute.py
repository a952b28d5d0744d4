"""Running a program's steps, one link of a chain at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from geosdk.knowledge.gazetteer import Thing
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.operators import OPERATORS
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.syntax import RELATION_SORTS, Call, Symbol
from geosdk.reason.program.values import HERE, MONTHS, WORLD, DeadEndError, Numbers, Period, Result, Sort, Things, Words
from geosdk.reason.vocabulary import KINDS, RELATIONS, Kind
from geosdk.reason.vocabulary.conditions import Condition
from geosdk.results import Fact

_SPOKEN = {
    "most": "greatest", "least": "smallest", "more": "more than", "less": "less than", "same": "equal to",
    "at_least": "at least", "at_most": "at most",
}  # fmt: skip


@dataclass(frozen=True)
class Narrowed(Result):
    """A kind of place with a further condition, for a later step to search."""

    kind: Kind


@dataclass(frozen=True)
class Link:
    """A step that has run: its sub-question, its result, and its facts once the verifier has scored them."""

    call: Call
    question: str
    result: Result
    hop: Hop
    needs_position: bool
    facts: tuple[Fact, ...] = ()
    is_relevant: bool = True
    similarity: float = 0.0  # of its best clue to the question


def run_step(call: Call, earlier: Sequence[Link], mentions: Sequence[Mention], setting: Setting) -> Link:
    """Raises ``DeadEndError`` where the step cannot go on."""
    operator, hop = OPERATORS[call.name], Hop(setting)
    arguments = [_value(symbol, earlier, mentions, setting) for symbol in call.arguments]
    asked = operator.asks.format(*map(spoken, arguments))
    try:
        result = operator.run(hop, *arguments)
    except DeadEndError as dead_end:
        dead_end.asked = asked
        raise
    if isinstance(result, Kind):
        result = Narrowed(result, name=result.label)
    is_here = any(isinstance(argument, Things) and HERE in argument.keys for argument in arguments)
    return Link(call, asked, result, hop, is_here and not hop.from_photo)


def run_program(program: Sequence[Call], mentions: Sequence[Mention], setting: Setting) -> list[Link]:
    links: list[Link] = []
    for call in program:
        links.append(run_step(call, links, mentions, setting))
    return links


def spoken(argument: Any) -> str:
    if isinstance(argument, str):
        return _SPOKEN.get(argument, argument)
    if isinstance(argument, Condition):
        return argument.affirmed
    return str(argument.name if isinstance(argument, Result) else argument.label)


def _value(symbol: Symbol, earlier: Sequence[Link], mentions: Sequence[Mention], setting: Setting) -> Any:
    if symbol.index is not None:
        value = earlier[symbol.index].result if symbol.name == "#" else mentions[symbol.index].value
        return value.kind if isinstance(value, Narrowed) else value
    if symbol.sort in RELATION_SORTS.values():
        return RELATIONS[symbol.name]
    match symbol.sort, symbol.name:
        case Sort.CLASS, name:
            return KINDS[name]
        case Sort.WORD, name:
            return Words((name,), name=name)
        case Sort.THINGS, "here":
            return setting.here
        case Sort.THINGS, "world":
            return Things((Thing(WORLD, "the world"),), name="the world")
        case Sort.DESCRIPTION, _:
            return setting.description
        case Sort.NUMBER, "zero":
            return Numbers((0,), name="zero")
        case Sort.MONTH, "now":
            return Period((setting.moment.month,), is_now=True, name=MONTHS[setting.moment.month - 1])
        case Sort.MONTH, "all_year":
            return Period(tuple(range(1, 13)), name="the year")
    return symbol.name
