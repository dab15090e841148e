"""Drives the built command, and writes specs for it."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WGOPS = Path(os.environ.get("WGOPS", ROOT / "build/wgops")).resolve()
SHARED = ROOT.parent / "shared"
DEVICES = ["cpu", "gpu"]


def wgops(*arguments, status=0, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
    done = subprocess.run([WGOPS, *map(str, arguments)], check=False, **streams | options)
    assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
    return done


def tensor(*shape, dtype="float32", **fields):
    return {"dtype": dtype, "shape": shape, **fields}


def values(items, dtype="float32", **fields):
    return tensor(len(items), dtype=dtype, data={"kind": "values", "values": items}, **fields)


def case(op="Atan", name="a-case", inputs=None, **fields):
    return {"name": name, "op": op, "inputs": inputs or {"x": tensor(100)}, **fields}


def write_spec(path, *cases, **fields):
    path.write_text(json.dumps({**fields, "cases": cases}))
    return path


def results(command, spec, *options, device="cpu", status=0):
    """The cases that `bench` or `tune` writes as JSON."""
    done = wgops(
        command, spec, "--device", device, "--json", "/dev/stdout", *options, status=status
    )
    return json.loads(done.stdout)["cases"]
