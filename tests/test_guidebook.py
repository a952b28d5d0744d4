"""The guidebook's steps, called as a program would call them, so that they hold whatever the policy does."""

from datetime import UTC, datetime

import pytest
from kb_samples import Map, dump, small_world, turtle

from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.names import name_key
from geosdk.knowledge.terms import DBR
from geosdk.reason.answer.compose import compose, values_of
from geosdk.reason.answer.wording import sentence, statement
from geosdk.reason.operators import logic, selection
from geosdk.reason.operators.description import describe
from geosdk.reason.operators.guidebook import accepts, phrase, works_at
from geosdk.reason.operators.relations import follow
from geosdk.reason.program.execute import run_program
from geosdk.reason.program.step import Hop, Setting
from geosdk.reason.program.values import DeadEndError, Numbers, Things, Words
from geosdk.reason.vocabulary import RELATIONS
from geosdk.storage.change import change
from geosdk_exporters.policy.examples import flatten
from geosdk_exporters.policy.templates import parse

GENEVA, OPEN_SEA = Position(46.204, 6.143), Position(0, -30)
BRANDENBURG_GATE = Position(52.5163, 13.3777)


class Steps:
    def __init__(self, knowledge, position=GENEVA):
        self.knowledge = knowledge
        self.setting = Setting(knowledge, datetime(2027, 7, 1, 12, tzinfo=UTC), position)

    def titled(self, titles):
        """Things from "here", from Wikipedia titles between bars, or from every meaning of a name after a tilde."""
        if titles == "here":
            return self.setting.here
        if titles.startswith("~"):
            meanings = tuple(match.thing for match in self.knowledge.gazetteer.named([name_key(titles[1:])]))
            return Things(meanings, meanings=True, name=titles[1:])
        iris = [DBR + title.replace(" ", "_") for title in titles.split("|")]
        return Things(tuple(self.knowledge.gazetteer.things(iris)), name=titles)

    def __call__(self, operator, *arguments):
        self.hop = Hop(self.setting)
        result = operator(self.hop, *arguments)
        return values_of(result, ""), sentence(statement(result))

    def follow(self, titles, relation):
        return self(follow, self.titled(titles), RELATIONS[relation])


@pytest.fixture
def steps(knowledge):
    return Steps(knowledge)


@pytest.mark.parametrize(
    ("title", "relation", "values", "words"),
    [
        ("Japan", "tipping", ["not customary"], "Tipping isn't customary in Japan."),
        ("Chicago", "tip_expected", [True], "Tipping is customary in the United States: 18-20%"),
        ("Netherlands", "tip_expected", [False], "isn't expected in the Netherlands, but you can round up"),
        ("India", "tap_water", [False], "Visitors are advised not to drink the tap water in India."),
        ("here", "tap_water", [True], "safe to drink in Switzerland"),
        ("Greece", "tap_water", [True], "; on many islands"),
        ("Germany", "cards", [True], "carry some cash"),
        ("Cambodia", "other_currencies", ["US dollar"], "Besides the Cambodian riel"),
        ("Japan", "other_currencies", ["Japanese yen"], "No foreign money"),
        ("Japan|Cambodia", "other_currencies", ["Japanese yen", "US dollar"], "Cambodian riel"),
        ("Austria", "speed_limit", ["50 km/h", "100 km/h", "130 km/h"], "100 km/h on country roads"),
        ("Germany", "speed_limit", ["50 km/h", "100 km/h", "no general limit"], "no general limit on motorways"),
        ("Germany", "speed_limit_motorway", ["no general limit"], "There is no general limit on motorways in Germany"),
        ("United Kingdom", "speed_limit_motorway", [70], "is 70 mph"),
        ("United States", "speed_limit_motorway", [65, 80], "differ by state"),
        ("Austria", "vignette", [True], "needs a vignette"),
        ("France", "vignette", [False], "tolls"),
        ("here", "schengen", [True], "Switzerland is in the Schengen Area."),
        ("Monaco", "schengen", [False], "open border with France"),
        ("Japan", "religion", ["Shinto", "Buddhism"], "The main religions of Japan are Shinto and Buddhism."),
    ],
)
def test_country_fact_is_worded_with_what_qualifies_it(steps, title, relation, values, words):
    found, text = steps.follow(title, relation)
    assert (found, words in text) == (values, True), text
    assert any(steps.knowledge.sources[row.source].model_written for row in steps.hop.used)


