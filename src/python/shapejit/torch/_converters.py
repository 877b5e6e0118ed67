"""Turns a node of an ATen graph into a term.

A call whose name is in the operator table is bound by that operator's schema, and needs nothing here. The
converters are for ATen's other views and copies, most of which follow from the result's shape.
"""

import operator
from collections.abc import Callable, Collection, Iterable
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx import Node

from .. import _core, _operators
from .._core import Error, Role
from .._dtypes import as_dtype
from .._expr import Trace
from ._markers import is_rounded
from ._reinplacing import is_write
from ._terms import CONVOLUTIONS, Apply, Term, apply, leaves, nodes_in, record
from ._unsigned import may_lack_unsigned_kernel
from ._values import SYMBOLIC, Size, hint_of, is_tensor, name_of, shape_of, size_of, symbols_of, value_of

Converter = Callable[..., Term]  # takes the node, then the call's arguments
_CONVERTERS: dict[str, Converter] = {}
_OPERATORS = _core.operator_names()
_DIVISIONS = ("div", "floor_divide", "fmod", "remainder")
_CLAMPS = ("clamp", "clamp_min", "clamp_max", "clip")
_SPLITS = ("split", "split_with_sizes", "unbind")


def convert(node: Node, symbols: Collection[str]) -> Term:
    """Raises an Error that says why, unless shapejit gives the node's dtype, shape and errors.

    `symbols` are the dynamic sizes that are known when the graph starts.
    """
    name = _builtin_name(node)
    if name not in _CONVERTERS and name not in _OPERATORS:
        raise Error("it writes in place" if is_write(node) else "shapejit has no such operator")
    if not is_tensor(node):
        raise Error("its result is not one tensor")
    _check_tensors([node, *node.all_input_nodes], symbols)
    if not is_view(node) and may_lack_unsigned_kernel(node):
        raise Error("PyTorch may have no kernel for this unsigned dtype")
    try:
        if name in _CONVERTERS:
            term = _CONVERTERS[name](node, *_static(node.args), **node.kwargs)
        else:
            term = _by_schema(node, name)
        if any(isinstance(leaf, Size) and not leaf.symbols.issubset(symbols) for leaf in leaves(term)):
            raise Error("an index depends on data")
        _check_result(node, term)
    except TypeError as error:
        raise Error(f"its arguments fit no schema: {error}") from None
    return apply("to", term, value_of(node).dtype) if is_rounded(node) else term


def is_split(node: Node) -> bool:
    """Whether it gives several views, each of which is converted where it is taken out."""
    return _builtin_name(node) in _SPLITS


def is_view(node: Node) -> bool:
    """Whether a node that `convert` has accepted gives a view."""
    return _builtin_name(node) in ("getitem", "_unsafe_view") or bool(node.target.is_view)


def _builtin_name(node: Node) -> str | None:
    """None for an operator of another library, whatever it is called."""
    is_aten = isinstance(node.target, OpOverload) and node.target.namespace in ("aten", "prims")
    return name_of(node.target) if is_aten or node.target is operator.getitem else None


def _check_tensors(nodes: Iterable[Node], symbols: Collection[str]) -> None:
    """Raises an Error if a function cannot take one of them."""
    for node in filter(is_tensor, nodes):
        value = value_of(node)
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
    if isinstance(argument, Node) and isinstance(value_of(argument), (*SYMBOLIC, int, float)):
        return size_of(value_of(argument))
    return argument


def _by_schema(node: Node, name: str) -> Term:
    if _may_divide_by_zero(node):
        raise Error("only PyTorch raises an error for an integer divisor of zero")
    if _may_wrap_a_bound(node):
        raise Error("PyTorch's releases differ on a negative bound of uint8")
    if _may_lack_a_kernel(node):
        raise Error("PyTorch refuses some windows of this dtype")
    if name == "angle":
        raise Error("PyTorch's releases differ on the angle of -0")
    if (
        node.target is torch.ops.aten.masked_fill.Tensor
        and value_of(node.args[2]).dtype != value_of(node).dtype
    ):
        raise Error("only PyTorch checks that the value in a tensor fits")
    parameters_at = getattr(_operators, name)._parameters_at

    def bind(slot: int | str, value: Any) -> Any:
        # A number that can be a run-time scalar stays one, so that its next value compiles nothing.
        can_be_input = any(parameter.can_be_input for parameter in parameters_at(slot))
        return value if can_be_input and isinstance(value, Node) else _static(value)

    # PyTorch passes a path to einsum if opt_einsum is installed, but that knows nothing of memory traffic.
    kwargs = {key: bind(key, value) for key, value in node.kwargs.items() if key != "path"}
    return Apply(name, tuple(bind(*each) for each in enumerate(node.args)), kwargs)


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


