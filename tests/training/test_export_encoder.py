import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

pytest.importorskip("torch", reason="exporting needs the export extra")

import small_models
import torch
from small_models import linked_copy, state_of

from geosdk import Bundle, BundleError, GeoReasoner, InputError
from geosdk.errors import ModelError
from geosdk.locate.scene.encoder import Preprocessing
from geosdk.locate.scene.prototypes import Prototypes
from geosdk.photos.decode import read_photo
from geosdk.setup.downloads import MINILM
from geosdk.setup.encoders import BASE, SHIPPED
from geosdk.setup.parts import SAMPLE_PHOTO, prototypes_recipe
from geosdk.storage.change import change
from geosdk_exporters.export import encoder
from geosdk_exporters.export.encoder import export_encoder
from geosdk_exporters.export.hub import open_source
from geosdk_exporters.export.onnx.graph import ParityCheck, write_graph
from geosdk_exporters.export.parity import check_photos
from geosdk_exporters.export.staging import stage_export
from geosdk_exporters.locator import drawn, fitting, reset, samples, training, validation
from geosdk_runtime.onnx.session import Compute

TOWNS = ((48.857, 2.352), (35.69, 139.69), (40.71, -74.0), (-33.87, 151.21), (-1.29, 36.82))


@pytest.fixture(scope="module", autouse=True)
def _shared_work(tmp_path_factory):
    """The catalogue and the atlas are the same for every encoder, and take longer than a small export."""

    def once(build, results):
        return lambda *arguments: results[0] if results else results.append(build(*arguments)) or results[0]

    cache, build_atlas = tmp_path_factory.mktemp("cache"), once(reset.build_atlas, [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder, "catalogue", once(encoder.catalogue, []))
        for module in (reset, training):
            patch.setattr(module, "build_atlas", build_atlas)
        for module in (encoder, training):
            patch.setattr(module, "default_cache", lambda: cache)
        yield


@pytest.fixture(scope="module")
def vit(tmp_path_factory):
    return small_models.open_clip_vit(tmp_path_factory.mktemp("models") / "vit")


@pytest.fixture(scope="module")
def exported_vit(bundle_path, vit, tmp_path_factory):
    bundle = linked_copy(bundle_path, tmp_path_factory.mktemp("vit") / "bundle")
    return bundle, export_encoder(vit, bundle)


@pytest.fixture
def with_vit(exported_vit, tmp_path):
    return linked_copy(exported_vit[0].path, tmp_path / "with-vit")


@pytest.fixture
def references(tmp_path):
    shutil.copyfile(SAMPLE_PHOTO, tmp_path / "palace.jpg")
    (tmp_path / "mine.csv").write_text("file,lat,lon,name\npalace.jpg,39.9975,116.2689,My palace\n")
    return tmp_path / "mine.csv"


def parts(bundle):
    return bundle.open().manifest.parts


def located(bundle, **options):
    with GeoReasoner(bundle) as geo:
        return geo.locate(SAMPLE_PHOTO, **options)


def test_real_siglip_in_fp16_keeps_the_prototypes_and_the_indexes(bundle, references, capfd):
    bundle.add_index(references)
    before = parts(bundle)
    report = export_encoder(BASE.source, bundle, precision="fp16", photos=[SAMPLE_PHOTO])
    assert report.cosine >= 0.999
    assert (report.notes, capfd.readouterr().out) == ([encoder.NOTE_KEPT], "")
    after = parts(bundle.setup())
    assert {name for name in before if before[name] != after[name]} == {"encoder"}
    assert after["encoder"].about["precision"] == "fp16"
    graph = onnx.load(bundle.open().part("encoder").file("model.onnx"), load_external_data=False).graph
    assert {node.domain for node in graph.node} == {""}
    assert [it.type.tensor_type.elem_type for it in (*graph.input, *graph.output)] == [
        onnx.TensorProto.UINT8,
        onnx.TensorProto.FLOAT,
    ]
    assert "My palace" in [clue.label for clue in located(bundle).clues]
    assert parts(bundle.install("locator", SHIPPED))["encoder"] == after["encoder"]


@pytest.fixture(scope="module")
def quantised_siglip(bundle_path):
    """Quantised as any other model is: its cosine, its size, its logit scale and its embedding of a text."""
    with stage_export("encoder", Bundle(bundle_path), "int8", None) as staging, open_source(BASE.source) as source:
        model, photos = encoder.load_towers(source), check_photos([], 4)
        check = ParityCheck([{"pixels": model.framing.pixels(photo)} for photo in photos], model.embed_photos(photos))
        cosine, _ = write_graph(staging, model.network, check)
        size = (staging.part / "weights.bin").stat().st_size
        return cosine, size, model.scale, model.embed_texts(["A photo of a sunset"])[0]


def test_real_siglip_reaches_int8_parity_as_any_other_model_is_quantised(quantised_siglip):
    cosine, size, scale, sunset = quantised_siglip
    assert cosine >= 0.99
    assert size < 300e6  # 372 MB in fp32
    shipped = Prototypes.load(SHIPPED / "prototypes")
    assert scale == pytest.approx(shipped.scale, abs=0.1)
    assert sunset @ shipped.vectors[shipped.names.index("a sunset")] > 0.999


def test_real_siglip_in_int8_is_under_200_mb(quantised_siglip):
    assert quantised_siglip[1] < 200e6


def test_random_open_clip_gets_its_own_prototypes_and_asserts_no_place(exported_vit):
    bundle, report = exported_vit
    assert report.cosine >= 0.99
    assert report.notes == [encoder.NOTE_UNCALIBRATED, encoder.NOTE_LOST]
    prototypes = Prototypes.load(bundle.open().part("prototypes").folder)
    assert (prototypes.vectors.shape[1], prototypes.encoder) == (40, report.source)
    assert prototypes.scale == pytest.approx(1 / 0.07)
    location = located(bundle, effort="thorough")
    assert location.status != "located"
    assert location.candidates[0].probability < 0.1


def test_copy_of_a_reference_photo_is_found_by_a_reset_locator(with_vit, references):
    with_vit.add_index(references)
    assert located(with_vit).place.city == "Beijing"


def test_same_model_from_another_folder_keeps_the_prototypes(with_vit, vit, tmp_path):
    before = parts(with_vit)
    report = export_encoder(str(shutil.copytree(vit, tmp_path / "moved")), with_vit, precision="fp32")
    assert report.cosine >= 0.9999
    assert (report.source, parts(with_vit)["prototypes"]) == (before["encoder"].source, before["prototypes"])


def test_default_encoder_comes_back_with_the_shipped_fit(with_vit, bundle):
    assert export_encoder(BASE.source, with_vit, photos=[SAMPLE_PHOTO]).notes == [encoder.NOTE_SHIPPED]
    assert located(with_vit) == located(bundle)


def test_reset_of_the_default_encoder_is_right_and_less_sure(bundle, geo, tmp_path):
    opened, folder = bundle.open(), tmp_path / "reset"
    folder.mkdir()
    training.copy_embeddings(opened.part("prototypes"), folder)
    with bundle._knowledge() as knowledge:
        assert reset.reset_locator(knowledge, opened.part("encoder").file("model.onnx"), folder, Compute())
    with change(bundle.path) as pending:
        prototypes_recipe(folder, BASE.source).make(pending, own=True)
    location = located(bundle, effort="fast")
    assert location.candidates[0].place.country == "China"
    assert location.confidence < geo.locate(SAMPLE_PHOTO, effort="fast").confidence
    with GeoReasoner(bundle) as reasoner:
        assert reasoner.locate(Image.new("RGB", (300, 300), "white")).status == "no_place"


def test_random_clip_is_fitted_and_can_be_trained_again(bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(drawn, "COUNTS", {"town sign": 3, "shop sign": 2})
    for module in (samples, fitting, validation):
        monkeypatch.setattr(module, "FOLDS", 2)
    monkeypatch.setattr(training, "MIN_GROUPS", 10)
    monkeypatch.setattr(training, "GRAPHICS", 7)
    (data := tmp_path / "trip").mkdir()
    photo, rows = read_photo(SAMPLE_PHOTO).image.resize((320, 240)), ["file,lat,lon"]
    for number in range(18):
        photo.rotate(20 * number).save(data / f"{number}.jpg")
        rows.append("{}.jpg,{},{}".format(number, *(TOWNS[number % 5] if number < 14 else ("", ""))))
    (data / "labels.csv").write_text("\n".join(rows))

    report = export_encoder(small_models.clip(tmp_path / "clip"), bundle, precision="fp32", fit=[data])
    assert report.cosine >= 0.9999
    assert "% of trip" in report.notes[0]
    assert json.loads(bundle.open().part("prototypes").file("cross-validation.json").read_text())["trip"]["n"] == 14
    assert located(bundle).candidates

    before = parts(bundle)
    training.train(bundle.path, [data], tmp_path / "trained", seed=1)
    after = parts(bundle.install("locator", tmp_path / "trained"))
    assert {name for name in before if before[name] != after[name]} == {"prototypes"}
    assert located(bundle).candidates


@pytest.mark.parametrize("size", [(640, 427), (301, 498), (50, 31), (2000, 90)])
@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (small_models.clip, {}),
        (small_models.clip, {"size": {"height": 60, "width": 70}, "resample": 2, "image_mean": [0.1, 0.2, 0.3]}),
        (small_models.open_clip_vit, {}),
        (small_models.open_clip_vit, {"resize_mode": "squash", "interpolation": "bilinear", "std": [1, 2, 3]}),
        (small_models.open_clip_vit, {"resize_mode": "longest", "fill_color": 0}),
        (small_models.open_clip_vit, {"size": [48, 64]}),
    ],
)
def test_photo_is_prepared_as_the_models_own_library_does(tmp_path, make, settings, size):
    photo = read_photo(SAMPLE_PHOTO).image.resize(size)
    with open_source(make(tmp_path / "model", **settings)) as source:
        model = encoder.load_towers(source)
    ours = model.normalisation(torch.tensor(model.framing.pixels(photo)))[0]
    assert np.abs((ours - model.prepare(photo)).numpy()).mean() < 1e-3


