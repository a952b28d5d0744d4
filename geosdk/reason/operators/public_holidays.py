"""The public holidays that a place keeps, and the days on which they fall."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from geosdk.knowledge.gazetteer import TOWN_CLASSES, Thing
from geosdk.knowledge.holidays import Calendar, Holiday, calendar_of, calendars_in
from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import RESOURCE, SOURCE, expand
from geosdk.reason.answer.wording import called, listed, names_of
from geosdk.reason.operators.holders import STATE_KM, around, country_of, is_spot
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, Row
from geosdk.reason.program.values import HERE, DeadEndError, Things

HOLIDAY = RESOURCE + "holiday:"
LIBRARY = SOURCE + "holidays"
# Easter can fall 55 weeks after the last one.
LONGEST_WAIT = timedelta(days=400)
# A holiday that the states with this share of the people keep counts as their country's, with the exceptions named.
WIDELY_KEPT_SHARE = 0.75
MAX_PLACES_NAMED = 4
IF_CATHOLIC = "in mostly Catholic municipalities"


class Observance(NamedTuple):
    """A day of a holiday. ``where`` is empty if all of the place keeps it, and else says which parts do."""

    holiday: Holiday
    where: str = ""


def calendar_at(hop: Hop, place: Thing) -> Calendar | None:
    """The calendar of a place's town, county or state, whichever has its own, or else of its country."""
    if (country := country_of(hop, place)) is None:
        return None
    town, state = place, hop.things([place.state])[0] if place.state else None
    if is_spot(place) and not place.is_a(*TOWN_CLASSES):
        found = around(hop, place)
        town, state = found.city or place, state or found.state
    if state is None and town.state:
        (state,) = hop.things([town.state])
    counties = hop.things(hop.knowledge.counties_of([town]).values())
    calendar = calendar_of(hop.knowledge, country, [town, *counties, state])
    if calendar and place.iri == HERE:
        hop.position(place, scale_km=STATE_KM if calendar.subdivision else None)
    return replace(calendar, spot=place.position) if calendar and is_spot(place) else calendar


def holidays_of(hop: Hop, calendar: Calendar, first: date) -> Things:
    """The holidays of the year that begins on a day."""
    kept = observances(hop, calendar, first, a_wait_after(first))
    members = holiday_things(hop, calendar, (holiday.name for holiday, _ in kept))
    _state(hop, [(calendar.place.iri, "gs:holiday", f"<{member.iri}>") for member in members])
    name = f"the public holidays of {called(calendar.place)}"
    return Things(members, of=(calendar.place,), name=name, says=f"{name} are {names_of(members)}")


def observances(hop: Hop, calendar: Calendar, first: date, last: date) -> list[Observance]:
    """What a place keeps from one day to another, in order. A country also has what most of its people keep."""
    if (own := calendar.between(first, last)) is None:
        raise unknown_year(calendar, first.year)
    kept = [Observance(holiday) for holiday in own]
    kept += [Observance(holiday, IF_CATHOLIC) for holiday in calendar.perhaps_between(first, last)]
    if calendar.subdivision is None:
        states = [local.place for local in _local(hop, calendar) if local.place.is_a("dbo:AdministrativeRegion")]
        taken = {holiday.date for holiday in own}
        for holiday, keepers in kept_locally(hop, calendar, first, last).items():
            others = [state for state in states if state not in keepers]
            if states and holiday.date not in taken and _people(others) <= (1 - WIDELY_KEPT_SHARE) * _people(states):
                kept.append(Observance(holiday, f"except in {_some_of(others)}" if others else ""))
    return sorted(kept, key=lambda observance: observance.holiday.date)


def kept_locally(hop: Hop, calendar: Calendar, first: date, last: date) -> dict[Holiday, list[Thing]]:
    """The holidays of all the states, counties and towns of a calendar's country, each with those that keep it."""
    keepers: dict[Holiday, list[Thing]] = {}
    for local in _local(hop, calendar):
        for holiday in (*(local.between(first, last) or ()), *local.perhaps_between(first, last)):
            keepers.setdefault(holiday, []).append(local.place)
    return keepers


def kept_in_parts(hop: Hop, calendar: Calendar, day: date) -> str:
    """What only some parts of a country keep on a day, as "Epiphany in Bavaria and Saxony-Anhalt"."""
    keepers = kept_locally(hop, calendar, day, day) if calendar.subdivision is None else {}
    return listed(f"{holiday.name} in {_some_of(places)}" for holiday, places in keepers.items())


def days_of(event: Thing, kept: Sequence[Observance]) -> list[Observance]:
    key = name_key(event.name or "")
    return [observance for observance in kept if name_key(observance.holiday.name) == key]


