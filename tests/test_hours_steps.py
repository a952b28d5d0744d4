"""A shop or a sight: its hours on its own clock, its address, the way to it, and lists of such places."""

import json
from datetime import UTC, date, datetime, time, timedelta

import pytest
import shapely
from kb_samples import Map, small_world
from typer.testing import CliRunner

from geosdk import GeoReasoner, InputError
from geosdk.cli import app
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.names import name_key
from geosdk.reason.answer.compose import compose
from geosdk.reason.operators import conditions, containment, hours, nearness, relations, routes
from geosdk.reason.program.execute import Link
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.syntax import Call, Symbol
from geosdk.reason.program.values import DeadEndError, Period, Sort, Things
from geosdk.reason.vocabulary import KINDS, RELATIONS, Relation
from geosdk.reason.vocabulary.conditions import CONDITIONS

HERE = Position(47.0, 2.0)
METRE = 1 / 111_195
# A Thursday, and 11:30 in France.
THURSDAY = datetime(2027, 7, 8, 9, 30, tzinfo=UTC)
BASTILLE_DAY = datetime(2027, 7, 14, 9, 30, tzinfo=UTC)
NOW = Period((7,), is_now=True, name="July")
SUNDAY = Period((), weekday=6, name="Sunday")
SATURDAY = Period((), weekday=5, name="Saturday")
TONIGHT = Period((), days_ahead=0, clock=time(21), lasts=timedelta(hours=3), name="tonight")
ADDRESS = Relation("address", ["address"], ["gs:address"], "text")
PLACES = (
    (30, {"amenity": "pharmacy", "name": "Blank"}),
    (60, {"amenity": "pharmacy", "name": "Noon", "opening_hours": "Mo-Fr 09:00-12:00,14:00-18:00; PH off"}),
    (90, {"amenity": "pharmacy", "name": "Garbled", "opening_hours": "ask Luc"}),
    (400, {"amenity": "pharmacy", "name": "Owl", "opening_hours": "Mo-Su 00:00-24:00"}),
    (120, {"amenity": "bar", "name": "Cellar", "opening_hours": "Th 22:00-01:00; Fr 18:00-02:00; Sa 18:00-03:00"}),
    (130, {"amenity": "bar", "name": "Whenever", "opening_hours": "10:00+"}),
    (135, {"amenity": "cafe;bar", "name": "Both", "diet:vegan": "yes", "website": "https://both.example"}),
    (170, {"highway": "bus_stop", "name": "Vault"}),
    (140, {"leisure": "park", "name": "Green", "opening_hours": "Apr-Oct 08:00-sunset"}),
    (150, {"amenity": "bank", "name": "Vault", "atm": "yes", "opening_hours": "Mo-Fr 09:00-17:00"}),
    (900, {"shop": "bakery", "name": "Crumb", "opening_hours": "Mo-Sa 06:00-13:00"}),
    (-200, {"shop": "bakery", "name": "Crumb", "opening_hours": "Tu-Su 07:00-19:00", "phone": "+33 1 11; +33 2 22"}),
    (
        500,
        {"tourism": "museum", "name": "Loom", "addr:street": "Rue Haute", "addr:housenumber": "4", "addr:city": "Vy"},
    ),
)


def draw_town(path):
    drawn = Map()
    for north_m, tags in PLACES:
        drawn.node((HERE.lon, HERE.lat + north_m * METRE), **tags)
    drawn.way(
        [(1.9999, HERE.lat - 250 * METRE), (1.9999, HERE.lat + 5 * METRE)], highway="residential", name="Rue Basse"
    )
    text = drawn.write(path).read_text().replace('version="1" ', 'version="1" timestamp="2026-03-05T10:00:00Z" ')
    path.write_text(text)
    return path


@pytest.fixture(scope="module")
def geo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    with pytest.MonkeyPatch.context() as patch:
        bundle = small_world(folder, patch)
    (folder / "area.json").write_text(shapely.to_geojson(shapely.box(1.96, 46.97, 2.04, 47.03)))
    bundle.add_osm(draw_town(folder / "town.osm"), area=folder / "area.json")
    with GeoReasoner(bundle) as geo:
        yield geo


def hop_at(geo, when=THURSDAY, at=HERE):
    return Hop(Setting(geo._engine.knowledge(), when, at))


def named(hop, name):
    members = tuple(match.thing for match in hop.knowledge.gazetteer.named([name_key(name)]))
    return Things(members, meanings=True, name=name)


