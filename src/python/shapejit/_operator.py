"""The operators of the table, as Python callables."""

import inspect
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from . import _core
from ._callable import Slot, Traceable
from ._core import Parameter, Role
from ._dtypes import as_dtype
from ._expr import Trace

RUNNING_RECORDING: ContextVar[Any] = ContextVar("recording", default=None)
_A = TypeVar("_A")


class Extremes(NamedTuple, Generic[_A]):
    """What `max` and `min` give along a dimension."""

    values: _A
    indices: _A


class Operator(Traceable):
    """Runs at once on arrays, and is recorded on traced values."""

    def __init__(self, name: str) -> None:
        self.__name__ = self.__qualname__ = name
        self.__module__ = "shapejit"
        schemas, summaries, self._overloads, results = zip(*_core.overloads(name), strict=True)
        self.__doc__ = " ".join(dict.fromkeys(summaries)) + "\n\n" + "\n".join(schemas)
        self._literals_by_slot = {slot: each.literals for slot, each in self._slots() if each.literals}
        self._input_slots = {
            slot for slot, each in self._slots() if each.can_be_input and each.literals != []
        } - {slot for slot, each in self._slots() if each.is_integer}  # as the 1 of max(x, 1) is
        self._may_give_several = any(len(names) > 1 for names in results)
        if list(Extremes._fields) in results:
            self._tuple_type = Extremes

    @cached_property
    def __signature__(self) -> inspect.Signature:
        described = []
        for parameter in _core.merged_parameters(self.__name__):
            if parameter.keyword_only:
                described.append(_keyword(parameter.name, *parameter.default))
            else:
                default = parameter.default[0] if parameter.default else inspect.Parameter.empty
                kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
                described.append(inspect.Parameter(parameter.name, kind, default=default))
        return inspect.Signature([*described, _keyword("out")])

    def __get__(self, instance: object, owner: type | None = None) -> "Operator":
        """Makes help() list it as a function. Like a built-in one, it binds to no instance."""
        return self

    def __repr__(self) -> str:
        return f"<operator shapejit.{self.__name__}>"

    def __reduce__(self) -> str:
        return self.__name__

    def _slots(self) -> Iterator[tuple[Slot, Parameter]]:
        """Each parameter of each overload, by its position and by its name."""
        for overload in self._overloads:
            for position, parameter in enumerate(overload):
                yield position, parameter
                yield parameter.name, parameter

    def _parameters_at(self, slot: Slot) -> list[Parameter]:
        return [parameter for place, parameter in self._slots() if place == slot]

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        def convert(slot: Slot, value: object) -> object:
            names_dtype = isinstance(value, str) and any(each.is_dtype for each in self._parameters_at(slot))
            return as_dtype(value) if names_dtype else value

        # The signature shows None for a keyword that only some overloads have.
        given = {
            key: value for key, value in kwargs.items() if value is not None or not self._is_optional(key)
        }
        positional = [convert(position, value) for position, value in enumerate(args)]
        keywords = {key: convert(key, value) for key, value in given.items()}
        result = trace.apply(self.__name__, positional, keywords)
        return self._gather(result) if type(result) is tuple else result

    def _is_optional(self, keyword: str) -> bool:
        return 0 < len(self._parameters_at(keyword)) < len(self._overloads)

    def _name_at(self, position: int) -> str:
        return next((parameter.name for parameter in self._parameters_at(position)), "")

    def _takes_number(self, slot: Slot) -> bool:
        return slot in self._input_slots


class ViewOperator(Operator):
    """On an array and without `out`, the result is a view of the same memory, wherever strides allow."""

    def __call__(self, /, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        array: Any = args[0] if args else kwargs.get("self")
        if out is not None or _core.role_of(array) is not Role.ARRAY:
            return super().__call__(*args, out=out, **kwargs)
        if isinstance(array, _core.Packed):  # which has no other views, so the rest unpack it
            return array.mT if self.__name__ == "mT" else super().__call__(*args, **kwargs)
        program, *_ = _core.call_unseen_by_dynamo(self._compile, args, kwargs)
        view = _core.view(program, array)
        return super().__call__(*args, **kwargs) if view is None else view


class SourceOperator(Operator):
    """Takes no array. So it is traced if a fused function is running, and otherwise needs `out`."""

    def _trace_if_fusing(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """The base class comes here first if there is no `out`, and runs the call if this gives None."""
        recording = RUNNING_RECORDING.get()
        return None if recording is None else recording.call(self, args, kwargs)


class Arange(SourceOperator):
    """Its numbers decide its length, so they are constants."""

    @cached_property
    def __signature__(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        defaults = {"start": 0, "end": None, "step": 1}
        numbers = [inspect.Parameter(name, kind, default=default) for name, default in defaults.items()]
        return inspect.Signature([*numbers, _keyword("dtype"), _keyword("out")])

    def _takes_number(self, slot: Slot) -> bool:
        return False


class ListOperator(Operator):
    """Takes a list of arrays first. Underneath, each of them is a positional argument."""

    def _spell_out(self, /, tensors: Sequence[Any], dim: Any = 0, *, out: Any = None) -> Any:
        """The base class comes here unless the list is first and other arguments have their keywords."""
        if not isinstance(tensors, list | tuple):
            raise TypeError(
                f"{self.__name__}: tensors must be a list or a tuple, not {type(tensors).__name__}"
            )
        return self(tuple(tensors), dim=dim, out=out)

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return trace.apply(self.__name__, [list(args)], kwargs)

    def _run(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return self(tuple(args), **kwargs)

    def _name_at(self, position: int) -> str:
        return f"tensor{position}"


class IndexOperator(Operator):
    """Takes a list of arrays and Nones second. Underneath, its length and then its items are positional."""

    def explain(self, /, *args: Any, out: Any = None, **kwargs: Any) -> str:
        """Describes the call with these arguments: its loops, IR and machine code. It runs nothing."""
        array, indices, *rest = self._by_position(args, kwargs)
        return super().explain(array, len(indices), *indices, *rest, out=out)

    def _with_indices(self, /, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        """The base class comes here unless the second positional argument is a plain list or tuple."""
        return self(*self._by_position(args, kwargs), out=out)

    def _by_position(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        try:
            array, indices, *rest = self.__signature__.bind(*args, **kwargs).args
        except TypeError as error:
            raise TypeError(f"{self.__name__}: {error}") from None
        if not isinstance(indices, list | tuple):
            raise TypeError(
                f"{self.__name__}: indices must be a list or a tuple, not {type(indices).__name__}"
            )
        return [array, tuple(indices), *rest]

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return trace.apply(self.__name__, _gathered(args), kwargs)

    def _run(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return self(*_gathered(args), **kwargs)

    def _name_at(self, position: int) -> str:
        return f"tensor{position - 2}" if position else "self"

    def _takes_number(self, slot: Slot) -> bool:
        return False


def _gathered(args: Sequence[Any]) -> list[Any]:
    array, length, *rest = args
    return [array, rest[:length], *rest[length:]]


def _keyword(name: str, default: object = None) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
