"""The entry point: its options, and what it tells the user."""

import collections
import functools
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch._inductor.config

from .._core import Error
from ._lowering import Lowering
from ._obstacles import NEEDS_GRADIENTS, find_obstacle
from ._values import name_of

_reports: collections.deque[str] = collections.deque(maxlen=256)


def backend(
    module: torch.fx.GraphModule,
    inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What the name "shapejit" stands for. Its one option, `pack`, declares the weights constant.

    Inductor's setting `freezing` does the same. A `mode` tunes Inductor, and is ignored.
    """
    packs = _packs_weights(options or {})
    if (obstacle := find_obstacle(module.graph)) is None:
        try:
            lowering = Lowering(module, inputs, packs)
        except Exception as error:
            obstacle = _describe(error)
        else:
            _reports.append(lowering.report + _note_on_autocast(module.graph))
            return lowering.forward()
    if obstacle == NEEDS_GRADIENTS:
        _warn_of_gradients()
    _reports.append(f"The whole graph runs in PyTorch: {obstacle}.")
    forward: Callable[..., Any] = module.forward
    return forward


def reports() -> list[str]:
    """What was fused, and what was left to PyTorch and why, for each recent graph. The newest comes last."""
    return list(_reports)


def _packs_weights(options: Mapping[str, Any]) -> bool:
    if not all(name in ("pack", "freezing") and isinstance(value, bool) for name, value in options.items()):
        raise Error(
            f"the backend's one option is pack, or freezing, which is True or False, but it got {options}"
        )
    return bool(options.get("pack", options.get("freezing", torch._inductor.config.freezing)))


def _describe(error: Exception) -> str:
    if isinstance(error, Error):
        return str(error).partition("\n")[0]  # The tracer adds the call's place.
    return f"AOTAutograd cannot trace it ({textwrap.shorten(str(error), width=100)})"


def _note_on_autocast(graph: torch.fx.Graph) -> str:
    enters = any(name_of(node.target) == "_enter_autocast" for node in graph.nodes)
    is_on = enters or torch.is_autocast_enabled("cpu")
    return "\nUnder autocast, each call casts its weights anew, and they are not packed." if is_on else ""


@functools.cache
def _warn_of_gradients() -> None:
    warnings.warn(f"shapejit leaves this model to PyTorch: {NEEDS_GRADIENTS}", stacklevel=2)


backend.reset = _warn_of_gradients.cache_clear  # type: ignore[attr-defined]  # torch.compiler.reset() calls it
