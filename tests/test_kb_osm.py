import gzip
import json
from collections import Counter

import osmium
import pytest
import shapely
from kb_samples import Map, rows, small_world
from pyproj import Transformer

from geosdk import Bundle, GeoReasoner, InputError
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.terms import expand
from geosdk_snapshots.osm.tags import admin_classes

EXTRACTS = ["berlin-siegessaeule.osm.gz", "monaco.osm.pbf", "moscow-centre.osm.pbf"]
# Only classes that a single tag gives, so that this count shares nothing with the importer's table.
PLAIN = {
    ("amenity", "restaurant"): "dbo:Restaurant",
    ("amenity", "cafe"): "gs:Cafe",
    ("amenity", "pub"): "gs:Pub",
    ("amenity", "bank"): "dbo:Bank",
    ("amenity", "fuel"): "gs:FuelStation",
    ("amenity", "post_box"): "gs:PostBox",
    ("amenity", "school"): "dbo:School",
    ("amenity", "place_of_worship"): "dbo:ReligiousBuilding",
    ("shop", "supermarket"): "gs:Supermarket",
    ("shop", "bakery"): "gs:Bakery",
    ("tourism", "museum"): "dbo:Museum",
    ("railway", "tram_stop"): "gs:TramStop",
}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder, drawn = tmp_path_factory.mktemp("town"), Map((2.33, 48.855, 2.345, 48.865))
    for corner in ((2.3301, 48.8551), (2.3449, 48.8551), (2.3301, 48.8649), (2.3449, 48.8649)):
        drawn.node(corner, amenity="post_box")
    drawn.node((2.3405, 48.8605), shop="bakery", name="Paris", opening_hours="Mo-Fr 07:00-19:00")
    drawn.area(2.34, 48.86, 2.341, 48.861, shop="bakery", wheelchair="yes")
    drawn.node((2.342, 48.862), amenity="restaurant", name="Sakura", name__ja="さくら", cuisine="sushi;ramen")
    drawn.node((2.342, 48.863), amenity="pharmacy", disused="yes")
    drawn.area(2.336, 48.86, 2.338, 48.862, tourism="museum", name="Musée du Louvre")
    drawn.way([(2.331, 48.857), (2.336, 48.857)], highway="residential", name="Rue Longue")
    drawn.way([(2.336, 48.857), (2.9, 48.857)], highway="residential", name="Rue Longue")
    drawn.way([(2.331, 48.856), (2.344, 48.853)], waterway="river", name="La Seine", name__en="Seine")
    drawn.way([(2.331, 48.864), (2.332, 48.864)], waterway="river", name="Bièvre")
    drawn.area(2.331, 48.856, 2.334, 48.859, boundary="administrative", admin_level="8", name="Petiteville")
    with pytest.MonkeyPatch.context() as patch:
        bundle = small_world(folder, patch)
    bundle.add_osm(drawn.write(folder / "town.osm"))
    return bundle


@pytest.fixture(scope="module")
def real(tmp_path_factory, shared):
    bundle = Bundle(tmp_path_factory.mktemp("real")).create_empty()
    for name in ("liechtenstein.osm.pbf", "london-centre.osm.pbf"):
        bundle.add_osm(shared / "knowledge" / "osm" / name)
    with GeoReasoner(bundle) as geo:
        yield geo


def test_shop_mapped_as_node_and_building_counts_once_with_both_tags(town):
    query = """SELECT ?name ?hours ?access { ?s a gs:Bakery
        OPTIONAL { ?s rdfs:label ?name ; gs:openingHours ?hours ; gs:wheelchair ?access } }"""
    assert rows(town, query) == [("Paris", "Mo-Fr 07:00-19:00", "yes")]


def test_names_and_tags_are_kept_and_contributors_are_not(town):
    assert rows(town, 'SELECT ?o { ?s skos:altLabel "さくら"@ja ; gs:cuisine ?o }') == ["ramen", "sushi"]
    assert rows(town, "SELECT ?s { ?s a gs:Pharmacy }") == []
    (snapshot,) = town.path.glob("snapshot-town*/*")
    assert b"mapper-jo" not in gzip.decompress(snapshot.read_bytes())


def test_shop_called_paris_ranks_far_below_paris(town):
    with GeoReasoner(town) as geo:
        city, shop = (match.thing for match in geo._engine.knowledge().gazetteer.named(["paris"]))
    assert city.is_a("dbo:City")
    assert city.prominence - shop.prominence > 5


def test_surveyed_position_overrules_the_model_and_the_museum_counts_once(town):
    query = "SELECT ?s ?name ?g { ?s a dbo:Museum ; rdfs:label ?name GRAPH ?g { ?s wgs:lat ?lat } }"
    assert rows(town, query) == [("dbr:Louvre", "Louvre", "urn:geosdk:source:osm:town")]


