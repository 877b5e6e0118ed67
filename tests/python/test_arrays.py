"""Reading and writing NumPy arrays of every layout, and refusing those that cannot be used."""

import numpy as np
import pytest
from entries import ENTRIES
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import shapejit as sj

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "longlong", "float16", "float32", "float64"]
DTYPES += ["uint16", "uint32", "uint64", "ulonglong"]


def values(dtype="float32", shape=(5, 37), seed=0):
    return np.random.default_rng(seed).integers(0, 11, shape).astype(dtype)


def unaligned(array):
    copy = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def field(array, align=False):
    records = np.zeros(array.shape, np.dtype([("tag", "u1"), ("value", array.dtype)], align=align))
    records["value"] = array
    return records["value"]


def read_only(array):
    copy = array.copy()
    copy.flags.writeable = False
    return copy


WRITABLE_LAYOUTS = {
    "row-major": np.copy,
    "fortran": np.asfortranarray,
    "reversed": lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    "sliced": lambda array: np.repeat(array, 3, axis=1)[:, ::3],
    "unaligned": unaligned,
    "packed field": field,
    "aligned field": lambda array: field(array, align=True),
    "reversed field": lambda array: field(array[::-1])[::-1],
}
LAYOUTS = WRITABLE_LAYOUTS | {
    "read-only": read_only,
    "broadcast": lambda array: np.broadcast_to(array[:1], array.shape),
    "broadcast field": lambda array: np.broadcast_to(field(array)[:1], array.shape),
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_an_input(layout, dtype):
    a, b = LAYOUTS[layout](values(dtype)), values(dtype, seed=1)
    result = sj.mul(a, b)
    assert type(result) is np.ndarray
    assert_array_equal(result, a * b, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
def test_any_writable_layout_is_an_output(layout, dtype):
    a, b = values(dtype), values(dtype, seed=1)
    out = WRITABLE_LAYOUTS[layout](np.ones_like(a))
    assert sj.mul(a, b, out=out) is out
    assert_array_equal(out, a * b)


def test_fields_of_one_record_array_are_written_together_and_alone():
    records = np.zeros(9, [("tag", "u1"), ("x", "f4"), ("y", "f8")])
    records["tag"], records["x"], records["y"] = 7, np.arange(9), -np.arange(9)
    sj.evaluate("y, x + 1", x=records["x"], y=records["y"], out=(records["x"], records["y"]))
    assert records.tolist() == [(7, -i, i + 1) for i in range(9)]


def test_outputs_that_overlap_are_refused_even_when_they_are_copied():
    x = values(shape=4)
    out = field(np.zeros(4, "f4"))
    with pytest.raises(sj.Error, match="output 1 overlaps output 0"):
        sj.evaluate("x + 1, x + 2", x=x, out=(out, out))
    with pytest.raises(sj.Error, match="output 0 overlaps itself"):
        sj.add(x, 1, out=as_strided(out, (4,), (3,)))
    assert not out.any()


def test_an_output_may_overlap_an_input():
    x = np.array([[1.0, 2], [3, 4]])
    sj.add(x, x.T, out=x)
    assert x.tolist() == [[2, 5], [5, 8]]


@pytest.mark.parametrize("extents", [(2, 3, 4), (20, 30, 40)])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_a_result_follows_the_memory_order_of_its_inputs(order, extents):
    x = values(shape=extents).transpose(order)
    result = sj.add(x, 1)
    assert result.strides == x.strides
    assert result.flags.writeable
    assert_array_equal(result, x + 1)


def test_a_large_result_is_aligned_and_outlives_its_views_owner():
    row = sj.neg(values(shape=(100, 100)))[0]
    assert row.ctypes.data % 64 == 0
    sj.abs(values(shape=(100, 100)))
    assert_array_equal(row, -values(shape=(100, 100))[0])


@pytest.mark.parametrize("side", [3, 100, 1100])
def test_a_result_owns_its_memory_as_numpys_do(side):
    x = values(shape=(side, side))
    result = sj.neg(x)
    assert result.flags.owndata and result.base is None
    for array in (result, sj.mT(result), sj.select(result, 0, 1)):
        array.flags.writeable = False
        array.flags.writeable = True
    del array
    result.resize((side + 1, side), refcheck=False)
    assert_array_equal(result, np.vstack([-x, np.zeros(side)]))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 32])
def test_ranks_and_empty_arrays(shape):
    x = np.ones(shape, "f4")
    assert_array_equal(sj.add(x, x), np.full(shape, 2, "f4"), strict=True)
    assert type(sj.add(x, x)) is np.ndarray


