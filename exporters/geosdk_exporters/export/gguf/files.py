"""Ready-made GGUF files, on disk or on the hub."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from geosdk.errors import InputError
from geosdk.setup.recipe import fingerprint
from geosdk_exporters.export.hub import hub_errors
from geosdk_runtime.llama.model import MODEL_FILE, PROJECTOR_FILE


@dataclass(frozen=True)
class GgufFiles:
    """``files`` are by their names in the bundle."""

    name: str
    licence: str
    precision: str
    files: Mapping[str, Path]


def is_gguf(model: str) -> bool:
    return model.lower().endswith(".gguf")


@contextmanager
def ready_made(model: str, projector: Path | None, *, sees: bool) -> Iterator[GgufFiles]:
    """A file is a path, or ``OWNER/REPOSITORY/FILE.gguf``. A lone ``mmproj*.gguf`` beside a path is its projector."""
    files = {MODEL_FILE: _fetched(model)}
    if sees:
        beside = sorted(Path(model).expanduser().parent.glob("*mmproj*.gguf"))
        if projector is None and len(beside) != 1:
            raise InputError(f"{model} needs its image projector; name that GGUF file with --mmproj.")
        files[PROJECTOR_FILE] = _fetched(projector.as_posix()) if projector else beside[0]
    licence, precision = [_described(path) for path in files.values()][0]  # noqa: RUF015 (each file is checked)
    yield GgufFiles(f"{Path(model).name}@{fingerprint(list(files.values()))}", licence, precision, files)


def _fetched(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    if (path := Path(name).expanduser()).is_file():
        return path
    if path.is_absolute() or len(path.parts) < 3 or Path(path.parts[0]).exists():
        raise InputError(f"{name} does not exist; give a GGUF file, or one on the hub as OWNER/REPOSITORY/FILE.gguf.")
    with hub_errors(name):
        return Path(hf_hub_download("/".join(path.parts[:2]), "/".join(path.parts[2:])))


def _described(path: Path) -> tuple[str, str]:
    """Its licence and precision. Reading it here first spares llama.cpp a file that is cut short."""
    import gguf

    try:
        fields = gguf.GGUFReader(path).fields
        stated = {key: fields[key].contents() for key in ("general.license", "general.file_type") if key in fields}
    except (ValueError, IndexError, KeyError, OverflowError, MemoryError) as error:
        raise InputError(f"{path} is no whole GGUF file; download it again.") from error
    if "split.count" in fields and fields["split.count"].contents() > 1:
        raise InputError(f"{path} is one of several parts; join them with `llama-gguf-split --merge`.")
    types = {kind.value: kind.name.removeprefix("MOSTLY_").removeprefix("ALL_") for kind in gguf.LlamaFileType}
    return stated.get("general.license", "not stated"), types.get(stated.get("general.file_type"), "not stated")
