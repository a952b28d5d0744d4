"""Scoring ``ask`` on labelled questions, through the default API."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from tqdm import tqdm

from geosdk.errors import GeoSDKError, InputError
from geosdk.evaluate.questions import Question, Verdict, judge, read_questions
from geosdk.evaluate.sentences import SentenceScores, score_sentences
from geosdk.reason.answer.wording import AMBIGUOUS_NAME, UNKNOWN_NAME
from geosdk.reasoner import GeoReasoner
from geosdk.results import Answer, Reason, Value

Cause = Literal["linking", "parsing", "missing facts", "doubt"]


class AskItem(BaseModel):
    id: str | None
    kind: str
    question: str
    answers: list[str]
    answerable: bool
    verdict: Verdict
    values: list[Value] = []
    text: str
    reason: Reason | None = None
    confidence: float = 0.0
    reference: str | None = None
    cause: Cause | None = None


class Tally(BaseModel):
    """``right_share`` is of the answerable rows, ``wrong_share`` of all rows, ``precision`` of the answers given."""

    n: int
    answerable: int
    right: int
    wrong: int
    declined: int
    right_share: float | None
    wrong_share: float | None
    precision: float | None
    unanswerable_declined_share: float | None
    causes: dict[Cause, int] = {}


class AskReport(BaseModel):
    """``sentences`` scores the rows that have a reference; ``sentences_skipped`` says why it could not."""

    total: Tally
    by_kind: dict[str, Tally]
    items: list[AskItem]
    sentences: SentenceScores | None = None
    sentences_skipped: str | None = None

    def table(self) -> str:
        width = max(map(len, [*self.by_kind, "total"]))
        lines = [f"{'kind':<{width}} {'n':>5} {'right':>6} {'wrong':>6} {'declined':>9}"]
        for kind, tally in [*self.by_kind.items(), ("total", self.total)]:
            lines.append(f"{kind:<{width}} {tally.n:>5} {tally.right:>6} {tally.wrong:>6} {tally.declined:>9}")
        total = self.total
        shares = (
            (total.right_share, f"right, of {total.answerable} answerable questions"),
            (total.wrong_share, f"wrong, of all {total.n}"),
            (total.precision, f"of the {total.right + total.wrong} answers given are right"),
            (total.unanswerable_declined_share, f"of {total.n - total.answerable} unanswerable questions are declined"),
        )
        lines += ["", *(f"{share:6.1%} {what}" for share, what in shares if share is not None)]
        if total.causes:
            lines += [
                "",
                "Answerable but declined, by cause: " + ", ".join(f"{n} {cause}" for cause, n in total.causes.items()),
            ]
        if sentences := self.sentences.table() if self.sentences else self.sentences_skipped:
            lines += ["", sentences]
        return "\n".join(lines)


def evaluate_ask(
    geo: GeoReasoner,
    data: str | os.PathLike[str],
    *,
    photos: str | os.PathLike[str] | None = None,
    when: datetime | date | str | None = None,
    sentences: bool = True,
    allow_llm_answers: bool = False,
) -> AskReport:
    """Ask each question at its ``at`` or, if ``photos`` names their folder, from its photo alone.

    ``when`` is for the rows that have none. ``sentences=False`` leaves reference sentences unscored.
    """
    questions = read_questions(Path(data))
    if photos is not None and not Path(photos).is_dir():
        raise InputError(f"{photos} is not a folder; name the one that holds the questions' photos.")
    items, last = [], dict[str | None, Answer | None]()
    for question in tqdm(questions, "Asking", leave=False, disable=None):
        after = last.get(question.conversation) if question.conversation else None
        item, last[question.conversation] = _item(
            geo, question, photos, question.when or when, after, allow_llm_answers
        )
        items.append(item)
    kinds = defaultdict(list)
    for item in items:
        kinds[item.kind].append(item)
    report = AskReport(total=_tally(items), by_kind={kind: _tally(kinds[kind]) for kind in sorted(kinds)}, items=items)
    pairs = [(item.text, item.reference) for item in items if item.reference and item.reference.strip()]
    if sentences and pairs:
        try:
            report.sentences = score_sentences(*zip(*pairs, strict=True))
        except GeoSDKError as error:  # the verdicts need neither the extra nor its model
            report.sentences_skipped = str(error)
    return report


def _item(
    geo: GeoReasoner,
    question: Question,
    photos: str | os.PathLike[str] | None,
    when: datetime | date | str | None,
    after: Answer | None,
    allow_llm_answers: bool,
) -> tuple[AskItem, Answer | None]:
    label = {
        **question.model_dump(include={"id", "kind", "question", "answers", "reference"}),
        "answerable": question.answerable,
    }
    photo = Path(photos, question.photo) if photos and question.photo else None
    try:
        at = None if photo else question.at
        answer = geo.ask(question.question, photo, at=at, when=when, after=after, allow_llm_answers=allow_llm_answers)
    except InputError as error:
        return AskItem(**label, verdict="declined", text=str(error)), None
    given = answer.model_dump(include={"values", "text", "reason", "confidence"})
    verdict = judge(question, answer)
    cause = _cause(answer) if verdict == "declined" and question.answerable else None
    return AskItem(**label, **given, verdict=verdict, cause=cause), answer


def _cause(answer: Answer) -> Cause:
    """The stage at which an answerable question was lost."""
    if any(words in answer.text for words in (UNKNOWN_NAME, AMBIGUOUS_NAME)):
        return "linking"
    if answer.reason in ("not_understood", "needs_live_data"):
        return "parsing"
    return "missing facts" if answer.reason == "not_covered" else "doubt"


def _tally(items: Sequence[AskItem]) -> Tally:
    right, wrong, declined = (sum(item.verdict == it for item in items) for it in ("right", "wrong", "declined"))
    answerable = sum(item.answerable for item in items)
    refused = sum(item.verdict == "declined" and not item.answerable for item in items)
    return Tally(
        n=len(items),
        answerable=answerable,
        right=right,
        wrong=wrong,
        declined=declined,
        right_share=_share(right, answerable),
        wrong_share=_share(wrong, len(items)),
        precision=_share(right, right + wrong),
        unanswerable_declined_share=_share(refused, len(items) - answerable),
        causes=Counter(item.cause for item in items if item.cause),
    )


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
