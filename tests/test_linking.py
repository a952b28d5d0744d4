"""Names are found as people type them, get their likeliest meaning, and leave ordinary words and kinds alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.reverse import surroundings
from geosdk.reason.linking.entities import Whereabouts
from geosdk.reason.linking.languages import other_language
from geosdk.reason.linking.mentions import masked

HELSINKI = (60.17, 24.94)
FLORENCE = (43.77, 11.25)


def link(geo, question, position=None, earlier=None):
    country = position and surroundings(geo._engine.knowledge(), Position(*position)).country
    here = Whereabouts(position and Position(*position), country and country.iri, earlier)
    return geo._engine.asker().linker.mentions(question, here)


def seen_in(geo, question, position=None):
    return masked(question, link(geo, question, position))


@pytest.mark.parametrize(
    ("question", "seen"),
    [
        ("Is Alaska bigger than California?", "Is @ state bigger than @ state ?"),
        ("how far is sao paulo from the amazon river", "how far is @ city from the @ river"),
        ("Is it nice to split a bath in Nice?", "Is it nice to split a bath in @ city ?"),
        ("Can you tell us if the US uses euros?", "Can you tell us if the @ country uses @ currency ?"),
        ("What is Peru's capital?", "What is @ country 's capital?"),
        ("Which Spanish town is largest?", "Which @ nationality town is largest?"),
        ("What goes before my SIM number?", "What goes before my SIM number?"),
        ("Where is Zorblax Quux?", "Where is @ name ?"),
        ("How big is Portland, Maine?", "How big is @ city ?"),
        ("Is Paris in France?", "Is @ city in @ country ?"),
    ],
)
def test_names_are_masked_by_type_and_everyday_words_are_not(geo, question, seen):
    assert masked(question, link(geo, question)) == seen


@pytest.mark.parametrize(
    ("question", "position", "iri_end"),
    [
        ("What is the capital of Georgia?", None, "Georgia_(country)"),
        ("Is Georgia bigger than Alabama?", None, "Georgia_(U.S._state)"),
        ("How big is the state of Georgia?", None, "Georgia_(U.S._state)"),
        ("How big is Swizterland?", None, "Switzerland"),
        ("How big is Holland?", None, "Netherlands"),
        ("How long is the river Thames?", None, "River_Thames"),
    ],
)
def test_name_gets_its_likeliest_meaning(geo, question, position, iri_end):
    assert link(geo, question, position)[0].value.members[0].iri.endswith(iri_end)


@pytest.mark.parametrize(
    ("question", "position", "lon"),
    [
        ("How far is Portland?", None, -122.7),
        ("How far is Portland?", (43.9, -70.0), -70.3),
        ("How far is Portland in Maine?", None, -70.3),
    ],
)
def test_position_and_qualifier_choose_among_namesakes(geo, question, position, lon):
    assert link(geo, question, position)[0].value.members[0].position.lon == pytest.approx(lon, abs=0.1)


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("how big is salem oregon", "Salem, Oregon"),
        ("salem ma population", "Salem, Massachusetts"),
        ("what county is bath me in", "Bath, Maine"),
        ("what county troy alabama", "Troy, Alabama"),
        ("coral springs fl population", "Coral Springs, Florida"),
        ("where is temple tx", "Temple, Texas"),
        ("spring tx elevation", "Spring, Texas"),
        ("weather san antonio texas", "San Antonio, Texas"),
        ("WHERE IS DOVER DE", "Dover, Delaware"),
        ("where is perth wa", "Perth, Western Australia"),
        ("where is Boston, Lincolnshire, UK", "Boston, United Kingdom"),
    ],
)
def test_qualifier_is_part_of_the_name_and_is_echoed(geo, question, name):
    (mention,) = link(geo, question)
    assert (mention.mask, mention.value.name) == ("city", name)
    assert mention.probability > 0.9


def test_qualifier_that_fits_no_such_place_is_a_dead_end(geo):
    (mention,) = link(geo, "where is springfield, france")
    assert not mention.value.members
    assert mention.value.says == 'I know no place called "springfield" in france'


def test_guessed_name_shows_its_region_and_keeps_other_readings(geo):
    (mention,) = link(geo, "how big is springfield")
    names = [reading.value.name for reading in (mention, *mention.others)]
    assert mention.probability < 0.5
    assert len(set(names)) == 3
    assert all(name.startswith("Springfield, ") for name in names)
    assert link(geo, "how big is tokyo")[0].value.name == "Tokyo"


@pytest.mark.parametrize(
    ("question", "position", "mask", "lon"),
    [
        ("how far is venice", FLORENCE, "city", 12.3),
        ("population of Venice", None, "city", 12.3),
        ("population of Utrecht", None, "city", 5.1),
        ("what time is it in memphis", HELSINKI, "city", -90.0),
        ("is memphis open", HELSINKI, "landmark", 24.9),
        ("where is helsinki", HELSINKI, "city", 24.9),
        ("how far is cebu", None, "city", 123.9),
        ("how far is sanfrancisco", None, "city", -122.4),
        ("where is lhr", None, "airport", -0.5),
        ("how far is Schiphol", None, "airport", 4.8),
        ("Where is Stockmann?", None, "landmark", 24.9),
    ],
)
def test_ranker_weighs_fame_distance_and_what_is_asked(geo, question, position, mask, lon):
    (mention,) = link(geo, question, position)
    assert mention.mask == mask
    assert mention.value.members[0].position.lon == pytest.approx(lon, abs=0.15)


def test_conversation_chooses_among_namesakes(geo):
    sydney = link(geo, "Sydney")[0].value.members[0]
    (mention,) = link(geo, "how big is Newcastle", earlier=sydney)
    assert mention.value.members[0].countries == sydney.countries


@pytest.mark.parametrize(
    ("question", "seen"),
    [
        ("is there a nice bar open now", "is there a nice @ kind open now"),
        ("what is the best time of year", "what is the best time of year"),
        ("weather in nice", "weather in @ city"),
        ("trains to reading", "trains to @ city"),
        ("how big is cook county", "how big is @ state"),
        ("do they take euros", "do they take @ currency"),
        ("what is pizza", "what is @ dish"),
        ("what do thai people eat", "what do @ nationality people eat"),
        ("where is iceland", "where is @ country"),
        ("nearest iceland", "nearest @ kind"),
        ("nearest alko", "nearest @ kind"),
        ("nearest phamacy", "nearest @ kind"),
        ("hotels in tampere", "@ kind in @ city"),
        ("nearest italian restaurant", "nearest @ kind"),
        ("how far is Hyde Park", "how far is @ landmark"),
        ("is cafe ekberg wheelchair accessible", "is @ landmark @ condition"),
        ("when does the ateneum museum close on sunday", "when does the @ landmark close on @ day"),
        ("where is central station", "where is @ landmark"),
        ("how far is st george hotel", "how far is @ landmark"),
        ("is stockman open", "is @ landmark open"),
        ("is the kitchen open", "is the kitchen open"),
        ("where is the Bank of England", "where is the @ name"),
        ("where is Hotel Zorblax", "where is @ name"),
        ("where is boise university", "where is @ name"),
        ("How long is the Oregon Trail?", "How long is the @ name ?"),
        ("what is the longest texas river", "what is the longest @ state river"),
    ],
)
def test_kinds_names_and_ordinary_words_are_told_apart(geo, question, seen):
    assert seen_in(geo, question, HELSINKI) == seen


def test_far_off_shop_is_not_taken_for_a_branch_at_hand(geo):
    (mention,) = link(geo, "is Ekberg open", FLORENCE)
    assert mention.mask == "name"
    assert seen_in(geo, "is safeway open", FLORENCE) == "is @ kind open"


def test_holiday_with_no_country_asks_for_one(geo):
    (mention,) = link(geo, "when is labour day")
    assert "depends on the country" in mention.value.says
    assert link(geo, "when is good friday", HELSINKI)[0].mask == "festival"


@pytest.mark.parametrize("written", ["-33.92, 18.42", "33°55′S 18°25′E", "geo:-33.92,18.42"])
def test_position_in_a_question_is_a_place_and_no_number(geo, written):
    (mention,) = link(geo, f"What is the currency at {written}?", HELSINKI)
    place = mention.value.members[0]
    assert place.position == pytest.approx((-33.92, 18.42), abs=0.01)
    assert place.countries[0].endswith("South_Africa")


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("Wo ist die nächste Apotheke?", "German"),
        ("quelle heure est-il à paris", "French"),
        ("donde estoy", "Spanish"),
        ("che ore sono a roma", "Italian"),
        ("Gdzie jest najbliższa apteka?", "Polish"),
        ("Где ближайшая аптека?", "Russian"),
        ("厕所在哪", "Chinese"),
        ("トイレはどこですか", "Japanese"),
        ("화장실이 어디예요", "Korean"),
        ("directions to piazza della signoria", None),
        ("gare du nord", None),
        ("wher is teh nerest farmacy", None),
        ("is das kleine cafe open", None),
        ("is Санкт-Петербург big", None),
        ("how do you say donde esta el bano", None),
    ],
)
def test_other_language_is_named_but_foreign_names_and_typos_are_english(geo, question, language):
    assert other_language(question, link(geo, question)) == language


WORDS = """what county is in of the saint 's , ( ) ? nice bar hotel Paris TX me station central open Kämp
    march 5 km 48.85, 2.35 Bank national park new york or 東京"""


@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join))
def test_mentions_are_in_order_and_never_overlap(geo, question):
    mentions = link(geo, question, HELSINKI)
    edges = [edge for mention in mentions for edge in (mention.start, mention.end)]
    assert edges == sorted(edges)
    assert all(mention.start < mention.end <= len(question) and 0 < mention.probability <= 1 for mention in mentions)


@pytest.mark.parametrize(
    ("question", "name", "mask", "country"),
    [
        ("tell me about cordoba", "Córdoba", "city", "Argentina"),
        ("where is the cordoba used", "Nicaraguan córdoba", "currency", None),
        ("how many people live near veracruz", "Veracruz", "city", "Mexico"),
        ("towns of veracruz", "Veracruz", "state", "Mexico"),
        ("population of oklahoma", "Oklahoma", "state", "United_States"),
        ("fly to madeira", "Madeira Island", "island", "Portugal"),
        ("time in jerez", "Jerez de la Frontera", "city", "Spain"),
        ("how far is kruger", "Kruger National Park", "landmark", "South_Africa"),
        ("how far is greenwich", "Greenwich", "city", "United_Kingdom"),
        ("how far is greenwich, connecticut", "Greenwich", "city", "United_States"),
        ("population of goettingen", "Göttingen", "city", "Germany"),
        ("split climate", "Split", "city", "Croatia"),
    ],
)
def test_a_bare_name_means_what_a_traveller_would(geo, question, name, mask, country):
    (mention,) = link(geo, question)
    thing = mention.value.members[0]
    assert (thing.name, mention.mask) == (name, mask)
    assert country is None or thing.countries[0].endswith(country)


@pytest.mark.parametrize(
    ("question", "seen"),
    [
        ("How big is the Capital?", "How big is the Capital?"),
        ("timezone 10.30,20.15", "timezone @ city"),
        ("how far is the market square", "how far is the @ name"),
        ("is the button museum open", "is the @ name open"),
        ("is bath near bristol", "is @ city near @ city"),
        ("where is pickle market", "where is @ name"),
        ("where is the nearest market", "where is the nearest @ kind"),
    ],
)
def test_common_words_are_not_taken_for_a_far_off_place(geo, question, seen):
    assert seen_in(geo, question, HELSINKI) == seen


@pytest.mark.parametrize(
    ("typed", "mended"),
    [("spains flag", "spain's flag"), ("sri lankas money", "sri lanka's money"), ("wales flag", "wales flag")],
)
def test_a_possessive_gets_its_apostrophe(geo, typed, mended):
    assert geo._engine.asker()._spotter.respelt(typed) == mended
