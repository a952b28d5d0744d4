"""One feature for each thing on the ground, however many objects map it."""

import marshal
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import shapely

from geosdk.knowledge.names import name_key

from .reader import Feature

# About 15 m: a shop's node is often put at its door, just outside the wall.
DOORSTEP_DEGREES = 0.00015
# About 100 m: a street goes on across a square or a roundabout that has another name.
STREET_GAP_DEGREES = 0.001
# Features are stored and read this many at a time, which lets GEOS do them in one call.
BLOCK = 1000
# Only a node has `lon` and `lat`. Within its `kin`, an outline's `rank` is its area, and nodes come after.
SCHEMA = """
CREATE TABLE feature (
    is_line INTEGER, kin TEXT, rank REAL, key TEXT UNIQUE, lon REAL, lat REAL, described BLOB, wkb BLOB,
    is_taken INTEGER DEFAULT 0
);
CREATE INDEX in_order ON feature (is_line, kin, rank);
CREATE INDEX by_position ON feature (kin, lon, lat) WHERE lon IS NOT NULL;
"""
_NEAR = """
SELECT rowid, key, described, wkb FROM feature INDEXED BY by_position
WHERE kin = ?1 AND lon BETWEEN ?2 - ?6 AND ?4 + ?6 AND lat BETWEEN ?3 - ?6 AND ?5 + ?6 AND NOT is_taken
ORDER BY rowid"""


@dataclass(frozen=True)
class Merged:
    """``members[0]`` gives the IRI, and its tags come first."""

    members: Sequence[Feature]
    shape: Any
    point: Any


class Features:
    """An extract's features on disk. A ``kin`` groups the objects that could be one thing."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def __len__(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(rowid), 0) FROM feature").fetchone()[0])

    def add(self, features: Sequence[tuple[Feature, str]]) -> None:
        shapes = np.array([feature.shape for feature, _ in features], object)
        measured = zip(
            shapely.area(shapes).tolist(), shapely.bounds(shapes).tolist(), shapely.to_wkb(shapes), strict=True
        )
        rows = []
        for (feature, kin), (area, bounds, wkb) in zip(features, measured, strict=True):
            is_node = feature.key.startswith("node/")
            rank = 0 if feature.is_line else np.inf if is_node else area
            position = bounds[:2] if is_node else (None, None)
            described = marshal.dumps((feature.classes, feature.tags))
            rows.append((feature.is_line, kin, rank, feature.key, *position, described, wkb))
        self._database.executemany("INSERT OR IGNORE INTO feature VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)", rows)

    def merged(self) -> Iterator[Merged]:
        """The places by class, and then the lines. Only the ways of one name are ever held together."""
        for rowid, kin, feature, point in self._in_order(is_line=False):
            if not feature.key.startswith("node/"):
                yield self._paired(feature, kin, point)
            elif not self._database.execute("SELECT is_taken FROM feature WHERE rowid = ?", [rowid]).fetchone()[0]:
                yield Merged([feature], feature.shape, feature.shape)
        for _, group in groupby(self._in_order(is_line=True), lambda row: row[1]):
            (_, _, first, point), *others = rows = list(group)
            if not others and isinstance(first.shape, shapely.LineString):
                yield Merged([first], first.shape, point)
            else:
                yield from _joined([feature for _, _, feature, _ in rows])

    def _in_order(self, *, is_line: bool) -> Iterator[tuple[int, str, Feature, Any]]:
        """Each with a point that lies on it."""
        sql = "SELECT rowid, kin, key, described, wkb FROM feature WHERE is_line = ? ORDER BY kin, rank, rowid"
        cursor = self._database.execute(sql, [is_line])
        while rows := cursor.fetchmany(BLOCK):
            shapes = shapely.from_wkb([row[-1] for row in rows])
            for row, shape, point in zip(rows, shapes, shapely.point_on_surface(shapes), strict=True):
                classes, tags = marshal.loads(row[3])
                yield row[0], row[1], Feature(row[2], classes, tags, shape, is_line), point

    def _paired(self, outline: Feature, kin: str, point: Any) -> Merged:
        """With the node that maps the same thing, if there is one."""
        by_likeness = defaultdict(list)
        rows = self._database.execute(_NEAR, [kin, *outline.shape.bounds, DOORSTEP_DEGREES]).fetchall()
        for rowid, key, described, wkb in rows:
            classes, tags = marshal.loads(described)
            node = Feature(key, classes, tags, shapely.from_wkb(wkb))
            if shapely.dwithin(outline.shape, node.shape, DOORSTEP_DEGREES):
                by_likeness[_likeness(node, outline)].append((rowid, node))
        # Of several nodes in an unnamed building, none can be told to be the building's.
        same = by_likeness["same"] or (by_likeness["possible"] if len(by_likeness["possible"]) == 1 else [])
        if not same:
            return Merged([outline], outline.shape, point)
        rowid, node = same[0]
        self._database.execute("UPDATE feature SET is_taken = 1 WHERE rowid = ?", [rowid])
        return Merged([node, outline], outline.shape, node.shape)


def _joined(ways: Sequence[Feature]) -> Iterator[Merged]:
    """Join the ways of one name and class that meet."""
    shapes = [way.shape for way in ways]
    unseen, neighbours = set(range(len(ways))), defaultdict(list)
    for index, other in shapely.STRtree(shapes).query(shapes, "dwithin", STREET_GAP_DEGREES).T.tolist():
        neighbours[index].append(other)
    for start in range(len(ways)):
        if start not in unseen:
            continue
        unseen.remove(start)
        group = [start]
        for index in group:
            met = unseen.intersection(neighbours[index])
            unseen -= met
            group += sorted(met)
        if len(group) == 1 and isinstance(shapes[start], shapely.LineString):
            yield Merged([ways[start]], shapes[start], shapes[start].representative_point())
            continue
        parts = shapely.get_parts([shapes[index] for index in group])
        is_line = shapely.get_dimensions(parts) == 1
        drawn = [shapely.line_merge(shapely.multilinestrings(parts[is_line]))] if is_line.any() else []
        shape = shapely.union_all([*drawn, *parts[~is_line]]) if not is_line.all() else drawn[0]
        yield Merged([ways[index] for index in group], shape, shape.representative_point())


def _likeness(node: Feature, outline: Feature) -> str:
    names = [name_key(feature.tags.get("name", "")) for feature in (node, outline)]
    if (all(names) and names[0] == names[1]) or node.tags.get("wikidata", "") == outline.tags.get("wikidata"):
        return "same"
    return "possible" if not all(names) and outline.shape.intersects(node.shape) else "other"
