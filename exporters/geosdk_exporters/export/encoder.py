"""``geosdk export encoder``: an image encoder, with the prototypes that go with it."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from geosdk.errors import BundleError, InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.locate.scene.encoder import PREPROCESSING_FILE, Preprocessing
from geosdk.locate.scene.prototypes import are_paired
from geosdk.setup.bundle import Bundle
from geosdk.setup.downloads import CHECKPOINT
from geosdk.setup.encoders import ENCODERS
from geosdk.setup.graphs.builder import GRAPH_FILE
from geosdk.setup.parts import encoder_recipe, prototypes_recipe, shipped_prototypes_recipe
from geosdk.setup.recipe import Recipe, fingerprint
from geosdk.storage.indexes import index_names
from geosdk.storage.manifest import INDEX_PREFIX, Manifest, sha256_of
from geosdk_exporters.export.hub import ModelSource, open_source
from geosdk_exporters.export.onnx.graph import ParityCheck, write_graph
from geosdk_exporters.export.onnx.tracing import Network, Normalisation
from geosdk_exporters.export.parity import Exported, Precision, check_photos
from geosdk_exporters.export.pretrained import architecture, load_image_processor, load_model, load_tokenizer, loading
from geosdk_exporters.export.staging import ExportStaging, stage_export
from geosdk_exporters.locator.catalogue import Popularity, catalogue
from geosdk_exporters.locator.embeddings import Vectors, default_cache, embed_once
from geosdk_exporters.locator.looks import embed_looks
from geosdk_exporters.locator.reset import reset_locator
from geosdk_exporters.locator.training import PhotoSets, copy_embeddings, embed_entries, fit_locator, read_sets

OPEN_CLIP_FILE = "open_clip_config.json"
ARCHITECTURES = ("clip", "siglip")
OPEN_CLIP_MODES = {"squash": "squash", "shortest": "cover", "longest": "fit"}
NOTE_KEPT = "These are the weights of the bundle's encoder, so its prototypes, their fit and the indexes are kept."
NOTE_SHIPPED = "This is one of set-up's encoders, so the prototypes and the fit that ship with geosdk are used."
NOTE_UNCALIBRATED = (
    "The locator is reset and uncalibrated: it has seen no labelled photo, and so says `located` seldom. To fit it, "
    "run `geosdk train locator DIR... --install`, or export again with --fit DIR."
)
NOTE_LOST = (
    "This encoder does not place the sample photo, of the Summer Palace, in China. Until it is fitted, only a sign "
    "or a reference photo can make a result `located`."
)


@dataclass(frozen=True)
class Towers:
    """``prepare`` is the library's own preprocessing, which ``framing`` and ``normalisation`` must equal."""

    name: str
    model: Any
    of_images: Callable[[Tensor], Tensor]
    of_texts: Callable[[list[str]], Tensor]
    prepare: Callable[[Image.Image], Tensor]
    framing: Preprocessing
    normalisation: Normalisation

    @property
    def scale(self) -> float:
        """What the model learned to multiply its cosines by."""
        return float(self.model.logit_scale.exp())

    @property
    def network(self) -> Network:
        return Network(
            self.name, self.model, lambda pixels: self.of_images(self.normalisation(pixels))[0], ["embedding"]
        )

    def embed_photos(self, photos: Sequence[Image.Image]) -> Vectors:
        with torch.no_grad():
            return _unit(torch.cat([self.of_images(self.prepare(photo)[None]) for photo in photos]))

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        with torch.no_grad():
            return _unit(self.of_texts(list(texts)))


def load_towers(source: ModelSource) -> Towers:
    """A repository may hold a model in both forms, and only one of them as safetensors."""
    is_known = source.settings().get("model_type") in ARCHITECTURES and any(source.folder.glob("model*.safetensors"))
    with loading(source):
        return _from_open_clip(source) if source.settings(OPEN_CLIP_FILE) and not is_known else _from_hub(source)


