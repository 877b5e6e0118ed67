"""Eager mode's strides. Those of fake tensors differ for some operators, and from release to release."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch._dispatch.python import no_python_dispatcher
from torch._ops import OpOverload
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only

from ._markers import with_strides
from ._terms import FACTORS
from ._values import hint_of, name_of, tensors_in

# A model repeats a few dozen calls in each of its layers.
_REMEMBERED_CALLS = 1024


class Layout(NamedTuple):
    """Of a tensor in the call that is being compiled."""

    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def of(tensor: torch.Tensor) -> "Layout":
        return Layout(tensor.dtype, tuple(map(hint_of, tensor.shape)), tuple(map(hint_of, tensor.stride())))

    def is_known(self) -> bool:
        return None not in (*self.shape, *self.strides)

    def is_row_major(self) -> bool:
        return self.is_known() and self.strides == torch._prims_common.make_contiguous_strides_for(self.shape)

    def steps(self) -> list[tuple[int, int]]:
        """The stride and extent of each dimension whose stride matters."""
        if not self.is_known() or 0 in self.shape:
            return []
        return [step for step in zip(self.strides, self.shape, strict=True) if step[1] > 1]

    def may_overlap_itself(self) -> bool:
        span = 1
        for stride, extent in sorted(self.steps()):
            if stride < span:
                return True
            span += stride * (extent - 1)
        return False


def with_eager_strides(result: Any, operator: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The traced result of a call that neither writes nor gives a view."""
    if not _is_in_doubt(operator, tensors_in((args, kwargs)), tensors_in(result)):
        return result
    real = _run_on_stand_ins(operator, _describe(args), _describe(tuple(kwargs.items())))
    if len(real) != len(tensors_in(result)):
        return result
    layouts = iter(real)

    def correct(tensor: torch.Tensor) -> torch.Tensor:
        traced, eager = Layout.of(tensor), next(layouts)
        is_wrong = traced.shape == eager.shape and traced.strides != eager.strides
        return with_strides(tensor, eager.strides) if is_wrong else tensor

    return tree_map_only(torch.Tensor, correct, result)


def _is_in_doubt(operator: OpOverload, operands: list[torch.Tensor], results: list[torch.Tensor]) -> bool:
    if operator.namespace != "aten" or not operands or not all(each.is_cpu for each in operands + results):
        return False
    # A product is row-major whatever its factors are, and would be costly to try.
    layouts = [*map(Layout.of, results if name_of(operator) in FACTORS else operands + results)]
    return all(map(Layout.is_known, layouts)) and not all(map(Layout.is_row_major, layouts))


def _describe(argument: Any) -> Any:
    if isinstance(argument, list | tuple):
        return tuple(map(_describe, argument))
    return Layout.of(argument) if isinstance(argument, torch.Tensor) else hint_of(argument)


@functools.lru_cache(_REMEMBERED_CALLS)
def _run_on_stand_ins(operator: OpOverload, args: Any, kwargs: Any) -> list[Layout]:
    """The layouts of the results, or none if the operator refuses the stand-ins."""
    # Zero is a valid index, and one a valid divisor.
    value = 1 if torch.Tag.pointwise in operator.tags or name_of(operator) == "floor_divide" else 0

    def make(argument: Any) -> Any:
        if not isinstance(argument, Layout):
            return [*map(make, argument)] if isinstance(argument, tuple) else argument
        span = 1 + sum(stride * (extent - 1) for stride, extent in argument.steps())
        memory = torch.full([span], value, dtype=argument.dtype, device="cpu")
        return memory.as_strided(argument.shape, argument.strides)

    with _disable_current_modes(), no_python_dispatcher(), torch.random.fork_rng(devices=[]):
        try:
            return [*map(Layout.of, tensors_in(operator(*make(args), **dict(make(kwargs)))))]
        except (RuntimeError, IndexError):
            return []
