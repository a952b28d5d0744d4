"""Languages, scripts and currencies, from Unicode CLDR."""

import re

from babel import Locale
from babel.numbers import get_currency_name

from .entities import MODEL, Entity, World
from .names import plain, slug
from .packages import Packages
from .sources import CLDR
from .states import state_codes
from .tables import items, rows

CURRENCIES_AS_OF = "2026-07-01"
WIDELY_SPOKEN_PERCENT = 50
SIGNED_IN_ANOTHER_SCRIPT = ("CC", "KM", "YT")
"""CLDR gives the main language there in Arabic script, but signs are in Latin."""
SCRIPT_NAMES = {"Hans": "Simplified Chinese", "Hant": "Traditional Chinese", "Kore": "Hangul", "Beng": "Bengali"}
SCRIPT_NAMES |= {"Ethi": "Ge'ez", "Mymr": "Burmese", "Orya": "Odia"}

_ENGLISH = Locale("en")


class Languages:
    """Makes one entity a language, whether it is asked for by code or by name."""

    def __init__(self, world: World, packages: Packages) -> None:
        self._world = world
        self._likely: dict[str, str] = packages.cldr("likelySubtags")
        self._names = {code: name for code, name in _ENGLISH.languages.items() if "_" not in code}
        self._names |= {row["code"]: row["name"] for row in rows("language_names")}
        self._aliases = {row["code"]: items(row["aliases"]) for row in rows("language_names")}
        self._codes = {name: code for code, name in sorted(self._names.items(), reverse=True)}
        self._codes |= {alias: code for code, aliases in self._aliases.items() for alias in aliases}

    def by_code(self, code: str) -> Entity | None:
        """Return the language of a CLDR locale code, if it has an English name."""
        code = code.partition("_")[0]
        if code not in self._names:
            return None
        name = self._names[code]
        language = self._world.add(f"language:{slug(name)}", name, CLDR, "dbo:Language")
        language.guessed_title = f"{name} language"
        language.also_called(self._aliases.get(code, []), CLDR)
        language.put("gs:script", self.script(name, ""), CLDR)
        return language

    def by_name(self, name: str) -> Entity:
        """Return the language with an English name or a code."""
        known = self.by_code(self._codes.get(name, name))
        return known or self._world.add(f"language:{slug(name)}", name, MODEL, "dbo:Language")

    def script(self, language: str, country: str) -> Entity | None:
        """Return the script that a language is usually written in, in a country."""
        code = self._codes.get(language, language).partition("_")[0]
        tag = self._likely.get(f"{code}-{country}") or self._likely.get(code)
        if not tag or country in SIGNED_IN_ANOTHER_SCRIPT:
            return None
        script_code = tag.split("-")[1]
        name = SCRIPT_NAMES.get(script_code) or _ENGLISH.scripts[script_code]
        return self._world.add(f"script:{script_code}", name, CLDR, "gs:Script")


def add_languages(world: World, packages: Packages) -> None:
    """Add the languages and scripts of countries and states."""
    languages = Languages(world, packages)
    territories = packages.cldr("territoryInfo")
    everyday = {row["code"]: row["main_language"] for row in rows("countries")}
    for row in rows("official_languages"):
        # An empty row withholds CLDR's list, where that is wrong and the true one is too long to be sure of.
        by_law = map(languages.by_name, items(row["languages"]))
        world.countries[row["code"]].facts["dbo:officialLanguage"] = (MODEL, [*by_law])
    for code, country in world.countries.items():
        for locale, use in territories.get(code, {}).get("languagePopulation", {}).items():
            official = use.get("_officialStatus") in ("official", "de_facto_official")
            wanted = official or float(use["_populationPercent"]) >= WIDELY_SPOKEN_PERCENT
            if wanted and locale != "und" and (language := languages.by_code(locale)):
                country.extend("dbo:language", [language], CLDR)
                country.extend("dbo:officialLanguage", [language] if official else [], CLDR)
        if "dbo:language" in country.facts:
            main = [languages.by_name(everyday[code])] if everyday.get(code) else []
            _add_spoken(country, [*country.linked("dbo:officialLanguage"), *main])
        _add_main_language(country, everyday.get(code, ""), code, languages)
    states = state_codes(world)
    for row in rows("states"):
        if (state := states.get(row["code"])) and (names := items(row["languages"])):
            state.extend("dbo:language", map(languages.by_name, names), MODEL)
            _add_main_language(state, names[0], row["code"][:2], languages)
    for row in rows("state-languages"):
        for code in row["states"].split():
            states[code].extend("dbo:officialLanguage", map(languages.by_name, items(row["official"])), MODEL)


def add_currencies(world: World, packages: Packages) -> None:
    """Add the currencies that are legal tender in each country."""
    regions = packages.cldr("currencyData")["region"]
    for code, country in world.countries.items():
        for entry in regions.get(code, []):
            for iso, use in entry.items():
                current = use.get("_from", "") <= CURRENCIES_AS_OF < use.get("_to", "9999")
                if current and use.get("_tender") != "false":
                    country.extend("dbo:currency", [_currency(world, iso)], CLDR)


def _add_spoken(country: Entity, languages: list[Entity]) -> None:
    """Make sure that the official and the main languages are among those spoken."""
    listed = country.linked("dbo:language")
    if any(language not in listed for language in languages):
        del country.facts["dbo:language"]
        country.extend("dbo:language", [*listed, *languages], MODEL)


def _add_main_language(place: Entity, name: str, country: str, languages: Languages) -> None:
    if name:
        place.put("gs:mainLanguage", languages.by_name(name), MODEL)
        place.put("gs:script", languages.script(name, country), CLDR)


def _currency(world: World, iso: str) -> Entity:
    name = plain(get_currency_name(iso, count=1, locale=_ENGLISH))
    currency = world.add(f"currency:{iso}", name, CLDR, "dbo:Currency")
    currency.guessed_title = name[0].upper() + name[1:]
    unit = re.search(r"(CFA franc|\S+)$", name)
    currency.also_called([iso, unit[0] if unit else ""], CLDR)
    currency.put("gs:currencyCode", iso, CLDR)
    return currency
