"""Ranks, counts and set steps over what is held only in part."""

from datetime import UTC, datetime

import pytest

from geosdk.knowledge.names import name_key
from geosdk.reason.answer.compose import compose
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.program.execute import run_program
from geosdk.reason.program.step import Setting
from geosdk.reason.program.syntax import mention_symbol
from geosdk.reason.program.values import DeadEndError, Numbers, Sort, Things
from geosdk_exporters.policy.examples import flatten
from geosdk_exporters.policy.templates import leaves, parse


def mention(knowledge, text):
    if text[0].isdigit():
        sort = Sort.NUMBER if text.isdigit() else Sort.ORDINAL
        return Mention(0, 0, "number", sort, Numbers((int(text.rstrip("stndrh")),), name=text))
    name, _, of_class = text.partition("/")
    things = [match.thing for match in knowledge.gazetteer.named([name_key(name)])]
    thing = next(thing for thing in things if not of_class or thing.is_a(of_class))
    return Mention(0, 0, "place", Sort.THINGS, Things((thing,), name=name))


def run(knowledge, program):
    """The answer of a program whose names and numbers are quoted, and the trust of its last step."""
    tree = parse(program)
    quoted = list(dict.fromkeys(leaf for leaf in leaves(tree) if leaf.startswith('"')))
    mentions = [mention(knowledge, leaf[1:-1]) for leaf in quoted]
    symbols = {leaf: mention_symbol(mentions[index].sort, index) for index, leaf in enumerate(quoted)}
    links = run_program(flatten(tree, symbols), mentions, Setting(knowledge, datetime(2027, 7, 1, tzinfo=UTC)))
    return compose("", links, links[-1].result.trust)


@pytest.mark.parametrize(
    ("program", "values"),
    [
        ('nth(all(mountain, "Canada"), height, most, "4th")', ["King Peak"]),
        ('nth(all(mountain, "Alps"), height, most, "2nd")', ["Monte Rosa"]),
        ('rank(all(waterfall, "Africa"), height, most)', ["Tugela Falls"]),
        ('rank(all(university, "Poland"), built, least)', ["Jagiellonian University"]),
        ('rank(all(island, "Caribbean Sea"), size, most)', ["Cuba"]),
        ('follow("Pyrenees", highest_point)', ["Aneto"]),
        ('rank(exclude(all(mountain, world), all(mountain, "Asia")), height, most)', ["Aconcagua"]),
        ('count(filter(all(mountain, "Pakistan"), height, more, "8100"))', [2]),
        ('count(filter(all(mountain, world), height, more, "8000"))', [14]),
        ('count(all(county, "Texas"))', [254]),
        ('count(all(lake, "Great Lakes"))', [5]),
        ('count(follow("Russia", time_zone))', [11]),
        ('count(intersect(all(ocean, world), follow("Canada", coast)))', [3]),
        ('is(follow("Vietnam", coast), "Pacific Ocean")', [True]),
        ('is(follow("Vietnam", coast), "Atlantic Ocean")', [False]),
        ('is(where(all(state, "United States"), coast, "Atlantic Ocean"), "New Hampshire")', [True]),
        ('is(where(all(state, "United States"), coast, "Atlantic Ocean"), "Texas")', [False]),
        ('count(at(country, "Black Sea"))', [6]),
        ('exclude(all(state, "Australia"), follow(all(state, "Australia"), borders))', ["Tasmania"]),
        ('nth(all(country, "Europe"), size, most, "2nd")', ["Ukraine"]),
        ('rank(all(country, "Asia"), size, most)', ["Russia"]),
        ('rank(all(city, "China"), population, most)', ["Shanghai"]),
        ('choose(follow("Osaka", population), follow("Lima", population), most)', ["Osaka"]),
        ('choose(follow("Paris", population), follow("Lima", population), most)', ["Lima"]),
    ],
)
def test_answer(knowledge, program, values):
    assert run(knowledge, program).values == values


@pytest.mark.parametrize(
    "program",
    [
        'nth(all(mountain, "Canada"), height, most, "6th")',
        'rank(all(mountain, "Canada"), height, least)',
        'rank(all(waterfall, "Chile"), height, most)',
        'rank(all(university, "Poland"), built, most)',
        'count(filter(all(mountain, "Pakistan"), height, more, "7000"))',
        'count(filter(all(mountain, "Pakistan"), height, less, "8100"))',
        'count(exclude(all(county, "Texas"), rank(all(state, "United States"), size, most)))',
        'count(all(lake, "Scandinavia"))',
        'nth(all(lake, "Europe"), depth, most, "3rd")',
        'rank(all(volcano, "Italy"), size, most)',
    ],
)
def test_what_partial_data_cannot_settle_is_a_dead_end(knowledge, program):
    with pytest.raises(DeadEndError):
        run(knowledge, program)


def test_cities_of_several_countries_are_ranked_by_urban_area_and_the_other_measure_is_named(knowledge):
    answer = run(knowledge, "rank(all(city, world), population, most)")
    assert answer.values == ["Tokyo"]
    assert all(words in answer.text for words in ("urban area in 2018", "city limits it is Shanghai"))
    assert "gs:urbanPopulation" in answer.steps[-1].sparql


def test_summit_on_a_boundary_is_left_out_with_either_side(knowledge):
    outside = 'exclude(all(mountain, "United States"), all(mountain, "Alaska/dbo:AdministrativeRegion"))'
    assert run(knowledge, f"rank({outside}, height, most)").values == ["Mount Whitney"]


def test_river_that_only_clips_a_country_takes_no_place_among_its_rivers(knowledge):
    longest = run(knowledge, 'rank(all(river, "Italy"), length, most)').values
    assert longest == ["Po"] != run(knowledge, 'nth(all(river, "Italy"), length, most, "2nd")').values


def test_park_in_several_states_is_first_placed_in_the_one_that_holds_its_middle(knowledge):
    states = run(knowledge, 'at(state, "Yellowstone National Park")').values
    assert (states[0], len(states)) == ("Wyoming", 3)


def test_order_on_which_atlases_disagree_is_not_trusted(knowledge):
    assert run(knowledge, 'nth(all(river, world), length, most, "3rd")').confidence == 1
    assert run(knowledge, 'nth(all(river, world), length, most, "4th")').confidence < 0.5
