# fmt: off
# ruff: noqa: E501, RUF022
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, TypeAlias, TypeVar, overload

import numpy
import torch
from numpy.typing import NDArray

from ._core import DType
from ._expr import Expr
from ._operator import Extremes

# A result is of the same kind as the operands.
_A = TypeVar("_A", Expr, NDArray[Any], torch.Tensor)
_Number: TypeAlias = float | numpy.floating[Any] | numpy.integer[Any] | numpy.bool_
_DType: TypeAlias = DType | str | type | numpy.dtype[Any] | torch.dtype

# The rest is generated from the operator table in src/ops/rows; build the target `generate` to renew it.
__all__ = [
    "_int_mm",
    "abs",
    "acos",
    "acosh",
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "add",
    "addbmm",
    "addcdiv",
    "addcmul",
    "addmm",
    "addmv",
    "all",
    "amax",
    "amin",
    "angle",
    "any",
    "arange",
    "argmax",
    "argmin",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "baddbmm",
    "batch_norm",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "bmm",
    "broadcast_to",
    "cat",
    "ceil",
    "celu",
    "clamp",
    "clamp_max",
    "clamp_min",
    "clip",
    "clone",
    "constant_pad_nd",
    "contiguous",
    "conv1d",
    "conv2d",
    "conv3d",
    "copysign",
    "cos",
    "cosh",
    "cumprod",
    "cumsum",
    "deg2rad",
    "div",
    "dot",
    "einsum",
    "elu",
    "embedding",
    "eq",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expand",
    "expm1",
    "flip",
    "float_power",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frac",
    "full",
    "full_like",
    "gather",
    "ge",
    "gelu",
    "gelu_backward",
    "group_norm",
    "gt",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "heaviside",
    "hypot",
    "index",
    "index_add",
    "index_copy",
    "index_fill",
    "index_put",
    "index_select",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "layer_norm",
    "ldexp",
    "le",
    "leaky_relu",
    "lerp",
    "linalg_vector_norm",
    "linear",
    "log",
    "log10",
    "log1p",
    "log2",
    "log_sigmoid",
    "log_softmax",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logit",
    "logit_backward",
    "logsumexp",
    "lt",
    "mT",
    "masked_fill",
    "matmul",
    "max",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "maximum",
    "mean",
    "min",
    "minimum",
    "mish",
    "mm",
    "mul",
    "mv",
    "nan_to_num",
    "nansum",
    "native_dropout_backward",
    "ne",
    "neg",
    "nextafter",
    "ones",
    "ones_like",
    "permute",
    "positive",
    "pow",
    "prelu",
    "prod",
    "rad2deg",
    "reciprocal",
    "relu",
    "relu6",
    "remainder",
    "repeat",
    "reshape",
    "rms_norm",
    "roll",
    "round",
    "rsqrt",
    "rsub",
    "scalar_tensor",
    "scaled_dot_product_attention",
    "scatter",
    "scatter_add",
    "select",
    "select_scatter",
    "selu",
    "sgn",
    "sigmoid",
    "sigmoid_backward",
    "sign",
    "signbit",
    "silu",
    "silu_backward",
    "sin",
    "sinc",
    "sinh",
    "slice",
    "slice_scatter",
    "softmax",
    "softplus",
    "softshrink",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "std_mean",
    "sub",
    "sum",
    "tan",
    "tanh",
    "tanh_backward",
    "tensordot",
    "threshold",
    "threshold_backward",
    "to",
    "transpose",
    "tril",
    "triu",
    "true_divide",
    "trunc",
    "unsqueeze",
    "var",
    "var_mean",
    "where",
    "xlogy",
    "zeros",
    "zeros_like",
]

def _int_mm(self: _A, mat2: _A, *, out: _A | None = None) -> _A:
    """The product of two matrices of i8 or u8, in i32."""

