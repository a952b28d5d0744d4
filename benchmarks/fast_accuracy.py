"""What ``effort="fast"`` loses against the fp32 encoder, photo by photo, with all else the same.

python benchmarks/fast_accuracy.py FOLDER... [--bundle DIR] [--threads N] [--cache DIR]

Each folder has a labels.csv. Embeddings are cached, as fp32 takes about half a core-second a photo.
"""

import argparse
import hashlib
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
from PIL import Image
from tqdm import tqdm

from geosdk import Bundle, GeoReasoner
from geosdk.evaluate.photo_sets import read_photo_set
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.locate.scene.encoder import PREPROCESSING_FILE, ImageEncoder
from geosdk.setup.encoders import ENCODERS
from geosdk.setup.graphs.builder import GraphBuilder
from geosdk.setup.graphs.siglip import build_vision_tower
from geosdk.setup.models import backbone_weights
from geosdk.storage.manifest import sha256_of
from geosdk_runtime.onnx.session import Compute
from geosdk_runtime.user_cache import user_cache

DISTANCES_KM = (25, 200, 750, 2500)


def cached(encoder: ImageEncoder, merging: bool, file: Path) -> Callable[..., np.ndarray]:
    """A stand-in for ``ImageEncoder.embed``."""
    embed, database = ImageEncoder.embed, sqlite3.connect(file)
    database.execute("CREATE TABLE IF NOT EXISTS vector (key BLOB PRIMARY KEY, value BLOB)")

    def recalled(_: ImageEncoder, image: Image.Image, *, fast: bool = False) -> np.ndarray:
        key = hashlib.sha256(image.tobytes()).digest()
        if row := database.execute("SELECT value FROM vector WHERE key = ?", [key]).fetchone():
            return np.frombuffer(row[0], np.float32)
        vector = embed(encoder, image, fast=fast and merging)
        with database:
            database.execute("INSERT INTO vector VALUES (?, ?)", [key, vector.tobytes()])
        return vector

    return recalled


def error_km(geo: GeoReasoner, embed: Callable[..., np.ndarray], photo: Path, truth: Position) -> float:
    with mock.patch.object(ImageEncoder, "embed", embed):
        best = geo.locate(photo, use_exif=False).candidates[0]
    return distance_km(truth, Position(best.lat, best.lon))


def row(name: str, errors_km: np.ndarray) -> str:
    """The percentage within each distance, and the paired difference with its 95 % interval."""
    cells = []
    for km in DISTANCES_KM:
        exact, fast = 100.0 * (km >= errors_km.T)
        margin = 1.96 * np.std(fast - exact) / len(fast) ** 0.5
        cells.append(f"{exact.mean():.1f} → {fast.mean():.1f} ({(fast - exact).mean():+.1f} ± {margin:.1f})")
    return f"| {name} | {len(errors_km):,} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--bundle")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--cache", type=Path, default=user_cache("embeddings"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    compute, part = Compute("cpu", options.threads), Bundle(options.bundle).open().part("encoder")
    int8_name = sha256_of(part.file("model.onnx"))[:8] + sha256_of(part.file("weights.bin"))[:8]
    with TemporaryDirectory() as folder, GeoReasoner(options.bundle, threads=options.threads, effort="fast") as geo:
        encoder = ENCODERS[part.record.source]
        shutil.copyfile(part.file(PREPROCESSING_FILE), Path(folder) / PREPROCESSING_FILE)
        with backbone_weights(encoder.backbone) as weights:
            graph = GraphBuilder(weights, int8=False)
            exact = ImageEncoder(graph.save(Path(folder), build_vision_tower(graph, encoder)), compute)
        embedders = (
            cached(exact, False, options.cache / f"fp32-{encoder.backbone.revision[:8]}.sqlite"),
            cached(ImageEncoder(part.file("model.onnx"), compute), True, options.cache / f"fast-{int8_name}.sqlite"),
        )
        print(f"| Set | n | {' | '.join(f'{km:,} km' for km in DISTANCES_KM)} |\n{'|---' * (2 + len(DISTANCES_KM))}|")
        errors = []
        for data in options.folders:
            photos = [photo for photo in read_photo_set(data) if photo.position]
            found = [
                [error_km(geo, embed, photo.path, photo.position) for embed in embedders]
                for photo in tqdm(photos, data.name, leave=False, disable=None)
            ]
            if found:
                print(row(data.name, np.array(found)), flush=True)
            errors += found
        print(row("All", np.array(errors)))


if __name__ == "__main__":
    main()
