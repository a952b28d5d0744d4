"""A place's opening hours on its own clock, with its own holidays and sun."""

from datetime import date, datetime, time, timedelta
from functools import cached_property

from geosdk.knowledge.daylight import CIVIL_TWILIGHT_DEGREES, HORIZON_DEGREES, daylight
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.holidays import Calendar, Holiday
from geosdk.knowledge.opening_hours import CLOSED, OPEN, UNKNOWN, Almanac, Schedule, Span, read_hours
from geosdk.knowledge.zones import zones_at
from geosdk.reason.operators.public_holidays import calendar_at
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.values import Period

# A place that stays open for longer than this has no closing time to speak of.
WEEK_DAYS = 8
# The next opening is looked for until a season has come round again.
YEAR_DAYS = 370
NOW = Period((), is_now=True, name="now")
_VERDICTS = {OPEN: True, CLOSED: False, UNKNOWN: None}


class Timetable(Almanac):
    """All its times are those of the place's wall clock, with no zone."""

    def __init__(self, setting: Setting, thing: Thing, schedule: Schedule) -> None:
        self.schedule, self._thing, self._hop = schedule, thing, Hop(setting)
        self._position = self._hop.position(thing, scale_km=None)
        code = setting.knowledge.country_codes.get(thing.countries[0]) if thing.countries else None
        self._zone = zones_at(self._position, code)[0]
        self._zoned_now = setting.moment.astimezone(self._zone)
        self.now = self._zoned_now.replace(tzinfo=None)

    def holiday_on(self, day: date) -> Holiday | None:
        return next(iter(self._calendar.between(day, day) or ()), None) if self._calendar else None

    def is_holiday(self, day: date) -> bool | None:
        return self.holiday_on(day) is not None if self._calendar and self._calendar.knows(day.year) else None

    def sun_minute(self, day: date, event: str) -> int | None:
        height = CIVIL_TWILIGHT_DEGREES if event in ("dawn", "dusk") else HORIZON_DEGREES
        light = daylight(self._position, day, self._zone, height)
        moment = light.start if event in ("dawn", "sunrise") else light.end
        if moment is None:
            return None
        return round((moment.replace(tzinfo=None) - datetime.combine(day, time())) / timedelta(minutes=1))

    def moment_of(self, period: Period) -> datetime | None:
        """The time that a period means. A part of the day that has begun is what is left of it."""
        if (moment := period.moment(self._zoned_now)) is None:
            return None
        moment = moment.replace(tzinfo=None)
        return self.now if period.lasts and moment < self.now < moment + period.lasts else moment

    def is_open(self, period: Period) -> bool | None:
        """At a moment; at some time of a day, or of a part of one; or on some day of each of a period's months."""
        if (moment := self.moment_of(period)) is None:
            each = self.by_month(period).values()
            return False if False in each else None if None in each else True
        if not period.has_clock:
            return _any_sure(self.spans_on(moment.date()))
        if period.lasts:
            return _any_sure(self.spans_during(period))
        return _VERDICTS[self.schedule.state_at(moment, self)]

    def by_month(self, period: Period) -> dict[int, bool | None]:
        verdicts = {}
        for month in period.months_at(self._position.lat):
            first = date(self.now.year + (month < self.now.month), month, 1)
            verdicts[month] = _any_sure([span for days in range(28) for span in self.spans_on(first + timedelta(days))])
        return verdicts

    def spans_on(self, day: date) -> list[Span]:
        return self.schedule.spans_on(day, self)

    def spans_during(self, period: Period) -> list[Span]:
        """The openings that touch a moment or a part of a day, each at its full length."""
        start, named = self.moment_of(period), period.moment(self._zoned_now)
        if start is None or named is None:
            return []
        end = named.replace(tzinfo=None) + (period.lasts or timedelta(seconds=1))
        return [span for span in self.week_from(start.date()) if span.start < end and span.end > start]

    def week_from(self, day: date) -> list[Span]:
        return self.schedule.spans_from(day, WEEK_DAYS, self)

    def closing_of(self, span: Span) -> datetime | None:
        """When an opening ends for sure. ``None`` if it has an open end, or does not end within a week."""
        is_closed_then = self.schedule.state_at(span.end, self) == CLOSED
        return span.end if span.is_sure and is_closed_then and not is_endless(span) else None

    def next_opening(self, after: datetime) -> Span | None:
        for days in range(min(YEAR_DAYS, (date.max - after.date()).days - WEEK_DAYS)):
            if later := [span for span in self.spans_on(after.date() + timedelta(days)) if span.start > after]:
                return later[0]
        return None

    @cached_property
    def _calendar(self) -> Calendar | None:
        return calendar_at(self._hop, self._thing)


def timetable_of(setting: Setting, thing: Thing, written: str | None) -> Timetable | None:
    """``None`` if the hours are missing or cannot be read."""
    schedule = read_hours(written) if written and thing.position else None
    return Timetable(setting, thing, schedule) if schedule else None


def is_endless(span: Span) -> bool:
    return span.end - span.start >= timedelta(WEEK_DAYS)


def _any_sure(spans: list[Span]) -> bool | None:
    return True if any(span.is_sure for span in spans) else None if spans else False
