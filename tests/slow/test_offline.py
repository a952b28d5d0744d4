"""Under a tracer of system calls, which also sees native libraries and child processes."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
from bundle_samples import stored_copy
from index_samples import EXAMPLE, jpeg, lend_encoder
from kb_samples import Map, dump, turtle
from typer.main import get_command

from geosdk.cli import app

DOWNLOADS = ("setup", "kb pull", "index pull", "export", "train")
CALLS = "connect,sendto,sendmsg,sendmmsg"
RUN_EACH = """
import json, sys
from geosdk.cli import app
for arguments in json.loads(sys.argv[1]):
    assert not app(arguments, standalone_mode=False), arguments
"""


@pytest.fixture
def network_calls(tmp_path):
    """Run a script and give its calls to a network address. Each is made to fail, so none leaves the machine."""
    trace = tmp_path / "trace"
    tracer = ["strace", "-f", "--seccomp-bpf", "-o", trace, f"-etrace={CALLS}", f"-einject={CALLS}:error=ENETUNREACH"]
    if not shutil.which("strace") or subprocess.run([*tracer, "true"], capture_output=True).returncode:
        pytest.skip("strace is not installed, or may not trace here")
    # The product must switch telemetry off by itself.
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}

    def run(script, argument):
        command = [*tracer, sys.executable, "-c", script, argument]
        done = subprocess.run(
            command, env=environment, input="What is the capital of Peru?\n", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return [line for line in trace.read_text(errors="replace").splitlines() if "AF_INET" in line]

    return run


def names_of(command, above=""):
    for name, below in command.commands.items():
        yield from names_of(below, f"{above}{name} ") if hasattr(below, "commands") else [above + name]


def test_tracer_sees_a_native_library_connect(network_calls):
    script = """
import contextlib, sys, pyoxigraph
with contextlib.suppress(OSError, RuntimeError):
    list(pyoxigraph.Store().query("SELECT * { SERVICE <http://127.0.0.1:%s/> { ?s ?p ?o } }" % sys.argv[1]))
"""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert any(f"htons({port})" in call for call in network_calls(script, str(port)))


def test_no_command_but_the_downloads_reaches_for_the_network(network_calls, bundle_path, tmp_path):
    small = lend_encoder(stored_copy(tmp_path / "small"), bundle_path)
    (trip := tmp_path / "walk").mkdir()
    (trip / "tower.jpg").write_bytes(jpeg(0, (40.0, 116.25)))
    (labels := trip / "labels.csv").write_text("file,lat,lon\ntower.jpg,40,116.25\n")
    (asked := tmp_path / "set.jsonl").write_text('{"question": "What is the capital of Peru?", "answers": ["Lima"]}')
    (town := Map()).node((2.35, 48.85), amenity="cafe", name="Chez Jo")
    reading = [
        ["locate", EXAMPLE, "--effort", "thorough", "--report", tmp_path / "report.html"],
        ["ask", "What is the capital of this country?", "--at", "48.85,2.35"],
        ["batch", trip, "-o", tmp_path / "out.jsonl"],
        ["eval", "locate", labels, "--effort", "fast"],
        ["eval", "ask", asked],
        ["generate", "--count", "1", "--hops", "2", "-o", tmp_path / "made.jsonl"],
        ["chat"],
        ["nearby", "pharmacy", "--at", "60.17,24.94"],
        ["find", "Lisbon"],
        ["tag", trip],
        ["doctor"],
    ]
    changing = [
        ["reverse", "48.85,2.35"],
        ["sparql", "ASK { ?s a dbo:River }"],
        ["kb", "add-rdf", turtle(tmp_path / "inn.ttl", "ex:inn a dbo:Hotel .")],
        ["kb", "add-dbpedia", dump(tmp_path / "lakes.nt", "dbr:Mere a dbo:Lake .")],
        ["kb", "add-osm", town.write(tmp_path / "town.osm")],
        ["kb", "list"],
        ["kb", "remove", "town"],
        ["index", "add", trip],
        ["index", "list"],
        ["index", "remove", "walk"],
    ]
    commands = [[*it, "--bundle", bundle_path] for it in reading] + [[*it, "--bundle", small.path] for it in changing]
    lines = [" ".join(map(str, it)) for it in commands]
    offline = [name for name in names_of(get_command(app)) if not name.startswith(DOWNLOADS)]
    assert [name for name in offline if not any(line.startswith(f"{name} ") for line in lines)] == []
    assert network_calls(RUN_EACH, json.dumps(commands, default=str)) == []
