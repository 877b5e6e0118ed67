"""Scans beside other operators, against NumPy. Small whole numbers make every order of a sum exact."""

import numpy as np
import pytest

import shapejit as sj

TABLE = np.array([3.0, 1.0, 4.0, 1.0, 5.0])

PROGRAMS = {
    "cumsum(cumsum(x, 0) % 3, 0)": lambda x: np.cumsum(np.cumsum(x, 0) % 3, 0),
    "cumsum(x, 0) - amax(cumsum(x, 0), 0)": lambda x: np.cumsum(x, 0) - np.cumsum(x, 0).max(0),
    "argmax(cumsum(x, 0) > 9, 0)": lambda x: np.argmax(np.cumsum(x, 0) > 9, 0),
    "flip(cumsum(flip(x, [0]), 0), [0])": lambda x: np.cumsum(x[::-1], 0)[::-1],
    "flip(cumsum(x, 0), [0]) + x": lambda x: np.cumsum(x, 0)[::-1] + x,
    "cumsum(embedding(t[:, None], x)[..., 0], 0)": lambda x: np.cumsum(TABLE[x], 0),
    "embedding(t[:, None], cumsum(x, 0) % 5)[..., 0]": lambda x: TABLE[np.cumsum(x, 0) % 5],
    "cumprod(2 * x + 1, 0)": lambda x: np.cumprod(2 * x + 1, 0),
    "cumsum(x.to(u32) * 1400000000, 0)": lambda x: np.cumsum(x.astype(np.uint32) * 1400000000, 0),
    "cumsum(x > 2, 0, dtype=bool)": lambda x: np.cumsum(x > 2, 0, dtype=bool),
    "cumprod(x > 0, 0, dtype=bool)": lambda x: np.cumprod(x > 0, 0, dtype=bool),
}


# The last two are cut into chunks.
@pytest.mark.parametrize("shape", [(77,), (21, 35), (120_001,), (9001, 37)])
@pytest.mark.parametrize("text", PROGRAMS)
def test_a_fused_scan_agrees_with_numpy(text, shape):
    x = np.random.default_rng(1).integers(0, 4, shape, np.int32)
    np.testing.assert_array_equal(sj.parse(f"(x, t) -> {text}")(x, TABLE), PROGRAMS[text](x), strict=True)


def test_a_reversed_array_is_scanned_from_its_first_index():
    x = np.arange(100.0)[::-1]
    expected = np.cumsum(x)
    np.testing.assert_array_equal(sj.cumsum(x, 0, out=x), expected)
