"""Writing the geographic part of DBpedia's dumps as a snapshot."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import shapely

from geosdk._progress import stage_bar

from ..scratch import scratch
from ..statements import COUNTRY, LABEL, REDIRECTED_FROM, SAME_AS, TYPE, Facts, SnapshotWriter
from . import ontology, values
from .staging import CACHED, NAMES, REDIRECTS, SCHEMA, Staging

LICENCE = "CC BY-SA 3.0"
# A building is in a town, in a county, in a state, in a country.
DEEPEST_NESTING = 4
_LOCATING = frozenset((*values.COORDINATES, *ontology.CONTAINMENT, *ontology.TIES, REDIRECTS))


@dataclass(frozen=True)
class Cut:
    """Keeps what lies in ``area``, a lon-lat geometry, or is said to be in ``countries`` (IRIs)."""

    area: Any
    countries: frozenset[str] = frozenset()


def import_dbpedia(dumps: Sequence[Path], writer: SnapshotWriter, work: Path, cut: Cut | None = None) -> None:
    with scratch(work, SCHEMA) as database:
        staging = Staging(database)
        if cut:
            staged = _stage_within(cut, staging, dumps, writer.skipped)
        else:
            staging.load(dumps, writer.skipped)
        for subject, facts in stage_bar("Choosing", staging, unit="resources"):
            if classes := values.classes_of(facts):
                _write(writer, staging, subject, facts, classes)
            else:
                writer.skipped["resources that are not geographic"] += 1
        if cut and (unnamed := staging.pointed_at() - staged):
            staging.load(
                list(staging.naming),
                Counter(),
                lambda subject, predicate: predicate in NAMES and ontology.respelled(subject) in unnamed,
            )
        # An architect or a style is kept by name only, so that a fact about it can be worded.
        for iri, facts in staging.only_pointed_at():
            if label := values.label_of(iri, facts):
                writer.add(iri, {LABEL: [label]})
    writer.describe("DBpedia", LICENCE)


def _stage_within(cut: Cut, staging: Staging, dumps: Sequence[Path], skipped: Counter[str]) -> set[str]:
    """Read the dumps for where things are, and then again for all else of those in the cut, which are returned."""
    staging.load(dumps, skipped, lambda _, predicate: predicate in _LOCATING)
    inside, is_inside = {f"<{iri}>" for iri in cut.countries}, _test_of(cut, staging)
    for subject, facts in stage_bar("Cutting", staging, unit="resources"):
        if is_inside(subject, facts):
            inside.add(subject)
        else:
            skipped["resources outside the cut"] += 1
    wanted = staging.with_old_titles(inside)
    staging.clear()
    staging.load(
        dumps, Counter(), lambda subject, predicate: predicate != REDIRECTS and ontology.respelled(subject) in wanted
    )
    return wanted


def _write(writer: SnapshotWriter, staging: Staging, subject: str, facts: Facts, classes: list[str]) -> None:
    kept, dropped = values.tidied(subject, facts)
    position = values.position_of(facts)
    dropped += position is None and not values.COORDINATES.isdisjoint(facts)
    if dropped:
        writer.skipped["impossible or contradictory values"] += dropped
    targets = [
        value
        for predicate, objects in kept.items()
        for value in objects
        if value[0] == "<" and predicate != SAME_AS and "dbpedia.org/resource/" in value
    ]
    staging.mark_written(subject, targets)
    if old_titles := staging.redirects_to(subject):
        kept[REDIRECTED_FROM] = old_titles
    writer.add_entity(subject, {TYPE: classes} | kept, position)


def _test_of(cut: Cut, staging: Staging) -> Callable[[str, Facts], bool]:
    countries = {f"<{iri}>" for iri in cut.countries}
    shapely.prepare(cut.area)

    @lru_cache(CACHED)
    def leads_to_country(iri: str, depth: int) -> bool:
        return iri in countries or (depth > 0 and is_held(staging[iri], depth - 1))

    def is_held(facts: Facts, depth: int) -> bool:
        # A stated country settles it: a place in the Alps is not in every country that the Alps are in.
        links = (COUNTRY,) if COUNTRY in facts else ontology.CONTAINMENT
        return any(leads_to_country(it, depth) for link in links for it in facts.get(link, ()))

    def is_inside(subject: str, facts: Facts) -> bool:
        position = values.position_of(facts)
        if position and shapely.intersects_xy(cut.area, position.lon, position.lat):
            return True
        return bool(countries) and (
            subject in countries
            or is_held(facts, DEEPEST_NESTING)
            or any(it in countries for tie in ontology.TIES for it in facts.get(tie, ()))
        )

    return is_inside
