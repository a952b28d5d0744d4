"""From results to their page: what each part shows is gathered here, and laid out by the templates."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias

from geosdk import _display as display
from geosdk._progress import BRIEF_S, progress_bar
from geosdk.errors import InputError, PhotoError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.photos.decode import Photo
from geosdk.photos.sources import is_full_path, name_of, renamed, views_of
from geosdk.report.credits import Credits
from geosdk.report.entries import ROWS_IN_FULL, Entry, Tally
from geosdk.report.maps import Map, result_map, tally_map, trip_map
from geosdk.report.pictures import Embedded, embed_views, thumbnail
from geosdk.report.templating import render
from geosdk.results import Answer, Entity, Failure, Location

Reportable: TypeAlias = Location | Answer | Iterable[Location | Answer | Failure | Entry]
_NEXT_PATH = re.compile(r", (?=[/\\]|[A-Za-z]:[/\\])")


@dataclass(frozen=True)
class Report:
    """A page with no script, which loads nothing. ``fragment`` is its body and styles, to set into another page."""

    title: str
    fragment: str = field(repr=False)

    @property
    def html(self) -> str:
        return render("document", title=self.title, fragment=self.fragment)

    def save(self, path: str | os.PathLike[str]) -> None:
        try:
            Path(path).expanduser().write_text(self.html, encoding="utf-8")
        except OSError as error:
            raise InputError(f"{path} cannot be written ({error.strerror or error}); choose another file.") from error

    def _repr_html_(self) -> str:
        return self.fragment


@dataclass
class _Sheet:
    """One result as the templates want it. ``fault`` says why its photo is not shown."""

    row: int
    name: str
    location: Location | None
    answer: Answer | None
    entities: list[Entity]
    in_full: bool = False
    views: list[Embedded] = field(default_factory=list)
    thumbnail: Embedded | None = None
    map: Map | None = None
    fault: str = ""


def check_report_path(path: str | os.PathLike[str]) -> Path:
    """Asked before the work begins. The suffix keeps ``--report *.jpg`` from writing over the first photo."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in (".html", ".htm") or os.path.isdir(file):  # noqa: PTH112  (pathlib may raise)
        raise InputError(f"{path} cannot be the report; name a file that ends in .html.")
    if not os.access(file if os.path.lexists(file) else file.parent, os.W_OK):
        raise InputError(f"{path} cannot be written; check that its folder exists, and its permissions.")
    return file


def make_report(
    result: Reportable,
    photo: Photo | Sequence[Photo] | None = None,
    knowledge: KnowledgeBase | None = None,
    *,
    progress: bool = False,
) -> Report:
    """Without ``knowledge`` there is no map."""
    credits = Credits(knowledge)
    if isinstance(result, Location | Answer):
        entry = Entry(result, photo)
        sheet = _sheet(1, entry, credits, in_full=True)
        sheet.views = [] if photo is None else embed_views(photo)
        title = result.question or result.text if isinstance(result, Answer) else display.where(result)
        return Report(title, render("one", sheet=sheet, credits=credits))
    if photo is not None:
        raise InputError("Each of many results has its own photo; give them as Entry(result, photo).")
    tally = Tally()
    for item in result if isinstance(result, Iterable) and not isinstance(result, Failure) else [result]:
        tally.add(_entry(item))
    listed = progress_bar("Drawing the report", tally.listed, shown=progress, unit="rows", delay=BRIEF_S)
    sheets = [_listed(row, entry, credits, in_full=index < ROWS_IN_FULL) for index, (row, entry) in enumerate(listed)]
    overview = None
    if knowledge:
        overview = trip_map(knowledge, tally.waypoints) if tally.is_trip else tally_map(knowledge, tally)
    credits.add_map(overview)
    title = f"{tally.statuses.total():,} result{'s' * (tally.statuses.total() != 1)}"
    return Report(title, render("many", title=title, tally=tally, sheets=sheets, overview=overview, credits=credits))


def _entry(item: Any) -> Entry:
    entry = item if isinstance(item, Entry) else Entry(item)
    if not isinstance(entry.result, Location | Answer | Failure):
        raise InputError(f"A {type(entry.result).__name__} is not a result; give what locate or ask returned.")
    return _without_folders(entry)


def _without_folders(entry: Entry) -> Entry:
    """A report is passed on, so a full path in a row's name or in its failure is cut to the file's name."""
    if not isinstance(entry.result, Failure):
        return replace(entry, name=renamed(entry.name, _short_names(entry.photo, entry.name)))
    names = _short_names(entry.photo, entry.name, entry.result.input)
    shown = {"input": renamed(entry.result.input, names), "message": renamed(entry.result.message, names)}
    return replace(entry, result=entry.result.model_copy(update=shown), name=renamed(entry.name, names))


def _short_names(photo: Photo | Sequence[Photo] | None, *labels: str) -> dict[str, str]:
    """``labels`` may each list several paths."""
    views = photo if isinstance(photo, list | tuple) else [photo]
    paths = [*map(name_of, views), *(path for label in labels for path in _NEXT_PATH.split(label))]
    return {path: PureWindowsPath(path).name or "The folder" for path in paths if is_full_path(path)}


def _sheet(row: int, entry: Entry, credits: Credits, *, in_full: bool) -> _Sheet:
    answer = entry.result if isinstance(entry.result, Answer) else None
    parts = answer.parts or [answer] if answer else []
    entities = list({entity.iri: entity for part in parts for entity in part.entities}.values())
    sheet = _Sheet(row, entry.name or _file_names(entry.photo), entry.location, answer, entities, in_full)
    if shown := answer or entry.location:
        credits.add_result(shown)
    if in_full and credits.knowledge:
        sheet.map = result_map(credits.knowledge, entry.location, entities)
        credits.add_map(sheet.map)
    return sheet


def _listed(row: int, entry: Entry, credits: Credits, *, in_full: bool) -> _Sheet:
    sheet = _sheet(row, entry, credits, in_full=in_full)
    try:
        if entry.photo is not None:
            sheet.thumbnail = thumbnail(entry.photo)
            sheet.views = embed_views(entry.photo) if in_full else []
    except PhotoError as error:  # it has gone since an earlier run, which must not cost the other rows
        sheet.fault = renamed(str(error), _short_names(entry.photo))
    return sheet


def _file_names(photo: Photo | Sequence[Photo] | None) -> str:
    """Without their folders, which say more about the user than about the photo."""
    views = [] if photo is None else views_of(photo)
    return ", ".join(Path(name_of(view)).name for view in views if isinstance(view, str | os.PathLike))
