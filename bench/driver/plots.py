"""The manual's plots."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .installation import ROOT
from .libraries import MATMUL_PEERS
from .report import OURS, Figure, Report

COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00")  # Okabe and Ito's, for colour-blind readers
# Text is kept as text and element names are seeded, so that the files are small and reproducible.
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "shapejit",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass(frozen=True)
class Plot:
    path: Path
    suite: str
    inches: tuple[float, float]
    draw: Callable[[Any, Sequence[Figure]], None]  # on matplotlib's axes

    def is_current(self, reports: Mapping[str, Report]) -> bool:
        return self.path.exists() and self._digest(reports) in self.path.read_text(encoding="utf-8")

    def save(self, reports: Mapping[str, Report]) -> None:
        import matplotlib.figure

        with matplotlib.rc_context(STYLE):
            figure = matplotlib.figure.Figure(figsize=self.inches, layout="constrained")
            axes = figure.subplots()
            axes.set_prop_cycle(color=COLOURS)
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.grid(color="#e5e5e5")
            self.draw(axes, reports[self.suite].figures)
            figure.legend(loc="outside right center", frameon=False)
            figure.savefig(
                self.path, metadata={"Date": None, "Creator": None, "Identifier": self._digest(reports)}
            )

    def _digest(self, reports: Mapping[str, Report]) -> str:
        """Of the data and this file. The picture's own bytes vary with matplotlib's version."""
        return hashlib.sha256(
            repr(reports[self.suite].figures).encode() + Path(__file__).read_bytes()
        ).hexdigest()


def _sizes(axes: Any, figures: Sequence[Figure]) -> None:
    def rates(name: str) -> dict[int, float]:
        return {int(f.case): f.facts["flops"] / time / 1e9 for f in figures if (time := f.seconds.get(name))}

    for name in (OURS, *(peer.title for peer in MATMUL_PEERS)):
        if line := rates(name):
            axes.plot(list(line), list(line.values()), label=name, linewidth=3 if name == OURS else 1.3)
    axes.axhline(max(rates("FMA peak").values()), label="FMA peak", color="#555", linestyle="--", linewidth=1)
    axes.set(title=f"Square f32 matrices, {figures[0].setup}", xlabel="M = N = K", ylabel="GFLOP/s", ylim=0)


def _ratios(axes: Any, figures: Sequence[Figure]) -> None:
    for index, setup in enumerate(dict.fromkeys(figure.setup for figure in figures)):
        dots = {f"{f.group}: {f.case}": f.ratio for f in figures if f.setup == setup and f.ratio}
        axes.plot(list(dots.values()), list(dots), "o", label=setup, markersize=4 if index else 7)
    axes.axvline(1, color="#555", linewidth=1)
    axes.margins(y=0.015)
    axes.invert_yaxis()
    axes.set(title="The fastest peer's time over shapejit's")


PLOTS = (
    Plot(ROOT / "docs" / "matmul-sizes.svg", "sizes", (8, 4), _sizes),
    Plot(ROOT / "docs" / "function-ratios.svg", "functions", (8, 8.5), _ratios),
)
