"""Turns a node of an ATen graph into a term.

A call whose name is in the operator table is bound by that operator's schema, and needs nothing here. The
converters are for ATen's other views, copies and sources, most of which follow from the result's shape, and
for a few calls that are short formulas.
"""

import operator
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx import Node

from .. import _core, _operators
from .._core import Error, Role
from .._dtypes import as_dtype
from .._expr import Trace
from ._markers import is_rounded
from ._reinplacing import IN_PLACE, is_write
from ._terms import INDEXING, Apply, Term, apply, inputs_in, is_input, leaves, nodes_in, record
from ._values import SYMBOLIC, Size, hint_of, is_tensor, name_of, shape_of, size_of, symbols_of, value_of

# Takes the node, then the call's arguments. For several results it gives a tuple: of the first few, or all.
Converter = Callable[..., Term]
_CONVERTERS: dict[str, Converter] = {}
NO_SUCH_OPERATOR = "shapejit has no such operator"
_OPERATORS = _core.operator_names()
_SPLITS = ("split", "split_with_sizes", "unbind")
# The writes in place that a function can make, and the operators that give their targets' new values.
_FUNCTIONAL = {in_place: each for each, in_place in IN_PLACE.items()}
_FUNCTIONAL[torch.ops.aten.copy_.default] = torch.ops.aten.copy.default
_NO_REDUCTION, _MEAN = 0, 1  # of a loss


def convert(node: Node, symbols: Collection[str]) -> Term:
    """Raises an Error that says why, unless shapejit gives the node's dtype, shape and errors.

    `symbols` are the dynamic sizes that are known when the graph starts.
    """
    _check_name(node)
    if not is_tensor(node):
        raise Error("its result is not one tensor")
    _check_tensors([node, *node.all_input_nodes], symbols)
    return _checked(node, _term_of(node), symbols)


def convert_results(node: Node, symbols: Collection[str]) -> dict[Node, Term]:
    """As `convert`, for a call with several results. Gives a term for each node that takes one out."""
    _check_name(node)
    read = [each for each in node.users if each.users] or [*node.users][:1]
    _check_tensors([*read, *node.all_input_nodes], symbols)
    terms = _term_of(node)
    if isinstance(terms, Apply):
        terms = [replace(terms, result=i) for i in range(len(value_of(node)))]
    if any(each.args[1] >= len(terms) for each in read):
        raise Error("shapejit lacks one of its results")
    return {each: _checked(each, terms[each.args[1]], symbols) for each in read}


def call_behind(node: Node) -> Node:
    """The node itself, unless it takes out one of several results."""
    return node.args[0] if node.target is operator.getitem else node


def indices_of(node: Node) -> list[Node]:
    names = [each.name for each in node.target._schema.arguments]
    given = dict(zip(names, node.args, strict=False))
    return nodes_in([given.get("index"), given.get("indices")])


def is_split(node: Node) -> bool:
    """Whether it gives several views, each of which is converted where it is taken out."""
    return _builtin_name(node) in _SPLITS


def is_view(node: Node) -> bool:
    """Whether a node that `convert` has accepted gives a view."""
    if node.target is operator.getitem:
        return is_split(node.args[0])
    return _builtin_name(node) == "_unsafe_view" or bool(node.target.is_view)


def _builtin_name(node: Node) -> str | None:
    """None for an operator of another library, whatever it is called."""
    is_aten = isinstance(node.target, OpOverload) and node.target.namespace in ("aten", "prims")
    target = _FUNCTIONAL.get(node.target, node.target)
    return name_of(target) if is_aten or target is operator.getitem else None


def _check_name(node: Node) -> None:
    if (name := _builtin_name(node)) not in _CONVERTERS and name not in _OPERATORS:
        raise Error("it writes in place" if is_write(node) else NO_SUCH_OPERATOR)


def _term_of(node: Node) -> Term:
    converter = _CONVERTERS.get(_builtin_name(node) or "")
    try:
        return converter(node, *_static(node.args), **node.kwargs) if converter else _by_schema(node)
    except TypeError as error:
        raise Error(f"its arguments fit no schema: {error}") from None


def _checked(node: Node, term: Term, symbols: Collection[str]) -> Term:
    if any(isinstance(leaf, Size) and not leaf.symbols.issubset(symbols) for leaf in leaves(term)):
        raise Error("an index depends on data")
    try:
        _check_result(node, term)
    except TypeError as error:
        raise Error(f"its arguments fit no schema: {error}") from None
    return apply("to", term, value_of(node).dtype) if is_rounded(node) else term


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
    operands = inputs_in(term)
    traced = {each: trace.input("", Role.ARRAY if is_tensor(each) else Role.SCALAR) for each in operands}
    result = record(trace, term, lambda leaf: traced[leaf] if is_input(leaf) else hint_of(leaf))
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


