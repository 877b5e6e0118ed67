"""Seeded random subscripts that mix arrays of indices with integers, slices, None and an ellipsis."""

import random

import numpy as np

SHAPE = (3, 4, 5, 6)
# They broadcast together, and any choice of them picks no element twice.
INDICES = {"i": np.array([2, -3]), "j": np.array([[1], [-1], [0]], "i4"), "k": np.array(1)}
STATEMENTS = [
    "return x[{0}] * 2",
    "x[{0}] = n",
    "x[{0}] = x[{0}] * 2 + 1",
    "x[{0}] += 100; return x + 1",
    "y = x + 1; y[{0}] -= x[{0}] * 3; return y",
    "x *= 2; x[{0}] = -1; x += 1",
]


def random_subscript(seed):
    generator = random.Random(seed)
    items = [
        generator.choice([*"ijk:", ":", "1", "n", "1:", ":n", "::2"]) for _ in range(generator.randint(0, 3))
    ]
    for extra in [
        generator.choice("iijk"),
        *generator.sample(["None", "...", "None"], generator.randint(0, 2)),
    ]:
        items.insert(generator.randint(0, len(items)), extra)
    return ", ".join(items)


def compare_with_plain(seed, fuse, convert):
    """`convert` makes one library's array from NumPy's."""
    for statement in STATEMENTS:
        text = "def body(x, i, j, k, n): " + statement.format(random_subscript(seed))
        exec(text, namespace := {})
        ours, theirs = (convert(np.arange(360.0).reshape(SHAPE)) for _ in range(2))
        indices = [*map(convert, INDICES.values())]
        result, expected = fuse(namespace["body"])(ours, *indices, 2), namespace["body"](theirs, *indices, 2)
        assert ours.tolist() == theirs.tolist(), text
        assert (result is None and expected is None) or result.tolist() == expected.tolist(), text
