"""Whole models under torch.compile: our backend against eager mode and Inductor."""

import dataclasses
import statistics
import tempfile

from ..installation import BUILD, ROOT
from ..libraries import SHAPEJIT, TORCH, TORCH_COMPILE
from ..race import Entry, Pace
from ..report import (
    OURS,
    Figure,
    Report,
    Table,
    at_least,
    at_most,
    compare,
    duration,
    number,
    quotient,
    thread_count,
)
from ..session import Session, seconds_of
from ..worker import Launch

PHASES = {
    "distilgpt2": ("prompt", "decoding"),
    "MiniLM": ("batch",),
    "Llama": ("prompt", "decoding"),
    "DLRM": ("batch",),
}
# A frozen backend is told that the weights are constant, and packs them.
BACKENDS = {
    "eager": TORCH,
    "inductor": TORCH_COMPILE,
    "shapejit": SHAPEJIT,
    "shapejit-on-tbb": SHAPEJIT,
    "inductor-frozen": TORCH_COMPILE,
    "shapejit-frozen": SHAPEJIT,
}
PACE = Pace(seconds=3, rounds=5)

Times = dict[str, float | None]  # by backend, or by "BACKEND matmuls"


def run(session: Session) -> Report:
    options = session.options
    if options.warm:
        return Report()
    threads = options.thread_counts(default=(1, 2))[-1]
    names = [name for name in PHASES if options.selects("models", name)]
    latency = Table(
        f"Latency on {thread_count(threads)}, with the weights read in place, as they are by default:",
        ("Model", "Phase", "Eager", "Inductor", "shapejit", "Ratio", "shapejit on its own pool"),
    )
    frozen = Table(
        "With the weights declared constant, and packed:",
        ("Model", "Phase", "Eager", "Inductor, freezing", "shapejit, packed", "Ratio"),
    )
    shares = Table(
        "The time of a request in matmul, and in the rest:",
        ("Model", "PyTorch's matmul", "Eager's rest", "Inductor's rest", "Our matmul", "Our rest"),
    )
    compiling = Table("Time in the backend, with a cold cache:", ("Model", "Inductor", "shapejit", "Share"))
    report = Report([latency, frozen, shares, compiling])
    totals = []
    for name in names:
        phases, compile_times = _measure(session, name, threads)
        whole = {key: _sum([times[key] for times in phases.values()]) for key in phases[PHASES[name][0]]}
        for title, times in (phases | ({"both": whole} if len(phases) > 1 else {})).items():
            latency.rows.append((name, title, *_cells(times, ""), duration(times["shapejit-on-tbb"])))
            frozen.rows.append((name, title, *_cells(times, "-frozen")))
        theirs, ours = whole["eager matmuls"], whole["shapejit matmuls"]
        parts = theirs, _less(whole["eager"], theirs), _less(whole["inductor"], theirs)
        shares.rows.append((name, *map(duration, (*parts, ours, _less(whole["shapejit"], ours)))))
        pair = compile_times.get("inductor"), compile_times.get("shapejit")
        share = quotient(pair[1], pair[0])
        compiling.rows.append((name, *map(duration, pair), number(share, 3)))
        report.verdicts.append(at_most(f"{name}: time in the backend over Inductor's", share, 0.1))
        totals.append(whole)
        setup = thread_count(threads)
        report.figures += _figures(setup, "requests", name, whole)
        for phase, times in phases.items() if len(phases) > 1 else ():
            report.figures += _figures(setup, "phases", f"{name} {phase}", times)
        cold = {OURS: pair[1], "inductor": pair[0]}
        report.figures.append(compare(setup, "time in the backend", name, cold, ["inductor"]))
    for title, variant in (("Models", ""), ("Models, packed", "-frozen")):
        if ratios := [ratio for times in totals if (ratio := _ratio(times, variant)) is not None]:
            report.verdicts.append(
                at_least(f"{title}: geometric mean", statistics.geometric_mean(ratios), 1.2)
            )
            report.verdicts.append(at_least(f"{title}: worst", min(ratios), 1))
    return report


def _measure(session: Session, name: str, threads: int) -> tuple[dict[str, Times], dict[str, float]]:
    """The times of each phase, and the seconds that each backend took to compile."""
    with tempfile.TemporaryDirectory() as cache:
        workers = {
            backend: session.worker(_launch(backend, threads, cache))
            for backend, library in BACKENDS.items()
            if session.uses(library)
        }
        keys = [*BACKENDS, "eager matmuls", "shapejit matmuls"]
        entries = [
            Entry(f"{key}: {phase}", workers[backend], ("model", name, backend), f"{phase} {part}".strip())
            for phase in PHASES[name]
            for key in keys
            for backend, _, part in [key.partition(" ")]
            if backend in workers
        ]
        timings = session.race(name, entries, PACE)
        compile_times = {
            backend: float(worker.ask("backend-seconds")[0])
            for backend, worker in workers.items()
            if f"{backend}: {PHASES[name][0]}" in timings
        }
        session.end_programs()
    phases = {phase: {key: seconds_of(timings, f"{key}: {phase}") for key in keys} for phase in PHASES[name]}
    return phases, compile_times


def _launch(backend: str, threads: int, cache: str) -> Launch:
    launch = TORCH.launches(threads, avx2=False)[0]
    settings = dict(launch.settings) | {
        "PYTHONPATH": f"{ROOT / 'bench'}:{BUILD / 'python'}",
        "TORCHINDUCTOR_CACHE_DIR": f"{cache}/{backend}",
        "TORCHINDUCTOR_COMPILE_THREADS": str(threads),
    }
    if backend.endswith("tbb"):
        del settings["OMP_PROC_BIND"]  # It would confine TBB's threads to the first core.
    command = (*launch.command[:-1], "array_programs.run_models")
    return dataclasses.replace(launch, command=command, settings=tuple(settings.items()))


def _figures(setup: str, group: str, case: str, times: Times) -> list[Figure]:
    """With the weights read in place, and declared constant."""
    in_place = {key: seconds for key, seconds in times.items() if not key.endswith("-frozen")}
    peers = ("eager", "inductor", "inductor-frozen")
    constant = {OURS: times["shapejit-frozen"]} | {peer: times[peer] for peer in peers}
    return [
        compare(setup, group, case, in_place, peers[:2]),
        compare(setup, f"{group}, constant weights", case, constant, peers),
    ]


def _cells(times: Times, variant: str) -> list[str]:
    contenders = "eager", f"inductor{variant}", f"shapejit{variant}"
    return [*(duration(times[each]) for each in contenders), number(_ratio(times, variant))]


def _ratio(times: Times, variant: str) -> float | None:
    peers = [times[each] for each in ("eager", "inductor", f"inductor{variant}")]
    return quotient(min(filter(None, peers), default=None), times[f"shapejit{variant}"])


def _sum(parts: list[float | None]) -> float | None:
    return None if None in parts else sum(part or 0 for part in parts)


def _less(whole: float | None, part: float | None) -> float | None:
    return None if whole is None or part is None else max(0, whole - part)
