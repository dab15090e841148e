"""`wgops export`, and what it writes running in Chromium."""

import json
import re
import subprocess

import numpy as np
import onnx
import pytest
from browser import CHROMIUM, run_jobs
from command import ROOT, WGOPS, wgops
from onnx import TensorProto, helper, numpy_helper
from onnx_folders import make_model, port

RANDOM = np.random.default_rng(6)
SPECIAL = [0, -0.0, 1, -1, 0.5, 2.5, 300, -70000, 3e9, 1e-6, 1e30, np.inf, -np.inf, np.nan]
DTYPES = sorted(set(TensorProto.DataType.values()) - {0, 8, 14, 15})
STRANGE = ["../x", "__proto__", '"; alert(1) //</script>', "größe"]


class Sample:
    """A graph in which every operator that is `shown` gives an output."""

    def __init__(self):
        self.nodes, self.inputs, self.constants, self.outputs = [], {}, [], []

    def input(self, array, name=None):
        name = name or f"input{len(self.inputs)}"
        self.inputs[name] = np.asarray(array)
        return name

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def apply(self, op, *inputs, name=None, **attrs):
        name = name or f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attrs))
        return name

    def show(self, op, *inputs, **attrs):
        self.outputs.append(self.apply(op, *inputs, **attrs))
        return self.outputs[-1]

    def export(self, folder, status=0):
        folder.mkdir(exist_ok=True)
        inputs = [port(name, array) for name, array in self.inputs.items()]
        outputs = map(helper.make_empty_tensor_value_info, self.outputs)
        onnx.save(make_model(self.nodes, inputs, outputs, self.constants, 26), folder / "m.onnx")
        files = [folder / f"input_{n}.npy" for n in range(len(inputs))]
        for file, array in zip(files, self.inputs.values(), strict=True):
            np.save(file, array)
        return wgops("export", folder / "m.onnx", *files, "-o", folder, status=status)


def floats(*shape, dtype=np.float32):
    return RANDOM.normal(size=shape).astype(dtype)


def integers(*shape, dtype=np.int32):
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def awkward_floats():
    return RANDOM.permutation(np.concatenate([SPECIAL, floats(40), 9 * floats(47)], dtype="f4"))


def dtypes_sample(graph):
    x = graph.input(awkward_floats())
    for dtype in DTYPES:
        graph.show("Cast", graph.show("Cast", x, to=dtype), to=TensorProto.FLOAT)
    for dtype in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]:
        a, b = (graph.input(integers(3, 11, dtype=dtype) >> shift | 1) for shift in (0, 3))
        total = graph.apply("Add", graph.apply("Div", a, b), graph.apply("Mod", a, b))
        graph.show("Max", graph.apply("Mul", total, a), b)
    mask = graph.input(floats(7, 1) > 0)
    for dtype in ["f2", "f8"]:
        a, b = graph.input(floats(7, 9, dtype=dtype)), graph.input(floats(9, dtype=dtype))
        graph.show("Where", mask, graph.apply("Min", a, b), b)


def maths_sample(graph):
    x, y = graph.input(awkward_floats()), graph.input(awkward_floats())
    unary = """Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Gelu IsNaN Log Mish Reciprocal
               Round Sigmoid Sign Sin Sinh Softplus Sqrt Tan Tanh"""
    for op in unary.split():
        graph.show(op, x)
    for op in ["Div", "Pow", "Max", "Less"]:
        graph.show(op, x, y)
    graph.show("Mod", x, y, fmod=1)
    graph.show("Gelu", graph.input(floats(50, dtype="f2")), approximate="tanh")


