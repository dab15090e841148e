"""Reading models: how they store tensors, and what is refused."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_folders import failures, make_model, port, run_folders, write_folder

X = np.arange(300, dtype=np.float32).reshape(3, 100)


def write_sum(folder, **save_options):
    node = helper.make_node("Add", ["x", "w"], ["y"])
    model = make_model([node], [port("x", X)], [port("y", X)], [numpy_helper.from_array(X, "w")])
    write_folder(folder, model, [X], [2 * X], **save_options)


def write_external_sum(folder):
    write_sum(folder, save_as_external_data=True, location="weights.bin", size_threshold=0)


def set_external(folder, key, value):
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        if entry.key == key:
            entry.value = value
    (folder / "model.onnx").write_bytes(model.SerializeToString())


def outcome(folder):
    """The status and message of the folder's one case."""
    (case,) = run_folders(folder, folder.parent).values()
    return case["status"], case.get("message", "")


def test_tensors_stored_as_lists(tmp_path):
    for dtype in set(TensorProto.DataType.values()) - {0, 8, 14, 15}:
        values = np.array([1, 1, 0, 1, 2]).astype(helper.tensor_dtype_to_np_dtype(dtype))
        stored = helper.make_tensor("w", dtype, [5], values)
        node = helper.make_node("Identity", ["w"], ["y"])
        model = make_model([node], [], [port("y", values)], [stored])
        write_folder(tmp_path / "all" / str(dtype), model, [], [numpy_helper.to_array(stored)])
    results = run_folders(tmp_path / "all", tmp_path)
    assert len(results) == 23
    assert failures(results) == {}


def test_external_data_at_any_alignment(tmp_path):
    folder = tmp_path / "modèle"
    write_external_sum(folder)
    assert outcome(folder) == ("ok", "")
    (folder / "weights.bin").write_bytes(b"?" + X.tobytes())
    set_external(folder, "offset", "1")
    assert outcome(folder) == ("ok", "")
    set_external(folder, "offset", "2")
    assert "cut short" in outcome(folder)[1]


@pytest.mark.parametrize("route", ["relative", "absolute", "link"])
def test_external_data_stays_in_the_folder(route, tmp_path):
    folder = tmp_path / "model"
    write_external_sum(folder)
    outside = (folder / "weights.bin").rename(tmp_path / "model.bin")
    (folder / "link").symlink_to(outside)
    location = {"relative": "../model.bin", "absolute": str(outside), "link": "link"}[route]
    set_external(folder, "location", location)
    status, message = outcome(folder)
    assert status == "invalid"
    assert "outside the model's folder" in message


def test_a_download_cache_of_links(tmp_path):
    folder = tmp_path / "snapshot"
    write_external_sum(folder)
    (tmp_path / "blobs").mkdir()
    for i, name in enumerate(["model.onnx", "weights.bin"]):
        (folder / name).symlink_to((folder / name).rename(tmp_path / "blobs" / str(i)))
    assert outcome(folder) == ("ok", "")


def test_every_missing_operator_is_listed_once(tmp_path):
    nodes = [
        helper.make_node("Loop", ["x"], ["a"]),
        helper.make_node("Add", ["a", "a"], ["b"], domain="com.example"),
        helper.make_node("Loop", ["b"], ["c"]),
        helper.make_node("Sigmiod", ["c"], ["y"]),
    ]
    write_folder(tmp_path / "m", make_model(nodes, [port("x", X)], [port("y", X)]), [X], [X])
    status, message = outcome(tmp_path / "m")
    assert status == "unsupported"
    assert message.endswith(": Loop, com.example.Add, Sigmiod (the nearest name is 'Sigmoid')")


def test_shape_arithmetic_on_symbolic_dimensions(tmp_path):
    nodes = [
        helper.make_node("Shape", ["x"], ["rows"], end=1),
        helper.make_node("Constant", [], ["rest"], value_ints=[-1, 4]),
        helper.make_node("Concat", ["rows", "rest"], ["shape"], axis=0),
        helper.make_node("Reshape", ["x", "shape"], ["y"]),
    ]
    for name, dims in (("open", ["batch", None]), ("square", ["n", "n"])):
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, dims)
        model = make_model(nodes, [x], [helper.make_empty_tensor_value_info("y")])
        write_folder(tmp_path / name, model, [X], [X.reshape(3, -1, 4)])
    assert outcome(tmp_path / "open") == ("ok", "")
    assert "dimension 'n' is 3 in input 'x' but 100" in outcome(tmp_path / "square")[1]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda model: model[:-700], "cut short"),
        (lambda model: b"", "no graph"),
        (lambda model: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
    ],
)
def test_damaged_files_name_the_cause(damage, cause, tmp_path):
    write_sum(tmp_path / "m")
    model = tmp_path / "m/model.onnx"
    model.write_bytes(damage(model.read_bytes()))
    status, message = outcome(tmp_path / "m")
    assert status == "invalid"
    assert cause in message


def test_a_wrong_expectation_is_noticed(tmp_path):
    model = make_model([helper.make_node("Abs", ["x"], ["y"])], [port("x", X)], [port("y", X)])
    write_folder(tmp_path / "values", model, [X], [X * 1.01])
    write_folder(tmp_path / "shape", model, [X], [X.T])
    assert outcome(tmp_path / "values")[0] == "wrong"
    assert outcome(tmp_path / "shape")[0] != "ok"
