"""The packed copies of parameters. Graphs share them, and each lasts as long as its parameter."""

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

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
