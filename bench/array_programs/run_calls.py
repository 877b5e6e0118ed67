"""Calls that allocate their results: shapejit's, NumPy's and PyTorch's, in one interpreter on one thread."""

import contextlib
import functools
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from driver.operands import Operand

import shapejit as sj

from .aten import Operators
from .judge import INTEGER_SCALE, POOL_ELEMENTS, TOLERANCES, first_wrong
from .memory import NUMPY_DTYPES, array_of, stored_array
from .server import Job, Method, Methods, Server
from .tensors import DTYPES, look_up, tensor_of
from .translation import Unsupported, translate

COUNTS = 8  # the values of a parameter named k
# NumPy's quickest spelling of each operator: a ufunc if there is one.
NUMPY_OPERATORS = Operators(
    np,
    {
        **NUMPY_DTYPES,
        "add": np.add,
        "sub": np.subtract,
        "to": np.ndarray.astype,
        "clone": np.array,
        "clamp": np.ndarray.clip,
        "masked_fill": lambda x, mask, value: np.where(mask, value, x),
    },
)
# What a library raises for a dtype, an argument or a layout that it lacks.
REFUSALS = (Unsupported, TypeError, ValueError, RuntimeError)


@functools.cache
def _values(dtype: str, name: str) -> Any:
    """As memory holds them. driver/random_calls.py says what each parameter's name stands for."""
    values = torch.randn(2 * POOL_ELEMENTS, generator=torch.Generator().manual_seed(1), dtype=torch.float64)
    if dtype == "bool":
        values = values > 0
    elif name == "k":
        values = (values.abs() * INTEGER_SCALE).floor() % COUNTS
    elif name == "u":
        values = values.sigmoid().clamp(0.01, 0.99)
    else:
        values = values.abs() + 0.125 if name == "p" or dtype.startswith("u") else values
        values = values if dtype in TOLERANCES else (values * INTEGER_SCALE).clamp(-127, 127)
    return values.to(DTYPES[dtype]).view(torch.uint8).numpy().view(NUMPY_DTYPES[dtype])


def _fill(operand: Operand, name: str) -> None:
    values = _values(operand.dtype, {"k": "k", "u": "u", "p": "p", "q": "p"}.get(name, "a"))
    elements = stored_array(operand).reshape(-1)
    for first in range(0, len(elements), POOL_ELEMENTS):
        part = elements[first : first + POOL_ELEMENTS]
        part[:] = values[operand.address % POOL_ELEMENTS :][: len(part)]


def _bind(job: Job, operators: Callable[[str], Any], convert: Callable[[Operand], Any]) -> Callable[[], Any]:
    return functools.partial(translate(job.text, operators), *job.arguments(convert))


def _as_tensor(result: Any) -> Any:
    return result if isinstance(result, torch.Tensor) else torch.from_numpy(np.array(result, order="C"))


def _judge(job: Job, results: tuple[Any], references: list[Any]) -> None:
    actual = _as_tensor(results[0])
    expected = next((each for each in references if each.dtype == actual.dtype), None)
    if expected is None or expected.shape != actual.shape:
        raise ValueError(f"no peer gives a result of {actual.dtype} and shape {list(actual.shape)}")
    dtypes = job.dtypes | {name for name, dtype in DTYPES.items() if dtype == actual.dtype}
    tolerance = max(TOLERANCES.get(dtype, 0) for dtype in dtypes)
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    if (at := first_wrong(actual, expected, tolerance)) is not None:
        raise ValueError(f"element {at} is {actual[at]}, not {expected[at]}")


def prepare(job: Job) -> Methods:
    """shapejit takes NumPy's arrays if it can. A peer takes part if its result has elements of our size."""
    for name, operand in zip(re.findall(r"\w+", job.text), job.inputs, strict=False):
        if isinstance(operand, Operand):
            _fill(operand, name)
    has_bf16 = "bf16" in job.dtypes or "bf16" in job.text
    ours = _bind(job, functools.partial(getattr, sj), tensor_of if has_bf16 else array_of)
    item_bytes = ours()[0].itemsize

    methods = {}
    references = []
    with contextlib.suppress(*REFUSALS):
        references += _bind(job, look_up, functools.partial(tensor_of, may_copy=True))()
        if references[0].itemsize == item_bytes:
            methods["torch"] = Method(_bind(job, look_up, tensor_of))
    with contextlib.suppress(*REFUSALS):
        if not has_bf16:
            call = _bind(job, NUMPY_OPERATORS.__getitem__, array_of)
            if (result := call()[0]).itemsize == item_bytes:
                methods["numpy"] = Method(call)
                references.append(_as_tensor(result))
    return methods | {"shapejit": Method(ours, lambda results: _judge(job, results, references))}


if __name__ == "__main__":
    np.seterr(all="ignore")
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    Server(f"NumPy {np.__version__} and PyTorch {torch.__version__}", {"call": prepare}).serve()
