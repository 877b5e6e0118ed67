"""`x.max()` and `x.max(dim).values` are `amax`, which shapejit has; and so for `min` and for max pooling."""

from typing import Any

import torch
from torch.fx import Graph, Node

aten = torch.ops.aten

_POOLINGS = {
    aten.max_pool2d_with_indices.default: aten.max_pool2d.default,
    aten.max_pool3d_with_indices.default: aten.max_pool3d.default,
}


def drop_unread_indices(graph: Graph) -> None:
    for extreme, reduction in ((aten.max, aten.amax.default), (aten.min, aten.amin.default)):
        for node in graph.find_nodes(op="call_function", target=extreme.default):
            node.target = reduction
        for node in graph.find_nodes(op="call_function", target=extreme.dim):
            x, dim, *keepdim = node.args
            _replace_if_only_values_are_read(node, reduction, (x, [dim], *keepdim))
    for with_indices, pooling in _POOLINGS.items():
        for node in graph.find_nodes(op="call_function", target=with_indices):
            _replace_if_only_values_are_read(node, pooling, node.args)


def _replace_if_only_values_are_read(node: Node, target: Any, args: tuple[Any, ...]) -> None:
    read = [result for result in node.users if result.users]
    if [result.args[1] for result in read] == [0]:
        read[0].target, read[0].args = target, args
        for unread in (*node.users, node):
            node.graph.erase_node(unread)
