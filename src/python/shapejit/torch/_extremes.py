"""`x.max()` and `x.max(dim).values` are `amax`, which shapejit has; and so for `min`."""

import torch
from torch.fx import Graph

aten = torch.ops.aten


def drop_unread_indices(graph: Graph) -> None:
    for extreme, reduction in ((aten.max, aten.amax.default), (aten.min, aten.amin.default)):
        for node in graph.find_nodes(op="call_function", target=extreme.default):
            node.target = reduction
        for node in graph.find_nodes(op="call_function", target=extreme.dim):
            read = [result for result in node.users if result.users]
            if [result.args[1] for result in read] == [0]:
                x, dim, *keepdim = node.args
                read[0].target, read[0].args = reduction, (x, [dim], *keepdim)
                for unread in (*node.users, node):
                    graph.erase_node(unread)
