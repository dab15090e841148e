"""Times a peer in a process of its own, so that a crash or a hang costs one case."""

import importlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import NamedTuple, Self

from .spec import read_case

# Given a count, makes a function that does that many runs and waits for them.
Batcher = Callable[[int], Callable[[], object]]
Result = dict[str, float | str]


class Peer(NamedTuple):
    title: str
    device: str
    module: str
    function: str  # Takes a case and a thread count, and gives a Batcher.


PEERS = {
    "ort-webgpu": Peer("ORT WebGPU", "gpu", "onnx_runtime", "on_webgpu"),
    "ort-capture": Peer("ORT WebGPU, graph capture", "gpu", "onnx_runtime", "with_capture"),
    "torch-cuda": Peer("PyTorch CUDA graph", "gpu", "pytorch", "on_cuda"),
    "ort-cpu": Peer("ORT CPU", "cpu", "onnx_runtime", "on_cpu"),
    "torch-cpu": Peer("PyTorch CPU", "cpu", "pytorch", "on_cpu"),
    "numpy": Peer("NumPy", "cpu", "arrays", "with_numpy"),
}

MOST_RUNS = 513
BATCH_SECONDS = 0.025
CASE_SECONDS = 0.2
PATIENCE_SECONDS = 120

# With these glibc reuses a freed output, so that a peer does not pay for page faults on every run.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}


def seconds_for(batch: Callable[[], object]) -> float:
    start = time.perf_counter()
    batch()
    return time.perf_counter() - start


def slope(batcher: Batcher, one: Callable[[], object], runs: int, seconds: float) -> float:
    """The wall time that each further run adds to a batch."""
    many = batcher(runs)
    many()
    many()
    end = time.perf_counter() + seconds
    samples: list[float] = []
    while len(samples) < 3 or time.perf_counter() < end:
        samples.append((seconds_for(many) - seconds_for(one)) / (runs - 1))
    return max(statistics.median(samples), 1e-9)


def seconds_per_run(batcher: Batcher) -> float:
    one = batcher(1)
    one()
    first_guess = min(seconds_for(one) for _ in range(2))
    if first_guess > BATCH_SECONDS / 4:
        return slope(batcher, one, 3, CASE_SECONDS)
    # A lone run's time is mostly overhead, so the batch is sized from a small one.
    runs = round(BATCH_SECONDS / slope(batcher, one, 5, 0))
    return slope(batcher, one, min(max(runs, 5), MOST_RUNS), CASE_SECONDS)


def serve(peer: Peer, threads: int, pipe: Connection) -> None:
    os.dup2(2, 1)  # Standard output is the table's.
    while True:
        request = pipe.recv()
        try:
            module = importlib.import_module(f"{__package__}.{peer.module}")
            prepare = getattr(module, peer.function)
            pipe.send({"time_us": 1e6 * seconds_per_run(prepare(read_case(*request), threads))})
        except Exception as error:
            pipe.send({"error": f"{type(error).__name__}: {error}"[:300]})


class Worker:
    def __init__(self, peer: str, threads: int) -> None:
        self.arguments = PEERS[peer], threads
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(*self.arguments, far_end))
        os.environ.update(ALLOCATOR)
        self.process.start()
        far_end.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()

    def time(self, path: str, name: str, op: str) -> Result:
        try:
            self.pipe.send((path, name, op))
            if self.pipe.poll(PATIENCE_SECONDS):
                result: Result = self.pipe.recv()
                return result
            error = "timed out"
        except (EOFError, OSError):
            error = "crashed"
        self.stop()
        self.start()
        return {"error": error}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
