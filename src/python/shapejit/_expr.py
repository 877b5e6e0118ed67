"""Traced values, and the recording that they belong to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from types import EllipsisType
from typing import Any, NoReturn

from . import _core
from ._core import Error, Role
from ._dtypes import as_dtype, is_dtype

_Index = int | slice | EllipsisType | None


class Trace:
    """Records the operators that are applied to its Exprs."""

    def __init__(self) -> None:
        self._builder = _core.Builder()
        self._input_count = 0
        self.is_open = True

    def input(self, name: str, role: Role) -> Expr:
        self._input_count += 1
        try:
            return Expr(self, self._builder.input(name, role is not Role.ARRAY))
        except Error:  # The text form has other uses for names such as `nan`. Only messages show them.
            return Expr(self, self._builder.input(f"_{self._input_count}", role is not Role.ARRAY))

    def declare(self, name: str, dtype: _core.DType, shape: Sequence[int | str]) -> Expr:
        """An input of this dtype and shape, in which a name is a size."""
        return Expr(self, self._builder.declare(name, dtype, shape))

    def size(self, text: str) -> _core.Size | int:
        return self._builder.size(text)

    def require(self, condition: str) -> None:
        self._builder.require(condition)

    def apply(self, name: str, args: Sequence[object], kwargs: Mapping[str, object]) -> Any:
        """Gives an Expr, or a tuple of them if the operator has several results."""
        positional = [self._unwrap(value, name) for value in args]
        keywords = {key: self._unwrap(value, name) for key, value in kwargs.items()}
        try:
            result = self._builder.apply(name, positional, keywords)
        except TypeError as error:
            raise TypeError(f"{name}: {error}") from None
        return tuple(Expr(self, ref) for ref in result) if isinstance(result, list) else Expr(self, result)

    def apply_program(self, program: _core.Program, inputs: Sequence[object]) -> Expr | tuple[Expr, ...]:
        refs = self._builder.apply_program(program, [self._unwrap(value, "an input") for value in inputs])
        results = tuple(Expr(self, ref) for ref in refs)
        return results[0] if len(results) == 1 else results

    def get_item(self, array: Expr, items: Sequence[object]) -> Expr:
        require_own(self, array, "an index")
        return Expr(self, self._builder.get_item(array._ref, [*map(self._subscript, items)]))

    def put_item(self, part: Expr, items: Sequence[object], values: Expr) -> Expr:
        """The new value of `part`: the view that the items give, with a whole dimension for each array."""
        return Expr(self, self._builder.put_item(part._ref, [*map(self._subscript, items)], values._ref))

    def _subscript(self, item: object) -> list[object]:
        if isinstance(item, slice):
            return [self._unwrap(each, "a slice") for each in (item.start, item.stop, item.step)]
        if item is None or (isinstance(item, Expr | Integral) and not isinstance(item, bool)):
            return [self._unwrap(item, "an index")]
        if item is not ...:
            raise IndexError(f"an index must be an integer, a slice, an array, None or ..., not {item!r}")
        return []

    def call(self, function: Any, args: Sequence[object], kwargs: dict[str, object]) -> Any:
        return function._record(self, args, kwargs)

    def is_scalar(self, value: object) -> bool:
        """Whether it is a number, now or at run time."""
        return value._ref.is_scalar if isinstance(value, Expr) else _core.role_of(value) is Role.SCALAR

    def finish(self, results: Iterable[object]) -> _core.Program:
        """The program that gives these results. The trace can go on."""
        return self._builder.finish([self._unwrap(value, "a result") for value in results])

    def _unwrap(self, value: object, user: str) -> object:
        if isinstance(value, Expr):
            require_own(self, value, user)
            return value._ref
        if isinstance(value, list | tuple):
            has_traced = any(isinstance(item, Expr) for item in value)
            return [self._unwrap(item, user) for item in value] if has_traced else value
        return as_constant(value, user)


def require_own(trace: Any, value: Traced, user: str) -> None:
    if not trace.is_open:
        raise Error(f"{user}: this traced value has outlived the call of its fused function")
    if value._trace is not trace:
        raise Error(f"{user}: this traced value belongs to another fused call; pass it as an argument")


def as_constant(value: object, user: str) -> object:
    """Gives a DType for any library's dtype, and any other constant as it is."""
    if _core.role_of(value) is Role.ARRAY:
        raise Error(f"{user}: a fused function cannot capture an array; pass it as an argument")
    require_constant(value, user)
    return as_dtype(value) if is_dtype(value) else value


