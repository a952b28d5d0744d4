"""Giving a model under transformers the very tokens that llama.cpp is given."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from geosdk_exporters.export.hub import ModelSource
from geosdk_exporters.export.pretrained import load_tokenizer, loading
from geosdk_runtime.llama.chat import PLAIN_TEMPLATE, Chat, Piece, PieceKind, lay_out


class Prompts:
    """For a language model or, if it ``sees``, a vision-language model."""

    def __init__(self, source: ModelSource, *, sees: bool = False) -> None:
        from transformers import AutoProcessor

        with loading(source):
            self.processor = AutoProcessor.from_pretrained(source.folder, trust_remote_code=False) if sees else None
        self.tokenizer = self.processor.tokenizer if self.processor else load_tokenizer(source)
        self._template = self.tokenizer.chat_template or getattr(self.processor, "chat_template", None)

    def content(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, split_special_tokens=True)["input_ids"])

    def reply(self, text: str) -> list[int]:
        """The tokens of a whole reply, with the one that ends a turn."""
        begun = lay_out(Chat("", "?", begun=text), self._template or PLAIN_TEMPLATE, "", "")[1][-1]
        return [*self.content(begun.text), self.tokenizer.eos_token_id]

    def inputs(self, chat: Chat, after: Sequence[int] = ()) -> dict[str, Tensor]:
        """A batch of one: the chat's tokens and then those ``after``, with its image."""
        tokenizer = self.tokenizer
        template = self._template or PLAIN_TEMPLATE
        opening, rest = lay_out(chat, template, tokenizer.bos_token or "", tokenizer.eos_token or "")
        seen = {} if chat.image is None else self._seen(Image.fromarray(chat.image))
        image_tokens = seen.pop("input_ids")[0].tolist() if seen else []
        tokens = [token for piece in (*opening, *rest) for token in self._tokens(piece, image_tokens)]
        if tokenizer("")["input_ids"][:1] == [tokenizer.bos_token_id] != tokens[:1]:
            tokens.insert(0, tokenizer.bos_token_id)
        pixels = {name: value for name, value in seen.items() if "pixel" in name or "image" in name}
        return {"input_ids": torch.tensor([[*tokens, *after]]), **pixels}

    def _tokens(self, piece: Piece, image_tokens: list[int]) -> list[int]:
        if piece.kind is PieceKind.MARKS:
            return list(self.tokenizer(piece.text, add_special_tokens=False)["input_ids"])
        return image_tokens if piece.kind is PieceKind.IMAGE else self.content(piece.text)

    def _seen(self, image: Image.Image) -> dict[str, Any]:
        """The image's pixels, whole, and the tokens that its template and processor put in its place."""
        assert self.processor
        said = {"type": "text", "text": "\ue000"}
        plain, shown = (
            self.processor.apply_chat_template([{"role": "user", "content": parts}], tokenize=False)
            for parts in ([said, said], [said, {"type": "image"}, said])
        )
        marks = shown.split("\ue000")[1].replace(plain.split("\ue000")[1], "", 1)
        resizer = self.processor.image_processor
        if hasattr(resizer, "max_image_size"):  # SmolVLM
            resizer.do_image_splitting, resizer.size = False, resizer.max_image_size
        return dict(self.processor(images=[image], text=marks, add_special_tokens=False, return_tensors="pt"))


def load_model(source: ModelSource, *, sees: bool = False, dtype: torch.dtype = torch.float32) -> Any:
    from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

    kind = AutoModelForImageTextToText if sees else AutoModelForCausalLM
    with loading(source):
        model = kind.from_pretrained(source.folder, trust_remote_code=False, use_safetensors=True, dtype=dtype).eval()
    for module in model.modules():
        if type(module).__name__ in ("Idefics3VisionEmbeddings", "SmolVLMVisionEmbeddings"):
            module.position_embedding.register_forward_pre_hook(_in_order)
    return model


def _in_order(_: object, arguments: tuple[Tensor]) -> tuple[Tensor]:
    """transformers 4.57 rounds SmolVLM's patch positions down by one. The model was trained, and llama.cpp runs it,
    with the patches of a whole tile numbered in order.
    """
    (positions,) = arguments
    return (torch.arange(positions.shape[1], device=positions.device).expand_as(positions),)


def save_merged(tuned: Any, source: ModelSource, out: Path) -> None:
    """Write a peft model as a plain one, with the source's tokenizer and settings: the converter takes no adapter."""
    tuned.merge_and_unload().cpu().save_pretrained(out)
    for path in source.folder.iterdir():
        if "safetensors" not in path.name and path.name != "config.json":
            (out / path.name).write_bytes(path.read_bytes())
