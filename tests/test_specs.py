"""The spec format, through `bench`."""

import json
import re
from statistics import NormalDist

import numpy as np
import onnx
import pytest
from command import SHARED, case, results, tensor, values, wgops, write_spec


@pytest.fixture
def bench(tmp_path):
    def run(*cases, status=0, **fields):
        return results("bench", write_spec(tmp_path / "s.json", *cases, **fields), status=status)

    return run


def yields(description, expected, **fields):
    outputs = {"y": values(expected, description["dtype"], tolerance=0) | fields}
    return case("Identity", inputs={"x": description}, outputs=outputs)


def data(count, dtype="float32", **fields):
    return tensor(count, dtype=dtype, data=fields)


def test_exact_generators(bench):
    top = str(2**64 - 1)
    cases = [
        yields(tensor(4, dtype="int32", dist="linearMod", step=3, offset=2, mod=7), [2, 5, 1, 4]),
        yields(tensor(3, dtype="bool", dist="linearMod", mod=2), [False, True, False]),
        yields(tensor(2, dtype="uint64", dist="constant", value=top), [top, top]),
        yields(data(3, "int4", kind="cycle", values=[-8, 7]), [-8, 7, -8]),
        yields(data(3, kind="linspace", start=-1, end=2), [-1, 0.5, 2]),
        yields(data(2, kind="values", values={"$ref": "#/fixtureArrays/a"}), ["NaN", "-Infinity"]),
    ]
    done = bench(*cases, fixtureArrays={"a": ["NaN", "-Infinity"]})
    assert [result["status"] for result in done] == ["ok"] * len(cases)


def test_random_values_are_as_documented(bench):
    def word(key, index):
        z = (key + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    words = [word(word(7, 0), i) for i in range(20000)]
    fractions = np.float64([w >> 11 for w in words]) * 2.0**-53
    quantile = np.vectorize(NormalDist().inv_cdf)
    signed = tensor(20000, dist="uniform", seed=7, scale=2, signed=True)
    integers = tensor(20000, dtype="int8", dist="randint", seed=7, min=-3, max=4)
    normal = tensor(20000, dist="normal", seed=7, scale=2)
    done = bench(
        yields(signed, (4 * fractions - 2).tolist()),
        yields(integers, [w % 7 - 3 for w in words]),
        yields(
            normal,
            (2 * quantile((np.int64([w >> 52 for w in words]) + 1) / 4097)).tolist(),
            tolerance=0.4,
        ),
    )
    assert [result["status"] for result in done] == ["ok"] * 3


def test_unnamed_values_are_in_the_domain(bench):
    anything = {"y": data(999, kind="constant", value=0) | {"tolerance": 1e30}}
    cases = [
        case(op, inputs={"x": tensor(999)}, outputs=anything) for op in ("Acosh", "Log", "Asin")
    ]
    cases.append(case("Gather", inputs={"data": tensor(3, 50), "i": tensor(99, dtype="int32")}))
    reordered = {"indices": tensor(99, dtype="int32"), "data": tensor(50, 3)}
    cases.append(case("Gather", inputs=reordered, attrs={"axis": 1.0}))
    cases.append(case("Div", inputs={name: tensor(99, dtype="int32") for name in "ab"}))
    assert {result["status"] for result in bench(*cases)} == {"ok"}


def test_values_need_no_kind(bench):
    x = {"x": tensor(2, values=[1, 2])}
    cases = [case("Neg", inputs=x, outputs={"y": tensor(2, values=[-1, y])}) for y in (-2, 5)]
    assert [result["status"] for result in bench(*cases, status=1)] == ["ok", "wrong"]


def test_inputs_match_by_name_then_position(bench):
    x, one = values([-5, 5]), tensor(data={"kind": "constant", "value": 1})
    done = bench(
        case("Clip", inputs={"MAX": one, "x": x}, outputs={"y": values([-5, 1])}),
        case(
            "Clip",
            inputs={"x": x, "high": one},
            args={"min": 0, "n": 2},
            outputs={"y": values([0, 1])},
        ),
        case(
            "Concat",
            inputs={"d": x, "a": values([7])},
            attrs={"axis": 0},
            outputs={"y": values([-5, 5, 7])},
        ),
    )
    assert [result["status"] for result in done] == ["ok"] * 3


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("ai.onnx.Sin/v1/bench.json", "one"),
        ("ai.onnx.Sin.bench.json", "cos-1"),
        ("cos.json", "sin-1"),
    ],
)
def test_the_operator_is_found(tmp_path, path, name):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    spec = write_spec(tmp_path / path, case(None, name))
    assert results("bench", spec)[0]["op"] == "Sin"
    assert results("bench", spec, "--op", "ai.onnx.Abs")[0]["op"] == "Abs"


