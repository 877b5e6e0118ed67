"""The matmul table against the fastest peer of each case."""

import dataclasses
from collections.abc import Sequence

from ..libraries import ONEDNN
from ..machine import ALREADY_AVX2, has_avx512, has_flag
from ..matmul_race import Outcome, outcome_table, race_matmuls
from ..race import Pace
from ..ratios import group_table, judge_ratios
from ..report import Report
from ..session import Session, Setup
from ..workloads import Matmul, matmul_table

PACE = Pace(seconds=0.9, rounds=6)

# The least geometric mean of each group, and the least ratio of any case.
TARGETS = {
    Setup(1, avx2=False): {"tiny": 2.5, "small": 1.04, "model": 1.15, "large": 1.05, "worst": 0.95},
    Setup(2, avx2=False): {"tiny": 2.0, "small": 1.0, "model": 1.1, "large": 1.0, "worst": 0.9},
    Setup(1, avx2=True): {"tiny": 1.0, "small": 1.0, "model": 1.0, "large": 1.0},
}
BF16_TARGETS = {"model": 1.0}


def run(session: Session) -> Report:
    report = Report()
    for threads in session.options.thread_counts(default=(1, 2)):
        setup = Setup(threads, session.options.avx2)
        _measure(session, report, "matmul", _cases(session), setup, TARGETS.get(setup, {}))
    return report


def run_avx2(session: Session) -> Report:
    if not has_avx512():
        return Report(notes=[ALREADY_AVX2])
    report = Report()
    for threads in session.options.thread_counts(default=(1,)):
        setup = Setup(threads, avx2=True)
        _measure(session, report, "matmul", _cases(session), setup, TARGETS.get(setup, {}))
    return report


def run_bf16(session: Session) -> Report:
    report = Report()
    cases = [dataclasses.replace(c, dtype="bf16") for c in _cases(session) if c.group in ("model", "given")]
    outcomes = []
    for threads in session.options.thread_counts(default=(1, 2)):
        setup = Setup(threads, session.options.avx2)
        outcomes += _measure(session, report, "bf16 matmul", cases, setup, BF16_TARGETS)
    if outcomes and session.uses(ONEDNN) and not any(outcome.peers for outcome in outcomes):
        report.notes.append(
            "oneDNN has no bf16 matmul for this instruction set, other than its reference loop."
        )
    elif outcomes and not has_flag("avx512_bf16"):
        report.notes.append("This processor has no bf16 instructions: both libraries convert to f32.")
    return report


def _cases(session: Session) -> list[Matmul]:
    options = session.options
    return options.shapes or [case for case in matmul_table() if options.selects(case.group, case.name)]


def _measure(
    session: Session,
    report: Report,
    title: str,
    cases: Sequence[Matmul],
    setup: Setup,
    targets: dict[str, float],
) -> list[Outcome]:
    outcomes = race_matmuls(session, cases, setup, PACE)
    report.tables.append(outcome_table(f"GFLOP/s, {title}, {setup}:", outcomes))
    report.tables.append(group_table(f"Ratios by group, {title}, {setup}:", outcomes))
    report.verdicts += judge_ratios(f"{title}, {setup}", outcomes, targets)
    for outcome in outcomes:
        case = outcome.case
        report.figures.append(
            outcome.figure(setup, case.group + ", bf16" * (case.dtype == "bf16"), case.name)
        )
    return outcomes
