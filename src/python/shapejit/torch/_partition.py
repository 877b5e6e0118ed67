"""Decides which nodes run in which shapejit function, and which in PyTorch.

Nodes join one open region. When PyTorch needs one of its results, the part that is connected to that result
is closed; when PyTorch might write to a tensor, all of it is. A view belongs to neither side: each takes it
anew from its base, so that tensors share memory just as they do in eager mode.
"""

import collections
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import torch
from torch.fx import Graph, Node

from .._core import Error
from ._aten import AtenCall, aten_call, changes_layout, is_pure
from ._converters import check_tensors, convert, is_split
from ._inlining import inline, is_composite
from ._region import Region
from ._terms import FACTORS, Apply, Term, Weight, apply, is_product, nodes_in
from ._values import (
    SYMBOLIC,
    Size,
    is_tensor,
    shares_memory,
    size_of,
    storages_of,
    symbols_of,
    tensors_of,
    value_of,
)


def find_obstacle(graph: Graph) -> str | None:
    """Why no part of the graph can be taken from PyTorch, if that is so."""
    for node in graph.nodes:
        for tensor in tensors_of(node):
            if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
                return "it uses a transform of torch.func"
            if node.op != "placeholder" and tensor.grad_fn is not None:
                return "it needs gradients; for inference, call it under torch.no_grad()"
        if "dual" in str(node.target) and node.op == "call_function":
            return "it needs forward gradients"
        if "shallow_copy_data" in str(node.target):
            return "it assigns to a tensor's .data"
        if changes_layout(aten_call(node)):
            return f"{node.name} changes a tensor's shape or strides in place"
    return None


def maybe_written(graph: Graph, weights: Collection[Node]) -> set[Node]:
    """The weights that the graph itself may change, as through `.data`."""
    calls = [node for node in graph.nodes if node.op.startswith("call")]
    exposed = {each for node in calls if not is_pure(node, aten_call(node)) for each in storages_of(node)}
    return {weight for weight in weights if not exposed.isdisjoint(storages_of(weight))}


