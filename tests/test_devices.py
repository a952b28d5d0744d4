"""The GPU path, as far as a CPU can run it: a stand-in takes the place of ONNX Runtime's GPU providers."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from geosdk import Bundle, DeviceError, InputError, ModelError
from geosdk.setup.doctor import diagnose
from geosdk.setup.engines import build_engines
from geosdk.setup.graphs.builder import CONTRIB, GraphBuilder
from geosdk.setup.parts import SAMPLE_PHOTO
from geosdk.storage.manifest import MANIFEST, Manifest, read_manifest
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.gpu import nvidia
from geosdk_runtime.gpu.nvidia import CUDA, TENSORRT
from geosdk_runtime.gpu.session import CHECKS, compare, tensorrt_settings
from geosdk_runtime.gpu.standard_graph import standardised
from geosdk_runtime.llama import backend
from geosdk_runtime.onnx import inference
from geosdk_runtime.onnx.graph import OnnxGraph
from geosdk_runtime.onnx.inference import CPU
from geosdk_runtime.onnx.session import Compute, OnnxSession

WIDTH = 32
ROWS = np.random.default_rng(0).normal(size=(150, 5, WIDTH)).astype(np.float32)
TWO = ROWS[:2]


@pytest.fixture(autouse=True)
def engines(tmp_path, monkeypatch):
    monkeypatch.setenv("GEOSDK_ENGINES", str(tmp_path / "engines"))
    nvidia.start.cache_clear()
    return tmp_path / "engines"


@pytest.fixture
def gpu(monkeypatch):
    """Computes on the CPU, and keeps TensorRT's habits: it writes an engine once, and holds to its profile."""
    state = SimpleNamespace(name="Stand-in", starts=True, writes=True, spoil=None, builds=0, cpu_runs=0)

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers, **others):
            super().__init__(path, options, providers=[CPU], **others)
            self.first, self.settings = providers[0]
            if self.first == TENSORRT and state.writes:
                engine = Path(self.settings["trt_engine_cache_path"]) / "graph.engine"
                if not engine.exists():
                    engine.write_text("engine")
                    state.builds += 1

        def get_providers(self):
            return [self.first if state.starts else CPU]

        def run(self, names, inputs):
            for profile in filter(None, self.settings.get("trt_profile_max_shapes", "").split(",")):
                name, sizes = profile.split(":")
                assert np.less_equal(inputs[name].shape, list(map(int, sizes.split("x")))).all()
            outputs = super().run(names, inputs)
            state.cpu_runs += self.first == CPU
            return state.spoil(outputs) if state.spoil and self.first != CPU else outputs

    def start(device):
        return nvidia.Gpu(state.name, (TENSORRT, CUDA) if device == "tensorrt" else (CUDA,), "1")

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [TENSORRT, CUDA, CPU])
    monkeypatch.setattr(nvidia, "start", start)
    monkeypatch.setattr("geosdk_runtime.onnx.session.MIN_GPU_BYTES", WIDTH * WIDTH * 4)
    return state


def backwards(outputs):
    return [output[..., ::-1] for output in outputs]


def out_of_memory(outputs):
    raise RuntimeError("CUDA failure 2: out of memory")


def small_model(folder, *, int8=False, seed=0, outputs=WIDTH):
    draw = np.random.default_rng(seed).standard_normal
    weights = {"layer.weight": draw((outputs, WIDTH), np.float32), "layer.bias": draw(outputs, np.float32)}
    graph = GraphBuilder(weights.get, int8=int8)
    folder.mkdir(exist_ok=True)
    return graph.save(folder, [graph.linear(graph.input("x", np.float32, ["texts", "tokens", WIDTH]), "layer")])


def bundle_of(bundle_path, folder, *names):
    parts = {name: read_manifest(bundle_path).parts[name] for name in names}
    for record in parts.values():
        shutil.copytree(bundle_path / record.folder, folder / record.folder)
    (folder / MANIFEST).write_bytes(Manifest(parts=parts).sealed())
    return Bundle(folder)


