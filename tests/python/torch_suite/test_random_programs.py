"""Random programs of views, indices, writes, parameters and dynamic sizes, compiled and in eager mode.

SHAPEJIT_TEST_SCALE multiplies their number. A failure prints its program.
"""

import os
import random

import pytest
import torch
from against_eager import assert_same, compiled, inference, outcome  # noqa: F401
from torch import nn
from torch.nn import functional as F

from shapejit.torch import reports

PROGRAMS = 16 * int(os.environ.get("SHAPEJIT_TEST_SCALE", "1"))

# Each takes square matrices of one size, and gives another. All are exact on small integers.
RESULTS = [
    *("{a} + {b}", "torch.maximum({a}, -{b})", "({a} @ {b}) % 5", "F.linear({a}, w, {b}[0]) % 3"),
    *("{a} // ({b}.abs() + 1)", "{a}.copysign({b} + 0.5).to({a}.dtype)", "2 ** {a}.clamp(0, 2)"),
    *("{a}.masked_fill({b} > 0, k)", "{a} * k - len({b})", "torch.where({a} > {b}, {a}, 1)"),
    *("{a} - {b}.amax(0)", "{a}.sum(1, keepdim=True) + {b}", "{a}.split(2, 1)[1][:, :1] + {b}"),
    *("{a}.clone()", "{a}.flip(0)", "{a}.tril()", "{a}.roll(1, 1)", "{a}.cumsum(0) % 4"),
    *("torch.cat([{a}[2:], {b}[:2]])", "torch.stack([{a}, {b}], 1)[:, 1]", "{a}.double().to({a}.dtype)"),
    *("{a}[{b}[0].long() % 2]", "{a}.index_copy(0, torch.tensor([1]), {b}[:1])"),
    *("{a}.slice_scatter({b}[:1], 0, 0, 1)", "({a}.long() // ({b}.long() + 3)).to({a}.dtype)"),
    *(
        "{a}.gather(1, {b}.long() % 3)",
        "F.embedding({b}[0].long() % 4, {a})",
        "{a}[:, {b}[1].long() % 5 - 5]",
    ),
    *("{a}.index_select(1, {b}.argmax(0))", "{a}[{b}.argmin(1)[:, None], torch.arange(len({a}))]"),
    *("{a}.scatter_add(0, {b}.long() % 2, {b}) % 7", "{a}.index_add(1, {b}[0].long() % 3, {b}) % 7"),
    *("{a} - {b}.max(1).indices", "{a} * {b}.min(0, True).values % 5", "{a}.sign().cumprod(1)"),
    *("{a} + ({b} > 1).any(0)", "{a}[0].repeat(len({b}), 1)", "{a}.triu(1) + torch.full_like({b}, k)"),
    *(
        "{a}[{b}[0].long().abs()]",
        "{a} + F.nll_loss({b}, {a}[0].long() % 3, reduction='none', ignore_index=1)",
    ),
]
VIEWS = [
    *("{a}.mT", "{a}.t()", "{a}[None].transpose(0, 1)[:, 0]", "{a}.reshape(-1).view(len({b}), -1)"),
    *("{a}.contiguous()", "{a}.mT.contiguous().mT", "{a}.to({b}.dtype)", "{a}.detach()", "{a}[:]"),
    *("F.dropout({a}, 0.5, False)", "{a}.unfold(0, 1, 1)[..., 0]", "{a}[1].expand_as({b})"),
    *("torch.einsum('ij->ji', {a})", "({a} + 1).t_()", "({a} * 1)[None].squeeze_(0)"),
]
WRITES = [
    *("{a}.neg_()", "F.relu({a}, inplace=True)", "{a}.add_({b} * 1)", "{a}.sub_({b})", "{a}.copy_({b} + 1)"),
    *("{a}.masked_fill_({b} > 0, 2)", "{a}.tril_()", "{a}.floor_divide_({b}.abs() + 1)", "{a}.clamp_(-2, k)"),
    *("{a}; {a}[1] = 2", "{a}; {a}[:, 1:].sub_(1)", "{a}; {a}[0].zero_()", "{a}; {a}[:, -1] = {b}[0] * 2"),
    *("{a}; {a}[1:] += {b}[:-1] * 1", "{a}; {a}.diagonal().add_(1)", "{a}; {a}.mT[::2].mul_(-1)"),
    *("{a}; {a}.unbind(1)[2].add_(k)", "{a}; {a}.split(2)[0].fill_(1)", "{a}; {a}.reshape(-1)[:3].add_(1)"),
    *("{a}.index_copy_(1, torch.tensor([0]), {b}[:, :1] + 1)", "{a}; {a}[torch.tensor([0, 2])] = {b}[0] + 1"),
    *("{a}.index_add_(0, {b}[0].long() % 3, {b} % 2)", "{a}.scatter_(1, {b}.argmax(1, True), k)"),
    *(
        "{a}; {a}[1:][:, {b}[0].long().abs()] = 1",
        "{a}; {a}[{b} > 0] = -1",
        "{a}; {a}[k - 1, 1:] = {b}[0, 1:] + 1",
    ),
]
LAYOUTS = [
    lambda wide: wide[1:, 1:].clone(),
    lambda wide: wide[1:, 1:].clone(),
    lambda wide: wide[1:, 1:].clone().T,
    lambda wide: wide[1:, 1:],
    lambda wide: wide.T[:-1, 1:],
]


def random_source(choose):
    names, lines = ["w", "x", "y"], ["def function(w, x, y, k):"]
    for step in range(10):
        statement = choose(choose([RESULTS, RESULTS, VIEWS, WRITES]))
        lines.append(f"    t{step} = " + statement.format(a=choose(names[-3:]), b=choose(names)))
        names.append(f"t{step}")
    return "\n".join([*lines, f"    return {names[-1]}, {choose(names[3:])}, {choose(names[3:])}[1:]"])


def make_inputs(layouts, size, are_one):
    generator = torch.Generator().manual_seed(size)
    w, x, y = (
        each(torch.randint(-3, 4, (size + 1, size + 1), generator=generator).float()) for each in layouts
    )
    return nn.Parameter(w), x, x[:] if are_one else y, size - 2


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_random_program(seed, tally):
    choose = random.Random(seed).choice
    source, layouts = random_source(choose), [choose(LAYOUTS) for _ in range(3)]
    print(source)
    exec(source, scope := {"torch": torch, "F": F})
    is_dynamic = seed % 4 == 0
    run = compiled(scope["function"], dynamic=is_dynamic, options={"pack": choose([False, True])})
    calls = [(5, False), (7 if is_dynamic else 5, False), (5, True)]
    with choose([torch.no_grad, torch.no_grad, torch.inference_mode])():
        for call in calls:
            ours = outcome(run, make_inputs(layouts, *call))
            theirs = outcome(scope["function"], make_inputs(layouts, *call))
            if ours[0] and issubclass(ours[0][0], torch._dynamo.exc.TorchRuntimeError):
                tally["refused by Dynamo, before any backend"] += 1
                return
            assert_same(ours, theirs, rtol=0, atol=0)
            is_left = "whole graph" in reports()[-1]
            tally["calls that raise" if theirs[0] else reports()[-1] if is_left else "compiled calls"] += 1
