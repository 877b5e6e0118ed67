"""What operators and functions share: a new way of calling one is traced into a program."""

from collections.abc import Sequence
from typing import Any

from . import _core
from ._bytecode import Habit
from ._core import Role
from ._expr import Trace, require_constant, trace_among

Slot = int | str  # an argument's position or keyword


def by_slot(args: Sequence[Any], kwargs: dict[str, Any]) -> dict[Slot, Any]:
    return {**dict(enumerate(args)), **kwargs}  # type: ignore[dict-item]


class Traceable(_core.Dispatcher):
    """The base class runs the calls that it has met before, and asks `_resolve` about the others."""

    __name__: str
    _body: object = None  # the user's Python function, if it has one
    _habits = Habit.NONE  # of one that has no body to survey

    def _resolve(self, args: Sequence[Any], kwargs: dict[str, Any]) -> object:
        """A Recipe for such calls, or the traced result of a call inside a fused function."""
        if (outer := trace_among(args, kwargs)) is not None:
            return outer.call(self, args, kwargs)
        return _core.Recipe(*self._compile(args, kwargs))

    def _compile(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[_core.Program, list[Role], bool]:
        roles = [self._role(slot, value) for slot, value in by_slot(args, kwargs).items()]
        program, several = self._trace(args, kwargs, roles)
        return program, roles, several

    def _trace(
        self, args: Sequence[Any], kwargs: dict[str, Any], roles: Sequence[Role]
    ) -> tuple[_core.Program, bool]:
        """The program, and whether its results come as a tuple. Of the arguments, only constants are read."""
        trace = Trace()
        values = by_slot(args, kwargs)
        for slot, role in zip(list(values), roles, strict=True):
            if role is Role.CONSTANT:
                require_constant(values[slot], self.__name__)
            else:
                values[slot] = trace.input(slot if isinstance(slot, str) else self._name_at(slot), role)
        try:
            result = self._record(
                trace, [values[i] for i in range(len(args))], {key: values[key] for key in kwargs}
            )
            several = isinstance(result, tuple | list)
            program = trace.finish(result if several else [result])
        finally:
            trace.is_open = False
        return program, several

    def _record(self, trace: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Applies the callable to traced values and constants."""
        raise NotImplementedError

    def _name_at(self, position: int) -> str:
        raise NotImplementedError

    def _role(self, slot: Slot, value: Any) -> Role:
        return _core.role_of(value)

    def _takes_number(self, slot: Slot) -> bool:
        """Whether a number there can be a run-time scalar."""
        return True
