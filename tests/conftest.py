import os
from pathlib import Path

import pytest
from hypothesis import settings

from geosdk import Bundle, GeoReasoner
from geosdk.setup.parts import detector_recipe
from geosdk.storage.change import change

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def bundle_path():
    """A real bundle: GEOSDK_BUNDLE as it is, else one under build/, brought up to date."""
    return Path(os.environ.get("GEOSDK_BUNDLE") or Bundle(ROOT / "build" / "bundle").setup().path)


@pytest.fixture(scope="session")
def detector_path():
    """A bundle under build/ that holds only the detector."""
    with change(ROOT / "build" / "detector", repair=True) as pending:
        detector_recipe().make(pending)
    return pending.root


@pytest.fixture(scope="session")
def geo(bundle_path):
    with GeoReasoner(bundle_path) as reasoner:
        yield reasoner


@pytest.fixture(scope="session")
def knowledge(geo):
    return geo._engine.knowledge()


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the evaluation data is not beside this checkout")
    return folder
