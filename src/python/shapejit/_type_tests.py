"""A traced value is no array, so a test for an array's class would take the wrong branch. It is refused."""

import collections
import contextlib
import dis
import sys
import types
import typing
from collections.abc import Iterator, Mapping

from ._bytecode import reads_of
from ._expr import Expr

_ARRAY_CLASSES = {"numpy": "ndarray", "torch": "Tensor"}
_WHAT_AN_ARRAY_IS = "inside a fused function an array is a shapejit.Expr"


def refuse_type_test(function: types.FunctionType) -> None:
    """For a function that calls `type`, which no traced value can notice."""
    if _package_of(function.__globals__) in _ARRAY_CLASSES:  # Such a test only picks a faster way.
        return
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            cells[name] = cell.cell_contents
    if error := _refusal(function.__code__, collections.ChainMap(cells, function.__globals__)):
        raise error


def refusal_of_class(caller: types.FrameType) -> TypeError | None:
    """For the frame that has asked for a traced value's class."""
    if _package_of(caller.f_globals) == __package__:
        return None
    if dis.opname[caller.f_code.co_code[caller.f_lasti]] == "LOAD_ATTR":  # as in functools.singledispatch
        return TypeError(f"{caller.f_code.co_name} reads an array's __class__, but {_WHAT_AN_ARRAY_IS}")
    return _refusal(caller.f_code, collections.ChainMap({**caller.f_locals}, caller.f_globals))


def _refusal(code: types.CodeType, variables: Mapping[str, object]) -> TypeError | None:
    named = [*_named_classes(code, variables)]
    words = _words_of(code)
    if Expr in named or "Expr" in words:
        return None
    for module, name in _ARRAY_CLASSES.items():
        is_spelled = name in words or {module, "__module__"} <= words
        if is_spelled or getattr(sys.modules.get(module), name, None) in named:
            return TypeError(
                f"{code.co_name} tests for {module}.{name}, but {_WHAT_AN_ARRAY_IS}; "
                "test for that too, or else for a number or None"
            )
    return None


def _package_of(namespace: Mapping[str, object]) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


def _words_of(code: types.CodeType) -> set[object]:
    """Its names and strings, as in `type(x).__name__ in ("ndarray", "Tensor")`."""
    groups = [each if type(each) in (tuple, frozenset) else (each,) for each in code.co_consts]
    return {*code.co_names, *(each for group in groups for each in group if type(each) is str)}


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
