"""Programs are written out here, so that these tests hold whatever the policy makes of a question."""

import re
from datetime import UTC, datetime

import pytest

from geosdk.knowledge.geodesy import Position
from geosdk.reason.answer.compose import values_of
from geosdk.reason.linking.entities import Whereabouts
from geosdk.reason.operators import OPERATORS
from geosdk.reason.program.execute import run_program
from geosdk.reason.program.step import Setting
from geosdk.reason.program.syntax import mention_symbol
from geosdk.reason.program.values import DeadEndError
from geosdk_exporters.policy.examples import flatten
from geosdk_exporters.policy.templates import parse

MUNICH = Position(48.137, 11.575)
NEIGHBOURS = "follow(at(country, here), borders)"
ANSWERS = {
    "whereis(here)": ["Munich"],
    "at(continent, here)": ["Europe"],
    "at(island, [Denpasar])": ["Bali"],
    "at(desert, [Timbuktu])": ["Sahara"],
    "follow(here, currency)": ["euro"],
    "follow([Montreal], language)": ["French"],
    "follow([Toronto], language)": ["English"],
    "follow([Japan], driving_side)": ["left"],
    "follow([Nevada], landlocked)": [True],
    f"rank({NEIGHBOURS}, population, most)": ["France"],
    f"follow(rank({NEIGHBOURS}, area, least), capital)": ["Luxembourg"],
    f"count({NEIGHBOURS})": [9],
    f"toward({NEIGHBOURS}, north, at(country, here))": ["Denmark"],
    f"toward({NEIGHBOURS}, east, here)": ["Austria"],
    "exclude(all(country, [South America]), follow([Brazil], borders))": ["Chile", "Ecuador"],
    "nearest(country, [Australia])": ["Papua New Guinea"],
    "closest(filter(all(city, [Germany]), population, more, [3 million]), here, most)": ["Berlin"],
    "follow([Wellington], airport_code)": ["WLG"],
    "follow([Brasilia], built)": [1960],
    "exists(during([Christmas], [winter]))": [True],
    "at(river, [Lisbon])": ["Tagus"],
    f"closest({NEIGHBOURS}, here, most)": ["Austria"],
    f"count(where({NEIGHBOURS}, landlocked, yes))": [4],
    f"exists(where({NEIGHBOURS}, driving_side, left))": [False],
    "count(follow([Japan], borders))": [0],
    "count(all(state, [USA]))": [50],
    "count(filter(all(city, [Germany]), population, more, [3 million]))": [1],
    "nth(all(mountain, world), height, most, [second])": ["K2"],
    "rank(all(river, [France]), length, most)": ["Loire"],
    "rank(all(city, [Brazil]), size, most)": ["São Paulo"],
    "intersect(follow([Spain], borders), follow([Germany], borders))": ["France"],
    "exclude(both([Peru], [Kenya]), all(country, [Africa]))": ["Peru"],
    "top(all(country, world), area, most, [2])": ["Russia", "Canada"],
    "rank_count(all(continent, world), country, most)": ["Africa"],
    "rank_count(all(country, [South America]), borders, most)": ["Brazil"],
    "total(both([Spain], [Portugal]), area)": [pytest.approx(598_000, rel=0.01)],
    "describe(at(country, here))": ["Germany"],
    "nearest(country, here)": ["Austria"],
    "follow([Sava], outlet)": ["Black Sea"],
    "side(here, north, [Vienna])": ["north"],
    "side(here, east, [Paris])": ["west"],
    f"compare(count({NEIGHBOURS}), at_least, [9])": [True],
    f"compare(count({NEIGHBOURS}), more, [9])": [False],
    f"compare(count({NEIGHBOURS}), at_most, [8])": [False],
    "filter(all(city, [Germany]), population, about, [3.5 million])": ["Berlin"],
    "nearest_toward(major_airport, north, here)": ["Munich Airport"],
    "nth_nearest(capital_city, [Vienna], [second])": ["Budapest"],
    "route(here, [Vienna])": ["Vienna"],
    "sun(here, sunset, now)": ["21:17"],
    "day_length(here, now)": [pytest.approx(16, abs=0.1)],
    "is_dark(here, now)": [False],
    "border_distance(here)": [pytest.approx(58, abs=4)],
    "border_with(here, [Czechia])": [pytest.approx(161, abs=5)],
    "time_in(here, [9 am], [Tokyo])": ["16:00"],
    "is_holiday(here, [6 January])": [True],
    "phrase(thanks, here)": ["Danke"],
    "accepts([Cambodia], [US dollars])": [True],
    "works_at(here, [110 V])": [False],
    "nearest(capital_city, [Vienna])": ["Bratislava"],
    "nearest(major_airport, here)": ["Munich Airport"],
    "exists(within(sea, here, [100 miles]))": [False],
    "exists(around(landmark, here))": [True],
    "distance([London], [Paris])": [pytest.approx(344, abs=3)],
    "distance([Spain], [France])": [0],
    "direction([Seattle], [Tokyo])": ["west"],
    "lies([Berlin], north, here)": [True],
    "inside([Danube], [Vienna])": [True],
    "inside([Danube], [Paris])": [False],
    "inside(here, [European Union])": [True],
    "inside(here, [Scandinavia])": [False],
    "inside([Boston], [New England])": [True],
    "follow([Paris], mouth)": ["English Channel"],
    "exists(all(range, [New York]))": [True],
    "inside([Lima], [Chile])": [False],
    "is(follow([France], coast), [Atlantic])": [True],
    "not(is(follow(here, plug), follow([UK], plug)))": [True],
    "compare(follow([Everest], height), more, [29,000 feet])": [True],
    "compare(follow([Baku], elevation), less, zero)": [True],
    "choose(follow([Alaska], size), follow([Texas], size), most)": ["Alaska"],
    "difference(follow([Everest], height), follow([Lhotse], height))": [pytest.approx(333, abs=2)],
    "is(hemisphere([Lima]), southern)": [True],
    "tropical([Lima])": [True],
    "from_equator(here)": [pytest.approx(5353, abs=3)],
    "temperature(here, [July])": [pytest.approx(18, abs=2)],
    "choose(rain([Mumbai], [July]), rain([Mumbai], [January]), most)": ["July"],
    "weather([Cairo], [summer])": ["hot", "dry"],
    "feels([Sydney], [summer], cold)": [False],
    "peak_month([Mumbai], rain, most)": ["July"],
    "season([Sydney], now)": ["winter"],
    "utc_offset([Kathmandu])": [5.75],
    "time_difference([Phoenix], [Denver])": [1],
    "local_time(here)": ["14:00"],
    "daylight_saving([Phoenix])": [False],
    "when(follow([France], national_day))": ["14 July"],
    "exists(during(follow([France], holiday), [15 July]))": [False],
    "upcoming(follow(here, holiday))": ["Assumption Day"],
    "age([Eiffel Tower])": [138],
    "century([Eiffel Tower])": ["19th century"],
    "also(at(country, here), follow(here, calling_code))": ["+49"],
}
DEAD_ENDS = {
    "decline(live)": "needs_live_data",
    "nearest(pharmacy, here)": "not_covered",
    "exists(within(pharmacy, here, [500 m]))": "not_covered",
    "count(all(lake, [Canada]))": "not_covered",
    "count(all(castle, [Germany]))": "not_covered",
    "rank(all(river, world), length, least)": "not_covered",
    "follow([Japan], borders)": "not_covered",
    "follow([Zorblax], capital)": "not_covered",
    "follow([Mexico], elevation)": "not_covered",
    "is(follow([Spain], borders), [Mediterranean Sea])": "not_understood",
    "compare(follow([Nile], length), more, follow([Egypt], population))": "not_understood",
    "compare(follow([Alhambra], built), less, [1300])": "unsure",
    "at(dish, here)": "unsure",
    "matching(all(dish, here), described)": "unsure",
    "nearest(country, [Russia])": "unsure",
    "lies([Russia], north, [Canada])": "unsure",
    "count(all(country, [Canada]))": "not_understood",
}
HELSINKI = Position(60.1706, 24.9414)
# It is Thursday, 15:00 there. The values are those of the map's tags.
IN_HELSINKI = {
    "is_open([Ateneum], now)": True,
    "is_open([Ateneum], [Monday])": False,
    "opens([Ateneum], [Friday])": "10:00",
    "closes([Ateneum], now)": "20:00",
    "hours([Ateneum], [Saturday])": "10:00-17:00",
    "exists(within(open_at(museum, [3 am]), here, [300 m]))": False,
    "meets(nearest(having(cafe, [wheelchair accessible]), here), [wheelchair accessible])": True,
    "exists(sights(here))": True,
    "coordinates(here)": "60.1706, 24.9414",
    "local_date(here)": "Thursday 1 July 2027",
}


