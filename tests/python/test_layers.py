"""Padding, batch norm and adaptive pooling, which are made of other operators."""

import itertools

import numpy as np
import pytest

import shapejit as sj

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.bool_])
def test_padding_adds_and_removes(dtype):
    x = RNG.integers(0, 3, (2, 3, 4)).astype(dtype)
    for pad in itertools.product((-1, 0, 2), repeat=4):
        wide = np.pad(x, [(0, 0), (2, 2), (2, 2)], constant_values=7)
        expected = wide[:, 2 - pad[2] : 5 + pad[3], 2 - pad[0] : 6 + pad[1]]
        np.testing.assert_array_equal(sj.constant_pad_nd(x, pad, 7), expected, strict=True)


def test_padding_needs_no_temporary():
    function = sj.fuse(lambda x: sj.constant_pad_nd(sj.exp(x), [1, 2, 3, -1, 1, 1], 0.5) * 2)
    assert "temporary 0" not in function.explain(np.empty((4, 30, 40), np.float32))


def test_batch_norm_is_an_epilogue_with_one_scale_for_each_channel():
    @sj.fuse
    def layer(x, w, *statistics):
        return sj.relu(sj.batch_norm(x @ w, *statistics, False, 0.1, 1e-5, False))

    x, w = RNG.random((500, 20)), RNG.random((20, 64))
    weight, bias, mean, variance = statistics = RNG.random((4, 64))
    expected = np.maximum((x @ w - mean) / np.sqrt(variance + 1e-5) * weight + bias, 0)
    np.testing.assert_allclose(layer(x, w, *statistics), expected, atol=1e-11)
    explanation = layer.explain(x, w, *statistics)
    assert "add+sqrt+div over [64]" in explanation
    assert "matmul+sub+addcmul+relu" in explanation


def test_batch_norm_does_not_cancel_a_large_mean():
    mean, variance = np.float32([1e7]), np.float32([9])
    result = sj.batch_norm(np.float32([[1e7 + 3]]), None, None, mean, variance, False, 0.1, 0.0, False)
    assert result == 1


def pooled(x, sizes):
    for axis, size in zip(range(-len(sizes), 0), sizes, strict=True):
        extent = x.shape[axis]
        windows = [range(i * extent // size, -(-(i + 1) * extent // size)) for i in range(size)]
        x = np.stack([x.take(window, axis).mean(axis) for window in windows], axis)
    return x


@pytest.mark.parametrize(
    "sizes", [(1,), (5,), (30,), (1, 1), (7, 4), (4, 8), (3, 7, 13), (6, 14, 12), (4, 1, 9)]
)
def test_adaptive_pooling_rounds_once(sizes):
    x = RNG.random((2, 3, *(6, 14, 12)[-len(sizes) :])).astype(np.float16)
    pool = getattr(sj, f"adaptive_avg_pool{len(sizes)}d")
    expected = pooled(x.astype(np.float64), sizes)
    np.testing.assert_allclose(pool(x.astype(np.float64), sizes), expected)
    np.testing.assert_allclose(pool(x, sizes), expected, rtol=1.001 * 2**-11)


def test_refusals():
    x, ones = np.ones((2, 3, 4)), np.ones(3)
    for message, call in {
        "cuts more from dimension 2": lambda: sj.constant_pad_nd(x, [-3, -2]),
        "two entries for each": lambda: sj.constant_pad_nd(x, [1]),
        "too long": lambda: sj.constant_pad_nd(x, [2**63 - 1, 2**63 - 1]),
        "does not fit": lambda: sj.constant_pad_nd(x.astype(np.int8), [1, 1], 300),
        "only inference": lambda: sj.batch_norm(x, None, None, ones, ones, True, 0.1, 1e-5, False),
        "each of the 3 channels": lambda: sj.batch_norm(
            x, ones[:2], None, ones, ones, False, 0.1, 1e-5, False
        ),
        "a list of 2": lambda: sj.adaptive_avg_pool2d(x, [1, 1, 1]),
        "the limit is 4096": lambda: sj.adaptive_avg_pool1d(x, 4097),
    }.items():
        with pytest.raises(sj.Error, match=message):
            call()
