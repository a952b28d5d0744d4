"""A job is one row of a batch: what to look at or ask, and what to call it in the output."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import tee
from typing import TYPE_CHECKING, Any

from geosdk._parallel import failure_of
from geosdk.errors import InputError
from geosdk.photos.sources import printable, renamed
from geosdk.results import Answer, Failure, Location

if TYPE_CHECKING:
    from geosdk.reasoner import GeoReasoner

Record = dict[str, Any]
Scorer = Callable[[Iterable["Job"], str], Iterator[Record]]


@dataclass(frozen=True)
class Job:
    """``input`` is as the manifest gives it, and ``photos`` are the views' absolute paths.

    ``names`` are the views as they were listed, and ``fault`` says why the row cannot be scored.
    """

    input: str
    photos: tuple[str, ...] = ()
    question: str | None = None
    at: tuple[float, float] | None = None
    when: str | None = None
    id: str | int | None = None
    fault: str | None = None
    row: int = 0
    allow_llm_answers: bool = False
    names: tuple[str, ...] = ()


def score(geo: "GeoReasoner", jobs: Iterable[Job], now: str) -> Iterator[Record]:
    """The output's rows, in order. ``now`` is the moment of the jobs that name none."""
    asked, kept = tee(jobs)
    for result, job in zip(geo.score_many(row_of(job, now) for job in asked), kept, strict=True):
        yield record_of(job, result)


def row_of(job: Job, now: str) -> Record:
    """A faulty job goes through as an empty row, so that a long run of them is not held back in ``tee``."""
    if job.fault:
        return {}
    row = {"question": job.question, "photo": job.photos or None, "at": job.at, "when": job.when or now}
    return row | {"allow_llm_answers": job.allow_llm_answers}


def record_of(job: Job, result: Answer | Location | Failure) -> Record:
    if job.fault:
        result = failure_of(job.input, InputError(job.fault))
    elif isinstance(result, Failure):
        message = renamed(result.message, dict(zip(job.photos, job.names, strict=True)))
        result = result.model_copy(update={"message": message})
    given = {"row": job.row, "input": job.input, "id": job.id, "question": job.question}
    labels = {
        key: printable(cell) if isinstance(cell, str) else cell for key, cell in given.items() if cell is not None
    }
    return labels | result.model_dump(mode="json", exclude={"input", "question"})
