"""``GeoReasoner``: it opens a bundle and wires the stages together."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

from geosdk.held import Held, Memory, held_row, hold
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.coordinates import to_position
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.reverse import place_of, surroundings
from geosdk.locate.area import to_area
from geosdk.locate.locator import Locator, check_effort, read_views
from geosdk.many import ClosedError, in_order
from geosdk.photos.decode import Photo
from geosdk.reason.situation import Situation, check_question, to_ablations, to_moment
from geosdk.results import Answer, Failure, Location, Place, VisualClue
from geosdk.setup.bundle import Bundle
from geosdk_runtime.cores import Cores
from geosdk_runtime.onnx.session import Compute

if TYPE_CHECKING:
    from rdflib import Graph
    from rdflib.query import Result

    from geosdk.knowledge.sparql import Endpoint
    from geosdk.reason.asker import Asker
    from geosdk.report import Report, Reportable

T = TypeVar("T")
_STAGES = ("graph", "_endpoint", "_asker", "_locator", "_knowledge")


class _stage(Generic[T]):
    """Made once, however many threads need it first: ``cached_property`` has no lock from Python 3.12."""

    def __init__(self, make: Callable[["GeoReasoner"], T]) -> None:
        self._make, self.__doc__ = make, make.__doc__

    def __get__(self, geo: "GeoReasoner | None", owner: type | None = None) -> T:
        if geo is None:
            return cast(T, self)
        with geo._loading:
            if (name := self._make.__name__) not in vars(geo):
                vars(geo)[name] = self._make(geo)
            return cast(T, vars(geo)[name])


class GeoReasoner:
    """Locates photos and answers questions, offline. Threads may share one: their calls take turns at its cores.

    ``bundle`` is a folder made by ``geosdk setup``. With none, the default bundle is used, and made on first
    use. Each model is loaded when it is first needed. ``without`` switches parts of ``ask`` off, to measure them.
    """

    def __init__(
        self,
        bundle: str | os.PathLike[str] | None = None,
        *,
        device: str = "auto",
        threads: int | None = None,
        effort: str = "auto",
        without: Iterable[str] = (),
    ) -> None:
        self._compute = Compute(device, threads)
        self._effort = check_effort(effort)
        self._without = to_ablations(without)
        self._bundle = Bundle(bundle).open()
        self._cores = Cores(self._compute.most_threads)
        self._loading = threading.RLock()
        self._closed = False

    def locate(
        self,
        photo: Photo | Sequence[Photo],
        *,
        near: str | Sequence[float] | None = None,
        within_km: float | None = None,
        use_exif: bool = True,
        effort: str | None = None,
    ) -> Location:
        """Say where a photo, or a list of views of one place, was taken."""
        centre, effort = None if near is None else to_position(near), check_effort(effort or self._effort)
        with self._turn(self._cores.count):
            return self._locator.locate(photo, near=centre, within_km=within_km, use_exif=use_exif, effort=effort)

    def ask(
        self,
        question: str,
        photo: Photo | Sequence[Photo] | Location | None = None,
        *,
        at: str | Sequence[float] | None = None,
        when: datetime | date | str | None = None,
        allow_llm_answers: bool = False,
    ) -> Answer:
        """Answer a question. "Here" is ``at``, else the photo's GPS fix, else what its pixels show.

        ``when`` (default: now) settles seasons and daylight saving. ``allow_llm_answers`` lets the bundle's language
        model, if it has one, answer what the graph cannot.
        """
        check_question(question)  # at once, before the photo is decoded
        with self._turn(self._cores.count):
            shown = photo if photo is None or isinstance(photo, Location) else Held(read_views(photo), key=None)
            return self._answer(question, shown, at, when, allow_llm_answers, Memory())

    def locate_many(
        self,
        photos: Iterable[Photo | Sequence[Photo]],
        *,
        near: str | Sequence[float] | None = None,
        within_km: float | None = None,
        use_exif: bool = True,
        effort: str | None = None,
    ) -> Iterator[Location | Failure]:
        """Locate each photo, lazily and in order, one a core. A bad one gives a ``Failure``."""
        centre, effort = None if near is None else to_position(near), check_effort(effort or self._effort)
        to_area(centre, within_km)  # a bad option is raised once, not failed for each photo

        def locate(photo: Held) -> Location:
            with self._turn(1):
                return self._locator.locate(
                    photo.views, near=centre, within_km=within_km, use_exif=use_exif, effort=effort
                )

        return in_order(photos, lambda photo: partial(locate, hold(photo)), self._cores.count)

    def ask_many(self, rows: Iterable[Mapping[str, Any]]) -> Iterator[Answer | Failure]:
        """Answer each mapping of ``ask``'s arguments, lazily and in order. Rows share their look at a photo."""
        return cast(Iterator[Answer | Failure], self._many(rows, must_ask=True))

    def score_many(self, rows: Iterable[Mapping[str, Any]]) -> Iterator[Answer | Location | Failure]:
        """As ``ask_many``, but a row with no question gives the ``Location`` of its ``at`` or its photo."""
        return self._many(rows, must_ask=False)

    def reverse(self, lat: float, lon: float) -> Place:
        """Name the place at a position."""
        with self._turn(0):
            return place_of(self._knowledge, surroundings(self._knowledge, to_position((lat, lon))))

    def report(self, result: "Reportable", photo: Photo | Sequence[Photo] | None = None) -> "Report":
        """Draw a result, or many, as one page to ``save`` or to show in a notebook: photo, map and reasoning."""
        from geosdk.report import make_report

        with self._turn(0):
            return make_report(result, photo, self._knowledge)

    def sparql(self, query: str, *, timeout_s: float = 30.0, max_rows: int = 100_000) -> "Result":
        """Run a read-only query over all sources. Past either limit it is stopped, with a ``QueryError``."""
        return self._endpoint.query(query, timeout_s=timeout_s, max_rows=max_rows)

    @_stage
    def graph(self) -> "Graph":
        """All sources as one read-only rdflib graph."""
        from geosdk.knowledge.rdflib_graph import ReadOnlyGraph

        self._check_open()
        return ReadOnlyGraph(self._knowledge.store.oxigraph, self._endpoint)

    def close(self) -> None:
        """Release the models and the bundle, once the calls that are running have ended."""
        self._closed = True
        self._cores.wait_until_idle()
        with self._loading:
            stages = {name: vars(self).pop(name, None) for name in _STAGES}
        for name in ("_knowledge", "_endpoint"):
            if stage := stages[name]:
                stage.close()
        self._bundle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _answer(
        self, question: Any, photo: Held | Location | None, at: Any, when: Any, allow_llm: Any, seen: Memory
    ) -> Answer:
        question, moment = check_question(question), to_moment(when)
        position = None if at is None else to_position(at)
        location = self._where(photo, position, seen)

        def look() -> list[VisualClue]:
            if not isinstance(photo, Held):
                return self._locator.subjects(photo) if photo else []
            if location and location.source == "pixels":
                return self._locator.subjects(location)
            return seen.recall((photo.key, position, "look"), partial(self._locator.subjects, photo.views, at=position))

        return self._asker.ask(question, Situation(location, moment, look, self._without, allow_llm is True))

    def _where(self, photo: Held | Location | None, at: Position | None, seen: Memory) -> Location | None:
        if not isinstance(photo, Held):
            return self._locator.given(at) if at else photo
        if not at:
            return seen.recall(photo.key, partial(self._locator.locate, photo.views, effort=self._effort))
        # The position does not excuse a photo that cannot be read.
        seen.recall((photo.key, "read"), lambda: len(read_views(photo.views)))
        return self._locator.given(at)

    def _many(self, rows: Iterable[Mapping[str, Any]], must_ask: bool) -> Iterator[Answer | Location | Failure]:
        seen = Memory()

        def score(
            question: Any, photo: Held | Location | None, at: Any, when: Any, allow_llm: Any
        ) -> Answer | Location:
            with self._turn(1):
                is_unasked = question is None and not must_ask
                if is_unasked and (location := self._where(photo, None if at is None else to_position(at), seen)):
                    return location
                return self._answer(question, photo, at, when, allow_llm, seen)

        return in_order(
            rows, lambda row: partial(score, *held_row(row), row.get("allow_llm_answers")), self._cores.count
        )

    @contextmanager
    def _turn(self, cores: int) -> Iterator[None]:
        with self._cores.take(cores), self._bundle.blaming():
            self._check_open()
            yield

    @_stage
    def _knowledge(self) -> KnowledgeBase:
        return KnowledgeBase(self._bundle.part("knowledge"))

    @_stage
    def _endpoint(self) -> "Endpoint":
        from geosdk.knowledge.sparql import Endpoint

        self._check_open()
        return Endpoint(self._bundle.part("knowledge"))

    @_stage
    def _locator(self) -> Locator:
        return Locator(self._bundle, self._knowledge, self._compute)

    @_stage
    def _asker(self) -> "Asker":
        from geosdk.reason.asker import Asker

        return Asker(self._bundle, self._knowledge, self._compute)

    def _check_open(self) -> None:
        if self._closed:
            raise ClosedError("This GeoReasoner is closed; make a new one.")
