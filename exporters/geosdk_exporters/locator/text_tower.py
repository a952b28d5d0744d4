"""The text tower of one of set-up's encoders, which embeds the prompts."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from geosdk.setup.encoders import LARGE, Encoder
from geosdk_exporters.locator.embeddings import Vectors, embed_once

# SigLIP was trained on text padded to this length, and pools the last position.
TEXT_TOKENS = 64
# The padding of so400m hardly depends on the words, so it is run for this many prompts of each length and then
# predicted. That takes a quarter of the time, at a cosine of 0.99 after centring. SigLIP 2 thinks in its padding.
PADDED_PROMPTS = 6


class TextTower:
    """It is loaded only if a prompt is not in the cache. It runs in bf16."""

    def __init__(self, encoder: Encoder, cache: Path) -> None:
        self._encoder, self._file = encoder, cache / f"text-{encoder.backbone.revision[:8]}.sqlite"
        self._padding: dict[int, list[tuple[Tensor, Tensor, Tensor]]] = {}

    def embed(self, texts: Sequence[str]) -> Vectors:
        lowered = [text.lower() for text in texts]
        if self._encoder != LARGE:
            return embed_once(lowered, self._exact, self._file)
        lengths = [len(ids) for ids in self._tokenizer(lowered, max_length=TEXT_TOKENS, truncation=True)["input_ids"]]
        order = np.argsort(lengths, kind="stable")
        return embed_once([lowered[index] for index in order], self._unpadded, self._file)[np.argsort(order)]

    @torch.inference_mode()
    def _exact(self, batch: Sequence[str]) -> Vectors:
        return _unit(self._tower(self._ids(batch)).pooler_output)

    @torch.inference_mode()
    def _unpadded(self, batch: Sequence[str]) -> Vectors:
        ids = self._ids(batch)
        lengths = (ids != self._tokenizer.pad_token_id).sum(dim=1) + 1
        vectors = np.empty((len(batch), self._encoder.width), np.float32)
        for length in lengths.unique().tolist():
            rows = torch.nonzero(lengths == length)[:, 0]
            if length not in self._padding:
                first, rows = rows[:PADDED_PROMPTS], rows[PADDED_PROMPTS:]
                vectors[first.numpy()], states = self._run(ids[first], list(range(TEXT_TOKENS)))
                if len(first) == PADDED_PROMPTS and length < TEXT_TOKENS - 1:
                    self._padding[length] = [_regressed(layer.float(), length) for layer in states]
            if len(rows):
                run = [*range(min(length, TEXT_TOKENS - 1)), TEXT_TOKENS - 1]
                padding = self._padding.get(length)
                vectors[rows.numpy()] = self._run(ids[rows], run if padding else list(range(TEXT_TOKENS)), padding)[0]
        return vectors

    def _run(
        self, ids: Tensor, positions: list[int], padding: Sequence[tuple[Tensor, Tensor, Tensor]] | None = None
    ) -> tuple[Vectors, list[Tensor]]:
        """The embeddings, and each layer's keys and values. Those of the other positions follow the last one's."""
        x, states = self._tower.embeddings(ids)[:, positions], []
        for number, layer in enumerate(self._tower.encoder.layers):
            attention, normed = layer.self_attn, layer.layer_norm1(x)
            states.append(state := torch.cat([attention.k_proj(normed), attention.v_proj(normed)], dim=-1))
            if padding:
                means, last_mean, slopes = padding[number]
                state = torch.cat([state, torch.addcmul(means, slopes, state[:, -1:] - last_mean)], dim=1)
            parts = (attention.q_proj(normed), *state.chunk(2, dim=-1))
            query, key, value = (part.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2) for part in parts)
            mixed = functional.scaled_dot_product_attention(query, key, value)
            x = x + attention.out_proj(mixed.transpose(1, 2).flatten(2))
            x = x + layer.mlp(layer.layer_norm2(x))
        return _unit(self._tower.head(self._tower.final_layer_norm(x[:, -1]))), states

    def _ids(self, batch: Sequence[str]) -> Tensor:
        tokens = self._tokenizer(list(batch), padding="max_length", max_length=TEXT_TOKENS, truncation=True)
        return torch.tensor(tokens["input_ids"])

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        backbone = self._encoder.backbone
        return AutoTokenizer.from_pretrained(backbone.repository, revision=backbone.revision)

    @cached_property
    def _tower(self) -> Any:
        from transformers import SiglipTextModel

        backbone = self._encoder.backbone
        model = SiglipTextModel.from_pretrained(backbone.repository, revision=backbone.revision, dtype=torch.bfloat16)
        return model.eval().text_model


def _regressed(states: Tensor, length: int) -> tuple[Tensor, Tensor, Tensor]:
    """The padding's mean states, the last position's, and how far each of the first moves with the second."""
    means = states.mean(dim=0)
    padding, last = (states - means)[:, length:-1], (states - means)[:, -1:]
    slopes = (padding * last).sum(dim=(0, 2)) / last.square().sum().clamp(min=1e-6)
    return means[length:-1].bfloat16(), means[-1].bfloat16(), slopes[:, None].bfloat16()


def _unit(vectors: Tensor) -> Vectors:
    return np.asarray(functional.normalize(vectors.float()).numpy(), np.float32)
