"""One function on its operands: shapejit, the array libraries and a plain loop over its bytes in one race."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from .libraries import ARRAY_PEERS, COMPILING_PEERS, SHAPEJIT, TORCH, TORCH_COMPILE, Library, limits_launch
from .limits import at_limit
from .operands import Number, Operand, job_field, parse_operand
from .race import Entry, Pace, Timing
from .report import OURS, Figure, compare, quotient
from .session import Session, Setup, seconds_of, show_progress
from .worker import ARENA_BYTES, Job, Worker, WorkerError
from .workloads import Elementwise

PAGE_BYTES = 4096
STAGGER_BYTES = 21 * 64  # as in harness/arena.cpp, which says why
LOOP = "plain loop"
EAGER_METHODS = ("out", "allocating")


@dataclass(frozen=True)
class Outcome:
    case: Elementwise
    ours: float | None
    peers: dict[str, Timing]
    loop: float | None
    moved_bytes: int

    @property
    def ratio(self) -> float | None:
        return quotient(min((timing.seconds for timing in self.peers.values()), default=None), self.ours)

    @property
    def share(self) -> float | None:
        """Of the plain loop's bandwidth."""
        return quotient(self.loop, self.ours)

    @property
    def at_limit(self) -> bool:
        return at_limit(self.share, self.ratio)

    @property
    def bytes_per_second(self) -> float | None:
        return quotient(self.moved_bytes, self.ours)

    def figure(self, setup: Setup, group: str, name: str) -> Figure:
        """Without peers, the plain loop is the baseline."""
        seconds = {OURS: self.ours} | {title: timing.seconds for title, timing in self.peers.items()}
        baselines = list(self.peers) or [LOOP]
        return compare(
            str(setup), group, name, seconds | {LOOP: self.loop}, baselines, bytes=self.moved_bytes
        )


def room_for(operand_bytes: int) -> int:
    """From the start of one operand to that of the next."""
    return -(-operand_bytes // PAGE_BYTES) * PAGE_BYTES + STAGGER_BYTES


class Problem:
    """A case whose operands have their places, and whose inputs have their values."""

    def __init__(self, case: Elementwise, judge: Worker) -> None:
        self._text = case.one_line
        self._judge = judge
        self._free = 0
        words = case.operands.split()
        self.inputs = [self._place(word) for word in words if not word.startswith("=")]
        self.outputs: list[Operand] = []
        judge.start()
        results = judge.ask("expect", *self.python_job[1:])
        placed = map(self._place, [word[1:] for word in words if word.startswith("=")] or results)
        self.outputs = [output for output in placed if isinstance(output, Operand)]
        judge.ask("spoil", *self.python_job[1:])

    def _place(self, word: str) -> Operand | Number:
        operand = parse_operand(word)
        if not isinstance(operand, Operand):
            return operand
        operand = operand.at(self._free)
        self._free += room_for(operand.end - self._free)
        if self._free > ARENA_BYTES:
            raise WorkerError(f"the operands exceed {ARENA_BYTES >> 30} GiB")
        return operand

    @property
    def tensors(self) -> list[Operand]:
        return [each for each in (*self.inputs, *self.outputs) if isinstance(each, Operand)]

    @property
    def python_job(self) -> Job:
        inputs = (
            f"{x.spelling}@{x.address}" if isinstance(x, Operand) else str(x).lower() for x in self.inputs
        )
        return ("function", self._text, *inputs, *(f"={y.spelling}@{y.address}" for y in self.outputs))

    @property
    def shapejit_job(self) -> Job:
        outputs = (job_field(output, is_output=True) for output in self.outputs)
        return ("function", self._text, *map(job_field, self.inputs), *outputs)

    @property
    def loop_job(self) -> Job:
        inputs = [each for each in self.inputs if isinstance(each, Operand)]
        half = (len(inputs) + 1) // 2
        groups = (inputs[:half], inputs[half:], self.outputs)
        spans = (
            (group[0].address, group[-1].end - group[0].address) if group else (0, 0) for group in groups
        )
        return ("stream", *(str(number) for span in spans for number in span))

    def verify(self) -> None:
        self._judge.ask("judge", *self.python_job[1:])


def race_functions(
    session: Session,
    cases: Sequence[Elementwise],
    setup: Setup,
    pace: Pace,
    peers: Sequence[Library] = ARRAY_PEERS,
) -> list[Outcome]:
    """With --warm, it only has the peers that compile fill their caches."""
    peers = [peer for peer in peers if session.uses(peer)]
    judge = session.worker(TORCH.launches(setup.threads, setup.avx2)[0])
    native = [*session.workers(SHAPEJIT, setup.threads, setup.avx2), _loop_worker(session, setup)]
    outcomes = []
    for index, case in enumerate(cases, 1):
        title = f"[{index}/{len(cases)}] {case.name}, {setup}"
        if session.options.warm and not any(peer in COMPILING_PEERS for peer in peers):
            break
        try:
            for worker in native:  # A pool's warm-up would overwrite the inputs, so it comes first.
                worker.start()
            problem = Problem(case, judge)
            entries = _entries(session, problem, setup, peers)
            if session.options.warm:
                show_progress(f"compiling {title}")
                _compile(entries)
                continue
        except WorkerError as error:
            session.record_failure(f"{title}: the reference", str(error), ours=True)
            outcomes.append(Outcome(case, None, {}, None, 0))
            continue
        timings = session.race(title, entries, pace)
        ours, loop = seconds_of(timings, SHAPEJIT.title), seconds_of(timings, LOOP)
        peer_timings = {peer.title: timings[peer.title] for peer in peers if peer.title in timings}
        outcomes.append(Outcome(case, ours, peer_timings, loop, sum(x.stored_bytes for x in problem.tensors)))
    return outcomes


def _entries(session: Session, problem: Problem, setup: Setup, peers: Sequence[Library]) -> list[Entry]:
    def entries_of(library: Library, job: Job, method: str | None = None) -> list[Entry]:
        entry = functools.partial(
            Entry, rivals=None if library is SHAPEJIT else "peers", verify=problem.verify
        )
        workers = session.workers(library, setup.threads, setup.avx2)
        return [entry(library.title, worker, job, method) for worker in workers]

    entries = entries_of(SHAPEJIT, problem.shapejit_job)
    # Eager and compiled PyTorch share a program, which holds one job at a time.
    torch_job = (
        ("compiled-function", *problem.python_job[1:]) if TORCH_COMPILE in peers else problem.python_job
    )
    for peer in peers:
        if peer is TORCH:
            entries += [entry for method in EAGER_METHODS for entry in entries_of(peer, torch_job, method)]
        elif peer is TORCH_COMPILE:
            entries += entries_of(peer, torch_job, "compiled")
        else:
            entries += entries_of(peer, problem.python_job)
    return [*entries, Entry(LOOP, _loop_worker(session, setup), problem.loop_job)]


def _loop_worker(session: Session, setup: Setup) -> Worker:
    return session.worker(limits_launch(setup.threads, setup.avx2))


def _compile(entries: Sequence[Entry]) -> None:
    for entry in entries:
        if entry.label in {peer.title for peer in COMPILING_PEERS}:
            entry.worker.start()
            entry.worker.prepare(entry.job)
