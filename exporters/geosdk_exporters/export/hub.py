"""A model by hub name or folder. Only settings, vocabularies and safetensors are taken: no code and no pickle."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from geosdk.errors import DownloadError, InputError
from geosdk.setup.recipe import fingerprint

SAFE_PATTERNS = ("*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "README.md")
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w.-]+))?")


@dataclass(frozen=True)
class ModelSource:
    """``name`` is ``REPOSITORY@REVISION``, or a folder's name and a hash of its weights."""

    folder: Path
    name: str
    licence: str

    def settings(self, file: str = "config.json") -> dict[str, Any]:
        """One of its JSON files; empty if it has none of that name."""
        if not (self.folder / file).exists():
            return {}
        try:
            return dict(json.loads((self.folder / file).read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{file} of {self.name} is no JSON object; copy the model again.") from error


@contextmanager
def open_source(model: str | Path) -> Iterator[ModelSource]:
    """The folder that it yields holds the safe files alone, so that no loader can fall back on another."""
    is_local = Path(model).expanduser().is_dir()
    folder = Path(model).expanduser().resolve() if is_local else _download(str(model))
    files = [path for pattern in SAFE_PATTERNS for path in sorted(folder.glob(pattern))]
    weights = [path for path in files if path.suffix == ".safetensors"]
    if not weights:
        raise InputError(
            f"{model} has no .safetensors weights, and a pickle (.bin, .pt) is never loaded, as it can run code; "
            "convert it to safetensors, or choose another model."
        )
    name = f"{folder.name}@{fingerprint(weights)}" if is_local else f"{str(model).partition('@')[0]}@{folder.name}"
    with TemporaryDirectory(prefix="geosdk-model-") as staged:
        for path in files:
            _link(path.resolve(), Path(staged) / path.name)
        source = ModelSource(Path(staged), name, _licence(folder))
        for path in files:
            if path.name.endswith("config.json") and "auto_map" in source.settings(path.name):
                raise InputError(
                    f"{model} brings its own code, which is never run; choose one that transformers knows."
                )
        yield source


def _download(model: str) -> Path:
    from huggingface_hub import snapshot_download

    if not (named := _HUB_NAME.fullmatch(model)):
        raise InputError(f"{model} is neither a folder nor a hub name such as google/siglip-base-patch16-224.")
    with hub_errors(model):
        patterns = list(SAFE_PATTERNS)
        return Path(snapshot_download(named[1], revision=named[2], allow_patterns=patterns, ignore_patterns=["*/*"]))


@contextmanager
def hub_errors(model: str) -> Iterator[None]:
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError, RevisionNotFoundError

    try:
        yield
    except GatedRepoError as error:
        raise DownloadError(f"{model} is gated; accept its terms on the hub, and run `hf auth login`.") from error
    except (RepositoryNotFoundError, RevisionNotFoundError) as error:
        raise DownloadError(f"{model} is no folder, and the hub has no such public model; check the name.") from error
    except Exception as error:  # the hub's client lets its transport's errors through
        raise DownloadError(
            f"{model} could not be downloaded ({getattr(error, 'strerror', None) or type(error).__name__}); "
            "check the name, the network and the free space, or give a folder that holds it."
        ) from error


def _link(target: Path, link: Path) -> None:
    try:
        link.symlink_to(target)
    except OSError:  # Windows grants symbolic links to few
        link.hardlink_to(target)


def _licence(folder: Path) -> str:
    card = folder / "README.md"
    stated = card.is_file() and re.search(r"^license: *(\S+)", card.read_text("utf-8", "replace"), re.M)
    return stated[1] if stated else "not stated"
