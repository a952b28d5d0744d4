"""Reading OpenStreetMap's ``opening_hours``. Each minute is open, closed or unknown.

The ``opening_hours`` library checks the syntax and says on which days a rule holds. The rules are combined here,
as the library ends "Fr 18:00-02:00; Sa 18:00-03:00" at Friday's midnight, takes an open end for a closing time and
a bare "Mo-Fr" for day and night, and knows no regional holidays.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from opening_hours import OpeningHours, ParserError  # type: ignore[attr-defined]

CLOSED, UNKNOWN, OPEN = range(3)
DAY_MINUTES = 24 * 60
# OpenStreetMap allows a tag 255 characters.
LONGEST_TEXT = 1000
# A place that gives no closing time is taken as open for this long, and as closed again by 05:00 or after ten hours.
OPEN_END_SURE_MINUTES = 60
OPEN_END_LATEST_MINUTE = DAY_MINUTES + 5 * 60
OPEN_END_LONGEST_MINUTES = 10 * 60
# The library's calendar starts here, and says "closed" of any earlier day.
FIRST_YEAR = 1900
_DAYS = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su")
_DAY = f"(?:{'|'.join(_DAYS)})"
_SUN = "dawn|sunrise|sunset|dusk"
_TIME = rf"(?:\d\d?:\d\d|{_SUN}|\((?:{_SUN})[+-]\d\d:\d\d\))"
_RANGE = rf"{_TIME}(?:-{_TIME})?\+?"
_RULE = re.compile(
    rf'(?P<days>[^";|]*?):? ?(?P<times>{_RANGE}(?:,{_RANGE})*)? ?(?P<state>open|closed|off|unknown)? ?(?P<note>"x")? ?'
    r"(?P<next>;|\|\||$|(?(times),|(?(state),|(?(note),|(?!))))) ?"
)
_HOLIDAY = re.compile(rf"(?P<kind>PH|SH)(?: ?(?P<offset>[+-]\d{{1,3}}) ?days?)?(?P<on> (?={_DAY}))?")
_TWELVE_HOUR = r"(1[0-2]|0?\d)(?:[:.]([0-5]\d))? ?([ap])\.?m\b\.?"
_DAY_NAME = r"\b(mon?|tu(?:es?)?|we(?:d|dnes)?|th(?:u|ur|urs)?|fri?|sa(?:t|tur)?|sun?)(?:day)?\b"
# What mappers write, and the syntax for it, in order.
_SLIPS = (
    (r'"[^"]*"', '"x"'),
    (r"\s+", " "),
    (r" ?(?:[-\u2010-\u2015\u2212]|\bto\b) ?(?!\d+ ?day)", "-"),
    (r" ?(?:,|&|\band\b) ?", ","),  # the library reads "Tu, Fr 10:00-18:00" as all of Tuesday
    (r"\b(\d\d?)\.(\d\d)-(\d\d?)\.(\d\d)\b", r"\1:\2-\3:\4"),
    (rf"(?<=\d:\d\d) ?; ?(?={_RANGE}(?:[,;]|$))", ","),  # a second shift of the same days
    (rf"({_DAY}) ?: ?", r"\1 "),
    (r"[ ;,]+$|^ ", ""),
)
Minutes = NDArray[np.uint8]


class Almanac:
    """What hours may depend on at a place. This one knows no sun, and takes every day as an ordinary one."""

    def is_holiday(self, day: date) -> bool | None:
        return False

    def sun_minute(self, day: date, event: str) -> int | None:
        """The minutes from the day's start to its dawn, sunrise, sunset or dusk."""
        return None


class Span(NamedTuple):
    """A stretch of local time in which a place is open or, if not ``is_sure``, may be."""

    start: datetime
    end: datetime
    is_sure: bool


