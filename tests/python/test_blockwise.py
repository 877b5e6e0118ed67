"""Stages that run block by block give the bits that separate calls do, and need little memory."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from subprocesses import run_python

import shapejit as sj


def normal(*shape, dtype="f4"):
    return np.random.default_rng(shape).standard_normal(shape, dtype)


@pytest.mark.parametrize("seed", range(12))
def test_blocks_change_no_bit(seed):
    choose = random.Random(seed)
    rows, columns = choose.randint(3000, 9000), choose.randint(500, 1200)
    depth = choose.choice([1, 3, 16, 70, 300])
    x, c = normal(rows, depth), normal(columns, depth)
    w = normal(columns, choose.choice([1, 2, 5, 24]))
    fused = sj.parse("(x, c, w) -> d = tanh(x @ c.mT); sum(d, -1), var(d, -1), d @ w")
    assert depth > 16 or "block by block" in fused.explain(x, c, w)
    d = sj.tanh(sj.matmul(x, c.T))
    for actual, expected in zip(fused(x, c, w), (sj.sum(d, -1), sj.var(d, -1), sj.matmul(d, w)), strict=True):
        assert_array_equal(actual, expected)


@pytest.mark.parametrize("shift", [0, 1, 700])
def test_a_result_may_replace_an_input_of_an_earlier_stage(shift):
    memory = normal(50_000 + shift, 4, 4, dtype="f8")
    f, p = normal(4, 4, dtype="f8"), memory[:50_000]
    step = sj.parse("(f, p) -> f @ p @ f.mT @ f")
    assert "block by block" in step.explain(f, p)
    expected = f @ p @ f.T @ f
    copies = sj.statistics().overlap_copies
    assert_allclose(step(f, p, out=memory[shift:]), expected, atol=1e-12)
    assert sj.statistics().overlap_copies - copies == (shift > 0)


def test_a_slice_is_updated_in_place_with_no_copy():
    e, h = normal(1000), normal(1000, 1)[:, 0]
    expected = e[1:] - np.float32(0.5) * (h[1:] - h[:-1])
    copies = sj.statistics().overlap_copies
    sj.evaluate("e[1:] - .5 * (h[1:] - h[:-1])", e=e, h=h, out=e[1:])
    assert_array_equal(e[1:], expected)
    assert sj.statistics().overlap_copies == copies


def test_all_pairs_of_many_points_fit_in_little_memory():
    script = """
        import resource, numpy as np, shapejit as sj
        x = np.random.default_rng(0).standard_normal((20_000, 8), "f4")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        nearest, total = sj.evaluate("amin(x @ x.mT, -1), mean(x @ (x + 1).mT)", x=x)
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000  # KB, of 3,200,000
        assert np.allclose(nearest[-50:], (x[-50:] @ x.T).min(-1), atol=1e-4)
        assert np.isclose(total, x.mean(0, "f8") @ (x.mean(0, "f8") + 1), atol=1e-5)
    """
    run_python(script)


def test_explain_gives_the_costs_behind_a_choice():
    page = sj.parse("(a, b) -> a * sin(b)").explain(normal(2000, 500), normal(500))
    assert "sin of 500 elements, each needed 2000.0 times, is stored: repeating it costs" in page
