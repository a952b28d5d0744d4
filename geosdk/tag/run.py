"""Tagging a folder, and taking the tags out again."""

import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict

from geosdk._progress import progress_bar
from geosdk._trip import TripPhoto
from geosdk.batch.jobs import Job
from geosdk.batch.sources import JobSource
from geosdk.errors import InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.locate.trip.track import TrackFiles, read_tracks
from geosdk.photos.sources import printable, renamed
from geosdk.reasoner import GeoReasoner
from geosdk.results import Failure, Location
from geosdk.tag.fields import (
    ESTIMATE,
    LAT,
    WROTE,
    contradiction,
    embedded_fields,
    fields_for,
    short_name,
    with_own,
    without_own,
)  # fmt: skip
from geosdk.tag.files import DRAFTS, Siblings, Sidecar, SidecarError
from geosdk.tag.packet import BrokenPacketError, Packet
from geosdk_runtime.user_cache import user_cache

# A pin that is within this of the truth 8 times in 10 is in the right part of the right town.
MAP_RADIUS_KM = 5.0

Status = Literal["tagged", "untagged", "unchanged", "skipped", "error"]


class Change(BaseModel):
    """What was done for one photo, or for one sidecar when undoing. Paths are from the folder down.

    ``fields`` are those that geosdk now has in its ``sidecars``, or has taken out of them.
    """

    model_config = ConfigDict(frozen=True)

    input: str
    status: Status
    sidecars: list[str] = []
    fields: dict[str, str] = {}
    message: str = ""


class TagSummary(BaseModel):
    """``passed_over`` counts, by suffix, the files that were not taken for photos."""

    model_config = ConfigDict(frozen=True)

    statuses: dict[str, int]
    dry_run: bool
    passed_over: dict[str, int] = {}

    def __str__(self) -> str:
        counts = ", ".join(f"{count:,} {status}" for status, count in self.statuses.items()) or "No sidecar has tags"
        others = ", ".join(f"{suffix} ({count:,})" for suffix, count in list(self.passed_over.items())[:8])
        return f"{'Dry run, nothing written: ' * self.dry_run}{counts}" + f"; passed over: {others}" * bool(others)


def tag_folder(
    folder: str | os.PathLike[str],
    *,
    track: TrackFiles | None = None,
    dry_run: bool = False,
    max_radius_km: float = MAP_RADIUS_KM,
    short_names: bool = False,
    bundle: str | os.PathLike[str] | None = None,
    device: str = "auto",
    threads: int | None = None,
    effort: str = "auto",
    each: Callable[[Change], object] = lambda change: None,
) -> TagSummary:
    """Locate a folder's photos as a trip, and write their places to sidecars. ``each`` is told of every photo.

    A position is written if its radius is at most ``max_radius_km``. With ``short_names``, a new sidecar is
    ``photo.xmp`` and not ``photo.jpg.xmp``.
    """
    if not max_radius_km >= 0:
        raise InputError(f"max_radius_km={max_radius_km!r} is not a distance; give kilometres, or 0 for no positions.")
    source, tracks, statuses = JobSource(_checked(folder)), read_tracks(track), Counter[str]()
    if not (jobs := list(source)):
        raise InputError(f"{folder} holds no photos that geosdk reads; give a folder of JPEG or HEIC files, say.")
    with _journal(source.path) as journal, GeoReasoner(bundle, device=device, threads=threads, effort=effort) as geo:
        with geo._trip_run(journal) as run:
            run.look((TripPhoto(job.photos, job.input) for job in jobs), len(jobs))
            run.pool(tracks)
            tagger = _Tagger(_country_codes(geo._engine.knowledge()), max_radius_km, short_names, dry_run)
            for index, job in enumerate(progress_bar("Tagging", jobs)):
                each(change := tagger.tag(job, run.result(index)))
                statuses[change.status] += 1
        # After a dry run it is kept, so that the real one need not look again.
        if not dry_run:
            journal.unlink()
    others = {suffix: count for suffix, count in source.passed_over().items() if suffix not in (".xmp", ".json")}
    return TagSummary(statuses=dict(statuses.most_common()), dry_run=dry_run, passed_over=others)


def untag_folder(
    folder: str | os.PathLike[str], *, dry_run: bool = False, each: Callable[[Change], object] = lambda change: None
) -> TagSummary:
    """Take out of a folder's sidecars what geosdk wrote, unless it has been changed since. It needs no bundle."""
    top, statuses = _checked(folder), Counter[str]()
    with _journal(top) as journal:
        for path in progress_bar("Untagging", _sidecars_in(top), unit="sidecars"):
            if change := _untag(path, printable(path.relative_to(top).as_posix()), dry_run):
                each(change)
                statuses[change.status] += 1
        if not dry_run:
            journal.unlink(missing_ok=True)
            for draft in top.rglob(DRAFTS):  # of a run that was killed
                draft.unlink()
    return TagSummary(statuses=dict(statuses.most_common()), dry_run=dry_run)


