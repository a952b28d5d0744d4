"""Whose land a position is, and how far the border lies."""

import json
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from kb_samples import Map, rows, small_world

from geosdk import GeoReasoner
from geosdk.knowledge.borders import STEPS_PER_DEGREE, pack, unpack
from geosdk.knowledge.geodesy import Position
from geosdk.locate import area
from geosdk.reason.answer.wording import statement
from geosdk.reason.operators import nearness
from geosdk.reason.operators.borders import border_distance, border_with
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.values import DeadEndError, Things
from geosdk.reason.vocabulary import KINDS
from geosdk.setup import snapshots
from geosdk_snapshots.borders import areas, territories

PLACES = {
    "Konstanz minster": (47.6663, 9.1751, "DE"),
    "Kreuzlingen": (47.6500, 9.1750, "CH"),
    "Ivangorod": (59.3710, 28.2150, "RU"),
    "Myawaddy": (16.6891, 98.5089, "MM"),
    "Jaigaon": (26.8480, 89.3760, "IN"),
    "Phuentsholing": (26.8620, 89.3850, "BT"),
    "Sistine Chapel": (41.9029, 12.4545, "VA"),
    "Monte Carlo casino": (43.7392, 7.4281, "MC"),
    "Büsingen, an exclave": (47.6970, 8.6900, "DE"),
    "Llívia, an exclave": (42.4640, 1.9810, "ES"),
    "Madha, an exclave": (25.2850, 56.3330, "OM"),
    "Nahwa, within Madha": (25.2680, 56.2800, "AE"),
    "Point Roberts": (48.9850, -123.0700, "US"),
    "Melilla": (35.2920, -2.9380, "ES"),
    "Hanoi, in Bangkok's zone": (21.0285, 105.8542, "VN"),
    "Jan Mayen, in Oslo's zone": (70.9800, -8.5300, "SJ"),
    "Prizren, in Belgrade's zone": (42.2139, 20.7397, "XK"),
    "Heard Island, in no zone": (-53.1000, 73.5200, "HM"),
    "Johnston Atoll, in Honolulu's zone": (16.7290, -169.5330, "UM"),
    "Belgrano II, in Ushuaia's zone": (-77.8740, -34.6270, "AQ"),
    "Ko Lipe": (6.4890, 99.3020, "TH"),
    "Maafushi": (3.9410, 73.4900, "MV"),
}
DISPUTED = {
    "Simferopol": (44.95, 34.10, "UA"),
    "Kyrenia": (35.335, 33.32, "CY"),
    "Hargeisa": (9.56, 44.06, "SO"),
    "Guantanamo Bay": (19.91, -75.13, "CU"),
    "Sukhumi": (43.00, 41.02, "GE"),
    "Taipei": (25.04, 121.56, "TW"),
    "Ramallah": (31.90, 35.20, "PS"),
    "Jericho": (31.857, 35.46, "PS"),
    "Laayoune": (27.15, -13.20, "MA"),
    "Dakhla": (23.70, -15.94, "MA"),
    "Tifariti": (26.16, -10.56, "EH"),
    "Srinagar": (34.08, 74.80, "IN"),
    "Gilgit": (35.92, 74.31, "PK"),
    "Aksai Chin": (35.0, 79.0, "CN"),
    "Clipperton": (10.30, -109.21, None),
    "Thitu": (11.053, 114.285, None),
}
# The middle of the Friendship Bridge between Narva and Ivangorod.
BRIDGE = (59.37684, 28.2041)
DOVER, MUNICH = Position(51.128, 1.313), Position(48.137, 11.575)


@pytest.mark.parametrize("name", PLACES | DISPUTED)
def test_position_gets_the_country_that_holds_it(geo, name):
    lat, lon, code = (PLACES | DISPUTED)[name]
    assert geo.reverse(lat, lon).country_code == code


def test_every_known_case_of_a_wrong_country_is_right(geo, shared):
    cases = map(json.loads, (shared / "cases" / "cases.jsonl").read_text(encoding="utf-8").splitlines())
    expected = {tuple(case["input"]["reverse"]): case["expected"] for case in cases if case["kind"] == "wrong-country"}
    assert expected
    assert {position: geo.reverse(*position).country_code for position in expected} == expected


