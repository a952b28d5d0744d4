"""The parts of the default bundle, and how each is made."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from safetensors import SafetensorError

from geosdk.errors import InputError
from geosdk.locate.scene.prototypes import Prototypes, are_paired, embedded_by
from geosdk.locate.scene.stamps import stray_file
from geosdk.setup.downloads import DETR, MINILM
from geosdk.setup.encoders import BASE, ENCODERS, SHIPPED, Encoder
from geosdk.setup.models import write_detector, write_image_encoder, write_reader, write_text_encoder
from geosdk.setup.recipe import OWN, Recipe
from geosdk.storage.change import Change

# A real photo, to compare an export or an engine with its original.
SAMPLE_PHOTO = SHIPPED / "sample.jpg"
# Raise this when the graphs change, so that `geosdk setup` writes them again.
GRAPHS_VERSION = 2
VISION_TOWER_VERSION = 2
PEAKS_FILE = "encoder/peaks.safetensors"
PROTOTYPES_LICENCE = "Apache-2.0; names as in NOTICE.md"
# As ``GRAPHS_VERSION``, for the policy, the verifier and the reader.
TEXT_GRAPHS_VERSION = 3


@dataclass(frozen=True)
class _DefaultLocatorRecipe(Recipe):
    """Vectors of two encoders must never meet, so the encoder and the prototypes are repaired together."""

    encoder: Encoder = field(kw_only=True)

    def make(self, change: Change, *, own: bool = False) -> bool:
        made = super().make(change, own=own)
        for recipe in (encoder_recipe(self.encoder), shipped_prototypes_recipe(self.encoder)):
            if not are_paired(change.manifest) and (held := change.manifest.parts[recipe.name]).source != recipe.source:
                del change.manifest.parts[recipe.name]
                Recipe.make(recipe, change)
                if held.recipe.startswith(OWN):
                    print(
                        f"Replaced {held.source} too, as the encoder and the prototypes must be of one model; "
                        "run `geosdk export encoder` again to have yours back.",
                        file=sys.stderr,
                    )
        return made


class _TrainedEncoderRecipe(Recipe):
    """Training gives int8 ranges for the default model, which are of no use to an encoder that was exported."""

    def make(self, change: Change, *, own: bool = False) -> bool:
        held = change.manifest.parts.get(self.name)
        is_kept = held and (held.source != self.source or held.about.get("precision", "int8") != "int8")
        return not is_kept and super().make(change, own=own)


class _TrainedPrototypesRecipe(Recipe):
    def make(self, change: Change, *, own: bool = False) -> bool:
        held = change.manifest.parts.get("encoder")
        if not held or not self.source.startswith(embedded_by(held.source)):
            raise InputError(
                f"The trained locator holds {self.source}, and the encoder of {change.root} is "
                f"{held.source if held else 'missing'}; train it on this bundle, or export that encoder first."
            )
        return super().make(change, own=own)


def encoder_recipe(encoder: Encoder = BASE, peaks: Path | None = None) -> Recipe:
    """The shipped one, or with the ``peaks`` that training measured."""
    kind = _TrainedEncoderRecipe if peaks else partial(_DefaultLocatorRecipe, encoder=encoder)
    peaks = peaks or encoder.fitted / PEAKS_FILE
    inputs = (GRAPHS_VERSION, VISION_TOWER_VERSION, encoder.source, encoder.side_px, str(encoder.merged), peaks)
    write = partial(write_image_encoder, encoder=encoder, peaks=peaks)
    return kind("encoder", encoder.source, encoder.backbone.licence, inputs, write)


def shipped_prototypes_recipe(encoder: Encoder = BASE) -> Recipe:
    plain = prototypes_recipe(encoder.fitted / "prototypes", encoder.source)
    return _DefaultLocatorRecipe(**vars(plain), encoder=encoder)


def prototypes_recipe(trained: Path, encoder: str) -> Recipe:
    """A ``trained`` folder of those that ``encoder`` embedded."""
    is_ours = encoder in ENCODERS
    source = f"{embedded_by(encoder)} with geosdk's {'fitted ' * is_ours}weights"
    licence = PROTOTYPES_LICENCE if is_ours else "that of the encoder; names as in NOTICE.md"
    return _TrainedPrototypesRecipe("prototypes", source, licence, [trained], copier(trained))


def detector_recipe() -> Recipe:
    return Recipe("detector", DETR.source, DETR.licence, (GRAPHS_VERSION, DETR.source), write_detector)


def own_detector_recipe(exported: Path) -> Recipe:
    """A ``model.onnx`` of the form that ``geosdk.locate.clues.detector.Detector`` runs, with any files beside it."""
    return Recipe("detector", f"the user's own, from {exported.name}", "not stated", [exported], copier(exported))


def policy_recipe(trained: Path = SHIPPED / "policy") -> Recipe:
    inputs = (TEXT_GRAPHS_VERSION, MINILM.source, trained)
    source = f"{MINILM.source} with geosdk's adapter and step decoder"
    return Recipe("policy", source, MINILM.licence, inputs, lambda to: write_text_encoder(to, trained))


def verifier_recipe(trained: Path = SHIPPED / "verifier") -> Recipe:
    inputs = (TEXT_GRAPHS_VERSION, MINILM.source, trained)
    source = f"{MINILM.source} with geosdk's adapter and head"
    return Recipe("verifier", source, MINILM.licence, inputs, lambda to: write_text_encoder(to, trained))


def reader_recipe() -> Recipe:
    return Recipe("reader", MINILM.source, MINILM.licence, (TEXT_GRAPHS_VERSION, MINILM.source), write_reader)


def model_recipes(encoder: Encoder = BASE) -> list[Recipe]:
    return [
        encoder_recipe(encoder),
        shipped_prototypes_recipe(encoder),
        policy_recipe(),
        verifier_recipe(),
        reader_recipe(),
    ]


def trained_recipes(role: str, folder: Path) -> list[Recipe]:
    """The parts made from a folder that ``geosdk train`` wrote."""
    if role == "detector":
        if not (folder / "model.onnx").is_file():
            raise InputError(f"{folder} holds no model.onnx; give the folder that the detector was exported to.")
        return [own_detector_recipe(folder)]
    if role not in ("policy", "locator"):
        raise InputError(f"Unknown role {role!r}; use one of policy, locator, detector.")
    marker = folder / ("policy" if role == "policy" else "prototypes")
    if not marker.exists():
        raise InputError(f"{folder} holds no trained {role}; give the --out folder of `geosdk train {role}`.")
    if role == "policy":
        verifier = folder / "verifier"
        return [policy_recipe(marker), *([verifier_recipe(verifier)] if verifier.is_dir() else [])]
    peaks = folder / PEAKS_FILE
    try:
        encoder = Prototypes.load(marker).encoder
        has_peaks = encoder in ENCODERS and peaks.exists()
        stray = stray_file(marker, encoder, *[peaks] * has_peaks)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{marker} cannot be read ({error}); run `geosdk train locator` again.") from error
    if stray:
        raise InputError(f"{stray} was not made by {encoder}, as the prototypes were; train the locator again.")
    return [*([encoder_recipe(ENCODERS[encoder], peaks)] if has_peaks else []), prototypes_recipe(marker, encoder)]


def copier(source: Path) -> Callable[[Path], None]:
    def write(folder: Path) -> None:
        for path in filter(Path.is_file, source.iterdir()):
            shutil.copyfile(path, folder / path.name)

    return write
