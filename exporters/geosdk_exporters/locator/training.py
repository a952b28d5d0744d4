"""Rebuilding all that the locator ships."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from geosdk.errors import InputError
from geosdk.evaluate.photo_sets import LabelledPhoto, read_photo_set
from geosdk.knowledge.base import KnowledgeBase
from geosdk.locate.clues.snippets import LOOK_VECTORS_FILE, LOOKS_FILE
from geosdk.locate.scene.encoder import ImageEncoder, checked_graph
from geosdk.locate.scene.prototypes import ENTITIES_FILE, Int8Rows, Prototypes, are_paired
from geosdk.locate.scene.stamps import VECTORS_FILE, stamp, stamp_all
from geosdk.setup.encoders import ENCODERS, Encoder, encoder_of_tier
from geosdk.setup.graphs.builder import GRAPH_FILE
from geosdk.setup.models import write_image_encoder
from geosdk.setup.parts import PEAKS_FILE
from geosdk.setup.recipe import fingerprint
from geosdk.storage.manifest import damaged
from geosdk.storage.reader import OpenBundle, Part
from geosdk_exporters.locator.calibrate import GRAPHICS_SET
from geosdk_exporters.locator.catalogue import Entry, Popularity, catalogue
from geosdk_exporters.locator.drawn import draw_signs
from geosdk_exporters.locator.embeddings import Embed, default_cache
from geosdk_exporters.locator.fitting import Material, fit_all
from geosdk_exporters.locator.graphics import generated_graphics
from geosdk_exporters.locator.looks import embed_looks
from geosdk_exporters.locator.peaks import write_peaks
from geosdk_exporters.locator.places import build_atlas
from geosdk_exporters.locator.recorded import RecordedSenses, view_of
from geosdk_exporters.locator.samples import read_samples
from geosdk_exporters.locator.text_tower import TextTower
from geosdk_exporters.locator.validation import Figures
from geosdk_runtime.onnx.session import Compute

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
    tier: str | None = None,
    reuse: Path | None = None,
    leave_out: Sequence[Path] = (),
    limit: int | None = None,
    cache: Path | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Figures:
    """Write ``out/encoder`` and ``out/prototypes``, and return the cross-validated figures.

    ``data`` are folders with a ``labels.csv``. A row with neither position nor country shows no place. The
    first folder also sets the encoder's int8 ranges. Of ``bundle``, the knowledge is read, and with no ``tier``
    which encoder it has. ``reuse`` is the ``out`` of an earlier run, whose prototypes and ranges are kept.

    If another encoder was exported into ``bundle``, it is the one that is fitted to, with the bundle's
    prototypes, and only ``out/prototypes`` is written.
    """
    cache, sets = cache or default_cache(), read_sets(data, leave_out, limit)
    compute, fitted, peaks = Compute(threads=threads), out / "prototypes", out / PEAKS_FILE
    with ExitStack() as held:
        opened = held.enter_context(closing(OpenBundle(bundle)))
        knowledge = held.enter_context(closing(KnowledgeBase(opened.part("knowledge"))))
        fitted.mkdir(parents=True, exist_ok=True)
        part = opened.manifest.parts.get("encoder")
        if part and not tier and part.source not in ENCODERS:
            if reuse:
                raise InputError(f"The bundle's own prototypes are kept for {part.source}; leave out --reuse.")
            if not are_paired(opened.manifest):
                raise damaged(bundle, "its prototypes were made for another encoder")
            copy_embeddings(opened.part("prototypes"), fitted)
            return fit_locator(knowledge, sets, checked_graph(opened.part("encoder")), fitted, compute, cache, seed)
        encoder = ENCODERS[part.source] if part and not tier else encoder_of_tier(tier or "base")
        embed = TextTower(encoder, cache).embed
        if reuse:
            _copy_kept(reuse, out, encoder)
        else:
            write_peaks(encoder, sorted(photo.path for photo in read_photo_set(data[0])), peaks, compute)
            entries = catalogue(knowledge, Popularity(knowledge))
            embed_entries(entries, embed, encoder.scale, encoder.source).save(fitted)
        embed_looks(embed).save(fitted)
        graph = Path(held.enter_context(tempfile.TemporaryDirectory()))
        write_image_encoder(graph, encoder, peaks)
        return fit_locator(knowledge, sets, graph / GRAPH_FILE, fitted, compute, cache, seed)


def read_sets(data: Sequence[Path], leave_out: Sequence[Path] = (), limit: int | None = None) -> PhotoSets:
    """The first ``limit`` photos of each, less the files named as one of ``leave_out``'s. Raises if too few."""
    barred = {photo.path.name for folder in leave_out for photo in read_photo_set(folder)}
    sets = {folder: [it for it in read_photo_set(folder) if it.path.name not in barred][:limit] for folder in data}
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
    key, tiles = fingerprint([graph.parent]), prototypes.encoder not in ENCODERS or ENCODERS[prototypes.encoder].tiles
    with closing(RecordedSenses(ImageEncoder(graph, compute), compute, cache / f"photos-{key}.sqlite")) as models:
        things = knowledge.gazetteer.things(prototypes.iris)
        entries = [Entry(kind, thing, ()) for kind, thing in zip(prototypes.kinds, things, strict=True)]
        atlas = build_atlas(knowledge, entries, renown)
        placed = {folder: photos for folder, photos in sets.items() if any(it.position or it.country for it in photos)}
        samples = read_samples(placed, knowledge, atlas, prototypes, models, tiles=tiles)
        files = {GRAPHICS_SET: generated_graphics(GRAPHICS, seed)}
        for folder, photos in sets.items():
            unplaced = [it.path.read_bytes() for it in photos if not (it.position or it.country or it.fault)]
            files[f"{folder.name}, no place" if folder in placed else folder.name] = unplaced
        placeless = {
            name: np.stack([models.embed(view_of(it), fast=True) for it in its]) for name, its in files.items() if its
        }
        towns = (things[row] for row in prototypes.rows("town") if things[row].position)
        famous = sorted(towns, key=renown.of_town)[-FAMOUS_TOWNS:]
        drawn = draw_signs(samples.take(samples.studied), knowledge.gazetteer, famous, seed)
        figures = fit_all(fitted, Material(knowledge, models, prototypes, atlas, samples, placeless, drawn), seed)
    stamp_all(fitted, prototypes.encoder)
    (fitted / FIGURES_FILE).write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")
    return figures