def days_elsewhere(hop: Hop, event: Thing, calendar: Calendar, first: date) -> list[Observance]:
    """The coming days of a holiday that a place does not keep, in the parts of its country that do."""
    keepers = kept_locally(hop, calendar, first, a_wait_after(first))
    kept = [Observance(day, f"in {_some_of(places)}") for day, places in keepers.items() if not day.is_day_off]
    return sorted(days_of(event, kept), key=lambda observance: observance.holiday.date)


def next_feast(hop: Hop, festival: Thing, months: Collection[int]) -> tuple[Calendar, Holiday] | None:
    """The next holiday for a festival: in the asker's country if many keep it, or else in the largest that does."""
    aliases = hop.knowledge.store.select(f"SELECT ?name {{ <{festival.iri}> skos:altLabel ?name }}")
    names = {key for name in (festival.name or "", *(row["name"] for row in aliases)) for key in _feast_keys(name)}
    own = hop.setting.around.country if hop.setting.position and len(festival.countries) > 1 else None
    keepers = sorted(hop.things(festival.countries), key=lambda country: -(country.population or 0))
    today = hop.setting.moment.date()
    for calendar in filter(
        None, (calendar_of(hop.knowledge, country, []) for country in filter(None, (own, *keepers)))
    ):
        days = calendar.between(today, a_wait_after(today)) or []
        if days and len(keepers) == 1:  # Canada's Thanksgiving is kept by its provinces
            days = [holiday for holiday, _ in observances(hop, calendar, today, a_wait_after(today))]
        for holiday in map(_as_easter, days):
            # Egypt's Spring Festival is not China's.
            is_same = calendar.country in keepers or not months or holiday.date.month in months
            if is_same and not holiday.is_day_off and holiday.date >= today and names & _feast_keys(holiday.name):
                return calendar, holiday
    return None


def _as_easter(holiday: Holiday) -> Holiday:
    """Many countries do not list a Sunday, but only the days around it."""
    days = {"Good Friday": 2, "Easter Monday": -1}.get(holiday.name)
    return Holiday(holiday.date + timedelta(days), "Easter") if days else holiday


def _feast_keys(name: str) -> set[str]:
    """ "Diwali (Deepavali)" is both, and "Easter Sunday" is Easter."""
    return {re.sub(r" (?:day|sunday|festival)$", "", key) for key in map(name_key, re.split("[()]", name)) if key}


def holiday_things(hop: Hop, calendar: Calendar, names: Iterable[str]) -> tuple[Thing, ...]:
    """The entities of some holidays. One that is proclaimed for a single year may have none in the graph."""
    keys, country = {name_key(name): name for name in names}, calendar.country.iri
    held = {
        match.key: match.thing
        for match in hop.knowledge.gazetteer.named(keys)
        if match.thing.is_a("dbo:Holiday") and country in match.thing.countries
    }
    prefix, classes = f"{HOLIDAY}{calendar.country_code}:", frozenset({expand("dbo:Holiday")})
    return tuple(
        held.get(key) or Thing(prefix + key.replace(" ", "-"), name, classes=classes, countries=(country,))
        for key, name in keys.items()
    )


def a_wait_after(day: date) -> date:
    """The last day on which a holiday's next date is looked for."""
    return day + min(LONGEST_WAIT, date.max - day)


def date_row(event: Thing, day: date) -> Row:
    return Row(event.iri, expand("dbo:date"), day.isoformat(), LIBRARY)


def state_dates(hop: Hop, rows: Iterable[Row]) -> None:
    _state(hop, [(row.subject, "dbo:date", f'"{row.object}"^^xsd:date') for row in rows])


def unknown_year(calendar: Calendar, year: int) -> DeadEndError:
    return DeadEndError("not_covered", f"I do not know the public holidays of {called(calendar.place)} in {year}")


def _state(hop: Hop, facts: Iterable[tuple[str, str, str]]) -> None:
    """Make what the library has worked out the step's evidence."""
    rows = " ".join(f"(<{subject}> {predicate} {value} <{LIBRARY}>)" for subject, predicate, value in facts)
    hop.fetch(queries.select(f"VALUES (?subject ?predicate ?object ?source) {{ {rows} }}"))


def _local(hop: Hop, calendar: Calendar) -> list[Calendar]:
    calendars: list[Calendar] = hop.knowledge.recall(calendars_in, calendar.country)
    return calendars


def _people(states: Sequence[Thing]) -> float:
    """States whose people are not known count alike."""
    return sum(state.population or 1 for state in states)


def _some_of(places: Sequence[Thing]) -> str:
    if len(places) <= MAX_PLACES_NAMED:
        return names_of(places)
    return listed([*map(called, places[: MAX_PLACES_NAMED - 1]), f"{len(places) - MAX_PLACES_NAMED + 1} other regions"])
