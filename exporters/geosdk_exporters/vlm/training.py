"""``geosdk train vlm``: LoRA on the language model, with the cross-entropy of each reply (equation 8)."""

import json
import random
import zlib
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from geosdk.errors import InputError
from geosdk.setup.bundle import Bundle
from geosdk_exporters.checkpoints import resume, save_checkpoint
from geosdk_exporters.export.hub import open_source
from geosdk_exporters.lora import with_adapter
from geosdk_exporters.prompts import Prompts, save_merged
from geosdk_exporters.vlm.rows import Row, read_rows
from geosdk_runtime.onnx.session import Compute

LEARNING_RATE = 5e-4
BATCH = 4
HELD_OUT_ONE_IN = 6
_IGNORED = -100


def train(
    data: Sequence[Path],
    out: Path,
    *,
    model: str,
    bundle: Path | None = None,
    epochs: int = 3,
    limit: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> dict[str, Any]:
    """Write the merged model to ``out/vlm``, and return its card. A stopped run resumes after its last whole epoch."""
    if threads:
        torch.set_num_threads(threads)
    torch.manual_seed(seed)
    with open_source(model) as source:
        network, prompts = with_adapter(source, sees=True), Prompts(source, sees=True)
        rows = list(read_rows(data, Bundle(bundle), limit, seed, Compute(threads=threads)))
        learned, held_out = ([_Lesson(network, prompts, row) for row in part] for part in _split(rows))
        shown = [(row.reply, row.chat.data, zlib.crc32(np.asarray(row.chat.image).tobytes())) for row in rows]
        inputs = zlib.crc32(repr((source.name, shown, epochs, seed)).encode())
        checkpoint = out / f"checkpoint-{inputs:08x}.safetensors"
        tuned = [parameter for parameter in network.parameters() if parameter.requires_grad]
        optimiser = torch.optim.AdamW(tuned, LEARNING_RATE, weight_decay=0)
        curve = resume(checkpoint, network, optimiser) or [{"epochs": 0, "held_out_loss": _mean_loss(held_out)}]
        for epoch in range(len(curve) - 1, epochs):
            order, losses = random.Random(seed + epoch).sample(learned, len(learned)), []
            for start in tqdm(range(0, len(order), BATCH), f"Epoch {epoch + 1}", unit=" updates", disable=None):
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - (epoch + start / len(order)) / epochs)
                for lesson in order[start : start + BATCH]:
                    torch.autograd.backward((loss := lesson.loss()) / BATCH)
                    losses.append(float(loss.detach()))
                torch.nn.utils.clip_grad_norm_(tuned, 1.0)
                optimiser.step()
                optimiser.zero_grad()
            curve.append({"epochs": epoch + 1, "loss": fmean(losses), "held_out_loss": _mean_loss(held_out)})
            save_checkpoint(checkpoint, network, optimiser, curve)
        save_merged(network, source, out / "vlm")
    card = {"backbone": source.name, "seed": seed, "learned": len(learned), "held_out": len(held_out), "curve": curve}
    (out / "vlm" / "card.json").write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")
    return card


class _Lesson:
    """On a CPU, SmolVLM's frozen vision tower is most of the work and its output is small, so that is kept."""

    def __init__(self, network: Any, prompts: Prompts, row: Row) -> None:
        self._network, self._prompts, self._row = network, prompts, row
        self._seen: Tensor | None = None

    def loss(self) -> Tensor:
        reply = self._prompts.reply(self._row.reply)
        inputs = {name: it.to(self._network.device) for name, it in self._prompts.inputs(self._row.chat, reply).items()}
        if self._seen is not None:
            inputs = {"input_ids": inputs["input_ids"], "image_hidden_states": self._seen}
        labels = torch.full_like(inputs["input_ids"], _IGNORED)
        labels[:, -len(reply) :] = inputs["input_ids"][:, -len(reply) :]
        result = self._network(**inputs, labels=labels, use_cache=False)
        if (seen := getattr(result, "image_hidden_states", None)) is not None:
            self._seen = seen.detach()
        return result.loss  # type: ignore[no-any-return]


@torch.no_grad()
def _mean_loss(lessons: Sequence[_Lesson]) -> float:
    return fmean(float(lesson.loss()) for lesson in lessons)


def _split(rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """By group: one photographer's photos are alike."""
    groups = list(dict.fromkeys(row.group for row in rows))
    if len(groups) < 2:
        raise InputError("Training needs photos of two or more groups, each with a position or a country.")
    held_out = set(groups[::HELD_OUT_ONE_IN])
    return [row for row in rows if row.group not in held_out], [row for row in rows if row.group in held_out]
