"""Indexing by arrays, and by numbers that change from call to call."""

import ctypes
import mmap
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from random_subscripts import INDICES, SHAPE, compare_with_plain, random_subscript

import shapejit as sj

X = np.arange(12.0).reshape(3, 4)
ROWS = np.array([2, 0])


@pytest.mark.parametrize("seed", range(60))
def test_random_subscripts_read_and_write_as_in_numpy(seed):
    compare_with_plain(seed, sj.fuse, np.array)


@pytest.mark.parametrize("seed", range(60))
def test_the_text_form_indexes_as_numpy_does(seed):
    x, text = np.arange(360.0).reshape(SHAPE), re.sub(r"\bn\b", "2", f"x[{random_subscript(seed)}]")
    function = pickle.loads(
        pickle.dumps(sj.parse(f"(x, i, j, k) -> {text}"))
    )  # which prints it, and parses that
    assert_array_equal(function(x, **INDICES), eval(text, {"x": x, **INDICES}), strict=True)


def test_a_list_of_indices_by_position_or_by_name():
    assert_array_equal(sj.index(X, [None, ROWS]), X[:, ROWS])
    assert_array_equal(sj.index(X, (ROWS, ROWS)), X[ROWS, ROWS])
    assert_array_equal(sj.index(indices=[ROWS], self=X), X[ROWS])
    assert "f64[2, 4]" in sj.index.explain(X, [ROWS])
    x = X.copy()
    assert sj.index_put(x, [ROWS], X[1], True, out=x) is x
    assert_array_equal(sj.index_put(X, indices=[ROWS], values=X[1], accumulate=True), x)
    assert_array_equal(x, X + [[1], [0], [1]] * X[1])


@pytest.mark.parametrize(
    ("indices", "error", "message"),
    [
        (ROWS, TypeError, "must be a list or a tuple"),
        ([], sj.Error, "tensors and Nones"),
        ([None], sj.Error, "not only Nones"),
        ([ROWS, 1], sj.Error, "must hold nothing else"),
        ([None] * 40 + [ROWS], sj.Error, "up to 32"),
    ],
)
def test_a_wrong_list_of_indices(indices, error, message):
    with pytest.raises(error, match=message):
        sj.index(X, indices)


def update(x, i):
    x[..., i] += sj.index(x, [None, i])
    return x[i, 1:]


def test_a_pickled_function_takes_arrays_of_indices():
    ours, theirs = X.copy(), X.copy()
    assert_array_equal(pickle.loads(pickle.dumps(sj.fuse(update)))(ours, ROWS), update(theirs, ROWS))
    assert_array_equal(ours, theirs)


def test_a_repeated_index_adds_once_as_in_numpy():
    def body(x, i):
        x[i] += 1

    x = np.zeros(3)
    sj.fuse(body)(x, np.array([1, 1, 1]))
    assert x.tolist() == [0, 1, 0]


def store(cache, position, key):
    cache[:, :, position] = key * 2


@pytest.mark.parametrize("position", [np.array([5]), np.array([-6]), 5])
def test_a_bad_index_is_named_and_nothing_is_written(position):
    cache = np.zeros((2, 3, 5, 4))
    with pytest.raises(IndexError, match=r"\b[56]\b") as caught:
        sj.fuse(store)(cache, position, np.ones(4))
    assert isinstance(caught.value, sj.Error)
    assert not cache.any()


@pytest.mark.parametrize(
    "statement", ["cache[i] = 2", "cache[..., i, :] += 2", "cache[1:][i // 2, 1::2] = 2"]
)
def test_a_write_at_indices_touches_nothing_else(statement):
    """All but the first page of this cache is a guard."""
    exec(f"def body(cache, i): {statement}", namespace := {})
    cache, expected, i = np.frombuffer(mmap.mmap(-1, 64 * mmap.PAGESIZE)).reshape(-1, 4), X * 0, ROWS
    guards = ctypes.c_void_p(cache.ctypes.data + mmap.PAGESIZE), ctypes.c_size_t(63 * mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(*guards, 0) == 0
    sj.fuse(namespace["body"])(cache, i)
    namespace["body"](expected, i)
    assert_array_equal(cache[:3], expected)


def decode(cache, position, key):
    cache[:, position] = key * 2
    cache[0, position] += 1
    return sj.sum(cache[:, : position + 1], 1)


@pytest.mark.parametrize("copied", [lambda function: function, lambda each: pickle.loads(pickle.dumps(each))])
def test_another_position_needs_no_other_program(copied):
    function, ours, theirs = copied(sj.fuse(decode)), np.zeros((2, 200, 16)), np.zeros((2, 200, 16))
    for position in range(200):
        if position == 100:
            compiled = sj.statistics().compilations
        key = np.full(16, position + 0.5)
        assert_array_equal(function(ours, position, key), decode(theirs, position, key))
    assert_array_equal(ours, theirs)
    assert sj.statistics().compilations < compiled + 10
    assert len(function._scripts) == 1


def test_a_part_at_a_passed_position_is_a_view_of_its_argument():
    def body(x, n):
        element, row = x[n, n], x[n]
        x[n][1:] = -1
        return x, row, element

    ours, theirs = X.copy(), X.copy()
    results, expected = sj.fuse(body)(ours, 1), body(theirs, 1)
    assert [each.tolist() for each in results] == [each.tolist() for each in expected]
    assert results[0] is ours and np.shares_memory(results[1], ours)


@pytest.mark.parametrize("step", [1, 2])
def test_a_result_that_outlives_a_write_is_not_taken_for_a_part(step):
    def body(x, y, n):
        twice = x * 2
        x[::-n] += y[::-n]
        return twice + x

    assert_array_equal(sj.fuse(body)(X.copy(), X % 5, step), body(X.copy(), X % 5, step))


def test_a_mask_chooses_where_a_number_is_written():
    def body(x, rows, n):
        x[x > n] = n
        x[rows] = -1

    ours, theirs, rows = X.copy(), X.copy(), np.array([False, True, False])
    sj.fuse(body)(ours, rows, 9)
    body(theirs, rows, 9)
    assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("x[x > 0] = x[0]", "must be a number or have rank 0"),
        ("x[x[0] > 0] = 1", "leading dimensions"),
        ("x[x > 0] += 1", "a mask"),
        ("x[i] = x", "does not broadcast"),
        ("row = x[i[0]]; row += 1", "view or a copy"),
        ("x[i[0]][1:] += 1", "view or a copy"),
        ("x[i[0]][...] += 1", "view or a copy"),
        ("row = x[i[0]]; x += 1; return row", "view or a copy"),
        ("y = x + 1; row = y[i[0]]; y += 1; return row", "view or a copy"),
    ],
)
def test_refused_writes(statement, message):
    exec(f"def body(x, i): {statement}", namespace := {})
    x = X.copy()
    with pytest.raises(sj.Error, match=message):
        sj.fuse(namespace["body"])(x, ROWS)
    assert_array_equal(x, X)
