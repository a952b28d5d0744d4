"""``geosdk index``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import geosdk
from geosdk._display import harmless
from geosdk.cli import tables
from geosdk.cli.options import BundleOption, DeviceOption, JsonOption, ThreadsOption
from geosdk.errors import InputError

if TYPE_CHECKING:
    from geosdk.setup.indexing.report import PhotoIndex

app = typer.Typer(help="Add, list and remove your own reference photos.", no_args_is_help=True)
NameOption = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="The index to make or add to; else named after its source.")
]


@app.command()
def add(
    source: Annotated[Path, typer.Argument(metavar="FOLDER|CSV")],
    name: NameOption = None,
    prune: Annotated[bool, typer.Option("--prune", help="Drop the photos that this source no longer has.")] = False,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Index a folder of photos with GPS positions, or a CSV. Safe to interrupt: run it again.

    The CSV's columns are file, lat, lon, name, description and keywords; or file, snippet and countries.
    """
    _report(geosdk.Bundle(bundle).add_index(source, name=name, prune=prune, device=device, threads=threads), as_json)


@app.command()
def pull(
    snapshot: Annotated[str | None, typer.Argument(help="A DBpedia snapshot; else the bundle's only one.")] = None,
    contact: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Your e-mail or web address, which is sent to Wikimedia.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the N most prominent places.")] = None,
    name: NameOption = None,
    downloads: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where downloads are kept; else the user's cache.")
    ] = None,
    commons_url: Annotated[str | None, typer.Option(metavar="URL", help="A mirror of Wikimedia Commons.")] = None,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Download and index Commons thumbnails of a DBpedia snapshot's places. Safe to interrupt: run it again."""
    index = geosdk.Bundle(bundle).pull_index(
        snapshot, contact=contact, limit=limit, name=name, downloads=downloads, commons_url=commons_url,
        device=device, threads=threads,
    )  # fmt: skip
    _report(index, as_json)


@app.command("list")
def list_indexes(bundle: BundleOption = None, as_json: JsonOption = False) -> None:
    """List the indexes."""
    indexes = geosdk.Bundle(bundle).indexes()
    if as_json:
        sys.stdout.writelines(f"{index.model_dump_json()}\n" for index in indexes)
        return
    rows = [
        [index.name, f"{index.places:,}", f"{index.snippets:,}", f"{index.size_bytes / 1e6:.1f}", index.encoder]
        for index in indexes
    ]
    print(tables.aligned(["name", "places", "snippets", "MB", "encoder"], rows))


@app.command()
def remove(name: str, bundle: BundleOption = None, as_json: JsonOption = False) -> None:
    """Remove an index. The photos themselves are not touched."""
    index = geosdk.Bundle(bundle).remove_index(name)
    print(index.model_dump_json() if as_json else f"Removed {name}.")


def _report(index: "PhotoIndex", as_json: bool) -> None:
    if as_json:
        print(index.model_dump_json())
    else:
        for skipped in index.skipped:
            where = f"line {skipped.line}" if skipped.line else skipped.input
            print(harmless(f"Skipped {where}: {skipped.reason}"))
        counts = {"added": index.added, "changed": index.changed, "pruned": index.pruned, "skipped": len(index.skipped)}
        done = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "nothing new"
        print(f"{index.name}: {done}. Reference photos: {index.places:,}. Snippets: {index.snippets:,}.")
    if index.status == "empty" and not index.pruned:
        raise InputError("No photo could be used, so no index was made; each is listed with its reason.")
