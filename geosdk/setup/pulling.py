"""``kb pull``: a region's files from both services, as imports. One service failing does not cost the other's."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from geosdk.errors import DownloadError
from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.names import name_key
from geosdk.results import Snapshot
from geosdk.setup import imports
from geosdk.setup.snapshots import Import
from geosdk_snapshots.pull import databus, geofabrik
from geosdk_snapshots.pull.transfer import Client

_TOWNS = "SELECT ?country ?lon ?lat WHERE { ?town a dbo:City ; dbo:country ?country ; wgs:long ?lon ; wgs:lat ?lat }"


@dataclass
class Pull:
    """``open_knowledge`` opens the bundle, and ``add`` imports into it."""

    open_knowledge: Callable[[], AbstractContextManager[KnowledgeBase]]
    add: Callable[[Import], Snapshot]
    folder: Path
    _added: list[Snapshot] = field(default_factory=list)
    _errors: list[DownloadError] = field(default_factory=list)

    def run(
        self, wanted: str, with_dbpedia: bool, geofabrik_url: str | None, databus_url: str | None
    ) -> list[Snapshot]:
        with Client() as client:
            region = None
            try:
                region = geofabrik.find(geofabrik.regions(client, geofabrik_url), wanted, self._country)
                extract = geofabrik.download(client, region, self.folder)
                self._add(imports.osm_within(extract, _name(region.id), region.area))
            except DownloadError as error:
                self._errors.append(error)
            # With no index to give a polygon, a country's name still says what to keep.
            if with_dbpedia and (region or self._country(wanted)):
                try:
                    dumps = [client.download(remote, self.folder) for remote in databus.find(client, databus_url)]
                    self._add(self._dbpedia(dumps, wanted, region))
                except DownloadError as error:
                    self._errors.append(error)
        if not self._errors:
            return self._added
        kept = [f"The bundle has {snapshot.name}, but the other source failed:" for snapshot in self._added]
        raise DownloadError(" ".join([*kept, *map(str, self._errors)])) from self._errors[0]

    def _add(self, wanted: Import) -> None:
        # The region's name is not the user's choice, so it replaces nothing else that happens to bear it.
        self._added.append(self.add(replace(wanted, is_name_chosen=False, is_pulled=True)))

    def _dbpedia(self, dumps: list[Path], wanted: str, region: geofabrik.Region | None) -> Import:
        """Cut to the polygon, and to the countries within it for what has no position."""
        if region is None:
            name, _ = self._country(wanted) or (wanted, None)
            return imports.dbpedia_within(dumps, f"dbpedia-{_name(name)}", [wanted], None)
        held = sorted(code for code, towns in self._towns.items() if region.holds(towns))
        if region.area is None and not region.codes:
            raise DownloadError(
                f"Geofabrik gives {region.id} no polygon to cut DBpedia by; use `geosdk kb add-dbpedia` with --box."
            )
        countries = region.codes if region.area is None else held
        return imports.dbpedia_within(dumps, f"dbpedia-{_name(region.id)}", countries, region.area)

    def _country(self, wanted: str) -> tuple[str, Any] | None:
        with self.open_knowledge() as knowledge:
            country = imports.country_called(wanted, knowledge)
            code = knowledge.country_codes[country.iri] if country else None
        return (country.name or wanted, self._towns[code]) if country and code in self._towns else None

    @cached_property
    def _towns(self) -> dict[str, Any]:
        """The positions of each country's towns, by its ISO code. With no town, its own position."""
        with self.open_knowledge() as knowledge:
            found = defaultdict(list)
            for row in knowledge.store.select(_TOWNS):
                found[row["country"]].append((float(row["lon"]), float(row["lat"])))
            codes = knowledge.country_codes
            for country in knowledge.gazetteer.things(codes.keys() - found.keys()):
                if country.position:
                    found[country.iri].append((country.position.lon, country.position.lat))
        return {code: np.array(found[iri]) for iri, code in codes.items() if iri in found}


def _name(region: str) -> str:
    return "-".join(name_key(region).split())[: imports.LONGEST_STEM]
