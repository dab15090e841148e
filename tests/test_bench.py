"""`bench`, `tune` and `compare`. Nothing here depends on how fast the machine is."""

import json
import os
import signal
import subprocess
import time

import pytest
from command import DEVICES, WGOPS, case, results, tensor, wgops, write_spec

NEGATE = """override SIZE: u32 = 8;
@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(SIZE)
fn negate(@builtin(global_invocation_id) id: vec3u) {
  if id.x < count { y[id.x] = -x[id.x]; }
}
"""


@pytest.fixture(autouse=True)
def _own_tuning_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("options", [[], ["--wall"], ["--calls"], ["--default-limits"]])
def test_figures(tmp_path, device, options):
    cases = case(inputs={"x": tensor(4096)}), case(inputs={"x": tensor(0, 3)})
    full, empty = results("bench", write_spec(tmp_path / "s.json", *cases), *options, device=device)
    assert (full["op"], full["status"], empty["status"]) == ("Atan", "ok", "ok")
    assert (full["bytes_read"], full["bytes_written"]) == (16384, 16384)
    assert min(full["time_us"], full["ceiling_us"]) > 0
    assert "ceiling_us" not in empty


def test_cold(tmp_path):
    done = wgops(
        "bench",
        write_spec(tmp_path / "s.json", case()),
        "--cold",
        "--device=cpu",
        "--json=/dev/stdout",
    )
    document = json.loads(done.stdout)
    assert document["cold"]
    assert document["cases"][0]["ceiling_us"] > 0


def test_filters(tmp_path):
    cases = (
        case(name="a1", preset="smoke"),
        case(name="a2", bench={"primary": True}),
        case(name="b"),
    )
    spec = write_spec(tmp_path / "s.json", *cases)
    for options, names in [
        ("--preset=smoke", ["a1"]),
        ("--primary", ["a2"]),
        ("--case=a*", ["a1", "a2"]),
    ]:
        assert [result["name"] for result in results("bench", spec, options)] == names
    assert "none of the 3 cases" in wgops("bench", spec, "--case=z", status=2).stderr


def test_a_spec_is_not_overwritten(tmp_path):
    spec = write_spec(tmp_path / "s.json", case())
    assert "would be overwritten" in wgops("bench", spec, "--json", spec, status=2).stderr
    out = tmp_path / "out"
    assert "same file" in wgops("bench", spec, "--json", out, "--html", out, status=2).stderr


