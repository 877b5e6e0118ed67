"""uint16, uint32 and uint64. Where PyTorch has a kernel for them, it is the reference."""

import collections
import re

import pytest
import torch
from against_eager import assert_same, check, compiled, inference, outcome  # noqa: F401
from cases import CASES
from comparison import compare
from test_backend_windows import ALL_FUSED
from test_op_db import typical_call

UNSIGNED = [torch.uint16, torch.uint32, torch.uint64]
NO_KERNEL = re.compile("PyTorch gives .*(UInt(16|32|64)|Promotion for uint16|converted to type int64_t)")


def with_top_bits(tensor, dtype):
    """Negative values wrap."""
    return (tensor.double() * 3).nan_to_num(0, 0, 0).long().to(dtype)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_what_pytorch_computes(case):
    given, kwargs = typical_call(case)
    positions = [i for i, each in enumerate(given) if torch.is_tensor(each) and each.element_size() == 4]
    for dtype in UNSIGNED:
        args = [with_top_bits(each, dtype) if i in positions else each for i, each in enumerate(given)]
        others = [given[i].abs() for i in positions[1:2]]  # a negative float would saturate
        others += [-1, 2**16, 2**63, 2.5] if others else []
        for call in [args, *([*args[: positions[1]], each, *args[positions[1] + 1 :]] for each in others)]:
            faults = compare(case.name, case.reference, call, kwargs, collections.Counter())
            assert not [fault for fault in faults if not NO_KERNEL.search(fault)]


@pytest.mark.parametrize("dtype", UNSIGNED, ids=str)
def test_the_backend_fuses_what_eager_mode_runs(dtype):
    def body(x, y):
        return (x.mT * y).float().sqrt() + (x.mT / 4) * (y == 3), x.sum(0), y.float().to(dtype)

    x = with_top_bits(torch.randn(40, 5), dtype)
    report = check(body, x, with_top_bits(torch.rand(5, 40) + 0.5, dtype))
    assert report.startswith(ALL_FUSED)


@pytest.mark.parametrize("body", [lambda x: x + x, lambda x: x < 3, lambda x: x.amax()])
def test_the_backend_refuses_what_eager_mode_refuses(body):
    x = with_top_bits(torch.randn(9), torch.uint32)
    assert_same(outcome(compiled(body), [x]), outcome(body, [x]))
