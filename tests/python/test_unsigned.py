"""u16, u32 and u64 on values that use every bit. NumPy 2 is the reference, or else Python's integers."""

import itertools
import operator
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapejit as sj

UNSIGNED = ["u2", "u4", "u8"]
INTEGERS = ["u1", *UNSIGNED, "i1", "i2", "i4", "i8"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True, params=["avx512", "avx2", "none"])
def _instruction_set(request):
    before = sj.get_option("max_isa")
    sj.set_option("max_isa", request.param)
    yield
    sj.set_option("max_isa", before)


def edges(dtype):
    """The values on and beside 0 and each power of two, wrapped into the dtype."""
    values = {(2**bit + step) % 2**64 for bit in range(65) for step in (-1, 0, 1)}
    return np.unique(np.array(list(values), "u8").astype(dtype))


def random(dtype, *shape, seed=0):
    """Half of the values have the top bit set, and the others are of any length."""
    generator = np.random.default_rng(seed)
    bits = 8 * np.dtype(dtype).itemsize
    values = generator.integers(0, 2**bits, shape, "u8") | np.uint64(2 ** (bits - 1))
    return (values >> generator.integers(-bits, bits, shape).clip(0).astype("u8")).astype(dtype)


def values(dtype, seed=0):
    return np.concatenate([edges(dtype), random(dtype, 100, seed=seed)])


def pairs(left, right):
    return [each.ravel() for each in np.meshgrid(values(left), values(right, seed=1))]


def assert_same(actual, expected, context=""):
    assert_array_equal(actual, expected, strict=True, err_msg=repr(context))


