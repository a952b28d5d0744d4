"""Positions as people type and paste them: alone, or inside a sentence."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import NamedTuple

import pluscodes

from geosdk.errors import InputError
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.map_links import LINK, positions_in_link

MAX_TEXT_LENGTH = 100
MAX_LINK_LENGTH = 4000

# One character for one, so that spans hold. The last range is the full-width forms of ASCII.
_MARKS = str.maketrans("−–′’‘´″”“º˚\xa0\u202f\u2009", "--''''\"\"\"°°   ") | {
    code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)
}
_FLAGS = re.IGNORECASE | re.ASCII
# Programs print 0.00005 as 5e-05.
_NUMBER = r"(?:\d(?:\.\d+)?E-\d\d+(?![\d.°])|\d+(?:\.\d+|\.(?=[\s,;]+[-+]?\d+\.|\Z))?|\.\d+)"
_DEGREES = r"\s?(?:°|\*|deg(?:rees?)?\b)"
_MINUTES = r"\s?(?:'(?!')|min(?:utes?)?\b)"
_SECONDS = r"""\s?(?:"|''|sec(?:onds?)?\b)"""
_TO_MINUTES = rf"(?:{_DEGREES}\s*|\s+|:)"
_TO_SECONDS = rf"(?:{_MINUTES}\s*|\s+|:)"
# An angle of three parts, of two and of one.
_ANGLES = (
    rf"[+-]?\d{{1,3}}{_TO_MINUTES}\d\d?{_TO_SECONDS}{_NUMBER}(?:{_SECONDS})?",
    rf"[+-]?\d{{1,3}}{_TO_MINUTES}{_NUMBER}(?:{_MINUTES})?",
    rf"[+-]?{_NUMBER}(?:{_DEGREES})?",
)
_ANGLE = f"(?:{'|'.join(_ANGLES)})"
_MARKED_ANGLE = rf"[+-]?{_NUMBER}(?:{_DEGREES}(?:\s*{_NUMBER}{_MINUTES}(?:\s*{_NUMBER}{_SECONDS})?)?)?"
# 38-42-50 in notices to mariners and 38,42.83 in XMP are angles only beside a hemisphere.
_LETTERED_ANGLES = (*_ANGLES, rf"(?:{_ANGLE}|\d{{1,3}}(?:-\d\d){{1,2}}(?:\.\d+)?|\d{{1,3}},\d\d?\.\d+)")
_HEMISPHERE = r"(?:north|south|east|west|[NSEW])"
_GAP = r"(?:\s*[,;/]\s*|\s+)"
_AXIS = r"(?:lat(?:itude)?|longitude|long|lon|lng)"
_PACKED_LAT, _PACKED_LON = r"\d{4}(?:\d\d)?(?:\.\d+)?", r"\d{5}(?:\d\d)?(?:\.\d+)?"
_CODE_DIGIT = "[2-9CFGHJMPQRVWX]"
_SHORT_PLUS_CODE = re.compile(rf"{_CODE_DIGIT}{{4,6}}\+{_CODE_DIGIT}{{2,3}}\b", _FLAGS)
_DECIMAL_COMMAS = re.compile(r"[^,.]*\d,\d+[^,.\d]*(?:[;\s]|,\s)[^,.]*\d,\d+[^,.]*")
# In a sentence: 48,8584 is no count of thousands, nor is 48,85 before a hemisphere or a mark.
_DECIMAL_COMMA = re.compile(
    r"""(?<![\d.,])(\d{1,3}),(?=\d{4,}(?!\.?\d)|\d+(?:[°'"]|\ ?[NSEW]\b))""", re.ASCII | re.VERBOSE
)

_ANNOUNCES = re.compile(
    r"\b(?:co-?ord(?:inate)?s?|gps|position|location|lat\W{0,3}(?:lon|long|lng)|where(?: is|'?s)|"
    r"(?:country|city|town|state|place|zone) is)(?: is| are| at| of)?\W{0,3}$",
    _FLAGS,
)
_LEADS_TO_PLACE = re.compile(r"(?:\b(?:at|near|nearest|around|from|to|of|in|is|and|between) |[(\[@]|^)$", _FLAGS)
_MEASURES = re.compile(
    r"\s?(?:[%$€£¥]|(?:k?m|cm|mm|mi|ft|kg|h|hrs?|[ap]m|[cf]|k|eur|usd|gbp|celsius|fahrenheit|million|billion|percent|"
    r"(?:kilo)?met(?:re|er)s?|miles?|feet|hours?|minutes?|mins?|euros?|dollars?|pounds?|stars?)\b|"
    r"(?:or|and) \d+\S* ?k?m\b)",
    _FLAGS,
)


class WrittenPosition(NamedTuple):
    """``text[start:end]`` is the position as it was written."""

    start: int
    end: int
    position: Position


class _Notation(NamedTuple):
    """``read`` gives latitude and longitude. ``is_meant`` tells a position in a sentence from other numbers."""

    pattern: str
    read: Callable[[re.Match[str]], tuple[float, float]]
    is_meant: Callable[[re.Match[str]], bool]


def to_position(value: str | Sequence[float]) -> Position:
    """Read ``(lat, lon)``, or text: degrees in any usual notation, a ``geo:`` URI, a map's link or a plus code."""
    if isinstance(value, str):
        return _checked(*_parse(value))
    try:
        lat, lon = map(float, () if isinstance(value, bytes | Mapping | Set) else value)
    except (OverflowError, TypeError, ValueError):
        raise InputError(f"{repr(value)[:MAX_TEXT_LENGTH]} is not a position; give (lat, lon) in degrees.") from None
    return _checked(lat, lon)


def find_positions(text: str) -> list[WrittenPosition]:
    """The positions written in a sentence, in order.

    Numbers that may as well be prices, times or measures are left alone, as is a pair that is nowhere on Earth.
    """
    found = []
    rest = text.translate(_MARKS)
    for link in LINK.finditer(rest):
        written = link[0].rstrip(".,;:!?'")
        written = written[:-1] if written.endswith((")", "]")) and written.count("(") < written.count(")") else written
        with suppress(InputError):
            found.append(WrittenPosition(link.start(), link.start() + len(written), to_position(written)))
        rest = _blanked(rest, link)
    rest = _DECIMAL_COMMA.sub(r"\1.", rest)
    for notation in _NOTATIONS if re.search(r"\d\D+\d|\w\+\w", rest) else ():
        for match in _overlapping(re.compile(notation.pattern, _FLAGS), rest):
            if rest[match.start() : match.end()] == match[0] and notation.is_meant(match):
                with suppress(InputError, ValueError):
                    found.append(WrittenPosition(*match.span(), _checked(*notation.read(match))))
                    rest = _blanked(rest, match)
    return sorted(found)


def _checked(lat: float, lon: float) -> Position:
    if not (math.isfinite(lat) and math.isfinite(lon)):
        raise InputError(f"{lat}, {lon} is not a position; give two finite numbers, latitude first.")
    if abs(lat) > 90:
        swap = f"did you swap them? Try {lon:g},{lat:g}" if abs(lon) <= 90 and abs(lat) <= 180 else "give LAT,LON."
        raise InputError(f"Latitude {lat:g} is not between -90 and 90; {swap}")
    if abs(lon) > 180:
        raise InputError(f"Longitude {lon:g} is not between -180 and 180; write west as a negative number.")
    return Position(lat, lon)


def _parse(text: str) -> tuple[float, float]:
    shown, plain = repr(text[:MAX_TEXT_LENGTH]), text[: MAX_LINK_LENGTH + 1].translate(_MARKS).strip().strip("<>")
    if len(plain) <= MAX_LINK_LENGTH and LINK.match(plain):
        if degrees := next(filter(None, map(_degrees_in, positions_in_link(plain))), None):
            return degrees
        raise InputError(
            f"{shown} is a link that holds no position that geosdk can read offline; "
            "open it, and copy the place's coordinates or the full address of the page."
        )
    if degrees := _degrees_in(plain):
        return degrees
    if _SHORT_PLUS_CODE.match(plain):
        raise InputError(f"{shown} is a short plus code; give the full one, with eight characters before the +.")
    raise InputError(f"{shown} is not a position; write it as 48.858,2.294 or 48°51'30\"N 2°17'40\"E.")


def _degrees_in(text: str) -> tuple[float, float] | None:
    if len(text) > MAX_TEXT_LENGTH:
        return None
    plain = " ".join(text.translate(_MARKS).split()).lstrip("([{@ ")
    plain = plain if "(" in plain else plain.rstrip(")]} ")
    if _DECIMAL_COMMAS.fullmatch(plain):
        plain = re.sub(r"(?<=\d),(?=\d)", ".", plain)
    if match := re.fullmatch(rf"([+-]?{_NUMBER}), ?([+-]?{_NUMBER})", plain, _FLAGS):  # the usual case, quickly
        return float(match[1]), float(match[2])
    for notation in _NOTATIONS:
        if match := re.fullmatch(notation.pattern, plain, _FLAGS):
            with suppress(ValueError):
                return notation.read(match)
    return None


def _overlapping(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """A match that is turned down must not hide one that begins inside it."""
    start = 0
    while match := pattern.search(text, start):
        yield match
        start = match.start() + 1


def _blanked(text: str, match: re.Match[str]) -> str:
    return f"{text[: match.start()]}{'|' * len(match[0])}{text[match.end() :]}"


def _angle(text: str, hemisphere: str | None = None) -> float:
    """Raise ``ValueError`` for minutes or seconds of 60 or more, or after a fraction."""
    parts = [float(part) for part in re.findall(_NUMBER, text, _FLAGS)]
    if any(part >= 60 for part in parts[1:]) or any(part % 1 for part in parts[:-1]):
        raise ValueError(text)
    size = sum(part / 60**rank for rank, part in enumerate(parts))
    return -size if text.startswith("-") or (hemisphere or "N")[0] in "SWsw" else size


def _unpacked(digits: str, width: int) -> str:
    """DDMMSS.s with spaces between its parts. ``width`` is the number of digits of the degrees."""
    parts = re.fullmatch(rf"([+-]?\d{{{width}}})(\d\d)?(\d\d)?(\.\d+)?", digits)
    if not parts:
        raise ValueError(digits)
    return " ".join(filter(None, parts.groups()[:3])) + (parts[4] or "")


def _read_signed(match: re.Match[str]) -> tuple[float, float]:
    return _angle(match["lat"]), _angle(match["lon"])


def _read_packed(match: re.Match[str]) -> tuple[float, float]:
    letters = match.groupdict()
    return _angle(_unpacked(match["lat"], 2), letters.get("ns")), _angle(_unpacked(match["lon"], 3), letters.get("ew"))


def _read_named(match: re.Match[str]) -> tuple[float, float]:
    """Either may come first: a hemisphere or a label says which is the latitude."""
    groups, angles = match.groupdict(), {}
    for number in "12":
        hemisphere, axis = groups[f"side{number}"], groups.get(f"axis{number}")
        is_lat = axis.lower().startswith("lat") if axis else hemisphere[0] in "NSns"
        angles[is_lat] = _angle(groups[f"angle{number}"], hemisphere)
    if len(angles) != 2:
        raise ValueError(match[0])
    return angles[True], angles[False]


def _read_plus_code(match: re.Match[str]) -> tuple[float, float]:
    centre = pluscodes.decode(match[0].upper()).center()
    return centre.lat, centre.lon


def _before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - 40, 0) : match.start()]


