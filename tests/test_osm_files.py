"""One town, saved in each way that editors, Overpass and converters save it, gives the same places."""

import bz2
import gzip
import json
import lzma
import os
from pathlib import Path

import osmium
import pytest
import shapely
from kb_samples import WORLD, Map, dump, rows, small_world

from geosdk import Bundle, InputError
from geosdk.knowledge.terms import shorten
from geosdk_snapshots.osm import extract
from geosdk_snapshots.osm.importer import import_osm
from geosdk_snapshots.osm.node_file import write_located
from geosdk_snapshots.statements import (
    LABEL,
    WKT,
    graph_of,
    lexical,
    position_in,
    read_snapshot,
    term,
    write_snapshot,
)

CHEMIST = {11: (3.000, 47.000), 12: (3.001, 47.000), 13: (3.001, 47.001), 14: (3.000, 47.001)}
WARD = {21: (3.010, 47.000), 22: (3.012, 47.000), 23: (3.012, 47.002), 24: (3.010, 47.002)}
AT = CHEMIST | WARD
WAYS = {5: [11, 12, 13, 14, 11], 6: [21, 22, 23], 7: [23, 24, 21]}
TOWN = {"Corner": (47.005, 3.005), "Chemist": (47.0005, 3.0005), "Infirmary": (47.001, 3.011)}


def tags(amenity, name):
    return f'<tag k="amenity" v="{amenity}"/><tag k="name" v="{name}"/>'


def at(ref):
    return 'lon="{}" lat="{}"'.format(*AT[ref])


def nodes(sign=1):
    return "".join(f'<node id="{sign * ref}" {at(ref)}/>' for ref in AT)


def way(number, more="", sign=1, geom=False):
    vertices = "".join(f'<nd ref="{sign * ref}" {at(ref) * geom}/>' for ref in WAYS[number])
    return f'<way id="{sign * number}">{vertices}{more}</way>'


def relation(more="", sign=1, geom=False):
    members = "".join(
        f'<member type="way" ref="{sign * number}" role="outer">'
        + "".join(f"<nd {at(ref)}/>" for ref in WAYS[number]) * geom
        + "</member>"
        for number in (6, 7)
    )
    about = '<tag k="type" v="multipolygon"/>' + tags("hospital", "Infirmary")
    return f'<relation id="{sign * 9}">{more}{members}{about}</relation>'


CORNER = f'<node id="1" version="1" lon="3.005" lat="47.005">{tags("pharmacy", "Corner")}</node>'
SHOP, GONE = tags("pharmacy", "Chemist"), tags("pharmacy", "Gone")
CLEAN = CORNER + nodes() + way(5, SHOP) + way(6) + way(7) + relation()
DRAWN = nodes(-1) + CORNER + way(5, SHOP, -1) + way(6, "", -1) + way(7, "", -1) + relation("", -1)
WAYS_FIRST = CORNER + way(5, SHOP) + relation() + way(7) + way(6) + way(5) + nodes()
HISTORY = (
    f'<node id="2" version="1" lon="3" lat="47.1">{GONE}</node><node id="2" version="2" visible="false"/>'
    f'<node id="3" version="2" lon="3" lat="47.2"/><node id="3" version="1" lon="3" lat="47.2">{GONE}</node>' + CLEAN
)
OUTLINED = {
    "clean": CLEAN,
    "JOSM, drawn": DRAWN,
    "JOSM, deleted": CLEAN
    + f'<node id="2" action="delete" lon="3" lat="47.1">{GONE}</node>'
    + f'<way id="8" action="delete"><nd ref="21"/><nd ref="22"/>{GONE}</way>'
    + relation().replace('id="9"', 'id="10" action="delete"').replace("Infirmary", "Gone"),
    "history": HISTORY,
    "out body; >; out skel": '<note>ODbL</note><meta osm_base="2026-01-01T00:00:00Z"/>' + WAYS_FIRST,
    "out geom": CORNER + way(5, SHOP, geom=True) + relation(geom=True),
}
CENTRED = {
    "out center": CORNER
    + way(5, '<center lat="47.0005" lon="3.0005"/>' + SHOP)
    + relation('<center lat="47.001" lon="3.011"/>'),
    "out bb": CORNER
    + way(5, '<bounds minlat="47" minlon="3" maxlat="47.001" maxlon="3.001"/>' + SHOP)
    + relation('<bounds minlat="47" minlon="3.01" maxlat="47.002" maxlon="3.012"/>'),
}


