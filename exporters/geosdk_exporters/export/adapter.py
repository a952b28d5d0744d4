"""MiniLM with the adapter that ``geosdk train policy`` wrote, for the policy or the verifier."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from geosdk.errors import InputError
from geosdk.reason.text_encoder import ADAPTER_FILE
from geosdk.setup.downloads import MINILM
from geosdk.setup.models import adapted_weights
from geosdk.setup.recipe import fingerprint
from geosdk_exporters.export.onnx.graph import ParityCheck, write_graph
from geosdk_exporters.export.onnx.tracing import Feed, Network
from geosdk_exporters.export.pretrained import first_line
from geosdk_exporters.export.staging import ExportStaging
from geosdk_exporters.minilm import WIDTH, load_bert
from geosdk_exporters.policy.batches import load_tokenizer

TOKENIZER_FILE = "tokenizer.json"


def trained_folder(model: str, role: str, marker: str) -> Path | None:
    """The role's folder, given itself or as training's ``--out``. It is known by a ``marker`` file."""
    given = Path(model).expanduser().absolute()
    whole = (path for path in (given / role, given) if (path / marker).is_file() and (path / ADAPTER_FILE).is_file())
    return next(whole, None)


def trained_source(trained: Path) -> str:
    return f"{MINILM.source} with {trained.name}@{fingerprint([trained / ADAPTER_FILE])}"


def text_feed(ids: Sequence[int]) -> Feed:
    row = np.array([ids], np.int32)
    return {"ids": row, "mask": np.ones_like(row)}


def write_adapted(staging: ExportStaging, trained: Path, texts: Sequence[str]) -> tuple[float, list[str]]:
    """Write the part, comparing all the tokens' states for each of the ``texts``."""
    model, tokenizer = _merged(trained), load_tokenizer(str(MINILM.fetch(TOKENIZER_FILE)))
    feeds = [text_feed(tokenizer.encode(text).ids) for text in texts]
    longest = max(feed["ids"].size for feed in feeds)

    def forward(ids: torch.Tensor, mask: torch.Tensor) -> Any:
        return model(input_ids=ids.long(), attention_mask=mask.long())["last_hidden_state"]

    def rows(outputs: Sequence[Sequence[NDArray[Any]]]) -> NDArray[np.float32]:
        return np.stack([np.pad(its[0].ravel(), (0, longest * WIDTH - its[0].size)) for its in outputs])

    with torch.no_grad():
        reference = rows([[forward(*map(torch.tensor, feed.values())).numpy()] for feed in feeds])
    for path in (MINILM.fetch(TOKENIZER_FILE), *trained.iterdir()):
        if path.name != ADAPTER_FILE and path.is_file():
            shutil.copyfile(path, staging.part / path.name)
    return write_graph(staging, Network(str(trained), model, forward, ["states"]), ParityCheck(feeds, reference, rows))


def _merged(trained: Path) -> Any:
    from safetensors import SafetensorError

    try:
        with adapted_weights(trained) as weights:
            return load_bert(weights, attention="eager")
    except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{trained / ADAPTER_FILE} is no adapter of MiniLM ({first_line(error)}); run `geosdk train policy` again."
        ) from error
