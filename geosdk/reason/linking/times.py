"""Finding the months, seasons, dates, days and clock times in a question."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import time, timedelta

from geosdk.reason.linking.mentions import Mention
from geosdk.reason.program.values import MONTHS, SEASONS, WEEKDAYS, Period, Sort

_MONTH_NAMES = {name.lower(): name for name in MONTHS} | {name[:3].lower(): name for name in MONTHS}
_PERIOD = re.compile(rf"\b({'|'.join([*_MONTH_NAMES, 'sept', *SEASONS, 'fall'])})(?:time)?\b", re.I)
_DAY_NUMBER = r"\b([12]\d|[1-9]|3[01])(?:st|nd|rd|th)?\b"
_DAY_BEFORE = re.compile(rf"{_DAY_NUMBER} (?:of )?$")
_DAY_AFTER = re.compile(rf" (?:the )?{_DAY_NUMBER}(?![.,]\d| ?°)")
# These are also verbs and names, and are a time only after a word such as "in".
_DOUBTFUL = {"may", "fall", "mar", "jan", "jun"}
_LEADS_TO_TIME = re.compile(r"\b(in|during|of|for|early|late|mid|next|this|until|by|or|and|than|the|is|\d+)[ -]$", re.I)
_YEAR_AFTER = re.compile(r",? ((?:19|2[01])\d\d)\b")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b")
_WEEKDAYS = {name.lower(): number for number, name in enumerate(WEEKDAYS)}
_SHORT_WEEKDAYS = {"mon": 0, "tue": 1, "tues": 1, "wed": 2, "weds": 2, "thu": 3, "thur": 3, "thurs": 3, "fri": 4}
# These are also ordinary words, and are a day only after a word such as "on", or at the end of a question on hours.
_DOUBTFUL_WEEKDAYS = {"sat": 5, "sun": 6}
_LEADS_TO_DAY = re.compile(r"\b(?:on|open) $", re.I)
_ENDS_IN_DAY = re.compile(r"\b(?:open(?:s|ing)?|clos(?:e[sd]?|ing)|shuts?|hours)\b.*(?<!\bthe)(?<!\bof) \w+\W*$", re.I)
_DAYS_AHEAD = {
    "day after tomorrow": 2,
    "tomorrow": 1,
    "tomorow": 1,
    "tommorow": 1,
    "tmrw": 1,
    "tmr": 1,
    "yesterday": -1,
}
# The hour that a part of the day stands for.
_PARTS = {"morning": 9, "afternoon": 15, "evening": 19, "night": 21}
PART_OF_DAY = timedelta(hours=3)
_HOURS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_DAY = re.compile(
    rf"\b(?:(?P<ahead>(?:the )?day after tomorrow|{'|'.join(_DAYS_AHEAD)})"
    rf"|(?:(?P<which>this|next|this coming) )?(?P<weekday>(?:{'|'.join(_WEEKDAYS)})s?|{'|'.join(_SHORT_WEEKDAYS)}"
    rf"|sat|sun)"
    rf"|(?P<tonight>tonight|tonite)|this(?= (?:{'|'.join(_PARTS)})))(?: (?P<part>{'|'.join(_PARTS)}))?\b",
    re.I,
)
_HOUR = rf"(?P<hour>[01]?\d|2[0-4]|{'|'.join(_HOURS)})"
_CLOCKS = tuple(
    re.compile(pattern, re.I)
    for pattern in (
        rf"\b(?:(?P<half>half past|quarter past|quarter to) )?{_HOUR}(?:[:.h](?P<minute>[0-5]\d))?"
        r" ?(?:(?P<meridiem>[ap])\.?m\b\.?|(?:o'? ?clock )?(?:in the|at) (?P<part>morning|afternoon|evening|night)\b)",
        rf"(?<![\d.,:-])\b{_HOUR}[:h](?P<minute>[0-5]\d)\b(?![:.,]\d)",
        rf"\b{_HOUR}\.(?P<minute>[0-5]\d)(?= (?:tonight|this (?:morning|afternoon|evening))\b)",
        rf"\b(?P<half>half past|quarter past|quarter to|(?<=\bat )half) {_HOUR}\b",
        rf"\b{_HOUR} ?o'? ?clock\b",
        r"\b(?P<named>noon|midday|midnight)\b(?! sun)",
        rf"(?:(?<=\bat )|(?<=\bafter )|(?<=\buntil )|(?<=\btill )|(?<=\bpast )){_HOUR}"
        r"(?=[?.!]*$|[,?] | (?:tonight|today|tomorrow|on|this)\b)",
    )
)
_DELAY = re.compile(
    rf"(?<=\bin )(?P<count>\d{{1,3}}|half an|an|{'|'.join(_HOURS)}) ?(?P<unit>hours?|hrs?|minutes?|mins?|days?)\b", re.I
)
_HALVES = {"half past": 30, "half": 30, "quarter past": 15, "quarter to": -15}
_JOINING = re.compile(r",? ?(?:at|on|from|after|by|around)? ?(?:the )?", re.I)


def find_times(question: str) -> list[Mention]:
    """A clock time is joined with the day that stands beside it."""
    found: list[Mention] = []
    for mention in (*_clocks(question), *_dates(question), *_days(question), *_delays(question)):
        if not any(other.overlaps(mention.start, mention.end) for other in found):
            found.append(mention)
    joined: list[Mention] = []
    for mention in sorted(found, key=lambda mention: mention.start):
        is_beside = joined and _JOINING.fullmatch(question[joined[-1].end : mention.start])
        if is_beside and (both := _together(question, joined[-1], mention)):
            joined[-1] = both
        else:
            joined.append(mention)
    return joined


def _together(question: str, first: Mention, second: Mention) -> Mention | None:
    """ "Sunday" and "at 9", in either order; or "Sunday" and "14 July"."""
    name, (start, end) = question[first.start : second.end], (first.start, second.end)
    for day, other in ((first.value, second.value), (second.value, first.value)):
        if day.names_day and other.has_clock and not other.names_day:
            clock, is_vague = other.clock, other.is_vague_hour
            if day.clock and (is_vague or 4 < clock.hour < 12 <= day.clock.hour):  # "tonight at 9", "7:30 tonight"
                clock, is_vague = clock.replace(hour=clock.hour % 12 + 12 * (day.clock.hour >= 12)), False
            period = replace(day, clock=clock, is_vague_hour=is_vague, lasts=None, name=name)
            return Mention(start, end, "time", Sort.MONTH, period)
        if day.day and other.weekday is not None:
            return Mention(start, end, "month", Sort.MONTH, replace(day, clock=other.clock, lasts=other.lasts))
    return None


def _dates(question: str) -> Iterator[Mention]:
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
            if day and (year := _YEAR_AFTER.match(question, end)):
                period, end = replace(period, year=int(year[1]), name=f"{period.name} {year[1]}"), year.end()
            yield Mention(start, end, "month", Sort.MONTH, period)
    for match in _ISO_DATE.finditer(question):
        year_number, month, day = map(int, match.groups())
        period = Period((month,), day=day, year=year_number, name=f"{day} {MONTHS[month - 1]} {year_number}")
        yield Mention(*match.span(), "month", Sort.MONTH, period)


def _days(question: str) -> Iterator[Mention]:
    for match in _DAY.finditer(question):
        if (match["weekday"] or "").lower() in _DOUBTFUL_WEEKDAYS and not _is_meant_as_day(question, match):
            continue
        part = "night" if match["tonight"] else (match["part"] or "").lower()
        period = Period((), name=match[0])
        if part in _PARTS:
            period = replace(period, clock=time(_PARTS[part]), lasts=PART_OF_DAY)
        if word := (match["weekday"] or "").lower():
            weekday = {**_WEEKDAYS, **_SHORT_WEEKDAYS, **_DOUBTFUL_WEEKDAYS}.get(word, _WEEKDAYS.get(word[:-1]))
            period = replace(period, weekday=weekday, days_ahead=int((match["which"] or "").lower() == "next") or None)
        else:
            period = replace(period, days_ahead=_DAYS_AHEAD.get((match["ahead"] or "").lower().removeprefix("the "), 0))
        yield Mention(*match.span(), "day", Sort.MONTH, period)


def _is_meant_as_day(question: str, match: re.Match[str]) -> bool:
    is_last = not question[match.end() :].strip("?!. ") and _ENDS_IN_DAY.search(question)
    return bool(is_last or _LEADS_TO_DAY.search(question, 0, match.start("weekday")))


def _clocks(question: str) -> Iterator[Mention]:
    for pattern in _CLOCKS:
        for match in pattern.finditer(question):
            parts = {name: text.lower() for name, text in match.groupdict().items() if text}
            written = parts.get("hour", "0" if parts.get("named") == "midnight" else "12")
            if not written.isdecimal() and written not in _HOURS:  # a letter that only matches as another
                continue
            hour = int(written) if written.isdecimal() else _HOURS.index(written) + 1
            if "meridiem" in parts or "part" in parts:
                is_small_hours = parts.get("part") == "night" and hour % 12 < 5
                is_morning = parts.get("meridiem") == "a" or parts.get("part") == "morning" or is_small_hours
                hour = hour if hour > 12 else hour % 12 + 12 * (not is_morning)
            minutes = (hour * 60 + int(parts.get("minute", 0)) + _HALVES.get(parts.get("half", ""), 0)) % (24 * 60)
            is_vague = 0 < hour <= 12 and not parts.keys() & {"meridiem", "part", "named", "minute"}
            period = Period((), clock=time(*divmod(minutes, 60)), is_vague_hour=is_vague, name=match[0])
            yield Mention(*match.span(), "time", Sort.MONTH, period)


def _delays(question: str) -> Iterator[Mention]:
    counts = {"half an": 0.5, "an": 1, **{word: number for number, word in enumerate(_HOURS, 1)}}
    for match in _DELAY.finditer(question):
        written, unit = match["count"].lower(), match["unit"][0].lower()
        if not (count := int(written) if written.isdecimal() else counts.get(written)):
            continue
        if unit == "d":
            yield Mention(*match.span(), "day", Sort.MONTH, Period((), days_ahead=int(count), name=f"in {match[0]}"))
        else:
            delay = timedelta(minutes=count * (60 if unit == "h" else 1))
            yield Mention(*match.span(), "time", Sort.MONTH, Period((), delay=delay, name=f"in {match[0]}"))