def use(path, device="tensorrt", calls=CHECKS):
    session = OnnxSession(path, Compute(device, 1))
    return [session.run(x=TWO)[0] for _ in range(calls)][-1]


def test_auto_loads_nothing_for_a_gpu_that_is_not_there(tmp_path):
    check = (
        "import sys, pathlib; from geosdk_runtime.onnx.session import *; "
        "print(OnnxSession(pathlib.Path(sys.argv[1]), Compute()).provider, 'onnx' in sys.modules)"
    )
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output([sys.executable, "-c", check, small_model(tmp_path)], env=environment, text=True)
    assert printed.split() == [CPU, "False"]


@pytest.mark.parametrize(
    ("model", "provider", "reason"),
    [({}, CUDA, "Stand-in"), ({"int8": True, "outputs": 512}, CPU, "int8"), ({"outputs": 16}, CPU, "too small")],
)
def test_auto_takes_cuda_for_large_float_models_and_says_so(gpu, tmp_path, caplog, model, provider, reason):
    with caplog.at_level("INFO", "geosdk.devices"):
        assert OnnxSession(small_model(tmp_path, **model), Compute()).provider == provider
    assert provider in caplog.text
    assert reason in caplog.text


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"starts": False}, "does not start"),
        ({"spoil": backwards}, "only to a cosine"),
        ({"spoil": out_of_memory}, "out of memory"),
    ],
)
def test_failing_gpu_is_an_error_if_asked_for_and_a_warning_under_auto(gpu, tmp_path, caplog, capfd, fault, cause):
    path = small_model(tmp_path)
    vars(gpu).update(fault)
    with pytest.raises(DeviceError, match=f"{cause}.*device='cpu'"):
        use(path, "cuda")
    session = OnnxSession(path, Compute())
    assert np.array_equal(session.run(x=TWO)[0], use(path, "cpu"))
    assert session.provider == CPU
    assert cause in caplog.text
    assert not capfd.readouterr().out


def test_wrong_engine_is_deleted_and_stays_refused(gpu, tmp_path, engines):
    session, gpu.spoil = OnnxSession(small_model(tmp_path), Compute("tensorrt")), backwards
    for _ in range(2):
        with pytest.raises(DeviceError, match=r"only to a cosine.*device='cuda'"):
            session.run(x=TWO)
        gpu.spoil = None
    assert not list(engines.rglob("*.engine"))


def test_model_that_tensorrt_passes_on_whole_is_refused(gpu, tmp_path):
    gpu.writes = False
    with pytest.raises(DeviceError, match="none of its operators"):
        use(small_model(tmp_path))


def test_trusted_engine_that_fails_later_is_an_error_and_is_kept(gpu, tmp_path, engines):
    use(path := small_model(tmp_path))
    gpu.spoil = out_of_memory
    with pytest.raises(DeviceError, match="out of memory"):
        use(path)
    assert list(engines.rglob("*.engine"))


def test_engine_is_built_once_and_its_checks_add_up_over_runs(gpu, tmp_path):
    path = small_model(tmp_path)
    for _ in range(CHECKS + 2):
        use(path, calls=1)
    assert (gpu.builds, gpu.cpu_runs) == (1, CHECKS)


@pytest.mark.parametrize("change", ["weights", "gpu", "engine", "record"])
def test_engine_is_built_and_checked_again_after_a_change(gpu, tmp_path, engines, change):
    use(path := small_model(tmp_path / "first"))
    if change == "weights":
        first, path = path, small_model(tmp_path / "second", seed=1)
        shutil.copyfile(first, path)
    elif change == "gpu":
        gpu.name = "Another"
    else:
        next(engines.rglob("*.engine" if change == "engine" else "checks.json")).write_text("cut")
    use(path)
    assert (gpu.builds, gpu.cpu_runs) == (2, 2 * CHECKS)


