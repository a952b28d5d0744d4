"""geosdk against the same encoder under PyTorch, taken in turn on the same threads.

python benchmarks/speed.py PHOTOS QUESTIONS.jsonl [--bundle DIR] [--threads N]
python benchmarks/speed.py PHOTOS --peer [--large DIR] [--bundle DIR] [--threads N]

PHOTOS is a folder of at least 400 everyday JPEGs. No photo is timed twice, as geosdk remembers the latest.
`--peer` compares with OpenVINO instead (see peer.py), and `--large` with a bundle of the large tier.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import ask
import baseline
from geosdk import Bundle, GeoReasoner
from geosdk.locate.scene.encoder import ImageEncoder
from geosdk.locate.scene.prototypes import Prototypes
from geosdk.photos.decode import read_photo
from geosdk.setup.encoders import BASE
from geosdk.setup.graphs.builder import GraphBuilder
from geosdk_runtime.onnx.session import Compute, OnnxSession
from geosdk_runtime.user_cache import user_cache
from processes import cost_of

TURNS = 15
BATCH_SIZES = (1, 4, 16)
BATCH_PHOTOS = 32
# PyTorch's threads spin for a while after a run, which would slow whoever runs next.
REST_S = 0.2
ENCODER_OPERATIONS = 2 * BASE.layers * BASE.patches * 12 * BASE.width**2
PEER_TURNS = 40
LARGE_TURNS = 8
RANGED_PHOTOS = 32
QUESTION = "Which neighbour of this country has the most people?"


def seconds(action: Callable[[], object]) -> float:
    time.sleep(REST_S)
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def in_turns(
    first: Callable[[Path], object], second: Callable[[Path], object], files: list[Path], threads: int
) -> None:
    """On one thread it is CPU time, which a busy machine disturbs less. The first turn only warms up."""
    timed = cpu_seconds if threads == 1 else seconds
    row("640 px photo", [(timed(partial(first, file)), timed(partial(second, file))) for file in files][1:])


def cpu_seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def row(name: str, pairs: Sequence[tuple[float, float]], unit: str = "ms", scale: float = 1000) -> None:
    """The two medians, and the median of the turns' ratios with their quartiles."""
    first, second = np.array(pairs).T
    low, ratio, high = np.percentile(first / second, [25, 50, 75])
    medians = " | ".join(f"{np.median(side) * scale:,.0f} {unit}" for side in (first, second))
    print(f"| {name} | {medians} | {ratio:.2f} ({low:.2f}-{high:.2f}) | {len(pairs)} |", flush=True)


def header(first: str, second: str) -> None:
    print(f"\n| | {first} | {second} | Ratio (quartiles) | Turns |\n|---|---|---|---|---|")


def resized(photo: Path, size: tuple[int, int], folder: Path) -> Path:
    """With a sensor's grain, so that 12 megapixels take about 3 MB, as a phone's do."""
    pixels = np.asarray(Image.open(photo).convert("RGB").resize(size, Image.Resampling.BICUBIC), np.int16)
    grain = np.random.default_rng(0).integers(-6, 7, (*pixels.shape[:2], 1), np.int16)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(folder / photo.name, quality=92)
    return folder / photo.name


def latency(geo: GeoReasoner, rival: baseline.Baseline, photos: Iterator[Path], work: Path) -> None:
    for name, size in (("640 px photo", (640, 480)), ("12-megapixel JPEG", (4000, 3000))):
        files = [resized(photo, size, work) for photo in islice(photos, TURNS + 1)]
        row(name, [(seconds(partial(rival.locate, [it])), seconds(partial(geo.locate, it))) for it in files][1:])


def against_peer(
    geo: GeoReasoner, bundle: Path, ranged: list[Path], photos: Iterator[Path], threads: int, work: Path
) -> None:
    """The peer stops at the embedding, and geosdk's time is the whole `locate`."""
    import peer

    rival = peer.Peer(BASE, ranged, user_cache("embeddings"), threads)
    files = [resized(photo, (640, 480), work) for photo in islice(photos, PEER_TURNS + 1)]
    header("OpenVINO int8", "`fast`")
    in_turns(rival.embed, geo.locate, files, threads)
    encoder = ImageEncoder(Bundle(bundle).open().part("encoder").file("model.onnx"), Compute("cpu", threads))
    sides = {
        "OpenVINO int8": rival.embed,
        "`fast`": lambda photo: encoder.embed(read_photo(photo).image, fast=True),
        "geosdk with no tokens merged": lambda photo: encoder.embed(read_photo(photo).image),
    }
    exact = rival.exact(files[:LARGE_TURNS])
    for name, embed in sides.items():
        cosines = [embed(photo) @ vector for photo, vector in zip(files, exact, strict=False)]
        print(f"Mean cosine to fp32, {name}: {np.mean(cosines):.3f}")


def against_large(geo: GeoReasoner, bundle: str, photos: Iterator[Path], threads: int, work: Path) -> None:
    files = [resized(photo, (640, 480), work) for photo in islice(photos, LARGE_TURNS + 1)]
    header("`large`", "`base`")
    with GeoReasoner(bundle, threads=threads, effort="fast") as large:
        in_turns(large.locate, geo.locate, files, threads)


