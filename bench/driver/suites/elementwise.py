"""The seed group against a loop compiled for each shape."""

from ..libraries import LOOPS, SHAPEJIT
from ..operands import job_field, parse_operand
from ..race import Entry, Pace
from ..report import Report, Table, at_least, duration, number, quotient
from ..session import Session, seconds_of
from ..workloads import elementwise_table

PACE = Pace(seconds=0.6, rounds=6)
TARGET = 1.0


def run(session: Session) -> Report:
    cases = [c for c in elementwise_table() if c.group == "seed" and session.options.selects(c.group, c.name)]
    table = Table("Elementwise, 1 thread:", ("Case", "shapejit", "Plain loop", "Ratio"))
    ratios = {}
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
        ours, loop = seconds_of(timings, SHAPEJIT.title), seconds_of(timings, LOOPS.title)
        ratios[case.name] = quotient(loop, ours)
        table.rows.append((case.name, duration(ours), duration(loop), number(ratios[case.name])))
    if not ratios:
        return Report()
    worst = min(ratios, key=lambda name: ratios[name] or 0)
    subject = f"elementwise against plain loops: worst case ({worst})"
    return Report([table], verdicts=[at_least(subject, ratios[worst], TARGET)])