def test_cache_that_cannot_be_written_names_its_setting(gpu, tmp_path, engines):
    engines.write_text("a file")
    with pytest.raises(DeviceError, match="GEOSDK_ENGINES"):
        use(small_model(tmp_path))


def test_batch_beyond_the_profile_is_run_in_pieces(gpu, tmp_path):
    on_gpu, on_cpu = (OnnxSession(small_model(tmp_path / it), Compute(it)).run(x=ROWS)[0] for it in ("tensorrt", "cpu"))
    assert on_gpu == pytest.approx(on_cpu, abs=1e-4)


def test_every_dynamic_input_has_a_profile(bundle_path):
    bundle = OpenBundle(bundle_path)
    text, decoder, image = (
        tensorrt_settings(OnnxGraph(bundle.part(part).file(f"{name}.onnx")))
        for part, name in (("reader", "adapted"), ("policy", "decoder"), ("encoder", "model"))
    )
    assert text["trt_profile_min_shapes"] == "ids:1x1,mask:1x1"
    assert text["trt_profile_max_shapes"] == "ids:64x256,mask:64x256"
    assert decoder["trt_profile_opt_shapes"] == "memory:1x32x384"
    assert not any("profile" in name for name in image)


def test_integer_operator_with_no_float_form_is_refused(gpu, tmp_path):
    graph = GraphBuilder({}.get, int8=True)
    codes = graph.outputs(3, "DynamicQuantizeLinear", graph.input("x", np.float32, [1, WIDTH]))[0]
    product = graph.node("MatMulInteger", codes, np.ones((WIDTH, 64), np.int8))
    with pytest.raises(DeviceError, match=r"MatMulInteger.*--precision fp16"):
        OnnxSession(graph.save(tmp_path, [graph.node("Cast", product, to=1)]), Compute("cuda"))


def test_weights_outside_the_models_folder_are_refused(tmp_path):
    model = onnx.load(path := small_model(tmp_path), load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../weights.bin"
    path.write_bytes(model.SerializeToString())
    with pytest.raises(ModelError, match="outside its folder"):
        OnnxGraph(path)


def test_failure_while_running_is_a_model_error(tmp_path):
    with pytest.raises(ModelError, match="failed to run"):
        OnnxSession(small_model(tmp_path), Compute("cpu")).run(x=TWO[..., :3])


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float16, 2e-2)])
@pytest.mark.parametrize("activation", ["Gelu", "FastGelu"])
def test_standard_operators_compute_what_the_fused_ones_do(tmp_path, activation, dtype, tolerance):
    graph, element = GraphBuilder({}.get, int8=False), onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x = graph.node("Cast", graph.input("x", np.float32, ["texts", "tokens", WIDTH]), to=element)
    mask, bias = graph.input("mask", np.int32, ["texts", "tokens"]), ROWS[:8, :, :5].reshape(2, 4, 5, 5).astype(dtype)
    mixed = graph.node("MultiHeadAttention", x, x, x, "", mask, bias, domain=CONTRIB, num_heads=4)
    active = graph.node("Cast", graph.node(activation, mixed, domain=CONTRIB), to=1)
    path = graph.save(tmp_path, [graph.node("MatMul", active, np.eye(WIDTH, dtype=np.float32))])
    model = standardised(OnnxGraph(path).model)
    (tmp_path / "standard.onnx").write_bytes(model.SerializeToString())
    inputs = {"x": TWO, "mask": np.array([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]], np.int32)}
    fused, standard = (inference.load(it, 1).run(None, inputs)[0] for it in (path, tmp_path / "standard.onnx"))
    assert {node.domain for node in model.graph.node} == {""}
    assert standard == pytest.approx(fused, abs=tolerance)


