"""From the cases' ratios to each group's mean, its worst case, and the verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Generic, Protocol, TypeVar

from .report import Figure, Table, Verdict, at_least, number


class Case(Protocol):
    @property
    def group(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def spelling(self) -> str: ...


class Rated(Protocol):
    @property
    def case(self) -> Case: ...
    @property
    def ratio(self) -> float | None: ...
    @property
    def at_limit(self) -> bool: ...


AnyCase = TypeVar("AnyCase", bound=Case)


@dataclass(frozen=True)
class Compared(Generic[AnyCase]):
    """A case that is rated by its figure alone."""

    case: AnyCase
    figure: Figure
    at_limit: bool = False

    @property
    def ratio(self) -> float | None:
        return self.figure.ratio


def worst_first(outcome: Rated) -> float:
    """A key to sort by. A case that was not measured is the worst."""
    return outcome.ratio or 0


def group_table(caption: str, outcomes: Sequence[Rated], by_shape: bool = False) -> Table:
    table = Table(caption, ("Group", "Cases", "Geometric mean", "Worst", "Worst case"))
    for group in dict.fromkeys(outcome.case.group for outcome in outcomes):
        if ratios := {o.case: o.ratio for o in outcomes if o.case.group == group and o.ratio}:
            worst = min(ratios, key=ratios.__getitem__)
            mean, name = geometric_mean(ratios.values()), worst.spelling if by_shape else worst.name
            table.rows.append((group, str(len(ratios)), number(mean), number(ratios[worst]), name))
    return table


def judge_ratios(subject: str, outcomes: Sequence[Rated], targets: Mapping[str, float]) -> list[Verdict]:
    """`targets` has the least geometric mean of each group, and under "worst" the least ratio of any case."""
    verdicts = []
    for group, target in targets.items():
        if members := [outcome for outcome in outcomes if outcome.case.group == group]:
            verdicts.append(_judge_group(f"{subject}: {group}", members, target))
    if "worst" in targets and outcomes:
        verdicts.append(_judge_worst(f"{subject}: worst case", outcomes, targets["worst"]))
    return verdicts


def judge_each_group(
    subject: str, outcomes: Sequence[Rated], targets: Mapping[str, tuple[float, float]]
) -> list[Verdict]:
    """`targets` has the least geometric mean of each group, and its least ratio."""
    verdicts = []
    for group, (mean, worst) in targets.items():
        members = [outcome for outcome in outcomes if outcome.case.group == group]
        verdicts += judge_ratios(subject, members, {group: mean})
        verdicts += judge_ratios(f"{subject}, {group}", members, {"worst": worst})
    return verdicts


def judge_together(subject: str, outcomes: Sequence[Rated], mean: float, worst: float) -> list[Verdict]:
    """For targets that hold over all groups."""
    return [_judge_group(subject, outcomes, mean), _judge_worst(f"{subject}: worst case", outcomes, worst)]


def _judge_group(subject: str, outcomes: Sequence[Rated], target: float) -> Verdict:
    ratios = [outcome.ratio for outcome in outcomes if outcome.ratio]
    if len(ratios) < len(outcomes):
        return at_least(subject, None, target)
    shares = [max(r / target, 1) if o.at_limit else r / target for o, r in zip(outcomes, ratios, strict=True)]
    return at_least(subject, geometric_mean(ratios), target, at_limit=geometric_mean(shares) >= 1)


def _judge_worst(subject: str, outcomes: Sequence[Rated], target: float) -> Verdict:
    worst = min(outcomes, key=worst_first)
    at_limit = all(outcome.at_limit for outcome in outcomes if (outcome.ratio or 0) < target)
    return at_least(f"{subject} ({worst.case.name})", worst.ratio, target, at_limit)
