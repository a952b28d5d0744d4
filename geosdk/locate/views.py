"""From the photos given to the views looked at: small for the scene, and in detail for signs and clues."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from PIL import Image, ImageStat

from geosdk.errors import PhotoError
from geosdk.photos import panorama
from geosdk.photos.decode import MIN_SIDE_PX, Photo, Picture, read_photo
from geosdk.photos.sources import rereadable, views_of
from geosdk.results import Box

Views = Photo | Sequence[Photo] | Sequence[Picture]
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)
# A photo's shorter side keeps between this and twice this, so that 200 megapixels still fit in memory.
DETAIL_SIDE_PX = 1500
# More views than this share the memory that so many take.
VIEWS_IN_FULL_DETAIL = 8


@dataclass(frozen=True)
class Shot(Picture):
    """A picture that remembers its ``source``, so that only a doubtful photo is decoded in detail."""

    source: Photo | None = None
    detail_side_px: int = DETAIL_SIDE_PX

    @cached_property
    def detail(self) -> Image.Image:
        if self.source is None or min(self.image.size) < MIN_SIDE_PX:
            return self.image
        try:
            return read_photo(self.source, least_side_px=self.detail_side_px).image
        except PhotoError:  # its file was closed or removed in the meantime
            return self.image


@dataclass(frozen=True, eq=False)
class View:
    """Photo ``number`` of those given, or with a ``heading`` a quarter of it."""

    shot: Shot
    number: int = 0
    heading: float | None = None

    @cached_property
    def image(self) -> Image.Image:
        return self.shot.image if self.heading is None else panorama.cut(self.shot.image, self.heading)

    @cached_property
    def detail(self) -> Image.Image:
        return self.shot.detail if self.heading is None else panorama.cut(self.shot.detail, self.heading)

    def crop(self, box: Box = WHOLE, hidden: Sequence[Box] = ()) -> Image.Image:
        """A part of the view, with the ``hidden`` boxes painted over in their median colour."""
        image = self.image if box == WHOLE else self.detail
        if hidden:
            image = image.copy()
            for pixels in (in_pixels(part, image) for part in hidden):
                image.paste(tuple(ImageStat.Stat(image.crop(pixels)).median), pixels)
        return image if box == WHOLE else image.crop(in_pixels(box, image))

    def on_photo(self, box: Box) -> Box:
        return box if self.heading is None else panorama.box_on_panorama(box, self.heading)


def read_views(photo: Views) -> list[Picture]:
    """Decode each photo, unless that is already done: a stream can be read only once."""
    views = views_of(cast(Photo, photo))
    side_px = max(round(DETAIL_SIDE_PX * min(VIEWS_IN_FULL_DETAIL / len(views), 1) ** 0.5), MIN_SIDE_PX)
    return [view if isinstance(view, Picture) else _shot(view, side_px) for view in views]


def cut_views(pictures: Sequence[Picture]) -> list[View]:
    """A panorama gives four views, and a photo that was already given gives none."""
    views: list[View] = []
    for number, picture in enumerate(pictures):
        if not any(picture.image == earlier.image for earlier in pictures[:number]):
            shot = picture if isinstance(picture, Shot) else Shot(picture.image, picture.fix)
            headings = panorama.HEADINGS if panorama.is_panorama(shot.image) else (None,)
            views += [View(shot, number, heading) for heading in headings]
    return views


def in_pixels(box: Box, image: Image.Image) -> tuple[int, int, int, int]:
    """At least one pixel, inside the image."""
    width, height = image.size
    left, top = min(round(box[0] * width), width - 1), min(round(box[1] * height), height - 1)
    return left, top, max(round(box[2] * width), left + 1), max(round(box[3] * height), top + 1)


def _shot(photo: Photo, detail_side_px: int) -> Shot:
    picture = read_photo(photo := rereadable(photo))
    return Shot(picture.image, picture.fix, photo, detail_side_px, taken_at=picture.taken_at, camera=picture.camera)
