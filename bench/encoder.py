#!/usr/bin/env python3
"""Times an encoder of all-MiniLM-L6-v2's shape, host to host, in wgops and ONNX Runtime.

The weights are random, so nothing is downloaded. Needs onnx, torch, transformers, onnxruntime and,
for its columns, onnxruntime-ep-webgpu.
"""

import argparse
import json
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from contenders.spec import Array
from contenders.worker import seconds_for
from peers import default_threads

Row = dict[str, Any]
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]
OUTPUT = "last_hidden_state"
TOKENS, HIDDEN, VOCABULARY, OPSET = 128, 384, 30522, 17
CONTENDERS = ["wgops-gpu", "ort-webgpu", "ort-capture", "wgops-cpu", "ort-cpu"]
TOLERANCE = 1e-3


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def export(path: Path) -> None:
    import torch
    from transformers import BertConfig, BertModel

    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=VOCABULARY,
        hidden_size=HIDDEN,
        num_hidden_layers=6,
        num_attention_heads=12,
        intermediate_size=4 * HIDDEN,
        attn_implementation="eager",
    )
    bert = BertModel(config, add_pooling_layer=False)
    # Biases start at zero, and the exporter would merge equal tensors.
    for weights in bert.parameters():
        weights.data += 0.02 * torch.randn_like(weights)

    def encode(ids: Any, mask: Any, types: Any) -> Any:
        penalties = (1.0 - mask[:, None, None, :].float()) * torch.finfo(torch.float32).min
        return bert.encoder(bert.embeddings(ids, types), penalties).last_hidden_state

    encoder = torch.nn.ModuleList([bert]).eval()
    encoder.forward = encode
    torch.onnx.export(
        encoder,
        tuple(torch.from_numpy(x) for x in make_inputs(2).values()),
        path,
        input_names=INPUTS,
        output_names=[OUTPUT],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in [*INPUTS, OUTPUT]},
        opset_version=OPSET,
        dynamo=False,
    )


