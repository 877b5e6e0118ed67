"""The working tree against another commit: the same program, built once with each library."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from .libraries import SHAPEJIT
from .operands import job_field, parse_operand
from .race import Entry, Pace
from .random_layouts import random_layouts
from .ratios import group_table, worst_first
from .report import Report, Table, at_least, duration, number, quotient
from .session import Session, Setup, seconds_of
from .suites import fixed_costs
from .suites.epilogue import EPILOGUES
from .worker import Job, WorkerError
from .workloads import Elementwise, Matmul, elementwise_table, linear_layers, matmul_table, random_matmuls

TABLE_PACE = Pace(seconds=0.35, rounds=6)
RANDOM_PACE = Pace(seconds=0.08, rounds=4)
LISTED = 10
TARGET = 0.98  # the least geometric mean of a group


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    spelling: str
    job: Job
    method: str = "kernel"
    pace: Pace | None = None  # if it is not the suite's


@dataclass(frozen=True)
class Outcome:
    case: Case
    ours: float | None
    theirs: float | None
    at_limit: bool = False

    @property
    def ratio(self) -> float | None:
        return quotient(self.theirs, self.ours)


def _products(products: Sequence[Matmul], kind: str = "matmul", method: str = "kernel") -> list[Case]:
    return [Case(each.group, each.name, each.spelling, each.job(kind), method) for each in products]


def _functions(functions: Sequence[Elementwise]) -> list[Case]:
    def job(function: Elementwise) -> Job:
        words = function.operands.split()
        fields = (job_field(parse_operand(word.removeprefix("=")), word.startswith("=")) for word in words)
        return ("compared-function", function.one_line, *fields)

    return [Case(each.group, each.name, each.spelling, job(each)) for each in functions]


def _bf16(session: Session) -> list[Case]:
    products = session.options.shapes or [each for each in matmul_table() if each.group == "model"]
    return _products([dataclasses.replace(each, dtype="bf16") for each in products])


def _epilogues(session: Session) -> list[Case]:
    products = session.options.shapes or [each for each in matmul_table() if each.name == "bert-linear"]
    return [
        dataclasses.replace(case, name=f"{case.name}-{method}")
        for method in EPILOGUES
        for case in _products(products, "epilogue", method)
    ]


def _packed(session: Session) -> list[Case]:
    return [
        Case(group, f"{each.name}-{each.dtype}-{method}", each.spelling, each.job("packed"), method)
        for group, method in (("product", "packed"), ("packing", "pack"))
        for each in session.options.shapes or linear_layers()
    ]


def _fixed_costs(_: Session) -> list[Case]:
    return [Case(cost.name, cost.name, cost.name, *cost.ours, cost.pace) for cost in fixed_costs.COSTS]


@dataclass(frozen=True)
class Suite:
    cases: Callable[[Session], list[Case]]
    threads: tuple[int, ...] = (1, 2)
    is_random: bool = False


SUITES = {
    "matmul": Suite(lambda s: _products(s.options.shapes or matmul_table())),
    "bf16": Suite(_bf16),
    "epilogue": Suite(_epilogues, (1,)),
    "packed": Suite(_packed),
    "functions": Suite(lambda s: _functions(s.options.functions or elementwise_table())),
    "tenfold": Suite(lambda _: _functions(elementwise_table("elementwise-tenfold.tsv")), (2,)),
    "attention": Suite(lambda _: _functions(elementwise_table("attention.tsv"))),
    "fixed": Suite(_fixed_costs, (1,)),
    "sweep": Suite(lambda s: _products(random_matmuls(s.options.count_or(), s.options.seed)), (1,), True),
    "layouts": Suite(lambda s: _functions(random_layouts(s.options.count_or(), s.options.seed)), (1,), True),
}


def race_commit(session: Session, name: str, program: Path) -> Report:
    """Runs a suite against the other commit's `program`."""
    suite, options = SUITES[name], session.options
    cases = [case for case in suite.cases(session) if options.selects(case.group, case.name)]
    report = Report()
    for threads in options.thread_counts(default=suite.threads) if cases else []:
        setup = Setup(threads, options.avx2)
        outcomes = _race(session, program, cases, setup, RANDOM_PACE if suite.is_random else TABLE_PACE)
        if suite.is_random and len(outcomes) > 2 * LISTED:
            # The extremes of hundreds of brief races are partly luck, so they run again for longer, in new
            # processes. Repeating only the slowest would raise the mean.
            extremes = [outcome.case for outcome in outcomes[:LISTED] + outcomes[-LISTED:]]
            outcomes = outcomes[LISTED:-LISTED] + _race(session, program, extremes, setup, TABLE_PACE)
            outcomes.sort(key=worst_first)
        _add_tables(report, f"{name}, {setup}", outcomes, str(options.against), suite.is_random)
    return report


def _race(session: Session, program: Path, cases: Sequence[Case], setup: Setup, pace: Pace) -> list[Outcome]:
    """The slowest first."""
    launch = SHAPEJIT.launches(setup.threads, setup.avx2)[0]
    ours, theirs = (
        session.worker(launch),
        session.worker(dataclasses.replace(launch, command=(str(program),))),
    )
    outcomes = []
    for index, case in enumerate(cases, 1):
        kind, *fields = case.job
        their_job = ("recorded-function", *fields) if kind == "compared-function" else case.job
        try:
            theirs.start()
            theirs.prepare(their_job)
        except WorkerError as error:  # An older commit may lack an operator, which is no fault of ours.
            session.record_failure(f"{case.name}: the other commit", str(error), ours=False)
            outcomes.append(Outcome(case, None, None))
            continue
        # Entries are checked in order, so the other commit records its results before ours are compared.
        entries = [
            Entry("the other commit", theirs, their_job, case.method),
            Entry(SHAPEJIT.title, ours, case.job, case.method),
        ]
        timings = session.race(f"[{index}/{len(cases)}] {case.name}, {setup}", entries, case.pace or pace)
        their_time, our_time = (seconds_of(timings, entry.label) for entry in entries)
        outcomes.append(Outcome(case, our_time, their_time))
    session.end_programs()
    return sorted(outcomes, key=worst_first)


def _add_tables(report: Report, what: str, outcomes: Sequence[Outcome], other: str, spelled: bool) -> None:
    slowest = Table(f"The slowest cases, {what}:", ("Group", "Case", other, "Ours", "Ratio"))
    for each in outcomes[:LISTED]:
        name = each.case.spelling if spelled else each.case.name
        slowest.rows.append(
            (each.case.group, name, *map(duration, (each.theirs, each.ours)), number(each.ratio))
        )
    report.tables += [slowest, group_table(f"The time of {other} over ours, {what}:", outcomes, spelled)]
    for group in sorted({each.case.group for each in outcomes}):
        members = [each for each in outcomes if each.case.group == group]
        ratios = [each.ratio for each in members if each.ratio]
        mean = geometric_mean(ratios) if len(ratios) == len(members) else None
        worst = f" (worst: {members[0].case.name}, {number(members[0].ratio)})" if len(members) > 1 else ""
        report.verdicts.append(at_least(f"{what}: {group}{worst}", mean, TARGET))