@dataclass(frozen=True)
class Rule:
    """``joint`` is what stands before it: ``;`` replaces the day's hours, ``,`` adds to them, ``||`` fills the gaps."""

    joint: str
    days: str
    times: tuple[str, ...]
    state: int

    def holds(self, day: date, almanac: Almanac, guesses: dict[str, bool]) -> bool:
        """The library is given the day's own weekday for a holiday that it is, and another for one that it is not."""
        days = self.days
        for named in reversed(list(_HOLIDAY.finditer(days))):
            feast = day - timedelta(int(named["offset"] or 0))
            is_one = almanac.is_holiday(feast) if named["kind"] == "PH" else None
            is_one = guesses[named["kind"]] if is_one is None else is_one
            if named["on"] and not is_one:
                return False
            weekday = "" if named["on"] else _DAYS[(day.weekday() + (not is_one)) % 7]
            days = days[: named.start()] + weekday + days[named.end() :]
        return not days or _selector(days).is_open(datetime.combine(day, time(12)))

    def minutes(self, day: date, almanac: Almanac) -> Minutes:
        """The minutes that it speaks of, over the day and the next."""
        minutes = np.zeros(2 * DAY_MINUTES, np.uint8)
        for written in self.times or ("00:00-24:00",):
            ends = [_minute(end, day, almanac) for end in re.findall(_TIME, written)]
            start, end = ends[0], ends[-1]
            if start is None or end is None:
                np.maximum(minutes[:DAY_MINUTES], UNKNOWN, out=minutes[:DAY_MINUTES])
                continue
            if len(ends) == 1:
                end = start + OPEN_END_SURE_MINUTES
            elif end <= start and (end <= DAY_MINUTES / 2 <= start or not re.search(_SUN, written)):
                end += DAY_MINUTES
            if written.endswith("+"):
                later = minutes[end : max(OPEN_END_LATEST_MINUTE, start + OPEN_END_LONGEST_MINUTES)]
                np.maximum(later, UNKNOWN, out=later)
            minutes[start:end] = OPEN
        return minutes


@dataclass(frozen=True)
class Schedule:
    """Hours that have been read. Past ``last_year``, all the rules that open the place have run out."""

    rules: tuple[Rule, ...]
    last_year: int | None = None

    @property
    def names_holidays(self) -> bool:
        return any("PH" in rule.days for rule in self.rules)

    def state_at(self, moment: datetime, almanac: Almanac) -> int:
        minute = moment.hour * 60 + moment.minute
        today = int(self.minutes(moment.date(), almanac)[minute])
        if today == OPEN:
            return today
        return max(today, int(self.minutes(moment.date() - timedelta(1), almanac)[DAY_MINUTES + minute]))

    def spans_on(self, day: date, almanac: Almanac) -> list[Span]:
        """The openings that begin on a day. The last may run into the next."""
        return list(_spans(self.minutes(day, almanac), day))

    def spans_from(self, first: date, days: int, almanac: Almanac) -> list[Span]:
        """The openings of the day before ``first`` and of so many more, joined where one runs into the next."""
        timeline = np.zeros((days + 2) * DAY_MINUTES, np.uint8)
        for number in range(days + 1):
            stretch = timeline[number * DAY_MINUTES : (number + 2) * DAY_MINUTES]
            np.maximum(stretch, self.minutes(first + timedelta(number - 1), almanac), out=stretch)
        return list(_spans(timeline, first - timedelta(1)))

    def minutes(self, day: date, almanac: Almanac) -> Minutes:
        """The state of each minute of a day's openings. What hangs on a holiday that is not known is unknown."""
        if not FIRST_YEAR <= day.year <= (self.last_year or day.year):
            return _whole_day(UNKNOWN)
        kinds = [kind for kind in ("PH", "SH") if any(kind in rule.days for rule in self.rules)]
        cases = [
            self._combined(day, almanac, dict(zip(kinds, guesses, strict=True)))
            for guesses in product((False, True), repeat=len(kinds))
        ]
        for case in cases[1:]:
            cases[0][case != cases[0]] = UNKNOWN
        return cases[0]

    def is_always_open(self) -> bool | None:
        """Whether it is open day and night, in an ordinary week of each season."""
        year = date.today().year
        days = [date(year, month, day) for month in (1, 4, 7, 10) for day in range(14, 21)]
        least, almanac = OPEN, Almanac()
        for day in days:
            late = self.minutes(day - timedelta(1), almanac)[DAY_MINUTES:]
            least = min(least, int(np.maximum(self.minutes(day, almanac)[:DAY_MINUTES], late).min()))
            if least == CLOSED:
                return False
        return True if least == OPEN else None

    def _combined(self, day: date, almanac: Almanac, guesses: dict[str, bool]) -> Minutes:
        # "Su off" alone says nothing of the other days.
        minutes = _whole_day(CLOSED if any(rule.state != CLOSED for rule in self.rules) else UNKNOWN)
        last: Rule | None = None
        for rule in self.rules:
            if not rule.holds(day, almanac, guesses):
                continue
            named = rule.minutes(day, almanac)
            if rule.joint == "||":
                minutes = np.where(minutes == CLOSED, np.minimum(named, rule.state), minutes)
            elif rule.state != CLOSED:
                is_repeat = last is not None and last.days == rule.days
                minutes, last = _joined(minutes, np.minimum(named, rule.state), rule.joint, is_repeat), rule
            elif rule.times:
                minutes = np.minimum(minutes, OPEN - named)
            else:
                minutes = _whole_day(CLOSED)
        return minutes


