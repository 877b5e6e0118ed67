"""Finds the costs under which the model chooses the quickest candidates.

The model is evaluated only by the library's own code. It is nearly linear in its costs, so each round takes
its slopes, minimizes the loss of that linear model within a bounded step, and keeps the step if it helped.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from .program import Contest

Vector: TypeAlias = NDArray[np.float64]

ROUNDS = 10
# A candidate that the model rates worse by this much is taken e times less often, in the smoothed regret.
# It narrows from round to round, since a wide one has fewer false minima.
FIRST_SOFTNESS = 0.04
LAST_SOFTNESS = 0.012
# Matching the times keeps the costs meaningful where regret alone would leave them free.
TIMES_WEIGHT = 0.3
LEVEL_WEIGHT = 0.1  # of a whole contest being faster than predicted; threads are woken by these estimates
STALLED_SHARE = 0.4  # of its being slower, since the model leaves out waits that no tiling avoids
PRIOR_WEIGHT = 5e-5  # of staying near the first costs
BAD_CHOICE_WEIGHT = 6  # of a regret's square, which is what holds down the worst case
SMALL_COST = 0.1  # cycles; steps and distances are relative to a cost plus this


class Loss:
    """Of the cycles that are predicted for the planner's candidates."""

    def __init__(self, contests: Sequence[Contest]) -> None:
        counts = [contest.candidates for contest in contests]
        self.starts = np.cumsum([0, *counts[:-1]])
        self.owners = np.repeat(np.arange(len(contests)), counts)
        self.log_times = np.log(np.concatenate([c.cycles[: c.candidates] for c in contests]))
        self.regrets = self.log_times - np.minimum.reduceat(self.log_times, self.starts)[self.owners]
        self.penalties = self.regrets + BAD_CHOICE_WEIGHT * np.minimum(self.regrets, 1) ** 2
        # How slow a hopeless candidate is matters little.
        self.weights = self._shares(np.exp(-2 * self.regrets))

    def __call__(self, cycles: Vector, softness: float) -> tuple[float, Vector]:
        """The loss and its gradient."""
        logs = np.log(cycles)
        behind = logs - np.minimum.reduceat(logs, self.starts)[self.owners]
        chances = self._shares(np.exp(-behind / softness))
        expected = self._sums(chances * self.penalties)
        errors = logs - self.log_times
        levels = self._sums(self.weights * errors)
        errors -= levels[self.owners]
        shares = np.where(levels < 0, STALLED_SHARE, 1)
        levels *= shares
        loss = expected.sum() + TIMES_WEIGHT * self.weights @ errors**2 + LEVEL_WEIGHT * levels @ levels
        gradient = chances * (expected[self.owners] - self.penalties) / softness
        gradient += 2 * self.weights * (TIMES_WEIGHT * errors + LEVEL_WEIGHT * (levels * shares)[self.owners])
        return loss / len(levels), gradient / cycles / len(levels)

    def _sums(self, values: Vector) -> Vector:
        return np.add.reduceat(values, self.starts)

    def _shares(self, values: Vector) -> Vector:
        return values / self._sums(values)[self.owners]


class Fit:
    def __init__(
        self, contests: Sequence[Contest], predict: Callable[[list[float]], list[float]], first: list[float]
    ) -> None:
        """`predict` gives the cycles of every entry of the contests."""
        self.loss = Loss(contests)
        self.predict = predict
        self.is_candidate = np.concatenate([np.arange(len(c.names)) < c.candidates for c in contests])
        self.first = np.array(first)

    def run(self) -> list[float]:
        costs, reach = self.first, 1.0
        for softness in np.geomspace(FIRST_SOFTNESS, LAST_SOFTNESS, ROUNDS):
            cycles = self._cycles(costs)
            slopes = self._slopes(costs, cycles)
            before = self._total(costs, cycles, softness)[0]
            for attempt in (reach, reach / 3, reach / 9):
                moved = self._step(costs, cycles, slopes, softness, attempt)
                if self._total(moved, self._cycles(moved), softness)[0] < before:
                    costs, reach = moved, min(1.0, 2 * attempt)
                    break
        return [float(f"{cost:.3g}") if cost > 5e-4 else 0 for cost in costs]

    def _cycles(self, costs: Vector) -> Vector:
        return np.array(self.predict(costs.tolist()))[self.is_candidate]

    def _slopes(self, costs: Vector, cycles: Vector) -> Vector:
        """A row for each cost. The steps are wide enough to see a bottleneck change."""
        steps = 0.1 * (costs + SMALL_COST)
        return np.array([self._cycles(costs + step) - cycles for step in np.diag(steps)]) / steps[:, None]

    def _total(self, costs: Vector, cycles: Vector, softness: float) -> tuple[float, Vector, Vector]:
        """The loss with the prior's, and their gradients in cycles and in costs."""
        loss, gradient = self.loss(cycles, softness)
        distances = np.log((costs + SMALL_COST) / (self.first + SMALL_COST))
        prior_gradient = 2 * PRIOR_WEIGHT * distances / (costs + SMALL_COST)
        return loss + PRIOR_WEIGHT * distances @ distances, gradient, prior_gradient

    def _step(self, costs: Vector, cycles: Vector, slopes: Vector, softness: float, reach: float) -> Vector:
        scales = costs + SMALL_COST

        def linear_loss(step: Vector) -> tuple[float, Vector]:
            moved = np.maximum(cycles + (step * scales) @ slopes, cycles / 10)
            loss, gradient, prior_gradient = self._total(costs + step * scales, moved, softness)
            return 100 * loss, 100 * scales * (slopes @ gradient + prior_gradient)

        # Some costs are divisors, so none falls by more than a part of itself.
        bounds = [
            (-0.6 * reach * cost / scale, 1.5 * reach) for cost, scale in zip(costs, scales, strict=True)
        ]
        start = np.zeros_like(costs)
        step = minimize(
            linear_loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 60}
        )
        return np.asarray(costs + step.x * scales)
