"""A passage clue from the model alone (GeoVQA, figure 6), for a question that the graph leaves open."""

import re
from collections.abc import Sequence

from geosdk._display import LANGUAGE_MODEL
from geosdk.knowledge.names import name_key
from geosdk.reason.language.prompting import Prompter, labelled
from geosdk.reason.linking.units import unit_at
from geosdk.reason.verifier import MIN_RELEVANCE, Verifier
from geosdk.results import Answer, Fact, Step, Value
from geosdk_runtime.llama.grammar import one_of

MIN_CORRECTNESS = 0.5
# A model's faith in its own words is no measure of their truth, so it never rates as high as the graph's least.
MAX_CONFIDENCE = 0.49
MAX_KNOWN = 3
MAX_TOKENS = 80
UNVERIFIED = "This is from the language model alone, and no source confirms it."
MAX_ANSWER_WORDS = 4
_GRAMMAR = r"""root ::= " "? ("unknown" | "Fact: " [A-Z0-9] [^\x00-\x1f<>:]{8,200} ". Answer:")"""
_WORD = re.compile(r"-?\w(?:[\w'’,.-]*\w)?")
_LINKS = frozenset({"the", "a", "an", "is", "was", "are", "were", "has", "of", "in", "by", "to", "and", "it"})
_POLAR = re.compile(r"(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)\b(?!.* or )", re.I)
_REPLY = re.compile(r"Fact: (.+\.) Answer:")
_NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?)(?: (million|billion))? ?(.*)")


def with_passage(declined: Answer, prompter: Prompter, verifier: Verifier, *, may_answer: bool) -> Answer:
    """Add the model's clue as a last step. It becomes the answer only if it ``may_answer`` and passes both scores."""
    question, known = declined.question, _known(declined)
    data = labelled({"Known": "; ".join(known), "Question": question})
    if not (said := _REPLY.fullmatch(prompter.reply("passage", data, _GRAMMAR, MAX_TOKENS))):
        return declined
    passage = said[1]
    options = ["yes", "no"] if _POLAR.match(question) else _spans(passage, question)
    grammar = f'root ::= " " {one_of(options)}'
    short = prompter.reply("passage", data, grammar, MAX_TOKENS, begun=said[0]) if options else ""
    relevance, correctness = verifier.relevance(question, passage), prompter.correctness(question, passage, known)
    is_sound = short in options and relevance >= MIN_RELEVANCE and correctness >= MIN_CORRECTNESS
    clue = Fact(
        subject=question, predicate="passage", object=short, source=LANGUAGE_MODEL, text=passage,
        relevance=round(relevance, 3), correctness=round(correctness, 3), kept=is_sound and may_answer,
    )  # fmt: skip
    steps = [*declined.steps, Step(question=question, sparql="", facts=[clue], result=f"{passage} {UNVERIFIED}")]
    if not clue.kept:
        return declined.model_copy(update={"steps": steps})
    value, unit = _value(short)
    answered = {"status": "answered", "reason": None, "text": steps[-1].result, "values": [value], "unit": unit}
    return declined.model_copy(
        update={**answered, "steps": steps, "confidence": round(MAX_CONFIDENCE * correctness, 3)}
    )


def _known(declined: Answer) -> Sequence[str]:
    found = [step.result for step in declined.steps if any(fact.kept for fact in step.facts)][-MAX_KNOWN:]
    place = declined.location.place if declined.location else None
    return [*([f"This place is in {place}."] if place and place.country else []), *found]


def _spans(passage: str, question: str) -> list[str]:
    """What the short answer may be: a few of the passage's words that do not merely repeat the question's."""
    asked = set() if " or " in question else set(name_key(question).split())
    words = list(_WORD.finditer(passage))
    is_new = [not set(name_key(word[0]).split()) <= asked | _LINKS for word in words]
    spans = (
        passage[words[first].start() : words[last].end()]
        for first in range(len(words))
        for last in range(first, min(first + MAX_ANSWER_WORDS, len(words)))
        if is_new[first] and (is_new[last] or words[last][0][0].isupper())
    )
    return [span for span in spans if ", " not in span]


def _value(short: str) -> tuple[Value, str | None]:
    if name_key(short) in ("yes", "no"):
        return name_key(short) == "yes", None
    if (number := _NUMBER.fullmatch(short)) and ((unit := unit_at(number[3], 0)) or not number[3]):
        amount = float(number[1].replace(",", "")) * {"million": 1e6, "billion": 1e9}.get(number[2], 1)
        return int(amount) if amount.is_integer() else amount, unit[0] if unit else None
    return short, None
