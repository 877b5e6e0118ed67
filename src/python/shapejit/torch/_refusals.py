"""Calls that eager mode may refuse for a value that is not known yet. A kernel has no way to stop."""

import torch
from torch.fx import Node

from .. import _operators
from ._values import is_tensor, name_of, value_of

_DIVISIONS = ("div", "floor_divide", "fmod", "remainder")


def find_possible_refusal(node: Node) -> str | None:
    """Of a call of an operator in the table."""
    if _may_divide_by_zero(node):
        return "only PyTorch raises an error for an integer divisor of zero"
    if _has_unchecked_number(node):
        return "only PyTorch checks the range of a number that changes from call to call"
    return None


def _may_divide_by_zero(node: Node) -> bool:
    if name_of(node.target) not in _DIVISIONS or value_of(node).is_floating_point():
        return False
    divisor = node.args[1]
    return isinstance(divisor, Node) or divisor % 2 ** (8 * value_of(node).element_size()) == 0


def _has_unchecked_number(node: Node) -> bool:
    """A number in a Tensor's place wraps, but one in a Scalar's place has to fit."""
    if node.target is torch.ops.aten.masked_fill.Tensor:  # which reads its value as a Scalar
        return bool(value_of(node.args[2]).dtype != value_of(node).dtype)
    parameters = node.target._schema.arguments
    given = {each.name: value for each, value in zip(parameters, node.args, strict=False)} | node.kwargs
    numbers = [each for each in parameters if "Tensor" not in str(each.type)]
    return getattr(_operators, name_of(node.target))._has_check and any(
        isinstance(value := given.get(each.name), Node) and not is_tensor(value) for each in numbers
    )
