"""The models that look at pixels, each loaded when it is first needed."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from geosdk.locate.clues.detector import Detector
from geosdk.locate.scene.encoder import ImageEncoder, checked_graph
from geosdk.locate.scene.prototypes import are_paired
from geosdk.locate.signs.ocr import Lettering, Ocr, letterings
from geosdk.locate.views import WHOLE, View
from geosdk.results import Box
from geosdk.storage.manifest import damaged
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.once import Once
from geosdk_runtime.onnx.session import Compute


class VisionModels(Protocol):
    """Training has its own, which keeps every result on disk."""

    def embed(
        self, view: View, box: Box = WHOLE, hidden: Sequence[Box] = (), *, fast: bool = False
    ) -> NDArray[np.float32]: ...

    def patches(self, view: View, hidden: Sequence[Box] = ()) -> NDArray[np.float32] | None: ...

    def read(self, view: View) -> list[Lettering]: ...

    def detect(self, view: View) -> list[Box]: ...


class BundledModels:
    """Safe to share between threads."""

    def __init__(self, bundle: OpenBundle, compute: Compute) -> None:
        if not are_paired(bundle.manifest):
            raise damaged(bundle.root, "its prototypes were made for another encoder")
        self._encoder = ImageEncoder(checked_graph(bundle.part("encoder")), compute)
        self._has_detector = "detector" in bundle.manifest.parts
        self._reader = Once(partial(Ocr, compute))
        self._detector = Once(partial(_detector, bundle, compute))

    def embed(
        self, view: View, box: Box = WHOLE, hidden: Sequence[Box] = (), *, fast: bool = False
    ) -> NDArray[np.float32]:
        return self._encoder.embed(view.crop(box, hidden), fast=fast)

    def patches(self, view: View, hidden: Sequence[Box] = ()) -> NDArray[np.float32] | None:
        return self._encoder.patches(view.crop(WHOLE, hidden))

    def read(self, view: View) -> list[Lettering]:
        return letterings(view, self._reader().read(view.detail))

    def detect(self, view: View) -> list[Box]:
        return self._detector().propose(view.detail) if self._has_detector else []


def _detector(bundle: OpenBundle, compute: Compute) -> Detector:
    part = bundle.part("detector")
    for name in part.record.files:
        part.file(name)
    return Detector(part.file("model.onnx"), compute)
