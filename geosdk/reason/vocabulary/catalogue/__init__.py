"""Every kind of place that can be asked for, read from the files beside this one.

``places.csv`` and ``brands.csv`` are built by ``geosdk_snapshots.catalogue``; the other two explain themselves.
"""

import csv
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from geosdk.knowledge.gazetteer import Thing
from geosdk.reason.vocabulary import KINDS, Kind
from geosdk.reason.vocabulary.conditions import brand_condition, condition_named, listed_words

# How near a position must be to count as at a kind: most are one shop front, and these have grounds.
SHOP_REACH_KM = 0.05
GROUNDS_REACH_KM = 0.2
_WITH_GROUNDS = ("tourism", "leisure", "historic", "natural", "man_made", "highway", "barrier", "aeroway")
_BRANDED = {
    "eatery": "restaurant fast_food cafe ice_cream food_court",
    "bar": "bar pub",
    "lodging": "hotel motel hostel guest_house apartment",
    "fuel_station": "fuel",
    "charging_station": "charging_station",
    "doctor": "doctors clinic",
    "vet": "veterinary",
    "gym": "fitness_centre",
    "currency_exchange": "bureau_de_change",
}
# A shop's brand is also on these, which are not what "the nearest Lidl" means.
_SIDELINES = ("atm", "charging_station", "amenity/car_wash", "amenity/vending_machine", "amenity/parcel_locker")
# Bakeries are mapped as cafés, and chemists as pharmacies, so a brand is looked for in both.
_ALSO_MAPPED_AS = {"eatery": ("gs:IceCreamShop", "gs:Bar", "gs:Bakery"), "shop": ("gs:Pharmacy", "gs:FastFood")}


def _table(file: str) -> Iterator[dict[str, str]]:
    with Path(__file__).with_name(file).open(encoding="utf-8", newline="") as rows:
        yield from csv.DictReader(rows)


def plural_of(label: str) -> str:
    if re.search(r"[^aeiou]y$", label):
        return label[:-1] + "ies"
    return label + "es" if re.search("(ch|sh|x|ss|bus)$", label) else label if label.endswith("s") else label + "s"


def _schema_kind(row: dict[str, str]) -> Kind:
    name, label = row["kind"], row["words"].split("; ")[0]
    reach_km = GROUNDS_REACH_KM if name.startswith(_WITH_GROUNDS) else SHOP_REACH_KM
    return Kind(name, row["class"], [[label, plural_of(label)]], reach_km=reach_km)


EVERYDAY = tomllib.loads(Path(__file__).with_name("everyday.toml").read_text(encoding="utf-8"))
PLACES = list(_table("places.csv"))
CATALOGUE = (
    KINDS
    | {name: Kind(name, **{"reach_km": SHOP_REACH_KM, **row}) for name, row in EVERYDAY["kinds"].items()}
    | {row["kind"]: _schema_kind(row) for row in PLACES}
)
_SPELLINGS = {
    spellings[0]: spellings[1:]
    for row in EVERYDAY["brands"].values()
    for spellings in (entry.split("=") for entry in listed_words(row))
}
_BROAD = {"gs:Shop", "gs:Landmark", "dbo:ReligiousBuilding"}
# The order in which kinds name a thing. A kind's id in the schema is longer than its parent's.
_NARROWEST_FIRST = sorted(
    (kind for kind in CATALOGUE.values() if not kind.unites),
    key=lambda kind: (kind.iri in _BROAD, -kind.name.count("/") if kind.name.count("/") > 1 else 0, kind.name == "bar"),
)


def kind_of(thing: Thing) -> Kind | None:
    """What a thing is above all: a florist and not just a shop, a library and not its toilet."""
    kinds = _kinds_of(thing.classes)
    return next((kind for kind in kinds if kind.name not in ("toilets", "atm", "drinking_water")), None) or next(
        iter(kinds), None
    )


@lru_cache(1024)
def _kinds_of(classes: frozenset[str]) -> list[Kind]:
    return [kind for kind in _NARROWEST_FIRST if kind.holds(Thing("", classes=classes))]


@lru_cache(4096)
def kind_named(name: str) -> Kind:
    """The kind whose ``name`` this is, with its brand and conditions: ``cafe+wifi``, ``shop@Lidl``."""
    base, *conditions = name.split("+")
    if "@" in base:
        sellers, _, brand = base.partition("@")
        kind = branded(brand, sellers.split("|"))
    else:
        kind = CATALOGUE[base]
    for condition in conditions:
        kind = kind.narrowed(condition_named(condition))
    return kind


def branded(brand: str, sellers: Sequence[str]) -> Kind:
    """A chain's outlets. ``sellers`` name the kinds that they may be."""
    first, brand = CATALOGUE[sellers[0]], " ".join(brand.replace("+", " ").split())
    classes = [iri for name in sellers for iri in (*CATALOGUE[name].searched, *_ALSO_MAPPED_AS.get(name, ()))]
    is_machine = first.name == "atm"
    return replace(
        first,
        name=f"{'|'.join(sellers)}@{brand}",
        labels=[[f"{brand} {label}" for label in first.labels[0]] if is_machine else [brand, f"branches of {brand}"]],
        unites=[iri for iri in dict.fromkeys(classes) if iri != first.iri],
        conditions=(brand_condition(brand, *_SPELLINGS.get(brand, ())),),
    )


@cache
def indexed_brands() -> dict[str, str]:
    """The name of the kind of each brand of ``brands.csv``, by the brand."""
    by_value = {value: name for name, values in _BRANDED.items() for value in values.split()}
    names = {}
    for row in _table("brands.csv"):
        tags = [tag.split("=") for tag in row["tags"].split()]
        found = ["shop" if key == "shop" else by_value.get(value, value) for key, value in tags]
        found = [name if name in CATALOGUE else "/".join(tag) for name, tag in zip(found, tags, strict=True)]
        sellers = [name for name in dict.fromkeys(found) if name in CATALOGUE]
        if sellers := [name for name in sellers if name not in _SIDELINES] or sellers:
            names[row["brand"]] = f"{'|'.join(sellers)}@{row['brand'].replace('+', ' ')}"
    return names
