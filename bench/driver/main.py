"""Builds, runs the chosen suites, and ends with the table of ratios."""

import sys

from .installation import PROGRAMS, build, install_array_peers, install_peers
from .libraries import LIBRARIES, SHAPEJIT, TORCH
from .machine import describe_caches, describe_processor, has_flag
from .options import Options, parse_options
from .publish import DOCS, publish, require_markers
from .report import Report, Table, verdict_table
from .session import Session, show_progress
from .suites import SUITES
from .worker import WorkerError


def main() -> int:
    options = parse_options({name: suite.summary for name, suite in SUITES.items()})
    if not has_flag("avx2"):
        sys.exit("bench: the benchmarks need a processor with AVX2")
    names = _chosen_suites(options)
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

    session = Session(options)
    try:
        if options.warm:
            for name in (name for name in names if SUITES[name].uses_arrays):
                SUITES[name].run(session)
            return int(bool(session.failures))
        machine = _describe_machine(session, only_ours=all(SUITES[name].uses_arrays for name in names))
        reports = {name: _run_suite(session, name) for name in names}
    except KeyboardInterrupt:
        return 130
    finally:
        session.end_programs()

    verdicts = [verdict for report in reports.values() for verdict in report.verdicts]
    summary = Report([verdict_table(verdicts)], [f"Failed: {failure}" for failure in session.failures])
    if options.reuse_peers:
        summary.notes.append(
            "Most of the peers' times are scaled from an earlier run: these are only a guide."
        )
    print(summary.render())
    if session.shapejit_failed:
        return 1
    if options.publish:
        _publish(machine, reports, summary)
    return 0


def _chosen_suites(options: Options) -> list[str]:
    if options.suites:
        return list(dict.fromkeys(options.suites))
    if options.shapes or options.functions:
        return ["matmul"] * bool(options.shapes) + ["functions"] * bool(options.functions)
    if options.groups or options.cases:
        return ["matmul", "elementwise", "functions"]
    return [name for name, suite in SUITES.items() if suite.has_targets or options.publish]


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
    show_progress("")
    if text := report.render():
        print(text, end="\n\n", flush=True)
    elif session.options.suites:
        print(f"No case of the {name} suite was selected.", end="\n\n")
    for file_name, content in report.files.items():
        (PROGRAMS / file_name).write_text(content, encoding="utf-8")
        print(f"Wrote {PROGRAMS / file_name}", end="\n\n")
    return report


def _publish(machine: Table, reports: dict[str, Report], summary: Report) -> None:
    sections = {name: report.render() for name, report in reports.items()}
    sections["machine"] = machine.render()
    if all(name in reports for name, suite in SUITES.items() if suite.has_targets):
        sections["targets"] = summary.render()
    else:
        print("bench: only a run of every suite rewrites the table of targets", file=sys.stderr)
    publish(sections)
    for report in reports.values():
        for file_name, content in report.files.items():
            (DOCS / file_name).write_text(content, encoding="utf-8")
    print(f"\nRewrote the figures in {DOCS}")