def osm(path, body, generator="by hand"):
    path.write_text(f"<?xml version='1.0'?>\n<osm version='0.6' generator='{generator}'>{body}</osm>", "utf-8")
    return path


def converted(source, path, header=None):
    with osmium.SimpleWriter(path, header=header) as writer:
        osmium.apply(source, writer)
    return path


def imported(path, work=None):
    """The facts of its snapshot, by subject."""
    work = work or path.parent / "work"
    work.mkdir(exist_ok=True)
    with write_snapshot(work / "town.nq.gz", graph_of("osm", "town")) as writer:
        import_osm(path, writer, work)
    return dict(read_snapshot(work / "town.nq.gz"))


def places(subjects):
    placed = (facts for facts in subjects.values() if position_in(facts))
    return {lexical(facts[LABEL][0]): tuple(position_in(facts)) for facts in placed}


def outlines(subjects):
    shapes = (shapely.from_wkt(lexical(facts[WKT][0])) for facts in subjects.values() if WKT in facts)
    return sorted(round(shape.area * 1e6) for shape in shapes if shape.area)


def claimed(subjects):
    return {shorten(name[1:-1]) for facts in subjects.values() for name in facts.get(term("gs:class"), ())}


@pytest.mark.parametrize("form", [*OUTLINED, *CENTRED])
def test_every_form_of_xml_gives_the_same_places(tmp_path, form):
    subjects = imported(osm(tmp_path / "town.osm", (OUTLINED | CENTRED)[form]))
    assert places(subjects) == TOWN
    assert outlines(subjects) == ([1, 4] if form in OUTLINED else [])


@pytest.mark.parametrize(
    ("body", "name"),
    [(DRAWN, "town.osm.pbf"), (WAYS_FIRST, "town.osm.pbf"), (HISTORY, "town.osh.pbf")],
    ids=["negative ids", "ways first", "history"],
)
def test_pbf_converted_from_such_a_file_gives_the_same_places(tmp_path, body, name):
    subjects = imported(converted(osm(tmp_path / "town.osm", body), tmp_path / name))
    assert (places(subjects), outlines(subjects)) == (TOWN, [1, 4])


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda xml: b"\xef\xbb\xbf" + xml,
        lambda xml: xml.decode().encode("utf-16"),
    ],
    ids=["gz", "bz2", "xz", "byte order mark", "utf-16"],
)
def test_packing_and_encoding_do_not_matter(tmp_path, saved):
    path = osm(tmp_path / "interpreter", WAYS_FIRST)
    path.write_bytes(saved(path.read_bytes()))
    assert places(imported(path)) == TOWN


def test_json_of_overpass_gives_the_same_places(tmp_path):
    def geometry(number):
        return [{"lon": AT[ref][0], "lat": AT[ref][1]} for ref in WAYS[number]]

    members = [{"type": "way", "ref": number, "role": "outer", "geometry": geometry(number)} for number in (6, 7)]
    ward = {"type": "multipolygon", "amenity": "hospital", "name": "Infirmary"}
    elements = [
        {"type": "count", "id": 0},
        {"type": "node", "id": 1, "lat": 47.005, "lon": 3.005, "tags": {"amenity": "pharmacy", "name": "Corner"}},
        {"type": "way", "id": 5, "nodes": WAYS[5], "center": {"lat": 47.0005, "lon": 3.0005}},
        {"type": "way", "id": 5, "tags": {"amenity": "pharmacy", "name": "Chemist\0"}},
        {"type": "node", "id": 1, "tags": {"name": None}},
        {"type": "relation", "id": 9, "members": members, "tags": ward},
    ]
    (tmp_path / "export.json").write_text(json.dumps({"version": 0.6, "elements": elements}, indent=1))
    subjects = imported(tmp_path / "export.json")
    assert (places(subjects), outlines(subjects)) == (TOWN, [4])


def test_shared_cases(shared, tmp_path):
    cases = map(json.loads, (shared / "cases" / "cases.jsonl").read_text("utf-8").splitlines())
    for case in (case for case in cases if case["kind"] == "osm-file"):
        bundle = Bundle(tmp_path / case["id"]).create_empty()
        bundle.add_osm(shared / "cases" / case["input"]["osm"])
        assert rows(bundle, case["input"]["sparql"]) == case["expected"]