def abs(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The magnitude."""

def acos(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The inverse cosine."""

def acosh(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The inverse hyperbolic cosine."""

def adaptive_avg_pool1d(self: _A, output_size: int | Sequence[int], *, out: _A | None = None) -> _A:
    """The means of `output_size` windows that cover the last dimension. Window `i` of `n` over `m` elements runs from `floor(i * m / n)` up to `ceil((i + 1) * m / n)`, and `n / gcd(m, n)` is at most 4,096."""

def adaptive_avg_pool2d(self: _A, output_size: int | Sequence[int], *, out: _A | None = None) -> _A:
    """As `adaptive_avg_pool1d`, over the last two dimensions."""

def adaptive_avg_pool3d(self: _A, output_size: int | Sequence[int], *, out: _A | None = None) -> _A:
    """As `adaptive_avg_pool1d`, over the last three dimensions."""

def add(self: _A | _Number, other: _A | _Number, *, alpha: _Number | Expr = 1, out: _A | None = None) -> _A:
    """`self + alpha * other`, rounded once."""

def addbmm(self: _A, batch1: _A, batch2: _A, *, beta: _Number | Expr = 1, alpha: _Number | Expr = 1, out: _A | None = None) -> _A:
    """As `baddbmm`, with the products summed over the batch."""

def addcdiv(self: _A | _Number, tensor1: _A | _Number, tensor2: _A | _Number, *, value: _Number | Expr = 1, out: _A | None = None) -> _A:
    """`self + value * tensor1 / tensor2`."""

def addcmul(self: _A | _Number, tensor1: _A | _Number, tensor2: _A | _Number, *, value: _Number | Expr = 1, out: _A | None = None) -> _A:
    """`self + value * tensor1 * tensor2`."""

def addmm(self: _A, mat1: _A, mat2: _A, *, beta: _Number | Expr = 1, alpha: _Number | Expr = 1, out_dtype: _DType | None = None, out: _A | None = None) -> _A:
    """`beta * self + alpha * mm(mat1, mat2)`. A term scaled by 0 is not read."""

def addmv(self: _A, mat: _A, vec: _A, *, beta: _Number | Expr = 1, alpha: _Number | Expr = 1, out: _A | None = None) -> _A:
    """`beta * self + alpha * mv(mat, vec)`. A term scaled by 0 is not read."""

def all(self: _A, dim: int | Sequence[int] | None = None, keepdim: bool = False, *, out: _A | None = None) -> _A:
    """Whether every element over `dim`, or over everything, is other than zero."""

def amax(self: _A, dim: int | Sequence[int] = [], keepdim: bool = False, *, out: _A | None = None) -> _A:
    """The `maximum` over `dim`, or over everything."""

def amin(self: _A, dim: int | Sequence[int] = [], keepdim: bool = False, *, out: _A | None = None) -> _A:
    """The `minimum` over `dim`, or over everything."""

def angle(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Pi for a negative number, NaN for NaN, and otherwise 0."""

def any(self: _A, dim: int | Sequence[int] | None = None, keepdim: bool = False, *, out: _A | None = None) -> _A:
    """Whether any element over `dim`, or over everything, is other than zero."""

def arange(start: _Number = ..., end: _Number = ..., step: _Number = 1, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """`start`, `start + step` and so on, short of `end`. All three are constants."""

def argmax(self: _A, dim: int | None = None, keepdim: bool = False, *, out: _A | None = None) -> _A:
    """The index of the first greatest element along `dim`, or among all in row-major order. NaN is greater than any number, and the zeros tie."""

def argmin(self: _A, dim: int | None = None, keepdim: bool = False, *, out: _A | None = None) -> _A:
    """The index of the first least element along `dim`, or among all in row-major order. NaN is less than any number, and the zeros tie."""

def asin(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The inverse sine."""

def asinh(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The inverse hyperbolic sine."""

def atan(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The inverse tangent."""

def atan2(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """The angle of the point with x `other` and y `self`."""

def atanh(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The inverse hyperbolic tangent."""

def avg_pool1d(self: _A, kernel_size: int | Sequence[int], stride: int | Sequence[int] = [], padding: int | Sequence[int] = [0], ceil_mode: bool = False, count_include_pad: bool = True, *, out: _A | None = None) -> _A:
    """The mean of each window along the last dimension."""

def avg_pool2d(self: _A, kernel_size: int | Sequence[int], stride: int | Sequence[int] = [], padding: int | Sequence[int] = 0, ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int | None = None, *, out: _A | None = None) -> _A:
    """The mean of each window along the last two dimensions."""

def avg_pool3d(self: _A, kernel_size: int | Sequence[int], stride: int | Sequence[int] = [], padding: int | Sequence[int] = 0, ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int | None = None, *, out: _A | None = None) -> _A:
    """The mean of each window along the last three dimensions."""

def baddbmm(self: _A, batch1: _A, batch2: _A, *, beta: _Number | Expr = 1, alpha: _Number | Expr = 1, out_dtype: _DType | None = None, out: _A | None = None) -> _A:
    """`beta * self + alpha * bmm(batch1, batch2)`. A term scaled by 0 is not read."""

def batch_norm(input: _A, weight: _A | None, bias: _A | None, running_mean: _A | None, running_var: _A | None, training: bool, momentum: _Number | Expr, eps: _Number | Expr, cudnn_enabled: bool, *, out: _A | None = None) -> _A:
    """`(input - running_mean) / sqrt(running_var + eps) * weight + bias`, with an element of each for every index of dimension 1. `training` must be false, so `momentum` has no effect."""

def bitwise_and(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self & other`."""

def bitwise_left_shift(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self << other`. A count that is negative or past the width gives 0."""

def bitwise_not(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`~self`."""

def bitwise_or(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self | other`."""

def bitwise_right_shift(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self >> other`. A count that is negative or past the width leaves only the sign."""

def bitwise_xor(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self ^ other`."""

def bmm(self: _A, mat2: _A, *, out_dtype: _DType | None = None, out: _A | None = None) -> _A:
    """The products of two equally long batches of matrices."""

def broadcast_to(self: _A, size: Sequence[int], *, out: _A | None = None) -> _A:
    """`self` repeated to the shape `size`, in which -1 keeps an extent."""

def cat(tensors: Sequence[_A], dim: int = 0, *, out: _A | None = None) -> _A:
    """The tensors one after another along `dim`, in their common dtype."""

def ceil(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Rounds up."""

def celu(self: _A | _Number, alpha: _Number | Expr = 1.0, *, out: _A | None = None) -> _A:
    """`self` above zero, and otherwise `alpha * expm1(self / alpha)`."""

def clamp(self: _A | _Number, min: _A | _Number | None = None, max: _A | _Number | None = None, *, out: _A | None = None) -> _A:
    """Raised to `min`, then lowered to `max`. NaN in any gives NaN."""

def clamp_max(self: _A | _Number, max: _A | _Number, *, out: _A | None = None) -> _A:
    """Lowered to `max`. NaN in either gives NaN."""

def clamp_min(self: _A | _Number, min: _A | _Number, *, out: _A | None = None) -> _A:
    """Raised to `min`. NaN in either gives NaN."""

def clip(self: _A | _Number, min: _A | _Number | None = None, max: _A | _Number | None = None, *, out: _A | None = None) -> _A:
    """Raised to `min`, then lowered to `max`. NaN in any gives NaN."""

def clone(self: _A | _Number, *, out: _A | None = None) -> _A:
    """A copy."""

def constant_pad_nd(self: _A, pad: Sequence[int], value: _Number | Expr = 0, *, out: _A | None = None) -> _A:
    """`self` with `value` around it. `pad` counts the elements before and after each dimension, from the last one on, and a negative count removes some."""

def contiguous(self: _A | _Number, *, out: _A | None = None) -> _A:
    """A copy that is row-major where it is allocated."""

def conv1d(input: _A, weight: _A, bias: _A | None = None, stride: int | Sequence[int] = [1], padding: int | Sequence[int] | str = [0], dilation: int | Sequence[int] = [1], groups: int = 1, *, out: _A | None = None) -> _A:
    """The convolution of `input` with filters that slide along its last dimension."""

def conv2d(input: _A, weight: _A, bias: _A | None = None, stride: int | Sequence[int] = [1, 1], padding: int | Sequence[int] | str = [0, 0], dilation: int | Sequence[int] = [1, 1], groups: int = 1, *, out: _A | None = None) -> _A:
    """The convolution of `input` with filters that slide along its last two dimensions."""

def conv3d(input: _A, weight: _A, bias: _A | None = None, stride: int | Sequence[int] = [1, 1, 1], padding: int | Sequence[int] | str = [0, 0, 0], dilation: int | Sequence[int] = [1, 1, 1], groups: int = 1, *, out: _A | None = None) -> _A:
    """The convolution of `input` with filters that slide along its last three dimensions."""

def copysign(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """The magnitude of `self` with the sign of `other`."""

def cos(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The cosine."""

def cosh(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The hyperbolic cosine."""

def cumprod(self: _A, dim: int, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """The running product along `dim` of `self` cast to `dtype`."""

def cumsum(self: _A, dim: int, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """The running sum along `dim` of `self` cast to `dtype`."""

def deg2rad(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Degrees to radians."""

def div(self: _A | _Number, other: _A | _Number, *, rounding_mode: str | None = None, out: _A | None = None) -> _A:
    """`self / other`, correctly rounded. With `rounding_mode` "trunc" or "floor", the quotient is rounded that way, and integers stay integers."""

def dot(self: _A, tensor: _A, *, out: _A | None = None) -> _A:
    """The inner product of two vectors."""

def einsum(equation: str | _A, *tensors: _A | Sequence[_A] | Sequence[int | EllipsisType], path: Sequence[int] | None = None, out: _A | None = None) -> _A:
    """The product of the tensors, summed over the indices that the result lacks, as in `"ij,jk->ik"`. They are multiplied in the cheapest order, unless `path` gives one."""

def elu(self: _A | _Number, alpha: _Number | Expr = 1, scale: _Number | Expr = 1, input_scale: _Number | Expr = 1, *, out: _A | None = None) -> _A:
    """`scale * self` above zero, and otherwise `scale * alpha * expm1(input_scale * self)`."""

def embedding(weight: _A, indices: _A, padding_idx: int = -1, scale_grad_by_freq: bool = False, sparse: bool = False, *, out: _A | None = None) -> _A:
    """A row of `weight`, which may be packed or quantized, for each index. The other arguments concern only gradients."""

def eq(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self == other`."""

def erf(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The error function."""

def erfc(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`1 - erf(self)`, accurate for large arguments."""

def exp(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`e ** self`."""

def exp2(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`2 ** self`."""

def expand(self: _A, size: Sequence[int], *, out: _A | None = None) -> _A:
    """`self` repeated to the shape `size`, in which -1 keeps an extent."""

def expm1(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`exp(self) - 1`, accurate near zero."""

def flip(self: _A, dims: Sequence[int], *, out: _A | None = None) -> _A:
    """`self` reversed along each of `dims`."""

def float_power(self: _A | _Number, exponent: _A | _Number, *, out: _A | None = None) -> _A:
    """`self ** exponent`, in f64."""

def floor(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Rounds down."""

def floor_divide(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self // other`, as in Python. An integer divided by zero gives 0."""

def fmax(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """The greater, ignoring a NaN."""

def fmin(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """The lesser, ignoring a NaN."""

def fmod(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """The exact remainder with the sign of `self`. An integer modulo zero gives 0."""

def frac(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`self - trunc(self)`."""

def full(size: Sequence[int], fill_value: _Number | Expr, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """One number in the shape `size`."""

def full_like(self: _A, fill_value: _Number | Expr, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """One number in the shape of `self`, and by default in its dtype."""

def gather(self: _A, dim: int, index: _A, *, sparse_grad: bool = False, out: _A | None = None) -> _A:
    """An element of `self` for each index, such as `self[i, index[i, j]]` along dimension 1."""

def ge(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self >= other`."""

def gelu(self: _A | _Number, *, approximate: str = "none", out: _A | None = None) -> _A:
    """`self` times the normal distribution function, or with "tanh" its usual approximation."""

def gelu_backward(grad_output: _A | _Number, self: _A | _Number, *, approximate: str = "none", out: _A | None = None) -> _A:
    """`grad_output` times the derivative of `gelu`."""

def group_norm(input: _A, num_groups: int, weight: _A | None = None, bias: _A | None = None, eps: _Number | Expr = 1e-05, cudnn_enabled: bool = True, *, out: _A | None = None) -> _A:
    """As `layer_norm`, over each of `num_groups` equal parts of dimension 1 and all the dimensions after it. `weight` and `bias` have an element for each index of dimension 1."""

def gt(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self > other`."""

def hardshrink(self: _A | _Number, lambd: _Number | Expr = 0.5, *, out: _A | None = None) -> _A:
    """0 where `abs(self) <= lambd`, and otherwise `self`."""

def hardsigmoid(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`relu6(self + 3) / 6`."""

def hardswish(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`self * hardsigmoid(self)`."""

def hardtanh(self: _A | _Number, min_val: _Number | Expr = -1, max_val: _Number | Expr = 1, *, out: _A | None = None) -> _A:
    """`clamp(self, min_val, max_val)`, in the dtype of `self`."""

def heaviside(self: _A | _Number, values: _A | _Number, *, out: _A | None = None) -> _A:
    """1 above zero, `values` at zero, and otherwise 0."""

def hypot(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`sqrt(self**2 + other**2)`, with no overflow on the way."""

def index(self: _A, indices: Sequence[_A | None], *, out: _A | None = None) -> _A:
    """NumPy's `self[indices]`, in which `None` takes a whole dimension. A negative index counts from the end."""

def index_add(self: _A, dim: int, index: _A, source: _A, *, alpha: _Number | Expr = 1, out: _A | None = None) -> _A:
    """`self` with `alpha * source` added to what `index_select` would give."""

def index_copy(self: _A, dim: int, index: _A, source: _A, *, out: _A | None = None) -> _A:
    """`self` with `source` in place of what `index_select` would give."""

def index_fill(self: _A, dim: int, index: _A, value: _A, *, out: _A | None = None) -> _A:
    """`self` with `value` in place of what `index_select` would give. A negative index counts from the end."""

def index_put(self: _A, indices: Sequence[_A | None], values: _A, accumulate: bool = False, *, out: _A | None = None) -> _A:
    """`self` with `values` in place of what `index` would give, or added to that."""

def index_select(self: _A, dim: int, index: _A, *, out: _A | None = None) -> _A:
    """The slices of `self` at the indices in a vector, along `dim`."""

def isfinite(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Whether it is neither NaN nor an infinity."""

def isinf(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Whether it is an infinity."""

def isnan(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Whether it is NaN."""

def isneginf(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Whether it is `-inf`."""

def isposinf(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Whether it is `inf`."""

def layer_norm(input: _A, normalized_shape: Sequence[int], weight: _A | None = None, bias: _A | None = None, eps: _Number | Expr = 1e-05, *, out: _A | None = None) -> _A:
    """`(input - mean) / sqrt(variance + eps) * weight + bias` over the last dimensions, with the biased variance."""

def ldexp(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self * 2**other`, with no overflow on the way."""

def le(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self <= other`."""

def leaky_relu(self: _A | _Number, negative_slope: _Number | Expr = 0.01, *, out: _A | None = None) -> _A:
    """`self` above zero, and otherwise `negative_slope * self`."""

def lerp(self: _A | _Number, end: _A | _Number, weight: _A | _Number, *, out: _A | None = None) -> _A:
    """`self + weight * (end - self)`."""

def linalg_vector_norm(self: _A, ord: _Number | Expr = 2, dim: int | Sequence[int] | None = None, keepdim: bool = False, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """`sum(abs(self) ** ord, dim) ** (1 / ord)`, with no overflow or underflow on the way. `ord` is a constant: `inf` and `-inf` give the greatest and the least magnitude, and 0 counts the elements other than zero."""

def linear(input: _A, weight: _A, bias: _A | None = None, *, out: _A | None = None) -> _A:
    """`input @ weight.mT + bias`."""

def log(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The natural logarithm."""

def log10(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The logarithm to base 10."""

def log1p(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`log(1 + self)`, accurate near zero."""

def log2(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The logarithm to base 2."""

def log_sigmoid(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`log(sigmoid(self))`."""

def log_softmax(self: _A, dim: int, dtype: _DType | None = None, *, out: _A | None = None) -> _A:
    """`log(softmax(self, dim, dtype))`, with no underflow on the way."""

def logaddexp(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`log(exp(self) + exp(other))`, without overflow."""

def logaddexp2(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`log2(2**self + 2**other)`, without overflow."""

def logical_and(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """Whether both are nonzero."""

def logical_not(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Whether it is zero."""

def logical_or(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """Whether either is nonzero."""

def logical_xor(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """Whether just one is nonzero."""

def logit(self: _A | _Number, eps: _Number | Expr | None = None, *, out: _A | None = None) -> _A:
    """`log(p / (1 - p))`, where p is `self`, clamped to `[eps, 1 - eps]` if `eps` is given."""

def logit_backward(grad_output: _A | _Number, self: _A | _Number, eps: _Number | Expr | None = None, *, out: _A | None = None) -> _A:
    """`grad_output` times the derivative of `logit`."""

def logsumexp(self: _A, dim: int | Sequence[int], keepdim: bool = False, *, out: _A | None = None) -> _A:
    """`log(sum(exp(self), dim))`, with no overflow on the way."""

def lt(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self < other`."""

def mT(self: _A, *, out: _A | None = None) -> _A:
    """`self` with its last two dimensions swapped."""

def masked_fill(self: _A | _Number, mask: _A | _Number, value: _A | _Number, *, out: _A | None = None) -> _A:
    """`value` where the mask holds, and otherwise `self`, in the dtype of `self`."""

def matmul(self: _A, other: _A, *, out: _A | None = None) -> _A:
    """`self @ other`. Batch dimensions broadcast, and a 1-D operand is a vector."""

@overload
def max(self: _A, dim: int, keepdim: bool = False, *, out: tuple[_A, _A] | None = None) -> Extremes[_A]:
    """Of one tensor, its `amax`; along `dim`, its `amax` and its `argmax`."""
@overload
def max(self: _A, *, out: _A | None = None) -> _A:
    """Of one tensor, its `amax`; along `dim`, its `amax` and its `argmax`."""
@overload
def max(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """The greater. NaN in either gives NaN, and +0 is above -0."""

def max_pool1d(self: _A, kernel_size: int | Sequence[int], stride: int | Sequence[int] = [], padding: int | Sequence[int] = [0], dilation: int | Sequence[int] = [1], ceil_mode: bool = False, *, out: _A | None = None) -> _A:
    """The `maximum` of each window along the last dimension."""

def max_pool2d(self: _A, kernel_size: int | Sequence[int], stride: int | Sequence[int] = [], padding: int | Sequence[int] = 0, dilation: int | Sequence[int] = 1, ceil_mode: bool = False, *, out: _A | None = None) -> _A:
    """The `maximum` of each window along the last two dimensions."""

def max_pool3d(self: _A, kernel_size: int | Sequence[int], stride: int | Sequence[int] = [], padding: int | Sequence[int] = 0, dilation: int | Sequence[int] = 1, ceil_mode: bool = False, *, out: _A | None = None) -> _A:
    """The `maximum` of each window along the last three dimensions."""

def maximum(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """The greater. NaN in either gives NaN, and +0 is above -0."""

def mean(self: _A, dim: int | Sequence[int] | None = None, keepdim: bool = False, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """The mean over `dim`, or over everything, of `self` cast to `dtype`."""

@overload
def min(self: _A, dim: int, keepdim: bool = False, *, out: tuple[_A, _A] | None = None) -> Extremes[_A]:
    """Of one tensor, its `amin`; along `dim`, its `amin` and its `argmin`."""
@overload
def min(self: _A, *, out: _A | None = None) -> _A:
    """Of one tensor, its `amin`; along `dim`, its `amin` and its `argmin`."""
@overload
def min(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """The lesser. NaN in either gives NaN, and -0 is below +0."""

def minimum(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """The lesser. NaN in either gives NaN, and -0 is below +0."""

def mish(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`self * tanh(softplus(self))`."""

def mm(self: _A, mat2: _A, *, out_dtype: _DType | None = None, out: _A | None = None) -> _A:
    """The product of two matrices. `out_dtype` may be f32 for f16 and bf16, and i32 for any mixture of i8 and u8."""

def mul(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self * other`."""

def mv(self: _A, vec: _A, *, out: _A | None = None) -> _A:
    """A matrix times a vector."""

def nan_to_num(self: _A | _Number, nan: _Number | Expr | None = None, posinf: _Number | Expr | None = None, neginf: _Number | Expr | None = None, *, out: _A | None = None) -> _A:
    """Replaces NaN and the infinities, by default with 0 and the largest finite numbers."""

def nansum(self: _A, dim: int | Sequence[int] | None = None, keepdim: bool = False, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """`sum`, with 0 in place of each NaN."""

def native_dropout_backward(grad_output: _A | _Number, mask: _A | _Number, scale: _Number | Expr, *, out: _A | None = None) -> _A:
    """`grad_output * mask * scale`."""

def ne(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self != other`."""

def neg(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`-self`."""

def nextafter(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """The neighbour of `self` in the direction of `other`."""

def ones(size: Sequence[int], *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """Ones in the shape `size`."""

def ones_like(self: _A, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """Ones in the shape of `self`, and by default in its dtype."""

def permute(self: _A, dims: Sequence[int], *, out: _A | None = None) -> _A:
    """`self` with its dimensions in the order `dims`."""

def positive(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`+self`."""

def pow(self: _A | _Number, exponent: _A | _Number, *, out: _A | None = None) -> _A:
    """`self ** exponent`. A negative power of an integer truncates."""

def prelu(self: _A | _Number, weight: _A | _Number, *, out: _A | None = None) -> _A:
    """`leaky_relu` with one slope, or one for each index of dimension 1."""

def prod(self: _A, dim: int | None = None, keepdim: bool = False, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """The product along `dim`, or of everything, of `self` cast to `dtype`."""

def rad2deg(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Radians to degrees."""

def reciprocal(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`1 / self`, correctly rounded."""

def relu(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`clamp_min(self, 0)`."""

def relu6(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`clamp(self, 0, 6)`."""

def remainder(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self % other`, with the sign of `other`. An integer modulo zero gives 0."""

def repeat(self: _A, repeats: Sequence[int], *, out: _A | None = None) -> _A:
    """So many copies of `self` along each dimension, as NumPy's `tile` makes."""

def reshape(self: _A, shape: Sequence[int], *, out: _A | None = None) -> _A:
    """The elements of `self`, in row-major order, in a shape in which -1 takes what is left."""

def rms_norm(input: _A, normalized_shape: Sequence[int], weight: _A | None = None, eps: _Number | Expr | None = None, *, out: _A | None = None) -> _A:
    """`input / sqrt(mean(square(input)) + eps) * weight` over the last dimensions. Unless it is given, `eps` is 2^-23, or 2^-52 for f64."""

def roll(self: _A, shifts: int | Sequence[int], dims: int | Sequence[int] = [], *, out: _A | None = None) -> _A:
    """`self` moved forward along each of `dims`, with what leaves the end coming in at the start. Without `dims`, its elements move in row-major order."""

def round(self: _A | _Number, *, decimals: int | None = None, out: _A | None = None) -> _A:
    """Rounds to the nearest integer, ties to even. With `decimals`, rounds a float to that many decimal places."""

def rsqrt(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`1 / sqrt(self)`."""

def rsub(self: _A | _Number, other: _A | _Number, *, alpha: _Number | Expr = 1, out: _A | None = None) -> _A:
    """`other - alpha * self`, rounded once."""

def scalar_tensor(s: _Number | Expr, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """A number as a tensor of rank 0."""

def scaled_dot_product_attention(query: _A, key: _A, value: _A, attn_mask: _A | None = None, dropout_p: _Number | Expr = 0.0, is_causal: bool = False, *, scale: _Number | Expr | None = None, enable_gqa: bool = False, out: _A | None = None) -> _A:
    """`softmax(query @ key.mT * scale + attn_mask, -1) @ value`, without storing the scores. A bool mask is true where a key counts, and a query that sees no key gives zeros. `dropout_p` must be 0."""

def scatter(self: _A, dim: int, index: _A, *, src: _A | None = None, value: _Number | Expr | None = None, out: _A | None = None) -> _A:
    """`self` with `src` or `value` in place of what `gather` would give."""

def scatter_add(self: _A, dim: int, index: _A, src: _A, *, out: _A | None = None) -> _A:
    """`self` with `src` added to what `gather` would give."""

def select(self: _A, dim: int, index: int, *, out: _A | None = None) -> _A:
    """`self` at one index of `dim`, without that dimension."""

def select_scatter(self: _A, src: _A, dim: int, index: int, *, out: _A | None = None) -> _A:
    """`self` with `src` in place of what `select` would give."""

def selu(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`elu` with the self-normalizing `alpha` and `scale`."""

def sgn(self: _A | _Number, *, out: _A | None = None) -> _A:
    """-1, 0 or 1; 0 for NaN."""

def sigmoid(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`1 / (1 + exp(-self))`."""

def sigmoid_backward(grad_output: _A | _Number, output: _A | _Number, *, out: _A | None = None) -> _A:
    """`grad_output * (1 - output) * output`."""

def sign(self: _A | _Number, *, out: _A | None = None) -> _A:
    """-1, 0 or 1; 0 for NaN."""

def signbit(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Whether its sign is negative, as that of -0 is."""

def silu(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`self * sigmoid(self)`."""

def silu_backward(grad_output: _A | _Number, self: _A | _Number, *, out: _A | None = None) -> _A:
    """`grad_output` times the derivative of `silu`."""

def sin(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The sine."""

def sinc(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`sin(pi * self) / (pi * self)`, and 1 at zero."""

def sinh(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The hyperbolic sine."""

def slice(self: _A, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1, *, out: _A | None = None) -> _A:
    """Python's `start:end:step` along `dim`. Unlike ATen's, the step may be negative."""

def slice_scatter(self: _A, src: _A, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1, *, out: _A | None = None) -> _A:
    """`self` with `src` in place of what `slice` would give."""

def softmax(self: _A, dim: int, dtype: _DType | None = None, *, out: _A | None = None) -> _A:
    """`exp(self)` divided by its sum along `dim`, after a cast to `dtype`, with no overflow on the way."""

def softplus(self: _A | _Number, beta: _Number | Expr = 1, threshold: _Number | Expr = 20, *, out: _A | None = None) -> _A:
    """`log(1 + exp(beta * self)) / beta`, or `self` where `beta * self > threshold`."""

def softshrink(self: _A | _Number, lambd: _Number | Expr = 0.5, *, out: _A | None = None) -> _A:
    """`self` moved towards zero by at most `lambd`."""

def sqrt(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The square root, correctly rounded."""

def square(self: _A | _Number, *, out: _A | None = None) -> _A:
    """`self * self`."""

def squeeze(self: _A, dim: int, *, out: _A | None = None) -> _A:
    """`self` without dimension `dim`, if its extent is 1."""

def stack(tensors: Sequence[_A], dim: int = 0, *, out: _A | None = None) -> _A:
    """Tensors of one shape side by side along a new dimension `dim`, in their common dtype."""

def std(self: _A, dim: int | Sequence[int] | None = None, *, correction: _Number | Expr | None = None, keepdim: bool = False, unbiased: bool = True, out: _A | None = None) -> _A:
    """`sqrt(var(self, ...))`, with no overflow or underflow on the way."""

def std_mean(self: _A, dim: int | Sequence[int] | None = None, *, correction: _Number | Expr | None = None, keepdim: bool = False, unbiased: bool = True, out: tuple[_A, _A] | None = None) -> tuple[_A, _A]:
    """`std` and `mean`."""

def sub(self: _A | _Number, other: _A | _Number, *, alpha: _Number | Expr = 1, out: _A | None = None) -> _A:
    """`self - alpha * other`, rounded once."""

def sum(self: _A, dim: int | Sequence[int] | None = None, keepdim: bool = False, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """The sum over `dim`, or over everything, of `self` cast to `dtype`."""

def tan(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The tangent."""

def tanh(self: _A | _Number, *, out: _A | None = None) -> _A:
    """The hyperbolic tangent."""

def tanh_backward(grad_output: _A | _Number, output: _A | _Number, *, out: _A | None = None) -> _A:
    """`grad_output * (1 - output**2)`."""

def tensordot(self: _A, other: _A, dims_self: int | Sequence[int] | Sequence[Sequence[int]] = 2, dims_other: Sequence[int] = ..., *, dims: int | Sequence[int] | Sequence[Sequence[int]] = ..., axes: int | Sequence[int] | Sequence[Sequence[int]] = ..., out: _A | None = None) -> _A:
    """The product summed over pairs of dimensions. The result has the other dimensions of `self`, and then those of `other`."""

def threshold(self: _A | _Number, threshold: _Number | Expr, value: _Number | Expr, *, out: _A | None = None) -> _A:
    """`value` where `self <= threshold`, and otherwise `self`."""

def threshold_backward(grad_output: _A | _Number, self: _A | _Number, threshold: _Number | Expr, *, out: _A | None = None) -> _A:
    """0 where `self <= threshold`, and otherwise `grad_output`."""

def to(self: _A | _Number, dtype: _DType, *, out: _A | None = None) -> _A:
    """A cast. A float becomes an integer by truncation, saturating, with NaN giving 0."""

def transpose(self: _A, dim0: int, dim1: int, *, out: _A | None = None) -> _A:
    """`self` with two dimensions swapped."""

def tril(self: _A, diagonal: int = 0, *, out: _A | None = None) -> _A:
    """The matrices of `self` with zeros above a diagonal. The main one is 0, and those above it are positive."""

def triu(self: _A, diagonal: int = 0, *, out: _A | None = None) -> _A:
    """The matrices of `self` with zeros below a diagonal."""

def true_divide(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self / other`, correctly rounded."""

def trunc(self: _A | _Number, *, out: _A | None = None) -> _A:
    """Rounds towards zero."""

def unsqueeze(self: _A, dim: int, *, out: _A | None = None) -> _A:
    """`self` with a new dimension of extent 1 at `dim`."""

def var(self: _A, dim: int | Sequence[int] | None = None, *, correction: _Number | Expr | None = None, keepdim: bool = False, unbiased: bool = True, out: _A | None = None) -> _A:
    """The squared deviations from the mean, summed and divided by their number less `correction`, which is 1 unless it is given or `unbiased` is false."""

def var_mean(self: _A, dim: int | Sequence[int] | None = None, *, correction: _Number | Expr | None = None, keepdim: bool = False, unbiased: bool = True, out: tuple[_A, _A] | None = None) -> tuple[_A, _A]:
    """`var` and `mean`."""

def where(condition: _A | _Number, self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self` where the condition holds, and otherwise `other`."""

def xlogy(self: _A | _Number, other: _A | _Number, *, out: _A | None = None) -> _A:
    """`self * log(other)`, but 0 where `self` is 0 and `other` is not NaN."""

def zeros(size: Sequence[int], *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """Zeros in the shape `size`."""

def zeros_like(self: _A, *, dtype: _DType | None = None, out: _A | None = None) -> _A:
    """Zeros in the shape of `self`, and by default in its dtype."""
