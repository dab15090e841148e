#!/usr/bin/env python3
"""Times every operator at tiny, odd and large sizes across dtypes, and lists the slowest corners.

Cases are ranked by their distance from the ceiling, and with --peers from the best peer too.
If it is cut off, it lists what it has. Options that are not listed go to `wgops bench`.
"""

import argparse
import contextlib
import fnmatch
import json
import signal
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
INTERFACES = {"plan": "in a plan", "call": "as C calls", "python": "from Python"}
# Few enough that a peer meets the machine as wgops did, and enough to repay opening the device.
BATCH = 50


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--through", default="plan", help="any of plan,call,python")
    parser.add_argument("--peers", default="", help=f"any of {','.join(PEERS)}")
    parser.add_argument("--case", default="*", help="such as Add-float16-tiny or '*-odd'")
    parser.add_argument("--threads", type=int, default=default_threads(), help="on the CPU")
    parser.add_argument("--wgops", default=Path(__file__).parent.parent / "build" / "wgops")
    parser.add_argument("--worst", type=int, default=30, help="how many cases to list")
    parser.add_argument("--json", type=Path, help="write every result here too")
    return parser.parse_known_args()


def list_cases(wgops: str, folder: Path, pattern: str) -> list[Row]:
    listing = folder / "ops.json"
    subprocess.run([wgops, "ops", "--json", listing], check=True, stdout=subprocess.DEVNULL)
    return [
        {"name": name, **case_for(op, dtype, shape)}
        for size, shape in SIZES.items()
        for op in json.loads(listing.read_text())["ops"]
        if op["name"] not in ON_THE_HOST
        for dtype in dtypes_for(op["name"])
        if fnmatch.fnmatchcase(name := f"{op['name']}-{dtype}-{size}", pattern)
    ]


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
    speedups = [ratio for peer in row.get("peers", {}) if (ratio := speedup(row, peer))]
    return 1 / min(speedups) if speedups else None


def time_batch(arguments: argparse.Namespace, command: list[str]) -> dict[str, list[Row]]:
    """Peers and Python are compared with the first interface of C, and by the host's clock."""
    interfaces = arguments.through.split(",")
    options = {"plan": ["--wall"] if arguments.peers or "python" in interfaces else []}
    options["call"] = ["--calls"]
    of_c = [each for each in options if each in interfaces] or ["call"]
    results = {each: time_wgops([*command, *options[each]])["cases"] for each in of_c}
    timed = [row for row in results[of_c[0]] if row["status"] == "ok"]
    if "python" in interfaces:
        results["python"] = time_binding(timed, arguments.device)
    for peer in filter(None, arguments.peers.split(",")):
        time_peer(peer, arguments.threads, timed)
    return results


def main() -> int:
    arguments, for_wgops = parse_arguments()
    for_wgops += ["--device", arguments.device, "--threads", str(arguments.threads)]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    results: dict[str, list[Row]] = {interface: [] for interface in INTERFACES}
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(KeyboardInterrupt):
        cases = list_cases(arguments.wgops, Path(folder), arguments.case)
        if not cases:
            sys.exit(f"no case matches '{arguments.case}'")
        spec = Path(folder) / "sweep.json"
        for first in range(0, len(cases), BATCH):
            spec.write_text(json.dumps({"cases": cases[first : first + BATCH]}))
            command = [str(arguments.wgops), "bench", str(spec), *for_wgops]
            for interface, rows in time_batch(arguments, command).items():
                results[interface] += rows

    if arguments.json:
        arguments.json.write_text(json.dumps({"format": 1, **results}, indent=1))
    for interface, title in INTERFACES.items():
        print_worst(f"the ceiling, {title}", results[interface], over_ceiling, arguments.worst)
    every_row = [row for rows in results.values() for row in rows]
    print_worst("the best peer's", every_row, over_best_peer, arguments.worst)
    for row in every_row:
        if row["status"] != "ok":
            print(f"{row['status']}: {row['name']}")
    return any(row["status"] == "wrong" for row in every_row)


if __name__ == "__main__":
    sys.exit(main())
