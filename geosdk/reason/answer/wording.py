"""Names, lists and numbers as they stand in a sentence."""

import math
import re
from collections.abc import Callable, Iterable
from datetime import date
from typing import TypeVar

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.terms import shorten
from geosdk.reason.context import SPOKEN_UNITS
from geosdk.reason.linking.units import convert
from geosdk.reason.program.values import MONTHS, Numbers, Result
from geosdk.reason.vocabulary import KINDS
from geosdk.reason.vocabulary.catalogue import kind_of

LONGEST_LIST = 20
UNKNOWN_NAME = "I know no "
AMBIGUOUS_NAME = "add the state or the country"
# Each metric unit's imperial one, and the decimals that it is given to.
_IMPERIAL = {"km": ("miles", 1), "m": ("ft", 0), "mm": ("inches", 1), "km²": ("sq mi", 2), "°C": ("°F", 0)}
# A distance is given in feet up to 1,000 of them.
LONGEST_IN_FEET_KM = 0.3048
_WITH_ARTICLE = ("dbo:River", "dbo:Sea", "dbo:MountainRange", "dbo:Desert", "dbo:Currency")
_PLURAL_OR_COMMON = re.compile(r"^United |Republic|Islands$|^(Netherlands|Philippines|Bahamas|Gambia|Maldives)$")
_REGION_WITH_ARTICLE = re.compile(
    r"(s|Union|Peninsula|subcontinent|Maghreb|Caribbean|Northwest|Middle East)$|^Horn of |^(West|East) Coast"
)
Item = TypeVar("Item")


def called(thing: Thing) -> str:
    """A thing's name with the article that English gives it."""
    if thing.name is None:
        kind = kind_of(thing)
        return f"an unnamed {kind.label}" if kind else shorten(thing.iri).rpartition(":")[2].replace("_", " ")
    needs_article = (
        thing.is_a(*_WITH_ARTICLE)
        or (KINDS["country"].holds(thing) and _PLURAL_OR_COMMON.search(thing.name))
        or (thing.is_a("gs:WorldRegion") and _REGION_WITH_ARTICLE.search(thing.name))
    )
    name = f"{thing.name}, {thing.shown_region}" if thing.shown_region else thing.name
    return f"the {name}" if needs_article and not name.startswith("The ") else name


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    return listed_as(str, items, conjunction)


def listed_as(describe: Callable[[Item], str], items: Iterable[Item], conjunction: str = "and") -> str:
    """Of a long list, only the first few are described."""
    every = list(items)
    shown = every if len(every) <= LONGEST_LIST else every[: LONGEST_LIST // 2]
    names = [*map(describe, shown), *[f"{len(every) - len(shown):,} more"] * (len(shown) < len(every))]
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else "".join(names)


def names_of(things: Iterable[Thing]) -> str:
    return listed_as(called, things)


def plural(label: str) -> str:
    return label[:-1] + "ies" if re.search(r"[^aeiou]y$", label) else label + ("es" if label.endswith("sh") else "s")


def with_article(label: str) -> str:
    return f"{'an' if label[:1].lower() in 'aeio' else 'a'} {label}"


def ordinal(number: int) -> str:
    return f"{number}{'th' if number % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def day_and_month(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]}"


def rounded(number: float) -> float:
    """No more digits than the sources can stand behind."""
    number = round(number, 0 if abs(number) >= 100 else 2 if abs(number) >= 1 else 3)
    return int(number) if number == int(number) else number


def amount(number: float, unit: str | None, *, is_difference: bool = False) -> str:
    """A number with its unit, in the system that is spoken."""
    if SPOKEN_UNITS.get() == "imperial" and unit == "per km²":
        return exact_amount(convert(number, "sq mi", "km²"), "per sq mi")
    if SPOKEN_UNITS.get() != "imperial" or unit not in _IMPERIAL:
        return exact_amount(number, unit)
    other, decimals = _IMPERIAL["m" if unit == "km" and 0 < number < LONGEST_IN_FEET_KM else unit]
    return exact_amount(round(convert(number, unit, other, difference=is_difference), decimals), other)


def exact_amount(number: float, unit: str | None) -> str:
    """In the unit given, whatever system is spoken."""
    if math.isinf(number):
        return "no general limit"
    if unit == "year":
        return f"{-number:.0f} BC" if number < 0 else f"{number:.0f}"
    if unit == "km" and 0 < number < 1:
        return f"{number * 1000:.0f} m"
    shown = f"{rounded(round(number, 1) if 1 <= abs(number) < 100 and unit not in ('hours', '°') else number):,}"
    if unit in ("hours", "years", "miles") and shown == "1":
        unit = unit[:-1]
    return shown + ("" if unit is None else unit if unit == "°" else f" {unit}")


def statement(result: Result) -> str:
    """What a result says, with its numbers filled in."""
    if not isinstance(result, Numbers):
        return result.says
    amounts = [amount(number, result.unit, is_difference=result.is_difference) for number in result.numbers]
    return re.sub(r"\{(\d+)\}", lambda slot: amounts[int(slot[1])], result.says)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", '."', '?"', '!"')) else ".") if text else ""
