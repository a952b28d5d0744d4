"""Relations and classes that only a user's snapshot has. A question names them by their labels."""

from functools import lru_cache

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.names import name_key
from geosdk.knowledge.store import Store
from geosdk.knowledge.terms import expand
from geosdk.reason.answer.wording import plural
from geosdk.reason.vocabulary import KINDS, RELATIONS, Kind, Relation

# With no coverage stated, "the nearest" is answered only this close by.
REACH_KM = 1.0
_BUILT_IN = {
    *(name_key(label) for relation in RELATIONS.values() for label in relation.labels),
    *(expand(name) for relation in RELATIONS.values() for name in relation.predicates),
    *(kind.full_iri for kind in KINDS.values()),
}
_USE = """SELECT ?range WHERE {{
  {{ SELECT ?range WHERE {{ ?subject <{iri}> ?object
       BIND(IF(!isLiteral(?object), "things", IF(isNumeric(?object), "number",
            IF(DATATYPE(?object) = xsd:boolean, "truth", "text"))) AS ?range) }} LIMIT 20 }}
  UNION {{ SELECT ("class" AS ?range) WHERE {{ ?subject a <{iri}> }} LIMIT 1 }}
}}"""


class ImportedTerms:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.meaning = lru_cache(maxsize=1024)(self._meaning)

    def _meaning(self, thing: Thing) -> Relation | Kind | None:
        """What a labelled IRI is to the reasoner, if the graph uses it as a predicate or a class."""
        if thing.position or not thing.name or {thing.iri, name_key(thing.name)} & _BUILT_IN:
            return None
        ranges = {row["range"] for row in self._store.select(_USE.format(iri=thing.iri))}
        if "class" in ranges:
            return Kind(thing.iri, thing.iri, [[thing.name, plural(thing.name)]], reach_km=REACH_KM)
        if not ranges:
            return None
        kind = ranges.pop() if len(ranges) == 1 else "text"
        return Relation(thing.iri, [thing.name], [thing.iri], kind, inherit=_ANY_LEVEL, here_only=True)


_ANY_LEVEL = ["landmark", "city", "state", "country"]
