"""One run of a fused function's Python code, on stand-ins for its arrays and perhaps for its numbers."""

from __future__ import annotations

import functools
import math
import numbers
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from . import _core, _operators
from ._bytecode import Habit, Habits
from ._callable import Slot, Traceable
from ._core import Error, Role
from ._expr import Expr, Trace, Traced, as_constant, refuse_arrays_in, require_own
from ._operator import RUNNING_RECORDING, Operator, SourceOperator
from ._steps import NONE, Step, Term, references_within, take_step, value_of
from ._type_tests import refusal_of_class

# Python's binary operators, such as "add" and "matmul", for which Expr has a reflected method.
_ARITHMETIC = [name.strip("_") for name in vars(Expr) if f"__r{name[2:]}" in vars(Expr)]
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_UNARY = ("neg", "pos", "abs", "invert")
# The function behind each augmented assignment, and that of its plain operator.
IN_PLACE = {getattr(operator, f"__i{name}__"): getattr(operator, f"__{name}__") for name in _ARITHMETIC}

_class_of = operator.attrgetter("__class__")


class Recording:
    """Has the steps on arrays, and apart from them the arithmetic that Python does on the call's numbers.

    The arithmetic refers to *slots*: the call's arguments, and then its own steps. Wherever the code needs
    the value of a slot, as to branch, that value is *pinned*: the recording holds only for calls that have it
    too.
    """

    def __init__(self, argument_count: int, habits: Habits, checks_calls: bool) -> None:
        """Without `checks_calls`, a wrong call of an operator is refused only once the program is made."""
        self._checks_calls = checks_calls
        self.steps: list[Step] = []
        self.result: Term = NONE
        self.make_named_tuple: Callable[[Any], Any] | None = None  # of the results, if they came as one
        self.operands: list[Any] = []  # the arrays, and then each number that a step takes
        self.slots: dict[int, int] = {}  # of the operands that are not constants
        self.names: dict[int, str] = {}  # of the operands that are arguments
        self.wholes: dict[int, int] = {}  # for each operand that is a part of an argument, that argument
        self._parts: dict[Step, int] = {}  # references to those, by the arithmetic that takes each
        self.arithmetic: list[Step] = []
        self.pins: dict[int, object] = {}
        # Whether the code saw a real argument. Any constant may then differ in the next call.
        self.has_leaked = False
        self.writes = False
        self._argument_count = argument_count
        self._hides_bools = not habits & Habit.NEEDS_BOOLS
        self._ignored: Exception | None = None
        self.is_open = True

    def array(self, value: object, slot: int, name: str) -> Variable:
        return Variable(self, self._add_operand(value, slot, name))

    def number(self, value: object, slot: int, name: str = "") -> object:
        """A stand-in, if the code cannot tell it from the number."""
        if self._hides_bools or type(value) is not bool:
            return Number(self, value, slot, name)
        return self.leak(value, slot)

    def leak(self, value: Any, slot: int) -> Any:
        """Gives the real number to code that may do anything with it, and so pins its slot."""
        self.has_leaked = True
        self.pins[slot] = value
        return value

    def run(self, function: Traceable, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        outer = RUNNING_RECORDING.set(self)
        try:
            result = function._record(self, args, kwargs)
            if self._ignored is not None:
                raise Error(
                    f"this fused function went on after an error that arrays do not give: {self._ignored}"
                ) from self._ignored
            if type(result) is not Variable and isinstance(result, tuple | list):
                if any(type(each) is not Variable and isinstance(each, tuple | list) for each in result):
                    raise TypeError("a fused function returns one flat tuple, with no tuple or list in it")
                self.result = (tuple, tuple(self._operand(each, "a result") for each in result))
                self.make_named_tuple = getattr(result, "_make", None)
            else:
                self.result = self._operand(result, "a result")
        finally:
            self.is_open = False
            RUNNING_RECORDING.reset(outer)

    def call(self, function: Traceable, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """An operator, or a function from text."""
        if Variable not in map(type, (*args, *kwargs.values())) and not isinstance(function, SourceOperator):
            return self.compute(function, args, kwargs)
        step = (
            function,
            tuple([self._argument(function, position, value) for position, value in enumerate(args)]),
            tuple([(name, self._argument(function, name, value)) for name, value in kwargs.items()])
            if kwargs
            else (),
        )
        if isinstance(function, Operator) and not self._checks_calls and not function._may_give_several:
            return self._add_step(step)
        count = count_results(self._outline(step))
        result = self._add_step(step)
        if count is None:
            return result
        return function._gather(
            self._add_step((operator.getitem, (result._ref, (int, i)), ())) for i in range(count)
        )

    def binary(
        self, function: Callable[..., Any], left: object, right: object, literals: Sequence[float]
    ) -> Variable:
        """`literals` are the values of `right` that the operator wants built in."""
        user = function.__name__
        is_constant = type(right) in (int, float) and right in literals
        second = self._constant(right, user) if is_constant else self._operand(right, user)
        self.steps.append((function, (self._operand(left, user), second), ()))
        return Variable(self, len(self.steps) - 1)

    def unary(self, function: Callable[..., Any], value: Variable) -> Variable:
        return self._add_step((function, (self._operand(value, function.__name__),), ()))

    def subscript(
        self, function: Callable[..., Any], array: Variable, index: object, *value: object
    ) -> Variable:
        user = "an index"
        operands = [self._operand(each, user) for each in (array, *value)]
        items = index if type(index) is tuple else (index,)
        if (part := self._part_at_run_time(operands[0], items)) is not None:
            operands[0] = part
            index = () if all(map(_is_integer, items)) else ...  # NumPy gives an element only for the first
        return self._add_step((function, (operands[0], self._index(index), *operands[1:]), ()))

    def compute(self, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """A call on numbers alone. Python does it now, and again for each later call."""
        numbers = {each._slot: each._value for each in (*args, *kwargs.values()) if type(each) is Number}

        def term(value: Any) -> Term:
            if type(value) is not Number:
                return self._constant(value, function.__name__) if is_operator else (type(value), value)
            require_own(self, value, function.__name__)
            return value._slot

        is_operator = isinstance(function, Traceable)
        step = (function, tuple(map(term, args)), tuple((name, term(each)) for name, each in kwargs.items()))
        try:
            result = take_step(step, numbers.__getitem__)
        except Exception:  # If the code catches it, the path that it takes holds only for these numbers.
            self.pins.update(numbers)
            raise
        slot = self._add_arithmetic(step)
        if type(result) is not tuple:
            return self.number(result, slot)
        return tuple(
            self.number(each, self._add_arithmetic((operator.getitem, (slot, (int, i)), ())))
            for i, each in enumerate(result)
        )

    def pin_answer(self, question: Callable[..., Any], answer: Any, *args: Term) -> Any:
        """The recording holds only where `question` has this answer."""
        self.pins[self._add_arithmetic((question, args, ()))] = answer
        return answer

    def note(self, error: Exception) -> None:
        """Remembers an error that only a stand-in raises. If the code catches it, the call is refused."""
        self._ignored = self._ignored or error

    def _part_at_run_time(self, array: int, items: tuple[Any, ...]) -> int | None:
        """Where numbers that were passed pick a part of an argument, its library takes that view anew.

        The view is then an operand like any other, so other numbers need no other program.
        """
        if array >= 0 or not all(map(_is_basic_index, items)):
            return None
        known: dict[int, Any] = {self.slots[~array]: self.operands[~array]}

        def term(item: Any) -> Term:
            if type(item) is slice:
                return slice, (term(item.start), term(item.stop), term(item.step))
            if type(item) is not Number:
                return type(item), item
            require_own(self, item, "an index")
            known[item._slot] = item._value
            return item._slot

        index = (tuple, tuple(map(term, items if any(item is ... for item in items) else (*items, ...))))
        if not references_within(index):
            return None
        step: Step = (operator.getitem, (self.slots[~array], index), ())
        if step not in self._parts:
            try:
                view = self.operands[~array][value_of(index, known.__getitem__)]
            except Exception:
                # The program will refuse it in its own words, or else take it, as from a Packed.
                return None
            part = self._parts[step] = self._add_operand(view, self._add_arithmetic(step), self.names[~array])
            self.wholes[~part] = self.wholes.get(~array, ~array)
        return self._parts[step]

    def _add_arithmetic(self, step: Step) -> int:
        self.arithmetic.append(step)
        return self._argument_count + len(self.arithmetic) - 1

    def _add_step(self, step: Step) -> Variable:
        self.steps.append(step)
        return Variable(self, len(self.steps) - 1)

    def _add_operand(self, value: object, slot: int | None = None, name: str = "") -> int:
        index = len(self.operands)
        self.operands.append(value)
        if slot is not None:
            self.slots[index], self.names[index] = slot, name
        return ~index

    def _argument(self, function: Traceable, slot: Slot, value: object) -> Term:
        if type(value) is Variable or _takes_at_run_time(function, slot, value):
            return self._operand(value, function.__name__)
        return self._constant(value, function.__name__)

    def _operand(self, value: Any, user: str) -> Term:
        cls = type(value)
        if cls is Variable or cls is Number:
            if value._trace is not self or not self.is_open:
                require_own(self, value, user)
            if value._ref is None:
                value._ref = self._add_operand(value._value, value._slot, value._name)
            return value._ref
        if cls is float or cls is int or _core.role_of(value) is Role.SCALAR:
            return self._add_operand(value)
        return self._constant(value, user)

    def _constant(self, value: Any, user: str) -> Term:
        cls = type(value)
        if value is None or cls is int or cls is str:
            return cls, value
        if cls is Number:
            require_own(self, value, user)
            self.pins[value._slot] = value._value
            return self._constant(value._value, user)
        if isinstance(value, list | tuple):
            if Variable in map(type, value):
                refuse_arrays_in(value, user)
            return list, tuple([self._constant(item, user) for item in value])
        constant = as_constant(value, user)
        return type(constant), constant

    def _index(self, index: Any) -> Term:
        cls = type(index)
        if cls is Variable:
            return self._operand(index, "an index")
        if cls is tuple:
            return tuple, tuple(map(self._index, index))
        if cls is slice:
            if Variable in map(type, parts := (index.start, index.stop, index.step)):
                raise IndexError("a slice takes integers, not arrays, since its length must be known")
            return slice, tuple(map(self._index, parts))
        if cls is Number and not _is_integer(index):
            raise IndexError(f"an index must be an integer, not {index._leak()!r}")
        return (cls, index) if index is ... else self._constant(index, "an index")

    def _outline(self, step: Step) -> Step:
        """The step with 0 for each array, and 1 for each number."""

        def kind(term: Term) -> Term:
            if type(term) is not int:
                return term
            return int(term < 0 and _core.role_of(self.operands[~term]) is Role.SCALAR)

        function, args, kwargs = step
        return function, tuple(map(kind, args)), tuple([(name, kind(term)) for name, term in kwargs])


@functools.lru_cache(maxsize=1024)
def count_results(outline: Step) -> int | None:
    """None for one that is no tuple. A wrong call is refused here, while the traceback shows its line."""
    trace = Trace()
    stand_ins = [trace.input("array", Role.ARRAY), trace.input("number", Role.SCALAR)]
    result = take_step(outline, stand_ins.__getitem__, trace)
    return len(result) if isinstance(result, tuple) else None


def _takes_at_run_time(function: Traceable, slot: Slot, value: object) -> bool:
    if type(value) is Number:
        return function._takes_number(slot)
    return _core.role_of(value) is Role.SCALAR and function._role(slot, value) is not Role.CONSTANT


class Variable(Expr):
    """Stands for an array. A write to it shows through all of its aliases and views."""

    __slots__ = ()
    _trace: Any
    _ref: Any

    def __init__(self, recording: Recording, reference: int) -> None:
        self._trace = recording
        self._ref = reference

    @property
    def mT(self) -> Any:
        return self._trace.call(_operators.mT, (self,), {})

    def __getitem__(self, index: object) -> Any:
        return self._trace.subscript(operator.getitem, self, index)

    def __setitem__(self, index: object, value: object) -> None:
        self._trace.subscript(operator.setitem, self, index, value)
        self._trace.writes = True

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` reads this when the real type does not match, so such a test can be refused."""
        if error := refusal_of_class(sys._getframe(1)):
            self._refuse(error)
        return Variable

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        """The module `copy` would make another name for the same array."""
        self._refuse(TypeError("a traced value has no elements to copy yet; write shapejit.clone(x)"))

    def _hides(self, attribute: str) -> bool:
        arrays = [each for each in self._trace.operands if _core.role_of(each) is Role.ARRAY]
        return not arrays or any(hasattr(each, attribute) for each in arrays)

    def _refuse(self, error: Exception) -> NoReturn:
        self._trace.note(error)
        raise error


Variable.__name__ = "shapejit.Expr"  # in the messages of Python, NumPy and PyTorch


class Number(Traced):
    """Stands for a number that was passed, or computed from such, and so may be another next time."""

    __slots__ = ("_name", "_ref", "_slot", "_value")
    _trace: Recording

    def __init__(self, recording: Recording, value: Any, slot: int, name: str) -> None:
        self._trace, self._value, self._slot, self._name = recording, value, slot, name
        self._ref: int | None = None  # until a step on arrays takes it

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        """As in `numpy.sqrt(n)` and `numpy.float32(2) * n`."""
        if method == "__call__" and not kwargs and all(map(_is_number, inputs)):
            return self._trace.compute(ufunc, inputs, {})
        values = [each._leak() if type(each) is Number else each for each in inputs]
        return getattr(ufunc, method)(*values, **kwargs)

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        """As in `numpy.maximum.reduce([n, 1])`."""
        return sys.modules["numpy"].array(self._leak(), dtype)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self._trace.pin_answer(_class_of, type(self._value), self._slot)

    def __bool__(self) -> Any:
        return self._trace.pin_answer(bool, bool(self._value), self._slot)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._leak(), name)

    def _leak(self) -> Any:
        return self._trace.leak(self._value, self._slot)


def _is_number(value: object) -> bool:
    return type(value) in (Number, complex) or _core.role_of(value) is Role.SCALAR


def _is_integer(item: Any) -> bool:
    cls = type(item._value if type(item) is Number else item)
    return cls is not bool and issubclass(cls, numbers.Integral)


def _is_basic_index(item: Any) -> bool:
    parts = (item.start, item.stop, item.step) if type(item) is slice else (item,)
    return item is ... or all(each is None or _is_integer(each) for each in parts)


def _define(cls: type, name: str, method: Callable[..., Any]) -> None:
    setattr(cls, f"__{name}__", method)


def _define_for_arrays(name: str) -> None:
    function = getattr(operator, f"__{name}__")
    if name in _UNARY:
        _define(Variable, name, lambda self: self._trace.unary(function, self))
        return
    literals = getattr(_operators, getattr(Expr, f"__{name}__").__name__)._literals_by_slot.get(1, ())
    _define(Variable, name, lambda self, other: self._trace.binary(function, self, other, literals))
    if name in _COMPARISONS:
        return
    in_place = getattr(operator, f"__i{name}__")

    def update(self: Variable, other: object) -> Any:
        self._trace.writes = True
        return self._trace.binary(in_place, self, other, literals)

    _define(Variable, f"r{name}", lambda self, other: self._trace.binary(function, other, self, literals))
    _define(Variable, f"i{name}", update)


def _define_for_numbers(name: str, function: Callable[..., Any]) -> None:
    def forward(self: Number, *others: object) -> Any:
        return (
            self._trace.compute(function, (self, *others), {})
            if all(map(_is_number, others))
            else NotImplemented
        )

    def reflected(self: Number, other: object) -> Any:
        return self._trace.compute(function, (other, self), {}) if _is_number(other) else NotImplemented

    _define(Number, name, forward)
    if name in (*_ARITHMETIC, "divmod"):
        _define(Number, f"r{name}", reflected)


def _define_conversion(name: str, convert: Callable[..., Any]) -> None:
    _define(Number, name, lambda self, *args: convert(self._leak(), *args))


for _name in (*_ARITHMETIC, *_COMPARISONS, *_UNARY):
    _define_for_arrays(_name)
    if _name != "matmul":
        _define_for_numbers(_name, pow if _name == "pow" else getattr(operator, f"__{_name}__"))
for _function in (divmod, round, math.floor, math.ceil, math.trunc):
    _define_for_numbers(_function.__name__, _function)
for _conversion in (int, float, complex, str, repr, format, hash, operator.index):
    _define_conversion(_conversion.__name__, _conversion)
