"""Every operator against PyTorch, on the inputs with which PyTorch tests itself."""

import functools
import random
import re

import pytest
import torch
from cases import BORROWED, CASES, DTYPES
from comparison import compare
from differences import KINDS_OF_OUTCOME, KINDS_OF_VALUE, ROUNDED_ONCE
from examples import ROOT

import shapejit as sj

torch.set_num_threads(1)  # its pool would spin against ours


@pytest.fixture(autouse=True, scope="module")
def without_onednn():
    """With it, PyTorch's gelu_backward cannot broadcast."""
    torch._C._set_mkldnn_enabled(False)  # The public switch takes other arguments in each release.
    yield
    torch._C._set_mkldnn_enabled(True)


def pytest_generate_tests(metafunc):
    if "dtype" in metafunc.fixturenames:
        count = metafunc.config.getoption("op_db_dtypes")
        pairs = [(case, dtype) for case in CASES for dtype in random.Random(str(case)).sample(DTYPES, count)]
        metafunc.parametrize(("case", "dtype"), pairs, ids=lambda value: str(value).removeprefix("torch."))


def check(case, calls, tally):
    faults = [fault for call in calls for fault in compare(case.name, case.reference, *call, tally)]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_every_operator_has_inputs():
    assert {case.name for case in CASES} == set(sj._core.operator_names())


def test_the_manual_lists_exactly_these_differences():
    titles = re.findall(r"^\| \*\*(.+?)\*\*", (ROOT / "docs" / "differences.md").read_text("utf-8"), re.M)
    assert sorted(titles) == sorted([ROUNDED_ONCE, *KINDS_OF_OUTCOME, *KINDS_OF_VALUE])


def test_reference_inputs(case, dtype, tally):
    calls = case.calls(dtype)
    assert calls
    check(case, calls, tally)


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.info.error_inputs_func and case.name not in BORROWED], ids=str
)
def test_error_inputs(case, tally):
    check(case, case.refused_calls(), tally)


@functools.cache
def typical_call(case):
    """The smallest of the calls that have the most tensors with several elements."""

    def preference(call):
        sizes = [value.numel() for value in call[0] if torch.is_tensor(value)]
        return -sum(size > 4 for size in sizes), 0 in sizes, sum(sizes)

    calls = case.calls(torch.int32 if "bitwise" in case.name else torch.float32)
    return min((call for call in calls if case.name != "batch_norm" or not call[0][5]), key=preference)


def test_mixed_operands(case, dtype, tally):
    """op_db seldom mixes dtypes. Here each operand in turn takes every dtype, rank 0, and some numbers."""
    given, kwargs = typical_call(case)
    positions = [position for position, value in enumerate(given) if torch.is_tensor(value)]
    args = list(given)
    for position in positions:
        if args[position].dtype != torch.bool:
            args[position] = (args[position].abs() + 1).to(dtype)

    def variants():
        for position in positions:
            whole = args[position].double().round()
            tensors = [tensor.to(other) for tensor in (whole, whole.flatten()[0]) for other in DTYPES]
            for value in [*tensors, True, 0, 3, -2, 300, 2.5]:
                yield [*args[:position], value, *args[position + 1 :]], kwargs

    check(case, variants() if len(positions) > 1 else [], tally)
