import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
from index_samples import encoder_of, jpeg, lend_encoder, places
from kb_samples import dump, small_world

from geosdk import DownloadError, InputError
from geosdk_snapshots.pull import transfer
from geosdk_snapshots.pull.commons import file_name

PAGE = "http://commons.wikimedia.org/wiki/Special:FilePath"
UPLOAD = "http://upload.wikimedia.org/wikipedia"
CONTACT = "me@example.org"
PLACES = f"""
dbr:Louvre a dbo:Museum ; dbo:thumbnail <{PAGE}/Musée_(nuit).jpg?width=300> ; dbo:abstract "A museum."@en .
dbr:Lyon a dbo:City ; wgs:lat 45.76 ; wgs:long 4.84 ; dbo:thumbnail <{UPLOAD}/commons/thumb/1/13/L.JPG/200px-L.JPG> .
dbr:Gone a dbo:Castle ; wgs:lat 45.0 ; wgs:long 1.0 ; dbo:thumbnail <{PAGE}/Gone.jpg> .
dbr:France a dbo:Country ; dbo:thumbnail <{PAGE}/Field.jpg> .
dbr:Park a dbo:Park ; wgs:lat 45.0 ; wgs:long 2.0 ; dbo:areaTotal 9e9 ; dbo:thumbnail <{PAGE}/Park.jpg> .
dbr:Lost a dbo:Castle ; dbo:thumbnail <{PAGE}/Lost.jpg> .
dbr:Arms a dbo:Village ; wgs:lat 46.0 ; wgs:long 1.0 ; dbo:thumbnail <{PAGE}/Arms.svg?width=300> .
dbr:East a dbo:Village ; wgs:lat 46.0 ; wgs:long 2.0 ; dbo:thumbnail <{PAGE}/Map.jpg> .
dbr:West a dbo:Village ; wgs:lat 46.0 ; wgs:long 3.0 ; dbo:thumbnail <{PAGE}/Map.jpg> .
"""


class Commons(BaseHTTPRequestHandler):
    """As documented: a redirect to the thumbnail. ``server.faults`` meet the next requests of a file's page."""

    def do_GET(self):
        address, server = urlsplit(self.path), self.server
        folder, _, name = address.path.rpartition("/")
        if folder == "/thumb":
            content = server.files[unquote(name)]
            return self.reply(*content) if isinstance(content, tuple) else self.reply(200, content)
        server.seen.append((folder, unquote(name), address.query, self.headers["User-Agent"]))
        if fault := server.faults and server.faults.pop(0):
            return self.reply(fault, b"<html>", {"Retry-After": "600"} if fault == 429 else None)
        return self.reply(302 if unquote(name) in server.files else 404, b"", {"Location": f"/thumb/{name}"})

    def reply(self, status, body, headers=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        for name, text in (headers or {}).items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, bundle_path):
    folder = tmp_path_factory.mktemp("pull")
    with pytest.MonkeyPatch.context() as patch:
        made = lend_encoder(small_world(folder, patch), bundle_path)
    made.add_dbpedia(dump(folder / "france.nt", PLACES))
    made.add_dbpedia(dump(folder / "bare.nt", "dbr:Mill a dbo:Castle ."))
    return made


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("GEOSDK_CONTACT", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Commons) as server:
        server.files, server.faults, server.seen = {"Musée_(nuit).jpg": jpeg(0), "L.JPG": jpeg(1)}, [], []
        server.pauses = []
        monkeypatch.setattr(transfer, "time", SimpleNamespace(sleep=server.pauses.append))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def pull(bundle, server, tmp_path):
    usual = {"contact": CONTACT, "downloads": tmp_path, "commons_url": f"http://127.0.0.1:{server.server_port}"}
    yield lambda snapshot="france", **options: bundle.pull_index(snapshot, **usual | options)
    for index in bundle.indexes():
        bundle.remove_index(index.name)


