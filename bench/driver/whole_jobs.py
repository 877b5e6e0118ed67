"""Jobs of several operators at random sizes. Each is written over `m`, which has shapejit's operators."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Function = Callable[..., Any]
Shape = tuple[int, ...]

CHUNKS = (64, 256, 1024, 4096)  # the rows that a user might try


@dataclass(frozen=True)
class WholeJob:
    plain: Function
    shapes: list[Shape]
    dtype: str = "f4"
    unrolled: Function | None = None  # the same work, spelled out
    chunked_inputs: int = 0  # if not 0, so many inputs and all results may be cut along their first dimension


def _size(choose: random.Random, least: int, most: int) -> int:
    return round(least * math.pow(most / least, choose.random()))


def broadcast_power(choose: random.Random) -> WholeJob:
    rows, columns = _size(choose, 200, 4000), _size(choose, 100, 1000)
    return WholeJob(lambda m, a, b: a * m.abs(b) ** 2.7, [(rows, columns), (columns,)])


def outer_waves(choose: random.Random) -> WholeJob:
    rows, columns = _size(choose, 200, 2000), _size(choose, 50, 2000)
    return WholeJob(lambda m, a, b: m.sin(a) * m.cos(b), [(rows, 1), (columns,)])


def shared_scores(choose: random.Random) -> WholeJob:
    queries, keys, depth = _size(choose, 64, 300), _size(choose, 128, 600), _size(choose, 32, 256)
    shapes: list[Shape] = [(queries, depth), (keys, depth), (_size(choose, 2, 32), keys, 16)]
    return WholeJob(lambda m, a, b, c: m.softmax(a @ b.mT / 8, -1) @ c, shapes)


def shifted_logarithms(choose: random.Random) -> WholeJob:
    def plain(m: Any, x: Any) -> Any:
        y = m.log1p(m.exp(x))
        return y[2:] - y[1:-1] * 2 + y[:-2]

    return WholeJob(plain, [(_size(choose, 20_000, 3_000_000),)])


def stencil(choose: random.Random) -> WholeJob:
    steps, side = _size(choose, 2, 50), _size(choose, 200, 900)

    def plain(_: Any, x: Any) -> Any:
        for _ in range(steps):
            x = (x[1:-1, 1:-1] + x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) * 0.2
        return x

    return WholeJob(plain, [(side, side)], "f8")


def periodic_laplacian(choose: random.Random) -> WholeJob:
    def plain(m: Any, x: Any) -> Any:
        rows = m.cat([x[1:], x[:1]], 0) + m.cat([x[-1:], x[:-1]], 0)
        return rows + m.cat([x[:, 1:], x[:, :1]], 1) + m.cat([x[:, -1:], x[:, :-1]], 1) - x * 4

    return WholeJob(plain, [(_size(choose, 200, 2000), _size(choose, 200, 2000))], "f8")


def rank_two_update(choose: random.Random) -> WholeJob:
    def plain(_: Any, a: Any, u: Any, v: Any, w: Any, x: Any) -> Any:
        b = a + u[:, None] * v + w[:, None] * x
        x = x + (v * 1.2) @ b + w
        return b, x, w + (b * 1.5) @ x

    n = _size(choose, 500, 3200)
    return WholeJob(plain, [(n, n), (n,), (n,), (n,), (n,)], "f8")


def computed_factor(choose: random.Random) -> WholeJob:
    rows, depth = _size(choose, 5000, 300_000), choose.choice([16, 64, 100])
    shapes: list[Shape] = [(rows, depth), choose.choice([(depth,), (depth, 32)])]
    return WholeJob(lambda _, a, b: (a + 1) @ b, shapes, chunked_inputs=1)


def gated_mlp(choose: random.Random) -> WholeJob:
    rows, width = _size(choose, 100, 20_000), choose.choice([32, 64, 128])
    shapes: list[Shape] = [(rows, width), (width, 4 * width), (width, 4 * width), (4 * width, width)]
    return WholeJob(lambda m, x, a, b, c: (m.tanh(x @ a) * (x @ b)) @ c, shapes, chunked_inputs=1)


def three_axes(choose: random.Random) -> WholeJob:
    count, side = _size(choose, 300, 4000), choose.choice([4, 6, 8])

    def plain(m: Any, u: Any, d: Any) -> Any:
        outer = m.reshape(d @ m.reshape(u, [-1, side, side * side]), [-1, side, side, side])
        return outer + d @ u + u @ d.mT

    return WholeJob(plain, [(count, side, side, side), (side, side)], "f8", chunked_inputs=1)


def nearest_neighbours(choose: random.Random) -> WholeJob:
    def plain(m: Any, x: Any, c: Any) -> Any:
        return m.amin(m.sum(x * x, -1)[:, None] - (x @ c.mT) * 2 + m.sum(c * c, -1), -1)

    depth = choose.choice([2, 3, 16, 64])
    shapes: list[Shape] = [(_size(choose, 2000, 12_000), depth), (_size(choose, 200, 2000), depth)]
    return WholeJob(plain, shapes, chunked_inputs=1)


def kernel_density(choose: random.Random) -> WholeJob:
    def plain(m: Any, x: Any, y: Any) -> Any:
        apart = x[:, None] - y
        return m.sum(m.exp(m.sum(apart * apart, -1) * -0.1), -1)

    depth = choose.choice([2, 3, 8, 20])
    shapes: list[Shape] = [(_size(choose, 600, 2000), depth), (_size(choose, 300, 1000), depth)]
    return WholeJob(plain, shapes, chunked_inputs=1)


def gravity(choose: random.Random) -> WholeJob:
    def plain(m: Any, x: Any, y: Any) -> Any:
        apart = y - x[:, None]
        square = m.sum(apart * apart, -1)[..., None] + 0.1
        return m.sum(apart / (square * m.sqrt(square)), 1)

    n = _size(choose, 600, 2500)
    return WholeJob(plain, [(n, 3), (n, 3)], choose.choice(["f4", "f8"]), chunked_inputs=1)


def kalman_step(choose: random.Random) -> WholeJob:
    def plain(m: Any, x: Any, p: Any, z: Any, f: Any, h: Any) -> Any:
        x, p = f @ x, f @ p @ f.mT + 0.1
        cross = p @ h.mT
        gain = cross / (m.abs(h @ cross) + 1)
        return x + gain @ (z - h @ x), p - gain @ (h @ p)

    n, d = _size(choose, 10_000, 150_000), choose.choice([3, 4, 6])
    return WholeJob(plain, [(n, d, 1), (n, d, d), (n, 1, 1), (d, d), (1, d)], "f8", chunked_inputs=3)


def cofactors(choose: random.Random) -> WholeJob:
    def plain(m: Any, a: Any) -> Any:
        def at(i: int, j: int) -> Any:
            return a[:, i % 3 : i % 3 + 1, j % 3 : j % 3 + 1]

        def cofactor(i: int, j: int) -> Any:
            return at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1)

        determinant = at(0, 0) * cofactor(0, 0) + at(0, 1) * cofactor(0, 1) + at(0, 2) * cofactor(0, 2)
        adjugate = m.cat([m.cat([cofactor(j, i) for j in range(3)], 2) for i in range(3)], 1)
        return adjugate / (m.abs(determinant) + 1)

    return WholeJob(plain, [(_size(choose, 5000, 300_000), 3, 3)], "f8", chunked_inputs=1)


def pooling(choose: random.Random) -> WholeJob:
    def unrolled(m: Any, x: Any) -> Any:
        upper, lower = (m.maximum(x[:, i, :, 0], x[:, i, :, 1]) for i in range(2))
        return m.maximum(upper, lower)

    shape = (_size(choose, 100, 600), 2, _size(choose, 200, 1000), 2, choose.choice([1, 3, 4]))
    return WholeJob(lambda m, x: m.amax(x, (1, 3)), [shape], choose.choice(["u1", "f4"]), unrolled)


def colour_matrix(choose: random.Random) -> WholeJob:
    def unrolled(_: Any, x: Any, w: Any) -> Any:
        return x[..., :1] * w[:, 0] + x[..., 1:2] * w[:, 1] + x[..., 2:] * w[:, 2]

    shapes: list[Shape] = [(_size(choose, 200, 1080), _size(choose, 300, 1920), 3), (3, 3)]
    return WholeJob(lambda m, x, w: m.sum(x[..., None, :] * w, -1), shapes, "f4", unrolled)


def unit_vectors(choose: random.Random) -> WholeJob:
    depth = choose.choice([2, 3, 4])

    def unrolled(m: Any, x: Any) -> Any:
        squares = [x[:, i : i + 1] * x[:, i : i + 1] for i in range(depth)]
        return x / m.sqrt(sum(squares[1:], squares[0]))

    shape = (_size(choose, 10_000, 1_000_000), depth)
    return WholeJob(lambda m, x: x / m.sqrt(m.sum(x * x, -1)[:, None]), [shape], "f4", unrolled)


# Each takes a matrix, an earlier one of its shape, a row, a column and a square matrix.
STEPS: list[Function] = [
    lambda m, x, y, row, column, w: x * y + row,
    lambda m, x, y, row, column, w: m.tanh(x) - y,
    lambda m, x, y, row, column, w: x * m.sin(row) + m.cos(column),
    lambda m, x, y, row, column, w: x / (m.exp(column * row * 0.1) + 1),
    lambda m, x, y, row, column, w: x - m.amax(y, 0),
    lambda m, x, y, row, column, w: x / m.sqrt(m.sum(y * y, -1)[:, None] + 1),
    lambda m, x, y, row, column, w: m.softmax(x, -1) + y,
    lambda m, x, y, row, column, w: x @ w / 16 + y,
    lambda m, x, y, row, column, w: m.cat([x[:, 1:] - x[:, :-1], y[:, :1]], 1),
    lambda m, x, y, row, column, w: m.cat([y[:2], x[2:] + x[1:-1] + x[:-2]], 0),
]


def random_steps(choose: random.Random) -> WholeJob:
    steps = [(choose.choice(STEPS), choose.randint(0, i)) for i in range(choose.randint(2, 7))]
    columns = _size(choose, 4, 500)
    rows = _size(choose, 20_000, 3_000_000) // columns

    def plain(m: Any, x: Any, *others: Any) -> Any:
        values = [x]
        for step, earlier in steps:
            values.append(step(m, values[-1], values[earlier], *others))
        return values[-1]

    return WholeJob(plain, [(rows, columns), (columns,), (rows, 1), (columns, columns)])


NAMED = (
    *(broadcast_power, outer_waves, shared_scores, shifted_logarithms, stencil, periodic_laplacian),
    *(rank_two_update, computed_factor, gated_mlp, three_axes, nearest_neighbours, kernel_density, gravity),
    *(kalman_step, cofactors, pooling, colour_matrix, unit_vectors),
)
# So half of all jobs are random programs.
KINDS = [kind for each in NAMED for kind in (each, random_steps)]


def whole_job(seed: int, index: int) -> tuple[str, WholeJob]:
    kind = KINDS[index % len(KINDS)]
    return kind.__name__.replace("_", "-"), kind(random.Random(f"{seed} {index}"))
