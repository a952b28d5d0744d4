"""From a chain to an answer: its values, its sentence and its steps."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from geosdk.knowledge.terms import expand
from geosdk.reason.answer.entities import entities_of
from geosdk.reason.answer.wording import amount, called, day_and_month, listed, rounded, sentence, statement
from geosdk.reason.linking.units import asked_unit, convert
from geosdk.reason.operators import Trait
from geosdk.reason.program.execute import Link
from geosdk.reason.program.values import HERE, DeadEndError, Numbers, Pair, Result, Things, Truth, Words
from geosdk.reason.vocabulary.tag_rules import predicate_of
from geosdk.results import Answer, Entity, Step, Value

# Equation 10 takes embeddings before they are normalised: MiniLM's are about 6 long, in 384 dimensions.
ATTENTION_SCALE = 6**2 / 384**0.5
MAX_REASONS = 2
MODEL_WRITTEN = "This rests on model-written data."
# "When did it open?" is a year, and "When does it open?" is not.
_TIME_TO_COME = re.compile(r"\b(?:what time|when (?:does|do|will)\b(?!.*\bdate)|when is\b.*\b(?:open|closed)\b)", re.I)


def values_of(result: Result, question: str) -> list[Value]:
    """Raises ``DeadEndError`` for a result that holds nothing: the question took for granted what is not so."""
    result = _as_asked(result, question)
    match result:
        case Things() if result.members:
            return [thing.name or called(thing) for thing in result.meant]
        case Numbers():
            return [amount(number, None) if math.isinf(number) else rounded(number) for number in result.numbers]
        case Words() if result.words:
            return list(result.months if result.months and re.search(r"\bmonths?\b", question, re.I) else result.words)
        case Truth():
            return [result.truth]
        case Pair():
            return [values_of(part, question) for part in result.parts][-1]
    raise DeadEndError("not_covered", result.says)


def compose(question: str, links: Sequence[Link], confidence: float) -> Answer:
    last = links[-1]
    if isinstance(last.result, Pair):
        parts = [compose(question, _leading_to(links, symbol.index or 0), confidence) for symbol in last.call.arguments]
        first, second = (
            part.text.removesuffix(_credit(_leading_to(links, symbol.index or 0))).strip()
            for part, symbol in zip(parts, last.call.arguments, strict=True)
        )
        if parts[0].unit and isinstance(parts[1].values[0], str) and f" {parts[1].values[0]} of " in first:
            # The distance's sentence has the direction in it.
            return parts[0].model_copy(update={"steps": steps_of(links), "parts": parts})
        # A description may have named the architect already.
        text = " ".join(filter(None, [first, "" if second in first else second, _credit(links)]))
        return parts[-1].model_copy(update={"text": text, "steps": steps_of(links), "parts": parts})
    result = _as_asked(last.result, question)
    text = sentence(statement(result))
    if isinstance(result, Truth):
        text = f"{'Yes' if result.truth else 'No'}. {text}"
    weights = clue_weights(links)
    choosing = [
        at for at, link in enumerate(links[:-1]) if Trait.CHOICE in link.call.traits and len(link.result.keys) == 1
    ]
    for index in sorted(choosing, key=lambda index: -weights[index])[:MAX_REASONS]:
        if links[index].result.says[1:] not in f"{text} {statement(last.result)}":
            text += " " + sentence(links[index].result.says)
    return Answer(
        status="answered",
        text=" ".join(filter(None, (text, _hours_date(links), _credit(links)))),
        values=values_of(result, question),
        unit=result.unit if isinstance(result, Numbers) else None,
        entities=_entities(result, links),
        confidence=round(confidence, 3),
        steps=steps_of(links),
    )


def clue_weights(links: Sequence[Link]) -> list[float]:
    """Each step's share of attention from the question (equation 10). A step that fetched nothing has none."""
    shares = [math.exp(ATTENTION_SCALE * link.similarity) if link.hop.rows else 0.0 for link in links]
    return [share / (sum(shares) or 1) for share in shares]


def unknown(dead_end: DeadEndError, links: Sequence[Link] = (), confidence: float = 0.0) -> Answer:
    text = sentence(f"I don't know: {dead_end}") + (
        f' I stopped at "{dead_end.asked}"' if dead_end.asked and links else ""
    )
    return Answer(
        status="unknown", text=text, reason=dead_end.reason, confidence=round(confidence, 3), steps=steps_of(links)
    )


def steps_of(links: Sequence[Link]) -> list[Step]:
    """The hops that asked the graph. Counting and comparing ask nothing, and show in the answer's sentence."""
    return [
        Step(
            question=link.question,
            sparql=link.hop.sparql,
            facts=list(link.facts),
            result=sentence(statement(link.result)),
            weight=round(weight, 3),
        )
        for link, weight in zip(links, clue_weights(links), strict=True)
        if link.hop.sparql
    ]


def _as_asked(result: Result, question: str) -> Result:
    if not isinstance(result, Numbers):
        return result
    if result.unit == "year" and _TIME_TO_COME.search(question):
        raise DeadEndError("not_understood", "that asks for a time to come, and I found a year; ask for opening hours")
    unit = asked_unit(question, result.unit)
    numbers = tuple(convert(number, result.unit, unit, difference=result.is_difference) for number in result.numbers)
    if unit == "hours" and re.search(r"hours (\w+ ){0,3}behind", question, re.I):  # UTC-3 is 3 hours behind
        numbers = tuple(map(abs, numbers))
    return replace(result, numbers=numbers, unit=unit)


def _leading_to(links: Sequence[Link], index: int) -> list[Link]:
    needed = {index}
    for position in range(index, -1, -1):
        if position in needed:
            needed |= {symbol.index or 0 for symbol in links[position].call.arguments if symbol.name == "#"}
    return [links[position] for position in sorted(needed)]


def _hours_date(links: Sequence[Link]) -> str:
    """Opening hours go out of date, so an answer that rests on them says how old its map is."""
    known, hours = links[0].hop.knowledge.sources, expand(predicate_of("opening_hours"))
    sources = {known[row.source] for link in links for row in link.hop.used if row.predicate == hours}
    if not sources:
        return ""
    try:
        day = date.fromisoformat(min(source.day for source in sources)[:10])
    except ValueError:
        return "The map has no date, and hours may have changed."
    return f"The hours are from the map of {day_and_month(day)} {day.year}."


def _credit(links: Sequence[Link]) -> str:
    known = links[0].hop.knowledge.sources
    sources = dict.fromkeys(known[fact.source] for link in links for fact in link.facts if fact.kept)
    labels = [source.label for source in sources if not source.model_written]
    credit = f"{'Sources' if len(labels) > 1 else 'Source'}: {listed(labels)}." if labels else ""
    return f"{credit} {MODEL_WRITTEN if len(labels) < len(sources) else ''}".strip()


def _entities(result: Result, links: Sequence[Link]) -> list[Entity]:
    """The things in the answer; for a yes, a count or a distance, those that it is about."""
    for candidate in (result, *(link.result for link in reversed(links))):
        things = candidate.meant if isinstance(candidate, Things) else getattr(candidate, "subjects", ())
        if things or isinstance(candidate, Things):
            others = [thing for thing in things if thing.iri != HERE]
            return entities_of(links[0].hop.setting, others, getattr(candidate, "reached", None))
    return []
