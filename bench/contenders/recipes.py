"""A case for every operator at a given shape and dtype, in the spec format."""

import math
from typing import Any

Fields = dict[str, Any]
Shape = list[int]

# These only make or describe tensors on the host, so there is nothing to time.
ON_THE_HOST = {"Constant", "Shape", "Size"}
BOOLEAN = {"Not", "And", "Or", "Xor"}
BITWISE = {"BitwiseNot", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitShift"}
INTEGERS_TOO = """Add Sub Mul Div Mod Neg Abs Max Min Clip Relu Equal Less Greater Where Cast
    Transpose Slice Concat Pad Gather Expand ReduceSum ReduceMax ArgMax CumSum"""


def dtypes_for(op: str) -> list[str]:
    if op in BOOLEAN:
        return ["bool"]
    if op in BITWISE:
        return ["uint32", "uint8"]
    return ["float32", "float16", *(["int64", "int8"] if op in INTEGERS_TOO.split() else [])]


def tensor(dtype: str, shape: Shape, **values: object) -> Fields:
    return {"dtype": dtype, "shape": shape, **values}


def indices(shape: Shape, end: int) -> Fields:
    return tensor("int64", shape, dist="randint", max=end)


def special_cases(dtype: str, shape: Shape) -> dict[str, tuple[list[Fields], Fields]]:
    """The inputs and attributes of each operator that is not simply elementwise."""
    batch, channels, height, width = shape
    count = math.prod(shape)
    x = tensor(dtype, shape)
    rows = tensor(dtype, [count // width, width])
    by_row = tensor(dtype, [width])
    by_channel = tensor(dtype, [channels], dist="uniform", min=0.5, max=2)
    scale = tensor(dtype, [], dist="constant", value=0.05)
    numbers = [tensor(dtype, [], dist="constant", value=value, constant=True) for value in (0, 1)]
    return {
        "Clip": ([x], {"min": 0, "max": 6}),
        "PRelu": ([x, tensor(dtype, [channels, 1, 1])], {}),
        "Mod": ([x, x], {"fmod": int("float" in dtype)}),
        "BitShift": ([x, x], {"direction": "LEFT"}),
        "Where": ([tensor("bool", shape), x, x], {}),
        "Cast": ([x], {"to": 6}),
        "CastLike": ([x, tensor("int32", [1])], {}),
        "BitCast": ([x], {"to": 6 if dtype == "float32" else 5}),
        "QuantizeLinear": ([x, scale], {}),
        "DequantizeLinear": ([tensor("int8", shape), scale], {}),
        "Reshape": ([x], {"shape": [-1]}),
        "Unsqueeze": ([x], {"axes": [0]}),
        "Expand": ([tensor(dtype, [batch, 1, height, width])], {"shape": shape}),
        "Tile": ([x], {"repeats": [1, 1, 1, 2]}),
        "Transpose": ([x], {"perm": [0, 1, 3, 2]}),
        "DepthToSpace": ([x], {"blocksize": 2}),
        "SpaceToDepth": ([tensor(dtype, [batch, 1, 2 * height, 2 * width])], {"blocksize": 2}),
        "Slice": ([x], {"starts": [1], "ends": [width], "axes": [3]}),
        "Split": ([x], {"axis": 1, "num_outputs": 2}),
        "Concat": ([x, x], {"axis": 3}),
        "Pad": ([x], {"pads": [0, 0, 1, 1, 0, 0, 1, 1]}),
        "Embedding": ([rows, indices([count // width], count // width)], {}),
        "Gather": ([x, indices([height], height)], {"axis": 2}),
        "GatherElements": ([x, indices(shape, width)], {"axis": 3}),
        "GatherND": ([x, indices([batch * channels, 2], batch)], {}),
        "ConstantOfShape": ([], {"input": shape}),
        "Range": ([numbers[0], numbers[1] | {"value": min(count, 60000)}, numbers[1]], {}),
        "EyeLike": ([rows], {}),
        "OneHot": (
            [indices(shape[:3], width), numbers[1] | {"value": width}, tensor(dtype, [2])],
            {},
        ),
        "CumSum": ([x], {"axis": 3}),
        "ArgMax": ([x], {"axis": 3}),
        "ArgMin": ([x], {"axis": 1}),
        "ReduceLogSum": ([x | {"dist": "uniform", "min": 1, "max": 2}], {"axes": [3]}),
        "LayerNormalization": ([x, by_row, by_row], {}),
        "RMSNormalization": ([x, by_row], {}),
        "InstanceNormalization": ([x, by_channel, by_channel], {}),
        "GroupNormalization": ([x, by_channel, by_channel], {"num_groups": 2}),
        "BatchNormalization": ([x, *[by_channel] * 4], {}),
        "MatMul": ([x, tensor(dtype, [width, height])], {}),
        "Gemm": ([rows, tensor(dtype, [height, width]), tensor(dtype, [height])], {"transB": 1}),
    }


def case_for(op: Fields, dtype: str, shape: Shape) -> Fields:
    """`op` is a row of `wgops ops --json`."""
    name = op["name"]
    required = [each for each in op["inputs"].split() if not each.endswith("?")]
    plain = [tensor(dtype, shape)] * (2 if "..." in "".join(required) else len(required))
    usual_attrs = {"axes": [3]} if name.startswith("Reduce") else {}
    inputs, attrs = special_cases(dtype, shape).get(name, (plain, usual_attrs))
    case = {"op": name, "attrs": attrs, "inputs": {f"in{i}": x for i, x in enumerate(inputs)}}
    return case | ({"outputs": {"first": {}, "second": {}}} if name == "Split" else {})