def test_small_island_is_land_and_the_water_beside_it_is_sea(geo):
    island, water = geo.reverse(10.095, 99.838), geo.reverse(10.095, 99.95)
    assert (island.country, island.sea) == ("Thailand", None)
    assert (water.country, water.sea) == ("Thailand", "Gulf of Thailand")


def test_position_on_a_border_names_both_countries(geo):
    place = geo.reverse(*BRIDGE)
    assert {place.country, place.across_border} == {"Estonia", "Russia"}
    assert f"(on the border with {place.across_border})" in str(place)
    assert geo.reverse(59.377, 28.19).across_border is None


def test_roughly_drawn_line_of_control_has_a_wider_margin(geo):
    crossing = [geo.reverse(26.0 + step / 200, -12.5) for step in range(-400, 0)]
    crossing += [geo.reverse(26.2 + step / 200, -10.56) for step in range(200)]
    doubtful = [place for place in crossing if {place.country, place.across_border} == {"Morocco", "Western Sahara"}]
    assert len(doubtful) >= 4  # steps of 550 m


def test_answer_that_depends_on_the_side_gives_both(geo):
    answer = geo.ask("What currency do they use here?", at=BRIDGE)
    assert all(word in answer.text for word in ("border", "Estonia", "Russia", "euro", "ruble"))
    assert answer.confidence <= 0.7
    assert "may be in either" in answer.location.explanation
    assert "border" not in geo.ask("What is the capital of Peru?", at=BRIDGE).text


def test_set_up_brings_the_borders_to_a_bundle_and_places_its_imports_again(tmp_path, monkeypatch):
    """The made-up world's outlines put all of this in Spain."""
    shipped, drawn = snapshots.BUILT / "borders.sqlite.xz", Map((1.9, 42.4, 2.1, 42.5))
    drawn.node((1.981, 42.464), amenity="pharmacy", name="Llívia")
    drawn.node((2.006, 42.472), amenity="pharmacy", name="Estavar")
    bundle = small_world(tmp_path, monkeypatch)
    bundle.add_osm(drawn.write(tmp_path / "cerdanya.osm"))
    query = "SELECT ?name ?code { ?s a gs:Pharmacy ; rdfs:label ?name ; dbo:country/gs:countryCode ?code }"
    assert rows(bundle, query) == [("Estavar", "ES"), ("Llívia", "ES")]
    shutil.copy(shipped, snapshots.BUILT)
    assert rows(bundle.setup(), query) == [("Estavar", "FR"), ("Llívia", "ES")]
    with GeoReasoner(bundle) as geo:
        assert geo.reverse(42.472, 2.006).country == "France"


def here(knowledge, position):
    hop = Hop(Setting(knowledge, datetime(2027, 7, 1, tzinfo=UTC), Position(*position)))
    return hop, hop.setting.here


def country(knowledge, code):
    return Things((knowledge.countries_by_code[code],))


@pytest.mark.parametrize(
    ("position", "neighbour", "least_km", "most_km"),
    [
        ((59.377, 28.19), "Russia", 0.5, 0.8),
        (MUNICH, "Austria", 55, 65),
        ((49.2827, -123.1207), "United States", 30, 33),  # Vancouver: the 49th parallel
        ((55.676, 12.568), "Germany", 195, 230),  # Copenhagen: not the line in the Sound
        (BRIDGE, None, 0, 0.05),
    ],
)
def test_border_distance_is_to_the_nearest_land_border(knowledge, position, neighbour, least_km, most_km):
    result = border_distance(*here(knowledge, position))
    assert least_km <= result.numbers[0] <= most_km
    assert neighbour in (None, result.subjects[0].name)


@pytest.mark.parametrize(("position", "says"), [((35.9, 14.5), "Malta has no land border"), ((30, -45), "no country")])
def test_no_distance_is_given_where_there_is_no_border(knowledge, position, says):
    with pytest.raises(DeadEndError, match=says):
        border_distance(*here(knowledge, position))


