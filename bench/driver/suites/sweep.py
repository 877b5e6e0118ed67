"""Random shapes and layouts of the table's kinds, which show whether the rules hold beyond its rows."""

from statistics import geometric_mean

from ..machine import has_avx512
from ..matmul_race import Outcome, outcome_table, race_matmuls
from ..race import Pace
from ..ratios import group_table, worst_first
from ..report import Report, Verdict, at_least
from ..session import Session, Setup
from ..workloads import random_matmuls

PACE = Pace(seconds=0.12, rounds=4)
# The worst of hundreds of brief races are partly bad luck, so they run again for longer.
SECOND_PACE = Pace(seconds=0.4, rounds=6)
SUSPECTS = 40
LISTED = 20
# Of each group on one thread: the least geometric mean, and the least ratio.
TARGETS = {"tiny": (4, 1), "small": (1.25, 0.95), "model": (1.12, 0.9), "large": (1.03, 0.9)}


def run(session: Session) -> Report:
    options = session.options
    cases = [c for c in random_matmuls(options.count_or(), options.seed) if options.selects(c.group, c.name)]
    caps = (False, True) if has_avx512() and not options.avx2 else (options.avx2,)
    report = Report()
    for setup in (Setup(threads, avx2) for threads in options.thread_counts(default=(1,)) for avx2 in caps):
        outcomes = sorted(race_matmuls(session, cases, setup, PACE), key=worst_first)
        outcomes[:SUSPECTS] = race_matmuls(session, [o.case for o in outcomes[:SUSPECTS]], setup, SECOND_PACE)
        outcomes.sort(key=worst_first)
        what = f"{len(cases)} random shapes (seed {options.seed}), {setup}"
        report.tables.append(
            outcome_table(f"GFLOP/s, the worst of {what}:", outcomes[:LISTED], by_shape=True)
        )
        report.summaries.append(group_table(f"Ratios by kind, {what}:", outcomes, by_shape=True))
        report.figures += [o.figure(setup, o.case.group, o.case.spelling) for o in outcomes[:LISTED]]
        report.verdicts += _judge(outcomes, setup) if setup.threads == 1 else []
    return report


def _judge(outcomes: list[Outcome], setup: Setup) -> list[Verdict]:
    verdicts = []
    for group, (mean, worst) in TARGETS.items():
        if ratios := [o.ratio for o in outcomes if o.ratio and o.case.group == group]:
            what = f"random matmuls, {setup}: {group}"
            verdicts.append(at_least(what, geometric_mean(ratios), mean))
            verdicts.append(at_least(f"{what}, worst case", min(ratios), worst))
    return verdicts
