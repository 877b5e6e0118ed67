"""Contractions that are no batch of matrix products, at sizes at which their factors are packed."""

import numpy as np
import pytest

import shapejit as sj


def random_contraction(rng):
    m, n, k = ("abc"[: rng.integers(1, 4)], "def"[: rng.integers(1, 3)], "gh"[: rng.integers(1, 3)])
    sizes = {index: int(rng.choice([3, 5, 8, 16, 19])) for index in m + n + k}
    left, right, result = ("".join(rng.permutation(list(each))) for each in (m + k, n + k, m + n))
    return f"{left},{right}->{result}", [[sizes[index] for index in each] for each in (left, right)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16])
def test_work_on_a_factor_rides_on_its_packing_and_changes_no_bit(dtype):
    rng = np.random.default_rng(5)
    riding = 0
    for _ in range(40):
        equation, shapes = random_contraction(rng)
        a, b = (rng.standard_normal(shape).astype(dtype) for shape in shapes)
        scale = rng.random([extent if rng.random() < 0.5 else 1 for extent in a.shape]).astype(dtype)
        factors = "left = a * scale; right = abs(b)"
        product = f"einsum('{equation}', [left, right])"
        fused = sj.parse(f"(a, b, scale) -> {factors}; {product}")
        stored = sj.parse(f"(a, b, scale) -> {factors}; {product}, left, right")

        result = fused(a, b, scale)
        np.testing.assert_array_equal(result, stored(a, b, scale)[0], equation)
        left, right = (a * scale).astype(np.float64), np.abs(b).astype(np.float64)
        error = np.abs(result - np.einsum(equation, left, right, optimize=True))
        magnitude = np.einsum(equation, np.abs(left), right, optimize=True)
        assert np.all(error <= 16 * np.finfo(dtype).eps * magnitude + np.finfo(dtype).tiny), equation
        explanation = fused.explain(a, b, scale)
        riding += "grid of" in explanation and "computed while it is packed" in explanation
    assert riding >= 10


def test_filters_are_scaled_while_they_are_packed():
    rng = np.random.default_rng(6)
    x = rng.integers(-3, 4, (1, 7, 7, 96)).astype(np.float32).transpose(0, 3, 1, 2)
    w = rng.integers(-3, 4, (160, 96, 3, 3)).astype(np.float32)
    scale = rng.integers(1, 4, (160, 1, 1, 1)).astype(np.float32)
    folded = sj.parse("(x, w, scale) -> conv2d(x, w * scale, padding=1)")

    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3)
    )
    np.testing.assert_array_equal(folded(x, w, scale), np.einsum("nchwij,fcij->nfhw", windows, w * scale))
    assert "computed while it is packed" in folded.explain(x, w, scale)


def test_a_factor_is_computed_anew_where_only_its_first_source_repeats():
    rng = np.random.default_rng(7)
    rows, mask, b = (
        rng.integers(-3, 4, s).astype(np.float32) for s in [(3, 48, 8, 48), (2, 2, 48, 8, 48), (48, 32, 48)]
    )
    a = np.moveaxis(np.lib.stride_tricks.sliding_window_view(rows, 2, 0), -1, 1)
    product = sj.parse("(a, mask, b) -> einsum('xyaib,bja->xyij', [a * mask, b])")
    np.testing.assert_array_equal(
        product(a, mask, b), np.einsum("xyaib,bja->xyij", a * mask, b, optimize=True)
    )


def test_every_size_of_a_contraction_may_keep_changing():
    for n in range(2, 10):
        a, v = np.ones([n] * 6, np.float32), np.ones(n, np.float32)
        np.testing.assert_array_equal(sj.einsum("acebde,d,e->dcba", a, v, v), np.full([n] * 4, n))


@pytest.mark.parametrize("equation", ["acd,bdc->ab", "adc,bcd->ba", "aecd,dbce->ab", "ceda,dbe->cba"])
def test_a_long_sum_goes_in_chunks_whatever_its_epilogue(equation):
    rng = np.random.default_rng(8)
    left, right = equation.split("->")[0].split(",")
    in_chunks = 0
    for _ in range(6):
        sizes = {index: int(rng.integers(17, 70)) for index in "abcde"}
        a, b = (
            rng.integers(-2, 3, [sizes[index] for index in each]).astype(np.float32) for each in (left, right)
        )
        exact = np.einsum(equation, a, b, optimize=True)
        alone = sj.parse(f"(a, b) -> einsum('{equation}', [a, b])")
        fused = sj.parse(f"(a, b, c) -> y = einsum('{equation}', [a, b]); relu(y + c), y")
        c = np.asfortranarray(rng.integers(-9, 9, exact.shape).astype(np.float32))
        np.testing.assert_array_equal(fused(a, b, c)[0], np.maximum(exact + c, 0))
        a *= rng.random(a.shape, np.float32)
        np.testing.assert_array_equal(fused(a, b, c)[1], alone(a, b))
        in_chunks += "a pooling adds up" in alone.explain(a, b)
    assert in_chunks > 0
