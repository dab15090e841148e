#!/usr/bin/env python3
"""Runs all-MiniLM-L6-v2 on padded batches, beside ONNX Runtime.

Downloads the model. Needs the packages in requirements.txt, and wgops.
"""

import argparse
import sys

import numpy as np
import onnxruntime as ort
import wgops
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

NAME = "Xenova/all-MiniLM-L6-v2"
TOLERANCE = 1e-3
BATCHES = [
    ["Hello."],
    ["A dog runs.", "", "The ferry leaves at six, unless the fog has not lifted by then."],
    ["Short.", "This sentence goes round and round. " * 18],
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=["cpu", "gpu"])
    devices = parser.parse_args().devices
    path = hf_hub_download(NAME, "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
    tokenizer.enable_padding()
    session = ort.InferenceSession(path)
    models = {device: wgops.Model(path, device) for device in devices}
    passed = True
    for sentences in BATCHES:
        encodings = tokenizer.encode_batch(sentences)
        inputs = {
            "input_ids": np.array([each.ids for each in encodings]),
            "attention_mask": np.array([each.attention_mask for each in encodings]),
            "token_type_ids": np.array([each.type_ids for each in encodings]),
        }
        (expected,) = session.run(None, inputs)
        for device, model in models.items():
            error = abs(np.asarray(model(inputs)["last_hidden_state"]) - expected).max()
            print(f"{device}: {expected.shape} within {error:.1e}")
            passed &= error <= TOLERANCE
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
