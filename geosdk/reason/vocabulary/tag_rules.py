"""Rules on OpenStreetMap's tags, which the importer and the conditions share.

A rule is tests with spaces between: ``key=a|b``, ``key=*`` for any value, and ``key!=a|b`` for none of these.
A tag's value may be a list (``cafe;bar``). Values are compared in lower case, with ``_`` for a space.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

Tags = Mapping[str, str]
# Keys whose semicolons are part of one value.
_NOT_LISTS = ("opening_hours",)
# A tag's predicate is its key in camel case, but for these.
_PREDICATES = {
    "alt_name": "skos:altLabel",
    "shop": "gs:sells",
    "addr:street": "gs:streetName",
    "addr:housenumber": "gs:houseNumber",
    "addr:postcode": "dbo:postalCode",
    "iata": "dbo:iataLocationIdentifier",
    "country": "gs:represents",
    "architect": "gs:architectName",
}


@dataclass(frozen=True)
class Rule:
    """``tests`` are a key, the values that pass (none for any), and whether the tag must pass or fail."""

    tests: tuple[tuple[str, frozenset[str], bool], ...]

    @classmethod
    def parse(cls, row: str) -> "Rule":
        parts = (test.partition("=") for test in row.split())
        return cls(
            tuple(
                (key.removesuffix("!"), frozenset(values.lower().split("|")) - {"*"}, not key.endswith("!"))
                for key, _, values in parts
            )
        )

    @property
    def keys(self) -> list[str]:
        return [key for key, _, _ in self.tests]

    def fits(self, tags: Tags) -> bool:
        return all(
            (key in tags and not (values and values.isdisjoint(values_of(key, tags[key])))) == wanted
            for key, values, wanted in self.tests
        )


@lru_cache(4096)
def values_of(key: str, value: str) -> tuple[str, ...]:
    """The values that a tag lists, as rules spell them."""
    items = [value] if key in _NOT_LISTS else re.split("[;,]", value)
    return tuple(item.strip().lower().replace(" ", "_") for item in items)


def predicate_of(key: str) -> str:
    """The predicate under which a snapshot holds a tag: ``diet:vegan`` is ``gs:dietVegan``."""
    first, *others = re.split("[_:]", key)
    return _PREDICATES.get(key) or f"gs:{first}{''.join(map(str.title, others))}"
