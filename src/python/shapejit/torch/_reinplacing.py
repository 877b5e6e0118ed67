"""A functional graph copies a whole tensor to change a part. Where nothing reads the old one, it need not."""

import functools
from collections.abc import Collection

import torch
from torch._ops import OpOverload
from torch.fx import Graph, Node, map_arg

from ._values import storage_of, tensors_of, value_of

aten = torch.ops.aten
_VIEWS = {aten.select_scatter.default: aten.select.int, aten.slice_scatter.default: aten.slice.Tensor}
# The operators that write at an index, and their forms that do so in place.
IN_PLACE = {
    aten.index_put.default: aten.index_put_.default,
    aten.index_copy.default: aten.index_copy_.default,
    aten.index_add.default: aten.index_add_.default,
    aten.index_fill.int_Scalar: aten.index_fill_.int_Scalar,
    aten.scatter.src: aten.scatter_.src,
    aten.scatter.value: aten.scatter_.value,
    aten.scatter_add.default: aten.scatter_add_.default,
}


def is_write(node: Node) -> bool:
    return isinstance(node.target, OpOverload) and bool(node.target._schema.is_mutable)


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

    def would_copy_again_and_again(node: Node) -> bool:
        """A single update of a new tensor stays functional, and so fuses with its neighbours."""
        return _is_fresh(node.args[0]) and not updates.isdisjoint([node.args[0], *node.users])

    updated = {target for target, copy in final_copies.items() if origin(copy.args[1]) is target}
    others = [copy for target, copy in final_copies.items() if target not in updated]
    writes_early = bool(updated) and all(map(can_follow_its_value, others))
    chosen = [
        node
        for node in sorted(updates)
        if (writes_early and origin(node) in updated) or would_copy_again_and_again(node)
    ]
    if writes_early:
        for target, copy in final_copies.items():
            if target in updated:
                copy.replace_all_uses_with(target)
                graph.erase_node(copy)
            else:
                copy.args[1].append(copy)
    for node in chosen:
        _write_in_place(node)
    return writes_early


def _write_in_place(node: Node) -> None:
    """Leaves a write whose own result nothing reads, to the node's base or to a view of it."""
    node.replace_all_uses_with(node.args[0])
    while node.target in _VIEWS and _updates_the_part_of(inner := node.args[1], node):
        node.prepend(inner)
        node.graph.erase_node(node)
        node = inner
    if node.target in IN_PLACE:
        node.target = IN_PLACE[node.target]
        return
    base, values, *where = node.args
    with node.graph.inserting_before(node):
        part = node.graph.call_function(_VIEWS[node.target], (base, *where))
    part.meta["val"] = node.meta["val"] = part.target(*map_arg(part.args, value_of))
    node.target, node.args = aten.copy_.default, (part, values)


def _updates_the_part_of(inner: Node, outer: Node) -> bool:
    """As after `x[i, j] = y`, which writes to a view of a view."""
    if (inner.target not in _VIEWS and inner.target not in IN_PLACE) or len(inner.users) > 1:
        return False
    part = inner.args[0]
    is_part = (part.target, part.args) == (_VIEWS[outer.target], (outer.args[0], *outer.args[2:]))
    return is_part and _storages(_sources_of(inner)).isdisjoint(_storages([part, outer.args[0]]))


def _read_by(node: Node) -> list[Node]:
    return [node.args[1]] if node.target is aten.copy_.default else list(node.all_input_nodes)


def _sources_of(update: Node) -> list[Node]:
    sources: list[Node] = []
    map_arg(update.args[1:], sources.append)
    return sources


def _can_overwrite_base(node: Node, last_readers: dict[int, Node]) -> bool:
    if node.target not in IN_PLACE and node.target not in _VIEWS:
        return False
    base = value_of(node.args[0])
    has_same_strides = str(base.stride()) == str(value_of(node).stride())
    is_last_reader = last_readers[storage_of(base)] is node
    return is_last_reader and has_same_strides and storage_of(base) not in _storages(_sources_of(node))


def _is_fresh(node: Node) -> bool:
    """Whether the graph allocated it, and it is no view."""
    return node.op == "call_function" and _storages([node]).isdisjoint(_storages(node.all_input_nodes))


def _storages(nodes: list[Node]) -> set[int]:
    return {storage_of(tensor) for node in nodes for tensor in tensors_of(node)}
