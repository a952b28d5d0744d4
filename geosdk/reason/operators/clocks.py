"""Steps about time zones."""

from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from geosdk.knowledge.gazetteer import Thing
from geosdk.reason.answer.wording import called, day_and_month, listed
from geosdk.reason.operators.climate import seat_of
from geosdk.reason.operators.relations import look_up
from geosdk.reason.program.step import Hop, one
from geosdk.reason.program.values import HERE, MONTHS, DeadEndError, Numbers, Things, Truth, Words
from geosdk.reason.vocabulary import RELATIONS

HALF_YEAR = timedelta(days=182)


class Clock(NamedTuple):
    place: Thing
    name: str
    zone: ZoneInfo

    def offset_hours(self, moment: datetime) -> float:
        return (moment.astimezone(self.zone).utcoffset() or timedelta()) / timedelta(hours=1)

    def described(self, moment: datetime) -> str:
        minutes = round(self.offset_hours(moment) * 60)
        hours, rest = divmod(abs(minutes), 60)
        return f"UTC{'-' if minutes < 0 else '+'}{hours}{f':{rest:02}' if rest else ''}"


def utc_offset(hop: Hop, place: Things) -> Numbers:
    (clock,), moment = _clocks(hop, place), hop.setting.clock
    says = f"{clock.name} is on {clock.described(moment)} ({clock.zone.key}) in {MONTHS[moment.month - 1]}"
    return Numbers((clock.offset_hours(moment),), "hours", (clock.place,), name=f"the time in {clock.name}", says=says)


def local_time(hop: Hop, place: Things) -> Words:
    (clock,), moment = _clocks(hop, place), hop.setting.clock
    local = moment.astimezone(clock.zone)
    says = f"it is {local:%H:%M} on {day_and_month(local.date())} in {clock.name} ({clock.described(moment)})"
    return Words((f"{local:%H:%M}",), name=f"{local:%H:%M}", says=says)


def daylight_saving(hop: Hop, place: Things) -> Truth:
    (clock,), moment = _clocks(hop, place), hop.setting.clock
    changes = len({clock.offset_hours(moment + timedelta(weeks=week)) for week in range(0, 52, 2)}) > 1
    return Truth(changes, says=f"the clocks {'change' if changes else 'do not change'} in {clock.name} during the year")


def time_difference(hop: Hop, place: Things, other: Things) -> Numbers:
    """The size of the difference; the sentence says which is ahead."""
    (first, second), moment = _clocks(hop, place, other), hop.setting.clock
    hours = first.offset_hours(moment) - second.offset_hours(moment)
    relation = "{0} ahead of" if hours > 0 else "{0} behind" if hours < 0 else "on the same time as"
    offsets = f"{first.described(moment)} against {second.described(moment)}"
    says = f"in {MONTHS[moment.month - 1]}, {first.name} is {relation} {second.name} ({offsets})"
    return Numbers((abs(hours),), "hours", is_difference=True, name="the time difference", says=says)


def clock_of(hop: Hop, place: Things) -> Clock:
    return _clocks(hop, place)[0]


def _clocks(hop: Hop, *places: Things) -> list[Clock]:
    """The clock of each place. Where a country has several, its capital's stands in, and is named."""
    things, moment = [one(place) for place in places], hop.setting.moment
    names = [called(thing) for thing in things]
    for index, thing in enumerate(things):
        # A guessed position need only be in the right country, if that has one clock.
        country = hop.setting.around.country if thing.iri == HERE and not hop.setting.exact else None
        if country and _agree(_zones(hop, [country])[0], moment):
            things[index] = country
        elif not _agree(_zones(hop, [thing])[0], moment):
            things[index] = seat_of(hop, thing)
            names[index] = f"{called(things[index])}, the capital of {called(thing)},"
    return [Clock(*clock) for clock in zip(things, names, (zones[0] for zones in _zones(hop, things)), strict=True)]


def _agree(zones: list[ZoneInfo], moment: datetime) -> bool:
    days = (moment, moment + HALF_YEAR)
    return len({tuple(day.astimezone(zone).utcoffset() for day in days) for zone in zones}) == 1


def _zones(hop: Hop, things: list[Thing]) -> list[list[ZoneInfo]]:
    found = look_up(hop, things, RELATIONS["time_zone"])
    try:
        zones = [[ZoneInfo(zone.name or "") for zone in hop.things(row.object for row in rows)] for _, _, rows in found]
    except (KeyError, ValueError, OSError):
        zones = []
    if len(zones) < len(things):
        raise DeadEndError("not_covered", f"I do not know the time zone of {listed(map(called, things), 'or')}")
    return zones
