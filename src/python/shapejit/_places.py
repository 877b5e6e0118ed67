"""Which memory each value of a plain function has, and how a write reaches a part of it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ._expr import Expr
from ._steps import Step, Term, value_of


@dataclass(eq=False)
class Buffer:
    """An array with memory of its own, in the plain function."""

    value: int  # a step of the present pass or, while memory has its value, an operand
    argument: int | None = None  # the operand that it is
    is_number: bool = False
    scalar_at_rank_0: int | None = None  # the step of one of NumPy's own operators, which then gives a scalar
    last_use: int = -1
    writes: int = 0
    # Of an argument that has parts among the operands, and of each part: all of those.
    relatives: list[Buffer] = field(default_factory=list)


class Place(NamedTuple):
    """What a value of the steps is: a buffer, or a view of one."""

    buffer: Buffer
    views: tuple[Step, ...] = ()
    # The buffer's `writes` at the first `reshape`, which copies or not by strides that are not known here.
    reshaped_at: int | None = None
    # What it was picked from by arrays of rank 0, and that buffer's `writes` then. The plain function may
    # have a view here, where a program has a copy.
    picked_from: tuple[Buffer, int] | None = None


def items_of(index: Term) -> tuple[Any, ...]:
    items = value_of(index, int)
    return items if isinstance(items, tuple) else (items,)


def indexed(place: Place, step: Step) -> Place:
    is_whole = all(item is ... or item == slice(None) for item in items_of(step[1][1]))
    return place if is_whole else place._replace(views=(*place.views, step))


def can_scatter(place: Place) -> bool:
    """Whether it is a part, by integers and slices, of a result that no pass has stored."""
    is_result = place.buffer.argument is None and place.buffer.value >= 0
    return is_result and all(
        function is operator.getitem and None not in items_of(args[1]) for function, args, _ in place.views
    )


def scatter_item(whole: Expr, index: Any, values: Expr, dim: int = 0) -> Expr:
    """`whole`, with `values` in place of `whole[index]`. The index starts at `dim`."""
    items = index if isinstance(index, tuple) else (index,)
    if not items:
        return values
    item, rest = items[0], items[1:]
    if item is ... or item == slice(None):
        return scatter_item(whole, rest, values, -len(rest) if item is ... else dim + 1)
    apply: Callable[..., Expr] = whole._apply
    if isinstance(item, slice):
        bounds = dim, item.start, item.stop, 1 if item.step is None else item.step
        part = scatter_item(apply("slice", whole, *bounds), rest, values, dim + 1)
        return apply("slice_scatter", whole, part, *bounds)
    part = scatter_item(apply("select", whole, dim, item), rest, values, dim + 1 if dim < 0 else dim)
    return apply("select_scatter", whole, part, dim, item)


def put_item(part: Expr, index: Any, values: Expr) -> Expr:
    return part._trace.put_item(part, index if isinstance(index, tuple) else (index,), values)