def _by_schema(node: Node) -> Term:
    name = _builtin_name(node) or ""
    if name in INDEXING and not all(_takes_index(name, value_of(each).dtype) for each in indices_of(node)):
        raise Error("its indices are a mask, or of a dtype that PyTorch may refuse")
    parameters_at = getattr(_operators, name)._parameters_at

    def bind(slot: int | str, value: Any) -> Any:
        # A number that can be a run-time scalar stays one, so that its next value compiles nothing.
        can_be_input = any(parameter.can_be_input for parameter in parameters_at(slot))
        return value if can_be_input and isinstance(value, Node) else _static(value)

    # PyTorch passes a path to einsum if opt_einsum is installed, but that knows nothing of memory traffic.
    kwargs = {key: bind(key, value) for key, value in node.kwargs.items() if key != "path"}
    return Apply(name, tuple(bind(*each) for each in enumerate(node.args)), kwargs)


def _takes_index(name: str, dtype: torch.dtype) -> bool:
    takes_i32 = name in ("embedding", "index", "index_add", "index_put", "index_select")
    return dtype == torch.int64 or (dtype == torch.int32 and takes_i32)


def _converts(*names: str) -> Callable[[Converter], Converter]:
    def register(converter: Converter) -> Converter:
        _CONVERTERS.update(dict.fromkeys(names, converter))
        return converter

    return register


@_converts("clone", "detach", "alias", "lift_fresh_copy")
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


@_converts("view", "_unsafe_view")
def _reshape(node: Node, x: Node, *arguments: Any) -> Term:
    shape = shape_of(node)
    if node.target is torch.ops.aten.view.dtype:
        raise Error("it reads the bits as another dtype")
    if shape == shape_of(x):
        return x
    if sum(isinstance(extent, Size) for extent in shape) == 1 and 0 not in map(hint_of, shape):
        shape = [-1 if isinstance(extent, Size) else extent for extent in shape]
    return apply("reshape", x, shape)


@_converts("squeeze")
def _squeeze(node: Node, x: Node, dims: Any = None) -> Term:
    """A saved model also takes 1 for a dynamic extent, which goes too unless a later term needs the rank."""
    if not dynamic_extents_squeezed(node) or needs_its_rank(node):
        return _reshape(node, x)
    term: Term = x
    for dim in sorted(_squeezed_dims(node), reverse=True):
        term = apply("squeeze", term, dim)
    return term


def _squeezed_dims(node: Node) -> list[int]:
    rank, dims = value_of(node.args[0]).dim(), node.args[1] if len(node.args) > 1 else None
    chosen = range(rank) if dims is None else [dims] if isinstance(dims, int) else dims
    return [dim % rank for dim in chosen] if rank else []


def dynamic_extents_squeezed(node: Node) -> list[Size]:
    """Those that the call would remove if they were 1."""
    if _builtin_name(node) != "squeeze":
        return []
    extents = [shape_of(node.args[0])[dim] for dim in _squeezed_dims(node)]
    return [each for each in extents if isinstance(each, Size)]


def needs_its_rank(node: Node) -> bool:
    """Whether anything but pointwise work lies between it and the results."""
    seen, unvisited = set(), [*node.users]
    while unvisited:
        if (user := unvisited.pop()).op == "output" or user in seen:
            continue
        if torch.Tag.pointwise not in getattr(user.target, "tags", ()):
            return True
        seen.add(user)
        unvisited += user.users
    return False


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


def _filled(node: Node, number: Term) -> Term:
    dtype, shape = value_of(node).dtype, shape_of(node)
    if node.kwargs.get("pin_memory"):
        raise Error("its memory is pinned")
    return apply("full", shape, number, dtype=dtype)


@_converts("zeros", "zeros_like", "new_zeros", "zero")
def _zeros(node: Node, *arguments: Any, **options: Any) -> Term:
    return _filled(node, 0)


@_converts("ones", "ones_like", "new_ones")
def _ones(node: Node, *arguments: Any, **options: Any) -> Term:
    return _filled(node, 1)


@_converts("full", "full_like", "new_full", "scalar_tensor", "fill")
def _full(node: Node, *arguments: Any, **options: Any) -> Term:
    value = node.args[-1]  # as a node, a dynamic number is a run-time scalar
    if not is_tensor(value):
        return _filled(node, value)
    if value_of(value).dtype != value_of(node).dtype:
        raise Error("only PyTorch checks that the value in a tensor fits")
    return _broadcast(value, [], shape_of(node))


