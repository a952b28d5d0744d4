"""The snapshots of a bundle: adding, listing and removing them, and keeping their compiled form in step."""

import difflib
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib import resources
from itertools import count
from pathlib import Path

from pydantic import ValidationError

from geosdk.errors import BundleError, InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.borders import BORDERS_FILE
from geosdk.knowledge.gazetteer import LAYERS
from geosdk.results import Snapshot
from geosdk.setup import estimates
from geosdk.setup.compiler.build import COMPILER_VERSION, Build, Held, sizes_by_snapshot
from geosdk.setup.compiler.layer import CLIMATE, WORLD, Layer
from geosdk.setup.editions import is_edition
from geosdk.setup.recipe import OWN, Recipe, fingerprint
from geosdk.storage.change import Change
from geosdk.storage.manifest import MANIFEST, FileRecord, Manifest, PartRecord, faults_in
from geosdk_snapshots.guidebook import tables as guidebook
from geosdk_snapshots.statements import (
    TYPE,
    SnapshotWriter,
    copy_renamed,
    graph_of,
    term,
    write_snapshot,
)

BUILT = Path(str(resources.files("geosdk_snapshots"))) / "built"
PREFIX = "snapshot-"
KNOWLEDGE = "knowledge"
# The order of merging. Within a kind, it is the order of adding.
KINDS = ("world", "osm", "dbpedia", "rdf")
SHIPPED = {
    WORLD: ("world", "geosdk world snapshot", "ODbL-1.0; see NOTICE.md"),
    CLIMATE: ("world", "ITU-R climate maps", "MIT as packaged; the ITU's own terms are unknown"),
    "guidebook": ("world", "geosdk guidebook, model-written", guidebook.LICENCE),
    "helsinki": ("osm", "OpenStreetMap, central Helsinki", "ODbL 1.0, © OpenStreetMap contributors"),
}
# Raise this when the importers change, so that importing a file again replaces its snapshot.
IMPORTERS_VERSION = 2
_FOLDER = "source_folder"
_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,59}")


@dataclass(frozen=True)
class Import:
    """``write`` is given the writer, a folder to work in and what the bundle knows so far.

    ``is_pulled`` if its files were named by their publisher, who may name the next edition otherwise.
    """

    kind: str
    name: str
    is_name_chosen: bool
    source: str
    licence: str
    inputs: Sequence[Path | str]
    write: Callable[[SnapshotWriter, Path, Callable[[], KnowledgeBase]], None]
    is_pulled: bool = False

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name) or (self.is_name_chosen and self.name == "world"):
            raise InputError(
                f"{self.name!r} cannot name a snapshot; use up to 60 small letters, digits and hyphens, not 'world'."
            )


def listed(manifest: Manifest) -> list[Snapshot]:
    """The size of each is that of its own file and its compiled form."""
    compiled = sizes_by_snapshot(manifest.parts.get(KNOWLEDGE))
    found = [
        _snapshot(part, record, compiled.get(part.removeprefix(PREFIX), 0))
        for part, record in manifest.parts.items()
        if part.startswith(PREFIX)
    ]
    return sorted(found, key=lambda snapshot: KINDS.index(snapshot.kind))


def add(change: Change, wanted: Import) -> Snapshot:
    """Write a snapshot, unless the same input is already there under any name."""
    recipe = OWN + fingerprint([IMPORTERS_VERSION, wanted.kind, *wanted.inputs])
    parts = change.manifest.parts
    for part, record in parts.items():
        if change.holds(part, recipe):
            return _snapshot(part, record).model_copy(update={"status": "unchanged"})
    files = [item for item in wanted.inputs if isinstance(item, Path)]
    estimates.check_import(change.root, wanted.name, wanted.kind, files)
    work = change.new_folder(PREFIX + wanted.name)
    draft = work / f"{wanted.name}.nq.gz"
    writer = _import(change, wanted, draft)
    name = wanted.name if wanted.is_name_chosen else _name_for(change, wanted, draft, recipe)
    status = "replaced" if PREFIX + name in parts else "added"
    with change.write(PREFIX + name, recipe=recipe, source=wanted.source, licence=wanted.licence) as folder:
        if name == wanted.name:
            draft.rename(folder / draft.name)
        else:
            copy_renamed(draft, folder / f"{name}.nq.gz", wanted.kind, wanted.name, name)
    shutil.rmtree(work)
    parts[PREFIX + name].about = {
        "kind": wanted.kind,
        "entities": writer.entities,
        "quads": writer.quads,
        "classes": {**writer.classes},
        "skipped": {**writer.skipped},
        _FOLDER: _folder_number(wanted),
    }
    return _snapshot(PREFIX + name, parts[PREFIX + name]).model_copy(update={"status": status})


