"""The options that several commands share, and how their values are read."""

import io
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

import geosdk
from geosdk.errors import PhotoError

STDIN = "-"
PhotoFile = Path | io.BytesIO

BundleOption = Annotated[
    Path | None,
    typer.Option("--bundle", metavar="DIR", help="The bundle's folder; else GEOSDK_BUNDLE, else the default one."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
DeviceOption = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or tensorrt.")]
ThreadsOption = Annotated[int | None, typer.Option(metavar="N", help="Threads for the models; all cores by default.")]
EffortOption = Annotated[str, typer.Option(metavar="E", help="fast, auto or thorough.")]
UnitsOption = Annotated[
    str, typer.Option(metavar="SYSTEM", help="metric or imperial, for sentences; JSON's numbers stay.")
]
ReportOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write an .html page with the photo, a map and the reasoning.")
]
TrackOption = Annotated[
    list[Path] | None, typer.Option(metavar="GPX", help="A track that was recorded on the trip; repeatable.")
]
LlmAnswersOption = Annotated[
    bool,
    typer.Option("--allow-llm-answers", help="Where the graph has no answer, take a language model's, unverified."),
]
WhenOption = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="The moment of asking, such as 2027-07-14T09:30 (local time); now by default."),
]


def note_missing_lm(allow_llm_answers: bool, bundle: Path | None) -> None:
    if allow_llm_answers:
        with closing(geosdk.Bundle(bundle).open()) as opened:
            if "lm" not in opened.manifest.parts:
                print("geosdk: The bundle has no language model; `geosdk export lm` adds one.", file=sys.stderr)


def checked_report_path(report: Path | None) -> Path | None:
    if report is None:
        return None
    from geosdk.report import check_report_path

    return check_report_path(report)


def open_photos(names: Sequence[str]) -> list[PhotoFile]:
    if names.count(STDIN) > 1:
        raise typer.BadParameter(f"stdin holds one photo, so give {STDIN} once.")
    return [_from_stdin() if name == STDIN else Path(name) for name in names]


def _from_stdin() -> io.BytesIO:
    from geosdk.photos.sources import open_bytes

    advice = "pipe a photo into it, as in `geosdk locate - < photo.jpg`."
    if sys.stdin is None or sys.stdin.isatty():
        raise PhotoError(f"{STDIN} reads stdin, which is {'a terminal' if sys.stdin else 'closed'}; {advice}")
    with open_bytes(sys.stdin.buffer) as stream:
        photo = io.BytesIO(stream.read())
    if not photo.getbuffer().nbytes:
        raise PhotoError(f"{STDIN} reads stdin, which is empty; {advice}")
    photo.name = "stdin"
    return photo