# The gap is the int8 model's own rounding of activations, which is widest in a single token's state.
@pytest.mark.parametrize(("name", "least_cosine"), [("encoder", 0.995), ("detector", 0.999), ("reader", 0.93)])
def test_default_int8_model_becomes_one_plain_float_graph(bundle_path, detector_path, tmp_path, name, least_cosine):
    part = OpenBundle(detector_path if name == "detector" else bundle_path).part(name)
    graph = OnnxGraph(part.file("model.onnx"))
    (tmp_path / "model.onnx").write_bytes(standardised(graph.model).SerializeToString())
    shutil.copyfile(part.file("weights.bin"), tmp_path / "weights.bin")
    # This is the graph as a GPU provider is offered it.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.intra_op_num_threads = str(tmp_path / "offered.onnx"), 1
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx", options, providers=[CPU])
    offered = onnx.load(tmp_path / "offered.onnx", load_external_data=False).graph
    (tmp_path / "offered.onnx").unlink()
    assert {node.domain for node in offered.node} == {""}
    assert "If" not in {node.op_type for node in offered.node}
    assert onnx.TensorProto.INT8 not in {tensor.data_type for tensor in offered.initializer}
    if name == "reader":
        ids = np.array([[101, 2073, 2003, 2023, 1029, 102], [101, 12331, 102, 0, 0, 0]], np.int32)
        inputs = {"ids": ids, "mask": (ids > 0).astype(np.int32)}
    else:
        assert [node.op_type for node in offered.node if "pixels" in node.input] == ["Cast"]
        inputs = {"pixels": np.asarray(Image.open(SAMPLE_PHOTO).resize(graph.inputs["pixels"][:2]))}
    cosine, _ = compare(session.run(None, inputs), OnnxSession(graph.path, Compute("cpu", 1)).run(**inputs))
    assert cosine > least_cosine


BOXES = np.random.default_rng(1).uniform(0.1, 0.9, (100, 4))
SCORES = np.array([0.95, 0.9, 0.8, *np.linspace(0.1, 0, 97)])


@pytest.mark.parametrize(
    ("outputs", "reference", "fault"),
    [
        ([TWO.astype(np.float16)], [TWO], None),
        ([TWO * 0], [TWO * 0], None),
        ([np.array([[0.004]])], [np.array([[-0.002]])], None),
        ([np.array([[0.4]])], [np.array([[-0.2]])], "cosine"),
        ([TWO * 0], [TWO], "smaller"),
        ([TWO * 2], [TWO], "larger"),
        ([TWO * np.nan], [TWO], "finite"),
        ([TWO[:1]], [TWO], "shapes"),
        ([np.concatenate([ROWS[:-1], -ROWS[-1:]])], [ROWS], "cosine"),
        ([BOXES[::-1], SCORES[::-1]], [BOXES, SCORES], None),
        ([BOXES, SCORES[::-1]], [BOXES, SCORES], "cosine"),
        ([BOXES, SCORES / 2], [BOXES, SCORES], "cosine"),
        ([BOXES, np.array([*SCORES[:-1], 0.9])], [BOXES, SCORES], "cosine"),
        ([BOXES + np.array([0.1, 0, 0, 0]), SCORES], [BOXES, SCORES], "cosine"),
    ],
)
def test_comparison_allows_rounding_and_the_order_of_boxes_and_nothing_else(outputs, reference, fault):
    _, found = compare(outputs, reference)
    assert fault in found if fault else found is None


def test_engines_built_ahead_are_then_used_with_no_build_or_check(gpu, bundle_path, tmp_path, capfd):
    bundle = bundle_of(bundle_path, tmp_path / "bundle", "reader", "policy")
    assert all("export engines" in model.reason for model in diagnose(bundle, "tensorrt").models)
    assert gpu.builds == 0
    built = build_engines(bundle, threads=1)
    assert [(it.part, it.file, it.provider) for it in built] == [
        ("reader", "model.onnx", TENSORRT),
        ("reader", "adapted.onnx", TENSORRT),
        ("policy", "decoder.onnx", TENSORRT),
    ]
    assert min(it.cosine for it in built) > 0.9999
    gpu.cpu_runs, ids = 0, np.array([[101, 2073, 102]], np.int32)
    OnnxSession(bundle.open().part("reader").file("model.onnx"), Compute("tensorrt")).run(ids=ids, mask=ids * 0 + 1)
    assert (gpu.builds, gpu.cpu_runs, bundle.faults(), capfd.readouterr().out) == (3, 0, [], "")
    assert not any("export engines" in model.reason for model in diagnose(bundle, "tensorrt").models)


