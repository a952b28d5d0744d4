"""Reading text with RapidOCR, and telling a scene's signs from watermarks, captions and a camera's stamps."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from geosdk.errors import ModelError
from geosdk.locate.views import View, in_pixels
from geosdk.results import Box
from geosdk_runtime.onnx.session import Compute

# Text is found at this size, which bounds time and memory, and then read from the full image.
FINDING_PIXELS = 832 * 624
# The tallest lines are read, up to this total of width over height: reading costs time by length.
READING_LENGTH = 48
MIN_HEIGHT_PX = 7
MIN_SCORE = 0.7
LINE_HEIGHT_PX = 48
STAMP = re.compile(
    r"[©®]|\(c\)|copyright|all rights|photo(?:graph|s?\b)|\bfoto(?:graf|s?\b)|\bshot (?:on|by|with)\b|\bcamera\b"
    r"|\bgoogle\b|shutterstock|getty|alamy|istock|dreamstime|depositphotos|flickr|instagram|tiktok|mapillary"
    r"|\b\d{1,4}[/.-]\d{1,2}[/.-]\d{2,4}(?![\d/.-])|\d:\d\d:\d\d|\d\.\d{4,}|^@",
    re.IGNORECASE,
)
# Level text that starts within this share of the top or the bottom, on no plate, was put there afterwards.
MARGIN = 0.13
LEVEL_SLANT = 0.03
# Colours within this many levels on every channel are one paint.
SAME_PAINT = 28
# A plate ends within this many line heights of its text.
PLATE_REACH = 6
# Lines this many line heights apart are read together: "Café" above "Paris".
SAME_SIGN = 1.2


@dataclass(frozen=True)
class Line:
    """A line of text. ``slant`` is its rise over its length; ``text`` is empty if it could not be read."""

    text: str
    score: float
    box: Box
    slant: float = 0.0


class Ocr:
    """Safe to share between threads. It runs on the CPU, whatever the device."""

    def __init__(self, compute: Compute) -> None:
        import rapidocr
        from rapidocr.ch_ppocr_det import TextDetector
        from rapidocr.ch_ppocr_rec import TextRecognizer

        models = Path(rapidocr.__file__).parent / "models"
        found = {stage: sorted(models.glob(f"*_{stage.lower()}_*.onnx")) for stage in ("Det", "Rec")}
        if not all(found.values()):
            raise ModelError(f"{models} lacks the sign reader's models; install rapidocr again.")
        # With their paths given, RapidOCR downloads nothing.
        settings = {f"{stage}.model_path": str(paths[-1]) for stage, paths in found.items()} | {
            "Global.log_level": "critical",
            "EngineConfig.onnxruntime.intra_op_num_threads": compute.thread_count,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
            "Det.limit_type": "min",
            "Det.limit_side_len": 32,
            "Rec.rec_batch_num": 1,
            "Rec.rec_img_shape": [3, LINE_HEIGHT_PX, 2 * LINE_HEIGHT_PX],
        }
        config = rapidocr.RapidOCR(params=settings).cfg
        config.Det.engine_cfg = config.Rec.engine_cfg = config.EngineConfig.onnxruntime
        config.Rec.font_path = None
        self._find, self._recognise = TextDetector(config.Det), TextRecognizer(config.Rec)

    def read(self, image: Image.Image) -> list[Line]:
        """The lines of an RGB image, the tallest first."""
        lines, length = [], 0.0
        for corners in sorted(self._outlines(image), key=lambda corners: -min(_sides(corners))):
            short, long = sorted(_sides(corners))
            if short >= MIN_HEIGHT_PX and length + max(long / short, 2) <= READING_LENGTH:
                length += max(long / short, 2)
                lines.append(self._line(image, corners))
        return lines

    def _outlines(self, image: Image.Image) -> list[NDArray[np.float64]]:
        """Each line's corners in pixels, clockwise from the top left."""
        scale = min((FINDING_PIXELS / (image.width * image.height)) ** 0.5, 1)
        size = max(round(image.width * scale / 32), 1) * 32, max(round(image.height * scale / 32), 1) * 32
        found = self._find(np.asarray(image.resize(size, Image.Resampling.BILINEAR))[..., ::-1]).boxes
        return [] if found is None else list(np.asarray(found, float) * image.size / size)

    def _line(self, image: Image.Image, corners: NDArray[np.float64]) -> Line:
        from rapidocr.ch_ppocr_rec import TextRecInput

        width, height = _sides(corners)
        quad = corners[[0, 3, 2, 1]].ravel().tolist()
        strip = image.transform((round(width), round(height)), Image.Transform.QUAD, quad, Image.Resampling.BICUBIC)
        if height > 1.5 * width:
            strip = strip.transpose(Image.Transpose.ROTATE_90)
        result = self._recognise(TextRecInput(np.ascontiguousarray(np.asarray(strip)[..., ::-1])))
        text, score = (result.txts or ("",))[0].strip(), float(result.scores[0])
        left, top, right, bottom = (np.array([corners.min(axis=0), corners.max(axis=0)]) / image.size).clip(0, 1).flat
        box = round(float(left), 4), round(float(top), 4), round(float(right), 4), round(float(bottom), 4)
        slant = abs(corners[1, 1] - corners[0, 1]) / width
        return Line(text if score >= MIN_SCORE else "", round(score, 3), box, round(float(slant), 3))


