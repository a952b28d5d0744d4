"""One run over a trip: each photo is looked at alone, one a core, and then they are placed together."""

import hashlib
import logging
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from geosdk._display import harmless
from geosdk._engine import Engine
from geosdk._parallel import check_many, in_order
from geosdk._photo_cache import hold
from geosdk._progress import BRIEF_S, progress_bar
from geosdk.knowledge.coordinates import to_position
from geosdk.knowledge.reverse import country_code_at
from geosdk.locate.effort import Stages
from geosdk.locate.locator import Views, read_views
from geosdk.locate.trip.motion import shipped
from geosdk.locate.trip.outlook import Trip
from geosdk.locate.trip.result import location_of
from geosdk.locate.trip.sighting import Journal, Sighting
from geosdk.locate.trip.track import Track
from geosdk.photos.metadata import Metadata
from geosdk.photos.sidecars import broken_sidecars, with_sidecars
from geosdk.photos.sources import printable
from geosdk.results import Failure, Location

log = logging.getLogger("geosdk.trip")

Turn = Callable[[int], AbstractContextManager[Engine]]
Timing = tuple[float | None, datetime | None]

# The sightings of about a thousand photos. More go to a temporary file.
IN_MEMORY_BYTES = 12_000_000


@dataclass(frozen=True)
class TripPhoto:
    """``name`` is what explanations call it, by default its file's. ``at`` is a position that overrules its own."""

    photo: Any
    name: str = ""
    at: tuple[float, float] | None = None


class TripRun:
    """First ``look``, then ``pool``, then read the results. ``recalled`` counts the photos of an earlier run."""

    _trip: Trip

    def __init__(self, turn: Turn, workers: int, effort: str | Stages, journal: Journal, shown: bool) -> None:
        self.recalled = 0
        self._turn, self._workers, self._effort, self._journal, self._shown = turn, workers, effort, journal, shown
        self._slots: list[int | Failure] = []
        with turn(0) as engine:
            self._models = sorted(record.folder for record in engine.bundle.manifest.parts.values())

    def look(self, photos: Iterable[Any], total: int | None = None) -> None:
        """Each is a photo, a list of views or a ``TripPhoto``."""
        check_many(photos)
        waiting: deque[TripPhoto] = deque()

        def bare() -> Iterator[Any]:
            for number, given in enumerate(photos, 1):
                item = given if isinstance(given, TripPhoto) else TripPhoto(given)
                waiting.append(TripPhoto(item.photo, printable(item.name or _name(item.photo, number)), item.at))
                yield item.photo

        results = in_order(bare(), lambda _: self._prepare(waiting.pop()), self._workers)
        for result in progress_bar("Looking", results, shown=self._shown, total=total):
            self._slots.append(result if isinstance(result, Failure) else len(self._journal))
            if isinstance(result, Sighting):
                self._journal.add(result)
            elif isinstance(result, str):
                self._journal.recall(result)
                self.recalled += 1

    def pool(self, tracks: Sequence[Track]) -> None:
        with self._turn(1) as engine:
            country_at = partial(country_code_at, engine.knowledge())
            trip = self._trip = Trip(self._journal, tracks, engine.cells, shipped(), country_at)
            with progress_bar("Pooling", shown=self._shown, total=trip.steps, delay=BRIEF_S) as progress:
                for count in trip.pool():
                    progress.update(count)

    def results(self) -> Iterator[Location | Failure]:
        indices = progress_bar("Placing", range(len(self._slots)), shown=self._shown, delay=BRIEF_S)
        return map(self.result, indices)

    def result(self, index: int) -> Location | Failure:
        if isinstance(slot := self._slots[index], Failure):
            return slot
        with self._turn(0) as engine:
            return location_of(self._trip, slot, engine.knowledge())

    def timing(self, index: int) -> Timing:
        """When a photo was taken: in seconds with the cameras' clocks set alike, and as it states."""
        if isinstance(slot := self._slots[index], Failure):
            return None, None
        return self._trip.moment(slot), self._journal[slot].location.taken_at

    def _prepare(self, item: TripPhoto) -> Callable[[], Sighting | str]:
        """The work gives a sighting, or the key of an earlier run's."""
        paths = _paths(item.photo)
        broken = [printable(name) for path in paths for name in broken_sidecars(path)]
        for name in broken:
            log.warning("The sidecar %s of %s cannot be read, and is passed over.", harmless(name), harmless(item.name))
        key = self._key(item, paths, broken) if self._journal.is_kept and paths else ""
        if self._journal.holds(key):
            return lambda: key
        return partial(self._sight, hold(item.photo).views, item, key, broken)

    def _key(self, item: TripPhoto, paths: Sequence[Path], broken: Sequence[str]) -> str:
        try:
            files = [(path.absolute(), (status := path.stat()).st_size, status.st_mtime_ns) for path in paths]
        except (OSError, ValueError):  # reading it will say why
            return ""
        stated = [(found.fix, found.taken_at) for path in paths if (found := with_sidecars(path, Metadata()))]
        state = (files, stated, broken, item.name, item.at, self._effort, self._models)
        return hashlib.sha256(ascii(state).encode()).hexdigest()

    def _sight(self, views: Views, item: TripPhoto, key: str, broken: Sequence[str]) -> Sighting:
        with self._turn(1) as engine:
            pictures, packed = read_views(views), b""
            timed = next((picture for picture in pictures if picture.taken_at), pictures[0])
            if item.at:
                location = engine.locator().given(to_position(item.at)).model_copy(update={"taken_at": timed.taken_at})
            else:
                location, belief = engine.locator().look(pictures, None, True, self._effort)
                if belief and timed.taken_at and location.status != "no_place":
                    packed = engine.cells().pack(belief)
        remark = "".join(f" Its sidecar {name} cannot be read." for name in broken)
        return Sighting(
            key=key, name=item.name, location=location, camera=printable(timed.camera),
            fixed_at=timed.fix.at if timed.fix else None, belief=packed, remark=remark,
        )  # fmt: skip


@contextmanager
def open_journal(path: Path | None) -> Iterator[Journal]:
    """With a path, a run that is killed can go on from it. The caller removes the file."""
    if path is None:
        with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as spool:
            yield Journal(spool)
    else:
        # It says where its owner has been.
        with open(path, "a+b", opener=partial(os.open, mode=0o600)) as file:
            yield Journal(file, is_kept=True)


def _paths(photo: Any) -> list[Path]:
    """Empty unless all of its views are files."""
    views = photo if isinstance(photo, list | tuple) else [photo]
    are_paths = all(isinstance(view, str | os.PathLike) and os.path.isfile(os.path.expanduser(view)) for view in views)  # noqa: PTH111, PTH113
    return [Path(view).expanduser() for view in views] if are_paths else []


def _name(photo: Any, number: int) -> str:
    """Without its folders, which say more about the user than about the photo."""
    first = photo[0] if isinstance(photo, list | tuple) and photo else photo
    name = first if isinstance(first, str | os.PathLike) else getattr(first, "filename", getattr(first, "name", None))
    return (isinstance(name, str | os.PathLike) and Path(name).name) or f"photo {number}"
