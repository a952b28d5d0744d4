"""The spans of a question that a step can point at, and the numbers and months among them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from geosdk.reason.linking.units import UNITS, unit_at
from geosdk.reason.program.values import MONTHS, SEASONS, Numbers, Period, Sort

# The policy finds each mention by this mark, so the question's own are removed.
MARK = "@"
_SMALL = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_TENS = {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "eighty": 80}
_WORDS = {word: float(number) for number, word in enumerate(_SMALL)} | _TENS | {"a": 1, "an": 1, "half a": 0.5}
_MAGNITUDES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
_PLACES = ["second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_ORDINALS = {word: place for place, word in enumerate(_PLACES, 2)}
_NUMBER = re.compile(
    rf"(?<![\w.])(?P<minus>-|minus )?(?:(?P<digits>\d{{1,3}}(?:[, ]\d{{3}})+(?!\d)|\d+(?:[.,]\d+)?)"
    rf"|(?P<word>{'|'.join(_WORDS)})\b)(?P<magnitudes>(?: ?(?:{'|'.join(_MAGNITUDES)})\b)*)(?P<bc> ?bce?\b)?",
    re.I,
)
_BARE_MILLION = re.compile(r"\bmillion(?=[- ]?(?:plus|\+|people|inhabitant|strong))", re.I)
_ORDINAL = re.compile(rf"\b(?:(\d{{1,3}})(?:st|nd|rd|th)|({'|'.join(_ORDINALS)}))\b", re.I)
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
    """``mask`` is the word that the policy sees in its place."""

    start: int
    end: int
    mask: str
    sort: Sort
    value: Any = None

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
    for mention in (*_periods(question), *_ordinals(question), *_numbers(question)):
        if not any(other.overlaps(mention.start, mention.end) for other in found):
            found.append(mention)
    return sorted(found, key=lambda mention: mention.start)


def _ordinals(question: str) -> Iterator[Mention]:
    for match in _ORDINAL.finditer(question):
        # A Turkish İ matches "i" in a pattern, but does not fold to it.
        if place := int(match[1]) if match[1] else _ORDINALS.get(match[2].casefold()):
            yield Mention(*match.span(), "ordinal", Sort.ORDINAL, Numbers((place,), name=match[0]))


def _numbers(question: str) -> Iterator[Mention]:
    for match in _NUMBER.finditer(question):
        before, word = question[: match.start()].lower(), (match["word"] or "").casefold()
        gap = question[match.end() : match.end() + 1] in (" ", "-")
        unit, end = unit_at(question, match.end() + gap) or (None, match.end())
        counts = bool(match["magnitudes"]) or (unit is not None and UNITS[unit].dimension == "length")
        is_one = word == "one" and (unit or before.endswith(("than ", "least ", "only ", "exactly ", "just ")))
        if (word in ("a", "an", "one", "half a") and not (counts or is_one)) or (word and word not in _WORDS):
            continue
        if question[end : end + 1].isalnum():
            continue
        number = _WORDS[word] if word else _digits(match["digits"])
        for magnitude in re.findall(r"[a-z]+", match["magnitudes"].casefold()):
            number *= _MAGNITUDES.get(magnitude, 1)
        if math.isinf(number):
            continue
        number = -number if match["minus"] or match["bc"] else number
        is_year = unit is None and (match["bc"] or re.fullmatch(r"1\d{3}|20\d\d", match[0]))
        # Comparisons are strict, so "at least 3" is read as "more than just under 3".
        if before.endswith("at least ") or re.match(r"(?: \w+)? or more", question[end:]):
            number -= 1e-6
        elif before.endswith(("at most ", "up to ")):
            number += 1e-6
        mask = "year" if is_year else UNITS[unit].dimension if unit else "number"
        mask = {"km": "distance", "miles": "distance", "hours": "hours"}.get(unit or "", mask)
        value = Numbers((number,), unit, name=question[match.start() : end])
        yield Mention(match.start(), end, mask, Sort.NUMBER, value)
    for match in _BARE_MILLION.finditer(question):
        yield Mention(*match.span(), "number", Sort.NUMBER, Numbers((1e6,), name="a million"))


def _digits(text: str) -> float:
    grouped = re.fullmatch(r"\d{1,3}(?:[, ]\d{3})+", text)
    return float(re.sub("[, ]", "", text) if grouped else text.replace(",", "."))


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
