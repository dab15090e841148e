"""Writes the fuzzer's first inputs into a folder for each target, under the current one."""

import io
import json
from pathlib import Path

import numpy as np
import onnx.parser

BENCH = Path(__file__).resolve().parents[2] / "bench"

TENSORS = [
    {"dist": "uniform", "min": -1, "max": "Infinity", "seed": 3},
    {"dist": "linearMod", "mod": 5, "step": -2, "offset": 1},
    {"dist": "linspace", "start": 1, "end": 9, "constant": True},
    {"dist": "uniformBits", "dtype": "int4"},
    {"data": {"kind": "fillFloat32", "sinStep": 0.5}},
    {"data": {"kind": "constant", "value": "18446744073709551615"}},
    {"data": {"kind": "values", "values": {"$ref": "#/fixtureArrays/three"}}},
]

GRAPHS = [
    """(float[N, 4] x, int32[2] ids) => (float16 y) <float[4] w = {1, 2, 3, 4}> {
        rows = Gather <axis = 0> (x, ids)
        sums = MatMul(rows, w)
        odds = Softmax <axis = -1> (sums)
        y = Cast <to = 10> (odds)
    }""",
    """(float[2, 3] x) => (y) <int64[2] times = {2, 1}, int64[4] pads = {0, 1, 2, -1}> {
        tiled = Tile(x, times)
        padded = Pad <mode = "reflect"> (tiled, pads)
        a, b = Split <num_outputs = 2> (padded)
        joined = Concat <axis = 1> (b, a)
        y = Transpose <perm = [1, 0]> (joined)
    }""",
    """(int64[1, 6] x) => (y) <int64 zero = {0}, int64 six = {6}, int64 step = {1}> {
        counted = Range(zero, six, step)
        shape = Shape(x)
        spread = Expand(counted, shape)
        ends = Constant <value = int64[1] {-1}> ()
        flat = Reshape(spread, ends)
        y = CumSum(flat, zero)
    }""",
]


def shrunk(item, key=""):
    """Part of a benchmark, with its sizes cut down."""
    if isinstance(item, dict):
        return {name: shrunk(value, name) for name, value in item.items()}
    if isinstance(item, list):
        return [shrunk(value, key) for value in item]
    return min(item, 6) if key in ("shape", "max") else item


def specs():
    by_operator = {}
    for path in sorted(BENCH.glob("*.json")):
        for case in json.loads(path.read_text())["cases"]:
            by_operator.setdefault(case.get("op", case["name"]), case)
    for case in by_operator.values():
        yield {"cases": [shrunk(case)]}
    for fields in TENSORS:
        x = {"dtype": "float32", "shape": [3], **fields}
        case = {"name": "abs", "inputs": {"x": x}, "outputs": {"y": x}, "tolerance": 0.5}
        yield {
            "fixtureArrays": {"three": [1, "NaN", True]},
            "tunableSpace": {"TILE": [8]},
            "opset": 21,
            "cases": [case],
        }


def formulas():
    yield b"ceilDiv(numel(shapes.x) * dtypeBytes(args.dtype), tunables.n) % -2.5e3"
    yield b"!(rank(shapes.x) >= 2) || dim(attrs.axes, -1) != 0 ? dtypeBytes('f16') : min(1, 2)"


def npys():
    cube = np.arange(24).reshape(2, 3, 4)
    for array in (cube.astype(">f2"), cube.T, cube > 3, np.float32(1)):
        file = io.BytesIO()
        np.save(file, array)
        yield file.getvalue()


def safetensors():
    header = {
        "__metadata__": {"format": "pt"},
        "a": {"dtype": "BOOL", "shape": [3], "data_offsets": [0, 3]},
        "b": {"dtype": "F32", "shape": [2, 1], "data_offsets": [3, 11]},
        "c": {"dtype": "F4", "shape": [2], "data_offsets": [11, 12]},
    }
    text = json.dumps(header).encode()
    yield len(text).to_bytes(8, "little") + text + bytes(range(12))


def models():
    for graph in GRAPHS:
        model = onnx.parser.parse_model(f'<opset_import: ["": 21]> seed {graph}')
        yield model.SerializeToString()


def tunings():
    knobs = {"TILE": 64, "THREADS": 1, "ROW_THREADS": 2, "TILE_M": 8, "TILE_N": 16, "TILE_K": 4}
    yield {"format": 1, "devices": {"CPU; any": {"kernel": knobs}}}


TARGETS = {
    "spec": specs,
    "formula": formulas,
    "npy": npys,
    "safetensors": safetensors,
    "onnx": models,
    "tuning": tunings,
}

for target, seeds in TARGETS.items():
    folder = Path(target, "corpus")
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        content = seed if isinstance(seed, bytes) else json.dumps(seed).encode()
        (folder / f"seed-{number}").write_bytes(content)