def moves_sample(graph):
    ids = graph.input(RANDOM.integers(-40, 40, (2, 5)))
    x = graph.input(floats(37, 50))
    small = graph.input(integers(5, 37, dtype="u1"))
    graph.show("Gather", graph.constant(floats(40, 24)), ids)
    graph.show("Gather", x, ids, axis=1)
    graph.show("Transpose", x)
    graph.show("Concat", small, small, axis=1)
    graph.show("Pad", small, graph.constant(np.array([1, 2, 0, 3])))
    table = graph.constant(
        RANDOM.integers(-8, 8, (40, 9)).astype(helper.tensor_dtype_to_np_dtype(22))
    )
    scale = graph.constant(np.array(0.1, "f4"))
    rows = graph.show("Gather", graph.apply("DequantizeLinear", table, scale), ids)
    graph.show("QuantizeLinear", rows, scale)
    graph.show("Relu", graph.input(floats(0, 3)))


def rows_sample(graph):
    x, halves = graph.input(floats(9, 301)), graph.input(floats(5, 70, dtype="f2"))
    first, last = graph.constant(np.array([0])), graph.constant(np.array([1]))
    graph.show("Softmax", x)
    graph.show("LayerNormalization", x, graph.constant(floats(301)))
    graph.show("ReduceSum", x, first)
    graph.show("ReduceMean", graph.input(floats(70001)))
    graph.show("ReduceMax", graph.input(integers(6, 33, dtype="i8")), last)
    graph.show("ArgMax", x, axis=1)
    graph.show("LogSoftmax", halves)
    graph.show("CumSum", x, last)
    graph.show("CumSum", graph.input(integers(40, 6)), first, reverse=1)


def products_sample(graph):
    x = graph.input(floats(70, 67))
    bias = graph.constant(floats(36))
    graph.show("Relu", graph.apply("Gemm", x, graph.constant(floats(36, 67)), bias, transB=1))
    graph.show("MatMul", graph.input(floats(1, 300)), graph.constant(floats(300, 20)))
    graph.show("MatMul", *(graph.input(floats(2, 32, 32, dtype="f2")) for _ in range(2)))
    graph.show("MatMul", graph.input(integers(3, 5)), graph.input(integers(5, 2)))


def names_sample(graph):
    for name in STRANGE:
        graph.show("Neg", graph.input(floats(3), f"{name} in"), name=name)
    graph.show("Neg", graph.input(floats(3), "constructor"))


SAMPLES = [dtypes_sample, maths_sample, moves_sample, rows_sample, products_sample, names_sample]
TABLE, IDS, SHAPE = floats(4, 2), np.array([3, 0]), np.array([2, 4])


def export_operator(folder, op, *arrays, status=0):
    files = [folder.with_suffix(f".{n}.npy") for n in range(len(arrays))]
    for file, array in zip(files, arrays, strict=True):
        np.save(file, array)
    return wgops("export", op, *files, "-o", folder, status=status)


def misuse_jobs(root):
    for name in ["gather", "newer", "short"]:
        export_operator(root / name, "Gather", TABLE, IDS)
    manifest = root / "newer/plan.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    (root / "short/weights.bin").write_bytes(b"1234")
    export_operator(root / "reshape", "Reshape", TABLE, SHAPE)
    good = {"data": TABLE, "indices": IDS}
    changes = [
        {"indices": IDS + 1},
        {},
        {"indices": IDS[:1]},
        {"data": TABLE.view("i4")},
        {"z": IDS},
    ]
    runs = {
        "gather": [good | change for change in changes],
        "reshape": [{"data": TABLE}, *({"data": TABLE, "shape": s} for s in (SHAPE, SHAPE[::-1]))],
        "newer": [],
        "short": [],
    }
    return {name: {"folder": name, "runs": runs[name]} for name in runs}


def docs_job(root):
    docs = (ROOT / "docs/webgpu.md").read_text()
    (root / "docs.js").write_text(re.search(r"```js\n(.*?)```", docs, re.S)[1] + "export { y };")
    export_operator(root / "softmax", "Softmax", floats(2, 2))
    return {"module": "docs.js"}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def results(root):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    jobs = misuse_jobs(root) | {"docs": docs_job(root)}
    for sample in SAMPLES:
        graph = Sample()
        sample(graph)
        graph.export(root / sample.__name__)
        jobs[sample.__name__] = {"folder": sample.__name__, "runs": [graph.inputs]}
    return run_jobs(root, jobs)


