"""Telling the districts of a city, which GeoNames often lists as towns, from the towns around it."""

import math
from collections import defaultdict

import numpy as np

from .gazetteer import SMALLEST_CITY, Settlement
from .names import fold
from .shapes import KM_PER_DEGREE, distance_km
from .tables import Row, items, rows

CORE_KM = 0.0045
"""Times the root of a city's population, the radius that it surely fills: 4.5 km for a million people."""
DISTRICT_RATIO = 6
"""A city has at least this many times the people of a town that is taken for a district of it."""
QUARTER_RATIO = 2
"""Enough where the record itself suggests a quarter: its feature code does, or it has the city's municipality."""
METROPOLIS_PEOPLE = 500_000
MUNICIPAL_THIRD_LEVEL = ("AT", "CH", "CZ", "ES", "FI", "GR", "IT", "PL")
"""Where GeoNames' third-level division is the municipality. Elsewhere that is the fourth, if there is one."""
SELF_GOVERNING_SUBURBS = ("PH", "US")
"""Their suburbs are towns in their own right, and GeoNames has no municipal code that would show it."""


def find_districts(settlements: list[Settlement]) -> dict[Settlement, Settlement]:
    """Return the city of each settlement that is only a part of one. The largest must come first."""
    metropolises = {(row["country"], row["city"]): row for row in rows("metropolises")}
    by_state: dict[str, list[Settlement]] = defaultdict(list)
    for settlement in settlements:
        whole_country = settlement.country in ("HK", "MO", "SG")
        by_state[settlement.country if whole_country else settlement.state].append(settlement)
    cities: dict[Settlement, Settlement] = {}
    for group in by_state.values():
        large = [settlement for settlement in group if settlement.population >= SMALLEST_CITY]
        lats, lons = np.array([settlement.point for settlement in large]).reshape(-1, 2).T
        cores = CORE_KM * np.sqrt([settlement.population for settlement in large])
        for index, part in enumerate(group):
            east = (lons[:index] - part.point[1]) * math.cos(math.radians(part.point[0]))
            km = np.hypot(lats[:index] - part.point[0], east) * KM_PER_DEGREE
            radii = km / cores[:index]
            for other in sorted(np.flatnonzero(radii < 5), key=lambda other: radii[other]):
                city = large[other]
                is_listed = _is_within(part, metropolises.get((city.country, city.name)), km[other])
                if city not in cities and (is_listed or _is_district(part, city, radii[other])):
                    cities[part] = city
                    break
    return cities | _misfiled(settlements, metropolises, cities)


def _misfiled(
    settlements: list[Settlement], metropolises: dict[tuple[str, str], Row], cities: dict[Settlement, Settlement]
) -> dict[Settlement, Settlement]:
    """Find the quarters that GeoNames puts in another state than their metropolis, as Moscow's in its oblast."""
    found: dict[Settlement, Settlement] = {}
    for (country, name), row in metropolises.items():
        if row["across_states_km"]:
            domestic = [settlement for settlement in settlements if settlement.country == country]
            if city := next((settlement for settlement in domestic if settlement.name == name), None):
                reach_km = float(row["across_states_km"])
                found |= {part: city for part in domestic if distance_km(part.point, city.point) <= reach_km}
                del found[city]
    return {part: found[city] for part, city in cities.items() if city in found} | found


def _is_within(part: Settlement, metropolis: Row | None, km: float) -> bool:
    if metropolis is None or km > float(metropolis["radius_km"]):
        return False
    return part.admin2 in (items(metropolis["admin2"]) or [part.admin2])


def _is_district(part: Settlement, city: Settlement, radii: float) -> bool:
    same_county = part.admin2 == city.admin2 or not part.admin2 or not city.admin2
    ratio = city.population / max(part.population, 1)
    if part.kind == "PPLX":
        return radii < (5 if same_county else 2) and ratio >= QUARTER_RATIO
    if not same_county or ratio < QUARTER_RATIO:
        return False
    if not part.kind:
        # Records too new to have a feature code are mostly neighbourhoods.
        return radii < (2 if ratio >= DISTRICT_RATIO else 1.5)
    if radii < 2.5 and ratio >= DISTRICT_RATIO and part.country != "US" and _is_named_after(part, city):
        return True
    if part.country in SELF_GOVERNING_SUBURBS:
        return False
    has_municipality = part.admin4 or (part.admin3 and part.country in MUNICIPAL_THIRD_LEVEL)
    if has_municipality and (part.admin2, part.admin3, part.admin4) == (city.admin2, city.admin3, city.admin4):
        return radii < 2
    if ratio < DISTRICT_RATIO:
        return False
    if part.country == "CN" or (part.admin2, part.admin3) == (city.admin2, city.admin3):
        return radii < 1 and (part.admin4 == city.admin4 or not (part.admin4 and city.admin4))
    # A city that covers several counties is in none, and their seats are its boroughs.
    return radii < 0.85 and not city.admin2 and city.population >= METROPOLIS_PEOPLE


def _is_named_after(part: Settlement, city: Settlement) -> bool:
    return fold(part.name).startswith(fold(city.name) + " ")
