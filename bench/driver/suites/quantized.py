"""Quantized weights against ggml and against f16 weights, and integer products against ONNX Runtime.

A model's weights do not stay in the caches. So each call is a pass over many copies of the weight, and a
figure is that time divided by the copies.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence

from ..libraries import GGML, ONNXRUNTIME, SHAPEJIT, Library
from ..machine import last_cache_bytes
from ..operands import spell
from ..race import Entry, Pace
from ..ratios import Compared, group_table, judge_each_group, judge_ratios, worst_first
from ..report import OURS, Report, Verdict, compare, figure_table, quotient
from ..session import JUDGED, Session, Setup, seconds_of
from ..worker import Job
from ..workloads import WEIGHT_BITS, Layer, layer_table, random_layers

Outcome = Compared[Layer]

OUR_PROGRAM = dataclasses.replace(SHAPEJIT, program="quantized")
F16 = "packed f16"
CACHES_FILLED = 4  # by the copies of a weight, so that whatever the cache keeps is a small share
PACE = Pace(seconds=0.6, rounds=5)
SWEEP_COUNT = 60  # each kind in each format, twice
LISTED = 10

# Of each group: the least geometric mean, and the least ratio.
GGML_TARGETS = {"decode": (1.2, 0.95), "few": (1.7, 1.1), "prompt": (1.5, 1.05)}
F16_WORST_TARGET = 1.0
INTEGER_TARGET = 1.0


def run(session: Session) -> Report:
    cases = _selected(session, layer_table("quantized.tsv"))
    report = Report()
    for setup, (title, race, judge) in itertools.product(_setups(session), COMPARISONS):
        outcomes = [race(session, case, setup) for case in cases]
        _add_tables(report, f"{title}, {setup}", outcomes)
        report.verdicts += judge(f"{title}, {setup}", outcomes) if setup == JUDGED else []
    return _with_peer(session, report, GGML)


def run_sweep(session: Session) -> Report:
    options = session.options
    cases = _selected(session, random_layers(options.count_or(SWEEP_COUNT), options.seed))
    report = Report()
    for setup, (title, race, judge) in itertools.product(_setups(session), COMPARISONS):
        outcomes = [race(session, case, setup) for case in cases]
        what = f"{len(cases)} random layers (seed {options.seed}), {title}, {setup}"
        figures = [outcome.figure for outcome in sorted(outcomes, key=worst_first)]
        report.tables.append(figure_table(f"Time of a product, the worst first, {what}:", figures))
        report.summaries.append(group_table(f"Ratios by kind, {what}:", outcomes))
        report.figures += figures[:LISTED]
        report.verdicts += judge(f"random layers, {title}, {setup}", outcomes) if setup == JUDGED else []
    return _with_peer(session, report, GGML)


def run_integer(session: Session) -> Report:
    layers = _selected(session, layer_table("integer.tsv"))
    report = Report()
    for setup in _setups(session):
        outcomes = [
            _against_onnxruntime(session, layer, setup, dtype, role)
            for dtype, role, layer in itertools.product(("u8", "i8"), ("constant", "input"), layers)
        ]
        subject = f"integer matmul, {setup}"
        _add_tables(report, subject, outcomes)
        targets = {outcome.case.group: INTEGER_TARGET for outcome in outcomes}
        report.verdicts += judge_ratios(subject, outcomes, targets) if setup == JUDGED else []
    return _with_peer(session, report, ONNXRUNTIME)


def _selected(session: Session, cases: Sequence[Layer]) -> list[Layer]:
    return [case for case in cases if session.options.selects(case.group, case.name)]


def _setups(session: Session) -> list[Setup]:
    options = session.options
    return [Setup(threads, options.avx2) for threads in options.judged_thread_counts()]


def _copies(case: Layer, bits: float) -> int:
    return max(2, math.ceil(CACHES_FILLED * last_cache_bytes() / (case.n * case.k * bits / 8)))


def _gguf_job(kind: str, case: Layer, *copies: int) -> Job:
    return (kind, case.format, *map(str, (case.m, case.n, case.k, *copies)))


def _against_peer(
    session: Session, case: Layer, setup: Setup, peer: Library, job: Job, copies: int, group: str
) -> Outcome:
    entries = [
        Entry(library.title, worker, job)
        for library in (OUR_PROGRAM, peer)
        for worker in session.workers(library, setup.threads, setup.avx2)
    ]
    timings = session.race(f"{case.name}, {group}, {setup}", entries, PACE)
    seconds = {label: quotient(seconds_of(timings, label), copies) for label in (OURS, peer.title)}
    method = timings[peer.title].method if peer.title in timings else None
    return Compared(case, compare(str(setup), group, case.name, seconds, [peer.title], method=method))


def _against_ggml(session: Session, case: Layer, setup: Setup) -> Outcome:
    copies = _copies(case, WEIGHT_BITS[case.format])
    job = _gguf_job("quantized", case, copies)
    return _against_peer(session, case, setup, GGML, job, copies, f"{case.group}, i8 activations")


def _against_onnxruntime(session: Session, layer: Layer, setup: Setup, dtype: str, role: str) -> Outcome:
    case = dataclasses.replace(layer, group=f"{dtype} by {role} i8")
    copies = _copies(case, 8)
    job = ("integer", role, spell(dtype, (case.m, case.k)), spell("i8", (case.k, case.n)), str(copies))
    return _against_peer(session, case, setup, ONNXRUNTIME, job, copies, case.group)


def _against_f16(session: Session, case: Layer, setup: Setup) -> Outcome:
    copies = {"f32": _copies(case, WEIGHT_BITS[case.format]), "f16": _copies(case, 16)}
    job = _gguf_job("weight-only", case, *copies.values())
    entries = [
        Entry(f"{OURS} {method}", worker, job, method)
        for worker in session.workers(OUR_PROGRAM, setup.threads, setup.avx2)
        for method in copies
    ]
    group = f"{case.group}, f32 activations"
    timings = session.race(f"{case.name}, {group}, {setup}", entries, PACE)
    ours, f16 = (quotient(seconds_of(timings, f"{OURS} {method}"), count) for method, count in copies.items())
    return Compared(case, compare(str(setup), group, case.name, {OURS: ours, F16: f16}, [F16]))


def _judge_against_ggml(subject: str, outcomes: Sequence[Outcome]) -> list[Verdict]:
    return judge_each_group(subject, outcomes, GGML_TARGETS)


def _judge_against_f16(subject: str, outcomes: Sequence[Outcome]) -> list[Verdict]:
    return judge_ratios(subject, outcomes, {"worst": F16_WORST_TARGET})


COMPARISONS = (
    ("i8 activations against ggml", _against_ggml, _judge_against_ggml),
    ("f32 activations against f16 weights", _against_f16, _judge_against_f16),
)


def _add_tables(report: Report, what: str, outcomes: Sequence[Outcome]) -> None:
    figures = [outcome.figure for outcome in outcomes]
    report.tables.append(figure_table(f"Time of a product, {what}:", figures))
    report.tables.append(group_table(f"Ratios by group, {what}:", outcomes))
    report.figures += figures


def _with_peer(session: Session, report: Report, peer: Library) -> Report:
    """Adds the peer's version."""
    if not report.figures or peer.name not in session.options.libraries:
        return report
    workers = (w for setup in _setups(session) for w in session.workers(peer, setup.threads, setup.avx2))
    report.machine[peer.title] = next((worker.describe() for worker in workers if worker.alive), "missing")
    if session.options.avx2:
        report.notes.append(f"{peer.title} cannot be capped to AVX2, so it ran uncapped.")
    return report