@pytest.mark.parametrize("name", [sample.__name__ for sample in SAMPLES])
def test_chromium_matches_the_reference(name, results, root):
    (run,) = results[name]
    assert "error" not in run, run["error"]
    folder = root / name
    for n, output in enumerate(onnx.load(folder / "m.onnx").graph.output):
        run["outputs"][output.name].tofile(folder / f"output_{n}.bin")
    command = [WGOPS.parent / "tests/judge", folder / "m.onnx", folder]
    verdict = subprocess.run(command, capture_output=True, text=True, check=False)
    assert verdict.returncode == 0, verdict.stdout


@pytest.mark.usefixtures("results")
def test_the_samples_cover_every_family(root):
    manifests = [json.loads(path.read_text()) for path in root.glob("*_sample/plan.json")]
    kernels = {step["kernel"] for manifest in manifests for step in manifest["steps"]}
    assert {kernel.split("/")[0] for kernel in kernels} == {"map", "reduce", "scan", "contract"}
    assert len({port["dtype"] for each in manifests for port in each["outputs"]}) == len(DTYPES)


def test_a_fault_belongs_to_its_own_run(results):
    faulty, good, *_ = results["gather"]
    assert re.match("Fault: .*Gather", faulty["error"])
    assert faulty["outputs"]["y"].tolist() == [0, 0, *TABLE[1]]
    assert "error" not in good
    assert good["outputs"]["y"].tolist() == TABLE[IDS].ravel().tolist()


def test_bad_inputs_are_refused(results):
    assert [run["error"] for run in results["gather"][2:]] == [
        "TypeError: input 'indices' must be a BigInt64Array of length 2",
        "TypeError: input 'data' must be a Float32Array of length 8",
        "TypeError: the plan has no input named 'z'",
    ]


def test_an_input_that_decides_a_shape_is_fixed(results):
    *good, changed = results["reshape"]
    for run in good:
        assert run["outputs"]["y"].tolist() == TABLE.ravel().tolist()
    assert "'shape' decides a shape" in changed["error"]


def test_files_that_do_not_belong_are_refused(results):
    assert "has format 2" in results["newer"][0]["error"]
    assert "belongs to another plan" in results["short"][0]["error"]


def test_the_example_in_the_docs(results):
    (run,) = results["docs"]
    assert run["outputs"]["y"] == pytest.approx([0.5, 0.5, 0.25, 0.75]), run


def test_names_stay_in_the_manifest(tmp_path):
    graph = Sample()
    names_sample(graph)
    graph.export(tmp_path / "plan")
    assert [path.name for path in tmp_path.iterdir()] == ["plan"]
    assert (tmp_path / "plan/wgops.js").read_text() == (ROOT / "src/export/wgops.js").read_text()
    for path in (tmp_path / "plan").glob("kernel-*.wgsl"):
        assert not any(name in path.read_text() for name in STRANGE)


def test_tensors_past_one_buffer_are_refused_by_name(tmp_path):
    graph = Sample()
    graph.show("Add", graph.input(floats(9000, 1)), graph.input(floats(9000)), name="wide")
    assert "output 'wide' has 324000000 bytes" in graph.export(tmp_path, status=2).stderr
    graph.outputs = []
    graph.show("MatMul", graph.apply("Tanh", "wide"), graph.input(floats(9000, 64)))
    assert "the result of 'Add Tanh'" in graph.export(tmp_path, status=2).stderr
    table = np.lib.format.open_memmap(tmp_path / "table.npy", "w+", "u1", (2**28 + 1,))
    np.save(tmp_path / "ids.npy", IDS)
    files = [f"data={table.filename}", tmp_path / "ids.npy"]
    assert "input 'data'" in wgops("export", "Gather", *files, "-o", tmp_path, status=2).stderr
    assert not (tmp_path / "plan.json").exists()


def test_the_folder_must_be_a_folder(tmp_path):
    (tmp_path / "file").write_text("kept")
    assert "cannot write in" in export_operator(tmp_path / "file", "Abs", TABLE, status=2).stderr
    assert (tmp_path / "file").read_text() == "kept"
