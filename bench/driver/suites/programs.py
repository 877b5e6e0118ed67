"""Short fused programs against torch.compile, JAX and Numba. Every time includes allocating the result."""

import dataclasses

from ..fused_programs import PROGRAMS, Program
from ..libraries import JAX, NUMBA, SHAPEJIT_IN_PYTHON, TORCH_COMPILE
from ..race import Entry, Pace
from ..ratios import Compared, group_table, judge_together
from ..report import Report, compare, figure_table
from ..session import JUDGED, Session, Setup, seconds_of

PACE = Pace(seconds=1.5, rounds=6)
WARMING_PACE = Pace(seconds=0, rounds=1)
MEAN_TARGET = 1.5
WORST_TARGET = 0.95
OURS, *PEERS = (
    dataclasses.replace(library, module=f"fused.in_{module}")
    for library, module in (
        (SHAPEJIT_IN_PYTHON, "shapejit"), (TORCH_COMPILE, "torch"), (JAX, "jax"), (NUMBA, "numba")
    )
)  # fmt: skip


def run(session: Session) -> Report:
    options = session.options
    programs = [each for each in PROGRAMS if options.selects(each.group, each.name)]
    report = Report()
    for threads in options.judged_thread_counts() if programs else ():
        setup = Setup(threads, options.avx2)
        outcomes = [_race(session, program, setup) for program in programs]
        figures = [outcome.figure for outcome in outcomes]
        report.figures += figures
        report.tables.append(figure_table(f"Times, fused programs, {setup}:", figures))
        report.tables.append(group_table(f"Ratios by program, {setup}:", outcomes))
        if setup == JUDGED:
            report.verdicts += judge_together(f"fused programs, {setup}", outcomes, MEAN_TARGET, WORST_TARGET)
        for peer in PEERS:
            for worker in (each for each in session.workers(peer, threads, setup.avx2) if each.alive):
                report.machine[peer.title] = worker.describe()
    return report


def _race(session: Session, program: Program, setup: Setup) -> Compared[Program]:
    entries = [
        Entry(library.title, worker, ("program", program.name), rivals=None if library is OURS else "peers")
        for library in (OURS, *PEERS)
        for worker in session.workers(library, setup.threads, setup.avx2)
    ]
    timings = session.race(
        f"{program.name}, {setup}", entries, WARMING_PACE if session.options.warm else PACE
    )
    seconds = {library.title: seconds_of(timings, library.title) for library in (OURS, *PEERS)}
    figure = compare(str(setup), program.group, program.name, seconds, [peer.title for peer in PEERS])
    return Compared(program, figure)
