"""Whether an import is a newer edition of a snapshot, or another thing that came in a file of the same name.

The contents decide, so a snapshot need not hold the path that it came from. In doubt both are kept.
"""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import shapely

from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.terms import OSM, RESOURCE, SOURCE
from geosdk.knowledge.wkt import read_wkt
from geosdk_snapshots.scratch import scratch
from geosdk_snapshots.statements import LABEL, TYPE, Facts, lexical, position_in, read_snapshot, term

# The share of a snapshot that may go unaccounted for in its next edition: the edge of an inferred area shifts.
MAX_LOST_SHARE = 0.05
# Where nothing says what is held in full, an edition need only go on with most of what was there.
MAX_DROPPED_SHARE = 0.5
# A small map shows no area, so this many of its places may simply have closed.
MAX_CLOSED_PLACES = 3
# Tools that renumber a file give its ids to other objects, anywhere.
MAX_MOVE_KM = 10.0
_SCHEMA = """
CREATE TABLE subject (key TEXT PRIMARY KEY, lat REAL, lon REAL) WITHOUT ROWID;
CREATE TABLE property (key INTEGER PRIMARY KEY);
"""
_AREA, _CLASS = term("gs:coversArea"), term("gs:class")
_UNDESCRIBED = (f"<{SOURCE}", f"<{RESOURCE}geometry:")


@dataclass
class _Extent:
    """Where a snapshot holds things in full, and the classes that it claims or that are a thing's first."""

    area: Any = None
    classes: set[str] = field(default_factory=set)

    def holds(self, position: Position | None) -> bool:
        return bool(self.area and position and shapely.intersects_xy(self.area, position.lon, position.lat))


def is_edition(new: Path, old: Path, kind: str, work: Path, *, is_same_folder: bool | None) -> bool:
    """``is_same_folder`` says whether their sources lay in one folder, if that is known."""
    with scratch(work, _SCHEMA) as database:
        extent = _note(new, database, by_property=kind != "osm")
        if kind == "osm":
            return _accounts_for_map(database, extent, old)
        if kind == "rdf" and is_same_folder:
            return _shares_subjects(database, old)
        # A release of DBpedia lies in a folder of its own; someone's facts in another folder are seldom the same facts.
        is_elsewhere = kind == "rdf" and is_same_folder is not None
        return _dropped_share(database, old) <= (MAX_LOST_SHARE if is_elsewhere else MAX_DROPPED_SHARE)


def _note(path: Path, database: sqlite3.Connection, *, by_property: bool) -> _Extent:
    extent = _Extent()
    for key, facts in _subjects(path, extent):
        extent.classes.update(facts.get(TYPE, ())[:1])
        database.execute("INSERT OR IGNORE INTO subject VALUES (?, ?, ?)", (key, *(position_in(facts) or (None, None))))
        if by_property:
            database.executemany("INSERT OR IGNORE INTO property VALUES (?)", ([hash((key, name))] for name in facts))
    return extent


def _accounts_for_map(database: sqlite3.Connection, extent: _Extent, old: Path) -> bool:
    """Whether each old object is still there, or lay where the new map would show it."""
    total, missing, old_extent = 0, [], _Extent()
    for key, facts in _subjects(old, old_extent):
        total += 1
        position = position_in(facts)
        row = database.execute("SELECT lat, lon FROM subject WHERE key = ?", [key]).fetchone()
        is_kept = row and position and distance_km(position, Position(*row)) <= MAX_MOVE_KM
        if not is_kept and not (extent.holds(position) and not extent.classes.isdisjoint(facts.get(TYPE, ())[:1])):
            missing.append(position)
    if extent.area and old_extent.area and any(map(old_extent.holds, missing)):
        # Roads and rivers run on beyond the cut, and say nothing of where it is.
        allowed = MAX_LOST_SHARE * total
        return sum(map(old_extent.holds, missing)) <= allowed and len(missing) <= MAX_DROPPED_SHARE * total
    return len(missing) <= max(MAX_LOST_SHARE * total, min(MAX_CLOSED_PLACES, MAX_DROPPED_SHARE * total))


def _shares_subjects(database: sqlite3.Connection, old: Path) -> bool:
    """A file that was edited in place may have grown or shrunk at will, but is still about some of the same things."""
    find = "SELECT 1 FROM subject WHERE key = ?"
    is_shared = [bool(database.execute(find, [key]).fetchone()) for key, _ in _subjects(old, _Extent())]
    (new_count,) = database.execute("SELECT COUNT(*) FROM subject").fetchone()
    return bool(sum(is_shared) >= (1 - MAX_DROPPED_SHARE) * min(len(is_shared), max(new_count, 1)))


def _dropped_share(database: sqlite3.Connection, old: Path) -> float:
    total = dropped = 0
    for key, facts in _subjects(old, _Extent()):
        for name in facts:
            total += 1
            dropped += not database.execute("SELECT 1 FROM property WHERE key = ?", [hash((key, name))]).fetchone()
    return dropped / max(total, 1)


def _subjects(path: Path, extent: _Extent) -> Iterator[tuple[str, Facts]]:
    """What a snapshot describes, each under a key that lasts. What it says of itself goes into ``extent``."""
    for subject, facts in read_snapshot(path):
        extent.classes.update(facts.get(_CLASS, ()))
        if _AREA in facts:
            extent.area = read_wkt(lexical(facts[_AREA][0]))
            shapely.prepare(extent.area)
        if subject.startswith(_UNDESCRIBED):
            continue
        # A blank node and a negative id are numbered anew at every saving.
        if subject.startswith(f"<{RESOURCE}blank:") or (subject.startswith(f"<{OSM}") and "/-" in subject):
            if LABEL in facts or TYPE in facts:
                yield " ".join(sorted(facts.get(LABEL) or facts[TYPE])), facts
        else:
            yield subject, facts
