"""Merging one snapshot into the store and the index."""

import json
import marshal
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import shapely
from tqdm import tqdm

from geosdk.knowledge.base import countries_by_code
from geosdk.knowledge.coverage import Sources
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.spatial import SpatialIndex
from geosdk.knowledge.store import select
from geosdk.knowledge.terms import SMALL_TOWN_SOURCE
from geosdk.setup.compiler import containment, disagreements, twins
from geosdk.setup.compiler.held import HeldThings
from geosdk.setup.compiler.index import Index, shape_of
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
    open_snapshot,
    position_in,
    read_snapshot,
    term,
)  # fmt: skip

SCHEMA = f"""
CREATE TABLE spool (block BLOB);
CREATE TABLE drawing (node TEXT, wkt TEXT);
CREATE INDEX by_node ON drawing (node);
CREATE TABLE twin (is_new INTEGER, entity TEXT, rank INTEGER, facts TEXT);
CREATE INDEX by_entity ON twin (is_new, entity, rank);
{twins.SCHEMA} {containment.SCHEMA}
"""
SPOOLED = 100
SMALL_TOWNS_FILE = "world-towns.nq.xz"
_FORMER = {*FORMER.values(), FORMER_PLACE}
_WHEREABOUTS = {TYPE, LAT, LON, GEOMETRY}
_SOURCE = term("gs:Source")
_NOTHING = Thing("")


class Merge:
    def __init__(self, loader: Loader, index: Index, scratch: sqlite3.Connection, kind: str) -> None:
        self._loader, self._index, self._scratch, self._kind = loader, index, scratch, kind
        self._twins: dict[str, str] = {}
        self._renamed: set[str] = set()
        self._held = HeldThings(index)

    def lay(self, paths: Sequence[Path]) -> None:
        """Take the world snapshot as it is: it comes first, and its recipe has settled its disagreements."""

        def loaded() -> Iterator[str]:
            # Small towns come last and start a batch, so that neither the named graphs nor the default one take more
            # than two: the store would merge those into files that it does not compress.
            for path in sorted(paths, key=lambda path: path.name == SMALL_TOWNS_FILE):
                graph = f" <{SMALL_TOWN_SOURCE}> .\n" if path.name == SMALL_TOWNS_FILE else ""
                if graph:
                    self._loader.send()
                with open_snapshot(path) as lines:
                    while block := lines.readlines(1 << 20):
                        self._loader.add([line.replace(graph, " .\n") for line in block] if graph else block)
                        yield from block

        drawn = []
        for subject, facts in _progress(grouped(loaded()), "Indexing the world"):
            self._note_drawing(subject, facts)
            if GEOMETRY in facts:
                drawn.append((subject, facts))
            elif _is_entity(facts):
                self._index.add(subject, facts, [], self._kind)
        for subject, facts in drawn:
            self._index.add(subject, facts, self._drawings(facts), self._kind)
        self._loader.flush()

    def merge(self, path: Path, graph: str) -> None:
        sources = Sources(lambda query: select(self._loader.store, query))
        admission = Admission(sources.claims, self._kind)
        finder = twins.Twins(self._index, self._held, self._scratch, self._kind)
        chains = containment.Chains(self._scratch, self._thing)
        for subject, facts in _progress(self._spooled(path), f"Matching {path.name}"):
            self._note_drawing(subject, facts)
            if _is_entity(facts) or self._kind == "rdf":
                finder.note(subject, facts)
                if self._kind == "dbpedia":
                    chains.note(subject, facts)
        self._twins = finder.settle(self._shape_at)
        self._renamed = {subject for subject, entity in self._twins.items() if subject != entity}
        for subject, facts in _progress(self._replayed(), f"Indexing {path.name}"):
            if subject in finder.renumbered:
                self._take(f"{subject[:-1]}#{graph.rpartition(':')[2]}", facts, graph, admission, chains)
            elif subject not in finder.clashes:
                self._take(subject, facts, graph, admission, chains)
        self._loader.send()
        self._merge_twins(graph, {source.iri for source in sources.all() if source.model_written})
        countries = countries_by_code(lambda query: select(self._loader.store, query), self._index)
        for subject, facts in containment.by_outline(self._index, self._held.first_new, countries, self._kind):
            self._loader.add(lines_of(subject, facts, graph))
        self._loader.flush()

    def _spooled(self, path: Path) -> Iterator[tuple[str, Facts]]:
        """Read the snapshot, keeping its parsed form: loading that again takes a third of the time."""
        subjects = read_snapshot(path)
        while block := list(islice(subjects, SPOOLED)):
            self._scratch.execute("INSERT INTO spool VALUES (?)", [marshal.dumps(block)])
            yield from block

    def _replayed(self) -> Iterator[tuple[str, Facts]]:
        for (block,) in self._scratch.execute("SELECT block FROM spool ORDER BY rowid"):
            yield from marshal.loads(block)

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
            facts[TYPE] = admission.classes(facts[TYPE], position_in(facts), is_twin=is_held)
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
            self._index.add(subject, facts, self._drawings(facts), self._kind)

    def _merge_twins(self, graph: str, model_written: set[str]) -> None:
        spatial = SpatialIndex(self._index)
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
            number = self._index.number_of(entity[1:-1])
            # A twin of the same snapshot only fills gaps.
            kind = "dbpedia" if is_new else self._kind
            verdict = disagreements.reconcile(held, described, kind, model_written, self._shape_at)
            for quad in verdict.removed:
                self._loader.remove(quad)
            self._loader.add(lines_of(entity, verdict.added, graph))
            if number is None:
                self._index.add(entity, verdict.facts, self._drawings(verdict.facts), self._kind)
            elif verdict.added:
                drawings = self._drawings(verdict.facts) if _WHEREABOUTS & verdict.added.keys() else None
                self._index.revise(number, verdict.facts, drawings, self._kind)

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
        shape = shape_of({}, self._drawings({GEOMETRY: [node]}))
        return shapely.Point() if shape is None or isinstance(shape, tuple) else shape


def _is_entity(facts: Facts) -> bool:
    """Not a geometry node, a coverage claim or a source."""
    if TYPE in facts and _SOURCE in facts[TYPE]:
        return False
    return LABEL in facts or LAT in facts or GEOMETRY in facts or (TYPE in facts and WKT not in facts)


def _progress(subjects: Iterator[tuple[str, Facts]], doing: str) -> Iterator[tuple[str, Facts]]:
    yield from tqdm(subjects, doing, unit=" subjects", leave=False, disable=None)
