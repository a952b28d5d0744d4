"""``geosdk find``."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

import geosdk
from geosdk.cli import text
from geosdk.cli.options import BundleOption, JsonOption
from geosdk.cli.tables import aligned

if TYPE_CHECKING:
    from geosdk.results import Entity

app = typer.Typer()


@app.command()
def find(
    name: Annotated[list[str], typer.Argument(metavar="NAME", help='Such as "cordoba, argentina" or "portland me".')],
    near: Annotated[str | None, typer.Option(metavar="LAT,LON", help="Favour the places close to this.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="The most to list.")] = 5,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the places that bear a name, likeliest first."""
    with geosdk.GeoReasoner(bundle) as geo:
        found = geo.find(" ".join(name), near=near, limit=limit)
    if not found:
        print("geosdk: The bundle has no place of that name.", file=sys.stderr)
    elif as_json:
        print("\n".join(map(text.json_line, found)))
    else:
        print(aligned(("name", "kind", "position", "where"), [_row(entity) for entity in found]))


def _row(entity: "Entity") -> list[str]:
    position = "" if entity.lat is None else f"{entity.lat:.5f}, {entity.lon:.5f}"
    return [entity.name or "", entity.kind or "", position, entity.address or ""]
