"""``geosdk ask``."""

from typing import Annotated

import typer

import geosdk
from geosdk.cli import text
from geosdk.cli.options import (
    BundleOption,
    DeviceOption,
    EffortOption,
    JsonOption,
    LlmAnswersOption,
    ReportOption,
    ThreadsOption,
    UnitsOption,
    WhenOption,
    checked_report_path,
    note_missing_lm,
    open_photos,
)

app = typer.Typer()


@app.command(context_settings={"allow_extra_args": True})
def ask(
    context: typer.Context,
    question: str,
    photo: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A photo, or - for stdin; repeat for more views.")
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="LAT,LON", help="Where you are; it overrules the photo.")] = None,
    when: WhenOption = None,
    units: UnitsOption = "metric",
    sparql: Annotated[bool, typer.Option("--sparql", help="Show the queries, all facts and other branches.")] = False,
    report: ReportOption = None,
    allow_llm_answers: LlmAnswersOption = False,
    effort: EffortOption = "auto",
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a question about a photo's place, a position or a named place."""
    if stray := context.args:
        raise typer.BadParameter(
            f"{stray[0]!r} follows the question; quote the question, and name a photo with --photo."
        )
    note_missing_lm(allow_llm_answers, bundle)
    page, views = checked_report_path(report), open_photos(photo or ()) or None
    with geosdk.GeoReasoner(bundle, device=device, threads=threads, effort=effort, units=units) as geo:
        answer = geo.ask(question, views, at=at, when=when, allow_llm_answers=allow_llm_answers)
        print(text.json_line(answer) if as_json else text.answer(answer, text.stdout_pen(), in_full=sparql), flush=True)
        if page:
            geo.report(answer, views).save(page)
