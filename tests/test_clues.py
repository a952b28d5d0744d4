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
from geosdk.locate.effort import EFFORTS
from geosdk.locate.evidence import CountryEvidence
from geosdk.locate.models import BundledModels
from geosdk.locate.observation import Retrieved
from geosdk.locate.scene.prototypes import BACKDROP_KINDS, SUBJECT_KINDS, Content, Int8Rows, Prototypes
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


@pytest.mark.parametrize("effort", ["auto", "thorough"])
def test_cited_snippet_reaches_the_explanation_with_its_box(geo, shared, effort):
    stages = replace(EFFORTS[effort], adaptive=False)
    location = geo.locate(shared / "photos" / "flickr-dev" / "4f5bc976e7c3.jpg", use_exif=False, effort=stages)
    cited = [clue for clue in location.clues if clue.snippet or clue.box]
    assert any("taxi" in clue.label for clue in cited)
    assert all(clue.label in location.explanation and 0 < clue.weight <= 1 for clue in cited)
    assert all(clue.snippet in location.explanation and clue.box for clue in cited)


def box_for(geo, photo, words):
    observer = geo._engine.locator().pipeline().observer
    view = View(Shot(Image.open(photo)))
    look = next(look for look in observer._geoknowledge.looks if words in look.label)
    clue = VisualClue(kind=look.kind, label=look.label, snippet=look.snippet, weight=0)
    retrieved = Retrieved(CountryEvidence("snippet", frozenset(["CN"]), clue), 0.2, view, WHOLE)
    seen = observer.ground(replace(observer.scene([view]), retrieved=[retrieved]), [look.snippet], patches=True)
    return seen.retrieved[0].hint.clue.box


def test_snippet_gets_no_box_where_its_thing_is_not(geo):
    assert box_for(geo, EXAMPLE, "taxi") is None


def test_pink_taxi_gets_a_box_around_it(geo, shared):
    left, top, right, bottom = box_for(geo, shared / "photos" / "flickr-dev" / "4f5bc976e7c3.jpg", "bright pink taxi")
    assert 0.1 < left < 0.38 < right < 0.8
    assert 0.1 < top < 0.68 < bottom < 0.9


@pytest.mark.xfail(strict=True, reason='It fits the plain "a temple" nearly as well, so it is not cited.')
def test_temple_roof_gets_a_box_around_it(geo):
    box = box_for(geo, EXAMPLE, "layered orange and green temple roof")
    assert box
    left, top, right, bottom = box
    assert left < 0.3 < right < 0.7
    assert top < 0.3 < bottom < 0.6


@pytest.mark.parametrize(("roof", "backdrop", "shows"), [(0.1, 0.1, True), (0.19, 0.1, False), (0.1, 0.17, False)])
def test_crop_shows_a_snippet_only_if_no_other_description_comes_close(roof, backdrop, shows):
    axes = np.eye(3, dtype=np.float32)
    looks = GeoKnowledge([Look("gate", "a torii", "Torii"), Look("roof", "a roof")], Int8Rows.of(axes[:2]))
    kinds = np.array([*SUBJECT_KINDS, *BACKDROP_KINDS])
    prototypes = Prototypes(kinds, [], [], Int8Rows.of(axes[[2] * len(kinds)]), 100.0, "any")
    assert looks.shows(Content(np.array([0.2, roof, backdrop], np.float32), prototypes), "Torii") == shows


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