def make_inputs(batch: int) -> dict[str, Array]:
    random = np.random.default_rng(batch)
    ids = random.integers(0, VOCABULARY, (batch, TOKENS))
    mask = np.arange(TOKENS) < random.integers(TOKENS // 2, TOKENS, (batch, 1))
    return dict(zip(INPUTS, [ids, mask.astype(np.int64), np.zeros_like(ids)], strict=True))


def megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def time_wgops(wgops: Path, device: str, model: Path, batch: int, threads: int) -> Row:
    """The first result and the memory are those of a whole `wgops run`."""
    options = ["--device", device, "--threads", str(threads)]
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for name, x in make_inputs(batch).items():
            np.save(f"{folder}/{name}.npy", x)
            files.append(f"{name}={folder}/{name}.npy")
        start = time.perf_counter()
        run = [str(wgops), "run", str(model), *files, *options, "-o", f"{folder}/y.npy"]
        _, status, usage = os.wait4(subprocess.Popen(run, stdout=sys.stderr).pid, 0)
        first = time.perf_counter() - start
        if status:
            raise RuntimeError("wgops run failed")
        given = [f"--input={file}" for file in files]
        bench = [str(wgops), "bench", str(model), *given, *options, "--json", "/dev/stdout"]
        (case,) = json.loads(subprocess.check_output(bench))["cases"]
        output = np.load(f"{folder}/y.npy")
    times = {"ms": case["host_to_host_us"] / 1e3, "first_s": first}
    return times | {"peak_mb": megabytes(usage), "output": output}


def open_ort(name: str, model: Path, batch: int, threads: int) -> Callable[[], Array]:
    import onnxruntime as ort
    from contenders.onnx_runtime import FASTEST, webgpu_device

    options = ort.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    options.add_free_dimension_override_by_name("batch", batch)
    options.add_free_dimension_override_by_name("tokens", TOKENS)
    if name != "ort-cpu":
        capture = {"enableGraphCapture": str(int(name == "ort-capture"))}
        options.add_provider_for_devices([webgpu_device()], FASTEST | capture)
    session = ort.InferenceSession(model, options, enable_fallback=0)
    inputs = make_inputs(batch)
    if name != "ort-capture":
        return lambda: session.run(None, inputs)[0]

    # A captured graph works only on buffers that stay bound.
    binding = session.io_binding()
    create = session.create_ortvalue_from_shape_and_type
    placed = {key: create(x.shape, x.dtype, "webgpu") for key, x in inputs.items()}
    for key, value in placed.items():
        binding.bind_ortvalue_input(key, value)
    binding.bind_ortvalue_output(OUTPUT, create((batch, TOKENS, HIDDEN), np.float32, "webgpu"))

    def run() -> Any:
        for key, value in placed.items():
            value.update_inplace(inputs[key])
        session.run_with_iobinding(binding)
        return binding.copy_outputs_to_cpu()[0]

    return run


def time_ort(name: str, model: Path, batch: int, threads: int) -> Row:
    """The first result and the memory leave out what Python and the imports take."""
    import contenders.onnx_runtime  # noqa: F401

    before = megabytes(resource.getrusage(resource.RUSAGE_SELF))
    start = time.perf_counter()
    run = open_ort(name, model, batch, threads)
    run()
    first = time.perf_counter() - start
    samples: list[float] = []
    while len(samples) < 7 or sum(samples) < 1:
        samples.append(seconds_for(run))
    peak = megabytes(resource.getrusage(resource.RUSAGE_SELF)) - before
    times = {"ms": 1e3 * statistics.median(samples), "first_s": first}
    return times | {"peak_mb": peak, "output": run()}


def compare(arguments: argparse.Namespace, model: Path, batch: int) -> list[Row]:
    rows: list[Row] = []
    expected = None
    for name in arguments.contenders.split(","):
        job = model, batch, arguments.threads
        try:
            if name.startswith("wgops"):
                row = time_wgops(arguments.wgops, name.removeprefix("wgops-"), *job)
            else:
                row = in_new_process(time_ort, name, *job)
        except Exception as error:
            print(f"{name}: {error}", file=sys.stderr)
            continue
        output = row.pop("output")
        expected = output if expected is None else expected
        difference = float(abs(output - expected).max())
        rows.append({"name": name, "batch": batch, "difference": difference} | row)
    return rows


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contenders", default=",".join(CONTENDERS), help="default: %(default)s")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 16])
    parser.add_argument("--model", type=Path, help="keep the export here, and reuse it")
    parser.add_argument("--wgops", default=Path(__file__).parent.parent / "build" / "wgops")
    parser.add_argument("--threads", type=int, default=default_threads(), help="on the CPU")
    parser.add_argument("--json", type=Path, help="write the results here too")
    arguments = parser.parse_args()
    if unknown := set(arguments.contenders.split(",")) - set(CONTENDERS):
        parser.error(f"no contender is called {', '.join(unknown)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        model = arguments.model or Path(folder) / "encoder.onnx"
        if not model.exists():
            in_new_process(export, model)
        rows = [row for batch in arguments.batches for row in compare(arguments, model, batch)]
    print("| Input | Runtime | Host to host | First result | Peak memory | From the first by |")
    print("|---|---|---:|---:|---:|---:|")
    for row in rows:
        print(
            f"| {row['batch']} x {TOKENS} | {row['name']} | {row['ms']:.2f} ms "
            f"| {row['first_s']:.2f} s | {row['peak_mb']:.0f} MB | {row['difference']:.1e} |"
        )
    if arguments.json:
        arguments.json.write_text(json.dumps({"format": 1, "rows": rows}, indent=1))
    return not rows or not all(row["difference"] <= TOLERANCE for row in rows)


if __name__ == "__main__":
    sys.exit(main())
