"""The sign reader: RapidOCR's detector and recogniser, as they lie in its wheel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from geosdk.errors import ModelError
from geosdk.results import Box
from geosdk_runtime.onnx.session import Compute

# Text is found at this size, which bounds time and memory, and then read from the full image.
FINDING_PIXELS = 832 * 624
# The tallest lines are read, up to this total of width over height: reading costs time by length.
READING_LENGTH = 48
LEAST_HEIGHT_PX = 7
LEAST_SCORE = 0.7
LINE_HEIGHT_PX = 48


@dataclass(frozen=True)
class Line:
    """A line of text. ``slant`` is its rise over its length; ``text`` is empty if it could not be read."""

    text: str
    score: float
    box: Box
    slant: float = 0.0


class SignReader:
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
            if short >= LEAST_HEIGHT_PX and length + max(long / short, 2) <= READING_LENGTH:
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
        return Line(text if score >= LEAST_SCORE else "", round(score, 3), box, round(float(slant), 3))


def _sides(corners: NDArray[np.float64]) -> tuple[float, float]:
    return float(np.hypot(*(corners[1] - corners[0]))), float(np.hypot(*(corners[3] - corners[0])))
