"""ONNX Runtime, given one model that holds a batch of copies of the case."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

from .spec import Array, Case
from .worker import Batcher

# Kernels lag the newest opsets, so these are tried in turn.
OPSETS = (21, 18, 23, 24, 26)
# These would merge the copies, or drop work whose shape alone is read.
ELIDING_OPTIMIZERS = [
    "CommonSubexpressionElimination",
    "ConstantFolding",
    "TransposeOptimizer",
    "TransposeOptimizer_CPUExecutionProvider",
]
# Reading back this one element waits for the queue.
TICK = np.zeros(1, np.float32)


def fed_tensors(case: Case) -> dict[str, Array]:
    """The rest are initializers: Python cannot bind the types that NumPy lacks."""
    native = {name: x for name, x in case.tensors.items() if x.dtype.isbuiltin == 1}
    return {name: x for name, x in native.items() if name not in case.constants} | {".tick": TICK}


def copy_of(case: Case, number: int) -> list[onnx.NodeProto]:
    def own(names: list[str]) -> list[str]:
        return [name if not name or name in case.tensors else f"{name}#{number}" for name in names]

    nodes = [helper.make_node(n.op, own(n.inputs), own(n.outputs), **n.attrs) for n in case.nodes]
    # An output that something reads is released, and the next copy reuses its buffer.
    return nodes + [helper.make_node("Shape", [x], [f"{x}.shape"]) for x in own(case.outputs)]


def model_of(case: Case, copies: int, opset: int) -> bytes:
    def port(name: str, like: Array) -> onnx.ValueInfoProto:
        dtype = helper.np_dtype_to_tensor_dtype(like.dtype)
        return helper.make_tensor_value_info(name, dtype, like.shape)

    fed = fed_tensors(case)
    nodes = [node for number in range(copies) for node in copy_of(case, number)]
    graph = helper.make_graph(
        [*nodes, helper.make_node("Neg", [".tick"], [".tock"])],
        "batch",
        [port(name, x) for name, x in fed.items()],
        [port(".tock", TICK)],
        [numpy_helper.from_array(x, name) for name, x in case.tensors.items() if name not in fed],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])
    return bytes(model.SerializeToString())


@functools.cache
def webgpu_device() -> Any:
    import onnxruntime_ep_webgpu as plugin

    # In a container ORT may list no GPU, though Dawn then finds one and prefers it.
    os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    return next(device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name())


class Runtime:
    """One case on one provider: WebGPU if there are options for it, else the CPU."""

    def __init__(self, case: Case, threads: int, webgpu: dict[str, str] | None) -> None:
        self.case, self.threads, self.webgpu = case, threads, webgpu
        self.opset, self.owner = self.find_opset()
        self.inputs = {name: self.place(x) for name, x in fed_tensors(case).items()}

    def open(self, copies: int, opset: int) -> Any:
        options = ort.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1 if self.webgpu else self.threads
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if len(self.case.nodes) == 1:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        if self.webgpu:
            options.add_provider_for_devices([webgpu_device()], self.webgpu)
        model = model_of(self.case, copies, opset)
        session = ort.InferenceSession(
            model, options, disabled_optimizers=ELIDING_OPTIMIZERS, enable_fallback=0
        )
        # ORT gives the CPU what WebGPU lacks, and says nothing.
        for part in session.get_provider_graph_assignment_info():
            ops = {node.op_type for node in part.get_nodes()} - {"Shape"}
            if ops and self.webgpu and part.ep_name != webgpu_device().ep_name:
                raise NotImplementedError(f"no WebGPU kernel for {', '.join(ops)}")
        return session

    def find_opset(self) -> tuple[int, Any]:
        errors = []
        for opset in [self.case.opset] if self.case.opset else OPSETS:
            try:
                return opset, self.open(1, opset)
            except Exception as error:
                errors.append(error)
        raise errors[0]

    def place(self, array: Array) -> Any:
        if not self.webgpu:
            return ort.OrtValue.ortvalue_from_numpy(array)
        value = self.owner.create_ortvalue_from_shape_and_type(array.shape, array.dtype, "webgpu")
        value.update_inplace(array)
        return value

    def batch(self, copies: int) -> Callable[[], object]:
        session = self.owner if copies == 1 else self.open(copies, self.opset)
        binding = session.io_binding()
        for name, value in self.inputs.items():
            binding.bind_ortvalue_input(name, value)
        binding.bind_ortvalue_output(".tock", self.place(TICK.copy()))

        def run() -> object:
            session.run_with_iobinding(binding)
            return binding.copy_outputs_to_cpu()

        return run


FASTEST = {
    "validationMode": "disabled",
    "enableInt64": "1",
    "preserveDevice": "1",
    "preferredLayout": "NCHW",  # Changing the layout would run the transpose optimizer after all.
}


def on_cpu(case: Case, threads: int) -> Batcher:
    return Runtime(case, threads, None).batch


def on_webgpu(case: Case, threads: int) -> Batcher:
    return Runtime(case, threads, FASTEST).batch


def with_capture(case: Case, threads: int) -> Batcher:
    return Runtime(case, threads, FASTEST | {"enableGraphCapture": "1"}).batch
