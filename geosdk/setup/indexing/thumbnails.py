"""The Commons thumbnails of the places of a DBpedia snapshot, downloaded and listed for an index."""

import os
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from geosdk._extras import require
from geosdk.errors import DownloadError, InputError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import Thing
from geosdk.setup import snapshots
from geosdk.setup.indexing.listing import Listing, Offer
from geosdk.setup.indexing.report import Skipped
from geosdk.storage.indexes import Entry
from geosdk.storage.manifest import Manifest
from geosdk_runtime.user_cache import user_cache
from geosdk_snapshots.statements import graph_of

# A photo of one of these may have been taken far from the one point that stands for it.
WIDE = """
dbo:Continent dbo:Country dbo:HistoricalCountry gs:OtherPolity dbo:Territory dbo:Region dbo:AdministrativeRegion
dbo:HistoricalRegion dbo:Province dbo:State dbo:Department dbo:Prefecture dbo:NaturalRegion dbo:WineRegion dbo:Diocese
dbo:Ocean dbo:Sea dbo:River dbo:Stream dbo:Canal dbo:Desert dbo:MountainRange dbo:Archipelago dbo:Road dbo:RailwayLine
dbo:Event dbo:SocietalEvent dbo:MilitaryConflict dbo:Earthquake dbo:Food dbo:Language
""".split()  # noqa: SIM905
# DBpedia gives an area to wide places of any class. This is a circle 25 km in radius.
WIDEST_M2 = 2e9
# One file may be faulty; this many in a row is the service.
FAILURES_IN_A_ROW = 3


def chosen_snapshot(manifest: Manifest, name: str | None) -> str:
    names = [it.name for it in snapshots.listed(manifest) if it.kind == "dbpedia"]
    if not names:
        raise InputError("The bundle has no DBpedia snapshot; add one with `geosdk kb pull` or `kb add-dbpedia`.")
    if name in names or (name is None and len(names) == 1):
        return name or names[0]
    cause = f"has no DBpedia snapshot {name!r}" if name else "has several DBpedia snapshots"
    raise InputError(f"The bundle {cause}; name one of {', '.join(names)}.")


def pull_thumbnails(
    knowledge: KnowledgeBase,
    snapshot: str,
    *,
    contact: str | None,
    limit: int | None,
    downloads: str | os.PathLike[str] | None,
    commons_url: str | None,
) -> Listing:
    """Download the photos of the ``limit`` most prominent places. A file that is already there is not asked for."""
    require("kb")
    from geosdk_snapshots.pull.commons import BadImageError, Commons, RefusedError, file_name

    if limit is not None and limit < 1:
        raise InputError(f"A limit of {limit} would pull nothing; give 1 or more.")
    links, abstracts, wide = _pictured(knowledge, snapshot)
    files = {iri: file_name(link) for iri, link in links.items()}
    uses = Counter(files.values())
    listing, wanted = Listing(f"Wikimedia Commons, for {snapshot}"), []
    for place in sorted(knowledge.gazetteer.things(files), key=lambda it: (-it.prominence, it.iri)):
        file = files[place.iri]
        if reason := _unfit(place, file, uses[file], place.iri in wide):
            listing.skipped.append(Skipped(input=place.name or place.iri, reason=reason))
        elif file and place.position:
            entry = Entry(
                listing.source, file, lat=place.position.lat, lon=place.position.lon,
                name=place.name, description=abstracts.get(place.iri), entity=place.iri,
            )  # fmt: skip
            wanted.append(entry)
    folder = Path(downloads or user_cache("downloads")) / "commons"
    failures = 0
    with Commons(contact, commons_url) as commons:
        for entry in tqdm(wanted[:limit], "Downloading", unit=" photos", mininterval=1):
            try:
                listing.offers.append(Offer(commons.thumbnail(entry.file, folder), entry))
                failures = 0
            except DownloadError as error:
                failures = 0 if isinstance(error, BadImageError) else failures + 1
                if isinstance(error, RefusedError) or failures == FAILURES_IN_A_ROW:
                    raise
                listing.skipped.append(Skipped(input=entry.file, reason=str(error)))
    return listing


def _pictured(knowledge: KnowledgeBase, snapshot: str) -> tuple[dict[str, str], dict[str, str], set[str]]:
    """Thumbnails and abstracts by IRI, and the places that are too wide."""
    rows = knowledge.store.select(
        f"""SELECT ?place ?link ?abstract ?area WHERE {{
            GRAPH {graph_of("dbpedia", snapshot)} {{ ?place dbo:thumbnail ?link }}
            OPTIONAL {{ ?place dbo:abstract ?abstract }}
            OPTIONAL {{ ?place dbo:areaTotal ?area FILTER(?area > {WIDEST_M2}) }}
        }} ORDER BY DESC(?link)"""
    )
    if not rows:
        raise InputError(f"The snapshot {snapshot!r} has no thumbnails; import it again with DBpedia's images dump.")
    return (
        {row["place"]: row["link"] for row in rows},
        {row["place"]: row["abstract"] for row in rows if "abstract" in row},
        {row["place"] for row in rows if "area" in row},
    )


def _unfit(place: Thing, file: str | None, uses: int, is_wide: bool) -> str | None:
    if place.position is None:
        return "It has no position."
    if is_wide or place.is_a(*WIDE):
        return "It is too wide for one position to say where its photo was taken."
    if file is None:
        return "Its picture is not on Wikimedia Commons."
    if not file.lower().endswith((".jpg", ".jpeg")):
        return "Its picture is not a JPEG, so it is likely a map, a flag or a coat of arms."
    return "Its picture also stands for another place." if uses > 1 else None
