"""Rebuilding all that the locator ships."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np

from geosdk.errors import InputError
from geosdk.evaluate.photo_sets import LabelledPhoto, read_photo_set
from geosdk.knowledge.base import KnowledgeBase
from geosdk.locate.clues.snippets import LOOK_VECTORS_FILE, LOOKS_FILE
from geosdk.locate.scene.encoder import PREPROCESSING_FILE, ImageEncoder, checked_graph
from geosdk.locate.scene.prototypes import ENTITIES_FILE, VECTORS_FILE, Prototypes, are_paired
from geosdk.setup.downloads import SIGLIP
from geosdk.setup.graphs.builder import GRAPH_FILE, WEIGHTS_FILE
from geosdk.setup.models import write_image_encoder
from geosdk.setup.recipe import fingerprint
from geosdk.storage.manifest import damaged, sha256_of
from geosdk.storage.reader import OpenBundle, Part
from geosdk_exporters.locator.calibrate import GRAPHICS_SET
from geosdk_exporters.locator.catalogue import Entry, Popularity, catalogue
from geosdk_exporters.locator.drawn import draw_signs
from geosdk_exporters.locator.embeddings import Embed, default_cache, embed_texts
from geosdk_exporters.locator.fitting import Material, fit_all
from geosdk_exporters.locator.graphics import generated_graphics
from geosdk_exporters.locator.looks import embed_looks
from geosdk_exporters.locator.peaks import write_peaks
from geosdk_exporters.locator.places import build_atlas
from geosdk_exporters.locator.recorded import RecordedSenses, view_of
from geosdk_exporters.locator.samples import read_samples
from geosdk_exporters.locator.validation import Figures
from geosdk_runtime.onnx.session import Compute

PEAK_PHOTOS = 64
GRAPHICS = 70
FAMOUS_TOWNS = 40
# Fewer groups than this leave the folds too thin to calibrate on.
MIN_GROUPS = 50
FIGURES_FILE = "cross-validation.json"
PhotoSets = dict[Path, list[LabelledPhoto]]


def train(
    bundle: Path,
    data: Sequence[Path],
    out: Path,
    *,
    reuse: Path | None = None,
    cache: Path | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Figures:
    """Write ``out/encoder`` and ``out/prototypes``, and return the cross-validated figures.

    ``data`` are folders with a ``labels.csv``. A row with neither position nor country shows no place. The
    first folder also sets the encoder's int8 ranges. Of ``bundle``, only the knowledge is read. ``reuse`` is
    the ``out`` of an earlier run, whose prototypes and ranges are kept.

    If another encoder was exported into ``bundle``, it is the one that is fitted to, with the bundle's
    prototypes, and only ``out/prototypes`` is written.
    """
    cache, sets = cache or default_cache(), read_sets(data)
    compute, fitted, peaks = (Compute(threads=threads), out / "prototypes", out / "encoder" / "peaks.safetensors")
    with ExitStack() as held:
        opened = held.enter_context(closing(OpenBundle(bundle)))
        knowledge = held.enter_context(closing(KnowledgeBase(opened.part("knowledge"))))
        fitted.mkdir(parents=True, exist_ok=True)
        encoder = opened.manifest.parts.get("encoder")
        if encoder and encoder.source != SIGLIP.source:
            if reuse:
                raise InputError(f"The bundle's own prototypes are kept for {encoder.source}; leave out --reuse.")
            if not are_paired(opened.manifest):
                raise damaged(bundle, "its prototypes were made for another encoder")
            copy_embeddings(opened.part("prototypes"), fitted)
            return fit_locator(knowledge, sets, checked_graph(opened.part("encoder")), fitted, compute, cache, seed)
        embed = partial(embed_texts, cache_folder=cache)
        if reuse:
            _copy_kept(reuse, out)
        else:
            write_peaks(sorted(photo.path for photo in sets[data[0]])[:PEAK_PHOTOS], peaks, compute)
            embed_entries(catalogue(knowledge, Popularity(knowledge)), embed).save(fitted)
        embed_looks(embed).save(fitted)
        graph = Path(held.enter_context(tempfile.TemporaryDirectory()))
        write_image_encoder(graph, peaks)
        return fit_locator(knowledge, sets, graph / GRAPH_FILE, fitted, compute, cache, seed)


def read_sets(data: Sequence[Path]) -> PhotoSets:
    """Raises unless they are enough to fit on."""
    sets = {folder: read_photo_set(folder) for folder in data}
    if len({photo.group for photos in sets.values() for photo in photos if photo.position}) < MIN_GROUPS:
        raise InputError(f"The data has fewer than {MIN_GROUPS} groups of photos with a position; add more.")
    if all(photo.position or photo.country or photo.fault for photos in sets.values() for photo in photos):
        raise InputError("The data has no photos of no place; add pets and objects, with empty labels.")
    return sets


def fit_locator(
    knowledge: KnowledgeBase, sets: PhotoSets, graph: Path, fitted: Path, compute: Compute, cache: Path, seed: int = 0
) -> Figures:
    """Fit to the encoder ``graph``. ``fitted`` holds its prototypes and looks, and gets the rest."""
    renown, prototypes = Popularity(knowledge), Prototypes.load(fitted)  # fit to the int8 that ships
    # An exported encoder's framing and normalisation are not in its weights.
    is_exported = graph.with_name(PREPROCESSING_FILE).exists()
    key = fingerprint([graph.parent]) if is_exported else sha256_of(graph.with_name(WEIGHTS_FILE))[:8]
    with closing(RecordedSenses(ImageEncoder(graph, compute), compute, cache / f"photos-{key}.sqlite")) as models:
        things = knowledge.gazetteer.things(prototypes.iris)
        entries = [Entry(kind, thing, ()) for kind, thing in zip(prototypes.kinds, things, strict=True)]
        atlas = build_atlas(knowledge, entries, renown)
        placed = [folder for folder, photos in sets.items() if any(photo.position for photo in photos)]
        samples = read_samples(placed, knowledge, atlas, prototypes, models)
        files = {GRAPHICS_SET: generated_graphics(GRAPHICS, seed)}
        for folder, photos in sets.items():
            unplaced = [it.path.read_bytes() for it in photos if not (it.position or it.country or it.fault)]
            files[f"{folder.name}, no place" if folder in placed else folder.name] = unplaced
        placeless = {
            name: np.stack([models.embed(view_of(it), fast=True) for it in its]) for name, its in files.items() if its
        }
        towns = (things[row] for row in prototypes.rows("town") if things[row].position)
        drawn = draw_signs(samples, knowledge.gazetteer, sorted(towns, key=renown.of_town)[-FAMOUS_TOWNS:], seed)
        figures = fit_all(fitted, Material(knowledge, models, prototypes, atlas, samples, placeless, drawn), seed)
    (fitted / FIGURES_FILE).write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")
    return figures


def copy_embeddings(prototypes: Part, folder: Path) -> None:
    """The prototypes and the looks, without what was fitted to them."""
    for name in (VECTORS_FILE, ENTITIES_FILE, LOOKS_FILE, LOOK_VECTORS_FILE):
        shutil.copyfile(prototypes.file(name), folder / name)


def embed_entries(entries: Sequence[Entry], embed: Embed) -> Prototypes:
    embedded = embed([prompt for entry in entries for prompt in entry.prompts])
    starts = np.cumsum([0, *(len(entry.prompts) for entry in entries[:-1])])
    vectors = np.add.reduceat(embedded, starts)
    return Prototypes(
        np.array([entry.kind for entry in entries]),
        [entry.thing.iri for entry in entries],
        [entry.thing.name or "" for entry in entries],
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True),
    )


def _copy_kept(earlier: Path, out: Path) -> None:
    if (earlier / "prototypes" / VECTORS_FILE).is_file() and (other := Prototypes.load(earlier / "prototypes").encoder):
        raise InputError(f"{earlier} was trained for {other}, which is not the bundle's encoder; leave out --reuse.")
    for name in ("encoder/peaks.safetensors", f"prototypes/{VECTORS_FILE}", f"prototypes/{ENTITIES_FILE}"):
        if not (earlier / name).is_file():
            raise InputError(f"{earlier} has no {name}; give the --out folder of `geosdk train locator`.")
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes((earlier / name).read_bytes())
