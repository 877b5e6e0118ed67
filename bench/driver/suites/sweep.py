"""Random shapes and layouts of the table's kinds, which show whether the rules hold beyond its rows."""

from ..matmul_race import outcome_table, race_matmuls
from ..race import Pace
from ..ratios import group_table
from ..report import Report
from ..session import Session, Setup
from ..workloads import random_matmuls

PACE = Pace(seconds=0.12, rounds=4)
# The worst of hundreds of brief races are partly bad luck, so they run again for longer.
SECOND_PACE = Pace(seconds=0.4, rounds=6)
LISTED = 20


def run(session: Session) -> Report:
    options = session.options
    cases = [c for c in random_matmuls(options.count_or(), options.seed) if options.selects(c.group, c.name)]
    report = Report()
    for threads in options.thread_counts(default=(1,)):
        setup = Setup(threads, options.avx2)
        outcomes = sorted(race_matmuls(session, cases, setup, PACE), key=lambda outcome: outcome.ratio or 0)
        outcomes[:LISTED] = race_matmuls(session, [o.case for o in outcomes[:LISTED]], setup, SECOND_PACE)
        outcomes.sort(key=lambda outcome: outcome.ratio or 0)
        what = f"{len(cases)} random shapes (seed {options.seed}), {setup}"
        report.tables.append(
            outcome_table(f"GFLOP/s, the worst of {what}:", outcomes[:LISTED], by_shape=True)
        )
        report.summaries.append(group_table(f"Ratios by kind, {what}:", outcomes, by_shape=True))
        report.figures += [o.figure(setup, o.case.group, o.case.spelling) for o in outcomes[:LISTED]]
    return report
