"""Cases as calls to an array library, and NumPy's own spellings."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from .spec import Case, dtype_of
from .worker import Batcher

# Each takes the node's inputs, and its attributes by name.
Operators = dict[str, Callable[..., Any]]

# What NumPy and PyTorch both call by ONNX's name in lower case, and by another.
SAME_NAMES = """Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Clip Cos Cosh Exp Floor Greater IsInf
    IsNaN Less Log MatMul Pow Reciprocal Round Sign Sin Sinh Sqrt Tan Tanh Where"""
OTHER_NAMES = {
    "And": "logical_and",
    "BitwiseAnd": "bitwise_and",
    "BitwiseNot": "bitwise_not",
    "BitwiseOr": "bitwise_or",
    "BitwiseXor": "bitwise_xor",
    "Div": "divide",
    "Expand": "broadcast_to",
    "GreaterOrEqual": "greater_equal",
    "LessOrEqual": "less_equal",
    "Mul": "multiply",
    "Neg": "negative",
    "Not": "logical_not",
    "Or": "logical_or",
    "Reshape": "reshape",
    "Sub": "subtract",
    "Tile": "tile",
    "Xor": "logical_xor",
}


def take_slice(x: Any, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Any:
    ranges = [slice(None)] * x.ndim
    for i, axis in enumerate(axes or range(len(starts))):
        ranges[axis] = slice(starts[i], ends[i], steps[i] if steps else 1)
    return x[tuple(ranges)]


def common_operators(library: ModuleType) -> Operators:
    names = {op: op.lower() for op in SAME_NAMES.split()} | OTHER_NAMES
    return {op: getattr(library, name) for op, name in names.items()} | {
        "Concat": lambda *parts, axis: library.concatenate(parts, axis),
        "Equal": lambda a, b: a == b,
        "Max": lambda a, b: library.maximum(a, b),
        "Min": lambda a, b: library.minimum(a, b),
        "Mod": lambda a, b, fmod=0: (library.fmod if fmod else library.remainder)(a, b),
        "Slice": take_slice,
        "Trilu": lambda x, k=0, upper=1: (library.triu if upper else library.tril)(x, k),
    }


def program(
    case: Case, operators: Operators, place: Callable[[Any], Any], dense: Callable[[Any], Any]
) -> Callable[[], object]:
    """One run of the case. `dense` turns a view into the copy that the other contenders make."""
    inputs: dict[str, Any] = {"": None}
    for name, x in case.tensors.items():
        on_host = name in case.constants and x.dtype.kind == "i" and x.size <= 32
        inputs[name] = x.tolist() if on_host else place(x)
    calls = [(operators[node.op], node) for node in case.nodes]

    def run() -> object:
        values = inputs.copy()
        for function, node in calls:
            result = function(*[values[name] for name in node.inputs], **node.attrs)
            values.update(
                zip(node.outputs, result if len(node.outputs) > 1 else [result], strict=True)
            )
        return [dense(values[name]) for name in case.outputs]

    return run


def repeated(run: Callable[[], object]) -> Batcher:
    def batch(count: int) -> None:
        for _ in range(count):
            run()

    return lambda count: lambda: batch(count)


def pad(x: Any, pads: list[int], mode: Any = "constant") -> Any:
    return np.pad(x, list(zip(pads[: x.ndim], pads[x.ndim :], strict=True)), mode)


NUMPY: Operators = common_operators(np) | {
    "Cast": lambda x, to: x.astype(dtype_of(to)),
    "Gather": lambda x, indices, axis=0: np.take(x, indices, axis),
    "GatherElements": lambda x, indices, axis=0: np.take_along_axis(x, indices, axis),
    "Pad": pad,
    "Relu": lambda x: np.maximum(x, 0),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Split": lambda x, split, axis=0: np.split(x, np.cumsum(split)[:-1], axis),
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
}


def with_numpy(case: Case, threads: int) -> Batcher:
    np.seterr(all="ignore")
    return repeated(program(case, NUMPY, np.asarray, np.ascontiguousarray))
