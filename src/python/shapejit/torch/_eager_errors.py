"""Calls that shapejit could run, but that a compiled graph leaves to PyTorch to refuse, or to define."""

import torch
from torch.fx import Node

from .._core import Error
from ._terms import CONVOLUTIONS
from ._values import is_tensor, name_of, tensors_of, value_of

_DIVISIONS = ("div", "floor_divide", "fmod", "remainder")
_CLAMPS = ("clamp", "clamp_min", "clamp_max", "clip")
# Eager mode has few kernels for these.
_WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)
_WITH_KERNELS = {
    "_to_copy",
    "convert_element_type",
    "clone",
    "copy",
    "cat",
    "stack",
    "where",
    "mul",
    "eq",
    "ne",
}
_WITH_KERNELS |= {"bitwise_and", "bitwise_or", "bitwise_xor", "copy_", "lift_fresh_copy"}
_CAST_FIRST = ("sum", "prod", "cumsum", "cumprod")


def check_fails_as_eager_mode(node: Node) -> None:
    """Raises an Error that says why it may not. For a call that has been converted, and is no view."""
    if _may_lack_unsigned_kernel(node):
        raise Error("PyTorch may have no kernel for this unsigned dtype")
    if _may_divide_by_zero(node):
        raise Error("only PyTorch raises an error for an integer divisor of zero")
    if _may_wrap_a_bound(node):
        raise Error("PyTorch's releases differ on a negative bound of uint8")
    if _may_lack_a_kernel(node):
        raise Error("PyTorch refuses some windows of this dtype")
    if name_of(node.target) == "angle":
        raise Error("PyTorch's releases differ on the angle of -0")
    is_filled_by_tensor = node.target is torch.ops.aten.masked_fill.Tensor
    if is_filled_by_tensor and value_of(node.args[2]).dtype != value_of(node).dtype:
        raise Error("only PyTorch checks that the value in a tensor fits")


def _may_divide_by_zero(node: Node) -> bool:
    if name_of(node.target) not in _DIVISIONS or value_of(node).is_floating_point():
        return False
    divisor = node.args[1]
    return isinstance(divisor, Node) or divisor % 2 ** (8 * value_of(node).element_size()) == 0


def _may_wrap_a_bound(node: Node) -> bool:
    if name_of(node.target) not in _CLAMPS or value_of(node).dtype != torch.uint8:
        return False
    bounds = [each for each in (*node.args[1:], *node.kwargs.values()) if each is not None]
    return any(not is_tensor(each) if isinstance(each, Node) else each < 0 for each in bounds)


def _may_lack_a_kernel(node: Node) -> bool:
    name, value = name_of(node.target), value_of(node)
    if name == "avg_pool3d":
        return value.dtype in (torch.float16, torch.bfloat16)
    return name in (*CONVOLUTIONS, "max_pool1d") and not value.is_floating_point()


def _may_lack_unsigned_kernel(node: Node) -> bool:
    result = tensors_of(node)[0]
    operands = [value_of(each) for each in node.all_input_nodes if is_tensor(each)]
    if not any(each.dtype in _WIDE_UNSIGNED for each in (result, *operands)):
        return False
    if name_of(node.target) in _CAST_FIRST:
        return result.dtype in _WIDE_UNSIGNED
    works_in_floats = result.is_floating_point() and torch.Tag.pointwise in node.target.tags
    return not works_in_floats and name_of(node.target) not in _WITH_KERNELS
