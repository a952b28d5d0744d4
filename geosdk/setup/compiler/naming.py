"""The names under which an entity is found, and how readily a name means it."""

import math
from collections.abc import Iterator, Sequence

from geosdk.knowledge.gazetteer import STREET_LEVEL
from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import expand
from geosdk_snapshots.statements import ALIAS, LABEL, Facts, lexical, numbers, term

# How readily a bare name means a thing of this class, as log10 of the population of an equally likely town.
PROMINENCE = {
    "dbo:Continent": 10.0,
    "dbo:Country": 9.5,
    "dbo:Territory": 8.0,
    "dbo:Ocean": 8.0,
    "gs:WorldRegion": 7.5,
    "dbo:Language": 7.0,
    "dbo:Sea": 5.8,
    "dbo:Currency": 6.0,
    "dbo:MountainRange": 5.5,
    "dbo:Desert": 5.5,
    "gs:Script": 5.5,
    "dbo:Mountain": 5.2,
    "dbo:Island": 5.0,
    "dbo:Festival": 5.0,
    "dbo:Food": 5.0,
    "dbo:River": 4.5,
    "dbo:Lake": 4.5,
    "dbo:AdministrativeRegion": 4.0,
}
# Words that people leave out of a name, or add to it: "Thames", "River Nile".
GENERIC_WORDS = {
    "dbo:River": ("river", "rio"),
    "dbo:Lake": ("lake",),
    "dbo:Mountain": ("mount", "volcano"),
    "dbo:MountainRange": ("mountains", "range"),
    "dbo:Desert": ("desert",),
    "dbo:Sea": ("sea", "ocean"),
    "dbo:Island": ("island", "islands"),
    "dbo:Airport": ("international", "airport"),
    "dbo:County": ("county", "parish"),
}
ORDINARY = 3.0
# An imported name stays below the smallest town of the world snapshot, and a shop's far below: even with
# the bonus for being close by, a café called Paris is not what "Paris" means.
IMPORTED_AT_MOST = 4.0
_PROMINENCE = {expand(name): score for name, score in PROMINENCE.items()}
_GENERIC_WORDS = {expand(name): words for name, words in GENERIC_WORDS.items()}
_ABOVE_THE_STREET = {
    expand(name) for name in ("dbo:City", "dbo:Settlement", "dbo:Mountain", "gs:Neighbourhood", "gs:SurveyedArea")
}
_STATE, _CAPITAL, _AIRPORT = map(expand, ("dbo:AdministrativeRegion", "dbo:Capital", "dbo:Airport"))
_NATURAL = {expand(name) for name in ("dbo:Desert", "dbo:Island", "dbo:Lake")}
_AREA, _PEOPLE_IN_TOWNS = term("dbo:areaTotal"), term("gs:peopleInTowns")
POPULATION, _FAME, _LENGTH, _DEMONYM = map(term, ("dbo:populationTotal", "gs:fame", "dbo:length", "dbo:demonym"))


def largest(facts: Facts, predicate: str) -> float | None:
    return max(numbers(facts[predicate]), default=None) if predicate in facts else None


def name_of(facts: Facts) -> str | None:
    """Its label; of several, an English one."""
    labels = facts.get(LABEL, [])
    if len(labels) > 1:
        labels = sorted(labels, key=lambda label: (not label.endswith(('"@en', '"')), label))
    return lexical(labels[0]) if labels else None


def prominence(facts: Facts, classes: Sequence[str], kind: str) -> float:
    """``kind`` is that of the snapshot that brought the entity."""
    if kind == "osm" and _ABOVE_THE_STREET.isdisjoint(classes):
        return STREET_LEVEL
    scores = [_PROMINENCE.get(name, ORDINARY) for name in classes]
    if (population := largest(facts, POPULATION) or 0) > 0:
        # A state named after its main town is the rarer meaning, though it has more people.
        scores.append(math.log10(population) + (-0.75 if _STATE in classes else 0.5 * (_CAPITAL in classes)))
    if (people := largest(facts, _PEOPLE_IN_TOWNS) or 0) > 0:
        scores.append(math.log10(people) - 0.75)  # a county, like a state
    if fame := largest(facts, _FAME):
        scores.append(3.5 if _AIRPORT in classes else 4.2 + 0.7 * fame)
    if (length_m := largest(facts, _LENGTH) or 0) > 0:
        scores.append(math.log10(length_m))
    if (area_m2 := largest(facts, _AREA) or 0) > 0 and not _NATURAL.isdisjoint(classes):
        scores.append(math.log10(area_m2) - 4)  # Bali's 5,800 km² count as a town of 580,000
    score = max(scores, default=0.0)
    return score if kind == "world" else min(score, IMPORTED_AT_MOST)


def keys_of(facts: Facts, classes: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Name keys with their kinds, the strongest kind first."""
    names = [(name_key(lexical(name)), "label") for name in facts.get(LABEL, ())]
    if ALIAS in facts:
        names += [(name_key(name), "alias") for name in dict.fromkeys(map(lexical, facts[ALIAS]))]
    yield from names
    for name in facts.get(_DEMONYM, ()):
        yield name_key(lexical(name)), "demonym"
    for class_iri in classes:
        generic = _GENERIC_WORDS.get(class_iri, ())
        for key, _ in names if generic else ():
            if short := " ".join(word for word in key.split() if word not in generic):
                yield short, "short"
                yield from ((form, "alias") for word in generic for form in (f"{short} {word}", f"{word} {short}"))
