"""Runs steps that write: `x += y` and `x[i] = y`, to an argument or to a result of another step.

A write keeps its target's dtype and shape, and shows in whatever shares its memory. So these steps are
planned for each set of dtypes and shapes. A write to a whole array, or to a slice of a result, only changes
which value the array has, and stays fused. One to a part of an argument, or to an argument that overlaps
another, ends a *pass*: all so far runs, and the next pass reads memory.
"""

from __future__ import annotations

import functools
import numbers
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _core
from ._callable import Traceable
from ._core import DType, Error, Role
from ._expr import Expr, Trace
from ._operator import ViewOperator
from ._operators import broadcast_to, reshape, to, unsqueeze, where
from ._recording import IN_PLACE
from ._scripts import Scripted, add_call, pack, script_for
from ._steps import (
    NONE,
    Graph,
    Operands,
    Step,
    Term,
    references_in,
    references_within,
    replace_references,
    take_step,
    value_of,
    with_references,
)

# Sets of dtypes and shapes whose passes are remembered.
_MOST_SIGNATURES = 256

_WHOLE_DIMENSION: Term = (slice, (NONE, NONE, NONE))
_OUT = _core.Program.parse("(out) -> out")


class Writer:
    """As a Graph, for steps that write, and for results that are numbers or None."""

    def __init__(self, steps: Sequence[Step], result: Term, operands: Operands) -> None:
        self._planner = planner = functools.partial(_Planner, steps, result, operands)
        self._passes_for = functools.lru_cache(_MOST_SIGNATURES)(lambda signature: _Passes(planner))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._passes_for(_core.signature_of(*args, **kwargs))(*args, **kwargs)

    def add_to(self, script: _core.Script, slots: Sequence[int], keywords: tuple[str, ...]) -> int:
        signature = script.call(script.constant(_core.signature_of), slots, keywords)
        return script.call(add_call(script, self._passes_for, signature), slots, keywords)

    def explain(self, /, *args: Any, out: Any = None, **kwargs: Any) -> str:
        """Later passes read what earlier ones store, so it runs those that write only to new arrays."""
        texts = []

        def explain_call(graph: Graph, *inputs: Any, out: Any = None) -> Any:
            texts.append(graph.explain(*inputs, out=out))
            return graph(*inputs) if out is None else out

        _Passes(functools.partial(self._planner, around_graphs=explain_call))(*args, out=out)
        return "\n".join(texts)


class _Passes(Scripted):
    def __init__(self, planner: Callable[..., _Planner]) -> None:
        super().__init__()
        self._planner = planner

    def _call_anew(self, /, *args: Any, **kwargs: Any) -> Any:
        self._remember(self._planner(args, kwargs).script)
        return self(*args, **kwargs)


class _Layout(NamedTuple):
    dtype: DType
    shape: list[int]

    def __str__(self) -> str:
        return f"{self.dtype.name}{self.shape}"


@dataclass(eq=False)
class _Buffer:
    """An array with memory of its own, in the plain function."""

    value: int  # a step of the present pass or, while memory has its value, an operand
    argument: int | None = None  # the operand that it is
    is_number: bool = False
    scalar_at_rank_0: int | None = None  # the step of one of NumPy's own operators, which then gives a scalar
    last_use: int = -1
    writes: int = 0
    # Of an argument that has parts among the operands, and of each part: all of those.
    relatives: list[_Buffer] = field(default_factory=list)


class _Place(NamedTuple):
    """What a value of the steps is: a buffer, or a view of one."""

    buffer: _Buffer
    views: tuple[Step, ...] = ()
    # The buffer's `writes` at the first `reshape`, which copies or not by strides that are not known here.
    reshaped_at: int | None = None
    # What it was picked from by arrays of rank 0, and that buffer's `writes` then. The plain function may
    # have a view here, where a program has a copy.
    picked_from: tuple[_Buffer, int] | None = None


