"""Writing an OpenStreetMap extract as a snapshot."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import shapely

from geosdk._progress import stage_bar
from geosdk.errors import InputError
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.terms import OSM

from ..scratch import scratch
from ..statements import ALIAS, LABEL, SAME_AS, TYPE, SnapshotWriter, term, text
from . import tags as tagging
from .area import Evidence
from .duplicates import BLOCK, SCHEMA, Features, Merged
from .extract import Extract, open_extract
from .reader import Feature, Survey, features, has_backdrop

LICENCE = "ODbL 1.0, © OpenStreetMap contributors"
# These write whatever a query or a filter chose, such as the pharmacies alone.
_SELECTING_TOOLS = re.compile(r"overpass|josm|osmium/|osmfilter|osmconvert|osmosis", re.IGNORECASE)
MAX_ROADS_WITHOUT_BACKDROP = 20
_STREET = "gs:Street"


def import_osm(
    path: Path,
    writer: SnapshotWriter,
    work: Path,
    *,
    area: Any = None,
    country_at: Callable[[Position], str | None] = lambda position: None,
) -> None:
    """``area`` is the polygon that the extract was cut by, if known. ``country_at`` gives ISO codes."""
    survey, chief_classes = Survey(), set[str]()
    with TemporaryDirectory(dir=work) as rewritten, scratch(work, SCHEMA) as database:
        extract = open_extract(path, Path(rewritten))
        evidence = Evidence(extract.header.boxes)
        staged = Features(database)
        found = iter(stage_bar(f"Reading {path.name}", features(extract, survey, writer.skipped), unit="features"))
        while block := list(islice(found, BLOCK)):
            if area is None:
                evidence.add([feature.shape for feature in block], [not feature.classes for feature in block])
            chief_classes.update(name for feature in block for name in feature.classes[:1])
            staged.add([_with_kin(feature, country_at) for feature in block])
        is_selection = _is_selection(extract, survey, chief_classes)
        with stage_bar(f"Writing {writer.name}", unit="features", total=len(staged)) as bar:
            for merged in staged.merged():
                _write(writer, merged)
                bar.update(len(merged.members))
    if not writer.entities and survey.unplaced:
        raise InputError(f"{path} gives its places no positions; in Overpass, end with `out geom` or `out center`.")
    if not writer.entities:
        raise InputError(f"{path} holds no places, streets or areas; check that it is the extract you meant.")
    held = [name for name in (*tagging.COMPLETE, _STREET) if name not in survey.unplaced]
    if is_selection:
        # A pharmacy that has a cash machine does not make it a file of all the cash machines.
        held = [name for name in held if name in chief_classes]
    complete = dict.fromkeys(held, "those mapped in OpenStreetMap")
    dated = {term("dct:date"): [text(extract.header.day)] if extract.header.day else []}
    kept = {term("gs:keepsTag"): [text(key) for key in tagging.KEPT_TAGS]}
    writer.describe("OpenStreetMap", LICENCE, evidence.area() if area is None else area, complete, dated | kept)


def _is_selection(extract: Extract, survey: Survey, chief_classes: set[str]) -> bool:
    """A whole map has roads and places, and between the roads something else."""
    if not _SELECTING_TOOLS.match(extract.header.generator):
        return False
    if not survey.roads or chief_classes.isdisjoint(tagging.COMPLETE):
        return True
    return survey.roads > MAX_ROADS_WITHOUT_BACKDROP and not has_backdrop(extract)


def _with_kin(feature: Feature, country_at: Callable[[Position], str | None]) -> tuple[Feature, str]:
    """``kin`` groups the objects that could be one thing."""
    if not feature.classes:
        inside = feature.shape.representative_point()
        level = tagging.admin_level(feature.tags) or 0
        classes = tagging.admin_classes(feature.tags, level, country_at(Position(inside.y, inside.x)))
        feature, kin = replace(feature, classes=classes), feature.key
    else:
        kin = f"{feature.classes[0]} {feature.tags['name']}" if feature.is_line else feature.classes[0]
    return feature, kin


def _write(writer: SnapshotWriter, merged: Merged) -> None:
    first, *others = merged.members
    tags = {key: value for member in reversed(merged.members) for key, value in member.tags.items()}
    facts = tagging.facts_of(tags)
    facts[TYPE] = list(dict.fromkeys(term(name) for member in merged.members for name in member.classes))
    if first.is_line:
        # A tag of one stretch, such as its wheelchair access, does not speak for the street.
        facts = {predicate: facts[predicate] for predicate in (TYPE, LABEL, ALIAS, SAME_AS)}
    else:
        facts[SAME_AS] += [_iri(other, writer) for other in others]
    if others:
        reason = "ways joined to another" if first.is_line else "outlines merged with their node"
        writer.skipped[reason] += len(others)
    shape = None if isinstance(merged.shape, shapely.Point) else merged.shape
    lon, lat = shapely.get_coordinates(merged.point)[0].tolist()
    writer.add_entity(_iri(first, writer), facts, Position(lat, lon), shape)


def _iri(feature: Feature, writer: SnapshotWriter) -> str:
    """A negative id means something only within its file: every editor counts down from the same start."""
    return f"<{OSM}{feature.key}#{writer.name}>" if "/-" in feature.key else f"<{OSM}{feature.key}>"
