"""fuse, parse and evaluate."""

import collections
import copy
import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapejit as sj

X = np.arange(1, 13, dtype="f4").reshape(3, 4)
N = np.array([1, 2, 3, 5], "i4")

BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_", "xor", "lshift", "rshift"]
BINARY += ["lt", "le", "gt", "ge", "eq", "ne"]


@pytest.mark.parametrize("name", BINARY)
def test_binary_operators_mean_what_they_do_in_numpy(name):
    apply = getattr(operator, name)
    fused = sj.fuse(lambda a, b: (apply(a, b), apply(a, 3), apply(3, a), apply(np.int32(3), a)))
    expected = (apply(N.copy(), N[::-1]), apply(N.copy(), 3), apply(3, N), apply(3, N))
    assert_allclose(fused(N, N[::-1]), expected, rtol=1e-7)


def test_unary_operators_and_products():
    assert_array_equal(sj.fuse(lambda a: (-a, +a, ~a, abs(a - 3)))(N), (-N, N, ~N, abs(N - 3)))
    assert_array_equal(sj.fuse(lambda a: a @ a.mT)(X), X @ X.T)


@pytest.mark.parametrize(
    "index",
    [
        -1,
        np.s_[1:],
        np.s_[..., ::2],
        np.s_[0, None, :-1],
        np.s_[:, ..., 1, None, 1:3],
        np.s_[np.int64(1), 2, 3],
    ],
    ids=str,
)
def test_indexing_means_what_it_does_in_numpy(index):
    x = np.stack([X, -X])
    assert_array_equal(sj.fuse(lambda x: (x * 2)[index])(x), (x * 2)[index], strict=True)


def test_a_fused_function_is_one_kernel_and_keeps_its_description():
    @sj.fuse
    def bias_gelu(x, b):
        """Documented."""
        return sj.gelu(x + b)

    sj.clear_cache()
    before = sj.statistics()
    result = bias_gelu(X / 4, -X[0])
    after = sj.statistics()
    assert after.compilations + after.interpreted == before.compilations + before.interpreted + 1
    expected = np.vectorize(lambda v: v * math.erfc(-v / 2**0.5) / 2)((X / 4 - X[0]).astype("f8"))
    assert_allclose(result, expected, rtol=1e-6)
    assert (bias_gelu.__name__, bias_gelu.__doc__) == ("bias_gelu", "Documented.")
    assert isinstance(bias_gelu, sj.Function)


def test_explain_describes_the_call_and_writes_nothing():
    out = np.zeros((3, 4), "f8")
    text = sj.fuse(lambda x, rate: x * rate).explain(X, rate=2, out=out)
    assert "rate" in text and "f32[3, 4]" in text and "f64[3, 4]" in text
    assert not out.any()


def test_numbers_are_run_time_scalars_by_position_or_by_name():
    @sj.fuse
    def step(x, rate, *, shift=0):
        return sj.add(x, x, alpha=rate) + shift

    for rate in (0.5, 2.0, 3):
        assert_array_equal(step(X, rate), X + rate * X, strict=True)
        assert_array_equal(step(shift=1, rate=rate, x=X), X + rate * X + 1, strict=True)
        assert_array_equal(step(**{"x": X, "rate": 1, "shift": rate}), 2 * X + rate, strict=True)


def test_an_argument_may_be_an_array_a_number_or_a_constant():
    scale = sj.fuse(lambda x, by: x if by is None else sj.to(x, by) if isinstance(by, str) else x * by)
    for _ in range(2):
        assert_array_equal(scale(X, X), X * X)
        assert_array_equal(scale(X, 2), X * 2)
        assert_array_equal(scale(X, None), X)
        assert scale(X, "i8").dtype == np.int8
    assert not np.shares_memory(scale(X, None), X)


def test_several_results():
    split = sj.fuse(lambda x, n: (x + 1, n > 2))
    assert [result.dtype for result in split(X, N)] == [np.float32, np.bool_]
    for out in [(np.empty_like(X), np.empty(4, bool)), [np.empty_like(X), np.empty(4, bool)]]:
        assert split(X, N, out=out) is out
        assert_array_equal(out[0], X + 1)
        assert_array_equal(out[1], N > 2)
    with pytest.raises(sj.Error, match="has 2 outputs, not 1"):
        split(X, N, out=np.empty_like(X))
    assert isinstance(sj.fuse(lambda x: (x,))(X), tuple)


def test_a_named_tuple_of_results_keeps_its_names():
    bounds = collections.namedtuple("Bounds", "low high")
    fused = sj.fuse(lambda x: bounds(x - 1, x + 1))
    for _ in range(2):
        assert_array_equal(fused(X).high, X + 1)


def test_many_arguments_with_any_names():
    assert_array_equal(sj.fuse(lambda *terms: sum(terms))(*[X] * 100), 100 * X)
    assert_array_equal(sj.fuse(lambda inf, f32, self: inf + f32 + self)(X, 1, self=X), 2 * X + 1)


def test_functions_call_each_other():
    double = sj.fuse(lambda x: x * sj.sqrt(4))
    shift = sj.parse("(x, by: Scalar) -> x + by")
    both = sj.fuse(lambda x, by: sj.evaluate("y - k", y=shift(double(x), by), k=1))
    assert_array_equal(both(X, 5), 2 * X + 4)


