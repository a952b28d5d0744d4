"""Steps about opening hours. Hours that are not mapped, or cannot be read, are unknown and never "closed"."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import groupby

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.opening_hours import Span
from geosdk.reason.answer.wording import day_and_month, listed
from geosdk.reason.operators import candidates
from geosdk.reason.operators.timetable import Timetable, is_endless, timetable_of
from geosdk.reason.operators.venues import about, fetch_tags, venue_meant, venue_name
from geosdk.reason.program.step import Hop
from geosdk.reason.program.values import MONTHS, WEEKDAYS, DeadEndError, Period, Things, Truth, Words
from geosdk.reason.vocabulary import KINDS, Kind
from geosdk.reason.vocabulary.conditions import Condition
from geosdk.reason.vocabulary.tag_rules import Tags

HOURS = "opening_hours"
# Many places close on a public holiday although their mapped hours do not say so.
HOLIDAY_TRUST = 0.75
CLOSED = "closed"
ALL_DAY = "24 hours"
DAY = timedelta(days=1)


@dataclass(frozen=True)
class _Venue:
    """``written`` is the tag, and ``moment`` the time asked about: now, for a period of months."""

    thing: Thing
    place: Things
    written: str
    timetable: Timetable
    moment: datetime

    @property
    def name(self) -> str:
        return venue_name(self.thing)

    @property
    def day(self) -> str:
        return _day_name(self.moment.date(), self.timetable.now.date())

    def unknown(self, what: str) -> DeadEndError:
        return DeadEndError("not_covered", f'the map does not say {what}; it gives the hours as "{self.written}"')

    def words(self, value: str, says: str) -> Words:
        caveat = _holiday_caveat(self.timetable, self.moment.date())
        words = Words((value,), name=value, says=f"{self.name} {says}{caveat}", trust=HOLIDAY_TRUST if caveat else 1.0)
        return about(words, self.thing, self.place)

    def closed_all_day(self) -> Words:
        return self.words(CLOSED, f"is closed {self.day}{_reopening(self.timetable, self.moment)}")


def open_at(hop: Hop, kind: Kind, period: Period) -> Kind:
    """The kind, narrowed to those that are open then, each on its own clock."""
    setting = hop.setting
    when = _when(period, period.moment(setting.moment), setting.moment.date())

    def test(thing: Thing, tags: Tags) -> bool | None:
        timetable = timetable_of(setting, thing, tags.get(HOURS))
        verdict = timetable.is_open(period) if timetable else None
        # A bank's cash machine is often outside it.
        is_outside = kind.iri == KINDS["atm"].iri and candidates.is_host(kind, thing)
        return None if verdict is False and is_outside else verdict

    def detail(thing: Thing, tags: Tags) -> str:
        timetable = timetable_of(setting, thing, tags.get(HOURS))
        if timetable is None or (moment := timetable.moment_of(period)) is None:
            return ""
        return f"It is {_open(timetable, period, moment)}{_holiday_caveat(timetable, moment.date())}"

    narrows = "open {}" if period.is_now and "@" not in kind.name else f"{{}} that is open {when}"
    condition = Condition("open", (HOURS,), test, narrows, f"is open {when}", f"is closed {when}", detail=detail)
    return kind.narrowed(condition)


def is_open(hop: Hop, place: Things, period: Period) -> Truth:
    venue = _venue(hop, place, period)
    timetable, moment = venue.timetable, venue.timetable.moment_of(period)
    when = _when(period, moment, timetable.now.date())
    if (verdict := timetable.is_open(period)) is None:
        raise venue.unknown(f"whether {venue.name} is open {when}")
    if moment is None:
        shut = [MONTHS[month - 1] for month, is_open in timetable.by_month(period).items() if is_open is False]
        says, caveat = f"is open {when}" if verdict else f"is closed in {listed(shut)}", ""
    elif verdict:
        says, caveat = f"is {_open(timetable, period, moment)}", _holiday_caveat(timetable, moment.date())
    else:
        holiday = timetable.holiday_on(moment.date()) if timetable.schedule.names_holidays else None
        says, caveat = f"is closed {when}{f' ({holiday.name})' if holiday else ''}{_reopening(timetable, moment)}", ""
    trust = HOLIDAY_TRUST if caveat else 1.0
    says = f"{venue.name} {says}{caveat}"
    return Truth(verdict, says=says, trust=trust, subjects=(venue.thing,), reached=place.reached)


def opens(hop: Hop, place: Things, period: Period) -> Words:
    """On a day, its first opening. At a time, the opening that is under way, or else the next."""
    venue = _venue(hop, place, period, needs_day=True)
    timetable, today = venue.timetable, venue.timetable.now.date()
    current = timetable.spans_during(period) if period.has_clock else []
    if period.has_clock and not period.names_day:
        span = current[0] if current else timetable.next_opening(venue.moment)
    else:
        own = [span for span in current if span.start.date() == venue.moment.date()]
        span = next(iter(own or timetable.spans_on(venue.moment.date())), None)
    if span is None:
        return venue.closed_all_day()
    if not span.is_sure:
        raise venue.unknown(f"when {venue.name} opens")
    if span.end - span.start >= DAY and span.start.time() == time() and span.start <= venue.moment:
        return venue.words(ALL_DAY, f"is open 24 hours {venue.day}")
    verb = "opened" if span.start <= timetable.now and period.is_now else "opens"
    says = f"{verb} at {span.start:%H:%M} {_day_name(span.start.date(), today)}"
    says += ", and is open now" if verb == "opened" else ""
    return replace(venue, moment=span.start).words(f"{span.start:%H:%M}", says)


def closes(hop: Hop, place: Things, period: Period) -> Words:
    """The end of the opening that is under way. If there is none, or for a whole day, that of the day's last."""
    venue = _venue(hop, place, period, needs_day=True)
    timetable, day = venue.timetable, venue.moment.date()
    own = timetable.spans_on(day)
    current = timetable.spans_during(period) if period.has_clock else []
    if not (current or own):
        return venue.closed_all_day()
    last = (current or own)[-1]
    span = next(span for span in timetable.week_from(day) if span.start <= last.start < span.end)
    if span.is_sure and is_endless(span):
        return venue.words(ALL_DAY, "is open 24 hours a day, and does not close")
    if (end := timetable.closing_of(span)) is None:
        raise venue.unknown(f"when {venue.name} closes")
    verb = "closed" if end <= timetable.now else "closes"
    if end - max(span.start, datetime.combine(day, time())) > DAY:
        says = f"{verb} at {_until(end, day, timetable.now.date())}"
    elif end.date() > day and end.time() != time():
        says = f"{verb} at {end:%H:%M} {'tonight' if venue.day == 'today' else f'in the night after {_weekday(day)}'}"
    else:
        says = f"{verb} at {_clock(end)} {venue.day}"
    if again := [later for later in own if later.is_sure and later.start > end]:
        says += f", and is open again {_ranges(again)}"
    elif verb == "closed":
        says += _reopening(timetable, timetable.now)
    return venue.words(f"{end:%H:%M}", says)


