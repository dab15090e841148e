"""Writes ONNX test folders, and runs them through `wgops test`."""

import json
import subprocess

import numpy as np
import onnx
from command import WGOPS
from onnx import helper, numpy_helper


def port(name, array):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
    )


def make_model(nodes, inputs, outputs, constants=(), opset=25):
    graph = helper.make_graph(nodes, "test", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def write_folder(folder, model, inputs, outputs, **save_options):
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx", **save_options)
    for kind, arrays in (("input", inputs), ("output", outputs)):
        for i, array in enumerate(arrays):
            onnx.save_tensor(numpy_helper.from_array(np.asarray(array)), data / f"{kind}_{i}.pb")


def run_folders(folder, scratch, device="cpu"):
    """Gives each case's result, by name."""
    results = scratch / f"{device}.json"
    results.unlink(missing_ok=True)
    command = [WGOPS, "test", folder, "--device", device, "--json", results]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert results.exists(), finished.stdout[-2000:] + finished.stderr
    return {case["name"]: case for case in json.loads(results.read_text())["cases"]}


def failures(results):
    return {name: case["message"] for name, case in results.items() if case["status"] != "ok"}
