"""Bytes per second beside a plain loop's: at ten times the table's sizes, and on random layouts."""

from collections.abc import Sequence
from statistics import quantiles

from ..function_race import Outcome, race_functions
from ..race import Pace
from ..random_layouts import random_layouts
from ..report import Report, Table, number, quotient
from ..session import Session, Setup
from ..workloads import elementwise_table
from .functions import judge_shares

TENFOLD_PACE = Pace(seconds=0.2, rounds=4)
SWEEP_PACE = Pace(seconds=0, rounds=2)
# The worst of hundreds of brief races are partly bad luck, so they run again for longer.
SECOND_PACE = Pace(seconds=0, rounds=6)
LISTED = 20


def run_tenfold(session: Session) -> Report:
    options = session.options
    cases = [c for c in elementwise_table("elementwise-tenfold.tsv") if options.selects(c.group, c.name)]
    report = Report()
    for threads in options.judged_thread_counts():
        setup = Setup(threads, options.avx2)
        outcomes = race_functions(session, cases, setup, TENFOLD_PACE, peers=())
        report.tables.append(_rate_table(f"At ten times the size, {setup}:", outcomes))
        report.figures += [o.figure(setup, f"{o.case.group}, tenfold", o.case.name) for o in outcomes]
        report.verdicts += judge_shares(f"at ten times the size, {setup}", outcomes)
    return report


def run_sweep(session: Session) -> Report:
    options = session.options
    cases = [c for c in random_layouts(options.count_or(), options.seed) if options.selects(c.group, c.name)]
    report = Report()
    for threads in options.thread_counts(default=(1,)):
        setup = Setup(threads, options.avx2)
        outcomes = sorted(race_functions(session, cases, setup, SWEEP_PACE, peers=()), key=_rate)
        again = [outcome.case for outcome in outcomes[:LISTED]]
        outcomes[:LISTED] = race_functions(session, again, setup, SECOND_PACE, peers=())
        outcomes.sort(key=_rate)
        what = f"{len(cases)} random layouts (seed {options.seed}), {setup}"
        report.tables.append(_rate_table(f"The slowest of {what}:", outcomes[:LISTED], spelled=True))
        report.summaries.append(_kind_table(f"Shares of a plain loop's bandwidth, {what}:", outcomes))
        report.figures += [o.figure(setup, o.case.group, o.case.spelling) for o in outcomes[:LISTED]]
    return report


def _rate(outcome: Outcome) -> float:
    return outcome.bytes_per_second or 0


def _rate_table(caption: str, outcomes: Sequence[Outcome], spelled: bool = False) -> Table:
    table = Table(caption, ("Group", "Case", "MB", "GB/s", "Plain loop", "Of its bandwidth"))
    for outcome in outcomes:
        case, gigabytes = outcome.case, outcome.moved_bytes / 1e9
        rates = (number(quotient(gigabytes, seconds), 1) for seconds in (outcome.ours, outcome.loop))
        name = case.spelling if spelled else case.name
        table.rows.append((case.group, name, number(1000 * gigabytes, 1), *rates, number(outcome.share)))
    return table


def _kind_table(caption: str, outcomes: Sequence[Outcome]) -> Table:
    table = Table(caption, ("Kind", "Cases", "Worst", "Lower quartile", "Median"))
    for kind in [*sorted({outcome.case.group for outcome in outcomes}), "all"]:
        shares = [o.share for o in outcomes if o.share and kind in (o.case.group, "all")]
        if len(shares) > 1:
            figures = (min(shares), *quantiles(shares, method="inclusive")[:2])
            table.rows.append((kind, str(len(shares)), *map(number, figures)))
    return table
