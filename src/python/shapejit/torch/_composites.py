"""Calls that are traced as written here, in place of the way that PyTorch would trace them."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def _dropout(x: Tensor, p: float, train: bool) -> Any:
    """Eager mode gives `x` itself where nothing is dropped. Before 2.10, a trace gives a copy."""
    return x if (not train or p == 0) and 0 <= p <= 1 else NotImplemented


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
            x = block(F.layer_norm(x, [width], *norm, eps)).add_(x)  # in place, for autocast's dtype
        else:
            x = F.layer_norm(block(x).add_(x), [width], *norm, eps)
    return x


def _batch_norm_in_inference(x: Tensor, *rest: Any) -> Any:
    """As exported graphs have it. The two further results hold a batch's statistics, and so are empty."""
    weight, bias, mean, variance, momentum, eps = rest
    normal = torch.batch_norm(x, weight, bias, mean, variance, False, momentum, eps, False)
    return normal, mean.new_empty([0]), mean.new_empty([0])


# Each returns NotImplemented for arguments that it leaves to PyTorch's own tracing.
COMPOSITES: dict[Any, Callable[..., Any]] = {
    torch.ops.aten.detach_.default: lambda x: NotImplemented if x.requires_grad else x,  # as in torch.tensor
    torch.ops.aten.dropout.default: _dropout,
    torch.ops.aten._native_batch_norm_legit_no_training.default: _batch_norm_in_inference,
    torch.ops.aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
