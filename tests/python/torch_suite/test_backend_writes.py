"""The torch.compile backend makes the writes that eager mode makes."""

import pytest
import torch
from against_eager import check, compiled, inference  # noqa: F401
from torch import nn
from torch.nn import functional as F


def write_between_reads(x, y):
    before = x * 2
    x.add_(y)
    return before + x


def write_through_a_view(x, y):
    z = x + y
    row = z[0]
    row.mul_(3)
    z[1] = 7
    return z * 2, row, z.mT, x[1:]


def write_under_a_view(x, y):
    z = x + y
    view = z.mT
    z += 1
    return view * 2


def write_to_out(x, y):
    z = x.exp()
    torch.add(y, 1, out=x)
    return z + x


def write_after_dropout(x, y):
    z = x + y
    F.dropout(z, 0.5, training=False).add_(1)
    return z * 2


def change_a_shape(x, y):
    z = x + y
    first = z * 2
    return first, z.t_() * 3


@pytest.mark.parametrize(
    "function",
    [
        write_between_reads,
        write_through_a_view,
        write_under_a_view,
        write_to_out,
        write_after_dropout,
        change_a_shape,
    ],
)
def test_writes_are_seen_as_in_eager_mode(function):
    check(function, torch.randn(3, 5), torch.randn(3, 5))


def test_inputs_may_be_the_same_memory():
    x = torch.randn(3, 5)
    check(write_between_reads, x, x[:])


def test_inputs_may_come_to_be_the_same_memory():
    def function(x, y):
        x.add_(1)
        return x * y

    run, x = compiled(function), torch.randn(3, 5)
    assert "function 1" in check(function, x, x + 1, run=run)
    check(function, x, x[:], run=run)


def write_to_a_row_of_an_input(cache, x):
    cache[1] = x * 2
    cache[2:, :3] = x[:3].exp()
    return cache.sum(0)


def write_to_a_row_by_index(cache, x):
    return cache.index_copy_(0, torch.tensor([2]), x[None] * 2).sum(0)


def fill_row_by_row(cache, x):
    rows = cache + 1
    for i in range(3):
        rows[i] = x * i
    return rows


@pytest.mark.parametrize("function", [write_to_a_row_of_an_input, write_to_a_row_by_index, fill_row_by_row])
def test_a_write_to_a_part_does_not_copy_the_whole(function):
    report = check(function, torch.randn(4, 5), torch.randn(5))
    assert "writes in place" in report and "left to PyTorch: 0." in report
    assert "scatter" not in report


@pytest.mark.parametrize("steps", [1, 2])
def test_a_call_that_raises_has_made_the_writes_before_its_error(steps):
    def function(cache, count, index):
        for _ in range(steps):
            count += 1
        cache[0] = cache[1] * 2
        return cache[index]

    report = check(function, torch.randn(3, 4), torch.zeros(1), torch.tensor([3]), raises=True)
    assert ("select_scatter" in report) == (steps == 2)


def halve_after_use(w, x):
    y = x @ w.T
    w.mul_(0.5)
    return y


def clear_a_row(w, x):
    w[0].zero_()
    return x @ w.T


def write_through_data(w, x):
    w.data.mul_(2)
    return x @ w.T


@pytest.mark.parametrize("function", [halve_after_use, clear_a_row, write_through_data])
@pytest.mark.parametrize("packs", [False, True])
def test_a_graph_may_write_to_a_parameter(function, packs):
    run = compiled(function, options={"pack": packs})
    check(function, nn.Parameter(torch.randn(20, 8)), torch.randn(2, 8), run=run)


def test_an_assignment_to_data_is_seen_by_later_calls():
    def function(x, y):
        view = x[0]
        x.data = y * 2
        return view + x

    check(function, torch.randn(2, 8), torch.randn(2, 8))
