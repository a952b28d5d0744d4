"""Photos as small JPEGs inside the page."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

from geosdk.photos.decode import Photo, read_photo
from geosdk.photos.sources import views_of

# Twice the size that each is shown at, for dense screens.
PHOTO_PX = 1000
THUMBNAIL_PX = 112
QUALITY = 78
MAX_VIEWS = 8


@dataclass(frozen=True)
class Embedded:
    address: str
    width: int
    height: int


def embed_views(photo: Photo | Sequence[Photo]) -> list[Embedded]:
    views = views_of(photo)[:MAX_VIEWS]
    return [_embed(view, PHOTO_PX if len(views) == 1 else PHOTO_PX // 2) for view in views]


def thumbnail(photo: Photo | Sequence[Photo]) -> Embedded:
    return _embed(views_of(photo)[0], THUMBNAIL_PX)


def _embed(photo: Photo, longest_px: int) -> Embedded:
    """Upright, and without the photo's metadata: a report is made to be passed on."""
    image = read_photo(photo, least_side_px=longest_px * 2 // 3).image.copy()
    image.info = {}
    image.thumbnail((longest_px, longest_px))
    image.save(content := io.BytesIO(), "JPEG", quality=QUALITY, optimize=True)
    return Embedded(f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}", *image.size)
