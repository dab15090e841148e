"""A callable for each row of the operator table. The build writes their stubs."""

import keyword
import re

from ._core import Operator, operators

_ONE_WORD = {"ArgMax", "ArgMin", "CumSum", "IsInf", "IsNaN", "MatMul", "PRelu"}


def python_name(name: str) -> str:
    """GatherND is gather_nd, RMSNormalization is rms_normalization, and Not is not_."""
    if name not in _ONE_WORD:
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return name.lower() + "_" * keyword.iskeyword(name.lower())


_by_name = {python_name(name): Operator(name) for name, *_ in operators()}
globals().update(_by_name)
__all__ = list(_by_name)
