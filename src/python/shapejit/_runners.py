"""Turns a recording into a callable on its operands, and decides which numbers are built into the code."""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core
from ._dtypes import has_own_dtype
from ._recording import Recording
from ._steps import Graph, Operands, references_in, references_within, results_in
from ._writes import Writer

# A limit for each function, since one may take different steps at every call.
_MOST_RUNNERS = 256
# A program has at most 1,024 inputs, and a pass of a Writer needs some for what earlier passes stored.
MOST_PASSED = 900


class Runner(NamedTuple):
    run: Graph | Writer
    operands: Operands

    def inputs(self, recording: Recording) -> list[Any]:
        return [recording.operands[each] for each in self.operands.passed]


class Runners:
    """Builds a number into the code until it changes, unless it may have been computed from an argument."""

    def __init__(self) -> None:
        self._known: dict[object, Runner] = {}

    def find(self, recording: Recording) -> Runner:
        values = recording.operands
        names = tuple(recording.names.items())
        key = (
            tuple(recording.steps),
            recording.result,
            names,
            tuple(recording.wholes.items()),
            recording.has_leaked,
        )
        known = self._known.get(key)
        if known is None:
            fixed = [] if recording.has_leaked else _constants_of(recording)
        else:
            fixed = [
                each for each, was in known.operands.fixed.items() if _core.is_same_value(values[each], was)
            ]
            if len(fixed) == len(known.operands.fixed):
                return known
        if len(values) - len(fixed) > MOST_PASSED:
            fixed = _constants_of(recording)
        if len(self._known) >= _MOST_RUNNERS:
            self._known = {}
        self._known[key] = runner = _make_runner(recording, {each: values[each] for each in fixed})
        return runner


def _constants_of(recording: Recording) -> list[int]:
    operands = enumerate(recording.operands)
    return [each for each, value in operands if each not in recording.slots and not has_own_dtype(value)]


def _make_runner(recording: Recording, fixed: dict[int, Any]) -> Runner:
    left_out = {*fixed, *_unread_wholes(recording)}
    passed = {
        each: recording.names.get(each, "") for each in range(len(recording.operands)) if each not in left_out
    }
    operands = Operands(passed, fixed, recording.wholes)
    make: Callable[..., Graph | Writer] = Writer if recording.writes or _returns_number(recording) else Graph
    return Runner(make(recording.steps, recording.result, operands), operands)


def _unread_wholes(recording: Recording) -> set[int]:
    """The arguments of which only parts are used. As operands, they would overlap those parts."""
    if not recording.wholes:
        return set()
    read = [
        *references_within(recording.result),
        *(each for step in recording.steps for each in references_in(step)),
    ]
    return {*recording.wholes.values()}.difference(~each for each in read)


def _returns_number(recording: Recording) -> bool:
    _, terms = results_in(recording.result)
    operands = [recording.operands[~term] for term in terms if type(term) is int and term < 0]
    return any(_core.role_of(each) is _core.Role.SCALAR for each in operands)
