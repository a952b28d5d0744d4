"""``geosdk sparql``."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

import geosdk
from geosdk.cli import tables
from geosdk.cli.options import BundleOption, JsonOption

app = typer.Typer()


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


@app.command()
def sparql(
    query: Annotated[str, typer.Argument(help="The query, or - to read it from stdin.")],
    form: Annotated[Format, typer.Option("--format", help="How to print the rows.")] = Format.TABLE,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=0.001, help="Stop it after this long.")] = 30,
    max_rows: Annotated[int, typer.Option(metavar="N", min=1, help="Fail if it gives more rows.")] = 100_000,
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a read-only SPARQL query, with the GeoSPARQL functions."""
    with geosdk.GeoReasoner(bundle) as geo:
        result = geo.sparql(sys.stdin.read() if query == "-" else query, timeout_s=timeout, max_rows=max_rows)
    tables.print_result(result, Format.JSON if as_json else form)
