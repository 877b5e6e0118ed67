"""Operators called at once: their arguments, their descriptions, and what a call remembers."""

import ast
import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapejit as sj

X = np.array([-2.5, -1, 0, 0.25, 3], "f4")


def stub_functions():
    stubs = ast.parse(Path(sj.__file__).with_name("_operators.pyi").read_text())
    return {node.name: node for node in stubs.body if isinstance(node, ast.FunctionDef)}


def test_the_stubs_describe_the_operators_that_exist():
    stubs = stub_functions()
    assert list(stubs) == sj._operators.__all__
    for name, stub in stubs.items():
        operator = getattr(sj, name)
        arguments = [*stub.args.args, stub.args.vararg, *stub.args.kwonlyargs]
        parameters = [argument.arg for argument in arguments if argument]
        described = list(inspect.signature(operator).parameters)
        is_one_overload = bool(stub.decorator_list)
        assert set(parameters) < set(described) if is_one_overload else parameters == described
        assert operator.__doc__.startswith(ast.get_docstring(stub))


def test_an_operator_describes_itself():
    assert str(inspect.signature(sj.add)) == "(self, other, *, alpha=1, out=None)"
    assert "add.Scalar(Tensor self, Scalar other, Scalar alpha=1)" in sj.add.__doc__
    assert "f32[5]" in sj.add.explain(X, 1)
    assert pickle.loads(pickle.dumps(sj.add)) is sj.add


def test_arguments_go_by_position_or_by_name():
    assert_array_equal(sj.sub(other=X, self=2 * X, alpha=3), -X)
    assert_array_equal(sj.sub(self=X, other=2 * X, out=None), -X)
    assert_array_equal(sj.clamp(X, None, 0), np.minimum(X, 0))
    assert_array_equal(sj.clamp(X, 0, None), np.maximum(X, 0))
    assert_array_equal(sj.clamp(X, max=X - 1), X - 1)
    assert_array_equal(sj.nan_to_num(X * np.nan, nan=4), np.full(5, 4))


def test_the_defaults_in_a_signature_can_be_passed():
    assert_array_equal(sj.round(X, decimals=None), np.round(X))
    assert_array_equal(sj.div(X, 2, rounding_mode=None), X / 2)
    assert sj.mm(X[None], X[:, None], out_dtype=None).dtype == np.float32


def test_constants_tell_calls_apart():
    for _ in range(2):
        assert_array_equal(sj.div(X, 2, rounding_mode="floor"), X // 2)
        assert_array_equal(sj.div(X, 2, rounding_mode="trunc"), np.trunc(X / 2))
        assert_allclose(sj.round(X, decimals=1), [-2.5, -1, 0, 0.2, 3])
        assert_array_equal(sj.round(X, decimals=0), [-2, -1, 0, 0, 3])
    with pytest.raises(sj.Error, match="constant integer"):
        sj.round(X, decimals=True)


def test_a_list_that_changes_between_calls_is_read_again():
    size = [1, 5]
    for rows in [*range(1, 100), 1]:
        size[0] = rows
        assert_array_equal(sj.broadcast_to(X, size, out=np.empty(size, "f4")), np.tile(X, (rows, 1)))


def test_a_new_number_compiles_nothing():
    sj.add(X, 0.5, alpha=2.0)
    sj.pow(X * X, 1.25)
    before = sj.statistics()
    assert_array_equal(sj.add(X, 1.5, alpha=4.0), X + 6)
    assert_allclose(sj.pow(X * X, 1.75), np.abs(X) ** 3.5, rtol=1e-6)
    assert sj.statistics().cache_misses == before.cache_misses


def test_the_package_and_its_stub_name_every_dtype():
    stub = Path(sj.__file__).with_name("_core.pyi").read_text()
    for name, dtype in sj.DType.__members__.items():
        assert getattr(sj, name) is dtype and name in sj.__all__
        assert f"    {name} = {dtype.value}\n" in stub


def test_a_cheap_exponent_is_built_in_whichever_call_came_first():
    sj.pow(X, 7)
    assert len(sj.pow.explain(X, 2)) < len(sj.pow.explain(X, 7)) / 3
    assert_array_equal(sj.pow(X, 2), X * X)


def test_a_number_is_refused_for_its_value_on_every_call():
    integers = np.arange(3, dtype="u1")
    assert sj.pow(integers, 4).tolist() == [0, 1, 16]
    with pytest.raises(sj.Error, match="negative power"):
        sj.pow(integers, -4)
    assert sj.clamp(integers, max=1).tolist() == [0, 1, 1]
    with pytest.raises(sj.Error, match="does not fit in u8"):
        sj.clamp(integers, min=300)


@pytest.mark.parametrize("dtype", [sj.i16, "i16", " Int16", np.int16, np.dtype("int16")])
def test_the_spellings_of_a_dtype(dtype):
    assert_array_equal(sj.to(X, dtype), X.astype("i2"), strict=True)


def test_pythons_types_are_dtypes_too():
    assert [sj.to(X, dtype).dtype for dtype in (bool, int, float)] == [np.bool_, np.int64, np.float64]


@pytest.mark.parametrize("dtype", ["f128", np.complex64, np.dtype(">f4"), np.longdouble])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(sj.Error, match="not a supported dtype"):
        sj.to(X, dtype)


def test_a_view_shares_memory():
    x = np.zeros((2, 3, 4), "u1,f4")["f1"][::-1]
    for view, expected in [
        (sj.mT(x), x.swapaxes(1, 2)),
        (sj.transpose(x, 0, dim1=-1), x.swapaxes(0, 2)),
        (sj.permute(x, (1, 2, 0)), x.transpose(1, 2, 0)),
        (sj.expand(x, [2, -1, 3, 4]), np.broadcast_to(x, (2, 2, 3, 4))),
    ]:
        assert (view.shape, view.strides) == (expected.shape, expected.strides)
        assert view.__array_interface__["data"] == expected.__array_interface__["data"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sj.add(X), "add: other is missing"),
        (lambda: sj.add(X, X, alpah=2), "did you mean 'alpha'"),
        (lambda: sj.neg(X, X), "too many positional arguments"),
        (lambda: sj.add(X, X[:2]), r"f32\[5\] and other is f32\[2\]"),
        (lambda: sj.gelu(X, approximate="fast"), '"none" or "tanh"'),
        (lambda: sj.permute(X, [1]), "permute: "),
    ],
)
def test_a_wrong_call_says_what_to_change(call, message):
    with pytest.raises(sj.Error, match=message):
        call()
