"""The things of the world, held in memory while the recipe's steps add facts to them."""

from __future__ import annotations

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from shapely.geometry.base import BaseGeometry

if TYPE_CHECKING:
    from .gazetteer import Settlement

MODEL = "model-written"
NATURAL_EARTH = "natural-earth"
GEONAMES = "geonames"

Point = tuple[float, float]
"""Latitude, then longitude."""


@dataclass(eq=False)
class Entity:
    """One real thing. Each property is stated by one source: the first that offers it."""

    key: str
    """Names the entity under ``urn:geosdk:resource:`` if it gets no Wikipedia title."""
    label: str
    source: str
    title: str = ""
    """The English Wikipedia title, where a source gives it."""
    guessed_title: str = ""
    """Used only if no other entity is known to bear it."""
    classes: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    facts: dict[str, tuple[str, list[Value]]] = field(default_factory=dict)
    point: Point | None = None
    geometry: BaseGeometry | None = None
    is_small_town: bool = False
    """Small towns and small districts have a file of their own, and IRIs that show what they are."""

    def put(self, predicate: str, value: Value | None, source: str) -> None:
        """State a single value, unless the property is already stated or the value is missing."""
        if value is not None and value != "":
            self.facts.setdefault(predicate, (source, [value]))

    def extend(self, predicate: str, values: Iterable[Value], source: str) -> None:
        """Add values to a property, unless another source has stated it."""
        for value in values:
            owner, stated = self.facts.setdefault(predicate, (source, []))
            if owner == source and value not in stated:
                stated.append(value)

    def linked(self, predicate: str) -> list[Entity]:
        """Return the entities that a property points to."""
        return [value for value in self.facts.get(predicate, ("", []))[1] if isinstance(value, Entity)]

    def number(self, predicate: str) -> float | None:
        """Return the value of a numeric property."""
        value = self.facts[predicate][1][0] if predicate in self.facts else None
        return value if isinstance(value, int | float) else None

    def is_a(self, *classes: str) -> bool:
        """Say whether the entity belongs to any of the classes."""
        return any(name in self.classes for name in classes)

    def classify(self, classes: Iterable[str], source: str) -> None:
        """Add classes."""
        for name in classes:
            self.classes.setdefault(name, source)

    def also_called(self, names: Iterable[str], source: str) -> None:
        """Add other names."""
        for name in names:
            if name.strip():
                self.aliases.setdefault(name.strip(), source)

    def rename(self, label: str) -> None:
        """Change the label, and keep the old one as an alias."""
        self.also_called([self.label], self.source)
        self.label = label

    def locate(self, point: Point, source: str) -> None:
        """Give the entity a position, unless it has one."""
        if self.point is None:
            self.point = point
            self.put("wgs:lat", round(point[0], 5), source)
            self.put("wgs:long", round(point[1], 5), source)


Value = Entity | str | int | float | bool | datetime.date


@dataclass
class World:
    """Every entity, the countries and states by their codes, and the rows that failed a check."""

    entities: dict[str, Entity] = field(default_factory=dict)
    countries: dict[str, Entity] = field(default_factory=dict)
    """Territories too, by ISO 3166-1 code."""
    states: dict[str, Entity] = field(default_factory=dict)
    """By GeoNames code, such as ``US.CO``."""
    by_title: dict[str, Entity] = field(default_factory=dict)
    """The natural features and sights that a model-written row describes."""
    cities: dict[Settlement, Settlement] = field(default_factory=dict)
    """The city of each GeoNames record that is only a district."""
    left_out: list[str] = field(default_factory=list)

    def add(self, key: str, label: str, source: str, *classes: str) -> Entity:
        """Return the entity with this key, making it if need be."""
        entity = self.entities.setdefault(key, Entity(key, label, source))
        entity.classify(classes, source)
        return entity

    def of_class(self, *classes: str) -> list[Entity]:
        """Return the entities that belong to any of the classes, oldest first."""
        return [entity for entity in self.entities.values() if entity.is_a(*classes)]
