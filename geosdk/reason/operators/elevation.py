"""Whose elevation can stand for a position's. The bundle has no terrain model, only the heights of places."""

from geosdk.knowledge.gazetteer import TOWN_CLASSES, Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.spatial import Nearby
from geosdk.reason.answer.wording import amount, called
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop

# On level ground, a town's elevation holds this far from its centre, and a sight's this far from it.
TOWN_KM = 6.0
SIGHT_KM = 1.0
# This close is the place itself, however steep the ground.
AT_PLACE_KM = 0.3
# `gs:relief` is measured on cells of 9 km, which flatten slopes, so all of it may be climbed in this distance.
RISE_KM = 3.0
# The error that is accepted: this many metres, or this share of the elevation.
ERROR_M = 50.0
ERROR_SHARE = 0.1


def level_with(hop: Hop, position: Position) -> list[Nearby]:
    """The places nearby whose elevation the ground lets a position share, nearest first."""
    level = []
    for near, elevation_m, relief_m in _heights_near(hop, position):
        error_m = max(ERROR_M, ERROR_SHARE * elevation_m)
        is_gentle = relief_m is not None and relief_m * near.distance_km / RISE_KM <= error_m
        if near.distance_km <= AT_PLACE_KM or is_gentle:
            level.append(near)
    return level


def nearest_height(hop: Hop, position: Position) -> str:
    """For a position on uneven ground, what can be said instead of its elevation."""
    for near, elevation_m, _ in _heights_near(hop, position)[:1]:
        away = amount(near.distance_km, "km")
        return f"{called(near.thing)}, {away} away, is at {amount(elevation_m, 'm')}, but the ground may rise or fall"
    return ""


def _heights_near(hop: Hop, position: Position) -> list[tuple[Nearby, float, float | None]]:
    """Each place with its elevation and, where that is known, the relief around it, in metres."""
    spatial = hop.knowledge.spatial
    nearby = spatial.within(position, TOWN_KM, *TOWN_CLASSES, "gs:CityDistrict")
    nearby += [near for near in spatial.within(position, SIGHT_KM, "gs:Landmark") if _is_ground(near.thing)]
    stated = queries.stated(
        queries.one_of("subject", (near.thing.iri for near in nearby)), ["dbo:elevation", "gs:relief"]
    )
    figures: dict[tuple[str, bool], float] = {}
    for row in hop.knowledge.store.select(queries.select(stated, "FILTER(isNumeric(?object))")):
        figures[row["subject"], row["predicate"].endswith("relief")] = float(row["object"])
    return [
        (near, figures[near.thing.iri, False], figures.get((near.thing.iri, True)))
        for near in sorted(nearby, key=lambda near: near.distance_km)
        if (near.thing.iri, False) in figures
    ]


def _is_ground(sight: Thing) -> bool:
    """A mountain's elevation is its summit's."""
    return not sight.is_a("dbo:Mountain")
