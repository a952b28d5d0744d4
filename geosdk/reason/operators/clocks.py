"""Steps about time zones."""

from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.zones import zone_named, zones_over
from geosdk.reason.answer.wording import called, day_and_month
from geosdk.reason.operators.climate import seat_of
from geosdk.reason.operators.holders import is_spot, zones_of_spot
from geosdk.reason.operators.relations import look_up
from geosdk.reason.program.step import Hop, one
from geosdk.reason.program.values import HERE, MONTHS, WEEKDAYS, DeadEndError, Numbers, Period, Things, Truth, Words
from geosdk.reason.vocabulary import RELATIONS

HALF_YEAR = timedelta(days=182)


class Clock(NamedTuple):
    """``rival`` is a second zone in use at the place, as Beijing's is in Xinjiang."""

    place: Thing
    name: str
    zone: ZoneInfo
    rival: ZoneInfo | None = None

    def offset_hours(self, moment: datetime) -> float:
        return (moment.astimezone(self.zone).utcoffset() or timedelta()) / timedelta(hours=1)

    def described(self, moment: datetime) -> str:
        minutes = round(self.offset_hours(moment) * 60)
        hours, rest = divmod(abs(minutes), 60)
        return f"UTC{'-' if minutes < 0 else '+'}{hours}{f':{rest:02}' if rest else ''}"

    def caveat(self, moment: datetime) -> str:
        """The end of a sentence, where two clocks are kept."""
        other = self.rival and self._replace(zone=self.rival)
        if not other or other.offset_hours(moment) == self.offset_hours(moment):
            return ""
        return f"; {other.described(moment)} ({other.zone.key}) is also in use in {self.name.removesuffix(',')}"


def utc_offset(hop: Hop, place: Things) -> Numbers:
    clock, moment = clock_of(hop, place), hop.setting.clock
    says = f"{clock.name} is on {clock.described(moment)} ({clock.zone.key}) in {MONTHS[moment.month - 1]}"
    name = f"the time in {clock.name}"
    return Numbers((clock.offset_hours(moment),), "hours", (clock.place,), name=name, says=says + clock.caveat(moment))


def local_time(hop: Hop, place: Things) -> Words:
    clock, moment = clock_of(hop, place), hop.setting.clock
    local = moment.astimezone(clock.zone)
    says = f"it is {local:%H:%M} on {day_and_month(local.date())} in {clock.name.removesuffix(',')}"
    says += f" ({clock.described(moment)})"
    return Words((f"{local:%H:%M}",), name=f"{local:%H:%M}", says=says + clock.caveat(moment))


def local_date(hop: Hop, place: Things) -> Words:
    clock = clock_of(hop, place)
    today = hop.setting.moment.astimezone(clock.zone).date()
    weekday, day = WEEKDAYS[today.weekday()], day_and_month(today)
    dated = f"{weekday} {day} {today.year}"
    synonyms, says = (weekday, day, today.isoformat()), f"it is {dated} in {clock.name.removesuffix(',')}"
    return Words((dated,), (MONTHS[today.month - 1],), synonyms, name=dated, says=says)


def time_in(hop: Hop, place: Things, period: Period, other: Things) -> Words:
    """What the clocks of ``other`` show when those of ``place`` show the period's time."""
    first, second = clock_of(hop, place), clock_of(hop, other)
    start = period.moment(hop.setting.moment.astimezone(first.zone))
    if start is None or not period.has_clock:
        raise DeadEndError("not_understood", f"{period.name} is no time of day")
    end = start.astimezone(second.zone)
    day = "" if end.date() == start.date() else f" on {day_and_month(end.date())}"
    says = (
        f"it is {end:%H:%M}{day} in {second.name} when it is {start:%H:%M} on {day_and_month(start.date())} "
        f"in {first.name.removesuffix(',')}{first.caveat(start)}{second.caveat(start)}"
    )
    return Words((f"{end:%H:%M}",), name=f"{end:%H:%M}", says=says)


def daylight_saving(hop: Hop, place: Things) -> Truth:
    clock, moment = clock_of(hop, place), hop.setting.clock
    changes = len({clock.offset_hours(moment + timedelta(weeks=week)) for week in range(0, 52, 2)}) > 1
    return Truth(changes, says=f"the clocks {'change' if changes else 'do not change'} in {clock.name} during the year")


def time_difference(hop: Hop, place: Things, other: Things) -> Numbers:
    """The size of the difference; the sentence says which is ahead."""
    first, second, moment = clock_of(hop, place), clock_of(hop, other), hop.setting.clock
    hours = first.offset_hours(moment) - second.offset_hours(moment)
    relation = "{0} ahead of" if hours > 0 else "{0} behind" if hours < 0 else "on the same time as"
    offsets = f"{first.described(moment)} against {second.described(moment)}"
    says = f"in {MONTHS[moment.month - 1]}, {first.name} is {relation} {second.name.removesuffix(',')} ({offsets})"
    says += first.caveat(moment) + second.caveat(moment)
    return Numbers((abs(hours),), "hours", is_difference=True, name="the time difference", says=says)


def clock_of(hop: Hop, place: Things) -> Clock:
    """The clock of a place. Where a country or a state has several, its capital's stands in, and is named."""
    thing = one(place)
    name = called(thing)
    if thing.iri == HERE and not hop.setting.exact:
        # A guessed position need only be in the right country, if that has one clock.
        country = hop.setting.around.country
        if country and (zone := _sole_zone(hop, country)):
            return Clock(country, name, zone)
    elif not is_spot(thing):
        if zone := _sole_zone(hop, thing):
            return Clock(thing, name, zone)
        thing = seat_of(hop, thing)
        name = f"{called(thing)}, the capital of {name},"
    return Clock(thing, name, *zones_of_spot(hop, thing)[:2])


def _sole_zone(hop: Hop, region: Thing) -> ZoneInfo | None:
    """One of a region's zones, if they all keep the same time in summer and in winter."""
    rows = [row for _, _, rows in look_up(hop, [region], RELATIONS["time_zone"]) for row in rows]
    try:
        zones = [zone_named(zone.name or "") for zone in hop.things(row.object for row in rows)]
    except (ValueError, OSError):  # an imported snapshot may name zones in its own way
        zones = []
    if region.has_shape and (region.is_a("dbo:AdministrativeRegion") or (not zones and region.is_a("dbo:Country"))):
        # A state's facts leave out a zone that few of its towns keep, as El Paso's in Texas, and Kosovo's have none.
        zones += zones_over(hop.knowledge.spatial.shape(region))
    if not zones:
        raise DeadEndError("not_covered", f"I do not know the time zone of {called(region)}")
    days = (hop.setting.moment, hop.setting.moment + HALF_YEAR)
    return zones[0] if len({tuple(day.astimezone(zone).utcoffset() for day in days) for zone in zones}) == 1 else None
