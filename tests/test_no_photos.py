import shutil
from pathlib import Path

import pytest
from index_samples import jpeg
from kb_samples import small_world
from typer.testing import CliRunner

from geosdk import BundleError, GeoReasoner, InputError
from geosdk.cli.setup import app
from geosdk.setup import parts
from geosdk.setup.downloads import MINILM, Backbone
from geosdk.setup.parts import model_recipes
from geosdk.storage.manifest import read_manifest

EXAMPLE = Path(__file__).parent.parent / "examples" / "summer-palace.jpg"
REPAIR = r"made with --no-photos.*geosdk setup --photos --bundle"


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    """Of the real recipes, set-up has only the prototypes', which downloads nothing."""
    made = small_world(tmp_path, monkeypatch)
    monkeypatch.setattr(parts, "model_recipes", lambda encoder: [parts.shipped_prototypes_recipe(encoder)])
    return made


def held(bundle):
    return {name for name in read_manifest(bundle.path).parts if not name.startswith(("snapshot", "knowledge"))}


def test_bundle_for_gps_fetches_no_image_model_and_names_the_repair(bundle, tmp_path, monkeypatch):
    fetched, fetch = set(), Backbone.fetch
    monkeypatch.setattr(Backbone, "fetch", lambda self, name: (fetched.add(self.source), fetch(self, name))[1])
    monkeypatch.setattr(parts, "model_recipes", model_recipes)
    bundle.setup(no_photos=True)
    assert (fetched, held(bundle), bundle.faults()) == ({MINILM.source}, {"policy", "verifier", "reader"}, [])
    (tmp_path / "trip").mkdir()
    (fixed := tmp_path / "trip" / "a.jpg").write_bytes(jpeg(0, (48.75, 2.25)))
    with GeoReasoner(bundle) as geo:
        assert geo.locate(fixed).place.country == "France"
        assert [found.place.country for found in geo.locate_many([fixed])] == ["France"]
        assert geo.ask("What country am I in?", at=(48.85, 2.35)).values == ["France"]
        with pytest.raises(BundleError, match=REPAIR):
            geo.locate(EXAMPLE)
    with pytest.raises(BundleError, match=REPAIR):
        bundle.add_index(fixed.parent)


def test_choice_of_photos_holds_until_it_is_changed(bundle):
    steps = [((), True), (("--no-photos",), False), ((), False), (("--photos",), True), ((), True)]
    for options, has_photos in steps:
        assert CliRunner().invoke(app, ["--bundle", str(bundle.path), *options]).exit_code == 0
        assert ("prototypes" in held(bundle)) == any(bundle.path.glob("prototypes*")) == has_photos


def test_detector_comes_only_when_asked_for_and_stays_until_it_is_reset(bundle):
    assert "detector" not in {recipe.name for recipe in model_recipes()}
    assert "detector" not in held(bundle.setup())
    assert CliRunner().invoke(app, ["--bundle", str(bundle.path), "--detector"]).exit_code == 0
    (bundle.path / read_manifest(bundle.path).parts["detector"].folder / "model.onnx").write_bytes(b"damaged")
    assert ("detector" in held(bundle.setup()), bundle.faults()) == (True, [])
    assert "detector" not in held(bundle.reset("detector").setup())
    with pytest.raises(InputError, match="detector is an image model"):
        bundle.setup(detector=True, no_photos=True)


def test_users_own_model_is_not_deleted(bundle, tmp_path):
    (tmp_path / "mine").mkdir()
    shutil.copyfile(parts.SHIPPED / "policy" / "decoder.onnx", tmp_path / "mine" / "model.onnx")
    before = read_manifest(bundle.install("detector", tmp_path / "mine").path)
    with pytest.raises(InputError, match="your own detector"):
        bundle.setup(no_photos=True)
    assert (read_manifest(bundle.path), bundle.faults()) == (before, [])
