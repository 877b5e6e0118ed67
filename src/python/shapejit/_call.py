"""One call of a fused function: what its arguments are, and what the function does with them."""

from __future__ import annotations

import contextlib
import copy
import gc
import operator
import sys
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from . import _core
from ._bytecode import Habit, Habits
from ._callable import Traceable
from ._core import Error, Role
from ._dtypes import is_dtype
from ._expr import refuse_arrays_in
from ._recording import Recording
from ._runners import MOST_PASSED, Runner
from ._scripts import add_call, pack, script_for
from ._steps import NONE, Step, Term, references_within, value_of
from ._survey import Survey

# What is assumed of code that has not been surveyed.
UNKNOWN_HABITS = Habit.OPAQUE | Habit.NEEDS_NUMBERS | Habit.TESTS_IDENTITY | Habit.STORES

_ESCAPE_REFUSAL = (
    "it stores a traced value outside itself, where that is no array; "
    "return the value, or write it into an argument"
)


class AnyArray:
    """Takes an array's place in a call that is only recorded."""

    def __getitem__(self, index: object) -> AnyArray:
        return AnyArray()


# What `_plain_role` gives for the commonest types.
_PLAIN_ROLES: dict[type, str] = {AnyArray: "array", bool: "number", int: "number", float: "number"}


