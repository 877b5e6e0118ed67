"""Ordinary calls from Python beside NumPy and PyTorch, which show the cliffs between the tables' cases."""

from collections.abc import Sequence

from ..function_race import room_for
from ..libraries import NUMPY, SHAPEJIT, TORCH, calls_launch
from ..operands import Operand, parse_operand
from ..race import Entry, Pace
from ..random_calls import INDEXING_FAMILIES, random_calls
from ..ratios import Compared, group_table, judge_together
from ..report import Report, at_least, at_most, compare, figure_table
from ..session import JUDGED, Session, Setup, seconds_of
from ..worker import Job, WorkerError
from ..workloads import Elementwise

COUNT = 1000
INDEXING_COUNT = 400
# The worst of so many brief races are partly bad luck, so those under this ratio run again at a second pace.
SUSPECT_RATIO = 0.85
PACES = Pace(seconds=0, rounds=2, turn_seconds=0.4e-3), Pace(seconds=0, rounds=6, turn_seconds=1e-3)
INDEXING_PACES = Pace(seconds=0, rounds=4, turn_seconds=2e-3), Pace(seconds=0.3, rounds=8)
LISTED = 30
WORST_TARGET = 0.5
SLOW_RATIO = 0.77
INDEXING_TARGET = 1.3
MOST_SLOW_IN_1000 = 8
MALLOC_ALIGNMENT = 16  # all that NumPy's arrays have
PEERS = (NUMPY, TORCH)

Outcome = Compared[Elementwise]


def run(session: Session) -> Report:
    options = session.options
    drawn = options.functions or random_calls(options.count_or(COUNT), options.seed)
    outcomes, machine = _sweep(session, drawn, Setup(1, options.avx2), PACES)
    if not outcomes:
        return Report()

    what = f"{len(outcomes)} ordinary calls (seed {options.seed}), {Setup(1, options.avx2)}"
    slow = sum(_ratio(outcome) < SLOW_RATIO for outcome in outcomes)
    report = Report(figures=[outcome.figure for outcome in outcomes[: max(LISTED, slow)]], machine=machine)
    report.tables.append(figure_table(f"The worst of {what}:", report.figures))
    report.summaries.append(group_table(f"Ratios by family, {what}:", outcomes, by_shape=True))
    report.verdicts += [
        at_least(f"worst case ({outcomes[0].case.name})", outcomes[0].ratio, WORST_TARGET),
        at_most(f"calls in 1,000 below {SLOW_RATIO}", 1000 * slow / len(outcomes), MOST_SLOW_IN_1000),
    ]
    return report


def run_indexing(session: Session) -> Report:
    options = session.options
    drawn = options.functions or random_calls(
        options.count_or(INDEXING_COUNT), options.seed, INDEXING_FAMILIES
    )
    report = Report()
    for threads in options.judged_thread_counts():
        setup = Setup(threads, options.avx2)
        outcomes, report.machine = _sweep(session, drawn, setup, INDEXING_PACES)
        if not outcomes:
            continue
        what = f"{len(outcomes)} calls (seed {options.seed}), {setup}"
        figures = [outcome.figure for outcome in outcomes[:LISTED]]
        report.figures += figures
        report.tables.append(figure_table(f"The worst of {what}:", figures))
        report.summaries.append(group_table(f"Ratios by kind, {what}:", outcomes, by_shape=True))
        if setup == JUDGED:
            report.verdicts += judge_together(
                f"each call alone, {setup}", outcomes, INDEXING_TARGET, SLOW_RATIO
            )
    return report


def _sweep(
    session: Session, drawn: Sequence[Elementwise], setup: Setup, paces: tuple[Pace, Pace]
) -> tuple[list[Outcome], dict[str, str]]:
    """The calls that a peer can make too, the worst first, and the peers' versions."""
    cases = [case for case in drawn if session.options.selects(case.group, case.name)]
    if not cases or session.options.warm:
        return [], {}
    worker = session.worker(calls_launch(SHAPEJIT, setup.threads, setup.avx2))
    try:
        worker.start()
        machine = {"Ordinary calls": worker.describe()}
    except WorkerError as error:
        session.record_failure("the ordinary calls", str(error), ours=True)
        return [], {}
    outcomes = _race(session, cases, setup, paces[0])
    suspects = [outcome.case for outcome in outcomes if _ratio(outcome) < SUSPECT_RATIO]
    outcomes[: len(suspects)] = _race(session, suspects, setup, paces[1])
    return sorted((outcome for outcome in outcomes if outcome.ratio), key=_ratio), machine


def _ratio(outcome: Outcome) -> float:
    """A call that no peer can make is no suspect."""
    return outcome.ratio or float("inf")


def _race(session: Session, cases: Sequence[Elementwise], setup: Setup, pace: Pace) -> list[Outcome]:
    """The worst come first."""
    libraries = [library for library in (SHAPEJIT, *PEERS) if library.name in session.options.libraries]
    workers = [session.worker(calls_launch(each, setup.threads, setup.avx2)) for each in libraries]
    outcomes = []
    for index, case in enumerate(cases, 1):
        job = _job(case)
        entries = [
            Entry(library.title, worker, job, library.name, "peers" if library in PEERS else None)
            for library, worker in zip(libraries, workers, strict=True)
        ]
        timings = session.race(f"[{index}/{len(cases)}] {case.name}, {setup}", entries, pace)
        seconds = {library.title: seconds_of(timings, library.title) for library in libraries}
        figure = compare(str(setup), case.name, case.spelling, seconds, [peer.title for peer in PEERS])
        outcomes.append(Outcome(case, figure))
    return sorted(outcomes, key=_ratio)


def _job(case: Elementwise) -> Job:
    words = []
    free = MALLOC_ALIGNMENT
    for word in case.operands.split():
        operand = parse_operand(word)
        words.append(f"{word}@{free}" if isinstance(operand, Operand) else word)
        if isinstance(operand, Operand):
            free += room_for(operand.end) + MALLOC_ALIGNMENT
    return ("call", case.one_line, *words)
