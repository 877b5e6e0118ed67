"""Eager mode has few kernels for uint16, uint32 and uint64, and the backend refuses what it refuses."""

import torch
from torch.fx import Node

from ._values import is_tensor, name_of, tensors_of, value_of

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


def may_lack_unsigned_kernel(node: Node) -> bool:
    """For a call that is no view."""
    result = tensors_of(node)[0]
    operands = [value_of(each) for each in node.all_input_nodes if is_tensor(each)]
    if not any(each.dtype in _WIDE_UNSIGNED for each in (result, *operands)):
        return False
    if name_of(node.target) in _CAST_FIRST:
        return result.dtype in _WIDE_UNSIGNED
    works_in_floats = result.is_floating_point() and torch.Tag.pointwise in node.target.tags
    return not works_in_floats and name_of(node.target) not in _WITH_KERNELS
