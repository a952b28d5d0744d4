"""What an answer adds when "here" is too near a border to be sure of the side."""

from collections.abc import Sequence
from dataclasses import replace

from geosdk.knowledge.reverse import surroundings_across
from geosdk.reason.answer.compose import values_of
from geosdk.reason.answer.wording import called, statement
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.program.execute import Link, run_program
from geosdk.reason.program.values import DeadEndError, Pair, Result
from geosdk.results import Answer

# The side that the map gives is still the likelier one.
SIDE_CONFIDENCE = 0.7


def with_border_doubt(question: str, answer: Answer, links: Sequence[Link], mentions: Sequence[Mention]) -> Answer:
    """Run the answer's program for the other side too. If that changes anything, name both countries."""
    if answer.status != "answered" or not any(link.needs_position for link in links):
        return answer
    setting, result = links[0].hop.setting, links[-1].result
    if not (setting.exact and setting.position and setting.around.country and setting.around.across):
        return answer
    across = replace(setting)
    across.around = surroundings_across(setting.knowledge, setting.position)
    own, other = called(setting.around.country), called(setting.around.across)
    doubt = f"You are on the border of {own} and {other}, and may be in either"
    try:
        beyond = run_program([link.call for link in links], mentions, across)[-1].result
        is_same = values_of(beyond, question) == values_of(result, question)
    except DeadEndError:
        is_same = False
    else:
        if _stated(beyond) == _stated(result):
            return answer
        doubt += "" if is_same else f"; if in {other}, {_stated(beyond)}"
    confidence = answer.confidence if is_same else min(answer.confidence, SIDE_CONFIDENCE)
    return answer.model_copy(update={"text": f"{answer.text} {doubt}.", "confidence": confidence})


def _stated(result: Result) -> str:
    return "; ".join(map(_stated, result.parts)) if isinstance(result, Pair) else statement(result)