def throughput(geo: GeoReasoner, rival: baseline.Baseline, photos: Iterator[Path]) -> None:
    def batched(files: list[Path], size: int) -> float:
        return seconds(lambda: [rival.locate(files[at : at + size]) for at in range(0, len(files), size)])

    def many(files: list[Path]) -> float:
        return seconds(lambda: list(geo.locate_many(files, use_exif=False)))

    trial, *turns = (list(islice(photos, BATCH_PHOTOS)) for _ in range(4))
    many(trial)
    best = min(BATCH_SIZES, key=partial(batched, trial))
    pairs = [(batched(files, best), many(files)) for files in turns]
    row(f"A photo of a batch (PyTorch's best size: {best})", pairs, scale=1000 / BATCH_PHOTOS)


def cold_start(ours: list[object], theirs: list[object], photo: Path) -> None:
    command = ["-m", "geosdk.cli", "locate", photo, "--effort", "fast", *ours]
    costs = [(cost_of(baseline.__file__, *theirs, photo), cost_of(*command)) for _ in range(3)]
    row("Cold start to the first result", [(first.wall_s, second.wall_s) for first, second in costs])
    row("Peak memory", [(first.megabytes, second.megabytes) for first, second in costs], "MB", 1)


def efforts(geo: GeoReasoner, auto: GeoReasoner, photos: Iterator[Path]) -> Path:
    """Two reasoners, so that neither remembers the other's work. Return the photo that `auto` took longest on."""
    pairs: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
    spent = {}
    auto.locate(next(photos), effort="thorough")
    for photo in islice(photos, 3 * TURNS):
        spent[photo], fast = (seconds(partial(it.locate, photo, use_exif=False)) for it in (auto, geo))
        pairs[geo.locate(photo, use_exif=False).status != "uncertain"].append((spent[photo], fast))
    header("`auto`", "`fast`")
    for is_sure, name in ((True, "A photo that it is sure of"), (False, "A doubtful photo")):
        row(name, pairs[is_sure])
    return max(spent, key=spent.__getitem__)


def int8_rate(bundle: Path, compute: Compute, photos: Iterator[Path], work: Path) -> None:
    """Against one large product, in which quantising the input costs next to nothing."""
    draw, width = np.random.default_rng(0), 4 * BASE.width
    weights = {"w.weight": draw.standard_normal((width, width), np.float32), "w.bias": np.zeros(width, np.float32)}
    graph, rows = GraphBuilder(weights.__getitem__, int8=True), draw.standard_normal((1024, width), np.float32)
    product = OnnxSession(graph.save(work, [graph.linear(graph.input("x", np.float32, rows.shape), "w")]), compute)
    encoder = ImageEncoder(Bundle(bundle).open().part("encoder").file("model.onnx"), compute)
    pairs = [
        (
            ENCODER_OPERATIONS / seconds(partial(encoder.embed, Image.open(photo).convert("RGB"))),
            2 * rows.size * width / seconds(partial(product.run, x=rows)),
        )
        for photo in islice(photos, TURNS)
    ]
    header("The encoder", "One large product")
    row("int8 rate", pairs, "Gop/s", 1e-9)


def footprint(bundle: Path, options: list[object], sure: Path, doubtful: Path, photos: list[Path], work: Path) -> None:
    print(f"\nBundle: {sum(it.stat().st_size for it in bundle.rglob('*') if it.is_file()) / 1e6:.0f} MB")
    for effort, photo in (("fast", sure), ("auto", doubtful)):
        cost = cost_of("-m", "geosdk.cli", "ask", QUESTION, "--photo", photo, "--effort", effort, *options)
        print(f"ask about a photo at {effort}, from a cold start: {cost}")
    costs = []
    for count in (len(photos) // 10, len(photos)):
        manifest = work / f"{count}.jsonl"
        manifest.write_text("".join(json.dumps({"photo": str(it.absolute())}) + "\n" for it in photos[:count]))
        out = manifest.with_suffix(".csv")
        costs.append(cost_of("-m", "geosdk.cli", "batch", manifest, "-o", out, "--effort", "fast", *options))
        print(f"batch of {count} photos: {costs[-1]}")
    print(f"At ten times the rows: {costs[1].against(costs[0])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("questions", nargs="?")
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--large")
    parser.add_argument("--bundle")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    bundle, compute = Bundle(given.bundle).path, Compute("cpu", given.threads)
    threads, files = compute.most_threads, sorted(given.photos.rglob("*.jpg"))
    ranged = files[:RANGED_PHOTOS]
    files = [files[index] for index in np.random.default_rng(0).permutation(len(files))]
    options, photos = ["--bundle", bundle, "--threads", threads], iter(files)
    example = Path(__file__).parent.parent / "examples" / "summer-palace.jpg"
    with TemporaryDirectory() as folder, GeoReasoner(bundle, threads=threads, effort="fast") as geo:
        work = Path(folder)
        if given.peer:
            against_peer(geo, bundle, ranged, (photo for photo in photos if photo not in ranged), threads, work)
        if given.large:
            against_large(geo, given.large, photos, threads, work)
        if not given.questions:
            return
        np.save(work / "prototypes.npy", Prototypes.load(Bundle(bundle).open().part("prototypes").folder).vectors)
        rival = baseline.Baseline(work / "prototypes.npy", threads)
        header("PyTorch", "`fast`")
        latency(geo, rival, photos, work)
        throughput(geo, rival, photos)
        cold_start(options, [work / "prototypes.npy", threads], example)
        with GeoReasoner(bundle, threads=threads) as auto:
            doubtful = efforts(geo, auto, photos)
        int8_rate(bundle, compute, photos, work)
        footprint(bundle, options, example, doubtful, files[:400], work)
    ask.main(given.questions, str(bundle))


if __name__ == "__main__":
    main()
