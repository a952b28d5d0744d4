"""``geosdk train``."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import geosdk
from geosdk._extras import require
from geosdk.cli.options import BundleOption, ThreadsOption

app = typer.Typer(help="Train one of the SDK's models. Needs the export extra.", no_args_is_help=True)

OutOption = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Where the trained files go.")]
InstallOption = Annotated[bool, typer.Option("--install", help="Also put the result into the bundle.")]
PhotoSets = Annotated[list[Path], typer.Argument(help="Folders of photos, each with a labels.csv.")]
DEFAULT_VLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


@app.command()
def policy(
    out: OutOption = Path("trained/policy"),
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Tune this causal language model instead of MiniLM.")
    ] = None,
    questions: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Labelled questions, for growth and PPO; repeatable.")
    ] = None,
    length: Annotated[
        float, typer.Option(metavar="X", min=0.001, help="Each stage's length, against the default.")
    ] = 1.0,
    start: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Go on from an earlier --out, or from the shipped weights.")
    ] = None,
    seed: int = 0,
    install: InstallOption = False,
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
) -> None:
    """Train the query policy and its verifier. Run it again to resume."""
    if start and model:
        raise geosdk.InputError("--start is for the MiniLM policy; give --model the earlier policy's folder instead.")
    require("export", *["llm"] * bool(model and install))
    from geosdk_exporters.export.policy import export_language_policy
    from geosdk_exporters.policy import language_training, training

    train = partial(language_training.train, model) if model else partial(training.train, start=start)
    updates = training.Updates().scaled(length)
    print(json.dumps(train(out, questions=questions or (), bundle=bundle, updates=updates, seed=seed, threads=threads)))
    if install and model:
        export_language_policy(str(out), geosdk.Bundle(bundle), threads=threads)
    elif install:
        geosdk.Bundle(bundle).install("policy", out)


@app.command()
def ranker(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="Where the weights go.")] = Path(
        "trained/ranker.json"
    ),
    questions: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Public questions whose names are labelled; repeatable.")
    ] = None,
    bundle: BundleOption = None,
) -> None:
    """Fit the ranker that chooses among the meanings of a name. Needs no extra."""
    from geosdk_exporters.linker.ranker import train

    print(json.dumps(train(out, questions or (), bundle)))


@app.command()
def locator(
    data: PhotoSets,
    out: OutOption = Path("trained/locator"),
    tier: Annotated[str | None, typer.Option(metavar="base|large", help="By default, the bundle's encoder.")] = None,
    leave_out: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Skip files named as those of this set; repeatable.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Use the first N photos of each set.")] = None,
    reuse: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the prototypes of an earlier --out.")] = None,
    cache: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep embeddings and readings here.")] = None,
    seed: int = 0,
    install: InstallOption = False,
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
) -> None:
    """Embed the prototypes of the bundle's places, and fit the scene, the fusion and the calibration."""
    require("export")
    from geosdk_exporters.locator.training import train

    figures = train(
        geosdk.Bundle(bundle).path, data, out, tier=tier, reuse=reuse, leave_out=leave_out or (), limit=limit,
        cache=cache, seed=seed, threads=threads,
    )  # fmt: skip
    print(json.dumps(figures))
    if install:
        geosdk.Bundle(bundle).install("locator", out)


@app.command()
def vlm(
    data: PhotoSets,
    out: OutOption = Path("trained/vlm"),
    model: Annotated[str, typer.Option(metavar="NAME", help="A hub name or a folder.")] = DEFAULT_VLM,
    epochs: Annotated[int, typer.Option(metavar="N", min=1)] = 3,
    limit: Annotated[int | None, typer.Option(metavar="N", min=2, help="Use at most N photos.")] = None,
    fit: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="With --install: other photos, to measure its vote on.")
    ] = None,
    seed: int = 0,
    install: InstallOption = False,
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
) -> None:
    """Tune a vision-language model with LoRA on photos, places and explanations. Run it again to resume."""
    require("export", *["llm"] * install)
    from geosdk_exporters.export.gguf.models import export_vlm
    from geosdk_exporters.vlm.training import train

    if both := {path.resolve() for path in data} & {path.resolve() for path in fit or ()}:
        raise typer.BadParameter(f"{min(both)} is trained on, which would flatter its vote.", param_hint="--fit")
    card = train(data, out, model=model, bundle=bundle, epochs=epochs, limit=limit, seed=seed, threads=threads)
    print(json.dumps(card), flush=True)
    if install:
        exported = export_vlm(str(out / "vlm"), geosdk.Bundle(bundle), fit=fit or (), threads=threads)
        print(*exported.notes, sep="\n", file=sys.stderr)
