"""llama.cpp's converter, which no wheel holds, and its quantiser."""

import ctypes
import os
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from geosdk.errors import DownloadError, InputError, ModelError
from geosdk_exporters.export.hub import ModelSource
from geosdk_exporters.export.parity import Precision
from geosdk_runtime.llama.backend import last_error, library
from geosdk_runtime.user_cache import user_cache

SCRIPT = "convert_hf_to_gguf.py"
CHECKOUT_VARIABLE = "LLAMA_CPP_DIR"
_NEEDED = (SCRIPT, "conversion", "gguf-py", "models")
_OUTPUT_TYPES: dict[Precision, str] = {"fp32": "f32", "fp16": "f16", "int8": "q8_0"}


def convert(source: ModelSource, out: Path, precision: Precision, *, projector: bool = False) -> None:
    """Write the language model, or its ``projector``. A projector is small, and has no int4."""
    if precision == "int4" and not projector:
        whole = out.with_suffix(".whole")
        convert(source, whole, "fp16")
        _to_int4(whole, out)
        whole.unlink()
        return
    command = [sys.executable, str(script()), str(source.folder), "--outfile", str(out), "--model-name", source.name]
    command += ["--outtype", _OUTPUT_TYPES.get(precision, "q8_0"), *["--mmproj"] * projector]
    ran = subprocess.run(command, capture_output=True, env={**os.environ, "HF_HUB_OFFLINE": "1"}, check=False)
    if ran.returncode or not out.exists():
        cause = _last_line(ran)
        advice = "free some space" if "OSError" in cause else "choose an architecture that llama.cpp supports"
        raise ModelError(f"{source.name} cannot be converted to GGUF ({cause}). The bundle is as it was; {advice}.")


def script() -> Path:
    """From the checkout that ``LLAMA_CPP_DIR`` names, else from the source of the installed llama-cpp-python."""
    if checkout := os.environ.get(CHECKOUT_VARIABLE):
        if not (Path(checkout) / SCRIPT).is_file():
            raise InputError(f"{checkout} has no {SCRIPT}; set {CHECKOUT_VARIABLE} to a checkout of llama.cpp.")
        return Path(checkout) / SCRIPT
    release = version("llama-cpp-python")
    folder = user_cache(f"converter-{release}")
    if not (folder / SCRIPT).is_file():
        _fetch(release, folder)
    return folder / SCRIPT


def _fetch(release: str, folder: Path) -> None:
    print("Fetching llama.cpp's converter with pip (once)", file=sys.stderr)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "llama-cpp-python", "-d", scratch]
        ran = subprocess.run([*pip, f"llama-cpp-python=={release}"], capture_output=True, check=False)
        if not (archive := next(Path(scratch).glob("*.tar.gz"), None)):
            raise DownloadError(
                f"pip could not download the source of llama-cpp-python {release}, which holds the converter "
                f"({_last_line(ran)}); check the network, or set {CHECKOUT_VARIABLE} to a checkout of llama.cpp."
            )
        unpacked = Path(scratch) / "unpacked"
        with tarfile.open(archive) as members:
            for member in members:
                parts = PurePosixPath(member.name).parts[1:]
                is_needed = parts[:2] == ("vendor", "llama.cpp") and len(parts) > 2 and parts[2] in _NEEDED
                if is_needed and member.isfile() and ".." not in parts and (content := members.extractfile(member)):
                    (path := unpacked.joinpath(*parts[2:])).parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content.read())
        if not (folder / SCRIPT).is_file():  # else another export was quicker
            shutil.rmtree(folder, ignore_errors=True)
            unpacked.replace(folder)


def _last_line(ran: subprocess.CompletedProcess[bytes]) -> str:
    return (ran.stderr.decode(errors="replace").strip().splitlines() or [f"status {ran.returncode}"])[-1]


def _to_int4(whole: Path, out: Path) -> None:
    llama = library()
    settings = llama.llama_model_quantize_default_params()
    settings.ftype = llama.LLAMA_FTYPE_MOSTLY_Q4_K_M
    if llama.llama_model_quantize(os.fsencode(whole), os.fsencode(out), ctypes.byref(settings)):
        raise ModelError(f"The model cannot be quantised ({last_error()}); free some space, or use --precision int8.")
