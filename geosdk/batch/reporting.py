"""A batch's report. It is read back from the output file, so it holds the rows of an earlier run too."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from geosdk._trip import Timing
from geosdk.batch.jobs import Job, Record
from geosdk.errors import InputError
from geosdk.report import Entry
from geosdk.report.entries import ROWS_IN_FULL
from geosdk.results import Answer, Failure, Location


class Evidence:
    """The whole records of the rows that a report shows in full, as CSV keeps no candidates, clues or steps.

    ``timing`` is set for a trip. It gives a row's place in the order, and its time, which CSV lacks too.
    """

    def __init__(self) -> None:
        self.timing: Callable[[Job], Timing] = lambda job: (None, None)
        self._records: dict[int, Record] = {}

    def keep(self, record: Record) -> None:
        if record["status"] != "error" and len(self._records) < ROWS_IN_FULL:
            self._records[record["row"]] = record

    def restore(self, rows: Iterable[tuple[Job, Record]], score: Callable[[list[Job]], Iterator[Record]]) -> None:
        """Score again those that an earlier run wrote."""
        shown = islice((job for job, record in rows if record["status"] != "error"), ROWS_IN_FULL)
        if lost := [job for job in shown if job.row not in self._records]:
            self._records |= {record["row"]: record for record in score(lost) if record["status"] != "error"}

    def entries(self, rows: Iterable[tuple[Job, Record]]) -> Iterator[Entry]:
        for job, record in rows:
            result, (moment, taken_at) = _result(self._records.get(job.row, record)), self.timing(job)
            if taken_at and isinstance(result, Location):
                result = result.model_copy(update={"taken_at": taken_at})
            yield Entry(result, job.photos or None, job.input, moment)


def _result(record: Record) -> Location | Answer | Failure:
    status = record["status"]
    model = Failure if status == "error" else Answer if status in ("answered", "unknown") else Location
    try:
        return model.model_validate(record)
    except ValueError:  # it was edited between two runs
        message = "This row of the output is not as geosdk wrote it; run again with --overwrite."
        return Failure(input=str(record.get("input")), error=InputError.__name__, message=message)
