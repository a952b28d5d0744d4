"""``geosdk batch``."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from geosdk._display import harmless
from geosdk.cli.options import (
    BundleOption,
    DeviceOption,
    EffortOption,
    JsonOption,
    LlmAnswersOption,
    ReportOption,
    ThreadsOption,
    TrackOption,
    UnitsOption,
    WhenOption,
    note_missing_lm,
)

app = typer.Typer()


class _BareRay(TyperCommand):
    """Typer has no option whose value may be left out, so a bare ``--ray`` is given one here."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_bare = (after.startswith("-") or os.path.lexists(after) for after in [*args[1:], "-"])
        words = ["--ray=local" if word == "--ray" and bare else word for word, bare in zip(args, is_bare, strict=False)]
        return super().parse_args(ctx, words)


@app.command(cls=_BareRay)
def batch(
    source: Annotated[Path, typer.Argument(metavar="FOLDER|CSV|JSONL")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="A .jsonl, .csv or .geojson file.")],
    question: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Ask this of each row that has no question; repeatable.")
    ] = None,
    positions: Annotated[bool, typer.Option(help="Use the manifest's positions, which overrule its photos.")] = True,
    trip: Annotated[bool, typer.Option("--trip", help="Locate the photos together, by their times.")] = False,
    track: TrackOption = None,
    when: WhenOption = None,
    units: UnitsOption = "metric",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")] = False,
    ray: Annotated[
        str | None, typer.Option(metavar="[ADDRESS]", help="Run on a Ray cluster; with no address, on a local one.")
    ] = None,
    report: ReportOption = None,
    allow_llm_answers: LlmAnswersOption = False,
    effort: EffortOption = "auto",
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Locate or ask for every photo of a folder, or row of a manifest. Run it again to resume."""
    from geosdk.batch import run_batch

    note_missing_lm(allow_llm_answers, bundle)
    try:
        summary = run_batch(
            source, out, questions=question or (), positions=positions, when=when, overwrite=overwrite, ray=ray,
            bundle=bundle, device=device, threads=threads, effort=effort, units=units,
            allow_llm_answers=allow_llm_answers, report=report, trip=trip, track=track,
        )  # fmt: skip
    except KeyboardInterrupt:
        again = "without --overwrite" if overwrite else "again"
        print(f"geosdk: Stopped. The finished rows are kept; run the command {again} to go on.", file=sys.stderr)
        raise
    print(harmless(summary), file=sys.stderr)
    if as_json:
        print(summary.model_dump_json())
    raise typer.Exit(int(summary.statuses.get("error") == summary.rows))
