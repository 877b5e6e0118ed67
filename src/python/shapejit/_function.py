"""Several operators as one call: from a Python function, or from text."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._callable import Traceable
from ._core import Error
from ._expr import Trace


class Function(Traceable):
    """A graph of operators with no shapes in it, made by `fuse` or `parse`. Threads may share it.

    Call it with arrays and numbers. It returns its result, or a tuple of them; `out=` takes the same.
    """

    _positional_names: Sequence[str] = ()

    def __init__(self) -> None:
        raise TypeError("a Function comes from shapejit.fuse or shapejit.parse")

    def __repr__(self) -> str:
        return f"<shapejit.Function {self.__name__}>"

    def _name_at(self, position: int) -> str:
        return self._positional_names[position] if position < len(self._positional_names) else ""


class _FusedFunction(Function):
    def __init__(self, body: Callable[..., Any]) -> None:
        parameters = inspect.signature(body).parameters
        if "out" in parameters and not isinstance(body, Traceable):
            raise TypeError("fuse adds the parameter 'out' itself; return the results instead")
        self.__name__ = type(body).__name__
        functools.update_wrapper(self, body, updated=())
        self._body = body
        self._positional_names = [
            name for name, parameter in parameters.items() if parameter.kind < parameter.VAR_POSITIONAL
        ]

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return self._body(*args, **kwargs)


class _ParsedFunction(Function):
    def __init__(self, text: str) -> None:
        self._program = _core.Program.parse(text)
        self.__name__ = " ".join(text.split())[:80]
        self._positional_names = self._program.input_names

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        names = self._positional_names
        if len(args) > len(names) or set(kwargs) != set(names[len(args) :]):
            given = f"{len(args)} by position" + (f" and {', '.join(kwargs)} by name" if kwargs else "")
            raise Error(f"{self.__name__}: takes the inputs ({', '.join(names)}), but got {given}")
        return trace.apply_program(self._program, [*args, *(kwargs[name] for name in names[len(args) :])])


class _Expression(Traceable):
    """What follows the arrow of the text form. Each call names its inputs."""

    __name__ = "evaluate"

    def __init__(self, text: str) -> None:
        self._text = text

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        inputs = [(name, trace.is_scalar(value)) for name, value in kwargs.items()]
        return trace.apply_program(_core.Program.parse_body(self._text, inputs), list(kwargs.values()))


def fuse(body: Callable[..., Any]) -> Function:
    """Makes a function of shapejit's operators run as few kernels as it can, most often one.

    `body` is called with a traced value for each array and number, once for each way of passing them. Numbers
    are run-time scalars, so a new value compiles nothing. None, strings, dtypes and lists of integers reach
    it as they are. It returns a traced value, or a tuple of them.
    """
    return _FusedFunction(body)


def parse(text: str) -> Function:
    """A Function from the text form, such as "(x, b) -> gelu(x + b)"."""
    return _ParsedFunction(text)


# More than a program spells out, but a bound for one that formats values into its text.
_expression = functools.lru_cache(maxsize=512)(_Expression)


def evaluate(expression: str, /, *, out: Any = None, **inputs: Any) -> Any:
    """Computes an expression of the text form, such as "sqrt(x*x + y*y) > 1", on the named inputs."""
    return _expression(expression)(**inputs, out=out)
