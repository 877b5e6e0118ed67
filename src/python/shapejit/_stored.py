"""A fused function without its Python body: a recording of each way of calling it. Pickles hold these."""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import _core
from ._bytecode import Habit, Habits
from ._call import AnyArray, Call
from ._callable import Traceable
from ._core import Role
from ._dtypes import as_dtype, is_dtype
from ._recording import Number, Recording, Variable, count_results
from ._steps import Step, Term, replay, take_step, value_of

# Ways of passing optional arguments that are traced for a pickle, and guesses at which inputs are numbers.
_MOST_GUESSES = 64
_GUESSED_NUMBERS = (1.0, 1, True, False)
# Code with none of these does with a number what it does with an array.
_TELLS_KINDS_APART = Habit.TESTS_CLASSES | Habit.TESTS_IDENTITY | Habit.NEEDS_BOOLS


class Variant(NamedTuple):
    """One way of calling a function. It holds built-in types, and callables that pickle by their name."""

    slots: tuple[str, ...]  # the name of each argument
    arrays: tuple[str, ...]  # the arguments that must be arrays
    numbers: tuple[str, ...]  # and those that must be numbers
    constants: dict[str, Any]  # those that can be neither, as `plain` gives them
    arithmetic: tuple[Step, ...]
    pins: dict[int, Any]
    operands: tuple[Term, ...]  # which refer to slots
    steps: tuple[Step, ...]
    result: Term


def variant_of(call: Call, recording: Recording, habits: Habits) -> Variant:
    names = [call.name(slot) or str(slot) for slot in range(len(call.values))]
    return Variant(
        tuple(names),
        tuple(names[slot] for slot in call.arrays if habits & _TELLS_KINDS_APART),
        tuple(names[slot] for slot in call.numbers),
        {names[slot]: plain(value) for slot, value in call.constants.items()},
        tuple(recording.arithmetic),
        recording.pins,
        tuple(recording.slots.get(i, (type(each), each)) for i, each in enumerate(recording.operands)),
        tuple(recording.steps),
        recording.result,
    )


def variant_of_format_1(
    program: Traceable,
    inputs: Sequence[str],
    numbers: Sequence[str],
    constants: dict[str, Any],
    several: bool,
) -> Variant:
    """That format had one program on all the inputs. It gave a tuple if `several`, even of one result."""
    slots = range(len(inputs))
    step: Step = (program, tuple(~slot for slot in slots), ())
    outline: Step = (program, tuple(int(name in numbers) for name in inputs), ())
    result = (tuple, (0,)) if several and count_results(outline) is None else 0
    return Variant(
        (*inputs, *constants), (), tuple(numbers), constants, (), {}, tuple(slots), (step,), result
    )


def plain(constant: object) -> object:
    """The constant, without the types of NumPy, PyTorch or shapejit."""
    if is_dtype(constant):
        return {"dtype": as_dtype(constant).name}
    if isinstance(constant, list | tuple):
        return [plain(item) for item in constant]
    return constant.item() if hasattr(constant, "item") else constant


def by_name(names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments beyond `names` are named by their position."""
    named = {names[i] if i < len(names) else str(i): value for i, value in enumerate(args)}
    if repeated := named.keys() & kwargs.keys():
        raise TypeError(f"got more than one value for {', '.join(sorted(repeated))}")
    return {**named, **kwargs}


def find_variant(variants: Sequence[Variant], named: Mapping[str, Any]) -> Callable[[], Any] | None:
    """What replays the first variant that holds for these arguments, which may be traced."""
    arrays = {name for name, value in named.items() if type(value) is Variable}
    numbers = {
        name for name, each in named.items() if type(each) is Number or _core.role_of(each) is Role.SCALAR
    }
    constants = {name: plain(value) for name, value in named.items() if name not in arrays | numbers}
    failure = None
    for variant in variants:
        if set(variant.slots) != named.keys() or not _are_same(constants, variant.constants):
            continue
        if not (arrays.issuperset(variant.arrays) and numbers.issuperset(variant.numbers)):
            continue
        slots = [named[name] for name in variant.slots]
        try:
            if _redo_arithmetic(variant, slots):
                operands = [value_of(term, slots.__getitem__) for term in variant.operands]
                return functools.partial(replay, variant.steps, variant.result, operands.__getitem__)
        except (ArithmeticError, ValueError) as error:  # unless the function caught it, in another variant
            failure = failure or error
    if failure is not None:
        raise failure
    return None


def _are_same(given: Mapping[str, Any], kept: Mapping[str, Any]) -> bool:
    return given.keys() == kept.keys() and all(_core.is_same_value(given[name], kept[name]) for name in kept)


def _redo_arithmetic(variant: Variant, slots: list[Any]) -> bool:
    """Appends the steps' values, as long as each slot has what it is pinned to."""
    steps = iter(variant.arithmetic)
    for slot in range(len(slots) + len(variant.arithmetic)):
        if slot == len(slots):
            slots.append(take_step(next(steps), slots.__getitem__))
        if slot in variant.pins:
            value = slots[slot]
            if not _core.is_same_value(value._leak() if type(value) is Number else value, variant.pins[slot]):
                return False
    return True


def guess_variants(
    function: Traceable, signature: inspect.Signature, habits: Habits, failures: list[Exception]
) -> Iterator[Variant]:
    """For the calls that a signature suggests, the plainest first."""
    named = [p for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    optional = [p for p in named if p.default is None or _core.role_of(p.default) is Role.SCALAR]
    for chosen in itertools.islice(_subsets(optional), _MOST_GUESSES):
        passed = [p for p in named if p.default is p.empty or p in chosen]
        positional = sum(p.kind is p.POSITIONAL_ONLY for p in passed)
        for values in itertools.islice(_guessed_values(len(passed)), _MOST_GUESSES * len(_GUESSED_NUMBERS)):
            keywords = {
                p.name: value for p, value in zip(passed[positional:], values[positional:], strict=True)
            }
            call = Call(function, values[:positional], keywords)
            try:
                yield variant_of(call, call.record(habits), habits)
            except Exception as error:  # The body is the user's, and these arguments are only a guess.
                failures.append(error)
                continue
            if not habits & _TELLS_KINDS_APART:
                break


def _guessed_values(count: int) -> Iterator[list[object]]:
    """With the fewest numbers first, since an array can stand for a number later."""
    for numbers in _subsets(range(count)):
        for number in _GUESSED_NUMBERS if numbers else (None,):
            yield [number if i in numbers else AnyArray() for i in range(count)]


def _subsets(items: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    return (subset for size in range(len(items) + 1) for subset in itertools.combinations(items, size))
