"""Finds the weights that an exported program has quantized itself, as torchao's weight-only schemes do."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node

from .._core import Error, Packed, pack_quantized
from ._terms import FACTORS
from ._values import is_tensor, name_of, value_of

DEQUANTIZE = "torchao.dequantize_affine.default"
_TRANSPOSES = ("t", "transpose", "permute")


def quantized_weight(node: Node, evaluate: Callable[[Node], Any]) -> Packed | None:
    """A Packed with exactly the values of a call on constants, if that turns a matrix of codes into f32."""
    is_cast = node.target is torch.ops.aten._to_copy.default
    if not (is_cast or str(node.target) == DEQUANTIZE) or not is_tensor(node):
        return None
    result, codes = value_of(node), value_of(node.args[0])
    if (result.dim(), result.dtype, codes.dtype) != (2, torch.float32, torch.int8):
        return None
    if is_cast and not all(name_of(each.target) in (*FACTORS, *_TRANSPOSES) for each in node.users):
        return None
    arguments = torch.fx.map_arg(node.args, evaluate)
    try:
        return _unscaled(*arguments) if is_cast else _affine(*arguments[:4])
    except Error:  # No format has such groups or zero points.
        return None


def _unscaled(codes: torch.Tensor) -> Packed:
    """The program scales the product's results."""
    if codes.stride(0) < codes.stride(1):
        return _unscaled(codes.mT).mT
    return pack_quantized(codes, "int8", torch.ones(len(codes)))


def _affine(codes: torch.Tensor, block: list[int], scales: torch.Tensor, zeros: Any) -> Packed | None:
    if block[0] != 1 or codes.numel() == 0:
        return None
    form = "int4" if codes.min() >= -8 and codes.max() <= 7 else "int8"
    by_row = [None if each is None else each.reshape(len(codes), -1) for each in (scales, zeros)]
    return pack_quantized(codes, form, *by_row)
