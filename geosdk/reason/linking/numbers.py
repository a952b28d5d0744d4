"""Numbers as people state them, in digits or in words, each with its unit."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from text_to_num import Token, find_numbers

from geosdk.reason.linking.units import UNITS, unit_at

_MAGNITUDES = {"dozen": 12, "hundred": 1e2, "thousand": 1e3, "k": 1e3, "lakh": 1e5}
_MAGNITUDES |= {"million": 1e6, "mil": 1e6, "mln": 1e6, "billion": 1e9, "bn": 1e9}
_PARTS = {"half": 1 / 2, "quarter": 1 / 4, "third": 1 / 3, "1/2": 1 / 2, "1/4": 1 / 4, "3/4": 3 / 4, "1/3": 1 / 3}
_PARTS |= {"½": 1 / 2, "¼": 1 / 4, "¾": 3 / 4, "three quarters": 3 / 4, "two thirds": 2 / 3, "couple": 2}
_PART = "|".join(part.replace(" ", "[ -]") for part in _PARTS)
_FLAGS = re.I | re.A
_WORD = re.compile(r"[^\W\d]+(?:['’]\w+)?|[^\s-]")
_DIGITS = re.compile(r"(?<![\w.])(?:\d{1,3}(?:[, ]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:[.,]\d+)?|\.\d+)")
_GROUPED = re.compile(r"\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?")
_ORDINAL = re.compile(r"\b(\d{1,3})(?:st|nd|rd|th)\b", _FLAGS)
# "Half a", "a quarter of a", "a couple of" and "a" are amounts only of a unit or a magnitude.
_SHARE = re.compile(rf"(?<![\w/])(?:(?:an? |one[ -])?({_PART})(?: of)?(?: an?)?|an?)(?=[ -])", _FLAGS)
_AND_A_PART = re.compile(r"[ -]and[ -]an?[ -](half|quarter)\b|(?: | and )(1/2|1/4|3/4)(?!\d)| ?([½¼¾])", _FLAGS)
_MAGNITUDE = re.compile(rf"[ -]?({'|'.join(_MAGNITUDES)})\b", _FLAGS)
_MINUS = re.compile(r"(?<![\w.])(?:[-−]|minus |negative )$", re.I)
_BC = re.compile(r" ?bce?\b", _FLAGS)
_VOLTS_FROM = re.compile(r"\b(1[0-2]\d|2[0-3]0) ?v? ?(?:[-–/~]|to) ?$", _FLAGS)
# "Within 5k" and "5k away" are kilometres, and "5m people" are millions.
_LEADS_TO_DISTANCE = re.compile(r"\b(?:within|radius of|walk|run|drive|(?:further|farther|closer|nearer) than) $", re.I)
_FOLLOWS_DISTANCE = re.compile(r" (?:of|from|away|radius|walk|run|drive|hike|north|south|east|west|long)\b", re.I)
_COUNTED = re.compile(r"(?:[- ]?(?:plus|\+))?[- ]?(?:people|inhabitant|resident|citizen|strong|pop|\+|plus)", re.I)
_LEADS_TO_POPULATION = re.compile(r"\bpopulation (?:of |is )?(?:over |under |above |below |\w+ than |at \w+ )?$", re.I)
_LEADS_TO_ONE = ("than ", "least ", "only ", "exactly ", "just ")
_LEADS_TO_AN_HOUR = ("within ", "than ", "under ", "over ", "about ", "least ", "most ", "up to ")
_NO_RANK = re.compile(r"second[ -]?hand|(?<=\ba )second(?: *$| *[,.?!])|(?<=\bper )second", re.I)


class StatedNumber(NamedTuple):
    """``lowest`` starts a range that ends at ``value``, as in "100-240 V"."""

    start: int
    end: int
    value: float
    unit: str | None = None
    is_ordinal: bool = False
    is_year: bool = False
    lowest: float | None = None


class _Word(Token):  # type: ignore[misc]
    def __init__(self, match: re.Match[str]) -> None:
        self.match = match

    def text(self) -> str:
        return self.match[0]

    def not_a_number_part(self) -> bool:
        """The library reads dictation, where "o" is a zero, and takes "hundreds" for a hundred."""
        word = self.match[0].lower()
        return word == "o" or word.endswith("s")


def stated_numbers(text: str) -> list[StatedNumber]:
    """In order. Where readings overlap, the one that starts first is kept, and then the longest."""
    readings = [*_in_digits(text), *_in_words(text), *_shares(text)]
    found: list[StatedNumber] = []
    for number in sorted(filter(None, readings), key=lambda number: (number.start, -number.end)):
        if not found or found[-1].end <= number.start:
            found.append(number)
    return found


def _in_digits(text: str) -> Iterator[StatedNumber | None]:
    for match in _ORDINAL.finditer(text):
        if place := int(match[1]):
            yield StatedNumber(*match.span(), place, is_ordinal=True)
    for match in _DIGITS.finditer(text):
        digits = re.sub("[, ]", "", match[0]) if _GROUPED.fullmatch(match[0]) else match[0].replace(",", ".")
        yield _completed(text, *match.span(), float(digits))


def _in_words(text: str) -> Iterator[StatedNumber | None]:
    words = [_Word(match) for match in _WORD.finditer(text)]
    for found in find_numbers(words, "en", 0):
        start, end = words[found.start].match.start(), words[found.end - 1].match.end()
        written, before = text[start:end].lower(), text[max(start - 20, 0) : start].lower()
        if found.is_ordinal:
            # "The first" is a superlative, not a place in a ranking.
            if found.value > 1 and not _NO_RANK.match(text, start):
                yield StatedNumber(start, end, int(found.value), is_ordinal=True)
            continue
        if written.split()[0] in _MAGNITUDES:
            if article := re.search(r"\ba $", before):
                start -= len(article[0])
            elif written in _MAGNITUDES and not _COUNTED.match(text, end):
                continue
        number = _completed(text, start, end, found.value)
        is_pronoun = written == "one" and number and number.end == end and not before.endswith(_LEADS_TO_ONE)
        yield None if is_pronoun else number


def _shares(text: str) -> Iterator[StatedNumber | None]:
    for match in _SHARE.finditer(text):
        share = _PARTS[match[1].lower().replace("-", " ")] if match[1] else 1
        number = _completed(text, *match.span(), share)
        if number is None or (number.unit is None and number.value == share):
            continue
        # "An hour" is often a rate's, and "a year" or "a minute" no figure.
        is_stated = match[1] or number.value != 1 or text[: match.start()].lower().endswith(_LEADS_TO_AN_HOUR)
        dimension = UNITS[number.unit].dimension if number.unit else None
        if dimension in (None, "length") or (is_stated and dimension in ("time", "area")):
            yield number


def _completed(text: str, start: int, end: int, value: float) -> StatedNumber | None:
    """The number with its sign, its fraction, its magnitudes and its unit; None if it is part of a word."""
    before, bare_end = text[max(start - 40, 0) : start], end
    if part := _AND_A_PART.match(text, end):
        whole = value if value in (1e6, 1e9) else 1  # "a million and a half"
        value, end = value + whole * _PARTS[part[part.lastindex or 0].lower()], part.end()
    unit, scale = None, 1.0
    while magnitude := _MAGNITUDE.match(text, end):
        end = magnitude.end()
        if magnitude[1].lower() == "k" and (_LEADS_TO_DISTANCE.search(before) or _FOLLOWS_DISTANCE.match(text, end)):
            unit = "km"
            break
        scale *= _MAGNITUDES[magnitude[1].lower()]
    if era := _BC.match(text, end):
        value, end = -value, era.end()
    elif unit is None and (named := unit_at(text, end + (text[end : end + 1] in (" ", "-")))):
        is_short = text[end : named[1]].strip().lower() == "m"
        unit, end = named
        if is_short and (_COUNTED.match(text, end) or _LEADS_TO_POPULATION.search(before)):
            unit, scale = None, scale * 1e6
    if end > bare_end and not part and (part := _AND_A_PART.match(text, end)) and part[1]:  # "a mile and a half"
        value, end = value + _PARTS[part[1].lower()], part.end()
    if text[end : end + 1].isalnum() or math.isinf(value := value * scale):
        return None
    if unit == "V" and (lowest := _VOLTS_FROM.search(before)) and float(lowest[1]) < value:
        return StatedNumber(start - len(lowest[0]), end, value, unit, lowest=float(lowest[1]))
    if minus := _MINUS.search(before):
        value, start = -value, start - len(minus[0])
    is_year = bool(era or re.fullmatch(r"1\d{3}|20\d\d", text[start:end]))
    return StatedNumber(start, end, value, unit, is_year=is_year)
