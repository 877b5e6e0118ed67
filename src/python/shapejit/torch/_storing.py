"""Decides how a saved model holds its constants: each once, quantized if asked, and in few enough inputs."""

import collections
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.fx import Node

from .. import _core
from .._core import Error, Packed
from ._terms import FACTORS, Apply, Term, apply, leaves
from ._translation import Constant

# A function has at most 1,024 inputs. This leaves room for those of the caller.
_MOST_WEIGHTS = 896
_VALUES_IN_A_BLOCK = {"q4_0": 32, "q8_0": 32, "int8": 1}


class Stored:
    """Stands for one tensor of the file."""


def store(
    steps: Mapping[Any, Term], constants: Mapping[Node, Constant], quantize: str | None, activations: str
) -> tuple[dict[Any, Term], dict[Stored, Constant]]:
    """The steps, after those that give each constant, and the weights that they then read."""
    weights: dict[Stored, Constant] = {}
    steps = _each_once(constants, weights) | dict(steps)
    quantized = {key: each for key, each in weights.items() if isinstance(each.value, Packed)}
    if activations != "f32" and not quantized and quantize is None:
        raise Error("activations concern quantized weights, and there is none; give quantize too")
    for key, (name, packed) in quantized.items() if activations != "f32" else ():
        weights[key] = Constant(
            name, _core.pack_quantized(*_core.unpack_quantized(packed), activations=activations)
        )
    if quantize is not None:
        steps = _quantize(steps, weights, quantize, activations) | steps
    return _join_vectors(weights) | steps, weights


def _each_once(constants: Mapping[Node, Constant], weights: dict[Stored, Constant]) -> dict[Any, Term]:
    steps: dict[Any, Term] = {}
    by_place: dict[Any, Stored] = {}
    for node, (name, value) in constants.items():
        if isinstance(value, Packed):
            key, is_transposed = Stored(), value.sum_dim == -2
        else:
            is_transposed = value.dim() == 2 and _place_of(value.mT) in by_place
            key = by_place.setdefault(_place_of(value.mT if is_transposed else value), Stored())
        weights.setdefault(key, Constant(name, value.mT if is_transposed else value))
        steps[node] = apply("mT", key) if is_transposed else key
    return steps


def _place_of(tensor: torch.Tensor) -> Any:
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def _quantize(
    steps: Mapping[Any, Term], weights: dict[Stored, Constant], form: str, activations: str
) -> dict[Any, Term]:
    """Gives a step for each weight that it replaces."""
    if (block := _VALUES_IN_A_BLOCK.get(str(form).lower())) is None:
        raise Error(f"quantize is {form!r}; it must be one of {', '.join(_VALUES_IN_A_BLOCK)}")
    replaced: dict[Any, Term] = {}
    for key, sum_dim in _linear_weights(steps, weights).items():
        name, value = weights[key]
        if value.dtype is torch.float32 and value.numel() > 0 and value.shape[sum_dim] % block == 0:
            del weights[key]
            packed = _core.quantize(value.movedim(sum_dim, -1), form, activations=activations)
            weights[rows := Stored()] = Constant(name, packed)
            replaced[key] = rows if sum_dim == -1 else apply("mT", rows)
    if not replaced:
        raise Error(f"no linear layer has a weight of f32 whose rows fit {form}, with its blocks of {block}")
    return replaced


def _linear_weights(steps: Mapping[Any, Term], weights: Mapping[Stored, Constant]) -> dict[Stored, int]:
    """The matrices that products sum along one dimension, with that. Only an embedding may read them too."""
    views = {key: (key, False) for key, each in weights.items() if len(each.value.shape) == 2}
    uses = collections.defaultdict(set)
    for node, term in steps.items():
        is_transpose = isinstance(term, Apply) and term.name == "mT"
        viewed = term.args[0] if is_transpose else term
        if isinstance(viewed, Node | Stored) and viewed in views and isinstance(node, Node):
            views[node] = views[viewed][0], views[viewed][1] != is_transpose
            continue
        for leaf, use, dim in _uses_in(term):
            if isinstance(leaf, Node) and leaf in views:
                key, is_transposed = views[leaf]
                uses[key].add((use, -3 - dim if is_transposed else dim))
    fitting = {dim: ({("product", dim)}, {("product", dim), ("embedding", dim)}) for dim in (-1, -2)}
    return {key: dim for key, found in uses.items() for dim in fitting if found in fitting[dim]}


def _uses_in(term: Term) -> Iterator[tuple[Term, str, int]]:
    """Each leaf, what reads it, and the dimension that is read as a whole."""
    for position, operand in enumerate(term.args if isinstance(term, Apply) else [term]):
        name = getattr(term, "name", "")
        if isinstance(operand, Node) and position in FACTORS.get(name, {}):
            yield operand, "product", FACTORS[name][position]
        elif isinstance(operand, Node) and (name, position) == ("embedding", 0):
            yield operand, "embedding", -1
        else:
            yield from ((leaf, "other", -1) for leaf in leaves(operand))


def _join_vectors(weights: dict[Stored, Constant]) -> dict[Any, Term]:
    """Where there are too many weights, vectors of one dtype and length become the rows of a matrix."""
    if len(weights) <= _MOST_WEIGHTS:
        return {}
    groups = collections.defaultdict(list)
    for key, (_, value) in weights.items():
        if len(value.shape) == 1:
            groups[value.dtype, len(value)].append(key)
    steps: dict[Any, Term] = {}
    for keys in groups.values():
        weights[matrix := Stored()] = Constant(
            "vectors", torch.stack([weights.pop(key).value for key in keys])
        )
        steps |= {key: apply("select", matrix, 0, row) for row, key in enumerate(keys)}
    return steps