@_converts("arange")
def _arange(node: Node, *bounds: Any, **options: Any) -> Term:
    return apply("arange", *bounds, dtype=value_of(node).dtype)


@_converts("max", "min")
def _extreme(node: Node, x: Node, *others: Any, **options: Any) -> Term:
    return _by_schema(node) if others else apply(f"a{name_of(node.target)}", x)


@_converts("max_pool2d_with_indices", "max_pool3d_with_indices")
def _max_pool(node: Node, *arguments: Any) -> Term:
    return (apply(name_of(node.target).removesuffix("_with_indices"), *arguments),)


@_converts("adaptive_max_pool2d", "adaptive_max_pool3d")
def _adaptive_max_pool(node: Node, x: Node, counts: list[Any]) -> Term:
    extents = shape_of(x)[-len(counts) :]
    if all(each == 1 for each in counts):
        return (apply("amax", x, [*range(-len(counts), 0)], True),)
    pairs = [*zip(extents, counts, strict=True)]
    if any(isinstance(each, Size) for each in extents + counts) or any(n == 0 or m % n for m, n in pairs):
        raise Error("its windows may differ in length")
    return (apply(f"max_pool{len(counts)}d", x, [m // n for m, n in pairs]),)


@_converts("index_put")
def _index_put(node: Node, x: Node, indices: list[Node | None], values: Node, *accumulate: bool) -> Term:
    """`x[mask] = number` is a choice for each element."""
    mask, rank = indices[-1], value_of(x).dim()
    is_mask = mask is not None and value_of(mask).dtype == torch.bool and not any(indices[:-1])
    if not is_mask or any(accumulate) or shape_of(values) or value_of(values).dtype != value_of(x).dtype:
        return _by_schema(node)
    first, end = len(indices) - 1, len(indices) - 1 + value_of(mask).dim()
    if value_of(mask).shape != value_of(x).shape[first:end]:  # which guards the graph on dynamic extents
        raise Error("its mask has another shape")
    for _ in range(end, rank):
        mask = apply("unsqueeze", mask, -1)
    return apply("where", mask, values, x)


@_converts("nll_loss_forward", "nll_loss2d_forward")
def _nll_loss(node: Node, x: Node, target: Node, weight: Node | None, reduction: int, ignored: Any) -> Term:
    dtype, dim = value_of(x).dtype, min(1, value_of(x).dim() - 1)
    if value_of(target).dtype != torch.int64 or (weight is not None and value_of(weight).dtype != dtype):
        raise Error("PyTorch may refuse these dtypes")
    if shape_of(target) != shape_of(x)[:dim] + shape_of(x)[dim + 1 :]:
        raise Error("PyTorch may refuse these shapes")
    counts = apply("ne", target, node.args[4])
    classes = apply("where", counts, target, 0)
    losses = apply("neg", apply("squeeze", apply("gather", x, dim, apply("unsqueeze", classes, dim)), dim))
    weights: Term = counts
    if weight is not None:
        weights = apply("where", counts, apply("index", weight, [classes]), 0)
        losses = apply("mul", losses, weights)
    losses = apply("where", counts, losses, 0)
    if reduction == _NO_REDUCTION:
        return (losses,)
    if reduction != _MEAN:
        return (apply("sum", losses),)
    wide = torch.promote_types(dtype, torch.float32)  # since a count soon overflows f16
    total, divisor = (apply("sum", apply("to", each, wide)) for each in (losses, weights))
    return (apply("to", apply("div", total, divisor), dtype),)


@_converts("_embedding_bag", "_embedding_bag_forward_only")
def _embedding_bag(node: Node, table: Node, indices: Node, offsets: Node, *options: Any) -> Term:
    """For indices of rank 2, torch.nn.functional flattens them and counts off bags of one length."""
    defaults: list[Any] = [False, 0, False, None, False, -1]
    _, mode, _, weights, has_last_offset, padding = [*options, *defaults[len(options) :]]
    bounds = _static(offsets.args) if offsets.target is torch.ops.aten.arange.start_step else []
    if len(bounds) < 3 or bounds[:2] != [0, *shape_of(indices)] or has_last_offset:
        raise Error("its bags may differ in length")
    if mode > 1 or padding >= 0:
        raise Error("it takes maxima, or leaves out padding")
    bags = [-1, bounds[2]]
    rows = apply("embedding", table, apply("reshape", indices, bags))
    if weights is not None:
        rows = apply("mul", rows, apply("reshape", weights, [*bags, 1]))
    return (apply("mean" if mode else "sum", rows, [1]),)
