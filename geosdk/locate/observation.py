"""Gathering the evidence of each stage. Nothing here weighs it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.base import KnowledgeBase
from geosdk.locate.clues.detector import TILES, text_boxes
from geosdk.locate.clues.snippets import RETRIEVED, GeoKnowledge
from geosdk.locate.evidence import CountryEvidence, VlmPrediction
from geosdk.locate.models import VisionModels
from geosdk.locate.scene.photo_index import MIN_LIKENESS, NEIGHBOURS, Neighbour, Reference, References, neighbour_of
from geosdk.locate.scene.prototypes import Content, Prototypes
from geosdk.locate.scene.scoring import SceneModel
from geosdk.locate.signs.countries import SignHints
from geosdk.locate.signs.ocr import Lettering
from geosdk.locate.signs.toponyms import Toponym, read_names
from geosdk.locate.views import WHOLE, View
from geosdk.results import Box, VisualClue

# A user's own snippet is an image of the same thing, not a caption: it applies from this likeness.
OWN_SNIPPET_FROM = 0.5


@dataclass(frozen=True)
class Crop:
    """``box`` is within ``view``, and ``clue`` is what the vocabulary calls it."""

    view: View
    box: Box
    vector: NDArray[np.float32]
    clue: VisualClue

    @property
    def is_tile(self) -> bool:
        return self.box in TILES


@dataclass(frozen=True)
class Retrieved:
    """A snippet, as a hint of kind ``snippet`` or ``own snippet``, and how well its best crop matches it."""

    hint: CountryEvidence
    match: float


@dataclass(frozen=True)
class Observation:
    """All that has been seen of one place so far. ``hidden`` are the lines that name a place.

    ``fast`` is how the views were embedded.
    """

    views: Sequence[View]
    contents: Sequence[Content]
    fast: bool = True
    neighbours: Sequence[Neighbour] = ()
    letterings: Sequence[Lettering] = ()
    hidden: Sequence[Lettering] = ()
    hints: Sequence[CountryEvidence] = ()
    toponyms: Sequence[Toponym] = ()
    crops: Sequence[Crop] = ()
    retrieved: Sequence[Retrieved] = ()
    opinion: VlmPrediction | None = None

    def hidden_in(self, view: View) -> tuple[Box, ...]:
        return tuple(line.box for line in self.hidden if line.view is view)


class Observer:
    def __init__(
        self,
        models: VisionModels,
        knowledge: KnowledgeBase,
        prototypes: Prototypes,
        scene: SceneModel,
        geoknowledge: GeoKnowledge,
        references: References | None = None,
    ) -> None:
        self._senses, self._knowledge, self._references = models, knowledge, references
        self._prototypes, self._scene, self._geoknowledge = prototypes, scene, geoknowledge
        self._signs = SignHints(knowledge)

    def scene(self, views: Sequence[View], *, fast: bool = True) -> Observation:
        contents = [Content(self._senses.embed(view, fast=fast), self._prototypes) for view in views]
        return Observation(views, contents, fast)

    def neighbours(self, seen: Observation) -> Observation:
        if not self._references:
            return seen
        found: dict[Reference, tuple[float, int]] = {}
        for view, content in zip(seen.views, seen.contents, strict=True):
            probe = self._scene.probe(content.vector)
            for reference in self._references.places(probe.vector, NEIGHBOURS):
                key, likeness = replace(reference, similarity=0), probe.likeness(reference.similarity)
                found[key] = max(found.get(key, (0, 0)), (likeness, view.number))
        best = sorted((it for it in found if found[it][0] >= MIN_LIKENESS), key=found.__getitem__, reverse=True)
        return replace(seen, neighbours=[neighbour_of(it, *found[it], self._knowledge) for it in best[:NEIGHBOURS]])

    def signs(self, seen: Observation) -> Observation:
        """The encoder reads, and believes any name. So the scene is embedded again without them."""
        letterings = [line for view in seen.views for line in self._senses.read(view)]
        names = read_names(letterings, self._knowledge)
        hints = [*self._signs.of(letterings), *names.regions]
        seen = replace(seen, letterings=letterings, hidden=names.lines, hints=hints, toponyms=names.toponyms)
        contents = list(seen.contents)
        for index, view in enumerate(seen.views):
            if hidden := seen.hidden_in(view):
                contents[index] = Content(self._senses.embed(view, WHOLE, hidden, fast=seen.fast), self._prototypes)
        return replace(seen, contents=contents)

    def clues(self, seen: Observation, *, detect: bool = False) -> Observation:
        crops = []
        for view in seen.views:
            signs = [line for line in seen.letterings if line.view is view and line not in seen.hidden]
            for box in (*TILES, *text_boxes(signs), *(self._senses.detect(view) if detect else ())):
                vector = self._senses.embed(view, box, seen.hidden_in(view), fast=True)
                look = self._geoknowledge.name(vector)
                clue = VisualClue(kind=look.kind, label=look.label, view=view.number, box=view.on_photo(box), weight=0)
                crops.append(Crop(view, box, vector, clue))
        return replace(seen, crops=crops)

    def knowledge(self, seen: Observation) -> Observation:
        """Each snippet once, with the crop that matches it best. A whole view counts as a crop."""
        found: list[Retrieved] = []
        for view, content in zip(seen.views, seen.contents, strict=True):
            whole = VisualClue(kind="view", label="the view", view=view.number, box=view.on_photo(WHOLE), weight=0)
            found += self._retrieve(content.vector, whole, cropped=False)
        for crop in seen.crops:
            if crop.clue.kind != "none":
                found += self._retrieve(crop.vector, crop.clue, cropped=True)
        best = {it.hint.clue.snippet: it for it in sorted(found, key=lambda it: it.match)}
        return replace(seen, retrieved=list(best.values()))

    def _retrieve(self, vector: NDArray[np.float32], seen: VisualClue, *, cropped: bool) -> Iterator[Retrieved]:
        for look, cosine in self._geoknowledge.retrieve(self._scene.adapted(vector, cropped=cropped)):
            clue = seen.model_copy(update={"kind": look.kind, "label": look.label, "snippet": look.snippet})
            yield Retrieved(CountryEvidence("snippet", frozenset(look.countries.split()), clue), cosine)
        if self._references:
            probe = self._scene.probe(vector)
            for own in self._references.snippets(probe.vector, RETRIEVED):
                if (likeness := probe.likeness(own.similarity)) >= OWN_SNIPPET_FROM:
                    words = {"kind": "snippet", "label": f"a picture of the index {own.index}", "snippet": own.snippet}
                    hint = CountryEvidence("own snippet", frozenset(own.countries), seen.model_copy(update=words))
                    yield Retrieved(hint, likeness)