def hours(hop: Hop, place: Things, period: Period) -> Words:
    """A day's hours as ranges. With no day named, the value is the map's own text, and the sentence gives a week."""
    thing, written = _written(hop, place)
    timetable = timetable_of(hop.setting, thing, written)
    quoted = Words((written,), name=written, says=f'the map gives the hours of {venue_name(thing)} as "{written}"')
    if timetable is None or (moment := timetable.moment_of(period)) is None:
        return about(quoted, thing, place)
    venue = _Venue(thing, place, written, timetable, moment)
    week = {day: timetable.spans_on(day) for day in (moment.date() + DAY * days for days in range(7))}
    own = week[moment.date()]
    if period.names_day:
        if not all(span.is_sure for span in own):
            raise venue.unknown(f"for sure when {venue.name} is open {venue.day}")
        if not own:
            return venue.closed_all_day()
        ranges = tuple(
            f"{span.start:%H:%M}-{span.end:%H:%M}" if _ranges([span]) != ALL_DAY else ALL_DAY for span in own
        )
        return replace(venue.words(ranges[0], f"is open {_ranges(own)} {venue.day}"), words=ranges)
    if not any(week.values()) or not all(span.is_sure for spans in week.values() for span in spans):
        return about(quoted, thing, place)
    return venue.words(written, _week(week))


def _written(hop: Hop, place: Things) -> tuple[Thing, str]:
    thing = venue_meant(hop, place)
    if not (written := fetch_tags(hop, thing, (HOURS,)).get(HOURS)):
        raise DeadEndError("not_covered", f"the map gives no opening hours for {venue_name(thing)}")
    return thing, written


