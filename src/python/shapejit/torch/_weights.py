"""The packed copies of constant parameters. Graphs share them, and each lasts as long as its data."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from .._core import Packed

# By storage, and then by the place in it and the way of packing. Each has the version that it was made from.
# A weak reference to the parameter itself would outlive `module.to`, and make `swap_tensors` refuse it.
_copies: weakref.WeakKeyDictionary[Any, dict[Any, tuple[int, Packed]]] = weakref.WeakKeyDictionary()


def refresh() -> None:
    """Has every packed weight packed again. Call it after a write that PyTorch does not count."""
    _copies.clear()


def _after_step(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    """A fused optimizer leaves the versions as they were."""
    if _copies:
        for weight in filter(
            can_be_packed, (each for group in optimizer.param_groups for each in group["params"])
        ):
            _copies.pop(weight.untyped_storage(), None)


register_optimizer_step_post_hook(_after_step)


def can_be_packed(value: Any) -> bool:
    """A parameter that was made under inference_mode has no version, so no write to it would be noticed."""
    return type(value) is torch.nn.Parameter and value.layout is torch.strided and not value.is_inference()


def packer(pack: Callable[[Any, int], Packed], argument: int) -> Callable[[torch.Tensor], Any]:
    """Gives what to multiply by in place of a parameter."""

    def packed_weight(weight: torch.Tensor) -> Any:
        if weight.is_inference():  # Another model may share the graph.
            return weight
        copies = _copies.setdefault(weight.untyped_storage(), {})
        key = weight.storage_offset(), weight.shape, weight.stride(), weight.dtype, pack, argument
        copy = copies.get(key)
        if copy is None or copy[0] != weight._version:
            copy = copies[key] = weight._version, pack(weight.detach(), argument)
        return copy[1]

    return packed_weight
