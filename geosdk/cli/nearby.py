"""``geosdk nearby``."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

import geosdk
from geosdk.cli import text
from geosdk.cli.options import BundleOption, JsonOption, UnitsOption
from geosdk.cli.tables import aligned

if TYPE_CHECKING:
    from geosdk.results import Entity

app = typer.Typer()
_OPEN = {True: "open", False: "closed", None: ""}


@app.command()
def nearby(
    what: Annotated[list[str], typer.Argument(metavar="WHAT", help='Such as "pharmacy" or "vegan restaurant".')],
    at: Annotated[str, typer.Option(metavar="LAT,LON", help="Where you are.")],
    within_km: Annotated[float | None, typer.Option(metavar="KM", help="How far to look; else all the map.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="The most to list.")] = 10,
    open_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only those known to be open: now, or 2027-07-14T21:00.")
    ] = None,
    units: UnitsOption = "metric",
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the places of a kind around a position, nearest first."""
    with geosdk.GeoReasoner(bundle, units=units) as geo:
        found = geo.nearby(" ".join(what), at, within_km=within_km, limit=limit, open_at=open_at)
    if not found:
        print(f"geosdk: The map has none{' that is known to be open' if open_at else ''} in range.", file=sys.stderr)
    elif as_json:
        print("\n".join(map(text.json_line, found)))
    else:
        print(aligned(("where", "name", "kind", "open", "address"), [_row(entity, units) for entity in found]))


def _row(entity: "Entity", units: str) -> list[str]:
    from geosdk.knowledge.geodesy import compass_point
    from geosdk.reason.answer.wording import amount
    from geosdk.reason.context import spoken_in

    with spoken_in(units):
        where = (
            f"{amount(entity.distance_km, 'km')} {compass_point(entity.bearing or 0)}" if entity.distance_km else "here"
        )
    return [where, entity.name or "", entity.kind or "", _OPEN[entity.is_open], entity.address or ""]
