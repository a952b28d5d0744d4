"""The ``geosdk`` command. Results go to stdout and all else to stderr.

Each command imports the SDK only when it runs, so that ``--help`` is instant.
"""

import io
import os
import sys

import typer

from geosdk._display import harmless
from geosdk.cli import (
    ask,
    batch,
    chat,
    doctor,
    eval,
    export,
    find,
    generate,
    index,
    kb,
    locate,
    nearby,
    reverse,
    setup,
    sparql,
    tag,
    train,
)
from geosdk.errors import GeoSDKError

app = typer.Typer(
    help="Say where a photo was taken and answer questions about places, offline.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (ask, chat, locate, nearby, find, reverse, batch, tag, sparql, setup, doctor, generate):
    app.add_typer(command.app)
app.add_typer(kb.app, name="kb")
app.add_typer(index.app, name="index")
app.add_typer(eval.app, name="eval")
app.add_typer(train.app, name="train")
app.add_typer(export.app, name="export")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"geosdk {version('geosdk')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None: ...


def main() -> None:
    """Exit 0 for a result, 1 for a failure and 2 for wrong usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # place names must not crash a console that cannot show them
        sys.stdout.reconfigure(errors="replace", encoding=None if sys.stdout.isatty() else "utf-8")
    try:
        try:
            app(prog_name="geosdk")
        finally:
            sys.stdout.flush()  # here, as a failure at exit could not be explained
    except GeoSDKError as error:
        print(f"geosdk: {harmless(' '.join(str(error).split()))}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        sys.exit("geosdk: The memory ran out; close other programs, or give a smaller input.")
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"geosdk: {error}; check the path and the free space.")
