"""Filling a draft's slots with real names and plausible numbers."""

import random
import re
from dataclasses import dataclass

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position
from geosdk.reason.answer.wording import called
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.linking.spans import find_spans
from geosdk.reason.program.syntax import MAX_MENTIONS, Call, mention_symbol
from geosdk.reason.program.values import MONTHS, SEASONS, DeadEndError, Sort, Things
from geosdk.reason.vocabulary import RELATIONS
from geosdk_exporters.generator.drafts import TERM, Draft
from geosdk_exporters.generator.entities import Entities
from geosdk_exporters.policy.examples import flatten
from geosdk_exporters.policy.templates import Tree, leaves, substitute

CONSTANT_TEXTS = {
    "month": MONTHS,
    "season": tuple(SEASONS),
    "ordinal": ("second", "third", "fourth", "fifth", "2nd", "3rd"),
    "distance": ("1 km", "2 km", "5 km", "20 km", "50 km", "100 km", "300 km", "10 miles", "100 miles"),
    "length": ("100 m", "500 m", "1,000 m", "2,000 m", "4,000 m", "1,000 feet", "10,000 feet"),
    "area": ("1,000 km²", "50,000 km²", "200,000 km²", "1 million km²"),
    "temperature": ("0 °C", "10 °C", "20 °C", "25 °C", "70 °F"),
    "hours": ("two hours", "three hours", "5 hours", "8 hours"),
    "year": ("1200", "1500", "1700", "1800", "1900", "1950"),
    "day": ("tomorrow", "Sunday", "Monday", "Saturday"),
    "time": ("9 am", "3 pm", "8 pm", "noon"),
    "voltage": ("110 V", "120 V", "230 V"),
    "condition": ("wheelchair accessible", "vegan"),
    "number": ("two", "three", "4", "5"),
}
# A bare number is a small count, unless the program has one of these.
NUMBERS_BY_RELATION = {
    **dict.fromkeys(("population", "size"), ("50,000", "100,000", "500,000", "1 million", "20 million")),
    **{name: ("112", "911", "999", "110", "119") for name in RELATIONS if name.endswith("_number")},
}


@dataclass(frozen=True)
class Filled:
    """``program`` is ``calls`` in the templates' syntax, with each mention as ``[its text]``."""

    question: str
    at: Position | None
    mentions: tuple[Mention, ...]
    calls: tuple[Call, ...]
    program: str


def fill(draft: Draft, entities: Entities, chance: random.Random) -> Filled:
    """Raises ``DeadEndError`` or ``IllTypedError`` for a draft that makes no sound question."""
    terms = {slot: entities.term(sort) for slot, (_, sort) in enumerate(draft.slots) if sort & TERM}
    favoured = [thing for term in terms.values() for thing in term.subjects]
    question, arguments, spot = "", leaves(draft.program), entities.spot(favoured)
    names: dict[str, Mention] = {}
    spans: dict[tuple[int, int], str] = {}
    taken: set[str] = set()
    for index, piece in enumerate(draft.text.split("\0")):
        if index % 2 == 0:
            question = re.sub(r" +(?=[ ?.,!])", "", question + piece).lstrip()
            continue
        kind, sort = draft.slots[int(piece)]
        value: object
        if term := terms.get(int(piece)):
            text, value = term.meaning.label, term.meaning
        elif sort == Sort.THINGS:
            thing, text = entities.named(kind.lower(), spot, favoured, taken)
            taken.add(thing.iri)
            question += _article(question, kind, thing)
            value = Things((thing,), meanings=True, name=called(thing))
        else:
            hints = [NUMBERS_BY_RELATION.get(name) for name in arguments if kind == "number"]
            text, value = chance.choice(next(filter(None, hints), CONSTANT_TEXTS[kind])), None
        if re.search(r"[][]|\s\s|[^\S ]", text):
            raise DeadEndError("not_understood", "a name cannot stand in square brackets as it is")
        span = len(question), len(question + text)
        if value is None:
            spans[span] = f"@{piece}"
        else:
            names[f"@{piece}"] = Mention(*span, kind.lower(), sort, value)
        question += text
    question = question.rstrip()

    # Constants are read in place, as `ask` reads them. A season may be spelled out.
    found = dict(names)
    for constant in find_spans(question):
        if not any(name.overlaps(constant.start, constant.end) for name in names.values()):
            found.setdefault(spans.get((constant.start, constant.end), constant.value.name), constant)
    if len(found) > MAX_MENTIONS or any(
        it.sort == Sort.MONTH and key not in arguments for key, it in found.items()
    ):  # `ask` sets its clock by a month that no step takes
        raise DeadEndError("not_understood", "the question says more than its program")
    symbols = {key: mention_symbol(it.sort, index) for index, (key, it) in enumerate(found.items())}
    texts: dict[str, Tree] = {key: f"[{question[it.start : it.end]}]" for key, it in found.items()}
    calls = flatten(draft.program, symbols)
    at = None
    if spot.position and "here" in arguments:
        at = Position(round(spot.position.lat, 5), round(spot.position.lon, 5))
    return Filled(question, at, tuple(found.values()), calls, _written(substitute(draft.program, texts)))


def _article(before: str, kind: str, thing: Thing) -> str:
    """A template writes "the {River}" itself, but leaves the article of ``{river}`` and of a country open."""
    is_open = (kind.islower() or kind == "Country") and not re.search(r"\bthe $", before, re.I)
    if not is_open or called(thing) == thing.name:
        return ""
    return "The " if re.search(r"(^|[.?!] )$", before) else "the "


def _written(tree: Tree) -> str:
    return tree if isinstance(tree, str) else f"{tree[0]}({', '.join(map(_written, tree[1:]))})"
