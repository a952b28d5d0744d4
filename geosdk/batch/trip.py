"""A batch as one trip. No row is final until every photo has been looked at, so the looks are kept in ``OUT.seen``."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from typing import TYPE_CHECKING

from geosdk._trip import Timing, TripPhoto, TripRun
from geosdk.batch.jobs import Job, Record, record_of, row_of
from geosdk.locate.trip.track import Track
from geosdk.results import Failure, Location

if TYPE_CHECKING:
    from geosdk.reasoner import GeoReasoner


def digest_of(tracks: Sequence[Track]) -> str | None:
    return hashlib.sha256(b"".join(track.points.tobytes() for track in tracks)).hexdigest() if tracks else None


class TripScorer:
    """A photo that is in several rows, as for several questions, is in the trip once."""

    def __init__(self, geo: "GeoReasoner", run: TripRun, jobs: Iterable[Job], tracks: Sequence[Track]) -> None:
        self._geo, self._run = geo, run
        photos = {_key(job): job.input for job in jobs if job.photos and not job.fault}
        self._index = {key: index for index, key in enumerate(photos)}
        run.look((TripPhoto(list(views), name, at) for (views, at), name in photos.items()), len(photos))
        run.pool(tracks)

    def __call__(self, jobs: Iterable[Job], now: str) -> Iterator[Record]:
        placed, kept = tee((job, self._result(job)) for job in jobs)
        answers = self._geo.score_many(self._row(job, result, now) for job, result in placed)
        for answer, (job, result) in zip(answers, kept, strict=True):
            is_done = isinstance(result, Failure) or (result and job.question is None)
            yield record_of(job, result if result and is_done else answer)

    def timing(self, job: Job) -> Timing:
        return (None, None) if (index := self._index.get(_key(job))) is None else self._run.timing(index)

    def _result(self, job: Job) -> Location | Failure | None:
        return None if (index := self._index.get(_key(job))) is None else self._run.result(index)

    def _row(self, job: Job, result: Location | Failure | None, now: str) -> Record:
        """What is left to do. A photo with a fix is given itself, as a question may be about what it shows."""
        if isinstance(result, Failure) or (result and job.question is None):
            return {}
        return row_of(job, now) | ({"photo": result} if result and result.is_estimate else {})


def _key(job: Job) -> tuple[tuple[str, ...], tuple[float, float] | None]:
    return job.photos, job.at