class _Planner:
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
        self._fixed = operands.fixed
        self._names = operands.passed
        self._values = {**operands.fixed, **dict(zip(operands.passed, args, strict=True))}
        self._slots = {operand: slot for slot, operand in enumerate(operands.passed)}  # and of stored values
        self._operand_count = max(self._values, default=-1) + 1  # which lack the wholes that no step reads
        self._around_graphs = around_graphs
        self._overlaps = _core.any_overlap(*args)
        self._pass: list[Step] = []
        self._places: dict[int, _Place] = {}
        self._buffers: list[_Buffer] = []
        self._now = 0

        several = type(result) is not int and result[0] is tuple
        results = [*result[1]] if several else [] if result == NONE else [result]
        self._last_uses = {each: index for index, step in enumerate(steps) for each in references_in(step)}
        # A number that is only returned reaches no program, and so may be any integer.
        self._inputs = [
            each
            for each in operands.passed
            if ~each in self._last_uses or kwargs.get("out") is not None or _is_array(self._values[each])
        ]
        self._shadow = _Shadow(operands, {each: self._values[each] for each in self._inputs})
        self._last_uses |= {each: len(steps) for each in results if type(each) is int}
        self._ranges: list[tuple[int, DType]] = []  # the slot of each number that is stored as an integer
        if any(step[0] is operator.setitem and self._is_passed_number(step[1][2]) for step in steps):
            add_call(self.script, functools.partial(_require_in_ranges, self._ranges), *range(len(args)))
        for operand, value in self._values.items():
            is_array = _is_array(value)
            self._define(~operand, self._new(~operand, not is_array, operand if is_array else None))
        families: dict[int, list[_Buffer]] = {whole: [] for whole in operands.wholes.values()}
        for operand in operands.passed:
            if (family := families.get(operands.wholes.get(operand, operand))) is not None:
                family.append(buffer := self._places[~operand].buffer)
                buffer.relatives = family
        self._parts = operands.wholes.keys()
        for self._now, step in enumerate(steps):
            self._take(step)
        self._now = len(steps)
        self._shadow.check(results)
        self._finish(results, several, kwargs.get("out"), len(args))

    def _take(self, step: Step) -> None:
        function, args, _ = step
        if function is operator.setitem:
            self._assign(*args)
        elif function in IN_PLACE:
            self._update(IN_PLACE[function], *args)
        else:
            self._shadow.take(self._now, step)
            self._define(self._now, self._view(step) or self._computed(step))

    def _view(self, step: Step) -> _Place | None:
        function, args, _ = step
        if function is operator.getitem:
            if indices := references_within(args[1]):
                return self._picked(step, indices)
            if self._shadow.is_tuple(args[0]) or self._gives_element(args[1]):
                return None
            return _indexed(self._places[args[0]], step)
        if not isinstance(function, ViewOperator) or (_steps_back(step) and not self._shadow.is_numpy):
            return None
        place = self._places[references_in(step)[0]]
        if function is reshape and place.reshaped_at is None:
            place = place._replace(reshaped_at=place.buffer.writes)
        return place._replace(views=(*place.views, step))

    def _picked(self, step: Step, indices: list[int]) -> _Place:
        place, base = self._computed(step), self._places[step[1][0]].buffer
        is_copy = any(self._shadow.layout(each).shape for each in indices) or self._is_immutable(place.buffer)
        return place if is_copy else place._replace(picked_from=(base, base.writes))

    def _gives_element(self, index: Term) -> bool:
        """Whether indexing gives a NumPy scalar, which later writes leave alone, and not a view."""
        only_integers = all(isinstance(item, numbers.Integral) for item in _items_of(index))
        return self._shadow.is_numpy and only_integers and not self._shadow.layout(self._now).shape

    def _computed(self, step: Step) -> _Place:
        """Several results are taken apart by the next steps, so their tuple never outlives a pass."""
        function, args, _ = step
        place = self._new(self._emit(with_references(step, self._read)))
        if (
            self._shadow.is_numpy
            and not isinstance(function, Traceable)
            and not self._shadow.is_tuple(args[0])
        ):
            place.buffer.scalar_at_rank_0 = self._now
        return place

    def _is_immutable(self, buffer: _Buffer) -> bool:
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
        if not _fits(given, needed) or loses_sign:
            raise Error(
                f"{function.__name__} in place: its result is {given}, which does not fit in {needed}"
            )
        self._shadow.repeat(self._now, target)
        value = self._emit(with_references(step, self._read))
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
        target = _indexed(place, (operator.getitem, (array, _without_arrays(index)), ()))
        origin, has_arrays = self._places[source], bool(references_within(index))
        if origin.buffer is target.buffer and origin.views == target.views and not has_arrays:
            return  # the end of `x[1:] += y`
        given, needed = self._shadow.layout(source), self._shadow.layout(self._now)
        if not _broadcasts(given.shape, needed.shape):
            raise Error(f"x[...] = y: y is {given}, which does not broadcast to {needed}")
        if has_arrays:
            self._put(target, index, source, needed.dtype)
        else:
            self._write(target, self._assigned(source, needed.dtype), given, needed)

    def _assigned(self, source: int, dtype: DType) -> int:
        if source < 0 and self._places[source].buffer.is_number and dtype in _core.INTEGER_RANGES:
            _require_in_range(self._values[~source], dtype)
            if self._is_passed_number(source):
                self._ranges.append((self._slots[~source], dtype))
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
            condition = self._emit((unsqueeze, (condition, (int, -1)), ()))
        value = self._emit((where, (condition, self._assigned(source, whole.dtype), self._read(array)), ()))
        self._write(self._places[array], value, whole, whole)

    def _put(self, part: _Place, index: Term, source: int, dtype: DType) -> None:
        """Writes at arrays of indices. With its own operand as its output, the update copies nothing."""

        def put_into(old: int) -> int:
            indices = replace_references(index, self._read)
            return self._emit((_put_item, (old, indices, self._assigned(source, dtype)), ()))

        buffer = part.buffer
        if _can_scatter(part):
            buffer.value = self._scattered(buffer.value, part.views, put_into(self._viewed(part)))
            self._count_write(part)
            return
        if buffer.value >= 0:
            self._end_pass([], keeps_operands=True)
        slot = self._memory_of(part)
        value = put_into(self._stored(slot) if part.views else buffer.value)
        self._count_write(part)
        self._end_pass([(value, slot)])

    def _is_passed_number(self, term: Term) -> bool:
        return type(term) is int and ~term in self._names and not _is_array(self._values[~term])

    def _write(self, place: _Place, value: int, given: _Layout, needed: _Layout) -> _Place:
        """Gives the place that has the value from now on."""
        buffer = place.buffer
        if given.dtype != needed.dtype or buffer.argument is not None:
            value = self._cast(value, needed.dtype)  # Later steps must read what is stored.
        if given.shape != needed.shape:
            value = self._emit((broadcast_to, (value, (list, tuple((int, n) for n in needed.shape))), ()))
        if buffer.argument is None and buffer.last_use <= self._now and place.picked_from is None:
            return self._new(value)  # Nothing reads the old value again.
        self._count_write(place)
        may_overlap = buffer.argument is not None and (self._overlaps or buffer.argument in self._parts)
        if _can_scatter(place) or not (place.views or may_overlap):
            buffer.value = self._scattered(buffer.value, place.views, value)
            return place
        if buffer.value >= 0:
            waiting = self._new(value).buffer
            waiting.last_use = self._now + 1
            self._end_pass([])
            value, waiting.last_use = waiting.value, self._now
        self._end_pass([(value, self._memory_of(place))])
        return place

    def _scattered(self, whole: int, views: Sequence[Step], value: int) -> int:
        """`whole`, with `value` in the part that these subscripts lead to."""
        if not views:
            return value
        index = views[0][1][1]
        part = self._emit((operator.getitem, (whole, index), ()))
        return self._emit((_scatter_item, (whole, index, self._scattered(part, views[1:], value)), ()))

    def _count_write(self, place: _Place) -> None:
        """Refuses one that cannot be made."""
        buffer = place.buffer
        if place.reshaped_at is not None:
            raise Error(_RESHAPE_REFUSAL)
        if place.picked_from is not None:
            raise Error(_PICK_REFUSAL)
        if buffer.argument is not None and not _is_writable(self._values[buffer.argument]):
            raise Error(f"this fused function writes to '{self._names[buffer.argument]}', which is read-only")
        for each in buffer.relatives or [buffer]:
            each.writes += 1

    def _finish(self, results: list[Term], several: bool, out: Any, out_slot: int) -> None:
        if out is not None:
            is_sequence = isinstance(out, tuple | list)
            arrays = [*out] if is_sequence else [out]
            self._shadow.check_out(results, arrays)
            slots = [self._item(out_slot, i) for i in range(len(out))] if is_sequence else [out_slot]
            stores = [*zip(map(self._read, results), slots, strict=True)]
            for buffer in self._buffers:  # A result replaces what was written to its array.
                if buffer.argument is not None and any(
                    self._values[buffer.argument] is each for each in arrays
                ):
                    buffer.value = ~buffer.argument
            self._end_pass(stores)
            self.script.give(out_slot)
            return
        places = [self._returned(each) for each in results]
        self._end_pass([])
        slots = [self._memory_of(place) for place in places]
        self.script.give(self._tuple(slots) if several else slots[0] if slots else self.script.constant(None))

    def _returned(self, result: int) -> _Place:
        """A written argument and a number are returned themselves, and all else as new arrays."""
        place = self._places[result]
        buffer = place.buffer
        if (buffer.argument is not None and buffer.writes) or (buffer.is_number and result < 0):
            self._read(result)
            return place
        value = self._read(result)
        if value < 0 and (place.views or buffer.argument is not None):
            value = self._emit((_copy, (value,), ()))
        returned = self._new(value)
        returned.buffer.last_use = self._now + 1
        return returned

    def _end_pass(self, stores: list[tuple[int, int]], keeps_operands: bool = False) -> None:
        """Stores each value in its slot's array, after keeping what later steps need of the old memory.

        With `keeps_operands`, the present step is one of those.
        """
        done = self._now - 1 if keeps_operands else self._now
        pending = [each for each in self._buffers if each.value >= 0]
        kept = [each for each in pending if each.argument is None and each.last_use > done]
        written = [each for each in pending if each.argument is not None]
        if kept:
            arrays = self._run([each.value for each in kept], None)
            for index, buffer in enumerate(kept):
                buffer.value = self._stored(self._item(arrays, index) if len(kept) > 1 else arrays)
        for buffer in written:
            assert buffer.argument is not None
            stores = [*stores, (buffer.value, self._slots[buffer.argument])]
            buffer.value = ~buffer.argument
        if stores:
            values, slots = zip(*stores, strict=True)
            self._run(values, self._tuple(slots) if len(slots) > 1 else slots[0])
        self._pass = []
        self._buffers = [each for each in self._buffers if each.value < 0]

    def _run(self, values: Sequence[int], out: int | None) -> int:
        """The slot of the value's array, or of a tuple if there are several."""
        used = {~each for step in self._pass for each in references_in(step)} | {~each for each in values}
        # Every argument takes part in choosing the results' library.
        passed = {
            each: self._names.get(each, "") for each in self._slots if each in used or each in self._inputs
        }
        result = (tuple, tuple(values)) if len(values) > 1 else values[0]
        graph: Callable[..., Any] = Graph([*self._pass], result, Operands(passed, self._fixed))
        if self._around_graphs is not None:
            graph = functools.partial(self._around_graphs, graph)
        return add_call(self.script, graph, *(self._slots[each] for each in passed), out=out)

    def _read(self, reference: int) -> int:
        place = self._places[reference]
        if place.reshaped_at not in (None, place.buffer.writes):
            raise Error(_RESHAPE_REFUSAL)
        if place.picked_from is not None and place.picked_from[0].writes != place.picked_from[1]:
            raise Error(_PICK_REFUSAL)
        return self._viewed(place)

    def _viewed(self, place: _Place) -> int:
        value = place.buffer.value
        for view in place.views:
            value = self._emit(with_references(view, {references_in(view)[0]: value}.__getitem__))
        return value

    def _memory_of(self, place: _Place) -> int:
        """The slot of a real view. The buffer's value must be in memory."""
        slot = self._slot(place.buffer.value)
        for view in place.views:
            if view[0] is operator.getitem:
                items = _items_of(view[1][1])
                index = items if ... in items else (*items, ...)  # which makes it a view even at rank 0
                slot = add_call(self.script, operator.getitem, slot, self.script.constant(index))
            else:
                slot = add_call(self.script, functools.partial(_apply_view, view), slot)
        return slot

    def _slot(self, operand: int) -> int:
        return (
            self._slots[~operand] if ~operand in self._slots else self.script.constant(self._fixed[~operand])
        )

    def _stored(self, slot: int) -> int:
        self._slots[self._operand_count] = slot
        self._operand_count += 1
        return -self._operand_count

    def _new(self, value: int, is_number: bool = False, argument: int | None = None) -> _Place:
        self._buffers.append(_Buffer(value, argument, is_number))
        return _Place(self._buffers[-1])

    def _define(self, reference: int, place: _Place) -> None:
        self._places[reference] = place
        for buffer in (place.buffer, *(place.picked_from or ())[:1]):
            buffer.last_use = max(buffer.last_use, self._last_uses.get(reference, -1))

    def _emit(self, step: Step) -> int:
        self._pass.append(step)
        return len(self._pass) - 1

    def _cast(self, value: int, dtype: DType) -> int:
        return self._emit((to, (value, (DType, dtype)), ()))

    def _tuple(self, slots: Sequence[int]) -> int:
        return add_call(self.script, pack, *slots)

    def _item(self, slot: int, index: int) -> int:
        return add_call(self.script, operator.itemgetter(index), slot)


