"""Steps about the dates of holidays, and the ages of buildings."""

from datetime import date, timedelta
from typing import NamedTuple

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.terms import expand
from geosdk.reason.answer.wording import called, day_and_month, listed, ordinal, statement
from geosdk.reason.operators.logic import in_unit
from geosdk.reason.operators.relations import follow
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, Row, some
from geosdk.reason.program.values import MONTHS, DeadEndError, Numbers, Period, Things, Words
from geosdk.reason.vocabulary import RELATIONS

YEAR = timedelta(days=365)


def during(hop: Hop, events: Things, period: Period) -> Things:
    dates = _dates(hop, events)
    # The seasons are those of the event's one country; of a feast that many keep, those of the asker.
    countries = hop.things(some(events)[0].countries)
    position = countries[0].position if len(countries) == 1 else hop.setting.position
    if position is None and period.is_season:
        raise DeadEndError("no_location", f"whether {events.name} is in {period.name} depends on where you are")
    months = period.months_at(position.lat if position else 0)
    falling = {
        event: [day for day in days if day.month in months and day.may_be(period.day)] for event, days in dates.items()
    }
    kept = tuple(
        sorted((event for event in falling if falling[event]), key=lambda event: falling[event][0].date or date.max)
    )
    hop.keep(day.row for days in falling.values() for day in days)
    name = f"{events.name} {'on' if period.day else 'in'} {period.name}"
    each = listed(f"{called(event)} ({falling[event][0]})" for event in kept)
    says = f"{name}: {each}" if kept else f"I find none of {name}"
    return Things(kept, whole=events.whole, main=events.main, name=name, says=says)


def when(hop: Hop, events: Things) -> Words:
    dates = _dates(hop, events)
    says = "; ".join(f"{called(event)} is {_on(days)}" for event, days in list(dates.items())[:20])
    words = tuple(dict.fromkeys(str(day) for days in dates.values() for day in days))
    months = tuple(dict.fromkeys(MONTHS[day.month - 1] for days in dates.values() for day in days))
    return Words(words, months, name=listed(words), says=says)


def upcoming(hop: Hop, events: Things) -> Things:
    dates, today = _dates(hop, events), hop.setting.moment.date()

    def days_to(day: "Day") -> int:
        return (day.date - today).days if day.date else (day.month - today.month) % 12 * 30

    event = min(dates, key=lambda event: min(map(days_to, dates[event])))
    day = min(dates[event], key=days_to)
    hop.keep([day.row])
    return Things((event,), name=called(event), says=f"the next of {events.name} is {called(event)}, {_on([day])}")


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
    """When an event falls: a holiday on a date, a festival only in a month."""

    month: int
    date: date | None
    row: Row

    def may_be(self, day_of_month: int | None) -> bool:
        return day_of_month is None or self.date is None or self.date.day == day_of_month

    def __str__(self) -> str:
        return day_and_month(self.date) if self.date else MONTHS[self.month - 1]


def _on(days: list[Day]) -> str:
    return f"on {listed(map(str, days))}" if days[0].date else f"in {listed(map(str, days), 'or')}"


def _dates(hop: Hop, events: Things) -> dict[Thing, list[Day]]:
    """When each event falls in the coming twelve months."""
    today = hop.setting.moment.date()
    some(events)
    coming = f'FILTER(isNumeric(?object) || (STR(?object) >= "{today}" && STR(?object) < "{today + YEAR}"))'
    dates: dict[str, list[Day]] = {}
    for row in hop.fetch(queries.facts(queries.members(events), ["dbo:date", "gs:month"], coming)):
        day = date.fromisoformat(row.object[:10]) if row.predicate == expand("dbo:date") else None
        dates.setdefault(row.subject, []).append(Day(day.month if day else int(row.object), day, row))
    if not dates:
        raise DeadEndError("not_covered", f"I hold no dates for {events.name} in the year from {today}")
    return {event: dates[event.iri] for event in events.meant if event.iri in dates}


def _built(hop: Hop, place: Things) -> Numbers:
    built = follow(hop, place, RELATIONS["built"])
    assert isinstance(built, Numbers)
    return built
