"""Kinds of place, needs, brands and conditions are found in a question, and ordinary words are left alone."""

import pytest

from geosdk.knowledge.gazetteer import Thing
from geosdk.reason.linking.kind_words import Role, lexicon
from geosdk.reason.linking.kinds import find_kinds
from geosdk.reason.program.values import Sort
from geosdk.reason.vocabulary import KINDS
from geosdk.reason.vocabulary.catalogue import CATALOGUE, kind_named
from geosdk.reason.vocabulary.conditions import CONDITIONS, brand_condition


def spans(text):
    return [(text[mention.start : mention.end], mention.value.name) for mention in find_kinds(text)]


@pytest.mark.parametrize(
    ("text", "written", "name"),
    [
        ("toilet", "toilet", "toilets"),
        ("How many Cafés are near me?", "Cafés", "cafe"),
        ("nearest mountain hut", "mountain hut", "mountain_hut"),
        ("any off-licences", "off-licences", "liquor_store"),
        ("closest bookstore", "bookstore", "bookshop"),
        ("nearest garden center", "garden center", "shop/garden_centre"),
        ("nearest bicycle parking", "bicycle parking", "amenity/bicycle_parking"),
        ("nearest police", "police", "police_station"),
        ("where can we park our bicycles", "park our bicycles", "amenity/bicycle_parking"),
        ("somewhere to get my bike repaired", "get my bike repaired", "bicycle_repair"),
        ("where can I buy a travel adaptor", "travel adaptor", "gadget_shop"),
        ("is there a falafel", "falafel", "eatery+falafel"),
        ("who does eritrean", "eritrean", "eatery+eritrean"),
        ("restaurant armenian", "restaurant armenian", "restaurant+armenian"),
        ("a Danish bakery", "Danish bakery", "bakery+danish"),
        ("a pub that does food", "pub that does food", "pub+food"),
        ("embassy of Chile", "embassy of Chile", "embassy+of_CL"),
        ("closest cathedral", "cathedral", "church+cathedral"),
        ("im hungry", "hungry", "eatery"),
        ("we're out of petrol", "petrol", "fuel_station"),
        ("where can i buy flowers", "flowers", "shop/florist"),
        ("sushi", "sushi", "eatery+sushi"),
        ("italian", "italian", "eatery+italian"),
        ("my car needs fuel", "fuel", "fuel_station"),
        ("where can i buy a sim card", "sim card", "shop/mobile_phone"),
        ("italian food near me", "italian food", "eatery+italian"),
        ("vegan restaurant with wifi", "vegan restaurant with wifi", "restaurant+vegan+wifi"),
        ("a cafe without wifi", "cafe without wifi", "cafe+not_wifi"),
        ("somewhere that serves pizza", "somewhere that serves pizza", "eatery+pizza"),
        ("a free museum", "free museum", "museum+free"),
        ("the american embassy", "american embassy", "embassy+of_US"),
        ("is mcdonalds open", "mcdonalds", "eatery@McDonald's"),
        ("nearest Lidl supermarket", "Lidl supermarket", "shop@Lidl"),
        ("nearest smart restaurant", "restaurant", "restaurant"),
        ("a nut-free bakery", "bakery", "bakery"),
        ("a diner with free refills", "diner", "restaurant"),
        ("nearest pharmacy, can you say", "pharmacy", "pharmacy"),
        ("nearest five-star hotel", "five-star hotel", "hotel+stars_5"),
        ("nearest shell station", "shell station", "fuel_station@Shell"),
        ("nearest shell", "shell", "fuel_station@Shell"),
        ("nearest tesco petrol station", "tesco petrol station", "fuel_station@Tesco"),
    ],
)
def test_a_kind_is_one_span_with_its_conditions(text, written, name):
    assert spans(text) == [(written, name)]
    assert find_kinds(text)[0].sort == Sort.CLASS


@pytest.mark.parametrize(
    ("text", "written", "name"),
    [
        ("is it wheelchair accessible", "wheelchair accessible", "wheelchair"),
        ("do they have wi-fi?", "wi-fi", "wifi"),
        ("do they have a toilet", "toilet", "toilets"),
        ("one that's free", "free", "free"),
        ("does the nearest cafe have wifi", "wifi", "wifi"),
        ("does starbucks have wifi", "wifi", "wifi"),
        ("pharmacy open 24/7", "24/7", "all_hours"),
    ],
)
def test_a_condition_that_stands_apart_is_its_own_span(text, written, name):
    assert spans(text)[-1] == (written, name)
    assert find_kinds(text)[-1].sort == Sort.CONDITION


@pytest.mark.parametrize(
    "text",
    [
        "nearest museum",
        "nearest big city",
        "which airport is nearest Iceland",
        "do I need to book",
        "would we need a jacket",
        "should I buy an adapter",
        "which cathedral is the tallest",
        "can I park",
        "is it a bank holiday",
        "police number",
        "can i drink the tap water",
        "do i need cash in Japan",
        "do they speak italian",
        "where is sushi from",
        "where is Fort William",
        "how do you say toilet in French",
        "what can I see in 24 hours",
        "is Thailand visa free",
        "",
    ],
)
def test_a_word_in_another_sense_is_left_alone(text):
    assert spans(text) == []


def test_every_phrase_names_a_kind_that_is_found_again_by_its_name():
    roles = (Role.KIND, Role.DOUBTFUL_KIND, Role.NEED, Role.GOODS, Role.BRAND, Role.DOUBTFUL_BRAND)
    for name in {senses[role] for senses in lexicon().values() for role in roles if role in senses}:
        kind = kind_named(name)
        assert kind_named(kind.name).searched == kind.searched
    assert kind_named("pharmacy") is KINDS["pharmacy"]
    assert len(CATALOGUE) > 600


@pytest.mark.parametrize(
    ("name", "tags", "verdict"),
    [
        ("wifi", {"internet_access": "terminal;wlan"}, True),
        ("wifi", {"internet_access": "no"}, False),
        ("wifi", {}, None),
        ("pizza", {"cuisine": "Italian; Pizza"}, True),
        ("vegetarian", {"diet:vegan": "only"}, True),
        ("all_hours", {"opening_hours": "24/7; Su off"}, False),
    ],
)
def test_an_untagged_place_is_unknown(name, tags, verdict):
    assert CONDITIONS[name].test(Thing("urn:place"), tags) is verdict


@pytest.mark.parametrize(
    ("name", "tags", "verdict"),
    [("Lidl Kamppi", {}, True), ("Kamppi", {"brand": "LIDL"}, True), ("Lidlington Stores", {}, False)],
)
def test_a_chain_is_told_by_its_tag_or_its_name(name, tags, verdict):
    assert brand_condition("Lidl").test(Thing("urn:shop", name), tags) is verdict
