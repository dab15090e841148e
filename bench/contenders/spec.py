"""A spec's case as standard ONNX nodes, with inputs of the distributions that it names."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[Any]
Fields = dict[str, Any]

# Random floats repeat after this many, which is quicker to make and as hard to predict.
PERIOD = 1_000_003
POSITIVE_OPS = {"Log", "Sqrt", "Pow", "QuantizeLinear", "DequantizeLinear"}
DOMAINS = {"Acos": (-0.95, 0.95), "Asin": (-0.95, 0.95), "Atanh": (-0.95, 0.95), "Acosh": (1, 8)}


@dataclass
class Node:
    op: str
    inputs: list[str]
    outputs: list[str]
    attrs: Fields = field(default_factory=dict)


@dataclass
class Case:
    tensors: dict[str, Array]
    constants: set[str]
    outputs: list[str]
    opset: int | None
    nodes: list[Node] = field(default_factory=list)


def dtype_of(name: str | int) -> np.dtype[Any]:
    return onnx.helper.tensor_dtype_to_np_dtype(name) if isinstance(name, int) else np.dtype(name)


def default_distribution(op: str, dtype: str, least_size: int) -> Fields:
    if dtype == "bool":
        return {"dist": "uniform"}
    if "float" not in dtype:
        low, high = (0, least_size) if "Gather" in op or "Embedding" in op else (1, 8)
        return {"dist": "randint", "min": low, "max": high}
    domain = (0.25, 4) if op in POSITIVE_OPS else DOMAINS.get(op)
    return {"dist": "uniform", "min": domain[0], "max": domain[1]} if domain else {"dist": "normal"}


def listed_values(fields: Fields, document: Fields, dtype: str) -> Array:
    values = fields.get("values", [fields.get("value")])
    if isinstance(values, dict):
        values = document["fixtureArrays"][values["$ref"].rpartition("/")[2]]
    return np.array([(float if "float" in dtype else int)(value) for value in values])


def generate(tensor: Fields, document: Fields, seed: int) -> Array:
    """At least the first of the tensor's values, in any dtype; the rest repeat them."""
    fields = tensor.get("data", tensor)
    count, dtype = math.prod(tensor["shape"]), tensor["dtype"]
    random = np.random.default_rng(abs(fields.get("seed", seed)))
    scale, offset = fields.get("scale", 1), fields.get("offset", 0)
    match fields.get("kind", fields.get("dist")):
        case "values" | "cycle" | "constant":
            return listed_values(fields, document, dtype)
        case "linearMod":
            return np.asarray((np.arange(count) * fields.get("step", 1) + offset) % fields["mod"])
        case "linspace":
            return np.linspace(fields.get("start", 0), fields.get("end", 1), count)
        case "randint":
            return random.integers(fields.get("min", 0), fields["max"], count)
        case _ if dtype == "bool":
            return random.integers(0, 2, min(count, PERIOD))
        case "uniform":
            low = fields.get("min", offset - scale if fields.get("signed") else offset)
            return random.uniform(low, fields.get("max", offset + scale), min(count, PERIOD))
        case "uniformBits" | "q4pair" if "float" not in dtype:
            return random.integers(0, 1 << 62, min(count, PERIOD))
        case _:
            return random.normal(offset, scale, min(count, PERIOD))


def read_tensors(inputs: Fields, document: Fields, op: str) -> dict[str, Array]:
    tensors: dict[str, Array] = {}
    for seed, (name, tensor) in enumerate(inputs.items()):
        least_size = min(next(iter(inputs.values()))["shape"], default=1)
        if "dist" not in tensor and "data" not in tensor:
            tensor = tensor | default_distribution(op, tensor["dtype"], least_size)
        values = generate(tensor, document, seed).astype(dtype_of(tensor["dtype"]))
        tensors[name] = np.resize(values, tensor["shape"])
    return tensors


