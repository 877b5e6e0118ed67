"""Finds all that a function could read from outside, and takes a snapshot of it.

While the snapshot holds, the function does the same with the same arguments, and need not be traced again.
Where it may reach something whose state is hidden, such as a clock, a file or an array, it is opaque.
"""

import abc
import builtins
import collections
import dataclasses
import functools
import math
import numbers
import operator
import sys
import types
import typing
from collections.abc import Iterable
from typing import Any, TypeVar

from . import _core
from ._bytecode import Habit, Habits, Path, reads_of
from ._callable import Traceable
from ._core import DType, Error
from ._dtypes import is_dtype
from ._expr import Expr
from ._type_tests import refuse_type_test

# Beyond this many values, checking them all would cost as much as tracing again.
_MOST_VALUES = 500

_FUNCTIONS = f"{__package__}._function"  # the module whose bound methods are partials
_NOTHING = object()  # an attribute that is absent, or whose value is computed

# Callables that have no state and no effects, by their id, with what they do to their arguments.
_PURE: dict[int, Habits] = {}
_Pure = TypeVar("_Pure")


def pure(value: _Pure, habits: Habits = Habit.NONE) -> _Pure:
    """Declares that a callable, which must live for ever, depends on its arguments alone."""
    _PURE[id(value)] = habits
    return value


def _declare(module: types.ModuleType, names: str, habits: Habits = Habit.NONE) -> None:
    for name in names.split():
        pure(getattr(module, name), habits)


_declare(builtins, "abs all any bool divmod enumerate filter float int iter len list map max min next pow")
_declare(builtins, "range reversed round slice sorted tuple zip dict NotImplemented")
_declare(builtins, "isinstance", Habit.TESTS_CLASSES)
_declare(builtins, "type", Habit.TESTS_CLASSES | Habit.NEEDS_NUMBERS | Habit.INSPECTS)
_declare(builtins, "sum", Habit.SUMS)
_declare(builtins, "format repr str", Habit.INSPECTS)
_declare(functools, "partial reduce")
_declare(
    math, " ".join(name for name in vars(math) if isinstance(getattr(math, name), types.BuiltinFunctionType))
)
_declare(numbers, "Integral Number Real")
_declare(
    operator, "abs add and_ eq floordiv ge getitem gt invert le lshift lt matmul mod mul ne neg or_ pos pow"
)
_declare(operator, "rshift sub truediv xor")
for _class in (DType, Error, Expr):
    pure(_class)

_IMMUTABLE = (type(None), type(...), bool, int, float, complex, bytes, range, DType)
# Classes whose instances keep no state beyond their attributes and items.
_PLAIN_BASES = (object, tuple, types.SimpleNamespace, typing.Generic, abc.ABC)
# What Python calls only to make, change, copy or show an object.
_IDLE_METHODS = frozenset(
    f"__{name}__"
    for name in (
        *("init", "new", "post_init", "del", "setattr", "delattr", "repr", "str", "format", "dir"),
        *("copy", "deepcopy", "replace", "reduce", "reduce_ex", "getstate", "setstate", "getnewargs"),
        *("init_subclass", "class_getitem", "annotate_func", "orig_bases", "dict", "weakref"),
    )
)
# The methods that change a list or a dict, which are those that their read-only counterparts lack.
_STORING_METHODS = {*dir(list), *dir(dict)} - {*dir(tuple), *dir(types.MappingProxyType), "fromkeys"}
_MAPPING_METHODS = ("get", "keys")  # which `**` and `match` call
# Only the attributes in their own __dict__ need watching.
_CALLABLES = (types.FunctionType, functools.partial, Traceable)
_TupleField = type(vars(collections.namedtuple("_", "field"))["field"])


class _Opaque(Exception):
    pass


