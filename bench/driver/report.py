"""What a suite hands back, and how it is printed."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

ABSENT = "-"
OURS = "shapejit"


@dataclass
class Table:
    caption: str
    header: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)

    def render(self, aligned: bool = True) -> str:
        """Markdown. Columns that are aligned read as well in a terminal."""
        columns = list(zip(self.header, *self.rows, strict=True))
        widths = [max(3, *map(len, column)) if aligned else 0 for column in columns]
        numeric = [
            all(cell[:1].isdigit() or cell in ("", ABSENT) for cell in column[1:]) for column in columns
        ]
        layout = list(zip(widths, numeric, strict=True))

        def line(cells: Sequence[str]) -> str:
            padded = (
                c.rjust(w) if right else c.ljust(w) for c, (w, right) in zip(cells, layout, strict=True)
            )
            return f"| {' | '.join(padded)} |"

        rule = ["-" * max(2, width - 1) + (":" if right else "-") for width, right in layout]
        return "\n".join([self.caption, "", *map(line, [self.header, rule, *self.rows])]).lstrip()


@dataclass(frozen=True)
class Verdict:
    """A figure beside its target."""

    subject: str
    figure: str
    target: str
    outcome: str


@dataclass(frozen=True)
class Figure:
    """One case's measurements, as they are published."""

    setup: str
    group: str
    case: str
    baseline: str  # the contestant that ours is compared with
    ratio: float | None  # its time over ours
    seconds: Mapping[str, float | None]  # by contestant
    facts: Mapping[str, Any] = field(default_factory=dict)  # such as the case's flops


def compare(
    setup: str,
    group: str,
    case: str,
    seconds: Mapping[str, float | None],
    baselines: Iterable[str],
    **facts: Any,
) -> Figure:
    """Compares our time with that of the fastest of the baselines."""
    best = min(baselines, key=lambda name: seconds.get(name) or math.inf, default=ABSENT)
    return Figure(setup, group, case, best, quotient(seconds.get(best), seconds.get(OURS)), seconds, facts)


def figure_table(caption: str, figures: Sequence[Figure]) -> Table:
    names = dict.fromkeys(name for figure in figures for name in figure.seconds)
    rows: list[Sequence[str]] = [
        (f.setup, f.group, f.case, *(duration(f.seconds.get(name)) for name in names), number(f.ratio))
        for f in figures
    ]
    return Table(caption, ("Setup", "Group", "Case", *names, "Ratio"), rows)


@dataclass
class Report:
    """`tables` are only printed. The rest is what results.py keeps."""

    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    summaries: list[Table] = field(default_factory=list)
    machine: dict[str, str] = field(default_factory=dict)  # each part's name or version

    def render(self, aligned: bool = True) -> str:
        tables = (table.render(aligned) for table in (*self.tables, *self.summaries) if table.rows)
        return "\n\n".join([*tables, *self.notes])


def at_least(subject: str, value: float | None, target: float, at_limit: bool = False) -> Verdict:
    """`at_limit` says that whatever falls short is already as fast as the machine allows."""
    if value is None:
        return Verdict(subject, ABSENT, f"≥ {target:g}", "not measured")
    outcome = "met" if value >= target else "MISSED, at the machine's limit" if at_limit else "MISSED"
    return Verdict(subject, f"{value:.3f}", f"≥ {target:g}", outcome)


def at_most(subject: str, value: float | None, target: float) -> Verdict:
    if value is None:
        return Verdict(subject, ABSENT, f"≤ {target:g}", "not measured")
    return Verdict(subject, f"{value:.3f}", f"≤ {target:g}", "met" if value <= target else "MISSED")


def verdict_table(reports: Mapping[str, Report]) -> Table:
    rows: list[Sequence[str]] = [
        (suite, verdict.subject, verdict.figure, verdict.target, verdict.outcome)
        for suite, report in reports.items()
        for verdict in report.verdicts
    ]
    return Table("Ratios beside their targets:", ("Suite", "What", "Ratio", "Target", "Outcome"), rows)


def quotient(dividend: float | None, divisor: float | None) -> float | None:
    return None if dividend is None or divisor is None else dividend / divisor


def number(value: float | None, decimals: int = 2) -> str:
    return ABSENT if value is None else f"{value:.{decimals}f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    unit, scale = ("ns", 1e9) if seconds < 1e-6 else ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3)
    value = seconds * scale
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def thread_count(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"
