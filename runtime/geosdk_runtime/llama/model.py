"""A GGUF language model, which may also see images. It always takes the likeliest token, so results repeat."""

import ctypes
import operator
import os
import threading
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geosdk_runtime.errors import ModelError
from geosdk_runtime.llama.backend import forget_errors, gpu_layers, last_error, library
from geosdk_runtime.llama.chat import PLAIN_TEMPLATE, Chat, Piece, PieceKind, lay_out
from geosdk_runtime.llama.grammar import Grammar
from geosdk_runtime.llama.projector import Projector
from geosdk_runtime.onnx.session import Compute

MODEL_FILE = "model.gguf"
PROJECTOR_FILE = "mmproj.gguf"
CONTEXT_TOKENS = 2048
# A model that cuts an image into tiles spends several hundred tokens on each.
IMAGE_CONTEXT_TOKENS = 4096
BATCH_TOKENS = 512
Logits = NDArray[np.float32]


class TooLongError(ModelError):
    """A prompt does not fit the model's context."""


class LanguageModel:
    """Threads may share one: they take turns."""

    def __init__(self, path: Path, compute: Compute, projector: Path | None = None) -> None:
        self._llama = llama = library()
        self._compute, self._lock, held = compute, threading.Lock(), ExitStack()
        self._free = weakref.finalize(self, held.close)
        forget_errors()
        loading = llama.llama_model_default_params()
        loading.n_gpu_layers = layers = gpu_layers(compute)
        if not (model := llama.llama_model_load_from_file(os.fsencode(path), loading)):
            raise ModelError(f"{path} does not load ({last_error()}); export it again, or upgrade llama-cpp-python.")
        held.callback(llama.llama_model_free, model)
        running = llama.llama_context_default_params()
        running.n_ctx = self._room = IMAGE_CONTEXT_TOKENS if projector else CONTEXT_TOKENS
        running.n_batch, running.offload_kqv, running.op_offload = BATCH_TOKENS, bool(layers), bool(layers)
        self._context = llama.llama_init_from_model(model, running)
        if not self._context:
            raise ModelError(f"{path} does not start ({last_error()}); free some memory, or choose a smaller model.")
        held.callback(llama.llama_free, self._context)
        self._memory, self._vocabulary = llama.llama_get_memory(self._context), llama.llama_model_get_vocab(model)
        if not self._memory or llama.llama_model_has_encoder(model):
            raise ModelError(f"{path} is no causal language model; choose one that writes text.")
        self._template = (llama.llama_model_chat_template(model, None) or b"").decode() or PLAIN_TEMPLATE
        self._projector: Projector | None = None
        if projector:
            self._projector = Projector(
                projector, model, on_gpu=bool(layers), threads=compute.thread_count, closing=held
            )
        self._position = 0
        self._followed: list[int] = []
        self._openings: dict[tuple[int, ...], Any] = {}

    def close(self) -> None:
        with self._lock:
            self._free()
            del self._llama  # so that a later call fails in Python, and does not reach freed memory

    def tokens(self, text: str, *, marks: bool = False) -> list[int]:
        """Control tokens are plain text, unless ``marks``."""
        content = text.encode(errors="replace")
        found = (self._llama.llama_token * (len(content) + 2))()
        count = self._llama.llama_tokenize(self._vocabulary, content, len(content), found, len(found), False, marks)
        return list(found[:count])

    def reply(self, chat: Chat, grammar: str, most_tokens: int) -> str:
        """The reply that a GBNF grammar allows. One that runs out of tokens is cut short, and may not fit it."""
        written = b""
        with self._lock, closing(Grammar(self._llama, grammar, self._vocabulary)) as bounds:
            self._read(chat)
            for _ in range(min(most_tokens, self._room - self._position)):
                token = bounds.take_best(self._logits())
                if token is None or self._llama.llama_vocab_is_eog(self._vocabulary, token):
                    break
                written += self._spelling(token)
                self._feed([token])
        return written.decode(errors="ignore").strip()

    def chances(self, chat: Chat, words: Sequence[str]) -> NDArray[np.float64]:
        """How likely the reply is to begin with each of these words rather than another of them."""
        logits = self.first_logits(chat).astype(float)
        firsts = [{self.tokens(form)[0] for form in (word, f" {word}")} for word in words]
        shared = set.intersection(*firsts)
        weights = np.array([np.exp(logits[list(its - shared)] - logits.max()).sum() for its in firsts])
        return np.asarray(weights / max(weights.sum(), np.finfo(float).tiny))

    def first_logits(self, chat: Chat) -> Logits:
        with self._lock:
            self._read(chat)
            return self._logits().copy()

    def next_logits(self, opening: Sequence[int], written: Sequence[int]) -> Logits:
        """For a search that backs up: what this shares with the last call is not read again."""
        tokens = [*opening, *written]
        with self._lock:
            self._take_threads()
            shared = sum(takewhile(bool, map(operator.eq, self._followed, tokens[:-1])))
            self._followed = []
            if shared < len(opening) or not self._llama.llama_memory_seq_rm(self._memory, 0, shared, -1):
                self._clear()
                self._feed(opening)
            else:
                self._position = shared
            # One at a time: rounding depends on a batch's size, and must not depend on what was asked before.
            for token in tokens[self._position :]:
                self._feed([token])
            self._followed = tokens
            return self._logits().copy()

    def _read(self, chat: Chat) -> None:
        llama = self._llama
        bos, eos = (token_of(self._vocabulary) for token_of in (llama.llama_vocab_bos, llama.llama_vocab_eos))
        opening, rest = lay_out(chat, self._template, self._spelling(bos).decode(), self._spelling(eos).decode())
        first = self._joined(opening)
        if llama.llama_vocab_get_add_bos(self._vocabulary) and first[:1] != [bos]:
            first.insert(0, bos)
        self._take_threads()
        self._open(first)
        if chat.image is not None:
            if not self._projector:
                raise ModelError("This language model cannot see images; export it as a vlm, with its projector.")
            self._projector.show(chat.image, lambda text: self.tokens(text, marks=True), self._feed, self._feed_chunk)
        self._feed(self._joined(rest))

    def _open(self, tokens: Sequence[int]) -> None:
        """Begin anew with these tokens. There are few different openings, so the state after each is kept."""
        llama, self._followed = self._llama, []
        self._clear()
        if (state := self._openings.get(tuple(tokens))) and llama.llama_state_seq_set_data(
            self._context, state, len(state), 0
        ):
            self._position = len(tokens)
            return
        self._feed(tokens)
        state = (ctypes.c_uint8 * llama.llama_state_seq_get_size(self._context, 0))()
        llama.llama_state_seq_get_data(self._context, state, len(state), 0)
        self._openings[tuple(tokens)] = state

    def _joined(self, pieces: Sequence[Piece]) -> list[int]:
        return [token for piece in pieces for token in self.tokens(piece.text, marks=piece.kind is PieceKind.MARKS)]

    def _feed(self, tokens: Sequence[int]) -> None:
        if self._position + len(tokens) > self._room:
            raise TooLongError(f"The prompt is longer than the language model's {self._room:,} tokens; shorten it.")
        for start in range(0, len(tokens), BATCH_TOKENS):
            count = len(part := tokens[start : start + BATCH_TOKENS])
            array = (self._llama.llama_token * count)(*part)
            batch = self._llama.llama_batch_get_one(array, count)
            # After an image, Qwen2-VL goes on from another position than llama.cpp would infer.
            batch.pos = (self._llama.llama_pos * count)(*range(self._position, self._position + count))
            self._check(self._llama.llama_decode(self._context, batch))
            self._position += count

    def _feed_chunk(self, projector: Any, chunk: Any) -> None:
        after = self._llama.llama_pos(self._position)  # a text chunk adds to it
        evaluate = self._llama.mtmd_cpp.mtmd_helper_eval_chunk_single
        self._check(
            evaluate(projector, self._context, chunk, self._position, 0, BATCH_TOKENS, False, ctypes.byref(after))
        )
        self._position = after.value

    def _check(self, status: int) -> None:
        if status:
            raise ModelError(f"The language model failed ({last_error()}); free some memory, or choose a smaller one.")

    def _logits(self) -> Logits:
        size = self._llama.llama_vocab_n_tokens(self._vocabulary)
        return np.ctypeslib.as_array(self._llama.llama_get_logits_ith(self._context, -1), (size,))

    def _spelling(self, token: int) -> bytes:
        if token < 0:
            return b""
        buffer = ctypes.create_string_buffer(256)
        length = self._llama.llama_token_to_piece(self._vocabulary, token, buffer, len(buffer), 0, True)
        return buffer.raw[: max(length, 0)]

    def _clear(self) -> None:
        self._llama.llama_memory_clear(self._memory, False)
        self._position = 0

    def _take_threads(self) -> None:
        self._llama.llama_set_n_threads(self._context, self._compute.thread_count, self._compute.thread_count)
