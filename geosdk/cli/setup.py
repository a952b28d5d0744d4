"""``geosdk setup``."""

import json

import typer

import geosdk
from geosdk.cli.options import BundleOption, JsonOption

app = typer.Typer()


@app.command()
def setup(bundle: BundleOption = None, as_json: JsonOption = False) -> None:
    """Make a bundle, or repair or update one. Safe to interrupt: run it again."""
    path = geosdk.Bundle(bundle).setup().path
    print(json.dumps({"bundle": str(path)}) if as_json else f"The bundle is ready in {path}")
