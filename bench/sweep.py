#!/usr/bin/env python3
"""Times every operator at tiny, odd and large sizes across dtypes, and lists the slowest corners.

Cases are ranked by their distance from the ceiling, and with --peers from the best peer too.
Options that are not listed, such as --case and --threads, go to `wgops bench`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from contenders.recipes import ON_THE_HOST, case_for, dtypes_for
from contenders.spec import read_case
from contenders.worker import PEERS, seconds_per_run
from peers import default_threads, speedup, time_peer, time_wgops

Row = dict[str, Any]

SIZES = {"tiny": [1, 4, 3, 5], "odd": [3, 20, 67, 131], "large": [5, 24, 176, 336]}


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--through", default="plan", help="any of plan,call,python")
    parser.add_argument("--peers", default="", help=f"any of {','.join(PEERS)}")
    parser.add_argument("--wgops", default=Path(__file__).parent.parent / "build" / "wgops")
    parser.add_argument("--worst", type=int, default=30, help="how many cases to list")
    parser.add_argument("--json", type=Path, help="write every result here too")
    return parser.parse_known_args()


def write_spec(wgops: str, folder: Path) -> Path:
    listing, spec = folder / "ops.json", folder / "sweep.json"
    subprocess.run([wgops, "ops", "--json", listing], check=True, stdout=subprocess.DEVNULL)
    cases = [
        {"name": f"{op['name']}-{dtype}-{size}", **case_for(op, dtype, shape)}
        for op in json.loads(listing.read_text())["ops"]
        if op["name"] not in ON_THE_HOST
        for dtype in dtypes_for(op["name"])
        for size, shape in SIZES.items()
    ]
    spec.write_text(json.dumps({"cases": cases}))
    return spec


def time_binding(rows: list[Row], device: str) -> list[Row]:
    from contenders.binding import with_binding  # Only this needs the package to be installed.

    def seconds(row: Row) -> float:
        return seconds_per_run(with_binding(read_case(row["file"], row["name"], row["op"]), device))

    return [row | {"time_us": 1e6 * seconds(row)} for row in rows]


def print_worst(
    title: str, rows: list[Row], gap: Callable[[Row], float | None], count: int
) -> None:
    gaps = sorted(((found, row["name"], row) for row in rows if (found := gap(row))), reverse=True)
    if not gaps:
        return
    mean = statistics.geometric_mean(found for found, _, _ in gaps)
    far = sum(found > 2 for found, _, _ in gaps)
    print(f"Time over {title}: geometric mean {mean:.2f}x; {far} of {len(gaps)} past 2x")
    for found, name, row in gaps[:count]:
        kernels = " ".join(kernel["name"] for kernel in row["kernels"])
        print(f"  {found:6.2f}x {row['time_us']:9.1f} us  {name:44} {kernels}")


def over_ceiling(row: Row) -> float | None:
    return row["time_us"] / row["ceiling_us"] if row.get("ceiling_us") else None


def over_best_peer(row: Row) -> float | None:
    speedups = [ratio for peer in row["peers"] if (ratio := speedup(row, peer))]
    return 1 / min(speedups) if speedups else None


def main() -> int:
    arguments, for_wgops = parse_arguments()
    interfaces = arguments.through.split(",")
    with tempfile.TemporaryDirectory() as folder:
        spec = write_spec(arguments.wgops, Path(folder))
        command = [arguments.wgops, "bench", str(spec), "--device", arguments.device, *for_wgops]
        # Peers and Python are timed by the host's clock, so their ceilings must be too.
        on_host = arguments.peers or "python" in interfaces
        rows = time_wgops([*command, *(["--wall"] if on_host else [])])["cases"]
        timed = [row | {"peers": {}} for row in rows if row["status"] == "ok"]
        calls = time_wgops([*command, "--calls"])["cases"] if "call" in interfaces else []
        for peer in filter(None, arguments.peers.split(",")):
            time_peer(peer, default_threads(), timed)
        from_python = time_binding(timed, arguments.device) if "python" in interfaces else []

    for title, results in ("in a plan", timed), ("as C calls", calls), ("from Python", from_python):
        print_worst(f"the ceiling, {title}", results, over_ceiling, arguments.worst)
    print_worst("the best peer's", timed, over_best_peer, arguments.worst)
    failed = [row for row in rows if row["status"] != "ok"]
    for row in failed:
        print(f"{row['status']}: {row['name']}")
    if arguments.json:
        results = {"format": 1, "plan": timed, "call": calls, "python": from_python}
        arguments.json.write_text(json.dumps(results, indent=1))
    return any(row["status"] == "wrong" for row in failed)


if __name__ == "__main__":
    sys.exit(main())
