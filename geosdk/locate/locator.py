"""``Locator``: a valid GPS fix wins; otherwise the pixels are read."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeVar

from geosdk.errors import InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.reverse import place_of, surroundings
from geosdk.locate.area import Area, confine, to_area
from geosdk.locate.effort import EFFORTS, Stages, Stopwatch
from geosdk.locate.explanation import explain
from geosdk.locate.views import Views, cut_views, read_views
from geosdk.photos.decode import Picture
from geosdk.photos.metadata import Fix
from geosdk.results import Candidate, Location, VisualClue
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.once import Once
from geosdk_runtime.onnx.session import Compute

if TYPE_CHECKING:
    from geosdk.locate.belief import Belief
    from geosdk.locate.pipeline import Pipeline

__all__ = ["Locator", "Views", "check_effort", "read_views"]

Effort = TypeVar("Effort", bound=str | Stages)

# A phone's fix in a street, where the photo does not state its own error.
FIX_RADIUS_KM = 0.05
# What a photo shows may stand this far from the camera: a mountain across a plain.
SIGHT_KM = 60.0
_ORIGINS = {
    "exif": "The photo's GPS fix is",
    "sidecar": "The photo's sidecar file gives",
    "given": "The position was given as",
}


def check_effort(effort: Effort) -> Effort:
    if not isinstance(effort, Stages) and effort not in EFFORTS:
        raise InputError(f"Unknown effort {effort!r}; use one of {', '.join(EFFORTS)}.")
    return effort


class Locator:
    """Cheap to make: the encoder and the prototypes are loaded when pixels are first needed."""

    def __init__(self, bundle: OpenBundle, knowledge: KnowledgeBase, compute: Compute) -> None:
        self._knowledge = knowledge
        self.pipeline = Once(partial(_load_pipeline, bundle, knowledge, compute))

    def locate(
        self,
        photo: Views,
        *,
        near: Position | None = None,
        within_km: float | None = None,
        use_exif: bool = True,
        effort: str | Stages = "auto",
    ) -> Location:
        """Locate a photo, or several views of one place. ``Stages`` picks the stages, to measure them."""
        return self.look(photo, to_area(near, within_km), use_exif, effort)[0]

    def look(
        self, photo: Views, area: Area | None, use_exif: bool, effort: str | Stages
    ) -> tuple[Location, "Belief | None"]:
        """The location, and the belief that it was read from if the pixels were needed."""
        check_effort(effort)
        plan = effort if isinstance(effort, Stages) else EFFORTS[effort]
        belief, watch = None, Stopwatch()
        with watch.time("exif" if use_exif else "scene"):
            pictures = read_views(photo)
        if use_exif and (fix := _first_fix(pictures)):
            with watch.time("exif"):
                location = self._known(Position(fix.lat, fix.lon), fix.source, fix.error_km or FIX_RADIUS_KM)
        else:
            location, belief = self._from_pixels(pictures, area, plan, watch)
        taken_at = next((picture.taken_at for picture in pictures if picture.taken_at), None)
        return location.model_copy(update={"stages": watch.stages, "taken_at": taken_at}), belief

    def given(self, position: Position) -> Location:
        return self._known(position, "given", 0.0)

    def subjects(self, photo: Views | Location, *, at: Position | None = None) -> list[VisualClue]:
        """The landmarks, dishes and festivals shown, and the user's reference photos that are like it, best first.

        ``at`` or a GPS fix rules out what lies far away. A ``Location`` that did not come from pixels has none:
        its photo was never looked at.
        """
        if isinstance(photo, Location):
            return [clue for clue in photo.clues if clue.entity or clue.kind == "reference"]
        pictures = read_views(photo)
        if at is None and (fix := _first_fix(pictures)):
            at = Position(fix.lat, fix.lon)
        return self.subjects(self._from_pixels(pictures, at and Area(at, SIGHT_KM), Stages(), Stopwatch())[0])

    def _from_pixels(
        self, pictures: Sequence[Picture], area: Area | None, plan: Stages, watch: Stopwatch
    ) -> tuple[Location, "Belief"]:
        from geosdk.locate.result import LocationBuilder

        pipeline = self.pipeline()
        with watch.time("scene"):
            views = cut_views(pictures)
        within = partial(confine, area=area, knowledge=self._knowledge) if area else None
        judged = pipeline.run(views, plan, watch, within)
        with watch.time("scene"):
            prototypes = judged.seen.contents[0].prototypes
            return LocationBuilder(self._knowledge, prototypes, pipeline.calibration).build(judged, area), judged.belief

    def _known(self, position: Position, source: Literal["exif", "sidecar", "given"], radius_km: float) -> Location:
        place = place_of(self._knowledge, surroundings(self._knowledge, position))
        doubt = f"That is on the border of {place.country} and {place.across_border}, and may be in either."
        explanation = explain(place, f"{_ORIGINS[source]} {position}.", doubt if place.across_border else "")
        return Location(
            status="located", source=source, lat=position.lat, lon=position.lon, radius_km=radius_km,
            place=place, confidence=1.0, explanation=explanation,
            candidates=[Candidate(lat=position.lat, lon=position.lon, place=place, probability=1.0)],
        )  # fmt: skip


def _load_pipeline(bundle: OpenBundle, knowledge: KnowledgeBase, compute: Compute) -> "Pipeline":
    from geosdk.locate.pipeline import Pipeline

    return Pipeline.load(bundle, knowledge, compute)


def _first_fix(pictures: Sequence[Picture]) -> Fix | None:
    return next((picture.fix for picture in pictures if picture.fix), None)
