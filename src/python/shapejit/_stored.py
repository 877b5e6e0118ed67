"""A traced function without its Python body: the text form of each way of calling it. Pickles hold these."""

import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import _core
from ._core import Role
from ._dtypes import as_dtype, is_dtype
from ._expr import Expr, Trace

# Ways of passing optional arguments that are traced for a pickle, and guesses at which inputs are numbers.
MOST_GUESSES = 64


class Variant(NamedTuple):
    """One way of calling a function. Every field is of a built-in type."""

    text: str
    inputs: tuple[str, ...]  # the argument behind each of the program's inputs
    numbers: tuple[str, ...]  # those of them that must be numbers
    constants: dict[str, Any]  # the other arguments that were passed, as `plain` gives them
    returns_tuple: bool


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


def find_variant(variants: Sequence[Variant], named: Mapping[str, Any], trace: Trace) -> Variant | None:
    def is_input(value: object) -> bool:
        return isinstance(value, Expr) or _core.role_of(value) is Role.SCALAR

    inputs = {name for name, value in named.items() if is_input(value)}
    constants = {name: plain(value) for name, value in named.items() if name not in inputs}
    numbers = {name for name in inputs if trace.is_scalar(named[name])}
    suited = [
        each
        for each in variants
        if (set(each.inputs), each.constants) == (inputs, constants) and numbers.issuperset(each.numbers)
    ]
    return max(suited, key=lambda each: len(each.numbers), default=None)


def guess_calls(signature: inspect.Signature) -> Iterator[list[inspect.Parameter]]:
    """Sets of parameters that a caller may pass as inputs, the plainest first."""
    named = [p for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    optional = [p for p in named if p.default is None or _core.role_of(p.default) is Role.SCALAR]
    for passed in _subsets(optional):
        yield [p for p in named if p.default is p.empty or p in passed]


def trace_with_some_roles(count: int, trace: Callable[[list[Role]], object]) -> Exception | None:
    """Traces with as few numbers as will do, since a traced array can stand for a number later.

    Gives the first failure if nothing does.
    """
    failure = None
    for numbers in _subsets(range(count)):
        try:
            trace([Role.SCALAR if i in numbers else Role.ARRAY for i in range(count)])
        except Exception as error:  # The body is the user's, and these arguments are only a guess.
            failure = failure or error
        else:
            return None
    return failure


def _subsets(items: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    every = (subset for size in range(len(items) + 1) for subset in itertools.combinations(items, size))
    return itertools.islice(every, MOST_GUESSES)