@pytest.mark.parametrize(("title", "relation"), [("Iceland", "speed_limit_motorway"), ("Chad", "tipping")])
def test_empty_cell_is_unknown_and_no_denial(steps, title, relation):
    with pytest.raises(DeadEndError, match="do not know"):
        steps.follow(title, relation)


def test_limits_compare_across_units_and_with_no_limit(steps):
    hop, motorway = Hop(steps.setting), RELATIONS["speed_limit_motorway"]
    germany, britain, netherlands = (
        follow(hop, steps.titled(title), motorway) for title in ("Germany", "United Kingdom", "Netherlands")
    )
    assert logic.compare(hop, britain, "more", netherlands).truth
    assert logic.compare(hop, germany, "more", britain).truth
    assert steps(selection.rank, steps.titled("Poland|Germany|Austria"), motorway, "most")[0] == ["Germany"]
    with pytest.raises(DeadEndError, match="no general limit"):
        logic.difference(hop, germany, britain)


def test_set_is_narrowed_by_a_yes_or_no(steps):
    yes = Words(("yes",), name="yes")
    values, text = steps(selection.where, steps.titled("Austria|France|Slovenia"), RELATIONS["vignette"], yes)
    assert (values, "where a vignette is needed" in text) == (["Austria", "Slovenia"], True)


@pytest.mark.parametrize(
    ("word", "target", "values"),
    [
        ("thanks", "Japan", ["ありがとうございます", "Arigato gozaimasu"]),
        ("hello", "here", ["Bonjour"]),  # Geneva's language, and not Switzerland's main one
        ("yes_word", "Chennai", ["ஆம்", "Aam"]),
        ("cheers", "~Irish", ["Sláinte!"]),  # the language, though Ireland's main one is English
        ("goodbye", "~Brazilian", ["Tchau"]),
        ("goodbye", "Portugal", ["Adeus"]),
        ("thanks", "Taipei", ["謝謝", "Xièxie"]),
        ("toilet", "Burkina Faso", ["Où sont les toilettes ?"]),
        ("thanks", "Australia", ["Thank you"]),
    ],
)
def test_phrase_is_in_the_language_named_or_spoken_there(steps, word, target, values):
    assert steps(phrase, word, steps.titled(target))[0] == values


@pytest.mark.parametrize("target", ["Nauru", "Europe", "Latin language"])
def test_phrase_that_is_not_held_is_not_given_in_english(steps, target):
    with pytest.raises(DeadEndError, match='how to say "the bill, please"'):
        steps(phrase, "bill", steps.titled(target))


@pytest.mark.parametrize(
    ("place", "currency", "truth", "words"),
    [
        ("Cambodia", "~dollar", True, "widely take the US dollar"),
        ("Ecuador", "~dollar", True, "The US dollar is the currency of Ecuador."),
        ("Australia", "~dollar", True, "but the US dollar isn't widely taken"),
        ("Australia", "US dollar", False, "pay with the Australian dollar"),
        ("Tokyo", "~dollar", False, "Japanese yen"),
        ("here", "Euro", True, "poor rate"),
    ],
)
def test_currency_is_accepted_if_it_is_the_own_or_widely_taken(steps, place, currency, truth, words):
    values, text = steps(accepts, steps.titled(place), steps.titled(currency))
    assert (values, words in text) == ([truth], True), text


@pytest.mark.parametrize(
    ("place", "currency", "reason"),
    [("Chad", "Euro", "not_covered"), ("Europe", "Euro", "not_covered"), ("Japan", "Peru", "not_understood")],
)
def test_acceptance_that_is_not_known_is_no_refusal(steps, place, currency, reason):
    with pytest.raises(DeadEndError) as raised:
        steps(accepts, steps.titled(place), steps.titled(currency))
    assert raised.value.reason == reason


@pytest.mark.parametrize(
    ("place", "lowest", "volts", "truth"),
    [
        ("France", None, 110, False),
        ("France", None, 220, True),
        ("France", 100, 240, True),
        ("Japan", None, 230, False),
        ("Japan", None, 120, True),
        ("Mexico", None, 110, True),
        ("United States", None, 100, False),
        ("Brazil", 100, 240, True),
    ],
)
def test_appliance_works_near_its_rating(steps, place, lowest, volts, truth):
    assert steps(works_at, steps.titled(place), Numbers((volts,), "V", earliest=lowest))[0] == [truth]


