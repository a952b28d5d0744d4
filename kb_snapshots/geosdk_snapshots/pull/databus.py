"""Finding the newest English dumps on the DBpedia Databus, whose file names change between releases."""

import os
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from geosdk.errors import DownloadError

from .transfer import Client, MissingError, Remote

ADDRESS = "https://databus.dbpedia.org"
# The newest release of an artifact may hold only other languages.
RELEASES_TRIED = 4
_DUMP = re.compile(r"[^_]+_(.+)\.(?:ttl|nt)(?:\.(?:bz2|bzip2|gz))?")


class Artifact(NamedTuple):
    """``variants`` are the values of the facets that its file's name may hold beside the language, the best first."""

    group: str
    name: str
    variants: tuple[str, ...] = ("",)
    is_needed: bool = True


ARTIFACTS = (
    Artifact("mappings", "instance-types", ("specific", "")),
    Artifact("mappings", "mappingbased-objects"),
    Artifact("mappings", "mappingbased-literals"),
    Artifact("generic", "labels"),
    Artifact("generic", "geo-coordinates", is_needed=False),
    Artifact("generic", "redirects", ("transitive", ""), is_needed=False),
    Artifact("generic", "images", is_needed=False),
    Artifact("text", "short-abstracts", is_needed=False),
)


def find(client: Client, address: str | None = None) -> list[Remote]:
    account = f"{(address or os.environ.get('GEOSDK_DATABUS_URL') or ADDRESS).rstrip('/')}/dbpedia"
    found = []
    for artifact in ARTIFACTS:
        url = f"{account}/{artifact.group}/{artifact.name}"
        if remote := _newest(client, url, artifact):
            found.append(remote)
        elif artifact.is_needed:
            raise DownloadError(
                f"{url} lists no English dump; download one and use `geosdk kb add-dbpedia`, or pass --no-dbpedia."
            )
        else:
            print(f"{url} lists no English dump; going on without it", file=sys.stderr)
    return found


def _newest(client: Client, url: str, artifact: Artifact) -> Remote | None:
    releases = {link.rpartition("/")[2] for node in _nodes(client, url) for link in _values(node, "hasVersion")}
    for release in sorted(releases, reverse=True)[:RELEASES_TRIED]:
        files = {}
        for node in _nodes(client, f"{url}/{release}"):
            for file in _values(node, "file"):
                name = _DUMP.fullmatch(unquote(file.rpartition("/")[2]))
                if name and "lang=en" in (marks := name[1].split("_")):
                    # ``inference=specific`` on the Databus, and only ``specific`` on its download host.
                    variant = "_".join(mark.rpartition("=")[2] for mark in marks if mark != "lang=en")
                    files[variant] = file, next(_values(node, "sha256sum"), "").lower()
        if best := next((files[variant] for variant in artifact.variants if variant in files), None):
            return Remote(best[0], "sha256", best[1])
    return None


def _nodes(client: Client, url: str) -> list[dict[str, Any]]:
    try:
        return list(_objects(client.json(url, "application/ld+json")))
    except MissingError:
        return []


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    """Every node of a JSON-LD document, whether it is flattened or nested."""
    if isinstance(value, dict):
        yield value
        value = [child for key, child in value.items() if key != "@context"]
    for child in value if isinstance(value, list) else ():
        yield from _objects(child)


def _values(node: dict[str, Any], name: str) -> Iterator[str]:
    """A property's values, under whatever prefix the document gives it."""
    for key, value in node.items():
        if re.split(r"[:#/]", key)[-1] == name:
            for item in value if isinstance(value, list) else [value]:
                yield str(item.get("@id") or item.get("@value") if isinstance(item, dict) else item)