def test_engine_that_is_wrong_only_for_long_texts_is_refused_and_the_rest_are_kept(gpu, bundle_path, tmp_path, engines):
    gpu.spoil = lambda outputs: backwards(outputs) if outputs[0].shape[1] > 128 else outputs
    with pytest.raises(DeviceError, match=r"2 of 3 engines were refused.*model\.onnx.*adapted\.onnx"):
        build_engines(bundle_of(bundle_path, tmp_path / "bundle", "reader", "policy"), threads=1)
    assert len(list(engines.rglob("*.engine"))) == 1


def test_detector_whose_scores_are_wrong_is_refused(gpu, detector_path, tmp_path):
    gpu.spoil = lambda outputs: [outputs[0], outputs[1][::-1]]
    with pytest.raises(DeviceError, match="only to a cosine"):
        build_engines(bundle_of(detector_path, tmp_path / "bundle", "detector"), threads=1)


def test_engines_are_for_a_gpu(bundle_path):
    with pytest.raises(InputError, match="tensorrt or cuda"):
        build_engines(Bundle(bundle_path), device="auto")


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """A machine on which everything loads, until a test takes something away."""
    state = SimpleNamespace(providers=[TENSORRT, CUDA, CPU], missing=None, status=0, driver=13010, opened=[])

    def give(pointer, value):
        pointer.contents.value = value

    def library(name, mode=0):
        if mode or (state.missing and state.missing in name):
            raise OSError(f"{name}: cannot open shared object file")
        state.opened.append(name)
        return SimpleNamespace(
            cuInit=lambda flags: state.status,
            cuDeviceGet=lambda device, index: 0,
            cuDriverGetVersion=lambda version: give(version, state.driver),
            cuDeviceGetName=lambda text, length, device: setattr(text, "value", b"Card"),
            cuDeviceGetAttribute=lambda digit, attribute, device: give(digit, {75: 8, 76: 9}[attribute]),
            cudnnGetVersion=lambda: 91000,
            getInferLibVersion=lambda: 101600,
        )

    def install(*paths):
        for path in map((tmp_path / "site").joinpath, paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        monkeypatch.syspath_prepend(tmp_path / "site")

    if sys.platform != "linux":
        pytest.skip("the libraries are loaded by name only on Linux")
    state.install = install
    monkeypatch.setattr(nvidia, "ctypes", SimpleNamespace(**vars(ctypes) | {"CDLL": library}))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: state.providers)
    monkeypatch.setattr(onnxruntime, "cuda_version", "13.0", raising=False)
    yield state
    nvidia.start.cache_clear()


BOTH_PACKAGES = "onnxruntime-1.dist-info/METADATA", "onnxruntime_gpu-1.dist-info/METADATA"


def test_libraries_are_loaded_from_where_pip_puts_them(machine, tmp_path):
    files = "nvidia/cu13/lib/libcublas.so.13", "nvidia/cudnn/lib/libcudnn.so.9", "tensorrt_libs/libnvinfer.so.10"
    machine.install(*files)
    found = nvidia.start("tensorrt")
    assert {str(tmp_path / "site" / file) for file in files} <= set(machine.opened)
    assert found.name == "Card (sm_89)"
    assert found.versions.endswith("driver for CUDA 13.1, cuDNN 91000, TensorRT 101600")


