"""Which states border which, and for which the map cannot tell."""

from collections import defaultdict

import shapely

from .entities import MODEL, NATURAL_EARTH, Entity, World
from .gazetteer import Gazetteer, Settlement
from .shapes import Atlas, as_shape
from .states import state_codes
from .tables import rows

CORNER_DEGREES = 0.01
"""A shared corner, as between Utah and New Mexico, is no border."""
STRAY_DEGREES = 0.1
"""How far a town may lie from its state's outline and still count as drawn."""
DRAWN_SHARE = 0.8


def add_neighbours(world: World, gazetteer: Gazetteer) -> None:
    """State the borders between the states of each country, and mark the lists that may lack some."""
    atlas = Atlas(world.states.values())
    for state in world.states.values():
        if state.geometry is None:
            continue
        for other in atlas.touching(state.geometry):
            if (
                other.key > state.key
                and other.geometry is not None
                and other.linked("dbo:country") == state.linked("dbo:country")
                and shapely.intersection(state.geometry, other.geometry).length > CORNER_DEGREES
            ):
                state.extend("gs:borders", [other], NATURAL_EARTH)
                other.extend("gs:borders", [state], NATURAL_EARTH)
    # Borders that are too short for the map, or that run down a river which it draws as sea.
    coded = state_codes(world)
    for row in rows("state-borders"):
        first, second = coded[row["first"]], coded[row["second"]]
        for state, other in ((first, second), (second, first)):
            if other not in state.linked("gs:borders"):
                state.facts["gs:borders"] = (MODEL, [*state.linked("gs:borders"), other])
    _mark_gaps(world, gazetteer)


def _mark_gaps(world: World, gazetteer: Gazetteer) -> None:
    """A state that is not drawn in full lacks neighbours, and so does each state whose towns are next to its own."""
    towns: dict[str, list[Settlement]] = defaultdict(list)
    for town in gazetteer.settlements:
        towns[town.state].append(town)
    undrawn = {code for code, state in world.states.items() if not _is_drawn(state, towns[code])}
    beside: set[str] = set()
    for country in {code[:2] for code in undrawn}:
        states = {town.point[::-1]: code for code in world.states if code[:2] == country for town in towns[code]}
        edges = shapely.delaunay_triangles(shapely.MultiPoint(list(states)), only_edges=True)
        for edge in shapely.get_parts(edges):
            ends = {states[end] for end in edge.coords}
            if ends & undrawn:
                beside |= ends
    for code in undrawn | beside:
        world.states[code].put("gs:partlyKnown", "borders", NATURAL_EARTH)
    for code in undrawn:
        if world.countries[code[:2]].linked("gs:borders"):
            world.states[code].extend("gs:partlyKnown", ["bordersCountry"], NATURAL_EARTH)


def _is_drawn(state: Entity, towns: list[Settlement]) -> bool:
    if state.geometry is None:
        return False
    inside = sum(shapely.dwithin(state.geometry, as_shape(town.point), STRAY_DEGREES) for town in towns)
    return bool(inside >= DRAWN_SHARE * len(towns))
