"""The spans of a question that a step can point at, and the numbers and months among them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from geosdk.reason.linking.numbers import stated_numbers
from geosdk.reason.linking.units import UNITS
from geosdk.reason.program.values import MONTHS, SEASONS, Numbers, Period, Sort

# The policy finds each mention by this mark, so the question's own are removed.
MARK = "@"
_UNIT_MASKS = {"km": "distance", "miles": "distance", "hours": "hours", "km/h": "number", "mph": "number"}
_MONTH_NAMES = {name.lower(): name for name in MONTHS} | {name[:3].lower(): name for name in MONTHS}
_PERIOD = re.compile(rf"\b({'|'.join([*_MONTH_NAMES, 'sept', *SEASONS, 'fall'])})(?:time)?\b", re.I)
_DAY = r"\b([12]\d|[1-9]|3[01])(?:st|nd|rd|th)?\b"
_DAY_BEFORE = re.compile(rf"{_DAY} (?:of )?$")
_DAY_AFTER = re.compile(rf" (?:the )?{_DAY}(?![.,]\d| ?°)")
# These are also verbs and names, and are a time only after a word such as "in".
_DOUBTFUL = {"may", "fall", "mar", "jan", "jun"}
_LEADS_TO_TIME = re.compile(r"\b(in|during|of|for|early|late|mid|next|this|until|by|or|and|than|the|is|\d+)[ -]$", re.I)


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


def masked(question: str, mentions: Sequence[Mention]) -> str:
    """The question with each mention, in order, replaced by the mark and its type."""
    plain = question.replace(MARK, " ")
    for mention in reversed(mentions):
        plain = f"{plain[: mention.start]} {MARK} {mention.mask} {plain[mention.end :]}"
    return " ".join(plain.split())


def find_constants(question: str) -> list[Mention]:
    found: list[Mention] = []
    for mention in (*_periods(question), *_numbers(question)):
        if not any(other.overlaps(mention.start, mention.end) for other in found):
            found.append(mention)
    return sorted(found, key=lambda mention: mention.start)


def _numbers(question: str) -> Iterator[Mention]:
    for stated in stated_numbers(question):
        start, end, number, unit = stated.start, stated.end, stated.value, stated.unit
        before, written = question[:start].lower(), question[start:end]
        if stated.is_ordinal:
            yield Mention(start, end, "ordinal", Sort.ORDINAL, Numbers((number,), name=written))
            continue
        # Comparisons are strict, so "at least 3" is read as "more than just under 3".
        if before.endswith("at least ") or re.match(r"(?: \w+)? or more", question[end:]):
            number -= 1e-6
        elif before.endswith(("at most ", "up to ")):
            number += 1e-6
        mask = "year" if stated.is_year else _UNIT_MASKS.get(unit, UNITS[unit].dimension) if unit else "number"
        name = f"a {written}" if written.lower() == "million" else written
        yield Mention(start, end, mask, Sort.NUMBER, Numbers((number,), unit, earliest=stated.lowest, name=name))


def _periods(question: str) -> Iterator[Mention]:
    for match in _PERIOD.finditer(question):
        word = match[1].casefold()
        is_named = match[1] == "May" and match.start() > 0 and question[match.end() : match.end() + 3] != " I "
        if word in _DOUBTFUL and not (is_named or _LEADS_TO_TIME.search(question[: match.start()])):
            continue
        if (season := "autumn" if word == "fall" else word) in SEASONS:
            yield Mention(*match.span(), "season", Sort.MONTH, Period(SEASONS[season], True, name=season))
        elif name := _MONTH_NAMES.get(word[:3]):
            before, after = (_DAY_BEFORE.search(question[: match.start()]), _DAY_AFTER.match(question, match.end()))
            day = int(dated[1]) if (dated := before or after) else None
            period = Period((MONTHS.index(name) + 1,), day=day, name=f"{day} {name}" if day else name)
            start, end = (before or match).start(), (match if before else after or match).end()
            yield Mention(start, end, "month", Sort.MONTH, period)
