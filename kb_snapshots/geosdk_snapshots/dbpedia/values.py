"""Making one resource's noisy statements usable: its classes, names, position and quantities."""

import re
from functools import lru_cache

from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.terms import DBO, OSM

from ..statements import ALIAS, LABEL, LAT, LON, SAME_AS, TYPE, Facts, lexical, numbers, term, text, typed
from . import ontology
from .ontology import dbo

GEORSS_POINT = "<http://www.georss.org/georss/point>"
VIRTUOSO_POINT = term("wgs:geometry")
ABSTRACT, COMMENT, PREFERRED = dbo("abstract"), term("rdfs:comment"), term("skos:prefLabel")
COORDINATES = frozenset((LAT, LON, GEORSS_POINT, VIRTUOSO_POINT))
_REWRITTEN = COORDINATES | {TYPE, LABEL, PREFERRED, COMMENT}
# Several values of one quantity are mostly one figure in two units. Further apart than this, none is kept.
AGREEMENT = 0.05
SAME_SPOT_KM = 25.0
_CACHED = 4096
_FORMER = frozenset(ontology.FORMER.values())
_YEAR = term("xsd:gYear")
_POPULATION, _AREA = dbo("populationTotal"), dbo("areaTotal")
_ANY_ONTOLOGY = re.compile(r"<http://[a-z.]*dbpedia\.org/ontology/")
_QUALIFIER = re.compile(r"\s*(\(.*\)|,.*)$")


def classes_of(facts: Facts) -> list[str]:
    """Its geographic classes. With none, it is not kept."""
    stated = list(filter(None, map(_in_ontology, facts.get(TYPE, ()))))
    classes = [name for it in stated for name in ontology.CLASSES.get(it, ())]
    if not stated and (
        any(mark in facts for mark in (*COORDINATES, *ontology.MARKS_OF_A_PLACE))
        or any(link.startswith(f"<{OSM}") for link in facts.get(SAME_AS, ()))
    ):
        classes = [dbo("Place")]
    is_former = not facts.keys().isdisjoint(ontology.MARKS_OF_AN_END) or not _FORMER.isdisjoint(classes)
    if classes and is_former:
        return [next((ontology.FORMER[it] for it in classes if it in ontology.FORMER), ontology.FORMER_PLACE)]
    return sorted(set(classes))


def position_of(facts: Facts) -> Position | None:
    """The position that its coordinates agree on, in whichever of the three forms they come."""
    if COORDINATES.isdisjoint(facts):
        return None
    pairs = [_pair(it) for it in facts.get(GEORSS_POINT, ())]
    pairs += [_pair(it)[::-1] for it in facts.get(VIRTUOSO_POINT, ())]
    if not any(pairs):
        # Separate latitudes and longitudes come unpaired: every pairing must be the same spot.
        pairs = [[lat, lon] for lat in numbers(facts.get(LAT, ())) for lon in numbers(facts.get(LON, ()))]
    found = [Position(*pair) for pair in pairs if any(pair) and abs(pair[0]) <= 90 and abs(pair[1]) <= 180]
    return found[0] if found and all(distance_km(found[0], it) <= SAME_SPOT_KM for it in found[1:]) else None


def label_of(iri: str, facts: Facts) -> str | None:
    labels: list[str] = [it for it in (*facts.get(LABEL, ()), *facts.get(PREFERRED, ())) if it.startswith('"')]
    if english := next((label for label in labels if label.endswith(('"@en', '"'))), None):
        return english
    title = ontology.title_of(iri)
    return text(title) if title else min(labels, default=None)


def tidied(iri: str, facts: Facts) -> tuple[Facts, int]:
    """The facts to keep, and the number of quantities that were dropped as impossible or contradictory."""
    kept: Facts = {}
    measured: dict[str, list[float]] = {}
    in_other_units: dict[str, list[float]] = {}
    for predicate, values in facts.items():
        if predicate in ontology.QUANTITIES:
            measured[predicate] = _in_base_units(values)
        elif repeated := _repeated_by(predicate):
            if repeated not in facts:
                in_other_units[repeated] = _in_base_units(values)
        elif predicate not in _REWRITTEN:
            kept[predicate] = list(map(_year, values)) if values[0].endswith(_YEAR) else values
    if area := kept.pop(dbo("area"), None):
        in_other_units.setdefault(_AREA, _in_base_units(area))
    dropped = 0
    for predicate, figures in (in_other_units | measured).items():
        if limits := ontology.QUANTITIES.get(predicate):
            if (figure := _agreed(figures, *limits)) is None:
                dropped += 1
            else:
                is_count = predicate == _POPULATION
                kept[predicate] = [typed(round(figure), "xsd:integer") if is_count else typed(figure, "xsd:double")]
    if abstracts := facts.get(ABSTRACT) or facts.get(COMMENT):
        kept[ABSTRACT] = [next((abstract for abstract in abstracts if abstract.endswith('"@en')), abstracts[0])]
    return kept | _built(facts) | _names(iri, facts), dropped


def _names(iri: str, facts: Facts) -> Facts:
    """One label. Its other languages, and itself without ", Illinois" or "(river)", are aliases."""
    label = label_of(iri, facts)
    if label is None:
        return {}
    name = lexical(label)
    aliases = [it for it in facts.get(LABEL, ()) if lexical(it) not in (name, "")]
    if (bare := _QUALIFIER.sub("", name)) not in (name, ""):
        aliases.append(text(bare))
    return {LABEL: [label], ALIAS: aliases} if aliases else {LABEL: [label]}


def _built(facts: Facts) -> Facts:
    for predicate in ontology.BUILT:
        if predicate in facts:
            years = {re.match(r"(\d{4})(-\d\d-\d\d.*)?$", lexical(fact)) for fact in facts[predicate]}
            # The extractor pads any number that it finds, such as the 12 of "12th century", to a year.
            if len(years) == 1 and (year := years.pop()) and 100 < int(year[1]) < 2100:
                return {term("gs:yearBuilt"): [typed(int(year[1]), "xsd:integer")]}
    return {}


def _year(literal: str) -> str:
    """Older dumps write a year as a whole timestamp."""
    match = re.match(r'"(-?\d{4})', literal)
    return f'"{match[1]}"^^{_YEAR}' if match else literal


def _in_base_units(literals: list[str]) -> list[float]:
    figures = []
    for literal in literals:
        datatype = literal.rpartition("^^")[2]
        size = ontology.UNITS.get(datatype, None if "dbpedia.org/datatype/" in datatype else 1)
        figures += [figure * size for figure in numbers([literal])] if size else []
    return figures


def _agreed(figures: list[float], least: float, most: float) -> float | None:
    if not figures or min(figures) < least or max(figures) > most:
        return None
    if max(figures) - min(figures) > AGREEMENT * max(map(abs, figures)):
        return None
    return sorted(figures)[len(figures) // 2]


@lru_cache(_CACHED)
def _in_ontology(class_iri: str) -> str | None:
    return _ANY_ONTOLOGY.sub(f"<{DBO}", class_iri) if _ANY_ONTOLOGY.match(class_iri) else None


@lru_cache(_CACHED)
def _repeated_by(predicate: str) -> str | None:
    """dbo:PopulatedPlace/areaTotal repeats dbo:areaTotal, in km²."""
    is_of_class = predicate.startswith(f"<{DBO}") and "/" in predicate[len(DBO) + 1 :]
    return dbo(predicate[:-1].rpartition("/")[2]) if is_of_class else None


def _pair(literal: str) -> list[float]:
    found = re.findall(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", lexical(literal))
    return [float(it) for it in found] if len(found) == 2 else []
