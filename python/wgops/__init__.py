"""ONNX operators and models on any GPU through WebGPU, and on the CPU where there is none."""

from ._compile import Compiled, compile
from ._core import (
    BadValueError,
    Device,
    DeviceError,
    Error,
    FileError,
    InvalidError,
    Operator,
    OutOfMemoryError,
    Tensor,
    UnsupportedError,
    __version__,
    device,
    devices,
    set_default_device,
)
from ._model import Model, Port
from ._operators import *  # noqa: F403
from ._tensors import from_dlpack, tensor

# The operators are left out, as some are named like Python's built-in functions.
__all__ = [
    "BadValueError",
    "Compiled",
    "Device",
    "DeviceError",
    "Error",
    "FileError",
    "InvalidError",
    "Model",
    "Operator",
    "OutOfMemoryError",
    "Port",
    "Tensor",
    "UnsupportedError",
    "__version__",
    "compile",
    "device",
    "devices",
    "from_dlpack",
    "set_default_device",
    "tensor",
]
