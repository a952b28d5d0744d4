"""What one would write without geosdk: the same encoder under transformers, with precomputed prototypes.

python benchmarks/baseline.py PROTOTYPES.npy THREADS PHOTO

It loads the vision tower alone, and imports nothing of geosdk.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, SiglipVisionModel
from transformers.utils import logging

MODEL = "google/siglip2-base-patch16-224"


class Baseline:
    def __init__(self, prototypes: Path, threads: int, *, offline: bool = False) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        torch.set_num_threads(threads)
        self._prepare = AutoImageProcessor.from_pretrained(MODEL, local_files_only=offline)
        self._tower = SiglipVisionModel.from_pretrained(MODEL, local_files_only=offline).eval()
        self._prototypes = torch.from_numpy(np.load(prototypes))

    @torch.inference_mode()
    def locate(self, photos: Sequence[Path]) -> list[int]:
        """The best prototype for each photo of one batch."""
        pixels = self._prepare([Image.open(photo).convert("RGB") for photo in photos], return_tensors="pt")
        return (self._tower(**pixels).pooler_output @ self._prototypes.T).argmax(dim=1).tolist()


if __name__ == "__main__":
    print(Baseline(Path(sys.argv[1]), int(sys.argv[2]), offline=True).locate([Path(sys.argv[3])]))
