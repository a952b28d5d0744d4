"""Moving a bundle between encoders, with their real weights."""

import shutil

import pytest
from photo_samples import EXAMPLE, lakeside

from geosdk import Bundle, GeoReasoner, InputError
from geosdk.setup import parts
from geosdk.setup.encoders import BASE, LARGE, SIGLIP_1
from geosdk.storage.change import change
from geosdk.storage.manifest import read_manifest


@pytest.fixture
def bundle(bundle_path, tmp_path):
    yield Bundle(shutil.copytree(bundle_path, tmp_path / "bundle"))
    shutil.rmtree(tmp_path / "bundle")


def encoder_of(bundle):
    return read_manifest(bundle.path).parts["encoder"].source


def test_index_keeps_the_encoder_of_the_first_release_until_it_is_removed(bundle, tmp_path, capsys):
    with change(bundle.path) as pending:
        parts.encoder_recipe(SIGLIP_1).make(pending)
    lakeside().save(tmp_path / "lake.jpg")
    (tmp_path / "mine.csv").write_text("file,lat,lon\nlake.jpg,61.8639,28.9011\n")
    bundle.add_index(tmp_path / "mine.csv")
    photo = (tmp_path / "lake.jpg").read_bytes()
    (tmp_path / "lake.jpg").unlink()

    assert encoder_of(bundle.setup(no_photos=True).setup(no_photos=False)) == SIGLIP_1.source
    assert "geosdk index remove" in capsys.readouterr().err
    with pytest.raises(InputError, match="geosdk index remove"):
        bundle.setup(tier="base")
    with GeoReasoner(bundle) as geo:
        assert (geo.locate(photo).place.city, geo.locate(EXAMPLE).place.country) == ("Savonlinna", "China")
    bundle.remove_index("mine")
    assert encoder_of(bundle.setup()) == BASE.source


def test_large_tier_is_made_and_stays(bundle):
    assert encoder_of(bundle.setup(tier="large").setup()) == LARGE.source
    with GeoReasoner(bundle) as geo:
        assert geo.ask("What is the capital of this country?", EXAMPLE).values == ["Beijing"]
    assert encoder_of(bundle.setup(tier="base")) == BASE.source
