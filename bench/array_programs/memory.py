"""The operands, as NumPy arrays over the memory that all programs share."""

import functools
import mmap
import sys
from typing import Any

import numpy as np
from driver.operands import Operand

# NumPy has no bf16, so it holds the bits.
NUMPY_DTYPES = {
    "bool": np.bool_, "u8": np.uint8, "i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64,
    "f16": np.float16, "bf16": np.int16, "f32": np.float32, "f64": np.float64,
    "u16": np.uint16, "u32": np.uint32, "u64": np.uint64,
}  # fmt: skip


@functools.cache
def _arena() -> mmap.mmap:
    return mmap.mmap(int(sys.argv[sys.argv.index("--serve") + 1]), 0)


def stored_array(operand: Operand) -> Any:
    start = operand.address + operand.lead_bytes
    return np.ndarray(operand.stored_shape, NUMPY_DTYPES[operand.dtype], _arena(), start)


def apply_views(array: Any, operand: Operand) -> Any:
    """From the array as it is stored to the operand. JAX's arrays will do too."""
    for sign, digits in operand.views:
        if sign == "^":
            array = array.transpose([int(digit) for digit in digits])
        elif sign == "/":
            array = array[..., :: int(digits)]
        elif sign == ":":
            array = array[..., : int(digits)]
    return array


def array_of(operand: Operand) -> Any:
    return apply_views(stored_array(operand), operand)
