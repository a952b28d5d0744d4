"""Measuring the largest input of each linear layer, which int8 smoothing needs."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from geosdk.photos.decode import read_photo
from geosdk.setup.encoders import Encoder
from geosdk.setup.graphs.builder import GraphBuilder
from geosdk.setup.graphs.siglip import build_vision_tower
from geosdk.setup.models import backbone_weights
from geosdk_runtime.onnx.session import Compute, OnnxSession

# As many photos are looked at as hold this many patches.
PEAK_PATCHES = 32 * 196


def write_peaks(encoder: Encoder, photos: Sequence[Path], path: Path, compute: Compute) -> None:
    """Run the fp32 tower over the photos, and save each layer's peak by channel."""
    peaks: dict[str, NDArray[np.float32]] = {}
    with tempfile.TemporaryDirectory() as folder, backbone_weights(encoder.backbone) as weights:
        graph = GraphBuilder(weights, int8=False)
        build_vision_tower(graph, encoder)
        session = OnnxSession(graph.save(Path(folder), list(graph.layer_inputs.values())), compute)
        for photo in photos[: PEAK_PATCHES // encoder.patches]:
            inputs = session.run(pixels=encoder.preprocessing.pixels(read_photo(photo).image))
            for name, values in zip(graph.layer_inputs, inputs, strict=True):
                peak = np.abs(values).reshape(-1, values.shape[-1]).max(axis=0)
                peaks[name] = np.maximum(peaks.get(name, peak), peak)
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file({name: peak.astype(np.float16) for name, peak in peaks.items()}, path, {"encoder": encoder.source})
