"""Tracing a Python function into a fused plan."""

from __future__ import annotations

from functools import lru_cache, partial, update_wrapper
from itertools import count
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from . import _core
from ._core import Tensor, Value

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ._core import Device, _DeviceChoice

Result = TypeVar("Result")

_MOST_TRACES = 64
_ARRAY = object()  # Marks the place of an input or output of the plan.


@lru_cache
def _is_array(kind: type) -> bool:
    return kind is list or (hasattr(kind, "__array__") and not issubclass(kind, float))


def _holds_arrays(value: Any) -> bool:
    """Numbers make a list one array, and a tuple one setting. Arrays make either a container."""
    if isinstance(value, tuple):
        return any(type(item) is list or _holds_arrays(item) for item in value)
    kind: type = type(value)
    if kind is list:
        return bool(value) and _holds_arrays(value[0])
    return (
        kind is Value or isinstance(value, dict) or (_is_array(kind) and hasattr(value, "__len__"))
    )


def _take_apart(value: Any, arrays: list[Any], *, is_result: bool = False) -> Any:
    """Appends the arrays within `value`, and returns a hashable pattern of the rest."""
    kind: type = type(value)
    if isinstance(value, dict):
        items = _take_apart(tuple(value.values()), arrays, is_result=is_result)
        return dict, (tuple(value), items)
    if isinstance(value, (tuple, list)) and (is_result or _holds_arrays(value)):
        return kind, tuple([_take_apart(item, arrays, is_result=is_result) for item in value])
    if is_result or _is_array(kind):
        arrays.append(value)
        return _ARRAY
    # Equal values can still differ: 1 from 1.0, and 0.0 from -0.0.
    return None, (value, kind, isinstance(value, (float, tuple)) and repr(value))


def _put_together(pattern: Any, arrays: Iterator[Any]) -> Any:
    if pattern is _ARRAY:
        return next(arrays)
    kind, parts = pattern
    if kind is None:
        return parts[0]
    if kind is dict:
        return dict(zip(parts[0], _put_together(parts[1], arrays), strict=True))
    make = getattr(kind, "_make", kind)  # Named tuples have _make.
    return make([_put_together(part, arrays) for part in parts])


class Compiled(Generic[Result]):
    """A function that runs as one plan. See compile()."""

    def __init__(self, function: Callable[..., Result], device: _DeviceChoice = None) -> None:
        update_wrapper(self, function)
        self._function = function
        self._device = device
        self._traces = lru_cache(_MOST_TRACES)(self._trace)
        self._latest: _core.Plan | None = None

    def _trace(self, device: Device, pattern: Any, keyword_pattern: Any) -> tuple[_core.Plan, Any]:
        graph = _core.Graph()
        inputs = (graph.input(str(number)) for number in count())
        args = [_put_together(part, inputs) for part in pattern]
        keywords = _put_together(keyword_pattern, inputs) if keyword_pattern else {}
        outputs: list[Any] = []
        result = _take_apart(self._function(*args, **keywords), outputs, is_result=True)
        for number, output in enumerate(outputs):
            graph.output(str(number), output)
        return _core.Plan(graph, device), result

    def __call__(self, *args: Any, **keywords: Any) -> Result:
        inputs: list[Any] = []
        pattern = []
        for value in args:
            if type(value) is Tensor:  # The usual case, without a call.
                inputs.append(value)
                pattern.append(_ARRAY)
            else:
                pattern.append(_take_apart(value, inputs))
        keyword_pattern = _take_apart(keywords, inputs) if keywords else None
        device = self._device
        for value in inputs:
            if type(value) is Value:  # Another function is being traced, and takes this one in.
                return self._function(*args, **keywords)
            if type(value) is Tensor and device is None:
                device = value.device
        plan, result = self._traces(_core.device(device), tuple(pattern), keyword_pattern)
        self._latest = plan
        arranged: Result = _put_together(result, iter(plan(*inputs)))
        return arranged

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
