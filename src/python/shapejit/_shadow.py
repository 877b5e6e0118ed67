"""The dtypes and shapes of steps that write, which are known before anything is written."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import _core
from ._core import DType, Error, Role
from ._expr import Trace
from ._steps import Operands, Step, Term, take_step, value_of

_OUT = _core.Program.parse("(out) -> out")


class Layout(NamedTuple):
    dtype: DType
    shape: list[int]

    def __str__(self) -> str:
        return f"{self.dtype.name}{self.shape}"

    def fits_in(self, target: Layout) -> bool:
        return self.shape == target.shape and _core.can_cast(self.dtype, target.dtype)

    def broadcasts_to(self, target: Layout) -> bool:
        pairs = zip(self.shape[::-1], target.shape[::-1], strict=False)
        return len(self.shape) <= len(target.shape) and all(own in (1, other) for own, other in pairs)


class Shadow:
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

    def layout(self, reference: int) -> Layout:
        return Layout(*_core.infer(self._program([reference]), *self._args)[0])

    def check(self, results: list[Term]) -> None:
        if arrays := [each for each in results if type(each) is not int or each >= 0]:
            _core.infer(self._program(arrays), *self._args)

    def check_out(self, results: list[Term], arrays: list[Any]) -> None:
        if len(arrays) != len(results):
            raise Error(f"this fused function has {len(results)} results, but out= has {len(arrays)}")
        for index, (result, array) in enumerate(zip(results, arrays, strict=True)):
            if not is_array(array):
                raise TypeError(f"out must be a NumPy array or a PyTorch tensor, not {type(array).__name__}")
            given, room = self.layout(result), Layout(*_core.infer(_OUT, array)[0])
            if not is_writable(array):
                raise Error(f"output {index} is read-only")
            if not given.fits_in(room):
                raise Error(f"output {index} must hold {given}, but is {room}")

    def _program(self, results: list[Term]) -> _core.Program:
        return self._trace.finish([value_of(each, self._values.__getitem__) for each in results])


def is_array(value: object) -> bool:
    return _core.role_of(value) is Role.ARRAY


def is_writable(array: Any) -> bool:
    return not isinstance(array, _core.Packed) and getattr(getattr(array, "flags", None), "writeable", True)
