"""Indexing, scans, reductions with several results and sources run in shapejit under torch.compile."""

import re

import pytest
import torch
from against_eager import check, compiled, inference  # noqa: F401
from torch.nn import functional as F

import shapejit as sj

NOTHING_LEFT = "Calls left to PyTorch: 0."
INDICES = torch.tensor([[2, 0, 3], [1, 1, 0], [0, 3, 2], [3, 2, 1]])


def function_of(text):
    exec(f"def function(x, i):\n    {text}", scope := {"torch": torch, "F": F})
    return scope["function"]


# `x` is a 4x6 matrix, and `i` is INDICES.
READS = [
    *("F.embedding(i, x)", "x.gather(1, i)", "x.index_select(1, i[0])", "x[i]", "x[:, i - 4]", "x[i, i[0]]"),
    *(
        "x.take_along_dim(i, 1)",
        "x[None, ..., i[0]]",
        "x.index_copy(0, i[0], x[1:])",
        "x.scatter(1, i[2:], 2.5)",
    ),
    *(
        "x.index_add(1, i[1], x[:, :3], alpha=2)",
        "x.scatter_add(1, i, x)",
        "x.index_put((i[1],), x[0], True)",
    ),
    *("x.index_fill(0, i[0], 3)", "F.embedding_bag(i, x)", "F.cross_entropy(x, i[:, 0])"),
    "F.embedding_bag(i, x, mode='sum', per_sample_weights=x[:, :3])",
    "F.cross_entropy(x, i[:, 0], x[0].abs(), ignore_index=1, label_smoothing=0.1)",
    "F.nll_loss(x, i[:, 0], x[0], ignore_index=2, reduction='sum')",
    "F.nll_loss(x.view(4, 2, 3), i % 2, reduction='none')",
    "F.nll_loss(x[0], i[0, 0], x[1])",
]
OTHERS = [
    *("x.argmax(), x.argmin(1)", "x.max(1), x.min(0, True).indices", "x.max(), x.min(1).values", "x.prod(1)"),
    *("x.std(0), torch.var_mean(x, 1)", "(x > 0).any(1), (x > 0).all()", "x.nansum(0)", "x.norm(dim=1)"),
    *("F.normalize(x, 1)", "F.group_norm(x.view(2, 6, 2), 3, x[0], x[1])", "x.cumsum(1), i.cumprod(0)"),
    *("torch.stack([x, -x], 1)", "x.roll(2, 1), x.flip(0)", "x.repeat(2, 1, 2)", "x.tril(1), x.triu(-1)"),
    *(
        "x.slice_scatter(x[:2], 0, 1, 3)",
        "x.select_scatter(x[0], 0, 2)",
        "torch.arange(1, 2 * len(x), 2) / 4",
    ),
    *("torch.arange(len(x)), torch.arange(0.5, 3)", "torch.zeros_like(x), x.new_ones(2, len(x))"),
    *("torch.full((len(x), 2), -0.0), torch.full_like(i, len(x))", "x + torch.tensor([1.5]), torch.ones(3)"),
]


@pytest.mark.parametrize("text", READS + OTHERS)
def test_nothing_is_left_to_pytorch(text):
    function = function_of(f"return {text}")
    is_dynamic = "len(x)" in text or (READS + OTHERS).index(text) % 3 == 0
    for x in torch.randn(4, 6), torch.randn(6, 4).T:
        if ".view(" not in text or x.is_contiguous():
            assert NOTHING_LEFT in check(function, x, INDICES, run=compiled(function, dynamic=is_dynamic))


WRITES = [
    *(
        "x[1] = 7",
        "x[1:3, ::2] = i[:2] * 2",
        "x[:, 1:] += 1",
        "x[i[0]] = x.new_ones(6)",
        "x[1:][:, i[0]] = 3",
    ),
    *(
        "x.index_copy_(1, i[0], i * 0.5)",
        "x.index_put_((i[1],), torch.ones(6), True)",
        "x.scatter_(1, i, 1.5)",
    ),
    *(
        "x.index_add_(1, i[1], i * 0.5)",
        "x.scatter_add_(1, i, i * 0.5)",
        "x[0] = 1; x[i[0], 2] = 2; x[3].zero_()",
    ),
    *("x[x > 0] = 0", "x.copy_(i.repeat(1, 2))"),
]


@pytest.mark.parametrize("text", WRITES)
def test_a_write_to_an_input_is_made_in_place(text):
    before = sj.statistics().overlap_copies
    report = check(function_of(f"{text}; return x.sum(0)"), torch.randn(4, 6), INDICES)
    assert NOTHING_LEFT in report and "writes in place" in report
    assert "_scatter" not in report
    # From 2.15 on this is a masked_fill of all of x, and a later stage of its function reads x too.
    rereads = text == "x[x > 0] = 0" and torch.__version__ >= "2.15"
    assert sj.statistics().overlap_copies == before + rereads


@pytest.mark.parametrize(
    "text",
    [
        *(f"return {each}" for each in READS if not re.search(r"i % 2|take_along_dim|embedding_bag", each)),
        *(each for each in WRITES if "i[" in each.replace("i[:2]", "") or ", i," in each),
        "x.gather(0, i); return x + 1",
        "x[0] = 5; return x.index_select(0, i[0] + 1)",
        "x.index_fill_(0, i[0] % 2, 1); x.index_fill_(1, i[0], 2); x[0] = 3",
    ],
)
def test_a_bad_index_raises_what_eager_mode_raises_after_the_same_writes(text):
    check(function_of(text), torch.randn(4, 6), INDICES + 20, raises=True)


@pytest.mark.parametrize(
    "text",
    ["x.index_copy(0, i[0].int(), x[1:])", "x.index_select(0, i[0].short())", "x.index_put((i,), i[0, 0])"],
)
def test_dtypes_that_eager_mode_refuses_are_refused(text):
    with pytest.raises((RuntimeError, IndexError)):
        compiled(function_of(f"return {text}"))(torch.randn(4, 6), INDICES)


def test_a_bad_index_for_the_second_cache_leaves_the_first_written():
    def function(keys, values, i, x):
        keys.index_add_(0, i, x)
        values.index_add_(0, i, x)

    inputs = torch.zeros(9, 3), torch.zeros(4, 3), torch.tensor([1, 7]), torch.randn(2, 3)
    assert "writes in place: 2" in check(function, *inputs, raises=True)


def test_an_inference_tensor_is_written_only_in_inference_mode():
    with torch.inference_mode():
        x = torch.zeros(4, 6)
    with pytest.raises(RuntimeError, match="inference tensor"):
        compiled(function_of("x[i[0]] = 1"))(x, INDICES)


def test_a_cache_at_a_dynamic_position_compiles_nothing_more():
    def step(cache, key, position):
        cache[:, position : position + 1] = key * 2
        return (
            cache[:, : position + 1].sum(1)
            + F.pad(torch.arange(position), (0, 300 - position), value=2).sum()
        )

    run, ours, theirs = compiled(step, dynamic=True), torch.zeros(2, 200, 16), torch.zeros(2, 200, 16)
    for position in range(2, 190):
        if position == 100:
            before = sj.statistics().compilations
        key = torch.full((2, 1, 16), position + 0.5)
        assert torch.equal(run(ours, key, position), step(theirs, key, position))
    assert sj.statistics().compilations < before + 20


def test_a_dynamic_padding_may_come_to_cut():
    def function(x):
        return F.pad(x, (0, 8 - len(x)), value=2)

    run = compiled(function, dynamic=True)
    for length in 5, 6, 8, 9, 11:
        assert NOTHING_LEFT in check(function, torch.randn(length), run=run)
