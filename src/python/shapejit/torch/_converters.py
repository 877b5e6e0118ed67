"""Turns an ATen call into a term.

A call whose name is in the operator table is bound by that operator's schema, and needs nothing here. The
converters are for the other spellings of views and casts, most of which follow from the result's shape.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx import Node

from .. import _core, _operators
from .._core import Error, Role
from .._dtypes import as_dtype
from .._expr import Trace
from ._aten import AtenCall, aten_call
from ._terms import Apply, Term, apply, leaves, nodes_in, record
from ._values import SYMBOLIC, Size, hint_of, is_tensor, shape_of, size_of, symbols_of, value_of

Converter = Callable[..., Term]  # takes the node, then the call's arguments
_CONVERTERS: dict[str, Converter] = {}
_OPERATORS = _core.operator_names()
_SPLITS = ("split", "split_with_sizes", "chunk", "unbind")
_KEYWORDS = {"axis": "dim", "keepdims": "keepdim"}


def convert(node: Node, call: AtenCall, symbols: Collection[str]) -> Term:
    """Raises an Error that says why, unless shapejit gives the node's dtype and shape.

    `symbols` are the dynamic sizes that are known when the graph starts.
    """
    if call.kwargs.get("out") is not None:
        raise Error("it writes to out=")
    if call.name not in _CONVERTERS and call.name not in _OPERATORS:
        raise Error("shapejit has no such operator")
    if not is_tensor(node):
        raise Error("its result is not one tensor")
    check_tensors([node, *node.all_input_nodes], symbols)
    try:
        if call.name in _CONVERTERS:
            args = [_static(value) for value in call.args]
            kwargs = {_KEYWORDS.get(key, key): _static(value) for key, value in call.kwargs.items()}
            term = _CONVERTERS[call.name](node, *args, **kwargs)
        else:
            term = _by_schema(call)
        if any(isinstance(leaf, Size) and not leaf.symbols.issubset(symbols) for leaf in leaves(term)):
            raise Error("an index depends on data")
        _check_result(node, term)
    except TypeError as error:
        raise Error(f"its arguments fit no schema: {error}") from None
    return term


def is_split(call: AtenCall) -> bool:
    """Whether it gives several views, each of which is converted where it is taken out."""
    return call.name in _SPLITS and bool(call.args) and is_tensor(call.args[0])


def check_tensors(nodes: Iterable[Node], symbols: Collection[str]) -> None:
    """Raises an Error if a function cannot take one of them."""
    for node in filter(is_tensor, nodes):
        value = value_of(node)
        if type(value) is not FakeTensor or value.layout is not torch.strided or value.is_nested:
            raise Error("a tensor is sparse, nested or of a subclass")
        if value.device.type != "cpu":
            raise Error(f"a tensor is on the device {value.device}")
        as_dtype(value.dtype)
        if not symbols_of(node).issubset(symbols):
            raise Error("a size depends on data")


def _check_result(node: Node, term: Term) -> None:
    trace = Trace()
    operands = nodes_in(term)
    traced = {each: trace.input("", Role.ARRAY if is_tensor(each) else Role.SCALAR) for each in operands}
    result = record(trace, term, lambda leaf: traced[leaf] if isinstance(leaf, Node) else hint_of(leaf))
    dtype, shape = trace.finish([result]).infer([_example(each) for each in operands])
    if (dtype, shape) != _example(node):
        raise Error(f"shapejit would give {dtype.name}{shape}, which PyTorch does not")


def _example(node: Node) -> tuple[_core.DType, list[int]]:
    value = value_of(node)
    if isinstance(value, torch.Tensor):
        return as_dtype(value.dtype), [hint_of(extent) for extent in shape_of(node)]
    return as_dtype(value.node.pytype if isinstance(value, SYMBOLIC) else type(value)), []


def _static(argument: Any) -> Any:
    """The argument, with a Size for each number that the graph computes."""
    if isinstance(argument, list | tuple):
        return [_static(item) for item in argument]
    if isinstance(argument, slice):
        return slice(*_static((argument.start, argument.stop, argument.step)))
    if isinstance(argument, Node) and isinstance(value_of(argument), (*SYMBOLIC, int, float)):
        return size_of(value_of(argument))
    return argument


def _by_schema(call: AtenCall) -> Term:
    operator = getattr(_operators, call.name)

    def bind(slot: int | str, value: Any) -> Any:
        # A number that can be a run-time scalar stays one, so that its next value compiles nothing.
        can_be_input = any(parameter.can_be_input for parameter in operator._parameters_at(slot))
        return value if can_be_input and isinstance(value, Node) else _static(value)

    def rename(keyword: str) -> str:
        is_self = keyword == "input" and not operator._parameters_at(keyword)
        return "self" if is_self else _KEYWORDS.get(keyword, keyword)

    kwargs = {rename(key): bind(rename(key), value) for key, value in call.kwargs.items() if key != "out"}
    return Apply(call.name, tuple(bind(*each) for each in enumerate(call.args)), kwargs)


def _converts(*names: str) -> Callable[[Converter], Converter]:
    def register(converter: Converter) -> Converter:
        _CONVERTERS.update(dict.fromkeys(names, converter))
        return converter

    return register


@_converts("contiguous", "clone", "detach", "alias")
def _same_values(node: Node, x: Node, *args: Any, **kwargs: Any) -> Term:
    return x  # A copy exists only where it leaves a function, and there it takes the node's strides.


@_converts("to", "_to_copy", "type", "type_as", "cpu", "double", "float", "half", "bfloat16")
@_converts("long", "int", "short", "char", "byte", "bool")
def _cast(node: Node, x: Node, *args: Any, **kwargs: Any) -> Term:
    dtype = value_of(node).dtype
    return x if dtype == value_of(x).dtype else apply("to", x, dtype)


@_converts("dropout")
def _dropout(node: Node, x: Node, p: float, train: bool = False, training: bool = False) -> Term:
    if (train or training) and p != 0:
        raise Error("it draws random numbers")
    return x


@_converts("view", "_unsafe_view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze")
def _reshape(node: Node, x: Node, *args: Any, **kwargs: Any) -> Term:
    shape = shape_of(node)
    if shape == shape_of(x):
        return x
    if sum(isinstance(extent, Size) for extent in shape) == 1 and 0 not in map(hint_of, shape):
        shape = [-1 if isinstance(extent, Size) else extent for extent in shape]
    return apply("reshape", x, shape)


@_converts("expand", "expand_as", "broadcast_to")
def _expand(node: Node, x: Node, *args: Any, **kwargs: Any) -> Term:
    shape, given = shape_of(node), shape_of(x)
    aligned = [None] * (len(shape) - len(given)) + given
    size = [-1 if new == old else new for new, old in zip(shape, aligned, strict=True)]
    return x if shape == given else apply("broadcast_to", x, size)


@_converts("permute")
def _permute(node: Node, x: Node, *listed: Any, dims: Any = None) -> Term:
    rank = value_of(x).dim()
    order = [dim % rank for dim in leaves(listed if dims is None else dims)]
    if order == sorted(order):
        return x
    is_matrix_transpose = rank >= 2 and order == [*range(rank - 2), rank - 1, rank - 2]
    return apply("mT", x) if is_matrix_transpose else apply("permute", x, order)


@_converts("transpose", "swapaxes", "swapdims")
def _transpose(node: Node, x: Node, dim0: int, dim1: int) -> Term:
    order = list(range(value_of(x).dim()))
    if order:
        order[dim0], order[dim1] = order[dim1], order[dim0]
    return _permute(node, x, order)


@_converts("t", "T", "numpy_T")
def _reverse_dims(node: Node, x: Node) -> Term:
    return _permute(node, x, list(reversed(range(value_of(x).dim()))))


@_converts("narrow")
def _narrow(node: Node, x: Node, dim: int, start: Any, length: Any) -> Term:
    return apply("slice", apply("slice", x, dim, start), dim, 0, length)


@_converts("getitem")
def _index(node: Node, x: Node, index: Any) -> Term:
    if not is_tensor(x):
        return _piece(x, index)
    # `_static` has made lists of tuples, which mean something else here.
    items = index if isinstance(node.args[1], tuple) else [index]
    if not all(item is None or item is ... or type(item) in (int, Size, slice) for item in items):
        raise Error("it indexes by a tensor or a list")
    term: Term = x
    dim = 0
    for item in items:
        if item is ...:
            dim += value_of(x).dim() - sum(each is not None and each is not ... for each in items)
        elif item is None:
            term, dim = apply("unsqueeze", term, dim), dim + 1
        elif not isinstance(item, slice):
            term = apply("select", term, dim, item)
        else:
            if (item.start or 0, item.stop, item.step or 1) != (0, None, 1):
                term = apply("slice", term, dim, item.start, item.stop, item.step or 1)
            dim += 1
    return term


def _piece(pieces: Node, index: Any) -> Term:
    call = aten_call(pieces)
    if call is None or not is_split(call) or type(index) is not int:
        raise Error("it takes one of the results of a call in PyTorch")
    position = 1 if call.name == "unbind" else 2
    dim = (
        call.args[position]
        if len(call.args) > position
        else call.kwargs.get("dim", call.kwargs.get("axis", 0))
    )
    if call.name == "unbind":
        return apply("select", call.args[0], dim, index)
    start = sum(piece.shape[dim] for piece in value_of(pieces)[:index])
    end = start + value_of(pieces)[index].shape[dim]
    return apply("slice", call.args[0], dim, size_of(start), size_of(end))


@_converts("cat", "concat", "concatenate")
def _cat(node: Node, tensors: list[Node], dim: int = 0) -> Term:
    # PyTorch lets a tensor of shape [0] join any others, which is how KV caches start.
    parts = [each for each in tensors if shape_of(each) != [0]] or tensors
    return parts[0] if len(parts) == 1 else apply("cat", parts, dim)


@_converts("stack")
def _stack(node: Node, tensors: list[Node], dim: int = 0) -> Term:
    return apply("cat", [apply("unsqueeze", each, dim) for each in tensors], dim)
