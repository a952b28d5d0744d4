"""``geosdk kb``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import geosdk
from geosdk.cli import tables
from geosdk.cli.options import BundleOption, JsonOption

if TYPE_CHECKING:
    from geosdk.results import Snapshot

app = typer.Typer(help="Add, list and remove the snapshots that answers come from.", no_args_is_help=True)
NameOption = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="The snapshot's name. One of that name is replaced.")
]
FileArgument = Annotated[Path, typer.Argument(metavar="FILE")]


@app.command()
def add_osm(
    file: FileArgument,
    area: Annotated[
        Path | None, typer.Option(metavar="GEOJSON", help="The polygon that it was cut by; else that is inferred.")
    ] = None,
    name: NameOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Import an OpenStreetMap extract: PBF, XML or the JSON of Overpass."""
    _report(geosdk.Bundle(bundle).add_osm(file, name=name, area=area), as_json)


@app.command()
def add_dbpedia(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    country: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Keep only this country; repeat for more.")
    ] = None,
    box: Annotated[str | None, typer.Option(metavar="S,W,N,E", help="Keep only what lies in this box.")] = None,
    name: NameOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Import the geographic part of DBpedia dumps. Give all the files of a release together."""
    try:
        edges = None if box is None else [float(edge) for edge in box.split(",")]
    except ValueError:
        raise typer.BadParameter(f"{box!r} is not SOUTH,WEST,NORTH,EAST", param_hint="--box") from None
    _report(geosdk.Bundle(bundle).add_dbpedia(*files, name=name, countries=country or (), box=edges), as_json)


@app.command()
def add_rdf(
    file: FileArgument,
    licence: Annotated[str, typer.Option(metavar="TEXT", help="Its licence, for the manifest.")] = "not stated",
    name: NameOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Import your own facts, which overrule every other source."""
    _report(geosdk.Bundle(bundle).add_rdf(file, name=name, licence=licence), as_json)


@app.command()
def pull(
    region: Annotated[str, typer.Argument(help="A region of Geofabrik's, such as portugal.")],
    dbpedia: Annotated[bool, typer.Option(help="Also fetch DBpedia's English dumps, and cut them to it.")] = True,
    downloads: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where downloads are kept; else the user's cache.")
    ] = None,
    geofabrik_url: Annotated[str | None, typer.Option(metavar="URL", help="A mirror of Geofabrik.")] = None,
    databus_url: Annotated[str | None, typer.Option(metavar="URL", help="A mirror of the Databus.")] = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Download a region from OpenStreetMap and DBpedia, and import it. Safe to interrupt: run it again."""
    for snapshot in geosdk.Bundle(bundle).pull(
        region, dbpedia=dbpedia, downloads=downloads, geofabrik_url=geofabrik_url, databus_url=databus_url
    ):
        _report(snapshot, as_json)


@app.command("list")
def list_snapshots(bundle: BundleOption = None, as_json: JsonOption = False) -> None:
    """List the snapshots, in the order in which they are merged."""
    snapshots = geosdk.Bundle(bundle).snapshots()
    if as_json:
        sys.stdout.writelines(f"{snapshot.model_dump_json()}\n" for snapshot in snapshots)
        return
    rows = [
        [kb.name, kb.kind, f"{kb.entities:,}", f"{kb.quads:,}", f"{kb.size_bytes / 1e6:.1f}", kb.licence]
        for kb in snapshots
    ]
    print(tables.aligned(["name", "kind", "entities", "quads", "MB", "licence"], rows))


@app.command()
def remove(name: str, bundle: BundleOption = None, as_json: JsonOption = False) -> None:
    """Remove a snapshot."""
    snapshot = geosdk.Bundle(bundle).remove_snapshot(name)
    print(snapshot.model_dump_json() if as_json else f"Removed {name}.")


def _report(snapshot: "Snapshot", as_json: bool) -> None:
    if snapshot.kind == "dbpedia" and not snapshot.entities:
        print(f"geosdk: nothing in {snapshot.source} was kept; is the instance-types dump among them?", file=sys.stderr)
    if as_json:
        print(snapshot.model_dump_json())
        return
    # Your own facts may all be about entities that the bundle has already.
    size = f"{snapshot.entities:,} entities, " * bool(snapshot.entities) + f"{snapshot.quads:,} quads"
    print(f"{snapshot.status.capitalize()} {snapshot.name}: {size}.")
    if snapshot.status != "unchanged":
        counts = [*snapshot.classes.items(), *((f"left out: {why}", n) for why, n in snapshot.skipped.items())]
        sys.stdout.writelines(f"{count:>12,}  {what}\n" for what, count in counts)