def _always(match: re.Match[str]) -> bool:
    return True


def _lettered_is_meant(match: re.Match[str]) -> bool:
    """Whole numbers and letters may be an address, "50 S 100 W", or a route, "5 north 2 east"."""
    has_detail = re.search(r"[°.:']|deg|\d[ -]\d", match[0], _FLAGS)
    is_terse = re.fullmatch(r"\d+[NS],? ?\d+[EW]|[NS]\d+,? ?[EW]\d+|\d+ [NS], ?\d+ [EW]", match[0], _FLAGS)
    is_road = match[0][0].isalpha() or not match[0].isupper()  # N7 E20; 30s 5w
    is_placed = _LEADS_TO_PLACE.search(_before(match)) and match[0][0].isdigit()
    return bool(has_detail or _ANNOUNCES.search(_before(match)) or (is_terse and (is_placed or not is_road)))


def _signed_is_meant(match: re.Match[str]) -> bool:
    before, after = _before(match), match.string[match.end() :]
    angles = match["lat"], match["lon"]
    decimals = min(len(angle.partition(".")[2].rstrip("°'\" ")) for angle in angles)
    if before.endswith(("$", "€", "£", "¥")) or (decimals < 4 and _MEASURES.match(after)):
        return False
    if re.search(r"\b[SW] ?$", before) or re.match(r" ?(?:[SW]|[Ss]outh|[Ww]est)\b", after):
        return False  # one hemisphere of the two
    if all(re.search(r"°\s*\d", angle) for angle in angles):
        return True
    is_pair = "," in match[0] or ";" in match[0]
    if any(re.search(r"\d[\s:]+\d", angle) for angle in angles):
        return ":" not in match[0] and decimals >= 2 and bool(is_pair or "-" in match[0] or _ANNOUNCES.search(before))
    if decimals >= 4:
        return True
    if re.search(r"\d[,;] ?$", before) or re.match(r"[,;] ?-?\d|,? (?:and|or) -?\d+\.\d+(?![\d,])", after):
        return False  # a longer list
    if _ANNOUNCES.search(before):
        return bool(decimals or (is_pair and not re.fullmatch(r"\d+,\d{3}", match[0])))
    if decimals == 2 and re.search(r"\d,-?\d", match[0]):
        return True  # a list of prices or of times has a space after its comma
    if all(re.fullmatch(r"[1-9]\d*\.\d[05]0|(?:[01]?\d|2[0-3])\.[0-5][05]", angle) for angle in angles):
        return False  # thousands as much of Europe writes them, or times of day
    return decimals == 3 or (decimals > 0 and is_pair and bool(_LEADS_TO_PLACE.search(before)))


