"""Under torch.compile. Where PyTorch has one operator for the whole program, that takes part too."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from ..run_torch import compiled
from .problems import diffuse, serve


def kmeans(x: Any, centres: Any) -> Any:
    labels = ((centres * centres).sum(1) - 2 * (x @ centres.T)).argmin(1)
    sums = torch.zeros_like(centres).index_add(0, labels, x)
    counts = torch.zeros_like(centres[:, 0]).index_add(0, labels, torch.ones_like(x[:, 0]))
    return sums / counts[:, None]


def bag(table: Any, ids: Any, weights: Any) -> Any:
    return (functional.embedding(ids, table) * weights[..., None]).sum(1)


def embedding_bag(table: Any, ids: Any, weights: Any) -> Any:
    return functional.embedding_bag(ids, table, mode="sum", per_sample_weights=weights)


def entropy(logits: Any, targets: Any) -> Any:
    return -logits.log_softmax(1).gather(1, targets[:, None]).mean()


def cross_entropy(logits: Any, targets: Any) -> Any:
    return functional.cross_entropy(logits, targets)


def stencil(u: Any) -> Any:
    return diffuse(torch.roll, u, u.dim())


def lookup(table: Any, image: Any) -> Any:
    return table[image.int()]


def _bind(function: Callable[..., Any], *inputs: Any) -> Callable[[], Any]:
    return functools.partial(compiled(function), *map(torch.from_numpy, inputs))


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    programs: list[tuple[Any, ...]] = [
        (kmeans,),
        (bag, embedding_bag),
        (entropy, cross_entropy),
        (stencil,),
        (lookup,),
    ]
    spellings = {
        ways[0].__name__: {way.__name__: functools.partial(_bind, way) for way in ways} for ways in programs
    }
    serve(torch.__version__, spellings)
