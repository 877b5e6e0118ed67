"""The ways in which NumPy and PyTorch spell einsum and tensordot, turned into those of their schemas."""

import inspect
import string
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

from ._core import Error
from ._expr import Trace
from ._operator import Operator

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


class Einsum(Operator):
    """Underneath, each operand is a positional argument after the equation."""

    @cached_property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(lambda equation, *tensors, path=None, out=None: None)

    def explain(self, /, *args: Any, out: Any = None, **kwargs: Any) -> str:
        """Describes the call with these arguments: its order, loops, IR and machine code. It runs nothing."""
        return super().explain(*_equation_and_operands(args, kwargs), out=out, **kwargs)

    def _with_equation(self, /, *args: Any, **kwargs: Any) -> Any:
        """The base class comes here unless an equation is first and operands follow it."""
        return self(*_equation_and_operands(args, kwargs), **kwargs)

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return trace.apply(self.__name__, [args[0], list(args[1:])], kwargs)

    def _name_at(self, position: int) -> str:
        return f"tensor{position - 1}"

    def _takes_number(self, slot: int | str) -> bool:
        return False


def _equation_and_operands(args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    """It takes the two out of `kwargs`, if they are there."""
    given = [*args, *(kwargs.pop(name) for name in ("equation", "tensors") if name in kwargs)]
    if len(given) < 2:
        raise TypeError("einsum: it takes an equation and at least one operand")
    if isinstance(given[0], str):
        is_list = len(given) == 2 and isinstance(given[1], list | tuple)
        return [given[0], *given[1]] if is_list else given
    result = "->" + _subscripts(given.pop()) if len(given) % 2 else ""
    return [",".join(map(_subscripts, given[1::2])) + result, *given[::2]]


def _subscripts(indices: object) -> str:
    """For einsum(a, [0, 1], b, [1, 2], [0, 2])."""
    if not isinstance(indices, list | tuple):
        raise TypeError("einsum: without an equation first, a list of indices must follow each operand")
    for index in indices:
        if index is not ... and not (isinstance(index, Integral) and 0 <= int(index) < len(_LETTERS)):
            raise Error(f"einsum: an index is {index!r}; it must be ... or an integer from 0 to 51")
    return "".join("..." if index is ... else _LETTERS[index] for index in indices)


class Tensordot(Operator):
    """One argument, `dims` or `axes`, may stand for both lists: a pair of them, or a count of dimensions."""

    @cached_property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(
            lambda self, other, dims_self=2, dims_other=..., *, dims=..., axes=..., out=None: None
        )

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if len(args) > 3 or "dims_self" in kwargs or "dims_other" in kwargs:
            return super()._record(trace, args, kwargs)
        others = dict(kwargs)
        given = [*args[2:], *(others.pop(name) for name in ("dims", "axes") if name in kwargs)]
        if len(given) > 1:
            raise TypeError("tensordot: the dimensions are given twice")
        own, other = _paired_dimensions(given[0] if given else 2)
        return super()._record(trace, args[:2], {**others, "dims_self": own, "dims_other": other})


def _paired_dimensions(dims: Any) -> list[list[Any]]:
    most = 32  # dimensions of a tensor
    if isinstance(dims, Integral) and 0 <= (count := int(dims)) <= most:
        return [[*range(-count, 0)], [*range(count)]]
    if isinstance(dims, list | tuple) and len(dims) == 2:
        return [list(each) if isinstance(each, list | tuple) else [each] for each in dims]
    raise Error(
        f"tensordot: dims is {dims!r}; it must be a count from 0 to {most}, or two lists of dimensions"
    )
