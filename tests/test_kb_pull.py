import bz2
import hashlib
import json
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from kb_samples import Map, dump, rows, small_world, turtle

from geosdk import DownloadError, InputError
from geosdk_snapshots.pull import geofabrik, transfer

LATEST, EXTRACT = "/europe/france-latest.osm.pbf", "/europe/france-260101.osm.pbf"
# An artifact's file that is wanted, others of its release, and the wanted one's triples.
DUMPS = {
    "mappings/instance-types": (
        "inference=specific_lang=en",
        ["inference=transitive_lang=en", "inference=specific_lang=fr"],
        "dbr:Mill a dbo:Castle . dbr:Alcazar a dbo:Castle . dbr:Keep a dbo:Castle .",
    ),
    "mappings/mappingbased-objects": (
        "lang=en",
        ["lang=en_tag=disjointDomain"],
        "dbr:Mill dbo:country dbr:France . dbr:Alcazar dbo:country dbr:Spain .",
    ),
    "mappings/mappingbased-literals": ("lang=en", [], "dbr:Mill dbo:height 12.0 . dbr:Keep wgs:lat 45 ; wgs:long 1 ."),
    "generic/labels": ("lang=en", ["lang=de"], 'dbr:Mill rdfs:label "The Mill"@en .'),
}
CASTLES = "SELECT DISTINCT ?s { VALUES ?s { dbr:Alcazar dbr:Keep dbr:Mill } ?s a ?class }"


