"""Public holidays by country, state and town, worked out for any year by the ``holidays`` library."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position

# Lunar feasts come from tables that end in different years, and the library then drops them in silence.
# A year is taken as unknown if it has less than this share of the feasts of a year that every table holds.
REFERENCE_YEAR = 2026
MIN_SHARE_OF_FEASTS = 0.75
# Outside these years the library warns that it lacks India's feasts.
INDIA_YEARS = range(2001, 2036)
# A day off stands in for a holiday at most this far away, which may be in the next or the last year.
DAY_OFF_REACH = datetime.timedelta(days=7)
# Bavaria keeps the Assumption in its mostly Catholic municipalities: five in six, and all south-east of this point.
BAVARIA = ("DE", "BY")
CATHOLIC_BAVARIA_CORNER = Position(48.9, 11.0)
_DAY_OFF = re.compile(r"day off|substitut|observed|bridge|in lieu|alternative holiday", re.I)
_OBSERVED = re.compile(r"(.+) \(observed(?:, estimated)?\)")
_ESTIMATED = re.compile(r"\s*\(estimated\)")


@dataclass(frozen=True)
class Holiday:
    """One day of a holiday. A day off in lieu of a holiday, or bridging to it, bears that holiday's name."""

    date: datetime.date
    name: str
    is_day_off: bool = False
    is_estimated: bool = False


@dataclass(frozen=True)
class Calendar:
    """The holidays that ``place`` keeps. With no ``subdivision``, those of its whole country.

    ``spot`` is where in the place they are asked for.
    """

    place: Thing
    country: Thing
    country_code: str
    subdivision: str | None = None
    spot: Position | None = None

    def between(self, first: datetime.date, last: datetime.date) -> list[Holiday] | None:
        """The holidays from one day to another, or ``None`` if the first day's year is not known."""
        years = [holidays_in(self.country_code, self.subdivision, year) for year in range(first.year, last.year + 1)]
        if years[0] is None:
            return None
        own = [day for days in years for day in days or () if first <= day.date <= last]
        return sorted(own + self._catholic(first, last), key=lambda day: day.date) if self._is_catholic else own

    def perhaps_between(self, first: datetime.date, last: datetime.date) -> list[Holiday]:
        """The holidays that most of the place's municipalities keep, where it is not known that this one does."""
        return [] if self._is_catholic else self._catholic(first, last)

    def knows(self, year: int) -> bool:
        return holidays_in(self.country_code, self.subdivision, year) is not None

    @property
    def _is_catholic(self) -> bool:
        corner = CATHOLIC_BAVARIA_CORNER
        return self.spot is not None and self.spot.lat < corner.lat and self.spot.lon > corner.lon

    def _catholic(self, first: datetime.date, last: datetime.date) -> list[Holiday]:
        years = range(first.year, last.year + 1) if (self.country_code, self.subdivision) == BAVARIA else ()
        return [day for year in years for day in _listed(*BAVARIA, year, "catholic") if first <= day.date <= last]


def calendar_of(knowledge: KnowledgeBase, country: Thing, places: Iterable[Thing | None]) -> Calendar | None:
    """The calendar of the first of a country's ``places`` that has its own, else the country's, if it has one."""
    code = knowledge.country_codes.get(country.iri, "")
    if (subdivisions := _subdivisions(code)) is None:
        return None
    local = knowledge.recall(_local_calendars)
    own = (Calendar(place, country, code, local[place.iri]) for place in places if place and place.iri in local)
    nationwide = Calendar(country, country, code)
    return next((calendar for calendar in own if calendar.subdivision in subdivisions), nationwide)


def calendars_in(knowledge: KnowledgeBase, country: Thing) -> list[Calendar]:
    """The calendars of a country's states, the most populous first, and then those of its counties and towns."""
    states = (state for state in knowledge.recall(_places_with_calendars) if country.iri in state.countries)
    calendars = (calendar_of(knowledge, country, [state]) for state in states)
    return [calendar for calendar in calendars if calendar and calendar.subdivision]


@lru_cache(1024)
def holidays_in(country_code: str, subdivision: str | None, year: int) -> tuple[Holiday, ...] | None:
    """A year's holidays in order, under their English names, or ``None`` if the library lacks many of them."""
    days = _named(country_code, subdivision, year)
    usual = _feasts(_named(country_code, None, REFERENCE_YEAR))
    return days if days and len(_feasts(days)) >= MIN_SHARE_OF_FEASTS * len(usual) else None


def _named(country_code: str, subdivision: str | None, year: int) -> tuple[Holiday, ...]:
    days = _listed(country_code, subdivision, year)
    at_new_year = any(day.is_day_off and day.date.month in (1, 12) for day in days)
    years = (year - 1, year, year + 1) if at_new_year else (year,)
    around = [day for near in years for day in _listed(country_code, subdivision, near)]
    return tuple(_named_for_its_holiday(day, around) if day.is_day_off else day for day in days)


@lru_cache(1024)
def _listed(country_code: str, subdivision: str | None, year: int, category: str = "public") -> tuple[Holiday, ...]:
    import holidays

    if country_code == "IN" and year not in INDIA_YEARS:
        return ()
    # Without a language the library follows the machine's locale.
    calendar = holidays.country_holidays(
        country_code, subdiv=subdivision, years=year, language="en_US", categories=category
    )
    return tuple(
        Holiday(date, _ESTIMATED.sub("", name), bool(_DAY_OFF.search(name)), "estimated" in name)
        for date in sorted(calendar)
        for name in calendar.get_list(date)
        if name != "Sunday"  # Sweden's law lists every one
    )


def _feasts(days: Iterable[Holiday]) -> set[str]:
    return {day.name for day in days if not day.is_day_off}


def _named_for_its_holiday(day_off: Holiday, days: Iterable[Holiday]) -> Holiday:
    near = [day for day in days if not day.is_day_off and abs(day.date - day_off.date) <= DAY_OFF_REACH]
    moved = _OBSERVED.fullmatch(day_off.name)
    if moved and all(day.name != moved[1] for day in near):
        # Colombia and others move the holiday itself to a Monday.
        return replace(day_off, name=moved[1], is_day_off=False)
    if not near:
        return day_off
    holiday = min(near, key=lambda day: (day.name not in day_off.name, abs(day.date - day_off.date)))
    return replace(day_off, name=holiday.name)


@lru_cache(512)
def _subdivisions(country_code: str) -> tuple[str, ...] | None:
    import holidays

    try:
        return holidays.country_holidays(country_code).subdivisions if country_code else None
    except NotImplementedError:
        return None


def _local_calendars(knowledge: KnowledgeBase) -> dict[str, str]:
    """The library's name for each place's calendar, by IRI: its ISO 3166-2 code, unless it states another."""
    coded = knowledge.store.select("SELECT ?place ?code WHERE { ?place gs:stateCode ?code }")
    stated = knowledge.store.select("SELECT ?place ?name WHERE { ?place gs:holidayCalendar ?name }")
    return {row["place"]: row["code"].partition("-")[2] for row in coded} | {
        row["place"]: row["name"] for row in stated
    }


def _places_with_calendars(knowledge: KnowledgeBase) -> list[Thing]:
    places = knowledge.gazetteer.things(knowledge.recall(_local_calendars))
    return sorted(places, key=lambda place: (not place.is_a("dbo:AdministrativeRegion"), -place.prominence))
