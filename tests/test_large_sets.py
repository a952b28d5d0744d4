"""Steps over thousands of towns take short cuts, and must give what the store alone would."""

from datetime import UTC, datetime

import pytest

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position
from geosdk.reason.operators import contents, directions, large_sets, nearness, relations, selection
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.values import WORLD, DeadEndError, Numbers, Things
from geosdk.reason.vocabulary import KINDS, RELATIONS

STRASBOURG = Position(48.583, 7.745)


@pytest.fixture
def hop(knowledge):
    return Hop(Setting(knowledge, datetime(2027, 7, 1, tzinfo=UTC), STRASBOURG))


@pytest.fixture
def cities(hop):
    return contents.all_in(hop, KINDS["city"], Things((Thing(WORLD),)))


def subjects(knowledge, pattern):
    return {row["s"] for row in knowledge.store.select(f"SELECT ?s WHERE {{ {pattern} }}")}


def test_the_index_and_the_store_hold_the_same_cities(knowledge, cities):
    assert cities.keys == subjects(knowledge, "?s a dbo:City")


@pytest.mark.parametrize(
    ("name", "comparison", "bound", "condition"),
    [
        ("population", "more", Numbers((2e6,)), "dbo:populationTotal ?o FILTER(?o > 2e6)"),
        ("latitude", "less", Numbers((-45,), "°"), "wgs:lat ?o FILTER(?o < -45)"),
        ("elevation", "more", Numbers((3500,), "m"), "dbo:elevation ?o FILTER(?o > 3500)"),
    ],
)
def test_filter_keeps_what_sparql_keeps_and_shows_evidence(hop, knowledge, cities, name, comparison, bound, condition):
    kept = selection.filter_by(hop, cities, RELATIONS[name], comparison, bound)
    assert kept.keys == cities.keys & subjects(knowledge, f"?s {condition}")
    assert hop.rows
    assert {row.subject for row in hop.rows} <= kept.keys


def test_towns_with_a_value_are_those_that_sparql_finds(hop, knowledge, cities):
    danube = Things(knowledge.members('?subject a dbo:River ; rdfs:label "Danube"@en'), name="the Danube")
    kept = selection.where(hop, cities, RELATIONS["river"], danube)
    assert "Vienna" in {town.name for town in kept.members}
    assert kept.keys == cities.keys & subjects(knowledge, f"?s dbo:river <{danube.members[0].iri}>")


def test_towns_in_a_direction_can_be_ranked(hop, cities):
    cape_town = next(town for town in cities.members if town.name == "Cape Town")
    south = directions.toward(hop, cities, "south", Things((cape_town,)))
    assert south.keys == {t.iri for t in cities.members if t.position.lat <= cape_town.position.lat} - {cape_town.iri}
    north = directions.toward(hop, cities, "north", Things((cape_town,)))
    assert selection.rank(hop, north, RELATIONS["population"], "most").members[0].name == "Tokyo"


@pytest.mark.parametrize("order", ["most", "least"])
def test_rank_of_a_large_set_with_small_towns_is_the_stores(hop, monkeypatch, order):
    towns = nearness.within(hop, KINDS["town"], hop.setting.here, Numbers((150,), "km"))
    assert large_sets.is_large(towns)
    whole = Things(towns.members, name="the towns")
    quick = selection.top(hop, whole, RELATIONS["elevation"], order, Numbers((5,)))
    monkeypatch.setattr(large_sets, "LARGE_SET", len(towns.members))
    assert quick == selection.top(hop, whole, RELATIONS["elevation"], order, Numbers((5,)))


def test_wide_circle_is_searched_for_cities_and_says_so(hop):
    towns = nearness.within(hop, KINDS["town"], hop.setting.here, Numbers((300,), "km"))
    assert "15,000 people or more" in towns.says
    assert min(town.population for town in towns.members) >= 15_000
    with pytest.raises(DeadEndError, match="too many villages"):
        nearness.within(hop, KINDS["village"], hop.setting.here, Numbers((300,), "km"))


def test_a_fact_of_each_of_the_worlds_towns_is_declined(hop, cities):
    with pytest.raises(DeadEndError, match="too many"):
        relations.follow(hop, cities, RELATIONS["population"])
