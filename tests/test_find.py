"""``find`` lists the places that bear a name, with no policy."""

import json
import os
import subprocess
import sys

import pytest

from geosdk import GeoReasoner, InputError

HELSINKI = (60.17, 24.94)


@pytest.mark.parametrize(
    ("name", "near", "lat", "lon"),
    [
        ("cordoba, argentina", None, -31.4, -64.2),
        ("Córdoba Spain", None, 37.9, -4.8),
        ("portland me", None, 43.7, -70.3),
        ("portland", None, 45.5, -122.7),
        ("portland", (43.9, -70.0), 43.7, -70.3),
        ("Boston, Lincolnshire, UK", None, 53.0, 0.0),
        ("san antonio texas", None, 29.4, -98.5),
        ("eifel tower", None, 48.9, 2.3),
        ("LHR", None, 51.5, -0.5),
        ("ateneum museum", None, 60.2, 24.9),
        ("ekberg", "60.17, 24.94", 60.2, 24.9),
    ],
)
def test_likeliest_place_is_first(geo, name, near, lat, lon):
    first = geo.find(name, near)[0]
    assert (first.lat, first.lon) == pytest.approx((lat, lon), abs=0.1)


def test_namesakes_are_told_apart_by_their_address(geo):
    found = geo.find("springfield", limit=8)
    assert len({entity.address for entity in found}) == len(found) == 8
    assert geo.find("portland me")[0].address == "Cumberland County, Maine, United States"


def test_distance_is_from_near(geo):
    assert geo.find("tallinn", near=HELSINKI)[0].distance_km == pytest.approx(82, abs=2)
    assert geo.find("tallinn")[0].distance_km is None


@pytest.mark.parametrize(
    "name", ["zzyzzq", "paris, narnia", "springfield, france", "swahili", "???", "la " * 15, "\ud800"]
)
def test_no_match_is_an_empty_list(geo, name):
    assert geo.find(name, HELSINKI) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("Paris", None, 0), "limit"),
        (("Paris", None, 2.5), "limit"),
        (("Paris", None, True), "limit"),
        (("  ",), "empty"),
        ((None,), "not text"),
        (("a" * 301,), "shorten"),
        (("Paris", (95, 0)), "95"),
    ],
)
def test_bad_input_names_its_cause(geo, arguments, cause):
    with pytest.raises(InputError, match=cause):
        geo.find(*arguments)


def test_policy_is_not_loaded(bundle_path):
    with GeoReasoner(bundle_path) as geo:
        assert geo.find("Lima")
        assert geo._engine.asker.made() is None


def test_command_prints_a_table_or_json(bundle_path):
    def run(*arguments):
        command = [sys.executable, "-m", "geosdk.cli", "find", *arguments, "--bundle", os.fspath(bundle_path)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout

    assert "Maine, United States" in run("portland", "me").splitlines()[1]
    rows = [json.loads(line) for line in run("portland", "--limit", "2", "--json").splitlines()]
    assert [row["name"] for row in rows] == ["Portland", "Portland"]
