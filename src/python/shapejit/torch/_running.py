"""Runs a region: makes its function for the present sizes, and gives it its outputs."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import Node, map_arg

from .._core import Packed
from .._expr import Trace
from .._function import Function
from .._operators import clone
from ._converters import call_behind
from ._region import Region
from ._terms import Term, inputs_in, is_input, leaves, record
from ._values import Size, evaluate, shape_of, strides_of, value_of

# Sets of dynamic sizes for which a region remembers its function and the layouts of its results.
_REMEMBERED_SIZES = 128


class _RegionFunction(Function):
    __name__ = "region"

    def __init__(
        self, steps: dict[Node, Term], inputs: list[Any], outputs: list[Node], sizes: Mapping[str, int]
    ) -> None:
        self._steps, self._inputs, self._outputs, self._sizes = steps, inputs, outputs, sizes

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        values = dict(zip(self._inputs, args, strict=False))

        def look_up(leaf: Term) -> Any:
            return values[leaf] if is_input(leaf) else evaluate(leaf, self._sizes)

        for node, term in self._steps.items():
            values[node] = record(trace, term, look_up)
        return tuple(values[node] for node in self._outputs)


def _symbols_in(term: Term) -> set[str]:
    return {symbol for leaf in leaves(term) if isinstance(leaf, Size) for symbol in leaf.symbols}


def make_runner(region: Region, results: list[Node]) -> tuple[list[str], Callable[..., Any]]:
    """The dynamic sizes that it needs, and a callable that gives a tensor for each of `results`.

    That takes the sizes' values, the target of each write, and then the inputs. It ignores any further ones.
    """
    # Results get eager's strides, on which a later `view` may depend.
    layouts = [(shape_of(node), strides_of(node), value_of(node).dtype) for node in results]
    in_constants = sorted(_symbols_in(list(region.steps.values())))
    symbols = sorted(_symbols_in(layouts).union(in_constants))

    @functools.lru_cache(_REMEMBERED_SIZES)
    def function_for(*values: int) -> Function:
        sizes = dict(zip(in_constants, values, strict=True))
        return _RegionFunction(region.steps, list(region.inputs), [*results, *region.writes], sizes)

    @functools.lru_cache(_REMEMBERED_SIZES)
    def specialize(values: tuple[int, ...]) -> tuple[Function, list[Any]]:
        sizes = dict(zip(symbols, values, strict=True))
        return function_for(*(sizes[symbol] for symbol in in_constants)), [
            ([evaluate(each, sizes) for each in shape], [evaluate(each, sizes) for each in strides], dtype)
            for shape, strides, dtype in layouts
        ]

    cpu = torch.device("cpu")

    def run_region(values: tuple[int, ...], targets: Sequence[torch.Tensor], *inputs: Any) -> Any:
        function, layouts = specialize(values)
        out = [
            torch.empty_strided(shape, strides, dtype=dtype, device=cpu) for shape, strides, dtype in layouts
        ]
        out += targets
        try:
            return function(*inputs, out=out)
        except IndexError as error:
            ours = error
        _fail_as_eager_mode(region, dict(zip(symbols, values, strict=True)), targets, inputs)
        raise ours

    return symbols, run_region


def _fail_as_eager_mode(
    region: Region, sizes: Mapping[str, int], targets: Sequence[torch.Tensor], inputs: Sequence[Any]
) -> None:
    """Takes the steps one by one, with their writes, and has PyTorch make the call that has a bad index."""
    plain = [clone(each) if isinstance(each, Packed) else each for each in inputs]
    values = dict(zip(region.inputs, plain, strict=False))
    outs = {node: [target] for node, target in zip(region.writes, targets, strict=True)}
    for node, term in region.steps.items():
        operands = inputs_in(term)
        step = _RegionFunction({node: term}, operands, [node], sizes)
        try:
            (values[node],) = step(*map(values.get, operands), torch.empty(0), out=outs.get(node))
        except IndexError:
            break
    else:
        return
    call = call_behind(node)
    if all(each in values for each in call.all_input_nodes):
        call.target(*map_arg(call.args, values.get), **map_arg(call.kwargs, values.get))
