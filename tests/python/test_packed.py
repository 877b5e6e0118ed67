"""Packed weights."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shapejit as sj

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(-3, 4, (5, 33)).astype("f4")
W = RANDOM.integers(-3, 4, (150, 33)).astype("f4")


def test_it_stands_for_either_factor():
    packed = sj.pack(W, sum_dim=-1)
    assert (packed.shape, packed.dtype, packed.sum_dim, packed.mT.sum_dim) == ((150, 33), sj.f32, -1, -2)
    for call in (sj.linear, sj.fuse(lambda x, w: x @ w.mT), sj.parse("(x, w) -> mT(w @ mT(x))")):
        assert_array_equal(call(X, packed), X @ W.T)
        assert "packed beforehand" in call.explain(X, packed)
    assert_array_equal(sj.matmul(X, sj.mT(packed)), X @ W.T)


def test_it_is_a_copy_that_other_uses_unpack():
    original = W.copy()
    packed = sj.pack(original.T)
    original[:] = 0
    assert_array_equal(sj.evaluate("w + 1", w=packed), W.T + 1)
    assert_array_equal(sj.permute(packed, [1, 0]), W)


def test_refusals():
    with pytest.raises(sj.Error, match="output 0 is packed"):
        sj.neg(W, out=sj.pack(W))
    with pytest.raises(sj.Error, match="at least 2 dimensions"):
        sj.pack(W[0])
    with pytest.raises(TypeError, match="sum_dim must be an integer, not bool"):
        sj.pack(W, True)
    with pytest.raises(TypeError, match="not list"):
        sj.pack([[1.0]])
