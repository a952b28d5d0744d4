"""Describing a place: its main facts, and a quoted abstract where a snapshot has one."""

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.terms import expand
from geosdk.reason.answer.wording import amount, called, listed, with_article
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, one, sure_levels
from geosdk.reason.program.values import HERE, Things
from geosdk.reason.vocabulary import KINDS, RELATIONS

MAIN_RELATIONS = (
    "capital", "population", "area", "built", "height", "length", "depth", "elevation", "language", "currency", "mouth",
)  # fmt: skip
MAX_FACTS = 5
LONGEST_QUOTE = 400
_ABSTRACTS = ("dbo:abstract", "rdfs:comment")
_REGIONS = ("dbo:city", "dbo:state", "dbo:country")


def describe(hop: Hop, place: Things) -> Things:
    thing = sure_levels(hop)[0] if one(place).iri == HERE else one(place)
    relations = [RELATIONS[name] for name in MAIN_RELATIONS]
    predicates = [*(relation.predicates[0] for relation in relations), *_REGIONS, *_ABSTRACTS]
    english = 'FILTER(!isLiteral(?object) || LANG(?object) IN ("", "en"))'
    rows = hop.fetch(queries.facts(queries.one_of("subject", [thing.iri]), predicates, english))
    values = {name: [row for row in rows if row.predicate == expand(name)] for name in predicates}
    regions = [values[name][0] for name in _REGIONS if len(values[name]) == 1]
    where = ", ".join(dict.fromkeys(it.name or "" for it in hop.things(row.object for row in regions)))
    sentences = [f"{called(thing)} is {with_article(_class_label(thing))}{f' in {where}' if where else ''}"]
    stated = [relation for relation in relations if values[relation.predicates[0]]][:MAX_FACTS]
    for relation in stated:
        objects = [row.object for row in values[relation.predicates[0]]]
        if relation.range == "number":
            sentences.append(f"Its {relation.label} is {amount(float(objects[0]) / relation.scale, relation.unit)}")
        else:
            sentences.append(f"Its {relation.label} is {listed(map(called, hop.things(objects)))}")
    quoted = [row for name in _ABSTRACTS for row in values[name]][:1]
    for row in quoted:
        text = row.object if len(row.object) <= LONGEST_QUOTE else row.object[:LONGEST_QUOTE].rpartition(" ")[0] + "..."
        sentences.append(f'{hop.knowledge.sources[row.source].label} says: "{text.rstrip(".")}."')
    hop.keep([*regions, *quoted, *(row for relation in stated for row in values[relation.predicates[0]])])
    return Things((thing,), name=called(thing), says=". ".join(sentences))


def _class_label(thing: Thing) -> str:
    """Its narrowest class: a landmark that is a castle is a castle."""
    kinds = [kind for kind in KINDS.values() if kind.holds(thing) and kind.name != "heritage_site"]
    return kinds[0 if KINDS["city"].holds(thing) else -1].label if kinds else "place"