def test_mains_that_differs_within_a_country_settles_nothing(steps):
    with pytest.raises(DeadEndError, match="127 V or 220 V"):
        steps(works_at, steps.titled("Brazil"), Numbers((120,), "V"))


def test_position_at_sea_has_no_mains(knowledge):
    steps = Steps(knowledge, OPEN_SEA)
    with pytest.raises(DeadEndError, match="depends on the country"):
        steps(works_at, steps.titled("here"), Numbers((230,), "V"))


@pytest.mark.parametrize(
    ("title", "start", "words"),
    [
        ("Ceviche", "Ceviche is raw fish", "lime"),
        ("Diwali", "Diwali is", "lights"),
        ("Brandenburg Gate", "The Brandenburg Gate is", "Langhans"),
        ("Porto", "Porto is a city in Portugal.", "Its sights include"),
        ("~Hotel Kämp", "Hotel Kämp is a hotel on Pohjoisesplanadi", "website"),
    ],
)
def test_description_leads_with_what_the_thing_is(steps, title, start, words):
    text = steps(describe, steps.titled(title))[1]
    assert (text.startswith(start), words in text) == (True, True), text


@pytest.mark.parametrize(
    ("title", "relation", "first", "words"),
    [
        ("Brandenburg Gate", "architect", "Carl Gotthard Langhans", "The Brandenburg Gate is the work of"),
        ("Great Pyramid of Giza", "architect", "Khufu", "was built for Khufu"),
        ("Brandenburg Gate", "style", "Neoclassical", "architectural style"),
        ("Ceviche", "ingredients", "raw fish", "main ingredients"),
        ("Diwali", "celebrates", "the victory of light over darkness", "Diwali is about"),
    ],
)
def test_thing_has_its_maker_style_ingredients_or_occasion(steps, title, relation, first, words):
    values, text = steps.follow(title, relation)
    assert (values[0], words in text) == (first, True), text


def test_what_is_this_and_who_built_it_names_the_architect_once(knowledge):
    program = flatten(parse("also(describe(at(landmark, here)), follow(at(landmark, here), architect))"), {})
    answer = compose("", run_program(program, [], Steps(knowledge, BRANDENBURG_GATE).setting), 1.0)
    assert (answer.values, answer.text.count("Langhans")) == (["Carl Gotthard Langhans"], 1)
    assert answer.text.startswith("The Brandenburg Gate is")


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """A small world with the guidebook, a map, DBpedia's article on a tower, and the user's view of France's cards."""
    bundle = small_world(tmp_path, monkeypatch)
    with change(bundle.path) as pending:
        pending.manifest.declined.remove("guidebook")
    town = Map()
    tags = {"architect": "Ada Roux;Léon Petit", "start_date": "1905-06", "description": "Looms of the old silk trade"}
    town.node((4.83, 45.77), tourism="museum", name="Silk House", **tags)
    article = """dbr:Old_Tower a dbo:Tower ; rdfs:label "Old Tower"@en ; wgs:lat 46.0 ; wgs:long 3.0 ;
        dbo:architect dbr:Jo_Mason ; dbo:abstract "It was built c. 1200 by J. Mason. It leans. It has a shop."@en ."""
    bundle.setup().add_osm(town.write(tmp_path / "town.osm"))
    bundle.add_dbpedia(dump(tmp_path / "articles.ttl", article))
    bundle.add_rdf(turtle(tmp_path / "mine.ttl", "dbr:France gs:vignette true ."))
    with bundle._knowledge() as knowledge:
        yield Steps(knowledge)


def test_imported_facts_serve_where_the_guidebook_is_silent_and_own_ones_overrule_it(imported):
    assert imported.follow("~Silk House", "architect")[0] == ["Ada Roux", "Léon Petit"]
    assert imported.follow("~Silk House", "built") == ([1905], "The map dates Silk House to 1905.")
    assert 'says: "Looms of the old silk trade."' in imported(describe, imported.titled("~Silk House"))[1]
    assert imported.follow("Old Tower", "architect")[0] == ["Jo Mason"]
    assert 'says: "It was built c. 1200 by J. Mason. It leans."' in imported(describe, imported.titled("Old Tower"))[1]
    assert imported.follow("France", "vignette") == ([True], "A car needs a vignette on the motorways of France.")
