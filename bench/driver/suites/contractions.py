"""einsum against NumPy's, PyTorch's and TBLIS's. Each time includes making its result row-major."""

import dataclasses

from ..libraries import EXTENDED_TORCH, NUMPY, TBLIS
from ..operator_race import SWEEP_COUNT, Contest
from ..random_contractions import random_contractions
from ..report import Report
from ..session import Session
from ..workloads import contraction_table

CONTEST = Contest(
    "contractions",
    judge=EXTENDED_TORCH,
    peers=(dataclasses.replace(NUMPY, pin_threads=True), EXTENDED_TORCH, TBLIS),
    targets={"tccg": (2, 1), "small": (3, 1), "network": (1.3, 1)},
)


def run(session: Session) -> Report:
    return CONTEST.run_table(
        session, [c for c in contraction_table() if session.options.selects(c.group, c.name)]
    )


def run_sweep(session: Session) -> Report:
    options = session.options
    cases = random_contractions(options.count_or(SWEEP_COUNT), options.seed)
    return CONTEST.run_sweep(session, [case for case in cases if options.selects(case.group, case.name)])