class Survey:
    """The snapshot and the habits of all that one call can reach.

    It does not follow values through variables. A value that the code can get hold of is *reached*, and any
    attribute that the code names anywhere may be taken from it.
    """

    def __init__(self, function: Traceable, objects: Iterable[object], has_lists: bool) -> None:
        """`objects` are the call's arguments that can change, other than arrays and lists of constants."""
        self.snapshot = _core.Snapshot()
        self.habits = Habit.NONE
        self._visited: dict[tuple[int, str], object] = {}
        self._names: set[str] = set()
        self._holders: list[object] = []  # reached values that have attributes
        self._has_containers = has_lists
        try:
            self._reach_all([function, *objects])
        except (_Opaque, RecursionError):
            self.habits |= Habit.OPAQUE
        if self.habits & Habit.INSPECTS and not all(isinstance(each, _CALLABLES) for each in self._holders):
            self.habits |= Habit.OPAQUE
        self.may_store = bool(self.habits & Habit.STORES) and self._has_containers
        if self.may_store:  # It could store a stand-in in an outside container.
            self.habits |= Habit.NEEDS_NUMBERS

    def _is_new(self, value: object, purpose: str) -> bool:
        if (id(value), purpose) in self._visited:
            return False
        if len(self._visited) == _MOST_VALUES:
            raise _Opaque
        self._visited[id(value), purpose] = value
        return True

    def _add_habits(self, habits: Habits) -> None:
        if habits & Habit.OPAQUE:
            raise _Opaque
        self.habits |= habits

    def _reach_all(self, values: Iterable[object]) -> None:
        for value in values:
            self._reach(value)

    def _reach(self, value: Any) -> None:
        cls = type(value)
        if value is _NOTHING or cls in _IMMUTABLE or not self._is_new(value, "reached"):
            return
        if (habits := _habits_if_pure(value)) is not None:
            self._add_habits(habits)
        elif cls in (tuple, frozenset):
            self._reach_all(value)
        elif cls is slice:
            self._reach_all((value.start, value.stop, value.step))
        elif cls in (list, dict):
            self._has_containers = True
            self._reach_contents(value)
        elif cls is types.FunctionType:
            self._reach_function(value)
        elif cls is types.MethodType:
            self._reach_all((value.__func__, value.__self__))
        elif isinstance(value, functools.partial) and cls.__module__ in ("functools", _FUNCTIONS):
            self._add_holder(value)
            self._reach_all((value.func, value.args))
            self._reach_contents(value.keywords)
        elif isinstance(value, Traceable):
            self._add_holder(value)
            self._add_habits(value._habits)
            self._reach(value._body)
        elif cls is types.ModuleType:
            self._add_holder(value)
        else:
            self._reach_object(value)

    def _reach_contents(self, container: list[object] | dict[Any, object]) -> None:
        if len(container) > _MOST_VALUES:
            raise _Opaque
        self.snapshot.watch_contents(container)
        self._reach_all([*container, *container.values()] if isinstance(container, dict) else [*container])

    def _reach_function(self, function: Any) -> None:
        self.snapshot.watch_contents(function)
        reads = reads_of(function.__code__)
        if ("type",) in reads.globals:
            refuse_type_test(function)
        self._add_habits(reads.habits)
        self._add_holder(function)
        self._add_names(reads.attributes)
        self._reach(function.__defaults__)
        if function.__kwdefaults__ is not None:
            self._reach_contents(function.__kwdefaults__)
        for name, *attributes in reads.globals:
            value = self._item(function.__globals__, name)
            self._follow(self._item(function.__builtins__, name) if value is _NOTHING else value, attributes)
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for name, *attributes in reads.cells:
            self._follow(self._content(cells[name]), attributes)

    def _reach_object(self, value: object) -> None:
        """A class or an instance of one. Python's syntax calls its special methods without naming them."""
        is_class = isinstance(value, type)
        cls = value if isinstance(value, type) else type(value)
        self._watch_class(value)
        if isinstance(value, tuple):
            self._reach_all(tuple.__iter__(value))
        for name in _special_methods(cls):
            if _is_made_by_dataclass(cls, name) and name not in _IDLE_METHODS:
                self._add_names(field.name for field in dataclasses.fields(cls))
            elif name not in _IDLE_METHODS or (is_class and name in ("__new__", "__init__")):
                self._reach(self._attribute(value, name))
        self._add_holder(value)

    def _follow(self, value: object, attributes: Path | list[str]) -> None:
        """Only the end of a path is reached: `sj.gelu` gives the code nothing else of `sj`."""
        for place, name in enumerate(attributes):
            if name.startswith("__") or not _has_attributes(value):
                if isinstance(value, _CALLABLES):  # It may come to have that attribute.
                    self._own_attribute(value, name)
                self._add_names(attributes[place:])
                break
            value = self._attribute(value, name)
        self._reach(value)

    def _add_holder(self, holder: object) -> None:
        self._holders.append(holder)
        for name in [*self._names]:
            self._take(holder, name)

    def _add_names(self, names: Iterable[str]) -> None:
        for name in set(names) - self._names:
            if name.startswith("__") and name != "__name__":
                raise _Opaque
            if name in _STORING_METHODS:
                self.habits |= Habit.STORES
            if name in ("format", "format_map"):
                self.habits |= Habit.INSPECTS
            self._names.add(name)
            for holder in [*self._holders]:
                self._take(holder, name)

    def _take(self, holder: object, name: str) -> None:
        if not isinstance(holder, _CALLABLES):
            self._reach(self._attribute(holder, name))
        elif name in vars(holder):  # Few have any, and watching for more would slow every call.
            self._reach(self._own_attribute(holder, name))

    def _attribute(self, owner: object, name: str) -> object:
        """Looks it up as Python does, but a property or a method is only reached, never run."""
        if type(owner) is types.ModuleType:
            value = self._item(vars(owner), name)
            if value is _NOTHING and "__getattr__" in vars(owner):
                raise _Opaque
            return value
        self._watch_class(owner)
        if isinstance(owner, type):
            return self._bind(_class_attribute(owner, name), owner)
        member = _class_attribute(type(owner), name)
        if type(member) is types.MemberDescriptorType:
            self.snapshot.watch_slot(owner, member)
            return getattr(owner, name, _NOTHING)
        if type(owner).__dictoffset__ != 0 and not hasattr(type(member), "__set__"):
            value = self._own_attribute(owner, name)
            if value is not _NOTHING:
                return value
        if member is _NOTHING and _class_attribute(type(owner), "__getattr__") is not _NOTHING:
            raise _Opaque
        return self._bind(member, owner)

    def _bind(self, member: Any, owner: object) -> object:
        cls = type(member)
        if not hasattr(cls, "__get__"):
            return member
        if cls is staticmethod:
            return member.__func__
        if cls is classmethod:
            self._reach_all((member.__func__, owner if isinstance(owner, type) else type(owner)))
        elif cls is property:
            self._reach_all((member.fget, owner))
        elif cls is types.FunctionType or isinstance(member, Traceable):
            self._reach_all((member, owner))
        elif cls is _TupleField:
            self._reach(owner)
        else:
            raise _Opaque
        return _NOTHING

    def _watch_class(self, value: object) -> None:
        if not self._is_new(value, "class"):
            return
        if isinstance(value, type):
            if type(value) not in (type, abc.ABCMeta):
                raise _Opaque
            self.snapshot.watch_contents(value)
        elif _class_attribute(type(value), "__getattribute__") in _PLAIN_LOOKUPS:
            self.snapshot.watch_class_of(value)
        else:
            raise _Opaque

    def _item(self, namespace: dict[str, object], name: str) -> object:
        if type(namespace) is not dict:
            raise _Opaque
        if self._is_new(namespace, f"[{name}]"):
            self.snapshot.watch_item(namespace, sys.intern(name))
        return namespace.get(name, _NOTHING)

    def _own_attribute(self, owner: object, name: str) -> object:
        if self._is_new(owner, f".{name}"):
            self.snapshot.watch_own_attribute(owner, sys.intern(name))
        return vars(owner).get(name, _NOTHING)

    def _content(self, cell: types.CellType) -> object:
        if self._is_new(cell, "content"):
            self.snapshot.watch_contents(cell)
        try:
            return cell.cell_contents
        except ValueError:  # The variable has no value yet.
            return _NOTHING


