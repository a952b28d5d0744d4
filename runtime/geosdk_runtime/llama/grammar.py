"""Greedy decoding within a GBNF grammar."""

import ctypes
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geosdk_runtime.errors import ModelError
from geosdk_runtime.llama.backend import last_error

# Checking a whole vocabulary takes longer than a small model's pass, and one of the best few nearly always fits.
TOP_K_CANDIDATES = (8, 512)
_CANDIDATE = np.dtype([("id", np.intc), ("logit", np.single), ("p", np.single)], align=True)


def one_of(texts: Iterable[str]) -> str:
    """A GBNF expression for any of these texts."""
    return f"({' | '.join(json.dumps(text, ensure_ascii=False) for text in texts)})"


class Grammar:
    """Follows one reply. Close it afterwards."""

    def __init__(self, llama: Any, rules: str, vocabulary: Any) -> None:
        self._llama = llama
        self._sampler = self._llama.llama_sampler_init_grammar(vocabulary, rules.encode(), b"root")
        if not self._sampler:
            raise ModelError(f"llama.cpp refuses a grammar ({last_error()}); install another llama-cpp-python.")

    def close(self) -> None:
        self._llama.llama_sampler_free(self._sampler)

    def take_best(self, logits: NDArray[np.float32]) -> int | None:
        """Advance by the likeliest token that fits, if any does."""
        for count in (*(count for count in TOP_K_CANDIDATES if count < len(logits)), len(logits)):
            fitting = self._fitting(np.argpartition(-logits, count - 1)[:count])
            if len(fitting):
                token = int(fitting[np.argmax(logits[fitting])])
                self._llama.llama_sampler_accept(self._sampler, token)
                return token
        return None

    def _fitting(self, tokens: NDArray[np.intp]) -> NDArray[np.intc]:
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"] = np.sort(tokens)
        pointer = candidates.ctypes.data_as(self._llama.llama_token_data_p)
        array = self._llama.llama_token_data_array(data=pointer, size=len(tokens), selected=-1, sorted=False)
        self._llama.llama_sampler_apply(self._sampler, ctypes.byref(array))
        return np.asarray(candidates["id"][np.isfinite(candidates["logit"])])
