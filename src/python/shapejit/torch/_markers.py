"""Operators that exist only while AOTAutograd traces. They preserve facts that tracing would lose."""

import functools
import math
import re
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx import Graph, Node
from torch.fx.node import has_side_effect

from ._values import hint_of

_library = torch.library.Library("shapejit", "DEF")
_originals: dict[OpOverload, OpOverload] = {}


def _define(schema: str, on_fake_tensors: Any) -> OpOverload:
    name = _library.define(schema)
    torch.library.register_fake(f"shapejit::{name}", on_fake_tensors, lib=_library)
    return getattr(torch.ops.shapejit, name).default


def _laid_out_like(x: torch.Tensor, example: list[int]) -> torch.Tensor:
    def stride_like(wanted: int) -> Any:
        inner = math.prod(extent for extent, stride in zip(x.shape, example, strict=True) if stride < wanted)
        return inner if hint_of(inner) == wanted else wanted

    return x.new_empty_strided(x.shape, [stride_like(each) for each in example])


# The call that made `x` gives it these strides at the present sizes, and the same order at others.
with_strides = _define("with_strides(Tensor x, int[] example) -> Tensor", _laid_out_like)
# The call that made `x` runs even if nothing reads it.
keep = has_side_effect(_define("keep(Tensor x) -> ()", lambda x: None))
# The program casts `x` to the dtype that it has already.
round_to_dtype = has_side_effect(_define("round_to_dtype(Tensor x) -> ()", lambda x: None))


@functools.cache
def whole(operator: OpOverload) -> OpOverload:
    """A twin of a composite operator, which is not taken apart."""
    return _twin(operator, operator.decompose)


@functools.cache
def for_its_effect(operator: OpOverload) -> OpOverload:
    """A twin of an operator without results, such as a check, which is not dropped."""
    return has_side_effect(_twin(operator, operator))


def _twin(operator: OpOverload, on_fake_tensors: Any) -> OpOverload:
    name, parenthesis, rest = str(operator._schema).partition("(")
    twin = _define(re.sub(r"\W", "_", name) + parenthesis + rest, on_fake_tensors)
    _originals[twin] = operator
    return twin


def remove_markers(graph: Graph) -> None:
    """Leaves a graph of PyTorch's own operators."""
    for node in graph.nodes:
        if node.target in _originals:
            node.target = _originals[node.target]
        elif node.target is with_strides:
            node.args[0].meta["val"] = node.meta["val"]
            node.replace_all_uses_with(node.args[0])
        elif node.target is round_to_dtype:
            node.args[0].meta["is_rounded"] = True
        if node.target in (with_strides, keep, round_to_dtype):
            graph.erase_node(node)


def is_rounded(node: Node) -> bool:
    return "is_rounded" in node.meta
