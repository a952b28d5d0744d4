"""Loading a source with transformers, whole or not at all."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from geosdk.errors import GeoSDKError, ModelError
from geosdk_exporters.export.hub import ModelSource


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


@contextmanager
def loading(source: ModelSource) -> Iterator[None]:
    try:
        yield
    except GeoSDKError:
        raise
    except Exception as error:  # the libraries' errors share no narrower base
        raise ModelError(
            f"{source.name} does not load ({first_line(error)}); check that it is complete, with its settings, "
            "tokenizer and weights, or choose another model."
        ) from error


def architecture(source: ModelSource, role: str, known: Collection[str], advice: str) -> str:
    """The ``model_type`` of its settings, if it is one of the ``known``."""
    if (stated := str(source.settings().get("model_type", "not stated"))) not in known:
        raise ModelError(f"{source.name} cannot be the {role}, as its architecture is {stated}; choose {advice}.")
    return stated


def load_model(source: ModelSource, auto_class: Any, **settings: Any) -> Any:
    """In fp32, with plain attention, which traces to standard operators."""
    from transformers import AutoConfig

    with loading(source):
        config = AutoConfig.from_pretrained(source.folder, trust_remote_code=False)
        config.update(settings)
        model, report = auto_class.from_pretrained(
            source.folder, config=config, dtype=torch.float32, attn_implementation="eager",
            trust_remote_code=False, use_safetensors=True, output_loading_info=True,
        )  # fmt: skip
    # transformers makes up what is missing at random, and such an export would match it perfectly.
    if missing := report["missing_keys"]:
        raise ModelError(
            f"{source.name} has no weights for {min(missing)} of a {type(model).__name__}; "
            "choose a model that was trained for this task."
        )
    return model.eval().requires_grad_(False)


def load_tokenizer(source: ModelSource) -> Any:
    from transformers import AutoTokenizer

    with loading(source):
        return AutoTokenizer.from_pretrained(source.folder, trust_remote_code=False)


def load_image_processor(source: ModelSource) -> Any:
    from transformers import AutoImageProcessor

    with loading(source):
        return AutoImageProcessor.from_pretrained(source.folder, trust_remote_code=False, use_fast=False)
