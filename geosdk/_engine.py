"""The stages behind a ``GeoReasoner``, each loaded on first need, and how a photo reaches a question."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from geosdk._photo_cache import HeldPhoto, ResultCache
from geosdk.errors import InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.coordinates import to_position
from geosdk.knowledge.geodesy import Position
from geosdk.locate.effort import Stages
from geosdk.locate.locator import Locator, read_views
from geosdk.reason.context import Ablation, Context, check_question, check_when, spoken_in, units_for
from geosdk.results import Answer, Location, VisualClue
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.once import Once
from geosdk_runtime.onnx.session import Compute

if TYPE_CHECKING:
    from rdflib import Graph

    from geosdk.knowledge.sparql import Endpoint
    from geosdk.locate.trip.cells import Cells
    from geosdk.reason.asker import Asker
    from geosdk.reason.find import PlaceFinder


@dataclass(frozen=True)
class Request:
    """The arguments of one ``ask``, as the caller gave them."""

    question: Any
    photo: HeldPhoto | Location | None
    at: Any
    when: Any
    allow_llm_answers: Any
    after: Any = None


class Engine:
    def __init__(
        self, bundle: OpenBundle, compute: Compute, effort: str | Stages, without: frozenset[Ablation], units: str
    ) -> None:
        self.bundle, self.effort, self._without, self._units = bundle, effort, without, units
        self.knowledge = knowledge = Once(lambda: KnowledgeBase(bundle.part("knowledge")))
        self.locator = locator = Once(lambda: Locator(bundle, knowledge(), compute))
        self.cells = Once(lambda: _load_cells(locator()))
        self.asker = Once(lambda: _load_asker(bundle, knowledge(), compute))
        self.finder = Once(lambda: _load_finder(knowledge()))
        self.endpoint = endpoint = Once(lambda: _load_endpoint(bundle))
        self.graph = Once(lambda: _load_graph(knowledge(), endpoint()))

    def answer(self, request: Request, cache: ResultCache) -> Answer:
        question, when = check_question(request.question), check_when(request.when)
        position = None if request.at is None else to_position(request.at)
        if not isinstance(request.after, Answer | None):
            raise InputError(
                f"after is a {type(request.after).__name__}; give the Answer before this one, "
                "or Answer.model_validate_json(text) of its JSON."
            )
        if request.after and request.photo is None and position is None:  # still at the same place
            request = replace(request, photo=request.after.location)
        location = self.where(request, cache)
        look = partial(self._subjects, request.photo, location, position, cache)
        topic = request.after.topic if request.after else None
        may_guess, has_photo = request.allow_llm_answers is True, request.photo is not None
        context = Context(location, when, look, self._without, may_guess, topic, has_photo)
        with spoken_in(units_for(question, self._units)):
            return self.asker().ask(question, context)

    def where(self, request: Request, cache: ResultCache) -> Location | None:
        """What "here" means: the position given, else the photo's."""
        photo, at = request.photo, None if request.at is None else to_position(request.at)
        if not isinstance(photo, HeldPhoto):
            return self.locator().given(at) if at else photo
        if not at:
            return cache.recall(photo.key, partial(self.locator().locate, photo.views, effort=self.effort))
        # The position does not excuse a photo that cannot be read.
        cache.recall((photo.key, "read"), lambda: len(read_views(photo.views)))
        return self.locator().given(at)

    def close(self) -> None:
        for stage in (self.knowledge.made(), self.endpoint.made()):
            if stage:
                stage.close()
        self.bundle.close()

    def _subjects(
        self, photo: HeldPhoto | Location | None, location: Location | None, at: Position | None, cache: ResultCache
    ) -> list[VisualClue]:
        if not isinstance(photo, HeldPhoto):
            return self.locator().subjects(photo) if photo else []
        if location and location.source == "pixels":
            return self.locator().subjects(location)
        return cache.recall((photo.key, at, "subjects"), partial(self.locator().subjects, photo.views, at=at))


def _load_cells(locator: Locator) -> "Cells":
    from geosdk.locate.trip.cells import Cells

    return Cells(locator.pipeline().scene_scorer.scene.prior)


def _load_asker(bundle: OpenBundle, knowledge: KnowledgeBase, compute: Compute) -> "Asker":
    from geosdk.reason.asker import Asker

    return Asker(bundle, knowledge, compute)


def _load_finder(knowledge: KnowledgeBase) -> "PlaceFinder":
    from geosdk.reason.find import PlaceFinder

    return PlaceFinder(knowledge)


def _load_endpoint(bundle: OpenBundle) -> "Endpoint":
    from geosdk.knowledge.sparql import Endpoint

    return Endpoint(bundle.part("knowledge"))


def _load_graph(knowledge: KnowledgeBase, endpoint: "Endpoint") -> "Graph":
    from geosdk.knowledge.rdflib_graph import ReadOnlyGraph

    return ReadOnlyGraph(knowledge.store.oxigraph, endpoint)
