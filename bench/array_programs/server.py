"""Obeys the driver's commands on behalf of an array library."""

import contextlib
import os
import sys
import time
import timeit
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from driver.operands import Number, Operand, parse_operand
from driver.worker import POOL_WARM_UP_SECONDS

from .translation import Unsupported


@dataclass(frozen=True)
class Job:
    """From the fields "function", the text, then the operands. An output starts with "="."""

    text: str
    inputs: list[Operand | Number]
    outputs: list[Operand]

    @staticmethod
    def parse(text: str, *words: str) -> "Job":
        inputs = [parse_operand(word) for word in words if not word.startswith("=")]
        outputs = [parse_operand(word[1:]) for word in words if word.startswith("=")]
        return Job(text, inputs, [output for output in outputs if isinstance(output, Operand)])

    def arguments(self, convert: Callable[[Operand], Any]) -> list[Any]:
        return [convert(each) if isinstance(each, Operand) else each for each in self.inputs]

    @property
    def dtypes(self) -> set[str]:
        return {each.dtype for each in (*self.inputs, *self.outputs) if isinstance(each, Operand)}

    @property
    def may_allocate(self) -> bool:
        """Whether a new row-major array is as good as each output."""
        return not any(output.views for output in self.outputs)


@dataclass(frozen=True)
class Method:
    call: Callable[[], Any]
    # For a call that allocates: copies its results to the outputs, off the clock.
    deliver: Callable[[Any], None] = lambda _: None


Methods = dict[str, Method]
Command = Callable[..., Sequence[object]]


def working(candidates: Mapping[str, Callable[[], Method]]) -> Methods:
    """Leaves out the methods for which the library lacks an operator, or an argument such as `out`."""
    methods = {}
    for name, make in candidates.items():
        with contextlib.suppress(Unsupported, TypeError):
            method = make()
            method.call()
            methods[name] = method
    return methods


class Server:
    def __init__(self, version: str, libraries: Mapping[str, Callable[[Job], Methods]]) -> None:
        """`libraries` makes the methods of each kind of job."""
        self.commands: dict[str, Command] = {
            "describe": lambda: [version],
            "prepare": self._prepare,
            "check": self._check,
            "time": self._time,
        }
        self._libraries = libraries
        self._methods: Methods = {}
        self._pool_is_cold = len(os.sched_getaffinity(0)) > 1 or os.environ.get("OMP_NUM_THREADS", "1") != "1"

    def serve(self) -> None:
        replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints is no reply
        for line in sys.stdin:
            verb, *fields = line.rstrip("\n").split("\t")
            try:
                reply = ["ok", *self.commands[verb](*fields)]
            except Exception as error:
                reply = ["error", " ".join(f"{type(error).__name__}: {error}".split())[:300]]
            print(*reply, sep="\t", file=replies, flush=True)

    def _prepare(self, kind: str, *fields: str) -> list[str]:
        self._methods = {}
        if kind in self._libraries:
            self._methods = self._libraries[kind](Job.parse(*fields))
        return list(self._methods)

    def _check(self, name: str) -> list[str]:
        self._methods[name].deliver(self._methods[name].call())
        return []

    def _time(self, name: str, calls: str, samples: str, _: str) -> list[float]:
        call = self._methods[name].call
        deadline = time.monotonic() + POOL_WARM_UP_SECONDS * self._pool_is_cold
        while time.monotonic() < deadline:
            call()
        self._pool_is_cold = False
        return [
            seconds / int(calls) for seconds in timeit.repeat(call, repeat=int(samples), number=int(calls))
        ]
