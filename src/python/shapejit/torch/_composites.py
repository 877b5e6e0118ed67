"""Single calls in PyTorch that are made of shapejit's operators, written out so that they can be traced.

One gives None for arguments that it leaves to PyTorch.
"""

import math
import types
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def _einsum(equation: Any, *operands: Any) -> Tensor | None:
    """Of two operands that have a label for each dimension, it is a batched matmul."""
    if not isinstance(equation, str) or len(operands) != 2:
        return None
    sides, arrow, result = equation.replace(" ", "").partition("->")
    left, _, right = sides.partition(",")
    a, b = operands
    extents = dict(zip(left, a.shape, strict=False))
    batch = [label for label in result if label in left and label in right]
    rows = [label for label in result if label not in right]
    columns = [label for label in result if label not in left]
    summed = [label for label in left if label in right and label not in result]
    is_plain = sorted(left) == sorted({*batch, *rows, *summed}) and sorted(right) == sorted(
        {*batch, *summed, *columns}
    )
    if not (arrow and is_plain and summed and (left + right).isalpha() and a.dtype == b.dtype):
        return None
    if any(extents.setdefault(label, extent) != extent for label, extent in zip(right, b.shape, strict=True)):
        return None

    def matrices(x: Tensor, labels: str, *groups: Sequence[str]) -> Tensor:
        shape = [extents[label] for label in batch] + [
            math.prod(extents[label] for label in group) for group in groups
        ]
        return x.permute([labels.index(label) for group in (batch, *groups) for label in group]).reshape(
            shape
        )

    order = batch + rows + columns
    product = matrices(a, left, rows, summed) @ matrices(b, right, summed, columns)
    return product.reshape([extents[label] for label in order]).permute(
        [order.index(label) for label in result]
    )


def _encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Tensor:
    """The fast path of nn.TransformerEncoderLayer, in which any value but 0 in a mask hides its key."""
    into_heads, out_of_heads, (uses_gelu, norm_is_first, eps) = rest[:2], rest[2:4], rest[4:7]
    first_norm, second_norm, widening, narrowing = (rest[i : i + 2] for i in range(7, 15, 2))
    mask, mask_type = (*rest[15:], None, None)[:2]

    def attend(x: Tensor) -> Tensor:
        projected = F.linear(x, *into_heads).unflatten(-1, (3, heads, width // heads))
        q, k, v = projected.permute(2, 0, 3, 1, 4).unbind()
        scores = q @ k.transpose(-1, -2) * (width // heads) ** -0.5
        if mask is not None:
            is_padding = mask_type == 1 and mask.dim() == 2
            scores = scores.masked_fill((mask[:, None, None] if is_padding else mask) != 0, -math.inf)
        return F.linear((scores.softmax(-1) @ v).transpose(1, 2).flatten(2), *out_of_heads)

    def feed_forward(x: Tensor) -> Tensor:
        return F.linear((F.gelu if uses_gelu else F.relu)(F.linear(x, *widening)), *narrowing)

    for block, norm in ((attend, first_norm), (feed_forward, second_norm)):
        if norm_is_first:
            x = x + block(F.layer_norm(x, [width], *norm, eps))
        else:
            x = F.layer_norm(x + block(x), [width], *norm, eps)
    return x


def _body_of(function: Any) -> Callable[..., Any]:
    """A function of torch.nn.functional, without its first step of handing the whole call to a tracer."""
    names = function.__globals__ | {"has_torch_function": lambda _: False}
    return types.FunctionType(function.__code__, names, argdefs=function.__defaults__)


COMPOSITES: dict[Any, Callable[..., Any]] = {
    torch.einsum: _einsum,
    torch._transformer_encoder_layer_fwd: _encoder_layer,
    F.multi_head_attention_forward: _body_of(F.multi_head_attention_forward),
}
