"""``geosdk tag``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geosdk._display import harmless
from geosdk.cli import text
from geosdk.cli.options import BundleOption, DeviceOption, EffortOption, JsonOption, ThreadsOption, TrackOption

if TYPE_CHECKING:
    from geosdk.tag import Change

app = typer.Typer()


@app.command()
def tag(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER")],
    track: TrackOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and write nothing.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take out the tags that geosdk wrote.")] = False,
    max_radius_km: Annotated[
        float, typer.Option(metavar="KM", help="Write a position only if its radius is at most this.")
    ] = 5.0,
    short_names: Annotated[
        bool, typer.Option("--short-names", help="Name a new sidecar photo.xmp, not photo.jpg.xmp.")
    ] = False,
    effort: EffortOption = "auto",
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the places of a folder's photos to XMP sidecars, for a photo library. Run it again to resume."""
    from tqdm import tqdm

    from geosdk.tag import tag_folder, untag_folder

    # On a terminal, a line must make room for the bar.
    write = tqdm.write if sys.stderr.isatty() else print

    def show(change: "Change") -> None:
        if change.status == "error":
            write(f"geosdk: {harmless(change.input)}: {harmless(change.message)}", file=sys.stderr)
        if as_json:
            write(text.json_line(change))
        elif change.status != "error":
            status = f"would be {change.status}" if dry_run else change.status
            write(harmless(f"{change.input}: {status}: {change.message}"))

    try:
        if undo:
            summary = untag_folder(folder, dry_run=dry_run, each=show)
        else:
            summary = tag_folder(
                folder, track=track, dry_run=dry_run, max_radius_km=max_radius_km, short_names=short_names,
                bundle=bundle, device=device, threads=threads, effort=effort, each=show,
            )  # fmt: skip
    except KeyboardInterrupt:
        print("geosdk: Stopped. Every sidecar is whole; run the command again to go on.", file=sys.stderr)
        raise
    print(harmless(summary), file=sys.stderr)
    raise typer.Exit(int(set(summary.statuses) == {"error"}))