class _Shadow:
    """A trace of the steps without their writes. It gives each dtype and shape, and any error, up front."""

    def __init__(self, operands: Operands, inputs: dict[int, Any]) -> None:
        self._args = [*inputs.values()]
        self._trace = Trace()
        self._values: dict[int, Any] = {~operand: value for operand, value in operands.fixed.items()}
        for operand, value in inputs.items():
            self._values[~operand] = self._trace.input(operands.passed[operand], _core.role_of(value))
        self.is_numpy = _core.gives_numpy(*self._args)

    def take(self, reference: int, step: Step) -> None:
        self._values[reference] = take_step(step, self._values.__getitem__, self._trace)

    def repeat(self, reference: int, original: int) -> None:
        self._values[reference] = self._values[original]

    def is_tuple(self, term: Term) -> bool:
        return type(term) is int and isinstance(self._values[term], tuple)

    def layout(self, reference: int) -> _Layout:
        return _Layout(*_core.infer(self._program([reference]), *self._args)[0])

    def check(self, results: list[Term]) -> None:
        if arrays := [each for each in results if type(each) is not int or each >= 0]:
            _core.infer(self._program(arrays), *self._args)

    def check_out(self, results: list[Term], arrays: list[Any]) -> None:
        if len(arrays) != len(results):
            raise Error(f"this fused function has {len(results)} results, but out= has {len(arrays)}")
        for index, (result, array) in enumerate(zip(results, arrays, strict=True)):
            if not _is_array(array):
                raise TypeError(f"out must be a NumPy array or a PyTorch tensor, not {type(array).__name__}")
            given, room = self.layout(result), _Layout(*_core.infer(_OUT, array)[0])
            if not _is_writable(array):
                raise Error(f"output {index} is read-only")
            if not _fits(given, room):
                raise Error(f"output {index} must hold {given}, but is {room}")

    def _program(self, results: list[Term]) -> _core.Program:
        return self._trace.finish([value_of(each, self._values.__getitem__) for each in results])


