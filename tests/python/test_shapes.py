"""Operators that rearrange elements or make them from numbers, against NumPy."""

import pickle
import re

import numpy as np
import pytest

import shapejit as sj

RANDOM = np.random.default_rng(0)


def whole_numbers(*shape):
    return RANDOM.integers(-4, 5, shape).astype(np.float32)


def stages_and_temporaries(function, *arrays):
    text = function.explain(*arrays)
    return int(re.search(r"^stage 1 of (\d+)", text, re.M)[1]), len(
        re.findall(r"^  temporary \d", text, re.M)
    )


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


X, W = whole_numbers(37, 70), whole_numbers(70, 50)
FUSED = {
    "flip(x, [0, 1]) + x": X[::-1, ::-1] + X,
    "flip(x @ w, [1])": (X @ W)[:, ::-1],
    "flip(x @ w, [0]) + x[:, :50]": (X @ W)[::-1] + X[:, :50],
    "flip(x, [1]) @ w": X[:, ::-1] @ W,
    "flip(softmax(x, 1), [0, 1])": softmax(X)[::-1, ::-1],
    "sum(x[::-2, 60:3:-3], 1)": X[::-2, 60:3:-3].sum(1),
    "cat([x, 2 * x], 1)[:, 100::-3]": np.hstack([X, 2 * X])[:, 100::-3],
    "roll(x, [1, -5], [0, 1]) - x": np.roll(X, [1, -5], [0, 1]) - X,
    "roll(x, 75)": np.roll(X, 75),
    "sum(roll(x, 3, 0) * x, 1)": (np.roll(X, 3, 0) * X).sum(1),
    "stack([x, -x], -1) + 1": np.stack([X, -X], -1) + 1,
    "repeat(x, [2, 1, 3])": np.tile(X, [2, 1, 3]),
    "repeat(x[:1, :35], [37, 2]) * x": np.tile(X[:1, :35], [37, 2]) * X,
    "repeat(x[:, :7], [1, 10]) - repeat(x[:, :14], [1, 5])": np.tile(X[:, :7], 10) - np.tile(X[:, :14], 5),
    "sum(repeat(x[:25, :50], [2, 1]) * w[:50], 1)": (np.tile(X[:25, :50], [2, 1]) * W[:50]).sum(1),
    "tril(x @ w, -2)": np.tril(X @ W, -2),
    "triu(stack([x, x]))": np.triu([X, X]),
    "sum(triu(x, 9), 0)": np.triu(X, 9).sum(0),
    "amax(x * arange(70, dtype=f32), 1)": (X * np.arange(70)).max(1),
    "x @ w + arange(5, -95, -2, dtype=f32)": X @ W + np.arange(5, -95, -2),
    "where(tril(ones([37, 70], dtype=bool)), x, full_like(x, -9))": np.where(np.tri(37, 70), X, -9),
}


@pytest.mark.parametrize("text", FUSED)
def test_nothing_is_stored_between_operators(text):
    function = sj.parse(f"(x, w) -> {text}")
    np.testing.assert_allclose(function(X, W), FUSED[text], rtol=1e-5)
    assert stages_and_temporaries(function, X, W)[1] == 0


@pytest.mark.parametrize("step", [-1, -2, -7, -(2**63)])
def test_a_negative_step_slices_as_python_does(step):
    x = np.arange(6)
    bounds = [None, -(2**63), *range(-8, 8), 2**63 - 1]
    for start in bounds:
        for end in bounds:
            np.testing.assert_array_equal(sj.slice(x, 0, start, end, step), x[start:end:step])


@pytest.mark.parametrize("shape", [(9, 40), (700, 100), (70, 90, 100)])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_periodic_stencil_runs_on_across_its_seams(shape, in_place):
    def stencil(roll, u):
        return sum((roll(u, shift, dim) for dim in range(-len(shape), 0) for shift in (1, -2)), u)

    u, function = whole_numbers(*shape), sj.fuse(lambda u: stencil(sj.roll, u))
    expected = stencil(np.roll, u)
    assert re.search(r"over \[(\d+, )?1, \d{2,}7\]", function.explain(u))  # whole rows, less three elements
    np.testing.assert_array_equal(function(u, out=u if in_place else None), expected)


def test_a_reversed_product_reads_its_packed_weight_in_place():
    function, weight = sj.parse("(x, w) -> flip(x @ w, [1]) * x[:, :50]"), sj.pack(W, 0)
    np.testing.assert_array_equal(function(X, weight), (X @ W)[:, ::-1] * X[:, :50])
    assert stages_and_temporaries(function, X, weight) == (1, 0)


@pytest.mark.parametrize("update", ["index_fill(t, 0, i, -5)", "slice_scatter(t, x[:2], 0, 1, 3)"])
@pytest.mark.parametrize("reader", ["{} + 1", "sum({}, 0)", "linear({}[:, :32] + 1, w)"])
@pytest.mark.parametrize("is_repeated", [True, False])
def test_a_reader_sees_the_values_from_before_an_update(update, reader, is_repeated):
    x, i = np.arange(160, dtype=np.float32).reshape(5, 32) % 7, np.array([1, 2])
    w = sj.quantize(np.ones((16, 32), np.float32), "q8_0", activations="i8")
    read = "repeat(t, [3, 2])" if is_repeated else "t"
    text = f"t = x * 2; r = {read}; u = {update}; u, {reader.format('r')}"
    alone = sj.evaluate(reader.format("r"), r=np.tile(x * 2, (3, 2) if is_repeated else 1), w=w)
    np.testing.assert_array_equal(sj.evaluate(text, x=x, i=i, w=w)[1], alone)


