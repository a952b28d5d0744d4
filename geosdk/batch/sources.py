"""The jobs of a folder, a CSV file or a JSON Lines file, one at a time."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any

from geosdk._csv import heading_key, is_blank, open_text, read_table, to_path
from geosdk.batch.dates import DAY_AND_MONTH, is_day_first, to_iso
from geosdk.batch.jobs import Job
from geosdk.errors import InputError
from geosdk.knowledge.position_columns import POSITION_HEADINGS, position_in_row
from geosdk.photos.sources import PHOTO_SUFFIXES, printable

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
HEADINGS = {
    "photo": ("photo", "image", "picture", "img", "photo_path", "image_path", "file_path", "path", "source_file",
              "file", "file_name", "photo_file", "image_file", "photos", "images"),
    "question": ("question", "query", "questions"),
    **POSITION_HEADINGS,
    "when": ("when",),
    "date": ("date_time", "date", "timestamp"),
    "time": ("time",),
    "id": ("id",),
}  # fmt: skip
_MOMENT_KEYS = ("when", "date", "time")
_NAMES = {key: [heading_key(name) for name in names] for key, names in HEADINGS.items()}
# Its cells, its line, and any fault that makes it unusable.
ManifestRow = tuple[Mapping[str, Any], int, str | None]


@dataclass(frozen=True)
class JobSource:
    """Each of ``questions`` is put to every row that has none. Without ``positions``, those given are ignored."""

    path: Path
    questions: Sequence[str] = ()
    positions: bool = True
    allow_llm_answers: bool = False

    def __iter__(self) -> Iterator[Job]:
        jobs = (
            replace(job, question=question)
            for job in self._listed()
            for question in (self.questions if self.questions and job.question is None else [job.question])
        )
        return (replace(job, row=row, allow_llm_answers=self.allow_llm_answers) for row, job in enumerate(jobs, 1))

    def passed_over(self) -> dict[str, int]:
        """A folder's files that are not taken for photos, counted by suffix."""
        others: Counter[str] = Counter()
        for _ in _walk(self.path, self.path, others) if self.is_folder else ():
            pass
        return dict(others.most_common())

    @property
    def is_folder(self) -> bool:
        return os.path.isdir(self.path)  # noqa: PTH112  (pathlib raises on a locked parent)

    def _listed(self) -> Iterator[Job]:
        path = self.path
        if self.is_folder:
            return _walk(path, path, Counter())
        if path.suffix.lower() in PHOTO_SUFFIXES:
            raise InputError(f"{path} is one photo; give its folder, or run `geosdk locate`.")
        return starmap(self._job, self._rows())

    def _rows(self) -> Iterator[ManifestRow]:
        if self.path.suffix.lower() in JSON_SUFFIXES:
            return self._json_lines()
        rows = read_table(self.path, HEADINGS, ["photo"], ["question"], ["at"], ["lat", "lon"])
        return ((row.cells, row.line, row.fault) for row in rows)

    def _json_lines(self) -> Iterator[ManifestRow]:
        with open_text(self.path) as file:
            is_first = True
            for line, text in enumerate(file, 1):
                if not (text := text.strip().removeprefix("\ufeff")):
                    continue
                if is_first and (text.startswith("[") or text == "{"):
                    raise InputError(f"{self.path} is one JSON value; write one object a line, as `jq -c '.[]'` does.")
                is_first = False
                try:
                    fields = {heading_key(key): value for key, value in json.loads(text).items()}
                except (ValueError, AttributeError, RecursionError):
                    fault = f'Line {line} of {self.path.name} is not a JSON object; write it as {{"photo": "a.jpg"}}.'
                    yield {}, line, fault
                    continue
                named = {key: [fields[name] for name in names if name in fields] for key, names in _NAMES.items()}
                yield {key: values[0] for key, values in named.items() if values}, line, None

    def _job(self, cells: Mapping[str, Any], line: int, fault: str | None) -> Job:
        given = {
            key: cell.strip() if isinstance(cell, str) else cell for key, cell in cells.items() if not is_blank(cell)
        }
        photo, question, when, own_id = map(given.get, ("photo", "question", "when", "id"))
        views = photo if isinstance(photo, list) else [] if photo is None else [photo]
        job = Job(
            input=", ".join(map(str, views)) or str(question or given.get("at") or _pair(given) or f"line {line}"),
            question=None if question is None else str(question),
            when=None if when is None else str(when),
            id=own_id if own_id is None or isinstance(own_id, int) else str(own_id),
        )
        if fault:
            return replace(job, fault=fault)
        try:
            if not all(isinstance(text, str) for text in (*views, question or "")):
                raise InputError("Its photo or its question is not text; put quotes around it.")
            at = position_in_row(given) if self.positions else None
            if not (views or question or at):
                zeros = " (0,0 stands for no fix)" if self.positions and (_pair(given) or "at" in given) else ""
                raise InputError(f"It has no photo, question or position{zeros}; fill one in.")
            if question or self.questions:
                job = replace(job, when=self._moment(given))
        except InputError as error:
            return replace(job, fault=f"Line {line} of {self.path.name}: {error}")
        photos = tuple(str(to_path(view, self.path.absolute().parent)) for view in views)
        return replace(job, photos=photos, names=tuple(views), at=at)

    def _moment(self, given: Mapping[str, Any]) -> str | None:
        """``when``, or else ``date`` with any ``time``. Either of those two may hold the whole moment."""
        when, date, time = (str(given.get(key, "")) for key in _MOMENT_KEYS)
        if not (text := when or date or time):
            return None
        moment = to_iso(text, self._is_day_first if DAY_AND_MONTH.match(text) else None)
        has_own_time = not when and ":" not in moment and re.match(r"\d\d?(?::|\s*[ap]m)", time, re.IGNORECASE)
        return to_iso(f"{moment} {time}") if has_own_time else moment

    @cached_property
    def _is_day_first(self) -> bool | None:
        return is_day_first(str(cells.get(key)) for cells, _, _ in self._rows() for key in _MOMENT_KEYS)


def _walk(folder: Path, top: Path, others: Counter[str]) -> Iterator[Job]:
    """By name, so that every run has the same order. Hidden entries and links to folders are passed over."""
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208
    except OSError as error:
        inside = folder.relative_to(top).as_posix()
        yield Job(inside, fault=f"The folder {inside} cannot be listed ({error.strerror}); check its permissions.")
        return
    for name in names:
        path = folder / name
        if os.path.isdir(path):  # noqa: PTH112
            yield from () if path.is_symlink() else _walk(path, top, others)
        elif path.suffix.lower() in PHOTO_SUFFIXES:
            inside = path.relative_to(top).as_posix()
            yield Job(inside, (str(path.absolute()),), names=(inside,))
        else:
            others[printable(path.suffix.lower()) or "no suffix"] += 1


def _pair(given: Mapping[str, Any]) -> str:
    return ", ".join(str(given[key]) for key in ("lat", "lon") if key in given)