def test_the_known_traps():
    assert sj.evaluate("(a - b) < 3", a=np.array([1], "u4"), b=np.array([2], "u4")).tolist() == [False]
    assert sj.to(np.array([1.5e19]), sj.u64).tolist() == [15 * 10**18]
    assert sj.to(np.array([0xC0000081], "u4"), sj.f32).tolist() == [0xC0000100]


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_one_operand(dtype):
    x = values(dtype)
    for name in ["abs", "sign", "signbit", "square", "sqrt", "floor", "bitwise_not", "logical_not"]:
        assert_same(getattr(sj, name)(x), getattr(np, name)(x), name)
    assert_same(sj.neg(x), -x)
    assert_same(sj.relu(x), x)
    assert_same(sj.relu6(x), np.minimum(x, 6))


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_two_operands(dtype):
    x, y = pairs(dtype, dtype)
    for name in ["add", "minimum", "maximum", "fmin", "fmax", "floor_divide", "remainder", "fmod", "pow"]:
        assert_same(getattr(sj, name)(x, y), getattr(np, name)(x, y), name)
    for text in ["x - y", "x * y", "x / y", "x << y", "x >> y", "(x + y) >> 1", "x - y < x", "(x * y) // y"]:
        assert_same(sj.evaluate(text, x=x, y=y), eval(text), text)
    assert_same(sj.clamp(x, y, y[::-1]), np.clip(x, y, y[::-1]))
    assert_same(sj.clamp_min(x, y), np.maximum(x, y))
    assert_same(sj.clamp_max(x, y), np.minimum(x, y))


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_a_number_as_an_operand(dtype):
    x = values(dtype)
    for k in values(dtype, seed=1).tolist():
        for name in ["add", "floor_divide", "remainder", "minimum", "pow", "bitwise_right_shift"]:
            assert_same(getattr(sj, name)(x, k), getattr(np, name)(x, k), (name, k))
        assert_same(sj.threshold(x, k, 7), np.where(x <= k, 7, x), k)
    highest = np.iinfo(dtype).max
    for k, symbol in itertools.product([0, 1, 7, 10, 256, highest // 2 + 2, highest], ["//", "%", "**", "<"]):
        assert_same(sj.evaluate(f"x {symbol} {k}", x=x), eval(f"x {symbol} {k}"), (symbol, k))


def test_every_u16_by_a_divisor_for_each_row():
    x = np.arange(2**16, dtype="u2")
    divisors = edges("u2")[:, None]
    assert_same(sj.floor_divide(np.tile(x, (len(divisors), 1)), divisors), x // divisors)


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_mixed_dtypes_compare_exactly_and_promote(dtype):
    for other in INTEGERS:
        x, y = pairs(dtype, other)
        for text in ["x < y", "y <= x", "x == y", "x + y", "maximum(x, y)"]:
            expected = eval(text, {"x": x, "y": y, "maximum": np.maximum})
            assert_same(sj.evaluate(text, x=x, y=y), expected, (text, other))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_any_number_compares_exactly_and_bounds(dtype):
    x = edges(dtype)
    for k in [-(2**63), -1, 0, 2**16, 2**31, 2**32, 2**63 - 1, 2**63, 2**64 - 1]:
        for name in COMPARISONS:
            assert_same(getattr(sj, name)(x, k), getattr(operator, name)(x, k), (name, k))
        assert_same(sj.lt(k, x), k < x, k)
        assert_same(sj.clip(x, min(k, 1), max(k, 1)), np.clip(x, min(k, 1), max(k, 1)), k)


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_casts_round_once_and_saturate(dtype):
    bits = 8 * np.dtype(dtype).itemsize
    ties = [
        (2**digits + odd) << (bits - digits - 1) for digits in (11, 24, 53) if digits < bits for odd in (1, 3)
    ]
    x = np.concatenate([values(dtype), np.array([tie + step for tie in ties for step in (-1, 0, 1)], dtype)])
    for other in [*INTEGERS, "?", "f2", "f4", "f8"]:
        assert_same(sj.to(x, np.dtype(other)), x.astype(other), other)
        if other in INTEGERS:
            assert_same(sj.to(values(other), np.dtype(dtype)), values(other).astype(dtype), other)
    for real in ["f2", "f4", "f8"]:
        whole = values("u8").astype(real)
        reals = np.concatenate(
            [whole, np.nextafter(whole, 0), -whole, np.array([np.nan, np.inf, 0.99], real)]
        )
        expected = [int(min(each, 2**bits - 1)) if each > 0 else 0 for each in reals.tolist()]
        assert_same(sj.to(reals, np.dtype(dtype)), np.array(expected, dtype), real)


@pytest.mark.parametrize("dtype", ["u1", *UNSIGNED])
@pytest.mark.parametrize("shape", [(3, 2), (5, 301), (301, 70)])
def test_reductions(dtype, shape):
    x = random(dtype, *shape)
    for dim in [0, 1, (0, 1)]:
        for name in ["sum", "amax", "amin"]:
            assert_same(getattr(sj, name)(x, dim), getattr(np, name)(x, dim), (name, dim))
        assert_allclose(sj.mean(x, dim), np.mean(x, dim), rtol=1e-13)
    assert_same(sj.evaluate("x - amin(x + 1, [1], True)", x=x), x - (x + 1).min(1, keepdims=True))


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_products_pools_and_joins(dtype):
    a, b = random(dtype, 20, 37), random(dtype, 37, 50, seed=1)
    assert_same(sj.matmul(a, b), a @ b)
    assert_same(sj.matmul(a, sj.pack(b, -2)), a @ b)
    assert_same(sj.evaluate("(a @ b) // 3 > 1000", a=a, b=b), (a @ b) // 3 > 1000)
    assert_same(sj.einsum("ij,jk->k", a, b), np.einsum("ij,jk->k", a, b))
    for other in ["i4", "u8", "f8"]:
        c = np.eye(37, dtype=other)
        assert_same(sj.matmul(a, c), a @ c, other)
        assert_same(sj.cat([a, c]), np.concatenate([a, c]), other)
    image = random(dtype, 2, 3, 10, 38)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(image, [(0, 0)] * 2 + [(1, 1)] * 2), (3, 3), (2, 3)
    )
    assert_same(sj.max_pool2d(image, 3, 2, 1), windows[:, :, ::2, ::2].max((4, 5)))


def test_integers_beyond_i64():
    golden = 0x9E3779B97F4A7C15
    x = values("u8")
    for body in [lambda x, k: (x * k) >> 32, lambda x, k: x ^ golden, lambda x, k: x % (k - 1) + k // 3]:
        for k in [golden, 5, np.uint64(golden)]:
            assert_same(sj.fuse(body)(x, k), body(x, k), k)
    mixer = sj.parse("(x) -> x * 0x9E3779B97F4A7C15 + (1 << 63)")
    assert_same(pickle.loads(pickle.dumps(mixer))(x), x * golden + 2**63)
    assert_same(sj.mul(np.ones(2), golden), np.ones(2) * golden)
    for dtype in ["?", "u4", "i8"]:
        with pytest.raises(sj.Error, match=f"is {golden}; that does not fit in"):
            sj.mul(np.ones(2, dtype), golden)
    with pytest.raises(sj.Error, match="is -1; that does not fit in u64"):
        sj.add(x, -1)
    with pytest.raises(sj.Error, match="must fit in an int64 or a uint64"):
        sj.add(x, 2**64)


@pytest.mark.parametrize(
    "text",
    ["full_like(x, {})", "full([2], {}, dtype=u16)", "index_fill(x, 0, i, {})", "scatter(x, 0, i, {})"],
)
@pytest.mark.parametrize("number", ["n", "-1"])
def test_a_negative_number_is_not_stored(text, number):
    with pytest.raises(sj.Error, match="is -1; that does not fit in u16"):
        sj.evaluate(text.format(number), x=np.ones(2, "u2"), i=np.array([0]), n=-1)


@pytest.mark.parametrize("dtype", UNSIGNED)
@pytest.mark.parametrize("shape", [(3, 2), (5, 301), (301, 70)])
def test_searches_scans_and_statistics(dtype, shape):
    x = random(dtype, *shape)
    for dim in [0, 1]:
        for name in ["argmax", "argmin", "any", "all", "nansum", "cumsum"]:
            assert_same(getattr(sj, name)(x, dim), getattr(np, name)(x, dim), (name, dim))
        for name in ["prod", "cumprod"]:
            assert_same(getattr(sj, name)(x | 1, dim), getattr(np, name)(x | 1, dim), (name, dim))
        for name in ["max", "min"]:
            extremes, places = getattr(sj, name)(x, dim)
            assert_same(extremes, getattr(np, name)(x, dim), (name, dim))
            assert_same(places, getattr(np, f"arg{name}")(x, dim), (name, dim))
        assert_same(sj.gt(sj.cumsum(x, dim, dtype=x.dtype), 9), np.cumsum(x, dim, dtype) > 9)
        assert_allclose(sj.std(x, dim, correction=0), np.std(x, dim), rtol=1e-12)
        assert_allclose(sj.linalg_vector_norm(x, 2, dim), np.linalg.norm(x, 2, dim), rtol=1e-12)
    assert_same(sj.argmax(x), np.argmax(x))


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_shapes_and_sources(dtype):
    x = random(dtype, 9, 37)
    assert_same(sj.stack([x, x[::-1]], 2), np.stack([x, x[::-1]], 2))
    assert_same(sj.evaluate("roll(x, [5], [1]) / flip(x, [1])", x=x), np.roll(x, 5, 1) / x[:, ::-1])
    assert_same(sj.evaluate("tril(x) > triu(x + 1)", x=x), np.tril(x) > np.triu(x + 1))
    assert_same(sj.repeat(x, [2, 3]), np.tile(x, [2, 3]))
    highest = np.iinfo(dtype).max
    assert_same(sj.full_like(x, highest), np.full_like(x, highest))
    assert_same(
        sj.constant_pad_nd(x, [1, 1], highest),
        np.pad(x, [(0, 0), (1, 1)], constant_values=x.dtype.type(highest)),
    )
    for start, end, step in [
        (highest - 40, highest, 3),
        (highest, 0, -(highest // 7)),
        (1, highest, highest // 5),
    ]:
        for asked in [f"u{highest.bit_length()}", "f64"]:
            counted = sj.evaluate(
                f"zero + arange({start}, {end}, {step}, dtype={asked})", zero=np.array(False)
            )
            assert_same(counted, np.array([*range(start, end, step)], "f8" if asked == "f64" else dtype))


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_as_tables_and_as_indices(dtype):
    table = random(dtype, 2**16)
    indices = random("u2", 301).astype(dtype)
    assert_same(sj.evaluate("index_select(table, 0, i) / 3", table=table, i=indices), table[indices] / 3)
    assert_same(
        sj.evaluate("index_select(table, 0, ~i % 1000)", table=table, i=indices), table[~indices % 1000]
    )
    terms = random(dtype, 301, seed=1)
    expected = table.copy()
    np.add.at(expected, indices % 7, terms)
    assert_same(sj.index_add(table, 0, indices % 7, terms), expected)
    highest = np.iinfo(dtype).max
    name = f"u{highest.bit_length()}"
    for text, index in [("i", np.array([0, highest], dtype)), (f"to(i, {name})", np.array([0, -1], "i1"))]:
        with pytest.raises(sj.Error, match=f"holds {highest} "):
            sj.evaluate(f"index(table, [{text}])", table=table[:300], i=index)