_RESHAPE_REFUSAL = (
    "this fused function writes to an array of which it also uses a reshape, which may be a view or a copy; "
    "reshape after the write, or clone() the reshape"
)
_PICK_REFUSAL = (
    "this fused function writes to x or to x[i], where i is an array of rank 0, and x[i] may be a view or a "
    "copy; clone() it, or write x[i] = y"
)


def _without_arrays(index: Term) -> Term:
    return replace_references(index, lambda _: _WHOLE_DIMENSION)


def _steps_back(step: Step) -> bool:
    """Whether it calls `slice` with a negative step, which copies a tensor."""
    function, args, kwargs = step
    given = args[4] if len(args) > 4 else dict(kwargs).get("step")
    return function.__name__ == "slice" and given is not None and value_of(given, int) < 0


def _indexed(place: _Place, step: Step) -> _Place:
    is_whole = all(item is ... or item == slice(None) for item in _items_of(step[1][1]))
    return place if is_whole else place._replace(views=(*place.views, step))


def _can_scatter(place: _Place) -> bool:
    """Whether it is a part, by integers and slices, of a result that no pass has stored."""
    is_result = place.buffer.argument is None and place.buffer.value >= 0
    return is_result and all(
        function is operator.getitem and None not in _items_of(args[1]) for function, args, _ in place.views
    )