def test_stretch_of_river_neither_replaces_nor_joins_the_major_rivers(town):
    query = "SELECT ?s ?g { ?s a dbo:River ; geo:hasGeometry ?g ; skos:altLabel 'La Seine' }"
    assert rows(town, query) == [("dbr:Seine", "http://example.org/seine")]
    assert rows(town, "SELECT ?n { ?s a dbo:Stream ; rdfs:label ?n }") == ["Bièvre"]


def test_reverse_gives_street_and_municipality(town):
    with GeoReasoner(town) as geo:
        inside, outside = geo.reverse(48.8571, 2.333), geo.reverse(48.8611, 2.337)
    assert (inside.street, inside.city, inside.country) == ("Rue Longue", "Petiteville", "France")
    assert (outside.street, outside.city, outside.landmark) == (None, "Paris", "Louvre")
    assert rows(town, "SELECT (COUNT(*) AS ?n) { ?s a gs:Street }") == ["1"]


def test_coverage_ends_at_the_cut_though_a_street_runs_on(town):
    with GeoReasoner(town) as geo:
        covering = geo._engine.knowledge().sources.covering
        assert covering(expand("gs:Pharmacy"), Position(48.86, 2.34))
        assert not covering(expand("gs:Pharmacy"), Position(48.857, 2.5))
        assert [it.note for it in covering(expand("dbo:River"), Position(48.86, 2.34))] == ["major rivers"]


def test_overlapping_extracts_share_their_objects_and_a_street_goes_on(tmp_path):
    bundle, drawn = Bundle(tmp_path / "b").create_empty(), Map()
    drawn.node((1.0, 1.0), amenity="cafe")
    drawn.way([(1.0, 1.0), (1.01, 1.0)], highway="residential", name="Long Lane")
    bundle.add_osm(drawn.write(tmp_path / "west.osm"))
    drawn.way([(1.01, 1.0), (1.02, 1.0)], highway="residential", name="Long Lane")
    bundle.add_osm(drawn.write(tmp_path / "east.osm"))
    assert rows(bundle, "SELECT ?c { ?s a ?c ; wgs:lat ?lat }") == ["gs:Cafe", "gs:Street"]
    with GeoReasoner(bundle) as geo:
        assert geo.reverse(1.0, 1.018).street == "Long Lane"


def test_municipality_is_at_the_level_of_its_country():
    levels = {
        code: [level for level in (7, 8) if "gs:Municipality" in admin_classes({}, level, code)]
        for code in ("PT", "FR")
    }
    assert levels == {"PT": [7], "FR": [8]}


def test_given_area_is_the_coverage(tmp_path):
    drawn, area = Map(), tmp_path / "area.json"
    drawn.node((1.5, 1.5), amenity="cafe")
    area.write_text(json.dumps(shapely.box(1, 1, 2, 2).__geo_interface__))
    bundle = Bundle(tmp_path / "b").create_empty()
    bundle.add_osm(drawn.write(tmp_path / "a.osm"), area=area)
    assert shapely.from_wkt(*rows(bundle, "SELECT ?a { ?s gs:coversArea ?a }")).bounds == (1, 1, 2, 2)


@pytest.mark.parametrize("content", [b"<osm version='0.6'><node id='1'", b"\0\0\0\x0dOSMHeader", b"a,b\n1,2\n"])
def test_unreadable_extract_is_refused(tmp_path, content):
    (tmp_path / "bad.osm.pbf").write_bytes(content)
    bundle = Bundle(tmp_path / "b").create_empty()
    with pytest.raises(InputError, match=r"bad\.osm\.pbf is cut off or is not"):
        bundle.add_osm(tmp_path / "bad.osm.pbf")
    assert bundle.snapshots() == []


def test_country_extract_does_not_cover_the_neighbours_in_its_box(real):
    covering = real._engine.knowledge().sources.covering
    assert covering(expand("gs:Pharmacy"), Position(47.14, 9.52))
    assert not covering(expand("gs:Pharmacy"), Position(47.166, 9.478))  # Buchs, in Switzerland
    assert real.reverse(47.1675, 9.5097).city == "Schaan"


def mapped(path, keep):
    """Name and geometry of the objects whose tags ``keep`` accepts, straight from pyosmium."""
    factory = osmium.geom.WKBFactory()
    for item in osmium.FileProcessor(path).with_areas().with_filter(osmium.filter.EmptyTagFilter()):
        if item.is_relation() or (item.is_way() and item.is_closed()) or not keep(item.tags):
            continue
        if item.is_area() and not item.num_rings()[0]:
            continue
        make = (
            factory.create_point
            if item.is_node()
            else factory.create_linestring
            if item.is_way()
            else factory.create_multipolygon
        )
        yield dict(item.tags), shapely.from_wkb(make(item))