def test_drawn_objects_of_two_files_stay_apart_though_their_ids_agree(tmp_path):
    bundle = Bundle(tmp_path / "bundle").create_empty()
    for name, lat in (("North", 50), ("South", 40)):
        bundle.add_osm(osm(tmp_path / "layer.osm", f'<node id="-1" lon="3" lat="{lat}">{tags("cafe", name)}</node>'))
    assert rows(bundle, "SELECT ?n ?lat { ?s a gs:Cafe ; rdfs:label ?n ; wgs:lat ?lat }") == [
        ("North", "50"),
        ("South", "40"),
    ]


def box_of_pharmacies(west):
    corners = [(west + east, lat) for east in (0.001, 0.099) for lat in (47.001, 47.099)]
    return f'<bounds minlon="{west}" minlat="47" maxlon="{west + 0.1}" maxlat="47.1"/>' + "".join(
        f'<node id="{100 * west + number}" lon="{lon}" lat="{lat}">{tags("pharmacy", "Corner")}</node>'
        for number, (lon, lat) in enumerate(corners)
    )


ROAD = '<way id="8"><nd ref="11"/><nd ref="21"/><tag k="highway" v="residential"/><tag k="name" v="Lane"/></way>'


def test_ground_between_two_downloads_is_not_covered(tmp_path):
    subjects = imported(osm(tmp_path / "two.osm", box_of_pharmacies(3) + box_of_pharmacies(4)))
    area = shapely.from_wkt(lexical(subjects[graph_of("osm", "town")][term("gs:coversArea")][0]))
    assert shapely.intersects_xy(area, [3.05, 3.5, 4.05], 47.05).tolist() == [True, False, True]


def test_query_for_pharmacies_does_not_say_that_there_are_no_hospitals(tmp_path):
    query = osm(tmp_path / "query.osm", box_of_pharmacies(3), "Overpass API 0.7.62")
    whole = osm(tmp_path / "map.osm", box_of_pharmacies(3) + nodes() + ROAD, "Overpass API 0.7.62")
    assert claimed(imported(query)) == {"gs:Pharmacy"}
    assert claimed(imported(whole)) > {"gs:Pharmacy", "dbo:Hospital", "gs:Street"}


@pytest.mark.parametrize("has_house", [False, True])
def test_query_for_roads_and_pharmacies_is_told_from_a_whole_map(tmp_path, has_house):
    roads = "".join(ROAD.replace('id="8"', f'id="{number}"') for number in range(100, 130))
    house = way(5, '<tag k="building" v="yes"/>') * has_house
    path = osm(tmp_path / "map.osm", box_of_pharmacies(3) + nodes() + roads + house, "JOSM")
    assert ("dbo:Hospital" in claimed(imported(path))) == has_house


def test_class_with_a_member_that_has_no_position_is_not_held_in_full(tmp_path):
    unplaced = f'<way id="3"><nd ref="98"/><nd ref="99"/>{tags("hospital", "Somewhere")}</way>'
    held = claimed(imported(osm(tmp_path / "map.osm", box_of_pharmacies(3) + nodes() + ROAD + unplaced)))
    assert ("gs:Pharmacy" in held, "dbo:Hospital" in held) == (True, False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"<osm>{CLEAN}<remark> runtime error: Query timed out </remark></osm>", "cut off: Overpass.*timed out"),
        ('{"elements": [], "remark": "runtime error: Query run out of memory"}', "cut off: Overpass.*memory"),
        (f"<osm>{CLEAN}", "cut off"),
        ('{"elements": [{"type": "node"', "cut off"),
        (f"<osm>{way(5, SHOP)}</osm>", "out geom"),
        (f"<osmChange><create>{CORNER}</create></osmChange>", "change file"),
        ('{"type": "FeatureCollection", "features": []}', "GeoJSON"),
        ("<html><body>Too Many Requests</body></html>", "begins with <html>"),
        ('<osm><node lat="1" lon="1"/></osm>', "'id' is missing"),
    ],
    ids=lambda value: value[-20:],
)
def test_file_that_cannot_stand_for_the_map_is_refused(tmp_path, content, message):
    (tmp_path / "export.osm").write_text(content)
    with pytest.raises(InputError, match=message):
        imported(tmp_path / "export.osm")


def block_ends(content):
    """A block is the length of its header, the header, whose last field is the length of its data, and the data."""
    end = 0
    while end < len(content):
        length = int.from_bytes(content[end : end + 4])
        header = content[end + 4 : end + 4 + length]
        varint = header[2 + header[1] + 1 :]
        end += 4 + length + sum((byte & 127) << 7 * place for place, byte in enumerate(varint))
        yield end


