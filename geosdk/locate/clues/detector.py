"""Where in a view a clue may be: tiles, the largest text, and what the bundle's detector finds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, ConfigDict

from geosdk.locate.signs.ocr import Lettering
from geosdk.results import Box
from geosdk_runtime.onnx.session import Compute, OnnxSession

# The two sides of the view, without most of the sky and the ground.
TILES: tuple[Box, ...] = ((0.0, 0.1, 0.6, 0.75), (0.4, 0.1, 1.0, 0.75))
MAX_OBJECTS = 3
MIN_SCORE = 0.7
# A smaller crop is a blur to the encoder, and a larger one is the scene again.
MIN_SIDE_PX = 40
LARGEST_AREA = 0.4
CONTEXT = 1.3
MAX_OVERLAP = 0.4
DETECTOR_CONFIG_FILE = "detector.json"


class DetectorConfig(BaseModel):
    """What differs between families of detectors. The defaults are DETR's.

    One that is ``padded`` sees the photo in the top left of a grey frame; the others see it squashed.
    """

    model_config = ConfigDict(frozen=True)

    least_score: float = MIN_SCORE
    padded: bool = False

    def framed(self, image: Image.Image, width: int, height: int) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
        """The pixels, and the share of their width and of their height that the photo takes."""
        frame, size = Image.new("RGB", (width, height), "grey"), np.array([width, height])
        fitted = np.multiply(image.size, (size / image.size).min()).round().clip(1).astype(int)
        taken = fitted if self.padded else size
        frame.paste(image.resize(taken.tolist(), Image.Resampling.BILINEAR))
        return np.asarray(frame), taken / size


class Detector:
    """Any graph from ``pixels`` (height x width x RGB bytes) to boxes (centre and size, in fractions) and scores."""

    def __init__(self, model: Path, compute: Compute) -> None:
        self._session = OnnxSession(model, compute)
        stated = model.with_name(DETECTOR_CONFIG_FILE)
        self._habits = DetectorConfig.model_validate_json(stated.read_bytes()) if stated.exists() else DetectorConfig()

    def propose(self, image: Image.Image) -> list[Box]:
        """The surest objects that are large enough to make out, each with some context and apart from the others."""
        height, width, _ = self._session.input_shape("pixels")
        pixels, shares = self._habits.framed(image, width, height)
        boxes, scores = self._session.run(pixels=pixels)
        found: list[Box] = []
        for index in np.argsort(-scores, kind="stable")[: int((scores >= self._habits.least_score).sum())]:
            x, y, across, down = (boxes[index] / np.tile(shares, 2)).tolist()
            is_large = max(across * image.width, down * image.height) >= MIN_SIDE_PX
            if is_large and across * down <= LARGEST_AREA and max(x, y) <= 1:
                box = _squared((x - across / 2, y - down / 2, x + across / 2, y + down / 2), image)
                if all(_overlap(box, other) <= MAX_OVERLAP for other in found):
                    found.append(box)
            if len(found) == MAX_OBJECTS:
                break
        return found


def text_boxes(letterings: Sequence[Lettering]) -> list[Box]:
    """The tallest line with its surroundings, read or not: the encoder knows scripts that the reader does not."""
    for sign in letterings:
        (left, top, right, bottom), image = sign.box, sign.view.detail
        is_large = max((right - left) * image.width, (bottom - top) * image.height) >= MIN_SIDE_PX
        if not sign.is_overlay and is_large and (right - left) * (bottom - top) <= LARGEST_AREA / 4:
            return [_squared(sign.box, image)]
    return []


def _squared(box: Box, image: Image.Image) -> Box:
    corners, size = np.reshape(box, (2, 2)), np.array(image.size)
    half = CONTEXT * (np.ptp(corners, axis=0) * size).max() / 2 / size
    centre = corners.mean(axis=0)
    left, top, right, bottom = np.clip([*(centre - half), *(centre + half)], 0, 1).round(4).tolist()
    return left, top, right, bottom


def _overlap(first: Box, second: Box) -> float:
    a, b = shapely.box(*first), shapely.box(*second)
    return float(a.intersection(b).area / a.union(b).area)
