from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geosdk import InputError
from geosdk.knowledge.coordinates import find_positions, to_position
from geosdk.knowledge.position_columns import position_in_cells


@pytest.mark.parametrize(
    ("typed", "lat", "lon"),
    [
        ("-33.86,151.21", -33.86, 151.21),
        ("33.86 S, 151.21 E", -33.86, 151.21),
        ("48°51'30\"N 2°17'40\"E", 48.858333, 2.294444),
        ("48° 51′ 30″ N, 2° 17′ 40″ E", 48.858333, 2.294444),
        ("S 22°54.5' W 43°10.2'", -22.908333, -43.17),
        ("151.21E 33.86S", -33.86, 151.21),
        ("(−33.86, 151.21)", -33.86, 151.21),
        ("48,858; 2,294", 48.858, 2.294),
        ("48,858, 2,294", 48.858, 2.294),
        ("48,2", 48, 2),
        ("geo:1.5,-2", 1.5, -2),
        ([90, -180], 90, -180),
    ],
)
def test_position_is_read_as_typed(typed, lat, lon):
    assert to_position(typed) == pytest.approx((lat, lon))


def test_swapped_position_suggests_the_swap():
    with pytest.raises(InputError, match=r"swap.*-33\.86,151\.21"):
        to_position("151.21,-33.86")


@pytest.mark.parametrize(
    "typed", ["", "Paris", "48.8", "1,2,3", "10 N, 20 S", "48°61'N 2°E", (0, 181), (float("nan"), 0), (1,), None, 7]
)
def test_impossible_position_is_an_input_error(typed):
    with pytest.raises(InputError):
        to_position(typed)


@given(st.floats(-90, 90), st.floats(-180, 180))
def test_printed_position_reads_back(lat, lon):
    assert to_position(str(to_position((lat, lon)))) == pytest.approx((lat, lon), abs=1e-4)


angles = st.tuples(st.integers(0, 89), st.integers(0, 59), st.integers(0, 59))


@given(angles, st.sampled_from("NS"), angles, st.sampled_from("EW"), st.sampled_from([" ", ", ", ";"]), st.booleans())
def test_degrees_minutes_and_seconds_are_read_in_either_order(lat, north_south, lon, east_west, gap, lon_first):
    typed, meant = [], []
    for (degrees, minutes, seconds), letter in ((lat, north_south), (lon, east_west)):
        typed.append(f"{degrees}°{minutes:02}'{seconds:02}\"{letter}")
        meant.append((degrees * 3600 + minutes * 60 + seconds) / (-3600 if letter in "SW" else 3600))
    assert to_position(gap.join(typed[::-1] if lon_first else typed)) == pytest.approx(meant)


@given(st.floats(-90, 90), st.floats(-180, 180))
def test_position_that_python_printed_reads_back_exactly(lat, lon):
    assert to_position(f"{lat},{lon}") == to_position(str((lat, lon))) == (lat, lon)


@pytest.mark.parametrize("typed", [b"12", {1: 2, 3: 4}, {1.0, 2.0}, (10**400, 0)])
def test_pair_with_no_order_or_no_degrees_is_refused(typed):
    with pytest.raises(InputError, match="not a position"):
        to_position(typed)


@pytest.mark.parametrize(
    ("lat", "lon"), [("-33,5", "151,25"), ("33.5 S", "151.25 E"), ("33 deg 30' 0.00\" S", "151 deg 15' 0.00\" E")]
)
def test_cells_hold_numbers_or_angles(lat, lon):
    assert position_in_cells(lat, lon) == (-33.5, 151.25)


LISBON = (38.7139, -9.1334)


