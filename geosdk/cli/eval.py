"""``geosdk eval``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import geosdk
from geosdk.cli.options import BundleOption, DeviceOption, EffortOption, JsonOption, ThreadsOption, WhenOption
from geosdk.errors import InputError

if TYPE_CHECKING:
    from geosdk.evaluate.ask import AskReport
    from geosdk.evaluate.locate import LocateReport

app = typer.Typer(help="Measure the SDK on labelled photos or questions.", no_args_is_help=True)

ItemsOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write each item's result, as JSON Lines.")]


@app.command("locate")
def evaluate_locate(
    data: Annotated[Path, typer.Argument(help="A CSV of file, lat and lon, or a folder with a labels.csv.")],
    items: ItemsOption = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Score only the first N photos.")] = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Also score the scene and each added stage.")] = False,
    effort: EffortOption = "auto",
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Accuracy by distance and by level, and calibration."""
    from geosdk.evaluate.locate import evaluate_locate

    with geosdk.GeoReasoner(bundle, device=device, threads=threads, effort=effort) as geo:
        _report(evaluate_locate(geo, data, limit=limit, ablate=ablate), items, as_json)


@app.command("ask")
def evaluate_ask(
    data: Annotated[Path, typer.Argument(help="JSON Lines of question, answers and, if need be, at.")],
    photos: Annotated[Path | None, typer.Option(metavar="DIR", help="Ask from these photos instead of `at`.")] = None,
    items: ItemsOption = None,
    when: WhenOption = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="PART", help="Switch off a part, such as pruning, tree or wording."),
    ] = None,
    sentences: Annotated[
        bool, typer.Option(help="Score the rows that have a `reference` by ROUGE, METEOR, BERTScore and F1.")
    ] = True,
    allow_llm_answers: Annotated[
        bool, typer.Option(help="Let the language model answer what the graph cannot.")
    ] = False,
    threads: ThreadsOption = None,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Right, wrong and declined, by kind of question."""
    from geosdk.evaluate.ask import evaluate_ask

    with geosdk.GeoReasoner(bundle, threads=threads, without=without or ()) as geo:
        report = evaluate_ask(
            geo, data, photos=photos, when=when, sentences=sentences, allow_llm_answers=allow_llm_answers
        )
    _report(report, items, as_json)


def _report(report: "AskReport | LocateReport", items: Path | None, as_json: bool) -> None:
    print(report.model_dump_json() if as_json else report.table())
    if items:
        try:
            items.write_text("".join(item.model_dump_json() + "\n" for item in report.items), encoding="utf-8")
        except OSError as error:
            raise InputError(f"{items} cannot be written ({error.strerror}); choose another --items.") from error
