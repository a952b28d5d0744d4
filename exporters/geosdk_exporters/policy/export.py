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
from safetensors.torch import load_file, save_file
from torch import Tensor

from geosdk.errors import InputError
from geosdk.knowledge.names import name_key
from geosdk.reason.policy import DECODER_FILE, EARLIER, FROM_LABEL, SYMBOLS_FILE, TAGGER, WORDS_FILE, symbol_key
from geosdk.reason.program.syntax import fixed_symbols
from geosdk_exporters.minilm import WIDTH
from geosdk_exporters.policy.network import BLOCKS, LABEL_SCALE, STATE, PolicyNetwork
from geosdk_exporters.policy.templates import Template


def export_policy(network: PolicyNetwork, templates: Iterable[Template], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    network = copy.deepcopy(network).cpu().eval()
    network.encoder.export(folder)
    vectors = {symbol_key(symbol): row.clone() for symbol, row in zip(fixed_symbols(), network.fixed.data, strict=True)}
    vectors[TAGGER] = torch.cat([network.tagger.weight.data[0], network.tagger.bias.data])
    save_file(
        {**vectors, EARLIER: network.earlier.data, FROM_LABEL: network.from_label.data * LABEL_SCALE},
        folder / SYMBOLS_FILE,
    )
    _export_decoder(network, folder / DECODER_FILE)
    (folder / WORDS_FILE).write_text("\n".join(ordinary_words(templates)) + "\n", encoding="utf-8")


def load_policy(network: PolicyNetwork, folder: Path) -> None:
    """Read back what ``export_policy`` wrote. Symbols that are new since then keep their random vectors."""
    if not (folder / DECODER_FILE).is_file():
        raise InputError(f"{folder.parent} holds no trained policy; give the --out folder of `geosdk train policy`.")
    network.encoder.load(folder)
    vectors = load_file(folder / SYMBOLS_FILE)
    for row, symbol in zip(network.fixed.data, fixed_symbols(), strict=True):
        row.copy_(vectors.get(symbol_key(symbol), row))
    network.earlier.data.copy_(vectors[EARLIER])
    network.from_label.data.copy_(vectors[FROM_LABEL] / LABEL_SCALE)
    if TAGGER in vectors:
        network.tagger.load_state_dict({"weight": vectors[TAGGER][None, :-1], "bias": vectors[TAGGER][-1:]})
    network.decoder.load_state_dict(_decoder_weights(folder / DECODER_FILE))


def _decoder_weights(path: Path) -> dict[str, Tensor]:
    """ONNX keeps the names of biases and norms. Matrices are in the order of their use, transposed."""
    stored = {
        weights.name.removesuffix(".half"): torch.tensor(numpy_helper.to_array(weights).astype(np.float32))
        for weights in onnx.load(path).graph.initializer
    }
    blocks = [f"blocks.{index}" for index in range(BLOCKS)]
    layers = [*(f"{block}.keys_and_values" for block in blocks), "enter.1"]
    layers += [*(f"{block}.{layer}" for block in blocks for layer in ("query", "out.0", "out.2")), "query", "result"]
    matrices = (matrix.T for name, matrix in stored.items() if name.startswith("onnx::MatMul"))
    state = {f"{layer}.weight": matrix for layer, matrix in zip(layers, matrices, strict=True)}
    recurrent = (weights[0] for name, weights in stored.items() if name.startswith("onnx::GRU"))
    for block in blocks:
        parts = (next(recurrent), next(recurrent), *next(recurrent).chunk(2))
        for name, part in zip(("weight_ih", "weight_hh", "bias_ih", "bias_hh"), parts, strict=True):
            update, reset, new = part.chunk(3)
            state[f"{block}.recall.{name}_l0"] = torch.cat([reset, update, new])
    return state | {name: weights for name, weights in stored.items() if not name.startswith("onnx::")}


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
