"""The tables in ``data/records/``: what it takes to say which is the highest, the largest or the oldest."""

import re
from collections.abc import Iterator

from geosdk.knowledge.terms import RESOURCE

from ..dbpedia.ontology import resource
from ..statements import term, text, typed

Row = dict[str, str]
Triple = tuple[str, str, str]
"""A subject, a predicate's prefixed name, and an object."""

# The classes of each kind, the first being the one that is ranked, and the property and scale of its figure.
KINDS = {
    "mountain": (("dbo:Mountain",), "dbo:elevation", 1),
    "volcano": (("dbo:Volcano", "dbo:Mountain"), "dbo:elevation", 1),
    "waterfall": (("dbo:Waterfall",), "dbo:height", 1),
    "skyscraper": (("gs:TallBuilding", "dbo:Skyscraper"), "dbo:height", 1),
    "island": (("dbo:Island",), "dbo:areaTotal", 10**6),
    "county": (("dbo:County",), "dbo:areaTotal", 10**6),
    "university": (("dbo:University",), "dbo:foundingYear", 1),
}
_LINKS = {
    "continent": "dbo:continent",
    "country": "dbo:country",
    "state": "dbo:state",
    "town": "dbo:city",
    "range": "dbo:mountainRange",
    "region": "gs:region",
}
_FIGURES = {
    "urban_population": ("gs:urbanPopulation", 1),
    "area_km2": ("dbo:areaTotal", 10**6),
    "height_m": ("dbo:height", 1),
}
_COUNTS = {"leaders": "gs:leadersHeld", "total": "gs:tallyTotal"}


def triples(table: str, row: Row) -> Iterator[Triple]:
    return {"places": _place, "figures": _figures, "tallies": _tally}[table](row)


def _place(row: Row) -> Iterator[Triple]:
    place, (classes, measured, scale) = _entity(row["title"]), KINDS[row["class"]]
    yield place, "rdfs:label", text(re.sub(r" \(.*\)$", "", row["title"]), "en")
    yield place, measured, _whole(row["figure"], scale)
    yield from ((place, "rdf:type", term(name)) for name in classes)
    yield from ((place, "skos:altLabel", text(alias, "en")) for alias in _items(row["aliases"]))
    for column, predicate in _LINKS.items():
        yield from ((place, predicate, _entity(title)) for title in _items(row[column]))
    if row["lat"]:
        yield place, "wgs:lat", typed(float(row["lat"]), "xsd:double")
        yield place, "wgs:long", typed(float(row["lon"]), "xsd:double")
    yield from ((_entity(row[level]), "gs:tallestBuilding", place) for level in _items(row["tallest_of"]))


def _figures(row: Row) -> Iterator[Triple]:
    place = _entity(row["title"])
    yield from ((place, name, _whole(row[it], scale)) for it, (name, scale) in _FIGURES.items() if row[it])
    if row["highest_point"]:
        yield place, "dbo:highestPlace", _entity(row["highest_point"])


def _tally(row: Row) -> Iterator[Triple]:
    node = f"<{RESOURCE}tally:{row['class']}:{re.sub(r'[^A-Za-z]+', '-', row['region'])}>"
    yield node, "gs:tallyClass", term(KINDS[row["class"]][0][0])
    if row["region"] != "world":
        yield node, "gs:tallyRegion", _entity(row["region"])
    yield from ((node, predicate, _whole(row[column])) for column, predicate in _COUNTS.items() if row[column])


def _entity(title: str) -> str:
    """A town that the world snapshot has no title for is named by its GeoNames id."""
    return f"<{RESOURCE}town:{title.partition(':')[2]}>" if title.startswith("geonames:") else resource(title)


def _whole(cell: str, scale: int = 1) -> str:
    return typed(int(cell) * scale, "xsd:integer")


def _items(cell: str) -> list[str]:
    return [item for item in cell.split("|") if item]
