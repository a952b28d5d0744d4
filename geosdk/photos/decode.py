"""From a photo in any form to upright RGB pixels, without touching Pillow's global settings."""

from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError

from geosdk.errors import PhotoError
from geosdk.photos.exif import Fix, read_fix
from geosdk.photos.sources import Photo, name_of, open_bytes, size_of

__all__ = ["Photo", "Picture", "read_photo"]

# Twice the encoder's input, so that the last resize has detail to average over.
MIN_SIDE_PX = 448
# Above a 200-megapixel sensor. Only JPEG can be decoded at reduced size.
MAX_PIXELS = 260_000_000
# Named, because Pillow would otherwise hand PostScript to Ghostscript.
PILLOW_FORMATS = ("PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "JPEG2000", "PPM")
_JPEG_START = b"\xff\xd8\xff"
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_OTHER_STARTS = (b"\x89PNG", b"II*\0", b"MM\0*", b"GIF8")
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
    """A decoded photo: upright, in RGB, and with its GPS fix if it has a valid one."""

    image: Image.Image
    fix: Fix | None = None


class _Jpeg(JpegImagePlugin.JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """Pillow refuses the whole file if this tag has the wrong type, and nothing here needs it."""


def read_photo(photo: Photo, *, least_side_px: int = MIN_SIDE_PX) -> Picture:
    """Decode a photo, reduced by a whole factor that leaves both sides at least ``least_side_px``."""
    name = name_of(photo)
    if isinstance(photo, np.ndarray):
        photo = _from_array(photo)
    if isinstance(photo, Image.Image):
        if 0 in photo.size:
            raise PhotoError(f"{name} has no pixels; give an image with a width and a height.")
        _check_pixels(name, *photo.size)
        try:
            return _picture(photo, least_side_px)
        except Exception as error:  # Pillow's decoders share no narrower base
            raise PhotoError(f"{name} cannot be decoded ({_cause(error)}); open it again.") from error
    with open_bytes(photo) as stream:
        return _decode(stream, name, least_side_px)


def _decode(stream: IO[bytes], name: str, least_side_px: int) -> Picture:
    if (size := size_of(stream)) == 0:
        raise PhotoError(f"{name} is empty; copy it from the camera again.")
    head = stream.read(32)
    stream.seek(0)
    try:
        image = _open(stream, head)
        _check_pixels(name, *image.size)
        if head.startswith(_JPEG_START):
            image.draft(None, (least_side_px, least_side_px))
        return _picture(image, least_side_px)
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_many_pixels(name, 2 * (Image.MAX_IMAGE_PIXELS or 0)) from error
    except MemoryError as error:
        raise PhotoError(f"{name} has too many pixels for the free memory; save a smaller copy as JPEG.") from error
    except Exception as error:  # Pillow's and libheif's decoders share no narrower base
        looks_like_image = head.startswith(_OTHER_STARTS) or head[8:12] in (b"WEBP", b"avif")
        if isinstance(error, UnidentifiedImageError) and not looks_like_image:
            raise PhotoError(f"{name} is not an image; give a JPEG, PNG, WebP or HEIC file.") from None
        cause = "its header is unreadable" if isinstance(error, UnidentifiedImageError) else _cause(error)
        raise PhotoError(
            f"{name} is cut off or damaged: its {size:,} bytes do not decode ({cause}); copy it from the camera again."
        ) from error


def _check_pixels(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_many_pixels(name, MAX_PIXELS)


def _too_many_pixels(name: str, most: int) -> PhotoError:
    return PhotoError(f"{name} has too many pixels, over {most // 10**6} million; save a smaller copy as JPEG.")


def _open(stream: IO[bytes], head: bytes) -> Image.Image:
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
    fix = read_fix(image)  # first, as a TIFF's tags are read from its file, which loading may close
    image.load()
    turn = _turn_to_upright(image)  # after loading, which rotates a TIFF and drops its tag
    rgb = _to_rgb(image)
    if (factor := min(rgb.size) // least_side_px) > 1:
        rgb = rgb.reduce(factor)
    if turn is not None:
        rgb = rgb.transpose(turn)
        rgb.info = {}  # or the orientation would be applied again by the next reader
    return Picture(rgb, fix)


def _turn_to_upright(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TO_UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata fails in any way, and must not cost the pixels
        return None


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow clips deep grey to 8 bits, where it should scale.
        levels = np.nan_to_num(np.asarray(image, np.float32))
        white = next((top for top in (1, 255, 65535) if levels.max() <= top), levels.max())
        image = Image.fromarray((levels.clip(0, white) * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")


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


def _cause(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__
