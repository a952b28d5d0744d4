"""Whether CUDA and TensorRT can start on this machine, and if not, the repair."""

import ctypes
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from geosdk_runtime.errors import DeviceError
from geosdk_runtime.onnx.inference import GPU_PACKAGE, REPLACE_PACKAGE, runtime

CUDA = "CUDAExecutionProvider"
TENSORRT = "TensorrtExecutionProvider"
# The major versions that ONNX Runtime's GPU builds link against.
CUDNN_MAJOR = 9
TENSORRT_MAJOR = 10
# From cuda.h.
_NO_DEVICE = 100
_CAPABILITY_ATTRIBUTES = 75, 76


@dataclass(frozen=True)
class Gpu:
    """``providers`` are in order of preference. An engine is good only while ``name`` and ``versions`` hold."""

    name: str
    providers: tuple[str, ...]
    versions: str


@cache
def start(device: str) -> Gpu:
    """Load what ``cuda`` or ``tensorrt`` needs, and describe the first visible GPU."""
    onnxruntime = runtime()
    providers = (TENSORRT, CUDA) if device == "tensorrt" else (CUDA,)
    if providers[0] not in onnxruntime.get_available_providers():
        raise DeviceError(
            clash()
            or f"This ONNX Runtime has no {providers[0]}; install geosdk's gpu extra, {REPLACE_PACKAGE}, "
            "or use device='cpu'."
        )
    cuda_major = int((getattr(onnxruntime, "cuda_version", "") or "0").split(".")[0])
    name, driver = first_gpu(cuda_major)
    versions = f"ONNX Runtime {onnxruntime.__version__}, driver for CUDA {driver // 1000}.{driver % 1000 // 10}"
    # Elsewhere, and in a build that does not state its CUDA, ONNX Runtime looks on the system's own path.
    if sys.platform == "linux" and cuda_major:
        versions += f", cuDNN {load_cuda(cuda_major)}"
        if device == "tensorrt":
            versions += f", TensorRT {load_tensorrt(cuda_major)}"
    return Gpu(name, providers, versions)


def clash() -> str | None:
    """The fault and its repair, if both of ONNX Runtime's packages are installed."""
    if _installed("onnxruntime") and _installed("onnxruntime-gpu"):
        return (
            f"onnxruntime and onnxruntime-gpu are both installed, and overwrite each other's files; {REPLACE_PACKAGE}."
        )
    return None


def first_gpu(cuda_major: int) -> tuple[str, int]:
    """The GPU's name with its compute capability, and the newest CUDA that its driver runs (13.0 is 13000)."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise DeviceError(
            "No NVIDIA driver was found; install one (and start a container with `--gpus all`), or use device='cpu'."
        ) from None
    version, device, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    status = driver.cuInit(0) or driver.cuDeviceGet(ctypes.pointer(device), 0)
    if status:
        cause = "sees no GPU" if status == _NO_DEVICE else f"does not start (CUDA error {status})"
        raise DeviceError(
            f"The NVIDIA driver {cause}; check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or use device='cpu'."
        )
    driver.cuDriverGetVersion(ctypes.pointer(version))
    if version.value // 1000 < cuda_major:
        raise DeviceError(
            f"The NVIDIA driver runs CUDA {version.value // 1000}, and this ONNX Runtime needs CUDA {cuda_major}; "
            "update the driver, or use device='cpu'."
        )
    driver.cuDeviceGetName(name, len(name), device)
    capability = ctypes.c_int(), ctypes.c_int()
    for digit, attribute in zip(capability, _CAPABILITY_ATTRIBUTES, strict=True):
        driver.cuDeviceGetAttribute(ctypes.pointer(digit), attribute, device)
    return f"{name.value.decode(errors='replace')} (sm_{capability[0].value}{capability[1].value})", version.value


def load_cuda(major: int) -> int:
    """Return cuDNN's version. ONNX Runtime's own ``preload_dlls`` prints its failures on stdout, and raises none."""
    try:
        for name in (f"libcudart.so.{major}", f"libcublasLt.so.{major}", f"libcublas.so.{major}", "libcurand.so.10"):
            _load(name)
    except OSError as error:
        raise DeviceError(f"CUDA {major} does not load ({error}); run `pip install {GPU_PACKAGE}`.") from error
    with suppress(OSError):  # only cuDNN's kernels that are compiled on the spot need it
        _load(f"libnvrtc.so.{major}")
    try:
        return int(_load(f"libcudnn.so.{CUDNN_MAJOR}").cudnnGetVersion())
    except OSError as error:
        install = f'pip install "nvidia-cudnn-cu{major}~={CUDNN_MAJOR}.0"'
        raise DeviceError(f"cuDNN {CUDNN_MAJOR} does not load ({error}); run `{install}`.") from error


def load_tensorrt(cuda_major: int) -> int:
    """Return TensorRT's version."""
    try:
        version = int(_load(f"libnvinfer.so.{TENSORRT_MAJOR}").getInferLibVersion())
        for name in ("libnvinfer_plugin", "libnvonnxparser"):
            _load(f"{name}.so.{TENSORRT_MAJOR}")
    except OSError as error:
        found = {path.name.split(".")[2] for path in _in_packages("libnvinfer.so.*")} - {str(TENSORRT_MAJOR)}
        cause = f"TensorRT {min(found)} is installed" if found else f"it does not load ({error})"
        install = f'pip install "tensorrt-cu{cuda_major}>={TENSORRT_MAJOR},<{TENSORRT_MAJOR + 1}"'
        raise DeviceError(
            f"ONNX Runtime needs TensorRT {TENSORRT_MAJOR}, and {cause}; run `{install}`, or use device='cuda'."
        ) from error
    return version


def _load(name: str) -> ctypes.CDLL:
    """The copy that the process already has (PyTorch brings its own), else pip's, else the system's."""
    with suppress(OSError):
        return ctypes.CDLL(name, mode=os.RTLD_NOLOAD)
    return ctypes.CDLL(str(next(iter(_in_packages(name)), name)))


def _in_packages(pattern: str) -> list[Path]:
    """pip puts the libraries where the system's loader does not look."""
    folders = "nvidia/*/lib", "tensorrt_libs"
    return [path for entry in sys.path for folder in folders for path in Path(entry).glob(f"{folder}/{pattern}")]


def _installed(package: str) -> bool:
    from importlib.metadata import distributions

    return any(True for _ in distributions(name=package))
