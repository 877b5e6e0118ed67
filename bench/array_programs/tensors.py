"""The text form's names and the shared operands, in PyTorch."""

from typing import Any

import numpy as np
import torch
from driver.operands import Operand

from .aten import assign_slice, subscript
from .memory import array_of
from .translation import Unsupported

DTYPES = {
    "bool": torch.bool, "u8": torch.uint8, "i8": torch.int8, "i16": torch.int16, "i32": torch.int32,
    "i64": torch.int64, "f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32,
    "f64": torch.float64, "u16": torch.uint16, "u32": torch.uint32, "u64": torch.uint64,
}  # fmt: skip


def _to(x: Any, dtype: Any, out: Any = None) -> Any:
    return x.to(dtype) if out is None else out.copy_(x)


def _copy(x: Any, out: Any = None) -> Any:
    return x.clone(memory_format=torch.contiguous_format) if out is None else out.copy_(x)


SPECIAL = {
    **DTYPES,
    "to": _to,
    "copy": _copy,
    "clone": _copy,
    "mT": lambda x: x.mT,
    "expand": torch.broadcast_to,
    "index": lambda x, indices: x[subscript(indices)],
    "linalg_vector_norm": torch.linalg.vector_norm,
    **{name: getattr(torch.Tensor, name) for name in ("repeat", "index_copy_")},
    "slice_scatter_": assign_slice,
}


def look_up(name: str) -> Any:
    if name in SPECIAL:
        return SPECIAL[name]
    for module in (torch, torch._C._nn, torch.ops.aten):  # the second has `out=`, unlike torch.nn.functional
        if hasattr(module, name):
            return getattr(module, name)
    raise Unsupported(f"PyTorch has no operator {name}")


def tensor_of(operand: Operand, may_copy: bool = False) -> Any:
    array = array_of(operand)
    if any(stride < 0 for stride in array.strides):
        if not may_copy:
            raise Unsupported("PyTorch has no negative strides")
        array = np.array(array, order="C")
    return torch.from_numpy(array).view(DTYPES[operand.dtype])
