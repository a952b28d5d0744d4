"""The world recipe's checks and data files; nothing here needs the source packages."""

import datetime
import lzma
import re
from collections import Counter

import numpy as np
import pyoxigraph
import pytest
import shapely

from geosdk.knowledge.terms import DBR, RESOURCE, SOURCE, expand
from geosdk_snapshots.world import quads, tables
from geosdk_snapshots.world.checks import country_fault, nearest_bearer, town_fault
from geosdk_snapshots.world.climate import is_too_warm_for
from geosdk_snapshots.world.culture import add_landmarks
from geosdk_snapshots.world.districts import find_districts
from geosdk_snapshots.world.entities import GEONAMES, MODEL, NATURAL_EARTH, World
from geosdk_snapshots.world.features import Features
from geosdk_snapshots.world.gazetteer import Gazetteer, Settlement
from geosdk_snapshots.world.names import core, plain
from geosdk_snapshots.world.packages import Packages
from geosdk_snapshots.world.shapes import outline
from geosdk_snapshots.world.tables import items, position, rows
from geosdk_snapshots.world.towns import town_of

PARIS = Settlement(1, "Paris", "FR", (48.853, 2.349), 2_100_000, "11", "75", kind="PPLC")
LANDMARK_HEADER = "title,aliases,type,town,country,lat,lon,year,height_m,fame,unesco\n"


@pytest.fixture
def world():
    world = World()
    for code, name, box in [("FR", "France", (0, 43, 7, 51)), ("DE", "Germany", (7, 47, 15, 55))]:
        world.countries[code] = world.add(f"country:{code}", name, NATURAL_EARTH, "dbo:Country")
        outline(world.countries[code], [shapely.box(*box)])
    return world


@pytest.fixture
def with_landmarks(world, tmp_path, monkeypatch):
    def build(*lines):
        (tmp_path / "landmarks.csv").write_text(LANDMARK_HEADER + "\n".join(lines), encoding="utf-8")
        monkeypatch.setattr(tables, "DATA", tmp_path)
        gazetteer = Gazetteer([PARIS])
        town_of(world, PARIS)
        add_landmarks(world, gazetteer, Features(world, gazetteer))
        return world.of_class("gs:Landmark")

    return build


@pytest.mark.parametrize(
    ("point", "inside", "fault"),
    [
        ((48, 2), "FR", None),
        ((48, 7.05), "DE", None),
        ((48, 8), "DE", "75 km outside France, in Germany"),
        ((48, -1), None, None),
        ((48, -5), None, "373 km outside France"),
        ((151, -33), None, "(151, -33) is not on the globe"),
    ],
)
def test_point_must_be_in_its_country_or_just_off_it(world, point, inside, fault):
    found = [world.countries[inside]] if inside else []
    assert country_fault(point, [world.countries["FR"]], found) == fault


def test_town_name_means_its_nearest_bearer():
    hamlet = Settlement(2, "Paris", "FR", (44, 4), 600)
    assert nearest_bearer((44.01, 4), [PARIS, hamlet]) is hamlet
    assert nearest_bearer((44.01, 4), []) is None


def test_point_far_from_its_town_is_a_fault():
    assert town_fault((48.86, 2.29), PARIS, beyond_km=0) is None
    assert town_fault((47.86, 2.29), PARIS, beyond_km=35) == "111 km from Paris"


def test_landmark_is_placed_in_its_town(with_landmarks):
    (tower,) = with_landmarks("Eiffel Tower,,tower,Paris,FR,48.858,2.294,1889,330,3,")
    assert tower.is_a("dbo:Tower")
    assert [town.label for town in tower.linked("dbo:city")] == ["Paris"]
    assert {source for source, _ in tower.facts.values()} == {MODEL}


@pytest.mark.parametrize("line", ["Tower,,tower,Paris,FR,48.858,-2.294,,,3,", "Tower,,tower,Nowhere,FR,50,10,,,3,"])
def test_misplaced_landmark_is_left_out_and_listed(world, with_landmarks, line):
    assert with_landmarks(line) == []
    assert world.left_out[0].startswith("Tower: ")


def test_landmark_joins_the_drawn_lake_of_its_name(world, with_landmarks):
    lake = world.add("lake:annecy", "Lac Annecy", NATURAL_EARTH, "dbo:Lake")
    outline(lake, [shapely.box(6.1, 45.8, 6.2, 45.9)])
    assert with_landmarks("Lake Annecy,,lake,,FR,45.85,6.17,,,2,") == [lake]
    assert lake.label == "Lake Annecy"


def test_arrondissement_is_a_district_but_a_neighbouring_commune_is_not():
    passy = Settlement(2, "Paris 16 Passy", "FR", (48.86, 2.27), 160_000, "11", "75", kind="PPL")
    boulogne = Settlement(3, "Boulogne-Billancourt", "FR", (48.835, 2.24), 120_000, "11", "92", kind="PPLA3")
    assert find_districts([PARIS, passy, boulogne]) == {passy: PARIS}


def test_seat_of_a_county_inside_a_city_that_spans_several_is_a_district():
    city = Settlement(1, "Da Nang", "VN", (16.07, 108.22), 1_200_000, "48", kind="PPLA")
    borough = Settlement(2, "Hai Chau", "VN", (16.06, 108.21), 190_000, "48", "492", kind="PPLA2")
    beyond = Settlement(3, "Hoa Vang", "VN", (16.0, 108.14), 150_000, "48", "497", kind="PPLA2")
    assert find_districts([city, borough, beyond]) == {borough: city}


