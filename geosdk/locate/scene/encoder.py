"""The image encoder: pixels to a unit vector."""

import hashlib
import threading
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, ConfigDict

from geosdk.storage.reader import Part
from geosdk_runtime.onnx.session import Compute, OnnxSession

SIDE_PX = 224
PREPROCESSING_FILE = "framing.json"
# Enough for the views of the last few places, so that asking about a photo just located costs no second run.
REMEMBERED_VIEWS = 32


class Preprocessing(BaseModel):
    """How an encoder was trained to see a photo. The defaults are SigLIP base's. Sizes are width and height.

    The photo is squashed to ``resized_px``, or scaled to ``cover`` or to ``fit`` it. Its middle is then cut, or
    padded with ``fill``, to ``size_px``. torchvision ``rounds`` an odd margin, where transformers floors it.
    """

    model_config = ConfigDict(frozen=True)

    size_px: tuple[int, int] = (SIDE_PX, SIDE_PX)
    resized_px: tuple[int, int] = (SIDE_PX, SIDE_PX)
    mode: Literal["squash", "cover", "fit"] = "squash"
    resampling: Image.Resampling = Image.Resampling.BICUBIC
    rounds: bool = False
    fill: int = 0

    def pixels(self, image: Image.Image) -> NDArray[np.uint8]:
        scaled, size = self._scaled_px(image), np.array(self.size_px)
        kept = np.minimum(scaled, size)
        corner = (np.round if self.rounds else np.floor)((scaled - kept) / 2)
        # Only what is kept is resized: a thin strip, scaled whole to cover the frame, could fill the memory.
        left, top, right, bottom = (np.array([corner, corner + kept]) * image.size / scaled).ravel().tolist()
        middle = image.resize(kept.tolist(), self.resampling, (left, top, right, bottom))
        framed = Image.new(image.mode, self.size_px, (self.fill,) * len(image.getbands()))
        framed.paste(middle, tuple(((size - kept) // 2).tolist()))
        return np.asarray(framed)

    def _scaled_px(self, image: Image.Image) -> NDArray[np.int64]:
        if self.mode == "squash":
            return np.array(self.resized_px)
        ratios = np.divide(self.resized_px, image.size)
        side = int(ratios.argmax() if self.mode == "cover" else ratios.argmin())
        exact = np.multiply(image.size, self.resized_px[side]) / image.size[side]
        is_floored = self.mode == "cover" and len(set(self.resized_px)) == 1  # as both libraries do
        return np.asarray((np.floor if is_floored else np.round)(exact).clip(1), np.int64)


def checked_graph(encoder: Part) -> Path:
    """Every file is hashed: damaged weights would load, and give confident wrong places."""
    for name in encoder.record.files:
        encoder.file(name, always_hash=True)
    return encoder.file("model.onnx")


class ImageEncoder:
    """Safe to share between threads."""

    def __init__(self, model: Path, compute: Compute) -> None:
        self._session = OnnxSession(model, compute)
        stated = model.with_name(PREPROCESSING_FILE)
        self._framing = Preprocessing.model_validate_json(stated.read_bytes()) if stated.exists() else Preprocessing()
        # An exported encoder, or an earlier release's, has only the full graph.
        self._can_merge = self._session.has_switch("fast")
        self._has_patches = self._session.has_switch("dense")
        self._recent: dict[tuple[bytes, str | None], NDArray[np.float32]] = {}
        self._lock = threading.Lock()

    def embed(self, image: Image.Image, *, fast: bool = False) -> NDArray[np.float32]:
        """``fast`` merges similar patches on the way, which saves a third of the work or more."""
        return self._run(image, "fast" if fast and self._can_merge else None, output=0)

    def patches(self, image: Image.Image) -> NDArray[np.float32] | None:
        """A unit vector for each patch, row by row, if the graph gives them."""
        return self._run(image, "dense", output=1)[1:] if self._has_patches else None

    def _run(self, image: Image.Image, switch: str | None, output: int) -> NDArray[np.float32]:
        pixels = self._framing.pixels(image)
        key = hashlib.sha256(pixels.tobytes()).digest(), switch
        if (vectors := self._recent.get(key)) is None:
            rows = self._session.run(pixels=pixels, **{switch: np.array(True)} if switch else {})[output]
            vectors = np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True), np.float32)
            with self._lock:
                self._recent[key] = vectors
                if len(self._recent) > REMEMBERED_VIEWS:
                    del self._recent[next(iter(self._recent))]
        return vectors
