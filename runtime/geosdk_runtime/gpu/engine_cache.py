"""The disposable folder that holds what was built for this machine's GPU, and how often it has been checked."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import onnx
from filelock import FileLock

from geosdk_runtime.gpu.nvidia import Gpu
from geosdk_runtime.onnx.graph import OnnxGraph
from geosdk_runtime.user_cache import user_cache

GRAPH_FILE = "standard.onnx"
RECORD_FILE = "checks.json"


def cache_root() -> Path:
    given = os.environ.get("GEOSDK_ENGINES")
    return Path(given or user_cache("engines")).expanduser().absolute()


class EngineCache:
    """One model's folder. ONNX Runtime names an engine by its graph alone, which models with other weights share.

    Hold ``lock()`` to change it.
    """

    def __init__(self, graph: OnnxGraph, rewritten: onnx.ModelProto, gpu: Gpu, settings: dict[str, str]) -> None:
        self._graph = graph
        # Only its bytes are kept, and only if they differ: a graph may hold its weights.
        self._rewritten = None if rewritten == graph.model else rewritten.SerializeToString()
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode() + (self._rewritten or b""))
        for path in graph.files:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        machine = cache_root() / hashlib.sha256(repr(gpu).encode()).hexdigest()[:16]
        self.folder, self.timing_folder = machine / digest.hexdigest()[:16], machine / "timing"

    @property
    def model_path(self) -> Path:
        return self.folder / GRAPH_FILE if self._rewritten else self._graph.path

    def lock(self) -> FileLock:
        """One for all models: they share the timing cache, and builds side by side would spoil each other's timings."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder.parent / "lock")

    def checks(self) -> int | None:
        """The comparisons with the CPU that these very files have passed; ``None`` if they are absent or changed."""
        try:
            record = json.loads((self.folder / RECORD_FILE).read_bytes())
            return int(record["checks"]) if record["files"] == self._files() else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def record(self, checks: int) -> None:
        (self.folder / RECORD_FILE).write_text(json.dumps({"checks": checks, "files": self._files()}))

    def has_engine(self) -> bool:
        return any(self.folder.glob("*.engine"))

    def start_afresh(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.timing_folder.mkdir(exist_ok=True)
        if self._rewritten:
            self.model_path.write_bytes(self._rewritten)
            # ONNX Runtime reads weights only from the graph's own folder.
            for name in self._graph.weight_files:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self._graph.path.parent / name, self.folder / name)

    def delete(self) -> None:
        """The timings go too, or the next build would pick the same kernels."""
        for path in self.timing_folder.glob("*"):
            path.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _files(self) -> dict[str, list[int]]:
        found = {path.name: path.stat() for path in self.folder.iterdir() if path.name != RECORD_FILE}
        return {name: [status.st_size, status.st_mtime_ns] for name, status in found.items()}
