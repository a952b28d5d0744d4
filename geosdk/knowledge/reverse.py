"""From a position to the entities that it lies in."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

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
# How far from an outline drawn at 1:10 million its territorial waters reach.
OFFSHORE_KM = 22.0
# How far such an outline may be from a border.
OUTLINE_ERROR_KM = 10.0
# Beyond this, its usual error of a kilometre or two is too small a share to matter.
ROUGH_ENOUGH_KM = 100.0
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
    """``across`` is the other country, where the position is within the error of a border."""

    country: Thing | None = None
    state: Thing | None = None
    city: Thing | None = None
    landmark: Thing | None = None
    sea: Thing | None = None
    street: Thing | None = None
    across: Thing | None = None


def surroundings(knowledge: KnowledgeBase, position: Position) -> Surroundings:
    """Country, state and municipality by polygon; the rest by distance, within that country."""
    found: Surroundings = knowledge.recall(_surroundings, position)
    return found


def surroundings_across(knowledge: KnowledgeBase, position: Position) -> Surroundings:
    """As they are if a position on a border is really on its other side."""
    return _surroundings(knowledge, position, is_across=True)


def _surroundings(knowledge: KnowledgeBase, position: Position, *, is_across: bool = False) -> Surroundings:
    spatial = knowledge.spatial
    surveyed = [near.thing for near in spatial.within(position, 0, SURVEYED)]
    road = spatial.nearest(position, "gs:Street", limit_km=STREET_KM)
    street = road.thing if road else None
    country, across = _by_borders(knowledge, position)
    drawn_in, region, sea = country, _state(spatial, position, surveyed, country), None
    # Within a state's outline a position is on land, which spares the look-ups of the coast.
    if surveyed or is_across or region is None or region.distance_km > 0:
        land = _land(spatial, position, surveyed)
        country, across = _with_outline(knowledge, country, across, land)
        if is_across:
            country, across = across, country
        if country != drawn_in:
            region = _state(spatial, position, surveyed, country)
        sea = _sea(spatial, position, land if country else None)
        if sea and knowledge.borders and knowledge.borders.is_on_islet(position):
            sea = None
    municipality = next((area for area in surveyed if area.is_a("gs:Municipality")), None)
    city = municipality and town_of(knowledge.gazetteer, spatial, municipality)
    if country is None:
        return Surroundings(city=city, sea=sea, street=street)

    def is_domestic_sight(thing: Thing) -> bool:
        return country.iri in thing.countries and is_sight(thing)

    state = region.thing if region else None
    sight = spatial.nearest(position, "gs:Landmark", limit_km=LANDMARK_KM, accept=is_domestic_sight)
    city = city or _town(knowledge, position, country, state)
    return Surroundings(country, state, city, sight.thing if sight else None, sea, street, across)


def _by_borders(knowledge: KnowledgeBase, position: Position) -> tuple[Thing | None, Thing | None]:
    """The country of a position, and the one across a border that is too near to tell."""
    if knowledge.borders is None:
        return None, None
    side, countries = knowledge.borders.side_of(position), knowledge.countries_by_code
    return countries.get(side.code or ""), countries.get(side.across or "")


def _land(spatial: SpatialIndex, position: Position, surveyed: Sequence[Thing]) -> Nearby | None:
    """The nearest outline of a country in the snapshots."""
    land = _holder(spatial, position, surveyed, COUNTRY_CLASSES)
    if land and land.distance_km > SHORE_KM and not spatial.nearest(position, "dbo:Sea", limit_km=OFFSHORE_KM):
        return None  # not offshore, but on land that belongs to no country
    return land


def _state(
    spatial: SpatialIndex, position: Position, surveyed: Sequence[Thing], country: Thing | None
) -> Nearby | None:
    if country is None:
        return None
    return _holder(
        spatial, position, surveyed, ["dbo:AdministrativeRegion"], lambda state: country.iri in state.countries
    )


def _with_outline(
    knowledge: KnowledgeBase, country: Thing | None, across: Thing | None, land: Nearby | None
) -> tuple[Thing | None, Thing | None]:
    """An outline overrules the borders if it is surveyed, and stands in for them for a country with no ISO code."""
    if knowledge.borders is None:
        return land.thing if land else None, None
    if land is None or land.thing == country:
        return country, across
    if land.distance_km == 0 and land.thing.is_a(SURVEYED):
        return land.thing, across and country
    return country or (None if land.thing.iri in knowledge.country_codes else land.thing), across


def country_code_at(knowledge: KnowledgeBase, position: Position) -> str | None:
    """Territorial waters count. It is quicker than ``surroundings``."""
    if knowledge.borders:
        return knowledge.borders.side_of(position).code
    land = knowledge.spatial.nearest(position, *COUNTRY_CLASSES, limit_km=OFFSHORE_KM)
    return knowledge.country_codes.get(land.thing.iri) if land else None


def by_border(knowledge: KnowledgeBase, near: Nearby) -> Nearby:
    """The way to a country's outline, corrected by the borders. Where they add nothing, it is ``near`` itself."""
    if not (knowledge.borders and near.distance_km < ROUGH_ENOUGH_KM and near.thing.is_a(*COUNTRY_CLASSES)):
        return near
    if (code := knowledge.country_codes.get(near.thing.iri)) is None or near.thing.is_a(SURVEYED):
        return near
    around = surroundings(knowledge, near.origin)
    if around.country == near.thing:
        return near if around.sea else replace(near, distance_km=0.0, point=near.origin)
    # From the sea or an island, a coast may be nearer than the end of a land border.
    own = knowledge.country_codes.get(around.country.iri) if around.country and not around.sea else None
    slack_km = OUTLINE_ERROR_KM if own in knowledge.borders.neighbours(code) else 0.0
    crossing = knowledge.borders.nearest_crossing(near.origin, code, near.distance_km + slack_km)
    return replace(near, distance_km=crossing.distance_km, point=crossing.point) if crossing else near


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
    names["across_border"] = names.pop("across", None)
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
