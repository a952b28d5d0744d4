"""Gathering the evidence of each stage. Nothing here weighs it."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from geosdk.knowledge.base import KnowledgeBase
from geosdk.locate.clues.detector import TILES, text_boxes
from geosdk.locate.clues.grounding import patch_box
from geosdk.locate.clues.snippets import RETRIEVED, GeoKnowledge
from geosdk.locate.evidence import CountryEvidence, VlmPrediction
from geosdk.locate.models import VisionModels
from geosdk.locate.scene.photo_index import (
    MAYBE_COPY_FROM,
    MIN_LIKENESS,
    NEIGHBOURS,
    SAME_PHOTO_FROM,
    SAME_PIXELS_FROM,
    Neighbour,
    Reference,
    References,
    neighbour_of,
)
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
    """A snippet, as a hint of kind ``snippet`` or ``own snippet``, and how well its best crop matches it.

    A bundled snippet's clue has no box, and is not cited, until ``Observer.ground`` has found its thing.
    """

    hint: CountryEvidence
    match: float
    view: View
    box: Box


@dataclass(frozen=True)
class Observation:
    """All that has been seen of one place so far. ``hidden`` are the lines that name a place.

    ``fast`` is how the views were embedded.
    """

    views: Sequence[View]
    contents: Sequence[Content]
    fast: bool = True
    neighbours: Sequence[Neighbour] = ()
    copies: Sequence[Neighbour] = ()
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

    def copies(self, seen: Observation, telling: Container[int]) -> Observation:
        """The reference photos that a view is a copy of. ``telling`` are the indices of the views that show a place."""
        found = []
        for index, (view, content) in enumerate(zip(seen.views, seen.contents, strict=True)):
            if any(likeness >= MAYBE_COPY_FROM for _, likeness in self._alike(content.vector, 1)):
                least = SAME_PHOTO_FROM if index in telling else SAME_PIXELS_FROM
                alike = self._alike(self._senses.embed(view), NEIGHBOURS)
                found += [neighbour_of(*pair, view.number, self._knowledge) for pair in alike if pair[1] >= least]
        return replace(seen, copies=found)

    def neighbours(self, seen: Observation) -> Observation:
        found: dict[Reference, tuple[float, int]] = {}
        for view, content in zip(seen.views, seen.contents, strict=True):
            for reference, likeness in self._alike(content.vector, NEIGHBOURS):
                key = replace(reference, similarity=0)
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

    def clues(self, seen: Observation, *, tiles: bool = True, detect: bool = False) -> Observation:
        crops = []
        for view in seen.views:
            signs = [line for line in seen.letterings if line.view is view and line not in seen.hidden]
            for box in (*TILES * tiles, *text_boxes(signs), *(self._senses.detect(view) if detect else ())):
                vector = self._senses.embed(view, box, seen.hidden_in(view), fast=True)
                look = self._geoknowledge.name(vector)
                clue = VisualClue(kind=look.kind, label=look.label, view=view.number, box=view.on_photo(box), weight=0)
                crops.append(Crop(view, box, vector, clue))
        return replace(seen, crops=crops)

    def knowledge(self, seen: Observation) -> Observation:
        """Each snippet once, with the crop that matches it best. A whole view counts as a crop."""
        found: list[Retrieved] = []
        for view, content in zip(seen.views, seen.contents, strict=True):
            found += self._retrieve(content.vector, view, WHOLE, cropped=False)
        for crop in seen.crops:
            if crop.clue.kind != "none":
                found += self._retrieve(crop.vector, crop.view, crop.box, cropped=True)
        best = {it.hint.clue.snippet: it for it in sorted(found, key=lambda it: it.match)}
        return replace(seen, retrieved=list(best.values()))

    def ground(self, seen: Observation, snippets: Container[str | None], *, patches: bool) -> Observation:
        """Give each of these snippets the box of its thing, if a detected crop or the encoder's ``patches`` show it."""
        retrieved = list(seen.retrieved)
        for index, it in enumerate(retrieved):
            clue = it.hint.clue
            if clue.snippet and clue.snippet in snippets and not clue.box:
                for box, vector in self._crops_for(seen, it.view, clue.snippet, patches):
                    if self._geoknowledge.shows(Content(vector, self._prototypes), clue.snippet):
                        boxed = clue.model_copy(update={"box": it.view.on_photo(box)})
                        retrieved[index] = replace(it, hint=replace(it.hint, clue=boxed))
                        break
        return replace(seen, retrieved=retrieved)

    def _crops_for(
        self, seen: Observation, view: View, snippet: str, patches: bool
    ) -> Iterator[tuple[Box, NDArray[np.float32]]]:
        yield from ((crop.box, crop.vector) for crop in seen.crops if crop.view is view and not crop.is_tile)
        grid = self._senses.patches(view, seen.hidden_in(view)) if patches else None
        if grid is not None and (box := patch_box(grid, self._geoknowledge.distinctive(snippet))):
            yield box, self._senses.embed(view, box, seen.hidden_in(view), fast=True)

    def _alike(self, vector: NDArray[np.float32], count: int) -> list[tuple[Reference, float]]:
        if not self._references:
            return []
        probe = self._scene.probe(vector)
        return [(it, probe.likeness(it.similarity)) for it in self._references.places(probe.vector, count)]

    def _retrieve(self, vector: NDArray[np.float32], view: View, box: Box, *, cropped: bool) -> Iterator[Retrieved]:
        for look, cosine in self._geoknowledge.retrieve(self._scene.adapted(vector, cropped=cropped)):
            clue = VisualClue(kind=look.kind, label=look.label, view=view.number, snippet=look.snippet, weight=0)
            yield Retrieved(CountryEvidence("snippet", frozenset(look.countries.split()), clue), cosine, view, box)
        if self._references:
            probe = self._scene.probe(vector)
            for own in self._references.snippets(probe.vector, RETRIEVED):
                if (likeness := probe.likeness(own.similarity)) >= OWN_SNIPPET_FROM:
                    clue = VisualClue(
                        kind="snippet", label=f"a picture of the index {own.index}", view=view.number,
                        box=view.on_photo(WHOLE if box in TILES else box), snippet=own.snippet, weight=0,
                    )  # fmt: skip
                    yield Retrieved(CountryEvidence("own snippet", frozenset(own.countries), clue), likeness, view, box)
