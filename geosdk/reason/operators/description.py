"""Describing a thing: what it is, in the guidebook's or a source's words if there are any, and then its main facts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from geosdk.knowledge.gazetteer import TOWN_CLASSES, Thing
from geosdk.knowledge.geodesy import distance_km
from geosdk.knowledge.reverse import is_sight, town_radius_km
from geosdk.knowledge.terms import expand
from geosdk.reason.answer.wording import amount, called, listed, names_of, sentence, with_article
from geosdk.reason.operators.customs import as_summarised, credited, items_of
from geosdk.reason.operators.holders import around
from geosdk.reason.operators.venues import is_venue
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, Row, one, sure_levels
from geosdk.reason.program.values import HERE, Things
from geosdk.reason.vocabulary import KINDS, RELATIONS
from geosdk.reason.vocabulary.catalogue import kind_of

MAIN_RELATIONS = (
    "capital", "population", "area", "built", "founded", "height", "length", "depth", "elevation", "language",
    "currency", "mouth", "river", "cuisine", "phone", "website",
)  # fmt: skip
MAX_FACTS = 5
# After a description in words, more figures than this bury it.
MAX_FACTS_AFTER_SUMMARY = 2
MAX_SIGHTS = 3
# From this size on, people call a town a city.
CITY_POPULATION = 100_000
QUOTED_SENTENCES = 2
LONGEST_QUOTE = 400
# A phone's fix is this near to the sight that its owner stands at.
AT_SIGHT_KM = 0.03
NEAREST_TOWN_KM = 60.0
_NOTABLE = (
    "gs:Attraction",
    "dbo:Castle",
    "gs:Palace",
    "dbo:Fort",
    "gs:Ruins",
    "dbo:Museum",
    "dbo:Monastery",
    "dbo:Mountain",
)
_QUOTED = ("dbo:abstract", "rdfs:comment", "gs:descriptionEn", "gs:description")
_REGIONS = ("dbo:city", "dbo:state", "dbo:country")
_OTHERS = ("gs:summary", "gs:startDate", "gs:streetName", *RELATIONS["architect"].predicates)
_DATED = re.compile(r"\b\d{3,4}s?\b|century")
# Not after an initial, "St." or "c.".
_SENTENCE_END = re.compile(r"(?<=[^\s.]{3}[.!?])\s+(?=[A-Z])")


@dataclass
class _Facts:
    """A thing's rows. Those that are taken are the evidence."""

    hop: Hop
    thing: Thing
    rows: list[Row]
    used: list[Row] = field(default_factory=list)

    def peek(self, *predicates: str) -> list[Row]:
        """The rows of the first predicate that has any."""
        own = [row for row in self.rows if row.subject == self.thing.iri]
        return next(filter(None, ([row for row in own if row.predicate == expand(name)] for name in predicates)), [])

    def take(self, *predicates: str) -> list[str]:
        self.used += (rows := self.peek(*predicates))
        return [row.object for row in rows]


def describe(hop: Hop, place: Things) -> Things:
    thing, lead = _here(hop) if one(place).iri == HERE else (one(place), "")
    facts = _Facts(hop, thing, hop.fetch(_query(thing)))
    summary = "".join(facts.take("gs:summary")[:1])
    sentences = [summary] if summary else [_what_and_where(facts), *_quoted(facts)]
    sentences += _figures(facts, summary)
    if makers := items_of(hop, facts.take(*RELATIONS["architect"].predicates)):
        sentences.append(credited(as_summarised(thing, [summary]), makers))
    sentences += _sights(facts)
    hop.keep(facts.used)
    return Things((thing,), name=called(thing), says=" ".join(map(sentence, filter(None, [lead, *sentences]))))


def _here(hop: Hop) -> tuple[Thing, str]:
    """What "this place" is. Outside every town it is the nearest sight or town, with a sentence that says how far."""
    smallest, setting = sure_levels(hop)[0], hop.setting
    if not setting.exact or setting.around.landmark or not setting.around.country:
        return smallest, ""
    position, spatial = setting.require_position(), hop.knowledge.spatial
    if sight := spatial.nearest(position, *_NOTABLE, limit_km=AT_SIGHT_KM, accept=_is_named_sight):
        return sight.thing, ""
    town = setting.around.city
    if town and town.position and distance_km(position, town.position) <= town_radius_km(town):
        return town, ""
    classes = ("gs:Landmark", "dbo:Settlement", *TOWN_CLASSES)
    near = spatial.nearest(position, *classes, limit_km=NEAREST_TOWN_KM, accept=lambda it: bool(it.name))
    if near is None or near.thing == town:
        return smallest, ""
    where = (
        f"in {called(near.thing)}"
        if near.distance_km == 0
        else f"{amount(near.distance_km, 'km')} from {called(near.thing)}"
    )
    return near.thing, f"this place is {where}"


