"""A case as one call through wgops's own Python binding."""

from collections.abc import Callable

import wgops

from .spec import Case
from .worker import Batcher


def with_binding(case: Case, device_name: str) -> Batcher:
    device = wgops.device(device_name)
    wgops.set_default_device(device)
    resident = {
        name: array if name in case.constants else wgops.tensor(array, device=device)
        for name, array in case.tensors.items()
    }
    node = case.nodes[0]
    operator = wgops.Operator(node.op)
    inputs = [resident.get(name) for name in node.inputs]

    def batcher(runs: int) -> Callable[[], None]:
        def batch() -> None:
            for _ in range(runs):
                operator(*inputs, **node.attrs)
            device.wait()

        return batch

    return batcher
