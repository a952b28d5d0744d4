"""Questions that training held out, with right and wrong chains, on which the text models are checked."""

import random

from geosdk.reason.program.syntax import STOP, Call
from geosdk.reason.verifier import pair_text
from geosdk_exporters.policy.batches import WORDS
from geosdk_exporters.policy.examples import Example
from geosdk_exporters.policy.expander import Expander
from geosdk_exporters.policy.readings import reading
from geosdk_exporters.policy.templates import read_templates
from geosdk_exporters.policy.verifier import SLIPPERY

QUESTIONS = 64
SEED = 0


def held_out_questions() -> list[Example]:
    """Masked, as the models see them. Each has an answer."""
    templates = list(read_templates())
    expander = Expander(
        (template for template in templates if template.held_out and not template.kind),
        (template for template in templates if template.kind),
        SEED,
    )
    return [drawn for drawn in expander.draw(3 * QUESTIONS) if drawn.program[0].name != "decline"][:QUESTIONS]


def right_and_wrong_chains() -> list[str]:
    """As the verifier reads them: for each question its right chain, and then a wrong one.

    A wrong chain has one keyword exchanged, or, if it has none, is another question's.
    """
    questions, chance, texts = held_out_questions(), random.Random(SEED), []
    for question in questions:
        meant = reading(question.program)
        slips = [slip for slip in _slips(question.program) if reading(slip) != meant]
        wrong = chance.choice(slips or [other.program for other in questions if reading(other.program) != meant])
        texts += [pair_text(question.text, (*program, STOP)) for program in (question.program, wrong)]
    return texts


def _slips(program: tuple[Call, ...]) -> list[tuple[Call, ...]]:
    return [
        (*program[:step], Call((*call.symbols[:place], word, *call.symbols[place + 1 :])), *program[step + 1 :])
        for step, call in enumerate(program)
        for place, symbol in enumerate(call.symbols)
        if symbol.sort & SLIPPERY and symbol.index is None
        for word in WORDS
        if word.sort == symbol.sort
    ]