def run(geo, operator, name, *others, when=THURSDAY, at=HERE):
    hop = hop_at(geo, when, at)
    return operator(hop, named(hop, name), *others)


@pytest.mark.parametrize(
    ("name", "period", "truth", "says"),
    [
        ("Noon", NOW, True, "Noon is open now, until 12:00"),
        ("Noon", Period((), delay=timedelta(hours=1)), False, "Noon is closed at 12:30 today; it opens at 14:00 today"),
        ("Noon", SUNDAY, False, "Noon is closed on Sunday; it opens at 09:00 on Monday"),
        ("Owl", NOW, True, "Owl is open 24 hours a day"),
        ("Cellar", SUNDAY, False, "Cellar is closed on Sunday; it opens at 22:00 on Thursday 15 July"),
        ("Cellar", TONIGHT, True, "Cellar is open tonight, from 22:00 until 01:00"),
        ("Cellar", Period((), weekday=4, clock=time(0)), True, "Cellar is open at midnight tomorrow, until 02:00"),
        ("Green", Period((), clock=time(21, 30)), True, "Green is open at 21:30 today, until 21:4"),
        ("Green", Period((12, 1, 2), True, name="winter"), False, "Green is closed in December, January and February"),
        ("Crumb", SUNDAY, True, "Crumb is open 07:00-19:00 on Sunday"),
    ],
)
def test_a_place_is_open_by_its_own_clock(geo, name, period, truth, says):
    found = run(geo, hours.is_open, name, period)
    assert (found.truth, found.says[: len(says)]) == (truth, says)


def test_a_holiday_closes_a_place_that_says_so_and_is_named_for_one_that_does_not(geo):
    shut = run(geo, hours.is_open, "Noon", NOW, when=BASTILLE_DAY)
    assert not shut.truth
    assert "(National Day); it opens at 09:00 tomorrow" in shut.says
    usual = run(geo, hours.is_open, "Vault", NOW, when=BASTILLE_DAY)
    assert "public holiday" in usual.says
    assert usual.trust < 1 == run(geo, hours.is_open, "Owl", NOW, when=BASTILLE_DAY).trust


@pytest.mark.parametrize(
    ("operator", "name", "period", "value", "says"),
    [
        (hours.opens, "Noon", NOW, "09:00", "Noon opened at 09:00 today, and is open now"),
        (hours.opens, "Cellar", NOW, "22:00", "Cellar opens at 22:00 today"),
        (hours.opens, "Cellar", SATURDAY, "18:00", "Cellar opens at 18:00 on Saturday"),
        (hours.opens, "Noon", SUNDAY, "closed", "Noon is closed on Sunday; it opens at 09:00 on Monday"),
        (hours.opens, "Owl", SUNDAY, "24 hours", "Owl is open 24 hours on Sunday"),
        (hours.closes, "Noon", NOW, "12:00", "Noon closes at 12:00 today, and is open again 14:00-18:00"),
        (hours.closes, "Noon", Period((), days_ahead=1), "18:00", "Noon closes at 18:00 tomorrow"),
        (hours.closes, "Cellar", NOW, "01:00", "Cellar closes at 01:00 tonight"),
        (hours.closes, "Cellar", SATURDAY, "03:00", "Cellar closes at 03:00 in the night after Saturday"),
        (hours.closes, "Owl", NOW, "24 hours", "Owl is open 24 hours a day, and does not close"),
        (hours.hours, "Cellar", SATURDAY, "18:00-03:00", "Cellar is open 18:00-03:00 on Saturday"),
        (hours.hours, "Garbled", NOW, "ask Luc", 'the map gives the hours of Garbled as "ask Luc"'),
        (
            hours.hours,
            "Crumb",
            NOW,
            "Tu-Su 07:00-19:00",
            "Crumb is open this week 07:00-19:00 from Tuesday to Sunday; it is closed on Monday",
        ),
    ],
)
def test_opening_and_closing_times_are_local(geo, operator, name, period, value, says):
    found = run(geo, operator, name, period)
    assert (found.words, found.says) == ((value,), says)


