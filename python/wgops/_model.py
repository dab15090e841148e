"""ONNX files."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from . import _core

if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike

    from ._core import Tensor, _DeviceChoice, _Operand


class Port(NamedTuple):
    """What a model declares of an input or output. What it leaves open is a name, or None."""

    dtype: str | None
    shape: tuple[int | str | None, ...] | None


class Model:
    """An ONNX file, ready to run on one device. Call it with a dict of its inputs."""

    def __init__(self, path: str | PathLike[str], device: _DeviceChoice = None) -> None:
        graph = _core.Graph(path)
        self.device = _core.device(device)
        self.inputs = {name: Port(dtype, shape) for name, dtype, shape in graph.inputs()}
        self.outputs = {name: Port(dtype, shape) for name, dtype, shape in graph.outputs()}
        self._output_names = [name for name, *_ in graph.outputs()]  # A name may come twice.
        self._plan = _core.Plan(graph, self.device)

    def __call__(self, inputs: Mapping[str, _Operand]) -> dict[str, Tensor]:
        if inputs.keys() != self.inputs.keys():
            faults = [f"input '{name}' is missing" for name in self.inputs if name not in inputs]
            faults += [f"there is no input '{name}'" for name in inputs if name not in self.inputs]
            raise _core.InvalidError("; ".join(faults))
        outputs = self._plan(*[inputs[name] for name in self.inputs])
        return dict(zip(self._output_names, outputs, strict=True))
