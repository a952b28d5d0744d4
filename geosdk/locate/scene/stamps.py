"""The name of the encoder in each file of vectors. Two encoders may be as wide, so a mix would raise no error."""

from pathlib import Path

from safetensors import safe_open
from safetensors.numpy import load_file, save_file

VECTORS_FILE = "vectors.safetensors"
# geosdk 0.1 stamped only the prototypes' vectors, and those only if its default encoder had not made them.
UNSTAMPED = {"encoder": "google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", "scale": "117.3"}


def origin_of(path: Path) -> dict[str, str]:
    with safe_open(path, "numpy") as file:
        return dict(file.metadata() or {})


def stamp(path: Path, encoder: str) -> None:
    origin = origin_of(path) or (UNSTAMPED if path.name == VECTORS_FILE else {})
    save_file(load_file(path), path, origin | {"encoder": encoder, "stamped": "all"})


def stamp_all(folder: Path, encoder: str) -> None:
    for path in folder.glob("*.safetensors"):
        stamp(path, encoder)


def stray_file(folder: Path, encoder: str, *others: Path) -> Path | None:
    """A file in a folder of prototypes, or of the ``others``, that another encoder than this one made."""
    origin = origin_of(folder / VECTORS_FILE) or UNSTAMPED
    assumed = None if "stamped" in origin else origin["encoder"]
    paths = [folder / VECTORS_FILE, *sorted(folder.glob("*.safetensors")), *others]
    return next((path for path in paths if origin_of(path).get("encoder", assumed) != encoder), None)
