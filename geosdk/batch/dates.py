"""A manifest's dates, as spreadsheets and cameras spell them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from dateutil import parser

from geosdk.errors import InputError

MAX_DATE_LENGTH = 60
DAY_AND_MONTH = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d")
# What the text does not state is taken from one of these, so the two readings then differ.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
_ZONES = ("UTC", "GMT", "Z")


def is_day_first(dates: Iterable[str]) -> bool | None:
    """The order that a file's dates show, as 14/07/2027 does. ``None`` if none shows it, or they show both."""
    pairs = (map(int, match.groups()) for date in dates if (match := DAY_AND_MONTH.match(date)))
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def to_iso(text: str, day_first: bool | None = None) -> str:
    """The date, with any time, in ISO 8601. Without ``day_first``, one such as 01/02/2027 is refused."""
    advice = "write it as 2027-07-14 or 2027-07-14T09:30+02:00."
    if re.fullmatch(r"\d{1,7}(\.\d+)?|\d{9,}(\.\d+)?", text):
        raise InputError(f"{text[:MAX_DATE_LENGTH]!r} is a count of days or seconds, not a date; {advice}")
    with suppress(ValueError):
        datetime.fromisoformat(text)
        return text
    plain = re.sub(r"^(\d{4})[:./](\d\d?)[:./](\d\d?)", r"\1-\2-\3", text)
    # dateutil reads GMT+2 as POSIX does, two hours behind.
    plain = re.sub(r"(?:UTC|GMT) ?(?=[+-]\d)", "", plain)
    # With the year first the month comes next, and with dots the day comes first, wherever they are written.
    day_first = False if re.match(r"\d{4}", plain) else True if re.match(r"\d+\.\d", plain) else day_first
    try:
        if len(text) > MAX_DATE_LENGTH:
            raise ValueError(text)
        readings = {_read(plain, order) for order in (True, False) if day_first in (order, None)}
    except (ValueError, OverflowError):
        raise InputError(f"{text[:MAX_DATE_LENGTH]!r} is not a date; {advice}") from None
    if len(readings) > 1:
        raise InputError(f"{text!r} could be {' or '.join(sorted(readings))}; {advice}")
    return readings.pop()


def _read(text: str, day_first: bool) -> str:
    if any(word not in (*_ZONES, "AM", "PM") for word in re.findall(r"(?<=:\d\d)(?: ?[AP]M)? ?([A-Z]{1,5})$", text)):
        raise ValueError(text)  # IST and CST each name several zones
    first, second = (parser.parse(text, default=default, dayfirst=day_first) for default in _DEFAULTS)
    if first.date() != second.date():
        raise ValueError(text)
    return str((first if first == second else first.date()).isoformat())
