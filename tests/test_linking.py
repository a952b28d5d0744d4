import pytest

from geosdk.knowledge.geodesy import Position
from geosdk.reason.linking.entities import Whereabouts
from geosdk.reason.linking.mentions import masked


def link(geo, question, position=None):
    return geo._engine.asker()._linker.mentions(question, Whereabouts(position and Position(*position)))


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