@pytest.mark.parametrize("name", ["monaco", "london-centre"])
def test_real_extract_that_is_cut_between_any_two_blocks_is_refused(shared, tmp_path, name):
    content = (shared / "knowledge" / "osm" / f"{name}.osm.pbf").read_bytes()
    _, *ends, _ = block_ends(content)
    assert len(ends) >= 5
    for end in ends:
        (tmp_path / "cut.osm.pbf").write_bytes(content[:end])
        with pytest.raises(InputError, match="is cut off: it"):
            imported(tmp_path / "cut.osm.pbf")


def test_small_extract_that_is_cut_before_its_ways_is_refused(tmp_path):
    path = converted(osm(tmp_path / "town.osm", CLEAN), tmp_path / "town.osm.pbf")
    content = path.read_bytes()
    path.write_bytes(content[: list(block_ends(content))[1]])
    with pytest.raises(InputError, match="no ways"):
        imported(path)


def test_large_extract_keeps_its_nodes_inside_a_folder_with_a_comma_and_lets_go_of_them(tmp_path, monkeypatch):
    path = converted(osm(tmp_path / "town.osm", CLEAN), tmp_path / "town.osm.pbf")
    in_memory = imported(path)
    before, work = set(tmp_path.iterdir()), tmp_path / "maps, 2026"
    monkeypatch.setattr(extract, "LARGEST_IN_MEMORY_BYTES", 0)
    assert imported(path, work) == in_memory
    assert set(tmp_path.iterdir()) - before == {work}
    assert {file.name for file in work.iterdir()} == {"town.nq.gz"}
    assert not [link for link in Path("/proc/self/fd").glob("*") if str(tmp_path) in os.path.realpath(link)]


def test_ways_that_hold_their_own_positions_are_drawn(tmp_path):
    path = converted(osm(tmp_path / "town.osm", CLEAN), tmp_path / "town.osm.pbf")
    write_located(path, tmp_path / "located.osm.pbf")
    assert imported(tmp_path / "located.osm.pbf") == imported(path)


CASTLES = "SELECT ?n { ?s a dbo:Castle ; rdfs:label ?n }"


@pytest.mark.parametrize(
    ("name", "north", "as_outline", "count"),
    [
        ("Burg Hochfels", 0.004, True, 1),
        ("Château de Hochfels", 0.004, False, 1),
        ("Замок", 0.0004, True, 1),
        ("Замок", 0.0004, False, 1),
        ("Burg Alt-Hochfels", 0.004, True, 2),
        ("Burg Hochfels", 0.02, True, 2),
    ],
)
def test_castle_that_both_sources_hold_is_one_castle(tmp_path, monkeypatch, name, north, as_outline, count):
    known = 'ex:c a dbo:Castle, gs:Landmark ; rdfs:label "Hochfels Castle"@en ; wgs:lat 47.0 ; wgs:long 3.0 .'
    monkeypatch.setattr("kb_samples.WORLD", f"{WORLD} src:notes {{ {known} }}")
    bundle, drawn = small_world(tmp_path, monkeypatch), Map()
    if as_outline:
        drawn.area(3, 47 + north, 3.0005, 47.0005 + north, historic="castle", name=name)
    else:
        drawn.node((3, 47 + north), historic="castle", name=name)
    bundle.add_osm(drawn.write(tmp_path / "map.osm"))
    assert len(rows(bundle, CASTLES)) == count


@pytest.mark.parametrize("kind", ["dbo:Castle", "dbo:Building"])
def test_castle_of_the_map_and_of_dbpedia_is_one_castle(tmp_path, kind):
    bundle, drawn = Bundle(tmp_path / "bundle").create_empty(), Map()
    drawn.area(3, 47, 3.0005, 47.0005, historic="castle", name="Burg Hochfels")
    bundle.add_osm(drawn.write(tmp_path / "map.osm"))
    article = (
        f'dbr:H a {kind} ; rdfs:label "Hochfels Castle (Cher)"@en ; wgs:lat 47.002 ; wgs:long 3.0 ; dbo:height 9.0 .'
    )
    bundle.add_dbpedia(dump(tmp_path / "dump.nt", article))
    assert rows(bundle, "SELECT ?n { ?s a dbo:Castle ; rdfs:label ?n ; dbo:height ?h }") == ["Burg Hochfels"]
