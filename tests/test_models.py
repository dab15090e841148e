"""Small transformers with random weights, through the command, against ONNX's evaluator."""

import json
import struct

import ml_dtypes
import numpy as np
import onnx
import pytest
from command import DEVICES, results, wgops
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx_folders import make_model

HEADS, WIDTH, VOCABULARY = 2, 12, 50
HIDDEN = HEADS * WIDTH
SIZES = "--dim", "batch=2", "--dim", "tokens=5"


class Network:
    """Each operator is a method that adds a node and returns its output's name."""

    def __init__(self):
        self.nodes, self.constants = [], []
        self.random = np.random.default_rng(5)

    def __getattr__(self, op):
        def add(*inputs, name=None, **attrs):
            name = name or f"{op}{len(self.nodes)}"
            self.nodes.append(helper.make_node(op, list(map(self.value, inputs)), [name], **attrs))
            return name

        return add

    def value(self, x):
        if isinstance(x, str):
            return x
        x = np.asarray(x, np.float32 if np.asarray(x).dtype == float else None)
        self.constants.append(numpy_helper.from_array(x, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape):
        return self.random.standard_normal(shape) / np.sqrt(shape[0])

    def linear(self, x, inputs=HIDDEN, outputs=HIDDEN):
        return self.Add(self.MatMul(x, self.weights(inputs, outputs)), self.weights(outputs))

    def norm(self, x):
        """Written out, as exporters do before opset 17."""
        centred = self.Sub(x, self.ReduceMean(x, axes=[-1]))
        variance = self.ReduceMean(self.Pow(centred, 2.0), axes=[-1])
        normal = self.Div(centred, self.Sqrt(self.Add(variance, 1e-5)))
        return self.Add(self.Mul(normal, 1 + self.weights(HIDDEN)), self.weights(HIDDEN))

    def heads(self, x):
        return self.Transpose(self.Reshape(self.linear(x), [0, 0, HEADS, WIDTH]), perm=[0, 2, 1, 3])

    def layer(self, x, keys, values, penalties):
        scores = self.MatMul(self.heads(x), self.Transpose(keys, perm=[0, 1, 3, 2]))
        shares = self.Softmax(self.Add(self.Div(scores, WIDTH**0.5), penalties), axis=-1)
        mixed = self.Transpose(self.MatMul(shares, values), perm=[0, 2, 1, 3])
        x = self.norm(self.Add(x, self.linear(self.Reshape(mixed, [0, 0, HIDDEN]))))
        wide = self.linear(x, HIDDEN, 4 * HIDDEN)
        wide = self.Mul(self.Mul(wide, self.Add(self.Erf(self.Div(wide, 2**0.5)), 1.0)), 0.5)
        return self.norm(self.Add(x, self.linear(wide, 4 * HIDDEN)))

    def save(self, path, inputs, outputs):
        inputs = [helper.make_tensor_value_info(*port) for port in inputs]
        outputs = [helper.make_empty_tensor_value_info(name) for name in outputs]
        onnx.save(make_model(self.nodes, inputs, outputs, self.constants, opset=14), path)
        return path


def token_port(name):
    return name, TensorProto.INT64, ["batch", "tokens"]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    net = Network()
    x = net.norm(net.Gather(net.weights(VOCABULARY, HIDDEN), "ids"))
    mask = net.Cast(net.Unsqueeze("mask", [1, 2]), to=TensorProto.FLOAT)
    penalties = net.Mul(net.Sub(1.0, mask), np.finfo(np.float32).min)
    for _ in range(2):
        x = net.layer(x, net.heads(x), net.heads(x), penalties)
    net.Identity(x, name="states")
    path = tmp_path_factory.mktemp("models") / "encoder.onnx"
    return net.save(path, [token_port("ids"), token_port("mask")], ["states"])


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    net = Network()
    table = net.value(net.weights(VOCABULARY, HIDDEN))
    x = net.norm(net.Gather(table, "ids"))
    keys, values = (net.Concat(f"past_{n}", net.heads(x), axis=2, name=n) for n in ("k", "v"))
    past, total = (net.Gather(net.Shape(cache), 2) for cache in ("past_k", keys))
    is_seen = net.LessOrEqual(net.Range(0, total, 1), net.Unsqueeze(net.Range(past, total, 1), [1]))
    x = net.layer(x, keys, values, net.Where(is_seen, 0.0, -np.inf))
    net.MatMul(x, net.Transpose(table), name="logits")
    cache = [(f"past_{n}", TensorProto.FLOAT, ["batch", HEADS, "past", WIDTH]) for n in "kv"]
    path = tmp_path_factory.mktemp("models") / "decoder.onnx"
    return net.save(path, [token_port("ids"), *cache], ["logits", "k", "v"])


DTYPES = {"F32": np.float32, "I64": np.int64, "BF16": ml_dtypes.bfloat16}


def save_tensors(path, tensors):
    header, data = {}, b""
    for name, x in tensors.items():
        dtype = next(key for key, known in DTYPES.items() if x.dtype == known)
        span = [len(data), len(data) + x.nbytes]
        header[name] = {"dtype": dtype, "shape": x.shape, "data_offsets": span}
        data += x.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


def load_tensors(path):
    whole = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", whole)[0]
    return {
        name: np.frombuffer(whole[start:][slice(*x["data_offsets"])], DTYPES[x["dtype"]]).reshape(
            x["shape"]
        )
        for name, x in json.loads(whole[8:start]).items()
    }


def run(model, inputs, folder, device):
    given = save_tensors(folder / "in.safetensors", inputs)
    wgops("run", model, given, "-o", folder / "out.safetensors", "--device", device)
    return load_tensors(folder / "out.safetensors")


def assert_close(actual, model, inputs, part=...):
    expected = ReferenceEvaluator(str(model)).run(None, inputs)[0]
    np.testing.assert_allclose(actual, expected[part], atol=2e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_an_encoder_takes_a_padded_batch(encoder, device, tmp_path):
    ids = np.arange(3 * 19).reshape(3, 19) * 7 % VOCABULARY
    inputs = {"ids": ids, "mask": (np.arange(19) < [[19], [4], [11]]).astype(np.int64)}
    assert_close(run(encoder, inputs, tmp_path, device)["states"], encoder, inputs)


@pytest.mark.parametrize("device", DEVICES)
def test_a_decoder_with_a_cache_gives_what_one_pass_does(decoder, device, tmp_path):
    ids = np.array([[3, 14, 15, 9, 26]])
    empty = {f"past_{n}": np.zeros((1, HEADS, 0, WIDTH), np.float32) for n in "kv"}
    cache = empty
    for new in (np.s_[:, :3], np.s_[:, 3:4], np.s_[:, 4:]):
        outputs = run(decoder, {"ids": ids[new]} | cache, tmp_path, device)
        assert_close(outputs["logits"], decoder, {"ids": ids} | empty, new)
        cache = {f"past_{n}": outputs[n] for n in "kv"}


def test_bench_times_each_kernel_and_nothing_is_left_unfused(encoder):
    (case,) = results("bench", encoder, *SIZES)
    assert case["name"] == "encoder.onnx batch=2 tokens=5"
    assert min(case[key] for key in ("ceiling_us", "host_to_host_us", "first_result_us")) > 0
    assert all(kernel["time_us"] > 0 for kernel in case["kernels"])
    families = [kernel["name"].split("/")[0] for kernel in case["kernels"]]
    assert sorted(families) == ["contract"] * 16 + ["reduce"] * 7
    per_token = 12 * HIDDEN**2 + 2 * 5 * HIDDEN
    assert case["product_operations"] == 2 * 2 * 10 * per_token


def test_tune_searches_once_for_kernels_that_are_alike(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    net = Network()
    net.Softmax(net.MatMul(net.MatMul("x", net.weights(8, 8)), net.weights(8, 8)), name="y")
    model = net.save(tmp_path / "twice.onnx", [("x", TensorProto.FLOAT, [8, 8])], ["y"])
    (case,) = results("tune", model)
    assert [bool(kernel["sweep"]) for kernel in case["kernels"]] == [True, False, True]


def test_a_given_input_sizes_the_others(encoder, tmp_path):
    np.save(tmp_path / "ids.npy", np.zeros((2, 3), np.int64))
    assert results("test", encoder, f"--input=ids={tmp_path}/ids.npy")[0]["status"] == "ok"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dim", "batch=2"], "add --dim 'tokens=SIZE'"),
        ([*SIZES, "--dim", "length=2"], "no input has a dimension named 'length'"),
        (["--dim", "batch"], "--dim takes NAME=SIZE"),
        ([*SIZES, "--calls"], "--calls is not for models"),
    ],
)
def test_bench_says_what_is_amiss(encoder, options, message):
    assert message in wgops("bench", encoder, "--device", "cpu", *options, status=2).stderr


def test_safetensors_carry_bfloat16(tmp_path):
    x = np.arange(6).reshape(2, 3).astype(ml_dtypes.bfloat16)
    given = save_tensors(tmp_path / "in.safetensors", {"b": x.T, "a": x, "spare": x})
    out = tmp_path / "out.safetensors"
    wgops("run", "MatMul", f"b={given}", f"a={given}", "-o", out, "--device", "cpu")
    (y,) = load_tensors(out).values()
    assert y.dtype == x.dtype
    assert y.tolist() == [[5, 14], [14, 50]]
    refusal = wgops("run", "Neg", f"x={given}", "-o", out, status=2)
    assert "holds no tensor named 'x'" in refusal.stderr