def test_a_chain(bench):
    nodes = [
        {"op": "Gather", "inputs": ["table", "ids"], "outputs": ["rows"]},
        {"op": "Cast", "inputs": ["rows"], "outputs": ["y"], "attrs": {"to": "int32"}},
    ]
    inputs = {"table": values([1.5, 2.5], constant=True), "ids": values([1, 1, 0], "int32")}
    (result,) = bench(
        case(None, inputs=inputs, nodes=nodes, outputs={"y": values([2, 2, 1], "int32")})
    )
    assert (result["op"], len(result["kernels"])) == ("Gather+Cast", 1)


def test_wrong_results_name_the_element(bench):
    big = 2**62
    done = bench(
        yields(values([1, 2, 3, 4]) | {"shape": [2, 2]}, [1, 2, 9, 9], shape=[2, 2]),
        yields(values([str(big)], "int64"), [str(big + 1)]),
        case(inputs={"x": values([1])}, outputs={"y": values([0.7855])}),
        case(error=True),
        status=1,
    )
    assert {result["status"] for result in done} == {"wrong"}
    assert done[0]["message"] == "y[1, 0] is 3, expected 9 (2 of 4 elements wrong)"


def test_tolerances(bench):
    one = {"x": values([1])}
    bad_index = {"data": values([1]), "indices": values([1], "int32")}
    done = bench(
        case(inputs=one, outputs={"y": values([0.7853983])}),
        case(inputs=one, outputs={"y": values([0.79])}, tolerance=0.01),
        case(inputs=one, outputs={"y": values([0.79], relTolerance=0.01)}, tolerance=0),
        case("Gather", inputs=bad_index, error=True),
    )
    assert [result["status"] for result in done] == ["ok"] * 4


def metric(formula):
    return {"metrics": [{"type": "bandwidth", "value": formula}]}


def test_formulas(bench):
    amounts = {
        "2 + 3 * (4 - 1) / 2 - -1": 7.5,
        "args.n * dtypeBytes(args.dtype) + dtypeBytes('int4')": 20.5,
        "numel(shapes.x) + dim(shapes.x, -1) + rank(shapes.x)": 201,
        "ceilDiv(7, 2) + ceil(.5) + floor(1.5) + min(1, 2) + max(1, 2) + pow(2, 3) + 7 % 4": 20,
        "args.n >= 10 && !(1 == 2) ? tunables.WORKGROUP_SIZE : 0": 64,
        "(" * 64 + "1e3" + ")" * 64: 1000,
    }
    metrics = {"metrics": [metric(formula)["metrics"][0] for formula in amounts]}
    one = case(vars={"n": 10, "dtype": "float16"}, bench=metrics)
    (result,) = bench(one, tunableSpace={"WORKGROUP_SIZE": [64]})
    assert [entry["amount"] for entry in result["metrics"]] == list(amounts.values())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"inputs": {"x": tensor(2, dtype="flaot32")}}, "inputs.x: dtype: .*'float32'"),
        ({"inputs": {"x": tensor(2, dtype="double")}}, "inputs.x: dtype: .*'float64'"),
        ({"inputs": {"x": tensor(2, dtype="fp16")}}, "inputs.x: dtype: .*'float16'"),
        ({"inputs": {"x": tensor(-2)}}, "inputs.x: shape: "),
        ({"inputs": {"x": {"dtype": "float32"}}}, "inputs.x: shape: missing"),
        ({"inputs": {"x": tensor(2, dist="gauss")}}, "inputs.x: dist: 'gauss' is none of normal"),
        ({"inputs": {"x": tensor(2, dist="linearMod", mod=0)}}, "inputs.x: mod: "),
        ({"inputs": {"x": values([1]) | {"shape": [2]}}}, "inputs.x: data: values: there are 1"),
        ({"inputs": {"x": values(["1,5"])}}, r"inputs.x: data: values\[0\]: expected a number"),
        ({"inputs": [1]}, "inputs: expected an object"),
        (
            {"outputs": {"y": tensor(99)}},
            r"outputs.y: shape: it says \[99\], but the result is \[100\]",
        ),
        ({"outputs": {"y": tensor(100, dtype="int8")}}, "outputs.y: dtype: it says int8"),
        ({"attrs": {"axis": 1}}, "Atan: unknown attribute 'axis'; it takes: none"),
        ({"attributes": {"axis": 1}}, 'attributes: the field is called "attrs"'),
        ({"op": None}, "op: nothing names the operator"),
        ({"tunableSpace": {"TILE": 4}}, "tunableSpace.TILE: expected a list"),
        ({"bench": metric("args.n")}, r"bench.metrics\[0\]: value: .*args.n"),
        ({"bench": metric("1 +")}, "bench.*character 4"),
        ({"bench": metric("(" * 65 + "1" + ")" * 65)}, "bench.*limit of 64"),
        (
            {"nodes": [{"op": "Abs", "inputs": ["z"], "outputs": ["y"]}], "outputs": {"y": {}}},
            r"nodes\[0\]: inputs: .*'z'",
        ),
    ],
)
def test_an_invalid_case_names_file_case_and_field(tmp_path, fields, message):
    spec = write_spec(tmp_path / "s.json", case() | fields)
    done = wgops("bench", spec, "--device", "cpu", status=2)
    assert re.fullmatch(f"wgops: {spec}: case a-case: {message}.*\n", done.stderr)


