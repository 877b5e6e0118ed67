"""NumPy's arrays promote as in NumPy 2, which is the reference here."""

import http
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapejit as sj

DTYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
NUMBERS = [True, 2, -3, 300, 2**31, -(2**40), 0.5]

# NumPy's name, where it differs.
UNARY = {
    **dict.fromkeys(
        [
            "abs",
            "sign",
            "square",
            "sqrt",
            "exp",
            "log1p",
            "sin",
            "tanh",
            "floor",
            "isfinite",
            "deg2rad",
            "sum",
            "mean",
            "amax",
        ]
    ),
    "neg": "negative",
}
BINARY = {
    **dict.fromkeys(
        [
            "add",
            "minimum",
            "fmax",
            "hypot",
            "copysign",
            "logaddexp",
            "heaviside",
            "float_power",
            "bitwise_and",
        ]
    ),
    **dict.fromkeys(["floor_divide", "remainder", "logical_and"]),
    **{"sub": "subtract", "mul": "multiply", "div": "divide", "atan2": "arctan2", "pow": "power"},
    **{"lt": "less", "ge": "greater_equal", "eq": "equal"},
}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def sample(dtype, shape=(3,)):
    return np.resize(np.array([1, 2, 3]).astype(dtype), shape)


def assert_as_in_numpy(ours, numpys, *operands):
    """Only ATen's refusal of bools in arithmetic may differ."""
    try:
        expected = np.asarray(numpys(*operands))
    except (OverflowError, TypeError, ValueError):
        with pytest.raises(sj.Error):
            ours(*operands)
        return
    try:
        actual = np.asarray(ours(*operands))
    except sj.Error as error:
        assert "not for bool" in str(error), operands
        return
    assert actual.dtype == expected.dtype, operands
    if expected.dtype.kind != "f":
        assert_array_equal(actual, expected, err_msg=repr(operands))
    elif expected.dtype != np.float16 or all(np.all(np.abs(each) < 2048) for each in operands):
        # NumPy rounds a number to f16 before it computes.
        assert_allclose(actual, expected, rtol=4 * np.finfo(expected.dtype).eps, err_msg=repr(operands))


@pytest.mark.parametrize("name", UNARY)
def test_one_array(name):
    for dtype in DTYPES[name == "sign" :]:
        assert_as_in_numpy(getattr(sj, name), getattr(np, UNARY[name] or name), sample(dtype))


@pytest.mark.parametrize("name", BINARY)
def test_two_operands(name):
    ours, numpys = getattr(sj, name), getattr(np, BINARY[name] or name)
    for a, b in itertools.product(DTYPES, repeat=2):
        assert_as_in_numpy(ours, numpys, sample(a), sample(b))
        assert_as_in_numpy(ours, numpys, sample(a), sample(b, ()))
        assert_as_in_numpy(ours, numpys, sample(a), sample(b)[1])
    for dtype, number in itertools.product(DTYPES, NUMBERS):
        assert_as_in_numpy(ours, numpys, sample(dtype), number)
        assert_as_in_numpy(ours, numpys, number, sample(dtype))


@pytest.mark.parametrize("scalar", [np.float64(2), np.float32(1e5), np.int64(300), np.int8(3), 2.5])
def test_a_numpy_scalar_keeps_its_dtype_wherever_it_comes_from(scalar):
    def passed(x, k):
        return x * (k * 2) + x**k

    def written(x, k):
        y = x * k
        y += 1
        return y

    for x in map(sample, ["i1", "f2", "f4"]):
        assert_as_in_numpy(sj.fuse(passed), passed, x[:1], scalar)
        assert_as_in_numpy(sj.fuse(written), written, x, scalar)
        assert_as_in_numpy(sj.fuse(lambda x: scalar * x), lambda x: scalar * x, x)
        assert_as_in_numpy(lambda x: sj.evaluate("x * -k", x=x, k=scalar), lambda x: x * -scalar, x)
    x = sample("f4")
    assert_array_equal(sj.evaluate("add(x, x, alpha=-k)", x=x, k=scalar), x - x * float(scalar), strict=True)
    assert_as_in_numpy(sj.max, np.maximum, scalar, sample("i1"))
    with pytest.raises(sj.Error, match="a dimension must be a constant integer"):
        sj.evaluate("max(x, k)", x=x, k=scalar)


