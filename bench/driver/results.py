"""The published figures. Each line of results.jsonl is one fact about one suite, under one of these keys:

machine   the processor and the libraries' versions
note      a remark on the run
target    a ratio beside its target
figure    one case: its ratio, and each contestant's time in microseconds
summary   a table over hundreds of random cases, of which only the worst are kept as figures
"""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

from .installation import ROOT
from .report import Figure, Report, Table, Verdict

RESULTS = ROOT / "bench" / "results.jsonl"


def read_results() -> dict[str, Report]:
    reports: dict[str, Report] = {}
    for line in RESULTS.read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        report = reports.setdefault(record["suite"], Report())
        match record:
            case {"machine": machine}:
                report.machine = machine
            case {"note": note}:
                report.notes.append(note)
            case {"target": target}:
                report.verdicts.append(Verdict(**target))
            case {"summary": summary}:
                report.summaries.append(Table(**summary))
            case {"figure": figure}:
                seconds = {name: time / 1e6 for name, time in figure.pop("microseconds").items()}
                report.figures.append(Figure(seconds=seconds, **figure))
    return reports


def write_results(reports: Mapping[str, Report]) -> None:
    lines = (
        json.dumps({"suite": suite, key: value}, ensure_ascii=False) + "\n"
        for suite, report in reports.items()
        for key, value in _facts(report)
    )
    draft = RESULTS.with_suffix(".draft")
    draft.write_text("".join(lines), encoding="utf-8")
    draft.replace(RESULTS)


def _facts(report: Report) -> Iterator[tuple[str, Any]]:
    yield "machine", report.machine
    yield from (("note", note) for note in report.notes)
    yield from (("target", dataclasses.asdict(verdict)) for verdict in report.verdicts)
    yield from (("summary", dataclasses.asdict(table)) for table in report.summaries)
    for figure in report.figures:
        fields = {name: value for name, value in vars(figure).items() if name != "seconds" and value != {}}
        times = {name: _rounded(time * 1e6) for name, time in figure.seconds.items() if time}
        yield "figure", fields | {"ratio": figure.ratio and _rounded(figure.ratio), "microseconds": times}


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
