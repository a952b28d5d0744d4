"""Fetching a model to export, from a stand-in for the hub."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

OPEN = """
from geosdk import DownloadError
from geosdk_exporters.export.hub import open_source
try:
    open_source("someone/model").__enter__()
except DownloadError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [(403, "GatedRepo", "is gated; accept its terms"), (404, "RepoNotFound", "no such public")],
)
def test_model_that_the_hub_withholds_is_explained(tmp_path, status, code, advice):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path), "NO_PROXY": "*"}
        done = subprocess.run([sys.executable, "-c", OPEN], env=os.environ | settings, capture_output=True, text=True)
        hub.shutdown()
    assert advice in done.stdout, done.stderr
