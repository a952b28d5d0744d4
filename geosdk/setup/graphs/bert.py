"""A MiniLM-class BERT encoder (Wang et al., "MiniLM")."""

import numpy as np

from geosdk.setup.graphs.builder import CONTRIB, GraphBuilder

LAYERS = 6
HEADS = 12
WIDTH = 384
EPSILON = 1e-12
# The low-rank adapters that the shared graph takes, which are those that training writes.
RANK = 32
# The lowest layers hold word knowledge that needs no tuning, and skipping their gradients saves time.
FROZEN_LAYERS = 1
_ADAPTED = {
    **{f"attention.self.{part}": (WIDTH, WIDTH) for part in ("query", "key", "value")},
    "attention.output.dense": (WIDTH, WIDTH),
    "intermediate.dense": (WIDTH, 4 * WIDTH),
    "output.dense": (4 * WIDTH, WIDTH),
}
ADAPTER_SHAPES = {
    f"encoder.layer.{index}.{name}.weight.{half}": shape
    for index in range(FROZEN_LAYERS, LAYERS)
    for name, (inputs, outputs) in _ADAPTED.items()
    for half, shape in (("down", (RANK, inputs)), ("up", (outputs, RANK)))
}


def build_bert(graph: GraphBuilder, *, is_adapted: bool = False) -> str:
    """Take ``ids`` and ``mask`` (texts x tokens) to one state a token.

    If it ``is_adapted``, an adapter's matrices are inputs too, transposed. Its weights are the same either way.
    """
    ids = graph.input("ids", np.int32, ["texts", "tokens"])
    mask = graph.input("mask", np.int32, ["texts", "tokens"])

    def update(x: str, name: str) -> str:
        for half in (f"{name}.weight.down", f"{name}.weight.up"):
            x = graph.node("MatMul", x, graph.input(half, np.float32, ADAPTER_SHAPES[half][::-1]))
        return x

    def linear(x: str, *names: str) -> str:
        product = graph.linear(x, *names)
        if not (is_adapted and f"{names[0]}.weight.up" in ADAPTER_SHAPES):
            return product
        updates = [update(x, name) for name in names]
        return graph.node("Add", product, graph.node("Concat", *updates, axis=-1) if updates[1:] else updates[0])

    def add_and_norm(x: str, hidden: str, block: str) -> str:
        return graph.layer_norm(graph.node("Add", x, linear(hidden, f"{block}.dense")), f"{block}.LayerNorm", EPSILON)

    x = graph.layer_norm(_embeddings(graph, ids), "embeddings.LayerNorm", EPSILON)
    for index in range(LAYERS):
        layer = f"encoder.layer.{index}"
        qkv = linear(x, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
        x = add_and_norm(x, graph.self_attention(qkv, HEADS, mask), f"{layer}.attention.output")
        hidden = graph.node("Gelu", linear(x, f"{layer}.intermediate.dense"), domain=CONTRIB)
        x = add_and_norm(x, hidden, f"{layer}.output")
    return x


def _embeddings(graph: GraphBuilder, ids: str) -> str:
    """The word table is half of the model, so it is kept in int8 with one scale a word."""
    table = graph.weights("embeddings.word_embeddings.weight")
    scale = np.abs(table).max(axis=1, keepdims=True) / 127
    words = graph.node("Cast", graph.node("Gather", np.round(table / scale).astype(np.int8), ids), to=1)
    words = graph.node("Mul", words, graph.node("Gather", scale, ids))
    positions = graph.weights("embeddings.position_embeddings.weight")
    positions = positions + graph.weights("embeddings.token_type_embeddings.weight")[0]
    used = graph.node("Slice", positions, np.array([0]), graph.node("Shape", ids, start=1))
    return graph.node("Add", words, used)
