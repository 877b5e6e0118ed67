"""The packed copies of parameters. Graphs share them, and each lasts as long as its parameter."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from .._core import Packed, pack


class _Copy(NamedTuple):
    state: tuple[int, int]  # the address and the version
    packed: Packed
    storage: Any  # kept, so that no other data can come to have the same address
    watcher: Any  # the weak reference that removes this copy


# For each layout and way of packing, by the id of the parameter.
_copies: dict[tuple[Any, ...], dict[int, _Copy]] = {}


def refresh() -> None:
    """Has every weight packed again. Call it after a write that PyTorch does not see, as through `.data`."""
    for copies in list(_copies.values()):
        copies.clear()


def _forget(weights: Iterable[torch.Tensor]) -> None:
    for weight in weights:
        for copies in list(_copies.values()):
            copies.pop(id(weight), None)


def _after_step(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    """A fused optimizer leaves the versions as they were."""
    _forget(each for group in optimizer.param_groups for each in group["params"])


register_optimizer_step_post_hook(_after_step)


def forgetting(forward: Callable[..., Any], positions: Sequence[int]) -> Callable[..., Any]:
    """For a graph that may write to its inputs at these positions, of which other graphs may have copies."""

    def run(*inputs: Any) -> Any:
        try:
            return forward(*inputs)
        finally:
            _forget(inputs[position] for position in positions)

    return run


def packer(example: torch.Tensor, sum_dim: int) -> Callable[[torch.Tensor], Any]:
    """Gives what to multiply by in place of a parameter that has the example's layout."""
    copies = _copies.setdefault((example.dtype, example.shape, example.stride(), sum_dim), {})

    def packed_weight(weight: torch.Tensor) -> Any:
        if weight.is_inference():  # It has no version, so a write to it would go unnoticed.
            return weight
        key = id(weight)
        state = (weight.data_ptr(), weight._version)
        copy = copies.get(key)
        if copy is None or copy.state != state:
            watcher = weakref.ref(weight, lambda _: copies.pop(key, None))
            copy = copies[key] = _Copy(
                state, pack(weight.detach(), sum_dim), weight.untyped_storage(), watcher
            )
        return copy.packed

    return packed_weight
