#!/usr/bin/env python3
"""Decodes with DistilGPT2 token by token, its cache staying on the device, beside ONNX Runtime.

Downloads the model. Needs the packages in requirements.txt, and wgops.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime as ort
import torch
import wgops
from transformers import AutoTokenizer, DynamicCache, GPT2LMHeadModel

NAME = "distilbert/distilgpt2"
PROMPT = "The quickest way across the river is"
OPSET, TOLERANCE = 17, 1e-3


class Step(torch.nn.Module):
    """Takes and gives the cache as plain tensors: the keys and values of each layer in turn."""

    def __init__(self):
        super().__init__()
        self.model = GPT2LMHeadModel.from_pretrained(NAME, attn_implementation="eager")

    def forward(self, ids, positions, mask, *past):
        cache = DynamicCache(zip(past[::2], past[1::2], strict=True))
        output = self.model(ids, cache, attention_mask=mask, position_ids=positions)
        return output.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


def export(path):
    step = Step().eval()
    config = step.model.config
    parts = [f"{kind}_{i}" for i in range(config.n_layer) for kind in ("keys", "values")]
    past = [torch.zeros(1, config.n_head, 2, config.n_embd // config.n_head) for _ in parts]
    given = step_inputs([1, 2, 3], 2)
    axes = {"ids": {1: "new"}, "positions": {1: "new"}, "mask": {1: "all"}}
    torch.onnx.export(
        step,
        (*map(torch.from_numpy, given.values()), *past),
        path,
        input_names=[*given, *(f"past_{part}" for part in parts)],
        output_names=["logits", *parts],
        dynamic_axes=axes | {f"past_{part}": {2: "past"} for part in parts},
        opset_version=OPSET,
        dynamo=False,
    )


def step_inputs(tokens, past):
    total = past + len(tokens)
    rows = {"ids": tokens, "positions": range(past, total), "mask": [1] * total}
    return {name: np.array([row], np.int64) for name, row in rows.items()}


def decode(run, empty_cache, tokens, count):
    """Takes the likeliest token each time, and yields it with all the logits."""
    cache, past = empty_cache, 0
    for _ in range(count):
        outputs = run(step_inputs(tokens, past) | cache)
        logits = np.asarray(outputs.pop("logits"))
        cache = {f"past_{name}": x for name, x in outputs.items()}
        past, tokens = past + len(tokens), [int(logits[0, -1].argmax())]
        yield tokens[0], logits


def check(path, devices, count):
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    prompt = tokenizer.encode(PROMPT)
    session = ort.InferenceSession(path)
    names = [output.name for output in session.get_outputs()]
    empty = {
        port.name: np.zeros([0 if size == "past" else size for size in port.shape], np.float32)
        for port in session.get_inputs()
        if port.name.startswith("past_")
    }

    def run_peer(inputs):
        return dict(zip(names, session.run(None, inputs), strict=True))

    expected = list(decode(run_peer, empty, prompt, count))
    passed = True
    for device in devices:
        start = time.perf_counter()
        actual = list(decode(wgops.Model(path, device=device), empty, prompt, count))
        seconds = time.perf_counter() - start
        error = np.max([abs(a - e).max() for (_, a), (_, e) in zip(actual, expected, strict=True)])
        text = tokenizer.decode([token for token, _ in actual])
        print(f"{device}: logits within {error:.1e}, in {seconds:.1f} s: {PROMPT + text!r}")
        passed &= error <= TOLERANCE
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=["cpu", "gpu"])
    parser.add_argument("--tokens", type=int, default=12)
    parser.add_argument("--model", type=Path, help="keep the export here, and reuse it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = arguments.model or Path(folder) / "gpt2.onnx"
        if not path.exists():
            export(path)
        return 0 if check(path, arguments.devices, arguments.tokens) else 1


if __name__ == "__main__":
    sys.exit(main())
