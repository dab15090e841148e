"""The Python package among its neighbours: DLPack, threads, forks, references and type checkers."""

import gc
import multiprocessing
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import wgops
from command import DEVICES

X = np.arange(24, dtype=np.float32).reshape(4, 6)


class Unversioned:
    """Exports as libraries did before DLPack 1.0."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("form", [lambda array: array, Unversioned])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32"])
def test_dlpack_shares_memory_both_ways_while_it_is_needed(form, dtype):
    source = X.astype(dtype)
    alive = weakref.ref(source)
    back = np.from_dlpack(form(wgops.from_dlpack(form(source))))
    assert np.shares_memory(back, source)
    del source
    assert alive() is not None
    np.testing.assert_array_equal(back, X.astype(dtype), strict=True)
    del back
    assert alive() is None


def test_a_result_on_the_cpu_is_read_in_place():
    result = wgops.neg(X, device="cpu")
    assert np.shares_memory(np.from_dlpack(result), np.asarray(result))
    assert not np.shares_memory(np.from_dlpack(result, copy=True), np.asarray(result))


def test_a_result_on_a_gpu_is_copied():
    result = wgops.neg(wgops.from_dlpack(X), device="gpu")
    np.testing.assert_array_equal(np.from_dlpack(result), -X)
    with pytest.raises(BufferError, match="copy"):
        np.from_dlpack(result, copy=False)


def test_dlpack_takes_strides_bfloat16_and_read_only_memory():
    np.testing.assert_array_equal(wgops.from_dlpack(X.T[::-2]), X.T[::-2])
    brain = wgops.from_dlpack(wgops.cast(X, to="bfloat16", device="cpu"))
    assert (brain.dtype, np.asarray(brain).tolist()) == ("bfloat16", X.tolist())
    fixed = wgops.from_dlpack(np.frombuffer(b"1234", np.uint8))
    assert not np.asarray(fixed).flags.writeable
    assert not np.from_dlpack(fixed).flags.writeable
    with pytest.raises(BufferError):
        wgops.from_dlpack(X.astype(np.complex64))


@pytest.mark.parametrize("device", DEVICES)
def test_threads_share_a_device_and_a_compiled_function(device):
    scale = wgops.compile(lambda x: x * 2, device=device)

    def work(number):
        return np.asarray(scale(X[: number % 4 + 1]) + number)

    with ThreadPoolExecutor(4) as pool:
        for number, result in enumerate(pool.map(work, range(200))):
            np.testing.assert_array_equal(result, X[: number % 4 + 1] * 2 + number)


@pytest.mark.parametrize("device", DEVICES)
def test_other_threads_run_during_a_wait(device):
    """With no switching on a timer, the other thread runs only if the GIL is released."""
    device, go, ran = wgops.device(device), threading.Event(), []
    thread = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        assert any(device.wait() or ran for _ in range(10_000_000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def negate(device):
    return wgops.neg(np.ones(1 << 22, np.float32), device=device)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_uses_the_cpu_and_is_refused_the_gpu():
    wgops.set_default_device("cpu")
    for device in DEVICES:
        negate(device).device.wait()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.asarray(pool.apply_async(negate, ["cpu"]).get(60)).max() == -1
        with pytest.raises(wgops.DeviceError, match="fork"):
            pool.apply_async(negate, ["gpu"]).get(60)


def test_calls_leak_no_objects():
    x, device = wgops.tensor(X, device="cpu"), wgops.device("cpu")

    def work():
        np.from_dlpack(wgops.from_dlpack(x + 1 != X))
        np.asarray(wgops.transpose(X.T, perm=[1, 0], device="cpu"))
        wgops.split(wgops.cast(x, to=np.int8), [1, 3])
        with pytest.raises(wgops.InvalidError):
            wgops.add(x, X.T)

    def counts(rounds):
        for _ in range(rounds):
            work()
        gc.collect()
        return sys.getallocatedblocks(), [sys.getrefcount(kept) for kept in (x, X, device)]

    blocks, references = counts(100)
    later_blocks, later_references = counts(2000)
    assert later_references == references
    assert later_blocks - blocks < 500


def test_the_stubs_check_a_users_code(tmp_path):
    (tmp_path / "user.py").write_text(
        "import numpy as np, wgops\n"
        "x: wgops.Tensor = wgops.gather(np.ones(3), [0], axis=0) * 2 + wgops.tensor([1.0])\n"
        "a, b = wgops.split(wgops.concat(x, x, axis=0), num_outputs=2)\n"
        "y: wgops.Tensor = wgops.compile(wgops.atan)(np.asarray(x))\n"
        "wgops.gather(x, x, axes=1)\n"
    )
    environment = os.environ | {"MYPYPATH": str(Path(wgops.__file__).parent.parent)}
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "user.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    errors = [line for line in done.stdout.splitlines() if "error" in line]
    assert len(errors) == 1, done.stdout
    assert errors[0].startswith('user.py:5: error: Unexpected keyword argument "axes"')
