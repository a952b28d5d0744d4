"""Steps about the dates of holidays, and the ages of buildings."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.holidays import Calendar
from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import expand
from geosdk.reason.answer.wording import called, day_and_month, listed, ordinal, statement
from geosdk.reason.operators.clocks import clock_of
from geosdk.reason.operators.holders import country_of
from geosdk.reason.operators.logic import in_unit
from geosdk.reason.operators.public_holidays import (
    HOLIDAY,
    IF_CATHOLIC,
    LIBRARY,
    LONGEST_WAIT,
    Observance,
    a_wait_after,
    calendar_at,
    date_row,
    days_elsewhere,
    days_of,
    holiday_things,
    holidays_of,
    kept_in_parts,
    next_feast,
    observances,
    state_dates,
    unknown_year,
)
from geosdk.reason.operators.relations import follow
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, Row, one, some
from geosdk.reason.program.values import HERE, MONTHS, DeadEndError, Numbers, Period, Things, Truth, Words
from geosdk.reason.vocabulary import RELATIONS

YEAR = timedelta(days=365)
# How far a feast that waits on the sighting of the moon can fall from its estimated date.
MOON_SIGHTING = timedelta(days=1)


def during(hop: Hop, events: Things, period: Period) -> Things:
    today = hop.setting.moment.date()
    if period.names_day and (moment := period.moment(hop.setting.moment)):
        period, first = replace(period, months=(moment.month,), day=moment.day, is_season=False), moment.date()
    else:
        # A month that has begun is this one, and not next year's.
        first = date(period.year, 1, 1) if period.year else today.replace(day=1)
    calendar = _calendar(hop, events, some(events)[0])
    if calendar and events.of and len(events.members) > 1 and events.members[0].iri.startswith(HOLIDAY):
        events = holidays_of(hop, calendar, first)  # another year has other holidays
    dates = _dates(hop, events, first)
    # The seasons are those of the event's one country; of a feast that many keep, those of the asker.
    countries = hop.things(some(events)[0].countries)
    position = countries[0].position if len(countries) == 1 else hop.setting.position
    if position is None and period.is_season:
        raise DeadEndError("no_location", f"whether {events.name} is in {period.name} depends on where you are")
    months = period.months_at(position.lat if position else 0)
    years = {month: first.year + ((month, period.day or 31) < (first.month, first.day)) for month in months}
    if calendar and (unknown := [year for year in years.values() if not calendar.knows(year)]):
        raise unknown_year(calendar, unknown[0])
    falling = {event: [day for day in days if day.is_in(years, period.day)] for event, days in dates.items()}
    kept = tuple(
        sorted((event for event in falling if falling[event]), key=lambda event: falling[event][0].date or date.max)
    )
    hop.keep(day.row for days in falling.values() for day in days)
    name = f"{events.name} {'on' if period.day else 'in'} {period.name}"
    each = listed(f"{called(event)} ({falling[event][0]}{falling[event][0].caveat(', ')})" for event in kept)
    says = f"{name}: {each}" if kept else f"I find none of {name}"
    if not kept and period.day and calendar and events.of:
        parts = kept_in_parts(hop, calendar, first)
        says += f"; only some regions keep that day: {parts}" if parts else ""
    return Things(kept, whole=events.whole, main=events.main, of=events.of, name=name, says=says)


def when(hop: Hop, events: Things) -> Words:
    if len(some(events)) == 1 and (feast := _feast_day(hop, one(events))):
        return feast
    dates = _dates(hop, events, hop.setting.moment.date())
    proper = {event: [day for day in days if not day.is_day_off] or days for event, days in dates.items()}
    if len(proper) == 1 and len({day.where for days in proper.values() for day in days}) > 1:
        ((event, days),) = proper.items()
        each = "; ".join(f"{day} {day.where}" for day in days)
        raise DeadEndError("unsure", f"the date of {called(event)} depends on the region: {each}")
    says = "; ".join(f"{called(event)} is {_on(proper[event])}{_days_off(dates[event])}" for event in list(dates)[:20])
    words = tuple(dict.fromkeys(str(day) for days in proper.values() for day in days))
    months = tuple(dict.fromkeys(MONTHS[day.month - 1] for days in proper.values() for day in days))
    return Words(words, months, name=listed(words), says=says)


def _feast_day(hop: Hop, festival: Thing) -> Words | None:
    """A festival is held only with its months. Its next date is that of the holiday for it, if there is one."""
    if not festival.is_a("dbo:Festival"):
        return None
    rows = hop.fetch(queries.facts(queries.one_of("subject", [festival.iri]), ["gs:month"]))
    usual = sorted({int(row.object) for row in rows})
    if (kept := next_feast(hop, festival, usual)) is None:
        return None
    calendar, holiday = kept
    state_dates(hop, [date_row(festival, holiday.date)])
    day = day_and_month(holiday.date)
    months = tuple(MONTHS[month - 1] for month in (usual if holiday.date.month in usual else [holiday.date.month]))
    says = f"in {called(calendar.country)}, {called(festival)} is next on {day} {holiday.date.year}"
    says += ", give or take a day" * holiday.is_estimated + f". It can fall in {listed(months, 'or')}" * (
        len(months) > 1
    )
    return Words((day,), months, name=day, says=says)


def upcoming(hop: Hop, events: Things) -> Things:
    today = hop.setting.moment.date()
    dates = _dates(hop, events, today)

    def days_to(day: "Day") -> int:
        return (day.date - today).days if day.date else (day.month - today.month) % 12 * 30

    event = min(dates, key=lambda event: min(map(days_to, dates[event])))
    day = min(dates[event], key=days_to)
    hop.keep([day.row])
    says = f"the next of {events.name} is {called(event)}, {_on([day])}"
    return Things((event,), of=events.of, name=called(event), says=says)


def is_holiday(hop: Hop, place: Things, period: Period) -> Truth:
    """Whether a day is a public holiday at a place, or a day off for one. Of a month, whether it has any."""
    spot = one(place)
    if period.moment(hop.setting.moment) is None:
        holidays = follow(hop, place, RELATIONS["holiday"])
        assert isinstance(holidays, Things)
        falling = during(hop, holidays, period)
        return Truth(bool(falling.members), says=falling.says)
    day = (period.moment(_now_at(hop, place)) or hop.setting.moment).date()
    stated = f"{day_and_month(day)} {day.year}"
    if (calendar := calendar_at(hop, spot)) is None:
        raise DeadEndError("not_covered", f"I do not know the public holidays of {place.name}")
    where = called(calendar.place)
    if kept := observances(hop, calendar, day, day):
        if all(observance.where == IF_CATHOLIC for observance in kept):
            raise DeadEndError("unsure", f"in {where}, {stated} is {kept[0].holiday.name} only {IF_CATHOLIC}")
        events = holiday_things(hop, calendar, (holiday.name for holiday, _ in kept))
        state_dates(hop, [date_row(event, day) for event in events])
        names = listed(dict.fromkeys("a day off for " * holiday.is_day_off + holiday.name for holiday, _ in kept))
        caveat = _day(events[0], kept[0])._replace(is_day_off=False).caveat(", ")
        return Truth(True, says=f"{stated} is a public holiday in {where}: {names}{caveat}")
    year = observances(hop, calendar, day.replace(month=1, day=1), day.replace(month=12, day=31))
    keys = {name_key(event.name or ""): event for event in holiday_things(hop, calendar, (h.name for h, _ in year))}
    state_dates(hop, [date_row(keys[name_key(holiday.name)], holiday.date) for holiday, _ in year])
    for holiday, _ in year:
        if holiday.is_estimated and abs(holiday.date - day) <= MOON_SIGHTING:
            expected = f"{holiday.name} is expected on {day_and_month(holiday.date)}"
            raise DeadEndError("unsure", f"{expected} in {where}, but it follows the moon and may fall on {stated}")
    if parts := kept_in_parts(hop, calendar, day):
        if spot.iri == HERE and hop.setting.around.state is None:
            raise DeadEndError("unsure", f"{stated} is {parts}, and I cannot tell which region you are in")
        return Truth(False, says=f"{stated} is not a nationwide holiday in {where}, but it is {parts}")
    return Truth(False, says=f"{stated} is not a public holiday in {where}")


def age(hop: Hop, place: Things) -> Numbers:
    built = _built(hop, place)
    years = hop.setting.moment.year - in_unit(built, "year")
    return Numbers(
        (years,), "years", built.subjects, name=f"the age of {place.name}", says=f"{statement(built)}, {{0}} ago"
    )


def century(hop: Hop, place: Things) -> Words:
    built = _built(hop, place)
    year = int(in_unit(built, "year"))
    number = (abs(year) + 99) // 100
    if built.earliest is not None and (built.earliest + 1 - (year < 0)) // 100 != (year - 1 + (year < 0)) // 100:
        raise DeadEndError("unsure", f"{statement(built)}, in more than one century")
    name = f"{ordinal(number)} century{' BC' if year < 0 else ''}"
    return Words((name,), synonyms=(str(number),), name=name, says=f"{statement(built)}, in the {name}")


class Day(NamedTuple):
    """When an event falls: a holiday on a date, a festival only in a month. ``where`` is as in `Observance`."""

    month: int
    date: date | None
    row: Row
    where: str = ""
    is_day_off: bool = False
    is_estimated: bool = False

    def is_in(self, years: Mapping[int, int], day_of_month: int | None) -> bool:
        """``years`` has the year of each month that is asked about."""
        if self.date is None:
            return self.month in years
        return years.get(self.month) == self.date.year and day_of_month in (None, self.date.day)

    def caveat(self, lead: str) -> str:
        notes = ["a day off for it" * self.is_day_off, self.where, "give or take a day" * self.is_estimated]
        return lead + ", ".join(filter(None, notes)) if any(notes) else ""

    def __str__(self) -> str:
        return day_and_month(self.date) if self.date else MONTHS[self.month - 1]


def _now_at(hop: Hop, place: Things) -> datetime:
    """It may already be tomorrow there."""
    if one(place).iri != HERE:
        with suppress(DeadEndError):
            return hop.setting.moment.astimezone(clock_of(hop, place).zone)
    return hop.setting.moment


def _on(days: list[Day]) -> str:
    if not days[0].date:
        return f"in {listed(map(str, days), 'or')}"
    return f"on {listed(map(str, days))}" + (f" ({caveat})" if (caveat := days[0].caveat("")) else "")


def _days_off(days: list[Day]) -> str:
    days_off = [str(day) for day in days if day.is_day_off]
    return f", with {listed(days_off)} off" if 0 < len(days_off) < len(days) else ""


def _dates(hop: Hop, events: Things, first: date) -> dict[Thing, list[Day]]:
    """When each event falls in the twelve months from ``first``, or else just after them."""
    some(events)
    query = queries.facts(queries.members(events), ["dbo:date", "gs:month"], f"FILTER(?source != <{LIBRARY}>)")
    stated: dict[str, list[Day]] = {}
    for row in hop.fetch(query):
        day = date.fromisoformat(row.object[:10]) if row.predicate == expand("dbo:date") else None
        stated.setdefault(row.subject, []).append(Day(day.month if day else int(row.object), day, row))
    worked_out = _holiday_days(hop, events, [event for event in events.meant if event.iri not in stated], first)
    if worked_out and not stated:
        state_dates(hop, (day.row for days in worked_out.values() for day in days))
    dates = {}
    for event in events.meant:
        days = [day for day in stated.get(event.iri) or worked_out.get(event, []) if (day.date or first) >= first]
        in_year = [day for day in days if (day.date or first) - first < YEAR]
        if coming := in_year or [day for day in days if (day.date or first) - first <= LONGEST_WAIT]:
            dates[event] = coming
    if not dates:
        raise DeadEndError("not_covered", f"I hold no dates for {events.name} in the year from {first}")
    return dates


def _holiday_days(hop: Hop, events: Things, wanted: list[Thing], first: date) -> dict[Thing, list[Day]]:
    by_country: dict[tuple[str, ...], list[Thing]] = {}
    for event in wanted:
        by_country.setdefault(event.countries, []).append(event)
    found = {}
    for group in by_country.values():
        feasts = [event for event in group if event.is_a("dbo:Holiday")]
        if feasts and (calendar := _calendar(hop, events, feasts[0])):
            kept = observances(hop, calendar, first, a_wait_after(first))
            for feast in feasts:
                # A holiday of the place's own list that is past is not looked for elsewhere in the country.
                own = days_of(feast, kept) or ([] if events.of else days_elsewhere(hop, feast, calendar, first))
                found[feast] = [_day(feast, observance) for observance in own]
    return {feast: days for feast, days in found.items() if days}


def _calendar(hop: Hop, events: Things, event: Thing) -> Calendar | None:
    """That of the place whose holidays were asked for; for a holiday named alone, the asker's, if in its country."""
    if not event.is_a("dbo:Holiday") or not event.countries:
        return None
    asker = hop.setting.here.members if hop.setting.position and not events.of else ()
    for place in (*events.of, *asker, *hop.things(event.countries)):
        if (country := country_of(hop, place)) and country.iri in event.countries:
            return calendar_at(hop, place)
    return None


def _day(event: Thing, observance: Observance) -> Day:
    holiday, where = observance
    row = date_row(event, holiday.date)
    return Day(holiday.date.month, holiday.date, row, where, holiday.is_day_off, holiday.is_estimated)


def _built(hop: Hop, place: Things) -> Numbers:
    built = follow(hop, place, RELATIONS["built"])
    assert isinstance(built, Numbers)
    return built
