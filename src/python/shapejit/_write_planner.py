"""Decides what each write does, for one set of dtypes and shapes.

A write to a whole array, or to a slice of a result, only changes which value the array has, and stays fused.
One to a part of an argument, or to an argument that overlaps another, ends a *pass*: all so far runs, and the
next pass reads memory.
"""

from __future__ import annotations

import functools
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._callable import Traceable
from ._core import DType, Error
from ._expr import Expr
from ._operator import ViewOperator
from ._operators import broadcast_to, reshape, to, unsqueeze, where
from ._passes import Passes
from ._places import Buffer, Place, can_scatter, indexed, items_of, put_item, scatter_item
from ._recording import IN_PLACE
from ._scripts import add_call, script_for
from ._shadow import Layout, Shadow, is_array, is_writable
from ._steps import (
    NONE,
    Operands,
    Step,
    Term,
    references_in,
    references_within,
    replace_references,
    results_in,
    value_of,
    with_references,
)

_WHOLE_DIMENSION: Term = (slice, (NONE, NONE, NONE))

_RESHAPE_REFUSAL = (
    "this fused function writes to an array of which it also uses a reshape, which may be a view or a copy; "
    "reshape after the write, or clone() the reshape"
)
_PICK_REFUSAL = (
    "this fused function writes to x or to x[i], where i is an array of rank 0, and x[i] may be a view or a "
    "copy; clone() it, or write x[i] = y"
)