def _venue(hop: Hop, place: Things, period: Period, *, needs_day: bool = False) -> _Venue:
    thing, written = _written(hop, place)
    if (timetable := timetable_of(hop.setting, thing, written)) is None:
        message = f'I cannot read the hours of {venue_name(thing)}, which the map gives as "{written}"'
        raise DeadEndError("not_covered", message)
    moment = timetable.moment_of(period)
    if moment is None and needs_day:
        message = f'that may differ from day to day; the map gives the hours of {venue_name(thing)} as "{written}"'
        raise DeadEndError("unsure", message)
    return _Venue(thing, place, written, timetable, moment or timetable.now)


def _open(timetable: Timetable, period: Period, moment: datetime) -> str:
    """How a place that is open then is described: "open now, until 18:00", "open 10:00-16:00 on Sunday"."""
    today = timetable.now.date()
    when = _when(period, moment, today)
    spans = timetable.spans_during(period) if period.has_clock else timetable.spans_on(moment.date())
    sure = [span for span in spans if span.is_sure]
    if not period.has_clock:
        return f"open {_ranges(sure)} {when}" if sure == spans else f"open {when}, from {sure[0].start:%H:%M}"
    if is_endless(sure[0]):
        return "open 24 hours a day"
    since = f", from {sure[0].start:%H:%M}" if sure[0].start > moment else ""
    end = timetable.closing_of(sure[0])
    return f"open {when}{since}" + (f"{'' if since else ','} until {_until(end, moment.date(), today)}" if end else "")


def _reopening(timetable: Timetable, after: datetime) -> str:
    span = timetable.next_opening(after)
    if span is None or not span.is_sure:
        return ""
    return f"; it opens at {span.start:%H:%M} {_day_name(span.start.date(), timetable.now.date())}"


def _holiday_caveat(timetable: Timetable, day: date) -> str:
    if timetable.schedule.names_holidays or (holiday := timetable.holiday_on(day)) is None:
        return ""
    is_always_open = timetable.schedule.is_always_open()
    return "" if is_always_open else f". That day is a public holiday ({holiday.name}), so the hours may differ"


def _week(week: dict[date, list[Span]]) -> str:
    """The coming seven days: "is open this week 09:00-18:00 from Monday to Friday; ..."."""
    in_order = sorted(week, key=date.weekday)
    days_by_hours: dict[str, list[str]] = {}
    for ranges, alike in groupby(in_order, lambda day: _ranges(week[day])):
        names = list(map(_weekday, alike))
        days_by_hours.setdefault(ranges, []).extend([f"{names[0]} to {names[-1]}"] if len(names) > 2 else names)
    shut = days_by_hours.pop("", [])
    if len(days_by_hours) == 1 and not shut:
        return f"is open {next(iter(days_by_hours))} every day"
    each = "; ".join(f"{ranges} {_on(days)}" for ranges, days in days_by_hours.items())
    return f"is open this week {each}" + (f"; it is closed {_on(shut)}" if shut else "")


def _on(days: list[str]) -> str:
    return f"{'from' if ' to ' in days[0] else 'on'} {listed(days)}"


def _when(period: Period, moment: datetime | None, today: date) -> str:
    if moment is None:
        return "all year" if len(period.months) == len(MONTHS) else f"in {period.name}"
    if period.is_now or period.lasts:
        return "now" if period.is_now else f"on {period.name}" if period.weekday is not None else period.name
    if not period.has_clock:
        return _day_name(moment.date(), today)
    is_midnight = moment.time() == time()
    return f"at {_clock(moment)} {_day_name(moment.date() - DAY * is_midnight, today)}"


def _until(end: datetime, day: date, today: date) -> str:
    """The day is left out up to the next morning."""
    if end < datetime.combine(day + DAY, time(12)):
        return _clock(end)
    return f"{_clock(end)} {_day_name((end - timedelta(minutes=1)).date(), today)}"


def _ranges(spans: list[Span]) -> str:
    if len(spans) == 1 and spans[0].start.time() == time() and spans[0].end - spans[0].start >= DAY:
        return ALL_DAY
    return listed(f"{span.start:%H:%M}-{span.end:%H:%M}".replace("-00:00", "-24:00") for span in spans)


def _clock(moment: datetime) -> str:
    return "midnight" if moment.time() == time() else f"{moment:%H:%M}"


def _weekday(day: date) -> str:
    return WEEKDAYS[day.weekday()]


def _day_name(day: date, today: date) -> str:
    ahead = (day - today).days
    near = {-1: "yesterday", 0: "today", 1: "tomorrow"}
    return near.get(ahead) or f"on {_weekday(day)}" + ("" if 0 < ahead < 7 else f" {day_and_month(day)}")
