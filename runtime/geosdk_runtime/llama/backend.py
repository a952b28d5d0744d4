"""llama.cpp, kept quiet and on the device that was asked for.

Its C interface is called directly. The ``Llama`` class redirects the whole process's stdout while it loads, and its
chat handlers read control tokens in a message's content and fetch any URL given as an image.
"""

import logging
from collections import deque
from functools import cache
from typing import Any

from geosdk_runtime.errors import DeviceError, ModelError
from geosdk_runtime.onnx.session import Compute

INSTALL = 'run `pip install ".[llm]"` in a checkout of geosdk'
GPU_BUILD = 'CMAKE_ARGS="-DGGML_CUDA=on" pip install --force-reinstall --no-deps --no-cache-dir llama-cpp-python'
ALL_LAYERS = -1
_log = logging.getLogger("geosdk.llama")
_errors: deque[str] = deque(maxlen=4)
_callbacks: list[Any] = []  # the library keeps only a pointer


@cache
def library() -> Any:
    """The bindings, started. The library's messages go to the logger ``geosdk.llama``, at the debug level."""
    try:
        import llama_cpp
        from llama_cpp import mtmd_cpp
    except ImportError as error:
        raise ModelError(f"A language model needs llama.cpp; {INSTALL}.") from error
    except (OSError, RuntimeError) as error:
        raise ModelError(f"llama.cpp does not load ({error}); install llama-cpp-python again.") from error

    def log(level: int, text: bytes, _: object) -> None:
        line = text.decode(errors="replace").strip()
        _log.debug("%s", line)
        if "error" in line.lower() or "fail" in line.lower():
            _errors.append(line)

    _callbacks.append(llama_cpp.llama_log_callback(log))
    llama_cpp.llama_log_set(_callbacks[0], None)
    mtmd_cpp.mtmd_helper_log_set(_callbacks[0], None)
    llama_cpp.llama_backend_init()
    return llama_cpp


def last_error() -> str:
    """The first of the library's latest complaints, which is the most specific."""
    cause = _errors[0] if _errors else "no cause given"
    forget_errors()
    return cause


def forget_errors() -> None:
    _errors.clear()


def gpu_layers(compute: Compute) -> int:
    """All or none. llama.cpp has no TensorRT back end, so ``tensorrt`` means its CUDA one."""
    has_gpu = bool(library().llama_supports_gpu_offload())
    if compute.device in ("cuda", "tensorrt") and not has_gpu:
        raise DeviceError(
            f"llama.cpp finds no GPU, or was built without CUDA; build it with `{GPU_BUILD}`, or use device='auto'."
        )
    return ALL_LAYERS if has_gpu and compute.device != "cpu" else 0


def placement(compute: Compute) -> str:
    return f"llama.cpp on the {'GPU' if gpu_layers(compute) else 'CPU'}"