class Planner:
    """Makes the script for one signature."""

    def __init__(
        self,
        steps: Sequence[Step],
        result: Term,
        operands: Operands,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        around_graphs: Callable[..., Any] | None = None,
    ) -> None:
        self.script = script_for(args, kwargs)
        self._steps = steps
        self._names = operands.passed
        self._parts = operands.wholes.keys()
        self._values = {**operands.fixed, **dict(zip(operands.passed, args, strict=True))}
        self._overlaps = _core.any_overlap(*args)
        self._places: dict[int, Place] = {}
        self._ranges: list[tuple[int, DType]] = []  # the slot of each number that is stored as an integer
        self._now = 0

        several, results = results_in(result)
        out = kwargs.get("out")
        self._last_uses = {each: index for index, step in enumerate(steps) for each in references_in(step)}
        # A number that is only returned reaches no program, and so may be any integer.
        inputs = {
            each: self._values[each]
            for each in operands.passed
            if ~each in self._last_uses or out is not None or is_array(self._values[each])
        }
        self._last_uses |= {each: len(steps) for each in results if type(each) is int}
        self._shadow = Shadow(operands, inputs)
        self._passes = Passes(self.script, operands, inputs, around_graphs)

        if any(step[0] is operator.setitem and self._is_passed_number(step[1][2]) for step in steps):
            add_call(self.script, functools.partial(_require_in_ranges, self._ranges), *range(len(args)))
        self._define_operands(operands)
        for self._now, step in enumerate(steps):
            self._take(step)
        self._now = len(steps)
        self._shadow.check(results)
        if out is None:
            self._give_arrays(results, several)
        else:
            self._give_out(results, out, len(args))

    def _define_operands(self, operands: Operands) -> None:
        for operand, value in self._values.items():
            argument = operand if is_array(value) else None
            self._define(~operand, self._passes.new(~operand, is_number=argument is None, argument=argument))
        families: dict[int, list[Buffer]] = {whole: [] for whole in operands.wholes.values()}
        for operand in operands.passed:
            if (family := families.get(operands.wholes.get(operand, operand))) is not None:
                family.append(buffer := self._places[~operand].buffer)
                buffer.relatives = family

    def _take(self, step: Step) -> None:
        function, args, _ = step
        if function is operator.setitem:
            self._assign(*args)
        elif function in IN_PLACE:
            self._update(IN_PLACE[function], *args)
        else:
            self._shadow.take(self._now, step)
            self._define(self._now, self._view(step) or self._computed(step))

    def _view(self, step: Step) -> Place | None:
        function, args, _ = step
        if function is operator.getitem:
            if indices := references_within(args[1]):
                return self._picked(step, indices)
            if self._shadow.is_tuple(args[0]) or self._gives_element(args[1]):
                return None
            return indexed(self._places[args[0]], step)
        if not isinstance(function, ViewOperator) or (_steps_back(step) and not self._shadow.is_numpy):
            return None
        place = self._places[references_in(step)[0]]
        if function is reshape and place.reshaped_at is None:
            place = place._replace(reshaped_at=place.buffer.writes)
        return place._replace(views=(*place.views, step))

    def _picked(self, step: Step, indices: list[int]) -> Place:
        place, base = self._computed(step), self._places[step[1][0]].buffer
        is_copy = any(self._shadow.layout(each).shape for each in indices) or self._is_immutable(place.buffer)
        return place if is_copy else place._replace(picked_from=(base, base.writes))

    def _gives_element(self, index: Term) -> bool:
        """Whether indexing gives a NumPy scalar, which later writes leave alone, and not a view."""
        only_integers = all(isinstance(item, numbers.Integral) for item in items_of(index))
        return self._shadow.is_numpy and only_integers and not self._shadow.layout(self._now).shape

    def _computed(self, step: Step) -> Place:
        """Several results are taken apart by the next steps, so their tuple never outlives a pass."""
        function, args, _ = step
        place = self._passes.new(self._passes.emit(with_references(step, self._read)))
        if (
            self._shadow.is_numpy
            and not isinstance(function, Traceable)
            and not self._shadow.is_tuple(args[0])
        ):
            place.buffer.scalar_at_rank_0 = self._now
        return place

    def _is_immutable(self, buffer: Buffer) -> bool:
        step = buffer.scalar_at_rank_0
        return buffer.is_number or (step is not None and not self._shadow.layout(step).shape)

    def _update(self, function: Callable[..., Any], target: int, other: Term) -> None:
        step: Step = (function, (target, other), ())
        self._shadow.take(self._now, step)
        place = self._places[target]
        if not place.views and self._is_immutable(place.buffer):
            self._define(self._now, self._computed(step))
            return
        given, needed = self._shadow.layout(self._now), self._shadow.layout(target)
        loses_sign = self._shadow.is_numpy and _is_unsigned(needed.dtype) and not _is_unsigned(given.dtype)
        if not given.fits_in(needed) or loses_sign:
            raise Error(
                f"{function.__name__} in place: its result is {given}, which does not fit in {needed}"
            )
        self._shadow.repeat(self._now, target)
        value = self._passes.emit(with_references(step, self._read))
        if place.picked_from is not None and self._is_put_back(target):
            place = place._replace(picked_from=None)
        self._define(self._now, self._write(place, value, given, needed))

    def _is_put_back(self, picked: int) -> bool:
        """Whether the present step is the middle of `x[i] += y`. That of `x[i][1:] += y` never reaches x."""
        function, args, _ = self._steps[picked]
        if function is not operator.getitem or not references_within(args[1]):
            return False
        return (operator.setitem, (*args, self._now), ()) in self._steps[self._now + 1 : self._now + 2]

    def _assign(self, array: int, index: Term, source: Term) -> None:
        view: Step = (operator.getitem, (array, index), ())
        place = self._places[array]
        if self._is_immutable(place.buffer) or type(source) is not int:
            raise TypeError("x[...] = y takes an array for x, and an array or a number for y")
        if type(index) is int and self._shadow.layout(index).dtype is DType.bool:
            self._fill(array, index, source)
            return
        self._shadow.take(self._now, view)
        target = indexed(place, (operator.getitem, (array, _without_arrays(index)), ()))
        origin, has_arrays = self._places[source], bool(references_within(index))
        if origin.buffer is target.buffer and origin.views == target.views and not has_arrays:
            return  # the end of `x[1:] += y`
        given, needed = self._shadow.layout(source), self._shadow.layout(self._now)
        if not given.broadcasts_to(needed):
            raise Error(f"x[...] = y: y is {given}, which does not broadcast to {needed}")
        if has_arrays:
            self._put(target, index, source, needed.dtype)
        else:
            self._write(target, self._assigned(source, needed.dtype), given, needed)

    def _assigned(self, source: int, dtype: DType) -> int:
        if source < 0 and self._places[source].buffer.is_number and dtype in _core.INTEGER_RANGES:
            _require_in_range(self._values[~source], dtype)
            if self._is_passed_number(source):
                self._ranges.append((self._passes.slot(source), dtype))
        return self._cast(self._read(source), dtype)

    def _fill(self, array: int, mask: int, source: int) -> None:
        """`x[mask] = y` is a choice for each element."""
        whole, picked, given = map(self._shadow.layout, (array, mask, source))
        if picked.shape != whole.shape[: len(picked.shape)] or given.shape:
            raise Error(
                f"x[mask] = y: x is {whole}, mask is {picked} and y is {given}; mask must have the leading "
                "dimensions of x, and y must be a number or have rank 0"
            )
        condition = self._read(mask)
        for _ in whole.shape[len(picked.shape) :]:
            condition = self._passes.emit((unsqueeze, (condition, (int, -1)), ()))
        value = self._passes.emit(
            (where, (condition, self._assigned(source, whole.dtype), self._read(array)), ())
        )
        self._write(self._places[array], value, whole, whole)

    def _put(self, part: Place, index: Term, source: int, dtype: DType) -> None:
        """Writes at arrays of indices. With its own operand as its output, the update copies nothing."""

        def put_into(old: int) -> int:
            indices = replace_references(index, self._read)
            return self._passes.emit((put_item, (old, indices, self._assigned(source, dtype)), ()))

        buffer = part.buffer
        if can_scatter(part):
            buffer.value = self._scattered(buffer.value, part.views, put_into(self._viewed(part)))
            self._count_write(part)
            return
        if buffer.value >= 0:
            self._passes.end(self._now - 1)  # The present step has yet to read its operands.
        slot = self._passes.memory_of(part)
        value = put_into(self._passes.stored(slot) if part.views else buffer.value)
        self._count_write(part)
        self._passes.end(self._now, [(value, slot)])

    def _is_passed_number(self, term: Term) -> bool:
        return type(term) is int and ~term in self._names and not is_array(self._values[~term])

    def _write(self, place: Place, value: int, given: Layout, needed: Layout) -> Place:
        """Gives the place that has the value from now on."""
        buffer = place.buffer
        if given.dtype != needed.dtype or buffer.argument is not None:
            value = self._cast(value, needed.dtype)  # Later steps must read what is stored.
        if given.shape != needed.shape:
            value = self._passes.emit(
                (broadcast_to, (value, (list, tuple((int, n) for n in needed.shape))), ())
            )
        if buffer.argument is None and buffer.last_use <= self._now and place.picked_from is None:
            return self._passes.new(value)  # Nothing reads the old value again.
        self._count_write(place)
        may_overlap = buffer.argument is not None and (self._overlaps or buffer.argument in self._parts)
        if can_scatter(place) or not (place.views or may_overlap):
            buffer.value = self._scattered(buffer.value, place.views, value)
            return place
        if buffer.value >= 0:
            waiting = self._passes.new(value).buffer
            waiting.last_use = self._now + 1
            self._passes.end(self._now)
            value, waiting.last_use = waiting.value, self._now
        self._passes.end(self._now, [(value, self._passes.memory_of(place))])
        return place

    def _scattered(self, whole: int, views: Sequence[Step], value: int) -> int:
        """`whole`, with `value` in the part that these subscripts lead to."""
        if not views:
            return value
        index = views[0][1][1]
        part = self._passes.emit((operator.getitem, (whole, index), ()))
        return self._passes.emit((scatter_item, (whole, index, self._scattered(part, views[1:], value)), ()))

    def _count_write(self, place: Place) -> None:
        """Refuses one that cannot be made."""
        buffer = place.buffer
        if place.reshaped_at is not None:
            raise Error(_RESHAPE_REFUSAL)
        if place.picked_from is not None:
            raise Error(_PICK_REFUSAL)
        if buffer.argument is not None and not is_writable(self._values[buffer.argument]):
            raise Error(f"this fused function writes to '{self._names[buffer.argument]}', which is read-only")
        for each in buffer.relatives or [buffer]:
            each.writes += 1

    def _give_out(self, results: list[Term], out: Any, out_slot: int) -> None:
        is_sequence = isinstance(out, tuple | list)
        arrays = [*out] if is_sequence else [out]
        self._shadow.check_out(results, arrays)
        slots = [self._passes.item(out_slot, i) for i in range(len(out))] if is_sequence else [out_slot]
        stores = [*zip(map(self._read, results), slots, strict=True)]
        for buffer in self._passes.buffers:  # A result replaces what was written to its array.
            if buffer.argument is not None and any(self._values[buffer.argument] is each for each in arrays):
                buffer.value = ~buffer.argument
        self._passes.end(self._now, stores)
        self.script.give(out_slot)

    def _give_arrays(self, results: list[Term], several: bool) -> None:
        places = [self._returned(each) for each in results]
        self._passes.end(self._now)
        slots = [self._passes.memory_of(place) for place in places]
        if several:
            self.script.give(self._passes.tuple_of(slots))
        else:
            self.script.give(slots[0] if slots else self.script.constant(None))

    def _returned(self, result: int) -> Place:
        """A written argument and a number are returned themselves, and all else as new arrays."""
        place = self._places[result]
        buffer = place.buffer
        if (buffer.argument is not None and buffer.writes) or (buffer.is_number and result < 0):
            self._read(result)
            return place
        value = self._read(result)
        if value < 0 and (place.views or buffer.argument is not None):
            value = self._passes.emit((_copy, (value,), ()))
        returned = self._passes.new(value)
        returned.buffer.last_use = self._now + 1
        return returned

    def _read(self, reference: int) -> int:
        place = self._places[reference]
        if place.reshaped_at not in (None, place.buffer.writes):
            raise Error(_RESHAPE_REFUSAL)
        if place.picked_from is not None and place.picked_from[0].writes != place.picked_from[1]:
            raise Error(_PICK_REFUSAL)
        return self._viewed(place)

    def _viewed(self, place: Place) -> int:
        value = place.buffer.value
        for view in place.views:
            value = self._passes.emit(with_references(view, {references_in(view)[0]: value}.__getitem__))
        return value

    def _define(self, reference: int, place: Place) -> None:
        self._places[reference] = place
        for buffer in (place.buffer, *(place.picked_from or ())[:1]):
            buffer.last_use = max(buffer.last_use, self._last_uses.get(reference, -1))

    def _cast(self, value: int, dtype: DType) -> int:
        return self._passes.emit((to, (value, (DType, dtype)), ()))


def _without_arrays(index: Term) -> Term:
    return replace_references(index, lambda _: _WHOLE_DIMENSION)


def _steps_back(step: Step) -> bool:
    """Whether it calls `slice` with a negative step, which copies a tensor."""
    function, args, kwargs = step
    given = args[4] if len(args) > 4 else dict(kwargs).get("step")
    return function.__name__ == "slice" and given is not None and value_of(given, int) < 0


def _copy(value: Expr) -> Expr:
    """A program's result is always a new array."""
    return value


def _is_unsigned(dtype: DType) -> bool:
    return dtype in _core.INTEGER_RANGES and _core.INTEGER_RANGES[dtype][0] == 0


def _require_in_ranges(ranges: list[tuple[int, DType]], *args: Any) -> None:
    for slot, dtype in ranges:
        _require_in_range(args[slot], dtype)


def _require_in_range(number: float, dtype: DType) -> None:
    lowest, highest = _core.INTEGER_RANGES[dtype]
    if not lowest - 1 < number < highest + 1:
        raise Error(f"x[...] = y: y is {number}, which does not fit in {dtype.name}")
