"""Input past a limit is refused for that reason, without the memory that it asks for."""

import json
import os
import re
import resource

import numpy as np
import onnx
import onnx.parser
import pytest
from command import WGOPS, case, tensor, wgops, write_spec

HUGE = 2**50
PAST_THE_DEVICE = "past the .*limit of .* for one"


def cap_memory():
    if b"__asan_init" not in WGOPS.read_bytes():
        resource.setrlimit(resource.RLIMIT_AS, (128 << 20, 128 << 20))


def refusal(*arguments):
    # ASan reserves terabytes of addresses, so it needs a cap of its own.
    cap = "max_allocation_size_mb=128:hard_rss_limit_mb=512:allocator_may_return_null=1"
    environment = os.environ | {"OMP_NUM_THREADS": "2", "ASAN_OPTIONS": cap}
    done = wgops(*arguments, "--device", "cpu", status=2, preexec_fn=cap_memory, env=environment)
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (case(inputs={"x": tensor(*[1] * 17)}), "limit of 16"),
        (case(inputs={"x": tensor(HUGE)}), PAST_THE_DEVICE),
        (case("Expand", attrs={"shape": [HUGE, 1]}, inputs={"x": tensor(1)}), PAST_THE_DEVICE),
        (case("Tile", attrs={"repeats": [HUGE]}, inputs={"x": tensor(1)}), PAST_THE_DEVICE),
        ({"op": "Range", "attrs": {"start": 0, "limit": HUGE, "delta": 1}}, PAST_THE_DEVICE),
        (case(bench={"metrics": [{"type": "gflops", "value": "(" * 10**6}]}), "limit of 64"),
    ],
)
def test_cases(fields, message, tmp_path):
    assert re.search(message, refusal("bench", write_spec(tmp_path / "s.json", fields)))


def test_spec_files(tmp_path):
    spec = tmp_path / "s.json"
    spec.write_text("[" * 10**6)
    assert "depth" in refusal("bench", spec)
    os.truncate(spec, 2**32)
    assert "limit of 64 MiB" in refusal("bench", spec)


def test_headers_that_claim_terabytes(tmp_path):
    with (tmp_path / "x.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (2**40,)}
        np.lib.format.write_array_header_1_0(file, header)
    entry = {"dtype": "U8", "shape": [2**42], "data_offsets": [0, 2**42]}
    text = json.dumps({"x": entry}).encode()
    for name, length in [("tensor", len(text)), ("header", 2**42)]:
        (tmp_path / f"{name}.safetensors").write_bytes(length.to_bytes(8, "little") + text)
    for path in list(tmp_path.iterdir()):
        assert "cut short" in refusal("run", "Abs", path, "-o", tmp_path / "y.npy")


@pytest.mark.parametrize(
    ("shape", "nodes", "message"),
    [
        ([1] * 17, "y = Abs(x)", "limit of 16"),
        ([HUGE, HUGE], "y = Abs(x)", r"limit of 2\^52"),
        ([1], "y = Abs(counted)", PAST_THE_DEVICE),
        ([1], "y = ReduceSum(counted)", r"limit of 2\^48"),
        ([1], "spread = Expand(x, huge) y = MatMul(spread, spread)", r"limit of 2\^48"),
        ([1], "y = Reshape(x, counted)", "limit of 4096"),
        (
            [1],
            "part = Range(one, large, one) n = ReduceMin(part) y = Tile(x, n)",
            "limit of 1048576",
        ),
    ],
)
def test_models(shape, nodes, message, tmp_path):
    text = f"""<opset_import: ["": 21]> absurd (float{shape} x) => (y)
        <int64 one = {{1}}, int64 large = {{{2**40}}}, int64[1] huge = {{{HUGE}}}>
        {{ counted = Range(one, huge, one) {nodes} }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    assert re.search(message, refusal("bench", tmp_path / "m.onnx"))
