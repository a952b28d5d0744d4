"""Steps about sunrise, sunset and twilight."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from geosdk.knowledge.daylight import CIVIL_TWILIGHT_DEGREES, DAY, HORIZON_DEGREES, Daylight, daylight, sun_height
from geosdk.knowledge.geodesy import Position
from geosdk.reason.answer.wording import called, day_and_month
from geosdk.reason.operators.climate import seat_of
from geosdk.reason.operators.clocks import Clock
from geosdk.reason.operators.holders import is_spot, zones_of_spot
from geosdk.reason.program.step import Hop, one
from geosdk.reason.program.values import HERE, DeadEndError, Numbers, Period, Things, Truth, Words

# The sun is about five minutes earlier or later this far off.
SAME_SUN_KM = 100.0
# The longest polar day or night, at a pole.
POLAR_DAYS = 190
# A month or a season stands for the day in its middle.
MID_MONTH = 15
SEASON_MONTHS = 3


class Event(NamedTuple):
    height_degrees: float
    is_morning: bool
    says: str

    def within(self, light: Daylight) -> datetime | None:
        return light.start if self.is_morning else light.end


EVENTS = {
    "sunrise": Event(HORIZON_DEGREES, True, "the sun rises"),
    "sunset": Event(HORIZON_DEGREES, False, "the sun sets"),
    "dawn": Event(CIVIL_TWILIGHT_DEGREES, True, "it gets light"),
    "dusk": Event(CIVIL_TWILIGHT_DEGREES, False, "it gets dark"),
}


class Sky(NamedTuple):
    """The sun as seen from a place, at a moment on its clock."""

    clock: Clock
    position: Position
    moment: datetime

    @property
    def where(self) -> str:
        return "here" if self.clock.place.iri == HERE else f"in {self.clock.name}"

    @property
    def where_and_when(self) -> str:
        return f"{self.where} on {day_and_month(self.moment.date())}"

    def light(self, height_degrees: float = HORIZON_DEGREES, days_later: int = 0) -> Daylight:
        return daylight(self.position, self.moment.date() + days_later * DAY, self.clock.zone, height_degrees)


def sun(hop: Hop, place: Things, event: str, period: Period) -> Words:
    """The local time of a sunrise, sunset, dawn or dusk. For "now", it is today's, and tomorrow's once that is past."""
    sky, wanted = _sky(hop, place, period), EVENTS[event]
    light = sky.light(wanted.height_degrees)
    if (moment := wanted.within(light)) is None:
        return _polar(sky, event, is_up=bool(light.length))
    days = (moment.date() - sky.moment.date()).days
    overnight = {1: ", just after the midnight that ends the day", -1: ", just before the midnight that starts it"}
    says = f"{wanted.says} at {_clock_time(moment)} {sky.where_and_when}{overnight.get(days, '')}"
    if period.is_now and moment < sky.moment and (then := wanted.within(sky.light(wanted.height_degrees, 1))):
        says += f", which has passed; tomorrow {wanted.says} at {_clock_time(then)}"
    return Words((_clock_time(moment),), name=_clock_time(moment), says=says + sky.clock.caveat(moment))


def day_length(hop: Hop, place: Things, period: Period) -> Numbers:
    sky = _sky(hop, place, period)
    light = sky.light()
    if light.start and light.end:
        span = f"from {_clock_time(light.start)} to {_clock_time(light.end)}"
    elif light.length:
        span = "in the time of the midnight sun"
    else:
        span = "in the polar night"
    hours, minutes = divmod(round(light.length / timedelta(minutes=1)), 60)
    says = f"the sun is up for {hours} h {minutes:02} min {sky.where_and_when}, {span}"
    length = light.length / timedelta(hours=1)
    return Numbers((length,), "hours", (sky.clock.place,), name=f"the length of the day {sky.where}", says=says)


def is_dark(hop: Hop, place: Things, period: Period) -> Truth:
    """Dark is from the end of civil twilight to its start. Of a whole day, it asks whether the sun stays down."""
    sky = _sky(hop, place, period)
    if not period.has_clock:
        is_night = not sky.light().length
        says = f"the sun {'does not rise' if is_night else 'is up for part of the day'} {sky.where_and_when}"
        if is_night:
            return Truth(True, says=says + _twilight(sky))
        # "Does it get dark in June?" and "Is it dark in June?" have opposite answers.
        raise DeadEndError("unsure", f"{day_length(hop, place, period).says}; name a time of day")
    height = sun_height(sky.position, sky.moment)
    state = "dark" if height <= CIVIL_TWILIGHT_DEGREES else "twilight" if height <= HORIZON_DEGREES else "daylight"
    light = sky.light()
    says = f"it is {state} at {sky.moment:%H:%M} {sky.where_and_when}"
    if light.start and light.end:
        says += f"; the sun rises at {_clock_time(light.start)} and sets at {_clock_time(light.end)}"
    return Truth(state == "dark", says=says)


def _sky(hop: Hop, place: Things, period: Period) -> Sky:
    spot = one(place)
    name = called(spot)
    if not is_spot(spot):
        spot = seat_of(hop, spot)
        name = f"{called(spot)}, the capital of {name},"
    clock = Clock(spot, name, *zones_of_spot(hop, spot)[:2])
    position, now = hop.position(spot, scale_km=SAME_SUN_KM), hop.setting.moment.astimezone(clock.zone)
    return Sky(clock, position, period.moment(now) or _middle_of(period, now, position))


def _middle_of(period: Period, now: datetime, position: Position) -> datetime:
    months = period.months_at(position.lat)
    if not 0 < len(months) <= SEASON_MONTHS:
        raise DeadEndError("not_understood", "the sun's times change through the year; name a day or a month")
    month = months[len(months) // 2]
    return now.replace(period.year or now.year + (month < now.month), month, MID_MONTH)


def _polar(sky: Sky, event: str, *, is_up: bool) -> Words:
    """A day without the event. The sentence says when the next one is."""
    wanted = EVENTS[event]
    if wanted.height_degrees == HORIZON_DEGREES:
        name = "midnight sun" if is_up else "polar night"
        why = f"it is the time of the {name}{'' if is_up else _twilight(sky)}"
    else:
        name = "light all night" if is_up else "dark all day"
        why = f"it stays {name}"
    says = f"there is no {event} {sky.where_and_when}: {why}"
    if following := _next_day_with(sky, wanted):
        says += f"; the next {event} is on {day_and_month(following)}"
    return Words((f"no {event}",), synonyms=(name,), name=f"no {event}", says=says)


def _next_day_with(sky: Sky, event: Event) -> date | None:
    moments = (event.within(sky.light(event.height_degrees, days)) for days in range(1, POLAR_DAYS))
    return next((moment.date() for moment in moments if moment), None)


def _twilight(sky: Sky) -> str:
    light = sky.light(CIVIL_TWILIGHT_DEGREES)
    if not (light.start and light.end):
        return ""
    return f", with twilight from {_clock_time(light.start)} to {_clock_time(light.end)}"


def _clock_time(moment: datetime) -> str:
    return f"{moment + timedelta(seconds=30):%H:%M}"
