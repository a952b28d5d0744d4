"""When the sun passes a height on a day, over a level horizon."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from astral import Observer, sun

from geosdk.knowledge.geodesy import Position

# The sun's centre when its upper edge appears, with the usual refraction.
HORIZON_DEGREES = -0.833
CIVIL_TWILIGHT_DEGREES = -6.0
DAY = timedelta(days=1)
PRECISION = timedelta(seconds=1)


@dataclass(frozen=True)
class Daylight:
    """The time around one noon that the sun is above a height. An end is ``None`` where it is not passed."""

    start: datetime | None
    end: datetime | None
    length: timedelta


def sun_height(position: Position, moment: datetime) -> float:
    """The degrees of the sun's centre above the horizon, without refraction."""
    return float(sun.elevation(Observer(*position), moment.astimezone(UTC), with_refraction=False))


def daylight(position: Position, day: date, zone: tzinfo, height_degrees: float = HORIZON_DEGREES) -> Daylight:
    """Taken from noon outwards, so a sunset after midnight belongs to the day that it ends.

    astral's own ``sunset`` goes by the calendar day: in Reykjavík in June it gives the evening before's, or raises.
    """
    observer = Observer(position.lat, position.lon)
    midday = datetime.combine(day, time(12), zone)
    noon = min((sun.noon(observer, day + days * DAY) for days in (-1, 0, 1)), key=lambda noon: abs(noon - midday))

    def is_up(moment: datetime) -> bool:
        return sun_height(position, moment) > height_degrees

    def passing(midnight: datetime) -> datetime | None:
        if is_up(midnight):
            return None
        dark, light = midnight, noon
        while abs(dark - light) > PRECISION:
            middle = dark + (light - dark) / 2
            dark, light = (dark, middle) if is_up(middle) else (middle, light)
        return light

    if not is_up(noon):
        return Daylight(None, None, timedelta())
    start, end = passing(noon - DAY / 2), passing(noon + DAY / 2)
    length = (end or noon + DAY / 2) - (start or noon - DAY / 2)
    return Daylight(start and start.astimezone(zone), end and end.astimezone(zone), length)
