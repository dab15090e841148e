#!/usr/bin/env python3
"""Times single operators from C, from Python and in NumPy, and prints a Markdown table.

Each call makes a new output. The figure for C is that of `wgops bench --calls`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import wgops

SIZES = [16, 1 << 22]
# The operator and its inputs, then the same in Python and in NumPy.
CALLS = [
    ("Atan", "x", "wgops.atan(x)", "np.arctan(x)"),
    ("Add", "a b", "wgops.add(a, b)", "np.add(a, b)"),
    ("Where", "condition x y", "wgops.where(condition, x, y)", "np.where(condition, x, y)"),
]


def make_inputs(names: str, size: int) -> dict[str, Any]:
    normal = np.random.default_rng(0).standard_normal
    return {
        name: normal(size) > 0 if name == "condition" else normal(size, np.float32)
        for name in names.split()
    }


def time_c(op: str, arrays: dict[str, Any], device: str) -> float:
    inputs = {name: {"dtype": x.dtype.name, "shape": x.shape} for name, x in arrays.items()}
    with tempfile.TemporaryDirectory() as folder:
        spec, result = Path(folder, "spec.json"), Path(folder, "result.json")
        spec.write_text(json.dumps({"cases": [{"name": op, "op": op, "inputs": inputs}]}))
        command = ["bench", str(spec), "--calls", "--device", device, "--json", str(result)]
        subprocess.run([sys.executable, "-m", "wgops", *command], check=True, capture_output=True)
        return float(json.loads(result.read_text())["cases"][0]["time_us"])


def time_python(statement: str, inputs: dict[str, Any]) -> float:
    """The median time of a call, over batches of about 10 ms that each end with a wait."""
    timer = timeit.Timer(statement, globals={"np": np, "wgops": wgops, **inputs})

    def batch(calls: int) -> float:
        return (timer.timeit(calls) + timeit.timeit(wgops.device().wait, number=1)) / calls

    batch(3)
    calls = max(1, round(0.01 / batch(5)))
    return statistics.median(batch(calls) for _ in range(11)) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="default: %(default)s")
    device = parser.parse_args().device
    wgops.set_default_device(device)
    print(f"Microseconds a call, on {wgops.device().name} ({wgops.device().driver})\n")
    print("| Operator | Elements | C | Python, tensors | Python, arrays | NumPy |")
    print("|---|--:|--:|--:|--:|--:|")
    for size in SIZES:
        for op, names, ours, numpys in CALLS:
            arrays = make_inputs(names, size)
            tensors = {name: wgops.tensor(array) for name, array in arrays.items()}
            times = [
                time_c(op, arrays, device),
                time_python(ours, tensors),
                time_python(ours, arrays),
                time_python(numpys, arrays),
            ]
            cells = [f"{time:,.2f}" if time < 100 else f"{time:,.0f}" for time in times]
            print(f"| {op} | {size:,} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
