"""Recall and speed of an index of 100,000 vectors, against an exact scan.

    python benchmarks/image_index.py PHOTO_SET... [--size N] [--likeness R]

No set of that many photos is needed. A fifth of the sets' groups are kept aside as queries. Each stored vector is one
of the other photos' embeddings, shrunk towards their mean by ``likeness``, with Gaussian noise that restores their
spread. At likeness 0 there are no clusters, which is the hardest case for a graph.
"""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from geosdk import Bundle
from geosdk.evaluate.photo_sets import read_photo_set
from geosdk.locate.scene.encoder import ImageEncoder
from geosdk.storage.change import change
from geosdk.storage.indexes import Entry, Shelf, write_shelf
from geosdk_exporters.locator.recorded import RecordedSenses, view_of
from geosdk_runtime.onnx.session import Compute
from geosdk_runtime.vectors import GRAPH_DIMENSIONS

K = 10
ADDED = 1000


def real_vectors(sets, cache):
    """The embeddings that seed the index, and those of other photographers and neighbourhoods."""
    bundle, compute = Bundle().open(), Compute(threads=1)
    encoder = ImageEncoder(bundle.part("encoder").file("model.onnx"), compute)
    photos = [photo for it in sets for photo in read_photo_set(it)]
    with closing(RecordedSenses(encoder, compute, cache)) as models:
        vectors = np.stack([models.embed(view_of(photo.path.read_bytes())) for photo in photos])
    is_query = np.unique([photo.group for photo in photos], return_inverse=True)[1] % 5 == 0
    return vectors[~is_query], vectors[is_query]


def imitate(seeds, size, likeness, random):
    mean = seeds.mean(axis=0)
    centred = seeds - mean
    # The axes come from one half and the spread along them from the other: one sample understates its own tail.
    axes = np.linalg.eigh(centred[::2].T @ centred[::2])[1]
    noise = random.standard_normal((size, len(mean)), np.float32) * (centred[1::2] @ axes).std(axis=0) @ axes.T
    vectors = mean + likeness * centred[random.integers(len(seeds), size=size)] + (1 - likeness**2) ** 0.5 * noise
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def build(root, vectors, earlier=None):
    entries = [Entry("benchmark", str(row), lat=0.0, lon=0.0) for row in range(len(vectors))]
    start = time.process_time()
    with change(root, repair=True) as pending, pending.write("index", recipe="", source="", licence="") as folder:
        write_shelf(folder / "places", entries, vectors, earlier)
    written = time.process_time()
    shelf = Shelf(pending.part("index"), "places")
    megabytes = sum(file.size for file in pending.part("index").record.files.values()) / 1e6
    print(
        f"{'Extended to' if earlier else 'Built'} {len(vectors):,} in {written - start:.1f} s; "
        f"{megabytes:.0f} MB; opens in {time.process_time() - written:.2f} s"
    )
    return shelf


def timed(search, queries):
    results, ms = [], []
    for query in queries:
        start = time.process_time()
        results.append(search(query))
        ms.append((time.process_time() - start) * 1000)
    return results, f"median {np.median(ms):.2f} ms, 99th percentile {np.percentile(ms, 99):.2f} ms"


def measure(label, shelf, vectors, queries):
    found, index_time = timed(lambda query: shelf.nearest(query, K), queries)
    exact, scan_time = timed(lambda query: np.argpartition(-(vectors @ query), K)[:K].tolist(), queries)
    hits = sum(len({int(entry.file) for _, entry in got} & set(best)) for got, best in zip(found, exact, strict=True))
    print(f"{len(queries)} {label}: recall@{K} {hits / K / len(queries):.3f}; {index_time} (exact scan: {scan_time})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="+", type=Path, help="folders with a labels.csv that has a group column")
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--likeness", type=float, default=0.7)
    parser.add_argument("--cache", type=Path, default=Path("build/image-index.sqlite"), help="of the embeddings")
    options = parser.parse_args()
    seeds, queries = real_vectors(options.sets, options.cache)
    made = imitate(seeds, options.size + len(queries), options.likeness, np.random.default_rng(0))
    vectors, imitated = made[: options.size], made[options.size :]
    left_out = np.linalg.eigh(vectors.T @ vectors)[1][:, :-GRAPH_DIMENSIONS]
    print(f"{len(seeds):,} seed photos. All times are CPU times.")
    for label, some in (("Real", queries), ("Imitated", imitated)):
        print(
            f"{label} queries: mean cosine {(some @ some.T)[np.triu_indices(len(some), 1)].mean():.2f}; "
            f"{((some @ left_out) ** 2).sum(axis=1).mean():.1%} of their energy is off the graph's axes"
        )
    with tempfile.TemporaryDirectory() as folder:
        shelf = build(Path(folder), vectors, build(Path(folder), vectors[:-ADDED]))
        measure("real photos", shelf, vectors, queries)
        measure("imitated vectors", shelf, vectors, imitated)


if __name__ == "__main__":
    main()
