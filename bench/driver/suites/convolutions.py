"""Convolutions with packed filters against oneDNN and PyTorch. The output has the input's layout."""

from collections.abc import Sequence

from ..libraries import ONEDNN, TORCH
from ..operator_race import SWEEP_COUNT, Contest
from ..random_convolutions import random_convolutions
from ..report import Report
from ..session import Session
from ..workloads import Convolution, convolution_table

CONTEST = Contest(
    "convolutions", judge=TORCH, peers=(ONEDNN, TORCH), targets={"dense": (1.1, 0.9), "grouped": (1.5, 0.9)}
)


def run(session: Session) -> Report:
    return CONTEST.run_table(session, _selected(session, convolution_table()))


def run_sweep(session: Session) -> Report:
    options = session.options
    cases = random_convolutions(options.count_or(SWEEP_COUNT), options.seed)
    return CONTEST.run_sweep(session, _selected(session, cases))


def _selected(session: Session, cases: Sequence[Convolution]) -> list[Convolution]:
    """A name without a layout selects both."""
    selects = session.options.selects
    return [case for case in cases if selects(case.group, case.name) or selects(case.group, case.row)]
