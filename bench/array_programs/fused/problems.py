"""Each program's inputs, and its answer by NumPy in f64. Every library's process makes the same ones."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from driver.fused_programs import PROGRAMS

from ..memory import NUMPY_DTYPES
from ..server import Job, Method, Methods, Server

Problem = tuple[list[Any], Any]
DIFFUSION = 0.1  # of the stencil's step
TOLERANCES = {"f32": 1e-4, "f64": 1e-12}  # of the largest element


def _kmeans(rng: Any, dtype: Any, points: int, dimensions: int, clusters: int) -> Problem:
    """The points keep close to their centres, so that rounding moves none to another cluster."""
    centres = rng.standard_normal((clusters, dimensions)).astype(dtype)
    labels = rng.integers(0, clusters, points)
    x = (centres[labels] + 0.005 * rng.standard_normal((points, dimensions))).astype(dtype)
    means = [x[labels == label].mean(0, dtype=np.float64) for label in range(clusters)]
    return [x, centres], np.stack(means)


def _bag(rng: Any, dtype: Any, rows: int, width: int, bags: int, length: int) -> Problem:
    table, weights = (rng.standard_normal(shape, dtype) for shape in ((rows, width), (bags, length)))
    ids = rng.integers(0, rows, (bags, length))
    return [table, ids, weights], np.einsum("bl,blw->bw", weights.astype(np.float64), table[ids])


def _entropy(rng: Any, dtype: Any, batch: int, classes: int) -> Problem:
    logits, targets = 3 * rng.standard_normal((batch, classes), dtype), rng.integers(0, classes, batch)
    totals = np.log(np.exp(logits, dtype=np.float64).sum(1))
    return [logits, targets], (totals - logits[np.arange(batch), targets]).mean()


def _stencil(rng: Any, dtype: Any, *shape: int) -> Problem:
    u = rng.standard_normal(shape, dtype)
    return [u], diffuse(np.roll, u.astype(np.float64), len(shape))


def _lookup(rng: Any, dtype: Any, *shape: int) -> Problem:
    """The image is smooth, with noise, as a sensor's is."""
    table = (np.linspace(0, 1, 1 << 16) ** 0.45 * 255).astype(dtype)
    scene = np.outer(*(np.sin(np.linspace(0, 9, extent)) for extent in shape))
    image = (32768 + 24000 * scene + 1000 * rng.standard_normal(shape)).astype(np.uint16)
    return [table, image], table[image]


def diffuse(roll: Callable[..., Any], u: Any, rank: int) -> Any:
    """A step of the heat equation on a periodic grid."""
    first, *others = (roll(u, shift, dim) for dim in range(rank) for shift in (1, -1))
    return u + DIFFUSION * (sum(others, first) - 2 * rank * u)


PROBLEMS: dict[str, Callable[..., Problem]] = {
    "kmeans": _kmeans, "bag": _bag, "entropy": _entropy, "stencil": _stencil, "lookup": _lookup,
}  # fmt: skip

# For each program, a library's ways to spell it. Each takes NumPy's arrays, and gives the call to time.
Spellings = Mapping[str, Mapping[str, Callable[..., Callable[[], Any]]]]


def _prepare(spellings: Spellings, job: Job) -> Methods:
    program = next(each for each in PROGRAMS if each.name == job.text)
    rng = np.random.default_rng(1)
    inputs, expected = PROBLEMS[program.group](rng, NUMPY_DTYPES[program.dtype], *program.sizes)

    def judge(result: Any) -> None:
        actual = np.asarray(result)
        bound = TOLERANCES.get(program.dtype, 0) * np.abs(expected).max()
        if actual.shape != expected.shape or not np.abs(actual.astype(np.float64) - expected).max() <= bound:
            raise ValueError("its result differs from NumPy's")

    return {name: Method(bind(*inputs), judge) for name, bind in spellings[program.group].items()}


def serve(version: str, spellings: Spellings) -> None:
    Server(version, {"program": functools.partial(_prepare, spellings)}).serve()
