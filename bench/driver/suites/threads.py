"""Whether a second thread ever hurts, and how much it helps."""

import dataclasses
from dataclasses import dataclass

from ..libraries import SHAPEJIT
from ..limits import AT_LIMIT, limit_entries, read_limits
from ..machine import cores
from ..race import Entry, Pace
from ..report import OURS, Figure, Report, Table, at_least, at_most, compare, duration, number, quotient
from ..session import Session, seconds_of
from ..worker import Job
from ..workloads import Matmul

LONE = Pace(seconds=0, rounds=21, single_calls=1, serial_seconds=0.02)
BACK_TO_BACK = Pace(seconds=0.5, rounds=6)
LONE_TARGET = 1.15
SPEED_UP_TARGET = 1.7
SPEED_UP_FROM_SECONDS = 50e-6


@dataclass(frozen=True)
class Case:
    name: str
    job: Job
    flops: int
    operand_bytes: tuple[int, ...]


def _cases() -> list[Case]:
    shapes = [(1, n) for n in (64, 96, 128, 160, 192, 256, 384, 512)] + [(512, 16), (64, 64)]
    products = [Matmul("", f"matmul-{batch}x{n}", "f32", batch, n, n, n) for batch, n in shapes]
    cases = [Case(case.name, case.job(), case.flops, case.operand_bytes) for case in products]
    counts = (1 << exponent for exponent in (14, 16, 17, 18, 19, 20, 22))
    return cases + [
        Case(f"mul-{count}", ("multiply", str(count)), count, (4 * count,) * 3) for count in counts
    ]


def run(session: Session) -> Report:
    if len(cores()) < 2 or not session.uses(SHAPEJIT):
        return Report(notes=["Comparing thread counts takes shapejit and two cores."])
    header = (
        "Case",
        "Lone, 1",
        "Lone, 2",
        "2 over 1",
        "Back to back, 1",
        "Back to back, 2",
        "Speed-up",
        "Limit's",
    )
    table = Table("One thread and two, in f32:", header)
    report = Report([table])
    lone_costs, speed_ups, limited = {}, {}, set()
    for case in (case for case in _cases() if session.options.selects("threads", case.name)):
        lone = _time_lone(session, case)
        busy, allowed = _time_back_to_back(session, case)
        cost, speed_up = quotient(lone[1], lone[0]), quotient(busy[0], busy[1])
        times = (*map(duration, lone), number(cost), *map(duration, busy))
        table.rows.append((case.name, *times, number(speed_up), number(allowed)))
        length = "from" if (busy[0] or 0) >= SPEED_UP_FROM_SECONDS else "under"
        report.figures.append(_figure("lone calls", case, lone))
        limit = allowed and round(allowed, 2)
        report.figures.append(_figure(f"back to back, {length} 50 µs", case, busy, speed_up_of_limit=limit))
        if cost:
            lone_costs[case.name] = cost
        if speed_up and (busy[0] or 0) >= SPEED_UP_FROM_SECONDS:
            speed_ups[case.name] = speed_up
            if allowed and speed_up >= AT_LIMIT * allowed:
                limited.add(case.name)

    if lone_costs:
        worst = max(lone_costs, key=lone_costs.__getitem__)
        subject = f"lone call, time on 2 threads over 1: worst case ({worst})"
        report.verdicts.append(at_most(subject, lone_costs[worst], LONE_TARGET))
    if speed_ups:
        worst = min(speed_ups, key=speed_ups.__getitem__)
        at_limit = all(name in limited for name, speed_up in speed_ups.items() if speed_up < SPEED_UP_TARGET)
        subject = f"calls of 50 µs and more, speed-up on 2 threads: worst case ({worst})"
        report.verdicts.append(at_least(subject, speed_ups[worst], SPEED_UP_TARGET, at_limit))
    return report


def _figure(group: str, case: Case, times: list[float | None], **facts: float | None) -> Figure:
    return compare(
        "2 threads", group, case.name, {OURS: times[1], "1 thread": times[0]}, ["1 thread"], **facts
    )


def _entries(session: Session, case: Case, pin_threads: bool) -> list[Entry]:
    launches = (SHAPEJIT.launches(threads, session.options.avx2)[0] for threads in (1, 2))
    workers = (session.worker(dataclasses.replace(launch, pin_threads=pin_threads)) for launch in launches)
    return [Entry(_label(worker.launch.threads), worker, case.job) for worker in workers]


def _label(threads: int) -> str:
    return f"{SHAPEJIT.title} on {threads}"


def _time_lone(session: Session, case: Case) -> list[float | None]:
    """Threads are not pinned here: where the system wakes a sleeping one is part of the cost."""
    timings = session.race(f"{case.name}, lone calls", _entries(session, case, pin_threads=False), LONE)
    return [seconds_of(timings, _label(threads)) for threads in (1, 2)]


def _time_back_to_back(session: Session, case: Case) -> tuple[list[float | None], float | None]:
    """The times on one thread and on two, and the speed-up of the limit that binds."""
    entries = _entries(session, case, pin_threads=True)
    for threads in (1, 2):
        entries += limit_entries(session, case.operand_bytes, threads, session.options.avx2)
    timings = session.race(f"{case.name}, back to back", entries, BACK_TO_BACK)
    one, two = (
        max(limits.fma_seconds(case.flops, "f32"), limits.stream_seconds) if limits else None
        for limits in (read_limits(timings, 1), read_limits(timings, 2))
    )
    return [seconds_of(timings, _label(threads)) for threads in (1, 2)], quotient(one, two)
