"""Say where a photo was taken and answer questions about places, offline, with evidence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import geosdk_runtime  # noqa: F401  (turns ONNX Runtime's telemetry off)
from geosdk.errors import (
    BundleError,
    DeviceError,
    DownloadError,
    GeoSDKError,
    InputError,
    ModelError,
    PhotoError,
    QueryError,
)

if TYPE_CHECKING:
    from geosdk.reasoner import GeoReasoner
    from geosdk.report import Entry, Report
    from geosdk.results import (
        Answer,
        Branch,
        BranchStep,
        Candidate,
        Entity,
        Fact,
        Failure,
        Location,
        Place,
        Snapshot,
        Step,
        Topic,
        VisualClue,
    )
    from geosdk.setup.bundle import Bundle
    from geosdk.setup.indexing.report import PhotoIndex, Skipped

__all__ = [
    "Answer",
    "Branch",
    "BranchStep",
    "Bundle",
    "BundleError",
    "Candidate",
    "DeviceError",
    "DownloadError",
    "Entity",
    "Entry",
    "Fact",
    "Failure",
    "GeoReasoner",
    "GeoSDKError",
    "InputError",
    "Location",
    "ModelError",
    "PhotoError",
    "PhotoIndex",
    "Place",
    "QueryError",
    "Report",
    "Skipped",
    "Snapshot",
    "Step",
    "Topic",
    "VisualClue",
]
_HOMES = {
    "Bundle": "geosdk.setup.bundle",
    "Entry": "geosdk.report",
    "GeoReasoner": "geosdk.reasoner",
    "PhotoIndex": "geosdk.setup.indexing.report",
    "Report": "geosdk.report",
    "Skipped": "geosdk.setup.indexing.report",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `geosdk --help` and the importers do not load the whole SDK."""
    if name not in __all__:
        raise AttributeError(f"module 'geosdk' has no attribute {name!r}")
    import_module("geosdk.results").Drawn.renderer = _draw
    return getattr(import_module(_HOMES.get(name, "geosdk.results")), name)


def _draw(result: "Location | Answer") -> str:
    """A result in a notebook. ``GeoReasoner.report`` adds the photo and the map."""
    from geosdk.report import make_report

    return make_report(result, None, None)._repr_html_()
