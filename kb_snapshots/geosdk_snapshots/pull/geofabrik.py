"""Finding a region in Geofabrik's index, and its extract."""

import difflib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import shapely
from shapely.geometry import shape

from geosdk.errors import DownloadError, InputError
from geosdk.knowledge.names import name_key

from .transfer import Client, MissingError, Remote

ADDRESS = "https://download.geofabrik.de"
# A country is in a region that has this share of its towns: the rest lie overseas, as the Canary Islands do.
MIN_SHARE_OF_TOWNS = 0.9
_ASIDE = re.compile(r"\(([^)]*)\)")
_JOINERS = re.compile(r",|/|\b(?:and|with|mit|includes)\b")


@dataclass(frozen=True)
class Region:
    """``codes`` are the index's ISO codes of countries, which are at times missing or another country's."""

    id: str
    name: str
    url: str
    geometry: Any
    codes: Sequence[str]
    has_parent: bool

    @cached_property
    def area(self) -> Any:
        """The polygon of the cut, if the index gives one."""
        try:
            area = shapely.make_valid(shape(self.geometry)) if self.geometry else None
        except (LookupError, TypeError, ValueError, AttributeError, shapely.errors.ShapelyError) as error:
            raise _unexpected(f"The polygon of {self.id}", error) from error
        return area if area is not None and area.area > 0 else None

    def holds(self, towns: Any) -> bool:
        """``towns`` are a country's, as rows of longitude and latitude."""
        return self.area is not None and bool(shapely.intersects_xy(self.area, towns).mean() >= MIN_SHARE_OF_TOWNS)


def regions(client: Client, address: str | None = None) -> list[Region]:
    index = f"{(address or os.environ.get('GEOSDK_GEOFABRIK_URL') or ADDRESS).rstrip('/')}/index-v1.json"
    document = client.json(index)
    try:
        return [
            Region(
                about["id"], about["name"], urljoin(index, about["urls"]["pbf"]), feature.get("geometry"),
                about.get("iso3166-1:alpha2", ()), "parent" in about,
            )
            for feature in document["features"]
            if "pbf" in (about := feature["properties"])["urls"]
        ]  # fmt: skip
    except (KeyError, TypeError, AttributeError) as error:
        raise _unexpected(index, error) from error


def find(index: Sequence[Region], wanted: str, towns_of: Callable[[str], tuple[str, Any] | None]) -> Region:
    """By id or name; else as a part of a compound name; else as the smallest region that holds the country.

    ``towns_of`` gives a country's name and the positions of its towns, by any of its names or its code.
    """
    if region := _named(index, wanted):
        return region
    if country := towns_of(wanted):
        name, towns = country
        holders = [region for region in index if region.holds(towns)]
        # A region with no parent is a continent, unless it bears the country's name.
        namesakes = [region for region in holders if _named([region], name)]
        if fitting := namesakes or [region for region in holders if region.has_parent]:
            return _smallest(fitting)
        if holders:
            raise InputError(f"Geofabrik has {name} only within a continent; pull {_smallest(holders).id} to have it.")
    # A code counts only where no polygon can be checked against it.
    coded = [region for region in index if wanted.strip().upper() in region.codes and not (country and region.area)]
    if coded:
        return _smallest(coded)
    key = name_key(wanted)
    near = [region.id for region in index if key and f" {key} " in f" {name_key(region.name)} "][:3]
    near = near or difflib.get_close_matches(wanted.lower(), [region.id for region in index])
    hint = f"did you mean {' or '.join(near)}?" if near else "give an id of its index, such as portugal."
    raise InputError(f"Geofabrik has no region {wanted!r}; {hint}")


def download(client: Client, region: Region, folder: Path) -> Path:
    return client.download(_extract(client, region), folder, lambda: _extract(client, region))


def _extract(client: Client, region: Region) -> Remote:
    """The latest file and its checksum are not replaced together. The dated file that it leads to never changes."""
    url = client.redirected(region.url)
    try:
        stated = client.text(f"{url}.md5")
    except MissingError:
        if url == region.url:
            raise
        stated = client.text(f"{region.url}.md5")
    return Remote(url, "md5", stated.strip().partition(" ")[0].lower(), listed_as=region.url)


def _named(index: Sequence[Region], wanted: str) -> Region | None:
    key = name_key(wanted)
    for names_of in (lambda region: [region.id], lambda region: [region.name], _short_names):
        found = [region for region in index if key and key in map(name_key, names_of(region))]
        if len(found) > 1:
            ids = ", ".join(region.id for region in found)
            raise InputError(f"Geofabrik has several regions called {wanted!r}; name one of {ids}.")
        if found:
            return found[0]
    within = [region for region in index if key and key in map(name_key, _parts(region))]
    return _smallest(within) if within else None


def _short_names(region: Region) -> Iterator[str]:
    """Without what is in brackets, in the other language, or without the folder: ``us/ohio``."""
    name = region.name.replace("<br />", " ")
    yield (bare := _ASIDE.sub("", name))
    yield bare.removesuffix(" of America")
    yield from (aside.removeprefix("a.k.a.") for aside in _ASIDE.findall(name))
    yield region.id.rpartition("/")[2]


def _parts(region: Region) -> list[str]:
    return _JOINERS.split(re.sub(r"[()]", ",", region.name))


def _smallest(found: Sequence[Region]) -> Region:
    return min(found, key=lambda region: float("inf") if region.area is None else region.area.area)


def _unexpected(what: str, error: Exception) -> DownloadError:
    return DownloadError(
        f"{what} is not laid out as expected ({error!r}); download the extract and use `geosdk kb add-osm`."
    )