@pytest.mark.parametrize(
    ("fault", "files", "repair"),
    [
        ({"providers": [CPU]}, (), "pip uninstall -y onnxruntime onnxruntime-gpu"),
        ({"providers": [CPU]}, BOTH_PACKAGES, "both installed.*pip uninstall"),
        ({"missing": "libcuda.so"}, (), "No NVIDIA driver"),
        ({"status": 100}, (), "sees no GPU.*CUDA_VISIBLE_DEVICES"),
        ({"status": 803}, (), "CUDA error 803"),
        ({"driver": 12040}, (), "runs CUDA 12.*update the driver"),
        ({"missing": "libcublas"}, (), r"CUDA 13 does not load.*onnxruntime-gpu\[cuda,cudnn\]"),
        ({"missing": "libcudnn"}, (), "nvidia-cudnn-cu13"),
        ({"missing": "libnvinfer"}, (), "tensorrt-cu13>=10,<11"),
        ({"missing": "libnvinfer"}, ["tensorrt_libs/libnvinfer.so.11"], "TensorRT 11 is installed.*>=10,<11"),
    ],
)
def test_device_that_cannot_work_names_its_own_repair(machine, fault, files, repair):
    vars(machine).update(fault)
    machine.install(*files)
    with pytest.raises(DeviceError, match=repair):
        Compute("tensorrt")


def test_auto_without_cudnn_takes_the_cpu_and_doctor_gives_the_repair(machine, bundle_path, tmp_path, caplog):
    machine.missing = "libcudnn"
    found = diagnose(bundle_of(bundle_path, tmp_path / "bundle", "reader"))
    assert (found.models[0].runs_on, found.errors, caplog.text) == (CPU, [], "")
    assert "nvidia-cudnn-cu13" in found.warnings[-1]


@pytest.mark.parametrize(("files", "warning"), [((), "pip uninstall"), (BOTH_PACKAGES, "both installed")])
def test_doctor_spots_a_gpu_that_the_package_cannot_use(machine, bundle_path, tmp_path, files, warning):
    machine.providers = [CPU]
    machine.install(*files)
    found = diagnose(bundle_of(bundle_path, tmp_path / "bundle", "reader"))
    assert found.gpu == "Card (sm_89)"
    assert warning in found.warnings[0]


def test_half_removed_onnx_runtime_is_named_with_its_repair(bundle_path, tmp_path, monkeypatch):
    monkeypatch.delattr(onnxruntime, "get_available_providers")
    with pytest.raises(DeviceError, match=r"half removed.*pip uninstall"):
        OnnxSession(small_model(tmp_path), Compute())
    assert "half removed" in diagnose(bundle_of(bundle_path, tmp_path / "bundle", "reader")).errors[0]


def test_doctor_asks_llama_cpp_about_its_parts(tmp_path, monkeypatch):
    record = {"folder": "lm", "recipe": "", "source": "", "licence": "", "files": {}}
    (tmp_path / MANIFEST).write_bytes(Manifest(parts={"lm": record}).sealed())
    monkeypatch.setattr(backend, "gpu_layers", lambda compute: 0)
    assert [(it.part, it.runs_on) for it in diagnose(Bundle(tmp_path)).models] == [("lm", "llama.cpp on the CPU")]

    def missing(compute):
        raise ModelError("install llama.cpp")

    monkeypatch.setattr(backend, "gpu_layers", missing)
    assert diagnose(Bundle(tmp_path)).errors == ["install llama.cpp"]


@pytest.mark.parametrize(("device", "policy"), [("cpu", CPU), ("cuda", None)])
def test_doctor_names_a_damaged_file_and_still_reports_the_rest(bundle_path, tmp_path, device, policy):
    bundle = bundle_of(bundle_path, tmp_path / "bundle", "reader", "policy")
    next(bundle.path.glob("reader*/model.onnx")).write_bytes(b"cut")
    command = [sys.executable, "-m", "geosdk.cli", "doctor", "--json", "--bundle", bundle.path, "--device", device]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    report = json.loads(done.stdout)
    assert (done.returncode, "model.onnx has 3 bytes" in done.stderr) == (1, True)
    assert {model["part"]: model["runs_on"] for model in report["models"]} == {"reader": None, "policy": policy}
    assert (len(report["faults"]), bool(report["errors"])) == (1, policy is None)
