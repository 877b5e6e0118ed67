"""Makes the graph that runs: PyTorch's nodes, and one call for each region."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from .._expr import Trace
from .._function import Function
from ._partition import Partition
from ._region import Region
from ._terms import Term, Weight, leaves, record
from ._values import Size, evaluate, shape_of, strides_of, value_of
from ._weights import packer

# Sets of dynamic sizes for which a region remembers its function and the layouts of its results.
_REMEMBERED_SIZES = 128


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
        outputs = [node for node in region.steps if node in self._wanted]
        if not outputs:
            return
        inputs = [
            self.graph.call_function(packer(each.pack, each.argument), (self._copy(each.node),))
            if isinstance(each, Weight)
            else self._copy(each)
            for each in region.inputs
        ]
        symbols, run = _make_runner(region, outputs)
        results = self.graph.call_function(run, (self._values_of(symbols), *inputs))
        for index, node in enumerate(outputs):
            self._copies[node] = self.graph.call_function(operator.getitem, (results, index))


def _operands_of(item: Node | Region) -> list[Node]:
    if isinstance(item, Region):
        return [each for each in item.inputs if isinstance(each, Node)]
    return list(item.all_input_nodes)


class _RegionFunction(Function):
    __name__ = "region"

    def __init__(
        self, steps: dict[Node, Term], inputs: list[Any], outputs: list[Node], sizes: dict[str, int]
    ) -> None:
        self._steps, self._inputs, self._outputs, self._sizes = steps, inputs, outputs, sizes

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        values = dict(zip(self._inputs, args, strict=True))

        def look_up(leaf: Term) -> Any:
            return values[leaf] if isinstance(leaf, Node | Weight) else evaluate(leaf, self._sizes)

        for node, term in self._steps.items():
            values[node] = record(trace, term, look_up)
        return tuple(values[node] for node in self._outputs)


def _symbols_in(term: Term) -> set[str]:
    return {symbol for leaf in leaves(term) if isinstance(leaf, Size) for symbol in leaf.symbols}


def _make_runner(region: Region, outputs: list[Node]) -> tuple[list[str], Callable[..., Any]]:
    """The dynamic sizes that it needs, and a callable that takes their values and then the inputs."""
    # Results get eager's strides, on which a later `view` may depend.
    layouts = [(shape_of(node), strides_of(node), value_of(node).dtype) for node in outputs]
    in_constants = sorted(_symbols_in(list(region.steps.values())))
    symbols = sorted(_symbols_in(layouts).union(in_constants))

    @functools.lru_cache(_REMEMBERED_SIZES)
    def function_for(*values: int) -> Function:
        sizes = dict(zip(in_constants, values, strict=True))
        return _RegionFunction(region.steps, list(region.inputs), outputs, sizes)

    @functools.lru_cache(_REMEMBERED_SIZES)
    def specialize(values: tuple[int, ...]) -> tuple[Function, list[Any]]:
        sizes = dict(zip(symbols, values, strict=True))
        return function_for(*(sizes[symbol] for symbol in in_constants)), [
            ([evaluate(each, sizes) for each in shape], [evaluate(each, sizes) for each in strides], dtype)
            for shape, strides, dtype in layouts
        ]

    cpu = torch.device("cpu")

    def run_region(values: tuple[int, ...], *inputs: Any) -> Any:
        function, results = specialize(values)
        out = [
            torch.empty_strided(shape, strides, dtype=dtype, device=cpu) for shape, strides, dtype in results
        ]
        return function(*inputs, out=out)

    return symbols, run_region
