"""A large model with a peft adapter, on a GPU if there is one."""

import warnings
from typing import Any

import torch

from geosdk_exporters.export.hub import ModelSource
from geosdk_exporters.minilm import training_device
from geosdk_exporters.prompts import load_model

RANK = 16
# The language model's linear layers, and none of a vision tower's.
TUNED = r"(?!.*(vision|visual|connector)).*\.(\w+_proj|c_attn|c_fc|query_key_value|fc[12])"


def with_adapter(source: ModelSource, *, sees: bool = False) -> Any:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # on the transformers that optimum needs
        from peft import LoraConfig, get_peft_model

    device = training_device()
    # bfloat16 halves a large model's memory. peft keeps the adapter itself in fp32.
    dtype = torch.bfloat16 if device.type == "cuda" and torch.cuda.is_bf16_supported() else torch.float32
    model = load_model(source, sees=sees, dtype=dtype)
    return get_peft_model(model, LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=TUNED)).to(device)
