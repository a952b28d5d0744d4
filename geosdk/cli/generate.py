"""``geosdk generate``."""

import json
import re
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

import geosdk
from geosdk.cli.options import BundleOption, JsonOption
from geosdk.errors import InputError

app = typer.Typer()


@app.command()
def generate(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The JSON Lines file to write.")],
    count: Annotated[int, typer.Option(metavar="N", min=1, help="How many questions.")] = 1000,
    seed: Annotated[int, typer.Option(metavar="S", min=0, help="The same seed gives the same set.")] = 0,
    hops: Annotated[str, typer.Option(metavar="RANGE", help="Queries a question, such as 3 or 2-4.")] = "2-4",
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make multi-hop questions, with answers and evidence, from the bundle's snapshots."""
    from tqdm import tqdm

    from geosdk.knowledge.base import KnowledgeBase
    from geosdk_exporters.generator.rows import generate

    bounds = re.fullmatch(r"([1-9])(?:-([1-9]))?", hops)
    if bounds is None or bounds[1] > (bounds[2] or bounds[1]):
        raise typer.BadParameter(f"{hops!r} is no range within 1 to 9, such as 2-4.", param_hint="--hops")
    with closing(geosdk.Bundle(bundle).open()) as opened, closing(KnowledgeBase(opened.part("knowledge"))) as knowledge:
        rows = generate(knowledge, count, seed=seed, hops=(int(bounds[1]), int(bounds[2] or bounds[1])))
        try:
            with out.open("w", encoding="utf-8", newline="\n") as file:
                for row in tqdm(rows, "Generating", count, leave=False, disable=None):
                    print(row.model_dump_json(exclude={"tolerance", "photo"}), file=file)
        except OSError as error:
            raise InputError(f"{out} cannot be written ({error.strerror}); choose another --out.") from error
    print(json.dumps({"file": str(out), "count": count}) if as_json else f"Wrote {count} questions to {out}")
