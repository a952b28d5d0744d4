"""The calls into ONNX Runtime, with its fallback off and its errors turned into ours."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from geosdk_runtime.errors import DeviceError, ModelError

CPU = "CPUExecutionProvider"
GPU_PACKAGE = '"onnxruntime-gpu[cuda,cudnn]"'
REPLACE_PACKAGE = f"run `pip uninstall -y onnxruntime onnxruntime-gpu`, then `pip install {GPU_PACKAGE}`"
# ONNX Runtime's messages begin with C++ signatures, and end with the cause.
MAX_CAUSE_CHARS = 300
Inputs = Mapping[str, NDArray[Any]]
Outputs = list[NDArray[Any]]


def runtime() -> Any:
    """The ``onnxruntime`` module. Uninstalling one of its two packages takes away the files of both."""
    try:
        import onnxruntime

        onnxruntime.get_available_providers()
    except (ImportError, AttributeError) as error:
        raise DeviceError(
            f"ONNX Runtime is missing or half removed ({error}); {REPLACE_PACKAGE}, or `pip install onnxruntime` "
            "where there is no GPU."
        ) from error
    return onnxruntime


def load(path: Path, threads: int, providers: Mapping[str, Mapping[str, str]] | None = None) -> Any:
    """A session on the CPU, or on the first of ``providers``, each of which comes with its options."""
    onnxruntime = runtime()
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Each session would keep the buffers of its largest run. Left to the allocator, they are shared, and no slower.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    # Workers otherwise spin after a run, and starve the next session on a two-core device.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    wanted = list((providers or {CPU: {}}).items())
    first = wanted[0][0]
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers=wanted, enable_fallback=False)
    except Exception as error:  # its errors share no narrower base
        if providers:
            raise DeviceError(f"{first} does not start ({cause_of(error)})") from error
        raise unloadable(path, error) from error
    # A provider whose library does not load is dropped with no error.
    if session.get_providers()[0] != first:
        raise DeviceError(f"{first} does not start")
    return session


def run(session: Any, path: Path, inputs: Inputs) -> Outputs:
    try:
        return list(session.run(None, inputs))
    except Exception as error:
        raise ModelError(f"{path} failed to run ({cause_of(error)}); check it with `geosdk doctor`.") from error


def unloadable(path: Path, error: Exception) -> ModelError:
    return ModelError(f"{path} does not load ({cause_of(error)}); run `geosdk setup` to repair it.")


def cause_of(error: BaseException) -> str:
    cause = " ".join(str(error).split()) or type(error).__name__
    return cause if len(cause) <= MAX_CAUSE_CHARS else f"...{cause[-MAX_CAUSE_CHARS:]}"
