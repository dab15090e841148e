"""What the extension asks of NumPy. Dense arrays of ordinary dtypes never come here."""

from functools import cache
from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy the names of bfloat16 and the smaller types.
import numpy as np
from numpy.typing import NDArray

_NUMPY_NAMES = {
    "float4e2m1": "float4_e2m1fn",
    "float8e4m3fn": "float8_e4m3fn",
    "float8e4m3fnuz": "float8_e4m3fnuz",
    "float8e5m2": "float8_e5m2",
    "float8e5m2fnuz": "float8_e5m2fnuz",
    "float8e8m0": "float8_e8m0fnu",
}
_WGOPS_NAMES = {theirs: ours for ours, theirs in _NUMPY_NAMES.items()}
# These count bytes, where the library's short names count bits: to it, "i8" is int8.
_NUMPY_CODES = {"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"}

# NumPy gives each of these a byte, and wgops packs them at these bits of one.
_PACKED_AT = {
    name: np.arange(0, 8, bits, dtype=np.uint8)
    for name, bits in {"int4": 4, "uint4": 4, "float4e2m1": 4, "int2": 2, "uint2": 2}.items()
}


@cache
def numpy_dtype(name: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(_NUMPY_NAMES.get(name, name))
    return dtype


@cache
def _wgops_name(dtype: np.dtype[Any]) -> str:
    return _WGOPS_NAMES.get(dtype.name, dtype.name)


def view(memory: Any, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """The array of a tensor's bytes. It shares them unless they are packed."""
    shifts = _PACKED_AT.get(name)
    if shifts is not None:
        memory = np.frombuffer(memory, np.uint8)[:, None] >> shifts & (1 << shifts[1]) - 1
    return np.ndarray(shape, numpy_dtype(name), memory)


def dense(data: Any) -> tuple[NDArray[np.uint8], str, tuple[int, ...]]:
    """The bytes, dtype and shape of anything that NumPy reads."""
    if isinstance(data, type | np.dtype):
        raise TypeError("a dtype is an attribute, and goes by keyword, as in to=np.float16")
    array = np.asarray(data)
    if array.dtype.kind in "OSUMm" or array.dtype.names:
        raise TypeError(f"expected an array of numbers, not {type(data).__name__} ({array.dtype})")
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    if dtype == np.float64 and type(data) in (float, list, tuple):
        # GPUs have no float64, and an empty list is most often a shape.
        dtype = np.dtype(np.float32 if array.size else np.int64)
    flat = array.astype(dtype, "C", copy=not array.flags.aligned).reshape(-1).view(np.uint8)
    name = _wgops_name(dtype)
    shifts = _PACKED_AT.get(name)
    if shifts is not None:
        groups = np.pad(flat, (0, -flat.size % shifts.size)).reshape(-1, shifts.size)
        flat = ((groups & (1 << shifts[1]) - 1) << shifts).sum(axis=1, dtype=np.uint8)
    return flat, name, array.shape


def attribute(name: str, value: Any) -> Any:
    """A number, text, tuple or array for `value`. Only an attribute called value has a dtype."""
    if isinstance(value, type | np.dtype) or (isinstance(value, str) and value in _NUMPY_CODES):
        return _wgops_name(np.dtype(value))
    if isinstance(value, np.ndarray | np.generic) and name != "value":
        value = value.tolist()
    return tuple(value) if isinstance(value, list | range) else value


def item(tensor: Any) -> Any:
    return np.asarray(tensor).item()


def converted(data: Any, dtype: Any) -> NDArray[Any]:
    return np.asarray(data, numpy_dtype(dtype))
