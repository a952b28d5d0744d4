"""Small towns, counties, states' own facts, and the level at which a place is named."""

import re
from datetime import UTC, datetime

import pytest

from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.names import name_key
from geosdk.reason.operators import containment, contents, logic, nearness, relations, selection
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.values import DeadEndError, Things
from geosdk.reason.vocabulary import KINDS, RELATIONS

SWISS_VALLEY = Position(46.605, 7.93)
HALLSTATT = Position(47.5622, 13.6493)


def hop_at(knowledge, position=None):
    return Hop(Setting(knowledge, datetime(2027, 7, 1, 12, tzinfo=UTC), position))


def place(knowledge, name, of_class=None):
    things = (match.thing for match in knowledge.gazetteer.named([name_key(name)]))
    return Things((next(thing for thing in things if not of_class or thing.is_a(of_class)),), name=name)


def names(things):
    return [thing.name for thing in things.members]


def test_small_town_has_its_facts_with_evidence_that_can_be_run_again(geo, knowledge):
    hop = hop_at(knowledge)
    people = relations.follow(hop, place(knowledge, "Cooperstown"), RELATIONS["population"])
    assert 1500 < people.numbers[0] < 2200
    rows = [tuple(map(str, row)) for row in geo.sparql(hop.sparql)]
    assert rows == [tuple(row) for row in hop.rows]
    assert {row.source for row in hop.rows} == {"urn:geosdk:source:geonames"}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("county", "Otsego County"), ("state", "New York"), ("country", "United States"), ("continent", "North America")],
)
def test_small_town_is_placed_at_every_level(knowledge, kind, expected):
    assert names(containment.at(hop_at(knowledge), KINDS[kind], place(knowledge, "Cooperstown"))) == [expected]


@pytest.mark.parametrize(
    ("town", "county"),
    [
        ("Wichita", "Sedgwick County"),
        ("Southport", "Merseyside"),
        ("Tralee", "County Kerry"),
        ("Annecy", "Haute-Savoie"),
    ],
)
def test_town_has_its_county(knowledge, town, county):
    assert names(containment.at(hop_at(knowledge), KINDS["county"], place(knowledge, town))) == [county]


def test_position_is_in_the_county_of_its_town(knowledge):
    hop = hop_at(knowledge, Position(39.19, -106.82))
    assert names(containment.at(hop, KINDS["county"], hop.setting.here)) == ["Pitkin County"]


def test_nearest_town_may_be_small_and_the_nearest_city_is_not(knowledge):
    hop = hop_at(knowledge, SWISS_VALLEY)
    town, city = (nearness.nearest(hop, KINDS[kind], hop.setting.here) for kind in ("town", "city"))
    assert town.members[0].population < 15_000 <= city.members[0].population
    assert town.reached[town.members[0].iri].distance_km < 5


@pytest.mark.parametrize("kind", ["city", "town", "village"])
@pytest.mark.parametrize("position", [HALLSTATT, SWISS_VALLEY, Position(47.14, 9.52), Position(48.636, -1.511)])
def test_size_that_a_sentence_states_is_true_of_the_towns_it_names(knowledge, kind, position):
    hop = hop_at(knowledge, position)
    for step in (nearness.nearest, nearness.around):
        found = step(hop, KINDS[kind], hop.setting.here)
        stated = re.search(r"of ([\d,]+) people or more", found.says)
        assert stated or kind != "city"
        assert all((town.population or 0) >= int(stated[1].replace(",", "")) for town in found.members if stated)


def test_lists_and_ranks_leave_small_towns_out(knowledge):
    hop, portugal = hop_at(knowledge), place(knowledge, "Portugal")
    towns = contents.all_in(hop, KINDS["town"], portugal)
    assert not any(town.is_a("gs:SmallTown") for town in towns.members)
    assert names(selection.rank(hop, towns, RELATIONS["population"], "most")) == ["Lisbon"]
    with pytest.raises(DeadEndError, match="all the villages"):
        contents.all_in(hop, KINDS["village"], portugal)


