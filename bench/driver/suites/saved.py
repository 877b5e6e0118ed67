"""Saved models against ONNX Runtime: the time of a call, and the time and memory of a fresh process."""

import dataclasses
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..installation import BUILD, ROOT
from ..libraries import (
    EXPORTER,
    ONNXRUNTIME,
    SHAPEJIT_IN_PYTHON,
    TORCH,
    ArrayLibrary,
    clean_environment,
)
from ..machine import cores
from ..race import Entry, Pace
from ..ratios import Compared, group_table, judge_together
from ..report import OURS, Figure, Report, Table, at_least, compare, duration, figure_table, number, quotient
from ..saved_models import MODELS, Case, Model
from ..session import JUDGED, Session, Setup, seconds_of, show_progress
from ..worker import Worker, WorkerError

PACE = Pace(seconds=2, rounds=5)
FRESH_PROCESSES = 3  # for each file; the best counts
MEAN_TARGET = 1.15
WORST_TARGET = 0.95
FIRST_RESULT_TARGET = 1
CONTESTANTS = (SHAPEJIT_IN_PYTHON, ONNXRUNTIME)


@dataclasses.dataclass(frozen=True)
class FirstResult:
    seconds: float | None = None
    peak_bytes: float | None = None


def run(session: Session) -> Report:
    options = session.options
    setup = Setup(options.judged_thread_counts()[-1], options.avx2)
    report = Report()
    outcomes: list[Compared[Case]] = []
    starts = Table(
        "From the file to the first result, in a fresh process:",
        ("Case", OURS, ONNXRUNTIME.title, "Ratio", "Our peak memory", "Its peak memory", "Ratio"),
    )
    for model in MODELS.values():
        cases = [case for case in model.cases if options.selects(case.group, case.name)]
        if not cases or not _export(session, model) or options.warm:
            continue
        outcomes += [Compared(case, _race(session, case, setup)) for case in cases]
        for worker in (each for each in _workers(session, ONNXRUNTIME, model, setup) if each.alive):
            report.machine[ONNXRUNTIME.title] = worker.describe()
        session.end_programs()
        ours, theirs = (_first_result(session, library, cases[0], setup) for library in CONTESTANTS)
        time, memory = quotient(theirs.seconds, ours.seconds), quotient(theirs.peak_bytes, ours.peak_bytes)
        times = duration(ours.seconds), duration(theirs.seconds), number(time)
        peaks = _megabytes(ours.peak_bytes), _megabytes(theirs.peak_bytes), number(memory)
        starts.rows.append((cases[0].name, *times, *peaks))
        report.verdicts.append(at_least(f"{model.name}: time to the first result", time, FIRST_RESULT_TARGET))
        report.verdicts.append(at_least(f"{model.name}: peak memory", memory, FIRST_RESULT_TARGET))
    report.figures = [outcome.figure for outcome in outcomes]
    report.tables = [figure_table("Times of a call:", report.figures), group_table("By model:", outcomes)]
    report.summaries.append(starts)
    if outcomes and setup == JUDGED:
        report.verdicts[:0] = judge_together(f"saved models, {setup}", outcomes, MEAN_TARGET, WORST_TARGET)
    return report


def _export(session: Session, model: Model) -> bool:
    """Writes the files that are missing, and saves the model again if the code that does so has changed."""
    changed = max(
        path.stat().st_mtime for path in (ROOT / "src" / "python" / "shapejit" / "torch").glob("*.py")
    )
    is_saved = model.saved.exists() and model.saved.stat().st_mtime > changed
    for kind, library, is_needed in (
        ("samples", TORCH, not all(case.sample.exists() for case in model.cases)),
        ("onnx", EXPORTER, session.uses(ONNXRUNTIME) and not model.onnx_folder.exists()),
        ("saved", TORCH, session.uses(SHAPEJIT_IN_PYTHON) and not is_saved),
    ):
        if not is_needed:
            continue
        show_progress(f"exporting {model.name}: {kind}")
        try:
            _run_once(library, "export_models", (kind, model.name), Setup(len(cores()), avx2=False))
        except WorkerError as error:
            session.record_failure(f"exporting {model.name}", str(error), ours=kind != "onnx")
            return False
    return True


def _files(library: ArrayLibrary, model: Model) -> list[Path]:
    return sorted(model.onnx_folder.iterdir()) if library is ONNXRUNTIME else [model.saved]


def _workers(session: Session, library: ArrayLibrary, model: Model, setup: Setup) -> list[Worker]:
    """A process for each file, since each of ONNX Runtime's sessions has a pool of its own."""
    (launch,) = library.launches(setup.threads, setup.avx2)
    files = _files(library, model) if session.uses(library) else []
    return [
        session.worker(dataclasses.replace(launch, command=(*launch.command, str(file)))) for file in files
    ]


def _race(session: Session, case: Case, setup: Setup) -> Figure:
    entries = [
        Entry(library.title, worker, ("saved", case.name))
        for library in CONTESTANTS
        for worker in _workers(session, library, case.model, setup)
    ]
    timings = session.race(case.name, entries, PACE)
    seconds = {library.title: seconds_of(timings, library.title) for library in CONTESTANTS}
    fastest = {"onnx": timings[ONNXRUNTIME.title].method} if ONNXRUNTIME.title in timings else {}
    return compare(str(setup), case.group, case.name, seconds, [ONNXRUNTIME.title], **fastest)


def _first_result(session: Session, library: ArrayLibrary, case: Case, setup: Setup) -> FirstResult:
    """The least time and the least memory that any of the library's files gives."""
    if not session.uses(library):
        return FirstResult()
    show_progress(f"{case.name}: the first result of {library.title}")
    try:
        printed = [
            _run_once(library, "first_result", (file, case.name), setup).split()
            for file in _files(library, case.model) * FRESH_PROCESSES
        ]
    except WorkerError as error:
        session.record_failure(f"{case.name}: {library.title}", str(error), ours=library is not ONNXRUNTIME)
        return FirstResult()
    return FirstResult(*(min(map(float, column)) for column in zip(*printed, strict=True)))


def _run_once(library: ArrayLibrary, module: str, arguments: Sequence[str | Path], setup: Setup) -> str:
    """With malloc as it comes, since the races' settings for it trade memory for time."""
    if not library.built:
        raise WorkerError(f"{library.title} is not installed")
    (launch,) = dataclasses.replace(library, module=module).launches(setup.threads, setup.avx2)
    settings = (
        clean_environment() | dict(launch.settings) | {"PYTHONPATH": f"{ROOT / 'bench'}:{BUILD / 'python'}"}
    )
    ended = subprocess.run(
        [*launch.command, *arguments],
        env={name: value for name, value in settings.items() if not name.startswith("MALLOC_")},
        preexec_fn=lambda: os.sched_setaffinity(0, cores()[: setup.threads]),
        capture_output=True,
        text=True,
        check=False,
    )
    if ended.returncode != 0:
        raise WorkerError(ended.stderr.strip().rpartition("\n")[2] or f"status {ended.returncode}")
    return ended.stdout


def _megabytes(count: float | None) -> str:
    return number(None) if count is None else f"{count / 1e6:.0f} MB"
