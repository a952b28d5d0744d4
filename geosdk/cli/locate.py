"""``geosdk locate``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import geosdk
from geosdk._display import harmless
from geosdk.cli import text
from geosdk.cli.options import (
    BundleOption,
    DeviceOption,
    EffortOption,
    JsonOption,
    PhotoFile,
    ReportOption,
    ThreadsOption,
    checked_report_path,
    open_photos,
)
from geosdk.errors import PhotoError

app = typer.Typer()


@app.command()
def locate(
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...", help="Files, or - for stdin.")],
    views: Annotated[bool, typer.Option("--views", help="The photos are views of one place.")] = False,
    near: Annotated[str | None, typer.Option(metavar="LAT,LON", help="A position that the place is near.")] = None,
    within_km: Annotated[float | None, typer.Option(metavar="KM", help="How near, at most.")] = None,
    exif: Annotated[bool, typer.Option(help="Trust a photo's GPS fix.")] = True,
    report: ReportOption = None,
    effort: EffortOption = "auto",
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say where each photo was taken. A bad photo among several is reported, and the others go on."""
    from geosdk._parallel import failure_of

    page, given = checked_report_path(report), open_photos(photos)
    groups = [given] if views else [[photo] for photo in given]
    results: list[geosdk.Location | geosdk.Failure] = []
    failed = False
    with geosdk.GeoReasoner(bundle, device=device, threads=threads, effort=effort) as geo:
        for group in groups:
            result: geosdk.Location | geosdk.Failure
            try:
                result = geo.locate(group, near=near, within_km=within_km, use_exif=exif)
            except PhotoError as error:
                if len(groups) == 1:
                    raise
                result, failed = failure_of(_name(group[0]), error), True
            _print_located(result, _name(group[0]) if len(groups) > 1 else None, as_json)
            if page:
                results.append(result)
        if page:
            _locate_report(geo, results, groups).save(page)
    raise typer.Exit(int(failed))


def _print_located(result: "geosdk.Location | geosdk.Failure", name: str | None, as_json: bool) -> None:
    if result.status == "error":
        print(f"geosdk: {harmless(result.message)}", file=sys.stderr)
    if as_json:
        print(text.json_line(result), flush=True)
    elif result.status != "error":
        pen = text.stdout_pen()
        print(f"{pen(name, bold=True)}: " * bool(name) + text.location(result, pen), flush=True)


def _locate_report(
    geo: "geosdk.GeoReasoner", results: "list[geosdk.Location | geosdk.Failure]", groups: list[list[PhotoFile]]
) -> "geosdk.Report":
    if len(results) == 1 and results[0].status != "error":
        return geo.report(results[0], groups[0])
    return geo.report(
        geosdk.Entry(result, views, _name(views[0])) for result, views in zip(results, groups, strict=True)
    )


def _name(photo: PhotoFile) -> str:
    return str(photo) if isinstance(photo, Path) else photo.name
