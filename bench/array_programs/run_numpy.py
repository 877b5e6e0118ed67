"""NumPy, with SciPy's error function."""

import functools
import math
from typing import Any

import numpy as np

from .aten import Operators
from .einsum_path import best_path
from .memory import NUMPY_DTYPES, array_of
from .server import Job, Method, Methods, Server, working
from .translation import translate


def _erf(x: Any, **out: Any) -> Any:
    import scipy.special

    return scipy.special.erf(x, **out)


OPERATORS = Operators(np, {**NUMPY_DTYPES, "erf": _erf})
# Without a path, einsum reads each operand at every combination of the indices. So many reads take a second.
MOST_READS_WITHOUT_PATH = 10**9


def _with_out(job: Job) -> Method:
    function = translate(job.text, OPERATORS.__getitem__, with_out=True)
    return Method(functools.partial(function, *job.arguments(array_of), *map(array_of, job.outputs)))


def _allocating(job: Job) -> Method:
    function, arguments = translate(job.text, OPERATORS.__getitem__), job.arguments(array_of)

    def deliver(results: list[Any]) -> None:
        for output, result in zip(job.outputs, results, strict=True):
            array_of(output)[...] = result

    return Method(lambda: [np.asarray(result, order="C") for result in function(*arguments)], deliver)


def prepare(job: Job) -> Methods:
    if "bf16" in job.dtypes:
        return {}
    allocating = {"allocating": lambda: _allocating(job)} if job.may_allocate else {}
    return working({"out": lambda: _with_out(job)} | allocating)


def prepare_einsum(job: Job) -> Methods:
    operands, output = job.arguments(array_of), array_of(job.outputs[0])
    einsum = functools.partial(np.einsum, job.text, *operands)
    path = best_path(job.text, operands)
    methods = {
        "path, out": Method(functools.partial(einsum, optimize=path, out=output)),
        # Its result may be a permuted view.
        "path, allocating": Method(
            lambda: np.asarray(einsum(optimize=path), order="C"), functools.partial(np.copyto, output)
        ),
    }
    indices = job.text.partition("->")[0].replace(",", "")
    extents = dict(zip(indices, (extent for each in operands for extent in each.shape), strict=True))
    if len(operands) * math.prod(extents.values()) <= MOST_READS_WITHOUT_PATH:
        methods["no path"] = Method(functools.partial(einsum, out=output))
    return methods


if __name__ == "__main__":
    np.seterr(all="ignore")
    Server(np.__version__, {"function": prepare, "einsum": prepare_einsum}).serve()
