"""Questions with gold answers as an environment: a program is run on the real bundle, and judged."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from geosdk.evaluate.questions import Question, Verdict, judge, read_questions
from geosdk.knowledge.names import name_key
from geosdk.reason.answer.compose import compose, values_of
from geosdk.reason.asker import Asker
from geosdk.reason.context import Context, to_moment
from geosdk.reason.linking.mentions import Mention, masked
from geosdk.reason.program.execute import Link, run_program
from geosdk.reason.program.step import Setting
from geosdk.reason.program.syntax import Call
from geosdk.reason.program.values import DeadEndError
from geosdk.results import Answer, Location, Place
from geosdk_exporters.policy.examples import Example
from geosdk_exporters.policy.programs import Label, read_labels

VALIDATION = Path(__file__).parent / "validation.jsonl"
HELD_OUT_ONE_IN = 6
# Training must not depend on the day on which it runs.
MOMENT = to_moment("2027-01-15")


@dataclass
class Labelled:
    gold: Question
    text: str
    mentions: list[Mention]
    setting: Setting
    location: Location | None
    label: Label | None = None
    outcomes: dict[tuple[Call, ...], tuple[Verdict, list[Link]]] = field(default_factory=dict)

    @property
    def example(self) -> Example:
        return Example(masked(self.text, self.mentions), tuple(mention.sort for mention in self.mentions), ())

    def run(self, program: tuple[Call, ...]) -> tuple[Verdict, list[Link]]:
        if program not in self.outcomes:
            try:
                links = run_program(program, self.mentions, self.setting)
                self.outcomes[program] = self.verdict(compose(self.text, links, 1.0)), links
            except DeadEndError:
                self.outcomes[program] = "declined", []
        return self.outcomes[program]

    def verdict(self, answer: Answer) -> Verdict:
        """Kinder than the published rule: "Yangtze" for "the Yangtze River" must not be taught as a mistake."""
        if self.label and ((verdict := self._by_label(answer)) != "wrong" or not self.label.has_gold):
            return verdict
        verdict = judge(self.gold, answer)
        if verdict == "wrong" and self.gold.answerable and answer.entities and isinstance(answer.values[0], str):
            names = [part for gold in self.gold.answers for part in (gold, *gold.replace(";", ",").split(","))]
            meant = {match.thing.iri for match in self.setting.knowledge.gazetteer.named(map(name_key, names))}
            given = {entity.iri for entity in answer.entities}
            return (
                "right" if given <= meant and len(given) >= 0.8 * (len(names) - len(self.gold.answers) - 1) else "wrong"
            )
        return verdict

    @cached_property
    def taught(self) -> Example | None:
        """The example that its labelled program makes of it."""
        return self.label.example(self.text, self.mentions) if self.label else None

    def _by_label(self, answer: Answer) -> Verdict:
        """Right if the labelled program gives the same values."""
        if answer.status != "answered":
            return "declined"
        if self.label and self.label.is_answerable and self.taught:
            with suppress(DeadEndError):
                result = run_program(self.taught.program, self.mentions, self.setting)[-1].result
                return "right" if values_of(result, self.text)[:1] == answer.values[:1] else "wrong"
        return "wrong"


def read_labelled(asker: Asker, questions: Sequence[Question]) -> list[Labelled]:
    labelled, labels = [], read_labels()
    for question in questions:
        location = question.at and Location(
            status="located", source="given", lat=question.at[0], lon=question.at[1], radius_km=0, place=Place(),
            confidence=1, candidates=[], explanation="",
        )  # fmt: skip
        text, setting, mentions = asker.read(
            question.question, Context(location, to_moment(question.when) if question.when else MOMENT)
        )
        labelled.append(Labelled(question, text, mentions, setting, location, labels.get(question.id)))
    return labelled


def split_questions(files: Sequence[Path]) -> tuple[list[Question], list[Question]]:
    """The questions to learn from, and those to choose a checkpoint and fit the confidence by.

    A set that has labelled programs gives those rows alone, as its golds are unchecked. Of another set, rows with no
    gold answer are of no use.
    """
    labels, rows = read_labels(), []
    for questions in map(read_questions, files):
        rows += [row for row in questions if row.id in labels] or [
            row for row in questions if row.answerable or row.answer_type == "unknown"
        ]
    held_out = {row.question for row in rows if zlib.crc32(row.question.encode()) % HELD_OUT_ONE_IN == 0}
    validation = [row for row in rows if row.question in held_out] + read_questions(VALIDATION)
    return [row for row in rows if row.question not in held_out], validation