@pytest.mark.parametrize(
    "pasted",
    [
        "38 42 50.04 N 9 8 0.24 W",
        "N 38 42 50.04, W 009 08 00.24",
        "38 42 50.04, -9 8 0.24",
        "38 42 50.04 -9 8 0.24",
        "38°42.834'N 9°08.004'W",
        "N 38° 42.834 W 009° 08.004",
        "N38 42.834 W9 08.004",
        "38 42.834, -9 8.004",
        "38 42,834 N 9 08,004 W",
        "38,7139° N, 9,1334° W",
        "38:42:50.04N 9:08:00.24W",
        "38-42-50.04N 009-08-00.24W",
        "38,42.834N 9,8.004W",
        "38 degrees 42.834 minutes north, 9 degrees 8.004 minutes west",
        "38.7139 North, 9.1334 West",
        "38.7139n 9.1334w",
        "３８．７１３９，－９．１３３４",
        "N384250.04 W0090800.24",
        "3842.834N 00908.004W",
        "3842.834,N,00908.004,W",
        "+38.7139-009.1334+021.500/",
        "+384250.04-0090800.24/",
        "Latitude: 38.7139, Longitude: -9.1334",
        "lng=-9.1334&lat=38.7139",
        "lat 38.7139 N long 9.1334 W",
        "POINT(-9.1334 38.7139)",
        "8CCGPV78+HJ7",
        "8ccgpv78+hj7",
        "geo:38.7139,-9.1334,21;u=35",
        "GEO:38.7139,-9.1334?z=17",
        "geo:0,0?q=38.7139,-9.1334(Castle)",
        "geo:38.7139,-9.1334?q=pharmacy",
        "https://www.google.com/maps/@38.7139,-9.1334,17z",
        "https://www.google.pt/maps/place/Castelo/@38.70,-9.15,14z/data=!4m6!3m5!8m2!3d38.7139!4d-9.1334!16s",
        "https://www.google.com/maps/place/38%C2%B042'50.0%22N+9%C2%B008'00.2%22W/@38.70,-9.15,14z",
        "https://www.google.com/maps/search/38.7139,+-9.1334?entry=tts",
        "https://www.google.com/maps/search/?api=1&query=38.7139%2C-9.1334",
        "https://www.google.com/maps/search/?api=1&query=8CCGPV78%2BHJ7",
        "https://www.google.com/maps/dir/?api=1&destination=38.7139,-9.1334",
        "maps.google.com/?q=loc:38.7139+-9.1334",
        "https://www.openstreetmap.org/#map=17/38.7139/-9.1334&layers=C",
        "https://www.openstreetmap.org/?mlat=38.7139&mlon=-9.1334#map=12/38.70/-9.20",
        "https://maps.apple.com/?q=Castle&ll=38.7139,-9.1334",
        "https://maps.apple.com/place?coordinate=38.7139%2C-9.1334&name=Castle",
        "https://www.bing.com/maps?cp=38.7139%7E-9.1334&lvl=16",
        "https://waze.com/ul?ll=38.7139,-9.1334&navigate=yes",
        "https://yandex.com/maps/?ll=-9.1334%2C38.7139&z=16",
        "https://mapy.cz/turisticka?x=-9.1334&y=38.7139&z=15",
        "https://www.mapillary.com/app/?lat=38.7139&lng=-9.1334&z=17",
        "https://geohack.toolforge.org/geohack.php?params=38_42_50_N_9_08_00.2_W_type:landmark",
        "https://plus.codes/8CCGPV78+HJ7",
    ],
)
def test_pasted_position_is_read_alone_and_inside_a_sentence(pasted):
    assert to_position(pasted) == pytest.approx(LISBON, abs=1e-4)
    for sentence in ("What's near {}?", "i am at {}. any 2 cafes within 1.5 km", "Is this ({}) in Spain?"):
        text = sentence.format(pasted)
        ((start, end, position),) = find_positions(text)
        assert (text[start:end], position) == (pasted, pytest.approx(LISBON, abs=1e-4))


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("https://maps.app.goo.gl/AbC123", "holds no position"),
        ("https://www.google.com/maps/place/Lisbon", "holds no position"),
        ("https://example.org/map?ll=10.5,20.5", "holds no position"),
        ("geo:0,0?q=Rua+Augusta+24", "holds no position"),
        ("https://www.google.com/maps/dir/Porto/Faro/@39.1,-8.4,8z", "a route"),
        ("geo:10,20;crs=moon-2011", "WGS 84"),
        ("PV78+HJ Lisbon", "short plus code"),
        ("38 42 9", "not a position"),
        ("38 72.5 N 9 8 W", "not a position"),
        ("38.5 42 N 9 8 W", "not a position"),
    ],
)
def test_paste_with_no_single_position_names_the_cause(pasted, cause):
    with pytest.raises(InputError, match=cause):
        to_position(pasted)


