"""The memory that decoding takes: estimated from a file's header, and kept low on the way to RGB."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin

from geosdk.errors import PhotoError

# Just above a phone's 200-megapixel HEIC, which is the most that a camera's file needs.
MAX_DECODING_BYTES = 1_700_000_000
BAND_PIXELS = 2_000_000
# Pillow's own image: a pixel of any mode with colour, and the pointer to a row.
_PIXEL_BYTES, _ROW_BYTES = 4, 8
# The peak for each pixel, of the decoders that hold whole copies beside Pillow's.
_PEAK_BYTES = {"HEIF": 8, "AVIF": 14, "WEBP": 17, "JPEG2000": 20}


def check_memory(name: str, image: Image.Image, least_side_px: int) -> None:
    """Refuse an opened file whose decoding would pass the limit."""
    if (needed := _decoding_bytes(image, least_side_px)) > MAX_DECODING_BYTES:
        raise PhotoError(
            f"{name} has {image.width:,} x {image.height:,} pixels, and would take {needed / 1e9:.2f} GB to decode, "
            f"over the limit of {MAX_DECODING_BYTES / 1e9:.1f} GB; save a smaller copy as JPEG."
        )


def reduced_rgb(image: Image.Image, least_side_px: int) -> Image.Image:
    """In RGB on white, reduced by a whole factor. It is converted in bands, so that no second whole copy is made."""
    factor = _factor(image, least_side_px)
    if image.mode == "RGB" and not image.has_transparency_data:
        return image.reduce(factor) if factor > 1 else image
    rows = factor * max(BAND_PIXELS // (image.width * factor), 1)
    white = None
    if image.mode.startswith(("I", "F")):  # Pillow clips deep grey to 8 bits, where it should scale
        brightest = max(float(_levels(band).max()) for _, band in _bands(image, rows))
        white = next((top for top in (1, 255, 65535) if brightest <= top), brightest)
    reduced = Image.new("RGB", (-(-image.width // factor), -(-image.height // factor)))
    for top, band in _bands(image, rows):
        reduced.paste(_to_rgb(band, white).reduce(factor), (0, top // factor))
    return reduced


def _decoding_bytes(image: Image.Image, least_side_px: int) -> int:
    pixels = image.width * image.height
    # The reduced picture, and its copy that is turned upright.
    kept = 2 * _PIXEL_BYTES * pixels // _factor(image, least_side_px) ** 2
    if isinstance(image, JpegImagePlugin.JpegImageFile):  # it is decoded at reduced size
        return kept + (_coefficient_bytes(image) if image.info.get("progressive") else 0)
    decoder = pixels * _PEAK_BYTES.get(image.format or "", _PIXEL_BYTES) + image.height * _ROW_BYTES
    return kept + decoder + (_strip_bytes(image) if isinstance(image, TiffImagePlugin.TiffImageFile) else 0)


def _coefficient_bytes(image: JpegImagePlugin.JpegImageFile) -> int:
    """libjpeg holds two bytes for each sample of a progressive file."""
    samples = [across * down for _, across, down, _ in image.layer]
    return 2 * image.width * image.height * sum(samples) // max([1, *samples])


def _strip_bytes(image: TiffImagePlugin.TiffImageFile) -> int:
    """libtiff unpacks a whole strip at once, and a compressed file may have only one."""
    tags = image.tag_v2
    if image.info.get("compression") == "raw" or ExifTags.Base.TileLength in tags:
        return 0
    rows = min(tags.get(ExifTags.Base.RowsPerStrip, image.height), image.height)
    return int(rows * image.width * sum(tags.get(ExifTags.Base.BitsPerSample, (1,))) // 8)


def _factor(image: Image.Image, least_side_px: int) -> int:
    return max(min(image.size) // least_side_px, 1)


def _bands(image: Image.Image, rows: int) -> Iterator[tuple[int, Image.Image]]:
    for top in range(0, image.height, rows):
        yield top, image.crop((0, top, image.width, min(top + rows, image.height)))


def _levels(image: Image.Image) -> NDArray[np.float32]:
    return np.nan_to_num(np.asarray(image, np.float32))


def _to_rgb(image: Image.Image, white: float | None) -> Image.Image:
    if white:
        image = Image.fromarray((_levels(image).clip(0, white) * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")
