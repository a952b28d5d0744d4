"""The dumps' statements, gathered by subject on disk, since each file holds one aspect of every resource."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from geosdk.knowledge.terms import DBO

from ..rdf_files import dump_lines
from ..statements import LABEL, SAME_AS, TYPE, Facts, term
from . import ontology, values

SCHEMA = """
CREATE TABLE statements (subject TEXT, lines TEXT);
CREATE TABLE redirect (source TEXT PRIMARY KEY, target TEXT) WITHOUT ROWID;
CREATE TABLE pointed_at (iri TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE written (iri TEXT PRIMARY KEY) WITHOUT ROWID;
"""
# Wikipedia's bots mend double redirects, so a longer chain is a loop.
LONGEST_CHAIN = 5
CACHED = 100_000
REDIRECTS = ontology.dbo("wikiPageRedirects")
_BESIDE_THE_ONTOLOGY = {
    TYPE, LABEL, SAME_AS, values.COMMENT, values.PREFERRED, *values.COORDINATES, term("foaf:homepage")
}  # fmt: skip
NAMES = (LABEL, values.PREFERRED)
Choice = Callable[[str, str], bool]
"""Whether to stage a statement, by its subject as the dump spells it and its predicate."""


class Staging:
    """``naming`` are the dumps that have been seen to hold labels."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._written: list[str] = []
        self._pointed_at: set[str] = set()
        self._has_redirects = False
        self._target = lru_cache(CACHED)(self._follow)
        self.naming: dict[Path, None] = {}

    def load(self, dumps: Iterable[Path], skipped: Counter[str], is_chosen: Choice = lambda *_: True) -> None:
        for path in dumps:
            for lines in dump_lines(path, skipped):
                self._stage(path, lines, is_chosen)
        self._database.execute("CREATE INDEX IF NOT EXISTS by_subject ON statements (subject)")
        self._database.execute("CREATE INDEX IF NOT EXISTS by_target ON redirect (target)")
        self._has_redirects = bool(self._database.execute("SELECT 1 FROM redirect LIMIT 1").fetchone())
        self._move_redirected()

    def clear(self) -> None:
        """The redirects stay."""
        self._database.execute("DELETE FROM statements")

    def with_old_titles(self, subjects: set[str]) -> set[str]:
        found, latest = set(subjects), subjects
        for _ in range(LONGEST_CHAIN):
            latest = {title for subject in latest for title in self.redirects_to(subject)} - found
            found |= latest
        return found

    def __iter__(self) -> Iterator[tuple[str, Facts]]:
        rows = self._database.execute("SELECT subject, lines FROM statements ORDER BY subject, rowid")
        for subject, group in groupby(rows, itemgetter(0)):
            yield subject, self._facts([lines for _, lines in group])

    def __getitem__(self, subject: str) -> Facts:
        rows = self._database.execute("SELECT lines FROM statements WHERE subject = ?", [subject])
        return self._facts(blocks) if (blocks := [lines for (lines,) in rows]) else {}

    def redirects_to(self, subject: str) -> list[str]:
        if not self._has_redirects:
            return []
        return [it for (it,) in self._database.execute("SELECT source FROM redirect WHERE target = ?", [subject])]

    def mark_written(self, subject: str, points_at: Iterable[str]) -> None:
        self._written.append(subject)
        self._pointed_at.update(points_at)
        if len(self._written) >= CACHED:
            self._save_marks()

    def pointed_at(self) -> set[str]:
        self._save_marks()
        return {iri for (iri,) in self._database.execute("SELECT iri FROM pointed_at")}

    def only_pointed_at(self) -> Iterator[tuple[str, Facts]]:
        self._save_marks()
        rows = self._database.execute(
            "SELECT iri, lines FROM pointed_at LEFT JOIN statements ON subject = iri "
            "WHERE iri NOT IN (SELECT iri FROM written) ORDER BY iri"
        )
        for iri, group in groupby(rows, itemgetter(0)):
            blocks = [lines for _, lines in group if lines]
            yield iri, self._facts(blocks) if blocks else {}

    def _save_marks(self) -> None:
        self._database.executemany("INSERT INTO written VALUES (?)", zip(self._written))
        self._database.executemany("INSERT OR IGNORE INTO pointed_at VALUES (?)", zip(sorted(self._pointed_at)))
        self._written.clear()
        self._pointed_at.clear()

    def _stage(self, path: Path, lines: list[str], is_chosen: Choice) -> None:
        by_subject: dict[str, list[str]] = {}
        redirects = []
        for line in lines:
            subject, predicate, value = line[:-2].split(" ", 2)
            if predicate in NAMES:
                self.naming[path] = None
            if not (_is_wanted(predicate) and is_chosen(subject, predicate)) or subject[0] == "_" or value[0] == "_":
                continue
            if "%" in value:
                value = ontology.respelled(value)
            if predicate == REDIRECTS:
                redirects.append((ontology.respelled(subject), value))
            elif predicate != SAME_AS or (value := ontology.identity(value) or ""):
                by_subject.setdefault(subject, []).append(f"{predicate} {value}")
        rows = [(ontology.respelled(subject), "\n".join(said)) for subject, said in by_subject.items()]
        self._database.executemany("INSERT INTO statements VALUES (?, ?)", rows)
        self._database.executemany("INSERT OR IGNORE INTO redirect VALUES (?, ?)", redirects)

    def _move_redirected(self) -> None:
        """Only an old title's links pass to its target: a village often redirects to its county."""
        sql = "SELECT source, lines FROM redirect CROSS JOIN statements ON subject = source WHERE instr(lines, ?)"
        moved = [
            (self._follow(source), line)
            for source, lines in self._database.execute(sql, [SAME_AS])
            for line in lines.split("\n")
            if line.startswith(SAME_AS)
        ]
        self._database.execute("DELETE FROM statements WHERE EXISTS (SELECT 1 FROM redirect WHERE source = subject)")
        self._database.executemany("INSERT INTO statements VALUES (?, ?)", moved)

    def _follow(self, iri: str) -> str:
        target = iri
        for _ in range(LONGEST_CHAIN):
            row = self._database.execute("SELECT target FROM redirect WHERE source = ?", [target]).fetchone()
            if row is None:
                return target
            target = row[0]
        return iri

    def _facts(self, blocks: Iterable[str]) -> Facts:
        facts: Facts = {}
        for line in "\n".join(blocks).split("\n"):
            predicate, _, value = line.partition(" ")
            if self._has_redirects and value.startswith("<"):
                value = self._target(value)
            if predicate not in facts:
                facts[predicate] = [value]
            elif value not in facts[predicate]:
                facts[predicate].append(value)
        return facts


@lru_cache(CACHED)
def _is_wanted(predicate: str) -> bool:
    """The ontology's curated properties, not the raw infobox fields or the wiki's bookkeeping."""
    if predicate.startswith(f"<{DBO}wiki"):
        return predicate == REDIRECTS
    return predicate.startswith(f"<{DBO}") or predicate in _BESIDE_THE_ONTOLOGY