_PLAIN_LOOKUPS = [base.__getattribute__ for base in (object, tuple, types.SimpleNamespace)]


def _habits_if_pure(value: Any) -> Habits | None:
    """Of a value that cannot change and, if it can be called, depends on its arguments alone."""
    if id(value) in _PURE:
        return _PURE[id(value)]
    if type(value) is str:
        return Habit.INSPECTS if "%" in value else Habit.NONE
    if isinstance(value, type) and issubclass(value, BaseException):
        return Habit.NONE if value.__module__ == "builtins" else None
    if (numpy := sys.modules.get("numpy")) is not None:
        if type(value) is numpy.ufunc:  # unless it wraps a Python function
            return Habit.NONE if vars(numpy).get(value.__name__) is value else None
        cls = value if isinstance(value, type) else type(value)
        if issubclass(cls, numpy.generic):
            is_number = cls.__module__ == "numpy" and issubclass(cls, numpy.number | numpy.bool_)
            return Habit.NONE if is_number else None
        if any(value is each for each in (numpy.dtype, numpy.finfo, numpy.iinfo)):
            return Habit.NONE
    return Habit.NONE if is_dtype(value) else None


def _has_attributes(value: object) -> bool:
    """Whether it is a module, a class or an instance that `Survey._attribute` can look into."""
    builtin = (*_IMMUTABLE, tuple, frozenset, list, dict, slice)
    is_special = value is _NOTHING or type(value) in builtin or isinstance(value, _CALLABLES)
    return not is_special and _habits_if_pure(value) is None


def _class_attribute(cls: type, name: str) -> object:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), _NOTHING)


def _special_methods(cls: type) -> list[str]:
    return [
        name
        for base in cls.__mro__
        if base not in _PLAIN_BASES
        for name, member in vars(base).items()
        if (name.startswith("__") or name in _MAPPING_METHODS)
        and (callable(member) or hasattr(type(member), "__get__"))
    ]


def _is_made_by_dataclass(cls: type, name: str) -> bool:
    """Such a method compares or hashes the fields."""
    code = getattr(_class_attribute(cls, name), "__code__", None)
    is_generated = code is not None and code.co_filename == "<string>"
    return is_generated and name in ("__eq__", "__hash__") and dataclasses.is_dataclass(cls)
