"""Making tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _core

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._core import Tensor, _DeviceChoice, _Operand


def tensor(data: _Operand, dtype: DTypeLike | None = None, device: _DeviceChoice = None) -> Tensor:
    """Copies an array, a list or another tensor to a device. Python's floats become float32."""
    if dtype is not None:
        from ._arrays import converted  # NumPy is slow to import, and the command needs none.

        data = converted(data, dtype)
    return _core.copy(data, device)


def from_dlpack(source: Any) -> Tensor:
    """A host tensor that shares the memory of a dense array on the CPU, or copies a strided one."""
    try:
        capsule = source.__dlpack__(max_version=(1, 0))
    except TypeError:  # The source is older than DLPack's versions.
        capsule = source.__dlpack__()
    return _core.from_capsule(capsule)
