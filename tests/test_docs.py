"""Runs the examples of the README and the docs, a page at a time, in a scratch folder.

A page's Python blocks share their variables. An indented block counts as a shell block, and those
run if they call wgops. A comment on the line before a block changes how it is checked:

    <!-- not run: REASON -->  for one that needs a download or a build
    <!-- from: PATH -->       for an excerpt, which must be in that file
"""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
import wgops
from command import DEVICES, ROOT, WGOPS

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(
    r"^(?:<!-- (?P<marker>not run|from): (?P<detail>[^\n]+) -->\n+)?"
    r"(?:```(?P<language>\w*)\n(?P<fenced>.*?)^```|(?<=\n\n)(?P<indented>(?: {4}[^\n]*\n)+))",
    re.MULTILINE | re.DOTALL,
)
CALLS_WGOPS = re.compile(r"^ *(\w+=\S* )*(build/)?wgops ", re.MULTILINE)

MODEL = """<ir_version: 9, opset_import: ["" : 20]>
    tiny (int64[batch_size, sequence_length] input_ids,
          int64[batch_size, sequence_length] attention_mask) => (float[?, ?, 2] last_hidden_state) {
        table = Constant<value = float[4, 2] {1, 2, 3, 4, 5, 6, 7, 8}>()
        ids = Mul(input_ids, attention_mask)
        last_hidden_state = Gather(table, ids)
    }"""


def shell(script):
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"


def make_the_readers_files():
    for name, target in {"bench": ROOT / "bench", "build": WGOPS.parent}.items():
        Path(name).symlink_to(target)
    np.save("table.npy", np.arange(16, dtype=np.float32).reshape(4, 4))
    np.save("ids.npy", np.array([[3, 1, 2]]))
    np.save("mask.npy", np.array([[1, 1, 0]]))
    np.save("x.npy", np.linspace(-8, 8, 5, dtype=np.float32))
    np.save("six.npy", np.float32(6))
    onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
    ports = "(int64[1, 3] input_ids, int64[1, 3] attention_mask)"
    pack = f"""<ir_version: 9, opset_import: ["" : 20]> pack (int64[1, 3] x) => {ports} {{
        input_ids = Identity(x)
        attention_mask = Sign(x)
    }}"""
    onnx.save(onnx.parser.parse_model(pack), "pack.onnx")
    shell("wgops run pack.onnx ids.npy -o inputs.safetensors --device cpu")


def run_c(code):
    Path("example.c").write_text(code)
    library = f"-L'{WGOPS.parent}' -Wl,-rpath,'{WGOPS.parent}' -lwgops"
    shell(f"cc -Wall -Werror -I'{ROOT}/include' example.c {library} -o example\n./example")


def examples(page):
    """The language and code of each block that can run."""
    for block in BLOCK.finditer(page.read_text()):
        language, code = block["language"] or "sh", block["fenced"] or block["indented"]
        if language == "console":
            language, code = "sh", "".join(re.findall(r"^\$ (.*\n)", code, re.MULTILINE))
        if block["marker"] == "from":
            yield "excerpt", (code, ROOT / block["detail"])
        elif not block["marker"] and (
            language in ("c", "python")
            or (language in ("sh", "bash") and CALLS_WGOPS.search(code))
            or (language == "json" and code.startswith("{") and '"inputs"' in code)
        ):
            yield language, code


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples(page))], ids=lambda p: p.name
)
def test_examples_run(page, device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(WGOPS.parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("WGOPS_DEVICE", device)
    wgops.set_default_device(device)
    make_the_readers_files()
    variables = {}
    for language, code in examples(page):
        if language == "excerpt":
            excerpt, source = code
            assert " ".join(excerpt.split()) in " ".join(source.read_text().split()), source
        elif language == "python":
            exec(compile(code, f"an example in {page.name}", "exec"), variables)
        elif language == "c":
            run_c(code)
        elif language == "json":
            Path("spec.json").write_text(code)
            shell("wgops test spec.json")
        else:
            shell(code)


def test_blocks_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "Text\n\n    wgops ops\n\n```console\n$ wgops devices\n0 cpu\n```\n```sh\nmake\n```\n"
        "<!-- not run: a download -->\n```python\nfetch()\n\n    wgops ops\n```\n"
        "```c\nint x;\n```\n"
    )
    expected = [("sh", "    wgops ops\n"), ("sh", "wgops devices\n"), ("c", "int x;\n")]
    assert list(examples(page)) == expected