@lru_cache(8192)
def read_hours(text: str) -> Schedule | None:
    """The schedule that a tag states, or ``None`` if it cannot be read."""
    if len(text) > LONGEST_TEXT:
        return None
    tidy, rules, joint, at = _tidied(text), [], ";", 0
    try:
        while at < len(tidy) and (match := _RULE.match(tidy, at)):
            rules.append(_rule(match, joint))
            joint, at = match["next"], match.end()
    except ParserError:
        return None
    if at < len(tidy) or not rules:
        return None
    years = [re.findall(r"\b(\d{4})\b(?!\+)", rule.days) for rule in rules if rule.state != CLOSED]
    is_dated = bool(years) and all(years) and not any(rule.days.endswith("+") for rule in rules)
    return Schedule(tuple(rules), max(int(year) for named in years for year in named) if is_dated else None)


def _tidied(text: str) -> str:
    text = re.sub(_DAY_NAME, lambda day: day[1][:2].title(), text, flags=re.I)
    text = re.sub(r"\b(?:off|closed|open)\b", lambda state: state[0].lower(), text, flags=re.I)
    for slip, syntax in _SLIPS:
        text = re.sub(slip, syntax, text)
    return re.sub(rf"\b{_TWELVE_HOUR}-{_TWELVE_HOUR}", _in_24_hours, text, flags=re.I)


def _in_24_hours(match: re.Match[str]) -> str:
    ends = (match.groups("00")[:3], match.groups("00")[3:])
    return "-".join(f"{int(hour) % 12 + 12 * (half.lower() == 'p'):02}:{minute}" for hour, minute, half in ends)


def _rule(match: re.Match[str], joint: str) -> Rule:
    """Raises ``ParserError`` if the library does not take its days or its times."""
    days, times = match["days"].strip(), tuple(re.findall(_RANGE, match["times"] or ""))
    if days.endswith("24/7"):
        days, times = days.removesuffix("24/7").strip(" :"), times or ("00:00-24:00",)
    if re.search(rf"\d:\d\d|{_SUN}", days):
        raise ParserError(days)
    if times:
        OpeningHours(",".join(times))
    if days:
        _selector(_HOLIDAY.sub(lambda named: "" if named["on"] else "Mo", days))
    # Days with no times do not say when, and a remark such as "by appointment" puts the times in doubt.
    is_sure = bool(times) and (match["state"] == "open" or not (match["state"] or match["note"]))
    return Rule(joint, days, times, CLOSED if match["state"] in ("closed", "off") else OPEN if is_sure else UNKNOWN)


@lru_cache(4096)
def _selector(days: str) -> OpeningHours:
    return OpeningHours(days)


def _joined(earlier: Minutes, later: Minutes, joint: str, is_repeat: bool) -> Minutes:
    """Mappers confuse ``;`` and ``,``, so what only the less likely reading keeps open is unknown.

    Times that overlap are meant to replace the earlier ones, and times that do not to add to them.
    """
    overlaps = bool(np.minimum(earlier, later).any())
    if is_repeat and overlaps:
        return np.where(earlier == later, later, UNKNOWN).astype(np.uint8)
    if overlaps and joint == ";":
        return later
    is_kept = not overlaps and (joint == "," or is_repeat)
    return np.maximum(earlier if is_kept else np.minimum(earlier, UNKNOWN), later)


def _minute(written: str, day: date, almanac: Almanac) -> int | None:
    clock = re.search(r"(-?)(\d+):(\d+)", written)
    minutes = (int(clock[2]) * 60 + int(clock[3])) * (-1 if clock[1] else 1) if clock else 0
    if event := re.search(_SUN, written):
        sun = almanac.sun_minute(day, event[0])
        return None if sun is None else max(sun + minutes, 0)
    return minutes


def _whole_day(state: int) -> Minutes:
    return np.repeat(np.array([state, CLOSED], np.uint8), DAY_MINUTES)


def _spans(minutes: Minutes, first: date) -> Iterator[Span]:
    midnight = datetime.combine(first, time())
    for start, end in pairwise([0, *(np.flatnonzero(np.diff(minutes)) + 1).tolist(), len(minutes)]):
        if minutes[start] != CLOSED:
            is_sure = bool(minutes[start] == OPEN)
            yield Span(midnight + timedelta(minutes=start), midnight + timedelta(minutes=end), is_sure)