def test_largest_town_of_a_county_may_be_a_small_one(knowledge):
    hop = hop_at(knowledge)
    towns = contents.all_in(hop, KINDS["town"], place(knowledge, "Pitkin County"))
    assert names(selection.rank(hop, towns, RELATIONS["population"], "most")) == ["Aspen"]


@pytest.mark.parametrize(
    ("form", "meant"),
    [("tx", "Texas"), ("fla", "Florida"), ("nsw", "New South Wales"), ("bc", "British Columbia"), ("deu", "Germany")],
)
def test_abbreviation_stands_for_its_place_and_is_no_name(knowledge, form, meant):
    assert meant in [thing.name for thing in knowledge.abbreviations[form]]
    assert meant not in [match.thing.name for match in knowledge.gazetteer.named([form])]


@pytest.mark.parametrize(
    ("name", "languages"),
    [
        ("Madhya Pradesh", {"Hindi"}),
        ("Chennai", {"Tamil"}),
        ("Lugano", {"Italian"}),
        ("Montreal", {"French"}),
        ("Wales", {"English", "Welsh"}),
        ("Bavaria", {"German"}),
    ],
)
def test_official_language_is_the_states_where_it_has_its_own(knowledge, name, languages):
    found = relations.follow(hop_at(knowledge), place(knowledge, name), RELATIONS["official_language"])
    assert set(names(found)) == languages


def test_no_language_is_named_by_its_code(knowledge):
    labels = knowledge.store.select("SELECT ?name WHERE { ?language a dbo:Language ; rdfs:label ?name }")
    assert [row["name"] for row in labels if row["name"].islower()] == []


def test_states_that_meet_in_a_river_are_neighbours_and_at_a_corner_are_not(knowledge):
    def neighbours(name):
        return set(names(relations.follow(hop_at(knowledge), place(knowledge, name), RELATIONS["borders"])))

    assert neighbours("New Jersey") == {"Delaware", "New York", "Pennsylvania"}
    assert neighbours("Utah") == {"Arizona", "Colorado", "Idaho", "Nevada", "Wyoming"}


def test_state_with_no_outline_is_not_said_to_have_no_neighbours(knowledge):
    hop, county = hop_at(knowledge), place(knowledge, "Nakuru County", "dbo:AdministrativeRegion")
    for relation in ("borders", "foreign_borders"):
        with pytest.raises(DeadEndError, match="do not know"):
            logic.count(hop, relations.follow(hop, county, RELATIONS[relation]))


@pytest.mark.parametrize(
    ("position", "city"),
    [
        ((21.0285, 105.8522), "Hanoi"),
        ((43.778, 11.275), "Florence"),
        ((10.776, 106.70), "Ho Chi Minh City"),
        ((-12.12, -77.03), "Lima"),
        ((47.49, 19.04), "Budapest"),
        ((50.867, 4.378), "Brussels"),
        ((48.835, 2.24), "Boulogne-Billancourt"),
        ((42.373, -71.11), "Cambridge"),
        ((42.70, -74.925), "Cooperstown"),
    ],
)
def test_position_is_in_its_city_and_not_in_a_district(geo, position, city):
    assert geo.reverse(*position).city == city


@pytest.mark.parametrize(
    "position",
    [Position(47.306, 11.379), Position(45.901, 6.885), Position(-33.957, 18.403), Position(-0.187, -78.537)],
    ids=["above Innsbruck", "above Chamonix", "above Cape Town", "above Quito"],
)
def test_elevation_of_the_town_below_is_not_given_on_a_mountainside(knowledge, position):
    hop = hop_at(knowledge, position)
    with pytest.raises(DeadEndError, match="do not know the elevation"):
        relations.follow(hop, hop.setting.here, RELATIONS["elevation"])


@pytest.mark.parametrize(
    ("position", "metres"),
    [(Position(39.75, -104.97), 1610), (Position(52.36, 4.86), 0), (Position(-13.517, -71.978), 3380)],
)
def test_elevation_of_a_town_holds_in_it_and_over_level_ground(knowledge, position, metres):
    hop = hop_at(knowledge, position)
    assert relations.follow(hop, hop.setting.here, RELATIONS["elevation"]).numbers[0] == pytest.approx(metres, abs=100)
