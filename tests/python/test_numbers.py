"""Inside a fused function, a number that was passed is what it is in the plain function."""

import functools
import math
import numbers
import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from python_frames import runs_no_python

import shapejit as sj

H = np.array([[2**40 + 5, -7, 3], [1, 2**33, -(2**35)]])
NUMBERS = [True, 1, 1.0, 32, False, 0, -0.0, 0.0, -1, 2.5, 70, 2**70, math.nan, 3, True]


def guarded(x, n):
    try:
        return x * (1 / n)
    except ZeroDivisionError:
        return x * 0.5


def matched(x, n):
    match n:
        case True:
            return x + 1
        case int():
            return x + 2
    return x + 3


BODIES = {
    "is True": lambda x, n: -x if n is True else x,
    "derived is False": lambda x, n: -x if (n > 1) is False else x,
    "isinstance": lambda x, n: x + isinstance(n, int) + 2 * isinstance(n, bool) + 4 * isinstance(n, float),
    "isinstance of a result": lambda x, n: x + isinstance(2**-n, numbers.Integral),
    "type": lambda x, n: -x if type(n) is int else x,
    "match": matched,
    "truth": lambda x, n: -x if n else x,
    "comparison": lambda x, n: x * 2 if 0 < n <= 3 else x,
    "power of two": lambda x, n: x % 2 ** min(n, 62),
    "negative power": lambda x, n: x * 2 ** -min(n, 80),
    "beyond 64 bits": lambda x, n: x + (n * 2**80 + 12345) % 1000,
    "sum of bools": lambda x, n: x * (n + n) - (-n),
    "division": lambda x, n: x + 7 // n,
    "caught division": guarded,
    "divmod and round": lambda x, n: x * divmod(n, 2)[1] + round(n % 5),
    "math": lambda x, n: x * math.copysign(1, n) + math.floor(n % 9),
    "no stand-in": lambda x, n: x * math.ldexp(1.0, n % 5),
    "range": lambda x, n: sum(x for _ in range(n % 4)) + x,
    "key": lambda x, n: x * {1: 5, 3: 7}.get(n, 2),
    "index": lambda x, n: x[:, n % 3 :] * 2 if type(n) is int else x,
    "dimension": lambda x, n: sj.sum(x, [int(n > 1)]),
    "operator": lambda x, n: x * sj.sqrt(abs(n) % 7 + 0.5),
    "numpy": lambda x, n: x * float(np.sqrt(abs(n) % 7 + 0.5)),
    "numpy's scalars": lambda x, n: x * float(np.float32(0.1) * (n % 7) + np.float32(n % 7 / 3)),
    "ufunc": lambda x, n: x * np.maximum(n % 7, 2) + np.maximum.reduce([n % 7, 2]) + np.add([1], n % 7)[0],
    "sum of floats": lambda x, n: x * sum([1e16, n % 7 + 0.5, -1e16]),
    "method": lambda x, n: x + n.is_integer() if isinstance(n, float) else x + n.bit_length(),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_it_gives_or_raises_what_the_plain_function_does(body):
    fused = sj.fuse(body)
    for number in NUMBERS * 2:
        try:
            expected = body(H, number)
        except (ArithmeticError, TypeError, ValueError) as error:
            with pytest.raises((type(error), sj.Error) if number == 2**70 else type(error)):
                fused(H, number)
        else:
            assert_array_equal(fused(H, number), expected, strict=True, err_msg=repr(number))


@pytest.mark.parametrize(
    "body",
    [
        lambda x, rate: x * (1 - rate) / 2**rate,
        lambda x, rate: x * max(rate, 0.0) * math.sqrt(2) if rate > 0 else x,
        lambda x, rate: x * rate if isinstance(rate, float) else x,
        lambda x, rate, flag=True: x * rate if flag is True else x,
        lambda x, rate: x / sj.sqrt(rate),
        lambda x, rate: x / np.sqrt(rate) * np.log(2),
        lambda x, rate: sum([x, x]) * rate,
    ],
)
def test_a_new_value_is_not_traced(body):
    fused, x = sj.fuse(body), np.ones(3)
    fused(x, 0.5)
    assert runs_no_python(fused, x, 0.25)
    assert_array_equal(fused(x, 0.75), body(x, 0.75))


@pytest.mark.parametrize(
    "body",
    [lambda x, n: x * math.sqrt(n) + 1, lambda x, n: x * n + 1 if type(n) is int else x, lambda x, n: x * n],
)
def test_a_new_value_compiles_nothing(body):
    fused, x = sj.fuse(body), np.ones(3)
    fused(x, 1)
    before = sj.statistics()
    for n in range(2, 200):
        assert_array_equal(fused(x, n), body(x, n))
    assert sj.statistics().compilations == before.compilations


def test_more_numbers_than_a_program_has_inputs():
    fused = sj.fuse(lambda x, k: functools.reduce(lambda total, i: total + k * i, range(1100), x))
    assert [fused(np.zeros(1), k)[0] for k in (1, 2)] == [sum(range(1100)), 2 * sum(range(1100))]


def test_a_result_that_is_a_number_is_returned_as_one():
    result, count = sj.fuse(lambda x, n: (x + 1, 2**n))(H, 80)
    assert_array_equal(result, H + 1)
    assert count == 2**80
    assert type(sj.fuse(lambda a: a * 2)(np.float32(1))) is np.float32


def test_one_array_passed_twice_is_one_object():
    fused = sj.fuse(lambda a, b: a if a is b else a - b)
    for _ in range(2):
        assert_array_equal([fused(H, H), fused(H, H.copy())], [H, 0 * H])


ARRAY_OR_LIST = np.ndarray | list
OF_ANOTHER_MODULE = types.FunctionType((lambda x: type(x) is np.ndarray).__code__, {"np": np})
DISPATCHED = functools.singledispatch(lambda x: x)
DISPATCHED.register(np.ndarray, lambda x: -x)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x: -x if isinstance(x, np.ndarray) else x, "tests for numpy.ndarray"),
        (lambda x: -x if isinstance(x + 1, ARRAY_OR_LIST) else x, "tests for numpy.ndarray"),
        (lambda x: -x if type(x) is np.ndarray else x, "tests for numpy.ndarray"),
        (lambda x: -x if OF_ANOTHER_MODULE(x) else x, "tests for numpy.ndarray"),
        (lambda x: -x if type(x).__name__ in ("ndarray", "Tensor") else x, "tests for numpy.ndarray"),
        (lambda x: -x if type(x).__module__ == "numpy" else x, "tests for numpy.ndarray"),
        (lambda x: -x if x.__class__.__name__ == "ndarray" else x, "reads an array's __class__"),
        (lambda x: DISPATCHED(x), "reads an array's __class__"),
        (lambda x: -x if hasattr(x, "shape") else x, "went on after .* 'shape'"),
        (lambda x: -x if np.iterable(x) else x, "went on after .* no length"),
    ],
)
def test_a_test_that_a_traced_value_would_fail_is_refused(body, message):
    fused = sj.fuse(body)
    for _ in range(2):
        with pytest.raises((TypeError, sj.Error), match=message):
            fused(H)


def test_a_test_that_allows_for_traced_values_is_not():
    assert_array_equal(sj.fuse(lambda x: -x if isinstance(x, np.ndarray | sj.Expr) else x)(H), -H)
    assert_array_equal(sj.fuse(lambda x: x if isinstance(x, numbers.Number) else -x)(H), -H)
    assert_array_equal(sj.fuse(lambda x: -getattr(x, "magnitude", x))(H), -H)
