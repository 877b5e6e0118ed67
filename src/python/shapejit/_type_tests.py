"""A traced value is no array, so a test for an array's class would take the wrong branch. It is refused."""

import collections
import contextlib
import sys
import types
import typing
from collections.abc import Iterator, Mapping

from ._bytecode import reads_of
from ._expr import Expr


def refuse_type_test(function: types.FunctionType) -> None:
    """For a function that calls `type`, which no traced value can notice."""
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            cells[name] = cell.cell_contents
    if error := _refusal(function.__code__, collections.ChainMap(cells, function.__globals__)):
        raise error


def refusal_of_isinstance(caller: types.FrameType) -> TypeError | None:
    """For the frame that has asked for a traced value's class."""
    if caller.f_globals.get("__package__") == __package__:
        return None
    return _refusal(caller.f_code, collections.ChainMap({**caller.f_locals}, caller.f_globals))


def _refusal(code: types.CodeType, variables: Mapping[str, object]) -> TypeError | None:
    named = [*_named_classes(code, variables)]
    tested = [each for each in _array_classes() if each in named]
    if not tested or Expr in named:
        return None
    return TypeError(
        f"{code.co_name} tests for {tested[0].__module__}.{tested[0].__name__}, but inside a fused function "
        "an array is a shapejit.Expr; test for that too, or else for a number or None"
    )


def _array_classes() -> list[type]:
    found = (getattr(sys.modules.get(module), name, None) for module, name in _ARRAY_CLASSES)
    return [each for each in found if each is not None]


_ARRAY_CLASSES = (("numpy", "ndarray"), ("torch", "Tensor"))


def _named_classes(code: types.CodeType, variables: Mapping[str, object]) -> Iterator[type]:
    reads = reads_of(code)
    for name, *attributes in (*reads.globals, *reads.cells, *((name,) for name in code.co_varnames)):
        value = variables.get(name)
        for attribute in attributes or reads.attributes:
            if type(value) is types.ModuleType:
                value = vars(value).get(attribute, value)
        alternatives = typing.get_args(value) if type(value) is types.UnionType else value
        for each in alternatives if type(alternatives) is tuple else (value,):
            if issubclass(type(each), type):
                yield typing.cast(type, each)
