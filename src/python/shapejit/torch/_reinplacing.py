"""A functional graph copies a whole tensor to change a part. Where nothing reads the old one, it need not."""

import functools
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx import Graph, Node

from ._values import name_of, storage_of, tensors_of, value_of

aten = torch.ops.aten
_VIEWS = {aten.select_scatter.default: aten.select.int, aten.slice_scatter.default: aten.slice.Tensor}
_IN_PLACE = {
    aten.index_put.default: aten.index_put_.default,
    aten.index_copy.default: aten.index_copy_.default,
}


def setitem(base: torch.Tensor, values: torch.Tensor, path: Sequence[tuple[str, Any]]) -> torch.Tensor:
    """Writes to the part that a series of views leads to."""
    part = base
    for view, where in path:
        part = getattr(aten, view)(part, *where)
    part.copy_(values)
    return base


def is_write(node: Node) -> bool:
    return node.target is setitem or (isinstance(node.target, OpOverload) and node.target._schema.is_mutable)


def reinplace(graph: Graph, written_once: Collection[Node]) -> bool:
    """Gives whether the inputs are now written in the program's order, and not at the graph's end.

    It is all of them or none, so that a call that raises an error can leave them as eager mode does.
    """
    final_copies = {node.args[0]: node for node in graph.nodes if node.target is aten.copy_.default}
    last_readers = {storage: node for node in graph.nodes for storage in _storages(_read_by(node))}
    updates = {node for node in graph.nodes if _can_overwrite_base(node, last_readers)}

    @functools.cache
    def origin(node: Node) -> Node:
        return origin(node.args[0]) if node in updates else node

    def can_follow_its_value(copy: Node) -> bool:
        target, value = copy.args
        return target in written_once and last_readers.get(storage_of(value_of(target)), value) <= value

    updated = {target for target, copy in final_copies.items() if origin(copy.args[1]) is target}
    others = [copy for target, copy in final_copies.items() if target not in updated]
    writes_early = bool(updated) and all(map(can_follow_its_value, others))
    for node in sorted(updates):
        if _is_fresh(node.args[0]) or (writes_early and origin(node) in updated):
            _write_in_place(node)
    for copy in others if writes_early else []:
        copy.args[1].append(copy)
    return writes_early


def _write_in_place(node: Node) -> None:
    if node.target in _IN_PLACE:
        node.target = _IN_PLACE[node.target]
        return
    scatters = [node]
    while _scatters_into_the_part_of(scatters[-1].args[1], scatters[-1]):
        scatters.append(scatters[-1].args[1])
    path = [(name_of(_VIEWS[each.target]), each.args[2:]) for each in scatters]
    node.target, node.args = setitem, (node.args[0], scatters[-1].args[1], path)
    for inner in scatters[1:]:
        node.graph.erase_node(inner)


def _scatters_into_the_part_of(inner: Node, outer: Node) -> bool:
    """As after `x[i, j] = y`, which is a view of a view."""
    if inner.target not in _VIEWS or len(inner.users) > 1:
        return False
    part, values = inner.args[:2]
    is_part = (part.target, part.args) == (_VIEWS[outer.target], (outer.args[0], *outer.args[2:]))
    return is_part and _storages([values]).isdisjoint(_storages([part]))


def _read_by(node: Node) -> list[Node]:
    return [node.args[1]] if node.target is aten.copy_.default else list(node.all_input_nodes)


def _can_overwrite_base(node: Node, last_readers: dict[int, Node]) -> bool:
    if node.target not in _IN_PLACE and node.target not in _VIEWS:
        return False
    base = value_of(node.args[0])
    others: list[Node] = []
    torch.fx.map_arg(node.args[1:], others.append)
    has_same_strides = str(base.stride()) == str(value_of(node).stride())
    is_last_reader = last_readers[storage_of(base)] is node
    return is_last_reader and has_same_strides and storage_of(base) not in _storages(others)


def _is_fresh(node: Node) -> bool:
    """Whether the graph allocated it, and it is no view."""
    return node.op == "call_function" and _storages([node]).isdisjoint(_storages(node.all_input_nodes))


def _storages(nodes: list[Node]) -> set[int]:
    return {storage_of(tensor) for node in nodes for tensor in tensors_of(node)}
