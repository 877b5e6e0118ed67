"""NumPy, with SciPy's error function."""

import functools
from typing import Any

import numpy as np

from .aten import Operators
from .memory import NUMPY_DTYPES, array_of
from .server import Job, Method, Methods, Server, working
from .translation import translate


def _erf(x: Any, **out: Any) -> Any:
    import scipy.special

    return scipy.special.erf(x, **out)


OPERATORS = Operators(np, {**NUMPY_DTYPES, "erf": _erf})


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


if __name__ == "__main__":
    np.seterr(all="ignore")
    Server(np.__version__, {"function": prepare}).serve()
