from dataclasses import replace

import numpy as np
import pytest
from photo_samples import EXAMPLE
from PIL import Image

from geosdk import Bundle
from geosdk.errors import InputError
from geosdk.locate.clues.detector import TILES, Detector
from geosdk.locate.clues.grounding import patch_box
from geosdk.locate.clues.snippets import GeoKnowledge, Look
from geosdk.locate.evidence import CountryEvidence
from geosdk.locate.models import BundledModels
from geosdk.locate.observation import Retrieved
from geosdk.locate.scene.prototypes import Int8Rows
from geosdk.locate.scene.scoring import SceneModel
from geosdk.locate.views import WHOLE, Shot, View
from geosdk.results import VisualClue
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


def test_no_clue_is_a_fixed_tile(geo):
    location = geo.locate(EXAMPLE, effort="thorough")
    assert not [clue for clue in location.clues if clue.box in (*TILES, WHOLE)]
    assert " part" not in location.explanation


@pytest.mark.parametrize(("words", "is_found"), [("layered orange and green temple roof", True), ("taxi", False)])
def test_snippet_gets_a_box_only_around_its_thing(geo, words, is_found):
    observer = geo._engine.locator().pipeline().observer
    view = View(Shot(Image.open(EXAMPLE)))
    look = next(look for look in observer._geoknowledge.looks if words in look.label)
    clue = VisualClue(kind=look.kind, label=look.label, snippet=look.snippet, weight=0)
    retrieved = Retrieved(CountryEvidence("snippet", frozenset(["CN"]), clue), 0.2, view, WHOLE)
    seen = observer.ground(replace(observer.scene([view]), retrieved=[retrieved]), [look.snippet], patches=True)
    box = seen.retrieved[0].hint.clue.box
    assert bool(box) == is_found
    if box:
        left, top, right, bottom = box
        assert left < 0.3 < right < 0.7
        assert top < 0.3 < bottom < 0.6


def test_crop_that_fits_two_descriptions_has_no_margin_for_either():
    rows = Int8Rows.of(np.eye(3, dtype=np.float32))
    looks = GeoKnowledge(
        [Look("gate", "a gate"), Look("gate", "a torii", "Torii"), Look("roof", "a roof", "Roof")], rows
    )
    assert looks.margin(np.array([0.1, 0.7, 0.7], np.float32), "Torii") == pytest.approx(0, abs=0.01)
    assert looks.margin(np.array([0.3, 0.9, 0.1], np.float32), "Torii") == pytest.approx(0.6, abs=0.01)


def test_patches_that_match_give_the_box_and_a_lone_one_elsewhere_does_not_widen_it():
    grid = np.zeros((14, 14, 2), np.float32)
    grid[2:7, 7:12, 0] = grid[12, 1, 0] = 1
    assert patch_box(grid.reshape(-1, 2), np.array([1, 0])) == pytest.approx((0.5, 1 / 7, 6 / 7, 0.5), abs=1e-3)
    assert patch_box(grid.reshape(-1, 2), np.array([0, 1])) is None


def test_detector_finds_the_bus_of_a_street(detector_path, shared):
    detector = Detector(OpenBundle(detector_path).part("detector").file("model.onnx"), Compute())
    boxes = detector.propose(Image.open(shared / "photos" / "street-dev" / "00073c63b211.jpg"))
    assert any(left < 0.05 and 0.3 < right < 0.45 and top < 0.45 < 0.65 < bottom for left, top, right, bottom in boxes)


def test_own_detector_is_installed(detector_path, tmp_path):
    exported = OpenBundle(detector_path).part("detector").folder
    bundle = Bundle(tmp_path / "bundle").create_empty().install("detector", exported)
    assert OpenBundle(bundle.path).part("detector").record.recipe.startswith("own-")
    with pytest.raises(InputError, match=r"no model\.onnx"):
        bundle.install("detector", tmp_path)
