"""The vision tower of SigLIP (Zhai et al., "Sigmoid Loss for Language Image Pre-Training") and of SigLIP 2."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from geosdk.setup.encoders import Encoder
from geosdk.setup.graphs.builder import CONTRIB, GraphBuilder
from geosdk.setup.graphs.merging import Tokens

EPSILON = 1e-6
_TOWER = "vision_model"


def build_vision_tower(graph: GraphBuilder, encoder: Encoder) -> list[str]:
    """Take ``pixels``, one square RGB image of bytes, to its embedding. ``fast`` turns token merging on.

    The second output has the embedding as its first row. With ``dense``, each token follows as if it alone were
    pooled (Zhou et al., "MaskCLIP").

    One image a run: int8 picks its activation scale per run, so batch mates would change a result.
    """
    x = _patches(graph, graph.input("pixels", np.uint8, [encoder.side_px, encoder.side_px, 3]), encoder)
    tokens = Tokens(graph, graph.switch("fast"), encoder.patches)
    for index in range(encoder.layers):
        layer = f"{_TOWER}.encoder.layers.{index}"
        x = graph.node("Add", x, _attention(graph, x, layer, tokens, encoder.heads))
        if index in encoder.merged:
            x = tokens.merge(x, encoder.merged[index])
        x = _add_mlp(graph, x, f"{layer}.layer_norm2", f"{layer}.mlp")
    pooled = _pool(graph, graph.layer_norm(x, f"{_TOWER}.post_layernorm", EPSILON), tokens.log_sizes(), encoder)
    pooled = _add_mlp(graph, pooled, f"{_TOWER}.head.layernorm", f"{_TOWER}.head.mlp")
    rows = graph.node("Reshape", pooled, np.array([-1, encoder.width]))
    return [graph.node("Reshape", graph.node("Gather", rows, np.array([0])), np.array([-1])), rows]


def _patches(graph: GraphBuilder, pixels: str, encoder: Encoder) -> str:
    """The patch convolution as one product, with the scaling of pixels to [-1, 1] folded in."""
    patch, across = encoder.patch_px, encoder.side_px // encoder.patch_px
    x = graph.node("Reshape", pixels, np.array([across, patch, across, patch * 3]))
    x = graph.node("Reshape", graph.node("Transpose", x, perm=[0, 2, 1, 3]), np.array([1, across**2, -1]))
    x = graph.node("Cast", x, to=1)
    kernel = graph.weights(f"{_TOWER}.embeddings.patch_embedding.weight").transpose(2, 3, 1, 0)
    kernel = kernel.reshape(-1, encoder.width)
    bias = graph.weights(f"{_TOWER}.embeddings.patch_embedding.bias") - kernel.sum(axis=0)
    positions = _resized(graph.weights(f"{_TOWER}.embeddings.position_embedding.weight"), across)
    return graph.affine(x, kernel / np.float32(127.5), bias + positions)


def _resized(positions: NDArray[np.float32], across: int) -> NDArray[np.float32]:
    """The position embeddings for a grid of another size than the model was trained on."""
    trained = round(len(positions) ** 0.5)
    planes = (Image.fromarray(plane.reshape(trained, trained)) for plane in np.ascontiguousarray(positions.T))
    resized = np.array([plane.resize((across, across), Image.Resampling.BICUBIC) for plane in planes], np.float32)
    return resized.reshape(len(resized), -1).T


def _attention(graph: GraphBuilder, x: str, layer: str, tokens: Tokens, heads: int) -> str:
    """The smoothing of the output's product is folded into the values, as attention only mixes them."""
    names, out = [f"{layer}.self_attn.{part}_proj" for part in "qkv"], f"{layer}.self_attn.out_proj"
    (weight, bias), (out_weight, out_bias) = graph.layer(*names), graph.layer(out)
    normed, weight = _normed(graph, x, f"{layer}.layer_norm1", names[0], weight)
    if (shift := graph.shift(out, out_weight)) is not None:
        factors = np.concatenate([np.ones(2 * len(shift), np.float32), 1 / shift])
        weight, bias, out_weight = weight * factors, bias * factors, out_weight * shift[:, None]
    return graph.product(tokens.attend(graph.product(normed, names[0], weight, bias), heads), out, out_weight, out_bias)


def _add_mlp(graph: GraphBuilder, x: str, norm: str, mlp: str) -> str:
    """The few hidden units with huge values stay in fp32 (Dettmers et al., "LLM.int8()"), and set no int8 range."""
    (up, up_bias), (down, down_bias) = graph.layer(f"{mlp}.fc1"), graph.layer(f"{mlp}.fc2")
    normed, up = _normed(graph, x, norm, f"{mlp}.fc1", up)
    wild, tame = graph.outliers(f"{mlp}.fc2", len(down))
    hidden = graph.node("FastGelu", graph.product(normed, f"{mlp}.fc1", up[:, tame], up_bias[tame]), domain=CONTRIB)
    if len(wild):
        exact = graph.node("FastGelu", graph.node("MatMul", normed, up[:, wild]), up_bias[wild], domain=CONTRIB)
        x = graph.node("Add", x, graph.node("MatMul", exact, down[wild]))
    return graph.node("Add", x, graph.product(hidden, f"{mlp}.fc2", down[tame], down_bias))


def _normed(
    graph: GraphBuilder, x: str, norm: str, reader: str, weight: NDArray[np.float32]
) -> tuple[str, NDArray[np.float32]]:
    """A layer norm with its ``reader``'s smoothing folded in, and the reader's weight to match."""
    scale, bias = graph.weights(f"{norm}.weight"), graph.weights(f"{norm}.bias")
    if (shift := graph.shift(reader, weight)) is not None:
        scale, bias, weight = scale / shift, bias / shift, weight * shift[:, None]
    return graph.node("LayerNormalization", x, scale, bias, epsilon=EPSILON), weight


def _pool(graph: GraphBuilder, tokens: str, log_sizes: str, encoder: Encoder) -> str:
    """Attention from the learned probe. The probe is constant, so it is folded into the keys."""
    head, heads, width, depth = f"{_TOWER}.head", encoder.heads, encoder.width, encoder.width // encoder.heads
    to_query, to_key, to_value = np.split(graph.weights(f"{head}.attention.in_proj_weight"), 3)
    query_bias, _, value_bias = np.split(graph.weights(f"{head}.attention.in_proj_bias"), 3)
    query = (to_query @ graph.weights(f"{head}.probe").ravel() + query_bias).reshape(heads, depth)
    to_score = np.einsum("hd,hdw->wh", query, to_key.reshape(heads, depth, width)) / np.float32(depth**0.5)
    attention = graph.node("Softmax", graph.node("Add", graph.node("MatMul", tokens, to_score), log_sizes), axis=1)
    mixed = graph.node("MatMul", graph.node("Transpose", attention, perm=[0, 2, 1]), tokens)
    mixed = graph.node("Reshape", mixed, np.array([heads, 1, width]))

    def with_tokens() -> list[str]:
        return [graph.node("Concat", mixed, graph.node("Expand", tokens, np.array([heads, 1, 1])), axis=1)]

    (rows,) = graph.either(graph.switch("dense"), with_tokens, lambda: [mixed])
    values = graph.node("MatMul", rows, to_value.reshape(heads, depth, width).transpose(0, 2, 1))
    values = graph.node("Reshape", graph.node("Transpose", values, perm=[1, 0, 2]), np.array([1, -1, width]))
    values = graph.node("Add", values, value_bias)
    return graph.linear(values, f"{head}.attention.out_proj", exact=True)
