"""``geosdk export detector``: DETR, OWLv2 or Grounding DINO as a proposer of boxes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from geosdk.errors import ModelError
from geosdk.locate.clues.detector import DETECTOR_CONFIG_FILE, DetectorConfig
from geosdk.setup.bundle import Bundle
from geosdk.setup.graphs.detr import SIDE_PX as DETR_SIDE_PX
from geosdk_exporters.export.hub import ModelSource, open_source
from geosdk_exporters.export.onnx.graph import Outputs, ParityCheck, write_graph
from geosdk_exporters.export.onnx.tracing import Network, Normalisation
from geosdk_exporters.export.parity import Exported, Precision, check_photos
from geosdk_exporters.export.pretrained import architecture, load_image_processor, load_model, load_tokenizer, loading
from geosdk_exporters.export.staging import stage_export
from geosdk_exporters.locator.looks import clue_words

# The thresholds with which transformers post-processes each family. Neither was fitted here.
OWL_MIN_SCORE = 0.1
DINO_MIN_SCORE = 0.25
Detect = Callable[[Tensor], tuple[Tensor, Tensor]]
# A detector takes seconds a photo.
MAX_PHOTOS, SAMPLE_PHOTOS = 8, 3
COMPARED_BOXES = 10


@dataclass(frozen=True)
class DetectorNetwork:
    """``whole`` is the model as transformers runs it. ``baked`` has its prompts read already, so needs no text."""

    model: Any
    processor: Any
    side_px: int
    habits: DetectorConfig
    whole: Detect
    baked: Detect
    task: str = "feature-extraction"


def load_family(source: ModelSource) -> DetectorNetwork:
    loaders = {"detr": _detr, "owlv2": _owl, "grounding-dino": _dino}
    load = loaders[architecture(source, "detector", loaders, "DETR, OWLv2 or Grounding DINO")]
    with loading(source), torch.no_grad():
        return load(source, load_image_processor(source))


def _clues() -> list[str]:
    return [word["label"] for word in clue_words() if word["kind"] != "none"]


def _detr(source: ModelSource, processor: Any) -> DetectorNetwork:
    from transformers import AutoModelForObjectDetection

    # Its backbone's ImageNet weights would be downloaded, only to be overwritten.
    model = load_model(source, AutoModelForObjectDetection, use_pretrained_backbone=False)

    def detect(pixel_values: Tensor) -> tuple[Tensor, Tensor]:
        found = model(pixel_values=pixel_values)
        return found["pred_boxes"][0], 1 - found["logits"][0].softmax(-1)[:, -1]  # the last class is "no object"

    return DetectorNetwork(model, processor, DETR_SIDE_PX, DetectorConfig(), detect, detect, "object-detection")


def _owl(source: ModelSource, processor: Any) -> DetectorNetwork:
    from transformers import AutoModelForZeroShotObjectDetection

    model = load_model(source, AutoModelForZeroShotObjectDetection)
    most_tokens = model.config.text_config.max_position_embeddings
    tokens = load_tokenizer(source)(
        _clues(), padding="max_length", max_length=most_tokens, truncation=True, return_tensors="pt"
    )
    prompts = {name: tokens[name] for name in ("input_ids", "attention_mask")}
    queries = torch.nn.functional.normalize(model.owlv2.get_text_features(**prompts))[None]

    def whole(pixel_values: Tensor) -> tuple[Tensor, Tensor]:
        found = model(pixel_values=pixel_values, **prompts)
        return found["pred_boxes"][0], _best(found["logits"])

    def baked(pixel_values: Tensor) -> tuple[Tensor, Tensor]:
        grid = model.image_embedder(pixel_values)[0]
        patches = grid.flatten(1, 2)
        return model.box_predictor(patches, grid)[0], _best(model.class_predictor(patches, queries)[0])

    habits, side_px = (
        DetectorConfig(least_score=OWL_MIN_SCORE, padded=processor.do_pad),
        model.config.vision_config.image_size,
    )
    return DetectorNetwork(model, processor, side_px, habits, whole, baked)


def _dino(source: ModelSource, processor: Any) -> DetectorNetwork:
    from transformers import AutoModelForZeroShotObjectDetection
    from transformers.models.grounding_dino import modeling_grounding_dino as modelling

    model = load_model(
        source, AutoModelForZeroShotObjectDetection, use_pretrained_backbone=False, disable_custom_kernels=True
    )
    caption = " ".join(f"{clue.removeprefix('a ').removeprefix('an ')}." for clue in _clues())
    ids = load_tokenizer(source)(caption, return_tensors="pt")["input_ids"]
    if (count := ids.shape[1]) > model.config.max_text_len:
        raise ModelError(
            f"The clue vocabulary takes {count} tokens, and {source.name} reads {model.config.max_text_len}; "
            "shorten clue_vocabulary.csv, or choose another model."
        )
    masks, positions = modelling.generate_masks_with_special_tokens_and_transfer_map(ids)
    read = model.model.text_backbone(ids, masks, torch.zeros_like(ids), positions)

    def whole(pixel_values: Tensor) -> tuple[Tensor, Tensor]:
        found = model(pixel_values=pixel_values, input_ids=ids)
        return found["pred_boxes"][0], _best(found["logits"][..., :count])

    def baked(pixel_values: Tensor) -> tuple[Tensor, Tensor]:
        # The model takes no text that was read already, and its BERT is more than half of its weights.
        with (
            mock.patch.object(model.model.text_backbone, "forward", return_value=read),
            mock.patch.object(
                modelling, "generate_masks_with_special_tokens_and_transfer_map", return_value=(masks, positions)
            ),
        ):
            return whole(pixel_values)

    side_px = processor.size.get("shortest_edge") or processor.size["height"]
    habits = DetectorConfig(least_score=DINO_MIN_SCORE)
    return DetectorNetwork(model, processor, side_px, habits, whole, baked)


def _best(logits: Tensor) -> Tensor:
    """Which prompt a box fits does not matter: the encoder names the crop."""
    return logits[0].max(dim=-1).values.sigmoid()


def export_detector(
    model: str,
    bundle: Bundle,
    *,
    precision: Precision = "int8",
    photos: Sequence[Path] = (),
    threads: int | None = None,
) -> Exported:
    """Put a detector into the bundle. One that takes prompts is given the clue vocabulary, for good."""
    images = check_photos(photos, MAX_PHOTOS if photos else SAMPLE_PHOTOS)
    with stage_export("detector", bundle, precision, threads) as staging, open_source(model) as source:
        family = load_family(source)
        normalisation = Normalisation.of_processor(family.processor)
        frames = [family.habits.framed(image, family.side_px, family.side_px)[0] for image in images]
        with loading(source):
            surest = np.stack([_surest(family, frame) for frame in frames])
        check = ParityCheck(
            [{"pixels": frame} for frame in frames], surest.reshape(len(frames), -1), partial(_matched, surest)
        )
        network = Network(
            source.name,
            family.model,
            lambda pixels: family.baked(normalisation(pixels)),
            ["boxes", "scores"],
            family.task,
        )
        cosine, notes = write_graph(staging, network, check)
        (staging.part / DETECTOR_CONFIG_FILE).write_text(family.habits.model_dump_json(), encoding="utf-8")
        with staging.change() as pending:
            staging.recipe(source.name, source.licence).make(pending, own=True)
        used = f"It sees {family.side_px} px, at effort thorough, and its boxes count from {family.habits.least_score}."
        return staging.report(source.name, cosine, [*notes, used])


def _surest(family: DetectorNetwork, frame: NDArray[np.uint8]) -> NDArray[np.float32]:
    prepared = family.processor(Image.fromarray(frame), do_resize=False, do_pad=False, return_tensors="pt")
    with torch.no_grad():
        boxes, scores = (output.numpy() for output in family.whole(prepared["pixel_values"]))
    return _described(boxes, scores)[np.argsort(-scores, kind="stable")[:COMPARED_BOXES]]


def _described(boxes: NDArray[Any], scores: NDArray[Any]) -> NDArray[np.float32]:
    """Centres are from the middle of the frame: by cosine, rows of positive numbers are all alike."""
    return np.column_stack([boxes[:, :2] - 0.5, boxes[:, 2:], scores]).astype(np.float32)


def _matched(surest: NDArray[np.float32], outputs: Outputs) -> NDArray[np.float32]:
    """The graph's nearest box to each of PyTorch's surest: rounding changes the order of Grounding DINO's."""
    rows = []
    for wanted, its in zip(surest, outputs, strict=True):
        found = _described(*its)
        rows.append(found[np.abs(wanted[:, None] - found).sum(axis=2).argmin(axis=1)].ravel())
    return np.stack(rows)
