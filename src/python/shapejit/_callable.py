"""What operators and functions share: a new way of calling one is traced into a program."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _core
from ._bytecode import Habit
from ._core import Role
from ._dtypes import has_own_dtype
from ._expr import Trace, require_constant, trace_among

Slot = int | str  # an argument's position or keyword


def by_slot(args: Sequence[Any], kwargs: dict[str, Any]) -> dict[Slot, Any]:
    return {**dict(enumerate(args)), **kwargs}  # type: ignore[dict-item]


class Traceable(_core.Dispatcher):
    """The base class runs the calls that it has met before, and asks `_resolve` about the others."""

    __name__: str
    _body: object = None  # the user's Python function, if it has one
    _habits = Habit.NONE  # of one that has no body to survey
    _literals_by_slot: Mapping[Slot, Sequence[float]] = {}  # the numbers that an operator wants built in
    _tuple_type: type = tuple  # of several results

    def _resolve(self, args: Sequence[Any], kwargs: dict[str, Any]) -> object:
        """A Recipe for such calls, or the traced result of a call inside a fused function."""
        if (outer := trace_among(args, kwargs)) is not None:
            return outer.call(self, args, kwargs)
        literal_values = [self._literal_values(slot, value) for slot, value in by_slot(args, kwargs).items()]
        return _core.Recipe(*self._compile(args, kwargs), literal_values)

    def _compile(
        self, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[_core.Program, list[Role], type | None]:
        """The program, each argument's role, and the type of tuple in which the results come, if any."""
        trace = Trace()
        values = by_slot(args, kwargs)
        roles = [self._role(slot, value) for slot, value in values.items()]
        for slot, role in zip(list(values), roles, strict=True):
            if role is Role.CONSTANT:
                require_constant(values[slot], self.__name__)
            else:
                values[slot] = trace.input(slot if isinstance(slot, str) else self._name_at(slot), role)
        try:
            result = self._record(
                trace, [values[i] for i in range(len(args))], {key: values[key] for key in kwargs}
            )
            if not isinstance(result, tuple | list):
                return trace.finish([result]), roles, None
            return trace.finish(result), roles, self._tuple_type
        finally:
            trace.is_open = False

    def _record(self, trace: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Applies the callable to traced values and constants."""
        raise NotImplementedError

    def _gather(self, results: Iterable[Any]) -> Any:
        return tuple.__new__(self._tuple_type, results)

    def _run(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Runs at once on the arguments that `_record` takes, and gives new arrays even for a view."""
        return _core.Dispatcher.__call__(self, *args, **kwargs)

    def _name_at(self, position: int) -> str:
        raise NotImplementedError

    def _role(self, slot: Slot, value: Any) -> Role:
        role = _core.role_of(value)
        if role is not Role.SCALAR:
            return role
        is_input = self._takes_number(slot) and value not in self._literal_values(slot, value)
        return role if is_input else Role.CONSTANT

    def _literal_values(self, slot: Slot, value: object) -> Sequence[float]:
        """The numbers that are built in at `slot`, among those of the same type as `value`."""
        return () if has_own_dtype(value) else self._literals_by_slot.get(slot, ())

    def _takes_number(self, slot: Slot) -> bool:
        """Whether a number there can be a run-time scalar."""
        return True
