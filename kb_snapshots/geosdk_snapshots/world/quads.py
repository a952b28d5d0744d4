"""Writing the world as sorted, compressed N-Quads."""

import datetime
import lzma
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import shapely

from geosdk.knowledge.terms import DBR, RESOURCE, SMALL_TOWN, SOURCE, expand
from geosdk_snapshots.statements import term, text, typed

from .entities import GEONAMES, NATURAL_EARTH, Entity, Value, World
from .names import fold
from .sources import LEAST_POPULATION, SOURCES, Source

WHOLE_WORLD = "POLYGON((-180 -90,180 -90,180 90,-180 90,-180 -90))"


def name_entities(world: World) -> dict[Entity, str]:
    """Give each entity its own IRI; a known Wikipedia title beats a guessed one."""
    entities = list(world.entities.values())
    bearers: dict[str, Entity] = {}
    iris: dict[Entity, str] = {}
    for entity, title in [(e, e.title) for e in entities] + [(e, e.guessed_title) for e in entities]:
        iri = DBR + re.sub(r'["%<>?\\^`{|}#\[\]]', lambda found: quote(found[0]), re.sub(r"\s", "_", title))
        if title and entity not in iris and bearers.setdefault(iri, entity) is entity:
            iris[entity] = iri
    iris |= {town: SMALL_TOWN + town.key.removeprefix("town:") for town in entities if town.is_small_town}
    return {entity: iris.get(entity, RESOURCE + entity.key) for entity in entities}


def lines(world: World) -> dict[str, list[str]]:
    """Return every quad, sorted, by the ending of its file's name."""
    iris = name_entities(world)
    files: dict[str, set[str]] = {"": set(), "-outlines": set(), "-towns": set()}
    for entity in iris:
        for statement in _describe(entity, iris):
            is_town = entity.is_small_town and statement[3] == GEONAMES
            ending = "-outlines" if statement[1] == "geo:asWKT" else "-towns" if is_town else ""
            files[ending].add(_line(*statement))
    files[""] |= {_line(*statement) for source in SOURCES for statement in _describe_source(source)}
    return {ending: sorted(quads) for ending, quads in files.items()}


def write(world: World, path: Path) -> int:
    """Replace ``NAME.nq.xz`` and, beside it, its outlines and its small towns. Return the number of quads."""
    name, dot, suffixes = path.name.partition(".")
    files = {path.with_name(name + ending + dot + suffixes): quads for ending, quads in lines(world).items()}
    for file, quads in files.items():
        Path(f"{file}.partial").write_bytes(lzma.compress("".join(quads).encode()))
    for file in files:
        Path(f"{file}.partial").replace(file)
    return sum(map(len, files.values()))


def _line(subject: str, predicate: str, value: str, graph: str) -> str:
    return f"<{subject}> <{expand(predicate)}> {value} <{SOURCE}{graph}> .\n"


def _describe(entity: Entity, iris: dict[Entity, str]) -> Iterator[tuple[str, str, str, str]]:
    iri = iris[entity]
    for name, source in entity.classes.items():
        yield iri, "rdf:type", term(name), source
    if entity.label:
        yield iri, "rdfs:label", text(entity.label, "en"), entity.source
    seen = {fold(entity.label)}
    for alias, source in entity.aliases.items():
        if fold(alias) not in seen:
            seen.add(fold(alias))
            yield iri, "skos:altLabel", text(alias, "en"), source
    for predicate, (source, values) in entity.facts.items():
        for value in values:
            yield iri, predicate, f"<{iris[value]}>" if isinstance(value, Entity) else _literal(value), source
    if entity.geometry is not None:
        node = f"{RESOURCE}geometry:{entity.key}"
        wkt = shapely.to_wkt(entity.geometry, rounding_precision=4).replace(", ", ",")
        yield iri, "geo:hasGeometry", f"<{node}>", NATURAL_EARTH
        yield node, "geo:asWKT", typed(wkt, "geo:wktLiteral"), NATURAL_EARTH


def _describe_source(source: Source) -> Iterator[tuple[str, str, str, str]]:
    iri = SOURCE + source.name
    yield iri, "rdf:type", term("gs:Source"), source.name
    yield iri, "rdfs:label", text(source.label, "en"), source.name
    yield iri, "dct:license", text(source.licence), source.name
    yield iri, "gs:coversArea", typed(WHOLE_WORLD, "geo:wktLiteral"), source.name
    if source.model_written:
        yield iri, "gs:modelWritten", _literal(True), source.name
    for name, extent, members in source.coverage:
        node = f"{iri}:coverage:{name.partition(':')[2]}"
        yield iri, "gs:coverage", f"<{node}>", source.name
        yield node, "gs:class", term(name), source.name
        yield node, "gs:extent", text(extent), source.name
        yield node, "rdfs:comment", text(members, "en"), source.name
        if name in LEAST_POPULATION:
            yield node, "gs:leastPopulation", _literal(LEAST_POPULATION[name]), source.name


def _literal(value: Value) -> str:
    if isinstance(value, bool):
        return typed(str(value).lower(), "xsd:boolean")
    if isinstance(value, int):
        return typed(str(value), "xsd:integer")
    if isinstance(value, float):
        return typed(repr(float(value)), "xsd:double")
    if isinstance(value, datetime.date):
        return typed(value.isoformat(), "xsd:date")
    return text(str(value))