@pytest.mark.parametrize(
    ("sentence", "written"),
    [
        ("how far is 48.85, 2.35 from 51.5,-0.12?", {"48.85, 2.35": (48.85, 2.35), "51.5,-0.12": (51.5, -0.12)}),
        ("top 3 48.8584 2.2945 cafes", {"48.8584 2.2945": (48.8584, 2.2945)}),
        ("in 10 48.85N 2.29E", {"48.85N 2.29E": (48.85, 2.29)}),
        ("N 48.85 E 2.29 5 km around", {"N 48.85 E 2.29": (48.85, 2.29)}),
        ("it's 33.9 S 18.4 E here", {"33.9 S 18.4 E": (-33.9, 18.4)}),
        ("what lies at 40N 74W", {"40N 74W": (40, -74)}),
        ("which country is 10, 20 in", {"10, 20": (10, 20)}),
        ("my coordinates are 12.30, 14.45", {"12.30, 14.45": (12.3, 14.45)}),
        ("wir sind bei 48,8584 2,2945", {"48,8584 2,2945": (48.8584, 2.2945)}),
        ("İstanbul ß 41.0082,28.9784 km to the sea", {"41.0082,28.9784": (41.0082, 28.9784)}),
    ],
)
def test_positions_in_a_sentence_have_their_spans(sentence, written):
    assert {sentence[start:end]: position for start, end, position in find_positions(sentence)} == written


@pytest.mark.parametrize(
    "sentence",
    [
        "towns of 15,000 or 1,500,000 people",
        "towns of 10.000, 20.000 people",
        "where is 15,000 feet high",
        "peaks between 4,000 and 8,848 m",
        "a pharmacy in 1.5, 2.5 km",
        "is it open at 10.30, 14.45 or 18:00",
        "trains at 10:30, 11:45",
        "rooms from 45.50, 60.99 euros",
        "it costs $12.99, 15.49 with tax",
        "rated 4.5, 4.7 or so",
        "is it 20°, 25° or 30° there",
        "lows of -5.5, -2.5 C",
        "weather on 12.05.2026, 13.05.2026",
        "holidays on 24/12, 25/12 and 2026-12-31",
        "buses 12, 15 and 28",
        "ratings of 3.5, 4.5, 4.8",
        "call +351 21 880 0620 or +1-212-555-0100",
        "cafe at 50 S 100 W in Provo",
        "cafe at 1200 S 1300 E",
        "take the N7 E20",
        "walk 5 north 2 east",
        "at 38.7139, 9.1334 W",
        "server 192.168.1.1 10.0.0.2",
        "see https://example.org/1.2345,2.3456",
        "what is at 151.2153,-133.8568",
    ],
)
def test_ordinary_numbers_are_no_position(sentence):
    assert find_positions(sentence) == []


@given(st.text("0123456789.,;:-+ °'\"NSEWgeo/@?=&[", max_size=60))
def test_any_text_gives_positions_on_earth_in_spans_that_do_not_overlap(text):
    found = find_positions(f"at {text} or http://{text}")
    assert all(abs(lat) <= 90 and abs(lon) <= 180 for _, _, (lat, lon) in found)
    assert all(first.end <= second.start for first, second in pairwise(found))
