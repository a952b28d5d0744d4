"""``geosdk reverse``."""

from typing import Annotated

import typer

import geosdk
from geosdk._display import harmless
from geosdk.cli import text
from geosdk.cli.options import BundleOption, JsonOption

app = typer.Typer()


# A southern latitude looks like an option.
@app.command(context_settings={"ignore_unknown_options": True})
def reverse(
    position: Annotated[list[str], typer.Argument(metavar="LAT,LON")],
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name the place at a position."""
    from geosdk.knowledge.coordinates import to_position

    if unknown := [word for word in position if word.startswith("--")]:
        raise typer.BadParameter(f"no such option: {unknown[0]}")
    lat, lon = to_position(" ".join(position))
    with geosdk.GeoReasoner(bundle) as geo:
        place = geo.reverse(lat, lon)
    print(text.json_line(place) if as_json else harmless(place))