def test_photos_of_small_places_are_indexed_and_the_rest_listed(pull, bundle, server, bundle_path):
    index = pull()
    assert (index.name, index.places) == ("commons-france", 2)
    assert {it.input for it in index.skipped} == {"Gone.jpg", "France", "Park", "Lost", "Arms", "East", "West"}
    assert {(folder, query, CONTACT in agent) for folder, _, query, agent in server.seen} == {
        ("/wiki/Special:FilePath", "width=500", True)
    }
    louvre, lyon = places(bundle, encoder_of(bundle_path), jpeg(0, shift=20))
    assert (louvre.name, louvre.description, louvre.position) == ("Louvre", "A museum.", (48.8612, 2.3372))
    assert lyon.entity == "http://example.org/lyon"  # the graph's own IRI, into which DBpedia's was merged


def test_limit_takes_the_most_prominent_and_a_later_pull_only_the_rest(pull, server):
    assert pull(limit=2).places == 2
    server.seen.clear()
    assert (pull().status, [name for _, name, _, _ in server.seen]) == ("unchanged", ["Gone.jpg"])


def test_passing_fault_is_retried_after_the_pause_that_is_asked_for(pull, server):
    server.faults = [429, 503]
    assert (pull(limit=1).places, server.pauses) == (1, [600, 2])


@pytest.mark.parametrize(
    "answer",
    [
        (429, b"Too many thumbnail requests for failing image"),
        (400, b"<html>"),
        (200, b"PNG", {"Content-Type": "image/png"}),
    ],
    ids=["cannot be rendered", "not at this width", "no JPEG"],
)
def test_bad_images_are_skipped_at_once_however_many(pull, server, monkeypatch, answer):
    monkeypatch.setattr("geosdk.setup.indexing.thumbnails.FAILURES_IN_A_ROW", 1)
    server.files["Musée_(nuit).jpg"] = answer
    index = pull()
    assert (index.places, server.pauses) == (1, [])
    assert "Musée_(nuit).jpg" in {skipped.input for skipped in index.skipped}


@pytest.mark.parametrize("answer", [(500, b"<html>"), (200, jpeg(0)[:200]), (302, b"", {"Location": "/thumb/L.JPG"})])
def test_one_image_that_fails_in_another_way_does_not_stop_the_pull(pull, server, answer):
    server.files["L.JPG"] = answer
    assert pull().places == 1


@pytest.mark.parametrize(
    ("faults", "message"),
    [([0, 403], "HTTP 403"), ([429] * 5, "HTTP 429"), ([200] * 3, "did not answer with a thumbnail")],
)
def test_refusal_or_login_page_stops_the_pull_and_spoils_nothing(pull, bundle, server, faults, message):
    server.faults = list(faults)
    with pytest.raises(DownloadError, match=message):
        pull()
    assert bundle.indexes() == []
    assert pull().places == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"contact": None}, "--contact"),
        ({"snapshot": None}, "several DBpedia snapshots; name one of france, bare"),
        ({"snapshot": "world"}, "no DBpedia snapshot 'world'"),
        ({"snapshot": "bare"}, "no thumbnails"),
        ({"name": "A B"}, "cannot name"),
    ],
)
def test_wrong_option_is_explained_before_any_request(pull, server, options, message):
    with pytest.raises(InputError, match=message):
        pull(**options)
    assert server.seen == []


@pytest.mark.parametrize(
    ("link", "name"),
    [
        (f"{PAGE}/Caf%C3%A9 Why?.jpg?width=300", "Café_Why?.jpg"),
        (f"{UPLOAD}/commons/1/13/A.jpg", "A.jpg"),
        (f"{UPLOAD}/commons/thumb/1/13/A.svg/200px-A.svg.png", "A.svg"),
        (f"{UPLOAD}/en/thumb/1/13/A.jpg/200px-A.jpg", None),
        ("http://example.org/A.jpg", None),
    ],
)
def test_only_a_link_to_commons_names_a_file(link, name):
    assert file_name(link) == name
