"""``geosdk setup``."""

import json
from typing import Annotated

import typer

import geosdk
from geosdk.cli.options import BundleOption, JsonOption

app = typer.Typer()
PhotosOption = Annotated[
    bool | None,
    typer.Option(
        "--photos/--no-photos",
        help="With or without the image models, which a device that only has GPS does not need. "
        "By default a bundle stays as it was made, and a new one has them.",
    ),
]
TierOption = Annotated[
    str | None,
    typer.Option(
        metavar="base|large",
        help="The image encoder. `large` is more accurate, and takes about ten times as long. "
        "By default a bundle stays as it was made, and a new one has `base`.",
    ),
]


@app.command()
def setup(
    bundle: BundleOption = None,
    tier: TierOption = None,
    photos: PhotosOption = None,
    detector: Annotated[bool, typer.Option("--detector", help="Add DETR, for `--effort thorough`.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Make a bundle, or repair or update one. Safe to interrupt: run it again."""
    no_photos = None if photos is None else not photos
    path = geosdk.Bundle(bundle).setup(tier=tier, no_photos=no_photos, detector=detector).path
    print(json.dumps({"bundle": str(path)}) if as_json else f"The bundle is ready in {path}")
