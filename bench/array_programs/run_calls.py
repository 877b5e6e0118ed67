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

from .judge import INTEGER_SCALE, POOL_ELEMENTS, TOLERANCES, first_wrong
from .memory import NUMPY_DTYPES, array_of, stored_array
from .numpy_calls import NUMPY_OPERATORS
from .run_shapejit import start_pool
from .server import Job, Method, Methods, Server
from .tensors import DTYPES, look_up, tensor_of
from .translation import Unsupported, translate

COUNTS = 8  # the values of a parameter named k
RARE = 1e-5  # the share of the exceptions in one named z or t
# What a library raises for a dtype, an argument or a layout that it lacks.
REFUSALS = (Unsupported, TypeError, ValueError, RuntimeError)


@functools.cache
def _values(dtype: str, name: str) -> Any:
    """As memory holds them. driver/random_calls.py says what each parameter's name stands for."""
    values = torch.randn(2 * POOL_ELEMENTS, generator=torch.Generator().manual_seed(1), dtype=torch.float64)
    if name in ("z", "t"):
        values = (torch.special.ndtr(values) < RARE) == (name == "z")
    elif dtype == "bool":
        values = values > 0
    elif name == "k":
        values = (values.abs() * INTEGER_SCALE).floor() % COUNTS
    elif name == "n":
        values = (values / 1000).exp() if dtype in TOLERANCES else values.sign()
    elif name == "u":
        values = values.sigmoid().clamp(0.01, 0.99)
    else:
        values = values.abs() + 0.125 if name == "p" or dtype.startswith("u") else values
        values = values if dtype in TOLERANCES else (values * INTEGER_SCALE).clamp(-127, 127)
    return values.to(DTYPES[dtype]).view(torch.uint8).numpy().view(NUMPY_DTYPES[dtype])


def _indices(shape: tuple[int, ...], bound: int, distinct: bool) -> Any:
    random = np.random.default_rng(bound)
    if not distinct:
        return random.integers(0, bound, shape)
    steps = np.ix_(*(random.permutation(max(bound, extent))[:extent] for extent in shape))
    return random.permutation(bound)[sum(steps) % bound]


def _fill(operand: Operand, name: str) -> None:
    if name[0] in "ij":
        array_of(operand)[...] = _indices(array_of(operand).shape, int(name[1:]), name[0] == "j")
        return
    values = _values(operand.dtype, "p" if name == "q" else name if name in "knptuz" else "a")
    elements = stored_array(operand).reshape(-1)
    for first in range(0, len(elements), POOL_ELEMENTS):
        part = elements[first : first + POOL_ELEMENTS]
        part[:] = values[operand.address % POOL_ELEMENTS :][: len(part)]


def _fill_inputs(job: Job) -> None:
    for name, operand in zip(re.findall(r"\w+", job.text), job.inputs, strict=False):
        if isinstance(operand, Operand):
            _fill(operand, name)


def _our_operator(name: str) -> Any:
    """A name that ends in an underscore works in place."""
    if name == "arange":
        return lambda end, dtype: sj.arange(end, dtype=dtype, out=np.empty(end, NUMPY_DTYPES[dtype.name]))
    operator = getattr(sj, name.removesuffix("_"))
    return (lambda x, *others: operator(x, *others, out=x)) if name.endswith("_") else operator


def _bind(job: Job, operators: Callable[[str], Any], convert: Callable[[Operand], Any]) -> Callable[[], Any]:
    return functools.partial(translate(job.text, operators), *job.arguments(convert))


def _results(returned: tuple[Any]) -> list[Any]:
    """Copies, as tensors. An operator may give several."""
    results = returned[0] if isinstance(returned[0], tuple) else returned
    return [
        each.clone() if torch.is_tensor(each) else torch.from_numpy(np.array(each, order="C"))
        for each in results
    ]


def _judge(job: Job, returned: tuple[Any], references: list[list[Any]]) -> None:
    """One peer's agreement is enough, since PyTorch's long norms gather much error."""
    for index, actual in enumerate(_results(returned)):
        alike = [each[index] for each in references if each[index].dtype == actual.dtype]
        if not alike or any(expected.shape != actual.shape for expected in alike):
            raise ValueError(f"no peer gives a result of {actual.dtype} and shape {list(actual.shape)}")
        dtypes = job.dtypes | {name for name, dtype in DTYPES.items() if dtype == actual.dtype}
        tolerance = max(TOLERANCES.get(dtype, 0) for dtype in dtypes)
        actual = actual.reshape(-1)
        for expected in (each.reshape(-1) for each in alike):
            if (at := first_wrong(actual, expected, tolerance)) is None:
                break
        else:
            raise ValueError(f"element {at} of result {index} is {actual[at]}, not {expected[at]}")


def prepare(job: Job) -> Methods:
    """shapejit takes NumPy's arrays if it can. A peer takes part if its result has elements of our size."""

    def results_of(call: Callable[[], Any]) -> list[Any]:
        results = _results(call())
        if "_(" in job.text:  # It has written to an input.
            _fill_inputs(job)
        return results

    _fill_inputs(job)
    has_bf16 = "bf16" in job.dtypes or "bf16" in job.text
    ours = _bind(job, _our_operator, tensor_of if has_bf16 else array_of)
    item_bytes = results_of(ours)[0].itemsize

    methods = {}
    references = []
    with contextlib.suppress(*REFUSALS):
        references.append(results_of(_bind(job, look_up, functools.partial(tensor_of, may_copy=True))))
        if references[0][0].itemsize == item_bytes:
            methods["torch"] = Method(_bind(job, look_up, tensor_of))
    with contextlib.suppress(*REFUSALS):
        if not has_bf16:
            call = _bind(job, NUMPY_OPERATORS.__getitem__, array_of)
            if (results := results_of(call))[0].itemsize == item_bytes:
                methods["numpy"] = Method(call)
                references.append(results)
    return methods | {"shapejit": Method(ours, lambda returned: _judge(job, returned, references))}


if __name__ == "__main__":
    np.seterr(all="ignore")
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    start_pool()
    Server(f"NumPy {np.__version__} and PyTorch {torch.__version__}", {"call": prepare}).serve()
