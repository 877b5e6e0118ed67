"""Square f32 products of growing size, plotted beside the peers."""

import math

from ..libraries import MATMUL_PEERS, SHAPEJIT
from ..matmul_race import Outcome, outcome_table, race_matmuls
from ..plot import line_chart
from ..race import Pace
from ..report import Report
from ..session import Session, Setup, seconds_of
from ..workloads import Matmul

SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536)
BATCH_ELEMENTS = 32_768  # of each operand: small matrices come in batches that fit a second-level cache
PACE = Pace(seconds=0.2, rounds=3)
# The machine's speed drifts between races, which would bend the curves. Each size keeps its quickest pass.
PASSES = 3


def run(session: Session) -> Report:
    cases = [Matmul("square", str(n), "f32", max(1, BATCH_ELEMENTS // n**2), n, n, n) for n in SIZES]
    setup = Setup(session.options.thread_counts(default=(1,))[0], session.options.avx2)
    passes = [race_matmuls(session, cases, setup, PACE, time_losers=True) for _ in range(PASSES)]
    outcomes = [min(attempts, key=_overall_time) for attempts in zip(*passes, strict=True)]

    series = {SHAPEJIT.title: [(o.case.n, rate) for o in outcomes if (rate := o.gflops(o.ours))]}
    for peer in MATMUL_PEERS:
        rates = ((o.case.n, o.gflops(seconds_of(o.peers, peer.title))) for o in outcomes)
        series[peer.title] = [(n, rate) for n, rate in rates if rate]
    peaks = [outcome.limits.f32_flops_per_second / 1e9 for outcome in outcomes if outcome.limits]

    title = f"GFLOP/s, square f32 matrices, {setup}"
    report = Report([outcome_table(f"{title}:", outcomes)])
    if peaks and any(series.values()):
        report.files["matmul-sizes.svg"] = line_chart(title, "M = N = K", series, ("FMA peak", max(peaks)))
    return report


def _overall_time(outcome: Outcome) -> float:
    """A product, so that it favours no library."""
    return math.prod([outcome.ours or 1, *(timing.seconds for timing in outcome.peers.values())])