def add_shipped(change: Change) -> None:
    for name, (kind, source, licence) in SHIPPED.items():
        if name not in change.manifest.declined:
            _ship(change, name, kind, source, licence)


def remove(change: Change, name: str) -> Snapshot:
    held = {snapshot.name: snapshot for snapshot in listed(change.manifest)}
    if name not in held:
        hint = "".join(f"did you mean {it!r}? " for it in difflib.get_close_matches(name, held, 1))
        raise InputError(f"The bundle {change.root} has no snapshot {name!r}; {hint}`geosdk kb list` shows them.")
    if name == "world":
        raise InputError("The world snapshot cannot be removed: photos are located by it. Name another.")
    is_own = change.manifest.parts.pop(PREFIX + name).recipe.startswith(OWN)
    # The user's snapshot may have borne its name before geosdk shipped one.
    is_namesake = is_own and name in SHIPPED and SHIPPED[name][0] == "world"
    if name in SHIPPED and not is_namesake and name not in change.manifest.declined:
        change.manifest.declined.append(name)
    compile_all(change)
    return held[name].model_copy(update={"status": "removed"})


def compile_all(change: Change, *, check_hash: bool = False) -> bool:
    """Compile what has changed, and say whether anything had. With ``check_hash``, also what is damaged."""
    layers = [_layer(change, snapshot) for snapshot in listed(change.manifest)]
    for layer in layers:
        _check_snapshot(change, layer.name, check_hash=check_hash)
    recipe = fingerprint([COMPILER_VERSION, *(f"{layer.name} {layer.recipe}" for layer in layers)])
    held = Held(change.part(KNOWLEDGE) if KNOWLEDGE in change.manifest.parts else None, check_hash=check_hash)
    if held.part and held.part.record.recipe == recipe and not held.faulty:
        return False

    def prepare(layer: Layer) -> None:
        _check_snapshot(change, layer.name, check_hash=True)
        record = change.manifest.parts[PREFIX + layer.name]
        if not record.files and record.recipe != fingerprint(_recipe(layer.name, "", "").inputs):
            raise BundleError(f"The bundle {change.root} is of another release; run `geosdk setup` on it first.")
        estimates.check_compiling(change.root, layer.name, layer.quads)

    shared: dict[str, FileRecord] = {}
    source, licence = "compiled from the snapshots", "those of the snapshots"
    with (
        held.part.blaming() if held.part and not (check_hash or held.faulty) else nullcontext(),
        change.write(KNOWLEDGE, recipe=recipe, source=source, licence=licence, known=shared) as folder,
    ):
        compiled = Build(folder, change.new_folder("work"), held, next(iter(_borders()), None), prepare, shared).run(
            layers
        )
    change.manifest.parts[KNOWLEDGE].about[LAYERS] = [layer.model_dump(mode="json") for layer in compiled]
    return True


def _layer(change: Change, snapshot: Snapshot) -> Layer:
    record = change.manifest.parts[PREFIX + snapshot.name]
    content = [f"{name} {file.sha256}" for name, file in record.files.items()] or [record.recipe]
    paths = [change.root / record.folder / file for file in sorted(record.files)] or _built(WORLD)
    recipe = fingerprint([COMPILER_VERSION, *content])
    return Layer(snapshot.name, snapshot.kind, recipe, paths, snapshot.quads, is_split=not record.files)


def _check_snapshot(change: Change, name: str, *, check_hash: bool) -> None:
    record = change.manifest.parts[PREFIX + name]
    if faults := faults_in(change.root, record, check_hash=check_hash):
        remedy = f"import its files again, or run `geosdk kb remove {name}`"
        raise BundleError(
            f"The snapshot {name} is damaged: {faults[0]}; "
            f"{remedy if record.recipe.startswith(OWN) else 'run `geosdk setup`'}."
        )


