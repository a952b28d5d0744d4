"""From a photo in any form to upright RGB pixels, without touching Pillow's global settings."""

import io
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, JpegImagePlugin

from geosdk.errors import PhotoError
from geosdk.photos.exif import read_exif
from geosdk.photos.formats import cause_of, decoding_error, lacks_memory
from geosdk.photos.jpeg import ends_in_zeros, with_end_marker
from geosdk.photos.memory import check_memory, reduced_rgb
from geosdk.photos.metadata import Fix, Metadata
from geosdk.photos.sidecars import with_sidecars
from geosdk.photos.sources import Photo, memory_error, name_of, open_bytes, size_of
from geosdk.photos.xmp import read_xmp

__all__ = ["Photo", "Picture", "read_photo"]

# Twice the encoder's input, so that the last resize has detail to average over.
MIN_SIDE_PX = 448
# Above a 200-megapixel sensor. Only JPEG can be decoded at reduced size.
MAX_PIXELS = 260_000_000
# Named, because Pillow would otherwise hand PostScript to Ghostscript.
PILLOW_FORMATS = ("PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "JPEG2000", "PPM")
_JPEG_START = b"\xff\xd8\xff"
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Picture:
    """A decoded photo: upright, in RGB, with its GPS fix if it has a valid one, and its time of capture."""

    image: Image.Image
    fix: Fix | None = None
    taken_at: datetime | None = field(default=None, kw_only=True)
    camera: str = field(default="", kw_only=True)


class _Jpeg(JpegImagePlugin.JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """Pillow refuses the whole file if this tag has the wrong type, and nothing here needs it."""


def read_photo(photo: Photo, *, least_side_px: int = MIN_SIDE_PX) -> Picture:
    """Decode a photo, reduced by a whole factor that leaves both sides at least ``least_side_px``.

    If it is given by its path, a sidecar fills in the position and the time that the file itself lacks.
    """
    name = name_of(photo)
    try:
        if isinstance(photo, np.ndarray | Image.Image):
            return _from_image(_from_array(photo) if isinstance(photo, np.ndarray) else photo, name, least_side_px)
        with open_bytes(photo) as stream:
            picture = _decode(stream, name, least_side_px)
    except MemoryError as error:
        raise memory_error(name) from error
    if not isinstance(photo, str | os.PathLike):
        return picture
    stated = with_sidecars(Path(photo).expanduser(), Metadata(picture.fix, picture.taken_at))
    return replace(picture, fix=stated.fix, taken_at=stated.taken_at)


def _from_image(image: Image.Image, name: str, least_side_px: int) -> Picture:
    if 0 in image.size:
        raise PhotoError(f"{name} has no pixels; give an image with a width and a height.")
    _check_pixels(name, *image.size)
    try:
        return _picture(image, least_side_px)
    except Exception as error:  # Pillow's decoders share no narrower base
        if lacks_memory(error, image.width * image.height):
            raise memory_error(name) from error
        raise PhotoError(f"{name} cannot be decoded ({cause_of(error)}); open it again.") from error


def _decode(stream: IO[bytes], name: str, least_side_px: int) -> Picture:
    if size_of(stream) == 0:
        raise PhotoError(f"{name} is empty; copy it from the camera again.")
    pixels = 0
    try:
        image = open_image(stream)
        _check_pixels(name, *image.size)
        pixels = image.width * image.height
        check_memory(name, image, least_side_px)
        if not isinstance(image, _Jpeg):
            return _picture(image, least_side_px)
        image.draft(None, (least_side_px, least_side_px))
        # A progressive file's coefficients are all held, at whatever size it is decoded.
        pixels = pixels if image.info.get("progressive") else image.width * image.height
        return _jpeg_picture(image, stream, least_side_px)
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_many_pixels(name, 2 * (Image.MAX_IMAGE_PIXELS or 0)) from error
    except Exception as error:  # Pillow's and libheif's decoders share no narrower base
        raise decoding_error(name, stream, pixels, error) from error


def _jpeg_picture(image: _Jpeg, stream: IO[bytes], least_side_px: int) -> Picture:
    """A file that lacks only its end marker is read as if it had one."""

    def decoded(content: bytes) -> Picture:
        (ended := _Jpeg(io.BytesIO(content))).draft(None, (least_side_px, least_side_px))
        return _picture(ended, least_side_px)

    try:
        if ends_in_zeros(stream):
            raise OSError("its end is all zeros")
        return _picture(image, least_side_px)
    except OSError:
        stream.seek(0)
        with suppress(OSError):
            if content := with_end_marker(stream.read(), lambda content: decoded(content).image.tobytes()):
                return decoded(content)
        raise


def _check_pixels(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_many_pixels(name, MAX_PIXELS)


def _too_many_pixels(name: str, most: int) -> PhotoError:
    return PhotoError(f"{name} has too many pixels, over {most // 10**6} million; save a smaller copy as JPEG.")


def open_image(stream: IO[bytes]) -> Image.Image:
    """Its header and metadata are read, and its pixels not yet."""
    head = stream.read(32)
    stream.seek(0)
    if head.startswith(_JPEG_START):
        # Image.open refuses 200 megapixels, though at reduced size they take 10 MB.
        return _Jpeg(stream)
    if head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS and b"avif" not in head:
        from pillow_heif.as_plugin import HeifImageFile

        # libheif rotates the pixels, and this class resets the EXIF orientation to match.
        image: Image.Image = HeifImageFile(stream)  # type: ignore[no-untyped-call]
        return image
    Image.init()
    return Image.open(stream, formats=[name for name in PILLOW_FORMATS if name in Image.OPEN])


def _picture(image: Image.Image, least_side_px: int) -> Picture:
    stated = read_exif(image)  # first, as a TIFF's tags are read from its file, which loading may close
    image.load()
    if isinstance(packet := image.info.get("xmp"), bytes | str):
        stated = stated.filled_from(read_xmp(packet))
    turn = _turn_to_upright(image)  # after loading, which rotates a TIFF and drops its tag
    rgb = reduced_rgb(image, least_side_px)
    if turn is not None:
        rgb = rgb.transpose(turn)
        rgb.info = {}  # or the orientation would be applied again by the next reader
    return Picture(rgb, stated.fix, taken_at=stated.taken_at, camera=stated.camera)


def _turn_to_upright(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TO_UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata fails in any way, and must not cost the pixels
        return None


def _from_array(array: NDArray[Any]) -> Image.Image:
    is_image = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if not is_image or array.size == 0:
        raise PhotoError(f"An array of shape {array.shape} is not a photo; give height x width x 3, in RGB.")
    _check_pixels(name_of(array), *array.shape[:2])
    if array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = np.round(array * 255)
    elif array.dtype == np.uint16 and array.max() > 255:
        array = array >> 8
    if array.dtype.kind not in "uif" or not (array.min() >= 0 and array.max() <= 255):
        raise PhotoError(
            f"This array of {array.dtype} does not hold pixels; give values of 0 to 255, or floats of 0 to 1."
        )
    return Image.fromarray(array.astype(np.uint8, copy=False))
