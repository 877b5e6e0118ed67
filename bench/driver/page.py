"""Generates the figures in docs/performance.md and README.md, and the plots, from results.jsonl.

A generated part lies between the lines <!-- begin KIND SUITE... --> and <!-- end -->. PARTS has the kinds.
"""

import argparse
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from statistics import geometric_mean

from . import plots
from .installation import ROOT
from .report import OURS, Figure, Report, Table, duration, number, verdict_table
from .results import read_results

PAGES = (ROOT / "docs" / "performance.md", ROOT / "README.md")
PART = re.compile(r"(<!-- begin (.+?) -->\n).*?(?=<!-- end -->)", re.DOTALL)

# The README's rows: the work, its peers, and its suite and group.
HEADLINES = (
    ("Batches of tiny matmuls", "LIBXSMM, oneDNN, OpenBLAS, MKL", "matmul", "tiny"),
    ("Small matmuls", "The same", "matmul", "small"),
    ("Matmuls of models", "The same", "matmul", "model"),
    ("Large matmuls", "The same", "matmul", "large"),
    ("Matmuls of models in bf16", "oneDNN", "bf16", "model, bf16"),
    (
        "[Quantized weights](docs/quantized.md), i8 activations: one row",
        "ggml",
        "quantized",
        "decode, i8 activations",
    ),
    ("The same, 2 to 16 rows", "The same", "quantized", "few, i8 activations"),
    ("The same, more rows", "The same", "quantized", "prompt, i8 activations"),
    ("[einsum](docs/einsum.md): permuted contractions", "NumPy, PyTorch, TBLIS", "contractions", "tccg"),
    ("Batches of small contractions", "The same", "contractions", "small"),
    ("[Convolutions](docs/convolution.md): dense", "oneDNN, PyTorch", "convolutions", "dense"),
    ("Grouped and depthwise", "The same", "convolutions", "grouped"),
    ("Products and broadcasts", "PyTorch, torch.compile, JAX, NumPy, numexpr", "functions", "seed"),
    ("Awkward layouts", "The same", "functions", "layout"),
    ("Math functions", "The same", "functions", "math"),
    ("Fused chains", "The same", "functions", "fused"),
    ("Softmax, norms and attention", "The same", "functions", "rows"),
    ("A step of k-means", "torch.compile, JAX, Numba", "programs", "kmeans"),
    ("A cross-entropy loss", "The same", "programs", "entropy"),
    ("An [embedding bag](docs/indexing.md)", "The same", "programs", "bag"),
    ("A lookup table on a u16 image", "The same", "programs", "lookup"),
    ("A periodic stencil", "The same", "programs", "stencil"),
    ("Four whole models, weights read in place", "PyTorch, torch.compile", "models", "requests"),
    (
        "The same, weights [declared constant](docs/torch-compile.md#weights)",
        "The same, also with freezing",
        "models",
        "requests, constant weights",
    ),
    ("[Saved models](docs/models.md): MiniLM", "ONNX Runtime", "saved", "MiniLM"),
    *((model, "The same", "saved", model) for model in ("BERT", "GPT-2", "ViT", "ResNet-50")),
    ("[SmolLM2-135M from GGUF](docs/examples/generate.py): a prompt", "llama.cpp", "generate", "prompt"),
    ("Decoding", "The same", "generate", "decoding"),
)

Reports = Mapping[str, Report]


def _figures(reports: Reports) -> list[Figure]:
    return [figure for report in reports.values() for figure in report.figures]


def _ratios(figures: Sequence[Figure], group: str, setup: str) -> dict[str, float]:
    return {f.case: f.ratio for f in figures if f.ratio and (f.group, f.setup) == (group, setup)}


def _machines(reports: Reports) -> str:
    """A column for each processor."""
    processors = dict.fromkeys(report.machine["Processor"] for report in reports.values())
    columns = [{s: r for s, r in reports.items() if r.machine["Processor"] == each} for each in processors]
    table = Table("", ("Processor", *processors))
    if len(columns) > 1:
        table.rows.append(("Suites", *(", ".join(column) for column in columns)))
    parts = dict.fromkeys(part for report in reports.values() for part in report.machine)
    for part in (part for part in parts if part != "Processor"):
        versions = ({r.machine[part] for r in column.values() if part in r.machine} for column in columns)
        table.rows.append((part, *("; ".join(sorted(each)) for each in versions)))
    notes = [f"`{suite}`: {note}" for suite, report in reports.items() for note in report.notes]
    return Report([table], notes).render(aligned=False)


