"""Whose facts speak for a place: its landmark's, town's, state's or country's. Regional facts come first."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from geosdk.knowledge.gazetteer import TOWN_CLASSES, Thing
from geosdk.knowledge.reverse import Surroundings, surroundings
from geosdk.knowledge.zones import zones_at
from geosdk.reason.operators.elevation import level_with
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop
from geosdk.reason.program.values import HERE
from geosdk.reason.vocabulary import KINDS, Relation

# How far a position can be from each kind of holder, and so how exactly it must be known.
LANDMARK_KM = 1.0
TOWN_KM = 25.0
AIRPORT_KM = 50.0
CLIMATE_KM = 120.0
STATE_KM = 300.0
CLIMATE_CLASSES = ("dbo:City", "gs:Landmark", "gs:ClimateCell")


def holders(hop: Hop, thing: Thing, relation: Relation) -> list[tuple[Thing, float | None]]:
    """The thing, then those that it inherits the relation from, each with its scale in km."""
    found: list[tuple[Thing, float | None]] = [] if thing.iri == HERE else [(thing, None)]
    if thing.iri == HERE or not relation.here_only:
        for level in relation.inherit:
            found += [(holder, _SCALES[level]) for holder in _at_level(hop, thing, level) if holder]
    return found


def is_spot(thing: Thing) -> bool:
    """Whether it is small enough to have one climate and one clock."""
    regions = (
        "dbo:Country",
        "dbo:Territory",
        "dbo:AdministrativeRegion",
        "dbo:County",
        "dbo:Continent",
        "gs:WorldRegion",
        "dbo:River",
        "dbo:Sea",
    )
    return thing.iri == HERE or (thing.position is not None and (thing.is_a("dbo:City") or not thing.is_a(*regions)))


def around(hop: Hop, thing: Thing) -> Surroundings:
    if thing.iri == HERE:
        return hop.setting.around
    return surroundings(hop.knowledge, hop.position(thing, scale_km=None))


def country_of(hop: Hop, thing: Thing) -> Thing | None:
    if thing.iri == HERE:
        return hop.setting.around.country
    if KINDS["country"].holds(thing):
        return thing
    return hop.things(thing.countries)[0] if len(thing.countries) == 1 else None


def zones_of_spot(hop: Hop, spot: Thing) -> list[ZoneInfo]:
    """The zones in use at a spot, by polygon. The step's evidence is that its country has them."""
    position = hop.position(spot, scale_km=STATE_KM)
    country = country_of(hop, spot) or around(hop, spot).country
    zones = zones_at(position, hop.knowledge.country_codes.get(country.iri) if country else None)
    rows = hop.fetch(queries.facts(queries.one_of("subject", [country.iri] if country else []), ["dbo:timeZone"]))
    keys = {zone.key for zone in zones}
    named = {thing.iri for thing in hop.things(row.object for row in rows) if thing.name in keys}
    hop.keep(row for row in rows if row.object in named)
    return zones


_SCALES = {
    "landmark": TOWN_KM,
    "city": TOWN_KM,
    "river": TOWN_KM,
    "airport": TOWN_KM,
    "close_by": TOWN_KM,
    "climate": STATE_KM,
    "state": STATE_KM,
    "country": None,
}


def _at_level(hop: Hop, thing: Thing, level: str) -> Iterator[Thing | None]:
    if level == "country":
        yield country_of(hop, thing)
    elif not is_spot(thing):
        return
    elif level == "state":
        yield hop.things([thing.state])[0] if thing.state else around(hop, thing).state
    elif level == "city":
        yield None if thing.is_a(*TOWN_CLASSES) else around(hop, thing).city
    elif level == "river":
        yield _river_of(hop, around(hop, thing).city if thing.iri == HERE else thing)
    else:
        yield from _near(hop, thing, level)


def _river_of(hop: Hop, town: Thing | None) -> Thing | None:
    """A town has no mouth or source, so its chief river's is meant."""
    if town is None or not town.is_a("dbo:City"):
        return None
    return next(iter(hop.knowledge.members(f"<{town.iri}> dbo:river ?subject")), None)


def _near(hop: Hop, thing: Thing, level: str) -> Iterator[Thing]:
    position, spatial = hop.position(thing, scale_km=None), hop.knowledge.spatial
    if level == "landmark":
        found = spatial.nearest(position, "gs:Landmark", limit_km=LANDMARK_KM, accept=lambda it: not it.has_shape)
        nearby = [found] if thing.iri == HERE else []
    elif level == "airport":
        nearby = [spatial.nearest(position, KINDS["major_airport"].iri, limit_km=AIRPORT_KM)]
    elif level == "close_by":
        nearby = [*level_with(hop, position)]
    else:
        nearby = [spatial.nearest(position, name, limit_km=CLIMATE_KM) for name in CLIMATE_CLASSES]
    yield from (near.thing for near in sorted(filter(None, nearby), key=lambda near: near.distance_km))
