"""As Numba's users write them: loops, of which the outermost is parallel."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import prange

from .problems import DIFFUSION, serve

PARTS = 8  # of the points, each with sums of its own


def kmeans(x: Any, centres: Any) -> Any:
    (points, dimensions), clusters = x.shape, len(centres)
    sums, counts = np.zeros((PARTS, clusters, dimensions), x.dtype), np.zeros((PARTS, clusters), x.dtype)
    for part in prange(PARTS):
        for i in range(part * points // PARTS, (part + 1) * points // PARTS):
            label, least = 0, x.dtype.type(1e30)
            for cluster in range(clusters):
                distance = x.dtype.type(0)
                for j in range(dimensions):
                    difference = x[i, j] - centres[cluster, j]
                    distance += difference * difference
                if distance < least:
                    label, least = cluster, distance
            counts[part, label] += 1
            for j in range(dimensions):
                sums[part, label, j] += x[i, j]
    means, sizes = sums.sum(0), counts.sum(0)
    for cluster in range(clusters):
        for j in range(dimensions):
            means[cluster, j] /= sizes[cluster]
    return means


def bag(table: Any, ids: Any, weights: Any) -> Any:
    result = np.zeros((len(ids), table.shape[1]), table.dtype)
    for i in prange(len(ids)):
        total = result[i]
        for j in range(ids.shape[1]):
            row, weight = table[ids[i, j]], weights[i, j]
            for k in range(len(row)):
                total[k] += weight * row[k]
    return result


def entropy(logits: Any, targets: Any) -> Any:
    loss = 0.0
    for i in prange(len(logits)):
        row = logits[i]
        peak, total = row.max(), logits.dtype.type(0)
        for j in range(len(row)):
            total += np.exp(row[j] - peak)
        loss += np.log(total) + peak - row[targets[i]]
    return loss / len(logits)


def stencil_2d(u: Any) -> Any:
    """The ends of a row are taken apart, so that the loop over the rest has no remainder to compute."""
    result, (rows, n) = np.empty_like(u), u.shape
    rate, count = u.dtype.type(DIFFUSION), u.dtype.type(4)
    for i in prange(rows):
        at = np.int64(i)
        row, up, down, new = u[at], u[at - 1], u[(at + 1) % rows], result[at]
        for j in range(1, n - 1):
            new[j] = row[j] + rate * (up[j] + down[j] + row[j - 1] + row[j + 1] - count * row[j])
        for j in (0, n - 1):
            new[j] = row[j] + rate * (up[j] + down[j] + row[j - 1] + row[(j + 1) % n] - count * row[j])
    return result


def stencil_3d(u: Any) -> Any:
    result, (planes, rows, n) = np.empty_like(u), u.shape
    rate, count = u.dtype.type(DIFFUSION), u.dtype.type(6)
    for plane in prange(planes):
        at = np.int64(plane)
        for i in range(rows):
            row, new = u[at, i], result[at, i]
            a, b, c, d = u[at - 1, i], u[(at + 1) % planes, i], u[at, i - 1], u[at, (i + 1) % rows]
            for j in range(1, n - 1):
                new[j] = row[j] + rate * (
                    a[j] + b[j] + c[j] + d[j] + row[j - 1] + row[j + 1] - count * row[j]
                )
            for j in (0, n - 1):
                around = a[j] + b[j] + c[j] + d[j] + row[j - 1] + row[(j + 1) % n]
                new[j] = row[j] + rate * (around - count * row[j])
    return result


def lookup(table: Any, image: Any) -> Any:
    result = np.empty(image.shape, table.dtype)
    for i in prange(image.shape[0]):
        for j in range(image.shape[1]):
            result[i, j] = table[image[i, j]]
    return result


def _bind(function: Callable[..., Any], *inputs: Any) -> Callable[[], Any]:
    return functools.partial(numba.njit(parallel=True, fastmath=True, cache=True)(function), *inputs)


def _stencil(u: Any) -> Callable[[], Any]:
    return _bind(stencil_2d if u.ndim == 2 else stencil_3d, u)


if __name__ == "__main__":
    spellings: dict[str, dict[str, Callable[..., Any]]] = {
        each.__name__: {"loops": functools.partial(_bind, each)} for each in (kmeans, bag, entropy, lookup)
    }
    serve(numba.__version__, spellings | {"stencil": {"loops": _stencil}})