class Services(BaseHTTPRequestHandler):
    """Geofabrik, the Databus and its download host. ``server.faults`` meet the next requests of the extract.

    In ``server.files`` a text is a redirect, a number is an error, and a list is the answers to come.
    """

    def do_GET(self):
        server, body = self.server, self.server.files.get(self.path, 404)
        if isinstance(body, list):
            body = body.pop(0) if len(body) > 1 else body[0]
        fault = server.faults.pop(0) if self.path == EXTRACT and server.faults else None
        server.seen.append((self.path, self.headers["Range"]))
        if isinstance(body, str):
            return self.reply(302, b"", {"Location": body})
        if isinstance(fault, dict):
            return self.reply(429, b"", fault)
        if isinstance(body, int) or isinstance(fault, int):
            return self.reply(fault or body, b"")
        if isinstance(body, dict):
            is_asked = "ld+json" in self.headers["Accept"] or self.path.endswith(".json")
            return self.reply(200, json.dumps(body).encode() if is_asked else b"<html>")
        start = int((self.headers["Range"] or "bytes=0-")[6:-1]) * (fault != "no ranges")
        body = body[start:].upper() if fault == "corrupt" else body[start:]
        return self.reply(206 if start else 200, body, sent=len(body) // 2 if fault == "drop" else None)

    def reply(self, status, body, headers=None, sent=None):
        self.send_response(status)
        for name, text in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


def pharmacies(folder, count):
    drawn = Map()
    for number in range(count):
        drawn.node((3 + number / 100, 47), amenity="pharmacy")
    return drawn.write(folder / "extract.osm").read_bytes()


def md5_file(content):
    return f"{hashlib.md5(content).hexdigest()}  france-latest.osm.pbf\n".encode()


def catalogue(url, folder):
    extract = pharmacies(folder, 50)
    # The index has given a region another country's code.
    about = {"id": "france", "parent": "europe", "name": "France", "iso3166-1:alpha2": ["ES"]}
    france = {
        "properties": about | {"urls": {"pbf": url + LATEST}},
        "geometry": shapely.multipolygons([shapely.box(0, 44, 6, 50)]).__geo_interface__,
    }
    files = {
        "/index-v1.json": {"type": "FeatureCollection", "features": [france]},
        LATEST: EXTRACT,
        EXTRACT: extract,
        f"{LATEST}.md5": md5_file(extract),
        f"{EXTRACT}.md5": md5_file(extract),
    }
    for artifact, (wanted, others, body) in DUMPS.items():
        base, name = f"/dbpedia/{artifact}", artifact.partition("/")[2]
        releases = {"2021.06.01": [wanted], "2022.12.01": [wanted, *others], "2023.03.01": ["lang=de"]}
        files[base] = {"databus:hasVersion": [{"@id": f"{url}{base}/{release}"} for release in releases]}
        data = bz2.compress(dump(folder / "dump.nt", body).read_bytes())
        for release, variants in releases.items():
            paths = [f"{base}/{release}/{name}_{facets}.ttl.bz2" for facets in variants]
            checksum = hashlib.sha256(data).hexdigest()
            parts = [{"@type": "Part", "file": url + path, "sha256sum": checksum} for path in paths]
            files[f"{base}/{release}"] = {"@graph": [{"@type": "Version"}, *parts]}
        files[f"{base}/2022.12.01/{name}_{wanted}.ttl.bz2"] = f"/repo/{name}"
        files[f"/repo/{name}"] = data
    return files


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfer, "CHUNK_BYTES", 256)
    with ThreadingHTTPServer(("127.0.0.1", 0), Services) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.faults, server.seen, server.pauses = catalogue(url, tmp_path), [], [], []
        monkeypatch.setattr(transfer, "time", SimpleNamespace(sleep=server.pauses.append))
        server.bundle = small_world(tmp_path, monkeypatch)
        server.pull = lambda region="France", **options: server.bundle.pull(
            region, downloads=tmp_path / "downloads", geofabrik_url=url, databus_url=url, **options
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def ranges(server):
    return [asked for path, asked in server.seen if path == EXTRACT]


def held(server):
    return [snapshot.name for snapshot in server.bundle.snapshots()]


def test_one_pull_gives_a_regions_map_and_its_part_of_dbpedia(server):
    assert [(snapshot.name, snapshot.entities) for snapshot in server.pull()] == [("france", 50), ("dbpedia-france", 2)]
    assert rows(server.bundle, CASTLES) == ["dbr:Keep", "dbr:Mill"]
    assert rows(server.bundle, "SELECT ?n ?h { ?s rdfs:label ?n ; dbo:height ?h }") == [("The Mill", "12")]
    assert [snapshot.status for snapshot in server.pull("FR")] == ["unchanged", "unchanged"]
    assert len(ranges(server)) == 1


def test_next_days_extract_replaces_the_last_and_nothing_else_of_that_name(server, tmp_path):
    server.bundle.add_rdf(turtle(tmp_path / "france.ttl", "dbr:Paris dbo:populationTotal 7 ."))
    server.pull(dbpedia=False)
    later = pharmacies(tmp_path, 49)
    server.files |= {
        LATEST: "/france-260102.osm.pbf",
        "/france-260102.osm.pbf": later,
        f"{LATEST}.md5": md5_file(later),
    }
    (snapshot,) = server.pull(dbpedia=False)
    assert (snapshot.status, snapshot.entities, held(server)) == ("replaced", 49, ["world", "france-2", "france"])


@pytest.mark.parametrize(
    ("faults", "resumed"),
    [([503, 429], False), (["drop", "drop"], True), (["drop", "no ranges"], True), (["corrupt"], False)],
)
def test_passing_faults_are_overcome(server, faults, resumed):
    server.faults = list(faults)
    assert server.pull(dbpedia=False)[0].entities == 50
    assert not server.faults
    assert bool(ranges(server)[-1]) == resumed


def test_pause_that_a_service_asks_for_is_made_in_full(server):
    in_five_minutes = format_datetime(datetime.now(UTC) + timedelta(minutes=5), usegmt=True)
    server.faults = [{"Retry-After": 600}, {"Retry-After": in_five_minutes}]
    server.pull(dbpedia=False)
    assert server.pauses == [600, pytest.approx(300, abs=60)]


def test_service_that_asks_for_hours_is_not_asked_again(server):
    server.faults = [{"Retry-After": 7200}]
    with pytest.raises(DownloadError, match=r"2\.0 hours"):
        server.pull(dbpedia=False)
    assert (server.pauses, len(ranges(server))) == ([], 1)


@pytest.mark.parametrize("is_dated", [True, False])
def test_checksum_that_lags_behind_its_file_costs_no_second_download(server, is_dated):
    server.files[f"{LATEST}.md5"] = [md5_file(b"yesterday")] * 3 + [server.files[f"{LATEST}.md5"]]
    if not is_dated:
        del server.files[f"{EXTRACT}.md5"]
    assert (server.pull(dbpedia=False)[0].entities, len(ranges(server))) == (50, 1)


def test_file_that_never_matches_its_checksum_is_not_imported(server):
    server.faults = ["corrupt", "corrupt"]
    with pytest.raises(DownloadError, match="checksum"):
        server.pull(dbpedia=False)
    assert held(server) == ["world"]


def test_failed_extract_does_not_cost_dbpedia_and_the_next_pull_resumes(server):
    server.faults = ["drop", *[500] * (transfer.ATTEMPTS - 1)]
    with pytest.raises(DownloadError, match=r"has dbpedia-france.*HTTP 500.*resume"):
        server.pull()
    assert held(server) == ["world", "dbpedia-france"]
    server.seen.clear()
    assert [snapshot.status for snapshot in server.pull()] == ["added", "unchanged"]
    assert ranges(server)[0].startswith("bytes=")


def test_country_gets_its_part_of_dbpedia_while_geofabrik_is_down(server):
    index, server.files["/index-v1.json"] = server.files["/index-v1.json"], 503
    with pytest.raises(DownloadError, match=r"has dbpedia-france.*index-v1"):
        server.pull("fr")
    assert rows(server.bundle, CASTLES) == ["dbr:Keep", "dbr:Mill"]
    server.files["/index-v1.json"] = index
    assert [snapshot.status for snapshot in server.pull()] == ["added", "replaced"]


@pytest.mark.parametrize(
    ("path", "answer", "message"),
    [
        ("/dbpedia/generic/labels", 404, "labels lists no English dump"),
        ("/dbpedia/mappings/instance-types", 502, "HTTP 502"),
        ("/repo/labels", 503, "HTTP 503"),
    ],
)
def test_failure_of_dbpedia_does_not_cost_the_map(server, path, answer, message):
    server.files[path] = answer
    with pytest.raises(DownloadError, match=f"has france.*{message}"):
        server.pull()
    assert held(server) == ["world", "france"]


def test_unknown_region_gets_a_hint_before_any_download(server):
    with pytest.raises(InputError, match="did you mean france"):
        server.pull("frence")
    assert [path for path, _ in server.seen] == ["/index-v1.json"]


# Ids and names as Geofabrik gives them, with boxes for polygons.
INDEX = [
    geofabrik.Region(id, name, "", shapely.box(*box).__geo_interface__, codes, id != "asia")
    for id, name, box, codes in [
        ("asia", "Asia", (25, -12, 180, 80), []),
        ("britain-and-ireland", "Britain and Ireland", (-11, 49, 2, 61), []),
        ("ireland-and-northern-ireland", "Ireland and Northern Ireland", (-11, 51, -5, 56), ["IE"]),
        ("israel-and-palestine", "Israel and Palestine", (34, 29, 36, 34), ["PS", "IL"]),
        ("malaysia-singapore-brunei", "Malaysia, Singapore, and Brunei", (99, 0, 120, 8), ["MY"]),
        ("gcc-states", "GCC States", (34, 15, 60, 32), ["QA"]),
        ("us", "United States of America", (-125, 24, -66, 50), ["US"]),
        ("us/georgia", "us/georgia", (-86, 30, -80, 35), []),
        ("us/ohio", "us/ohio", (-85, 38, -80, 42), []),
        ("georgia", "Georgia", (39, 41, 47, 44), ["GE"]),
        ("polynesie-francaise", "Polynésie française (French Polynesia)", (-155, -28, -134, -7), ["VU"]),
        ("vanuatu", "Vanuatu", (166, -21, 171, -13), ["VU"]),
        ("myanmar", "Myanmar (a.k.a. Burma)", (92, 9, 102, 29), ["MM"]),
        ("congo-brazzaville", "Congo (Republic/Brazzaville)", (11, -5, 19, 4), ["CG"]),
        ("congo-democratic-republic", "Congo (Democratic Republic/Kinshasa)", (12, -14, 32, 6), ["CD"]),
    ]
]
CAPITALS = {"SG": (103.8, 1.3), "SA": (46.7, 24.7), "VU": (168.3, -17.7), "PF": (-149.6, -17.5), "MN": (106.9, 47.9)}


def found(wanted):
    return geofabrik.find(
        INDEX, wanted, lambda code: (code, np.array([CAPITALS[code]])) if code in CAPITALS else None
    ).id


@pytest.mark.parametrize(
    ("wanted", "region"),
    [
        ("ireland", "ireland-and-northern-ireland"),
        ("israel", "israel-and-palestine"),
        ("singapore", "malaysia-singapore-brunei"),
        ("United States", "us"),
        ("Georgia", "georgia"),
        ("us/georgia", "us/georgia"),
        ("Ohio", "us/ohio"),
        ("French Polynesia", "polynesie-francaise"),
        ("burma", "myanmar"),
        ("SG", "malaysia-singapore-brunei"),
        ("SA", "gcc-states"),
        ("VU", "vanuatu"),
        ("PF", "polynesie-francaise"),
    ],
)
def test_region_is_found_by_what_people_call_it(wanted, region):
    assert found(wanted) == region


@pytest.mark.parametrize(("wanted", "message"), [("congo", "several regions"), ("MN", "pull asia"), ("", "no region")])
def test_neither_a_guess_nor_a_whole_continent_is_downloaded(wanted, message):
    with pytest.raises(InputError, match=message):
        found(wanted)