@pytest.mark.parametrize(
    ("operator", "name", "period", "message"),
    [
        (hours.is_open, "Blank", NOW, "gives no opening hours for Blank"),
        (hours.is_open, "Garbled", NOW, "cannot read the hours of Garbled"),
        (hours.is_open, "Whenever", TONIGHT, "does not say whether Whenever is open tonight"),
        (hours.closes, "Whenever", NOW, "does not say when Whenever closes"),
        (hours.closes, "Paris", NOW, "gives no opening hours for Paris"),
    ],
)
def test_hours_that_are_not_known_are_never_closed(geo, operator, name, period, message):
    with pytest.raises(DeadEndError, match=message) as raised:
        run(geo, operator, name, period)
    assert raised.value.reason == "not_covered"


def nearest_open(geo, kind, period):
    hop = hop_at(geo)
    return nearness.nearest(hop, hours.open_at(hop, KINDS[kind], period), hop.setting.here)


def test_the_nearest_that_is_open_says_until_when_and_that_nearer_ones_may_be(geo):
    assert nearest_open(geo, "pharmacy", NOW).says == (
        "the nearest open pharmacy on the map is Noon, 60 m north of you. It is open now, until 12:00. "
        "A nearer one may do too, but the map does not say"
    )
    assert nearest_open(geo, "pharmacy", SUNDAY).says.startswith(
        "the nearest pharmacy on the map that is open on Sunday is Owl, 400 m north of you"
    )


def test_a_list_of_one_is_a_sentence_and_counts_those_left_out(geo):
    hop = hop_at(geo)
    assert nearness.around(hop, hours.open_at(hop, KINDS["pharmacy"], SUNDAY), hop.setting.here).says == (
        "the only pharmacy that is open on Sunday within 500 m of you is Owl (400 m north), "
        "leaving out 2 for which the map does not say"
    )


def test_a_cash_machine_does_not_close_with_its_bank(geo):
    with pytest.raises(DeadEndError, match="The nearest that may do is at Vault, 150 m north"):
        nearest_open(geo, "atm", SUNDAY)


def test_open_day_and_night_is_read_from_the_hours(geo):
    assert run(geo, conditions.meets, "Owl", CONDITIONS["all_hours"]).truth
    assert not run(geo, conditions.meets, "Noon", CONDITIONS["all_hours"]).truth
    with pytest.raises(DeadEndError, match="does not say"):
        run(geo, conditions.meets, "Garbled", CONDITIONS["all_hours"])


def test_an_answer_on_hours_gives_the_maps_date_and_the_place(geo):
    hop = hop_at(geo)
    result = hours.closes(hop, named(hop, "Vault"), NOW)
    answer = compose(
        "when does it close", [Link(Call((Symbol(Sort.OPERATOR, "closes"),)), "", result, hop, False)], 1.0
    )
    assert answer.text == "Vault closes at 17:00 today. The hours are from the map of 5 March 2026."
    assert (answer.values, [entity.name for entity in answer.entities]) == (["17:00"], ["Vault"])


def test_of_a_chain_the_nearest_shop_is_meant(geo):
    further_north = Position(HERE.lat + 800 * METRE, HERE.lon)
    assert run(geo, hours.closes, "Crumb", NOW).words == ("19:00",)
    assert run(geo, hours.closes, "Crumb", NOW, at=further_north).words == ("13:00",)
    with pytest.raises(DeadEndError, match="several places"):
        run(geo, hours.closes, "Crumb", NOW, at=None)


def test_a_stop_gives_way_to_the_place_that_it_is_named_after(geo):
    hop = hop_at(geo)
    stop_first = sorted(named(hop, "Vault").members, key=KINDS["bank"].holds)
    assert hours.closes(hop, Things(tuple(stop_first), meanings=True), NOW).words == ("17:00",)


def test_phone_and_address_are_those_of_the_shop_that_is_meant(geo):
    assert run(geo, relations.follow, "Crumb", RELATIONS["phone"]).words == ("+33 1 11", "+33 2 22")
    assert run(geo, relations.follow, "Loom", ADDRESS).says == "the address of Loom is 4 Rue Haute, Vy"
    with pytest.raises(DeadEndError, match="no address for Crumb, which is by Rue Basse"):
        run(geo, relations.follow, "Crumb", ADDRESS)
    hop = hop_at(geo)
    assert relations.follow(hop, hop.setting.here, ADDRESS).says.startswith("you are on Rue Basse")


def test_what_is_close_is_placed_by_distance_and_street_and_what_is_far_by_its_town(geo):
    assert run(geo, containment.whereis, "Loom").says == "Loom is 500 m north of you, on Rue Haute"
    assert run(geo, containment.whereis, "Crumb").says == "Crumb is 200 m south of you, by Rue Basse"
    assert run(geo, containment.whereis, "Louvre").says.startswith("Louvre is in ")