def test_names_stay_text(tmp_path):
    spec = write_spec(tmp_path / "s.json", case(name="<script>&\x1b[2J\nmore\x9b2J"))
    done = wgops("bench", spec, "--device=cpu", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "&#60;script&#62;&#38;" in page
    assert "<script" not in page
    assert "<script>&?[2J?more?2J" in done.stdout


def test_names_of_any_script_line_up(tmp_path):
    widths = {"plain": 5, "größe": 5, "e\u0301": 1, "日本語のとても長い名前": 22}
    spec = write_spec(tmp_path / "s.json", *[case(name=name) for name in widths])
    table = wgops("test", spec, "--device=cpu", encoding="utf-8").stdout
    for name, width in widths.items():
        assert f"\n{name}{' ' * (22 - width)}  ok\n" in table


def kernel_spec(folder, source=NEGATE, workgroups="ceilDiv(numel(shapes.x), tunables.SIZE)"):
    (folder / "negate.wgsl").write_text(source)
    bindings = {"0": {"uniform": [{"u32": "numel(shapes.x)"}]}, "1": "x", "3": "y"}
    kernel = {
        "source": "negate.wgsl",
        "entry": "negate",
        "bindings": bindings,
        "workgroups": [workgroups],
    }
    one = case("Neg", outputs={"y": tensor(100)})
    return write_spec(folder / "s.json", one, kernel=kernel, tunableSpace={"SIZE": [32, 64, 65536]})


def test_own_kernel(tmp_path):
    kernel = results("bench", kernel_spec(tmp_path), device="gpu")[0]["kernel"]
    assert (kernel["status"], kernel["tunables"]) == ("ok", {"SIZE": 32})
    assert kernel["time_us"] > 0
    assert results("bench", kernel_spec(tmp_path))[0]["kernel"]["status"] == "unsupported"


def test_own_kernel_that_leaves_elements_unwritten(tmp_path):
    spec = kernel_spec(tmp_path, workgroups="floor(100 / tunables.SIZE)")
    (result,) = results("bench", spec, device="gpu", status=1)
    assert (result["status"], result["kernel"]["status"]) == ("ok", "wrong")
    assert result["kernel"]["message"].startswith("y[96] is ")


def test_own_kernel_that_does_not_compile(tmp_path):
    spec = kernel_spec(tmp_path, NEGATE.replace("-x[", "-z["))
    assert "negate.wgsl:7" in wgops("bench", spec, "--device=gpu", status=2).stderr


def test_tuning_an_own_kernel(tmp_path):
    (result,) = results("tune", kernel_spec(tmp_path), device="gpu")
    assert [entry["status"] for entry in result["kernel"]["sweep"]] == ["ok", "ok", "unsupported"]


@pytest.mark.parametrize("device", DEVICES)
def test_bench_uses_what_tune_chose(tmp_path, device):
    space = {"workgroupSize": [48, 1 << 20], "TILE": [768]}
    spec = write_spec(tmp_path / "s.json", case(inputs={"x": tensor(50000)}), tunableSpace=space)
    (tuned,) = results("tune", spec, "--html", tmp_path / "page.html", device=device)
    sweep = tuned["kernels"][0]["sweep"]
    assert {48, 768} & {value for entry in sweep for value in entry["tunables"].values()}
    assert results("bench", spec, device=device)[0]["tunables"] == tuned["tunables"]
    assert results("bench", spec, "--untuned", device=device)[0]["tunables"] == sweep[0]["tunables"]
    assert "Tuning sweeps" in (tmp_path / "page.html").read_text()


def test_an_earlier_winner_does_not_outlast_a_tune(tmp_path):
    spec = write_spec(tmp_path / "s.json", case(inputs={"x": tensor(100000)}))
    cpu = json.loads(wgops("devices", "--json=/dev/stdout").stdout)["devices"][0]
    kernels = {"a555686efe7e6f8d points=2^16 row=2^16": {"TILE": 256, "THREADS": 1}}
    cache = tmp_path / "cache/wgops/tuning.json"
    cache.parent.mkdir(parents=True)
    devices = {f"{cpu['name']}; {cpu['driver']}": kernels, "another": kernels}
    cache.write_text(json.dumps({"format": 1, "devices": devices}))
    assert results("bench", spec)[0]["tunables"]["TILE"] == 256
    (tuned,) = results("tune", spec)
    assert results("bench", spec)[0]["tunables"] == tuned["tunables"]
    assert json.loads(cache.read_text())["devices"]["another"] == kernels


@pytest.mark.parametrize("command", ["test", "bench", "tune"])
@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM] * 2])  # `timeout` sends two.
def test_an_interrupted_run_reports_what_it_has(tmp_path, command, signals):
    # Their lines overfill the pipe, so the run cannot end before the signal.
    cases = [case(name=f"case-{i:0200}") for i in range(1000)]
    spec = write_spec(tmp_path / "s.json", *cases)
    arguments = [WGOPS, command, spec, "--device=cpu", "--json", tmp_path / "out.json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("case-0"))
        for number in signals:
            process.send_signal(number)
            time.sleep(0.001)
        process.communicate()
    assert process.returncode == 128 + signals[0]
    document = json.loads((tmp_path / "out.json").read_text())
    assert document["interrupted"]
    assert 1 <= len(document["cases"]) < len(cases)
    assert {result["status"] for result in document["cases"]} == {"ok"}


def test_a_run_that_loses_its_reader_reports_what_it_has(tmp_path):
    spec = write_spec(tmp_path / "s.json", case(), case(), case())
    reader, writer = os.pipe()
    os.close(reader)
    out = tmp_path / "out.json"
    done = wgops("test", spec, "--device=cpu", "--json", out, stdout=writer, status=141)
    os.close(writer)
    assert not done.stderr
    assert [result["status"] for result in json.loads(out.read_text())["cases"]] == ["ok"]


def compare(folder, old, new, status=0):
    for name, cases in [("old", old), ("new", new)]:
        rows = [{"name": f"case-{i}", "status": "ok", **fields} for i, fields in enumerate(cases)]
        write_spec(folder / name, *rows, format=1)
    return wgops(
        "compare", folder / "old", folder / "new", "--html", folder / "page.html", status=status
    )


def test_compare(tmp_path):
    ten = {"time_us": 10}
    assert "mean of 2: 2.00x" in compare(tmp_path, [ten, ten], [{"time_us": 2.5}, ten, ten]).stdout
    assert "4.00x" in (tmp_path / "page.html").read_text()
    assert "slower" in compare(tmp_path, [ten], [{"time_us": 12}], status=1).stdout
    assert "same" in compare(tmp_path, [ten], [{"time_us": 12, "noise": 0.15}]).stdout
    assert "now wrong" in compare(tmp_path, [ten], [{"status": "wrong"}], status=1).stdout
    assert "no case" in compare(tmp_path, [ten], [], status=2).stderr


def test_compare_refuses_other_files(tmp_path):
    newer = write_spec(tmp_path / "newer.json", format=2)
    assert "only format 1" in wgops("compare", newer, newer, status=2).stderr
