"""A MiniLM encoder of the bundle, with its tokenizer."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from geosdk.storage.reader import Part
from geosdk_runtime.onnx.session import Compute, OnnxSession

ADAPTER_FILE = "adapter.safetensors"
ADAPTED_GRAPH_FILE = "adapted.onnx"
# A run takes a third of a megabyte for each short text.
MAX_TEXTS = 16
# A chatty question, and a chain of steps after it.
MAX_TOKENS = 192


def adapter_inputs(part: Part) -> dict[str, NDArray[np.float32]]:
    """A part's adapter, as the reader's second graph takes it."""
    return {name: np.ascontiguousarray(it.T, np.float32) for name, it in load_file(part.file(ADAPTER_FILE)).items()}


class TextEncoder:
    """A text that is too long loses its beginning: a question's point comes last.

    A part that holds only an adapter runs on the weights of ``reader``.
    """

    def __init__(self, part: Part, compute: Compute, reader: "TextEncoder | None" = None) -> None:
        self._part: Part = part
        self._compute = compute
        self._adapter: dict[str, NDArray[np.float32]] = {}
        if reader and "model.onnx" not in part.record.files:
            self._session, self._adapter, part = reader._adapted, adapter_inputs(part), reader._part
        else:
            part.file("weights.bin")
            self._session = OnnxSession(part.file("model.onnx"), compute)
        self.tokenizer: Tokenizer = reader.tokenizer if reader and reader._part is part else _tokenizer(part)

    @cached_property
    def _adapted(self) -> OnnxSession:
        return OnnxSession(self._part.file(ADAPTED_GRAPH_FILE), self._compute)

    def states(self, ids: Sequence[int]) -> NDArray[np.float32]:
        """One state for each token of one text."""
        row = np.array([ids], np.int32)
        return np.asarray(self._session.run(ids=row, mask=np.ones_like(row), **self._adapter)[0][0])

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A unit vector for each text: the mean of its states."""
        if len(texts) > MAX_TEXTS:
            return np.concatenate([self.embed(texts[at : at + MAX_TEXTS]) for at in range(0, len(texts), MAX_TEXTS)])
        rows = [self.tokenizer.encode(text).ids for text in texts]
        ids = np.zeros((len(rows), max(map(len, rows))), np.int32)
        for index, row in enumerate(rows):
            ids[index, : len(row)] = row
        mask = (ids != 0).astype(np.int32)
        states = self._session.run(ids=ids, mask=mask, **self._adapter)[0]
        sums = (states * mask[..., None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


def _tokenizer(part: Part) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(part.file("tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS, direction="left")
    return tokenizer