def _ship(change: Change, name: str, kind: str, source: str, licence: str) -> None:
    recipe = _recipe(name, source, licence)
    recipe.make(change)
    record = change.manifest.parts[recipe.name]
    if record.recipe.startswith(OWN) and kind == "world":
        print(
            f"Your own snapshot is named {name}, so geosdk's is left out. To have both, import yours under another "
            f"--name, run `geosdk kb remove {name}`, and then `geosdk setup`.",
            file=sys.stderr,
        )
    if not record.about:
        quads, typed, source_class = 0, set[str](), term("gs:Source")
        for lines, _ in _layer(change, _snapshot(recipe.name, record)).blocks():
            quads += len(lines)
            typed.update(line.partition(" ")[0] for line in lines if TYPE in line and source_class not in line)
        record.about = {"kind": kind, "entities": len(typed), "quads": quads}


def _recipe(name: str, source: str, licence: str) -> Recipe:
    """The guidebook is written from its tables, and Helsinki is copied as it was built.

    The world and its climate are compiled straight from the package's files, so their parts are empty.
    """
    if name == "guidebook":
        inputs: list[Path | int] = [guidebook.VERSION, *guidebook.tables()]
        return Recipe(PREFIX + name, source, licence, inputs, lambda to: guidebook.write(to / f"{name}.nq.gz"))
    if name in (WORLD, CLIMATE):
        return Recipe(PREFIX + name, source, licence, [name, *_built(WORLD), *_borders()], lambda to: None)
    paths = _built(name)
    return Recipe(PREFIX + name, source, licence, paths, lambda to: [shutil.copyfile(p, to / p.name) for p in paths])


def _built(name: str) -> list[Path]:
    return [*sorted(BUILT.glob(f"{name}-*.nq.xz")), BUILT / f"{name}.nq.xz"]


def _borders() -> list[Path]:
    return list(BUILT.glob(f"{BORDERS_FILE}.xz"))


def _import(change: Change, wanted: Import, draft: Path) -> SnapshotWriter:
    opened: list[KnowledgeBase] = []

    def knowledge() -> KnowledgeBase:
        if not opened:
            if KNOWLEDGE not in change.manifest.parts:
                raise BundleError(f"The bundle {change.root} is unfinished; run `geosdk setup` on it first.")
            opened.append(KnowledgeBase(change.part(KNOWLEDGE)))
        return opened[0]

    try:
        with write_snapshot(draft, graph_of(wanted.kind, wanted.name)) as writer:
            wanted.write(writer, draft.parent, knowledge)
    finally:
        for base in opened:
            base.close()
    return writer


def _name_for(change: Change, wanted: Import, draft: Path, recipe: str) -> str:
    """That of the snapshot of which it is a newer edition, else a free one."""
    parts, folder = change.manifest.parts, _folder_number(wanted)
    namesakes = {
        part.removeprefix(PREFIX): record
        for part, record in parts.items()
        if re.fullmatch(rf"{PREFIX}{wanted.name}(-\d+)?", part)
        and record.recipe.startswith(OWN)
        and record.about.get("kind") == wanted.kind
        and (wanted.is_pulled or record.source == wanted.source)
    }
    for name, record in sorted(namesakes.items(), key=lambda pair: pair[1].about.get(_FOLDER) != folder):
        is_same_folder = record.about[_FOLDER] == folder if record.about.get(_FOLDER) else None
        if faults_in(change.root, record, check_hash=True):
            # There is nothing to compare, and importing its files again is how it is repaired.
            if record.recipe == recipe or is_same_folder is not False:
                return name
            continue
        (file,) = record.files
        old = change.root / record.folder / file
        if is_edition(draft, old, wanted.kind, draft.parent, is_same_folder=is_same_folder):
            return name
    for name in namesakes:
        print(
            f"Keeping {name}, which holds other things; if it is out of date, run `geosdk kb remove {name}`.",
            file=sys.stderr,
        )
    names = (wanted.name if number == 1 else f"{wanted.name}-{number}" for number in count(1))
    return next(name for name in names if name != "world" and PREFIX + name not in parts)


def _folder_number(wanted: Import) -> int:
    """The file system's number for the folder of its first file. Unlike a path, it shows nothing of the disk."""
    return next(item for item in wanted.inputs if isinstance(item, Path)).absolute().parent.stat().st_ino


def _snapshot(part: str, record: PartRecord, compiled_bytes: int = 0) -> Snapshot:
    stated = {"name": part.removeprefix(PREFIX), "source": record.source, "licence": record.licence}
    size = {"size_bytes": compiled_bytes + sum(file.size for file in record.files.values())}
    try:
        return Snapshot.model_validate({"kind": "world", "entities": 0, "quads": 0} | record.about | stated | size)
    except ValidationError as error:
        raise BundleError(f"{MANIFEST} describes {part} wrongly; copy the bundle again, or upgrade geosdk.") from error
