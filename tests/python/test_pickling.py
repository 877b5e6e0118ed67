"""Functions in other processes, and in files."""

import itertools
import multiprocessing
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapejit as sj

X = np.arange(-6, 6, dtype="f4").reshape(3, 4)


@sj.fuse
def affine(x, y, scale, *, shift=1, bias=None, dtype="f32"):
    result = sj.add(x, y, alpha=scale) + shift
    return sj.to(result if bias is None else result + bias, dtype)


def load(sample):
    return pickle.loads(Path(__file__).with_name(f"{sample}.pickle").read_bytes())


def copied(value):
    return pickle.loads(pickle.dumps(value))


def test_it_can_be_called_as_its_signature_suggests():
    function = copied(copied(affine))
    assert_array_equal(function(X, X, 2), 3 * X + 1)
    assert_array_equal(function(y=1, x=X, scale=3, shift=X), 2 * X + 3)
    assert_array_equal(function(X, X, 0, bias=X), 2 * X + 1)


def test_a_constant_must_have_been_seen():
    with pytest.raises(sj.Error, match="call it this way once before pickling"):
        copied(affine)(X, X, 2, dtype=np.int16)
    affine(X, X, 2, dtype=np.int16)
    assert copied(affine)(X, X, 2, dtype=sj.i16).dtype == np.int16


def test_variable_arguments_need_a_first_call():
    function = sj.fuse(lambda *terms: (terms[0] * terms[1],))
    with pytest.raises(sj.Error, match="call it once before pickling"):
        pickle.dumps(function)
    function(X, X)
    assert_array_equal(copied(function)(X, 2), [2 * X])


@pytest.mark.parametrize("constant", [0.1, -0.0, 5e-324, float("nan"), -float("inf"), -(2**63), True])
def test_constants_keep_every_bit(constant):
    function = sj.fuse(lambda x: x * constant)
    assert copied(function)(np.ones(1)).tobytes() == function(np.ones(1)).tobytes()


def test_the_first_format_is_still_read():
    fused, parsed, weight = load("format_1")
    assert_array_equal(fused(X, X, 2, shift=5), 3 * X + 5)
    assert_array_equal(parsed(2, X, weight), 2 * X @ np.arange(12).reshape(4, 3))


@pytest.mark.parametrize("name", ["format_1_kinds", "format_2"])
def test_each_kind_of_each_format_is_still_read(name):
    """The first is from the first release. The second has the same objects, and two more."""
    split, terms, copy_of_copy, parsed, *named, weight = load(name)[:9]
    assert_array_equal(split(X, [0], "f64"), [X.sum(0, dtype="f8")], strict=True)
    total, scaled = split(X, [1], sj.i32, 3)
    assert_array_equal(total, X.sum(1).astype("i4"), strict=True)
    assert_array_equal(scaled, 3 * X)
    assert_array_equal(terms(X, -X), np.vstack([X, -X]))
    assert_array_equal([copy_of_copy(X, 2), copy_of_copy(X, X)], [2 * X, X * X])
    assert_array_equal(parsed(X), [-X, X + 1])
    assert named == [sj.add, sj.cat, sj.mT, sj.f16]
    assert weight.sum_dim == -1
    assert_array_equal(sj.linear(X, weight), X @ np.arange(12).reshape(3, 4).T)


def test_what_the_second_format_added_is_still_read():
    step, negate = load("format_2")[9:]
    x, expected = X.copy(), np.vstack([X[0], X[1:] + X[:-1] * 8])
    assert_array_equal([step(x, X, 3, True), x], [1 - expected, expected])
    assert_array_equal(step(x, 0 * X, 3, False), 1 + expected)
    assert_array_equal(negate(X), -X)


def test_what_the_third_format_added_is_still_read():
    blocks, groups = load("format_3")
    assert (blocks.format, blocks.activations, blocks.sum_dim) == ("q8_0", "i8", -1)
    assert_array_equal(sj.dequantize(blocks), [np.arange(96, 128), -2 * np.arange(96, 128)])
    assert (groups.format, groups.activations, groups.sum_dim) == ("int4", "f32", -2)
    assert_array_equal(sj.dequantize(groups).T, [np.r_[(np.arange(16) - 3) / 2, (np.arange(16) - 9) * 4]])


