"""Decides which nodes of an ATen graph run in which shapejit function, and which in PyTorch.

Nodes join one open region. When PyTorch needs one of its results, the part that is connected to that result
is closed; when PyTorch writes to a tensor, all of it is. A view belongs to neither side: each takes it anew
from its base.

A write in place is an output of its region. No step follows it there that reads its target. A region that
writes has no indices but those of its writes, which are inputs, so a bad one stops it before it has written.
"""

import collections
import operator
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import torch
from torch.fx import Graph, Node

from .._core import Error, pack, pack_filters
from ._converters import convert, convert_results, indices_of, is_split, is_view
from ._eager_errors import check_fails_as_eager_mode
from ._region import Region
from ._reinplacing import is_write
from ._shape_inputs import with_shapes_as_inputs
from ._terms import (
    CONVOLUTIONS,
    FACTORS,
    Apply,
    Term,
    Weight,
    apply,
    has_indices,
    is_product,
    leaves,
    nodes_in,
)
from ._values import Size, name_of, size_of, symbols_of, tensors_of, value_of


class Partition:
    def __init__(self, graph: Graph, weights: Collection[Node]) -> None:
        self.order: list[Node | Region] = []  # what runs, but for views and sizes
        self.regions: list[Region] = []
        self.symbols: dict[str, Node] = {}  # the input that gives each dynamic size
        self.sizes: dict[Node, Term] = {}  # numbers that follow from those
        self._views: dict[Node, Term] = {}  # a split has None
        self._weights = weights
        self._open = Region()
        self._taken_apart: set[Node] = set()  # calls with several results, each of which is a step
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
            counts = {"packed weights": packed, "writes in place": len(region.writes)}
            notes = "".join(f", {what}: {count}" for what, count in counts.items() if count)
            notes += ", dynamic" if region.is_dynamic else ""
            lines.append(f"function {number}{notes}: {_tally(names) or 'copies'}")
        by_reason = collections.defaultdict(list)
        for node, reason in self._reasons.items():
            by_reason[reason].append(name_of(node.target))
        lines += [f"PyTorch runs {_tally(names)}: {reason}" for reason, names in by_reason.items()]
        return "\n".join(lines)

    def _place(self, node: Node) -> None:
        # Floats are left to Python, since a symbolic expression may have regrouped their arithmetic.
        size = size_of(value_of(node)) if isinstance(value_of(node), torch.SymInt) else None
        if node.op != "call_function":
            if isinstance(size, Size) and size.text in size.symbols and size.hint is not None:
                self.symbols.setdefault(size.text, node)
            if node.op == "output":
                self._close(self._open, Region())
            self.order.append(node)
        elif size is not None and (not isinstance(size, Size) or size.symbols.issubset(self.symbols)):
            self.sizes[node] = size
        elif is_split(node):
            self._views[node] = None
        elif node.target is not operator.getitem or node.args[0] not in self._taken_apart:
            try:
                self._convert(node)
            except Error as error:
                self._leave(node, str(error).partition("\n")[0])

    def _convert(self, node: Node) -> None:
        has_several = isinstance(value_of(node), tuple | list)
        terms = convert_results(node, self.symbols) if has_several else {node: convert(node, self.symbols)}
        if not is_view(node):
            check_fails_as_eager_mode(node)
        terms = {result: with_shapes_as_inputs(result, term) for result, term in terms.items()}
        if has_several:
            self._taken_apart.add(node)
        for result, term in terms.items():
            (self._take_write if is_write(node) else self._take)(result, term)

    def _take(self, node: Node, term: Term) -> None:
        if is_view(node):
            self._views[node] = term
            return
        if not self._admits(node, term) and self._open.is_dynamic and not self._open.writes:
            # What no dynamic size touches stays open, so that it is not planned again for each size.
            self._close(*self._open.split(self._open.dynamic_steps))
        if not self._admits(node, term) or (self._open.writes and has_indices(term)):
            self._close(self._open, Region())
        self._add_step(node, self._with_packed_weight(term))

    def _take_write(self, node: Node, term: Term) -> None:
        target = node.args[0]
        in_memory = [target, *indices_of(node)]
        if (
            not self._admits(node, term, target)
            or self._open.reads_at_indices
            or not self._open.steps.keys().isdisjoint([*in_memory, *self.sources(in_memory)])
            or self._would_copy(target, is_whole=len(in_memory) == 1)
        ):
            self._close(self._open, Region())
        self._add_views(each for each in nodes_in(term) if each not in in_memory)
        self._open.add(node, term, target)

    def _admits(self, node: Node, term: Term, *others: Node) -> bool:
        sources = {*self.sources([*nodes_in(term), *others])}
        if not sources.isdisjoint(self.sources(self._open.writes.values())):
            return False
        return self._open.admits(term, any(map(symbols_of, [node, *self.sources(nodes_in(term))])))

    def _would_copy(self, target: Node, is_whole: bool) -> bool:
        """Whether the open region reads the target's tensor, which a function might copy to write it."""
        read = [each for each in self._open.inputs if isinstance(each, Node)]
        others = [each for each in read if not (is_whole and each is target)]
        return not {*self.sources([target])}.isdisjoint(self.sources(others))

    def _add_step(self, node: Node, term: Term) -> None:
        self._add_views(nodes_in(term))
        self._open.add(node, term)

    def _add_views(self, operands: Iterable[Node]) -> None:
        for each in operands:
            is_new = each not in self._open.steps and each not in self._open.inputs
            if each in self._views and is_new and not self._is_better_as_input(each):
                self._add_step(each, self._views[each])

    def _is_better_as_input(self, view: Node) -> bool:
        """As a step, a view such as `cache[:length]` would make another function for each dynamic size."""
        has_sizes = any(isinstance(leaf, Size) for leaf in leaves(self._views[view]))
        return has_sizes and self._open.steps.keys().isdisjoint(self.sources([view]))

    def _with_packed_weight(self, term: Term) -> Term:
        if not is_product(term):
            return term
        return (
            self._with_packed_filters(term) if term.name in CONVOLUTIONS else self._with_packed_factor(term)
        )

    def _with_packed_filters(self, term: Apply) -> Apply:
        x, filters, *rest = term.args
        groups = rest[4] if len(rest) > 4 else 1
        if not self._is_weight(filters) or isinstance(groups, Size):
            return term
        return replace(term, args=(x, Weight(filters, pack_filters, groups), *rest))

    def _with_packed_factor(self, term: Apply) -> Apply:
        for position, sum_dim in FACTORS.get(term.name, {}).items():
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
        return Weight(factor, pack, sum_dim) if self._is_weight(factor) else None

    def _is_weight(self, node: Node) -> bool:
        return node in self._weights and value_of(node).dim() >= 2 and not symbols_of(node)

    def _leave(self, node: Node, reason: str) -> None:
        """PyTorch runs it: ahead of the open region if it can, so that the region may go on growing."""
        if is_write(node) or self._open.writes:
            self._close(self._open, Region())
        elif needed := self._open.steps.keys() & self.sources(node.all_input_nodes):
            self._close(*self._open.split(needed))
        self.order.append(node)
        if tensors_of(node) and node.target is not operator.getitem:
            self._reasons[node] = reason

    def _close(self, region: Region, still_open: Region) -> None:
        self._open = still_open
        if region.steps:
            self.order.append(region)
            self.regions.append(region)


def _tally(names: Iterable[str]) -> str:
    counts = collections.Counter(names)
    return ", ".join(name if count == 1 else f"{name} x{count}" for name, count in counts.items())
