"""How near to PyTorch an export must come, on which photos, and what it reports."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from pydantic import BaseModel, ConfigDict

from geosdk.errors import InputError, ModelError, PhotoError
from geosdk.locate.clues.detector import TILES
from geosdk.locate.views import in_pixels
from geosdk.photos.decode import read_photo
from geosdk.setup.parts import SAMPLE_PHOTO

Precision = Literal["fp32", "fp16", "int8", "int4"]
MIN_COSINE: dict[Precision, float] = {"fp32": 0.9999, "fp16": 0.999, "int8": 0.99, "int4": 0.95}
# Each costs a pass through PyTorch and up to five through ONNX Runtime.
MAX_PHOTOS = 32
# The tiles, an upright strip, and a small detail.
SAMPLE_CROPS = (*TILES, (0.3, 0.0, 0.6, 1.0), (0.0, 0.55, 1.0, 1.0), (0.4, 0.3, 0.6, 0.5))


class Exported(BaseModel):
    """``cosine`` is the lowest, over real inputs, between its outputs and PyTorch's; a ready-made file has none."""

    model_config = ConfigDict(frozen=True)

    role: str
    source: str
    precision: str
    size_bytes: int
    cosine: float | None
    notes: list[str] = []


def check_parity(name: str, precision: Precision, exported: ArrayLike, reference: ArrayLike) -> float:
    """The lowest cosine between matching rows. Raises if it is too low for the precision."""
    ours, theirs = (np.atleast_2d(np.asarray(rows, np.float64)) for rows in (exported, reference))
    with np.errstate(all="ignore"):
        cosines = (ours * theirs).sum(axis=-1) / np.linalg.norm(ours, axis=-1) / np.linalg.norm(theirs, axis=-1)
    cosine, least = float(cosines.min()), MIN_COSINE[precision]
    if not cosine >= least:  # also refuses NaN
        advice = (
            "this architecture cannot be exported faithfully" if precision == "fp32" else "try a higher --precision"
        )
        raise ModelError(
            f"{name} in {precision} matches PyTorch only to a cosine of {cosine:.4f}, and {least} is needed. "
            f"The bundle is as it was; {advice}."
        )
    return round(cosine, 6)


def check_photos(paths: Sequence[Path], most: int = MAX_PHOTOS) -> list[Image.Image]:
    """Up to ``most``, spread over the files and folders. With none given: the sample photo and crops of it."""
    if not paths:
        sample = read_photo(SAMPLE_PHOTO).image
        return [sample, *(sample.crop(in_pixels(box, sample)) for box in SAMPLE_CROPS)][:most]
    share = -(-most // len(paths))
    photos = [photo for path in map(Path, paths) for photo in _photos_in(path, share)]
    return photos[:most]


def _photos_in(path: Path, most: int) -> list[Image.Image]:
    if not path.is_dir():
        return [read_photo(path).image]
    files, photos = sorted(filter(Path.is_file, path.rglob("*"))), list[Image.Image]()
    stride = max(len(files) // most, 1)
    for file in (file for start in range(stride) for file in files[start::stride]):
        try:
            photos.append(read_photo(file).image)
        except PhotoError:  # a folder of photos also holds tables and notes
            continue
        if len(photos) == most:
            break
    if not photos:
        raise InputError(f"{path} holds no photo that can be read; give --photos a photo or a folder of them.")
    return photos