def test_small_quarter_is_a_district_only_of_its_own_municipality():
    city = Settlement(1, "Siena", "IT", (43.32, 11.33), 54_000, "16", "SI", "052032", kind="PPLA2")
    quarter = Settlement(2, "Acquacalda", "IT", (43.335, 11.325), 3_000, "16", "SI", "052032", kind="PPL")
    village = Settlement(3, "Belverde", "IT", (43.335, 11.32), 2_000, "16", "SI", "052016", kind="PPL")
    assert find_districts([city, quarter, village]) == {quarter: city}


def test_valley_town_does_not_get_the_climate_of_its_peaks():
    valley = np.array([-1, 1, 5, 9, 14, 17, 19, 18, 14, 10, 4, 0.0])
    assert is_too_warm_for("ET", valley)
    assert is_too_warm_for("Dfc", valley)
    assert not is_too_warm_for("Dfb", valley)


def test_first_source_to_state_a_property_keeps_it(world):
    france = world.countries["FR"]
    france.put("dbo:populationTotal", 68, GEONAMES)
    france.put("dbo:populationTotal", 60, MODEL)
    france.extend("dbo:populationTotal", [50], MODEL)
    assert france.facts["dbo:populationTotal"] == (GEONAMES, [68])


def test_known_title_beats_a_guess_and_no_iri_is_shared(world):
    town, state = (world.add(key, "Berlin", GEONAMES) for key in ("town:1", "state:1"))
    town.guessed_title = state.title = "Berlin"
    iris = quads.name_entities(world)
    assert (iris[state], iris[town]) == (DBR + "Berlin", RESOURCE + "town:1")


def test_snapshot_parses_and_does_not_depend_on_the_order_of_entities(world, tmp_path):
    odd = world.add("odd", 'A "quoted"\\\nname', MODEL, "dbo:Holiday")
    odd.title = '100% "odd" <title>?'
    odd.put("dbo:date", datetime.date(2026, 7, 14), MODEL)
    quads.write(world, tmp_path / "first.nq.xz")
    world.entities = dict(reversed(world.entities.items()))
    quads.write(world, tmp_path / "second.nq.xz")
    packed = (tmp_path / "first.nq.xz").read_bytes()
    assert packed == (tmp_path / "second.nq.xz").read_bytes()
    parsed = list(pyoxigraph.parse(lzma.decompress(packed), pyoxigraph.RdfFormat.N_QUADS))
    marked = [quad.subject.value for quad in parsed if quad.predicate.value == expand("gs:modelWritten")]
    assert marked == [SOURCE + MODEL]


def test_missing_sources_name_the_next_step(tmp_path):
    with pytest.raises(FileNotFoundError, match="--fetch"):
        Packages(tmp_path).require()


def test_row_with_a_stray_comma_is_an_error(tmp_path, monkeypatch):
    (tmp_path / "dishes.csv").write_text("title,look\nPizza,round, flat\n")
    monkeypatch.setattr(tables, "DATA", tmp_path)
    with pytest.raises(ValueError, match="line 2"):
        rows("dishes")


@pytest.mark.parametrize(
    ("title", "name"),
    [("Georgia (country)", "Georgia"), ("Perth,_Scotland", "Perth"), ("Eiffel Tower", "Eiffel Tower")],
)
def test_label_has_no_disambiguator(title, name):
    assert plain(title) == name


def test_generic_words_and_accents_do_not_tell_names_apart():
    assert core("Río Paraná") == core("Parana River") != core("Paraguay River")


@pytest.mark.parametrize("name", sorted(path.stem for path in tables.DATA.iterdir()))
def test_every_table_is_well_formed(name):
    assert rows(name)


@pytest.mark.parametrize(
    ("name", "least"),
    [("landmarks", 2000), ("festivals", 200), ("dishes", 300), ("peaks", 200), ("rivers", 200), ("features", 100)],
)
def test_rows_have_unique_titles_known_countries_and_possible_positions(name, least):
    table = rows(name)
    codes = {row["code"] for row in rows("countries")} | {"BV", "GS", "HM", "IO", "TF", "UM", "AQ"}
    assert len(table) >= least
    assert [title for title, count in Counter(row["title"] for row in table).items() if count > 1] == []
    for row in table:
        assert set(items(row.get("countries", row.get("country")))) <= codes, row
        if "lat" in row and (point := position(row)):
            assert abs(point[0]) <= 90, row
            assert abs(point[1]) <= 180, row


def test_festival_months_are_months():
    assert {int(month) for row in rows("festivals") for month in items(row["months"])} == set(range(1, 13))


def test_plugs_voltages_and_emergency_numbers_are_plausible():
    for row in rows("countries"):
        assert set(items(row["plugs"])) <= set("ABCDEFGHIJKLMNO"), row
        assert not row["voltage"] or 100 <= int(row["voltage"]) <= 250, row
        for service in ("emergency", "police", "ambulance", "fire"):
            assert all(re.fullmatch(r"\d{2,8}", number) for number in items(row[service])), row
