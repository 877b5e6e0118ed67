"""Talks to bench_tilings, whose commands are listed in main.cpp."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from driver.installation import PROGRAMS, ROOT

from .shapes import Shape


@dataclass(frozen=True)
class Processor:
    vendor: str
    family: int
    model: int
    isa: str
    name: str
    core: str  # that it is planned as


@dataclass(frozen=True)
class Contest:
    """The planner's candidates come first among the entries, and then what only other cores choose."""

    shape: Shape
    candidates: int
    choices: dict[str, int]  # the entry that each core chooses
    names: list[str]
    cycles: list[float]


def cost_names() -> list[str]:
    """The fields of TileCosts, in order."""
    header = (ROOT / "src/plan/core.hpp").read_text()
    body = header.partition("struct TileCosts {")[2].partition("};")[0]
    return re.findall(r"^ *double (\w+)", body, flags=re.MULTILINE)


class Program:
    def __init__(self, isa: str = "avx512") -> None:
        """`isa` is the most that it may use."""
        self._process = subprocess.Popen(
            [PROGRAMS / "bench_tilings"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"SHAPEJIT_MAX_ISA": isa, "SHAPEJIT_NUM_THREADS": "1"},
        )
        # Moving to another core would empty its caches.
        os.sched_setaffinity(self._process.pid, {max(os.sched_getaffinity(0))})
        vendor, family, model, *names = self._ask("describe")
        self.processor = Processor(vendor, int(family), int(model), *names)
        self.cores = self._ask("cores")

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def costs(self, core: str) -> list[float]:
        return [*map(float, self._ask("costs", self.cores.index(core)))]

    def add(self, shape: Shape) -> Contest:
        """Its entries are not timed yet."""
        reply = self._ask("add", shape.dtype, shape.batch, shape.m, shape.n, shape.k, *shape.strides)
        choices = {core: int(entry) for core, entry in zip(self.cores, reply[1:], strict=False)}
        return Contest(shape, int(reply[0]), choices, reply[1 + len(choices) :], [])

    def measure(self, shape: Shape, repeats: int = 1) -> Contest:
        """Each repeat has new operands. The machine's speed drifts between them, so each is scaled first."""
        contest = self.add(shape)
        runs = [[*map(float, self._ask("measure"))] for _ in range(repeats)]
        levels = [geometric_mean(run) for run in runs]
        scaled = (
            [each * median(levels) / level for each in run] for run, level in zip(runs, levels, strict=True)
        )
        contest.cycles.extend(map(median, zip(*scaled, strict=True)))
        return contest

    def predict(self, costs: Sequence[float]) -> list[float]:
        """The cycles of every entry of every contest so far."""
        return [*map(float, self._ask("predict", *costs))]

    def _ask(self, *words: object) -> list[str]:
        assert self._process.stdin and self._process.stdout
        print(*words, file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        if not reply:
            raise SystemExit("tune: bench_tilings has ended")
        return reply.rstrip("\n").split("\t")
