"""``export``: a command for each role, so that each lists only its own options."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import geosdk
from geosdk._extras import require
from geosdk.cli.options import BundleOption, DeviceOption, JsonOption, ThreadsOption

if TYPE_CHECKING:
    from geosdk_exporters.export.parity import Exported

app = typer.Typer(help="Put another model into the bundle, once it matches PyTorch.", no_args_is_help=True)


class Precision(StrEnum):
    fp32 = "fp32"
    fp16 = "fp16"
    int8 = "int8"
    int4 = "int4"


Model = Annotated[str, typer.Argument(metavar="MODEL", help="A name on the Hugging Face hub, or a folder.")]
GgufModel = Annotated[str, typer.Argument(metavar="MODEL", help="A hub name, a folder, or a ready-made .gguf file.")]
PrecisionOption = Annotated[Precision, typer.Option(help="int4 is for GGUF alone, and fp16 for a GPU.")]
PhotosOption = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="Compare with PyTorch on these photos; repeatable.")
]
FitOption = Annotated[list[Path] | None, typer.Option(metavar="DIR", help="Photos with a labels.csv; repeatable.")]


@app.command()
def encoder(
    model: Model,
    precision: PrecisionOption = Precision.int8,
    photos: PhotosOption = None,
    fit: FitOption = None,
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """A CLIP or SigLIP, from open_clip or transformers. The locator is refitted on --fit, or else reset."""
    require("export")
    from geosdk_exporters.export.encoder import export_encoder

    options = {"precision": precision.value, "photos": photos or (), "fit": fit or (), "threads": threads}
    _export(export_encoder, model, bundle, as_json, **options)


@app.command()
def detector(
    model: Model,
    precision: PrecisionOption = Precision.int8,
    photos: PhotosOption = None,
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """DETR, Grounding DINO or OWLv2."""
    require("export")
    from geosdk_exporters.export.detector import export_detector

    _export(export_detector, model, bundle, as_json, precision=precision.value, photos=photos or (), threads=threads)


@app.command()
def verifier(
    model: Model,
    precision: PrecisionOption = Precision.int8,
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """A BERT cross-encoder, or the --out folder of `geosdk train policy`."""
    require("export")
    from geosdk_exporters.export.verifier import export_verifier

    _export(export_verifier, model, bundle, as_json, precision=precision.value, threads=threads)


@app.command()
def policy(
    model: Annotated[str, typer.Argument(metavar="DIR", help="The --out folder of `geosdk train policy`.")],
    precision: PrecisionOption = Precision.int8,
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """A trained policy: MiniLM as ONNX, a causal language model as GGUF."""
    require("export")
    from geosdk_exporters.export.policy import export_language_policy, export_policy, is_language_policy

    exporter = export_language_policy if is_language_policy(model) else export_policy
    _export(exporter, model, bundle, as_json, precision=precision.value, threads=threads)


@app.command()
def vlm(
    model: GgufModel,
    precision: PrecisionOption = Precision.int8,
    mmproj: Annotated[Path | None, typer.Option(metavar="FILE", help="A ready-made GGUF's image projector.")] = None,
    fit: FitOption = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Use at most N photos of --fit.")] = None,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """A vision-language model, for `locate`. The weight of its vote is measured on --fit."""
    _require_for(model)
    from geosdk_exporters.export.gguf.models import export_vlm

    options = {"projector": mmproj, "fit": fit or (), "limit": limit, "device": device, "threads": threads}
    _export(export_vlm, model, bundle, as_json, precision=precision.value, **options)


@app.command()
def lm(
    model: GgufModel,
    precision: PrecisionOption = Precision.int8,
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """A language model, for `ask`."""
    _require_for(model)
    from geosdk_exporters.export.gguf.models import export_lm

    _export(export_lm, model, bundle, as_json, precision=precision.value, threads=threads)


@app.command()
def engines(
    device: Annotated[str, typer.Option(metavar="NAME", help="tensorrt or cuda.")] = "tensorrt",
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build the GPU engines ahead of time, on the device itself, and compare each with the CPU."""
    from geosdk.setup.engines import build_engines

    for engine in build_engines(geosdk.Bundle(bundle), device=device, threads=threads):
        parity = f"cosine {engine.cosine:.5f} to the CPU"
        line = f"{engine.part}/{engine.file}: {engine.provider} on {engine.gpu}, {parity}, {engine.seconds:.0f} s"
        print(engine.model_dump_json() if as_json else line)


@app.command()
def reset(
    role: Annotated[str, typer.Argument(help="encoder, detector, verifier, policy, vlm or lm.")],
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Go back to a role's default. For detector, vlm and lm that is no model."""
    path = geosdk.Bundle(bundle).reset(role).path
    print(json.dumps({"bundle": str(path), "role": role}) if as_json else f"The {role} of {path} is the default again")


def _require_for(model: str) -> None:
    require(*(["llm"] if model.lower().endswith(".gguf") else ["export", "llm"]))


def _export(
    exporter: Callable[..., "Exported"], model: str, path: Path | None, as_json: bool, **options: object
) -> None:
    bundle = geosdk.Bundle(path)
    with redirect_stdout(sys.stderr):
        bundle.open().close()  # makes the default bundle, and refuses a missing one before any download
        done = exporter(model, bundle, **options)
    parity = "taken as it is" if done.cosine is None else f"cosine {done.cosine:.5f} to PyTorch"
    summary = f"The {done.role} is now {done.source}: {done.precision}, {done.size_bytes / 1e6:,.0f} MB, {parity}."
    print(done.model_dump_json() if as_json else "\n".join([summary, *done.notes]))
