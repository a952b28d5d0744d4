"""An output file that a killed run can take up again.

While it is unfinished, ``NAME.resume`` lies beside it and says what it is being made from.
"""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from geosdk.batch.formats import Format, format_of
from geosdk.batch.jobs import Record
from geosdk.errors import InputError

FORMAT_VERSION = 1
# Every row reaches the system at once; a power cut costs at most this much work.
SYNC_EVERY_S = 10
_AFRESH = "pass --overwrite to start again, or choose another --out"


class RunSettings(BaseModel):
    """``jobs`` is a digest of the input, and ``now`` the moment of the questions that name none.

    ``folder`` is a digest of a folder's path and questions. Its photos may change, after the rows that are done.
    ``track`` is a digest of a trip's GPX points.
    """

    format: int = FORMAT_VERSION
    jobs: str
    effort: str
    when: str | None
    now: str
    allow_llm_answers: bool = False
    folder: str | None = None
    trip: bool = False
    track: str | None = None
    units: str = "metric"


class Output:
    """``statuses`` counts the rows that the file holds."""

    def __init__(self, file: IO[bytes], form: Format, plan: RunSettings) -> None:
        self.plan = plan
        self.statuses: Counter[str] = Counter()
        self._file, self._form, self._synced_at = file, form, time.monotonic()
        self._keep_whole_rows()

    def write(self, record: Record) -> None:
        self._file.write(self._form.line(record).encode())
        self._file.flush()
        self.statuses[record["status"]] += 1
        if time.monotonic() - self._synced_at > SYNC_EVERY_S:
            os.fsync(self._file.fileno())
            self._synced_at = time.monotonic()

    def records(self) -> Iterator[Record]:
        """All its rows, read back."""
        self._file.seek(len(self._form.head.encode()))
        return (self._form.read(line.decode()) for line in self._file)

    def _keep_whole_rows(self) -> None:
        head = self._form.head.encode()
        self._file.seek(0)
        end = len(head) if self._file.read(len(head)) == head else 0
        for line in self._file if end == len(head) else ():
            try:
                record = self._form.read(line.decode())
                if not line.endswith(b"\n") or b"\0" in line or int(record["row"]) != self.statuses.total() + 1:
                    break
                self.statuses[record["status"]] += 1
            except (ValueError, LookupError, TypeError):
                break
            end += len(line)
        self._file.truncate(end)
        self._file.seek(end)
        self._file.write(b"" if end else head)


@contextmanager
def open_output(path: Path, plan: RunSettings, *, overwrite: bool) -> Iterator[Output]:
    """Begin the file, or go on with it. It is finished only if the block ends well."""
    form, marker = format_of(path), path.with_name(f"{path.name}.resume")
    with _writing(path), _alone(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder; give a file as --out.")
        if path.exists() and not overwrite:
            plan = _earlier_plan(path, marker, plan)
        else:
            path.unlink(missing_ok=True)
            with marker.open("w", encoding="utf-8") as note:
                print(plan.model_dump_json(), file=note, flush=True)
                os.fsync(note.fileno())
        with path.open("a+b") as file:
            yield Output(file, form, plan)
            file.write(form.tail.encode())
            file.flush()
            os.fsync(file.fileno())
        journal_of(path).unlink(missing_ok=True)
        marker.unlink()


def journal_of(path: Path) -> Path:
    """Where a trip keeps what it has seen of each photo."""
    return path.with_name(f"{path.name}.seen")


def _earlier_plan(path: Path, marker: Path, plan: RunSettings) -> RunSettings:
    if not marker.exists():
        raise InputError(f"{path} already exists; pass --overwrite to replace it, or choose another --out.")
    try:
        earlier = RunSettings.model_validate_json(marker.read_bytes())
    except ValidationError:
        raise InputError(f"{marker} is damaged, so {path.name} cannot be resumed; {_AFRESH}.") from None
    if earlier.format > FORMAT_VERSION:
        raise InputError(f"{path} was begun by a later release of geosdk; upgrade, or {_AFRESH}.")
    if earlier.jobs != plan.jobs and not (plan.folder and earlier.folder == plan.folder):
        raise InputError(
            f"{path} is unfinished, and was begun from other rows, or by a release that read their dates or positions "
            f"otherwise; restore the input, or {_AFRESH}."
        )
    for option in ("effort", "when", "allow_llm_answers", "units", "trip"):
        if (was := getattr(earlier, option)) != getattr(plan, option):
            flag = f"--{option.replace('_', '-')}"
            how = f"with {flag}" if was is True else f"with {flag} {was}" if was else f"without {flag}"
            raise InputError(f"{path} is unfinished, and was begun {how}; run it so, or {_AFRESH}.")
    if earlier.track != plan.track:
        how = "with another --track" if earlier.track else "without --track"
        raise InputError(f"{path} is unfinished, and was begun {how}; run it so, or {_AFRESH}.")
    return earlier


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    lock = FileLock(path.with_name(f"{path.name}.lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise InputError(f"Another run is writing {path}; wait for it, or choose another --out.") from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path} cannot be written ({cause}); mend that, and run the same command again.") from error
