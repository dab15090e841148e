#!/usr/bin/env python3
"""Times wgops beside its peers on any spec, and prints a Markdown table.

Needs numpy and onnx, and for their columns torch, onnxruntime and onnxruntime-ep-webgpu.
Options that are not listed, such as --case and --preset, go to `wgops bench`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from contenders.worker import PEERS, Worker

Row = dict[str, Any]


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, usage="%(prog)s SPEC... [OPTION]...", allow_abbrev=False
    )
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--wgops", default=Path(__file__).parent.parent / "build" / "wgops")
    parser.add_argument("--threads", type=int, default=default_threads(), help="on the CPU")
    parser.add_argument("--json", type=Path, help="write the results here too")
    arguments, for_wgops = parser.parse_known_args()
    arguments.peers = arguments.peers.split(",")
    if unknown := set(arguments.peers) - set(PEERS):
        parser.error(f"no peer is called {', '.join(unknown)}; there are {', '.join(PEERS)}")
    return arguments, for_wgops


def default_threads() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def time_wgops(command: list[str]) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "result.json"
        status = subprocess.run([*command, "--json", path], stdout=sys.stderr).returncode
        if not path.exists():
            sys.exit(status or 2)
        report: Row = json.loads(path.read_text())
    return report


def time_peer(peer: str, threads: int, rows: list[Row]) -> None:
    with Worker(peer, threads) as worker:
        for row in rows:
            result = worker.time(row["file"], row["name"], row["op"])
            row.setdefault("peers", {})[peer] = result
            print(peer, row["name"], *result.values(), file=sys.stderr)


def speedup(row: Row, peer: str) -> float | None:
    time = row["peers"][peer].get("time_us")
    return time / row["time_us"] if time and row["status"] == "ok" else None


def summarise(rows: list[Row], peer: str) -> Row:
    ratios = [ratio for row in rows if (ratio := speedup(row, peer))]
    if not ratios:
        return {"cases": 0}
    return {"cases": len(ratios), "mean": statistics.geometric_mean(ratios), "least": min(ratios)}


def compare(device: str, peers: list[str], threads: int, command: list[str]) -> Row:
    report = time_wgops([*command, "--wall", "--device", device, "--threads", str(threads)])
    # An empty case has no work to compare.
    rows = [row for row in report["cases"] if row["status"] != "ok" or row["bytes_written"]]
    for peer in peers:
        time_peer(peer, threads, rows)
    speedups = {peer: summarise(rows, peer) for peer in peers}
    return {"device": report["device"], "cases": rows, "speedups": speedups}


def microseconds(time: float) -> str:
    return f"{time:.1f}" if time < 100 else f"{time:,.0f}"


def peer_cell(row: Row, peer: str) -> str:
    time, ratio = row["peers"][peer].get("time_us"), speedup(row, peer)
    return (microseconds(time) if time else "n/a") + (f" ({ratio:.2f}x)" if ratio else "")


def print_table(comparison: Row) -> None:
    peers = comparison["speedups"]
    table = [["Case", "wgops", *(PEERS[peer].title for peer in peers)]]
    table.append(["---", *["---:"] * (len(peers) + 1)])
    for row in comparison["cases"]:
        own = microseconds(row["time_us"]) if row["status"] == "ok" else row["status"]
        name = row["name"].replace("|", "\\|")
        table.append([name, own, *(peer_cell(row, peer) for peer in peers)])
    for title, key in ("Geometric mean", "mean"), ("Least", "least"):
        cells = [f"**{ratios[key]:.2f}x**" if key in ratios else "n/a" for ratios in peers.values()]
        table.append([f"**{title}**", "", *cells])
    print(f"{comparison['device']['name']}: microseconds per run, and each peer's over wgops's.\n")
    print(*(f"| {' | '.join(cells)} |" for cells in table), "", sep="\n", flush=True)


def main() -> int:
    arguments, for_wgops = parse_arguments()
    command = [str(arguments.wgops), "bench", *for_wgops]
    comparisons = []
    for device in "gpu", "cpu":
        if peers := [peer for peer in arguments.peers if PEERS[peer].device == device]:
            comparisons.append(compare(device, peers, arguments.threads, command))
            print_table(comparisons[-1])
    if arguments.json:
        document = {"format": 1, "threads": arguments.threads, "comparisons": comparisons}
        arguments.json.write_text(json.dumps(document, indent=1))
    return any(row["status"] == "wrong" for each in comparisons for row in each["cases"])


if __name__ == "__main__":
    sys.exit(main())
