"""A locator for an encoder that has seen no labelled photo.

Its numbers were chosen with SigLIP base, on part of the fitting sets, and then set on the side of doubt.
They are in units of the encoder's own scale, so that they carry over to another.
"""

from itertools import pairwise, product
from pathlib import Path

import numpy as np
from PIL import Image

from geosdk.knowledge.base import KnowledgeBase
from geosdk.locate.calibration import CALIBRATION_FILE, Calibration, Logistic
from geosdk.locate.fusion import FUSION_FILE, Fusion
from geosdk.locate.scene.encoder import ImageEncoder
from geosdk.locate.scene.photo_index import COPY_FROM
from geosdk.locate.scene.prototypes import Prototypes
from geosdk.locate.scene.scoring import CLOSER_FILE, GLANCE_FILE, Regions, SceneModel
from geosdk.locate.scene.stamps import stamp_all
from geosdk.locate.views import in_pixels
from geosdk.photos.decode import read_photo
from geosdk.setup.encoders import ENCODERS
from geosdk.setup.parts import SAMPLE_PHOTO
from geosdk_exporters.locator.catalogue import Entry, Popularity
from geosdk_exporters.locator.embeddings import Vectors
from geosdk_exporters.locator.fit_fusion import shipped_fusion
from geosdk_exporters.locator.places import Atlas, build_atlas
from geosdk_runtime.onnx.session import Compute

# Of a place's own prototype, its state's and its country's.
TERM_WEIGHTS = (0.5, 0.15, 0.15)
# The shipped prior, regressed on what does not depend on the encoder: each kind of place, and the atlas's traits.
KIND_OFFSETS = (-1.2, 0.35, 0.7, -1.1)
TRAIT_SLOPES = (0.19, -0.08, 0.09, 0.04, 0.5, -0.2, 0.26, 0.17, 0.01)
# One photo's parts stand in for the average photo, which leaves unrelated photos this much alike.
STRAY_LIKENESS = 0.35
REFERENCE_DOUBT = 1.0
# The share of all directions in which the prototypes differ most.
WORDED_SHARE = 1 / 3
# Below this margin of the road prototypes over the other scenes, few views are from a car.
ROAD_MARGIN = 3.0
SAMPLE_COUNTRY, SAMPLE_RANK = "China", 10
# The features of a level are its log-odds and how far a road is shown: words know least about roads.
CAUTIOUS = Calibration(
    country=Logistic(weights=(0.8, -1.5), bias=-0.35),
    state=Logistic(weights=(0.8, -1.5), bias=-0.6),
    city=Logistic(weights=(0.8, -1.5), bias=-0.7),
    # Margins between prototypes: the cosines themselves are about 0.1 for SigLIP, and 0.3 for CLIP.
    thing=Logistic(weights=(0.0, 0.0, 0.5, 0.5, -0.25, -0.25, -0.25, -0.25), bias=-2.0),
    graphic=Logistic(weights=(0.5, 0.5, 0.0, 0.0, -0.5, -0.5), bias=-3.5),
    radius_share=0.85,
)
_NEVER = Logistic(weights=(0.0, 0.0), bias=-3.0)
_NEVER_SHOWN = Logistic(weights=(0.0,) * len(CAUTIOUS.shown.weights), bias=-5.0)
CLUELESS = CAUTIOUS.model_copy(update={"country": _NEVER, "state": _NEVER, "city": _NEVER, "shown": _NEVER_SHOWN})


def reset_locator(knowledge: KnowledgeBase, graph: Path, folder: Path, compute: Compute) -> bool:
    """Write what training would fit, beside the prototypes in ``folder``.

    Returns whether the encoder knows the sample photo's country. If it does not, its scenes are never believed.
    """
    prototypes, encoder, photo = Prototypes.load(folder), ImageEncoder(graph, compute), read_photo(SAMPLE_PHOTO).image
    things = knowledge.gazetteer.things(prototypes.iris)
    entries = [Entry(kind, thing, ()) for kind, thing in zip(prototypes.kinds, things, strict=True)]
    atlas, width = build_atlas(knowledge, entries, Popularity(knowledge)), prototypes.vectors.shape[1]
    countries = prototypes.rows("country")
    likeliest = countries[np.argsort(-prototypes.vectors[countries] @ encoder.embed(photo))[:SAMPLE_RANK]]
    knows_sample = any(prototypes.names[row] == SAMPLE_COUNTRY for row in likeliest)

    _scene(atlas, prototypes, _guessed_mean(encoder, photo, prototypes)).save(folder)
    for name in (GLANCE_FILE, CLOSER_FILE):
        _no_regions(len(atlas.terms), width).save(folder / name)
    fusion = _fusion(width, tiles=prototypes.encoder not in ENCODERS or ENCODERS[prototypes.encoder].tiles)
    for name, model in ((FUSION_FILE, fusion), (CALIBRATION_FILE, CAUTIOUS if knows_sample else CLUELESS)):
        (folder / name).write_text(model.model_dump_json() + "\n", encoding="utf-8")
    stamp_all(folder, prototypes.encoder)
    return knows_sample


def _guessed_mean(encoder: ImageEncoder, photo: Image.Image, prototypes: Prototypes) -> Vectors:
    """What all photos share: the mean of one photo's parts, less what words can say of it, such as where it is."""
    thirds = list(pairwise(np.linspace(0, 1, 4).tolist()))
    boxes = ((left, top, right, bottom) for (left, right), (top, bottom) in product(thirds, thirds))
    mean = np.mean([encoder.embed(photo.crop(in_pixels(box, photo))) for box in boxes], axis=0)
    worded = np.linalg.eigh(np.cov(prototypes.vectors.T))[1][:, -round(WORDED_SHARE * len(mean)) :]
    return np.asarray(mean - worded @ (mean @ worded), np.float32)


def _scene(atlas: Atlas, prototypes: Prototypes, mean: Vectors) -> SceneModel:
    weights = np.tile(prototypes.scale * np.array(TERM_WEIGHTS, np.float32), (len(atlas.terms), 1))
    log_prior = (np.array(KIND_OFFSETS)[atlas.kinds] + atlas.traits @ TRAIT_SLOPES).astype(np.float32)
    roads, scenes = (prototypes.vectors[prototypes.rows(kind)].mean(axis=0) for kind in ("road", "scene"))
    road_weights = np.append(prototypes.scale * (roads - scenes), -ROAD_MARGIN).astype(np.float32)
    undamped = np.zeros((len(mean), 1), np.float32)
    return SceneModel(
        atlas.places, atlas.terms, weights, log_prior, mean, mean, undamped, undamped.T, road_weights, STRAY_LIKENESS
    )


def _no_regions(places: int, width: int) -> Regions:
    adapter, nothing = np.zeros((width, 1), np.float32), np.zeros(1, np.float32)
    return Regions(np.zeros(places, np.int32), nothing[None], adapter, adapter, nothing, np.array([1, 0], np.float32))


def _fusion(width: int, *, tiles: bool) -> Fusion:
    """What a sign is worth does not depend on the encoder. Signs are always read, as a name may be what convinced."""
    shipped = shipped_fusion()
    near, same = (it.model_copy(update={"bias": it.bias - REFERENCE_DOUBT}) for it in (shipped.near, shipped.same))
    lettered = Logistic(weights=(0.0,) * width, bias=0.0)
    unfitted = {"knowledge": 0.0, "near": near, "same": same, "lettered": lettered, "copy_from": COPY_FROM}
    return shipped.model_copy(update=unfitted | {"tiles": tiles})
