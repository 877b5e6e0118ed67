"""A benchmark program, kept running and told what to time.

A command is one line of tab-separated fields on the program's standard input. The reply is one line: "ok"
and the fields below, or "error" and a message. A program in any language can take part.

    describe                                     the library's version
    prepare JOB...                               the names of its methods for the job, if it has any
    check METHOD                                 nothing; it is an error if one call gives a wrong answer
    time METHOD CALLS SAMPLES SERIAL_SECONDS     for each sample, the seconds that one of its calls took

If SERIAL_SECONDS is not 0, each call follows that much busy waiting, which is not timed.
After `check` of a "function" job, array_programs/judge.py looks at the outputs.
"""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

Job = tuple[str, ...]

ARENA_BYTES = 4 << 30  # as in harness/arena.cpp
# The threads of a new pool often start on one core, and take this long to spread out.
POOL_WARM_UP_SECONDS = 0.4
POOL_WARM_UP_JOB = ("matmul", "f32", "16", "128", "128", "128", "nn", "0")


class WorkerError(Exception):
    """A program gave a wrong answer, refused a command or crashed."""


@dataclass(frozen=True)
class Launch:
    """How to start a program. It is also given "--serve" and the descriptor of the operands' memory."""

    command: tuple[str, ...]
    settings: tuple[tuple[str, str], ...] = ()
    threads: int = 1
    pin_threads: bool = False  # does for another pool what OMP_PROC_BIND does for OpenMP's


def create_arena() -> int:
    """The file in memory that every program maps for its operands."""
    descriptor = os.memfd_create("operands")
    os.ftruncate(descriptor, ARENA_BYTES)
    return descriptor


class Worker:
    """The program is stopped whenever it is not being asked something, so its idle threads cannot spin."""

    def __init__(
        self, launch: Launch, cpus: Sequence[int], arena: int, environment: Mapping[str, str]
    ) -> None:
        self.launch = launch
        self._cpus = cpus[: launch.threads]
        self._arena = arena
        self._environment = {**environment, **dict(launch.settings)}
        self._process: subprocess.Popen[str] | None = None
        self._job: Job | None = None
        self._methods: list[str] = []
        self._pinned: set[int] = set()

    def ask(self, *command: object) -> list[str]:
        with self._running():
            return self._ask(*command)

    def describe(self) -> str:
        return self.ask("describe")[0]

    def prepare(self, job: Job) -> list[str]:
        """The methods for the job, which the commands that follow refer to."""
        with self._running():
            if job != self._job:
                self._job = None
                self._methods = self._ask("prepare", *job)
                self._job = job
            return self._methods

    def check(self, method: str) -> None:
        self.ask("check", method)

    def time(self, method: str, calls: int, samples: int, serial_seconds: float = 0) -> list[float]:
        with self._running():
            self._pin_new_threads()
            return [float(field) for field in self._ask("time", method, calls, samples, serial_seconds)]

    def start(self) -> None:
        """Starts the program unless it is alive, and forgets its job, whose operands others overwrite."""
        self._job = None
        if self._process is not None:
            return

        def enter() -> None:
            os.sched_setaffinity(0, self._cpus)
            os.setpgrp()  # If the driver is killed, the kernel hangs up on a stopped group that it leaves.

        self._process = subprocess.Popen(
            [*self.launch.command, "--serve", str(self._arena)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=self._environment,
            pass_fds=[self._arena],
            preexec_fn=enter,
        )
        self._pinned.clear()
        with self._running():
            self._ask("describe")
            if self.launch.threads > 1:
                self._warm_up_pool()

    @property
    def alive(self) -> bool:
        return self._process is not None

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _warm_up_pool(self) -> None:
        methods = self._ask("prepare", *POOL_WARM_UP_JOB)
        deadline = time.monotonic() + POOL_WARM_UP_SECONDS
        while methods and time.monotonic() < deadline:
            for method in methods:
                self._ask("time", method, 10, 1, 0)

    def _pin_new_threads(self) -> None:
        if not self.launch.pin_threads or self._process is None:
            return
        main = self._process.pid
        threads = {int(name) for name in os.listdir(f"/proc/{main}/task")}
        if threads == self._pinned:
            return
        for index, thread in enumerate([main, *sorted(threads - {main})]):
            os.sched_setaffinity(thread, [self._cpus[index % len(self._cpus)]])
        self._pinned = threads

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        if self._process is None:
            raise WorkerError("its program has ended")
        self._process.send_signal(signal.SIGCONT)
        try:
            yield
        finally:
            if self._process is not None and self._process.poll() is None:
                self._process.send_signal(signal.SIGSTOP)
                os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def _ask(self, *command: object) -> list[str]:
        process = self._process
        assert process is not None and process.stdin is not None and process.stdout is not None
        with contextlib.suppress(BrokenPipeError):
            print(*command, sep="\t", file=process.stdin, flush=True)
        status, *fields = process.stdout.readline().rstrip("\n").split("\t")
        if status == "ok":
            return fields
        if status == "error":
            raise WorkerError(" ".join(fields))
        self.close()
        if status:
            raise WorkerError(f"its program printed {status!r}")
        code = process.returncode
        raise WorkerError(f"its program ended: {signal.strsignal(-code) if code < 0 else f'status {code}'}")