def test_what_the_fourth_format_added_is_still_read():
    dense, depthwise = load("format_4")
    assert (dense.groups, depthwise.groups) == (1, 4)
    assert_array_equal(sj.dequantize(dense), np.arange(192, dtype="u1").reshape(96, 1, 2), strict=True)
    assert_array_equal(sj.dequantize(depthwise), np.arange(24, dtype="f4").reshape(4, 1, 2, 3), strict=True)


def test_indices_sources_and_several_results_are_still_read():
    step, search, parsed = load("format_4_indexing")
    x, i, expected = X.copy(), np.array([2, 0]), X.copy()
    expected[1] = X[0, ::-1]
    expected[:, i] += 1
    assert_array_equal(step(x, i, 1), expected[:2, i])
    assert_array_equal(x, expected)
    assert_array_equal(search(X), np.array([[3, 4, 5], [65533, 1, 5]], "u2"), strict=True)
    assert_array_equal(parsed(X, i), X[..., i] + X.argmin(1)[:, None] + 2**63)


def test_the_present_format_has_a_sample():
    _, (version, *_) = sj.parse("(x) -> -x").__reduce__()
    assert load(f"format_{version}")


def test_a_pickle_has_what_the_function_reads_now():
    rate = 2
    function = sj.fuse(lambda x, dims=None: x * rate if dims is None else sj.sum(x, dims) * rate)
    function(X), function(X, [0]), copied(function)
    rate = 5
    assert_array_equal(copied(function)(X), 5 * X)
    assert_array_equal(copied(function)(X, [0]), 5 * X.sum(0))


def test_a_copy_does_pythons_arithmetic_and_takes_only_the_branches_that_were_seen():
    function = sj.fuse(lambda x, bits: x % 2**bits if bits > 0 else x)
    big = np.array([2**40 + 5])
    assert_array_equal(copied(function)(big, 32), [5], strict=True)
    with pytest.raises(sj.Error, match="call it this way once"):
        copied(function)(big, 0)
    function(big, -1)
    assert_array_equal(copied(function)(big, 0), big)


COUNTER = itertools.count(1)


@sj.fuse
def counted(x):
    return x * next(COUNTER)


class Scaler:
    def __init__(self, factor):
        self.factor = factor
        self.own = sj.fuse(self.plain)

    def plain(self, x):
        return x * self.factor

    @sj.fuse
    def method(self, x):
        return self.plain(x)


def test_what_no_recording_can_stand_for_is_pickled_as_python_would():
    function = copied(counted)
    assert_array_equal([function(X), function(X)], [X, 2 * X])
    twin = copied(Scaler(2))
    twin.factor = 3
    assert_array_equal([twin.own(X), copied(twin.method)(X)], [3 * X, 3 * X])
    with pytest.raises((pickle.PicklingError, AttributeError), match="lambda"):
        pickle.dumps(sj.fuse(lambda x: x * next(COUNTER)))


def test_a_later_format_is_refused():
    read, (version, *fields) = sj.parse("(x) -> -x").__reduce__()
    with pytest.raises(sj.Error, match="needs a newer shapejit"):
        read(version + 1, *fields)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(method):
    layer = sj.fuse(lambda x, w: sj.relu(x @ w))
    x, w = np.random.default_rng(0).integers(-3, 4, (2, 400, 400)).astype("f4")
    packed = sj.pack(w)
    layer(x, packed)  # long enough to start the parent's threads
    with multiprocessing.get_context(method).Pool(2) as pool:
        results = pool.starmap(layer, [(x, packed), (-x, w)])
    assert_array_equal(results, [np.maximum(x @ w, 0), np.maximum(-x @ w, 0)])


def test_dask_map_blocks_on_a_cluster_of_processes():
    import dask.array as da
    from distributed import Client, LocalCluster

    x, y = np.random.default_rng(0).standard_normal((2, 50, 30))
    distance = sj.fuse(lambda x, y: sj.sqrt(x * x + y * y))
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        result = da.map_blocks(distance, da.from_array(x, (16, 16)), da.from_array(y, (16, 16))).compute()
    assert_allclose(result, np.hypot(x, y), rtol=1e-15)
