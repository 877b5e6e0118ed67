"""A backend for `torch.compile`, for inference on the CPU: `torch.compile(model, backend="shapejit")`."""

import collections
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from .._core import Error
from ._assembly import assemble
from ._partition import Partition, find_obstacle, maybe_written
from ._threads import on_pytorchs_threads
from ._weights import forgetting, refresh

__all__ = ["backend", "refresh", "reports"]

_reports: collections.deque[str] = collections.deque(maxlen=256)


def backend(
    module: torch.fx.GraphModule,
    inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What the name "shapejit" stands for. Its one option, `pack`, is True unless it is set to False.

    A `mode` tunes Inductor, and is ignored.
    """
    unknown = {**(options or {})}
    packs = unknown.pop("pack", True)
    if unknown or not isinstance(packs, bool):
        raise Error(f"the backend's one option is pack, which is True or False, but it got {options}")
    placeholders = module.graph.find_nodes(op="placeholder")
    weights = {
        node for node, value in zip(placeholders, inputs, strict=True) if type(value) is torch.nn.Parameter
    }
    written = maybe_written(module.graph, weights)
    forward = _compile(module, weights - written if packs else set())
    return forgetting(forward, [placeholders.index(each) for each in written]) if written else forward


def _compile(module: torch.fx.GraphModule, to_pack: set[torch.fx.Node]) -> Callable[..., Any]:
    forward: Callable[..., Any] = module.forward
    if obstacle := find_obstacle(module.graph):
        _reports.append(f"The whole graph runs in PyTorch: {obstacle}.")
        return forward
    partition = Partition(module.graph, to_pack)
    _reports.append(partition.report())
    return on_pytorchs_threads(assemble(module, partition)) if partition.regions else forward


def reports() -> list[str]:
    """What was fused, and what was left to PyTorch and why, for each recent graph. The newest comes last."""
    return list(_reports)