@pytest.mark.parametrize("name", [*EXTRACTS, "liechtenstein.osm.pbf", "london-centre.osm.pbf"])
def test_counts_by_class_agree_with_pyosmium(shared, tmp_path, name):
    path, bundle = shared / "knowledge" / "osm" / name, Bundle(tmp_path).create_empty()
    snapshot = bundle.add_osm(path)

    def kinds(tags):
        is_shut = "yes" in (tags.get("disused"), tags.get("construction"))
        is_for_boats = tags.get("seamark:type") == "small_craft_facility"
        listed = [kind for (key, value), kind in PLAIN.items() if value in tags.get(key, "").split(";")]
        return [] if is_shut or is_for_boats else listed

    expected = Counter(kind for tags, _ in mapped(path, kinds) for kind in kinds(tags))
    merged = Counter(rows(bundle, "SELECT ?c { ?s a ?c ; owl:sameAs ?o FILTER(CONTAINS(STR(?o), 'openstreetmap')) }"))
    assert {kind: snapshot.classes.get(kind, 0) + merged[kind] for kind in PLAIN.values()} == {
        kind: expected[kind] for kind in PLAIN.values()
    }


IN_AND_NEAR = """
SELECT DISTINCT ?name WHERE {{
  ?pub a {kind} ; rdfs:label ?name ; geo:hasGeometry ?pubGeo . ?pubGeo geo:asWKT ?pubWKT .
  ?area rdfs:label ?l2 ; geo:hasGeometry ?areaGeo . ?areaGeo geo:asWKT ?areaWKT .
  ?sight rdfs:label ?l1 ; geo:hasGeometry ?sightGeo . ?sightGeo geo:asWKT ?sightWKT .
  FILTER(STR(?l2) = "{area}") . FILTER(STR(?l1) = "{sight}") .
  FILTER(geof:distance(?sightWKT, ?pubWKT, uom:metre) < {metres}) .
  FILTER(geof:sfContains(?areaWKT, ?pubWKT)) .
}}"""
ANY_CHURCH = """
ASK {{
  ?s2 rdfs:label "{name}"^^xsd:string . ?s2 rdf:type dbo:University .
  ?s2 geo:hasGeometry ?geo2 . ?geo2 geo:asWKT ?w2 .
  ?s3 geo:hasGeometry ?geo3 . ?s3 rdfs:label ?name . ?geo3 geo:asWKT ?w3 . ?s3 rdf:type dbo:Church .
  FILTER(geof:distance(?w3, ?w2, uom:metre) < {metres})
}}"""


def projected(shared, name, keep):
    """On a transverse Mercator map of the extract's own, in metres."""
    meridian = 9.5 if name.startswith("liech") else -0.1
    to_metres = Transformer.from_crs(4326, f"+proj=tmerc +lon_0={meridian} +ellps=WGS84", always_xy=True)
    found = mapped(shared / "knowledge" / "osm" / name, lambda tags: "name" in tags and keep(tags))
    return [(tags, shapely.transform(it, to_metres.transform, interleaved=False)) for tags, it in found]


@pytest.mark.parametrize(
    ("name", "amenity", "kind", "area", "sight", "metres"),
    [
        ("liechtenstein.osm.pbf", "restaurant", "dbo:Restaurant", "Vaduz", "Schloss Vaduz", 3000),
        (
            "london-centre.osm.pbf",
            "place_of_worship",
            "dbo:Church",
            "Inner and Middle Temples",
            "Dr Johnson's House",
            1000,
        ),
    ],
)
def test_figure_9_things_in_an_area_near_a_sight(real, shared, name, amenity, kind, area, sight, metres):
    found = projected(shared, name, lambda tags: tags.get("amenity") == amenity or tags["name"] in (area, sight))
    (outline,) = (it for tags, it in found if tags["name"] == area and tags.get("boundary"))
    sights = [it for tags, it in found if tags["name"] == sight]
    near = [
        (tags["name"], it) for tags, it in found if tags.get("amenity") == amenity and min(it.distance(sights)) < metres
    ]
    expected = {label for label, it in near if outline.contains(it)}
    assert 0 < len(expected) < len(near)
    result = real.sparql(IN_AND_NEAR.format(kind=kind, area=area, sight=sight, metres=metres))
    assert {str(row.name) for row in result} == expected


@pytest.mark.parametrize(
    ("name", "university"),
    [("liechtenstein.osm.pbf", "Universität Liechtenstein"), ("london-centre.osm.pbf", "The City Law School")],
)
def test_figure_9_church_within_a_distance_of_a_university(real, shared, name, university):
    found = projected(shared, name, lambda tags: tags.get("amenity") in ("university", "place_of_worship"))
    campus = [it for tags, it in found if tags["name"] == university]
    gap = min(min(it.distance(campus)) for tags, it in found if tags.get("religion") == "christian")
    asked = [real.sparql(ANY_CHURCH.format(name=university, metres=it)).askAnswer for it in (gap - 1, gap + 1, 2000)]
    assert asked == [False, True, True]