class _Tagger:
    def __init__(self, codes: Mapping[str, str], max_radius_km: float, short_names: bool, dry_run: bool) -> None:
        self._codes, self._max_radius_km, self._short_names, self._dry_run = codes, max_radius_km, short_names, dry_run
        self._siblings = lru_cache(16)(Siblings)

    def tag(self, job: Job, result: Location | Failure) -> Change:
        name = printable(job.input)
        if isinstance(result, Failure):
            message = job.fault or renamed(result.message, dict(zip(job.photos, job.names, strict=True)))
            return Change(input=name, status="error", message=printable(message))
        try:
            return self._tag(name, Path(job.photos[0]), result)
        except (SidecarError, BrokenPacketError, OSError) as error:
            return Change(input=name, status="error", message=printable(str(error)))

    def _tag(self, name: str, photo: Path, location: Location) -> Change:
        sidecars = self._siblings(photo.parent).sidecars(photo, location.taken_at, short_names=self._short_names)
        bare = [without_own(sidecar.packet) for sidecar in sidecars]
        stated, fields = [embedded_fields(photo), *(packet.properties for packet in bare)], {}
        if location.status != "located":
            why = "Its place is not sure enough."
        elif location.place.across_border:
            why = f"It may be in {location.place.country} or in {location.place.across_border}."
        elif country := contradiction(location, stated, self._codes):
            why = f"It is tagged {country} already, and seems to be of {location.place}."
        else:
            why, fields = "It has these fields already.", fields_for(location, stated, self._max_radius_km)
        marks = [mark for sidecar in sidecars if (mark := sidecar.packet.properties.get(ESTIMATE))]
        if marks and location.is_estimate and any(others.get(LAT) for others in stated):
            # A library has copied the estimate elsewhere, and only this mark tells the copy from a fix.
            fields[ESTIMATE] = marks[0]
        packets = [with_own(packet, fields) for packet in bare]
        is_changed = _apply(sidecars, packets, self._dry_run)
        written = {field: value for new, old in zip(packets, bare, strict=True) for field, value in _gain(new, old)}
        if not written:
            return Change(input=name, status="untagged" if is_changed else "skipped", message=why)
        parent = name.rpartition("/")[0]
        files = [printable(f"{parent}/{sidecar.path.name}".lstrip("/")) for sidecar in sidecars]
        within = f", at an estimated position within {location.radius_km:g} km" if short_name(LAT) in written else ""
        status: Status = "tagged" if is_changed else "unchanged"
        return Change(input=name, status=status, sidecars=files, fields=written, message=f"{location.place}{within}")


def _untag(path: Path, name: str, dry_run: bool) -> Change | None:
    try:
        sidecar = Sidecar.read(path)
        if not _apply([sidecar], [bare := without_own(sidecar.packet)], dry_run):
            return None
    except (SidecarError, BrokenPacketError, OSError) as error:
        return Change(input=name, status="error", message=printable(str(error)))
    fields = dict(_gain(sidecar.packet, bare))
    return Change(input=name, status="untagged", sidecars=[name], fields=fields, message=", ".join(fields))


def _apply(sidecars: Sequence[Sidecar], packets: Sequence[Packet], dry_run: bool) -> bool:
    """Whether any of them differs. None is written unless all can be."""
    changes = [(old, new) for old, new in zip(sidecars, packets, strict=True) if new.content != old.packet.content]
    for sidecar, _ in changes:
        sidecar.check_writable()
    for sidecar, packet in () if dry_run else changes:
        sidecar.replace(packet)
    return bool(changes)


def _gain(tagged: Packet, bare: Packet) -> Iterator[tuple[str, str]]:
    for name, value in tagged.properties.items():
        if name not in bare.properties and name not in (WROTE, ESTIMATE):
            yield short_name(name), value


def _checked(folder: str | os.PathLike[str]) -> Path:
    if not os.path.isdir(path := Path(folder).expanduser()):  # noqa: PTH112  (pathlib raises on a locked parent)
        raise InputError(f"{folder} is not a folder; give the folder that holds the photos.")
    return path


def _sidecars_in(top: Path) -> Iterator[Path]:
    """As photos are found: at any depth, without hidden entries and links to folders."""
    for folder, inner, names in os.walk(top):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if name.lower().endswith(".xmp") and name[0] != ".")


def _country_codes(knowledge: KnowledgeBase) -> dict[str, str]:
    countries = knowledge.gazetteer.things(knowledge.country_codes)
    return {country.name.casefold(): knowledge.country_codes[country.iri] for country in countries if country.name}


@contextmanager
def _journal(folder: Path) -> Iterator[Path]:
    """A path outside the library, for this run alone. Where the user has no cache, a killed run starts again."""
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:24]
    with suppress(OSError):
        user_cache("tag").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="geosdk-") as spare:
        home = user_cache("tag") if os.access(user_cache("tag"), os.W_OK) else Path(spare)
        try:
            lock = FileLock(home / f"{name}.lock").acquire(timeout=1)
        except Timeout:
            raise InputError(f"Another run is tagging {folder}; wait for it.") from None
        with lock:
            yield home / f"{name}.seen"
