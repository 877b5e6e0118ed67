"""Makes the inputs, and judges every library's outputs by PyTorch's eager results. Its commands:

expect TEXT INPUTS...      fills the inputs; replies with each result's dtype and shape
spoil TEXT OPERANDS...     overwrites the outputs, so that whatever a call leaves unwritten shows
judge TEXT OPERANDS...     an error if an output is wrong; then spoils them for the next contestant
"""

import functools
from typing import Any

import numpy as np
import torch
from driver.operands import Operand, spell

from .memory import stored_array
from .server import Job
from .tensors import DTYPES, look_up, tensor_of
from .translation import translate

POOL_ELEMENTS = 1_000_003  # repeated to fill a larger operand; a prime, so that no row is another's twin
INTEGER_SCALE = 30  # normal values times this fit every integer dtype
SIGNED = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}  # which PyTorch can all compare
CHUNK_ELEMENTS = 1 << 18  # compared at a time, which keeps the temporaries in cache
# Relative, by the coarsest dtype. Libraries differ in where they round, and in the order of their sums.
TOLERANCES = {"bf16": 2**-5, "f16": 2**-8, "f32": 1e-4, "f64": 1e-12}


@functools.cache
def _pool(dtype: str, positive: bool) -> Any:
    values = torch.randn(2 * POOL_ELEMENTS, generator=torch.Generator().manual_seed(1)).double()
    values = values.abs() + 0.125 if positive or dtype.startswith("u") else values
    if dtype == "bool":
        return values > values.median()
    return (values if dtype in TOLERANCES else (values * INTEGER_SCALE).clamp(-127, 127)).to(DTYPES[dtype])


def _fill(operand: Operand, positive: bool) -> None:
    elements = torch.from_numpy(stored_array(operand).reshape(-1)).view(DTYPES[operand.dtype])
    start = operand.address % POOL_ELEMENTS
    for part in elements.split(POOL_ELEMENTS):
        part.copy_(_pool(operand.dtype, positive)[start : start + len(part)])


def first_wrong(actual: Any, expected: Any, tolerance: float) -> int | None:
    if not expected.is_floating_point():
        actual, expected = (each.view(SIGNED[each.itemsize]) for each in (actual, expected))
    if torch.equal(actual, expected):
        return None
    right = actual == expected
    if expected.is_floating_point():
        actual, expected = actual.double(), expected.double()
        # A result that cancels keeps the error of its terms, whose size the other elements suggest.
        size = expected.abs().nan_to_num(0, 0, 0)
        right |= (actual - expected).abs() <= tolerance * size.clamp(min=size.mean())
        right |= actual.isnan() & expected.isnan()
    return None if right.all() else int((~right).nonzero()[0])


class Judge:
    def __init__(self) -> None:
        self._expected: list[Any] = []

    def expect(self, *fields: str) -> list[str]:
        """Inputs are normal values, or positive ones if those lead outside the function's domain."""
        job = Job.parse(*fields)
        function = translate(job.text, look_up)
        for positive in (False, True):
            self._expected = []
            job.arguments(functools.partial(_fill, positive=positive))
            results = function(*job.arguments(functools.partial(tensor_of, may_copy=True)))
            self._expected = [torch.as_tensor(result).contiguous() for result in results]
            if not any(each.is_floating_point() and each.max().isnan() for each in self._expected):
                break
        names = {dtype: name for name, dtype in DTYPES.items()}
        return [spell(names[each.dtype], each.shape) for each in self._expected]

    def judge(self, *fields: str) -> list[str]:
        job = Job.parse(*fields)
        tolerance = max(TOLERANCES.get(dtype, 0) for dtype in job.dtypes)
        try:
            for index, (output, expected) in enumerate(zip(job.outputs, self._expected, strict=True)):
                actual = tensor_of(output, may_copy=True).reshape(-1)
                expected = expected.reshape(-1).to(actual.dtype)
                for start in range(0, len(actual), CHUNK_ELEMENTS):
                    x, y = (each[start : start + CHUNK_ELEMENTS] for each in (actual, expected))
                    if (at := first_wrong(x, y, tolerance)) is not None:
                        raise ValueError(f"element {start + at} of result {index} is {x[at]}, not {y[at]}")
        finally:
            self.spoil(*fields)
        return []

    @staticmethod
    def spoil(*fields: str) -> list[str]:
        for output in Job.parse(*fields).outputs:
            stored_array(output).reshape(-1).view(np.uint8).fill(0xFF)  # NaN in every float dtype
        return []