def test_unsupported_cases_stop_nothing(bench):
    unsupported = [
        case("Conv"),
        case(inputs={"x": tensor(2, dtype="string")}),
        case(inputs={"x": tensor(*[1] * 17)}),
        case(inputs={"x": tensor(2**40, 2**40)}),
    ]
    assert [r["status"] for r in bench(*unsupported, case())] == ["unsupported"] * 4 + ["ok"]
    bench(*unsupported, status=2)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Gahter", "Gather"),
        ("Ad", "Add"),
        ("reduce_summ", "ReduceSum"),
        ("LayerNorm", "LayerNormalization"),
    ],
)
def test_a_mistyped_operator_names_the_nearest(bench, typed, meant):
    (result,) = bench(case(typed), status=2)
    assert f"the nearest name is '{meant}'" in result["message"]


def test_a_missing_operator_is_not_taken_for_a_slip(bench):
    ours = {line.split()[0] for line in wgops("ops").stdout.splitlines()}
    missing = {schema.name for schema in onnx.defs.get_all_schemas()} - ours
    assert "Conv" in missing
    for result in bench(*map(case, missing), status=2):
        assert result["message"].endswith("is not supported; 'wgops ops' lists those that are")


@pytest.mark.parametrize("name", ["no-extension", "a=b 50%s.JSON", "x.npy", "latin-\udce9.json"])
def test_any_file_name(tmp_path, name):
    folder = tmp_path / "été 日本"
    folder.mkdir()
    assert results("bench", write_spec(folder / name, case()))[0]["status"] == "ok"


def test_files_as_people_save_them(tmp_path):
    text = json.dumps({"cases": [case(name="größe")]}, indent=1, ensure_ascii=False)
    spec = tmp_path / "mes données.txt"
    spec.write_text(text, "utf-8-sig", newline="\r\n")
    assert results("bench", spec)[0]["name"] == "größe"
    for content, message in [
        (text.encode("utf-16"), "save it as UTF-8"),
        (text.encode("cp1252"), "save the file as UTF-8"),
        (b'{\n"cases": [1,]}', ":2:13: not valid JSON"),
        (b'{"cases": [NaN]}', "in quotes"),
        (b" " * (2**26 + 1), "64 MiB"),
    ]:
        spec.write_bytes(content)
        assert message in wgops("bench", spec, status=2).stderr


@pytest.mark.skipif(not SHARED.is_dir(), reason="no outside specs")
def test_outside_specs():
    done = results("bench", SHARED / "pitfalls.json", "--case", "[gwca][ahet]*")
    assert {result["status"] for result in done} == {"ok"}
    done = results("bench", SHARED / "specs/gather.json", "--primary")
    assert {(result["op"], result["status"]) for result in done} == {("Gather", "ok")}