def run(geo, program, position=MUNICH):
    mentions, symbols = [], {}

    def point_at(name):
        (mention,) = geo._engine.asker().linker.mentions(f"in {name[1]}", Whereabouts())
        symbols[f"@{len(mentions)}"] = mention_symbol(mention.sort, len(mentions))
        mentions.append(mention)
        return f"@{len(mentions) - 1}"

    calls = flatten(parse(re.sub(r"\[(.*?)\]", point_at, program)), symbols)
    setting = Setting(geo._engine.knowledge(), datetime(2027, 7, 1, 12, tzinfo=UTC), position)
    return values_of(run_program(calls, mentions, setting)[-1].result, "")


@pytest.mark.parametrize("program", ANSWERS)
def test_program_gives_the_known_answer(geo, program):
    assert run(geo, program) == ANSWERS[program]


@pytest.mark.parametrize("program", DEAD_ENDS)
def test_program_that_the_facts_cannot_settle_is_a_dead_end(geo, program):
    with pytest.raises(DeadEndError) as raised:
        run(geo, program)
    assert raised.value.reason == DEAD_ENDS[program]


def test_here_with_no_position_asks_for_one(geo):
    with pytest.raises(DeadEndError) as raised:
        run(geo, "follow(here, currency)", None)
    assert raised.value.reason == "no_location"


@pytest.mark.parametrize("program", IN_HELSINKI)
def test_program_on_a_street_map_gives_the_known_answer(geo, program):
    assert run(geo, program, HELSINKI)[:1] == [IN_HELSINKI[program]]


def test_every_operator_is_tested():
    assert set(re.findall(r"(\w+)\(", " ".join([*ANSWERS, *DEAD_ENDS, *IN_HELSINKI]))) == set(OPERATORS)
