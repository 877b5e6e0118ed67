"""Runs steps that write: `x += y` and `x[i] = y`, to an argument or to a result of another step.

A write keeps its target's dtype and shape, and shows in whatever shares its memory. So these steps are
planned for each set of dtypes and shapes.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._scripts import Scripted, add_call
from ._steps import Graph, Operands, Step, Term
from ._write_planner import Planner

# Sets of dtypes and shapes whose passes are remembered.
_MOST_SIGNATURES = 256


class Writer:
    """As a Graph, for steps that write, and for results that are numbers or None."""

    def __init__(self, steps: Sequence[Step], result: Term, operands: Operands) -> None:
        self._planner = planner = functools.partial(Planner, steps, result, operands)
        self._passes_for = functools.lru_cache(_MOST_SIGNATURES)(lambda signature: _Planned(planner))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._passes_for(_core.signature_of(*args, **kwargs))(*args, **kwargs)

    def add_to(self, script: _core.Script, slots: Sequence[int], keywords: tuple[str, ...]) -> int:
        signature = script.call(script.constant(_core.signature_of), slots, keywords)
        return script.call(add_call(script, self._passes_for, signature), slots, keywords)

    def explain(self, /, *args: Any, out: Any = None, **kwargs: Any) -> str:
        """Later passes read what earlier ones store, so it runs those that write only to new arrays."""
        texts = []

        def explain_call(graph: Graph, *inputs: Any, out: Any = None) -> Any:
            texts.append(graph.explain(*inputs, out=out))
            return graph(*inputs) if out is None else out

        _Planned(functools.partial(self._planner, around_graphs=explain_call))(*args, out=out)
        return "\n".join(texts)


class _Planned(Scripted):
    def __init__(self, planner: Callable[..., Planner]) -> None:
        super().__init__()
        self._planner = planner

    def _call_anew(self, /, *args: Any, **kwargs: Any) -> Any:
        self._remember(self._planner(args, kwargs).script)
        return self(*args, **kwargs)
