"""Downloading one tower of a checkpoint, from a server of the test's own."""

import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import load_file, save

from geosdk import BundleError
from geosdk.setup import downloads
from geosdk.setup.downloads import CHECKPOINT, Backbone, Tower
from geosdk.storage.manifest import sha256_of

TENSORS = {"text.a": np.ones(50_000, "f"), "vision.a": np.arange(3000, dtype="f"), "vision.b": np.ones((2, 3), "f")}
CONTENT = save(TENSORS)


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        body = CONTENT[first : last + 1] if self.server.serves_ranges else CONTENT
        self.server.sent += len(body)
        self.send_response(206 if self.server.serves_ranges else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.sent, server.serves_ranges = 0, True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_, **__: f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path)
        monkeypatch.setattr(downloads, "RANGE_BYTES", 4096)
        yield server
        server.shutdown()


@pytest.fixture
def backbone(hub, tmp_path):
    unpinned = Backbone("nobody/towers", "0" * 40, "CC0-1.0", {CHECKPOINT: "0" * 64})
    unpinned._download_tower("vision.", tmp_path / "pinned")
    hub.sent = 0
    return replace(unpinned, tower=Tower("vision.", sha256_of(tmp_path / "pinned")))


def test_only_the_tower_is_downloaded_and_only_once(hub, backbone):
    tensors = load_file(backbone.fetch_weights())
    assert {name: tensor.tolist() for name, tensor in tensors.items()} == {
        name: TENSORS[name].tolist() for name in ("vision.a", "vision.b")
    }
    sent = hub.sent
    backbone.fetch_weights()
    assert hub.sent == sent < 13_000


def test_interrupted_download_goes_on_and_a_damaged_one_starts_again(hub, backbone):
    whole = (path := backbone.fetch_weights()).read_bytes()
    path.write_bytes(whole[:-1000])
    hub.sent = 0
    assert backbone.fetch_weights().read_bytes() == whole
    assert hub.sent < 2000
    path.write_bytes(whole[:-1000] + bytes(500))
    assert backbone.fetch_weights().read_bytes() == whole


def test_tower_that_is_not_the_pinned_one_is_refused(backbone):
    with pytest.raises(BundleError, match="does not match its hash"):
        replace(backbone, tower=Tower("vision.", "0" * 64)).fetch_weights()


def test_mirror_that_serves_no_ranges_gives_the_whole_checkpoint(hub, backbone, monkeypatch):
    hub.serves_ranges = False
    monkeypatch.setattr(Backbone, "fetch", lambda _, name: f"all of {name}")
    assert backbone.fetch_weights() == f"all of {CHECKPOINT}"
