import pytest
from photo_samples import EXAMPLE
from PIL import Image

from geosdk import Bundle
from geosdk.errors import InputError
from geosdk.locate.clues.detector import Detector
from geosdk.locate.clues.snippets import GeoKnowledge
from geosdk.locate.models import BundledModels
from geosdk.locate.scene.scoring import SceneModel
from geosdk.locate.views import Shot, View
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.onnx.session import Compute


def test_crop_is_named_and_retrieves_three_snippets(bundle_path):
    bundle = OpenBundle(bundle_path)
    folder = bundle.part("prototypes").folder
    looks, scene = GeoKnowledge.load(folder), SceneModel.load(folder)
    tower = BundledModels(bundle, Compute()).embed(View(Shot(Image.open(EXAMPLE))), (0.05, 0.05, 0.6, 0.9))
    assert looks.name(tower).kind in ("roof", "building")
    retrieved = looks.retrieve(scene.adapted(tower, cropped=True))
    assert len(retrieved) == 3
    assert "temple roof" in retrieved[0][0].label


def test_thorough_cites_crops_with_their_boxes(geo):
    location = geo.locate(EXAMPLE, effort="thorough")
    cited = [clue for clue in location.clues if clue.box]
    assert cited
    assert all(clue.label in location.explanation and 0 < clue.weight <= 1 for clue in cited)


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="No bundled snippet weighs enough on it to be cited.")
def test_thorough_cites_snippets_with_their_boxes(geo):
    location = geo.locate(EXAMPLE, effort="thorough")
    cited = [clue for clue in location.clues if clue.snippet]
    assert cited
    assert all(clue.snippet in location.explanation and clue.box and 0 < clue.weight <= 1 for clue in cited)


def test_detector_finds_the_bus_of_a_street(bundle_path, shared):
    detector = Detector(OpenBundle(bundle_path).part("detector").file("model.onnx"), Compute())
    boxes = detector.propose(Image.open(shared / "photos" / "street-dev" / "00073c63b211.jpg"))
    assert any(left < 0.05 and 0.3 < right < 0.45 and top < 0.45 < 0.65 < bottom for left, top, right, bottom in boxes)


def test_own_detector_replaces_the_default(bundle_path, tmp_path):
    exported = OpenBundle(bundle_path).part("detector").folder
    bundle = Bundle(tmp_path / "bundle").create_empty().install("detector", exported)
    assert OpenBundle(bundle.path).part("detector").record.recipe.startswith("own-")
    with pytest.raises(InputError, match=r"no model\.onnx"):
        bundle.install("detector", tmp_path)


def test_clue_of_an_uncertain_result_names_the_country_that_it_fits(geo, monkeypatch):
    assert "fits the country." in geo.locate(EXAMPLE, effort="thorough").explanation
    monkeypatch.setattr("geosdk.locate.result.MIN_LOCATED_CONFIDENCE", 1.1)
    doubtful = geo.locate(EXAMPLE, effort="thorough")
    assert doubtful.status == "uncertain"
    assert "fits China." in doubtful.explanation
    assert "fits the country" not in doubtful.explanation
