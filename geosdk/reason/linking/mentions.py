"""The spans of a question that a step can point at, and the numbers and months among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from geosdk.reason.linking.numbers import stated_numbers
from geosdk.reason.linking.units import UNITS
from geosdk.reason.program.values import Numbers, Sort

# The policy finds each mention by this mark, so the question's own are removed.
MARK = "@"
EARLIER = "earlier"
_UNIT_MASKS = {"km": "distance", "miles": "distance", "hours": "hours", "km/h": "number", "mph": "number"}


@dataclass(frozen=True)
class Mention:
    """``mask`` is the word that the policy sees in its place.

    Of a name, ``probability`` is that of its first meaning, and ``others`` are the next readings of the same words.
    """

    start: int
    end: int
    mask: str
    sort: Sort
    value: Any = None
    probability: float = 1.0
    others: tuple["Mention", ...] = ()

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


def earlier_mask(mask: str) -> str:
    """The mask of what the last answer was about, which stands before the question."""
    return f"{EARLIER} {mask} :"


def masked(question: str, mentions: Sequence[Mention]) -> str:
    """The question with each mention, in order, replaced by the mark and its type."""
    plain = question.replace(MARK, " ")
    for mention in reversed(mentions):
        plain = f"{plain[: mention.start]} {MARK} {mention.mask} {plain[mention.end :]}"
    return " ".join(plain.split())


def find_numbers(question: str) -> Iterator[Mention]:
    for stated in stated_numbers(question):
        start, end, number, unit = stated.start, stated.end, stated.value, stated.unit
        written = question[start:end]
        if stated.is_ordinal:
            yield Mention(start, end, "ordinal", Sort.ORDINAL, Numbers((number,), name=written))
            continue
        mask = "year" if stated.is_year else _UNIT_MASKS.get(unit, UNITS[unit].dimension) if unit else "number"
        name = f"a {written}" if written.lower() == "million" else written
        yield Mention(start, end, mask, Sort.NUMBER, Numbers((number,), unit, earliest=stated.lowest, name=name))
