"""Usage, listings, `run`, `explain`, .npy files and output files."""

import json
import os
import stat

import numpy as np
import onnx
import pytest
from command import DEVICES, wgops

COMMANDS = ["devices", "ops", "run", "explain", "bench", "tune", "compare"]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WGOPS_DEVICE", "cpu")


def run(op, *arrays, options=(), status=0):
    for i, array in enumerate(arrays):
        np.save(f"{i}.npy", array)
    files = [f"{i}.npy" for i in range(len(arrays))]
    done = wgops("run", op, *files, *options, "-o", "out.npy", status=status)
    return done.stderr if status else np.load("out.npy")


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command):
    assert command in wgops("--help").stdout
    assert f"Usage: wgops {command}" in wgops(command, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Usage"),
        (["bnech"], "unknown command 'bnech'"),
        (["bench"], "SPEC|MODEL.onnx..."),
        (["ops", "--cold"], "unknown option --cold"),
        (["ops", "--json"], "--json needs a value"),
        (["ops", "--json", "no/such.json"], "cannot write no/such.json"),
        (["ops", "--json", "/dev/full"], "No space left"),
        (["run", "Atan", "x.npy"], "-o OUT.npy"),
        (["run", "Atam", "x.npy", "-o", "y.npy"], "Atan"),
        (["run", "Atan", "x.npy", "-o", "y.npy"], "cannot read x.npy"),
    ],
)
def test_bad_usage(arguments, message):
    assert message in wgops(*arguments, status=2).stderr


def test_listings():
    devices = json.loads(wgops("devices", "--json", "/dev/stdout").stdout)["devices"]
    assert (devices[0]["number"], devices[0]["kind"]) == (0, "cpu")
    ops = json.loads(wgops("ops", "--json", "/dev/stdout").stdout)["ops"]
    assert {op["name"]: op["inputs"] for op in ops}["Gather"] == "data indices"


def test_replacing_keeps_links_and_modes(tmp_path):
    target = tmp_path / "target.json"
    target.write_text("old")
    target.chmod(0o640)
    (tmp_path / "link.json").symlink_to(target)
    wgops("ops", "--json", "link.json")
    assert json.loads(target.read_text())["format"] == 1
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.json", "target.json"]


def test_redirected_output_is_continued(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        wgops("ops", "--json", "/dev/stdout", stdout=stream)
    assert json.loads(log.read_text().removeprefix("earlier\n"))["ops"]


def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    np.save("x.npy", np.int8([-1, 2]))
    wgops("run", "Neg", "x.npy", "-o", "pipe")
    assert os.read(reader, 1000).endswith(b"\x01\xfe")
    assert (tmp_path / "pipe").is_fifo()
    os.close(reader)


@pytest.mark.parametrize("device", DEVICES)
def test_gather(device):
    data, indices = np.arange(24, dtype=np.float32).reshape(2, 4, 3), np.int64([[3, -1], [0, 1]])
    result = run("Gather", data, indices, options=["--attr", "axis=1", "--device", device])
    np.testing.assert_array_equal(result, data[:, indices], strict=True)


def test_a_bad_index_writes_nothing(tmp_path):
    assert "Gather" in run("Gather", np.float32([1, 2]), np.int32([2]), status=2)
    assert not (tmp_path / "out.npy").exists()


def test_attributes():
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert run("cast", x, options=["--attr", "to=float16"]).dtype == np.float16
    assert run("Cast", x, options=["--attr", "to=7"]).dtype == np.int64
    assert run("Reshape", x, options=["--attr", "shape=-1,2"]).shape == (3, 2)
    assert run("LeakyRelu", -x, options=["--attr", "alpha=0.5"])[1, 2] == -2.5
    assert "cannot hold bfloat16" in run("Cast", x, options=["--attr", "to=bf16"], status=2)


def test_named_inputs():
    np.save("one.npy", np.int32(1))
    np.save("k=5.npy", np.int32(5))
    wgops("run", "Sub", "b=one.npy", "k=5.npy", "-o", "out.npy")
    assert np.load("out.npy") == 4
    done = wgops("run", "Sub", "c=one.npy", "one.npy", "-o", "out.npy", status=2)
    assert "no input named 'c'" in done.stderr


def test_several_outputs(tmp_path):
    assert "FOLDER/" in run("Split", np.arange(5), options=["--attr", "split=2,3"], status=2)
    wgops("run", "Split", "0.npy", "--attr", "split=2,3", "-o", "parts/")
    parts = [np.load(path).tolist() for path in sorted((tmp_path / "parts").iterdir())]
    assert parts == [[0, 1], [2, 3, 4]]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "<f2", ">f4", "<i4", ">i8", ">f8"])
@pytest.mark.parametrize("shape", [(), (0, 3), (7,), (70, 1, 45, 3)])
def test_npy_round_trip(shape, dtype, order):
    array = np.asarray(np.random.default_rng(1).integers(0, 99, shape), dtype, order)
    native = array.astype(array.dtype.newbyteorder("<"))
    np.testing.assert_array_equal(run("Identity", array), native, strict=True)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:20], "cut short"),
        (lambda data: b"1,2,3", "not a .npy file"),
        (lambda data: b"PK" + data, ".npz"),
        (lambda data: data.replace(b"<f4", b"<c8"), "complex"),
        (lambda data: data.replace(b"(4,)", b"(-4)"), "damaged"),
        (lambda data: data.replace(b"(4,), }" + b" " * 12, b"(4000000000000,), }"), "cut short"),
    ],
)
def test_bad_npy(tmp_path, damage, message):
    path = tmp_path / "x.npy"
    np.save(path, np.zeros(4, np.float32))
    path.write_bytes(damage(path.read_bytes()))
    assert message in wgops("run", "Atan", path, "-o", "y.npy", status=2).stderr


@pytest.mark.parametrize("device", DEVICES)
def test_explain(device):
    np.save("x.npy", np.zeros(100, np.float32))
    done = wgops("explain", "Atan", "x.npy", "--device", device, "--json", "/dev/stdout")
    (kernel,) = json.loads(done.stdout)["kernels"]
    assert kernel["operators"] == "Atan"
    assert ("@compute" in kernel.get("source", "")) == (device == "gpu")
    assert kernel["name"] in done.stderr


def test_a_model():
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 20]>
        chain (float[n] a, float[n] b) => (float[n] y) { d = Sub(a, b)  y = Abs(d) }""")
    model.graph.node[-1].output[0] = model.graph.output[0].name = "../y"
    onnx.save(model, "model.onnx")
    np.save("a.npy", np.float32([1, 5]))
    np.save("b.npy", np.float32([3, 1]))
    wgops("run", "model.onnx", "b=b.npy", "a.npy", "-o", "out/")
    assert np.load("out/.._y.npy").tolist() == [2, 4]
    assert "1 kernel\n" in wgops("explain", "model.onnx", "a.npy", "b.npy").stdout
    assert "takes 2 inputs, not 1: a b" in wgops("explain", "model.onnx", "a.npy", status=2).stderr
