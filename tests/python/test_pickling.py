"""Functions in other processes, and in files."""

import multiprocessing
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapejit as sj

X = np.arange(-6, 6, dtype="f4").reshape(3, 4)
SAMPLE = Path(__file__).with_name("format_1.pickle")


@sj.fuse
def affine(x, y, scale, *, shift=1, bias=None, dtype="f32"):
    result = sj.add(x, y, alpha=scale) + shift
    return sj.to(result if bias is None else result + bias, dtype)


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
    fused, parsed, weight = pickle.loads(SAMPLE.read_bytes())
    assert_array_equal(fused(X, X, 2, shift=5), 3 * X + 5)
    assert_array_equal(parsed(2, X, weight), 2 * X @ np.arange(12).reshape(4, 3))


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