def place_inputs(op: str, names: list[str]) -> list[str]:
    """By ONNX's names first, since an optional input may be skipped, then by position."""
    formals = [formal.name.lower() for formal in onnx.defs.get_schema(op).inputs]
    named = {name.lower(): name for name in names if name.lower() in formals}
    rest = [name for name in names if name.lower() not in formals]
    return [named.get(formal) or (rest.pop(0) if rest else "") for formal in formals] + rest


def add_node(case: Case, op: str, inputs: list[str], outputs: list[str], attrs: Fields) -> None:
    """Attributes that stand in for inputs become constants, and int32 widens where it must."""
    schema = onnx.defs.get_schema(op)
    inputs = inputs + [""] * (len(schema.inputs) - len(inputs))
    for place, formal in enumerate(schema.inputs):
        if formal.name in attrs and not inputs[place]:
            inputs[place] = f"{outputs[0]}.{formal.name}"
            like_data = formal.type_str == schema.inputs[0].type_str and inputs[0] in case.tensors
            dtype = case.tensors[inputs[0]].dtype if like_data else None
            case.tensors[inputs[place]] = np.array(attrs[formal.name], dtype)
            case.constants.add(inputs[place])
        if formal.types == {"tensor(int64)"} and inputs[place] in case.tensors:
            case.tensors[inputs[place]] = case.tensors[inputs[place]].astype(np.int64, copy=False)
    while inputs and not inputs[-1]:
        inputs.pop()
    attrs = {key: value for key, value in attrs.items() if key in schema.attributes}
    if isinstance(attrs.get("to"), str):
        attrs["to"] = onnx.helper.np_dtype_to_tensor_dtype(dtype_of(attrs["to"]))
    case.nodes.append(Node(op, inputs, outputs, attrs))


def add_embedding(case: Case, table: str, ids: str, output: str, attrs: Fields) -> None:
    """No peer has this operator. Each is spared slicing the ids and zeroing unknown ones."""
    axis = attrs.get("transpose", 0)
    chosen = case.tensors[ids].ravel()[attrs.get("index_offset", 0) :][: attrs.get("count")]
    case.tensors[ids] = chosen.astype(np.int32) % case.tensors[table].shape[axis]
    steps: list[tuple[str, list[str], Fields]] = [("Gather", [ids], {"axis": axis})]
    steps += [("Transpose", [], {"perm": [1, 0]})] if axis else []
    steps += [("Cast", [], {"to": attrs["to"]})] if "to" in attrs else []
    source = table
    for op, others, own_attrs in steps:
        result = output if op == steps[-1][0] else f"{output}.{op}"
        add_node(case, op, [source, *others], [result], own_attrs)
        source = result


def read_case(path: str, name: str, op: str) -> Case:
    document = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    cases = enumerate(document["cases"])
    fields = next(case for i, case in cases if case.get("name", f"cases[{i}]") == name)
    inputs = {key: tensor for key, tensor in fields.get("inputs", {}).items() if tensor}
    case = Case(
        read_tensors(inputs, document, op),
        # Listed integers are axes, shapes and the like, which a model would hold.
        {
            key
            for key, x in inputs.items()
            if x.get("constant", "data" in x and "int" in x["dtype"])
        },
        list(fields.get("outputs") or ["result"]),
        fields.get("opset", document.get("opset")),
    )
    for node in fields.get("nodes") or [fields | {"op": op, "inputs": None, "outputs": None}]:
        attrs = node.get("args", {}) | node.get("attrs", {})
        outputs = node["outputs"] or case.outputs
        if node["op"] == "Embedding":
            table, ids, *_ = node["inputs"] or sorted(inputs, key=lambda key: key == "ids")
            add_embedding(case, table, ids, outputs[0], attrs)
        else:
            placed = node["inputs"] if "nodes" in fields else place_inputs(op, list(inputs))
            add_node(case, node["op"], placed, outputs, attrs)
    return case
