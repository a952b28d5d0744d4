"""``geosdk chat``."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

import geosdk
from geosdk._display import harmless
from geosdk.cli import text
from geosdk.cli.options import (
    BundleOption,
    DeviceOption,
    JsonOption,
    ThreadsOption,
    UnitsOption,
    WhenOption,
    open_photos,
)
from geosdk.reason.context import check_question

app = typer.Typer()
FAREWELLS = ("quit", "exit", "bye")


@app.command()
def chat(
    at: Annotated[str | None, typer.Option(metavar="LAT,LON", help="Where you are; it overrules the photo.")] = None,
    photo: Annotated[list[str] | None, typer.Option(metavar="FILE", help="A photo; repeat for more views.")] = None,
    when: WhenOption = None,
    units: UnitsOption = "metric",
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer one question a line, each following on from the last. An end of input or "quit" ends it."""
    with geosdk.GeoReasoner(bundle, device=device, threads=threads, units=units) as geo:
        shown = geo.locate(open_photos(photo)) if photo else None
        answer = None
        for question in _questions():
            try:
                check_question(question)
            except geosdk.InputError as error:
                print(error, file=sys.stderr)
                continue
            answer = geo.ask(question, shown, at=at, when=when, after=answer)
            print(text.json_line(answer) if as_json else harmless(answer.text), flush=True)


def _questions() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or line.strip().casefold() in FAREWELLS:
            return
        if line.strip():
            yield line.strip()
