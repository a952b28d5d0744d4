"""From a position to the entities that it lies in."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import TOWN_CLASSES, Gazetteer, Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.spatial import Nearby, SpatialIndex
from geosdk.results import Place

COUNTRY_CLASSES = ("dbo:Country", "dbo:Territory")
REGION_CLASSES = (
    *COUNTRY_CLASSES, "dbo:AdministrativeRegion", "dbo:Desert", "dbo:Island", "dbo:Lake", "dbo:MountainRange",
    "dbo:ProtectedArea", "dbo:River", "dbo:Sea", "gs:NaturalRegion",
)  # fmt: skip
# Territorial waters. They also absorb the error of a coastline drawn at 1:10 million.
OFFSHORE_KM = 22.0
# Nearer to land than this, a point outside the coastline is as likely to be on a quay as at sea.
SHORE_KM = 3.0
# With no boundary to go by, a town is taken as a disc at this density, within these limits.
PEOPLE_PER_KM2 = 2000
TOWN_RADIUS_KM = (2.5, 30.0)
# A town across a state line must be this much more plausible, as state lines are only roughly drawn.
OTHER_STATE_PENALTY = 2.0
# A small town reaches this far. In the outskirts of a city's disc it reaches half as far, and further in not at all.
SMALL_TOWN_KM = 1.5
OUTSKIRTS_SHARE = 0.65
LANDMARK_KM = 0.25
# Half a wide street, and the error of a phone's fix between buildings.
STREET_KM = 0.05
# An outline from OpenStreetMap, which is right to a few metres.
SURVEYED = "gs:SurveyedArea"


@dataclass(frozen=True)
class Surroundings:
    country: Thing | None = None
    state: Thing | None = None
    city: Thing | None = None
    landmark: Thing | None = None
    sea: Thing | None = None
    street: Thing | None = None


def surroundings(knowledge: KnowledgeBase, position: Position) -> Surroundings:
    """Country, state and municipality by polygon; the rest by distance, within that country."""
    found: Surroundings = knowledge.recall(_surroundings, position)
    return found


def _surroundings(knowledge: KnowledgeBase, position: Position) -> Surroundings:
    spatial = knowledge.spatial
    surveyed = [near.thing for near in spatial.within(position, 0, SURVEYED)]
    road = spatial.nearest(position, "gs:Street", limit_km=STREET_KM)
    street = road.thing if road else None
    land = _holder(spatial, position, surveyed, COUNTRY_CLASSES)
    is_outside = land is not None and land.distance_km > SHORE_KM
    if is_outside and not spatial.nearest(position, "dbo:Sea", limit_km=OFFSHORE_KM):
        land = None  # not offshore, but on land that belongs to no country
    sea = _sea(spatial, position, land)
    municipality = next((area for area in surveyed if area.is_a("gs:Municipality")), None)
    city = municipality and town_of(knowledge.gazetteer, spatial, municipality)
    if land is None:
        return Surroundings(city=city, sea=sea, street=street)
    country = land.thing

    def is_domestic(thing: Thing) -> bool:
        return country.iri in thing.countries

    region = _holder(spatial, position, surveyed, ["dbo:AdministrativeRegion"], is_domestic)
    state = region.thing if region else None
    sight = spatial.nearest(
        position, "gs:Landmark", limit_km=LANDMARK_KM, accept=lambda thing: is_domestic(thing) and is_sight(thing)
    )
    city = city or _town(knowledge, position, country, state)
    return Surroundings(country, state, city, sight.thing if sight else None, sea, street)


def town_of(gazetteer: Gazetteer, spatial: SpatialIndex, municipality: Thing) -> Thing:
    """The town that a municipality is named after, which has the clock and the climate; else itself."""
    namesake = municipality.position and spatial.nearest(
        municipality.position,
        *TOWN_CLASSES,
        limit_km=TOWN_RADIUS_KM[1],
        accept=lambda town: gazetteer.share_a_name(town, municipality),
    )
    return namesake.thing if namesake else municipality


def place_of(knowledge: KnowledgeBase, around: Surroundings) -> Place:
    names = {level: thing.name for level, thing in vars(around).items() if thing}
    code = knowledge.country_codes.get(around.country.iri) if around.country else None
    return Place(**names, country_code=code)


def town_radius_km(town: Thing) -> float:
    least, most = TOWN_RADIUS_KM
    return min(max(math.sqrt((town.population or 0) / PEOPLE_PER_KM2 / math.pi), least), most)


def is_sight(thing: Thing) -> bool:
    """A famous town, island or desert is a landmark too, but not one that a person stands at."""
    return not thing.is_a("dbo:City") and not (thing.has_shape and thing.is_a(*REGION_CLASSES))


def _holder(
    spatial: SpatialIndex,
    position: Position,
    surveyed: Sequence[Thing],
    classes: Sequence[str],
    accept: Callable[[Thing], bool] = lambda thing: True,
) -> Nearby | None:
    """A surveyed outline overrules a rough one, both on what it holds and on what it does not."""
    if inside := next((area for area in surveyed if area.is_a(*classes) and accept(area)), None):
        return Nearby(inside, 0, position, position)
    near = spatial.nearest(position, *classes, limit_km=OFFSHORE_KM, accept=accept)
    if near is None or not near.thing.is_a(SURVEYED):
        return near
    rough = spatial.nearest(
        position,
        *classes,
        limit_km=near.distance_km + SHORE_KM,
        accept=lambda thing: accept(thing) and not thing.is_a(SURVEYED),
    )
    return rough or near


def _sea(spatial: SpatialIndex, position: Position, land: Nearby | None) -> Thing | None:
    if land is None or land.distance_km > SHORE_KM:
        reach_km = OFFSHORE_KM
    elif land.thing.is_a(SURVEYED) and not spatial.nearest(position, "gs:Street", limit_km=SHORE_KM):
        reach_km = 0  # a surveyed border takes in the territorial waters
    else:
        return None
    water = spatial.nearest(position, "dbo:Sea", limit_km=reach_km, accept=lambda sea: sea.has_shape)
    return water.thing if water else None


def _town(knowledge: KnowledgeBase, position: Position, country: Thing, state: Thing | None) -> Thing | None:
    remoteness = {}
    for near in knowledge.spatial.within(position, TOWN_RADIUS_KM[1], "dbo:City"):
        town = near.thing
        if country.iri in town.countries:
            elsewhere = state is not None and town.state not in (None, state.iri)
            remoteness[town] = near.distance_km / town_radius_km(town) * (OTHER_STATE_PENALTY if elsewhere else 1)
    plausible = [town for town, share in remoteness.items() if share <= 1]
    city = min(plausible, key=remoteness.__getitem__, default=None)
    if city is not None and remoteness[city] < OUTSKIRTS_SHARE:
        return city
    small = knowledge.spatial.within(position, SMALL_TOWN_KM / (2 if city else 1), "gs:SmallTown")
    return next((near.thing for near in small if country.iri in near.thing.countries), city)
