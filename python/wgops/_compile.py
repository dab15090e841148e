"""Tracing a Python function into a fused plan."""

from __future__ import annotations

from functools import lru_cache, partial, update_wrapper
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from . import _core
from ._core import Tensor, Value

if TYPE_CHECKING:
    from collections.abc import Callable

    from ._core import Device, _DeviceChoice

Result = TypeVar("Result")

_MOST_TRACES = 64
_ARRAY = object()  # Marks an argument that is an input of the plan.


@lru_cache
def _is_array(kind: type) -> bool:
    return kind is list or (hasattr(kind, "__array__") and not issubclass(kind, float))


def _add_outputs(graph: _core.Graph, result: Any) -> Callable[[tuple[Tensor, ...]], Any]:
    """Returns what arranges the plan's outputs as the function arranged them."""
    if isinstance(result, dict):
        names = list(result)
        _add_outputs(graph, list(result.values()))
        return lambda outputs: dict(zip(names, outputs, strict=True))
    several = isinstance(result, tuple | list)
    for number, value in enumerate(result if several else [result]):
        graph.output(str(number), value)
    if not several:
        return lambda outputs: outputs[0]
    return getattr(type(result), "_make", type(result))  # Named tuples have _make.


class Compiled(Generic[Result]):
    """A function that runs as one plan. See compile()."""

    def __init__(self, function: Callable[..., Result], device: _DeviceChoice = None) -> None:
        update_wrapper(self, function)
        self._function = function
        self._device = device
        self._traces = lru_cache(_MOST_TRACES, typed=True)(self._trace)
        self._latest: _core.Plan | None = None

    def _trace(
        self, device: Device, /, *args: Any, **keywords: Any
    ) -> tuple[_core.Plan, Callable[[tuple[Tensor, ...]], Result]]:
        graph = _core.Graph()

        def traced(name: int | str, value: Any) -> Any:
            return graph.input(str(name)) if value is _ARRAY else value

        result = self._function(
            *[traced(number, value) for number, value in enumerate(args)],
            **{name: traced(name, value) for name, value in keywords.items()},
        )
        arrange = _add_outputs(graph, result)
        return _core.Plan(graph, device), arrange

    def __call__(self, *args: Any, **keywords: Any) -> Result:
        device = self._device
        inputs, pattern = [], []
        for value in (*args, *keywords.values()):
            kind: type = type(value)
            if kind is Value:  # Another function is being traced, and this one becomes part of it.
                return self._function(*args, **keywords)
            if kind is Tensor and device is None:
                device = value.device
            if _is_array(kind):
                inputs.append(value)
                value = _ARRAY
            pattern.append(value)
        if keywords:
            keywords = dict(zip(keywords, pattern[len(args) :], strict=True))
        plan, arrange = self._traces(_core.device(device), *pattern[: len(args)], **keywords)
        self._latest = plan
        return arrange(plan(*inputs))

    def __get__(self, instance: object, owner: type) -> Callable[..., Result]:
        return self if instance is None else partial(self, instance)

    @property
    def kernel_count(self) -> int:
        """How many kernels the latest call took."""
        return self._latest.kernel_count() if self._latest else 0


@overload
def compile(
    function: Callable[..., Result], *, device: _DeviceChoice = None
) -> Compiled[Result]: ...
@overload
def compile(*, device: _DeviceChoice) -> Callable[[Callable[..., Result]], Compiled[Result]]: ...
def compile(function: Any = None, *, device: _DeviceChoice = None) -> Any:
    """Traces `function` on its first call, and from then on runs its operators as a fused plan.

    Arguments that are arrays may change their values, shapes and dtypes from call to call. Any
    other argument is compiled in, so a new value of it traces the function again.
    """
    return Compiled(function, device) if function else partial(compile, device=device)
