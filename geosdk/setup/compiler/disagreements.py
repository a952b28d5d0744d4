"""Whose value stands when two sources describe one entity.

The order is: the user's own facts, the world snapshot's published sources, OpenStreetMap, the world
snapshot's model-written notes, DBpedia. Snapshots are merged in nearly that order, so the value that is
held stands, except against the user's own, and where OpenStreetMap meets a note or brings an outline.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyoxigraph as ox
import shapely

from geosdk.knowledge.terms import SOURCE
from geosdk.setup.compiler.loader import HeldQuads, facts_in
from geosdk_snapshots.statements import (
    ALIAS,
    GEOMETRY,
    LABEL,
    REDIRECTED_FROM,
    SAME_AS,
    TYPE,
    Facts,
    lexical,
    numbers,
    term,
)  # fmt: skip

ADDITIVE = (TYPE, ALIAS, SAME_AS, REDIRECTED_FROM)
OTHER_GEOMETRY = term("gs:otherGeometry")
# A length or an area that is this many times off the drawn one has the wrong unit, or is another thing's.
MISMEASURED = 3.0
METRES_A_DEGREE = 111_195
_LENGTH, _AREA = term("dbo:length"), term("dbo:areaTotal")


@dataclass
class Verdict:
    """The facts that an entity ends with, those of them that are new, and the quads that gave way."""

    facts: Facts
    added: Facts = field(default_factory=dict)
    removed: list[ox.Quad] = field(default_factory=list)

    def add(self, predicate: str, values: Collection[str]) -> None:
        known = self.facts.setdefault(predicate, [])
        if fresh := [it for it in dict.fromkeys(values) if it not in known]:
            known += fresh
            self.added.setdefault(predicate, []).extend(fresh)


def reconcile(
    held: HeldQuads, twins: list[Facts], kind: str, model_written: Collection[str], shape_at: Callable[[str], Any]
) -> Verdict:
    """Merge the facts of an entity's twins, from a snapshot of this ``kind``, into those that are held."""
    verdict = Verdict(facts_in(held))
    for facts in twins:
        for predicate, values in facts.items():
            standing = held.get(predicate, []) if predicate not in verdict.added else []
            is_new = predicate in ADDITIVE or not verdict.facts.get(predicate)
            if is_new or (kind == "osm" and predicate == GEOMETRY and _goes_on(values[0], standing, shape_at)):
                verdict.add(predicate, values)
            elif standing and _overrules(kind, predicate, values, standing, model_written, shape_at):
                verdict.removed += standing
                losers, verdict.facts[predicate] = verdict.facts[predicate], []
                verdict.add(predicate, values)
                _keep_aside(verdict, predicate, losers)
            else:
                _keep_aside(verdict, predicate, values)
    return verdict


def without_mismeasured(facts: Facts, shape: Any) -> Facts:
    """Drop a length or an area that the entity's drawn geometry belies."""
    points = shapely.get_coordinates(shape)
    points[:, 0] = (points[:, 0] - points[0, 0]) * np.cos(np.radians(points[:, 1]))
    flat = shapely.transform(shape, lambda _: points * METRES_A_DEGREE)
    predicate, drawn = (_AREA, flat.area) if flat.area > 0 else (_LENGTH, flat.length)
    is_belied = any(not drawn / MISMEASURED <= it <= drawn * MISMEASURED for it in numbers(facts.get(predicate, ())))
    return {name: values for name, values in facts.items() if not (is_belied and name == predicate)}


def adds_measure(facts: Facts, held: HeldQuads) -> bool:
    return any(measure in facts and measure not in held for measure in (_LENGTH, _AREA))


def _goes_on(node: str, standing: list[ox.Quad], shape_at: Callable[[str], Any]) -> bool:
    """Whether it draws more of a street than a neighbouring extract did."""
    line = shape_at(node)
    if line.area > 0 or line.length == 0 or not any(map(_is_from_osm, standing)):
        return False
    return not any(shape_at(str(quad.object)).covers(line) for quad in standing)


def _is_from_osm(quad: ox.Quad) -> bool:
    return str(quad.graph_name).startswith(f"<{SOURCE}osm:")


def _overrules(
    kind: str,
    predicate: str,
    values: list[str],
    standing: list[ox.Quad],
    model_written: Collection[str],
    shape_at: Callable[[str], Any],
) -> bool:
    holders = {str(quad.graph_name)[1:-1] for quad in standing}
    if kind != "osm" or predicate == LABEL or any(map(_is_from_osm, standing)):
        return kind == "rdf"
    # A closed outline is whole, and sharper than the world's. A line is only the stretch in the extract.
    return bool(shape_at(values[0]).area > 0) if predicate == GEOMETRY else holders.issubset(model_written)


def _keep_aside(verdict: Verdict, predicate: str, losers: list[str]) -> None:
    """A name or a drawing that lost is still true; another value stays only in its snapshot's file."""
    if predicate == LABEL:
        labels = set(map(lexical, verdict.facts[LABEL]))
        verdict.add(ALIAS, [loser for loser in losers if lexical(loser) not in labels])
    elif predicate == GEOMETRY:
        verdict.add(OTHER_GEOMETRY, [loser for loser in losers if loser not in verdict.facts[GEOMETRY]])
