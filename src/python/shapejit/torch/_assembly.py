"""Makes the graph that runs: PyTorch's nodes, and one call for each region."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from ._partition import Partition
from ._region import Region
from ._running import make_runner
from ._terms import Ones, Term, Weight
from ._values import Size, is_tensor
from ._weights import packer

_ONE = torch.ones((), dtype=torch.bool, device="cpu")


def assemble(module: GraphModule, partition: Partition) -> Callable[..., Any]:
    forward: Callable[..., Any] = GraphModule(module, _Assembler(partition).graph).forward
    return forward


class _Assembler:
    def __init__(self, partition: Partition) -> None:
        self.graph = Graph()
        self._partition = partition
        self._copies: dict[Node, Node] = {}
        self._wanted = {
            source for item in partition.order for source in partition.sources(_operands_of(item))
        }
        for item in partition.order:
            if isinstance(item, Region):
                self._add_region(item)
            else:
                self._copy(item)

    def _copy(self, node: Node) -> Node:
        """Views and sizes are made here, when something first asks for them."""
        if node in self._copies:
            return self._copies[node]
        if node in self._partition.sizes:
            size = self._partition.sizes[node]
            self._copies[node] = self._add_size(size) if isinstance(size, Size) else size
        else:
            self._copies[node] = self.graph.node_copy(node, self._copy)
        return self._copies[node]

    def _add_size(self, size: Size) -> Node:
        symbols = sorted(size.symbols)

        def compute_size(*values: int) -> Any:
            return size.evaluate(dict(zip(symbols, values, strict=True)))

        return self.graph.call_function(compute_size, self._values_of(symbols))

    def _values_of(self, symbols: Sequence[str]) -> tuple[Node, ...]:
        return tuple(self._copies[self._partition.symbols[symbol]] for symbol in symbols)

    def _add_region(self, region: Region) -> None:
        results = region.results(self._wanted)
        if not results and not region.writes:
            return
        inputs = [*map(self._add_input, region.inputs)]
        if not any(map(is_tensor, region.inputs)):  # A tensor among them selects PyTorch's rules.
            inputs.append(self._add_input(Ones(())))
        symbols, run = make_runner(region, results)
        targets = tuple(map(self._copy, region.writes.values()))
        outputs = self.graph.call_function(run, (self._values_of(symbols), targets, *inputs))
        for index, node in enumerate([*results, *region.writes]):
            if node in self._wanted:
                self._copies[node] = self.graph.call_function(operator.getitem, (outputs, index))

    def _add_input(self, leaf: Term) -> Node:
        if isinstance(leaf, Weight):
            return self.graph.call_function(packer(leaf.pack, leaf.argument), (self._copy(leaf.node),))
        if isinstance(leaf, Ones):
            shape = [self._add_size(each) if isinstance(each, Size) else each for each in leaf.shape]
            return self.graph.call_function(_ones, (shape,))
        return self._copy(leaf)


def _ones(shape: list[int]) -> torch.Tensor:
    return _ONE.expand(shape)


def _operands_of(item: Node | Region) -> list[Node]:
    if isinstance(item, Region):
        return [each for each in (*item.inputs, *item.writes.values()) if isinstance(each, Node)]
    return list(item.all_input_nodes)
