#!/usr/bin/env python3
"""Finds the sentence nearest in meaning to a question, with all-MiniLM-L6-v2.

    pip install huggingface_hub 'tokenizers<1'
    python3 examples/nearest_sentence.py "What should I cook tonight?"

The first run downloads the model, which is 90 MB.
"""

import sys

import numpy as np
import wgops
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

NAME = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "The last train leaves at midnight.",
    "Fry the onions, then add rice and stock.",
    "Heavy rain is expected over the weekend.",
    "Our goalkeeper saved two penalties.",
]
question = " ".join(sys.argv[1:]) or "Will I need an umbrella?"

tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
tokenizer.enable_padding()
encodings = tokenizer.encode_batch([question, *SENTENCES])
ids = np.array([each.ids for each in encodings])
mask = np.array([each.attention_mask for each in encodings])

model = wgops.Model(hf_hub_download(NAME, "onnx/model.onnx"))
outputs = model({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})

# A sentence's meaning is the direction of the sum of its tokens' states, padding aside.
meanings = (np.asarray(outputs["last_hidden_state"]) * mask[..., None]).sum(axis=1)
meanings /= np.linalg.norm(meanings, axis=1, keepdims=True)
likeness = meanings[1:] @ meanings[0]
print(f"{SENTENCES[likeness.argmax()]} (cosine {likeness.max():.2f})")
