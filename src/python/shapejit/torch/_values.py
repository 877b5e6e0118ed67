"""What tracing knows of each node's value: a fake tensor, or an expression in the graph's dynamic sizes."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import torch
from torch.fx import Node
from torch.utils._pytree import tree_leaves
from torch.utils._sympy.printers import PythonPrinter

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_NAMESPACE = {"math": math, "torch": torch}


@dataclass(frozen=True)
class Size:
    """A number that follows from dynamic sizes."""

    text: str  # in Python
    symbols: frozenset[str]
    hint: Any  # its value in the call that is being compiled, or None if it depends on data
    expression: Any = field(compare=False)  # in SymPy

    def evaluate(self, sizes: Mapping[str, int]) -> Any:
        return eval(_compiled(self.text), _NAMESPACE, sizes)


@functools.cache
def _compiled(text: str) -> CodeType:
    return compile(text, "<size>", "eval")


def size_of(number: Any) -> Any:
    """A Size, or a plain number if it is static."""
    if not isinstance(number, SYMBOLIC):
        return number
    expression = number.node.expr
    if not expression.free_symbols:
        return number.node.pytype(expression)
    return Size(*_text_and_symbols(expression), number.node.hint, expression)


@functools.cache
def _text_and_symbols(expression: Any) -> tuple[str, frozenset[str]]:
    return PythonPrinter().doprint(expression), frozenset(symbol.name for symbol in expression.free_symbols)


def evaluate(number: Any, sizes: Mapping[str, int]) -> Any:
    return number.evaluate(sizes) if isinstance(number, Size) else number


def hint_of(number: Any) -> Any:
    """Its value in the call that is being compiled. Asking adds no guard."""
    if isinstance(number, SYMBOLIC):
        return number.node.hint
    return number.hint if isinstance(number, Size) else number


def value_of(node: Node) -> Any:
    """AOTAutograd and Dynamo each have a key of their own."""
    return node.meta.get("val", node.meta.get("example_value"))


def is_tensor(argument: object) -> bool:
    return isinstance(argument, Node) and isinstance(value_of(argument), torch.Tensor)


def tensors_in(value: Any) -> list[torch.Tensor]:
    leaves = [value] if isinstance(value, torch.Tensor) else tree_leaves(value)
    return [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]


def tensors_of(node: Node) -> list[torch.Tensor]:
    return tensors_in(value_of(node))


def shape_of(node: Node) -> list[Any]:
    return [size_of(extent) for extent in value_of(node).shape]


def strides_of(node: Node) -> list[Any]:
    return [size_of(stride) for stride in value_of(node).stride()]


def symbols_of(node: Node) -> set[str]:
    """Those in the shape and strides of its tensor."""
    numbers = [*shape_of(node), *strides_of(node)] if is_tensor(node) else []
    return {symbol for number in numbers if isinstance(number, Size) for symbol in number.symbols}


def storage_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def name_of(target: Any) -> str:
    """An operator's name, without its overload's."""
    return str(getattr(target, "__name__", target)).partition(".")[0]
