"""`+=` and `x[...] = y` inside a fused function."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from writing_programs import ARGUMENTS, compare_with_plain, random_program

import shapejit as sj

X = np.arange(1, 13, dtype="f4").reshape(3, 4)


@sj.fuse
def move(position, velocity, dt):
    position += velocity * dt
    return position


def test_an_argument_is_updated_by_one_kernel_and_returned_itself():
    position = X.copy()
    for step in (1, 2):
        before = sj.statistics()
        assert move(position, X, 0.5) is position
        assert_array_equal(position, X + step * X / 2)
    assert sj.statistics().cache_hits == before.cache_hits + 1
    assert sj.statistics().overlap_copies == before.overlap_copies


@pytest.mark.parametrize(
    "name",
    [
        "iadd",
        "isub",
        "imul",
        "ifloordiv",
        "imod",
        "ipow",
        "iand",
        "ior",
        "ixor",
        "ilshift",
        "irshift",
        "imatmul",
    ],
)
def test_each_augmented_assignment(name):
    update = getattr(operator, name)
    ours, theirs, other = np.array([[5, 6], [7, 8]]), np.array([[5, 6], [7, 8]]), np.array([[1, 2], [3, 2]])
    sj.fuse(update)(ours, other)
    assert_array_equal(ours, update(theirs, other))


@pytest.mark.parametrize("seed", range(150))
def test_random_programs_do_what_they_do_in_numpy(seed):
    compare_with_plain(random_program(seed), sj.fuse, ARGUMENTS, lambda: np.arange(64.0).reshape(8, 8))


def test_updates_of_an_intermediate_result_stay_fused_and_show_under_every_name():
    @sj.fuse
    def body(x, y):
        total = x * 2
        alias = total
        total += y
        total *= 3
        return alias

    wide = X.astype("f8") / 3
    expected = (X * 2 + wide).astype("f4") * 3
    assert_array_equal(body(X, wide), expected, strict=True)
    before = sj.statistics().cache_hits
    body(X, wide)
    assert sj.statistics().cache_hits == before + 1


def test_writes_to_parts_of_an_intermediate_result_stay_in_one_call():
    def body(x, i):
        y = x * 2
        y[1:, ::-2] = x[0, :2]
        y[..., 1, -1] += 5
        y[:, 1:][0] *= y[2, :3]
        y[1:][i, 1] = 7
        return y + 1

    fused, i = sj.fuse(body), np.array([1])
    assert_array_equal(fused(X, i), body(X, i))
    before = sj.statistics().cache_hits
    fused(X, i)
    assert sj.statistics().cache_hits == before + 1


def test_later_steps_read_what_was_stored():
    def body(x, y):
        x[...] = y
        return x * 2

    ours, theirs = np.zeros((3, 4), "i2"), np.zeros((3, 4), "i2")
    assert_array_equal(sj.fuse(body)(ours, X[0] * 1.3), body(theirs, X[0] * 1.3), strict=True)
    assert_array_equal(ours, theirs)


def test_out_takes_the_results_even_if_it_is_an_argument():
    position, out = X.copy(), np.empty_like(X)
    assert move(position, X, 1, out=out) is out
    with pytest.raises(sj.Error, match="output 0 is read-only"):
        move(position, X, 1, out=np.broadcast_to(out, out.shape))
    assert_array_equal([position, out], [2 * X] * 2)
    assert move(position, X, 1, out=position) is position
    assert_array_equal(position, 3 * X)


def test_explain_writes_nothing():
    def body(x):
        kept = x + 1
        x[0] = 0
        x += kept

    x = X.copy()
    assert "f32[4]" in sj.fuse(body).explain(x)
    assert_array_equal(x, X)


def first_then(statement):
    namespace = {"sj": sj}
    exec(f"def body(first, x, y):\n    first[0] = 9\n    {statement}\n    return x + 1", namespace)
    return sj.fuse(namespace["body"])


@pytest.mark.parametrize(
    ("statement", "x", "message"),
    [
        ("x += y", np.zeros(4, "i4"), r"\[3, 4\], which does not fit in i32\[4\]"),
        ("x += 0.5", np.zeros(4, "i4"), "does not fit in i32"),
        ("x += sj.to(y[0], sj.i8)", np.zeros(4, "u1"), "does not fit in u8"),
        ("x += y", np.zeros(4, "f4"), r"does not fit in f32\[4\]"),
        ("t = x * 1; t += y", np.zeros(4, "f4"), r"does not fit in f32\[4\]"),
        ("x[1:] = y", np.zeros(4), "does not broadcast"),
        ("x += 1", np.broadcast_to(0.0, 4), "'x', which is read-only"),
        ("x = x + y", np.zeros(5), "broadcast"),
        ("x[0] = 300", np.zeros(4, "u1"), "does not fit in u8"),
        ("r = sj.reshape(x, [2, 2]); r += 1", np.zeros(4), "view or a copy"),
        ("r = sj.reshape(x, [2, 2]); x += 1; x = r", np.zeros(4), "view or a copy"),
    ],
)
def test_a_refused_write_comes_before_any_other(statement, x, message):
    first = np.zeros(2)
    with pytest.raises(sj.Error, match=message):
        first_then(statement)(first, x, X)
    assert not first.any() and not x.any()


def test_a_reshaped_intermediate_result_can_be_updated():
    def body(x):
        y = sj.reshape(x * 2, [-1])
        y += 1
        return y

    assert_array_equal(sj.fuse(body)(X), X.ravel() * 2 + 1)
