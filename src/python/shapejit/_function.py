"""Several operators as one call: from a Python function, or from text."""

import copyreg
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._callable import Traceable
from ._core import Error, Role
from ._expr import Trace
from ._stored import Variant, by_name, find_variant, guess_calls, plain, trace_with_some_roles

# Of what `_unpickle` takes. A change needs a new number and a new sample, and must still read the old ones.
_PICKLE_VERSION = 1
# More ways of calling than a program has, but a bound for one that passes ever new constants.
_MOST_VARIANTS = 1024


class Function(Traceable):
    """A graph of operators with no shapes in it, made by `fuse` or `parse`. Threads may share it.

    Call it with arrays and numbers. It returns its result, or a tuple of them; `out=` takes the same.
    """

    _positional_names: Sequence[str] = ()

    def __init__(self) -> None:
        raise TypeError("a Function comes from shapejit.fuse or shapejit.parse")

    def __repr__(self) -> str:
        return f"<shapejit.Function {self.__name__}>"

    def __copy__(self) -> "Function":
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "Function":
        """It is immutable, and a copy made by pickling would know only some ways to call it."""
        return self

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
        self._variants: dict[str, Variant] = {}
        self._has_guessed = False
        self._positional_names = [
            name for name, parameter in parameters.items() if parameter.kind < parameter.VAR_POSITIONAL
        ]

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return self._body(*args, **kwargs)

    def _trace(
        self, args: Sequence[Any], kwargs: dict[str, Any], roles: Sequence[Role]
    ) -> tuple[_core.Program, bool]:
        program, several = super()._trace(args, kwargs, roles)
        passed = list(zip(by_name(self._positional_names, args, kwargs).items(), roles, strict=True))
        inputs = tuple(name for (name, _), role in passed if role is not Role.CONSTANT)
        constants = {name: plain(value) for (name, value), role in passed if role is Role.CONSTANT}
        numbers = tuple(name for (name, _), role in passed if role is Role.SCALAR)
        variant = Variant(program.text, inputs, numbers, constants, several)
        if len(self._variants) < _MOST_VARIANTS:
            self._variants[repr(variant)] = variant
        return program, several

    def __reduce__(self) -> tuple[Any, ...]:
        """Stores programs, not Python: for the calls so far, and for those that the signature suggests."""
        failure = None if self._has_guessed else self._guess_variants()
        if not self._variants:
            raise Error(
                f"{self.__name__}: call it once before pickling it, to show what it takes"
            ) from failure
        self._has_guessed = True
        return _pickled_variants(self, list(self._variants.values()))

    def _guess_variants(self) -> Exception | None:
        failures = []
        for parameters in guess_calls(inspect.signature(self._body)):
            args = [None for each in parameters if each.kind is each.POSITIONAL_ONLY]
            kwargs = dict.fromkeys(each.name for each in parameters[len(args) :])
            failures.append(
                trace_with_some_roles(len(parameters), functools.partial(self._trace, args, kwargs))
            )
        return failures[0]


class _UnpickledFunction(Function):
    def __init__(self, name: str, positional_names: Sequence[str], variants: Sequence[Any]) -> None:
        self.__name__ = name
        self._positional_names = positional_names
        self._variants = [Variant(*fields) for fields in variants]

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        named = by_name(self._positional_names, args, kwargs)
        if (variant := find_variant(self._variants, named, trace)) is None:
            raise Error(
                f"{self.__name__}: it was pickled with no program for these arguments ({', '.join(named)}); "
                "call it this way once before pickling it"
            )
        results = trace.apply_program(
            _core.Program.parse(variant.text), [named[each] for each in variant.inputs]
        )
        return (results,) if variant.returns_tuple and not isinstance(results, tuple) else results

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickled_variants(self, self._variants)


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

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (_PICKLE_VERSION, "text", self._program.text)


class _Expression(Traceable):
    """What follows the arrow of the text form. Each call names its inputs."""

    __name__ = "evaluate"

    def __init__(self, text: str) -> None:
        self._text = text

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        inputs = [(name, trace.is_scalar(value)) for name, value in kwargs.items()]
        return trace.apply_program(_core.Program.parse_body(self._text, inputs), list(kwargs.values()))


def _pickled_variants(function: Function, variants: Sequence[Variant]) -> tuple[Any, ...]:
    fields = function.__name__, list(function._positional_names), [tuple(each) for each in variants]
    return _unpickle, (_PICKLE_VERSION, "variants", *fields)


def _pickled_weight(weight: _core.Packed) -> tuple[Any, ...]:
    """Its plain elements, since the machine that reads them may need other panels."""
    return _unpickle, (_PICKLE_VERSION, "packed", evaluate("weight", weight=weight), weight.sum_dim)


copyreg.pickle(_core.Packed, _pickled_weight)


def _unpickle(version: int, kind: str, *fields: Any) -> Any:
    """Pickles name this function, so it keeps its name and its module."""
    if version != _PICKLE_VERSION:
        raise Error(f"this pickle has format {version}, which needs a newer shapejit than {_core.VERSION}")
    makers: dict[str, Callable[..., Any]] = {
        "text": parse,
        "variants": _UnpickledFunction,
        "packed": _core.pack,
    }
    return makers[kind](*fields)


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
