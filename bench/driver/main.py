"""Builds, runs the chosen suites, and ends with the table of ratios."""

import sys

from . import commit_race
from .installation import PROGRAMS, build, build_against, commit_prefix, install_array_peers, install_peers
from .libraries import LIBRARIES, SHAPEJIT, TORCH
from .machine import describe_caches, describe_processor, has_flag
from .options import Options, parse_options
from .publish import DOCS, publish, published_rows, require_markers
from .report import Report, Table, verdict_table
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
    if options.publish:
        require_markers(["machine", "targets", *names])
    if not options.no_build:
        install_peers()
        if any(SUITES[name].uses_arrays for name in names):
            install_array_peers()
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
    print(summary.render())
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


def _describe_machine(session: Session, only_ours: bool) -> Table:
    table = Table("Measured on:", ("Part", "Version"))
    table.rows += [("Processor", describe_processor()), ("Data caches", describe_caches())]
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
        table.rows.append((library.title, version))
    print(table.render(), end="\n\n", flush=True)
    return table


def _run_suite(session: Session, name: str) -> Report:
    report = SUITES[name].run(session)
    session.end_programs()
    _show(session, name, report)
    return report


def _show(session: Session, name: str, report: Report) -> None:
    show_progress("")
    if text := report.render():
        print(text, end="\n\n", flush=True)
    elif session.options.suites:
        print(f"No case of the {name} suite was selected.", end="\n\n")
    for file_name, content in report.files.items():
        (PROGRAMS / file_name).write_text(content, encoding="utf-8")
        print(f"Wrote {PROGRAMS / file_name}", end="\n\n")


def _failure_notes(failures: list[str]) -> list[str]:
    return [f"Failed: {failure}" for failure in failures]


def _publish(machine: Table, name: str, report: Report) -> None:
    """Rewrites one suite's figures, and its rows in the table of targets."""
    targets = verdict_table({name: report})
    targets.rows += [row for row in published_rows("targets") if row[0] in SUITES.keys() - {name}]
    targets.rows.sort(key=lambda row: list(SUITES).index(row[0]))
    publish({name: report.render(), "machine": machine.render(), "targets": targets.render()})
    for file_name, content in report.files.items():
        (DOCS / file_name).write_text(content, encoding="utf-8")
    print(f"Rewrote its figures in {DOCS}", end="\n\n")
