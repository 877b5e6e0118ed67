"""Inputs with a declared dtype and shape, and the sizes that those name."""

import pickle

import numpy as np
import pytest

import shapejit as sj

POSITIONS = sj.parse(
    """(ids: i64[batch, length], mask: bool[batch, length], table: f32[16, 4]) ->
    assert length <= 16;
    rows = table[:length] * arange(length)[:, None] + ids[..., None];
    reshape(where(mask[..., None], rows, 0), [batch, length * 2, 2]) / length"""
)
TABLE = np.arange(64, dtype=np.float32).reshape(16, 4)


def operands(batch, length):
    ids = np.arange(batch * length).reshape(batch, length)
    return ids, ids % 3 > 0, TABLE


@pytest.mark.parametrize("batch", [0, 1, 3])
@pytest.mark.parametrize("length", [1, 2, 7, 16])
def test_one_function_serves_every_size(batch, length):
    ids, mask, table = operands(batch, length)
    rows = table[:length] * np.arange(length)[:, None] + ids[..., None]
    expected = np.where(mask[..., None], rows, 0).reshape(batch, length * 2, 2) / length
    np.testing.assert_array_equal(POSITIONS(ids, mask, table), expected, strict=True)


@pytest.mark.parametrize(
    "size",
    [
        "n + m - 1",
        "-n * m",
        "(n - 9) // m",
        "(n - 9) % m",
        "n % -m",
        "2 - (n - m)",
        "max(n, 9) + min(m, n)",
        "(n > m) + (n == 7) * 2 + ((n <= m) | (m != 0)) * 4 + ((n >= 8) & (m < n))",
    ],
)
def test_arithmetic_on_sizes_is_pythons_also_after_pickling(size):
    function = sj.parse(f"(x: f32[n, m]) -> full([1], {size})")
    for each in (function, pickle.loads(pickle.dumps(function))):
        assert each(np.ones((7, 3), np.float32))[0] == eval(size, {"n": 7, "m": 3})


def test_a_size_is_a_number_beside_floats_and_run_time_scalars():
    function = sj.parse("(x: f64[n], s: Scalar) -> x * (n / 2) + sqrt(n) * s, x[n - 1], n")
    scaled, last, count = function(np.arange(4.0), s=0.5)
    assert (scaled.tolist(), last, count) == ([1, 3, 5, 7], 3, 4)


def test_inputs_go_by_name_and_results_to_out():
    ids, mask, table = operands(2, 3)
    out = np.zeros((2, 6, 2))
    assert POSITIONS(ids, table=table, mask=mask, out=out) is out
    np.testing.assert_array_equal(out, POSITIONS(ids, mask, table))
    assert "stage" in POSITIONS.explain(ids, table=table, mask=mask)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({0: np.zeros((2, 3), np.int32)}, r"input 'ids' is i32\[2, 3\]; it must be i64\[batch, length\]$"),
        ({0: np.zeros(6, np.int64)}, r"it must be i64\[batch, length\]$"),
        ({1: np.zeros((2, 1), bool)}, r"'mask' is bool\[2, 1\]; it must be .*, and length is 3"),
        ({2: TABLE[:8]}, r"it must be f32\[16, 4\]$"),
        (dict(enumerate(operands(1, 17))), "the function needs length <= 16, but length is 17"),
        ({0: [[1, 2, 3]]}, "input 'ids' must be an array, not list"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(change, message):
    with pytest.raises(sj.Error, match=message):
        POSITIONS(*{**dict(enumerate(operands(2, 3))), **change}.values())


@pytest.mark.parametrize(
    ("size", "message"),
    [("n // (n - 2)", "divides by zero"), ("n * 4611686018427387904", "beyond the range of i64")],
)
def test_a_size_without_a_value_is_refused(size, message):
    with pytest.raises(sj.Error, match=message):
        sj.parse(f"(x: f32[n]) -> x + ({size})")(np.ones(2, np.float32))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(x: f32) -> x", r"expected '\[' and a shape"),
        ("(x: f32[-1]) -> x", "expected an extent"),
        ("(x: f32[1.5]) -> x", "expected an extent"),
        ("(x: f32[inf]) -> x", "'inf' cannot name a size"),
        ("(x: f32[x]) -> x", "two inputs or sizes are named 'x'"),
        ("(n, x: f32[n]) -> x", "named 'n'"),
        (f"(x: f32[{'1, ' * 33}]) -> x", "at most 32 extents"),
        ("(x: f32[n]) -> assert x > 0; x", "assert takes a condition on sizes"),
        ("(x: f32[n]) -> assert 1 > 2; x", "can hold, but this is False"),
        ("(x: f32[n]) -> " + "n = n * n; " * 64 + "x", "at most 1024 bytes"),
        ("(x: f32[n]) -> " + "n = n * n; " * 7 + "m = n + 1; " * 9000 + "x", "uses of sizes"),
    ],
    ids=range(11),
)
def test_bad_declarations_are_refused(text, message):
    with pytest.raises(sj.Error, match=message):
        sj.parse(text)


def test_assert_is_no_reserved_word():
    assert sj.parse("(x) -> assert = x + 1; assert * 2")(np.ones(1))[0] == 4


def test_a_fused_function_cannot_drop_the_declarations():
    with pytest.raises(sj.Error, match="cannot be part of a fused function"):
        sj.fuse(lambda ids, mask, table: POSITIONS(ids + 1, mask, table))(*operands(2, 3))
