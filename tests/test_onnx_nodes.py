"""ONNX's own tests, from the installed package."""

from pathlib import Path

import onnx
import pytest
from command import DEVICES
from onnx_folders import run_folders

DATA = Path(onnx.__file__).parent / "backend/test/data"
NODE_TESTS_IN_REACH = 1150
NEED_FLOAT64_ARITHMETIC = 24


def with_status(results, *statuses):
    return {
        name: case.get("message") for name, case in results.items() if case["status"] in statuses
    }


@pytest.mark.parametrize("device", DEVICES)
def test_node_tests(device, tmp_path):
    results = run_folders(DATA / "node", tmp_path, device)
    assert with_status(results, "wrong", "invalid") == {}
    refused = with_status(results, "unsupported")
    for_the_cpu = {name for name, message in refused.items() if "float64" in message}
    assert len(for_the_cpu) == (NEED_FLOAT64_ARITHMETIC if device == "gpu" else 0)
    assert len(with_status(results, "ok")) == NODE_TESTS_IN_REACH - len(for_the_cpu)


@pytest.mark.parametrize("group", ["simple", "pytorch-converted", "pytorch-operator"])
def test_older_models_are_right_or_refused(group, tmp_path):
    results = run_folders(DATA / group, tmp_path)
    assert with_status(results, "wrong", "invalid") == {}
    assert with_status(results, "ok")
