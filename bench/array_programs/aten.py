"""ATen's operators, written with those of a library that has NumPy's names."""

import math
from collections.abc import Mapping
from typing import Any

from .translation import Unsupported

RENAMED = {
    "mul": "multiply", "div": "divide", "neg": "negative", "pow": "power", "bitwise_not": "invert",
    "eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater",
    "asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2", "asinh": "arcsinh",
    "acosh": "arccosh", "atanh": "arctanh", "clamp": "clip", "expand": "broadcast_to", "permute": "transpose",
    "transpose": "swapaxes", "mT": "matrix_transpose", "unsqueeze": "expand_dims", "cat": "concatenate",
    "mm": "matmul", "bmm": "matmul", "to": "astype", "clone": "positive", "copy": "positive",
    "ge": "greater_equal", "bitwise_left_shift": "left_shift", "bitwise_right_shift": "right_shift",
}  # fmt: skip


def _axes(dim: Any) -> Any:
    return tuple(dim) if isinstance(dim, list) else dim


def subscript(indices: list[Any]) -> tuple[Any, ...]:
    return tuple([slice(None) if each is None else each for each in indices])


def assign_slice(x: Any, source: Any, dim: int, start: int, end: int) -> Any:
    x[(slice(None),) * dim + (slice(start, end),)] = source
    return x


class Operators:
    """Finds a name among the library's `own`, then among the methods here, then in its `namespace`."""

    def __init__(self, namespace: Any, own: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self._own = own

    def __getitem__(self, name: str) -> Any:
        found = self._own.get(name) or getattr(self, name, None)
        found = found or getattr(self._namespace, RENAMED.get(name, name), None)
        if found is None:
            raise Unsupported(name)
        return found

    def add(self, a: Any, b: Any, alpha: Any = None, **out: Any) -> Any:
        b = b if alpha is None else alpha * b
        return self._namespace.add(a, b, **out) if out else a + b

    def sub(self, a: Any, b: Any, alpha: Any = None, **out: Any) -> Any:
        b = b if alpha is None else alpha * b
        return self._namespace.subtract(a, b, **out) if out else a - b

    def rsqrt(self, x: Any) -> Any:
        return 1 / self["sqrt"](x)

    def relu(self, x: Any, **out: Any) -> Any:
        return self["maximum"](x, 0, **out)

    def sigmoid(self, x: Any) -> Any:
        return 1 / (1 + self["exp"](-x))

    def silu(self, x: Any) -> Any:
        return x / (1 + self["exp"](-x))

    def gelu(self, x: Any, approximate: str = "none") -> Any:
        if approximate == "tanh":
            return 0.5 * x * (1 + self["tanh"](math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
        return 0.5 * x * (1 + self["erf"](x * math.sqrt(0.5)))

    def linear(self, x: Any, weight: Any, bias: Any = None) -> Any:
        return x @ weight.T if bias is None else x @ weight.T + bias

    def sum(self, x: Any, dim: Any = None, keepdim: bool = False, **out: Any) -> Any:
        return x.sum(_axes(dim), keepdims=keepdim, **out)

    def mean(self, x: Any, dim: Any = None, keepdim: bool = False, **out: Any) -> Any:
        return x.mean(_axes(dim), keepdims=keepdim, **out)

    def amax(self, x: Any, dim: Any = None, keepdim: bool = False, **out: Any) -> Any:
        return x.max(_axes(dim), keepdims=keepdim, **out)

    def amin(self, x: Any, dim: Any = None, keepdim: bool = False, **out: Any) -> Any:
        return x.min(_axes(dim), keepdims=keepdim, **out)

    def var(self, x: Any, dim: Any = None, *, correction: int = 1, keepdim: bool = False) -> Any:
        return x.var(_axes(dim), ddof=correction, keepdims=keepdim)

    def softmax(self, x: Any, dim: int, **out: Any) -> Any:
        powers = self["exp"](x - self.amax(x, dim, True))
        return self["div"](powers, self.sum(powers, dim, True), **out)

    def log_softmax(self, x: Any, dim: int) -> Any:
        shifted = x - self.amax(x, dim, True)
        return shifted - self["log"](self.sum(self["exp"](shifted), dim, True))

    def rms_norm(self, x: Any, shape: list[int], weight: Any = None, eps: float | None = None) -> Any:
        squares = self.mean(x * x, list(range(-len(shape), 0)), True)
        scaled = x * self["rsqrt"](squares + (self["finfo"](x.dtype).eps if eps is None else eps))
        return scaled if weight is None else scaled * weight

    def layer_norm(
        self, x: Any, shape: list[int], weight: Any = None, bias: Any = None, eps: float = 1e-5
    ) -> Any:
        scaled = self.rms_norm(x - self.mean(x, list(range(-len(shape), 0)), True), shape, weight, eps)
        return scaled if bias is None else scaled + bias
