"""Steps about the usual weather and the seasons. These are long-term means, never a forecast."""

from dataclasses import dataclass
from statistics import fmean

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.terms import expand
from geosdk.reason.answer.wording import amount, called
from geosdk.reason.operators.holders import is_spot
from geosdk.reason.operators.relations import look_up
from geosdk.reason.program.step import Hop, one
from geosdk.reason.program.values import MONTHS, SEASONS, DeadEndError, Numbers, Period, Things, Truth, Words
from geosdk.reason.vocabulary import RELATIONS, Relation

# The mean of day and night. A mean of 23 °C is an afternoon of about 28 °C.
WARMER_THAN = {"hot": 23.0, "warm": 16.0}
COLDER_THAN = {"cold": 9.0, "freezing": 0.0}
RAINY_MM = 90.0
DRY_MM = 50.0
# Nearer than this to a threshold, the grid's error and people's sense of the word both decide it.
DOUBT_DEGREES = 1.0
DOUBT_MM = 10.0
BORDERLINE_TRUST = 0.4
# Closer to the equator than this, people speak of wet and dry seasons rather than of summer and winter.
SEASONLESS_DEGREES = 10.0
_TEMPERATURE, _RAIN = "gs:monthlyTemperature", "gs:monthlyRain"
_NORMALS = Relation("normals", ["climate"], [_TEMPERATURE, _RAIN], "text", merge=True, inherit=["climate"])


@dataclass(frozen=True)
class Normals:
    subject: Thing
    where: str
    lat: float
    temperature: list[float]
    rain: list[float]

    def mean(self, measure: str, period: Period) -> float:
        return fmean(getattr(self, measure)[month - 1] for month in period.months_at(self.lat))

    def described(self, period: Period) -> str:
        rain = amount(round(self.mean("rain", period)), "mm")
        degrees = amount(round(self.mean("temperature", period)), "°C")
        return f"{self.where}, {period.name} averages {degrees} over day and night, with {rain} of rain a month"


def temperature(hop: Hop, place: Things, period: Period) -> Numbers:
    normals = _normals(hop, place)
    says = f"{normals.where}, {period.name} averages {{0}} over day and night"
    mean = round(normals.mean("temperature", period), 1)
    return Numbers((mean,), "°C", (normals.subject,), name=period.name, says=says)


def rain(hop: Hop, place: Things, period: Period) -> Numbers:
    normals = _normals(hop, place)
    total = round(normals.mean("rain", period) * len(period.months))
    says = f"{normals.where}, {period.name} usually brings {{0}} of rain"
    return Numbers((total,), "mm", (normals.subject,), name=period.name, says=says)


def weather(hop: Hop, place: Things, period: Period) -> Words:
    normals = _normals(hop, place)
    degrees, rain_mm = normals.mean("temperature", period), normals.mean("rain", period)
    warmth = [word for word, least in WARMER_THAN.items() if degrees >= least]
    warmth += [word for word, most in reversed(COLDER_THAN.items()) if degrees <= most]
    words = (*(warmth[:1] or ["mild"]), *(["rainy"] if rain_mm >= RAINY_MM else ["dry"] if rain_mm <= DRY_MM else []))
    name = " and ".join(words)
    return Words(words, name=name, says=f"it is usually {name}: {normals.described(period)}")


def feels(hop: Hop, place: Things, period: Period, feeling: str) -> Truth:
    normals = _normals(hop, place)
    degrees, rain_mm = normals.mean("temperature", period), normals.mean("rain", period)
    if feeling in WARMER_THAN:
        margin = (degrees - WARMER_THAN[feeling]) / DOUBT_DEGREES
    elif feeling in COLDER_THAN:
        if len(period.months) == len(MONTHS):  # "Does it freeze here?" asks about the coldest month
            degrees = min(normals.temperature) if feeling == "freezing" else degrees
        margin = (COLDER_THAN[feeling] - degrees) / DOUBT_DEGREES
    else:
        margin = (rain_mm - RAINY_MM if feeling == "rainy" else DRY_MM - rain_mm) / DOUBT_MM
    return Truth(margin >= 0, says=normals.described(period), trust=1.0 if abs(margin) >= 1 else BORDERLINE_TRUST)


def peak_month(hop: Hop, place: Things, measure: str, order: str) -> Words:
    normals = _normals(hop, place)
    figures: list[float] = getattr(normals, measure)
    figure = (max if order == "most" else min)(figures)
    month = MONTHS[figures.index(figure)]
    word = {"temperature": ("coldest", "warmest"), "rain": ("driest", "wettest")}[measure][order == "most"]
    shown = amount(figure, "°C" if measure == "temperature" else "mm")
    in_season = tuple(name for name, months in SEASONS.items() if month in _names(Period(months, True), normals.lat))
    says = f"{normals.where}, the {word} month is usually {month} ({shown})"
    return Words((month,), synonyms=in_season, name=month, says=says)


def season(hop: Hop, place: Things, period: Period) -> Words:
    normals = _normals(hop, place)
    months = set(period.months_at(normals.lat))
    names = [name for name, span in SEASONS.items() if months <= set(Period(span, True).months_at(normals.lat))]
    if not names:
        raise DeadEndError("not_understood", f"{period.name} is not one season")
    if abs(normals.lat) < SEASONLESS_DEGREES:
        names = ["wet season" if normals.mean("rain", period) >= fmean(normals.rain) else "dry season"]
        says = f"{normals.where}, near the equator, {period.name} is in the {names[0]}"
    else:
        side = "south" if normals.lat < 0 else "north"
        says = f"{normals.where}, {side} of the equator, {period.name} is in {names[0]}"
    return Words(tuple(names), name=names[0], says=says)


def seat_of(hop: Hop, region: Thing) -> Thing:
    """The capital, which stands in for a country or state that has no one climate or clock."""
    for _, _, rows in look_up(hop, [region], RELATIONS["capital"]):
        return max(hop.things(row.object for row in rows), key=lambda town: town.prominence)
    raise DeadEndError("unsure", f"that varies across {called(region)}; name a town")


def _normals(hop: Hop, place: Things) -> Normals:
    thing = one(place)
    spot = thing if is_spot(thing) else seat_of(hop, thing)
    for holder, _, rows in look_up(hop, [spot], _NORMALS):
        figures = {row.predicate: [float(number) for number in row.object.split()] for row in rows}
        if len(figures) == len(_NORMALS.predicates) and holder.position:
            where = f"{'in' if holder == spot else 'around'} {called(holder)}" if holder.name else "in this area"
            where += "" if spot == thing else f", the capital of {called(thing)}"
            return Normals(thing, where, holder.position.lat, figures[expand(_TEMPERATURE)], figures[expand(_RAIN)])
    raise DeadEndError("not_covered", f"I hold no climate figures for {place.name}")


def _names(period: Period, lat: float) -> list[str]:
    return [MONTHS[month - 1] for month in period.months_at(lat)]
