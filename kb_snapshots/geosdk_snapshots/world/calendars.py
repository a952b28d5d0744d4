"""Public holidays: their names, so that a question can mention them, and which calendar each place keeps."""

import holidays

from geosdk.knowledge.holidays import holidays_in

from .entities import MODEL, Entity, World
from .names import fold, slug
from .sources import HOLIDAYS
from .tables import rows

YEARS = range(2025, 2036)

_NATIONAL_DAYS = ("National Day", "Independence Day", "National Independence Day")


def add_holidays(world: World) -> None:
    """Add each country's public holidays under their English names, with the dates of the nationwide ones."""
    supported = holidays.list_supported_countries(include_aliases=False)
    national_days = {row["code"]: row["holiday"] for row in rows("national_days")}
    for code, country in world.countries.items():
        if code in supported:
            days = _nationwide(world, code, country)
            names = [national_days[code]] if code in national_days else _NATIONAL_DAYS
            country.put("gs:nationalDay", next((days[n] for n in names if n in days), None), HOLIDAYS)
            for subdivision in supported[code] if code != "IT" else ():  # Italy's are a hundred saints' names.
                for year in YEARS[:3]:
                    for day in holidays_in(code, subdivision, year) or ():
                        if not day.is_day_off:
                            _holiday(world, code, day.name)


def add_local_calendars(world: World) -> None:
    """Name the library's calendar for each place whose ISO 3166-2 code does not."""
    places: dict[tuple[Entity, str], list[Entity]] = {}
    for place in world.of_class("dbo:AdministrativeRegion", "dbo:County", "dbo:City"):
        for country in place.linked("dbo:country"):
            for name in {fold(name) for name in (place.label, *place.aliases)}:
                places.setdefault((country, name), []).append(place)
    for row in rows("holiday-calendars"):
        bearers = places.get((world.countries[row["country"]], fold(row["place"])), [])
        if found := [place for place in bearers if place.is_a(row["class"])]:
            place = max(found, key=lambda place: place.number("dbo:populationTotal") or 0)
            place.put("gs:holidayCalendar", row["calendar"], MODEL)
        else:
            world.left_out.append(f"holidays of {row['place']}: no such place")
    # A patron saint's day is kept in the capital of the province, and not in its other towns.
    for name, code in holidays.country_holidays("IT").subdivisions_aliases.items():
        for town in places.get((world.countries["IT"], fold(name)), []):
            if town.is_a("dbo:City"):
                town.put("gs:holidayCalendar", code, HOLIDAYS)


def _nationwide(world: World, code: str, country: Entity) -> dict[str, Entity]:
    found: dict[str, Entity] = {}
    for day in (day for year in YEARS for day in holidays_in(code, None, year) or () if not day.is_day_off):
        holiday = found[day.name] = _holiday(world, code, day.name)
        holiday.extend("dbo:date", [day.date], HOLIDAYS)
        holiday.put("gs:estimated", day.is_estimated or None, HOLIDAYS)
        country.extend("gs:holiday", [holiday], HOLIDAYS)
    return found


def _holiday(world: World, code: str, name: str) -> Entity:
    holiday = world.add(f"holiday:{code}:{slug(name)}", name, HOLIDAYS, "dbo:Holiday")
    holiday.put("dbo:country", world.countries[code], HOLIDAYS)
    return holiday
