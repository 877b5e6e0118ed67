"""Whole jobs in their plain spelling, against their operators one by one, and against chunks or unrolling."""

from dataclasses import dataclass

from ..installation import BUILD, ROOT
from ..libraries import SHAPEJIT
from ..race import Entry, Pace
from ..ratios import Compared, group_table, worst_first
from ..report import OURS, Report, at_least, compare, figure_table
from ..session import Session, Setup
from ..whole_jobs import CHUNKS, KINDS, WholeJob, whole_job
from ..worker import Launch
from .python_calls import INTERPRETER

PACE = Pace(seconds=0, rounds=4, turn_seconds=2e-3)
# The worst of so many brief races are partly bad luck, so those under this ratio run again for longer.
SUSPECT_RATIO = 0.93
SECOND_PACE = Pace(seconds=0.5, rounds=12)
LISTED = 15
ONE_BY_ONE = "one by one"
RESPELLED = "chunked or unrolled"
TARGETS = {ONE_BY_ONE: 0.9, RESPELLED: 0.8}
# So that no contestant pays page faults for the arrays that it allocates.
KEEPING_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 33)}


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    spelling: str


Outcome = Compared[Case]


def run(session: Session) -> Report:
    options = session.options
    report = Report()
    for threads in options.thread_counts(default=(1, 2)):
        setup = Setup(threads, options.avx2)
        outcomes = []
        for index in range(options.count_or(2 * len(KINDS))):
            first = _race(session, index, setup, PACE)
            is_suspect = any((each.ratio or 1) < SUSPECT_RATIO for each in first)
            outcomes += _race(session, index, setup, SECOND_PACE) if is_suspect else first
        outcomes.sort(key=worst_first)
        what = f"whole jobs (seed {options.seed}), {setup}"
        report.figures += [outcome.figure for outcome in outcomes[:LISTED]]
        report.summaries.append(
            group_table(f"Other ways' time over the plain spelling's, {what}:", outcomes, True)
        )
        for rival, target in TARGETS.items():
            if worst := next((each for each in outcomes if each.case.group == rival), None):
                report.verdicts.append(at_least(f"{setup}: {rival}, worst case", worst.ratio, target))
    report.tables.append(figure_table("The worst whole jobs:", report.figures))
    return report


def _launch(setup: Setup) -> Launch:
    settings = SHAPEJIT.thread_settings(setup.threads)[0] | KEEPING_MALLOC
    settings |= {"PYTHONPATH": f"{ROOT / 'bench'}:{BUILD / 'python'}", "OPENBLAS_NUM_THREADS": "1"}
    settings |= SHAPEJIT.avx2_cap if setup.avx2 else {}
    command = (str(INTERPRETER), "-m", "array_programs.run_fusion")
    return Launch(command, tuple(settings.items()), setup.threads)


def _methods(job: WholeJob) -> dict[str, str]:
    """Each with its label."""
    respelled = ["unrolled"] if job.unrolled else [f"chunks of {rows}" for rows in CHUNKS]
    return {"plain": OURS, ONE_BY_ONE: ONE_BY_ONE} | dict.fromkeys(respelled, RESPELLED)


def _race(session: Session, index: int, setup: Setup, pace: Pace) -> list[Outcome]:
    seed = session.options.seed
    name, job = whole_job(seed, index)
    if not session.options.selects("fused", name):
        return []
    worker = session.worker(_launch(setup))
    entries = [
        Entry(label, worker, ("whole", f"{seed} {index}"), method, label)
        for method, label in _methods(job).items()
    ]
    seconds = {
        label: timing.seconds for label, timing in session.race(f"{name}, {setup}", entries, pace).items()
    }
    spelling = f"{name} {index}, {job.dtype} {list(job.shapes[0])}"
    return [
        Outcome(Case(rival, name, spelling), compare(str(setup), rival, spelling, seconds, [rival]))
        for rival in TARGETS
        if rival in seconds
    ]
