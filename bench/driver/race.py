"""Times several methods against each other in short alternating turns.

A shared machine changes speed from one moment to the next. With turns of a few milliseconds, every method
meets the same conditions. Each round's times are divided by that round's slowdown across all methods, and a
method's figure is its median over the quickest rounds.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median

from .worker import Job, Worker, WorkerError

# Of a turn. A sample is long enough to hide the clock, and short enough for most to meet no interrupt.
SAMPLE_SHARE = 0.1
# Discarded before a turn, while caches fill, the vector units power up and a pool wakes.
WARM_UP_SHARE_PER_THREAD = 0.5
# After so many rounds, a method drops out if in each it took this many times as long as the best rival.
ELIMINATION = {1: 3.0, 2: 1.5, 4: 1.15}
# A neighbour on the core's other hardware thread slows each kind of code differently. So only calm rounds
# count: the quickest few, and those that were at most this much slower.
CALM_ROUNDS = 5
CALM_MARGIN = 1.15


@dataclass(frozen=True)
class Entry:
    """One figure to find. Entries may share a label: the fastest method among them gives the figure."""

    label: str
    worker: Worker
    job: Job
    method: str | None = None  # None enters every method that the worker has
    rivals: str | None = None  # entries that name the same rivals stop once they have clearly lost to one
    verify: Callable[[], None] = lambda: None  # judges the outputs of a program that cannot do so itself


@dataclass(frozen=True)
class Pace:
    """How long a race lasts. It goes on until it has had both its seconds and its rounds."""

    seconds: float
    rounds: int
    single_calls: int = 0  # if not 0, a turn times this many calls one by one, and discards none
    serial_seconds: float = 0  # the busy wait before each of those
    turn_seconds: float = 3e-3


@dataclass(frozen=True)
class Timing:
    seconds: float
    method: str


@dataclass(eq=False)
class Runner:
    entry: Entry
    method: str
    turns: list[float] = field(default_factory=list)
    estimate: float | None = None

    @property
    def rivals(self) -> str:
        return self.entry.rivals or self.entry.label

    def take_turn(self, pace: Pace) -> None:
        if pace.single_calls:
            samples = self.entry.worker.time(self.method, 1, pace.single_calls, pace.serial_seconds)
        else:
            samples = self._time_back_to_back(pace.turn_seconds)
        self.turns.append(median(samples))
        self.estimate = self.turns[-1]

    def _time_back_to_back(self, turn: float) -> list[float]:
        worker = self.entry.worker
        warm_up = turn * WARM_UP_SHARE_PER_THREAD * worker.launch.threads
        if self.estimate is None:
            calls = 1
            while (estimate := worker.time(self.method, calls, 1)[0]) * calls < turn * SAMPLE_SHARE / 4:
                calls *= 8
            if estimate > 4 * warm_up:
                return [estimate]
            self.estimate = estimate
        calls = math.ceil(turn * SAMPLE_SHARE / self.estimate)
        sample = calls * self.estimate
        discarded = 0 if sample > 4 * warm_up else math.ceil(warm_up / sample)
        return worker.time(self.method, calls, discarded + math.ceil(turn / sample))[discarded:]


def race(entries: Sequence[Entry], pace: Pace, on_failure: Callable[[Entry, str], None]) -> dict[str, Timing]:
    """The seconds per call of each label that has a method which gives the right answer."""
    runners = _qualify(entries, on_failure)
    running = list(runners)
    deadline = time.monotonic() + pace.seconds
    rounds = 0
    while running and (rounds < pace.rounds or time.monotonic() < deadline):
        # The order alternates, so that a drift in the machine's speed favours no method.
        for runner in running[:: -1 if rounds % 2 else 1]:
            try:
                runner.take_turn(pace)
            except WorkerError as error:
                on_failure(runner.entry, f"{runner.method}: {error}")
                running.remove(runner)
                runners.remove(runner)
        rounds += 1
        if rounds in ELIMINATION:
            running = [runner for runner in running if not _has_lost(runner, running, ELIMINATION[rounds])]
    return _results(runners, running, calm_only=not pace.single_calls) if running else {}


def _qualify(entries: Sequence[Entry], on_failure: Callable[[Entry, str], None]) -> list[Runner]:
    """A runner for each method that passes its check."""
    unavailable = set()
    for entry in entries:  # All start first, since a pool's warm-up overwrites the shared operands.
        try:
            entry.worker.start()
        except WorkerError as error:
            on_failure(entry, str(error))
            unavailable.add(entry.worker)

    runners = []
    for entry in (entry for entry in entries if entry.worker not in unavailable):
        try:
            methods = entry.worker.prepare(entry.job)
        except WorkerError as error:
            on_failure(entry, str(error))
            continue
        for method in (method for method in methods if entry.method in (None, method)):
            try:
                entry.worker.check(method)
                entry.verify()
                runners.append(Runner(entry, method))
            except WorkerError as error:
                on_failure(entry, f"{method}: {error}")
    return [runner for runner in runners if runner.entry.worker.alive]


def _has_lost(runner: Runner, running: Sequence[Runner], margin: float) -> bool:
    rounds = zip(*(other.turns for other in running if other.rivals == runner.rivals), strict=True)
    return all(turn > margin * min(turns) for turn, turns in zip(runner.turns, rounds, strict=True))


def _results(runners: Sequence[Runner], finalists: Sequence[Runner], calm_only: bool) -> dict[str, Timing]:
    usual = [median(runner.turns) for runner in finalists]
    slowness = [
        median(turn / typical for turn, typical in zip(turns, usual, strict=True))
        for turns in zip(*(runner.turns for runner in finalists), strict=True)
    ]
    bound = CALM_MARGIN * max(sorted(slowness)[:CALM_ROUNDS]) if calm_only else math.inf
    calm_slowness = median(factor for factor in slowness if factor <= bound)

    results: dict[str, Timing] = {}
    for runner in runners:
        rounds = list(zip(runner.turns, slowness, strict=False))
        counted = (
            [(turn, factor) for turn, factor in rounds if factor <= bound] if runner in finalists else rounds
        )
        seconds = calm_slowness * median(turn / factor for turn, factor in counted)
        label = runner.entry.label
        if label not in results or seconds < results[label].seconds:
            results[label] = Timing(seconds, runner.method)
    return results
