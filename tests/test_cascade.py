import subprocess
import sys

import pytest
from photo_samples import EXAMPLE, lakeside, written
from PIL import Image

from geosdk.locate.models import BundledModels

SCENE = ["exif", "scene"]


@pytest.mark.parametrize(
    ("photo", "effort", "stages"),
    [
        (EXAMPLE, "auto", SCENE),
        (EXAMPLE, "thorough", [*SCENE, "signs", "clues"]),
        (lakeside(), "fast", SCENE),
        (lakeside(), "auto", [*SCENE, "signs", "clues"]),
        (written(lakeside(), "Hangzhou"), "auto", [*SCENE, "signs"]),
        (Image.new("RGB", (640, 480), "white"), "auto", SCENE),
    ],
    ids=["sure", "sure but thorough", "doubtful but fast", "doubtful", "settled by a sign", "no place"],
)
def test_stage_runs_only_while_it_could_settle_the_place(geo, photo, effort, stages):
    assert list(geo.locate(photo, effort=effort).stages) == stages


def test_sure_photo_has_the_same_result_at_auto_as_at_fast(geo):
    assert geo.locate(EXAMPLE) == geo.locate(EXAMPLE, effort="fast")


def test_only_thorough_runs_the_detector(geo, monkeypatch):
    asked = []
    monkeypatch.setattr(BundledModels, "detect", lambda _, view: asked.append(view) or [])
    geo.locate(lakeside())
    assert not asked
    geo.locate(lakeside(), effort="thorough")
    assert len(asked) == 1


def test_fast_never_imports_the_sign_reader(bundle_path, tmp_path):
    lakeside().save(tmp_path / "lake.jpg")
    script = (
        "import sys, geosdk; geosdk.GeoReasoner(sys.argv[1], effort='fast').locate(sys.argv[2]);"
        "print({'cv2', 'rapidocr', 'torch'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, bundle_path, tmp_path / "lake.jpg"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() == "set()"
