"""Kinds, brands and conditions are searched in an extract, and what cannot be used is never offered."""

from datetime import UTC, datetime

import pytest
import shapely
from kb_samples import Map, small_world

from geosdk import GeoReasoner
from geosdk.knowledge.geodesy import Position
from geosdk.reason.answer.wording import statement
from geosdk.reason.find import PlaceFinder
from geosdk.reason.linking.kind_guesses import KindFinder
from geosdk.reason.linking.kinds import find_kinds
from geosdk.reason.operators import conditions, containment, contents, logic, nearness, sights
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.values import DeadEndError, Numbers, Things
from geosdk.reason.vocabulary.catalogue import CATALOGUE, kind_named
from geosdk.reason.vocabulary.conditions import CONDITIONS
from geosdk_snapshots.osm import tags as tagging
from geosdk_snapshots.statements import ALIAS

HERE = Position(47.0, 2.0)
METRE = 1 / 111_195


def classes_of(row):
    return {name for rule in tagging.rules_for(dict(tag.split("=") for tag in row.split())) for name in rule.classes}


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        ("amenity=cafe;bar", "bar"),
        ("shop=convenience;bakery", "bakery"),
        ("healthcare=hospital", "hospital"),
        ("healthcare=doctor", "doctor"),
        ("amenity=fuel atm=yes", "atm"),
        ("amenity=library toilets=yes", "toilets"),
        ("amenity=cafe toilets=yes toilets:access=yes", "toilets"),
        ("man_made=water_tap drinking_water=yes", "drinking_water"),
        ("shop=florist", "shop/florist"),
        ("shop=florist", "shop"),
        ("amenity=cafe disused:amenity=bank", "cafe"),
        ("historic=castle access=private", "castle"),
        ("amenity=charging_station bicycle=yes", "bicycle_charger"),
    ],
)
def test_what_is_tagged_another_way_is_found(tags, kind):
    assert CATALOGUE[kind].iri in classes_of(tags)


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        ("amenity=toilets access=customers", "toilets"),
        ("amenity=cafe toilets=yes", "toilets"),
        ("amenity=library toilets=yes toilets:access=customers", "toilets"),
        ("amenity=parking access=employees", "parking"),
        ("amenity=fuel access=private", "fuel_station"),
        ("natural=beach access=private", "beach"),
        ("amenity=drinking_water drinking_water=no", "drinking_water"),
        ("railway=station disused=station", "train_station"),
        ("railway=station station=abandoned", "train_station"),
        ("healthcare=pharmacy disused:amenity=pharmacy", "pharmacy"),
        ("disused:amenity=bank atm=yes", "atm"),
        ("shop=bakery opening_hours=closed", "shop"),
        ("amenity=charging_station bicycle=yes motorcar=no", "charging_station"),
        ("leisure=swimming_pool", "swimming_pool"),
        ("tourism=hostel", "hotel"),
    ],
)
def test_what_cannot_be_used_is_not_offered(tags, kind):
    assert CATALOGUE[kind].iri not in classes_of(tags)


def test_every_kind_searches_classes_that_the_importer_gives():
    given = {name for rule in tagging.RULES for name in rule.classes}
    of_the_map = [kind for name, kind in CATALOGUE.items() if "/" in name or kind.unites or kind.sight]
    of_the_map.remove(CATALOGUE["town"])  # it unites two classes of the world snapshot
    assert {name for kind in of_the_map for name in kind.searched} - given == set()
    assert set(tagging.COMPLETE) - {name for kind in CATALOGUE.values() for name in kind.searched} == set()


def test_old_and_alternative_names_are_aliases():
    tags = {"name": "A", "old_name": "B;C", "alt_name_1": "D", "alt_name:en": "E", "name:etymology": "F"}
    assert tagging.facts_of(tags)[ALIAS] == ['"B"', '"C"', '"D"', '"E"@en']