class Partition:
    def __init__(self, graph: Graph, weights: Collection[Node]) -> None:
        self.order: list[Node | Region] = []  # what runs, but for views and sizes
        self.regions: list[Region] = []
        self.symbols: dict[str, Node] = {}  # the input that gives each dynamic size
        self.sizes: dict[Node, Term] = {}  # numbers that follow from those
        self._views: dict[Node, Term] = {}  # a split has None
        self._weights = weights
        self._open = Region()
        self._reasons: dict[Node, str] = {}
        for node in graph.nodes:
            self._place(node)

    def sources(self, nodes: Iterable[Node]) -> Iterator[Node]:
        """What must have been computed before PyTorch can have these nodes."""
        for node in nodes:
            if node in self._views:
                yield from self.sources(node.all_input_nodes)
            elif node not in self.sizes:
                yield node

    def report(self) -> str:
        fused = [
            [
                term.name
                for node, term in region.steps.items()
                if node not in self._views and isinstance(term, Apply)
            ]
            for region in self.regions
        ]
        lines = [f"Functions: {len(fused)}. Calls left to PyTorch: {len(self._reasons)}."]
        for number, (region, names) in enumerate(zip(self.regions, fused, strict=True), 1):
            packed = sum(isinstance(each, Weight) for each in region.inputs)
            notes = (f", packed weights: {packed}" if packed else "") + (
                ", dynamic" if region.is_dynamic else ""
            )
            lines.append(f"function {number}{notes}: {_tally(names) or 'copies'}")
        by_reason = collections.defaultdict(list)
        for node, reason in self._reasons.items():
            by_reason[reason].append(getattr(node.target, "__name__", str(node.target)))
        lines += [f"PyTorch runs {_tally(names)}: {reason}" for reason, names in by_reason.items()]
        return "\n".join(lines)

    def _place(self, node: Node) -> None:
        value = value_of(node)
        size = size_of(value) if isinstance(value, SYMBOLIC) else None
        if node.op in ("placeholder", "get_attr"):
            if isinstance(size, Size) and size.text in size.symbols and size.hint is not None:
                self.symbols.setdefault(size.text, node)
            self.order.append(node)
        elif size is not None and (not isinstance(size, Size) or size.symbols.issubset(self.symbols)):
            self.sizes[node] = size
        elif is_composite(node) and self._has_plain_operands(node) and (parts := inline(node)):
            for each in [*parts, node] if is_tensor(node) else parts:
                self._place(each)
        elif (call := aten_call(node)) is None:
            self._leave(node, call, "it is no ATen operator that shapejit knows")
        elif is_split(call):
            self._views[node] = None
        else:
            try:
                self._take(node, call)
            except Error as error:
                self._leave(node, call, str(error))

    def _has_plain_operands(self, node: Node) -> bool:
        try:
            check_tensors(node.all_input_nodes, self.symbols)
        except Error:
            return False
        return True

    def _take(self, node: Node, call: AtenCall) -> None:
        term = convert(node, call, self.symbols)
        if call.in_place:
            self._make_functional(node, [*call.args, call.kwargs.get("input", call.kwargs.get("self"))][0])
        elif any(shares_memory(node, operand) for operand in nodes_in(term)):
            self._views[node] = term
            return
        is_dynamic = any(symbols_of(each) for each in (node, *self.sources(nodes_in(term))))
        if not self._open.admits(term, is_dynamic):
            self._close(self._open, Region())
        self._add_step(node, self._with_packed_factor(term))

    def _make_functional(self, node: Node, target: Node) -> None:
        """An update of an intermediate result that nothing else can see is simply a new result."""
        is_own = target in self._open.steps and target not in self._views
        if not is_own or any(user < node and shares_memory(user, target) for user in target.users):
            raise Error("it updates a tensor that PyTorch holds or that has a view")
        target.replace_all_uses_with(node, delete_user_cb=lambda user: user > node)

    def _add_step(self, node: Node, term: Term) -> None:
        for operand in nodes_in(term):
            if operand in self._views and operand not in self._open.steps:
                self._add_step(operand, self._views[operand])
        self._open.add(node, term)

    def _with_packed_factor(self, term: Term) -> Term:
        factors = FACTORS[term.name] if is_product(term) else {}
        for position, sum_dim in factors.items():
            if position < len(term.args) and (packed := self._packed(term.args[position], sum_dim)):
                return replace(term, args=(*term.args[:position], packed, *term.args[position + 1 :]))
        return term

    def _packed(self, factor: Term, sum_dim: int) -> Term:
        """None unless the factor is a weight, or one transposed."""
        if isinstance(factor, Apply) and factor.name == "mT":
            packed = self._packed(factor.args[0], -3 - sum_dim)
            return packed and apply("mT", packed)
        if not isinstance(factor, Node):
            return None
        if factor in self._views:
            return self._packed(self._views[factor], sum_dim)
        is_weight = factor in self._weights and value_of(factor).dim() >= 2 and not symbols_of(factor)
        return Weight(factor, sum_dim) if is_weight else None

    def _leave(self, node: Node, call: AtenCall | None, reason: str) -> None:
        """PyTorch runs it: ahead of the open region if it can, so that the region may go on growing."""
        if not is_pure(node, call):
            self._close(self._open, Region())
        elif needed := self._open.steps.keys() & self.sources(node.all_input_nodes):
            self._close(*self._open.split(needed))
        self.order.append(node)
        if tensors_of(node):
            self._reasons[node] = reason

    def _close(self, region: Region, still_open: Region) -> None:
        self._open = still_open
        if region.steps:
            self.order.append(region)
            self.regions.append(region)


def _tally(names: Iterable[str]) -> str:
    counts = collections.Counter(names)
    return ", ".join(name if count == 1 else f"{name} x{count}" for name, count in counts.items())
