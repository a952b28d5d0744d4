"""What tests/test_interruptions.py and tests/test_damage.py show on a small bundle, on the default one."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest
from bundle_samples import flipped, run_until_killed, strays
from photo_samples import EXAMPLE

from geosdk import Bundle, BundleError, GeoReasoner

COMMAND = [sys.executable, "-m", "geosdk.cli"]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """Killed among the models and in compiling, then set up by two processes at once, and moved."""
    root = tmp_path_factory.mktemp("real") / "bundle"
    for moment in (("open", "weights.bin"), ("sqlite3.connect", "scratch.sqlite")):
        run_until_killed(*moment, "import geosdk; geosdk.Bundle(sys.argv[1]).setup()", root)
    command = [*COMMAND, "setup", "--bundle", root]
    with subprocess.Popen(command) as first, subprocess.Popen(command) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    yield (moved := Bundle(root.rename(root.with_name("clé #1"))))
    shutil.rmtree(moved.path)


def test_bundle_is_whole_after_kills_and_rivals(bundle):
    assert (bundle.faults(), strays(bundle)) == ([], set())
    with GeoReasoner(bundle) as geo:
        assert geo.ask("What is the capital of this country?", EXAMPLE).values == ["Beijing"]


def test_doctor_names_a_flipped_byte_in_every_file(bundle):
    paths = [path for path in bundle.path.glob("*/**/*") if path.is_file() and path.stat().st_size]
    with ExitStack() as damage:
        for path in paths:
            damage.enter_context(flipped(path))
        done = subprocess.run([*COMMAND, "doctor", "--json", "--bundle", bundle.path], capture_output=True, text=True)
    named = {fault.split()[0] for fault in json.loads(done.stdout)["faults"]}
    assert named == {path.relative_to(bundle.path).as_posix() for path in paths}
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)


@pytest.mark.parametrize(
    ("part", "name"),
    [
        *[(part, name) for part in ("encoder", "reader") for name in ("model.onnx", "weights.bin")],
        ("prototypes", "looks.csv"),
        ("policy", "decoder.onnx"),
        ("policy", "adapter.safetensors"),
        ("verifier", "adapter.safetensors"),
        ("reader", "adapted.onnx"),
        ("reader", "tokenizer.json"),
        ("knowledge", "index.sqlite"),
    ],
)
def test_file_with_a_flipped_byte_is_not_loaded(bundle, part, name):
    with closing(bundle.open()) as opened:
        path = opened.part(part).folder / name
    photo = EXAMPLE if part in ("encoder", "prototypes") else None
    with flipped(path), GeoReasoner(bundle) as geo, pytest.raises(BundleError, match=f"{name} does not match its hash"):
        geo.ask("Which neighbour of China has the most people?", photo)
