"""The nodes that make one shapejit function."""

import collections
from collections.abc import Container, Iterable

from torch.fx import Node

from ._terms import Ones, Term, Weight, has_indices, inputs_in, is_product, nodes_in
from ._values import symbols_of

# Of steps and inputs together, which leaves room for views within a function's 1,024 inputs and outputs.
_LARGEST_REGION = 768


class Region:
    def __init__(self, steps: Iterable[tuple[Node, Term]] = ()) -> None:
        self.steps: dict[Node, Term] = {}  # each after its operands
        self.inputs: dict[Node | Weight | Ones, None] = {}  # an ordered set
        self.writes: dict[Node, Node] = {}  # the steps that are stored in place, each with its target
        self.reads_at_indices = False
        self.dynamic_steps: list[Node] = []
        self._has_product = False
        for node, term in steps:
            self.add(node, term)

    @property
    def is_dynamic(self) -> bool:
        return bool(self.dynamic_steps)

    def add(self, node: Node, term: Term, target: Node | None = None) -> None:
        self.inputs.update((each, None) for each in inputs_in(term) if each not in self.steps)
        if target is None:
            self.reads_at_indices |= has_indices(term)
        else:
            self.writes[node] = target
        self.steps[node] = term
        if any(map(symbols_of, [node, *nodes_in(term)])):
            self.dynamic_steps.append(node)
        self._has_product |= is_product(term)

    def admits(self, term: Term, is_dynamic: bool) -> bool:
        """A function is planned whole for each new shape, so static matmuls stay apart from dynamic work."""
        if len(self.steps) + len(self.inputs) + len(nodes_in(term)) > _LARGEST_REGION:
            return False
        if is_dynamic == self.is_dynamic:
            return True
        return not (self._has_product if is_dynamic else is_product(term))

    def results(self, wanted: Container[Node]) -> list[Node]:
        """The steps that need a new tensor. One with indices must check them, even if nothing reads it."""
        results: list[Node] = []
        read: set[Node] = set()
        for node, term in reversed(self.steps.items()):
            if node not in self.writes and (node in wanted or (node not in read and has_indices(term))):
                results.append(node)
            elif node not in self.writes and node not in read:
                continue
            read.update(nodes_in(term))
        return results[::-1]

    def split(self, nodes: Iterable[Node]) -> tuple["Region", "Region"]:
        """The steps that are connected to these nodes, and the others."""
        neighbours = collections.defaultdict(list)
        for node, term in self.steps.items():
            for operand in filter(self.steps.__contains__, nodes_in(term)):
                neighbours[node].append(operand)
                neighbours[operand].append(node)
        connected, unvisited = set(), list(nodes)
        while unvisited:
            connected.add(node := unvisited.pop())
            unvisited += neighbours.pop(node, [])
        steps = self.steps.items()
        return (
            Region(step for step in steps if step[0] in connected),
            Region(step for step in steps if step[0] not in connected),
        )
