"""Which encoder a bundle gets, and that the vectors of two never meet. No large model is downloaded."""

import shutil

import pytest
from photo_samples import EXAMPLE

from geosdk import Bundle, BundleError, GeoReasoner, InputError
from geosdk.locate.scene.prototypes import Prototypes
from geosdk.locate.scene.stamps import stray_file
from geosdk.setup import parts
from geosdk.setup.encoders import BASE, ENCODERS, LARGE, SIGLIP_1
from geosdk.setup.tiers import encoder_for, outdated_note
from geosdk.storage.change import change
from geosdk.storage.manifest import Manifest, PartRecord


def manifest(encoder=None, index=None, recipe="shipped"):
    def record(source, **more):
        return PartRecord(folder="part", recipe=recipe, source=source, licence="", files={}, **more)

    held = {"encoder": record(encoder.source)} if encoder else {}
    return Manifest(parts=held | ({"index-trip": record("trip", about={"encoder": index.source})} if index else {}))


@pytest.mark.parametrize(
    ("held", "tier", "wanted"),
    [
        (manifest(), None, BASE),
        (manifest(), "large", LARGE),
        (manifest(LARGE), None, LARGE),
        (manifest(LARGE), "base", BASE),
        (manifest(LARGE, LARGE), "large", LARGE),
        (manifest(SIGLIP_1), None, BASE),
        (manifest(SIGLIP_1, SIGLIP_1), None, SIGLIP_1),
        (manifest(index=SIGLIP_1), None, SIGLIP_1),
        (manifest(SIGLIP_1, recipe="own-1"), None, SIGLIP_1),
    ],
)
def test_bundle_keeps_its_tier_and_whatever_its_index_or_its_owner_needs(tmp_path, held, tier, wanted):
    assert encoder_for(tmp_path, held, tier) == wanted


@pytest.mark.parametrize(
    ("held", "tier", "message"),
    [
        (manifest(BASE, BASE), "large", "'trip'.*geosdk index remove.*--tier large"),
        (manifest(SIGLIP_1, SIGLIP_1), "base", "'trip'.*geosdk index remove.*--tier base"),
        (manifest(BASE, recipe="own-1"), "large", "geosdk export reset encoder"),
        (manifest(), "huge", "use one of base, large"),
    ],
)
def test_tier_that_would_cost_the_user_something_is_refused(tmp_path, held, tier, message):
    with pytest.raises(InputError, match=message):
        encoder_for(tmp_path, held, tier)


def test_only_an_outdated_encoder_gets_a_note_on_how_to_move(tmp_path):
    assert "geosdk index remove" in outdated_note(tmp_path, manifest(SIGLIP_1, SIGLIP_1), SIGLIP_1)
    assert outdated_note(tmp_path, manifest(BASE, BASE), BASE) is None


@pytest.mark.parametrize("options", [{"tier": "huge"}, {"tier": "large", "no_photos": True}])
def test_bad_tier_makes_no_folder(tmp_path, options):
    with pytest.raises(InputError, match="tier"):
        Bundle(tmp_path / "bundle").setup(**options)
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize("encoder", ENCODERS.values(), ids=lambda encoder: encoder.backbone.repository)
def test_shipped_files_are_all_of_their_row(encoder):
    folder = encoder.fitted / "prototypes"
    prototypes = Prototypes.load(folder)
    assert (prototypes.scale, prototypes.vectors.shape[1]) == (encoder.scale, encoder.width)
    assert stray_file(folder, encoder.source, encoder.fitted / parts.PEAKS_FILE) is None


@pytest.mark.parametrize("name", ["vectors", "looks", "scene", "glance", "closer"])
def test_one_file_of_another_encoder_as_wide_is_found(tmp_path, name):
    folder = shutil.copytree(BASE.fitted / "prototypes", tmp_path / "prototypes")
    mixed = shutil.copy(SIGLIP_1.fitted / "prototypes" / f"{name}.safetensors", folder)
    assert str(stray_file(folder, BASE.source)) == mixed
    with pytest.raises(InputError, match="was not made by"):
        Bundle(tmp_path / "bundle").create_empty().install("locator", tmp_path)


def test_bundle_with_mixed_vectors_is_never_run(bundle_path, tmp_path):
    folder = shutil.copytree(BASE.fitted / "prototypes", tmp_path / "prototypes")
    shutil.copy(SIGLIP_1.fitted / "prototypes" / "looks.safetensors", folder)
    copy = shutil.copytree(bundle_path, tmp_path / "bundle")
    with change(copy) as pending:
        parts.prototypes_recipe(folder, BASE.source).make(pending)
    with GeoReasoner(copy) as geo, pytest.raises(BundleError, match=r"looks\.safetensors was made for another encoder"):
        geo.locate(EXAMPLE)
    shutil.rmtree(copy)
