"""The time of ``ask`` against one fp32 pass of the image encoder, taken in turn in one run.

python benchmarks/ask.py QUESTIONS.jsonl [BUNDLE]
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from geosdk import GeoReasoner
from geosdk.evaluate.questions import read_questions
from geosdk.setup.downloads import SIGLIP
from geosdk.setup.graphs.builder import GraphBuilder
from geosdk.setup.graphs.siglip import SIDE_PX, build_vision_tower
from geosdk.setup.models import backbone_weights
from geosdk_runtime.onnx.session import Compute, OnnxSession

QUESTIONS_A_PASS = 5


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def main(questions: str, bundle: str | None = None) -> None:
    pixels = np.random.default_rng(0).integers(0, 256, (SIDE_PX, SIDE_PX, 3), np.uint8)
    with TemporaryDirectory() as folder, backbone_weights(SIGLIP) as weights, GeoReasoner(bundle) as geo:
        graph = GraphBuilder(weights, int8=False)
        encode = partial(
            OnnxSession(graph.save(Path(folder), [build_vision_tower(graph)]), Compute()).run, pixels=pixels
        )
        encode()
        geo.ask("What is the capital of Peru?")
        asked, encoded = [], []
        for index, row in enumerate(read_questions(Path(questions))):
            asked.append(milliseconds(partial(geo.ask, row.question, at=row.at)))
            if index % QUESTIONS_A_PASS == 0:
                encoded.append(milliseconds(encode))
    median, slow = np.percentile(asked, [50, 95])
    print(f"ask: median {median:.0f} ms, 95th percentile {slow:.0f} ms (n = {len(asked)})")
    print(f"fp32 image encoder: median {np.median(encoded):.0f} ms (n = {len(encoded)})")
    print(f"ratio of the medians: {median / np.median(encoded):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