def test_thin_strip_is_cropped_without_being_scaled_whole():
    assert Preprocessing(mode="cover").pixels(Image.new("RGB", (1, 500_000), "white")).min() == 255


def test_index_of_another_encoder_stops_the_export(bundle, vit, references):
    bundle.add_index(references)
    before = state_of(bundle)
    with pytest.raises(BundleError, match="geosdk index remove mine"):
        export_encoder(vit, bundle)
    assert state_of(bundle) == before


def test_locator_trained_for_another_encoder_is_not_installed(with_vit, bundle, tmp_path):
    shutil.copytree(with_vit.open().part("prototypes").folder, tmp_path / "trained" / "prototypes")
    for target, trained in ((with_vit, SHIPPED), (bundle, tmp_path / "trained")):
        before = state_of(target)
        with pytest.raises(InputError, match="export that encoder first"):
            target.install("locator", trained)
        assert state_of(target) == before


@pytest.mark.parametrize(("part", "file"), [("encoder", "weights.bin"), ("prototypes", "scene.safetensors")])
def test_set_up_repairs_the_encoder_and_its_prototypes_together(with_vit, bundle, part, file, capsys):
    with_vit.open().part(part).file(file).unlink()
    assert located(with_vit.setup()) == located(bundle)
    assert "geosdk export encoder" in capsys.readouterr().err


