"""A whole job as one function, beside its operators called one by one and beside other spellings."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from driver.whole_jobs import CHUNKS, WholeJob, whole_job

import shapejit as sj

from .server import Job, Method, Methods, Server

TOLERANCE = 1e-3  # of a result's largest element


class NumPyOperators:
    """The judge."""

    cat = staticmethod(np.concatenate)

    @staticmethod
    def softmax(x: Any, dim: int) -> Any:
        weights = np.exp(x - x.max(dim, keepdims=True))
        return weights / weights.sum(dim, keepdims=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


def _method(operator: Callable[..., Any]) -> Callable[..., "Stepwise"]:
    return lambda *operands: Stepwise(operator(*map(_unwrapped, operands)))


class Stepwise:
    """An array on which each operator is one call of shapejit, and each view is NumPy's."""

    def __init__(self, array: Any) -> None:
        self.array = array

    __add__, __sub__, __mul__, __truediv__ = map(_method, (sj.add, sj.sub, sj.mul, sj.div))
    __pow__, __matmul__, __getitem__ = map(_method, (sj.pow, sj.matmul, np.ndarray.__getitem__))
    mT = property(_method(np.matrix_transpose))


class StepwiseOperators:
    reshape = staticmethod(_method(np.reshape))

    def __getattr__(self, name: str) -> Any:
        return _method(getattr(sj, name))


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_unwrapped, value))
    return value.array if isinstance(value, Stepwise) else value


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _fused(function: Callable[..., Any]) -> Callable[..., Any]:
    return sj.fuse(lambda *inputs: function(sj, *inputs))


def _in_chunks(job: WholeJob, inputs: list[Any], rows: int) -> Callable[[], Any]:
    function = _fused(job.plain)
    outputs = _as_tuple(function(*inputs))
    parts = [slice(first, first + rows) for first in range(0, len(inputs[0]), rows)]
    cut, whole = inputs[: job.chunked_inputs], inputs[job.chunked_inputs :]
    calls = [([each[part] for each in cut], tuple(each[part] for each in outputs)) for part in parts]
    for output in outputs:
        output.fill(0)

    def call() -> Any:
        for arguments, out in calls:
            function(*arguments, *whole, out=out)
        return outputs

    return call


def _judge(results: Any, expected: tuple[Any, ...]) -> None:
    for actual, right in zip(_as_tuple(_unwrapped(results)), expected, strict=True):
        if actual.shape != right.shape or not np.abs(actual - right).max() <= TOLERANCE * np.abs(right).max():
            raise ValueError("a result differs from NumPy's")


@functools.lru_cache(maxsize=1)
def _methods(seed: int, index: int) -> Methods:
    job = whole_job(seed, index)[1]
    random = np.random.default_rng(seed)
    draw = functools.partial(random.integers, 0, 256) if job.dtype == "u1" else random.standard_normal
    inputs = [draw(shape, dtype=job.dtype) for shape in job.shapes]
    expected = _as_tuple(job.plain(NumPyOperators(), *inputs))
    calls: dict[str, Callable[[], Any]] = {
        "plain": functools.partial(_fused(job.plain), *inputs),
        "one by one": functools.partial(job.plain, StepwiseOperators(), *map(Stepwise, inputs)),
    }
    if job.unrolled:
        calls["unrolled"] = functools.partial(_fused(job.unrolled), *inputs)
    for rows in CHUNKS if job.chunked_inputs else ():
        if rows < len(inputs[0]):
            calls[f"chunks of {rows}"] = _in_chunks(job, inputs, rows)
    return {name: Method(call, lambda results: _judge(results, expected)) for name, call in calls.items()}


def prepare(job: Job) -> Methods:
    """The job's text is its seed and its index."""
    return _methods(*map(int, job.text.split()))


if __name__ == "__main__":
    Server(f"NumPy {np.__version__}", {"whole": prepare}).serve()
