"""Merging one snapshot into the store and the index."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import shapely

from geosdk._progress import stage_bar
from geosdk.knowledge.base import countries_by_code
from geosdk.knowledge.borders import Borders
from geosdk.knowledge.coverage import Sources
from geosdk.knowledge.gazetteer import Gazetteer, Thing
from geosdk.knowledge.geodesy import Box
from geosdk.knowledge.spatial import SpatialIndex
from geosdk.setup.compiler import containment, disagreements, twins
from geosdk.setup.compiler.held import HeldThings
from geosdk.setup.compiler.index import Index, shape_of
from geosdk.setup.compiler.layer import Layer
from geosdk.setup.compiler.loader import Loader, facts_in
from geosdk.setup.compiler.rules import Admission
from geosdk_snapshots.dbpedia.ontology import FORMER, FORMER_PLACE, MARKS_OF_AN_END
from geosdk_snapshots.statements import (
    GEOMETRY,
    LABEL,
    LAT,
    LON,
    SAME_AS,
    TYPE,
    WKT,
    Facts,
    grouped,
    lines_of,
    position_in,
    term,
)  # fmt: skip

SCHEMA = f"""
CREATE TABLE drawing (node TEXT, wkt TEXT);
CREATE INDEX by_node ON drawing (node);
CREATE TABLE twin (is_new INTEGER, entity TEXT, rank INTEGER, facts TEXT);
CREATE INDEX by_entity ON twin (is_new, entity, rank);
{twins.SCHEMA} {containment.SCHEMA}
"""
_FORMER = {*FORMER.values(), FORMER_PLACE}
_WHEREABOUTS = {TYPE, LAT, LON, GEOMETRY}
_SOURCE = term("gs:Source")
_NOTHING = Thing("")


class Merge:
    """``box`` comes to hold the position of all that an imported snapshot describes."""

    def __init__(
        self, layer: Layer, loader: Loader, index: Index, earlier: Gazetteer, scratch: sqlite3.Connection
    ) -> None:
        self._layer, self._loader, self._index, self._earlier, self._scratch = layer, loader, index, earlier, scratch
        self._kind = layer.kind
        self._twins: dict[str, str] = {}
        self._renamed: set[str] = set()
        self._held = HeldThings(earlier, layer.kind)
        self.box: Box | None = None

    def lay(self) -> None:
        """Take a snapshot of the world as it is: it comes first, and its recipe has settled its disagreements."""
        drawn = []
        for subject, facts in self._subjects("Indexing", self._loader):
            self._note_drawing(subject, facts)
            if GEOMETRY in facts:
                drawn.append((subject, facts))
            elif _is_entity(facts):
                self._index.add(subject, facts, [])
        for subject, facts in drawn:
            self._index.add(subject, facts, self._drawings(facts))

    def merge(self, borders: Borders | None) -> None:
        graph, sources = self._layer.graph, Sources(self._loader.select)
        admission = Admission(sources.claims, self._kind)
        finder = twins.Twins(self._earlier, self._held, self._scratch, self._kind)
        chains = containment.Chains(self._scratch, self._thing)
        for subject, facts in self._subjects("Matching"):
            self._note_drawing(subject, facts)
            if _is_entity(facts) or self._kind == "rdf":
                if position := position_in(facts):
                    self._note_position(*position)
                finder.note(subject, facts, position)
                if self._kind == "dbpedia":
                    chains.note(subject, facts)
        self._twins = finder.settle(self._shape_at)
        if finder.renumbered:  # by a map that may lie anywhere
            self.box = Box(-180, -90, 180, 90)
        self._renamed = {subject for subject, entity in self._twins.items() if subject != entity}
        for subject, facts in self._subjects("Indexing"):
            if subject in finder.renumbered:
                self._take(f"{subject[:-1]}#{graph.rpartition(':')[2]}", facts, graph, admission, chains)
            elif subject not in finder.clashes:
                self._take(subject, facts, graph, admission, chains)
        self._index.flush()
        self._merge_twins(graph, {source.iri for source in sources.all() if source.model_written})
        self._index.flush()
        known = Gazetteer([*self._earlier.files, self._index.file])
        countries = countries_by_code(self._loader.select, known)
        placed = containment.by_outline(self._index, known, borders, countries, self._kind)
        for subject, facts in stage_bar(f"Placing {self._layer.name}", placed, unit="entities"):
            self._loader.add(lines_of(subject, facts, graph))

    def _subjects(self, doing: str, loader: Loader | None = None) -> Iterator[tuple[str, Facts]]:
        def lines(bar: Any) -> Iterable[str]:
            for block, stored in self._layer.blocks():
                if loader:
                    loader.add(stored)
                yield from block
                bar.update(len(block))

        with stage_bar(f"{doing} {self._layer.name}", unit="quads", total=self._layer.quads, unit_scale=True) as bar:
            yield from grouped(lines(bar))

    def _note_position(self, lat: float, lon: float) -> None:
        west, south, east, north = self.box or (lon, lat, lon, lat)
        if not (self.box and west <= lon <= east and south <= lat <= north):
            self.box = Box(min(west, lon), min(south, lat), max(east, lon), max(north, lat))

    def _take(self, subject: str, facts: Facts, graph: str, admission: Admission, chains: containment.Chains) -> None:
        entity = self._twins.get(subject)
        if self._kind == "dbpedia" and facts.keys() == {LABEL}:
            if entity is None:
                self._loader.add(lines_of(subject, facts, graph))
                self._index.mention(subject, facts)
            return
        known = self._thing(subject) if entity else None
        is_held = bool(known and known.classes)
        is_former = not _FORMER.isdisjoint(facts.get(TYPE, ()))
        implied = chains.implied(facts) if self._kind == "dbpedia" and not (is_held or is_former) else {}
        for predicate, values in facts.items() if self._renamed else ():
            if predicate != SAME_AS and not self._renamed.isdisjoint(values):
                facts[predicate] = list(dict.fromkeys(self._twins.get(value, value) for value in values))
        of_world = bool(known and admission.speaks_for(known.classes))
        if self._kind == "dbpedia" and is_held and (is_former or of_world):
            # An article may date the end of an earlier state of the same name.
            facts = {name: values for name, values in facts.items() if name not in (TYPE, *MARKS_OF_AN_END)}
        if TYPE in facts:
            position = position_in(facts) if self._kind == "dbpedia" else None
            facts[TYPE] = admission.classes(facts[TYPE], position, is_twin=is_held)
        facts = admission.values(facts, self._thing, of_world=of_world)
        for predicate, values in implied.items():
            facts[predicate] = list(dict.fromkeys([*facts.get(predicate, ()), *values]))
        if entity:
            links = [it for it in (*facts.get(SAME_AS, ()), subject) if it != entity]
            row = (known is _NOTHING, entity, subject != entity, json.dumps(facts | {SAME_AS: links}))
            self._scratch.execute("INSERT INTO twin VALUES (?, ?, ?, ?)", row)
            return
        self._loader.add(lines_of(subject, facts, graph))
        if _is_entity(facts):
            self._index.add(subject, facts, self._drawings(facts))

    def _merge_twins(self, graph: str, model_written: set[str]) -> None:
        spatial = SpatialIndex(self._earlier)
        # Twins of this snapshot's own entities come last: only they must wait for its loading to end.
        rows = self._scratch.execute("SELECT is_new, entity, facts FROM twin ORDER BY is_new, entity, rank, rowid")
        is_loaded = False
        for (is_new, entity), group in groupby(rows, lambda row: row[:2]):
            described: list[Facts] = [json.loads(facts) for *_, facts in group]
            if is_new and not is_loaded:
                self._loader.flush()
                is_loaded = True
            held = self._loader.held(entity)
            if self._kind == "dbpedia" and any(disagreements.adds_measure(it, held) for it in described):
                thing = self._thing(entity)
                if thing.has_shape:
                    shape = spatial.shape(thing)
                    described = [disagreements.without_mismeasured(it, shape) for it in described]
            # A twin of the same snapshot only fills gaps.
            kind = "dbpedia" if is_new else self._kind
            verdict = disagreements.reconcile(held, described, kind, model_written, self._shape_at)
            for quad in verdict.removed:
                self._loader.remove(quad)
            self._loader.add(lines_of(entity, verdict.added, graph))
            if is_new or verdict.added:
                drawings = self._drawings(verdict.facts) if _WHEREABOUTS & verdict.added.keys() else None
                if not self._index.revise(entity, verdict.facts, drawings):
                    self._index.add(entity, verdict.facts, self._drawings(verdict.facts))

    def _thing(self, iri: str) -> Thing:
        """What the earlier snapshots know of a term of this one."""
        return self._held.get(self._twins.get(iri, iri)[1:-1]) or _NOTHING

    def _note_drawing(self, subject: str, facts: Facts) -> None:
        if WKT in facts:
            self._scratch.executemany("INSERT INTO drawing VALUES (?, ?)", [(subject, fact) for fact in facts[WKT]])

    def _drawings(self, facts: Facts) -> list[str]:
        found = list(facts.get(WKT, ()))
        for node in facts.get(GEOMETRY, ()):
            own = [wkt for (wkt,) in self._scratch.execute("SELECT wkt FROM drawing WHERE node = ?", [node])]
            found += own or (facts_in(self._loader.held(node)).get(WKT, []) if node.startswith("<") else [])
        return found

    def _shape_at(self, node: str) -> Any:
        shape = shape_of(None, self._drawings({GEOMETRY: [node]}))
        return shapely.Point() if shape is None or isinstance(shape, tuple) else shape


def _is_entity(facts: Facts) -> bool:
    """Not a geometry node, a coverage claim or a source."""
    if TYPE in facts and _SOURCE in facts[TYPE]:
        return False
    return LABEL in facts or LAT in facts or GEOMETRY in facts or (TYPE in facts and WKT not in facts)
