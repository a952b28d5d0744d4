import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from geosdk import Bundle, BundleError, GeoReasoner, InputError
from geosdk.setup.downloads import MINILM
from geosdk.setup.parts import SHIPPED

EXAMPLE = Path(__file__).parent.parent / "examples" / "summer-palace.jpg"


@pytest.fixture
def copy(bundle_path, tmp_path):
    yield shutil.copytree(bundle_path, tmp_path / "copy")
    shutil.rmtree(tmp_path / "copy")


def folders(root):
    parts = json.loads((root / "manifest.json").read_text())["parts"]
    return {name: part["folder"] for name, part in parts.items()}


def test_set_up_remakes_only_the_damaged_part(copy):
    before = folders(copy)
    (copy / before["policy"] / "adapter.safetensors").write_bytes(b"cut off")
    with pytest.raises(BundleError, match=r"adapter\.safetensors has 7 bytes"):
        GeoReasoner(copy)
    after = folders(Bundle(copy).setup().path)
    assert {name for name in before if before[name] != after[name]} == {"policy"}
    assert GeoReasoner(copy).ask("What is the capital of Peru?").values == ["Lima"]


def test_set_up_leaves_a_policy_that_the_user_installed(copy, tmp_path):
    trained = shutil.copytree(SHIPPED / "policy", tmp_path / "trained" / "policy")
    (trained / "words.txt").write_text("mine")
    installed = folders(Bundle(copy).install("policy", trained.parent).path)
    assert folders(Bundle(copy).setup().path) == installed
    assert (copy / installed["policy"] / "words.txt").read_text() == "mine"
    with pytest.raises(InputError, match="holds no trained policy"):
        Bundle(copy).install("policy", tmp_path)


def test_damaged_index_is_a_bundle_error(copy):
    index = copy / folders(copy)["knowledge"] / "index.sqlite"
    index.write_bytes(bytes(index.stat().st_size))
    with pytest.raises(BundleError, match="damaged"):
        GeoReasoner(copy).reverse(48.85, 2.35)


def test_bundle_that_was_named_is_not_made_unasked(tmp_path):
    with pytest.raises(BundleError, match="geosdk setup --bundle"):
        GeoReasoner(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def test_download_that_is_not_the_pinned_one_is_refused():
    with pytest.raises(BundleError, match="does not match its hash"):
        replace(MINILM, sha256={"tokenizer.json": "0" * 64}).fetch("tokenizer.json")


def test_answering_opens_no_socket_writes_nothing_and_needs_no_torch(bundle_path):
    script = """
import sys
sockets = []
sys.addaudithook(lambda event, args: sockets.append(event) if event.startswith("socket.") else None)
from geosdk import GeoReasoner
answer = GeoReasoner(sys.argv[1]).ask("What is the capital of this country?", sys.argv[2])
print(answer.values, sockets, [name for name in ("torch", "huggingface_hub") if name in sys.modules])
"""
    before = {path: path.stat().st_mtime_ns for path in bundle_path.rglob("*")}
    printed = subprocess.check_output([sys.executable, "-c", script, bundle_path, EXAMPLE], text=True)
    assert printed.strip() == "['Beijing'] [] []"
    assert {path: path.stat().st_mtime_ns for path in bundle_path.rglob("*")} == before
