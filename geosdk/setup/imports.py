"""From the arguments of each ``kb`` command to the import that it asks for."""

import difflib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import shapely

from geosdk._extras import require
from geosdk.errors import InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.names import name_key
from geosdk.knowledge.reverse import surroundings
from geosdk.photos.sources import printable
from geosdk.setup.snapshots import Import
from geosdk_snapshots.dbpedia import importer as dumps_importer
from geosdk_snapshots.osm.area import read_area
from geosdk_snapshots.own import import_rdf
from geosdk_snapshots.statements import SnapshotWriter

File = str | os.PathLike[str]
Known = Callable[[], KnowledgeBase]
# About 2 km, for the piers and beaches that a coastline at 1:10 million leaves at sea.
COAST_DEGREES = 0.02
LONGEST_STEM = 50


def osm(extract: File, name: str | None, area: File | None) -> Import:
    return osm_within(_readable(extract), name, read_area(_readable(area)) if area else None)


def dbpedia(dumps: Sequence[File], name: str | None, countries: Sequence[str], area: Any) -> Import:
    if not dumps:
        raise InputError("No dump was given; name at least one N-Triples or Turtle file of DBpedia.")
    if isinstance(countries, str):
        countries = [countries]
    if countries and area is not None:
        raise InputError("Both countries and a box were given; cut by one of them.")
    return dbpedia_within(dumps, name, countries, area)


def dbpedia_within(dumps: Sequence[File], name: str | None, countries: Sequence[str], area: Any) -> Import:
    """With both ``countries`` and ``area``, positions are cut by the area alone."""
    paths = sorted({_readable(dump) for dump in dumps}, key=lambda path: (path.name, path))
    cut = [*sorted(map(name_key, countries)), *([area.wkt] if area is not None else [])]

    def write(writer: SnapshotWriter, work: Path, known: Known) -> None:
        by_area = None if area is None else dumps_importer.Cut(area)
        dumps_importer.import_dbpedia(paths, writer, work, _cut_to(countries, area, known()) if countries else by_area)

    where = ", ".join(countries) or (area is not None and "{1:g},{0:g},{3:g},{2:g}".format(*area.bounds))
    source = ", ".join(printable(path.name) for path in paths) + (f"; cut to {where}" if where else "")
    usual = "dbpedia" if len(paths) > 1 else _stem(paths[0])
    licence = dumps_importer.LICENCE
    return Import("dbpedia", name or usual, bool(name), source, licence, [*paths, *cut], write)


def rdf(file: File, name: str | None, licence: str) -> Import:
    path = _readable(file)
    source = printable(path.name)

    def write(writer: SnapshotWriter, work: Path, known: Known) -> None:
        import_rdf(path, writer, work, label=name or source, licence=licence)

    return Import("rdf", name or _stem(path), bool(name), source, licence, [path, licence], write)


def box_area(box: Sequence[float] | None) -> Any:
    """A box whose west is greater than its east crosses 180°."""
    if box is None:
        return None
    try:
        south, west, north, east = map(float, box)
        is_valid = -90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180 and west != east
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid:
        raise InputError(f"{box!r} is not a box; give SOUTH,WEST,NORTH,EAST in degrees, such as 36.9,-9.6,42.2,-6.1.")
    if west < east:
        return shapely.box(west, south, east, north)
    return shapely.union(shapely.box(west, south, 180, north), shapely.box(-180, south, east, north))


def osm_within(path: Path, name: str | None, area: Any) -> Import:
    require("kb")
    from geosdk_snapshots.osm.importer import LICENCE, import_osm

    def write(writer: SnapshotWriter, work: Path, known: Known) -> None:
        def country_at(position: Position) -> str | None:
            country = surroundings(known(), position).country
            return known().country_codes.get(country.iri) if country else None

        import_osm(path, writer, work, area=area, country_at=country_at)

    inputs: list[Path | str] = [path, "" if area is None else area.wkt]
    return Import("osm", name or _stem(path), bool(name), printable(path.name), LICENCE, inputs, write)


def country_called(wanted: str, knowledge: KnowledgeBase) -> Thing | None:
    """By its ISO code or any of its names."""
    codes = knowledge.country_codes
    coded = knowledge.gazetteer.things(iri for iri, code in codes.items() if code == wanted.strip().upper())
    named = [match.thing for match in knowledge.gazetteer.named([name_key(wanted)]) if match.thing.iri in codes]
    return next(iter(coded + named), None)


def _cut_to(countries: Sequence[str], area: Any, knowledge: KnowledgeBase) -> dumps_importer.Cut:
    chosen = []
    for wanted in countries:
        if (country := country_called(wanted, knowledge)) is None:
            names = [thing.name or "" for thing in knowledge.gazetteer.things(knowledge.country_codes)]
            near = difflib.get_close_matches(wanted.title(), names, 1)
            hint = f"did you mean {near[0]}?" if near else "give a name or an ISO code, such as Portugal or PT."
            raise InputError(f"The bundle knows no country {wanted!r}; {hint}")
        chosen.append(country)
    if area is None:
        pieces = shapely.get_parts([knowledge.spatial.shape(country) for country in chosen])
        area = shapely.union_all(shapely.buffer(pieces, COAST_DEGREES, quad_segs=2))
    return dumps_importer.Cut(area, frozenset(country.iri for country in chosen))


def _readable(file: File) -> Path:
    path = Path(file).expanduser()
    try:
        with path.open("rb") as opened:
            is_empty = not opened.read(1)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); check the path.") from error
    if is_empty or not path.is_file():
        raise InputError(f"{path} is empty, or not a plain file; download or copy it again.")
    return path


def _stem(path: Path) -> str:
    stem = path.name.partition(".")[0].removesuffix("-latest")
    return "-".join(name_key(stem).split())[:LONGEST_STEM] or "snapshot"
