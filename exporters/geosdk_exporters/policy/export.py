"""Writing a trained policy as the files that set-up merges into MiniLM."""

import copy
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from safetensors.torch import save_file

from geosdk.knowledge.names import name_key
from geosdk.reason.policy import DECODER_FILE, EARLIER, FROM_LABEL, SYMBOLS_FILE, WORDS_FILE, symbol_key
from geosdk.reason.program.syntax import fixed_symbols
from geosdk_exporters.minilm import WIDTH
from geosdk_exporters.policy.network import BLOCKS, LABEL_SCALE, STATE, PolicyNetwork
from geosdk_exporters.policy.templates import Template


def export_policy(network: PolicyNetwork, templates: Iterable[Template], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    network = copy.deepcopy(network).cpu().eval()
    network.encoder.export(folder)
    vectors = {symbol_key(symbol): row.clone() for symbol, row in zip(fixed_symbols(), network.fixed.data, strict=True)}
    save_file(
        {**vectors, EARLIER: network.earlier.data, FROM_LABEL: network.from_label.data * LABEL_SCALE},
        folder / SYMBOLS_FILE,
    )
    _export_decoder(network, folder / DECODER_FILE)
    (folder / WORDS_FILE).write_text("\n".join(ordinary_words(templates)) + "\n", encoding="utf-8")


def ordinary_words(templates: Iterable[Template]) -> list[str]:
    """The templates hold no names, so their words tell the linker that "nice" and "bath" are seldom towns."""
    texts = (re.sub(r"\{.*?\}", " ", template.text) for template in templates)
    words = {word for text in texts for word in re.findall(r"(?<![\w'])[a-z]+(?:'[a-z]+)?\b|^[A-Z][a-z']+\b", text)}
    return sorted({name_key(word) for word in words})


def _export_decoder(network: PolicyNetwork, path: Path) -> None:
    sample = (torch.zeros(1, 1, WIDTH), torch.zeros(1, 1, BLOCKS * STATE), torch.zeros(1, 5, WIDTH))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.decoder,
            sample,
            path,
            input_names=["symbol", "state", "memory"],
            output_names=["next_state", "query", "result"],
            dynamic_axes={"memory": {1: "tokens"}},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load(path)
    for weights in model.graph.initializer:  # stored as fp16 to halve the file; loading folds the casts away
        if weights.data_type == onnx.TensorProto.FLOAT:
            name = weights.name
            weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights).astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)
