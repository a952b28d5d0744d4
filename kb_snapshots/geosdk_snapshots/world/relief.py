"""How uneven the ground is around a place, which says how far from it its elevation holds."""

import math

import numpy as np
import shapely

from .climate import Grids
from .entities import World
from .gazetteer import Gazetteer
from .shapes import KM_PER_DEGREE
from .sources import ITU

REACH_KM = 6
ROUNDED_TO_M = 10


def add_relief(world: World, grids: Grids, gazetteer: Gazetteer) -> None:
    """State the greatest difference between a place's elevation and that of the land and settlements around it."""
    known = [(town.point, town.elevation_m) for town in gazetteer.settlements if town.elevation_m is not None]
    for sight in world.of_class("gs:Landmark", "dbo:Mountain"):
        if sight.point and sight.geometry is None and (elevation_m := sight.number("dbo:elevation")) is not None:
            known.append((sight.point, elevation_m))
    tree = shapely.STRtree(shapely.points([point for point, _ in known]))
    heights_m = np.array([elevation_m for _, elevation_m in known])
    for place in world.of_class("dbo:City", "gs:CityDistrict", "gs:Landmark"):
        if place.point and (elevation_m := place.number("dbo:elevation")) is not None:
            lat, lon = place.point
            north = REACH_KM / KM_PER_DEGREE
            east = north / max(math.cos(math.radians(lat)), 0.05)
            near = tree.query(shapely.box(lat - north, lon - east, lat + north, lon + east))
            around_m = np.concatenate([heights_m[near], grids.heights_around_m(place.point)])
            relief_m = np.abs(around_m - elevation_m).max()
            place.put("gs:relief", ROUNDED_TO_M * math.ceil(relief_m / ROUNDED_TO_M), ITU)
