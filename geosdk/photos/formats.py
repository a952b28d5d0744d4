"""Why a file did not decode: a format that is not read, too little memory, or damage."""

import re
from contextlib import suppress
from pathlib import PurePath
from typing import IO

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from geosdk.errors import PhotoError
from geosdk.photos.sources import memory_error, size_of

# The decoder's planes or coefficients, its RGBA output, and Pillow's copy of that.
DECODING_BYTES_PER_PIXEL = 16
RAW = "a camera raw file"
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".dcr", ".dng", ".erf", ".gpr", ".iiq", ".kdc", ".mos", ".nef", ".nrw", ".pef", ".rwl"}
    | {".sr2", ".srf", ".srw"}
)
# By how the file begins. The first that fits is taken.
_NOT_READ = {
    rb"\xff\x0a|\0\0\0\x0cJXL ": "a JPEG XL file",
    rb"II\*\0....CR\x02": f"{RAW} (Canon CR2)",
    rb"....ftypcrx ": f"{RAW} (Canon CR3)",
    rb"II....HEAPCCDR": f"{RAW} (Canon CRW)",
    rb"FUJIFILMCCD-RAW": f"{RAW} (Fujifilm RAF)",
    rb"IIR[OS]|MMOR": f"{RAW} (Olympus ORF)",
    rb"IIU\0": f"{RAW} (Panasonic RW2)",
    rb"FOVb": f"{RAW} (Sigma X3F)",
    rb"\0MRM": f"{RAW} (Minolta MRW)",
    rb"II\xbc": "a JPEG XR file",
    rb"8BPS": "a Photoshop file",
    rb"gimp xcf": "a GIMP file",
    rb"v/1\x01": "an OpenEXR file",
    rb"#\?(?:RADIANCE|RGBE)": "a Radiance HDR file",
    rb"%PDF": "a PDF file",
    rb"(?:<\?xml[^>]*>\s*)?<(?:!DOCTYPE )?svg": "an SVG drawing",
    rb"....ftyp(?:qt  |iso|mp4|M4V|3g|avc1|XAVC|MSNV)|RIFF....AVI |\x1aE\xdf\xa3": "a video",
}
_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
_READ = re.compile(rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|GIF8|RIFF....WEBP|....ftypavi[fs]", re.DOTALL)
# TIFF's values of PhotometricInterpretation for a sensor's mosaic and for linear raw.
_SENSOR_DATA = (32803, 34892)
_NO_MEMORY = re.compile(r"out of memory|bad_alloc|allocating \d+ bytes failed|cannot allocate", re.IGNORECASE)


def decoding_error(name: str, stream: IO[bytes], pixels: int, error: Exception) -> PhotoError:
    """``pixels`` is how many were being decoded, or 0 if the file did not open."""
    if isinstance(error, ImportError) and (error.name or "").startswith("pillow_heif"):
        return PhotoError(f"{name} is a HEIC file, which needs pillow-heif; run `pip install pillow-heif`.")
    size = size_of(stream)
    head = stream.read(256)
    if kind := _format_not_read(name, head, stream, error):
        advice = "save one of its frames as JPEG" if kind == "a video" else "export it as JPEG, with its position"
        return PhotoError(f"{name} is {kind}, which geosdk does not read; {advice}.")
    if lacks_memory(error, pixels or _webp_pixels(head, size)):
        return memory_error(name)
    if isinstance(error, UnidentifiedImageError) and not _READ.match(head):
        return PhotoError(f"{name} is not an image; give a JPEG, PNG, WebP or HEIC file.")
    cause = "its header is unreadable" if isinstance(error, UnidentifiedImageError) else cause_of(error)
    return PhotoError(
        f"{name} is cut off or damaged: its {size:,} bytes do not decode ({cause}); copy it from the camera again."
    )


def lacks_memory(error: Exception, pixels: int) -> bool:
    """libjpeg and libwebp report a failed allocation as they do bad data, so the memory is asked for again."""
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return True
    try:
        np.empty(pixels * DECODING_BYTES_PER_PIXEL, np.uint8)  # never written to, so it costs no page
    except MemoryError:
        return True
    return False


def cause_of(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__


def _format_not_read(name: str, head: bytes, stream: IO[bytes], error: Exception) -> str | None:
    if kind := next((kind for start, kind in _NOT_READ.items() if re.match(start, head, re.DOTALL)), None):
        return kind
    if bits := re.search(r"cannot handle (\d+)-bit layers", str(error)):
        return f"a {bits[1]}-bit JPEG file"
    if not _TIFF.match(head):
        return None
    if (suffix := PurePath(name).suffix.lower()) in RAW_SUFFIXES:
        return f"{RAW} ({suffix[1:].upper()})"
    with suppress(Exception):  # a damaged directory fails in any way
        return _tiff_kind(head, stream, is_opened=not isinstance(error, UnidentifiedImageError))
    return None


def _tiff_kind(head: bytes, stream: IO[bytes], is_opened: bool) -> str | None:
    """Most raw formats are TIFF files. So are the float and many-band rasters that Pillow has no mode for."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(head[: 16 if b"+" in head[:4] else 8])
    size = size_of(stream)
    stream.seek(tags.next)
    tags.load(stream)
    if ExifTags.Base.DNGVersion in tags:
        return f"{RAW} (DNG)"
    if tags.get(ExifTags.Base.PhotometricInterpretation) in _SENSOR_DATA:
        return RAW
    if is_opened:
        return None
    if ExifTags.Base.SubIFDs in tags and ExifTags.Base.Make in tags:
        return RAW
    starts = tags.get(ExifTags.Base.StripOffsets) or tags[ExifTags.Base.TileOffsets]
    lengths = tags.get(ExifTags.Base.StripByteCounts) or tags[ExifTags.Base.TileByteCounts]
    return "a TIFF file with an unusual kind of pixel or compression" if starts[-1] + lengths[-1] <= size else None


def _webp_pixels(head: bytes, size: int) -> int:
    """Of a WebP file that has its full length. libwebp takes its memory before Pillow tells the image's size."""
    if head[8:12] != b"WEBP" or int.from_bytes(head[4:8], "little") + 8 > size:
        return 0
    # The offset of the width, its bits, the shift to the height, and what is added to each.
    layouts = {b"VP8X": (24, 24, 24, 1), b"VP8L": (21, 14, 14, 1), b"VP8 ": (26, 14, 16, 0)}
    offset, bits, shift, added = layouts.get(head[12:16], (0, 0, 0, 0))
    sides = int.from_bytes(head[offset : offset + 6], "little")
    pixels = (sides % (1 << bits) + added) * ((sides >> shift) % (1 << bits) + added)
    return min(pixels, 2 * (Image.MAX_IMAGE_PIXELS or pixels))
