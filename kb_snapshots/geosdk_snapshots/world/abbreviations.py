"""The short forms that people write after a town's name: "Paris, TX", "Newcastle NSW", "Bern, CH"."""

from .entities import MODEL, World
from .packages import Packages, read_json
from .sources import WORLD_COUNTRIES
from .states import state_codes
from .tables import items, rows

POSTAL_COUNTRIES = ("AU", "BR", "CA", "CH", "DE", "IN", "MX", "NL", "US", "ZA")
"""Where the letters of a state's ISO 3166-2 code are in everyday use."""


def add_abbreviations(world: World, packages: Packages) -> None:
    """Add countries' ISO codes, states' postal codes, and the customary forms in ``data/abbreviations.csv``."""
    listed = {row["place"]: items(row["abbreviations"]) for row in rows("abbreviations")}
    for record in read_json(packages.npm("world-countries", "countries.json")):
        own = listed.pop(record["cca2"], [])
        codes = [record["cca2"], record["cca3"], *own]
        world.countries[record["cca2"]].extend("gs:abbreviation", codes, MODEL if own else WORLD_COUNTRIES)
    for code, state in state_codes(world).items():
        own = listed.pop(code, [])
        postal = [code[3:]] if code[:2] in POSTAL_COUNTRIES and code[3:].isalpha() else []
        state.extend("gs:abbreviation", postal + own, MODEL if own else state.facts["gs:stateCode"][0])
    for county in world.of_class("dbo:County"):
        county.extend("gs:abbreviation", listed.pop(county.label, []), MODEL)
    world.left_out += [f"abbreviations of {place}: no such place" for place in listed]
