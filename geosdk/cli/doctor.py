"""``geosdk doctor``."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

import geosdk
from geosdk.cli.options import BundleOption, DeviceOption, JsonOption

if TYPE_CHECKING:
    from geosdk.setup.doctor import Diagnosis

app = typer.Typer()


@app.command()
def doctor(bundle: BundleOption = None, device: DeviceOption = "auto", as_json: JsonOption = False) -> None:
    """Check each file against its hash, and show what really runs each model."""
    from geosdk.setup.doctor import diagnose
    from geosdk.storage.manifest import damaged

    checked = geosdk.Bundle(bundle)
    found = diagnose(checked, device)
    print(json.dumps(found.model_dump()) if as_json else "\n".join(_lines(found)))
    if found.faults:
        raise damaged(checked.path, found.faults[0])
    if found.errors:
        raise geosdk.GeoSDKError(found.errors[0])


def _lines(found: "Diagnosis") -> Iterator[str]:
    if found.onnxruntime:
        yield f"ONNX Runtime {found.onnxruntime}: {', '.join(found.providers)}"
    if found.gpu:
        yield f"GPU {found.gpu}"
    yield f"Bundle {found.bundle}"
    yield from (f"  {name}: {source}" for name, source in found.parts.items())
    yield f"Models, with --device {found.device}"
    for model in found.models:
        name = f"{model.part}/{model.file}" if model.file else model.part
        # A repair for the whole machine is given once, below.
        reason = f" ({model.reason})" if model.reason and model.reason not in found.warnings else ""
        yield f"  {name}: {model.runs_on or 'cannot run'}{reason}"
    yield from (f"Warning: {warning}" for warning in found.warnings)
    if found.faults:  # the first of them is what the command fails with
        yield from found.errors
    yield from found.faults or ["Every file matches its hash."]