class Call:
    """Its arguments are numbered by *slot*: those by position, then those by keyword, without `out`."""

    def __init__(self, function: Traceable, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self._function = function
        self.keywords = tuple(kwargs)
        self._positional_count = len(args)
        self.values = [*args, *kwargs.values()]
        self.arrays: list[int] = []
        self.numbers: list[int] = []
        self.constants: dict[int, object] = {}  # copies, since a list can change
        self.objects: list[int] = []  # all else, such as `self`
        for slot, value in enumerate(self.values):
            role = _PLAIN_ROLES.get(type(value)) or _plain_role(value)
            if role == "array":
                self.arrays.append(slot)
            elif role == "number":
                self.numbers.append(slot)
            elif _is_constant(value, function.__name__):
                self.constants[slot] = copy.deepcopy(value) if type(value) in (list, tuple) else value
            else:
                self.objects.append(slot)

    def name(self, slot: int) -> str:
        keyword = slot - self._positional_count
        return self.keywords[keyword] if keyword >= 0 else self._function._name_at(slot)

    def survey(self) -> Survey:
        has_lists = any(type(each) in (list, tuple) for each in self.constants.values())
        return Survey(self._function, [self.values[slot] for slot in self.objects], has_lists)

    def record(self, habits: Habits, checks_calls: bool = True) -> Recording:
        """Tries stand-ins for numbers, then the real ones. Only code without side effects is run twice."""
        if habits & Habit.NEEDS_NUMBERS or not self.numbers:
            return self._record(habits, checks_calls)
        with contextlib.suppress(TypeError):  # A few built-ins, such as math.ldexp, refuse stand-ins.
            recording = self._record(habits, checks_calls)
            may_sum_numbers = habits & Habit.SUMS and any(
                step[0] is operator.add for step in recording.arithmetic
            )
            if len(recording.slots) <= MOST_PASSED and not may_sum_numbers:
                return recording
        return self._record(habits | Habit.NEEDS_NUMBERS, checks_calls)

    def _record(self, habits: Habits, checks_calls: bool) -> Recording:
        recording = Recording(len(self.values), habits, checks_calls)
        given = [*self.values]
        variables: dict[int, object] = {}
        tests_identity = habits & Habit.TESTS_IDENTITY
        for slot in self.arrays:
            identity = id(given[slot]) if tests_identity else slot
            if identity not in variables:
                variables[identity] = recording.array(given[slot], slot, self.name(slot))
            given[slot] = variables[identity]
        for slot in self.numbers:
            if habits & Habit.NEEDS_NUMBERS:
                recording.leak(given[slot], slot)
            else:
                given[slot] = recording.number(given[slot], slot, self.name(slot))
        if not habits & Habit.OPAQUE:
            self._pin_what_is_tested(recording, habits)
        args, kwargs = self._split(given)
        references = sys.getrefcount(recording)  # Each live traced value adds one.
        recording.run(self._function, args, kwargs)
        if habits & Habit.NEEDS_NUMBERS and sys.getrefcount(recording) > references and not _is_observed():
            for generation in (1, 2):  # Those in cycles are not gone yet, and are most often young.
                gc.collect(generation)
                if sys.getrefcount(recording) <= references:
                    break
            else:
                raise Error(f"{self._function.__name__}: {_ESCAPE_REFUSAL}")
        # A function that can write may well return nothing, though it wrote nothing this time.
        recording.writes |= recording.result == NONE and bool(habits & Habit.STORES)
        return recording

    def kept_its_constants(self) -> bool:
        return all(_core.is_same_value(self.values[slot], kept) for slot, kept in self.constants.items())

    def without_arrays(self) -> Call:
        """The same call, holding nothing large."""
        stand_ins = {id(self.values[slot]): AnyArray() for slot in self.arrays}
        values = [
            self.constants.get(slot, stand_ins.get(id(each), each)) for slot, each in enumerate(self.values)
        ]
        return Call(self._function, *self._split(values))

    def script(
        self, recording: Recording, survey: Survey, runner: Runner, keywords: Mapping[str, object]
    ) -> _core.Script:
        """Repeats the recording. `keywords` are the call's with `out`, which has a slot in a script too."""
        count = self._positional_count
        script = script_for(self.values[:count], keywords)
        keyword_slots = {name: count + place for place, name in enumerate(keywords)}
        slots = [*range(count), *(keyword_slots[name] for name in self.keywords)]  # by the call's slot
        for slot, constant in self.constants.items():
            script.expect(slots[slot], constant)
        for slot in self.objects:
            _expect_object(script, slots[slot], self.values[slot])
        for slot in range(len(self.values) + len(recording.arithmetic)):
            if slot >= len(self.values):
                slots.append(_add_step(script, recording.arithmetic[slot - len(self.values)], slots))
            if slot in recording.pins:
                script.expect(slots[slot], recording.pins[slot])
        script.end_checks(survey.snapshot)
        operands = [
            slots[recording.slots[each]]
            if each in recording.slots
            else script.constant(recording.operands[each])
            for each in runner.operands.passed
        ]
        if keywords.get("out") is None:
            result = runner.run.add_to(script, operands, ())
            if recording.make_named_tuple is not None:
                add_call(script, recording.make_named_tuple, result)
        else:
            runner.run.add_to(script, [*operands, keyword_slots["out"]], ("out",))
        return script

    def _pin_what_is_tested(self, recording: Recording, habits: Habits) -> None:
        if habits & Habit.NEEDS_BOOLS:
            for slot in self.numbers:
                recording.pin_answer(isinstance, type(self.values[slot]) is bool, slot, (type, bool))
        if habits & Habit.TESTS_IDENTITY:
            for place, a in enumerate(self.arrays):
                for b in self.arrays[:place]:
                    recording.pin_answer(operator.is_, self.values[a] is self.values[b], a, b)

    def _split(self, values: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        count = self._positional_count
        return values[:count], dict(zip(self.keywords, values[count:], strict=True)) if self.keywords else {}


def _is_observed() -> bool:
    """A debugger or a profiler may hold on to frames, and so to their traced values."""
    return sys.gettrace() is not None or sys.getprofile() is not None


def _plain_role(value: object) -> str | None:
    """A subclass of a number, such as an IntEnum, has code of its own, and so is an object."""
    role, cls = _core.role_of(value), type(value)
    if role is Role.ARRAY:
        if cls.__module__ in ("numpy", "torch"):
            _PLAIN_ROLES[cls] = "array"
        return "array"
    return "number" if role is Role.SCALAR and cls.__module__ in ("builtins", "numpy") else None


def _is_constant(value: Any, user: str) -> bool:
    """Whether any equal value of the same type can stand for it, so that it can be checked by equality."""
    if type(value) in (list, tuple):
        if any(_core.role_of(item) is Role.ARRAY for item in value):
            refuse_arrays_in(value, user)
        return all(_is_constant(item, user) for item in value)
    if _core.role_of(value) is Role.SCALAR:
        return _plain_role(value) == "number"
    return value is None or type(value) is str or is_dtype(value)


def _expect_object(script: _core.Script, slot: int, value: object) -> None:
    """Checks identity, through a weak reference if it can, so that a method keeps no instance alive."""
    kept = add_call(script, weakref.ref(value)) if type(value).__weakrefoffset__ else script.constant(value)
    script.expect(add_call(script, operator.is_, slot, kept), True)


def _add_step(script: _core.Script, step: Step, slots: Sequence[int]) -> int:
    function, args, kwargs = step
    arguments = [_add_term(script, term, slots) for term in (*args, *(term for _, term in kwargs))]
    return script.call(script.constant(function), arguments, tuple(name for name, _ in kwargs))


def _add_term(script: _core.Script, term: Term, slots: Sequence[int]) -> int:
    if type(term) is int:
        return slots[term]
    if not references_within(term):
        return script.constant(value_of(term, slots.__getitem__))
    cls, items = term
    return add_call(
        script, slice if cls is slice else pack, *(_add_term(script, each, slots) for each in items)
    )
