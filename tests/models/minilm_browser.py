#!/usr/bin/env python3
"""Exports all-MiniLM-L6-v2, and compares its embeddings in Chromium with ONNX Runtime's.

Downloads the model. Needs Chromium, the built command, and the packages in requirements.txt.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime as ort
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

sys.path.append(str(Path(__file__).parent.parent))

from browser import run_jobs
from command import wgops

NAME = "Xenova/all-MiniLM-L6-v2"
TOKENS, TOLERANCE = 16, 1e-3
SENTENCES = ["A dog runs.", "The ferry leaves at six, unless the fog has not lifted."]


def inputs_for(tokenizer, sentence):
    tokens = tokenizer.encode(sentence)
    rows = {
        "input_ids": tokens.ids,
        "attention_mask": tokens.attention_mask,
        "token_type_ids": tokens.type_ids,
    }
    return {name: np.array([row], np.int64) for name, row in rows.items()}


def embedding(states, inputs):
    total = inputs["attention_mask"][0] @ states.reshape(TOKENS, -1)
    return total / np.linalg.norm(total)


def run_in_chromium(model, runs, root):
    for name, array in runs[0].items():
        np.save(root / f"{name}.npy", array)
    wgops("export", model, *(f"{name}={root / name}.npy" for name in runs[0]), "-o", root / "plan")
    return run_jobs(root, {"model": {"folder": "plan", "runs": runs}})["model"]


def main():
    model = hf_hub_download(NAME, "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
    tokenizer.enable_padding(length=TOKENS)
    runs = [inputs_for(tokenizer, sentence) for sentence in SENTENCES]
    with tempfile.TemporaryDirectory() as root:
        results = run_in_chromium(model, runs, Path(root))
    session = ort.InferenceSession(model)
    passed = True
    for inputs, result in zip(runs, results, strict=False):
        if "error" in result:
            sys.exit(result["error"])
        (expected,) = session.run(None, inputs)
        actual = result["outputs"]["last_hidden_state"]
        error = abs(actual - expected.ravel()).max()
        pooled = abs(embedding(actual, inputs) - embedding(expected, inputs)).max()
        print(f"hidden states within {error:.1e}, embedding within {pooled:.1e}")
        passed &= error <= TOLERANCE
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
