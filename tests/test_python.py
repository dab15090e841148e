"""The Python package: operators, arithmetic, compiled functions and models."""

import operator
import pickle
import subprocess
import sys
from collections import namedtuple

import ml_dtypes
import numpy as np
import onnx
import onnx.parser
import pytest
import wgops
from command import DEVICES

X = np.linspace(-2, 3, 24, dtype=np.float32).reshape(4, 6)
INTS = np.arange(1, 7, dtype=np.int32)


@pytest.fixture(params=DEVICES, autouse=True)
def device(request):
    wgops.set_default_device(request.param)
    return wgops.device()


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    """Calls a function on tensors made of the arrays given."""
    prepare = wgops.compile if request.param == "compiled" else lambda function: function
    return lambda function, *arrays: prepare(function)(*map(wgops.tensor, arrays))


def check(tensor, expected):
    assert isinstance(tensor, wgops.Tensor)
    assert (tensor.shape, tensor.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(np.asarray(tensor), expected, rtol=2e-6, atol=1e-7)


OPERATORS = {
    "unary": (lambda x: wgops.atan(x), np.arctan(X)),
    "attribute": (lambda x: wgops.gather(x, [5, 0], axis=1), X[:, [5, 0]]),
    "numpy attribute": (lambda x: wgops.gather(x, INTS - 1, axis=np.int64(1)), X),
    "number as index": (lambda x: wgops.gather(x, -1), X[-1]),
    "dtype attribute": (lambda x: wgops.cast(x, to=np.float16), X.astype(np.float16)),
    "dtype by name": (lambda x: wgops.cast(x, to="int8"), X.astype(np.int8)),
    "list attribute": (lambda x: wgops.transpose(x, perm=[1, 0]), X.T),
    "shape": (lambda x: wgops.reshape(x, (-1, 3)), X.reshape(-1, 3)),
    "skipped input": (lambda x: wgops.clip(x, None, 1), X.clip(None, 1)),
    "input by name": (lambda x: wgops.clip(x, max=np.float32(1), min=0), X.clip(0, 1)),
    "number first": (lambda x: wgops.where(x > 0, 0, x), np.where(X > 0, 0, X)),
    "numbers only": (lambda x: wgops.where(x > 0, 1.5, 0), np.float32(1.5) * (X > 0)),
    "repeats": (lambda x: wgops.max(0.5, x, -x), np.maximum(0.5, abs(X))),
    "list of inputs": (lambda x: wgops.concat([x, X], axis=1), np.hstack([X, X])),
    "fill": (lambda x: wgops.pad(x, [1, 1, 1, 1], 7), np.pad(X, 1, constant_values=7)),
    "sizes": (lambda x: wgops.split(x, [1, 3])[1], X[1:]),
    "parts": (lambda x: wgops.split(x, axis=1, num_outputs=3)[2], X[:, 4:]),
    "tensor attribute": (
        lambda x: wgops.constant_of_shape(wgops.shape(x), value=np.int16(3)),
        np.full(X.shape, 3, np.int16),
    ),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operators(run, name):
    function, expected = OPERATORS[name]
    check(run(function, X), expected)


def test_every_operator_has_a_name():
    names = {name for name, value in vars(wgops).items() if isinstance(value, wgops.Operator)}
    assert len(names) == len(wgops._core.operators())
    assert names >= {"gather_nd", "rms_normalization", "reduce_l1", "matmul", "isnan", "not_"}


ARITHMETIC = ["add", "sub", "mul", "truediv", "mod", "pow", "lt", "le", "eq", "ne", "gt", "ge"]


@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic(run, name):
    apply, x = getattr(operator, name), INTS.astype(np.float32)
    check(run(apply, x, x[::-1]), apply(x, x[::-1]))
    check(run(lambda t: apply(t, 2), x), apply(x, 2))
    check(run(lambda t: apply(t, 0.75), x), apply(x, 0.75))
    check(run(lambda t: apply(2, t), x), apply(2, x))
    check(run(lambda t: apply(x[::-1], t), x), apply(x[::-1], x))


def test_logic(run):
    def logic(x):
        return ~(x > 0) & (abs(-x) < 1) | (x > 2) ^ True

    check(run(logic, X), logic(X))


@pytest.mark.parametrize("dtype", ["float16", "uint8", "int64"])
def test_a_number_takes_the_tensors_dtype(run, dtype):
    x = INTS.astype(dtype)
    check(run(lambda t: 20 - t * 3, x), 20 - x * 3)


def test_numbers_keep_all_their_bits(run):
    assert run(lambda t: t + (2**62 + 1), np.int64(2)).item() == 2**62 + 3


@pytest.mark.parametrize(("dtype", "number"), [("int32", 0.5), ("uint8", 256), ("uint32", -1)])
def test_a_number_that_does_not_fit_is_refused(run, dtype, number):
    with pytest.raises(wgops.InvalidError):
        run(lambda t: number * t, INTS.astype(dtype))


LAYOUTS = {
    "transposed": X.T,
    "large and transposed": np.tile(X, (9, 9)).T,
    "stepped": X[::2, ::-3],
    "broadcast": np.broadcast_to(X[0], (3, 6)),
    "big-endian": X.astype(">f4"),
    "unaligned": np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1),
    "empty": X[:0],
    "rank 0": X[1, 1, ...],
    "scalar": X[1, 1],
    "list": X.tolist(),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_layout_goes_in(name):
    check(wgops.neg(LAYOUTS[name]), -np.asarray(LAYOUTS[name], np.float32))


DTYPES = """bool int8 uint16 uint64 float16 float64 bfloat16
    float8_e4m3fn float8_e5m2fnuz float4_e2m1fn int4 uint4 int2"""


@pytest.mark.parametrize("name", DTYPES.split())
def test_dtypes_go_in_and_come_back(name):
    x = np.array([1, -2, 0, 3, -1]).astype(getattr(ml_dtypes, name, name))
    tensor = wgops.tensor(x)
    assert tensor.dtype == x.dtype
    assert np.asarray(tensor).tolist() == x.tolist()
    assert np.asarray(wgops.cast(x, to=np.float32)).tolist() == x.astype(np.float32).tolist()
    assert wgops.tensor(x[0]).dtype == x.dtype


def test_a_tensor_is_a_copy_and_describes_itself(device):
    source = X.copy()
    tensor = wgops.tensor(source)
    source[:] = 0
    np.array(tensor)[:] = 0
    check(pickle.loads(pickle.dumps(tensor)), X)
    assert (tensor.device, len(tensor)) == (device, 4)
    assert repr(tensor) == f"<wgops.Tensor float32 [4, 6] on {device.name}>"
    assert np.asarray(tensor, np.float64).dtype == np.float64
    one = wgops.tensor([2.5], "float16")
    assert (one.dtype, float(one), int(one), bool(one)) == ("float16", 2.5, 2, True)


def test_a_call_runs_where_its_tensors_are():
    cpu, gpu = wgops.device("cpu"), wgops.device("gpu")
    assert wgops.device(0) is cpu
    assert wgops.devices()[0] == cpu.name
    assert wgops.add(X, wgops.tensor(X, device="gpu")).device is gpu
    assert wgops.add(X, X, device="cpu").device is cpu
    own = wgops.Device("cpu", threads=1)
    moved = wgops.tensor(wgops.tensor(X, device=gpu), device=own)
    assert wgops.compile(wgops.neg)(moved).device is own
    check(moved, X)
    with pytest.raises(wgops.InvalidError, match="another device"):
        moved + wgops.tensor(X, device=gpu)


@pytest.mark.parametrize("name", ["i8", "u4", "f2", "int8"])
def test_a_dtype_name_means_what_it_does_to_numpy(name):
    assert wgops.cast(X, to=name).dtype == wgops.tensor(INTS, name).dtype == np.dtype(name)


MISTAKES = [
    (lambda: wgops.add(X, X.T), ValueError, r"Add.*\[4, 6\].*\[6, 4\]"),
    (lambda: wgops.gather(X, 0, axes=1), wgops.InvalidError, "nearest name is 'axis'"),
    (lambda: wgops.gather(X), wgops.InvalidError, "'indices' is missing"),
    (lambda: wgops.softmax(X, 1), TypeError, r"'axis\?' by keyword"),
    (lambda: wgops.atan(X, input=X), TypeError, "twice"),
    (lambda: wgops.atan("text"), TypeError, "array of numbers"),
    (lambda: wgops.atan(X.astype(np.complex64)), wgops.UnsupportedError, "complex"),
    (lambda: wgops.atan(np.zeros([1] * 17)), wgops.Error, "rank"),
    (lambda: wgops.split(X), TypeError, "num_outputs"),
    (lambda: wgops.split(X, num_outputs=-1), wgops.InvalidError, "outputs"),
    (lambda: wgops.tensor(X) + "text", TypeError, "unsupported operand"),
    (lambda: wgops.Operator("Gathr"), wgops.UnsupportedError, "Gather"),
    (lambda: wgops.device("tpu"), wgops.InvalidError, "tpu"),
    (lambda: wgops.Model("no such model.onnx"), OSError, "no such model.onnx"),
    (lambda: np.asarray(wgops.gather(X, [4])), wgops.BadValueError, "Gather"),
    (lambda: (wgops.tensor(INTS) % 0).device.wait(), wgops.BadValueError, "Mod"),
    (lambda: wgops.compile(lambda x: x if x > 0 else -x)(X), TypeError, "branch"),
    (lambda: wgops.compile(lambda x: x.shape)(X), AttributeError, r"wgops\.shape"),
    (lambda: wgops.compile(np.sin)(X), TypeError, "no elements"),
    (lambda: wgops.compile(lambda x: None)(X), TypeError, "NoneType"),
]


@pytest.mark.parametrize(("mistake", "kind", "message"), MISTAKES)
def test_mistakes_raise(mistake, kind, message):
    with pytest.raises(kind, match=message):
        mistake()
    check(wgops.neg(X), -X)


def test_a_compiled_function_is_fused_and_traced_once_for_each_setting():
    traces, table = [], X.copy()
    double = wgops.compile(lambda x: x + x)

    @wgops.compile
    def embed(ids, scale=1):
        traces.append(scale)
        return double(wgops.gather(table, ids)) * scale + 1

    check(embed([3, 1]), X[[3, 1]] * 2 + 1)
    table[:] = 0
    check(embed(INTS[:3]), X[1:] * 2 + 1)
    assert embed.kernel_count == 1
    check(embed(scale=3, ids=[0]), np.ones((1, 6), np.float32))
    assert traces == [1, 3]


def test_a_compiled_function_keeps_the_form_of_its_result():
    pair = namedtuple("pair", "same negated")
    check(wgops.compile(lambda x: {"y": -x})(X)["y"], -X)
    result = wgops.compile(lambda x: pair(x, -x))(X)
    check(result.same, X)
    check(result.negated, -X)


def test_a_compiled_function_takes_arrays_in_containers():
    join = wgops.compile(lambda parts: wgops.concat(parts, axis=0))
    check(join([X, wgops.tensor(X[:1])]), np.concatenate([X, X[:1]]))
    check(wgops.compile(lambda x: join([x, x]))(X), np.concatenate([X, X]))
    swap = wgops.compile(lambda state: {"past": [(v, k * state["by"]) for k, v in state["past"]]})
    ((first, second),) = swap({"past": [(X, INTS)], "by": 2})["past"]
    check(first, INTS)
    check(second, X * 2)
    assert wgops.compile(wgops.reshape)(X, (np.int64(3), -1)).shape == (3, 8)


def test_equal_settings_of_another_kind_are_traced_again():
    divide = wgops.compile(lambda x, by: x / by)
    assert [divide(np.float32(1), by).item() for by in (0.0, -0.0)] == [np.inf, -np.inf]
    same = wgops.compile(wgops.identity)
    assert [same(terms).dtype for terms in [(1, 2), (1.0, 2.0)]] == [np.int64, np.float32]


def test_a_method_compiles():
    class Layer:
        bias = wgops.tensor(X)

        @wgops.compile
        def forward(self, x):
            return x + self.bias

    check(Layer().forward(X), X + X)


def test_a_value_cannot_outlive_its_trace():
    kept = []
    wgops.compile(lambda x: kept.append(x) or x)(X)
    with pytest.raises(wgops.InvalidError, match="another function"):
        wgops.compile(lambda x: x + kept[0])(X)


def test_a_models_outputs_feed_back(tmp_path, device):
    text = """<ir_version: 9, opset_import: ["" : 20]>
        grow (float[n, 6] past, float[1, 6] row) => (float[?, 6] present) {
            present = Concat<axis = 0>(past, row)
        }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "modèle.onnx")
    model = wgops.Model(tmp_path / "modèle.onnx")
    assert model.inputs == {"past": ("float32", ("n", 6)), "row": ("float32", (1, 6))}
    assert model.outputs["present"].shape == (None, 6)
    past = X[:0]
    for row in X:
        past = model({"row": row[None], "past": past})["present"]
    assert past.device is device
    check(past, X)
    with pytest.raises(wgops.InvalidError, match="'row' is missing; there is no input 'rows'"):
        model({"past": X, "rows": X})
    with pytest.raises(wgops.InvalidError, match="'row' must be float32"):
        model({"past": X, "row": INTS[None]})


def test_the_package_starts_the_command(device):
    command = [sys.executable, "-m", "wgops", "devices"]
    assert device.name in subprocess.run(command, check=True, capture_output=True, text=True).stdout
