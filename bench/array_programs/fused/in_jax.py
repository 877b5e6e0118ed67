"""Under JAX's jit, on its own copies of the inputs."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from ..run_jax import configure, jitted, vector_widths
from .problems import diffuse, serve


def kmeans(x: Any, centres: Any) -> Any:
    labels = ((centres * centres).sum(1) - 2 * (x @ centres.T)).argmin(1)
    sums = jnp.zeros_like(centres).at[labels].add(x)
    counts = jnp.zeros_like(centres[:, 0]).at[labels].add(1)
    return sums / counts[:, None]


def bag(table: Any, ids: Any, weights: Any) -> Any:
    return (table[ids] * weights[..., None]).sum(1)


def entropy(logits: Any, targets: Any) -> Any:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits, 1), targets[:, None], 1).mean()


def stencil(u: Any) -> Any:
    return diffuse(jnp.roll, u, u.ndim)


def lookup(table: Any, image: Any) -> Any:
    return table[image]


def _bind(function: Callable[..., Any], vector_bits: int, *inputs: Any) -> Callable[[], Any]:
    compiled, arguments = jitted(function, vector_bits), [*map(jnp.array, inputs)]
    return lambda: compiled(*arguments).block_until_ready()


if __name__ == "__main__":
    configure()
    spellings = {
        each.__name__: {f"{bits}-bit": functools.partial(_bind, each, bits) for bits in vector_widths()}
        for each in (kmeans, bag, entropy, stencil, lookup)
    }
    serve(jax.__version__, spellings)
