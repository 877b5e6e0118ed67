"""Brings dynamic shapes into the backend's functions as inputs, so that one function serves all sizes."""

from dataclasses import replace

from torch.fx import Node

from .._core import Error
from ._terms import Apply, Ones, Term, apply, leaves
from ._values import Size, hint_of, shape_of, value_of


def with_shapes_as_inputs(node: Node, term: Term) -> Term:
    if not isinstance(term, Apply) or not any(isinstance(each, Size) for each in leaves(term)):
        return term
    if term.name == "to":
        return replace(term, args=(with_shapes_as_inputs(node, term.args[0]), *term.args[1:]))
    if term.name == "full":
        return replace(term, name="full_like", args=(Ones(tuple(term.args[0])), *term.args[1:]))
    if term.name == "arange":
        return _arange(node, term)
    return _pad(node, term, *term.args) if term.name == "constant_pad_nd" else term


def _arange(node: Node, term: Term) -> Term:
    if any(isinstance(hint_of(each), float) for each in term.args):
        raise Error("a bound is a float that may change")
    (count,) = shape_of(node)
    if isinstance(count, Size):
        term = apply("sub", apply("cumsum", Ones((count,)), 0), 1)
    else:
        term = apply("arange", count)
    if len(node.args) > 2:
        term = apply("mul", term, node.args[2])
    return apply("to", apply("add", term, node.args[0]) if len(node.args) > 1 else term, value_of(node).dtype)


def _pad(node: Node, term: Term, x: Node, amounts: list[Term], value: Term = 0) -> Term:
    """A static cache pads its mask by another amount at each step."""
    if len(amounts) != 2 or amounts[0] != 0 or not isinstance(amounts[1], Size):
        return term
    if value_of(node.args[1][1]) <= 0:  # which guards the graph on that sign
        return term
    room = Ones((*shape_of(x)[:-1], amounts[1]))
    return apply("cat", [x, apply("full_like", room, value, dtype=value_of(x).dtype)], -1)
