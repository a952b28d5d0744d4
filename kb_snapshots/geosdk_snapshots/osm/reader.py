"""Reading an extract's objects of interest, with their geometries."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import osmium
import shapely

from . import tags as tagging
from .documents import unreadable
from .extract import FAULTS, Extract, pbf_file
from .sorting import file_id

# What it is, and where it was traced from.
MAX_PLAIN_TAGS = 2


@dataclass(frozen=True)
class Feature:
    """``key`` is such as ``way/42``. An administrative area gets its classes later, by its country."""

    key: str
    classes: tuple[str, ...]
    tags: dict[str, str]
    shape: Any
    is_line: bool = False


@dataclass
class Survey:
    """What reading shows of the file itself. ``unplaced`` are the classes of the objects that have no position."""

    roads: int = 0
    unplaced: set[str] = field(default_factory=set)


def features(extract: Extract, survey: Survey, skipped: Counter[str]) -> Iterator[Feature]:
    unclosed: dict[int, tuple[dict[str, str], list[tagging.Rule]]] = {}
    closed: set[int] = set()
    for item in _objects(extract):
        if isinstance(item, osmium.osm.Area) and item.from_way():
            continue
        tags = dict(iter(item.tags))
        survey.roads += item.is_way() and "highway" in tags
        rules = tagging.rules_for(tags)
        if not rules and not tagging.admin_level(tags):
            continue
        if isinstance(item, osmium.osm.Relation):
            if tags.get("type") in ("multipolygon", "boundary") or ("relation", item.id) in extract.centres:
                unclosed[item.id] = tags, rules
            continue
        key, shape = _drawn(item)
        if item.is_area():
            if shape is not None:
                closed.add(item.orig_id())
                yield from _features(key, tags, rules, shape)
            continue
        centre = extract.centres.get(("way", item.id)) if item.is_way() else None
        if centre and (shape is None or not all(node.location.valid() for node in item.nodes)):
            is_street = shape is not None and any(rule.section == "lines" for rule in rules)
            shape = shape if is_street else shapely.Point(centre)
        found = [] if shape is None else list(_features(key, tags, rules, shape))
        if shape is None or (centre and not found):
            skipped["objects with no position in the file"] += 1
            survey.unplaced.update(name for rule in rules for name in rule.classes)
        yield from found
    for number in sorted(unclosed.keys() - closed):
        centre = extract.centres.get(("relation", number))
        key = f"relation/{file_id(number)}"
        found = list(_features(key, *unclosed[number], shapely.Point(centre))) if centre else []
        if not found:
            skipped["areas whose outline does not close"] += 1
        yield from found


def has_backdrop(extract: Extract) -> bool:
    """Whether it has a plain house, field or wood, which no query for places or roads brings along."""
    ways = osmium.FileProcessor(pbf_file(extract.pbf), osmium.osm.WAY)
    backdrop = ways.with_filter(osmium.filter.KeyFilter("building", "landuse", "natural"))
    return any(
        len(way.tags) <= MAX_PLAIN_TAGS and not tagging.rules_for({tag.k: tag.v for tag in way.tags})
        for way in backdrop
    )


def _objects(extract: Extract) -> Iterator[Any]:
    """The objects that have a key of interest, and the areas among them. Each is valid until the next."""
    wanted, areas = osmium.filter.KeyFilter(*tagging.KEYS), osmium.area.AreaManager()
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    try:
        with osmium.io.Reader(pbf_file(extract.pbf), osmium.osm.RELATION) as reader:
            osmium.apply(reader, wanted, areas.first_pass_handler())
        assembled = osmium.BufferIterator(wanted)
        handlers = [*([] if extract.is_located else [locations]), areas.second_pass_to_buffer(assembled), wanted]
        with osmium.io.Reader(pbf_file(extract.pbf)) as reader:
            for item in osmium.OsmFileIterator(reader, *handlers):
                yield item
                if assembled:
                    yield from assembled
        if assembled:
            yield from assembled
    except FAULTS as error:
        raise unreadable(extract.path, error) from error


def _drawn(item: Any) -> tuple[str, Any]:
    """An object's key and geometry. A way cut by the extract's edge keeps the stretches that are there."""
    if item.is_node():
        return f"node/{file_id(item.id)}", shapely.Point(item.lon, item.lat) if item.location.valid() else None
    if item.is_area():
        is_closed = item.num_rings()[0] > 0
        shape = shapely.from_wkb(osmium.geom.WKBFactory().create_multipolygon(item)) if is_closed else None
        return f"relation/{file_id(item.orig_id())}", shape
    with suppress(RuntimeError, osmium.InvalidLocationError):  # a node is missing, or the way has no length
        return f"way/{file_id(item.id)}", shapely.from_wkb(osmium.geom.WKBFactory().create_linestring(item))
    points = [(node.lon, node.lat) if node.location.valid() else None for node in item.nodes]
    runs = [list(run) for is_there, run in groupby(points, bool) if is_there]
    lines = [run for run in runs if len(set(run)) > 1]
    if not lines:
        return f"way/{file_id(item.id)}", shapely.Point(runs[0][0]) if runs else None
    return f"way/{file_id(item.id)}", shapely.LineString(lines[0]) if len(lines) == 1 else shapely.MultiLineString(
        lines
    )


def _features(key: str, tags: dict[str, str], rules: list[tagging.Rule], shape: Any) -> Iterator[Feature]:
    is_ring = isinstance(shape, shapely.LineString) and shape.is_closed and shapely.get_num_coordinates(shape) > 3
    area = shapely.make_valid(shapely.Polygon(shape.coords)) if is_ring else shape
    lines = [rule for rule in rules if rule.section == "lines"]
    others = [rule for rule in rules if rule.section != "lines"]
    classes = tuple(dict.fromkeys(name for rule in others for name in rule.classes))
    if tagging.admin_level(tags) and area.area > 0:
        yield Feature(key, (), tags, area)
    elif lines and shape.length > 0:
        is_square = tags.get("area") == "yes"
        yield Feature(key, lines[0].classes + classes, tags, area if is_square else shape, is_line=True)
    elif others:
        is_point = others[0].section == "points"
        yield Feature(key, classes, tags, area.representative_point() if is_point else area)
