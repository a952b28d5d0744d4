"""Kills at the moments that matter, and rivals, on a small bundle. tests/slow does the same to a real set-up."""

import subprocess
import sys
from pathlib import Path

import pytest
from bundle_samples import FORMAT_1, run_until_killed, stored_copy, strays
from index_samples import jpeg, lend_encoder
from kb_samples import rows, turtle

from geosdk import Bundle
from geosdk.storage.manifest import faults_of

SET_UP = """
import sys, pathlib
from geosdk import Bundle
from geosdk.setup import parts, snapshots
parts.model_recipes = lambda encoder: [parts.shipped_prototypes_recipe(encoder)]
snapshots.BUILT = pathlib.Path(sys.argv[2])
del snapshots.SHIPPED["helsinki"], snapshots.SHIPPED["guidebook"], snapshots.SHIPPED["itu-climate"]
print(flush=True)
sys.stdin.read()
Bundle(sys.argv[1]).setup()
"""
(BUILT,) = FORMAT_1.glob("snapshot-world.*")
BEFORE_COMMIT, BETWEEN_MANIFESTS = ("os.rename", "manifest.json.new"), ("os.rename", "manifest.spare.json.new")


def assert_whole(bundle):
    assert (faults_of(bundle.path), strays(bundle)) == ([], set())
    assert rows(bundle, "SELECT ?country WHERE { dbr:Paris dbo:country ?country }") == ["dbr:France"]


def test_processes_that_set_up_at_once_all_succeed_and_only_one_works(tmp_path):
    command, pipe = [sys.executable, "-c", SET_UP, tmp_path / "new", BUILT], subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as first,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as second,
    ):
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.close()
        said = first.stderr.read() + second.stderr.read()
    assert (first.returncode, second.returncode, said.count("Made knowledge")) == (0, 0, 1), said
    assert_whole(Bundle(tmp_path / "new"))


def test_set_up_that_is_killed_again_and_again_is_finished_by_the_next(tmp_path):
    root = tmp_path / "new"
    for moment in (BEFORE_COMMIT, BETWEEN_MANIFESTS, ("sqlite3.connect", "scratch.sqlite")):
        run_until_killed(*moment, SET_UP, root, BUILT)
    subprocess.run([sys.executable, "-c", SET_UP, root, BUILT], input=b"", check=True)
    assert_whole(Bundle(root))


@pytest.mark.parametrize("moment", [BETWEEN_MANIFESTS, ("shutil.rmtree", "knowledge.part")])
def test_import_that_is_killed_after_it_has_landed_is_tidied_by_the_next(tmp_path, moment):
    bundle, path = stored_copy(tmp_path / "bundle"), turtle(tmp_path / "inn.ttl", "ex:inn a dbo:Hotel .")
    run_until_killed(*moment, "import geosdk; geosdk.Bundle(sys.argv[1]).add_rdf(sys.argv[2])", bundle.path, path)
    assert bundle.add_rdf(path).status == "unchanged"
    assert_whole(bundle)


def test_killed_indexing_is_finished_without_embedding_again(tmp_path, bundle_path):
    bundle = lend_encoder(stored_copy(tmp_path / "bundle"), bundle_path)
    (trip := tmp_path / "walk").mkdir()
    for number in range(2):
        (trip / f"{number}.jpg").write_bytes(jpeg(number, (40.0, 116.25)))
    script = "import geosdk; geosdk.Bundle(sys.argv[1]).add_index(sys.argv[2])"
    run_until_killed("open", "1.jpg", script, bundle.path, trip)
    run_until_killed("sqlite3.connect", "entries.sqlite", script, bundle.path, trip)
    index = bundle.add_index(trip)
    assert (index.places, index.embedded) == (2, 0)
    assert_whole(bundle)


@pytest.mark.skipif(sys.platform != "linux", reason="writes to /dev/full")
def test_result_that_cannot_be_written_is_one_line_and_exit_1():
    with Path("/dev/full").open("wb") as full:
        command = [sys.executable, "-m", "geosdk.cli", "kb", "list", "--bundle", FORMAT_1]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "No space left" in line) == (1, True)