def _scatter_item(whole: Expr, index: Any, values: Expr, dim: int = 0) -> Expr:
    """`whole`, with `values` in place of `whole[index]`. The index starts at `dim`."""
    items = index if isinstance(index, tuple) else (index,)
    if not items:
        return values
    item, rest = items[0], items[1:]
    if item is ... or item == slice(None):
        return _scatter_item(whole, rest, values, -len(rest) if item is ... else dim + 1)
    apply: Callable[..., Expr] = whole._apply
    if isinstance(item, slice):
        bounds = dim, item.start, item.stop, 1 if item.step is None else item.step
        part = _scatter_item(apply("slice", whole, *bounds), rest, values, dim + 1)
        return apply("slice_scatter", whole, part, *bounds)
    part = _scatter_item(apply("select", whole, dim, item), rest, values, dim + 1 if dim < 0 else dim)
    return apply("select_scatter", whole, part, dim, item)


def _put_item(part: Expr, index: Any, values: Expr) -> Expr:
    return part._trace.put_item(part, index if isinstance(index, tuple) else (index,), values)


def _copy(value: Expr) -> Expr:
    """A program's result is always a new array."""
    return value


def _apply_view(view: Step, array: Any) -> Any:
    function, args, kwargs = view
    keywords = {name: value_of(term, lambda _: array) for name, term in kwargs}
    return function(*(value_of(term, lambda _: array) for term in args), **keywords)