def _notation(
    pattern: str,
    read: Callable[[re.Match[str]], tuple[float, float]],
    is_meant: Callable[[re.Match[str]], bool] = _always,
) -> _Notation:
    """It neither begins nor ends inside a word or a number. It is compiled when first needed, for a quick start."""
    return _Notation(rf"(?<![\w.+-])(?<!\w')(?<!\d[:/])(?:{pattern})(?!\w|[.:]\d)", read, is_meant)


def _side(number: int) -> str:
    return f"(?P<side{number}>{_HEMISPHERE})"


def _labelled(number: int) -> str:
    label = rf"""(?P<axis{number}>{_AXIS})["']?\.?\s*[:=]?\s*["']?"""
    return rf"""{label}(?P<angle{number}>{_ANGLE})(?:\s*{_side(number)})?"""


# The first that fits is taken. Angles of equally many parts come before mixed ones, so that a number that stands
# beside a position is not taken for its degrees or its seconds.
_NOTATIONS = (
    _notation(rf"[2-9C][2-9CFGHJMPQRV]{_CODE_DIGIT}{{6}}\+{_CODE_DIGIT}{{2,7}}", _read_plus_code),
    _notation(rf"POINT\s?\(\s*(?P<lon>[+-]?{_NUMBER})\s+(?P<lat>[+-]?{_NUMBER})\s*\)", _read_signed),
    _notation(rf"""["']?{_labelled(1)}["']?(?:,? and |{_GAP}|&)["']?{_labelled(2)}["']?""", _read_named),
    # ISO 6709, as phones write it into videos; then aviation's and NMEA's degrees and minutes without a break.
    _notation(r"(?P<lat>[+-]\d{2,6}(?:\.\d+)?)(?P<lon>[+-]\d{3,7}(?:\.\d+)?)(?:[+-][\d.]+)?(?:CRS\w+)?/", _read_packed),
    _notation(r"(?P<lat>[+-]\d{2,6}\.\d+)(?P<lon>[+-]\d{3,7}\.\d+)", _read_packed),
    _notation(rf"(?P<ns>[NS])(?P<lat>{_PACKED_LAT}){_GAP}?(?P<ew>[EW])(?P<lon>{_PACKED_LON})", _read_packed),
    _notation(rf"(?P<lat>{_PACKED_LAT}),?(?P<ns>[NS]){_GAP}?(?P<lon>{_PACKED_LON}),?(?P<ew>[EW])", _read_packed),
    *(
        _notation(pattern, _read_named, _lettered_is_meant)
        for angle in _LETTERED_ANGLES
        for pattern in (
            rf"(?P<angle1>{angle})\s*{_side(1)}(?:,? and |{_GAP})?(?P<angle2>{angle})\s*{_side(2)}",
            rf"{_side(1)}\s*(?P<angle1>{angle}){_GAP}?{_side(2)}\s*(?P<angle2>{angle})",
        )
    ),
    *(
        _notation(rf"(?P<lat>{angle}){gap}(?P<lon>{angle})", _read_signed, _signed_is_meant)
        for angle, gap in (*((angle, _GAP) for angle in (*_ANGLES[:2], _MARKED_ANGLE)), (_ANGLE, r"\s*[,;]\s*"))
    ),
)
