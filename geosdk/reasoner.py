"""``GeoReasoner``: it opens a bundle and wires the stages together."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from geosdk._engine import Engine, Request
from geosdk._parallel import ClosedError, in_order
from geosdk._photo_cache import HeldPhoto, ResultCache, held_row, hold
from geosdk.knowledge.coordinates import to_position
from geosdk.knowledge.reverse import place_of, surroundings
from geosdk.locate.area import to_area
from geosdk.locate.effort import Stages
from geosdk.locate.locator import check_effort, read_views
from geosdk.photos.decode import Photo
from geosdk.reason.context import check_question, check_units, to_ablations
from geosdk.results import Answer, Entity, Failure, Location, Place
from geosdk.setup.bundle import Bundle
from geosdk_runtime.cores import Cores
from geosdk_runtime.onnx.session import Compute

if TYPE_CHECKING:
    from rdflib import Graph
    from rdflib.query import Result

    from geosdk._trip import TripRun
    from geosdk.locate.trip.track import TrackFiles
    from geosdk.report import Report, Reportable


class GeoReasoner:
    """Locates photos and answers questions, offline. Threads may share one: their calls take turns at its cores.

    Args:
        bundle: A folder made by ``geosdk setup``. With none, the default bundle is used, and made on first use.
        device: Where the models run: ``auto``, ``cpu``, ``cuda`` or ``tensorrt``. Each loads when first needed.
        threads: The most cores to use.
        effort: The default for ``locate``, and for a photo given to ``ask``.
        units: ``metric`` or ``imperial``, for the sentences of answers. Their ``values`` do not change.
        without: Parts of ``ask`` to switch off, to measure them.
    """

    def __init__(
        self,
        bundle: str | os.PathLike[str] | None = None,
        *,
        device: str = "auto",
        threads: int | None = None,
        effort: str = "auto",
        units: str = "metric",
        without: Iterable[str] = (),
    ) -> None:
        compute, self._effort, ablations = Compute(device, threads), check_effort(effort), to_ablations(without)
        units = check_units(units)
        self._open: Engine | None = Engine(Bundle(bundle).open(), compute, self._effort, ablations, units)
        self._cores = Cores(compute.most_threads)

    def locate(
        self,
        photo: Photo | Sequence[Photo],
        *,
        near: str | Sequence[float] | None = None,
        within_km: float | None = None,
        use_exif: bool = True,
        effort: str | Stages | None = None,
    ) -> Location:
        """Say where a photo, or a list of views of one place, was taken.

        Args:
            photo: A path, bytes, an open file, a Pillow image or an array; or a list of them.
            near: A position that the photo was taken close to.
            within_km: How close to ``near``.
            use_exif: Whether a GPS fix in the photo settles it.
            effort: ``fast``, ``auto`` or ``thorough``; or the ``Stages`` to run, to measure them.
        """
        centre, effort = None if near is None else to_position(near), check_effort(effort or self._effort)
        with self._turn(self._cores.count) as engine:
            return engine.locator().locate(photo, near=centre, within_km=within_km, use_exif=use_exif, effort=effort)

    def ask(
        self,
        question: str,
        photo: Photo | Sequence[Photo] | Location | None = None,
        *,
        at: str | Sequence[float] | None = None,
        when: datetime | date | str | None = None,
        after: Answer | None = None,
        allow_llm_answers: bool = False,
    ) -> Answer:
        """Answer a question, or say why not.

        Args:
            question: In English.
            photo: A photo, views of one place, or a ``Location``. It is "this", and "here" unless ``at`` is given.
            at: The position that "here" means.
            when: The moment that "now" means; by default, the present. With no zone it is local time at the
                position, or UTC if there is none.
            after: The answer before this one, which "it", "there" and "what about Sunday?" refer to. Its place
                holds unless another is given.
            allow_llm_answers: Lets the bundle's language model, if it has one, answer what the graph cannot.
        """
        check_question(question)  # at once, before the photo is decoded
        with self._turn(self._cores.count) as engine:
            shown = photo if photo is None or isinstance(photo, Location) else HeldPhoto(read_views(photo), key=None)
            return engine.answer(Request(question, shown, at, when, allow_llm_answers, after), ResultCache())

    def locate_many(
        self,
        photos: Iterable[Photo | Sequence[Photo]],
        *,
        near: str | Sequence[float] | None = None,
        within_km: float | None = None,
        use_exif: bool = True,
        effort: str | Stages | None = None,
    ) -> Iterator[Location | Failure]:
        """Locate each photo, lazily and in order, one a core. A bad one gives a ``Failure``.

        The arguments after ``photos`` are those of ``locate``, and hold for every photo.
        """
        centre, effort = None if near is None else to_position(near), check_effort(effort or self._effort)
        to_area(centre, within_km)  # a bad option is raised once, not failed for each photo

        def locate(photo: HeldPhoto) -> Location:
            with self._turn(1) as engine:
                return engine.locator().locate(
                    photo.views, near=centre, within_km=within_km, use_exif=use_exif, effort=effort
                )

        return in_order(photos, lambda photo: partial(locate, hold(photo)), self._cores.count)

    def locate_trip(
        self,
        photos: Iterable[Photo | Sequence[Photo]],
        track: "TrackFiles | None" = None,
        *,
        effort: str | Stages | None = None,
        progress: bool = False,
    ) -> list[Location | Failure]:
        """Locate the photos of a trip together, in the order given. A bad one gives a ``Failure``.

        Args:
            photos: In any order, from any cameras. Those with no time of capture are located alone.
            track: The path of a GPX file that was recorded on the way, or a list of them.
            effort: As for ``locate``.
            progress: Whether to show on stderr how far it has come.
        """
        from geosdk.locate.trip.track import read_tracks

        tracks = read_tracks(track)
        with self._trip_run(effort=effort, shown=progress) as run:
            run.look(photos, len(photos) if isinstance(photos, Sized) else None)
            run.pool(tracks)
            return list(run.results())

    def ask_many(self, rows: Iterable[Mapping[str, Any]]) -> Iterator[Answer | Failure]:
        """Answer each mapping of ``ask``'s arguments, lazily and in order. Rows share their look at a photo."""
        return cast(Iterator[Answer | Failure], self._many(rows, must_ask=True))

    def score_many(self, rows: Iterable[Mapping[str, Any]]) -> Iterator[Answer | Location | Failure]:
        """As ``ask_many``, but a row with no question gives the ``Location`` of its ``at`` or its photo."""
        return self._many(rows, must_ask=False)

    def nearby(
        self,
        what: str,
        at: str | Sequence[float],
        within_km: float | None = None,
        limit: int = 10,
        open_at: datetime | date | str | None = None,
    ) -> list[Entity]:
        """List the places of a kind, nearest first. Outside every extract it raises ``InputError``.

        Args:
            what: A kind, a brand or a need, with any conditions: "pharmacy", "Lidl", "vegan restaurant with wifi".
            at: The position to search from.
            within_km: How far to look. By default, to the edge of the extract.
            limit: The most to give.
            open_at: Keeps only those known to be open: ``"now"``, a moment, or a date for any time of that day.
        """
        from geosdk.reason.nearby import nearby

        with self._turn(0) as engine:
            return nearby(engine.knowledge(), what, to_position(at), within_km=within_km, limit=limit, open_at=open_at)

    def find(self, name: str, near: str | Sequence[float] | None = None, limit: int = 5) -> list[Entity]:
        """List the places that bear a name, likeliest first. With no match, the list is empty.

        Args:
            name: A name, with any regions after it: "cordoba, argentina", "portland me".
            near: A position. Places close to it come sooner, and are also found by a part of their name.
            limit: The most to give.
        """
        with self._turn(0) as engine:
            return engine.finder().entities(name, None if near is None else to_position(near), limit)

    def reverse(self, lat: float, lon: float) -> Place:
        """Name the place at a latitude and longitude, in WGS 84 degrees."""
        with self._turn(0) as engine:
            return place_of(engine.knowledge(), surroundings(engine.knowledge(), to_position((lat, lon))))

    def report(
        self, result: "Reportable", photo: Photo | Sequence[Photo] | None = None, *, progress: bool = False
    ) -> "Report":
        """Draw a result, or many, as one page to ``save`` or to show in a notebook: photo, map and reasoning.

        Args:
            result: A ``Location``, an ``Answer``, or a list of results or of ``Entry``.
            photo: The photo that a single result came from.
            progress: Whether to show on stderr how far a long one has come.
        """
        from geosdk.report import make_report

        with self._turn(0) as engine:
            return make_report(result, photo, engine.knowledge(), progress=progress)

    def sparql(self, query: str, *, timeout_s: float = 30.0, max_rows: int = 100_000) -> "Result":
        """Run a read-only query over all sources. Past either limit it is stopped, with a ``QueryError``."""
        return self._engine.endpoint().query(query, timeout_s=timeout_s, max_rows=max_rows)

    @property
    def graph(self) -> "Graph":
        """All sources as one read-only rdflib graph."""
        return self._engine.graph()

    def close(self) -> None:
        """Release the models and the bundle, once the calls that are running have ended."""
        engine, self._open = self._open, None
        self._cores.wait_until_idle()
        if engine:
            engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _many(self, rows: Iterable[Mapping[str, Any]], must_ask: bool) -> Iterator[Answer | Location | Failure]:
        score = partial(self._score, cache=ResultCache(), must_ask=must_ask)
        return in_order(
            rows,
            lambda row: partial(score, Request(*held_row(row), row.get("allow_llm_answers"), row.get("after"))),
            self._cores.count,
        )

    def _score(self, request: Request, cache: ResultCache, must_ask: bool) -> Answer | Location:
        with self._turn(1) as engine:
            if request.question is None and not must_ask and (location := engine.where(request, cache)):
                return location
            return engine.answer(request, cache)

    @contextmanager
    def _trip_run(
        self, journal: Path | None = None, *, effort: str | Stages | None = None, shown: bool = True
    ) -> Iterator["TripRun"]:
        """Also for ``batch`` and ``tag``, which keep a ``journal`` to go on from after a kill."""
        from geosdk._trip import TripRun, open_journal

        with open_journal(journal) as opened:
            yield TripRun(self._turn, self._cores.count, check_effort(effort or self._effort), opened, shown)

    @contextmanager
    def _turn(self, cores: int) -> Iterator[Engine]:
        with self._cores.take(cores):
            engine = self._engine
            with engine.bundle.blaming():
                yield engine

    @property
    def _engine(self) -> Engine:
        if (engine := self._open) is None:
            raise ClosedError("This GeoReasoner is closed; make a new one.")
        return engine