def _sides(corners: NDArray[np.float64]) -> tuple[float, float]:
    return float(np.hypot(*(corners[1] - corners[0]))), float(np.hypot(*(corners[3] - corners[0])))


@dataclass(frozen=True)
class Lettering:
    """A line as it stands in its view. ``beside`` is the text of the lines around it."""

    view: View
    text: str
    box: Box
    beside: str
    on_plate: bool
    is_overlay: bool


def letterings(view: View, lines: Sequence[Line]) -> list[Lettering]:
    found = []
    for line in lines:
        beside = " ".join(other.text for other in lines if other is not line and _adjoin(line, other, view.image))
        on_plate = bool(line.text) and _on_plate(view.detail, line.box)
        in_margin = line.box[1] < MARGIN / 2 or line.box[3] > 1 - MARGIN
        is_stamp = any(STAMP.search(text) for text in (line.text, "" if on_plate else beside))
        is_overlay = is_stamp or (in_margin and line.slant < LEVEL_SLANT and not on_plate)
        found.append(Lettering(view, line.text, line.box, beside, on_plate, is_overlay))
    return found


def _adjoin(first: Line, second: Line, image: Image.Image) -> bool:
    a, b = in_pixels(first.box, image), in_pixels(second.box, image)
    gap = max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3])
    return gap <= SAME_SIGN * max(min(box[2] - box[0], box[3] - box[1]) for box in (a, b))


def _on_plate(image: Image.Image, box: Box) -> bool:
    """Whether the text lies on one paint that ends on all four sides, as sky and a caption's bar do not."""
    left, top, right, bottom = in_pixels(box, image)
    reach = PLATE_REACH * min(right - left, bottom - top)
    x, y = max(left - 2 * reach, 0), max(top - reach, 0)
    around = image.crop((x, y, min(right + 2 * reach, image.width), min(bottom + reach, image.height)))
    pixels = np.asarray(around, np.int16)
    rows, columns = slice(top - y, bottom - y), slice(left - x, right - x)
    inside = pixels[rows, columns]
    rim = max(len(inside) // 8, 1)
    paint = np.median(np.concatenate([inside[:rim], inside[-rim:]]).reshape(-1, 3), axis=0)
    painted = np.abs(pixels - paint).max(axis=2) <= SAME_PAINT
    if not 0.35 <= painted[rows, columns].mean() <= 0.95 or _purity(inside, paint) < 0.75:
        return False
    down, across = painted[:, columns].mean(axis=1), painted[rows].mean(axis=0)
    sides = (down[: rows.start + rim], down[rows.stop - rim :], across[: columns.start], across[columns.stop - rim :])
    return all(side.size and side.min() < 0.4 for side in sides)


def _purity(pixels: NDArray[np.int16], paint: NDArray[np.float64]) -> float:
    """The share of the pixels that are the paint or in a column with ink and paint: a scene shows through neither."""
    painted = np.abs(pixels - paint).max(axis=2) <= SAME_PAINT / 2
    return float((painted.mean(axis=0) >= 0.15).mean())
