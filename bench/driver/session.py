"""What every suite is given: the options, running programs, and a way to race them."""

import dataclasses
import sys
import time
from collections.abc import Sequence

from .libraries import SHAPEJIT, Library, clean_environment
from .machine import cores, stolen_seconds
from .options import Options
from .race import Entry, Pace, Timing, race
from .report import thread_count
from .worker import Launch, Worker, create_arena

# A host that withholds a virtual machine's cores makes every pool of threads look many times slower.
MOST_STOLEN_SHARE = 0.2
STOLEN_TICK_SECONDS = 0.01
ATTEMPTS = 6


@dataclasses.dataclass(frozen=True)
class Setup:
    threads: int
    avx2: bool

    def __str__(self) -> str:
        return thread_count(self.threads) + (", AVX2" if self.avx2 else "")


# Where most targets hold.
JUDGED = Setup(2, avx2=False)


class Session:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.failures: list[str] = []
        self.shapejit_failed = False
        self._arena = create_arena()
        self._workers: dict[Launch, Worker] = {}

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.end_programs()

    def uses(self, library: Library) -> bool:
        return library.name in self.options.libraries and library.built

    def worker(self, launch: Launch) -> Worker:
        if launch not in self._workers:
            self._workers[launch] = Worker(launch, cores(), self._arena, clean_environment())
        return self._workers[launch]

    def workers(self, library: Library, threads: int = 1, avx2: bool = False) -> list[Worker]:
        """Its programs for so many threads: none if it is missing or was left out."""
        launches = library.launches(threads, avx2 or self.options.avx2) if self.uses(library) else []
        return [self.worker(launch) for launch in launches]

    def race(self, title: str, entries: Sequence[Entry], pace: Pace) -> dict[str, Timing]:
        """Shows `title` as progress, and records whatever fails."""

        def on_failure(entry: Entry, message: str) -> None:
            self.record_failure(f"{title}: {entry.label}", message, entry.label.startswith(SHAPEJIT.title))

        show_progress(title)
        effort = self.options.effort
        rounds = max(2, round(pace.rounds * effort))
        pace = dataclasses.replace(pace, seconds=pace.seconds * effort, rounds=rounds)
        if pace.single_calls:  # These use up new shapes and lengths, so they cannot be repeated.
            return race(entries, pace, on_failure)
        for attempt in range(ATTEMPTS):
            time.sleep(2**attempt - 1)
            start, stolen, failures = time.monotonic(), stolen_seconds(), len(self.failures)
            timings = race(entries, pace, on_failure)
            allowed = MOST_STOLEN_SHARE * (time.monotonic() - start) + STOLEN_TICK_SECONDS
            if stolen_seconds() - stolen <= allowed or len(self.failures) > failures:
                return timings
            show_progress(f"{title}: the host withheld the cores")
        self.record_failure(title, f"the host withheld the cores in each of {ATTEMPTS} races", ours=False)
        return timings

    def record_failure(self, subject: str, message: str, ours: bool) -> None:
        """`ours` says that shapejit has no checked figure, which fails the run."""
        self.failures.append(f"{subject}: {message}")
        self.shapejit_failed |= ours
        show_progress(f"FAILED {self.failures[-1]}\n")

    def end_programs(self) -> None:
        for worker in self._workers.values():
            worker.close()


def show_progress(text: str) -> None:
    """Overwrites the line on a terminal."""
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
    elif text:
        print(text.rstrip(), file=sys.stderr)


def seconds_of(timings: dict[str, Timing], label: str) -> float | None:
    return timings[label].seconds if label in timings else None