def test_encoder_beside_another_models_prototypes_is_never_run(with_vit):
    with change(with_vit.path) as pending:
        pending.manifest.parts["encoder"].source = BASE.source
    with pytest.raises(BundleError, match="made for another encoder"):
        located(with_vit)


def test_failure_after_the_encoder_is_written_changes_neither_part(bundle, vit, monkeypatch):
    def copy(source, target):
        if Path(source).name == "scene.safetensors":
            raise OSError(28, "No space left on device")
        shutil.copy(source, target)

    before = state_of(bundle)
    monkeypatch.setattr("geosdk.setup.parts.shutil", type("Shutil", (), {"copyfile": copy}))
    with pytest.raises(BundleError, match="No space left"):
        export_encoder(vit, bundle)
    assert state_of(bundle) == before


def test_unusable_model_or_data_is_refused(bundle, vit, tmp_path, monkeypatch):
    before = state_of(bundle)
    with pytest.raises(ModelError, match="architecture is bert; choose a CLIP"):
        export_encoder(MINILM.source, bundle)
    cut = shutil.copytree(vit, tmp_path / "cut")
    (cut / "open_clip_model.safetensors").write_bytes(b"cut off")
    with pytest.raises(ModelError, match="does not load"):
        export_encoder(str(cut), bundle)
    (cut / "open_clip_config.json").write_text('{"model_cfg": {"text_cfg": {"trust_remote_code": true}}}')
    with pytest.raises(InputError, match="its own code"):
        export_encoder(str(cut), bundle)
    (tmp_path / "labels.csv").write_text("file,lat,lon\na.jpg,1,2\n")
    with pytest.raises(InputError, match="fewer than 50 groups"):
        export_encoder(vit, bundle, fit=[tmp_path])
    monkeypatch.setitem(encoder.OPEN_CLIP_MODES, "shortest", "fit")
    with pytest.raises(ModelError, match="matches PyTorch only to a cosine"):
        export_encoder(vit, bundle, precision="fp32")
    assert state_of(bundle) == before
