"""Where an ONNX export is made and checked before any of it enters the bundle."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors import SafetensorError

from geosdk.errors import BundleError, InputError
from geosdk.setup.bundle import Bundle
from geosdk.setup.parts import copier
from geosdk.setup.recipe import Recipe
from geosdk.storage.change import Change, change
from geosdk.storage.reader import OpenBundle
from geosdk_exporters.export.parity import Exported, Precision
from geosdk_runtime.onnx.session import Compute

PRECISIONS = ("fp32", "fp16", "int8")


@dataclass(frozen=True)
class ExportStaging:
    """``held`` is the bundle as it was when the export began."""

    role: str
    precision: Precision
    compute: Compute
    held: OpenBundle
    scratch: Path

    @property
    def part(self) -> Path:
        """The folder whose files become the role's part."""
        return self.folder(self.role)

    def folder(self, name: str) -> Path:
        (self.scratch / name).mkdir(exist_ok=True)
        return self.scratch / name

    def change(self) -> AbstractContextManager[Change]:
        self.held.close()  # else it would keep the replaced parts on the disk
        return change(self.held.root)

    def recipe(self, source: str, licence: str, **about: str) -> Recipe:
        about = {"precision": self.precision, **about}
        return Recipe(self.role, source, licence, (self.part, source, repr(about)), copier(self.part), about)

    def report(self, source: str, cosine: float, notes: list[str]) -> Exported:
        size = sum(path.stat().st_size for path in self.part.iterdir())
        return Exported(
            role=self.role, source=source, precision=self.precision, size_bytes=size, cosine=cosine, notes=notes
        )


@contextmanager
def stage_export(role: str, bundle: Bundle, precision: Precision, threads: int | None) -> Iterator[ExportStaging]:
    if precision not in PRECISIONS:
        raise InputError(f"An ONNX {role} cannot be {precision}; use one of {', '.join(PRECISIONS)}.")
    compute, threads_before = Compute("cpu", threads), torch.get_num_threads()
    torch.set_num_threads(compute.most_threads)
    try:
        with (
            redirect_stdout(sys.stderr),  # the libraries print, and stdout is for the report
            closing(bundle.open()) as held,
            TemporaryDirectory(prefix="geosdk-export-") as scratch,
        ):
            yield ExportStaging(role, precision, compute, held, Path(scratch))
    except (OSError, sqlite3.OperationalError, SafetensorError) as error:
        raise BundleError(
            f"The {role}'s working files cannot be written ({getattr(error, 'strerror', None) or error}). The bundle "
            "is as it was; free some space, or point TMPDIR and XDG_CACHE_HOME at a larger disk."
        ) from error
    finally:
        torch.set_num_threads(threads_before)
