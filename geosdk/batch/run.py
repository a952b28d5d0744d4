"""One batch, from its source to its finished file."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from geosdk._progress import BRIEF_S, progress_bar
from geosdk.batch.formats import format_of
from geosdk.batch.jobs import Job, Record, Scorer, score
from geosdk.batch.output import RunSettings, journal_of, open_output
from geosdk.batch.reporting import Evidence
from geosdk.batch.sources import JobSource
from geosdk.batch.trip import TripScorer, digest_of
from geosdk.errors import InputError
from geosdk.locate.locator import check_effort
from geosdk.locate.trip.track import TrackFiles, read_tracks
from geosdk.photos.sources import printable
from geosdk.reason.context import check_question, check_units, check_when
from geosdk.reasoner import GeoReasoner
from geosdk.report import check_report_path

SUFFIXES_SHOWN = 8


class Summary(BaseModel):
    """``statuses`` counts all the file's rows, of which ``resumed`` were there before this run.

    ``passed_over`` counts, by suffix, a folder's files that were not taken for photos.
    """

    model_config = ConfigDict(frozen=True)

    output: str
    rows: int
    resumed: int
    statuses: dict[str, int]
    seconds: float
    passed_over: dict[str, int] = {}

    def __str__(self) -> str:
        counts = ", ".join(f"{count:,} {status}" for status, count in self.statuses.items())
        earlier = f", {self.resumed:,} of them from an earlier run" if self.resumed else ""
        others = ", ".join(f"{suffix} ({count:,})" for suffix, count in list(self.passed_over.items())[:SUFFIXES_SHOWN])
        done = f"{self.output}: {self.rows:,} row{'s' * (self.rows != 1)}{earlier} ({counts}) in {self.seconds:.1f} s"
        return f"{done}; passed over as no photos: {others}" if others else done


def run_batch(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    questions: Sequence[str] = (),
    positions: bool = True,
    when: str | None = None,
    overwrite: bool = False,
    ray: str | None = None,
    bundle: str | os.PathLike[str] | None = None,
    device: str = "auto",
    threads: int | None = None,
    effort: str = "auto",
    units: str = "metric",
    allow_llm_answers: bool = False,
    report: str | os.PathLike[str] | None = None,
    trip: bool = False,
    track: TrackFiles | None = None,
) -> Summary:
    """Score a folder or a manifest into ``out``, or finish an earlier run.

    ``ray`` is an address, or "local". ``report`` is an HTML file to write as well. With ``trip``, or a GPX
    ``track``, the photos are located together.
    """
    start, out = time.perf_counter(), Path(out)
    form, evidence = format_of(out), Evidence()
    page = None if report is None else check_report_path(report)
    jobs = JobSource(Path(source), [check_question(question) for question in questions], positions, allow_llm_answers)
    if os.path.realpath(source) == os.path.realpath(out):
        raise InputError(f"{out} is the input too; choose another --out.")
    if (trip or track) and ray is not None:
        raise InputError("A trip is located on one machine; leave out --ray, or --trip and --track.")
    tracks = read_tracks(track)
    count, digest = _survey(jobs)
    plan = RunSettings(
        jobs=digest,
        effort=check_effort(effort),
        units=check_units(units),
        when=when,
        now=check_when(when).isoformat(),
        allow_llm_answers=allow_llm_answers,
        folder=_folder_digest(jobs),
        trip=trip or bool(tracks),
        track=digest_of(tracks),
    )
    options: dict[str, Any] = {"bundle": bundle, "device": device, "threads": threads, "effort": effort, "units": units}
    with ExitStack() as stack:
        scorer: Scorer
        if ray is None:
            scorer = partial(score, geo := stack.enter_context(GeoReasoner(**options)))
        else:
            from geosdk.batch.cluster import on_ray

            scorer = stack.enter_context(on_ray(ray, options))
        output = stack.enter_context(open_output(out, plan, overwrite=overwrite))
        resumed = done = output.statuses.total()
        if jobs.is_folder:
            _check_done_rows(jobs, output.records(), out)
        if plan.trip:
            run = stack.enter_context(geo._trip_run(journal_of(out)))
            scorer = TripScorer(geo, run, _unchanged(jobs, 0, digest), tracks)
            resumed, evidence.timing = max(done, run.recalled), scorer.timing
        with progress_bar("Scoring", total=count, initial=done, unit="rows") as progress:
            for record in scorer(_unchanged(jobs, done, digest), output.plan.now):
                output.write(record)
                evidence.keep(record)
                progress.update()
        # Before the output is finished, so that the same command mends a report that failed.
        if page:
            if form.is_flat:
                evidence.restore(zip(jobs, output.records(), strict=False), lambda lost: scorer(lost, output.plan.now))
            with GeoReasoner(bundle) as drawer:
                rows = zip(jobs, output.records(), strict=False)
                shown = progress_bar("Reading for the report", rows, total=count, unit="rows", delay=BRIEF_S)
                drawer.report(evidence.entries(shown), progress=True).save(page)
    statuses, seconds = dict(output.statuses.most_common()), round(time.perf_counter() - start, 1)
    return Summary(
        output=printable(str(out)),
        rows=count,
        resumed=resumed,
        statuses=statuses,
        seconds=seconds,
        passed_over=jobs.passed_over(),
    )


def _survey(jobs: JobSource) -> tuple[int, str]:
    count, digest = 0, hashlib.sha256()
    for job in jobs:
        digest.update(_identity(job))
        count += 1
    if not count:
        raise InputError(f"{jobs.path} holds nothing to score; give a folder of photos, or a file with a row for each.")
    return count, digest.hexdigest()


def _folder_digest(jobs: JobSource) -> str | None:
    named = json.dumps([str(jobs.path.absolute()), jobs.questions])
    return hashlib.sha256(named.encode()).hexdigest() if jobs.is_folder else None


def _check_done_rows(jobs: JobSource, done: Iterable[Record], out: Path) -> None:
    form = format_of(out)
    listed = (form.read(form.line({"row": job.row, "input": printable(job.input)}))["input"] for job in jobs)
    for record in done:
        if next(listed, None) != record["input"]:
            raise InputError(
                f"{out} is unfinished, and its row {record['row']} is {record['input']}, which the folder no longer "
                "has in that place; undo that change, or pass --overwrite to start again."
            )


def _unchanged(jobs: JobSource, done: int, surveyed: str) -> Iterator[Job]:
    """The jobs that are left. Rows are known by their number, so the input must not shift under them."""
    digest = hashlib.sha256()
    for job in jobs:
        digest.update(_identity(job))
        if job.row > done:
            yield job
    if digest.hexdigest() != surveyed:
        raise InputError(f"{jobs.path} changed during the run; run it again with --overwrite.")


def _identity(job: Job) -> bytes:
    """Stored in ``.resume`` files: what goes into it is fixed."""
    return json.dumps([job.input, job.photos, job.question, job.at, job.when, job.id]).encode()
