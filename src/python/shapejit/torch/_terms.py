"""Terms: trees of shapejit's operators over a graph's nodes, its dynamic sizes and constants."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from torch.fx import Node

from .._core import Packed
from .._expr import Trace

Term = Any  # an Apply, a list of terms, or a leaf: a Node, a Weight, Ones, a Size or a constant

# The position of each factor that is worth packing, the likelier weight first, and the dimension it sums.
FACTORS = {
    "linear": {1: -1},
    "mv": {0: -1},
    "addmv": {1: -1},
    **{name: {1: -2, 0: -1} for name in ("matmul", "mm", "bmm")},
    **{name: {2: -2, 1: -1} for name in ("addmm", "baddbmm", "addbmm")},
}
CONVOLUTIONS = ("conv1d", "conv2d", "conv3d")
# The operators that refuse an index that is out of range.
INDEXING = {"embedding", "gather", "index", "index_select"}
INDEXING |= {"index_add", "index_copy", "index_fill", "index_put", "scatter", "scatter_add"}


@dataclass(frozen=True)
class Apply:
    name: str
    args: tuple[Term, ...]
    kwargs: dict[str, Term] = field(default_factory=dict)
    result: int | None = None  # which one, if the operator has several


@dataclass(frozen=True)
class Weight:
    """A parameter, as `pack(parameter, argument)` gives it."""

    node: Node
    pack: Callable[[Any, int], Packed]
    argument: int  # the dimension that products sum along, or a convolution's groups


@dataclass(frozen=True)
class Ones:
    """An input that is True everywhere, and takes no memory. It brings a dynamic shape into a function.

    As a constant, that shape would make another function for each size, with kernels of its own.
    """

    shape: tuple[Any, ...]


def apply(name: str, *args: Term, **kwargs: Term) -> Apply:
    return Apply(name, args, kwargs)


def is_input(leaf: Term) -> bool:
    return isinstance(leaf, Node | Weight | Ones)


def has_indices(term: Term) -> bool:
    """Whether it fails for some values of its tensors."""
    if isinstance(term, Apply):
        return term.name in INDEXING or has_indices(term.args)
    return isinstance(term, list | tuple) and any(map(has_indices, term))


def is_product(term: Term) -> bool:
    return isinstance(term, Apply) and term.name in (*FACTORS, *CONVOLUTIONS, "einsum", "tensordot")


def leaves(term: Term) -> Iterator[Term]:
    if isinstance(term, Apply):
        yield from leaves([*term.args, *term.kwargs.values()])
    elif isinstance(term, list | tuple):
        for item in term:
            yield from leaves(item)
    else:
        yield term


def nodes_in(term: Term) -> list[Node]:
    return list(dict.fromkeys(leaf for leaf in leaves(term) if isinstance(leaf, Node)))


def inputs_in(term: Term) -> list[Term]:
    return list(dict.fromkeys(filter(is_input, leaves(term))))


def record(trace: Trace, term: Term, look_up: Callable[[Term], Any]) -> Any:
    """Applies the term's operators to what `look_up` gives for its leaves."""
    if isinstance(term, Apply):
        keywords = {name: record(trace, value, look_up) for name, value in term.kwargs.items()}
        results: Any = trace.apply(term.name, record(trace, term.args, look_up), keywords)
        return results if term.result is None else results[term.result]
    if isinstance(term, list | tuple):
        return [record(trace, item, look_up) for item in term]
    return look_up(term)