@pytest.mark.parametrize("name", ["floor_divide", "remainder", "fmod"])
def test_a_number_is_rounded_to_f16_before_a_step_divides_by_it(name):
    x = np.array([1, 2, 5, 100], "f2")
    for operands in [(x, 0.1), (100.01, x)]:
        assert_array_equal(getattr(sj, name)(*operands), getattr(np, name)(*operands), strict=True)


def test_an_int_enum_is_an_int64():
    code = http.HTTPStatus.OK
    for ours in [lambda x: sj.mul(x, code), sj.fuse(lambda x: x * code)]:
        assert_as_in_numpy(ours, lambda x: x * code, sample("u1"))


def test_three_operands():
    for dtypes in itertools.product(["u1", "i1", "i2", "i4", "f2", "f4"], repeat=3):
        arrays = [sample(dtype) for dtype in dtypes]
        assert_as_in_numpy(sj.clip, np.clip, *arrays)
        assert_as_in_numpy(lambda *each: sj.cat(each), lambda *each: np.concatenate(each), *arrays)


def test_the_factors_of_a_matmul():
    for a, b in itertools.product(DTYPES, repeat=2):
        assert_as_in_numpy(sj.matmul, np.matmul, sample(a, (4, 3)), sample(b, (5, 3)).T)
    x, w, bias = sample("i2", (4, 3)), sample("f4", (40, 3)), sample("i8", (40,))
    assert_array_equal(sj.linear(x, sj.pack(w, -1), bias), x @ w.T + bias, strict=True)


def test_large_integers_keep_their_digits():
    times = np.array([1700000001, 1700000050])
    assert sj.sub(times, 1.7e9).tolist() == [1, 50]
    assert sj.evaluate("t - 1.7e9", t=times).tolist() == [1, 50]
    assert sj.gt(np.array([16777217]), 16777216.5).tolist() == [True]
    assert sj.var(times, correction=0) == np.var(times)
    assert sj.ldexp(sample("f4"), sample("i4")).dtype == np.float32


@pytest.mark.parametrize("text", ["x < {k}", "{k} <= x", "x != {k}", "x + {k}", "where(x > 1, x, {k})"])
@pytest.mark.parametrize("dtype", ["u1", "i1", "i4"])
def test_a_number_is_compared_exactly_and_never_wraps(text, dtype):
    x = np.array([np.iinfo(dtype).min, 5, np.iinfo(dtype).max], dtype)
    for k in [-(2**31) - 1, -129, -1, 5, 128, 256, 2**31]:
        try:
            expected = eval(text.format(k=k), {"x": x, "where": lambda c, a, b: np.where(c, a, a * 0 + b)})
        except OverflowError:
            expected = None
        for spelling, numbers in [(k, {}), ("k", {"k": k}), ("(k + 1)", {"k": k - 1})]:
            out = np.full(3, 7.0)
            if expected is None:
                with pytest.raises(sj.Error, match=f"is {k}; that does not fit"):
                    sj.evaluate(text.format(k=spelling), x=x, **numbers, out=out)
                assert out.tolist() == [7] * 3
            else:
                assert_array_equal(
                    sj.evaluate(text.format(k=spelling), x=x, **numbers), expected, strict=True
                )


def test_a_bound_may_lie_beyond_the_dtype_where_it_bounds_nothing():
    x = np.array([0, 200], "u1")
    assert sj.clip(x, -5, 300).tolist() == [0, 200]
    assert sj.clip(x.astype("f2"), -1e9, 1e9).tolist() == [0, 200]
    for bounds in [(300, 400), (0, -1)]:
        with pytest.raises(sj.Error, match="does not fit in u8"):
            sj.clip(x, *bounds)
