"""Checks docs/operators.md against the code. Run as a script, it rewrites the table there."""

import json
import re

from command import ROOT, wgops

PAGE = ROOT / "docs/operators.md"
HEADING = "## The table\n\n"


def operator_table():
    ops = json.loads(wgops("ops", "--json", "/dev/stdout").stdout)["ops"]
    rows = ["| Operator | From opset | Inputs | Attributes |", "|---|---|---|---|"]
    for op in sorted(ops, key=lambda op: op["name"].lower()):
        inputs, attrs = (f"`{op[key]}`" if op[key] else "" for key in ("inputs", "attrs"))
        rows.append(f"| {op['name']} | {op['first_opset']} | {inputs} | {attrs} |")
    return "\n".join(rows) + "\n"


def test_the_table_is_current():
    assert PAGE.read_text().split(HEADING)[1] == operator_table()


def test_the_examples_are_the_real_code():
    source = "".join(path.read_text() for path in (ROOT / "src/ops").glob("*.c"))
    examples = re.findall(r"```c\n(.*?)```", PAGE.read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert example in source


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().split(HEADING)[0] + HEADING + operator_table())
