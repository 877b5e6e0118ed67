"""Collects steps into passes, each of them one program, and makes the script that runs those in turn."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

from . import _core
from ._places import Buffer, Place, items_of
from ._scripts import add_call, pack
from ._steps import Graph, Operands, Step, references_in, value_of


class Passes:
    """A value is a step of the present pass or, as a negative number, an operand in memory."""

    def __init__(
        self,
        script: _core.Script,
        operands: Operands,
        inputs: Collection[int],
        around_graphs: Callable[..., Any] | None,
    ) -> None:
        """Every pass is given `inputs`. With `around_graphs`, the script calls that on each pass instead."""
        self.script = script
        self.buffers: list[Buffer] = []
        self._names = operands.passed
        self._fixed = operands.fixed
        self._inputs = inputs
        self._around_graphs = around_graphs
        self._slots = {operand: slot for slot, operand in enumerate(operands.passed)}  # and of stored values
        self._operand_count = max([*operands.fixed, *operands.passed], default=-1) + 1
        self._steps: list[Step] = []

    def emit(self, step: Step) -> int:
        self._steps.append(step)
        return len(self._steps) - 1

    def new(self, value: int, is_number: bool = False, argument: int | None = None) -> Place:
        self.buffers.append(Buffer(value, argument, is_number))
        return Place(self.buffers[-1])

    def end(self, done: int, stores: Sequence[tuple[int, int]] = ()) -> None:
        """Stores each value in its slot's array, after keeping what the steps after `done` need."""
        pending = [each for each in self.buffers if each.value >= 0]
        kept = [each for each in pending if each.argument is None and each.last_use > done]
        written = [each for each in pending if each.argument is not None]
        if kept:
            arrays = self._run([each.value for each in kept], None)
            for index, buffer in enumerate(kept):
                buffer.value = self.stored(self.item(arrays, index) if len(kept) > 1 else arrays)
        for buffer in written:
            assert buffer.argument is not None
            stores = [*stores, (buffer.value, self._slots[buffer.argument])]
            buffer.value = ~buffer.argument
        if stores:
            values, slots = zip(*stores, strict=True)
            self._run(values, self.tuple_of(slots) if len(slots) > 1 else slots[0])
        self._steps = []
        self.buffers = [each for each in self.buffers if each.value < 0]

    def _run(self, values: Sequence[int], out: int | None) -> int:
        """The slot of the value's array, or of a tuple if there are several."""
        used = {~each for step in self._steps for each in references_in(step)} | {~each for each in values}
        # Every argument takes part in choosing the results' library.
        passed = {
            each: self._names.get(each, "") for each in self._slots if each in used or each in self._inputs
        }
        result = (tuple, tuple(values)) if len(values) > 1 else values[0]
        graph: Callable[..., Any] = Graph([*self._steps], result, Operands(passed, self._fixed))
        if self._around_graphs is not None:
            graph = functools.partial(self._around_graphs, graph)
        return add_call(self.script, graph, *(self._slots[each] for each in passed), out=out)

    def memory_of(self, place: Place) -> int:
        """The slot of a real view. The buffer's value must be in memory."""
        slot = self.slot(place.buffer.value)
        for view in place.views:
            if view[0] is operator.getitem:
                items = items_of(view[1][1])
                index = items if ... in items else (*items, ...)  # which makes it a view even at rank 0
                slot = add_call(self.script, operator.getitem, slot, self.script.constant(index))
            else:
                slot = add_call(self.script, functools.partial(_apply_view, view), slot)
        return slot

    def slot(self, operand: int) -> int:
        if ~operand in self._slots:
            return self._slots[~operand]
        return self.script.constant(self._fixed[~operand])

    def stored(self, slot: int) -> int:
        self._slots[self._operand_count] = slot
        self._operand_count += 1
        return -self._operand_count

    def tuple_of(self, slots: Sequence[int]) -> int:
        return add_call(self.script, pack, *slots)

    def item(self, slot: int, index: int) -> int:
        return add_call(self.script, operator.itemgetter(index), slot)


def _apply_view(view: Step, array: Any) -> Any:
    function, args, kwargs = view
    keywords = {name: value_of(term, lambda _: array) for name, term in kwargs}
    return function(*(value_of(term, lambda _: array) for term in args), **keywords)
