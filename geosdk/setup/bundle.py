"""Making and checking a bundle from Python."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from geosdk._extras import require
from geosdk.errors import InputError
from geosdk.storage.manifest import MANIFEST, PHOTO_PARTS, PHOTOS, Manifest, faults_of, read_manifest
from geosdk.storage.reader import OpenBundle, default_root, resolve_root
from geosdk_runtime.user_cache import user_cache

if TYPE_CHECKING:
    from geosdk.knowledge.base import KnowledgeBase
    from geosdk.results import Snapshot
    from geosdk.setup.indexing.report import PhotoIndex
    from geosdk.setup.recipe import Recipe
    from geosdk.setup.snapshots import Import
    from geosdk.storage.change import Change

File = str | os.PathLike[str]
ROLE_PARTS = {
    "encoder": ("encoder", "prototypes"),
    **{role: (role,) for role in ("detector", "policy", "verifier", "vlm", "lm")},
}


class Bundle:
    """The folder that holds all that a device needs. With no path: ``GEOSDK_BUNDLE``, else the user's cache."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = resolve_root(path)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Bundle({str(self.path)!r})"

    def setup(self, *, tier: str | None = None, no_photos: bool | None = None, detector: bool = False) -> Self:
        """Make what is missing, damaged or older than this release. Safe to interrupt and to run again.

        ``tier`` is ``"base"``, or ``"large"``, a larger encoder that takes about ten times as long.
        ``no_photos=True`` leaves out the image models, for a device that only has GPS, and ``False`` brings them
        back. ``detector=True`` adds DETR, which only the effort ``thorough`` runs. By default a bundle stays as it was
        made, and a new one has the base tier and no detector.
        """
        # Imported here: the builders take a second to load, and opening a bundle needs none of them.
        from geosdk.setup import parts, snapshots, tiers
        from geosdk.setup.encoders import encoder_of_tier
        from geosdk.setup.indexing.changes import drop_full_paths
        from geosdk.storage.change import change

        if tier is not None:
            encoder_of_tier(tier)
        if tier is not None or detector:
            if no_photos:
                wanted = f"{tier} tier" if tier else "detector"
                raise InputError(f"The {wanted} is an image model, which no_photos leaves out; give one of the two.")
            no_photos = False
        with change(self.path, repair=True) as pending:
            encoder = tiers.encoder_for(self.path, pending.manifest, tier)
            if no_photos is not None:
                _choose_photos(pending, no_photos)
            left_out = set(PHOTO_PARTS) - pending.manifest.parts.keys() if PHOTOS in pending.manifest.declined else ()
            recipes = parts.model_recipes(encoder)
            if detector or "detector" in pending.manifest.parts:
                recipes.append(parts.detector_recipe())
            for recipe in recipes:
                if recipe.name in left_out:
                    continue
                _make(recipe, pending)
                pending.commit()  # an interrupted set-up keeps the models that it finished
            drop_full_paths(pending)
            snapshots.add_shipped(pending)
            if snapshots.compile_all(pending, check_hash=True):
                print("Made knowledge", file=sys.stderr)
            if note := tiers.outdated_note(self.path, pending.manifest, encoder):
                print(note, file=sys.stderr)
        return self

    def create_empty(self) -> Self:
        """Start with no models or snapshots: enough for ``sparql`` and ``reverse`` on what you add."""
        from geosdk.setup import snapshots
        from geosdk.storage.change import change

        with change(self.path, repair=True) as pending:
            snapshots.compile_all(pending)
        return self

    def add_osm(self, extract: File, *, name: str | None = None, area: File | None = None) -> "Snapshot":
        """Import an OpenStreetMap extract. ``area`` is a GeoJSON file of the polygon that it was cut by."""
        from geosdk.setup import imports

        return self._add(imports.osm(extract, name, area))

    def add_dbpedia(
        self, *dumps: File, name: str | None = None, countries: Sequence[str] = (), box: Sequence[float] | None = None
    ) -> "Snapshot":
        """Import the geographic part of DBpedia dumps. Give them together: each holds one aspect of a place.

        Cut it to ``countries``, by name or ISO code, or to ``box``, as (south, west, north, east).
        """
        from geosdk.setup import imports

        return self._add(imports.dbpedia(dumps, name, countries, imports.box_area(box)))

    def add_rdf(self, file: File, *, name: str | None = None, licence: str = "not stated") -> "Snapshot":
        """Import your own facts. They overrule every other source."""
        from geosdk.setup import imports

        return self._add(imports.rdf(file, name, licence))

    def pull(
        self,
        region: str,
        *,
        dbpedia: bool = True,
        downloads: File | None = None,
        geofabrik_url: str | None = None,
        databus_url: str | None = None,
    ) -> list["Snapshot"]:
        """Download a Geofabrik region and DBpedia's dumps, and import both. Makes a missing bundle.

        If one service fails, the other's snapshot is in the bundle by the time that ``DownloadError`` is raised.
        """
        require("kb")
        from geosdk.setup.pulling import Pull

        def made() -> Bundle:
            return self if self._is_made() else self.setup()

        folder = Path(downloads or user_cache("downloads")).expanduser()
        pull = Pull(lambda: made()._knowledge(), lambda wanted: made()._add(wanted), folder)
        return pull.run(region, dbpedia, geofabrik_url, databus_url)

    def snapshots(self) -> list["Snapshot"]:
        """The snapshots, in the order in which they are merged."""
        from geosdk.setup import snapshots

        return snapshots.listed(read_manifest(self.path))

    def remove_snapshot(self, name: str) -> "Snapshot":
        """Remove a snapshot. Only the later ones that may have merged with it are compiled again."""
        from geosdk.setup import snapshots
        from geosdk.storage.change import change

        with change(self.path) as pending:
            return snapshots.remove(pending, name)

    def add_index(
        self,
        source: File,
        *,
        name: str | None = None,
        prune: bool = False,
        device: str = "auto",
        threads: int | None = None,
    ) -> "PhotoIndex":
        """Index a folder of photos with GPS positions, or those of a CSV. Only new photos are embedded.

        ``prune`` drops the photos that came from this source and are no longer in it.
        """
        from geosdk.setup.indexing import changes, listing
        from geosdk.storage.change import change
        from geosdk_runtime.onnx.session import Compute

        compute, path = Compute(device, threads), listing.existing(source)
        name = changes.checked_name(name, path.name if path.is_dir() else path.stem)
        with self._knowledge() as knowledge:
            offered = listing.list_source(path, knowledge)
        with change(self.path) as pending:
            return changes.add(pending, name, offered, compute, prune=prune)

    def pull_index(
        self,
        snapshot: str | None = None,
        *,
        contact: str | None = None,
        limit: int | None = None,
        name: str | None = None,
        downloads: File | None = None,
        commons_url: str | None = None,
        device: str = "auto",
        threads: int | None = None,
    ) -> "PhotoIndex":
        """Download and index the Commons thumbnails of a DBpedia snapshot's places, the most prominent first.

        ``contact`` is your e-mail or web address, which Wikimedia asks for; else ``GEOSDK_CONTACT``.
        """
        from geosdk.setup.indexing import changes, thumbnails
        from geosdk.storage.change import change
        from geosdk_runtime.onnx.session import Compute

        compute, snapshot = Compute(device, threads), thumbnails.chosen_snapshot(read_manifest(self.path), snapshot)
        name = changes.checked_name(name, f"commons-{snapshot}")
        with self._knowledge() as knowledge:
            offered = thumbnails.pull_thumbnails(
                knowledge, snapshot, contact=contact, limit=limit, downloads=downloads, commons_url=commons_url
            )
        with change(self.path) as pending:
            return changes.add(pending, name, offered, compute)

    def indexes(self) -> list["PhotoIndex"]:
        """The indexes of your photos, by name."""
        from geosdk.setup.indexing import changes

        return changes.listed(read_manifest(self.path))

    def remove_index(self, name: str) -> "PhotoIndex":
        """Remove an index. The photos themselves are not touched."""
        from geosdk.setup.indexing import changes
        from geosdk.storage.change import change

        with change(self.path) as pending:
            return changes.remove(pending, name)

    def install(self, role: str, trained: str | os.PathLike[str]) -> Self:
        """Use a trained ``policy`` or ``locator``, or an exported ``detector``. ``setup`` then leaves it in place."""
        from geosdk.setup.parts import trained_recipes
        from geosdk.storage.change import change

        with change(self.path) as pending:
            for recipe in trained_recipes(role, Path(trained)):
                recipe.make(pending, own=True)
        return self

    def reset(self, role: str) -> Self:
        """Go back to the default model of a role. For ``detector``, ``vlm`` and ``lm`` that is none."""
        from geosdk.setup.parts import model_recipes
        from geosdk.setup.tiers import encoder_for
        from geosdk.storage.change import change

        if role not in ROLE_PARTS:
            raise InputError(f"Unknown role {role!r}; use one of {', '.join(ROLE_PARTS)}.")
        with change(self.path) as pending:
            dropped = {name: pending.manifest.parts.pop(name, None) for name in ROLE_PARTS[role]}
            # The tier stays, even if its encoder was exported in another precision.
            tier = dropped.get("encoder")
            like = {"encoder": tier.model_copy(update={"recipe": ""})} if tier else {}
            encoder = encoder_for(self.path, Manifest(parts=pending.manifest.parts | like))
            for recipe in model_recipes(encoder):
                if recipe.name in ROLE_PARTS[role]:
                    _make(recipe, pending)
        return self

    def faults(self) -> list[str]:
        """Check every file against its hash, and say what is wrong."""
        return faults_of(self.path)

    def open(self) -> OpenBundle:
        """Open it for reading. Only the default bundle is made on first use."""
        self._make_if_default()
        return OpenBundle(self.path)

    def _add(self, wanted: "Import") -> "Snapshot":
        from geosdk.setup import snapshots
        from geosdk.storage.change import change

        self._make_if_default()
        with change(self.path) as pending:
            added = snapshots.add(pending, wanted)
            snapshots.compile_all(pending)
        held = next(snapshot for snapshot in snapshots.listed(pending.manifest) if snapshot.name == added.name)
        return held.model_copy(update={"status": added.status})

    @contextmanager
    def _knowledge(self) -> Iterator["KnowledgeBase"]:
        from geosdk.knowledge.base import KnowledgeBase

        with closing(self.open()) as opened, closing(KnowledgeBase(opened.part("knowledge"))) as knowledge:
            yield knowledge

    def _make_if_default(self) -> None:
        if self.path == default_root() and not self._is_made():
            print(f"First use: making the bundle in {self.path} (a 463 MB download, once)", file=sys.stderr)
            self.setup()

    def _is_made(self) -> bool:
        return (self.path / MANIFEST).exists() and "knowledge" in read_manifest(self.path).parts


def _choose_photos(pending: "Change", no_photos: bool) -> None:
    """Only what set-up can make again is dropped, so the user's indexes stay and their own models refuse."""
    from geosdk.setup.recipe import OWN

    manifest = pending.manifest
    manifest.declined = [name for name in manifest.declined if name != PHOTOS] + [PHOTOS] * bool(no_photos)
    for name in PHOTO_PARTS if no_photos else ():
        if (held := manifest.parts.pop(name, None)) and held.recipe.startswith(OWN):
            role = "detector" if name == "detector" else "encoder"
            raise InputError(
                f"The bundle {pending.root} holds your own {name}, which --no-photos would delete; "
                f"make a new bundle in another folder, or run `geosdk export reset {role}` first."
            )


def _make(recipe: "Recipe", pending: "Change") -> None:
    if recipe.make(pending):
        print(f"Made {recipe.name}", file=sys.stderr)