@pytest.mark.parametrize("update", ["index_fill(t, 0, i, -5)", "slice_scatter(t, x[:2], 0, 1, 3)"])
@pytest.mark.parametrize("results", ["a, b, u", "a, b"])
def test_activations_are_quantized_again_after_an_update(update, results):
    x, i = np.arange(160, dtype=np.float32).reshape(5, 32) % 7, np.array([1, 2])
    w = sj.quantize(np.ones((16, 32), np.float32), "q8_0", activations="i8")
    text = f"t = x * 2; a = linear(t, w); u = {update}; b = linear(u, w); {results}"
    before, after, *_ = sj.evaluate(text, x=x, i=i, w=w)
    np.testing.assert_array_equal(before, sj.linear(x * 2, w))
    np.testing.assert_array_equal(after, sj.linear(sj.evaluate(update, t=x * 2, x=x, i=i), w))


def test_a_triangle_masks_attention():
    q = RANDOM.standard_normal((2, 40, 16), np.float32)
    masked = sj.parse("(q) -> scaled_dot_product_attention(q, q, q, tril(ones([40, 40], dtype=bool), 1))")
    expected = softmax(np.where(np.tri(40, k=1), q @ q.mT / 4, -np.inf)) @ q
    np.testing.assert_allclose(masked(q), expected, atol=1e-5)
    assert stages_and_temporaries(masked, q) == (1, 0)


@pytest.mark.parametrize(
    "call", [lambda x: sj.flip(x, [0]), lambda x: sj.roll(x, 0), lambda x: sj.repeat(x, [1, 1])]
)
def test_the_result_is_no_view(call):
    assert not np.shares_memory(call(X), X)


def test_a_triangle_drops_nans_and_keeps_signs():
    x = np.array([[-0.0, np.nan], [np.inf, -0.0]], np.float32)
    assert sj.tril(x).tobytes() == np.tril(x).tobytes()


@pytest.mark.parametrize(
    "arguments",
    [(5,), (3, 3), (5, 0), (2**40, 2**40 + 9), (2**31 - 3, 2**31 + 3), (9, -9, -4), (0.5, 4), (3.0,)],
)
def test_arange_is_numpys(arguments):
    actual, _ = sj.fuse(lambda x: (sj.arange(*arguments), x))(X)
    np.testing.assert_array_equal(actual, np.arange(*arguments), strict=True)


def test_a_new_fill_value_compiles_nothing():
    function = sj.fuse(lambda x, value: sj.cat([x, sj.full([2, 70], value, dtype=sj.f32)]))
    function(X, 1.5)
    before = sj.statistics().compilations
    np.testing.assert_array_equal(function(X, 2.5), np.vstack([X, np.full((2, 70), 2.5)]))
    assert sj.statistics().compilations == before


def test_full_takes_the_dtype_of_a_numpy_scalar():
    function = sj.fuse(lambda x, value: sj.full([2], value))
    for value in (np.float32(1.5), np.uint8(7), 1.5):
        np.testing.assert_array_equal(function(X, value), np.full(2, value), strict=True)


def test_a_length_follows_the_number_that_gives_it():
    function = sj.fuse(lambda x, n: sj.sum(x) * sj.arange(n) + sj.ones([n]))
    for n in (3, 4, 3):
        np.testing.assert_array_equal(function(X, n), X.sum() * np.arange(n) + 1)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(function))(X, 4), function(X, 4))


def test_a_source_can_be_written_to():
    def body(x):
        y = sj.zeros([3, 70], dtype=sj.f32)
        y[1] = x[0]
        return y

    np.testing.assert_array_equal(sj.fuse(body)(X), np.stack([0 * X[0], X[0], 0 * X[0]]))


def test_outside_a_function_a_source_fills_out():
    assert sj.arange(1, 7, 2, out=np.empty(3, np.int32)).tolist() == [1, 3, 5]
    with pytest.raises(sj.Error, match="give out="):
        sj.zeros([3])


REFUSALS = {
    "stack([x, w])": r"tensor 0 is f32\[37, 70\] and tensor 1 is f32\[70, 50\]",
    "flip(x, [1, -1])": "dimension 1 comes twice",
    "roll(x, [1, 2], 0)": "a shift for each of dims",
    "repeat(x, [2])": "an entry for each dimension",
    "repeat(x, [1, 4611686018427387904])": "too long",
    "tril(x[0])": "must be a matrix",
    "x[::0]": "cannot be zero",
    "arange(s)": "must be a constant",
    "arange(0, 5, 0)": "step not zero",
    "full([2], s, dtype=u8)": "does not fit in u8",
    "zeros([2, -1])": "cannot be negative",
}


@pytest.mark.parametrize("text", REFUSALS)
def test_refusals(text):
    with pytest.raises(sj.Error, match=REFUSALS[text]):
        sj.evaluate(text, x=X, w=W, s=300)