def _from_hub(source: ModelSource) -> Towers:
    from transformers import AutoModel

    is_siglip = architecture(source, "encoder", ARCHITECTURES, "a CLIP, SigLIP or open_clip model") == "siglip"
    model, tokenizer, processor = load_model(source, AutoModel), load_tokenizer(source), load_image_processor(source)
    most_tokens = model.config.text_config.max_position_embeddings

    def of_texts(texts: list[str]) -> Any:
        # SigLIP was trained on lower-case text of one length with no mask, and pools the last position.
        tokens = tokenizer(
            [text.lower() for text in texts], padding="max_length" if is_siglip else "longest",
            padding_side="right", max_length=most_tokens, truncation=True, return_tensors="pt",
        )  # fmt: skip
        return model.get_text_features(tokens["input_ids"])

    def prepare(photo: Image.Image) -> Any:
        return processor(photo, return_tensors="pt")["pixel_values"][0]

    normalisation = Normalisation.of_processor(processor)
    return Towers(source.name, model, model.get_image_features, of_texts, prepare, _framing(processor), normalisation)


def _framing(processor: Any) -> Preprocessing:
    size, side = processor.size, processor.size.get("shortest_edge")
    resized = (side, side) if side else (size["width"], size["height"])
    crop = processor.crop_size if getattr(processor, "do_center_crop", False) else None
    return Preprocessing(
        size_px=(crop["width"], crop["height"]) if crop else resized,
        resized_px=resized,
        mode="cover" if side else "squash",
        resampling=processor.resample,
    )


def _from_open_clip(source: ModelSource) -> Towers:
    import open_clip
    from transformers import AutoConfig

    settings = source.settings(OPEN_CLIP_FILE)
    if "trust_remote_code" in json.dumps(settings):
        raise InputError(f"{source.name} brings its own code, which is never run; choose one that open_clip knows.")
    if text_tower := settings["model_cfg"].get("text_cfg", {}).get("hf_model_name"):
        AutoConfig.from_pretrained(text_tower, trust_remote_code=False)  # open_clip would offer to run its code
    name = f"local-dir:{source.folder}"
    model, prepare = open_clip.create_model_from_pretrained(name)
    tokenizer, stated = open_clip.get_tokenizer(name), open_clip.get_model_preprocess_cfg(model)
    height, width = np.broadcast_to(stated["size"], 2).tolist()
    framing = Preprocessing.model_validate({
        "size_px": (width, height),
        "resized_px": (width, height),
        "mode": OPEN_CLIP_MODES[stated["resize_mode"]],
        "resampling": Image.Resampling["BILINEAR" if stated["interpolation"] == "bilinear" else "BICUBIC"],
        "rounds": True,
        "fill": stated["fill_color"],
    })  # fmt: skip
    return Towers(
        source.name, model.eval().requires_grad_(False), model.encode_image,
        lambda texts: model.encode_text(tokenizer(texts)), prepare, framing,
        Normalisation.of(stated["mean"], stated["std"]),
    )  # fmt: skip


def _unit(vectors: Tensor) -> Vectors:
    return np.asarray(torch.nn.functional.normalize(vectors).numpy(), np.float32)


def export_encoder(
    model: str,
    bundle: Bundle,
    *,
    precision: Precision = "int8",
    photos: Sequence[Path] = (),
    fit: Sequence[Path] = (),
    threads: int | None = None,
) -> Exported:
    """Put a CLIP or SigLIP model into the bundle. ``photos`` are for the parity check, and ``fit`` are labelled."""
    images, sets = check_photos(photos), read_sets([Path(folder) for folder in fit]) if fit else {}
    with stage_export("encoder", bundle, precision, threads) as staging, open_source(model) as source:
        towers, identity = load_towers(source), _identity(source)
        name = _name(model, source, towers, identity, staging.held.manifest)
        _check_indexes(staging.held.manifest, name)

        check = ParityCheck([{"pixels": towers.framing.pixels(image)} for image in images], towers.embed_photos(images))
        row = ENCODERS.get(name)
        ready_int8 = encoder_recipe(row).write if row and row.preprocessing == towers.framing else None
        cosine, notes = write_graph(staging, towers.network, check, ready_int8)
        (staging.part / PREPROCESSING_FILE).write_text(towers.framing.model_dump_json(), encoding="utf-8")

        prototypes, said = _prototypes(staging, towers, name, identity, sets)
        with staging.change() as pending:
            _check_indexes(pending.manifest, name)
            staging.recipe(name, source.licence, identity=identity).make(pending, own=True)
            if prototypes:
                pending.manifest.parts.pop("prototypes", None)
                # Those that ship stay set-up's, to be upgraded with it.
                prototypes.make(pending, own=bool(sets) or not row)
            if not are_paired(pending.manifest):
                raise BundleError(f"The encoder of {bundle.path} was changed during the export; run it again.")
        return staging.report(name, cosine, notes + said)


