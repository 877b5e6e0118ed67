"""What stands for a call that shapejit lacks, in a saved model. Most are PyTorch's own decompositions."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch._ops import OpOverload
from torch.nn import functional as F

from .._core import Error

aten = torch.ops.aten


def decomposition_of(operator: Any) -> Callable[..., Any] | None:
    """It may still return NotImplemented, or raise, for some arguments."""
    if not isinstance(operator, OpOverload) or torch.Tag.nondeterministic_seeded in operator.tags:
        return None
    return _OURS.get(operator) or decomposition_table.get(operator) or operator.decompose


def _pad(x: Tensor, amounts: list[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """PyTorch's circular padding copies within its result, which a functional graph cannot follow."""
    if mode != "circular" or any(each < 0 for each in amounts):
        return aten.pad.default(x, amounts, mode, value)
    for i, (before, after) in enumerate(zip(amounts[::2], amounts[1::2], strict=True)):
        dim = -1 - i
        x = torch.cat([x.narrow(dim, x.shape[dim] - before, before), x, x.narrow(dim, 0, after)], dim)
    return x


def _one_hot(x: Tensor, count: int = -1) -> Tensor:
    """PyTorch's asserts that the classes are in range. Looking them up checks the same."""
    if count < 0:
        raise Error("its number of classes depends on data")
    classes = torch.arange(count)
    return (F.embedding(x, classes[:, None]) == classes).long()


def _unfold(x: Tensor, dim: int, size: int, step: int) -> Tensor:
    dim %= x.dim()
    starts = torch.arange((x.shape[dim] - size) // step + 1) * step
    return aten.index(x, [None] * dim + [starts[:, None] + torch.arange(size)]).movedim(dim + 1, -1)


def _diagonal(x: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    matrices = x.movedim((dim1, dim2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    along = torch.arange(torch.sym_min(*matrices.shape[-2:]))
    return matrices[..., along, along]


def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Any:
    stride, padding, dilation, is_transposed, extra, groups = options[:6]
    if not is_transposed or any(each != 1 for each in dilation):
        return NotImplemented
    rank = weight.dim() - 2
    stride, padding, extra = ([*each] * (rank // len(each)) for each in (stride, padding, extra))
    y = _transposed_convolution(x, weight, stride, groups)
    ends = [
        more - less - (-k % s)
        for more, less, k, s in zip(extra, padding, weight.shape[2:], stride, strict=True)
    ]
    y = F.pad(y, _from_the_last([-each for each in padding], ends))
    return y if bias is None else y + bias.reshape([-1] + [1] * rank)


def _transposed_convolution(x: Tensor, weight: Tensor, stride: list[int], groups: int) -> Tensor:
    """Each phase of the stride is a plain convolution by every so many taps. Their results interleave."""
    rank = len(stride)
    weight = F.pad(
        weight, _from_the_last([0] * rank, [-k % s for k, s in zip(weight.shape[2:], stride, strict=True)])
    )
    taps = [k // s for k, s in zip(weight.shape[2:], stride, strict=True)]
    weight = weight.reshape(groups, -1, weight.shape[1], *_interleaved(taps, stride))
    tap_dims, phase_dims = range(3, 3 + 2 * rank, 2), range(4, 4 + 2 * rank, 2)
    filters = weight.flip([*tap_dims]).permute(0, 2, *phase_dims, 1, *tap_dims).flatten(0, 1 + rank)
    y = getattr(F, f"conv{rank}d")(x, filters, padding=[each - 1 for each in taps], groups=groups)
    extents = [n * s for n, s in zip(y.shape[2:], stride, strict=True)]
    order = _interleaved(range(2 + rank, 2 + 2 * rank), range(2, 2 + rank))
    return y.unflatten(1, [-1, *stride]).permute(0, 1, *order).reshape(x.shape[0], -1, *extents)


def _interleaved(first: Sequence[int], second: Sequence[int]) -> list[int]:
    return [each for pair in zip(first, second, strict=True) for each in pair]


def _from_the_last(before: list[int], after: list[int]) -> list[int]:
    return _interleaved(before[::-1], after[::-1])


def _layer_norm(x: Tensor, shape: list[int], weight: Tensor | None, bias: Tensor | None, eps: float) -> Any:
    variance, mean = torch.var_mean(x, [*range(-len(shape), 0)], correction=0, keepdim=True)
    return F.layer_norm(x, shape, weight, bias, eps), mean, torch.rsqrt(variance + eps)


def _group_norm(x: Tensor, weight: Tensor | None, bias: Tensor | None, *rest: Any) -> Any:
    groups, eps = rest[-2:]
    variance, mean = torch.var_mean(x.reshape(x.shape[0], groups, -1), -1, correction=0)
    return F.group_norm(x, groups, weight, bias, eps), mean, torch.rsqrt(variance + eps)


# These are traced in the place of composite calls, which tracing itself would take apart.
REPLACEMENTS: dict[Any, Callable[..., Any]] = {
    aten.view.default: aten.reshape.default,  # The inputs are traced as dense, so it may need a copy.
    aten.pad.default: _pad,
    aten.one_hot.default: _one_hot,
}
_OURS: dict[Any, Callable[..., Any]] = {
    aten.unfold.default: _unfold,
    aten.diagonal.default: _diagonal,
    aten.convolution.default: _convolution,
    aten.empty.memory_format: lambda shape, dtype=None, **_: torch.zeros(shape, dtype=dtype),
    aten.empty_like.default: lambda x, dtype=None, **_: torch.zeros_like(x, dtype=dtype),
    aten.new_empty.default: lambda x, shape, dtype=None, **_: x.new_zeros(shape, dtype=dtype),
    aten._weight_int8pack_mm.default: lambda x, codes, scales: F.linear(x, codes.to(x.dtype)) * scales,
    aten._unsafe_index.Tensor: aten.index.Tensor,
    aten._unsafe_index_put.default: aten.index_put.default,
    # A program that was decomposed before has these in place of shapejit's operators.
    aten._softmax.default: lambda x, dim, widens: x.softmax(dim, torch.float32 if widens else None),
    aten._log_softmax.default: lambda x, dim, widens: x.log_softmax(dim, torch.float32 if widens else None),
    aten.native_layer_norm.default: _layer_norm,
    aten.native_group_norm.default: _group_norm,
}