def draw_town(path):
    drawn = Map()
    for north_m, tags in (
        (50, {"amenity": "cafe", "name": "Plain"}),
        (-80, {"amenity": "cafe", "name": "Offline", "internet_access": "no"}),
        (200, {"amenity": "cafe", "name": "Online", "internet_access": "wlan"}),
        (-63, {"amenity": "toilets", "wheelchair": "no"}),
        (90, {"amenity": "library", "name": "Town Library", "toilets": "yes", "wheelchair": "yes"}),
        (300, {"amenity": "toilets", "name": "Level Loo", "wheelchair": "yes"}),
        (40, {"amenity": "parking", "name": "Lidl"}),
        (60, {"shop": "supermarket", "name": "Other", "brand": "Aldi", "old_name": "Lidl"}),
        (120, {"shop": "supermarket", "name": "Lidl Nord"}),
        (130, {"shop": "kiosk", "name": "Chez Anne", "brand": "Zorblat"}),
        (140, {"shop": "bakery", "name": "Quimbo Gare"}),
        (150, {"amenity": "fast_food", "name": "Slice", "cuisine": "kebab;pizza"}),
        (1500, {"shop": "florist", "name": "Petals"}),
        (-700, {"amenity": "fast_food", "name": "Макдоналдс"}),
        (-800, {"shop": "supermarket", "name": "Ашан", "name__en": "Auchan"}),
        (1100, {"amenity": "place_of_worship", "religion": "christian", "name": "Chapelle Basse"}),
        (1200, {"amenity": "place_of_worship", "religion": "christian", "name": "Saint-Loup", "building": "cathedral"}),
        (-1300, {"amenity": "place_of_worship", "religion": "christian", "name": "Cathédrale Neuve"}),
        (-2010, {"place": "hamlet", "name": "Les Aulnes"}),
        (380, {"shop": "ticket", "name": "Loom Museum"}),
        (370, {"tourism": "information", "information": "board", "name": "Loom Museum"}),
        (400, {"tourism": "museum", "name": "Loom Museum"}),
    ):
        drawn.node((HERE.lon, HERE.lat + north_m * METRE), **tags)
    drawn.area(2.002, 46.9995, 2.003, 47.0005, natural="water", name="Étang Rond")
    return drawn.write(path)


def knowledge_of(folder):
    with pytest.MonkeyPatch.context() as patch:
        bundle = small_world(folder, patch)
    (folder / "area.json").write_text(shapely.to_geojson(shapely.box(1.96, 46.97, 2.04, 47.03)))
    bundle.add_osm(draw_town(folder / "town.osm"), area=folder / "area.json")
    with GeoReasoner(bundle) as geo:
        yield geo._engine.knowledge()


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    yield from knowledge_of(tmp_path_factory.mktemp("town"))


def run(knowledge, operator, words, *others, excluded=frozenset(), at=HERE):
    hop = Hop(Setting(knowledge, datetime(2026, 5, 1, tzinfo=UTC), at, excluded=excluded))
    return operator(hop, find_kinds(words)[0].value, hop.setting.here, *others)


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("toilet", "the nearest public toilet on the map is 63 m south of you"),
        ("florist", "the nearest florist on the map is Petals, 1.5 km north of you"),
        ("lidl", "the nearest Lidl on the map is Lidl Nord, 120 m north of you"),
        ("mcdonalds", "the nearest McDonald's on the map is Макдоналдс, 700 m south of you"),
        ("auchan", "the nearest Auchan on the map is Ашан, 800 m south of you"),
        ("cathedral", "the nearest cathedral on the map is Saint-Loup, 1.2 km north of you"),
        ("pizza", "the nearest pizza place on the map is Slice, 150 m north of you. Nearer ones"),
        ("cafe with wifi", "the nearest café with wifi on the map is Online, 200 m north of you. A nearer one may"),
        ("wheelchair toilet", "the nearest wheelchair-accessible public toilet on the map is Level Loo, 300 m"),
    ],
)
def test_the_nearest_that_is_tagged_so_is_given(town, words, says):
    assert run(town, nearness.nearest, words).says.startswith(says)


def test_another_one_skips_what_was_offered_and_names_its_host(town):
    first = run(town, nearness.nearest, "toilet")
    second = run(town, nearness.nearest, "toilet", excluded=frozenset(first.keys))
    assert second.says == "the next nearest public toilet on the map is at Town Library, 90 m north of you"


def test_the_nearest_in_a_direction_and_the_third_nearest(town):
    def southward(hop, kind, place):
        return nearness.nearest_toward(hop, kind, "south", place)

    assert run(town, southward, "cafe").name == "Offline"
    assert run(town, nearness.nth_nearest, "cafe", Numbers((3,))).name == "Online"
    with pytest.raises(DeadEndError, match="no 4th café"):
        run(town, nearness.nth_nearest, "cafe", Numbers((4,)))


def test_untagged_places_never_make_a_no(town):
    with pytest.raises(DeadEndError, match="for one it does not say"):
        run(town, nearness.within, "cafe with wifi", Numbers((0.1,), "km"))
    assert not logic.exists(None, run(town, nearness.within, "cafe with wifi", Numbers((0.02,), "km"))).truth
    found = run(town, contents.all_in, "cafe with wifi")
    assert [thing.name for thing in found.members] == ["Online"]
    assert "the map does not say" in found.says


def test_a_chain_is_not_denied_where_signs_are_in_another_script(town):
    with pytest.raises(DeadEndError, match="local script"):
        run(town, nearness.within, "burger king", Numbers((0.15,), "km"), at=Position(47.0 - 700 * METRE, 2.0))


