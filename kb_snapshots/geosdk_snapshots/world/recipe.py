"""The steps that make the world, in order."""

from .abbreviations import add_abbreviations
from .airports import add_airports
from .calendars import add_holidays, add_local_calendars
from .climate import Grids, add_climate
from .containment import add_containment, add_measured_areas, add_waterfronts
from .continents import add_continents
from .counties import add_counties
from .countries import add_countries
from .culture import add_dishes, add_festivals, add_landmarks, add_sight_details
from .derived import add_derived
from .details import add_details, add_national_parks
from .entities import World
from .features import Features
from .gazetteer import read_gazetteer
from .languages import add_currencies, add_languages
from .nature import add_nature
from .neighbours import add_neighbours
from .packages import Packages
from .regions import add_foreign_borders, add_regions
from .relief import add_relief
from .states import add_states
from .towns import add_small_towns, add_towns, name_towns


def build_world(packages: Packages) -> World:
    """Build the world. Where two steps offer the same property of an entity, the earlier one wins."""
    world = World()
    gazetteer = read_gazetteer(packages)
    add_countries(world, packages)
    add_states(world, packages, gazetteer)
    add_neighbours(world, gazetteer)
    add_languages(world, packages)
    add_currencies(world, packages)
    add_holidays(world)
    add_towns(world, packages, gazetteer)
    add_nature(world, packages)
    features = Features(world, gazetteer)
    features.add_all()
    add_landmarks(world, gazetteer, features)
    add_national_parks(world)
    add_festivals(world, gazetteer, features)
    add_dishes(world, features)
    add_airports(world, packages)
    name_towns(world, packages)
    add_containment(world)
    add_waterfronts(world)
    add_measured_areas(world)
    add_continents(world, packages)
    add_sight_details(world)
    add_details(world)
    add_derived(world)
    add_foreign_borders(world)
    add_regions(world)
    grids = Grids(packages)
    add_climate(world, grids)
    add_relief(world, grids, gazetteer)
    add_small_towns(world, gazetteer)
    add_counties(world, packages, gazetteer)
    add_local_calendars(world)
    add_abbreviations(world, packages)
    return world
