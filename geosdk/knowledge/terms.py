"""The namespaces that snapshots and queries share."""

from functools import lru_cache

DBO = "http://dbpedia.org/ontology/"
DBP = "http://dbpedia.org/property/"
DBR = "http://dbpedia.org/resource/"
DCT = "http://purl.org/dc/terms/"
FOAF = "http://xmlns.com/foaf/0.1/"
GEO = "http://www.opengis.net/ont/geosparql#"
GEOF = "http://www.opengis.net/def/function/geosparql/"
GS = "urn:geosdk:ontology:"
OSM = "https://www.openstreetmap.org/"
OWL = "http://www.w3.org/2002/07/owl#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
RESOURCE = "urn:geosdk:resource:"
SKOS = "http://www.w3.org/2004/02/skos/core#"
SOURCE = "urn:geosdk:source:"
# The small towns have as many facts as all else. The store keeps these in its unnamed graph, which takes three
# indexes and not six, so the start of their IRIs is what tells a query their source.
SMALL_TOWN = "urn:geosdk:resource:small-town:"
SMALL_TOWN_SOURCE = "urn:geosdk:source:geonames"
UOM = "http://www.opengis.net/def/uom/OGC/1.0/"
WGS = "http://www.w3.org/2003/01/geo/wgs84_pos#"
XSD = "http://www.w3.org/2001/XMLSchema#"

PREFIXES = {
    "dbo": DBO,
    "dbp": DBP,
    "dbr": DBR,
    "dct": DCT,
    "foaf": FOAF,
    "geo": GEO,
    "geof": GEOF,
    "gs": GS,
    "owl": OWL,
    "rdf": RDF,
    "rdfs": RDFS,
    "skos": SKOS,
    "uom": UOM,
    "wgs": WGS,
    "xsd": XSD,
}


@lru_cache(maxsize=1024)
def expand(name: str) -> str:
    """Return the IRI of a prefixed name such as ``dbo:City``; an IRI is returned as it is."""
    prefix, _, rest = name.partition(":")
    return PREFIXES[prefix] + rest if prefix in PREFIXES else name


def shorten(iri: str) -> str:
    """Return the prefixed name of an IRI, or the IRI where no prefix fits."""
    for prefix, namespace in PREFIXES.items():
        if iri.startswith(namespace):
            return f"{prefix}:{iri.removeprefix(namespace)}"
    return iri