def test_the_way_there_is_a_straight_line_and_hands_over_the_place(geo):
    hop = hop_at(geo)
    way = routes.route(hop, hop.setting.here, named(hop, "Loom"))
    assert way.says.startswith("Loom is 500 m north of you, on Rue Haute. That is the straight line and not a route")
    assert [thing.name for thing in way.members] == ["Loom"]


def test_coordinates_have_no_more_digits_than_the_thing_deserves(geo):
    hop = hop_at(geo, at=Position(-33.8567844, 151.2152967))
    assert routes.coordinates(hop, hop.setting.here).words == ("-33.85678, 151.2153",)
    assert run(geo, routes.coordinates, "France").says.startswith("the middle of France is at about 47, 2 ")


def names(entities):
    return [entity.name for entity in entities]


@pytest.mark.parametrize(
    ("what", "options", "expected"),
    [
        ("pharmacy", {}, ["Blank", "Noon", "Garbled", "Owl"]),
        (" Pharmacies ", {"limit": 2}, ["Blank", "Noon"]),
        ("pharmacy", {"within_km": 0.07}, ["Blank", "Noon"]),
        ("pharmacy", {"within_km": 0.01}, []),
        ("24 hour pharmacy", {}, ["Owl"]),
        ("vegan cafe", {}, ["Both"]),
        ("cash", {}, ["Vault"]),
        ("shop/florist", {}, []),
        ("pharmacy", {"open_at": THURSDAY}, ["Noon", "Owl"]),
        ("pharmacy", {"open_at": "2027-07-08T12:30"}, ["Owl"]),
        ("pharmacy", {"open_at": "2027-07-08T12:30Z"}, ["Noon", "Owl"]),
        ("pharmacy", {"open_at": "2027-07-08"}, ["Noon", "Owl"]),
        ("pharmacy", {"open_at": date(2027, 7, 14)}, ["Owl"]),
    ],
)
def test_nearby_lists_the_nearest_first_with_no_model(geo, what, options, expected):
    assert names(geo.nearby(what, HERE, **options)) == expected


def test_an_entity_has_what_an_app_shows(geo):
    (museum,) = geo.nearby("museum", HERE)
    assert (museum.kind, museum.address, museum.distance_km, museum.bearing) == ("museum", "4 Rue Haute, Vy", 0.5, 0)
    assert (museum.opening_hours, museum.is_open, museum.phone) == (None, None, None)
    bakery = geo.nearby("bakery", HERE, open_at=THURSDAY)[0]
    assert (bakery.phone, bakery.opening_hours, bakery.is_open) == ("+33 1 11", "Tu-Su 07:00-19:00", True)
    assert [entity.is_open for entity in geo.nearby("pharmacy", HERE)][::2] == [None, None]
    assert {(entity.kind, entity.website) for entity in geo.nearby("bar", HERE)} == {
        ("bar", None),
        ("bar", "https://both.example"),
    }


@pytest.mark.parametrize(
    ("what", "options", "message"),
    [
        ("farmacy", {}, "the closest are 'pharmacy'"),
        ("pharmacy with a sea view", {}, "no kind of place"),
        ("open pharmacy", {}, "pass open_at"),
        ("", {}, "a few words"),
        (None, {}, "a few words"),
        ("pharmacy", {"at": (45.0, 3.0)}, "outside every OpenStreetMap extract"),
        *(("pharmacy", {"limit": limit}, "limit=") for limit in (0, -1, 2.5, "3", True, None)),
        *(("pharmacy", {"within_km": km}, "within_km=") for km in (0, -1, float("nan"), "far")),
        *(("pharmacy", {"open_at": when}, "open_at=") for when in ("soon", 9)),
    ],
)
def test_nearby_refuses_bad_input_by_name(geo, what, options, message):
    with pytest.raises(InputError, match=message):
        geo.nearby(what, **{"at": HERE, **options})


def test_the_nearby_command_prints_a_table_or_json(geo):
    words = ["nearby", "24", "hour", "pharmacy", "--at", "47,2", "--bundle", str(geo._engine.bundle.root)]
    table = CliRunner().invoke(app, [*words, "--open-at", "now", "--units", "imperial"]).stdout
    assert table.splitlines()[1].split() == ["0.2", "miles", "north", "Owl", "pharmacy", "open"]
    assert json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)["distance_km"] == 0.4
