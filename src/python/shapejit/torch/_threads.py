"""Runs a graph on PyTorch's threads. Two pools of spinning threads would compete for the same cores."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from .._core import OpenMpPool

_pool = functools.cache(OpenMpPool)


def on_pytorchs_threads(forward: Callable[..., Any]) -> Callable[..., Any]:
    if not torch.backends.openmp.is_available():
        return forward
    pool = _pool(torch._C.__file__)

    def run(*inputs: Any) -> Any:
        return pool.call(torch.get_num_threads(), forward, inputs)

    return run
