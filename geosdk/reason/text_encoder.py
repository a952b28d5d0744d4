"""A MiniLM encoder of the bundle, with its tokenizer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from geosdk.storage.reader import Part
from geosdk_runtime.onnx.session import Compute, OnnxSession


class TextEncoder:
    """A text that is too long loses its beginning: a question's point comes last."""

    def __init__(self, part: Part, compute: Compute, most_tokens: int) -> None:
        part.file("weights.bin")
        self._session = OnnxSession(part.file("model.onnx"), compute)
        self.tokenizer = Tokenizer.from_file(str(part.file("tokenizer.json")))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(most_tokens, direction="left")

    def states(self, ids: Sequence[int]) -> NDArray[np.float32]:
        """One state for each token of one text."""
        row = np.array([ids], np.int32)
        return np.asarray(self._session.run(ids=row, mask=np.ones_like(row))[0][0])

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A unit vector for each text: the mean of its states."""
        rows = [self.tokenizer.encode(text).ids for text in texts]
        ids = np.zeros((len(rows), max(map(len, rows))), np.int32)
        for index, row in enumerate(rows):
            ids[index, : len(row)] = row
        mask = (ids != 0).astype(np.int32)
        states = self._session.run(ids=ids, mask=mask)[0]
        sums = (states * mask[..., None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)