def _is_named_sight(thing: Thing) -> bool:
    return bool(thing.name) and is_sight(thing)


def _query(thing: Thing) -> str:
    predicates = [*(RELATIONS[name].predicates[0] for name in MAIN_RELATIONS), *_REGIONS, *_QUOTED, *_OTHERS]
    own = queries.stated(queries.one_of("subject", [thing.iri]), predicates)
    english = 'FILTER(!isLiteral(?object) || LANG(?object) IN ("", "en"))'
    if not KINDS["city"].holds(thing):
        return queries.select(own, english)
    town = queries.term(thing.iri)
    sights = f"GRAPH ?source {{ ?subject dbo:city {town} ; a gs:Landmark }} BIND(dbo:city AS ?predicate)"
    return queries.select("{", own, english, "} UNION {", sights, f"BIND({town} AS ?object)", "}")


def _what_and_where(facts: _Facts) -> str:
    regions = [facts.take(name)[0] for name in _REGIONS if len(facts.peek(name)) == 1]
    if is_venue(facts.thing) and not facts.peek("dbo:city") and (town := around(facts.hop, facts.thing).city):
        regions.insert(0, town.iri)
    names = dict.fromkeys(called(region) for region in facts.hop.things(regions) if region.name != facts.thing.name)
    where = [*(f"on {street}" for street in facts.take("gs:streetName")[:1]), *[f"in {', '.join(names)}"] * bool(names)]
    name = called(facts.thing) if facts.thing.name else "it"
    return " ".join([name, "is", with_article(_class_label(facts.thing)), *where])


def _class_label(thing: Thing) -> str:
    """Its narrowest class: a landmark that is a castle is a castle, and a shop that is a florist a florist."""
    kinds = [kind for kind in KINDS.values() if kind.holds(thing) and kind.name != "heritage_site"]
    if KINDS["city"].holds(thing):
        if not thing.is_a(*TOWN_CLASSES, "gs:Municipality"):
            return "village"
        return "city" if (thing.population or 0) >= CITY_POPULATION else kinds[0].label
    mapped = None if thing.is_a("gs:Landmark") else kind_of(thing)
    return mapped.label if mapped else kinds[-1].label if kinds else "place"


def _quoted(facts: _Facts) -> Iterator[str]:
    for row in facts.peek(*_QUOTED)[:1]:
        facts.used.append(row)
        text = " ".join(_SENTENCE_END.split(" ".join(row.object.split()))[:QUOTED_SENTENCES])
        text = text.rstrip(".") if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE].rpartition(" ")[0] + ".."
        yield f'{facts.hop.knowledge.sources[row.source].label} says: "{text}."'


def _figures(facts: _Facts, summary: str) -> list[str]:
    """The main facts, less those that the summary has given in its own way."""
    is_dated = bool(_DATED.search(summary))
    skipped = {"built", "founded"} if is_dated else set()
    if summary and not KINDS["mountain"].holds(facts.thing):
        skipped.add("elevation")
    stated = [name for name in MAIN_RELATIONS if name not in skipped and facts.peek(RELATIONS[name].predicates[0])]
    sentences = []
    for relation in (RELATIONS[name] for name in stated[: MAX_FACTS_AFTER_SUMMARY if summary else MAX_FACTS]):
        objects = facts.take(relation.predicates[0])
        if relation.range == "number":
            value = amount(float(objects[0]) / relation.scale, relation.unit)
        else:
            value = names_of(facts.hop.things(objects)) if relation.range == "things" else listed(objects)
        label = "phone number" if relation.name == "phone" else relation.label
        sentences.append((relation.says or f"its {label} is {{value}}").format(subject="it", value=value))
    if not is_dated and "built" not in stated:
        sentences += [f"the map dates it to {start}" for start in facts.take("gs:startDate")[:1]]
    return sentences


def _sights(facts: _Facts) -> Iterator[str]:
    rows = {row.subject: row for row in facts.rows if row.subject != facts.thing.iri}
    if sights := sorted(facts.hop.things(rows), key=lambda sight: -sight.prominence)[:MAX_SIGHTS]:
        facts.used += [rows[sight.iri] for sight in sights]
        yield f"its sights include {names_of(sights)}"
