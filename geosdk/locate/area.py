"""The ``near`` and ``within_km`` prior: the photo was taken inside this circle."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from geosdk.errors import InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import EARTH_RADIUS_KM, HALF_GLOBE_KM, Position, position_of, unit_vectors
from geosdk.knowledge.reverse import country_code_at
from geosdk.locate.belief import NO_PROTOTYPE, NO_STATE, PINNED, Belief, Places

# "Near" with no distance: a day trip.
DEFAULT_WITHIN_KM = 100.0
# The land between the prototypes is stood in for by this many points, spread evenly over the circle.
FILLER_POINTS = 24
# A photo that looks like a place is often from elsewhere in its region: this share, over about this distance.
STRAY_SHARE = 0.3
STRAY_KM = 150.0
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


@dataclass(frozen=True)
class Area:
    centre: Position
    radius_km: float


def to_area(near: Position | None, within_km: float | None) -> Area | None:
    if near is None:
        if within_km is not None:
            raise InputError(f"within_km={within_km!r} has no centre; give near=(lat, lon) too.")
        return None
    if within_km is None:
        return Area(near, DEFAULT_WITHIN_KM)
    if not isinstance(within_km, Real) or not float(within_km) > 0:
        raise InputError(f"within_km={within_km!r} is not a distance; give a number of kilometres above 0.")
    return Area(near, min(float(within_km), HALF_GLOBE_KM))


def confine(belief: Belief, area: Area, knowledge: KnowledgeBase) -> Belief:
    """Keep what lies in the circle. It may hold no prototype, so the places around it lend to its land."""
    places = belief.places
    inside = np.flatnonzero(places.km_from(unit_vectors(*area.centre)) <= area.radius_km)
    filler = _filler(area, knowledge)
    reach_km = np.hypot(places.spread_km, STRAY_KM)
    density = (1 + (places.km_from(filler.points) / reach_km) ** 2) ** -2 / reach_km**2
    # A sign or a reference photo speaks for its own spot alone.
    lenders = np.where(places.prototypes > PINNED, belief.probabilities, 0)
    lent = STRAY_SHARE * (density @ lenders) * area.radius_km**2 / FILLER_POINTS
    # Of a state whose middle falls in a small circle, only a small part does.
    covered = np.minimum(area.radius_km / places.spread_km[inside], 1) ** 2
    kept = (1 - STRAY_SHARE) * belief.probabilities[inside] * covered
    weights = np.concatenate([kept, np.maximum(lent, np.finfo(float).tiny)])
    return Belief(places.take(inside).joined(filler), weights / weights.sum())


def _filler(area: Area, knowledge: KnowledgeBase) -> Places:
    """The points of a spiral over the circle that fall on land; if none does, all of them."""
    points = _spiral(area)
    codes = np.array([country_code_at(knowledge, position_of(point)) or "" for point in points])
    count = len(points)
    spread_km = np.full(count, area.radius_km / math.sqrt(count))
    filler = Places(points, spread_km, codes, np.full(count, NO_STATE), np.full(count, NO_PROTOTYPE))
    return filler.take(np.flatnonzero(codes != "")) if (codes != "").any() else filler


def _spiral(area: Area) -> NDArray[np.float64]:
    lat, lon = area.centre
    centre, north, east = unit_vectors([lat, lat + 90, 0], [lon, lon, lon + 90])
    steps = np.arange(FILLER_POINTS)[:, None]
    angle, turn = area.radius_km / EARTH_RADIUS_KM * np.sqrt(steps / FILLER_POINTS), steps * GOLDEN_ANGLE
    return np.asarray(np.cos(angle) * centre + np.sin(angle) * (np.cos(turn) * north + np.sin(turn) * east))
