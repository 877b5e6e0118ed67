"""docs/examples/generate.py against llama.cpp, on SmolLM2-135M."""

import dataclasses
import os
import subprocess
from pathlib import Path
from statistics import geometric_mean

from ..installation import BUILD, CACHE, LLAMA_HOME, ROOT
from ..libraries import LLAMA_CPP, SHAPEJIT, Library
from ..race import Entry, Pace
from ..report import OURS, Figure, Report, at_least, compare, figure_table, quotient, thread_count
from ..session import JUDGED, Session, Setup, seconds_of, show_progress
from ..worker import Launch

FOLDER = CACHE / "models" / "SmolLM2-135M"
TYPES = ("Q4_0", "Q8_0", "Q4_K_M")
TOKENS = {"prompt": 100, "decoding": 32}
TARGETS = {"prompt": 1.5, "decoding": 1.4}
PACE = Pace(seconds=4, rounds=8)

OUR_EXAMPLE = dataclasses.replace(
    LLAMA_CPP,
    name=SHAPEJIT.name,
    title=SHAPEJIT.title,
    avx2_cap=SHAPEJIT.avx2_cap,
    thread_settings=SHAPEJIT.thread_settings,
    pin_threads=True,
)


def run(session: Session) -> Report:
    options = session.options
    cases = [(kind, phase) for kind in TYPES for phase in TOKENS if options.selects(phase, kind)]
    if options.warm or not cases or not _has_files(session):
        return Report()
    threads = options.judged_thread_counts()[-1]
    report = Report()
    for kind, phase in cases:
        report.figures.append(_race(session, kind, phase, threads, report.machine))
    report.tables.append(figure_table("Time for each token of SmolLM2-135M:", report.figures))
    for phase, target in TARGETS.items() if Setup(threads, options.avx2) == JUDGED else ():
        if ratios := [figure.ratio or 0 for figure in report.figures if figure.group == phase]:
            mean = geometric_mean(ratios) if all(ratios) else None
            report.verdicts.append(at_least(f"SmolLM2-135M against llama.cpp: {phase}", mean, target))
    if options.avx2:
        report.notes.append(f"{LLAMA_CPP.title} cannot be capped to AVX2, so it ran uncapped.")
    return report


def _file(kind: str) -> Path:
    return FOLDER / f"{kind}.gguf"


def _has_files(session: Session) -> bool:
    """Makes those that are missing."""
    missing = [_file(kind) for kind in TYPES if not _file(kind).exists()]
    if missing and LLAMA_CPP.built:
        show_progress(f"downloading SmolLM2-135M, and quantizing it in {FOLDER}\n")
        FOLDER.mkdir(parents=True, exist_ok=True)
        command = [str(LLAMA_HOME / "bin" / "python"), "-m", "array_programs.smollm", *map(str, missing)]
        settings = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
        subprocess.run(command, cwd=ROOT / "bench", env=settings, check=False)
    if LLAMA_CPP.built and all(path.exists() for path in missing):
        return True
    session.record_failure("SmolLM2-135M", "llama.cpp or the model's files are missing", ours=False)
    return False


def _launch(library: Library, threads: int, avx2: bool) -> Launch:
    (launch,) = library.launches(threads, avx2)
    settings = dict(launch.settings) | {"PYTHONDONTWRITEBYTECODE": "1"}
    settings["PYTHONPATH"] += f":{BUILD / 'python'}:{ROOT / 'docs' / 'examples'}"
    return dataclasses.replace(
        launch, command=(*launch.command, library.name), settings=tuple(settings.items())
    )


def _race(session: Session, kind: str, phase: str, threads: int, versions: dict[str, str]) -> Figure:
    """Adds llama.cpp's version to `versions`."""
    job = (phase, str(_file(kind)), *map(str, TOKENS.values()))
    workers = {
        library.title: session.worker(_launch(library, threads, session.options.avx2))
        for library in (OUR_EXAMPLE, LLAMA_CPP)
        if session.uses(library)
    }
    timings = session.race(f"{kind}, {phase}", [Entry(*each, job) for each in workers.items()], PACE)
    peer = LLAMA_CPP.title
    if peer in timings:
        versions[peer] = workers[peer].describe()
    seconds = {label: quotient(seconds_of(timings, label), TOKENS[phase]) for label in (OURS, peer)}
    method = timings[peer].method if peer in timings else None
    return compare(thread_count(threads), phase, f"{kind}, {phase}", seconds, [peer], method=method)