def copy_embeddings(prototypes: Part, folder: Path) -> None:
    """The prototypes and the looks, without what was fitted to them."""
    for name in (VECTORS_FILE, ENTITIES_FILE, LOOKS_FILE, LOOK_VECTORS_FILE):
        shutil.copyfile(prototypes.file(name), folder / name)


def embed_entries(entries: Sequence[Entry], embed: Embed, scale: float, encoder: str) -> Prototypes:
    embedded = embed([prompt for entry in entries for prompt in entry.prompts])
    starts = np.cumsum([0, *(len(entry.prompts) for entry in entries[:-1])])
    vectors = np.add.reduceat(embedded, starts)
    return Prototypes(
        np.array([entry.kind for entry in entries]),
        [entry.thing.iri for entry in entries],
        [entry.thing.name or "" for entry in entries],
        Int8Rows.of(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)),
        scale,
        encoder,
    )


def _copy_kept(earlier: Path, out: Path, encoder: Encoder) -> None:
    names = (PEAKS_FILE, f"prototypes/{VECTORS_FILE}", f"prototypes/{ENTITIES_FILE}")
    is_whole = all((earlier / name).is_file() for name in names[1:])
    if is_whole and (other := Prototypes.load(earlier / "prototypes").encoder) != encoder.source:
        raise InputError(f"{earlier} was trained for {other}, which is not the bundle's encoder; leave out --reuse.")
    for name in names:
        if not (earlier / name).is_file():
            raise InputError(f"{earlier} has no {name}; give the --out folder of `geosdk train locator`.")
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes((earlier / name).read_bytes())
    stamp(out / PEAKS_FILE, encoder.source)
