"""Traces an exported graph again, into the functional graph that the backend would get for it."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensorMode, dispatch_functionalize
from torch.export._trace import _ignore_backend_decomps
from torch.fx import GraphModule, Interpreter, Node
from torch.fx.experimental.proxy_tensor import get_proxy_mode, make_fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._pytree import tree_leaves, tree_map

from .._core import Error
from ._decompositions import REPLACEMENTS
from ._markers import remove_markers, whole
from ._quantized import DEQUANTIZE
from ._reinplacing import is_write
from ._tracing import EagerSemantics
from ._values import (
    SYMBOLIC,
    hint_of,
    is_tensor,
    name_of,
    shape_of,
    size_of,
    strides_of,
    tensors_in,
    value_of,
)

CHECKS_DATA = "it asserts something of data"
_WITHOUT_EFFECT = ("_assert_tensor_metadata", "sym_constrain_range", "sym_constrain_range_for_size")
# What stands for a size that depends on data, so that the calls after it can be examined too.
_ANY_EXTENT = 2
_ON_INTEGERS: dict[str, Callable[..., Any]] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_ON_INTEGERS |= {"rsub": lambda x, y: y - x, "floor_divide": operator.floordiv}
_KEEPING_INTEGERS = ("scalar_tensor", "to", "_to_copy", "detach", "detach_", "clone")


def trace(
    mode: FakeTensorMode, function: Callable[..., Any], inputs: Sequence[Any]
) -> tuple[GraphModule, list[int]]:
    """The graph of a function of fake tensors and sizes, and the positions of the inputs that it writes."""
    written: list[int] = []

    def run(*inputs: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd(), EagerSemantics(tensors_in(inputs)):
            results = function(*inputs)
        written.extend(i for i, each in enumerate(inputs) if _was_written(each))
        return results

    functional = dispatch_functionalize(run, FunctionalTensorMode())
    with (
        mode,
        enable_python_dispatcher(),
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
        _ignore_backend_decomps(),  # A convolution's choice of kernel would bound the batch size.
    ):
        module = make_fx(lambda *inputs: functional(*inputs))(*inputs)
    remove_markers(module.graph)
    return module, written


def origin_of(node: Node) -> Node:
    """The call in the exported graph of which it is a part."""
    return node.meta.get("origin", node)


def is_guessed(node: Node) -> bool:
    """Whether it follows from a stand-in for the results of a refused call."""
    return bool(node.meta.get("is_guessed"))


class Replay(Interpreter):  # type: ignore[misc]
    """Runs an exported graph under `trace`. It notes the calls that no function can hold, and goes on."""

    def __init__(self, module: GraphModule, refusals: dict[Node, str]) -> None:
        super().__init__(module)
        self._refusals = refusals
        self._guessed: set[Node] = set()  # what follows from a refused call
        self._integers: dict[Node, Any] = {}  # the values of tensors that are made from sizes

    def run_node(self, node: Node) -> Any:
        if node.op != "call_function":
            return super().run_node(node)
        if not self._guessed.isdisjoint(node.all_input_nodes):
            self._guessed.add(node)
        try:
            result = self._call(node)
        except Exception as error:
            if isinstance(error, Error) or node not in self._guessed:
                self._refusals[node] = str(error).strip().partition("\n")[0]
            self._guessed.add(node)
            result = tree_map(_stand_in, value_of(node))
        for part in _newest_nodes():
            part.meta |= {"origin": node, "is_guessed": node in self._guessed}
        return result

    def _call(self, node: Node) -> Any:
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        name = name_of(node.target)
        if name in _WITHOUT_EFFECT:
            return None
        if name == "wrap_with_set_grad_enabled":
            return Replay(args[1], self._refusals).run(*args[2:])
        if name == "wrap_with_autocast":
            with torch.autocast(*args[:3], cache_enabled=False):
                return Replay(args[4], self._refusals).run(*args[5:])
        if isinstance(node.target, torch._ops.HigherOrderOperator):
            raise Error("it is control flow, or holds a graph of its own")
        if name == "_assert_scalar":
            return None if node in self._guessed else torch._check(bool(args[0]))
        if name == "as_strided" and _layout_of(node) == _layout_of(node.args[0]):
            return args[0]  # A decomposed pooling sets the strides of extents of 1.
        if name in ("item", "_local_scalar_dense") and node.args[0] in self._integers:
            return self._integers[node.args[0]]
        if _depends_on_data(node) and not any(map(_depends_on_data, node.all_input_nodes)):
            raise Error(CHECKS_DATA if _is_only_asserted(node) else "a size or a number depends on data")
        target = whole(node.target) if str(node.target) == DEQUANTIZE else node.target
        result = REPLACEMENTS.get(target, target)(*args, **kwargs)
        if is_tensor(node) and result.dtype != value_of(node).dtype and node not in self._guessed:
            raise Error(
                f"it was exported as giving {value_of(node).dtype}, but gives {result.dtype}; "
                "put any autocast inside the module, and keep the default dtype"
            )
        if is_write(node) and name not in _KEEPING_INTEGERS:
            self._integers.clear()
        elif is_tensor(node) and result.dtype == torch.int64:
            self._follow_integer(node, args)
        return result

    def _follow_integer(self, node: Node, args: Sequence[Any]) -> None:
        """A model may compute a size in a tensor, and take it out again."""
        name, pairs = name_of(node.target), zip(node.args, args, strict=True)
        operands = [self._integers.get(each, value) if is_tensor(each) else value for each, value in pairs]
        is_known = [isinstance(each, int | torch.SymInt) for each in operands]
        if name in _KEEPING_INTEGERS and is_known[0]:
            self._integers[node] = operands[0]
        elif name in _ON_INTEGERS and is_known == [True, True] and not node.kwargs:
            self._integers[node] = _ON_INTEGERS[name](*operands)


def _was_written(value: Any) -> bool:
    return torch.is_tensor(value) and bool(torch._functionalize_has_data_mutation(value.elem))


def _layout_of(node: Node) -> Any:
    shape = shape_of(node)
    steps = [stride for stride, extent in zip(strides_of(node), shape, strict=True) if extent != 1]
    return shape, steps, size_of(value_of(node).storage_offset())


def _newest_nodes() -> Iterator[Node]:
    for node in reversed(get_proxy_mode().tracer.graph.nodes):
        if "origin" in node.meta or node.op == "placeholder":
            return
        yield node


def _depends_on_data(node: Node) -> bool:
    values = [each for each in tree_leaves(value_of(node)) if isinstance(each, (torch.Tensor, *SYMBOLIC))]
    return any(map(free_unbacked_symbols, values))


def _is_only_asserted(node: Node) -> bool:
    if name_of(node.target) == "_assert_scalar":
        return True
    return isinstance(value_of(node), SYMBOLIC) and all(map(_is_only_asserted, node.users))


def _stand_in(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return torch.zeros([*map(_stand_in, value.shape)], dtype=value.dtype)
    if isinstance(value, SYMBOLIC):
        return value.node.pytype(_ANY_EXTENT) if hint_of(value) is None else hint_of(value)
    return value
