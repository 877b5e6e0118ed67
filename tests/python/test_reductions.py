"""Operators with several results, and searches among distances."""

import math
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapejit as sj

X = np.array([[1, 5, 5], [7, 2, 0]], "f4")
DISTANCES = {
    "product": "d = sum(c * c, 1) - 2 * x @ c.mT; ",
    "broadcast": "d = sum(square(x[:, None] - c), -1); ",
}


def spread_and_place(x, dim):
    values, indices = sj.max(x, dim)
    return values - sj.min(x, dim=dim).values, indices


def test_several_results_come_as_a_tuple():
    values, indices = result = sj.max(X, 1)
    assert_array_equal(values, X.max(1), strict=True)
    assert_array_equal(indices, X.argmax(1), strict=True)
    assert result.values is values
    assert result.indices is indices
    assert_array_equal(sj.max(X, 0).indices, [1, 0, 0])  # another dimension, and no run-time scalar
    assert_allclose(sj.var_mean(X, 1, correction=0), (X.var(1), X.mean(1)), rtol=1e-6)

    out = np.empty(3, "f4"), np.empty(3, "i8")
    assert sj.min(X, 0, out=out) is out
    assert_array_equal(out, (X.min(0), X.argmin(0)))
    with pytest.raises(sj.Error, match="has 2 outputs"):
        sj.min(X, 0, out=out[0])


def test_max_compares_two_arrays_and_reduces_one():
    assert_array_equal(sj.max(X, X[::-1]), np.maximum(X, X[::-1]))
    assert sj.max(X) == 7
    with pytest.raises(sj.Error, match="to compare with a number write maximum"):
        sj.max(X, 1.0)


def test_several_results_are_traced_and_pickled():
    fused = sj.fuse(spread_and_place)
    for dim in (0, 1):
        assert_array_equal(fused(X, dim), (np.ptp(X, dim), X.argmax(dim)))
    assert_array_equal(pickle.loads(pickle.dumps(fused))(X, 1), (np.ptp(X, 1), X.argmax(1)))
    assert_array_equal(sj.fuse(lambda x: sj.min(x, 1))(X).indices, [0, 2])
    text = pickle.loads(pickle.dumps(sj.parse("(x) -> v, i = max(x, 1); i, v")))
    assert_array_equal(text(X), ([1, 0], [5, 7]))


def test_one_of_several_results_can_be_written_to():
    @sj.fuse
    def count_from_one(x):
        indices = sj.max(x, 1).indices
        indices[1:] += 1
        return indices

    assert_array_equal(count_from_one(X), [1, 1])


def test_dtypes_follow_numpy():
    pixels = X.astype("u1")
    for name in ("any", "all", "prod", "nansum", "argmax"):
        for x in (pixels, X > 1):
            assert_array_equal(getattr(sj, name)(x, 1), getattr(np, name)(x, 1), strict=True)
    assert_allclose(sj.linalg_vector_norm(pixels), np.linalg.norm(pixels), strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "f2", "f4", "f8"])
def test_long_rows_are_searched_wherever_they_come_from(dtype):
    random = np.random.default_rng(0)
    computed = sj.fuse(lambda x, dim: sj.argmin(+x, dim))
    for shape in [(300_007,), (3, 100_003), (10_007, 31), (20_000, 16), (5, 613, 101)]:
        x = random.integers(1, 100, shape).astype(dtype)
        x.flat[random.integers(0, x.size, 5)] = 0
        for view in (x, x.T, x[::-1]):
            for dim in (None, 0, -1):
                assert_array_equal(sj.argmin(view, dim), view.argmin(dim))
                assert_array_equal(computed(view, dim), view.argmin(dim))


@pytest.mark.parametrize("distances", DISTANCES.values(), ids=DISTANCES)
@pytest.mark.parametrize(("features", "centres"), [(2, 8), (8, 40), (40, 20), (128, 300)])
def test_the_nearest_centre_is_found(distances, features, centres):
    random = np.random.default_rng(0)
    x, c = (random.integers(-4, 5, (count, features)).astype("f4") for count in (500, centres))
    labels = np.square(x[:, None] - c).sum(-1).argmin(1)
    assert_array_equal(sj.parse(f"(x, c) -> {distances} argmin(d, 1)")(x, c), labels)


@pytest.mark.parametrize(
    "use", ["argmin(d, 1)", "argmin(d)", "v, i = min(d, 1); sum(v), i", "index_add(c, 0, argmin(d, 1), x)"]
)
@pytest.mark.parametrize("points", [100_000, 100_003])
def test_a_search_after_a_matmul_stores_no_distances(use, points):
    x, c = np.empty((points, 8), "f4"), np.empty((256, 8), "f4")
    plan = sj.parse(f"(x, c) -> {DISTANCES['product']} {use}").explain(x, c)
    shapes = re.findall(r"temporary \d+: \w+\[([\d, ]+)\]", plan)
    assert max(math.prod(map(int, shape.split(","))) for shape in shapes) < 8 * points


@pytest.mark.parametrize("width", [4, 10, 32])
@pytest.mark.parametrize(("scale", "mean"), [(1, 0), (1e37, 0), (1e-42, 0), (1, 1e6)])
def test_group_norm_holds_its_accuracy_with_the_channels_last(width, scale, mean):
    random = np.random.default_rng(0)
    x = (random.standard_normal((2, 5, 7, 3 * width)) * scale + mean).astype("f4").transpose(0, 3, 1, 2)
    weight, bias = random.standard_normal((2, 3 * width)).astype("f4")
    groups = x.astype("f8").reshape(2, 3, -1)
    normal = ((groups - groups.mean(2, keepdims=True)) / groups.std(2, keepdims=True)).reshape(x.shape)
    assert_allclose(sj.group_norm(x, 3, eps=0), normal, atol=1e-5)
    expected = normal * weight[:, None, None] + bias[:, None, None]
    assert_allclose(sj.group_norm(x, 3, weight, bias, eps=0), expected, atol=1e-5)
    assert not sj.group_norm(np.full_like(x, scale + mean), 3).any()
