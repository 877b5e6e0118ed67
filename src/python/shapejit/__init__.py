"""Generates one AVX kernel for the exact dtypes, shapes and strides of a call, on NumPy or PyTorch data.

Every operator, such as `shapejit.mul`, runs at once on arrays. `fuse` joins several into one kernel, and
`evaluate` and `parse` do the same for text.
"""

from . import _core
from . import _operators as _table
from ._core import (
    DType,
    Error,
    Packed,
    dequantize,
    pack,
    pack_filters,
    pack_quantized,
    quantize,
    unpack_quantized,
)
from ._core import IndexError as IndexError  # not in __all__, where it would hide Python's
from ._expr import Expr
from ._function import Function, evaluate, fuse, load, parse
from ._operators import *  # noqa: F403
from ._runtime import Statistics, clear_cache, get_option, instruction_set, set_option, statistics

__version__ = _core.VERSION

# Spelled out for type checkers.
bool = DType.bool
u8 = DType.u8
u16 = DType.u16
u32 = DType.u32
u64 = DType.u64
i8 = DType.i8
i16 = DType.i16
i32 = DType.i32
i64 = DType.i64
f16 = DType.f16
bf16 = DType.bf16
f32 = DType.f32
f64 = DType.f64

__all__ = ["DType", "Error", "Expr", "Function", "Packed", "Statistics", "evaluate", "fuse", "pack", "parse"]
__all__ += ["dequantize", "load", "pack_filters", "pack_quantized", "quantize", "unpack_quantized"]
__all__ += ["clear_cache", "get_option", "instruction_set", "set_option", "statistics"]
__all__ += ["bf16", "bool", "f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
__all__ += _table.__all__

for _class in (DType, Error, Expr, Function, IndexError, Packed, Statistics):
    _class.__module__ = __name__
