"""ONNX Runtime, with its buffers bound beforehand.

An "integer" job is one graph with a MatMulInteger for each copy of b. Its text says whether b is "constant",
which ONNX Runtime packs, or an "input". Then come a, b and the number of copies.

The text of a "saved" job is a case of driver/saved_models.py. The program's first argument is the ONNX file.
"""

import functools
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from driver.operands import Operand
from driver.saved_models import CASES
from onnx import TensorProto, helper, numpy_helper

from .memory import NUMPY_DTYPES
from .onnx_sessions import load
from .samples import Sample
from .server import Job, Method, Methods, Server

OPSET = helper.make_opsetid("", 13)
# Without VNNI it sums pairs of products in 16 bits, which only a b of 7 bits cannot saturate.
B_BOUND = 64


def _session(inputs: dict[str, Any], constants: dict[str, Any], outputs: dict[str, str]) -> Any:
    """`outputs` names the product of "a" with each b."""
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["a", b], [c]) for b, c in outputs.items()],
        "products",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in inputs.items()
        ],
        [helper.make_tensor_value_info(c, TensorProto.INT32, None) for c in outputs.values()],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    return load(helper.make_model_gen_version(graph, opset_imports=[OPSET]).SerializeToString())


def _own_copy(array: Any) -> Any:
    """In ONNX Runtime's memory, which is aligned as NumPy's is not."""
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(array.shape, array.dtype.type)
    value.update_inplace(array)
    return value


def prepare_integer(job: Job) -> Methods:
    left, right, copies = job.inputs
    assert isinstance(left, Operand) and isinstance(right, Operand) and isinstance(copies, int)
    random = np.random.default_rng(1)
    a = random.integers(256, size=left.stored_shape, dtype=np.uint8).view(NUMPY_DTYPES[left.dtype])
    b = random.integers(-B_BOUND, B_BOUND, right.stored_shape, NUMPY_DTYPES[right.dtype])
    c = _own_copy(np.full((len(a), b.shape[1]), -1, np.int32))

    outputs = {f"b{copy}": f"c{copy}" for copy in range(copies)}
    # It would keep only one of equal constants. So the copies differ in a row that meets only zeros.
    a[:, 0] = 0
    weights = {name: np.vstack([random.permutation(b[0]), b[1:]]) for name in outputs}
    inputs, constants = ({"a": a}, weights) if job.text == "constant" else ({"a": a} | weights, {})
    session = _session(inputs, constants, outputs)
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_ortvalue_input(name, _own_copy(array))
    for name in outputs.values():
        binding.bind_ortvalue_output(name, c)

    def verify(_: None) -> None:
        """Freivalds' check, which is exact in integers."""
        x = random.integers(1 << 62, size=b.shape[1])
        if not np.array_equal(c.numpy() @ x, a @ (b @ x)):
            raise ValueError("wrong answer")

    return {"bound": Method(lambda: session.run_with_iobinding(binding), verify)}


@functools.cache
def _model() -> Any:
    return load(sys.argv[1])


def prepare_saved(job: Job) -> Methods:
    session, sample = _model(), Sample.read(CASES[job.text].sample)
    output = _own_copy(np.full_like(sample.expected, np.nan))
    binding = session.io_binding()
    for name, array in sample.inputs.items():
        binding.bind_ortvalue_input(name, _own_copy(array))
    binding.bind_ortvalue_output("output", output)
    run = functools.partial(session.run_with_iobinding, binding)
    return {Path(sys.argv[1]).stem: Method(run, lambda _: sample.check(output.numpy()))}


if __name__ == "__main__":
    Server(onnxruntime.__version__, {"integer": prepare_integer, "saved": prepare_saved}).serve()
