"""Fitting the ranker of meanings."""

import json

import pytest

from geosdk.reason.linking.ranker import shipped_weights
from geosdk_exporters.linker.ranker import LabelledName, fit, train


def test_fit_finds_the_odds_of_a_feature():
    options = [{"near": 1.0}, {"near": 0.0}]
    names = [LabelledName("", "", options, right=int(index % 4 == 0)) for index in range(400)]
    assert fit(names)["near"] == pytest.approx(1.0986, abs=0.01)  # ln 3


def test_training_beats_prominence_and_fits_the_features_that_ship(bundle_path, tmp_path):
    figures = train(tmp_path / "ranker.json", bundle=bundle_path)
    assert figures["right"] > figures["right_by_prominence"] + 0.15
    assert json.loads((tmp_path / "ranker.json").read_text())["weights"].keys() == shipped_weights().keys()
