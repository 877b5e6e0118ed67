"""Every operator against PyTorch, on the inputs with which PyTorch tests itself."""

import itertools
import random

import pytest
import torch
from cases import CASES, DTYPES
from comparison import compare

import shapejit as sj

torch.set_num_threads(1)  # its pool would spin against ours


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


def test_reference_inputs(case, dtype, tally):
    calls = list(case.calls(dtype))
    assert calls
    check(case, calls, tally)


@pytest.mark.parametrize("case", [case for case in CASES if case.info.error_inputs_func], ids=str)
def test_error_inputs(case, tally):
    check(case, case.refused_calls(), tally)


def test_mixed_operands(case, dtype, tally):
    """op_db seldom mixes dtypes, so each operand of one of its calls takes every other dtype and kind in turn."""

    def is_small(call):
        return all(0 < value.numel() <= 1000 for value in call[0] if torch.is_tensor(value))

    def size(call):
        return sum(value.dim() > 0 for value in call[0] if torch.is_tensor(value))

    samples = itertools.islice(
        filter(is_small, case.calls(torch.int32 if "bitwise" in case.name else torch.float32)), 8
    )
    args, kwargs = max(samples, key=size)
    positions = [position for position, value in enumerate(args) if torch.is_tensor(value)]
    for position in positions:
        if args[position].dtype != torch.bool:
            args[position] = (args[position].abs() + 1).to(dtype)

    def variants():
        for position in positions if len(positions) > 1 else []:
            whole = args[position].double().round()
            tensors = [tensor.to(other) for tensor in (whole, whole.flatten()[0]) for other in DTYPES]
            for value in [*tensors, True, 3, -2, 300, 2.5]:
                yield [*args[:position], value, *args[position + 1 :]], kwargs

    check(case, variants(), tally)
