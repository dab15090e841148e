"""Lowerings against NumPy and ONNX's evaluator, where ONNX's own tests leave gaps: other ranks and
dtypes, older opsets, empty tensors, constant parameters and extreme values."""

import math

import numpy as np
import pytest
from command import DEVICES
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx_folders import failures, make_model, port, run_folders, write_folder

rng = np.random.default_rng(4)
INT64_MAX = np.iinfo(np.int64).max


def floats(*shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


def ints(*values, dtype=np.int64):
    return np.array(values, dtype)


def random_shape(least_rank=1):
    return tuple(int(n) for n in rng.integers(1, 8, rng.integers(least_rank, 5)))


def any_tensor(shape):
    dtype = rng.choice(["float32", "float16", "int64", "uint8"])
    return rng.integers(0, 200, shape).astype(dtype)


def case(op, data, *parameters, expected=None, opset=25, outputs=1, **attrs):
    """`data` lists the inputs that are always given at run time."""
    return op, data, parameters, expected, opset, outputs, attrs


def movement_cases():
    for _ in range(6):
        x = any_tensor(random_shape())
        rank = x.ndim
        axis = int(rng.integers(-rank, rank))
        n = x.shape[axis]
        yield case("Transpose", [x], perm=[int(a) for a in rng.permutation(rank)])
        repeats = rng.integers(1, 4, rank)
        yield case("Tile", [x], repeats)
        starts, ends = rng.integers(-n, n + 2, (2, 1))
        yield case("Slice", [x], starts, ends, ints(axis), ints(rng.choice([-3, -1, 1, 2])))
        parts = [np.take(x, rng.integers(0, n, size), axis) for size in (3, 0, 1, 5, 2)]
        yield case("Concat", parts, axis=axis)
        yield case("Split", [x], ints(n // 2, 0, n - n // 2), axis=axis, outputs=3)
        for mode in ("constant", "edge", "reflect", "wrap"):
            yield case("Pad", [x], rng.integers(0, rng.choice([2, 9]), 2 * rank), mode=mode)
        yield case("Gather", [x], np.array(rng.integers(-n, n)), axis=axis)
        picks = rng.integers(-n, n, x.shape)
        taken = np.take_along_axis(x, picks, axis)
        yield case("GatherElements", [x], picks, axis=axis, expected=taken)
        dims = np.array(x.shape[: rng.integers(1, rank + 1)])
        yield case("GatherND", [x], rng.integers(-dims, dims, (5, 4, len(dims))))
        matrices = any_tensor(random_shape(2))
        yield case("Trilu", [matrices], np.array(rng.integers(-4, 4)), upper=int(rng.integers(2)))
        classes = rng.integers(-6, 6, x.shape)
        yield case("OneHot", [classes], np.array(6), ints(-1, 7, dtype=np.float32), axis=axis)

    x = floats(4, 5, 6)
    yield case("Slice", [x], ints(INT64_MAX), ints(-INT64_MAX), ints(1), ints(-INT64_MAX))
    yield case("Slice", [x[:0]], ints(-1), ints(-9), ints(0), ints(-1))
    cropped = np.pad(x[1:, :, :4], ((0, 0), (2, 0), (1, 0)))
    yield case("Pad", [x], ints(-1, 2, 1, 0, 0, -2), expected=cropped)
    yield case("Pad", [floats(5000)], ints(7, 6000), mode="reflect")
    yield case("Pad", [x[:0]], ints(1, 0, 0, 1, 0, 0), np.float32(3))
    yield case("Tile", [floats(*[2] * 10)], ints(*[1, 2] * 5))
    yield case("Tile", [x], ints(1, 0, 2))
    yield case("Expand", [x[:, :1]], ints(2, 1, 7, 1))
    yield case("GatherND", [x], rng.integers(-5, 5, (4, 9, 2)), batch_dims=1)
    picks = ints([[3, 0]], [[1, 2]])
    yield case("GatherElements", [x], picks, expected=np.take_along_axis(x[:, :1, :2], picks, 0))
    yield case(
        "OneHot",
        [ints(-5, 4, 1)],
        np.array(4),
        ints(0, 1),
        expected=ints([0] * 4, [0] * 4, [0, 1, 0, 0]),
    )
    yield case("EyeLike", [floats(20, 30)], k=-3, dtype=6)
    yield case("DepthToSpace", [floats(2, 18, 3, 5)], blocksize=3, mode="CRD")
    yield case("SpaceToDepth", [floats(2, 3, 6, 9)], blocksize=3)
    yield case("Range", [], *ints(5, 900, 7))
    yield case("Range", [], *ints(2**40, -(2**40), -(2**33)))
    yield case("Range", [], *ints(5, 1, 1))
    yield case("Range", [], *ints(-3, 40, 0.25, dtype=np.float32))


def older_opset_cases():
    x = floats(3, 1, 40)
    yield case("Clip", [x], min=-0.5, max=0.25, opset=9)
    yield case("Pad", [x], pads=[0, 1, 2, 1, 0, 3], value=1.5, opset=9)
    yield case("Slice", [x], starts=[1], ends=[30], axes=[2], opset=9)
    yield case("Split", [x], split=[15, 25], axis=2, outputs=2, opset=11)
    yield case("Squeeze", [x], axes=[1], opset=11)
    yield case("Unsqueeze", [x], axes=[0, 4], opset=11, expected=x[None, ..., None])


def quantisation_cases():
    x = floats(6, 70, 3) * 20
    for block in (7, 32):
        shape = (6, math.ceil(70 / block), 3)
        scale = rng.uniform(0.1, 1, shape).astype(np.float32)
        zero = rng.integers(-9, 9, shape).astype(np.int8)
        yield case("QuantizeLinear", [x], scale, zero, axis=1, block_size=block)
        yield case("DequantizeLinear", [x.astype(np.int8)], scale, zero, axis=1, block_size=block)
    yield case("QuantizeLinear", [x], ints(1, 2, 3, dtype=np.float32), axis=-1, output_dtype=22)


def extreme_cases():
    sizes = [0, 1e-20, 1e-3, 0.7, 3, 9, 20, 50, 87, 100, 1e4, 1e20, 3e38, np.inf]
    x = np.array([*sizes, *np.negative(sizes), np.nan], np.float32)
    wide = np.clip(x.astype(np.float64), -1e300, np.inf)
    softplus = np.logaddexp(0, wide)
    sigmoid = np.exp(-np.logaddexp(0, -wide))
    cubic = np.sqrt(2 / np.pi) * (wide + 0.044715 * wide**3)
    results = {
        "Sigmoid": sigmoid,
        "Softplus": softplus,
        "Swish": wide * sigmoid,
        "Mish": wide * np.tanh(softplus),
        "HardSwish": wide * np.clip(wide / 6 + 0.5, 0, 1),
        "Softsign": np.where(np.isinf(x), np.sign(x), wide / (1 + abs(wide))),
        "Elu": np.where(wide < 0, np.expm1(wide), wide),
        "Gelu": wide * 0.5 * np.vectorize(math.erfc)(-wide / np.sqrt(2)),
        "Relu": np.maximum(wide, 0),
        "Sign": np.sign(wide),
    }
    for op, y in results.items():
        yield case(op, [x], expected=y.astype(np.float32))
    y = wide * 0.5 * (1 + np.tanh(cubic))
    yield case("Gelu", [x], approximate="tanh", expected=y.astype(np.float32))
    for exponent in (1, 2, 3, 0.5, -1, 1.5):
        y = np.power(x.astype(np.float64), np.full(x.shape, exponent))
        yield case("Pow", [x], np.float32(exponent), expected=y.astype(np.float32))
    yield case(
        "Pow", [ints(3, 7, 81)], ints(30, 2, 0.5, dtype=np.float32), expected=ints(3**30, 49, 9)
    )
    yield case("Mod", [rng.integers(-99, 99, 200)], rng.choice([-7, 5, 12], 200))
    bases = abs(floats(99))
    yield case("Pow", [bases], y=1.7, expected=bases**1.7)
    yield case("Sum", [floats(9, 1), floats(30), floats(1)])


def whole(*shape, dtype=np.float32):
    """Sums of these are exact in any order, so one term too many or too few shows."""
    return rng.integers(-9, 10, shape).astype(dtype)


def long_row_cases():
    for shape, axes in (((7, 3, 5003), (0, 2)), ((5003, 3, 7), (0, 2)), ((9001, 5), (0,))):
        yield case("ReduceSum", [whole(*shape)], ints(*axes))
    yield case("ReduceProd", [whole(40009, dtype=np.int32) | 1])
    yield case("ReduceMin", [floats(2, 1031, 40)], ints(1), keepdims=0)
    yield case("ArgMax", [whole(2, 40009)], axis=1, select_last_index=1)
    yield case("Softmax", [floats(9001, 5) * 30], axis=0)
    yield case("LogSoftmax", [floats(3, 32768)])
    yield case("CumSum", [whole(2, 40009)], np.int32(1))
    yield case("CumSum", [whole(9000, 5)], np.int32(0), exclusive=1, reverse=1)
    for shape, axes in ((2, 3, 32768), 2), ((1, 3, 270001), 2), ((3, 2, 20011), (0, 2)):
        x = floats(*shape) + np.linspace(0, 8, np.prod(shape), dtype=np.float32).reshape(shape)
        y = (x - x.mean(axes, np.float64, keepdims=True)) / x.std(axes, np.float64, keepdims=True)
        if axes == 2:
            scale, bias = np.float32([1] * 3), np.float32([9] * 3)
            yield case("InstanceNormalization", [x], scale, bias, expected=np.float32(y + 9))
        else:
            one, nine = np.float32([1, 1]), np.float32([9, 9])
            yield case(
                "BatchNormalization", [x], one, nine, one, one,
                training_mode=1, expected=np.float32(y + 9),
            )  # fmt: skip
    x = np.stack([x.ravel(), np.full(x.size, -np.inf), np.where(x.ravel() > 9, np.inf, 0)])
    y = np.logaddexp.reduce(x, 1, keepdims=True).astype(np.float32)
    yield case("ReduceLogSumExp", [x.astype(np.float32)], ints(1), expected=y)
    masked = np.where(np.arange(50257) < 30000, -np.inf, floats(50257)).astype(np.float32)
    yield case("Softmax", [masked])


def reduction_cases():
    x = np.array([[0.0, -0.0, -1], [1, np.nan, np.nan], [-np.inf] * 3, [2, np.inf, np.inf]])
    for op in ("ArgMax", "ArgMin"):
        for i, dtype in enumerate((np.float16, np.float32, np.float64)):
            yield case(op, [x.astype(dtype)], axis=1, select_last_index=i % 2)
        for i, dtype in enumerate((np.int8, np.uint32, np.int64)):
            yield case(op, [whole(5, 30, dtype=dtype)], axis=1, select_last_index=1 - i % 2)
    y = np.logaddexp.reduce(x, 1, keepdims=True).astype(np.float32)
    yield case("ReduceLogSumExp", [x.astype(np.float32)], ints(1), expected=y)
    yield case("ReduceMax", [whole(2, 0, dtype=np.int8)], ints(1), expected=np.int8([[-128]] * 2))
    yield case("ReduceMean", [ints(1, 2, 4, dtype=np.int32)], expected=np.int32([2]))
    yield case("ReduceL2", [ints(3, 4, dtype=np.int32)], expected=np.int32([5]))
    yield case("ReduceSum", [floats(3, 4, 5)], axes=[0, 2], opset=11)
    x = floats(2, 3, 4)
    y = np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)
    yield case("Softmax", [x], opset=11, expected=y)
    groups = x.reshape(2, 1, 12)
    y = ((groups - groups.mean(2, keepdims=True)) / groups.std(2, keepdims=True)).reshape(x.shape)
    scale, bias = np.float32([2]), np.float32([9])
    yield case(
        "GroupNormalization", [x], scale, bias, num_groups=1, opset=18, expected=y * scale + bias
    )
    yield case("LayerNormalization", [floats(0, 4)], floats(4), expected=floats(0, 4))


def product_cases():
    for a, b in (
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 5), (5,)),
        ((2, 1, 3, 7), (4, 7, 2)),
        ((3, 1), (1, 4)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
    ):
        for dtype in (np.float16, np.int64):
            yield case("MatMul", [whole(*a, dtype=dtype)], whole(*b, dtype=dtype))
    yield case("Gemm", [whole(7, 3)], whole(5, 7), whole(3, 1), transA=1, transB=1, alpha=0.5)


def write_case(folder, description, as_constants):
    op, data, parameters, expected, opset, outputs, attrs = description
    arrays = {f"x{i}": np.asarray(x) for i, x in enumerate([*data, *parameters])}
    names = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op, list(arrays), names, **attrs)
    feeds = dict(list(arrays.items())[: len(data) if as_constants else None])
    constants = [
        numpy_helper.from_array(x, name) for name, x in arrays.items() if name not in feeds
    ]
    inputs = [port(name, x) for name, x in feeds.items()]
    model = make_model(
        [node], inputs, [helper.make_empty_tensor_value_info(n) for n in names], constants, opset
    )
    results = ReferenceEvaluator(model).run(None, feeds) if expected is None else [expected]
    write_folder(folder, model, feeds.values(), results)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("lowerings")
    with np.errstate(all="ignore"):
        cases = [*movement_cases(), *older_opset_cases(), *quantisation_cases(), *extreme_cases()]
        cases += [*long_row_cases(), *reduction_cases(), *product_cases()]
    for i, description in enumerate(cases):
        op, _, parameters, *_ = description
        write_case(root / f"{i}-{op}", description, as_constants=False)
        if parameters:
            write_case(root / f"{i}-{op}-constants", description, as_constants=True)
    return root


@pytest.mark.parametrize("device", DEVICES)
def test_lowerings(device, folders, tmp_path):
    results = run_folders(folders, tmp_path, device)
    assert len(results) == len(list(folders.iterdir()))
    assert failures(results) == {}