def test_a_function_from_text():
    function = sj.parse("(a, b, s: Scalar) -> a * b + s, a")
    assert_array_equal(function(X, X, 1), (X * X + 1, X))
    assert_array_equal(function(X, s=1, b=2.0), (X * 2 + 1, X), strict=True)
    with pytest.raises(sj.Error, match="input 's' is a tensor; it must be a number"):
        function(X, X, X)
    with pytest.raises(sj.Error, match=r"takes the inputs \(a, b, s\), but got 1 by position and t by name"):
        function(X, t=1)
    with pytest.raises(sj.Error, match="did you mean 'gelu'"):
        sj.parse("(x) -> geul(x)")


def test_evaluate():
    x, y = X / 12, X[0] / 4
    assert_array_equal(sj.evaluate("sqrt(x*x + y*y) > 1", x=x, y=y), np.sqrt(x * x + y * y) > 1, strict=True)
    for expression in (X, 2):
        assert_array_equal(sj.evaluate("x * expression", x=X, expression=expression), X * expression)
    out = np.empty_like(X)
    assert sj.evaluate("\n  x + 1\r\n", x=X, out=out) is out
    assert_array_equal(out, X + 1)
    with pytest.raises(sj.Error, match="'z'"):
        sj.evaluate("x + z", x=X)


@pytest.mark.parametrize("name", ["\N{MICRO SIGN}", "\N{GREEK PHI SYMBOL}", "\ufb01n", "e\u0301"])
def test_a_name_that_python_normalizes_is_found(name):
    for keyword in (f"{name}=2", f"**{{'{name}': 2}}"):
        assert_array_equal(eval(f"sj.evaluate('{name}*x', x=X, {keyword})"), 2 * X)
        assert_array_equal(eval(f"sj.parse('(x, {name}) -> {name}*x')(X, {keyword})"), 2 * X)
    with pytest.raises(sj.Error):
        sj.evaluate("x + 3\N{SUPERSCRIPT TWO}", x=X)


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        (lambda x: x if x > 0 else -x, TypeError, r"shapejit\.where"),
        (lambda x: max(x, 0), TypeError, r"shapejit\.where"),
        (lambda x: 0 < x < 1, TypeError, r"shapejit\.where"),
        (lambda x: math.exp(x), TypeError, "no Python number"),
        (lambda x: np.asarray(x), TypeError, "no elements yet"),
        (lambda x: x.exp(), AttributeError, r"shapejit\.exp"),
        (lambda x: x.max(), AttributeError, r"shapejit\.amax"),
        (lambda x: x.var(), AttributeError, "0 for NumPy's default"),
        (lambda x: x.repeat(2), AttributeError, "to repeat each element"),
        (lambda x: x - sj.max(x, 0), TypeError, "of several results choose one"),
        (lambda x: sj.exp(sj.var_mean(x)), TypeError, "of several results choose one"),
        (lambda x: x.T, AttributeError, r"x\.mT"),
        (lambda x: x.add_(1), AttributeError, r"x\[\.\.\.\] = shapejit\.add"),
        (lambda x: x.shape, AttributeError, "for all shapes"),
        (lambda x: [*x], TypeError, "no length"),
        (lambda x: x[x > 0], sj.Error, "a mask"),
        (lambda x: x[:x], IndexError, "a slice takes integers"),
        (lambda x: x[[0, 1]], IndexError, "an index must be"),
        (lambda x: x[..., 0, ...], IndexError, "only one"),
        (lambda x: x[::0], sj.Error, "cannot be zero"),
        (lambda x: x[0, 0, 0], sj.Error, "at least one dimension"),
        (lambda x: x[:1, :, ..., 1:], sj.Error, "dim"),
        (lambda x: X + x, sj.Error, "pass it as an argument"),
        (lambda x: X, sj.Error, "pass it as an argument"),
        (lambda x: sj.neg(x, out=x), sj.Error, "takes no out="),
        (lambda x: copy.copy(x), TypeError, r"shapejit\.clone"),
        (lambda x: np.exp(x), TypeError, r"'shapejit\.Expr' does not support ufuncs"),
        (lambda x: (x, (x, x)), TypeError, "one flat tuple"),
        (lambda x: None, sj.Error, "a result is None"),
        (lambda x, y: x, TypeError, "missing 1 required"),
    ],
)
def test_what_cannot_be_traced_says_why(body, error, message):
    with pytest.raises(error, match=message):
        sj.fuse(body)(X)


def test_a_traced_value_belongs_to_one_call():
    kept = []
    sj.fuse(lambda x: kept.append(x) or x)(X)
    with pytest.raises(sj.Error, match="outlived"):
        kept[0] + 1
    with pytest.raises(sj.Error, match="another fused call"):
        sj.fuse(lambda x: x + kept[0])(X)


def test_out_is_not_a_parameter_of_the_body():
    with pytest.raises(TypeError, match="'out'"):
        sj.fuse(lambda x, out: x)


def test_a_copy_takes_every_call_that_the_original_does():
    scale = sj.fuse(lambda x, dim: sj.sum(x, dim))
    assert copy.deepcopy(scale)(np.ones((2, 3)), [1]).tolist() == [3, 3]


def test_a_number_to_a_negative_run_time_power_is_a_fraction():
    assert sj.fuse(lambda x, n: x * 2**-n)(np.ones(2, np.float32), 3).tolist() == [0.125, 0.125]


def test_an_error_gives_the_inputs_behind_each_operand():
    layers = sj.parse("(x, w) -> relu(x @ w) @ w")
    with pytest.raises(
        sj.Error, match="self is the result of relu, from inputs 'x', 'w'\n  other is input 'w'"
    ):
        layers(np.ones((2, 3)), np.ones((3, 4)))