def _items_of(index: Term) -> tuple[Any, ...]:
    items = value_of(index, int)
    return items if isinstance(items, tuple) else (items,)


def _fits(result: _Layout, target: _Layout) -> bool:
    return result.shape == target.shape and _core.can_cast(result.dtype, target.dtype)


def _is_unsigned(dtype: DType) -> bool:
    return dtype in _core.INTEGER_RANGES and _core.INTEGER_RANGES[dtype][0] == 0


def _broadcasts(shape: list[int], onto: list[int]) -> bool:
    return len(shape) <= len(onto) and all(a in (1, b) for a, b in zip(shape[::-1], onto[::-1], strict=False))


def _is_array(value: object) -> bool:
    return _core.role_of(value) is Role.ARRAY


def _is_writable(array: Any) -> bool:
    return not isinstance(array, _core.Packed) and getattr(getattr(array, "flags", None), "writeable", True)


def _require_in_ranges(ranges: list[tuple[int, DType]], *args: Any) -> None:
    for slot, dtype in ranges:
        _require_in_range(args[slot], dtype)


def _require_in_range(number: float, dtype: DType) -> None:
    lowest, highest = _core.INTEGER_RANGES[dtype]
    if not lowest - 1 < number < highest + 1:
        raise Error(f"x[...] = y: y is {number}, which does not fit in {dtype.name}")
