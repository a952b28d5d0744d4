"""Small made-up sources for the tests of snapshots."""

import lzma
import shutil
from xml.sax.saxutils import quoteattr

import pyoxigraph as ox

from geosdk import Bundle, GeoReasoner
from geosdk.knowledge.terms import PREFIXES, shorten
from geosdk.setup import snapshots
from geosdk.storage.change import change

HEADER = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())
HEADER += "@prefix ex: <http://example.org/> .\n@prefix src: <urn:geosdk:source:> .\n"
WORLD = """
src:atlas {
  src:atlas a gs:Source ; rdfs:label "Atlas" ; gs:coverage src:c1, src:c2, src:c3, src:c4, src:c5 ;
    gs:coversArea "POLYGON((-180 -90,180 -90,180 90,-180 90,-180 -90))"^^geo:wktLiteral .
  src:c1 gs:class dbo:Country ; gs:extent "all" ; rdfs:comment "countries" .
  src:c2 gs:class dbo:City ; gs:extent "all" ; rdfs:comment "large towns" .
  src:c3 gs:class dbo:River ; gs:extent "all" ; rdfs:comment "major rivers" .
  src:c4 gs:class dbo:AdministrativeRegion ; gs:extent "all" ; rdfs:comment "states" .
  src:c5 gs:class dbo:Mountain ; gs:extent "largest" ; rdfs:comment "high mountains" .
  dbr:France a dbo:Country ; rdfs:label "France"@en ; gs:countryCode "FR" ; dbo:populationTotal 68000000 ;
    wgs:lat 47.0 ; wgs:long 2.0 ; geo:hasGeometry ex:france .
  ex:france geo:asWKT "POLYGON((0 44,6 44,6 50,0 50,0 44))"^^geo:wktLiteral .
  dbr:Spain a dbo:Country ; rdfs:label "Spain"@en ; gs:countryCode "ES" ; wgs:lat 41.0 ; wgs:long 2.0 ;
    geo:hasGeometry ex:spain .
  ex:spain geo:asWKT "POLYGON((0 38,6 38,6 44,0 44,0 38))"^^geo:wktLiteral .
  dbr:Paris a dbo:City ; rdfs:label "Paris"@en ; dbo:populationTotal 2100000 ; dbo:country dbr:France ;
    wgs:lat 48.85 ; wgs:long 2.35 .
  ex:lyon a dbo:City ; rdfs:label "Lyon"@en ; dbo:populationTotal 520000 ; dbo:country dbr:France ;
    wgs:lat 45.76 ; wgs:long 4.84 .
  dbr:Seine a dbo:River ; rdfs:label "Seine"@en ; wgs:lat 48.9 ; wgs:long 2.0 ; geo:hasGeometry ex:seine .
  ex:seine geo:asWKT "LINESTRING(0.2 49.4,2.35 48.85,4.7 47.5)"^^geo:wktLiteral .
}
src:notes {
  src:notes a gs:Source ; rdfs:label "notes" ; gs:modelWritten true .
  dbr:Louvre a dbo:Museum, gs:Landmark ; rdfs:label "Louvre"@en ; dbo:country dbr:France ; gs:fame 3 ;
    wgs:lat 48.8612 ; wgs:long 2.3372 .
}
"""


def small_world(folder, monkeypatch):
    """A bundle whose shipped snapshots are ``WORLD`` and the real Helsinki."""
    built = folder / "built"
    built.mkdir()
    lines = sorted(f"{quad} .\n" for quad in ox.parse(HEADER + WORLD, ox.RdfFormat.TRIG))
    (built / "world.nq.xz").write_bytes(lzma.compress("".join(lines).encode()))
    shutil.copy(snapshots.BUILT / "helsinki.nq.xz", built)
    monkeypatch.setattr(snapshots, "BUILT", built)
    monkeypatch.setattr("geosdk.setup.parts.model_recipes", lambda _: [])
    bundle = Bundle(folder / "bundle").create_empty()
    with change(bundle.path) as pending:
        pending.manifest.declined += ["helsinki", "guidebook", "itu-climate"]
    return bundle.setup()


def turtle(path, body):
    path.write_text(HEADER + body, encoding="utf-8")
    return path


def dump(path, body):
    """N-Triples, as DBpedia's dumps are."""
    path.write_text("".join(f"{it} .\n" for it in ox.parse(HEADER + body, ox.RdfFormat.TURTLE)), "utf-8")
    return path


class Map:
    """Builds an .osm file. Positions are (lon, lat)."""

    def __init__(self, box=None):
        self.nodes, self.ways, self.box = [], [], box

    def node(self, at, **tags):
        self.nodes.append(
            f'<node id="{len(self.nodes) + 1}" lon="{at[0]}" lat="{at[1]}" version="1" '
            f'user="mapper-jo" uid="7">{_tags(tags)}</node>'
        )
        return len(self.nodes)

    def way(self, points, **tags):
        ids = {point: self.node(point) for point in dict.fromkeys(points)}
        members = "".join(f'<nd ref="{ids[point]}"/>' for point in points)
        self.ways.append(f'<way id="{len(self.ways) + 1}" version="1">{members}{_tags(tags)}</way>')

    def area(self, west, south, east, north, **tags):
        self.way([(west, south), (east, south), (east, north), (west, north), (west, south)], **tags)

    def write(self, path):
        box = '<bounds minlon="{}" minlat="{}" maxlon="{}" maxlat="{}"/>'.format(*self.box) if self.box else ""
        path.write_text(f'<osm version="0.6">{box}{"".join(self.nodes + self.ways)}</osm>', encoding="utf-8")
        return path


def rows(bundle, query):
    """A query's rows as text, through the bundle's own store, sorted; one column gives plain values."""
    with GeoReasoner(bundle) as geo:
        found = sorted(tuple(map(shorten, row.values())) for row in geo._engine.knowledge().store.select(query))
    return [row[0] if len(row) == 1 else row for row in found]


def _tags(tags):
    return "".join(f"<tag k={quoteattr(key.replace('__', ':'))} v={quoteattr(v)}/>" for key, v in tags.items())