def require_constant(value: object, user: str) -> None:
    """Refuses what cannot be built into a program, or could change after it was."""
    if isinstance(value, _core.Size):
        return
    if isinstance(value, list | tuple):
        for item in value:
            if _core.role_of(item) is Role.ARRAY or issubclass(type(item), Expr):
                refuse_arrays_in(value, user)
            require_constant(item, user)
    elif isinstance(value, complex) or getattr(getattr(value, "dtype", None), "kind", None) == "c":
        raise Error(f"{user}: complex numbers are not supported")
    elif not (
        value is None or isinstance(value, str) or is_dtype(value) or _core.role_of(value) is Role.SCALAR
    ):
        raise TypeError(
            f"{user}: expected a NumPy array, a PyTorch tensor or a number, not {type(value).__name__}"
        )


def refuse_arrays_in(sequence: Sequence[object], user: str) -> NoReturn:
    advice = "; of several results choose one, as in max(x, 1).values" if isinstance(sequence, tuple) else ""
    raise TypeError(f"{user}: pass each array as an argument of its own, not in a list{advice}")


class Traced:
    """What stands for a value while a function is traced."""

    __slots__ = ("_trace",)
    _trace: Any


def trace_among(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    for value in (*args, *kwargs.values()):
        if issubclass(type(value), Traced):  # `isinstance` would ask a stand-in what it stands for
            return value._trace
    return None


# What to write for an array's attribute, where it is not the operator of that name.
_SPELLINGS = {
    "T": "x.mT for a matrix, or else shapejit.permute(x, dims)",
    "t": "x.mT",
    "max": "shapejit.max(x), or shapejit.amax(x, dim)",
    "min": "shapejit.min(x), or shapejit.amin(x, dim)",
    "norm": "shapejit.linalg_vector_norm(x, ord, dim)",
    "astype": "shapejit.to(x, dtype)",
    "copy": "shapejit.clone(x)",
    "clip": "shapejit.clamp(x, min, max)",
    "dot": "x @ y",
    "swapaxes": "shapejit.transpose(x, dim0, dim1)",
    "transpose": "x.mT, shapejit.transpose(x, dim0, dim1) or shapejit.permute(x, dims)",
    **{
        name: f"shapejit.{name}(x, dim, correction=...), with 0 for NumPy's default and 1 for PyTorch's"
        for name in ("std", "var")
    },
    "repeat": "shapejit.repeat(x, repeats) to tile it, or index by an array to repeat each element",
    "tile": "shapejit.repeat(x, repeats)",
    "take": "x[indices]",
    **dict.fromkeys(("flatten", "ravel"), "shapejit.reshape(x, [-1])"),
    "view": "shapejit.reshape(x, shape)",
    "float": "shapejit.to(x, shapejit.f32)",
    "double": "shapejit.to(x, shapejit.f64)",
    "half": "shapejit.to(x, shapejit.f16)",
    **dict.fromkeys(("fill", "fill_", "zero_", "copy_"), "x[...] = value"),
}


def _advice_for(attribute: str) -> str:
    if attribute in _SPELLINGS:
        return f"write {_SPELLINGS[attribute]}"
    if _core.overloads(attribute):
        return f"write shapejit.{attribute}(x, ...)"
    if attribute.endswith("_") and _core.overloads(attribute[:-1]):
        return f"write x[...] = shapejit.{attribute[:-1]}(x, ...)"
    if attribute in ("shape", "ndim", "size", "dim", "numel", "dtype", "strides", "stride"):
        return (
            "a fused function is traced once for all shapes and dtypes, so pass what it needs as an argument"
        )
    return "shapejit has no such operator either"


def _binary(name: str) -> Callable[[Expr, Expr | float], Expr]:
    def apply(self: Expr, other: Expr | float) -> Expr:
        return self._apply(name, self, other)

    apply.__name__ = name  # by which a Recording finds the operator's rules
    return apply


def _reflected(name: str) -> Callable[[Expr, Expr | float], Expr]:
    return lambda self, other: self._apply(name, other, self)


def _unary(name: str) -> Callable[[Expr], Expr]:
    return lambda self: self._apply(name, self)


class Expr(Traced):
    """A value inside a fused function: an argument, or the result of an operator.

    It has no shape, dtype or elements yet. Python's operators mean what they do in the text form.
    """

    __slots__ = ("_ref",)
    _trace: Trace

    def __init__(self, trace: Trace, ref: _core.Ref) -> None:
        self._trace = trace
        self._ref = ref

    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("sub"), _reflected("sub")
    __mul__, __rmul__ = _binary("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _binary("div"), _reflected("div")
    __floordiv__, __rfloordiv__ = _binary("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _binary("remainder"), _reflected("remainder")
    __pow__, __rpow__ = _binary("pow"), _reflected("pow")
    __matmul__, __rmatmul__ = _binary("matmul"), _reflected("matmul")
    __and__, __rand__ = _binary("bitwise_and"), _reflected("bitwise_and")
    __or__, __ror__ = _binary("bitwise_or"), _reflected("bitwise_or")
    __xor__, __rxor__ = _binary("bitwise_xor"), _reflected("bitwise_xor")
    __lshift__, __rlshift__ = _binary("bitwise_left_shift"), _reflected("bitwise_left_shift")
    __rshift__, __rrshift__ = _binary("bitwise_right_shift"), _reflected("bitwise_right_shift")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __eq__, __ne__ = _binary("eq"), _binary("ne")  # type: ignore[assignment]
    __pos__, __neg__ = _unary("positive"), _unary("neg")
    __abs__, __invert__ = _unary("abs"), _unary("bitwise_not")

    __array_ufunc__ = None  # so that `numpy.float32(2) * x` reaches __rmul__

    @property
    def mT(self) -> Expr:
        """The value with its last two dimensions swapped."""
        return self._apply("mT", self)

    def __getitem__(self, index: _Index | Expr | tuple[_Index | Expr, ...]) -> Expr:
        """Indexes as the arrays' library does, by integers, arrays of them, slices, None and one `...`."""
        items = index if isinstance(index, tuple) else (index,)
        if sum(item is ... for item in items) > 1:
            raise IndexError("an index can hold only one ...")
        return self if all(item is ... for item in items) else self._trace.get_item(self, items)

    def __iter__(self) -> NoReturn:
        self._refuse(TypeError("a traced value has no length yet; index it instead"))

    __len__ = __iter__

    def __bool__(self) -> NoReturn:
        self._refuse(
            TypeError(
                "a traced value is not known yet, so Python cannot branch on it; choose with "
                "shapejit.where(condition, a, b), and write &, | and ~ for and, or and not"
            )
        )

    def __index__(self) -> NoReturn:
        self._refuse(
            TypeError("a traced value is not known yet, so it is no Python number; use shapejit's operators")
        )

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        self._refuse(
            TypeError("a traced value has no elements yet; use shapejit's operators on it, not NumPy's")
        )

    def __getattr__(self, name: str) -> Any:
        error = AttributeError(f"a traced value has no attribute '{name}'; {_advice_for(name)}")
        if name.startswith("_") or not self._hides(name):  # Libraries probe for their hooks.
            raise error
        self._refuse(error)

    def _hides(self, attribute: str) -> bool:
        """Whether the array that it stands for may have it."""
        return True

    def _refuse(self, error: Exception) -> NoReturn:
        raise error

    def __repr__(self) -> str:
        return "<traced value>"

    def _apply(self, name: str, *args: object) -> Expr:
        result: Expr = self._trace.apply(name, args, {})
        return result
