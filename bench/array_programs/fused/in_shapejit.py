"""As fused functions on NumPy's arrays."""

import functools
from collections.abc import Callable
from typing import Any

import shapejit as sj

from ..run_shapejit import start_pool
from .problems import diffuse, serve


def kmeans(x: Any, centres: Any) -> Any:
    labels = sj.argmin(sj.sum(centres * centres, 1) - 2 * (x @ centres.mT), 1)
    sums = sj.index_add(sj.zeros_like(centres), 0, labels, x)
    counts = sj.index_add(sj.zeros_like(centres[:, 0]), 0, labels, sj.ones_like(x[:, 0]))
    return sums / counts[:, None]


def bag(table: Any, ids: Any, weights: Any) -> Any:
    return sj.sum(sj.embedding(table, ids) * weights[..., None], 1)


def entropy(logits: Any, targets: Any) -> Any:
    return -sj.mean(sj.gather(sj.log_softmax(logits, 1), 1, targets[:, None]))


def lookup(table: Any, image: Any) -> Any:
    return sj.index(table, [image])


def _fused(function: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {"fuse": lambda *inputs: functools.partial(sj.fuse(function), *inputs)}


def _stencil(u: Any) -> Callable[[], Any]:
    return functools.partial(sj.fuse(lambda u, rank: diffuse(sj.roll, u, rank)), u, u.ndim)


if __name__ == "__main__":
    start_pool()
    spellings = {each.__name__: _fused(each) for each in (kmeans, bag, entropy, lookup)}
    serve(sj.__version__, spellings | {"stencil": {"fuse": _stencil}})
