"""What a call costs besides its arithmetic, and what new code costs."""

from dataclasses import dataclass

from ..libraries import LIBXSMM, ONEDNN, SHAPEJIT, Library
from ..race import Entry, Pace
from ..report import OURS, Report, Table, at_most, compare, duration, number, quotient
from ..session import Session, seconds_of
from ..worker import Job
from ..workloads import Matmul

CALL = Matmul("fixed", "4x4x4", "f32", 1, 4, 4, 4).job("call")
NEW_SHAPES = ("new-shapes",)
NEW_FUNCTIONS = ("new-functions",)
REPEATED = Pace(seconds=0.7, rounds=6)
# A fixed number of rounds, so that every library meets the same shapes.
EACH_NEW = Pace(seconds=0, rounds=20, single_calls=15)
EACH_LONG = Pace(seconds=0, rounds=3, single_calls=3)
OPERATOR_COUNTS = (100, 1_000, 10_000)
# The most that the time for each operator may grow with ten times as many. Quadratic work would give 10.
LINEAR_GROWTH = 2


@dataclass(frozen=True)
class Cost:
    name: str
    pace: Pace
    ours: tuple[Job, str]  # a job and its method
    theirs: tuple[Job, str]
    yardstick: Library
    target: float | None  # the most that our time may be over the yardstick's


COSTS = (
    Cost("cached `sj_call`, 4x4x4", REPEATED, (CALL, "lookup"), (CALL, "lookup"), LIBXSMM, 0.6),
    Cost("`sj_run`, 4x4x4", REPEATED, (CALL, "handle"), (CALL, "handle"), LIBXSMM, 0.6),
    Cost(
        "new shape to first result",
        EACH_NEW,
        (NEW_SHAPES, "first-result"),
        (NEW_SHAPES, "first-result"),
        LIBXSMM,
        1.25,
    ),
    Cost(
        "compiling ten operators", EACH_NEW, (NEW_FUNCTIONS, "compile"), (NEW_SHAPES, "create"), ONEDNN, 0.1
    ),
    Cost(
        "the same, with parsing",
        EACH_NEW,
        (NEW_FUNCTIONS, "parse-and-compile"),
        (NEW_SHAPES, "create"),
        ONEDNN,
        None,
    ),
)


def run(session: Session) -> Report:
    libraries = (SHAPEJIT, LIBXSMM, ONEDNN)
    table = Table(
        "Fixed costs:", ("Cost", *(library.title for library in libraries), "Yardstick", "Ours over it")
    )
    report = Report([table])
    for cost in COSTS:
        entries = [
            Entry(library.title, worker, *(cost.ours if library is SHAPEJIT else cost.theirs))
            for library in libraries
            for worker in session.workers(library)
        ]
        timings = session.race(cost.name, entries, cost.pace)
        seconds = {library.title: seconds_of(timings, library.title) for library in libraries}
        report.figures.append(compare("1 thread", "fixed", cost.name, seconds, [cost.yardstick.title]))
        ratio, times = quotient(seconds[OURS], seconds[cost.yardstick.title]), map(duration, seconds.values())
        table.rows.append((cost.name, *times, cost.yardstick.title, number(ratio, 3)))
        if cost.target is not None:
            report.verdicts.append(
                at_most(f"{cost.name}: time over {cost.yardstick.title}'s", ratio, cost.target)
            )
    _add_long_functions(session, report)
    return report


def _add_long_functions(session: Session, report: Report) -> None:
    table = Table("Parsing and compiling a long function:", ("Operators", "Time", "For each operator"))
    each = []
    for count in OPERATOR_COUNTS:
        job = ("long-functions", str(count))
        entries = [Entry(SHAPEJIT.title, w, job, "parse-and-compile") for w in session.workers(SHAPEJIT)]
        seconds = seconds_of(session.race(f"{count} operators", entries, EACH_LONG), SHAPEJIT.title)
        each.append(quotient(seconds, count))
        table.rows.append((f"{count:,}", duration(seconds), duration(each[-1])))
        report.figures.append(
            compare("1 thread", "long", f"a function of {count:,} operators", {OURS: seconds}, [])
        )
    report.tables.append(table)
    subject = (
        f"compile time for each of {OPERATOR_COUNTS[-1]:,} operators, over that of {OPERATOR_COUNTS[-2]:,}"
    )
    report.verdicts.append(at_most(subject, quotient(each[-1], each[-2]), LINEAR_GROWTH))
