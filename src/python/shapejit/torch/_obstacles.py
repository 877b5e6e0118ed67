"""Reasons for which a whole graph from Dynamo has to run in PyTorch."""

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx import Graph, Node

from ._values import name_of, symbols_of, tensors_of, value_of

NEEDS_GRADIENTS = "it needs gradients; for inference, call it under torch.no_grad()"
# A traced graph would lose their effect.
_SETTERS = ("set_default_dtype", "_set_deterministic_algorithms")


def find_obstacle(graph: Graph) -> str | None:
    if _needs_gradients(graph):
        return NEEDS_GRADIENTS
    return next(filter(None, map(_obstacle_at, graph.nodes)), None)


def _needs_gradients(graph: Graph) -> bool:
    """It does not ask for a `grad_fn`, which a view refuses to give once its base has changed."""
    is_enabled = torch.is_grad_enabled()
    for node in graph.nodes:
        if node.target is torch._C._set_grad_enabled:
            is_enabled = node.args[0]
        elif (
            is_enabled and node.op.startswith("call") and any(each.requires_grad for each in tensors_of(node))
        ):
            return True
    return False


def _obstacle_at(node: Node) -> str | None:
    for tensor in tensors_of(node):
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            return "it uses a transform of torch.func"
        if type(tensor) is not FakeTensor or tensor.layout is not torch.strided or tensor.is_nested:
            return "a tensor is sparse, nested or of a subclass"
    if (
        node.op == "output"
        and torch.is_grad_enabled()
        and any(map(_is_view_of_a_parameter, node.all_input_nodes))
    ):
        return "a result is a view of a tensor that requires gradients; call it under torch.no_grad()"
    if node.op == "call_function" and "dual" in name_of(node.target):
        return "it needs forward gradients"
    if "shallow_copy_data" in str(node.target) or name_of(node.target) == "set_":
        return "it assigns to a tensor's .data"
    if node.op == "call_function" and name_of(node.target).startswith(_SETTERS):
        return f"{name_of(node.target)} changes a setting of PyTorch"
    if _rounds_a_float(node):
        return "a size comes from arithmetic on floats, which a traced size does not follow exactly"
    return None


def _is_view_of_a_parameter(node: Node) -> bool:
    """AOTAutograd would make it anew outside an inner no_grad, and so with a history."""
    return any(each.requires_grad and each._is_view() for each in tensors_of(node))


def _rounds_a_float(node: Node) -> bool:
    reads_float = any(isinstance(value_of(each), torch.SymFloat) for each in node.all_input_nodes)
    if name_of(node.target) == "arange" and symbols_of(node):
        return reads_float or any(isinstance(each, float) for each in (*node.args, *node.kwargs.values()))
    return reads_float and isinstance(value_of(node), torch.SymInt)
