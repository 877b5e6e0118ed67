"""Random products: those of the benchmarks' sweep, and kinds that it lacks."""

import functools
import random
from dataclasses import dataclass

from driver.workloads import log_uniform, random_matmuls

# Timing every candidate of a larger product takes long, and shows nothing new.
MOST_FLOPS = 1e9
# Shapes of other kinds, for each one of the sweep.
OTHER_SHARE = 0.2


@dataclass(frozen=True)
class Shape:
    """C[batch, m, n] = A[batch, m, k] @ B[batch, k, n], laid out as in driver.workloads.Matmul."""

    group: str
    dtype: str
    batch: int
    m: int
    n: int
    k: int
    trans: str = "nn"
    padding: int = 0
    shared: str = ""  # "a" or "b", if the whole batch has one such matrix

    def __str__(self) -> str:
        words = (self.dtype, self.batch, self.m, self.n, self.k, self.trans, self.padding or "")
        return ",".join(filter(None, (*map(str, words), self.shared and f"one {self.shared}")))

    @property
    def strides(self) -> tuple[int, ...]:
        """Of A, B and C."""

        def of(rows: int, columns: int, transposed: bool, shared: bool) -> tuple[int, ...]:
            lines, length = (columns, rows) if transposed else (rows, columns)
            pitch = length + self.padding
            return (0 if shared else lines * pitch, *((1, pitch) if transposed else (pitch, 1)))

        return (
            *of(self.m, self.k, self.trans[0] == "t", self.shared == "a"),
            *of(self.k, self.n, self.trans[1] == "t", self.shared == "b"),
            *of(self.m, self.n, False, False),
        )


def random_shapes(count: int, seed: int) -> list[Shape]:
    others = round(count * OTHER_SHARE / (1 + OTHER_SHARE))
    swept = [
        Shape(case.group, case.dtype, case.batch, case.m, case.n, case.k, case.trans, case.padding)
        for case in random_matmuls(2 * count, seed)
        if case.flops <= MOST_FLOPS
    ]
    rng = random.Random(f"other {seed}")
    return swept[: count - others] + [_other_shape(rng) for _ in range(others)]


def _other_shape(rng: random.Random) -> Shape:
    spread = functools.partial(log_uniform, rng)

    dtype = rng.choice(("f32", "f64"))
    trans = rng.choices(("nn", "nt", "tn", "tt"), weights=(45, 35, 13, 7))[0]
    elements = spread(20_000, 400_000)
    m, n, k = spread(2, 24), spread(2, 24), spread(2, 24)
    few, several = spread(2, 8), spread(2, 8)
    kinds = (
        (elements // (k * n + m * n), m, n, k, trans, 0, "a"),  # one matrix times a batch
        (elements // (m * k + m * n), m, n, k, trans, 0, "b"),
        (1, elements // (few + several), few, several, trans, 0, ""),  # points times a matrix
        (1, spread(64, 800), spread(64, 800), few, trans, 0, ""),  # all pairs of points
        (1, few, several, elements // (few + several), trans, 0, ""),  # a covariance
        (1, spread(2, 32), spread(200, 2000), spread(200, 1200), trans, 0, ""),  # few rows, at odd sizes
    )
    return Shape("other", dtype, *rng.choice(kinds))
