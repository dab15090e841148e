"""PyTorch's eager kernels: on the CPU, and replayed from a CUDA graph."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from .arrays import common_operators, program, repeated
from .spec import Array, Case, dtype_of
from .worker import Batcher


def gather(x: Any, indices: Any, axis: int = 0) -> Any:
    axis %= x.ndim
    movable = x.view(torch.int32) if x.dtype == torch.uint32 else x
    rows = movable.index_select(axis, indices.flatten())
    return rows.view(x.shape[:axis] + indices.shape + x.shape[axis + 1 :])


def pad(x: Any, pads: list[int], mode: str = "constant") -> Any:
    pairs = [size for axis in reversed(range(x.ndim)) for size in pads[axis :: x.ndim]]
    if mode == "constant":
        return functional.pad(x, pairs)
    return functional.pad(x, pairs[:-4], {"edge": "replicate", "wrap": "circular"}.get(mode, mode))


DTYPES = {str(x).removeprefix("torch."): x for x in vars(torch).values() if type(x) is torch.dtype}
DTYPES_BY_NUMBER = {to: DTYPES[dtype_of(to).name] for to in (*range(1, 8), *range(9, 14), 16)}

TORCH = common_operators(torch) | {
    "Cast": lambda x, to: x.to(DTYPES_BY_NUMBER[to], copy=True),
    "DepthToSpace": lambda x, blocksize, mode: functional.pixel_shuffle(x, blocksize),
    "Elu": functional.elu,
    "Erf": torch.erf,
    "Gather": gather,
    "GatherElements": lambda x, indices, axis=0: torch.gather(x, axis, indices),
    "Gelu": functional.gelu,
    "HardSwish": functional.hardswish,
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "Mish": functional.mish,
    "Pad": pad,
    "Relu": torch.relu,
    "Sigmoid": torch.sigmoid,
    "Softplus": functional.softplus,
    "Split": lambda x, split, axis=0: torch.split(x, split, axis),
    "Transpose": lambda x, perm=None: x.permute(perm or list(reversed(range(x.ndim)))),
}


def program_on(device: str, case: Case) -> Callable[[], object]:
    def place(array: Array) -> Any:
        if array.dtype.name == "bfloat16":
            return torch.from_numpy(array.view("int16")).view(torch.bfloat16).to(device)
        return torch.from_numpy(array).to(device)

    torch.set_grad_enabled(False)
    return program(case, TORCH, place, torch.Tensor.contiguous)


def on_cpu(case: Case, threads: int) -> Batcher:
    torch.set_num_threads(threads)
    return repeated(program_on("cpu", case))


def on_cuda(case: Case, threads: int) -> Batcher:
    run = program_on("cuda", case)
    run()  # Kernels load on first use, which a capture does not allow.

    def batch(count: int) -> Callable[[], object]:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            repeated(run)(count)()

        def replay() -> None:
            graph.replay()
            torch.cuda.synchronize()

        return replay

    return batch