def test_the_lake_and_the_village_may_be_small_ones_of_the_extract(town):
    hop = Hop(Setting(town, datetime(2026, 5, 1, tzinfo=UTC), HERE))
    assert containment.at(hop, CATALOGUE["lake"], hop.setting.here).name == "Étang Rond"
    assert nearness.nearest(hop, CATALOGUE["village"], hop.setting.here).name == "Les Aulnes"


def test_a_distance_is_said_once_and_from_you(town):
    hop = Hop(Setting(town, datetime(2026, 5, 1, tzinfo=UTC), HERE))
    florist = run(town, nearness.nearest, "florist")
    assert statement(nearness.distance(hop, hop.setting.here, florist)) == florist.says
    for name, says in (
        ("loom museum", "Loom Museum is 400 m north of you"),
        ("les aulnes", "Les Aulnes is 2 km south of you in a straight line"),
    ):
        place = Things((PlaceFinder(town).places(name, HERE)[0],))
        assert statement(nearness.distance(hop, place, hop.setting.here)) == says


def test_a_sight_comes_before_its_board_and_its_ticket_office(town):
    assert PlaceFinder(town).places("loom museum", HERE)[0].is_a("dbo:Museum")


def test_near_me_reaches_as_far_as_the_nearest(town):
    assert run(town, nearness.around, "florist").says == "the only florist within 2 km of you is Petals (1.5 km north)"


def test_at_heeds_the_brand(town):
    assert run(town, containment.at, "aldi").name == "Other"
    assert run(town, containment.at, "lidl").name == "Lidl Nord"


def test_a_place_meets_a_condition_fails_it_or_is_unknown(town):
    def has_wifi(name):
        hop = Hop(Setting(town, datetime(2026, 5, 1, tzinfo=UTC), HERE))
        return conditions.meets(hop, Things((town.gazetteer.named([name])[0].thing,)), CONDITIONS["wifi"])

    assert (has_wifi("online").truth, has_wifi("offline").says) == (True, "Offline has no wifi")
    with pytest.raises(DeadEndError, match="does not say whether Plain has wifi"):
        has_wifi("plain")


def test_an_import_that_lacks_the_tags_says_to_import_again(tmp_path, monkeypatch):
    monkeypatch.setattr(tagging, "KEPT_TAGS", [])
    monkeypatch.setattr(tagging, "COMPLETE", ["gs:Cafe", "gs:Toilets"])
    for earlier in knowledge_of(tmp_path):
        for words in ("florist", "cafe with wifi"):
            for operator in (nearness.nearest, nearness.around, contents.all_in, containment.at):
                with pytest.raises(DeadEndError, match=r'"town".*import it again') as raised:
                    run(earlier, operator, words)
                assert raised.value.reason == "not_covered"
        assert run(earlier, nearness.nearest, "wheelchair toilet").name == "Level Loo"


def test_sights_are_the_named_places_worth_seeing(town):
    hop = Hop(Setting(town, datetime(2026, 5, 1, tzinfo=UTC), HERE))
    assert sights.sights(hop, hop.setting.here).says == (
        "the sights around you include Loom Museum (400 m north), Chapelle Basse (1.1 km north), "
        "Saint-Loup (1.2 km north) and Cathédrale Neuve (1.3 km south)"
    )


@pytest.fixture(scope="module")
def finder(town, geo):
    asker = geo._engine.asker()
    return KindFinder(town, asker.policy.is_word, asker._reader.embed)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("nearest farmacy", ["pharmacy"]),
        ("vegiterian resturant", ["restaurant+vegetarian"]),
        ("toliet", ["toilets"]),
        ("nearest zorblat", ["shop@zorblat"]),
        ("is there a zorblat", ["shop@zorblat"]),
        ("nearest zorbalt", ["shop@zorblat"]),
        ("is there a problem", []),
        ("Quimbo near me", ["shop@Quimbo"]),
        ("nearest dog groomer", ["shop/pet_grooming"]),
        ("nearest kite shop", ["shop"]),
        ("nearest Paris", []),
        ("nearest one", []),
        ("is it a hostile country", []),
    ],
)
def test_typos_local_chains_and_synonyms_are_guessed_only_when_sure(finder, text, names):
    assert [mention.value.name for mention in finder.mentions(text)] == names


def test_a_local_chain_is_searched_like_any_brand(town):
    hop = Hop(Setting(town, datetime(2026, 5, 1, tzinfo=UTC), HERE))
    assert nearness.nearest(hop, kind_named("shop@zorblat"), hop.setting.here).name == "Chez Anne"
