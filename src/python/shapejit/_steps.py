"""What a fused function did, as plain data: a list of steps, each of them one call."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from . import _core
from ._callable import Traceable
from ._expr import Trace

# An integer refers to a value: i to that of step i, and ~i to operand i. Anything else is a constant, as a
# pair of its type and its value; the value of a list, a tuple or a slice is a tuple of terms. The type keeps
# 1, 1.0 and True apart, which compare equal.
Term = Any
# What is called, and terms for its positional and its keyword arguments. The callable is one of shapejit's,
# or a function of the module `operator` where Python's syntax was used.
Step = tuple[Callable[..., Any], tuple[Term, ...], tuple[tuple[str, Term], ...]]

NONE: Term = (type(None), None)
_COMPOUNDS = (list, tuple, slice)


def value_of(term: Term, look_up: Callable[[int], Any]) -> Any:
    if type(term) is int:
        return look_up(term)
    cls, value = term
    if cls not in _COMPOUNDS:
        return value
    items = [value_of(item, look_up) for item in value]
    return slice(*items) if cls is slice else cls(items)


def references_within(term: Term) -> list[int]:
    if type(term) is int:
        return [term]
    cls, value = term
    return [each for item in value for each in references_within(item)] if cls in _COMPOUNDS else []


def references_in(step: Step) -> list[int]:
    _, args, kwargs = step
    return references_within((tuple, (*args, *(term for _, term in kwargs))))


def results_in(result: Term) -> tuple[bool, list[Term]]:
    """Whether a function returns a tuple, and all that it returns."""
    if type(result) is not int and result[0] is tuple:
        return True, [*result[1]]
    return False, [] if result == NONE else [result]


def replace_references(term: Term, replace: Callable[[int], Term]) -> Term:
    if type(term) is int:
        return replace(term)
    cls, value = term
    return (cls, tuple(replace_references(item, replace) for item in value)) if cls in _COMPOUNDS else term


def with_references(step: Step, replace: Callable[[int], int]) -> Step:
    def replaced(term: Term) -> Term:
        return replace_references(term, replace)

    function, args, kwargs = step
    return function, tuple(map(replaced, args)), tuple((name, replaced(term)) for name, term in kwargs)


def take_step(step: Step, look_up: Callable[[int], Any], trace: Trace | None = None) -> Any:
    """On a trace, an operator is recorded even if all its arguments are constants."""
    function, args, kwargs = step
    positional = [value_of(term, look_up) for term in args]
    keywords = {name: value_of(term, look_up) for name, term in kwargs}
    if not isinstance(function, Traceable):
        return function(*positional, **keywords)
    if trace is not None:
        return function._record(trace, positional, keywords)
    return function._run(positional, keywords)


def replay(
    steps: Sequence[Step], result: Term, operand: Callable[[int], Any], trace: Trace | None = None
) -> Any:
    values: list[Any] = []

    def look_up(reference: int) -> Any:
        return values[reference] if reference >= 0 else operand(~reference)

    for step in steps:
        values.append(take_step(step, look_up, trace))
    return value_of(result, look_up)


class Operands(NamedTuple):
    """How the operands of some steps reach their program."""

    passed: Mapping[int, str]  # with their names, in the order of the program's inputs
    fixed: Mapping[int, Any]  # the numbers that are built into it
    wholes: Mapping[int, int] = {}  # for each that is a part of an argument, that argument


class Graph(Traceable):
    """Steps that write nothing, as a function of the operands that are passed."""

    __name__ = "fuse"

    def __init__(self, steps: Sequence[Step], result: Term, operands: Operands) -> None:
        self._steps, self._result, self._operands = steps, result, operands
        self._names = [*operands.passed.values()]

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        operands = {**self._operands.fixed, **dict(zip(self._operands.passed, args, strict=True))}
        return replay(self._steps, self._result, operands.__getitem__, trace)

    def add_to(self, script: _core.Script, slots: Sequence[int], keywords: tuple[str, ...]) -> int:
        return script.call(script.constant(self), slots, keywords)

    def _name_at(self, position: int) -> str:
        return self._names[position]