def _groups(reports: Reports) -> str:
    figures = _figures(reports)
    setups = sorted({figure.setup for figure in figures}, key=lambda setup: ("AVX2" in setup, setup))

    def cell(ratios: Mapping[str, float]) -> str:
        worst = min(ratios, key=ratios.__getitem__)
        return f"**{number(geometric_mean(ratios.values()))}** ({number(ratios[worst])} {worst})"

    table = Table("", ("Group", *setups))
    for group in dict.fromkeys(figure.group for figure in figures):
        columns = (_ratios(figures, group, setup) for setup in setups)
        table.rows.append((group, *(cell(ratios) if ratios else "" for ratios in columns)))
    return table.render(aligned=False)


def _cases(reports: Reports) -> str:
    table = Table("", ("Case", OURS, "Baseline", "Its time", "Ratio"))
    for each in _figures(reports):
        ours, theirs = (duration(each.seconds.get(name)) for name in (OURS, each.baseline))
        table.rows.append((each.case, ours, each.baseline, theirs, number(each.ratio)))
    return table.render(aligned=False)


def _summaries(reports: Reports) -> str:
    return Report([table for report in reports.values() for table in report.summaries]).render(aligned=False)


def _missed(reports: Reports) -> str:
    table = verdict_table(reports)
    missed = [row for row in table.rows if row[-1] != "met"]
    caption = f"Of {len(table.rows)} targets, these {len(missed)} are not met by their ratios:"
    return Table(caption, table.header, missed).render(aligned=False)


def _headlines(reports: Reports) -> str:
    processors = dict.fromkeys(reports[suite].machine["Processor"] for _, _, suite, _ in HEADLINES)
    table = Table(f"On {' and '.join(processors)}:", ("Work", "Peers", "One thread", "Two threads"))
    for work, peers, suite, group in HEADLINES:
        columns = (_ratios(reports[suite].figures, group, setup) for setup in ("1 thread", "2 threads"))
        table.rows.append((work, peers, *(number(geometric_mean(r.values())) if r else "" for r in columns)))
    costs = {figure.case: figure.seconds for figure in reports["fixed"].figures}
    call, new = costs["cached `sj_call`, 4x4x4"], costs["new shape to first result"]
    note = (
        f"A cached call takes {duration(call.get(OURS))}. A new matmul shape gives its first result in"
        f" {duration(new.get(OURS))}, where LIBXSMM takes {duration(new.get('LIBXSMM'))} and oneDNN"
        f" {duration(new.get('oneDNN'))}."
    )
    return Report([table], [note]).render(aligned=False)


PARTS: dict[str, Callable[[Reports], str]] = {
    "machines": _machines,
    "groups": _groups,
    "cases": _cases,
    "summaries": _summaries,
    "missed": _missed,
    "headlines": _headlines,
}


def _regenerated(page: str, reports: Reports) -> str:
    def part(match: re.Match[str]) -> str:
        kind, *suites = match[2].split()
        published = {suite: reports[suite] for suite in suites or reports if suite in reports}
        return f"{match[1]}\n{PARTS[kind](published)}\n\n"

    return PART.sub(part, page)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench-page", description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if a file is out of date"
    )
    check = parser.parse_args().check
    reports = read_results()
    stale = []
    for path in PAGES:
        page = path.read_text(encoding="utf-8")
        if (fresh := _regenerated(page, reports)) != page:
            stale.append(path)
            if not check:
                path.write_text(fresh, encoding="utf-8")
    for plot in plots.PLOTS:
        if not plot.is_current(reports):
            stale.append(plot.path)
            if not check:
                plot.save(reports)
    for path in stale:
        name = path.relative_to(ROOT)
        print(f"{name} is out of date; run ./dev bench-page" if check else f"Wrote {name}", file=sys.stderr)
    return int(check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