@pytest.mark.parametrize(
    ("position", "code", "least_km", "most_km", "says"),
    [
        (MUNICH, "CZ", 155, 167, "the border of the Czech Republic"),
        (MUNICH, "IT", 115, 130, "the border of Italy"),
        (MUNICH, "DE", 55, 65, "the nearest land border, with Austria"),
        (DOVER, "FR", 31, 37, "the coast of France, which has no land border with the United Kingdom"),
    ],
)
def test_border_with_a_named_country(knowledge, position, code, least_km, most_km, says):
    result = border_with(*here(knowledge, position), country(knowledge, code))
    assert least_km <= result.numbers[0] <= most_km
    assert says in statement(result)


def test_distance_to_a_country_is_to_its_border_and_none_from_within_it(knowledge):
    """The world snapshot's outlines put this part of Narva in Russia."""
    hop, narva = here(knowledge, (59.377, 28.19))
    assert 0.5 < nearness.distance(hop, narva, country(knowledge, "RU")).numbers[0] < 0.8
    assert nearness.distance(hop, narva, country(knowledge, "EE")).numbers == (0,)
    (near,) = nearness.nearest(hop, KINDS["country"], narva).reached.values()
    assert (near.thing.name, round(near.distance_km)) == ("Russia", 1)


def test_country_of_a_position_is_credited_to_the_borders(geo):
    answer = geo.ask("What country am I in?", at=(59.377, 28.19))
    assert answer.text.endswith("is in Estonia. Source: OpenStreetMap's borders.")
    assert len(geo.sparql(answer.steps[0].sparql)) == len(answer.steps[0].facts) == 1


def test_photo_near_a_position_is_put_on_that_side_of_the_border(knowledge):
    filler = area._filler(area.Area(Position(59.377, 28.19), 0.3), knowledge)
    assert set(filler.countries) == {"EE"}


def test_borders_on_land_are_those_that_the_world_snapshot_lists(knowledge):
    codes = knowledge.country_codes
    rows = knowledge.store.select("SELECT ?a ?b { ?a gs:borders ?b ; gs:countryCode [] . ?b gs:countryCode [] }")
    listed = {(codes[row["a"]], codes[row["b"]]) for row in rows}
    drawn = {(code, other) for code in codes.values() for other in knowledge.borders.neighbours(code)}
    assert listed <= drawn
    # The island of a causeway, Hans Island, and the end of the berm.
    assert {pair for pair in drawn - listed if pair[0] < pair[1]} <= {("BH", "SA"), ("CA", "GL"), ("MA", "MR")}


starts = st.tuples(st.floats(-175, 175), st.floats(-85, 85))
segments = st.lists(st.tuples(st.floats(-0.5, 0.5), st.floats(-0.5, 0.5)), min_size=1, max_size=9)


@given(st.lists(st.tuples(starts, segments), min_size=1, max_size=3))
def test_packed_rings_come_back_within_half_a_step(walks):
    rings = [np.cumsum([start, *steps], axis=0) for start, steps in walks]
    for ring, unpacked in zip(rings, unpack(pack(rings)), strict=True):
        np.testing.assert_allclose(unpacked, ring, rtol=0, atol=0.501 / STEPS_PER_DEGREE)


def test_cells_are_small_and_make_up_the_area():
    ring = shapely.Point(0, 0).buffer(9, 400).difference(shapely.Point(1, 0).buffer(2, 300))
    cells = list(areas.cells_of(ring))
    assert shapely.get_num_coordinates(cells).max() <= areas.MAX_POINTS
    assert sum(cell.area for cell in cells) == pytest.approx(ring.area)
    assert shapely.union_all(cells).symmetric_difference(ring).area < 1e-9


def test_land_that_two_countries_claim_goes_to_its_holder_in_the_rough_outlines():
    outlines = {"AA": shapely.box(0, 0, 3, 1), "BB": shapely.box(2, 0, 5, 1)}
    territories._settle_overlaps(outlines, {"AA": shapely.box(0, 0, 2.1, 1), "BB": shapely.box(2.1, 0, 5, 1)})
    assert (outlines["AA"].bounds, outlines["BB"].bounds) == ((0, 0, 2, 1), (2, 0, 5, 1))