def _converts(*names: str) -> Callable[[Converter], Converter]:
    def register(converter: Converter) -> Converter:
        _CONVERTERS.update(dict.fromkeys(names, converter))
        return converter

    return register


@_converts("clone", "detach", "alias")
def _same_values(node: Node, x: Node, **options: Any) -> Term:
    return x  # A copy exists only where it leaves a function, and there it takes the node's strides.


@_converts("_to_copy", "convert_element_type")
def _cast(node: Node, x: Node, *dtype: Any, **options: Any) -> Term:
    return apply("to", x, value_of(node).dtype)


@_converts("copy")
def _overwrite(node: Node, target: Node, source: Node, non_blocking: bool = False) -> Term:
    if not is_tensor(source):
        raise Error("its source is a number")
    is_cast = value_of(source).dtype != value_of(node).dtype
    return _broadcast(_cast(node, source) if is_cast else source, shape_of(source), shape_of(node))


@_converts("__lshift__", "__rshift__")
def _shift(node: Node, *operands: Any) -> Term:
    return apply(
        "bitwise_left_shift" if name_of(node.target) == "__lshift__" else "bitwise_right_shift", *operands
    )


@_converts("view", "_unsafe_view", "squeeze")
def _reshape(node: Node, x: Node, *arguments: Any) -> Term:
    shape = shape_of(node)
    if node.target is torch.ops.aten.view.dtype:
        raise Error("it reads the bits as another dtype")
    if shape == shape_of(x):
        return x
    if sum(isinstance(extent, Size) for extent in shape) == 1 and 0 not in map(hint_of, shape):
        shape = [-1 if isinstance(extent, Size) else extent for extent in shape]
    return apply("reshape", x, shape)


@_converts("expand")
def _expand(node: Node, x: Node, size: Any, implicit: bool = False) -> Term:
    return _broadcast(x, shape_of(x), shape_of(node))


def _broadcast(term: Term, given: list[Any], shape: list[Any]) -> Term:
    aligned = [None] * (len(shape) - len(given)) + given
    size = [-1 if new == old else new for new, old in zip(shape, aligned, strict=False)]
    return term if shape == given else apply("broadcast_to", term, size)


@_converts("permute")
def _permute(node: Node, x: Node, dims: Iterable[int]) -> Term:
    rank = value_of(x).dim()
    order = [dim % rank for dim in dims]
    if order == sorted(order):
        return x
    is_matrix_transpose = rank >= 2 and order == [*range(rank - 2), rank - 1, rank - 2]
    return apply("mT", x) if is_matrix_transpose else apply("permute", x, order)


@_converts("transpose", "t")
def _transpose(node: Node, x: Node, dim0: int = 0, dim1: int = -1) -> Term:
    order = list(range(value_of(x).dim()))
    if order:
        order[dim0], order[dim1] = order[dim1], order[dim0]
    return _permute(node, x, order)


@_converts("slice")
def _slice(node: Node, x: Node, *bounds: Any) -> Term:
    return x if shape_of(node) == shape_of(x) else apply("slice", x, *bounds)


@_converts("getitem")
def _piece(node: Node, pieces: Node, index: int) -> Term:
    if not is_split(pieces):
        raise Error("it takes one of the results of a call in PyTorch")
    whole, *arguments = pieces.args
    if name_of(pieces.target) == "unbind":
        return apply("select", whole, arguments[0] if arguments else 0, index)
    dim = arguments[1] if len(arguments) > 1 else 0
    start = sum(piece.shape[dim] for piece in value_of(pieces)[:index])
    end = start + value_of(pieces)[index].shape[dim]
    return apply("slice", whole, dim, size_of(start), size_of(end))


@_converts("_adaptive_avg_pool2d", "_adaptive_avg_pool3d")
def _adaptive_pool(node: Node, *arguments: Any) -> Term:
    return apply(name_of(node.target).removeprefix("_"), *arguments)


@_converts("convolution", "_convolution")
def _convolution(node: Node, x: Node, weight: Node, bias: Node | None, *rest: Any) -> Term:
    stride, padding, dilation, is_transposed, _, groups = rest[:6]
    if is_transposed:
        raise Error("it is transposed")
    if not value_of(node).is_floating_point():
        raise Error("PyTorch refuses some windows of this dtype")
    return apply(f"conv{value_of(weight).dim() - 2}d", x, weight, bias, stride, padding, dilation, groups)


@_converts("cat")
def _cat(node: Node, tensors: list[Node], dim: int = 0) -> Term:
    # PyTorch lets a tensor of shape [0] join any others, which is how KV caches start.
    parts = [each for each in tensors if shape_of(each) != [0]] or tensors
    return parts[0] if len(parts) == 1 else apply("cat", parts, dim)


@_converts("stack")
def _stack(node: Node, tensors: list[Node], dim: int = 0) -> Term:
    return apply("cat", [apply("unsqueeze", each, dim) for each in tensors], dim)
