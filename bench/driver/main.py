"""Builds, runs the chosen suites, and ends with the table of ratios."""

import dataclasses
import subprocess
import sys

from . import commit_race
from .installation import (
    PROGRAMS,
    ROOT,
    build,
    build_against,
    commit_prefix,
    install_array_peers,
    install_peers,
)
from .libraries import LIBRARIES, SHAPEJIT, TORCH
from .machine import describe_caches, describe_processor, has_flag
from .options import Options, parse_options
from .report import Report, Table, verdict_table
from .results import RESULTS, read_results, write_results
from .session import Session, show_progress
from .suites import SUITES
from .worker import WorkerError


def main() -> int:
    options = parse_options({name: suite.summary for name, suite in SUITES.items()})
    if not has_flag("avx2"):
        sys.exit("bench: the benchmarks need a processor with AVX2")
    return _race_commit(options, options.against) if options.against else _race_peers(options)


def _race_commit(options: Options, revision: str) -> int:
    names = _chosen_suites(options) or list(commit_race.SUITES)
    if others := [name for name in names if name not in commit_race.SUITES]:
        sys.exit(f"bench: --against takes the suites {', '.join(commit_race.SUITES)}, and not {others[0]}")
    prefix = commit_prefix(revision)
    if not options.no_build:
        build_against(prefix)
    if options.build_only:
        return 0
    program = prefix / "bin" / "bench_other"
    if not program.exists() or not SHAPEJIT.built:
        sys.exit(f"bench: nothing is built for {revision} yet; leave out --no-build")

    with Session(options) as session:
        reports = {}
        for name in names:
            reports[name] = commit_race.race_commit(session, name, program)
            _show(session, name, reports[name])
    print(Report([verdict_table(reports)], _failure_notes(session.failures)).render())
    return int(session.shapejit_failed)


def _race_peers(options: Options) -> int:
    names = _chosen_suites(options) or [
        name for name, suite in SUITES.items() if suite.has_targets or options.publish
    ]
    if not options.no_build:
        install_peers()
        if any(SUITES[name].uses_arrays for name in names):
            install_array_peers()
        for name in names:
            SUITES[name].install()
        build()
    if options.build_only:
        return 0
    if not (PROGRAMS / "bench_limits_avx2").exists():
        sys.exit("bench: nothing is built yet; leave out --no-build")
    if any(SUITES[name].uses_arrays for name in names) and not TORCH.built:
        sys.exit("bench: PyTorch, which judges the answers, is not installed; leave out --no-build")

    with Session(options) as session:
        if options.warm:
            for name in (name for name in names if SUITES[name].uses_arrays):
                SUITES[name].run(session)
            return int(bool(session.failures))
        machine = _describe_machine(session, only_ours=all(SUITES[name].uses_arrays for name in names))
        reports: dict[str, Report] = {}
        for name in names:
            earlier_failures = len(session.failures)
            reports[name] = _run_suite(session, name)
            reports[name].notes += _failure_notes(session.failures[earlier_failures:])
            if options.publish and not session.shapejit_failed:
                _publish(machine, name, reports[name])

    summary = Report([verdict_table(reports)], _failure_notes(session.failures))
    if options.reuse_peers:
        summary.notes.append(
            "Most of the peers' times are scaled from an earlier run: these are only a guide."
        )
    print(summary.render(), flush=True)
    if options.publish and subprocess.run([ROOT / "dev", "bench-page"], check=False).returncode != 0:
        return 1
    return int(session.shapejit_failed)


def _chosen_suites(options: Options) -> list[str]:
    """Empty, if the command line leaves the choice open."""
    if options.suites:
        return list(dict.fromkeys(options.suites))
    if options.shapes or options.functions:
        return ["matmul"] * bool(options.shapes) + ["functions"] * bool(options.functions)
    if options.groups or options.cases:
        return ["matmul", "functions", "attention" if options.against else "elementwise"]
    return []


def _describe_machine(session: Session, only_ours: bool) -> dict[str, str]:
    machine = {"Processor": describe_processor(), "Data caches": describe_caches()}
    for library in [SHAPEJIT] if only_ours and not session.options.publish else LIBRARIES:
        if library.name not in session.options.libraries:
            continue
        version = "missing"
        for worker in session.workers(library):
            try:
                worker.start()
                version = worker.describe()
            except WorkerError as error:
                sys.exit(f"bench: {library.title} does not start: {error}. --libraries can leave it out.")
        machine[library.title] = version
    print(Table("Measured on:", ("Part", "Version"), [*machine.items()]).render(), end="\n\n", flush=True)
    return machine


def _run_suite(session: Session, name: str) -> Report:
    report = SUITES[name].run(session)
    session.end_programs()
    _show(session, name, report)
    return report


def _show(session: Session, name: str, report: Report) -> None:
    show_progress("")
    versions = [f"{part}: {version}" for part, version in report.machine.items()]
    if text := "\n\n".join(filter(None, [report.render(), "; ".join(versions)])):
        print(text, end="\n\n", flush=True)
    elif session.options.suites:
        print(f"No case of the {name} suite was selected.", end="\n\n")


def _failure_notes(failures: list[str]) -> list[str]:
    return [f"Failed: {failure}" for failure in failures]


def _publish(machine: dict[str, str], name: str, report: Report) -> None:
    published = read_results() | {name: dataclasses.replace(report, machine=machine | report.machine)}
    write_results({suite: published[suite] for suite in SUITES if suite in published})
    print(f"Rewrote its figures in {RESULTS}", end="\n\n")