def test_a_rank_0_array_promotes_as_a_tensor_and_so_does_a_numpy_scalar():
    integers = values("int32")
    assert sj.mul(integers, np.array(0.5)).dtype == np.float64
    assert sj.mul(integers, np.float64(0.5)).dtype == np.float64
    assert_array_equal(sj.add(integers, np.uint32(2), alpha=np.int8(3)), integers + np.int64(6), strict=True)
    assert_array_equal(sj.mul(values(), np.longdouble(2)), values() * np.float64(2), strict=True)
    assert_array_equal(sj.mul(values("bool"), np.True_), values("bool"), strict=True)


def test_calls_without_arrays_give_scalars_of_the_same_kind():
    results = [sj.sqrt(np.float32(4)), sj.add(np.int8(1), 2), sj.add(1, 2), sj.sqrt(2), sj.lt(1, 2)]
    assert results == [2, 3, 3, 2**0.5, True]
    assert [type(result) for result in results] == [np.float32, np.int8, int, float, bool]


def test_integers_keep_all_their_bits():
    assert sj.add(np.zeros(1, "i8"), 2**53 + 1)[0] == 2**53 + 1
    with pytest.raises(sj.Error, match="int64"):
        sj.add(np.zeros(1), 2**64)


class Metres(np.ndarray):
    def __array_ufunc__(self, *args, **kwargs):
        return NotImplemented


class Labelled(np.memmap):
    def __array_finalize__(self, original):
        self.label = getattr(original, "label", None)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
@pytest.mark.parametrize("subclass", [np.ma.MaskedArray, np.matrix, Metres, Labelled])
def test_a_subclass_with_a_meaning_is_refused_everywhere(subclass, entry):
    with pytest.raises(sj.Error, match="would be lost"):
        entry(np.ones((2, 2)).view(subclass), np.ones((2, 2)))


@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_a_memmap_and_a_subclass_that_adds_no_meaning_serve_everywhere(entry, tmp_path):
    mapped = np.memmap(tmp_path / "file", "f8", "w+", shape=(2, 2))
    for array in (mapped, np.empty((2, 2)).view(type("Named", (np.ndarray,), {"describe": lambda self: ""}))):
        array[...] = values("f8", (2, 2))
        assert_array_equal(entry(array, np.ones((2, 2))), entry(values("f8", (2, 2)), np.ones((2, 2))))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones(2, ">f4"), "is big-endian"),
        (np.ones(2, "complex64"), "has dtype complex64; complex numbers are not supported"),
        (np.ones(2, "longdouble"), "has dtype float128; the supported dtypes are"),
        (np.ones(2, "longdouble"), "has dtype float128"),
        (np.ones(2, "object"), "has dtype object"),
        (np.ones(2, "datetime64[s]"), "has dtype datetime64"),
        (np.zeros(2, [("x", "f4")]), "has dtype"),
        (np.array(["a", "b"]), "has dtype <U1"),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), "is a masked array"),
    ],
)
def test_an_unusable_array_is_named(array, message):
    with pytest.raises(sj.Error, match=f"input 'other' {message}"):
        sj.mul(np.ones(2), array)
    with pytest.raises(sj.Error, match=f"output 0 {message}"):
        sj.neg(np.ones(2), out=array)


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (read_only(np.zeros(3)), sj.Error, "output 0 is read-only"),
        (read_only(np.zeros(3, "u1,f8"))["f1"], sj.Error, "output 0 is read-only"),
        (np.zeros(4), sj.Error, r"f64\[4\]"),
        (np.zeros(3, "i4"), sj.Error, "i32"),
        (field(np.zeros(3, "i4")), sj.Error, "i32"),
        (as_strided(np.zeros(3), (3,), (0,)), sj.Error, "overlap"),
        ((np.zeros(3), np.zeros(3)), sj.Error, "has 1 output, not 2"),
        ((), sj.Error, "has 1 output, not 0"),
        (0.0, TypeError, "out must be a NumPy array or a PyTorch tensor, not float"),
    ],
)
def test_a_refused_output_is_untouched(out, error, message):
    with pytest.raises(error, match=message):
        sj.neg(np.ones(3), out=out)
    assert not np.any(out)


@pytest.mark.parametrize(
    ("operand", "error", "message"),
    [
        (1j, sj.Error, "complex numbers"),
        (np.complex64(1j), sj.Error, "complex numbers"),
        ([1.5, 2.5], TypeError, "data goes in an array"),
        ([np.ones(2)], TypeError, "not in a list"),
        ({}, TypeError, "not dict"),
        ("x", sj.Error, "other is"),
        (None, sj.Error, "other is None"),
    ],
)
def test_what_is_no_array_is_refused(operand, error, message):
    with pytest.raises(error, match=message):
        sj.mul(np.ones(2), operand)


def test_numpy_has_no_bf16_result_but_can_take_a_rounded_one():
    x = np.array([1 + 2**-9], "f4")
    with pytest.raises(sj.Error, match="bf16, which NumPy lacks"):
        sj.to(x, sj.bf16)
    assert sj.to(x, sj.bf16, out=np.empty(1, "f4"))[0] == 1
