"""The seed group against a loop compiled for each shape."""

from ..libraries import LOOPS, SHAPEJIT
from ..operands import job_field, parse_operand
from ..race import Entry, Pace
from ..report import Report, at_least, compare, figure_table
from ..session import Session, seconds_of
from ..workloads import elementwise_table

PACE = Pace(seconds=0.6, rounds=6)
TARGET = 1.0


def run(session: Session) -> Report:
    cases = [c for c in elementwise_table() if c.group == "seed" and session.options.selects(c.group, c.name)]
    figures = []
    for index, case in enumerate(cases, 1):
        job = (
            "seed",
            case.name,
            case.function,
            *(job_field(parse_operand(x)) for x in case.operands.split()),
        )
        entries = [
            Entry(lib.title, worker, job) for lib in (SHAPEJIT, LOOPS) for worker in session.workers(lib)
        ]
        timings = session.race(f"[{index}/{len(cases)}] {case.name}", entries, PACE)
        seconds = {library.title: seconds_of(timings, library.title) for library in (SHAPEJIT, LOOPS)}
        figures.append(compare("1 thread", "seed, against compiled loops", case.name, seconds, [LOOPS.title]))
    if not figures:
        return Report()
    worst = min(figures, key=lambda figure: figure.ratio or 0)
    verdict = at_least(f"elementwise against plain loops: worst case ({worst.case})", worst.ratio, TARGET)
    return Report([figure_table("Time of a call:", figures)], verdicts=[verdict], figures=figures)
