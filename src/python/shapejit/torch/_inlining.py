"""Replaces a composite call in the graph by the calls that it is made of."""

import operator
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx import Graph, Node
from torch.fx.node import map_aggregate, map_arg
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_any

from ._composites import COMPOSITES
from ._values import SYMBOLIC, is_tensor, tensors_of, value_of


def is_composite(node: Node) -> bool:
    if node.op != "call_function" or node.target not in COMPOSITES:
        return False
    # The parts would be traced without the casts that autocast gives them.
    sets_autocast = any(
        "autocast" in str(each.target) for each in node.graph.nodes if each.op == "call_function"
    )
    is_taken_apart = is_tensor(node) or all(user.target is operator.getitem for user in node.users)
    return is_taken_apart and not (sets_autocast or torch.is_autocast_enabled("cpu"))


def inline(node: Node) -> list[Node] | None:
    """Gives the new nodes, which stand before this one, or None if it stays as it is."""
    args, kwargs = map_arg((node.args, node.kwargs), value_of)
    recorder = _Recorder(node)
    with (
        node.graph.inserting_before(node),
        torch.no_grad(),
        tensors_of(node)[0].fake_mode,
        enable_python_dispatcher(),  # for dynamic sizes
        recorder,
    ):
        result = COMPOSITES[node.target](*args, **kwargs)
    if result is None:
        return None
    results = {node: result} if is_tensor(node) else {user: result[user.args[1]] for user in node.users}
    for taker, value in results.items():
        # The copy keeps the strides that eager mode gives, and costs nothing inside a function.
        taker.target, taker.args, taker.kwargs = torch.clone, (recorder.node_of(value),), {}
    return recorder.nodes


class _Recorder(TorchFunctionMode):  # type: ignore[misc]
    """Adds a node for each call that gives tensors."""

    def __init__(self, composite: Node) -> None:
        self.nodes: list[Node] = []
        self._graph: Graph = composite.graph
        self._by_id = {id(value_of(each)): each for each in composite.all_input_nodes}

    def node_of(self, value: Any) -> Any:
        if isinstance(value, SYMBOLIC) and id(value) not in self._by_id:
            self._add(value, "call_function", int, ())  # Sizes are computed from their expressions.
        return self._by_id[id(value)] if isinstance(value, (torch.Tensor, *SYMBOLIC)) else value

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if tree_any(torch.is_tensor, result):
            is_method = getattr(torch.Tensor, function.__name__, None) is function
            call = ("call_method", function.__name__) if is_method else ("call_function", function)
            node = self._add(result, *call, *map_aggregate((args, kwargs or {}), self.node_of))
            for index, item in enumerate(result if isinstance(result, tuple) else ()):
                self._add(item, "call_function", operator.getitem, (node, index))
        return result

    def _add(self, value: Any, *call: Any) -> Node:
        node = self._by_id[id(value)] = self._graph.create_node(*call)
        node.meta["example_value"] = value
        self.nodes.append(node)
        return node
