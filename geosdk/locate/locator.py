"""``Locator``: a valid GPS fix wins; otherwise the pixels are read."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal

from geosdk.errors import InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.reverse import place_of, surroundings
from geosdk.locate.area import Area, to_area
from geosdk.locate.explanation import explain
from geosdk.locate.plans import EFFORTS, Plan, Stopwatch
from geosdk.locate.views import Views, read_views
from geosdk.photos.decode import Picture
from geosdk.photos.exif import Fix
from geosdk.results import Candidate, Location, VisualClue
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.once import Once
from geosdk_runtime.onnx.session import Compute

if TYPE_CHECKING:
    from geosdk.locate.pixels import PixelLocator

__all__ = ["Locator", "Views", "check_effort", "read_views"]

# A phone's fix in a street, where the photo does not state its own error.
FIX_RADIUS_KM = 0.05
# What a photo shows may stand this far from the camera: a mountain across a plain.
SIGHT_KM = 60.0


def check_effort(effort: str) -> str:
    if effort not in EFFORTS:
        raise InputError(f"Unknown effort {effort!r}; use one of {', '.join(EFFORTS)}.")
    return effort


class Locator:
    """Cheap to make: the encoder and the prototypes are loaded when pixels are first needed."""

    def __init__(self, bundle: OpenBundle, knowledge: KnowledgeBase, compute: Compute) -> None:
        self._knowledge = knowledge
        self._pixels = Once(partial(_pixel_locator, bundle, knowledge, compute))

    def locate(
        self,
        photo: Views,
        *,
        near: Position | None = None,
        within_km: float | None = None,
        use_exif: bool = True,
        effort: str | Plan = "auto",
    ) -> Location:
        """Locate a photo, or several views of one place. A ``Plan`` picks the stages, to measure them."""
        plan = effort if isinstance(effort, Plan) else EFFORTS[check_effort(effort)]
        area, watch = to_area(near, within_km), Stopwatch()
        with watch.time("exif" if use_exif else "scene"):
            pictures = read_views(photo)
        if use_exif and (fix := _first_fix(pictures)):
            with watch.time("exif"):
                location = self._known(Position(fix.lat, fix.lon), "exif", fix.error_km or FIX_RADIUS_KM)
        else:
            location = self._pixels().locate(pictures, area, plan, watch)
        return location.model_copy(update={"stages": watch.stages})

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
        return self.subjects(self._pixels().locate(pictures, at and Area(at, SIGHT_KM), Plan(), Stopwatch()))

    def _known(self, position: Position, source: Literal["exif", "given"], radius_km: float) -> Location:
        place = place_of(self._knowledge, surroundings(self._knowledge, position))
        origin = "The photo's GPS fix is" if source == "exif" else "The position was given as"
        return Location(
            status="located", source=source, lat=position.lat, lon=position.lon, radius_km=radius_km,
            place=place, confidence=1.0, explanation=explain(place, f"{origin} {position}."),
            candidates=[Candidate(lat=position.lat, lon=position.lon, place=place, probability=1.0)],
        )  # fmt: skip


def _pixel_locator(bundle: OpenBundle, knowledge: KnowledgeBase, compute: Compute) -> "PixelLocator":
    from geosdk.locate.pixels import PixelLocator

    return PixelLocator(bundle, knowledge, compute)


def _first_fix(pictures: Sequence[Picture]) -> Fix | None:
    return next((picture.fix for picture in pictures if picture.fix), None)
