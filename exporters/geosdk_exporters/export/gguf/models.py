"""Exporting the ``lm`` and the ``vlm`` as GGUF, or taking ready-made files as they are."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from geosdk.errors import InputError, ModelError
from geosdk.locate.evidence import VOTE_FILE
from geosdk.locate.vlm import shown
from geosdk.photos.decode import read_photo
from geosdk.reason.language.prompting import chat_for
from geosdk.setup.bundle import Bundle
from geosdk.setup.parts import SAMPLE_PHOTO
from geosdk.setup.recipe import OWN, fingerprint
from geosdk.storage.change import change
from geosdk_exporters.export.gguf.converter import convert
from geosdk_exporters.export.gguf.files import GgufFiles, is_gguf, ready_made
from geosdk_exporters.export.gguf.votes import vote_for
from geosdk_exporters.export.hub import ModelSource, open_source
from geosdk_exporters.export.parity import Exported, Precision, check_parity
from geosdk_runtime.llama.backend import library
from geosdk_runtime.llama.chat import Chat
from geosdk_runtime.llama.model import MODEL_FILE, PROJECTOR_FILE, LanguageModel
from geosdk_runtime.onnx.session import Compute

QUESTIONS = ("How long is the river that flows through Cairo?", "Question: Which language is spoken in Brazil?")


def export_lm(model: str, bundle: Bundle, *, precision: Precision = "int8", threads: int | None = None) -> Exported:
    chats = [chat_for("split", QUESTIONS[0]), chat_for("passage", QUESTIONS[1])]
    return _export("lm", model, None, bundle, precision, chats, Compute("cpu", threads), lambda folder, name: [])


def export_vlm(
    model: str,
    bundle: Bundle,
    *,
    precision: Precision = "int8",
    projector: Path | None = None,
    fit: Sequence[Path] = (),
    limit: int | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Exported:
    """Its vote is measured on at most ``limit`` of the labelled photos of ``fit``."""
    photo, compute = read_photo(SAMPLE_PHOTO).image, Compute(device, threads)

    def add_vote(folder: Path, name: str) -> list[str]:
        vote, note = vote_for(folder, name, bundle, fit, limit, compute)
        (folder / VOTE_FILE).write_text(vote.model_dump_json(), encoding="utf-8")
        return [note]

    chats = [shown([photo], [photo.crop((0, 0, 320, 240))], ["Pagodas stand in East Asia."])]
    return _export("vlm", model, projector, bundle, precision, chats, compute, add_vote)


@contextmanager
def own_part(bundle: Bundle, role: str, name: str, licence: str, precision: str) -> Iterator[Path]:
    """An empty folder that becomes the part if the block ends well."""
    with change(bundle.path) as pending:
        recipe = OWN + fingerprint([name, precision])
        with pending.write(role, recipe=recipe, source=name, licence=licence) as folder:
            yield folder
        pending.manifest.parts[role].about["precision"] = precision


def centred(logits: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
    """An offset shared by all tokens changes no probability, and would flatter a cosine."""
    return np.stack([row - row.mean() for row in logits])


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def _export(
    role: str,
    model: str,
    projector: Path | None,
    bundle: Bundle,
    precision: Precision,
    chats: Sequence[Chat],
    compute: Compute,
    finish: Callable[[Path, str], list[str]],
) -> Exported:
    library()  # without llama.cpp, fail before any download
    sees, cosine = role == "vlm", None
    if projector and not is_gguf(model):
        raise InputError(f"--mmproj goes with a ready-made .gguf; {model} has its projector converted with it.")
    with ready_made(model, projector, sees=sees) if is_gguf(model) else open_source(model) as source:
        kept = source.precision if isinstance(source, GgufFiles) else precision
        with own_part(bundle, role, source.name, source.licence, kept) as folder:
            if isinstance(source, GgufFiles):
                for name, path in source.files.items():
                    shutil.copyfile(path, folder / name)
                if not np.isfinite(_logits(folder, chats, compute)).all():
                    raise ModelError(f"{model} gives no usable output; copy it again. The bundle is as it was.")
            else:
                expected = _expected(source, chats, sees)
                _convert(source, folder, precision, sees)
                cosine = check_parity(source.name, precision, _logits(folder, chats, compute), expected)
            notes = finish(folder, source.name)
        size = size_of(folder)
    return Exported(role=role, source=source.name, precision=kept, size_bytes=size, cosine=cosine, notes=notes)


def _convert(source: ModelSource, folder: Path, precision: Precision, sees: bool) -> None:
    convert(source, folder / MODEL_FILE, precision)
    if sees:
        settings = source.settings("preprocessor_config.json")
        if tile := settings.get("max_image_size"):  # SmolVLM would otherwise enlarge the sheet to 16 tiles first
            (path := source.folder / "preprocessor_config.json").unlink()  # a link to the user's file
            path.write_text(json.dumps({**settings, "size": tile}), encoding="utf-8")
        convert(source, folder / PROJECTOR_FILE, precision, projector=True)


def _logits(folder: Path, chats: Sequence[Chat], compute: Compute) -> NDArray[np.float32]:
    projector = folder / PROJECTOR_FILE
    with closing(LanguageModel(folder / MODEL_FILE, compute, projector if projector.exists() else None)) as model:
        return centred([model.first_logits(chat) for chat in chats])


def _expected(source: ModelSource, chats: Sequence[Chat], sees: bool) -> NDArray[np.float32]:
    import torch

    from geosdk_exporters.prompts import Prompts, load_model

    model, prompts = load_model(source, sees=sees), Prompts(source, sees=sees)
    with torch.inference_mode():
        return centred([model(**prompts.inputs(chat)).logits[0, -1].numpy() for chat in chats])
