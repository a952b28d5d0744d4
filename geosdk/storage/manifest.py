"""The manifest: which parts a bundle has, and the size and hash of each file."""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, JsonValue

from geosdk.errors import BundleError

FORMAT = 1
MANIFEST = "manifest.json"
# Without it, the repair of one flipped byte would cost the snapshots and indexes that the user added.
SPARE_MANIFEST = "manifest.spare.json"
INDEX_PREFIX = "index-"
# In ``Manifest.declined``, it stands for the parts that look at pixels.
PHOTOS = "photos"
PHOTO_PARTS = ("encoder", "prototypes", "detector")
_CHECKSUM = "checksum"
# No step may be empty or only dots, so that the file lies in its part's folder.
_STEP = r"\.*[^./\x00][^/\x00]*"
FileName = Annotated[str, Field(pattern=rf"^{_STEP}(/{_STEP})*$")]


class FileRecord(BaseModel):
    size: int
    sha256: str


class PartRecord(BaseModel):
    """A model, snapshot or index. ``recipe`` identifies what it was made from, so that it is made once."""

    folder: str = Field(pattern=r"^\w[\w.-]*$")
    recipe: str
    source: str
    licence: str
    files: dict[FileName, FileRecord]
    about: dict[str, JsonValue] = Field(default_factory=dict)


class Manifest(BaseModel):
    """``declined`` are the shipped parts that the user removed, which set-up must not bring back."""

    format: int = FORMAT
    parts: dict[str, PartRecord] = Field(default_factory=dict)
    declined: list[str] = Field(default_factory=list)

    def sealed(self) -> bytes:
        """Its file's content. The checksum is of the values, so that new line ends do not count as damage."""
        fields = self.model_dump(mode="json")
        return json.dumps(fields | {_CHECKSUM: _checksum(fields)}, indent=1).encode()


class NewerBundleError(BundleError):
    """The bundle was made by a later release."""


class MissingBundleError(BundleError):
    """There is no manifest."""


class DamagedBundleError(BundleError):
    """``cause`` names the file at fault, if that is known."""

    cause = ""


def read_manifest(root: Path, name: str = MANIFEST) -> Manifest:
    try:
        fields = json.loads((root / name).read_bytes())
        if (version := fields["format"]) > FORMAT:
            raise NewerBundleError(
                f"{root / name} has bundle format {version}, and this geosdk reads up to {FORMAT}; upgrade geosdk."
            )
        checksum = fields.pop(_CHECKSUM)
        manifest = Manifest.model_validate(fields)
    except (FileNotFoundError, NotADirectoryError):
        raise MissingBundleError(f"{root} holds no bundle; make one with `geosdk setup --bundle {root}`.") from None
    except OSError as error:
        raise BundleError(f"{root / name} cannot be read ({error.strerror}); check its permissions.") from error
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise damaged(root, f"{name} is not a valid manifest") from error
    if checksum != _checksum(fields):
        raise damaged(root, f"{name} does not match its checksum")
    return manifest


def damaged(root: Path, cause: str) -> DamagedBundleError:
    """``cause`` begins with the file at fault, if there is one. Set-up cannot remake an index of the user's photos."""
    remedy = f"repair it with `geosdk setup --bundle {root}`"
    if index := re.match(rf"{INDEX_PREFIX}([\w-]+)\.part-", cause):
        remedy = f"run `geosdk index remove {index[1]} --bundle {root}` and add its photos again"
    error = DamagedBundleError(f"The bundle {root} is damaged: {cause}; copy it again, or {remedy}.")
    error.cause = cause
    return error


def lacking(root: Path, manifest: Manifest, name: str) -> BundleError:
    if name in PHOTO_PARTS and PHOTOS in manifest.declined:
        return BundleError(
            f"The bundle {root} was made with --no-photos, and cannot look at a photo's pixels; "
            f"run `geosdk setup --photos --bundle {root}`."
        )
    return BundleError(f"The bundle {root} has no {name}; run `geosdk setup --bundle {root}`.")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fault_in(root: Path, part: PartRecord, name: str, *, check_hash: bool) -> str | None:
    """Say what is wrong with one file of a part, if anything is."""
    path, record, shown = root / part.folder / name, part.files[name], f"{part.folder}/{name}"
    try:
        size = path.stat().st_size
        if size != record.size:
            return f"{shown} has {size:,} bytes instead of {record.size:,}"
        if check_hash and sha256_of(path) != record.sha256:
            return f"{shown} does not match its hash"
    except FileNotFoundError:
        return f"{shown} is missing"
    except OSError as error:
        return f"{shown} cannot be read ({error.strerror})"
    return None


def faults_in(root: Path, part: PartRecord, *, check_hash: bool) -> list[str]:
    return [fault for name in part.files if (fault := fault_in(root, part, name, check_hash=check_hash))]


def faults_of(root: Path) -> list[str]:
    """Check both manifests, and each file that the first sound one lists."""
    faults, sound = [], []
    for name in (MANIFEST, SPARE_MANIFEST):
        try:
            sound.append(read_manifest(root, name))
        except DamagedBundleError as error:
            faults.append(error.cause)
        except BundleError as error:
            if name == MANIFEST:
                raise
            if not isinstance(error, MissingBundleError):
                faults.append(f"{name} is not a valid manifest")
    records = sound[0].parts.values() if sound else ()
    return faults + [fault for record in records for fault in faults_in(root, record, check_hash=True)]


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, separators=(",", ":")).encode()).hexdigest()
