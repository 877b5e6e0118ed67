"""Square f32 products of growing size, for the plot of shapejit beside the peers."""

import math

from ..matmul_race import Outcome, outcome_table, race_matmuls
from ..race import Pace
from ..report import Report
from ..session import Session, Setup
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

    table = outcome_table(f"GFLOP/s, square f32 matrices, {setup}:", outcomes)
    return Report([table], figures=[o.figure(setup, o.case.group, o.case.name) for o in outcomes])


def _overall_time(outcome: Outcome) -> float:
    """The product of the libraries' times, in which a slow library weighs no more than a fast one."""
    return math.prod([outcome.ours or 1, *(timing.seconds for timing in outcome.peers.values())])
