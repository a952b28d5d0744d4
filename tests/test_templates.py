import pytest

from geosdk.reason.linking.mentions import MARK
from geosdk.reason.operators import OPERATORS
from geosdk_exporters.policy.examples import IllTypedError
from geosdk_exporters.policy.expander import Expander
from geosdk_exporters.policy.templates import read_templates

TEMPLATES = list(read_templates())
QUESTIONS = [template for template in TEMPLATES if not template.kind]


@pytest.fixture
def expander():
    return Expander(QUESTIONS, [template for template in TEMPLATES if template.kind], seed=0)


def test_every_template_gives_a_well_typed_program(expander):
    def expands(template):
        try:
            example = expander.expand(template)
        except IllTypedError:  # a long noun phrase may make it too long
            return False
        return example.text.count(MARK) == len(example.mention_sorts) and "{" not in example.text

    assert [(it.file, it.line) for it in QUESTIONS if not any(expands(it) for _ in range(8))] == []


def test_every_operator_is_taught(expander):
    assert {call.name for example in expander.draw(8000) for call in example.program} == set(OPERATORS)


def test_same_seed_draws_the_same_examples(expander):
    twin = Expander(QUESTIONS, [template for template in TEMPLATES if template.kind], seed=0)
    assert expander.draw(200) == twin.draw(200)
