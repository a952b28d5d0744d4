"""Units as questions name them, and conversion between them."""

import re
from typing import NamedTuple


class Unit(NamedTuple):
    """A value in the dimension's base unit is ``value * factor + offset``."""

    dimension: str
    pattern: str
    factor: float = 1.0
    offset: float = 0.0


_SQUARE = r"(?:square|sq\.?) ?"
_KM = r"(?:kilomet(?:er|re)s?|kms?|[ck]licks?(?= (?:of|from|away)))"
# Longer names come first: "square miles" must not be read as "miles".
UNITS = {
    "km²": Unit("area", rf"{_SQUARE}{_KM}|km ?[²2]"),
    "sq mi": Unit("area", rf"{_SQUARE}(?:miles?|mi)|mi ?[²2]", 2.589988),
    "ha": Unit("area", r"hectares?", 0.01),
    "acres": Unit("area", r"acres?", 0.00404686),
    "km/h": Unit("speed", r"km ?/ ?hr?|kmh|kph|kilomet(?:er|re)s? (?:per|an) hour"),
    "mph": Unit("speed", r"mph|miles? (?:per|an) hour", 1.609344),
    "nmi": Unit("length", r"nautical miles?", 1.852),
    "km": Unit("length", _KM),
    "miles": Unit("length", r"miles?|mi", 1.609344),
    "mm": Unit("length", r"millimet(?:er|re)s?|mm", 1e-6),
    "cm": Unit("length", r"centimet(?:er|re)s?|cm", 1e-5),
    "m": Unit("length", r"met(?:er|re)s?|mtrs?|m", 1e-3),
    "ft": Unit("length", r"feet|foot|ft", 0.3048e-3),
    "yards": Unit("length", r"yards?|yds?", 0.9144e-3),
    "inches": Unit("length", r"inch(?:es)?", 2.54e-5),
    "°F": Unit("temperature", r"(?:degrees? |° ?)?(?:fahrenheit|f)", 5 / 9, -160 / 9),
    "°C": Unit("temperature", r"(?:degrees? |° ?)?(?:celsius|centigrade|c)|degrees?|°"),
    "hours": Unit("time", r"hours?|hrs?|h"),
    "minutes": Unit("time", r"minutes?|mins?", 1 / 60),
    "V": Unit("voltage", r"(?:volts?|v)(?: ?ac)?"),
    "years": Unit("age", r"years?"),
}
ANY_UNIT = re.compile("(?:" + "|".join(f"({unit.pattern})" for unit in UNITS.values()) + r")(?![\w/])", re.I)
# "In miles", "how many feet", "(km)": a unit that the answer should be in. "On foot" is none.
_ASKED = re.compile(r"(?:\bin|\bmany|\bof|\(|,) ?(?=[a-z°]{2})", re.I)


def unit_at(text: str, start: int) -> tuple[str, int] | None:
    """The unit whose name begins at ``start``, and where the name ends."""
    match = ANY_UNIT.match(text, start)
    return (list(UNITS)[match.lastindex - 1], match.end()) if match and match.lastindex else None


def asked_unit(question: str, unit: str | None) -> str | None:
    """The unit of the same dimension that the question asks for, else ``unit``."""
    named = [found[0] for lead in _ASKED.finditer(question) if (found := unit_at(question, lead.end()))]
    return next((other for other in reversed(named) if convertible(other, unit)), unit)


def convertible(unit: str | None, other: str | None) -> bool:
    return unit == other or (unit in UNITS and other in UNITS and UNITS[unit].dimension == UNITS[other].dimension)


def convert(value: float, unit: str | None, to: str | None, *, difference: bool = False) -> float:
    if unit == to or unit is None or to is None:
        return value
    shift = 0 if difference else UNITS[unit].offset - UNITS[to].offset
    return (value * UNITS[unit].factor + shift) / UNITS[to].factor
