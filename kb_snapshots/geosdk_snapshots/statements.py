"""Snapshot files: N-Quads in which each subject's lines stand together. Terms stay as N-Triples."""

import gzip
import io
import lzma
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from json.encoder import encode_basestring
from pathlib import Path
from typing import IO, Any

import pyoxigraph as ox
import shapely

from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.terms import OSM, RESOURCE, SOURCE, expand, shorten

Facts = dict[str, list[str]]
"""A subject's objects, by predicate."""


@cache
def term(name: str) -> str:
    return f"<{expand(name)}>"


TYPE, LABEL, ALIAS, SAME_AS = map(term, ("rdf:type", "rdfs:label", "skos:altLabel", "owl:sameAs"))
LAT, LON, GEOMETRY, WKT = map(term, ("wgs:lat", "wgs:long", "geo:hasGeometry", "geo:asWKT"))
COUNTRY, STATE, CITY = map(term, ("dbo:country", "dbo:state", "dbo:city"))
REDIRECTED_FROM = term("gs:redirectedFrom")
WIKIDATA = "http://www.wikidata.org/entity/"
# OpenStreetMap's own precision, about a centimetre.
DECIMALS = 7


def text(value: str, language: str = "") -> str:
    # JSON's string escapes are a subset of N-Quads'.
    return encode_basestring(value) + (f"@{language}" if language else "")


def typed(value: object, datatype: str) -> str:
    return f'"{value}"^^{term(datatype)}'


def lexical(literal: str) -> str:
    """The text of a literal; of an IRI, nothing."""
    if not literal.startswith('"'):
        return ""
    if "\\" not in literal:
        return literal[1 : literal.rindex('"')]
    (quad,) = ox.parse(f"<a:> <a:> {literal} .", ox.RdfFormat.N_TRIPLES, lenient=True)
    assert isinstance(quad.object, ox.Literal)
    return quad.object.value


def numbers(literals: Iterable[str]) -> list[float]:
    """The finite numbers among some terms."""
    found = []
    for literal in literals:
        try:
            value = float(lexical(literal))
        except ValueError:
            continue
        if math.isfinite(value):
            found.append(value)
    return found


def position_in(facts: Facts) -> Position | None:
    if LAT not in facts:
        return None
    lats, lons = numbers(facts[LAT]), numbers(facts.get(LON, ()))
    return Position(lats[0], lons[0]) if lats and lons and abs(lats[0]) <= 90 and abs(lons[0]) <= 180 else None


def lines_of(subject: str, facts: Facts, graph: str) -> list[str]:
    return [f"{subject} {predicate} {value} {graph} .\n" for predicate, values in facts.items() for value in values]


def open_snapshot(path: Path) -> IO[str]:
    packed = lzma.open(path) if path.suffix == ".xz" else gzip.open(path)  # noqa: SIM115
    return io.TextIOWrapper(packed, encoding="utf-8", newline="\n")


def grouped(lines: Iterable[str]) -> Iterator[tuple[str, Facts]]:
    """Each subject of a snapshot's lines, with its facts."""
    current = ""
    facts: Facts = {}
    for line in lines:
        subject, predicate, rest = line.split(" ", 2)
        if subject != current:
            if facts:
                yield current, facts
            current, facts = subject, {}
        value = rest.rpartition(" <")[0]
        if predicate in facts:
            facts[predicate].append(value)
        else:
            facts[predicate] = [value]
    if facts:
        yield current, facts


def read_snapshot(path: Path) -> Iterator[tuple[str, Facts]]:
    with open_snapshot(path) as lines:
        yield from grouped(lines)


def graph_of(kind: str, name: str) -> str:
    return f"<{SOURCE}{kind}:{name}>"


class SnapshotWriter:
    """Writes one source, and counts what it wrote and what its importer left out. Add each subject once."""

    def __init__(self, file: IO[str], graph: str) -> None:
        self.graph = graph
        self.name = graph[:-1].rpartition(":")[2]
        self.quads = 0
        self.entities = 0
        self.skipped: Counter[str] = Counter()
        self._file = file
        self._classes: Counter[str] = Counter()
        self._geometries = 0

    @property
    def classes(self) -> dict[str, int]:
        return {shorten(name[1:-1]): count for name, count in self._classes.most_common()}

    def add(self, subject: str, facts: Facts) -> None:
        lines = lines_of(subject, facts, self.graph)
        self.quads += len(lines)
        self._file.write("".join(lines))

    def add_entity(self, subject: str, facts: Facts, position: Position | None = None, shape: Any = None) -> None:
        """Add a counted entity. With a position it is a GeoSPARQL feature, drawn as ``shape`` or a point."""
        self.entities += 1
        self._classes.update(facts.get(TYPE, ()))
        if position is None:
            self.add(subject, facts)
            return
        self._geometries += 1
        node = f"<{RESOURCE}geometry:{self.graph[1:-1].removeprefix(SOURCE)}:{self._geometries}>"
        lat, lon = (round(degrees, DECIMALS) for degrees in position)
        where = {LAT: [typed(lat, "xsd:double")], LON: [typed(lon, "xsd:double")], GEOMETRY: [node]}
        self.add(subject, facts | where)
        self.add(node, {WKT: [typed(f"POINT({lon} {lat})", "geo:wktLiteral") if shape is None else _wkt(shape)]})

    def describe(
        self,
        label: str,
        licence: str,
        area: Any = None,
        complete: Mapping[str, str] | None = None,
        stated: Facts | None = None,
    ) -> None:
        """Say what the source is. ``complete`` has a phrase for each class held in full in ``area``."""
        facts = {TYPE: [term("gs:Source")], LABEL: [text(label, "en")], term("dct:license"): [text(licence)]}
        if area is not None and not area.is_empty:
            facts[term("gs:coversArea")] = [_wkt(area)]
            for name, phrase in (complete or {}).items():
                node = f"{self.graph[:-1]}:coverage:{name}>"
                facts.setdefault(term("gs:coverage"), []).append(node)
                claim = {"gs:class": term(name), "gs:extent": text("all"), "rdfs:comment": text(phrase, "en")}
                self.add(node, {term(predicate): [value] for predicate, value in claim.items()})
        self.add(self.graph, facts | (stated or {}))


@contextmanager
def write_snapshot(path: Path, graph: str) -> Iterator[SnapshotWriter]:
    """Write ``.nq.gz``, which is quick, or ``.nq.xz``, which is small. The same facts give the same bytes."""
    with _writing(path) as file:
        yield SnapshotWriter(file, graph)


def copy_renamed(path: Path, copy: Path, kind: str, name: str, new_name: str) -> None:
    """Copy a snapshot as if it had been imported under another name, which its graph and its own nodes bear."""
    own = re.compile(rf"(<(?:{SOURCE}|{RESOURCE}\w+:){kind}:|<{re.escape(OSM)}\w+/-\d+#){name}(?=[:>])")
    with open_snapshot(path) as lines, _writing(copy) as file:
        while block := lines.readlines(1 << 20):
            file.write(own.sub(rf"\g<1>{new_name}", "".join(block)))


@contextmanager
def _writing(path: Path) -> Iterator[IO[str]]:
    with (
        lzma.LZMAFile(path, "w") if path.suffix == ".xz" else gzip.GzipFile(path, "wb", 1, mtime=0) as packed,
        io.TextIOWrapper(packed, encoding="utf-8", newline="\n") as file,
    ):
        yield file


def _wkt(shape: Any) -> str:
    return typed(shapely.to_wkt(shape, rounding_precision=DECIMALS).replace(", ", ","), "geo:wktLiteral")
