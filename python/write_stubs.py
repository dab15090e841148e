"""Writes the stubs of the operators, from the table of the library that was just built."""

import sys
from collections.abc import Iterator
from pathlib import Path

from wgops._core import operators
from wgops._operators import python_name

HEADER = """\
from collections.abc import Sequence
from typing import overload

from ._core import Tensor, _Attribute, _DeviceChoice, _Operand
"""


def parameters(inputs: str, attributes: str) -> Iterator[str]:
    for entry in inputs.split():
        if entry.endswith("..."):
            yield f"*{entry[:-3]}: _Operand | Sequence[_Operand]"
        else:
            yield f"{entry[:-1]}: _Operand | None = None" if "?" in entry else f"{entry}: _Operand"
    if "..." not in inputs:
        yield "*"
    for entry in attributes.split():
        name, _, default = entry.rstrip("?").partition("=")
        literal = repr(default) if default[:1].isalpha() else default or "None"
        yield f"{name}: _Attribute" + (f" = {literal}" if name != entry else "")
    yield "device: _DeviceChoice = None"


def stub(name: str, inputs: str, outputs: str, attributes: str) -> str:
    start = f"def {python_name(name)}({', '.join(parameters(inputs, attributes))}"
    body = f'\n    """ONNX\'s {name}."""\n'
    if "..." in outputs:
        return f"{start}) -> tuple[Tensor, ...]:{body}"
    first = f"{start}) -> Tensor:{body}"
    if "?" not in outputs:
        return first
    return f"@overload\n{first}@overload\n{start}, outputs: int) -> tuple[Tensor, ...]:{body}"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join([HEADER, *(stub(*row) for row in operators())]))
