"""Calls that are repeated without running any Python code."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _core

# A call tries them in turn, the newest first. Enough for a method of each layer of a model.
MOST_SCRIPTS = 128


class Scripted(_core.Scripted):
    """The base class runs the first script that serves a call, and otherwise `_call_anew`."""

    def __init__(self) -> None:
        self._scripts = ()

    def _call_anew(self, /, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def _remember(self, script: _core.Script) -> None:
        self._scripts = (script, *self._scripts[: MOST_SCRIPTS - 1])


def script_for(args: Sequence[object], kwargs: Mapping[str, object]) -> _core.Script:
    """An empty script for calls like this one, whose arguments fill its first slots."""
    return _core.Script(tuple(map(type, (*args, *kwargs.values()))), tuple(kwargs))


def pack(*items: object) -> tuple[object, ...]:
    return items


def add_call(script: _core.Script, function: Callable[..., Any], *slots: int, out: int | None = None) -> int:
    if out is None:
        return script.call(script.constant(function), slots, ())
    return script.call(script.constant(function), (*slots, out), ("out",))
