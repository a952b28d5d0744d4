"""The fastest other way known to run the encoder: OpenVINO's static int8, by NNCF's recipe for transformers.

It needs `pip install openvino nncf`. They bring a telemetry package, so run this with no network.
"""

from collections.abc import Sequence
from pathlib import Path

import nncf
import numpy as np
import openvino
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import SiglipVisionModel

from geosdk.setup.encoders import Encoder


class _Pooled(torch.nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        backbone = encoder.backbone
        self.tower = SiglipVisionModel.from_pretrained(backbone.repository, revision=backbone.revision).eval()

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.tower(pixels).pooler_output


class Peer:
    """The int8 model is kept in the folder ``kept``. The ``ranged`` photos set its activations' ranges."""

    def __init__(self, encoder: Encoder, ranged: Sequence[Path], kept: Path, threads: int) -> None:
        self._encoder, file = encoder, kept / f"peer-{encoder.backbone.revision[:8]}.xml"
        if not file.exists():
            inputs = [self._input(photo) for photo in ranged]
            model = openvino.convert_model(_Pooled(encoder), example_input=inputs[0], input=inputs[0].shape)
            model = nncf.quantize(
                model, nncf.Dataset(inputs), model_type=nncf.ModelType.TRANSFORMER, subset_size=len(inputs)
            )
            kept.mkdir(parents=True, exist_ok=True)
            openvino.save_model(model, file)
        settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
        self._model = openvino.compile_model(file, "CPU", settings)

    def embed(self, photo: Path) -> NDArray[np.float32]:
        vector = self._model(self._input(photo))[0][0]
        return vector / np.linalg.norm(vector)

    def exact(self, photos: Sequence[Path]) -> list[NDArray[np.float32]]:
        """By PyTorch, in fp32."""
        model = _Pooled(self._encoder)
        with torch.inference_mode():
            vectors = [model(torch.from_numpy(self._input(photo)))[0].numpy() for photo in photos]
        return [vector / np.linalg.norm(vector) for vector in vectors]

    def _input(self, photo: Path) -> NDArray[np.float32]:
        size = (self._encoder.side_px,) * 2
        image = Image.open(photo).convert("RGB").resize(size, self._encoder.resampling)
        return np.asarray(image, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1
