"""Running filled programs, and keeping those that answer as the rows of a question set."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Any

from pydantic import BaseModel

from geosdk.errors import InputError
from geosdk.evaluate.questions import Question, judge
from geosdk.knowledge.base import KnowledgeBase
from geosdk.reason.answer.compose import compose
from geosdk.reason.answer.wording import LONGEST_LIST
from geosdk.reason.context import to_moment
from geosdk.reason.program.execute import Link, run_program
from geosdk.reason.program.step import Setting
from geosdk.reason.program.syntax import MAX_STEPS
from geosdk.reason.program.values import DeadEndError
from geosdk.results import Answer
from geosdk_exporters.generator.drafts import Drafter
from geosdk_exporters.generator.entities import Entities
from geosdk_exporters.generator.filling import Filled, fill
from geosdk_exporters.policy.examples import IllTypedError
from geosdk_exporters.policy.templates import read_templates

# Each question is asked on a day of this year, so that a set does not depend on when it was made.
FIRST_DAY = date(2027, 1, 1)
# After so many drafts without a new row, the bundle is taken to hold no more.
MAX_DRAFTS_A_ROW = 10_000
# Of the drafts, where a bundle has relations or classes of its own: they are why its owner wants a set.
IMPORTED_SHARE = 0.4
# Names drawn at random mostly give "no", which would reward always saying it.
MAX_SURPLUS_NOES = 3
# An answer that `ask` itself would call borderline is no label.
MIN_TRUST = 0.9


class Triple(BaseModel):
    subject: str
    predicate: str
    object: str
    source: str


class Evidence(BaseModel):
    """One hop. ``triples`` are the rows of ``sparql`` that its result rests on."""

    question: str
    sparql: str
    triples: list[Triple]


class GeneratedQuestion(Question):
    hops: int
    program: str
    evidence: list[Evidence]


def generate(
    knowledge: KnowledgeBase, count: int, *, seed: int = 0, hops: tuple[int, int] = (2, 4)
) -> Iterator[GeneratedQuestion]:
    """Yield ``count`` different questions. ``hops`` bounds the number of steps that query the graph."""
    if not 1 <= hops[0] <= hops[1] <= MAX_STEPS:
        raise InputError(f"No question has {hops[0]} to {hops[1]} hops; give a range within 1 to {MAX_STEPS}.")
    chance = random.Random(f"filling {seed}")
    entities, templates = Entities(knowledge, chance), list(read_templates())
    on_anything = Drafter(templates, seed)
    on_terms = Drafter((it for it in templates if it.kind or it.file == "imported"), seed)
    seen: set[tuple[str, object]] = set()
    said: Counter[str] = Counter()
    while len(seen) < count:
        for _ in range(MAX_DRAFTS_A_ROW):
            drafter = on_terms if entities.terms and chance.random() < IMPORTED_SHARE else on_anything
            day = FIRST_DAY + timedelta(chance.randrange(365))
            try:
                row = _row(knowledge, fill(drafter.draft(), entities, chance), day, hops)
            except (DeadEndError, IllTypedError):
                continue
            is_surplus = row.answers == ["no"] and said["no"] - said["yes"] >= MAX_SURPLUS_NOES
            if not is_surplus and (row.question, row.at) not in seen:
                break
        else:
            raise InputError(
                f"The bundle gave only {len(seen)} of {count} questions of {hops[0]} to {hops[1]} hops; "
                "ask for fewer, or widen the range of hops."
            )
        seen.add((row.question, row.at))
        said.update(row.answers)
        yield row.model_copy(update={"id": f"{seed}-{len(seen)}"})


def _row(knowledge: KnowledgeBase, filled: Filled, day: date, hops: tuple[int, int]) -> GeneratedQuestion:
    if len(filled.calls) < hops[0]:
        raise DeadEndError("not_covered", "the program is too short")
    links = run_program(filled.calls, filled.mentions, Setting(knowledge, to_moment(day), filled.at))
    evidence = _evidence(links)
    if not hops[0] <= len(evidence) <= hops[1] or math.prod(it.result.trust for it in links) < MIN_TRUST:
        raise DeadEndError("unsure", "the chain is of another length, or too close to call")
    answer = compose(filled.question, links, 1.0)
    row = GeneratedQuestion(
        question=filled.question,
        **_label(answer),
        unit=answer.unit,
        kind=filled.calls[-1].name,
        at=filled.at,
        when=day.isoformat(),
        reference=answer.text,
        hops=len(evidence),
        program=filled.program,
        evidence=evidence,
    )
    if judge(row, answer) != "right":
        raise DeadEndError("unsure", "the answer does not pass its own label")
    return row


def _label(answer: Answer) -> dict[str, Any]:
    first, *others = answer.values
    names = [value for value in answer.values if isinstance(value, str)]
    if isinstance(first, bool):
        return {"answers": ["yes" if first else "no"], "answer_type": "boolean"}
    if not others:
        return {"answers": [str(first)], "answer_type": "name" if names else "number"}
    if not names or len(names) > LONGEST_LIST:
        raise DeadEndError("unsure", "several numbers, or more names than a sentence lists")
    return {"answers": [", ".join(names)], "answer_type": "set", "answer_set": [[name] for name in names]}


def _evidence(links: Sequence[Link]) -> list[Evidence]:
    return [
        Evidence(
            question=link.question,
            sparql=link.hop.sparql,
            triples=[Triple(**row._asdict()) for row in sorted(link.hop.used)],
        )
        for link in links
        if link.hop.sparql
    ]
