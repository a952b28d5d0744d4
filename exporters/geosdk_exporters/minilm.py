"""MiniLM with a low-rank adapter (Hu et al., "LoRA"): the encoder of the policy and of the verifier."""

import ctypes
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from geosdk.reason.text_encoder import ADAPTER_FILE
from geosdk.setup.graphs.bert import EPSILON, FROZEN_LAYERS, HEADS, LAYERS, RANK

WIDTH = 384
# A quarter of a batch is padding, most of which is saved by running texts of like length together.
LENGTH_GROUPS = 3
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def training_device() -> torch.device:
    """A GPU if there is one. On Linux, freed memory is also kept for reuse: page faults took a third of the time."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def product_dtype() -> torch.dtype:
    """Without the instructions, bfloat16 is many times slower than fp32."""
    is_fast = torch.cuda.is_available() or getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return torch.bfloat16 if is_fast else torch.float32


def load_bert(weights: Callable[[str], Any], attention: str = "sdpa") -> Any:
    """A frozen ``BertModel`` of MiniLM's shape, with no dropout. ``weights`` gives each tensor by its name."""
    from transformers import BertConfig, BertModel

    config = BertConfig(
        hidden_size=WIDTH, intermediate_size=4 * WIDTH, num_hidden_layers=LAYERS, num_attention_heads=HEADS,
        layer_norm_eps=EPSILON, hidden_dropout_prob=0, attention_probs_dropout_prob=0, attn_implementation=attention,
    )  # fmt: skip
    model = BertModel(config, add_pooling_layer=False)
    model.load_state_dict({name: torch.as_tensor(weights(name)) for name in model.state_dict()})
    return model.eval().requires_grad_(False)


class AdaptedMiniLM(nn.Module):
    def __init__(self, backbone: Path) -> None:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # on the transformers that optimum needs
            from peft import LoraConfig, inject_adapter_in_model

        super().__init__()
        config = LoraConfig(
            r=RANK,
            lora_alpha=RANK,  # a scale of 1, as set-up adds ``up @ down`` as it is
            target_modules=["query", "key", "value", "dense"],
            layers_to_transform=list(range(FROZEN_LAYERS, LAYERS)),
            layers_pattern="layer",
        )
        self.bert = inject_adapter_in_model(config, load_bert(load_file(backbone / "model.safetensors").__getitem__))
        for name, matrix in self._adapter():
            if name.endswith(".down"):  # the learning rates are set for this spread
                nn.init.normal_(matrix, std=matrix.shape[1] ** -0.5)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The state of each token (0 for padding), and each text's mean state."""
        present, dtype = tokens != 0, product_dtype()
        lengths, states = present.sum(1), torch.zeros(*tokens.shape, WIDTH, device=tokens.device)
        with torch.autocast(tokens.device.type, dtype, enabled=dtype != torch.float32):
            for rows in lengths.argsort(stable=True).chunk(LENGTH_GROUPS):
                cut = rows, slice(int(lengths[rows[-1]]))
                states[cut] = self.bert(input_ids=tokens[cut], attention_mask=present[cut]).last_hidden_state.float()
        states = states * present[..., None]
        return states, states.sum(1) / lengths[:, None]

    def export(self, folder: Path) -> None:
        """Write the adapter in the form that set-up merges into the backbone."""
        save_file({name: matrix.data.half().cpu() for name, matrix in self._adapter()}, folder / ADAPTER_FILE)

    def load(self, folder: Path) -> None:
        """Take up an exported adapter, to train it further."""
        tensors = load_file(folder / ADAPTER_FILE)
        for name, matrix in self._adapter():
            matrix.data.copy_(tensors[name])

    def _adapter(self) -> Iterator[tuple[str, nn.Parameter]]:
        """peft's matrices, by their names in the adapter's file."""
        for name, matrix in self.bert.named_parameters():
            layer, is_adapter, half = name.partition(".lora_")
            if is_adapter:
                yield f"{layer}.weight.{'down' if half.startswith('A') else 'up'}", matrix
