"""What the earlier snapshots know, looked up by any IRI of an entity."""

from functools import lru_cache

from geosdk.knowledge.gazetteer import Gazetteer, Thing
from geosdk.knowledge.terms import DBR

CACHED = 50_000
_BEARERS = """
SELECT 0, iri FROM main.entity WHERE short_iri = short(?1)
UNION ALL SELECT 1, entity.iri FROM alias CROSS JOIN main.entity ON entity.id = alias.entity WHERE alias.iri = ?1"""
_STARTING = """
SELECT iri FROM main.entity WHERE short_iri BETWEEN short(?1) AND short(?1) || char(1114111)
UNION ALL SELECT iri FROM alias WHERE iri BETWEEN ?1 AND ?1 || char(1114111)"""


class HeldThings:
    def __init__(self, earlier: Gazetteer, kind: str) -> None:
        """``kind`` is that of the snapshot being merged."""
        self._earlier = earlier
        self._titles: set[int] | None = None
        if kind == "dbpedia":
            # Nearly every look-up is of a title that is not held; this spares them the database.
            self._titles = {hash(iri) for (iri,) in earlier.rows(_STARTING, [DBR])}
        self._found = lru_cache(CACHED)(self._find)

    def get(self, iri: str) -> Thing | None:
        is_absent = self._titles is not None and iri.startswith(DBR) and hash(iri) not in self._titles
        return None if is_absent else self._found(iri)

    def _find(self, iri: str) -> Thing | None:
        """An entity's own IRI comes before another's alias, and an earlier snapshot's alias before a later one's."""
        rows = self._earlier.rows(_BEARERS, [iri])
        return self._earlier.thing(min(rows, key=lambda row: row[0])[1]) if rows else None