def _identity(source: ModelSource) -> str:
    """The settings and the vocabulary shape the vectors as much as the weights do."""
    return fingerprint(sorted(path for path in source.folder.iterdir() if path.name != "README.md"))


def _name(model: str, source: ModelSource, towers: Towers, identity: str, manifest: Manifest) -> str:
    """What indexes and prototypes know the encoder by: one name for one model, wherever it was copied from."""
    held, weights = manifest.parts.get("encoder"), source.folder / CHECKPOINT
    if held and held.about.get("identity") == identity:
        return held.source
    for row in ENCODERS.values():
        sees_alike = (towers.framing, towers.normalisation) == (row.preprocessing, Normalisation.of(0.5, 0.5))
        if sees_alike and weights.exists() and sha256_of(weights) == row.backbone.sha256[CHECKPOINT]:
            return row.source
    return f"{source.name.rpartition('@')[0]}@{identity}" if Path(model).expanduser().is_dir() else source.name


def _check_indexes(manifest: Manifest, encoder: str) -> None:
    for index in index_names(manifest):
        if (built_with := manifest.parts[INDEX_PREFIX + index].about.get("encoder")) != encoder:
            raise BundleError(
                f"The index {index!r} holds vectors of {built_with}, which cannot be compared with those of {encoder}. "
                f"The bundle is as it was; run `geosdk index remove {index}`, export again, and add its photos again."
            )


def _prototypes(
    staging: ExportStaging, towers: Towers, name: str, identity: str, sets: PhotoSets
) -> tuple[Recipe | None, list[str]]:
    """The part that goes with the encoder, unless the bundle has it, and what to say of it."""
    parts, folder, graph = staging.held.manifest.parts, staging.folder("prototypes"), staging.part / GRAPH_FILE
    is_held = {"encoder", "prototypes"} <= parts.keys() and parts["encoder"].source == name
    is_held = is_held and are_paired(staging.held.manifest)
    if not sets and (is_held or name in ENCODERS):
        return (None, [NOTE_KEPT]) if is_held else (shipped_prototypes_recipe(ENCODERS[name]), [NOTE_SHIPPED])
    with closing(KnowledgeBase(staging.held.part("knowledge"))) as knowledge:
        if is_held:
            copy_embeddings(staging.held.part("prototypes"), folder)
        elif name in ENCODERS:
            shipped_prototypes_recipe(ENCODERS[name]).write(folder)
        else:
            embed = partial(
                embed_once, tower=towers.embed_texts, cache_file=default_cache() / f"text-{identity}.sqlite"
            )
            embed_entries(catalogue(knowledge, Popularity(knowledge)), embed, towers.scale, name).save(folder)
            embed_looks(embed).save(folder)
        if sets:
            figures = fit_locator(knowledge, sets, graph, folder, staging.compute, default_cache())
            scores = (
                f"{its['country']} % of {photos.name}"
                for photos in sets
                if "country" in (its := figures.get(photos.name, {}))
            )
            notes = [f"The locator is fitted. Cross-validated, it has the right country for {', '.join(scores)}."]
        else:
            knows_sample = reset_locator(knowledge, graph, folder, staging.compute)
            notes = [NOTE_UNCALIBRATED] if knows_sample else [NOTE_UNCALIBRATED, NOTE_LOST]
    return prototypes_recipe(folder, name), notes
