"""Every reader of a value sees the same bits, whatever else the function computes."""

import os
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from summing_programs import Program

import shapejit as sj

SCALE = int(os.environ.get("SHAPEJIT_TEST_SCALE", "1"))

# Each takes square matrices to a square matrix of their dtype.
STEPS = [
    "{0} * 1.1",
    "{0} / 3 + {1}",
    "tanh({0}) * {1}",
    "{0} - amin({1}, [0])",
    "{0} - amax({0}, [1], keepdim=True)",
    "where({0} == amin({0}, [0]), {0}, {1})",
    "floor({0} * 100) / 64",
    "{0} @ {1} / 8",
    "{0}.mT @ {1}.mT / 8",
    "softmax({0} @ {1}.mT + {2}, -1) @ {2}",
    "softmax({0}, -1)",
    "layer_norm({0}, [6], eps=1)",
    "scaled_dot_product_attention({0}, {1}, {1}, {2})",
    "{0}.mT",
    "reshape(reshape({0}.mT, [4, 9]) * 1.3, [6, 6])",
    "cat([slice({0}, 1, 2), slice({1}, 1, 0, 2)], 1)",
    "cat([slice({0}, 0, 0, 3) @ {1}, slice({0}, 0, 3)], 0)",
]


@pytest.mark.parametrize("half", ["f16", "bf16"])
def test_a_further_result_alters_no_other(half):
    choose = random.Random(half)
    inputs = dict(zip("ab", np.random.default_rng(0).standard_normal((2, 6, 6), "f4"), strict=True))
    for _ in range(60 * SCALE):
        lines = [f"v0 = to(a, {half})", f"v1 = to(b, {half})"]
        for i in range(2, 8):
            operands = [f"v{choose.randrange(max(0, i - 3), i)}" for _ in range(3)]
            lines.append(f"v{i} = {choose.choice(STEPS).format(*operands)}")
        body = "; ".join(lines)
        results = [f"to(v{i}, f32)" for i in range(2, 8)]
        together = sj.evaluate(f"{body}; {', '.join(results)}", **inputs)
        for result, expected in zip(results, together, strict=True):
            assert_array_equal(sj.evaluate(f"{body}; {result}", **inputs), expected, f"{body}; {result}")


@pytest.fixture(params=["avx512", "avx2", "none"])
def instruction_set(request):
    sj.set_option("max_isa", request.param)
    request.addfinalizer(lambda: sj.set_option("max_isa", None))
    if sj.instruction_set() != request.param:
        pytest.skip(f"the processor lacks {request.param}")
    return request.param


def assert_same_bits(actual, expected, message=""):
    """Of a NaN, only that it is one."""
    assert_array_equal(actual, expected, message, strict=True)
    assert_array_equal(np.signbit(actual)[actual == 0], np.signbit(expected)[expected == 0], message)


def test_a_further_result_alters_no_sum(instruction_set):
    for seed in range(SCALE * (40 if instruction_set == "none" else 250)):
        program = Program(f"{instruction_set} {seed}")
        together = program.run(program.results)
        for results in [*([name] for name in program.results), program.results[-2:]]:
            for name, array in program.run(results).items():
                assert_same_bits(array, together[name], f"{name} of {program.text(results)}")


@pytest.mark.parametrize(
    ("first", "further"),
    [
        ("sum(x, -1)", "sum(sin(x) * x, -1)"),
        ("sum(x, -1)", "sum(to(x, f64), -1)"),
        ("sum(x[..., :12], 2)", "sum(tanh(x[..., :12]) ** x[..., :12], 2)"),
        ("layer_norm(x, [6, 1000])", "x + w[0]"),
        ("x[0, 0] @ packed", "packed * 2"),
    ],
)
@pytest.mark.usefixtures("instruction_set")
def test_a_sum_keeps_its_order_beside(first, further):
    random = np.random.default_rng(2)
    x, w = random.standard_normal((5, 6, 1000), "f4"), random.standard_normal((3, 1000), "f4")
    inputs = x, w, sj.pack(random.standard_normal((1000, 100), "f4"))
    alone = sj.parse(f"(x, w, packed) -> {first}")(*inputs)
    assert_same_bits(sj.parse(f"(x, w, packed) -> {first}, {further}")(*inputs)[0], alone)


def test_a_sum_of_what_is_one_value_in_each_row():
    x = np.array([[1.5], [2]], "f4")
    sums = sj.evaluate("y = expand(x, [2, 3]); sum(y, 1), var(y, 1), mean(expand(x[0], [4, 3]))", x=x)
    assert [each.tolist() for each in sums] == [[4.5, 6], [0, 0], 1.5]


@pytest.mark.parametrize("columns", [2, 3, 9, 12, 40, 700])
@pytest.mark.usefixtures("instruction_set")
def test_a_sum_of_negative_zeros_is_positive_in_every_walk(columns):
    zeros = np.full((50, columns), -0.0, "f4")
    for x in zeros, np.asfortranarray(zeros):
        assert_same_bits(sj.sum(x, 1), np.zeros(50, "f4"))


def test_a_minimum_is_found_again_beside_a_matmul():
    a = np.random.default_rng(1).standard_normal((6, 9)).astype("f2")
    body = "t = a * 1.1; m = amin(t, [0]); sum(t == m)"
    assert sj.evaluate(body, a=a) == sj.evaluate(f"{body}, a @ m", a=a)[0] == 9


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "reader",
    [
        *(
            f"{name}(y)"
            for name in [
                "isfinite",
                "isinf",
                "isposinf",
                "nan_to_num",
                "floor",
                "ceil",
                "trunc",
                "round",
                "frac",
            ]
        ),
        *(f"{name}(y)" for name in ["sign", "angle", "logical_not", "hardshrink"]),
        *(f"to(y, {dtype})" for dtype in ["bool", "i32", "f32", "f64"]),
        *[
            "y==x",
            "y>2049",
            "y//3",
            "y%3",
            "fmod(y,3)",
            "heaviside(y,x)",
            "threshold(y,2049,0)",
            "xlogy(y,0)",
        ],
        *[
            "maximum(y,w)",
            "where(x>0,y,w)",
            "clamp(y,min=w)",
            "cat([y,w])",
            "sum(y,dtype=f32)",
            "to(to(y,bf16),f32)",
        ],
    ],
)
def test_a_test_or_a_cast_reads_the_value_as_it_would_be_stored(reader):
    x = np.array([300, 1e-4, -1e-4, 45.28, 45.25, 1.732, 0.7075, 3], "f2")
    w = np.zeros(8, "f4")
    stored = sj.evaluate(reader, y=x * np.abs(x), x=x, w=w)
    assert_array_equal(sj.evaluate(f"y = x * abs(x); {reader}", x=x, w=w), stored, strict=True)


def test_an_overflow_that_is_never_stored():
    x = np.array([300], "f2")
    results = sj.evaluate("y = x * x; y, isfinite(y), nan_to_num(y)", x=x)
    assert [each[0] for each in results] == [np.inf, False, 65504]
    assert sj.mul(x, x, out=np.empty(1, "f4"))[0] == np.inf
    assert sj.evaluate("x * x / x", x=x)[0] == 300
