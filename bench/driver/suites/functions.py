"""The elementwise table against the fastest array library of each case."""

from collections.abc import Sequence

from ..function_race import Outcome, race_functions
from ..libraries import ARRAY_PEERS, TORCH_COMPILE
from ..machine import ALREADY_AVX2, has_avx512
from ..race import Pace
from ..ratios import group_table, judge_ratios
from ..report import ABSENT, Report, Table, Verdict, at_least, duration, number
from ..session import JUDGED, Session, Setup, seconds_of
from ..workloads import Elementwise, elementwise_table

PACE = Pace(seconds=0.3, rounds=5)

# The least geometric mean of each group, and the least ratio of any case.
TARGETS = {"seed": 1.15, "layout": 1.5, "math": 1.8, "fused": 1.8, "rows": 1.8, "worst": 0.95}
# The least share of a plain loop's bandwidth, for the groups that memory bounds.
SHARE_TARGETS = {"seed": 0.85, "layout": 0.6}


def run(session: Session) -> Report:
    options = session.options
    cases = options.functions or [c for c in elementwise_table() if options.selects(c.group, c.name)]
    setups = [Setup(threads, options.avx2) for threads in options.thread_counts(default=(2, 1))]
    if has_avx512() and not (options.threads or options.avx2 or options.functions):
        setups.append(Setup(1, avx2=True))

    report = Report()
    for setup in setups if cases else []:
        outcomes = _measure(session, report, cases, setup)
        if setup == JUDGED:
            report.verdicts += judge_ratios(f"functions, {setup}", outcomes, TARGETS)
            report.verdicts += judge_shares(f"functions, {setup}", outcomes)
        session.end_programs()
    if cases and not has_avx512():
        report.notes.append(ALREADY_AVX2)
    return report


def run_attention(session: Session) -> Report:
    options = session.options
    cases = [c for c in elementwise_table("attention.tsv") if options.selects(c.group, c.name)]
    report = Report()
    for threads in options.judged_thread_counts():
        _measure(session, report, cases, Setup(threads, options.avx2))
    return report


def _measure(session: Session, report: Report, cases: Sequence[Elementwise], setup: Setup) -> list[Outcome]:
    outcomes = race_functions(session, cases, setup, PACE)
    report.tables.append(_outcome_table(f"Time of a call, {setup}:", outcomes))
    report.tables.append(group_table(f"Ratios by group, {setup}:", outcomes))
    report.figures += [o.figure(setup, o.case.group, o.case.name) for o in outcomes]
    report.machine = _versions(session, setup) | report.machine
    return outcomes


def judge_shares(subject: str, outcomes: Sequence[Outcome]) -> list[Verdict]:
    verdicts = []
    for group, target in SHARE_TARGETS.items():
        if members := [outcome for outcome in outcomes if outcome.case.group == group]:
            worst = min(members, key=lambda outcome: outcome.share or 0)
            what = f"{subject}: {group}, least share of a plain loop's bandwidth ({worst.case.name})"
            verdicts.append(at_least(what, worst.share, target))
    return verdicts


def _outcome_table(caption: str, outcomes: Sequence[Outcome]) -> Table:
    peers = [peer.title for peer in ARRAY_PEERS if any(peer.title in outcome.peers for outcome in outcomes)]
    table = Table(caption, ("Group", "Case", "shapejit", *peers, "Ratio", "Plain loop", "Of its bandwidth"))
    for outcome in outcomes:
        table.rows.append(
            (
                outcome.case.group,
                outcome.case.name,
                duration(outcome.ours) if outcome.ours else "failed" if outcome.loop else ABSENT,
                *(duration(seconds_of(outcome.peers, title)) for title in peers),
                number(outcome.ratio),
                duration(outcome.loop),
                number(outcome.share),
            )
        )
    return table


def _versions(session: Session, setup: Setup) -> dict[str, str]:
    return {
        peer.title: worker.describe()
        for peer in ARRAY_PEERS
        for worker in session.workers(peer, setup.threads, setup.avx2)
        if worker.alive and peer is not TORCH_COMPILE  # which is PyTorch's
    }
